"""Numbers of several words with a range as a whole, and the rules that give and use it."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from typing import NamedTuple

from radixlab.models.errors import ProofError
from radixlab.sw.ir.builder import BoundError, Builder
from radixlab.sw.ir.facts import Fact, Value, power
from radixlab.sw.ir.poly import Poly
from radixlab.sw.ir.routine import WORD_BITS
from radixlab.sw.ir.words import WORD


class Number(NamedTuple):
    """Words, lowest first, and what is known of the number that they make."""

    words: Sequence[Value]
    fact: Fact

    @property
    def high(self) -> int:
        return self.fact.high

    @staticmethod
    def of(words: Sequence[Value]) -> "Number":
        facts = [word.fact() for word in words]
        offsets = range(0, len(words) * WORD_BITS, WORD_BITS)
        low = sum(fact.low << at for fact, at in zip(facts, offsets, strict=True))
        high = sum(fact.high << at for fact, at in zip(facts, offsets, strict=True))
        poly = Poly.weighted_sum((fact.poly for fact in facts), offsets)
        return Number(words, Fact(low, high, poly, facts[0].name if facts else "0"))

    def at_most(self, high: int) -> "Number":
        """With a bound that has been proved of the same words."""
        return Number(self.words, self.fact._replace(high=min(high, self.high)))


class _Fragment(NamedTuple):
    """Bits `start` up to `end` of a word, moved so that they begin at bit `to`."""

    word: Value
    start: int
    end: int
    to: int


def words_for(number: int) -> int:
    return max(-(-number.bit_length() // WORD_BITS), 1)


def digits(number: int) -> list[int]:
    return [(number >> index * WORD_BITS) % WORD for index in range(words_for(number))]


def scaled(fact: Fact, factor: int) -> Fact:
    low, high = sorted((fact.low * factor, fact.high * factor))
    return Fact(low, high, fact.poly.times(factor), fact.name)


def divided(fact: Fact, divisor: int) -> Fact:
    if not fact.poly.is_multiple_of(divisor):
        raise ProofError(f"{fact.name} is not a multiple of {power(divisor)}")
    return Fact(fact.low // divisor, fact.high // divisor, fact.poly.divided_by(divisor), fact.name)


def whole(words: Sequence[Value], fact: Fact) -> Number:
    """The whole-number rule: m words that equal a quantity modulo 2^(64m) are that quantity, if it
    lies in [0, 2^(64m)). So carries and borrows out of the top word may be ignored on the way."""
    size, name = words_for(fact.high), words[-1].fact().name
    if fact.low < 0:
        raise BoundError(f"the number that ends in {name} can be as low as {power(fact.low)}")
    if size > len(words):
        raise BoundError(f"the carry out of {name} can be lost")
    *lower, top = words[:size]
    missing = fact.poly - Number.of(words[:size]).fact.poly
    if not missing.is_multiple_of(WORD**size):
        raise ProofError(f"the words up to {top.fact().name} are not the right value")
    weight = WORD ** (size - 1)
    high, poly = min(top.high, fact.high // weight), top.fact().poly + missing.divided_by(weight)
    top = Value(top.registers, (top.fact()._replace(high=high, poly=poly),))
    return Number([*lower, top], fact._replace(name=words[0].fact().name))


def by_cases(words: Sequence[Value], bit: Fact, if_clear: Fact, if_set: Fact) -> Number:
    """The rule of cases: for each value of an unknown bit, the number is a witness plus a constant.
    So it is at most the larger of the witnesses' bounds, each plus its constant."""
    match list(bit.poly.terms.items()):
        case [((variable,), 1)] if (bit.low, bit.high) == (0, 1):
            pass
        case _:
            raise ProofError(f"{bit.name} is not an unknown bit")
    fact, cases, highs = Number.of(words).fact, [], []
    for value, witness in enumerate((if_clear, if_set)):
        cases.append(fact.poly.given(variable, value))
        gap = (cases[-1] - witness.poly.given(variable, value)).terms
        if gap.keys() - {()}:
            raise ProofError(f"{fact.name} has no known bound where {bit.name} is {value}")
        highs.append(witness.high + gap.get((), 0))
    # It has the same values, and no square of the bit to hide a congruence.
    poly = cases[0] + bit.poly * (cases[1] - cases[0])
    first = words[0].fact()
    lowest = Value(words[0].registers, (first._replace(poly=first.poly + poly - fact.poly),))
    return whole([lowest, *words[1:]], fact._replace(high=min(fact.high, max(highs)), poly=poly))


def _fragments(number: Number, start: int, end: int, to: int = 0) -> list[tuple[int, _Fragment]]:
    """Bits `start` up to `end`, moved to bit `to`: each part, and the word that it lands in."""
    parts, end = [], min(end, len(number.words) * WORD_BITS)
    while start < end:
        (source, first), (target, at) = divmod(start, WORD_BITS), divmod(to, WORD_BITS)
        width = min(end - start, WORD_BITS - max(first, at))
        parts.append((target, _Fragment(number.words[source], first, first + width, at)))
        start, to = start + width, to + width
    return parts


def bits(ir: Builder, number: Number, start: int, end: int) -> Fact:
    """What bits `start` up to `end` of the number are. Nothing is emitted."""
    total = Fact.constant(0)
    for index, part in _fragments(number, start, end):
        total = total.plus(scaled(_fact_of(ir, part), WORD**index))
    return total._replace(high=min(total.high, number.high >> start), name=number.fact.name)


def _fact_of(ir: Builder, part: _Fragment) -> Fact:
    """The carry-split rule at both ends. Each cut of a word has one unknown, which all share."""

    def above(cut: int) -> Poly:
        if cut in (0, WORD_BITS):
            return Poly.constant(0) if cut else part.word.fact().poly
        (high,) = ir.split(part.word, cut, "high")
        assert high
        return high.poly

    width = part.end - part.start
    poly = above(part.start) - above(part.end).times(1 << width)
    high = min((1 << width) - 1, part.word.high >> part.start)
    name = f"{part.word.fact().name}[{part.start}:{part.end}]"
    return scaled(Fact(0, high, poly, name), 1 << part.to)


def moved(
    ir: Builder, number: Number, pieces: Iterable[tuple[int, int, int]], label: Callable[[int], str]
) -> list[Value]:
    """Words that hold, for each (start, end, to), those bits of the number from bit `to` on."""
    parts = defaultdict(list)
    for piece in pieces:
        for index, part in _fragments(number, *piece):
            parts[index].append(part)
    row = [ir.constant(0)] * (max(parts, default=0) + 1)
    # From the top down, each shift may overwrite its upper word, which is not needed again.
    for index in sorted(parts, reverse=True):
        row[index] = _assembled(ir, parts[index], label(index))
    return row


def extracted(
    ir: Builder, number: Number, start: int, end: int | None, label: Callable[[int], str]
) -> Number:
    """Bits `start` up to `end`, or to the top, as a number of their own."""
    end = len(number.words) * WORD_BITS if end is None else end
    return whole(moved(ir, number, [(start, end, 0)], label), bits(ir, number, start, end))


def _assembled(ir: Builder, parts: Sequence[_Fragment], name: str) -> Value:
    """One word from fragments that do not overlap."""
    parts = [part for part in parts if part.word.fact().poly.terms]
    match sorted(parts, key=lambda part: part.to):
        case []:
            return ir.constant(0)
        case [low, high] if (
            (low.to, low.end, high.start) == (0, WORD_BITS, 0)
            and high.end == low.start
            and high.to + high.end == WORD_BITS
        ):
            fact = _fact_of(ir, low).plus(_fact_of(ir, high))
            return ir.result("shr_wide", (low.word, high.word), [fact], [name], 1, (low.start,))
    word, *others = (_shifted(ir, part) for part in parts)
    for other in others:
        word = ir.add(word, other, [name])
    return word


def _shifted(ir: Builder, part: _Fragment) -> Value:
    fact, registers = _fact_of(ir, part), part.word.registers
    shifted_out = part.to + part.end - part.start == WORD_BITS
    masks = part.word.high >> part.end and not shifted_out
    for op, count in (("mask", part.end if masks else 0), ("shr", part.start), ("shl", part.to)):
        if count:
            registers = ir.emit(op, registers, literal=(count,), note=fact.name)
    return Value(registers, (fact,))


class Digit(NamedTuple):
    """Montgomery's m, a new unknown, and a polynomial whose value is a multiple of 2^64."""

    value: Value
    vanishing: Poly


def digit(ir: Builder, word: Value, factor: int, name: str) -> Digit:
    """word · factor mod 2^64."""
    registers, note = word.registers, f"{name} = {word.fact().name}*{factor:#x} mod 2^64"
    if factor != 1:
        registers = ir.emit("mul_low", (*registers, *ir.constant(factor).registers), note=note)
    fact = ir.variable(("digit", registers), 0, WORD - 1, name)
    return Digit(Value(registers, (fact,)), fact.poly - word.fact().poly.times(factor))


def shifted_down(lowest: Fact, upper: Sequence[Value], total: Fact, m: Digit, p: int) -> Number:
    """Montgomery's rule: total / 2^64, where `total` has had m · p added to clear its lowest word.

    That word is a multiple of 2^64 and smaller, so it is zero. Any multiple of its polynomial may
    therefore join the quotient's, and 2^−64 mod p is the one that shows the congruence.
    """
    cleared = (lowest.poly - m.vanishing.times(p)).is_multiple_of(WORD)
    if not cleared or max(lowest.high, -lowest.low) >= WORD:
        raise ProofError(f"adding {m.value.fact().name}*p does not clear the lowest word")
    zero = Value((), (lowest._replace(low=0, high=0),))
    _, first, *rest = whole([zero, *upper], total).words
    poly = first.fact().poly + lowest.poly.times(pow(WORD, -1, p))
    first = Value(first.registers, (first.fact()._replace(poly=poly),))
    return Number.of([first, *rest]).at_most(total.high >> WORD_BITS)
