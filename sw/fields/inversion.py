"""Addition chains: for inversion by Fermat's little theorem, and for any other fixed power."""

import re
from collections.abc import Iterator, Sequence
from functools import cache, lru_cache
from itertools import count, pairwise
from typing import NamedTuple

from radixlab.models.prime import P25519, Prime

# A sliding window of so many bits keeps 16 powers on the stack.
_WIDEST_WINDOW = 5


class Link(NamedTuple):
    """From powers of x already known: x^base, squared so often, times x^factor (unless 0)."""

    base: int
    squarings: int
    factor: int

    @property
    def exponent(self) -> int:
        return (self.base << self.squarings) + self.factor


def _ones(length: int) -> int:
    return (1 << length) - 1


def _curve25519_chain() -> list[Link]:
    """The usual 254 squarings and 11 multiplications, which the papers count."""
    runs = ((5, 5), (10, 10), (20, 20), (40, 10), (50, 50), (100, 100), (200, 50))
    start = [Link(1, 1, 0), Link(2, 2, 1), Link(9, 0, 2), Link(11, 1, 9)]
    return [*start, *(Link(_ones(a), b, _ones(b)) for a, b in runs), Link(_ones(250), 5, 11)]


def root_chain() -> list[Link]:
    """Links that end at x^((p − 5)/8) for 2^255 − 19, from which a square root follows."""
    return [*_curve25519_chain()[:-1], Link(_ones(250), 2, 1)]


def inversion_chain(prime: Prime) -> list[Link]:
    """Links that end at x^(p − 2). Modulo 3 that would be none, and x³ is the inverse too."""
    if prime == P25519:
        return _curve25519_chain()
    if prime.is_pseudo_mersenne:
        return _run_by_run(prime.value - 2)
    return list(chain_for(max(prime.value - 2, 3)))


def _run_by_run(exponent: int) -> list[Link]:
    """Each run of ones is built by doubling its length."""
    links: dict[int, Link] = {}

    def run_of(length: int) -> int:
        if length > 1 and _ones(length) not in links:
            step = 1 if length % 2 else length // 2
            links[_ones(length)] = Link(run_of(length - step), step, run_of(step))
        return _ones(length)

    reached = 0
    for zeros, ones in re.findall("(0*)(1+)", f"{exponent:b}"):
        link = Link(reached, len(zeros) + len(ones), run_of(len(ones)))
        if reached:
            links[link.exponent] = link
        reached = link.exponent
    return list(links.values())


@lru_cache(maxsize=16)
def chain_for(exponent: int) -> tuple[Link, ...]:
    """Links that end at x^exponent, which is x² or more: the cheapest of several chains."""
    if exponent < 2:
        raise ValueError(f"A chain needs an exponent of 2 or more, not {exponent}.")
    chains = (_spelled(exponent, start) for start in _starts(exponent))
    # A squaring takes about four fifths of a multiplication's time.
    return min(chains, key=lambda chain: sum(4 * x.squarings + 5 * bool(x.factor) for x in chain))


def _starts(exponent: int) -> Iterator[list[Link]]:
    """Powers to make first: a window's and a few runs of ones, or those on the way to the run that
    the exponent starts with."""
    for width in range(1, _WIDEST_WINDOW + 1):
        window = [Link(1, 1, 0), *(Link(odd, 0, 2) for odd in range(1, _ones(width), 2))]
        for doublings in range(5):
            yield window + _runs([width << n for n in range(doublings + 1)])
    leading = len(f"{exponent:b}".partition("0")[0])
    for stop in range(1, leading):
        yield _runs(_lengths_through(leading, stop))


def _runs(lengths: Sequence[int]) -> list[Link]:
    return [Link(_ones(a), b - a, _ones(b - a)) for a, b in pairwise(lengths)]


@cache
def _lengths(last: int) -> tuple[int, ...]:
    """From 1 to `last`. Each is the one before it plus an earlier one, so no squaring is lost."""
    if last <= 2:
        return (1, 2)[:last]
    return min((_lengths_through(last, stop) for stop in range(2, min(last, 8))), key=len)


def _lengths_through(last: int, stop: int) -> tuple[int, ...]:
    """Such lengths with `stop` among them, by Euclid's algorithm on the two."""
    if stop == 1:
        return _lengths(last)
    times, rest = divmod(last, stop)
    multiples = (stop * factor for factor in _lengths(times)[1:])
    return (*_lengths_through(stop, rest or 1), *multiples, *[last] * bool(rest))


def _spelled(exponent: int, start: Sequence[Link]) -> tuple[Link, ...]:
    """Covers the exponent's bits from the left, each time with the longest odd power that fits."""
    links = {link.exponent: link for link in start}
    odd = sorted((known for known in (1, *links) if known % 2), reverse=True)
    words, rest, reached = [f"{known:b}" for known in odd], f"{exponent:b}", 0
    while rest:
        ahead = rest.lstrip("0")
        word = next(filter(ahead.startswith, words), "")
        link = Link(reached, len(rest) - len(ahead) + len(word), int(word or "0", 2))
        if reached:
            links.setdefault(link.exponent, link)
        reached, rest = link.exponent, ahead[len(word) :]
    needed = {exponent}
    for known in sorted(links, reverse=True):
        if known in needed:
            needed |= {links[known].base, links[known].factor}
    return tuple(links[known] for known in sorted(needed - {0, 1}))


def shared_places(chain: Sequence[Link]) -> list[int]:
    """Where each link's power can be kept, if it gives its place up after its last use."""
    last_use = {known: n for n, link in enumerate(chain) for known in (link.base, link.factor)}
    places: dict[int, int] = {}
    for n, link in enumerate(chain):
        # The squarings may overwrite their base, but not the factor that follows them.
        taken = {at for known, at in places.items() if last_use[known] > n or known == link.factor}
        places[link.exponent] = next(at for at in count() if at not in taken)
    return list(places.values())
