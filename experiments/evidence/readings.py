"""The readings in models/cores/readings: a folder for each CPU, or each sitting at one.

`programs.json` is a hardware export and `probes.json` the output of `calibrate --all --json`, both
as they came. `index.json` says which program each of their figures is of.
"""

from collections.abc import Iterator
from pathlib import Path
from typing import Literal

from pydantic import BaseModel

from radixlab.experiments.evidence.kept import Archive
from radixlab.experiments.evidence.observation import PROBES, Observation
from radixlab.experiments.hardware import machine
from radixlab.experiments.peers import catalogue, records
from radixlab.experiments.peers.programs import Choice, Job
from radixlab.models.core import CORES

FOLDER = CORES / "readings"
ARCHIVE, INDEX, PROGRAMS, PROBE_FILE = "timed.tar.xz", "index.json", "programs.json", "probes.json"


class PeerRun(BaseModel, frozen=True):
    """A peer's code is not kept. It is built again, and `sources` shows that it is the same."""

    peer: str
    archive: str
    operation: str
    message_bytes: int
    sources: str

    def job(self) -> Job | str:
        library, peer = catalogue.find(self.peer)
        for build in (each for each in peer.builds if each.archive == self.archive):
            job = Choice(library, peer, build).job(self.operation, self.message_bytes)
            if records.sources_of(job) == self.sources:
                return job
        return f"Peer {self.peer} has changed since it was timed."


class Indexed(BaseModel, frozen=True):
    """`figure` is a timing's hashes or a probe's name, and `program` a member of the archive."""

    figure: str
    label: str
    program: str | PeerRun
    sets: list[str]
    task: str = ""
    units: int = 1


class Index(BaseModel, frozen=True):
    format: Literal[1] = 1
    entries: list[Indexed]

    @classmethod
    def read(cls, folder: Path) -> "Index":
        return cls.model_validate_json((folder / INDEX).read_bytes())

    def encode(self) -> bytes:
        return (self.model_dump_json() + "\n").replace('{"figure"', '\n{"figure"').encode()


class _Probe(BaseModel):
    name: str
    host: float | None


class Probes(BaseModel):
    format: Literal[1]
    host: str
    probes: list[_Probe]

    def cycles(self) -> dict[str, float]:
        return {each.name: each.host for each in self.probes if each.host}


def figure_name(code_hash: str, data_hash: str) -> str:
    return f"{code_hash[:16]} {data_hash}"


def folders() -> list[Path]:
    return sorted(path.parent for path in FOLDER.glob(f"*/{INDEX}"))


def observations() -> Iterator[Observation]:
    archive = Archive(FOLDER / ARCHIVE)
    for folder in folders():
        timed = machine.read(folder / PROGRAMS)
        cycles = {
            figure_name(each.code_hash, each.data_hash): each.cycles for each in timed.timings
        }
        if (folder / PROBE_FILE).exists():
            cycles |= Probes.model_validate_json((folder / PROBE_FILE).read_bytes()).cycles()
        for each in Index.read(folder).entries:
            kept = each.program
            yield Observation(
                label=each.label,
                machine=timed.name,
                core=timed.core,
                # A probe's reading is already that of one of its copies.
                cycles=cycles[each.figure] / (1 if PROBES in each.sets else each.units),
                subject=archive.program(kept, each.label) if isinstance(kept, str) else kept.job(),
                sets=frozenset(each.sets),
                task=each.task,
                units=each.units,
            )
