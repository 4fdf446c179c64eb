"""A committed file of results, for machines that cannot get them. Each record has a key of the
hashes of all that decided it, and is found only by that key."""

import functools
import json
from collections.abc import Callable, Hashable, Iterable, Mapping
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Generic, Literal, TypeVar

from pydantic import BaseModel, JsonValue

from radixlab.experiments.recorded import forking
from radixlab.models import output
from radixlab.models.errors import RadixlabError, UnavailableError
from radixlab.sim.program import cache

HASH_DIGITS = 16


def short_hash(*parts: cache.Part) -> str:
    return cache.key(*parts)[:HASH_DIGITS]


class Entry(BaseModel, frozen=True):
    program: str
    core: str
    cycles: float | None
    instructions: int

    def __str__(self) -> str:
        if self.cycles is None:
            return f"{self.program} on {self.core}: {self.instructions:,} instructions"
        return f"{self.program} on {self.core}: {self.cycles:,.1f} cycles"


class _File(BaseModel):
    format: Literal[1]
    records: list[dict[str, JsonValue]]


K = TypeVar("K", bound=Hashable)
R = TypeVar("R", bound=Entry)


@functools.lru_cache(maxsize=4)
def _parse(kind: type[Entry], content: bytes) -> list[Any]:
    """Each cell of a table asks for the whole file."""
    return [kind.model_validate(each) for each in _File.model_validate_json(content).records]


@dataclass(frozen=True)
class Ledger(Generic[K, R]):
    file: Path
    kind: type[R]
    key_of: Callable[[R], K]

    def load(self) -> dict[K, R]:
        if not self.file.exists():
            return {}
        return {self.key_of(each): each for each in _parse(self.kind, self.file.read_bytes())}

    def save(self, records: Iterable[R]) -> None:
        """One line for each record, in a fixed order."""
        lines = sorted(json.dumps(record.model_dump(), ensure_ascii=False) for record in records)
        text = '{"format": 1, "records": [\n' + ",\n".join(lines) + "\n]}\n"
        output.replace(self.file, text.encode())

    def ever_had(self, program: str, core: str) -> bool:
        """Whether a run that matches no key is stale, rather than never recorded."""
        return any((each.program, each.core) == (program, core) for each in self.load().values())

    def refresh(
        self, wanted: Mapping[K, Callable[[], R]], say: Callable[[str], None], drop: bool = True
    ) -> None:
        """Makes the wanted records that are not there, in order, and then drops the others.

        Each is saved as it arrives. A failure stops no other, but then nothing is dropped.
        """
        kept = self.load()
        outdated = [make for key, make in wanted.items() if key not in kept]
        failures = []
        with closing(forking.results(outdated)) as results:
            for number, result in enumerate(results, 1):
                if isinstance(result, RadixlabError):
                    failures.append(result)
                else:
                    kept[self.key_of(result)] = result
                    self.save(kept.values())
                say(f"[{number}/{len(outdated)}] {result}")
        if failures:
            count = f"{len(failures)} of {len(outdated)} runs failed"
            raise UnavailableError(f"{count}. The first: {failures[0]}")
        final = [kept[key] for key in (wanted if drop else kept)]
        self.save(final)
        say(f"{len(final)} records: {len(outdated)} new, and {len(kept) - len(final)} dropped.")
