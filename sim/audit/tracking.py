"""What depends on the secret in one run: the instructions that leak, and what is left behind."""

from dataclasses import dataclass

import numpy as np

from radixlab.sim.audit._tracker import Tracker
from radixlab.sim.audit.places import Place, Places
from radixlab.sim.interface import events
from radixlab.sim.interface.effects import LEAKS, Leak
from radixlab.sim.interface.events import KIND_SHIFT, VALUE_MASK, Events, Kind, Observer

_CHOOSE_THE_EFFECT = (Kind.SELECTOR, Kind.CONTEXT)


@dataclass(frozen=True)
class Residue:
    """What still depends on the secret once the first call of `bench` has returned.

    The deepest of the `stack_bytes` lies `stack_depth` bytes below the caller's stack pointer, and
    `stored_by` put it there.
    """

    registers: tuple[str, ...]
    stack_bytes: int
    stack_depth: int
    stored_by: Place | None

    def __str__(self) -> str:
        stack = f"{self.stack_bytes:,} byte{'s' * (self.stack_bytes > 1)} of the dead stack"
        parts = [", ".join(self.registers), stack * bool(self.stack_bytes)]
        return " and ".join(filter(None, parts))


def follow(tracker: Tracker, observer: Observer, run: Events, stop: int) -> None:
    """Goes on through the instructions that start before `stop`."""
    run = np.ascontiguousarray(run)
    while end := tracker.follow(run, stop):
        address, *rest = run[tracker.position : end].tolist()
        context = tuple(e & VALUE_MASK for e in rest if e >> KIND_SHIFT in _CHOOSE_THE_EFFECT)
        tracker.learn(observer.effect(address, context))


class Tracking:
    """Places in the run are indices of `events`.

    Each byte of `published` stops being secret when it gets its last value.
    """

    def __init__(self, observer: Observer, run: Events, secret: range, published: range) -> None:
        self.events = run
        tracker = Tracker()
        tracker.mark(secret.start, len(secret), True)
        self._returned, self._stack = observer.first_return(run)
        if published:
            last = events.last_stores(run[: self._returned], published)
            for offset in np.argsort(last).tolist():
                follow(tracker, observer, run, max(int(last[offset]), 0))
                tracker.mark(published[offset], 1, False)
        follow(tracker, observer, run, self._returned)
        scratch = observer.scratch_registers().items()
        self._registers = tuple(name for name, cells in scratch if tracker.holds_secret(*cells))
        self._left = tracker.secret_addresses(self._stack.start, len(self._stack))
        follow(tracker, observer, run, len(run))
        self.leaks: list[tuple[int, Leak]] = [(at, LEAKS[kind]) for at, kind in tracker.leaks]
        # Where the program first declared a secret value public; else past the end.
        self.first_published = min(tracker.first_published, len(run))

    @property
    def leaves_residue(self) -> bool:
        return bool(self._registers or self._left)

    def residue(self, places: Places) -> Residue:
        if not self._left:
            return Residue(self._registers, 0, 0, None)
        deepest, stored_by = self._left[0], None
        (store,) = events.last_stores(self.events[: self._returned], range(deepest, deepest + 1))
        if store >= 0:
            owner = events.places_of(Kind.INSTRUCTION, self.events[:store])[-1]
            stored_by = places.instruction(int(self.events[owner]))
        return Residue(self._registers, len(self._left), self._stack.stop - deepest, stored_by)
