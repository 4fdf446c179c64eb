"""From probes to figures. Each figure has its own probes, and the model must then repeat them."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import combinations
from typing import Any

from radixlab.models.core import OutOfOrderCore
from radixlab.models.core.schema import InstructionGroup
from radixlab.models.errors import UsageError
from radixlab.sim.calibration import probes
from radixlab.sim.calibration.readings import Reading, agree, on_model, rate
from radixlab.sim.isa.x86 import microbench

# By dotted key, as `Core.override` takes them.
Figures = dict[str, Any]

_MEMORY = {
    "load_latency": "load-chain",
    "indexed_penalty": "indexed-load-chain",
    "vector_forward_latency": "forward-vector",
}
# The latency probe of a full product follows its low half.
_LOW_HALF = {"mul": "rax", "mulx": "op2"}
_WIDTH_PROBE = "six-zeroings"


@dataclass(frozen=True)
class Change:
    """`before` is None in a table that the starting core lacks."""

    key: str
    before: Any
    after: Any
    probes: tuple[str, ...]


class Fit:
    """`core` is the starting core with `changes` made. Every probe that agreed still does."""

    def __init__(self, base: OutOfOrderCore, readings: Mapping[str, Reading]) -> None:
        self._base = base
        self._probes = {name: each.probe for name, each in readings.items() if each.probe}
        self._cycles = {name: each.cycles for name, each in readings.items() if each.cycles}
        self._simulated: dict[tuple[str, str], float | None] = {}
        # Trying each candidate on every probe would take too long, so only those that one fit
        # broke are guarded in the next.
        self._guarded: list[str] = []
        self._fit()
        while broken := [name for name in self._cycles if self._is_broken(name)]:
            self._guarded += broken
            self._fit()

    def _is_broken(self, name: str) -> bool:
        return self._agrees(name, self._base) and not self._agrees(name, self.core)

    def _fit(self) -> None:
        self.core = self._base
        self.changes: dict[str, Change] = {}
        # Each step relies on those before it: a narrow renamer or a long chain hides ports.
        self._fit_width()
        for key, probe in _MEMORY.items():
            if excess := self._excess(probe):
                self._adopt([{f"memory.{key}": getattr(self.core.memory, key) + excess}], [probe])
        for mnemonics in self._differing("latency"):
            self._fit_latency(mnemonics)
        for mnemonic in _LOW_HALF:
            self._fit_high_half(mnemonic)
        for mnemonics in self._differing("throughput"):
            self._fit_port_count(mnemonics)
        for name in probes.CONFLICTS:
            if self._differs(name):
                self._fit_conflict(name)

    def _model(self, name: str, core: OutOfOrderCore) -> float | None:
        if (name, core.digest) not in self._simulated:
            self._simulated[name, core.digest] = on_model(self._probes[name], core)
        return self._simulated[name, core.digest]

    def _agrees(self, name: str, core: OutOfOrderCore) -> bool:
        modelled = name in self._cycles and self._model(name, core)
        return bool(modelled and agree(self._cycles[name], modelled))

    def _is_nearer(self, name: str, core: OutOfOrderCore) -> bool:
        new, old = (
            abs((self._model(name, c) or 0) - self._cycles[name]) for c in (core, self.core)
        )
        return new < old and not agree(self._cycles[name], self._cycles[name] + old - new)

    def _comparable(self, name: str) -> bool:
        return name in self._cycles and self._model(name, self.core) is not None

    def _differs(self, name: str) -> bool:
        return self._comparable(name) and not self._agrees(name, self.core)

    def _excess(self, name: str) -> int:
        """The whole cycles by which a chain is longer on the CPU."""
        if not self._differs(name):
            return 0
        return round(self._cycles[name] - (self._model(name, self.core) or 0))

    def _adopt(
        self,
        candidates: Iterable[Figures],
        cited: Sequence[str],
        judges: Sequence[str] = (),
        kept: Sequence[str] = (),
        repeats: Callable[[str, OutOfOrderCore], bool] | None = None,
    ) -> None:
        """Of the candidates that repeat `cited` and `kept`, the first to repeat most `judges`."""
        best: tuple[int, Figures, OutOfOrderCore] | None = None
        for figures in candidates:
            try:
                core = self.core.override(figures)
            except UsageError:  # No core file can hold such a figure.
                continue
            assert isinstance(core, OutOfOrderCore)
            repeated = all((repeats or self._agrees)(name, core) for name in (*cited, *kept))
            if repeated and all(self._agrees(name, core) for name in self._guarded):
                score = sum(self._agrees(name, core) for name in judges)
                if best is None or score > best[0]:
                    best = score, figures, core
                if score == len(judges):
                    break
        if best:
            self._record(best[1], best[2], cited)

    def _record(self, figures: Figures, core: OutOfOrderCore, cited: Sequence[str]) -> None:
        previous, base = self.core.model_dump(), self._base.model_dump()
        self.core = core
        current = core.model_dump()
        for key, value in figures.items():
            if _at(current, key) != _at(previous, key):
                earlier = self.changes[key].probes if key in self.changes else ()
                names = tuple(dict.fromkeys((*earlier, *cited)))
                self.changes[key] = Change(key, _spelled(_at(base, key)), value, names)

    def _fit_width(self) -> None:
        """Zeroing needs no port. What feeds and drains the renamer is at least as wide as it."""
        core = self.core
        if core.rename.zero_idioms and self._differs(_WIDTH_PROBE):
            width = round(6 / self._cycles[_WIDTH_PROBE])
            figures = {"rename.width": width, "retire.width": max(width, core.retire.width)}
            if core.uop_cache:
                figures["uop_cache.width"] = max(width, core.uop_cache.width)
            self._adopt([figures], [_WIDTH_PROBE])

    def _table(self, mnemonic: str) -> tuple[str, InstructionGroup]:
        group = self.core.group(mnemonic, "r64,")
        return next(item for item in self.core.instructions.items() if item[1] is group)

    def _listed_as(self, mnemonic: str) -> str:
        names = self._table(mnemonic)[1].names
        return next(name for name in (mnemonic, mnemonic[1:], "cmovcc") if name in names)

    def _measured(self, kind: str) -> list[str]:
        return [each for each in microbench.MNEMONICS if self._comparable(f"{each}-{kind}")]

    def _differing(self, kind: str) -> Iterator[list[str]]:
        """Instructions of one table that measure alike, and unlike the model; the fastest first.

        An instruction's SSE and AVX forms have one entry, so they count only if they agree.
        """
        forms: dict[tuple[str, str], list[str]] = {}
        for each in self._measured(kind):
            forms.setdefault((self._table(each)[0], self._listed_as(each)), []).append(each)
        cycles = {each: self._cycles[f"{each}-{kind}"] for each in self._measured(kind)}
        alike: dict[tuple[str, float], list[str]] = {}
        for (table, _), both in forms.items():
            own = cycles[both[0]]
            if agree(own, cycles[both[-1]]):
                near = (key for key in alike if key[0] == table and agree(key[1], own))
                alike.setdefault(next(near, (table, own)), []).extend(both)
        for key in sorted(alike, key=lambda key: key[1]):
            if all(self._differs(f"{each}-{kind}") for each in alike[key]):
                yield alike[key]

    def _placed(self, mnemonics: Sequence[str], kind: str, figures: Figures) -> Figures:
        """In their table, if its other measured members are fewer and differ too; else apart."""
        table, group = self._table(mnemonics[0])
        others = [
            each
            for each in self._measured(kind)
            if each not in mnemonics and self._table(each)[0] == table
        ]
        if len(others) < len(mnemonics) and all(self._differs(f"{m}-{kind}") for m in others):
            return {f"instructions.{table}.{key}": value for key, value in figures.items()}
        names = list(dict.fromkeys(map(self._listed_as, mnemonics)))
        copy = {k: _spelled(v) for k, v in group.model_dump(exclude_defaults=True).items()}
        new = names[0]
        while new in self.core.instructions:
            new += "_apart"
        return {f"instructions.{new}": copy | figures | {"names": " ".join(names)}}

    def _fit_latency(self, mnemonics: list[str]) -> None:
        cited = [f"{each}-latency" for each in mnemonics]
        group, excess = self._table(mnemonics[0])[1], self._excess(cited[0])
        figures: Figures = {"latency": group.latency + excess}
        if low := _LOW_HALF.get(mnemonics[0]):
            paths: dict[Any, int] = dict(group.latency_to)
            paths[low] = paths.get(low, group.latency) + excess
            figures = {"latency_to": paths, "latency": max(group.latency, paths[low])}
        if excess:
            self._adopt([self._placed(mnemonics, "latency", figures)], cited)

    def _fit_high_half(self, mnemonic: str) -> None:
        name, low = f"{mnemonic}-high-chain", f"{mnemonic}-latency"
        # The chain of `mul` has a move in it, whose cost another probe must vouch for.
        if (excess := self._excess(name)) and self._agrees("move-chain", self.core):
            table, group = self._table(mnemonic)
            figures = {f"instructions.{table}.latency": group.latency + excess}
            self._adopt([figures], [name], kept=[low])

    def _port_sets(self, mnemonic: str, count: int) -> Iterator[tuple[str, Figures]]:
        """Each choice of ports, the most like today's first, and any new port's declaration."""
        group = self._table(mnemonic)[1]
        if len(group.uops) != 1 or group.unit:
            return
        own = self.core.expand(group.uops[0])
        general = "paddq" if mnemonic.startswith(("v", "p", "f", "shuf")) else "add"
        general = "paddq" if mnemonic.endswith("sd") else general
        pool = list(dict.fromkeys(own + self.core.timing(general).uops[0]))
        declared: Figures = {}
        if count > len(pool):
            name, scheduler = next(s for s in self.core.schedulers.items() if own[0] in s[1].ports)
            first = len(self.core.ports)
            new = [f"extra{first + number}" for number in range(count - len(pool))]
            declared = {f"schedulers.{name}.ports": " ".join((*scheduler.ports, *new))}
            pool += new
        for ports in sorted(combinations(pool, count), key=lambda each: len({*each} ^ {*own})):
            yield " ".join(sorted(ports)), declared

    def _conflicts(self, mnemonics: Iterable[str]) -> list[str]:
        involved = (name for name, pair in probes.CONFLICTS.items() if {*pair} & {*mnemonics})
        return list(filter(self._comparable, involved))

    def _fit_port_count(self, mnemonics: list[str]) -> None:
        if not any(self._agrees(f"{each}-latency", self.core) for each in mnemonics):
            return  # The probe's chains, and not the ports, may be what limits it.
        cited = [f"{each}-throughput" for each in mnemonics]
        cycles = self._cycles[cited[0]]
        occupancy = max(1, round(cycles))
        candidates = [
            declared
            | self._placed(mnemonics, "throughput", {"uops": [ports], "occupancy": occupancy})
            for ports, declared in self._port_sets(mnemonics[0], rate(cycles))
        ]
        judges = self._conflicts(mnemonics)
        self._adopt(candidates, cited, judges)
        # A rate that the file's ports cannot reach proves more ports, even if the CPU and the model
        # share them out differently.
        if candidates and self._differs(cited[0]):
            timing = self.core.timing(mnemonics[0])
            if rate(cycles) > len(timing.uops[0]):
                self._adopt(candidates, cited, judges, repeats=self._is_nearer)

    def _fit_conflict(self, name: str) -> None:
        """Moves either instruction to as many other ports, if that spoils no other probe."""
        pair = probes.CONFLICTS[name]
        rates = [f"{each}-throughput" for each in pair]
        if not all(self._agrees(each, self.core) for each in rates):
            return
        candidates = (
            {f"instructions.{self._table(each)[0]}.uops": [ports]}
            for each in reversed(pair)
            for ports, _ in self._port_sets(each, len(self.core.timing(each).uops[0]))
        )
        related = self._conflicts(pair)
        # The sequences among others also depend on where these instructions run.
        others = [each for each in probes.SEQUENCES if "-among-" in each or "multipl" in each]
        kept = [each for each in (*rates, *related, *others) if self._agrees(each, self.core)]
        self._adopt(candidates, [name], judges=related, kept=kept)


def _at(content: dict[str, Any], dotted: str) -> Any:
    value: Any = content
    for key in dotted.split("."):
        value = value and value.get(key)
    return value


def _spelled(value: Any) -> Any:
    """As a core file has it: names in one string, and a list of those for uops."""
    if not isinstance(value, tuple):
        return value
    words = value and all(isinstance(each, str) for each in value)
    return " ".join(value) if words else list(map(_spelled, value))
