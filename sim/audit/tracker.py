"""Following the secret through one run, with cpp/tracker.cpp."""

import ctypes
import functools
import struct
import tempfile
import weakref
from ctypes import c_char_p, c_uint64, c_void_p
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from radixlab.sim.audit.effects import LEAKS, Cells, Leak
from radixlab.sim.audit.events import KIND_SHIFT, VALUE_MASK, Events, Kind, Observer
from radixlab.sim.program import cache, cxx

_SOURCE = Path(__file__).parent / "cpp" / "tracker.cpp"
# The result, and then the arguments.
_SIGNATURES: dict[str, tuple[type | None, list[type]]] = {
    "open": (c_void_p, []),
    "close": (None, [c_void_p]),
    "follow": (c_uint64, [c_void_p, c_void_p, c_uint64, c_uint64]),
    "position": (c_uint64, [c_void_p]),
    "learn": (None, [c_void_p, c_char_p, c_uint64]),
    "mark": (None, [c_void_p, c_uint64, c_uint64, c_uint64]),
    "memory": (None, [c_void_p, c_uint64, c_uint64, c_void_p]),
    "any": (c_uint64, [c_void_p, c_uint64, c_uint64]),
    "leak_count": (c_uint64, [c_void_p]),
    "leaks": (c_void_p, [c_void_p]),
    "first_published": (c_uint64, [c_void_p]),
}
_LEAK = struct.Struct("2Q")
_CHOOSE_THE_EFFECT = (Kind.SELECTOR, Kind.CONTEXT)


@functools.cache
def _library() -> ctypes.CDLL:
    def compile_library() -> bytes:
        with tempfile.TemporaryDirectory(prefix="radixlab-") as scratch:
            return cxx.run("The audit's tracker", ["-O2", *cxx.SHARED, _SOURCE], Path(scratch))

    key = cache.key("tracker", cache.code_digest(_SOURCE), cxx.key())
    with cache.executable(key, compile_library, name="tracker.so") as path:
        library = ctypes.CDLL(str(path))
    for name, (result, arguments) in _SIGNATURES.items():
        function = getattr(library, f"tracker_{name}")
        function.restype, function.argtypes = result, arguments
    return library


class Tracker:
    """At first nothing is secret. Places in the run are indices of `events`."""

    def __init__(self, observer: Observer, events: Events) -> None:
        self._observer, self._events = observer, np.ascontiguousarray(events)
        self._library = _library()
        self._handle = self._library.tracker_open()
        weakref.finalize(self, self._library.tracker_close, self._handle)

    def mark(self, addresses: range, *, secret: bool) -> None:
        self._library.tracker_mark(self._handle, addresses.start, len(addresses), secret)

    def follow(self, stop: int) -> None:
        """Goes on through the instructions that start before `stop`."""
        library, handle, events = self._library, self._handle, self._events
        arguments = handle, events.ctypes.data, len(events), min(stop, len(events))
        while end := library.tracker_follow(*arguments):
            address, *rest = events[library.tracker_position(handle) : end].tolist()
            context = tuple(e & VALUE_MASK for e in rest if e >> KIND_SHIFT in _CHOOSE_THE_EFFECT)
            steps = self._observer.effect(address, context)
            library.tracker_learn(handle, steps, len(steps))

    def holds_secret(self, register: Cells) -> bool:
        return bool(self._library.tracker_any(self._handle, *register))

    def secret_addresses(self, among: range) -> NDArray[np.intp]:
        cells = np.zeros(len(among), np.bool_)
        self._library.tracker_memory(self._handle, among.start, len(among), cells.ctypes.data)
        return np.flatnonzero(cells) + among.start

    def leaks(self) -> list[tuple[int, Leak]]:
        """In order, each instruction's first."""
        size = self._library.tracker_leak_count(self._handle) * _LEAK.size
        found = ctypes.string_at(self._library.tracker_leaks(self._handle), size)
        return [(place, LEAKS[kind]) for place, kind in _LEAK.iter_unpack(found)]

    def first_published(self) -> int:
        """Where the program first declared a secret value public; else past the end."""
        return min(int(self._library.tracker_first_published(self._handle)), len(self._events))
