"""Finding the options that a user gave, and that the generator would pass over."""

import logging
from collections.abc import Collection, Iterable, Mapping
from fnmatch import fnmatchcase

from radixlab.models.errors import UsageError
from radixlab.models.names import resolve
from radixlab.sw.jobs import OPERATIONS
from radixlab.sw.multiples import MULTIPLES
from radixlab.sw.options import OPTIONS, Options
from radixlab.sw.suites import PROTOCOLS

_TABLE_READERS = ("lookup", "x25519-keygen", "ed*-keygen", "ed*-sign", "p384-*")
# The operations that read an option. One that is not here shapes the field, and so all of them.
_READERS = {
    "steps": tuple(MULTIPLES),
    "curve-constant": ("three-point*", "triple*"),
    "elements": ("mul", "square", "add", "sub", "invert", "ed448-verify"),
    "ladder": ("ladder-step", "x25519", "x448"),
    "inversion": ("invert", *MULTIPLES, "x25519", "x448", "*-keygen", "*-sign", "p384-*"),
    "fixed-base": ("x25519-keygen", "x448-keygen"),
    "window": _TABLE_READERS,
    "lookup": _TABLE_READERS,
    "doubling": ("p384-*",),
    "scalars": ("*-verify",),
    "key-window": ("*-verify",),
    "base-window": ("*-verify",),
}
# It also changes how avx2 moves lanes, in any operation.
_READ_BY_ALL = ("ladder", "butterfly")
EXPORTED = ("mul", "square", "add", "sub", "ladder-step", "invert", *PROTOCOLS)


def check_agreement(options: Mapping[str, object], form: str | None = None) -> None:
    """Keys ignore case and hyphens, so one may be given twice."""
    values = {"family": "montgomery"} if str(form).strip().lower() == "montgomery" else {}
    short_for = " --form montgomery is short for family=montgomery." * bool(values)
    for typed, value in options.items():
        key = resolve(typed, OPTIONS, "option")
        read = OPTIONS[key].read(key, value)
        if values.setdefault(key, read) != read:
            raise UsageError(
                f"Option {key} is given two values, {values[key]} and {read}. Keep one."
                + short_for * (key == "family")
            )


def check_use(options: Iterable[tuple[str, object]], operations: Collection[str]) -> None:
    """Raises for an option that none of the operations reads.

    One that a library can have only gets a warning, since a header's flags suit any operation.
    """
    given = (pair for key, value in options for pair in Options.read({key: value}).given)
    for key in dict.fromkeys(key for key, value in given if (key, value) != _READ_BY_ALL):
        if not _readers(key, operations):
            what = ", ".join(operations) if len(operations) < 5 else "any of these operations"
            message = (
                f"Option {key} does not change {what}. "
                f"It is for {', '.join(_readers(key, OPERATIONS))}."
            )
            if not _readers(key, EXPORTED):
                raise UsageError(f"{message} Leave it out.")
            logging.getLogger("radixlab").warning("%s", message)


def _readers(key: str, operations: Iterable[str]) -> list[str]:
    patterns = _READERS.get(key, ("*",))
    return [name for name in operations if any(fnmatchcase(name, each) for each in patterns)]
