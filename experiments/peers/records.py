"""Peers' simulated figures, kept for machines that lack the peers."""

from pathlib import Path

from pydantic import BaseModel

from radixlab.experiments.peers.programs import Job
from radixlab.experiments.recorded.gem5_records import sources_hash
from radixlab.experiments.recorded.ledger import HASH_DIGITS, Entry, Ledger, short_hash
from radixlab.models.core import Core
from radixlab.sim.measurement import Measurement
from radixlab.sim.pipeline import engine as pipeline
from radixlab.sim.spike import engine as spike

FILE = Path(__file__).parents[1] / "recorded" / "peers.json"
# The engines whose figures are the same on every machine. gem5 has records of its own.
ENGINES = {"pipeline": pipeline.version, "spike": spike.version}


def sources_of(job: Job) -> str:
    return short_hash(sources_hash(job.program), job.choice.library.version)


class Key(BaseModel, frozen=True):
    """Hashes of all that decides a result, other than the compilers and the C library."""

    sources: str
    core_file: str
    engine: str

    @classmethod
    def of(cls, job: Job, core: Core, engine: str) -> "Key":
        return cls(
            sources=sources_of(job),
            core_file=core.digest[:HASH_DIGITS],
            engine=f"{engine} {ENGINES[engine]()}",
        )


class Record(Entry, frozen=True):
    peer: str
    key: Key
    code_hash: str
    code_paths: dict[str, float]

    @classmethod
    def of(cls, job: Job, core: Core, measured: Measurement) -> "Record":
        assert measured.instructions is not None
        return cls(
            program=job.program.name,
            core=core.name,
            cycles=measured.cycles,
            instructions=measured.instructions,
            peer=measured.statistics["peer"],
            key=Key.of(job, core, measured.engine),
            code_hash=measured.code_hash,
            code_paths=measured.statistics["code_paths"],
        )

    def measurement(self, core: Core) -> Measurement:
        engine, version = self.key.engine.split()
        cautions = [core.caution] if core.caution and self.cycles else []
        return Measurement(
            cycles=self.cycles,
            instructions=self.instructions,
            core=core.name,
            engine=engine,
            engine_version=version,
            code_hash=self.code_hash,
            core_hash=core.digest,
            origin="recorded",
            notes=(f"Recorded from {self.peer}, which this machine lacks.", *cautions),
            statistics={"peer": self.peer, "code_paths": self.code_paths},
        )


def ledger() -> Ledger[Key, Record]:
    return Ledger(FILE, Record, lambda record: record.key)


def find(job: Job, core: Core, engine: str) -> Record | None:
    return ledger().load().get(Key.of(job, core, engine))
