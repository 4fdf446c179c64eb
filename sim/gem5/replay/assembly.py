"""Joining the versions' bodies with branches, and writing the tape that steers them."""

from collections import Counter
from dataclasses import dataclass
from itertools import accumulate, pairwise

from radixlab.sim.gem5.replay import addresses
from radixlab.sim.gem5.replay.addresses import Accesses
from radixlab.sim.gem5.replay.body import FAR, PAUSE, READY, TAPE, Body, Line
from radixlab.sim.gem5.replay.flow import Node
from radixlab.sim.gem5.replay.mapping import WIDEST
from radixlab.sim.gem5.replay.registers import REGISTERS, Version

CODE = 0x1_0000
LINK_FLAGS = (f"-Wl,-Ttext={CODE:#x}", f"-Wl,-Tbss={addresses.START:#x}")
# In instructions: how far a branch and a jump reach, and the most that a body's ending takes.
_BRANCH_REACH, _JUMP_REACH, _LONGEST_ENDING = 1000, 260_000, 5
_START = [
    f"lui {TAPE}, %hi(tape)",
    f"addi {TAPE}, {TAPE}, %lo(tape)",
    *(f"flh f{number}, 0({TAPE})" for number in range(REGISTERS)),
    f"flh {READY}, 0({TAPE})",
]


@dataclass(frozen=True)
class Assembly:
    """`lines` are the instructions, four bytes each. `ran[k]` of them commit before version k."""

    text: str
    lines: list[Line]
    ran: list[int]


@dataclass(frozen=True)
class _Ending:
    """For each successor, what the tape says to go there, and how many of the lines then run."""

    lines: list[str]
    orders: dict[Version, str]
    lengths: dict[Version, int]


def write(
    run: list[Version],
    bodies: dict[Version, Body],
    accesses: dict[Node, Accesses],
    size: int,
    fetched: int,
) -> Assembly:
    """Versions stand in the order of `bodies`. `size` is the data's, in bytes.

    gem5 fetches from one aligned run of `fetched` instructions in a cycle.
    """
    layout = _Layout(bodies)
    endings = {version: layout.ending(version) for version in bodies}
    lines = [*map(Line, _START)]
    text = [".option norvc", ".option norelax", ".globl _start", "_start:", *_START]
    for version, body in bodies.items():
        own = _with_jumps([*body.lines, *map(Line, endings[version].lines)], len(lines), fetched)
        text += [f"{layout.label(version)}:", *(line.text for line in own)]
        lines += own
    text += [".data", ".p2align 2", "tape:"]
    ran, visits = [len(_START)], Counter[Node]()
    for version, following in pairwise(run):
        body, ending, node = bodies[version], endings[version], version.node
        visit = visits[node] % len(node.first_accesses)
        visits[node] += 1
        moving = (accesses[node].pointers[each] for each in body.reads)
        words = [hex(values[visit]) for values in moving if isinstance(values, list)]
        if body.direction:
            words.append(ending.orders[following])
        if words:
            text.append(f".word {', '.join(words)}")
        ran.append(ran[-1] + len(body.lines) + ending.lengths[following])
    text += [".word 0", ".bss", f".zero {size}"]
    return Assembly("\n".join(text) + "\n", lines, ran)


def _with_jumps(lines: list[Line], place: int, fetched: int) -> list[Line]:
    """Each pause jumps over a word at least, or gem5 would never learn that it is taken.

    It jumps on to the next run if what follows would straddle the two, and so take two cycles.
    """
    pauses = [k for k, line in enumerate(lines) if line is PAUSE]
    written = lines[: pauses[0]] if pauses else lines
    for pause, following in pairwise([*pauses, len(lines)]):
        left = -(place + len(written) + 2) % fetched
        skipped = 1 + left * (left < following - pause <= WIDEST)
        written += [Line(f"j . + {4 + 4 * skipped}"), *[Line("unimp")] * skipped]
        written += lines[pause + 1 : following]
    return written


class _Layout:
    def __init__(self, bodies: dict[Version, Body]) -> None:
        self._bodies = bodies
        self._numbers = {version: number for number, version in enumerate(bodies)}
        sizes = (
            len(b.lines) + WIDEST * b.lines.count(PAUSE) + _LONGEST_ENDING for b in bodies.values()
        )
        self._farthest = [0, *accumulate(sizes)]

    def label(self, version: Version) -> str:
        return f"block{self._numbers[version]}"

    def ending(self, version: Version) -> _Ending:
        direction = self._bodies[version].direction
        # The one that comes next in memory is the way out that is not taken.
        targets = sorted(version.successors.values(), key=lambda each: self._follows(version, each))
        if len(targets) > 2:
            orders = {each: self.label(each) for each in targets}
            return _Ending([f"jr {direction}"], orders, dict.fromkeys(targets, 1))
        if not targets:  # The script has stopped the run by now.
            return _Ending(["j ."], {}, {})
        *branched, other = targets
        onward = [] if self._follows(version, other) else self._jump(version, other)
        if not branched:
            return _Ending(onward, {}, {other: len(onward)})
        (taken,) = branched
        if self._distance(version, taken) < _BRANCH_REACH:
            away = [f"bnez {direction}, {self.label(taken)}"]
        else:
            jump = self._jump(version, taken)
            away = [f"beqz {direction}, . + {4 + 4 * len(jump)}", *jump]
        lengths = {taken: len(away), other: 1 + len(onward)}
        return _Ending(away + onward, {taken: "1", other: "0"}, lengths)

    def _follows(self, version: Version, target: Version) -> bool:
        return self._numbers[target] == self._numbers[version] + 1

    def _distance(self, version: Version, target: Version) -> int:
        """At most, from the end of one to the start of the other."""
        here, there = self._numbers[version] + 1, self._numbers[target]
        return abs(self._farthest[there] - self._farthest[here]) + _LONGEST_ENDING

    def _jump(self, version: Version, target: Version) -> list[str]:
        label = self.label(target)
        if self._distance(version, target) < _JUMP_REACH:
            return [f"j {label}"]
        return [f"lui {FAR}, %hi({label})", f"jalr x0, %lo({label})({FAR})"]
