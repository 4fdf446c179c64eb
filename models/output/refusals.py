"""Why an output cannot be written."""

import os
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from radixlab.models.errors import UsageError

_MOST_NAMED = 5


def not_ours(paths: Sequence[Path]) -> UsageError:
    named = ", ".join(map(str, paths[:_MOST_NAMED]))
    if len(paths) > _MOST_NAMED:
        named += f" and {len(paths) - _MOST_NAMED} more"
    it = "it" if len(paths) == 1 else "them"
    return UsageError(
        f"{named} would be lost: this command did not write {it}, or something has changed {it} "
        f"since. Nothing was written. Move {it}, write elsewhere, or give --force."
    )


def check_place(path: Path) -> None:
    """Raises unless a file can be put at `path`, once the folders above it are made."""
    if path.exists() and not path.is_file():
        raise UsageError(f"Cannot write {path}: it is not a regular file. Choose another place.")
    above = next(each for each in path.absolute().parents if os.path.lexists(each))
    if not (above.is_dir() and os.access(above, os.W_OK | os.X_OK)):
        raise UsageError(
            f"Cannot write in {path.parent}: {above} is not a folder that you can write to. "
            "Name another folder, as --out or whichever argument gave this one."
        )


@contextmanager
def explained(path: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise UsageError(f"Cannot write {path}: {error.strerror or error}.") from None
