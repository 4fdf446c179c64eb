"""`make scores`: rewrites every core's scores, unless one has got worse.

Given the names of cores, it writes nothing, and lists their figures but for those set aside.
"""

import sys
from collections.abc import Iterator, Sequence

from radixlab.experiments.evidence import comparing, scoring
from radixlab.models import output
from radixlab.models.core import accuracy, core_names
from radixlab.models.errors import RadixlabError, UnavailableError
from radixlab.models.names import resolve

ACCEPT = "--accept"


def rewrite(accept: bool = False) -> Iterator[str]:
    """Only if told to `accept` them does it write scores of which any is worse."""
    compared = comparing.compare(comparing.observations())
    for each in compared:
        if isinstance(each.failure, UnavailableError):
            raise UnavailableError(f"No score was written. {each.failure}")
    before, now = accuracy.records(), scoring.records(compared)
    worse = []
    for core, record in now.items():
        yield f"{core}: too close to call within {record.margin}%"
        for name, score in record.scores.items():
            yield "  {:<22}{:>12}{:>9}{:>9}  {}".format(name, *score.texts())
            if core in before and (old := before[core].scores.get(name)):
                worse += [f"{core}, {name}: {each}." for each in scoring.setbacks(old, score)]
    yield from (f"Worse: {each}" for each in worse)
    if worse and not accept:
        raise RadixlabError("No score was written. To keep worse ones, run `make scores ACCEPT=1`.")
    output.replace(accuracy.FILE, accuracy.encode(now))


def rows(names: Sequence[str]) -> Iterator[str]:
    cores = {resolve(name, core_names(), "core") for name in names}
    shown = [each for each in comparing.observations() if each.core in cores and not each.set_aside]
    for each in comparing.compare(shown):
        seen = each.observed
        found = each.failure or f"{each.model:,.2f} against {seen.cycles:,.2f}, {each.error:+.1f}%"
        yield f"{seen.core}, {seen.machine}: {seen.label}: {found}"


if __name__ == "__main__":
    try:
        named = [each for each in sys.argv[1:] if each != ACCEPT]
        for line in rows(named) if named else rewrite(accept=ACCEPT in sys.argv):
            print(line, flush=True)
    except RadixlabError as error:
        print(f"Error: {error}", file=sys.stderr)
        sys.exit(error.exit_code)
