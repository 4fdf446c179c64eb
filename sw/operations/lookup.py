"""The constant-time lookup alone: an entry for each lane, from the fixed base's first rows."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache
from random import Random

from radixlab.models.core import Core
from radixlab.models.errors import UsageError
from radixlab.models.secrets import SEED, Secret
from radixlab.sw.kernels.lookup import LOOKUP, Table
from radixlab.sw.machine.compiler import count_mnemonics
from radixlab.sw.operations.curve25519 import EDWARDS25519
from radixlab.sw.operations.ed448 import EDWARDS448
from radixlab.sw.operations.kinds.base import (
    Benchmark,
    Evaluation,
    Operation,
    Workload,
    as_bytes,
    bench_on_words,
    with_extremes,
)
from radixlab.sw.protocols import base_tables
from radixlab.sw.protocols.edwards import fixed_base_bytes
from radixlab.sw.protocols.sources import Sources, assembly, words
from radixlab.sw.representation import KernelSpec


@dataclass(frozen=True, kw_only=True, eq=False)
class _Lookup(Operation):
    def add_sources(self, files: Sources, spec: KernelSpec) -> None:
        files.add_defined(LOOKUP, spec)

    def table_bytes(self, spec: KernelSpec) -> tuple[int, int]:
        return fixed_base_bytes(spec)

    def benchmark(self, spec: KernelSpec, core: Core, latency: bool = False) -> Benchmark:
        self._refuse_latency(latency)
        (EDWARDS448 if spec.prime == EDWARDS448.prime else EDWARDS25519).require(spec)
        table = Table(spec)
        work = _workload(table, [1 + 3 * way % table.entries for way in range(table.ways)])
        call = f"radixlab_{spec.backend}_lookup(bench_output, bench_input, bench_secret)"
        program = self._program(bench_on_words(call, work), spec, core, work)
        return Benchmark(program, table.ways, count_mnemonics(assembly(LOOKUP, spec, core)[0]))

    def secrets(self, spec: KernelSpec, count: int) -> list[Secret]:
        """Each lane goes through every size in turn, and then the sizes are random."""
        table, random, found = Table(spec), Random(SEED), []
        choices = table.entries + 1
        for turn in range(count - 2):
            sizes = [
                (turn + 3 * way) % choices if turn < choices else random.randrange(choices)
                for way in range(table.ways)
            ]
            work = _workload(table, sizes)
            found.append(Secret(f"digits {' '.join(map(str, sizes))}", work.secret, work.expected))
        return with_extremes(found)

    def _evaluation(self, arguments: Sequence[str], spec: KernelSpec, core: Core) -> Evaluation:
        raise UsageError(f"{self.name} can only be timed. To see it work, eval x25519-keygen.")


def _workload(table: Table, sizes: Sequence[int]) -> Workload:
    """For lanes whose digits have these sizes."""
    rows, neutral = _first_rows(table), table.unpack(table.pack((1, 1, 0)), 1)
    limbs = [table.unpack(rows[way // 2], n) if n else neutral for way, n in enumerate(sizes)]
    secret = [1 << size for size in sizes for _ in range(table.reader.datapath.lanes)]
    expected = [limb for lanes in zip(*limbs, strict=True) for limb in lanes]
    expected += [0] * (words(LOOKUP.proved(table.spec).routine, "entries") - len(expected))
    return Workload(as_bytes(secret), b"".join(map(as_bytes, rows)), as_bytes(expected))


@lru_cache(maxsize=1)
def _first_rows(table: Table) -> Sequence[Sequence[int]]:
    return base_tables.fixed_base_rows(table)[: table.rows_at_once]


OPERATIONS = (
    _Lookup(name="lookup", arguments=(), reads=frozenset({"window", "lookup"}), exported=False),
)
