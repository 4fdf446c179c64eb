"""One figure from hardware, with the means to get a model's figure for the same program."""

from dataclasses import dataclass

from radixlab.experiments.peers.programs import Job
from radixlab.models.program import Program

# The sets that are scored, in the order in which they are shown. A figure can be in several.
ALL = "all programs"
CORPUS = "lib25519"
CORPUS_ASIDE = "lib25519, set aside"
SUITE = "suite"
SUITE_ASIDE = "suite, set aside"
OUR_X25519 = "our X25519"
OUR_CODE = "our code"
TABLES = "published, in tables"
LIBC = "libc"
PROBES = "probes"
SETS = (ALL, CORPUS, CORPUS_ASIDE, SUITE, SUITE_ASIDE, OUR_X25519, OUR_CODE, TABLES, LIBC, PROBES)


@dataclass(frozen=True)
class Observation:
    """`machine` took `cycles` for each of the `units` of work in one call of the `subject`.

    A subject that is text says why there is nothing to run. Figures of one machine with the same
    `task` do the same work, and so have an order.
    """

    label: str
    machine: str
    core: str
    cycles: float
    subject: Program | Job | str
    sets: frozenset[str]
    task: str = ""
    units: int = 1

    @property
    def set_aside(self) -> bool:
        return not self.sets.isdisjoint({CORPUS_ASIDE, SUITE_ASIDE})
