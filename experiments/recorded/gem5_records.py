"""Results of real gem5 runs, kept for machines that have no gem5."""

from pathlib import Path

from pydantic import BaseModel, JsonValue

from radixlab.experiments.recorded.ledger import HASH_DIGITS, Entry, Ledger, short_hash
from radixlab.models.core import Core
from radixlab.models.errors import UnavailableError
from radixlab.models.program import Program
from radixlab.sim import engines
from radixlab.sim.gem5 import engine, launcher
from radixlab.sim.gem5.support import UnsupportedError
from radixlab.sim.measurement import Measurement
from radixlab.sim.program import build, cache

FILE = Path(__file__).with_name("gem5.json")
_REFRESH = "With a gem5 in GEM5, it is simulated, and `make record` refreshes the record."
STALE = f"The gem5 record is stale: the code, the core file or the mapping has changed. {_REFRESH}"
ABSENT = "There is no gem5 here, and no record of this run. Set GEM5 to a gem5 binary."
NOT_BUILT = "This run has no gem5 record, and its peer is not built. Run `make peers`."


def sources_hash(program: Program) -> str:
    """The same on every machine. The name of an archive's folder holds a hash of its recipe."""
    texts = (part for source in program.sources for part in (source.name, source.text))
    data = (program.input, program.secret, program.expected, *program.libraries)
    archives = (f"{archive.parent.name}/{archive.name}" for archive in program.archives)
    return short_hash(program.isa, *texts, *data, *archives)


class Key(BaseModel, frozen=True):
    """Hashes of all that decides a result, other than gem5 and the compiler."""

    sources: str
    core_file: str
    mapping: str

    @classmethod
    def of(cls, program: Program, core: Core) -> "Key":
        return cls(
            sources=sources_hash(program),
            core_file=core.digest[:HASH_DIGITS],
            mapping=engine.setup_key(core)[:HASH_DIGITS],
        )


class Record(Entry, frozen=True):
    gem5: str
    key: Key
    code_hash: str
    statistics: dict[str, JsonValue]

    @classmethod
    def of(cls, program: Program, core: Core, measured: Measurement) -> "Record":
        assert measured.instructions is not None
        return cls(
            program=program.name,
            core=core.name,
            cycles=measured.cycles,
            instructions=measured.instructions,
            gem5=measured.statistics["gem5_version"],
            key=Key.of(program, core),
            code_hash=measured.code_hash,
            statistics={name: measured.statistics[name] for name in ("cpu", "micro_ops")},
        )

    def measurement(self, core: Core) -> Measurement:
        return Measurement(
            cycles=self.cycles,
            instructions=self.instructions,
            core=core.name,
            engine="gem5",
            engine_version=self.key.mapping,
            code_hash=self.code_hash,
            core_hash=core.digest,
            origin="recorded",
            notes=(f"Recorded from gem5 {self.gem5}.",),
            statistics={"gem5_version": self.gem5, **self.statistics},
        )


def ledger() -> Ledger[Key, Record]:
    return Ledger(FILE, Record, lambda record: record.key)


def load() -> dict[Key, Record]:
    return ledger().load()


def is_built(program: Program) -> bool:
    """False for a peer that `make peers` has not built."""
    return all(archive.is_file() for archive in program.archives)


def _admit(program: Program) -> None:
    """Raises if gem5 cannot run it. The answer is cached, since it takes decoding all the code."""

    def objection() -> bytes:
        try:
            engine.admit(program)
        except UnsupportedError as error:
            return error.reason.encode()
        return b""

    key = cache.key("gem5 objection", engine.version(), build.code_key(program))
    if reason := cache.remember(key, objection):
        raise UnsupportedError(program.name, reason.decode())


def measure(program: Program, core: Core, fresh: bool) -> Measurement:
    """A table's gem5 figure. A record stands in unless the gem5 here could say something new."""
    record, built = load().get(Key.of(program, core)), is_built(program)
    if record is None and built:
        _admit(program)
    gem5 = launcher.find(core.isa)
    if record and not (gem5 and built and (fresh or gem5.version != record.gem5)):
        return record.measurement(core)
    if gem5 and built:
        return engines.measure(program, core, "gem5", fresh=fresh)
    if gem5:
        raise UnavailableError(NOT_BUILT)
    raise UnavailableError(STALE if ledger().ever_had(program.name, core.name) else ABSENT)
