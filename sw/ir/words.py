"""Numbers of several full words: carry chains, and the rules that ranges alone cannot give."""

from collections.abc import Sequence
from typing import NamedTuple

from radixlab.sw.ir.builder import BoundError, Builder, Names
from radixlab.sw.ir.facts import Fact, Value
from radixlab.sw.ir.poly import Poly
from radixlab.sw.ir.routine import WORD_BITS

WORD = 1 << WORD_BITS


class Chain(NamedTuple):
    """The words of a sum or difference, and the carry or borrow out of the last."""

    words: list[Value]
    carry: Value
    subtracts: bool
    # If the carry is set, the words are at most this far from the end that they wrapped past.
    overshoot: int


def chain(
    ir: Builder,
    xs: Sequence[Value],
    ys: Sequence[Value],
    names: Sequence[str],
    subtracts: bool = False,
) -> Chain:
    """xs ± ys, where ys may be shorter."""
    ys = [*ys, *[ir.constant(0)] * (len(xs) - len(ys))]
    words: list[Value] = []
    carry: Value | None = None
    for x, y, name in zip(xs, ys, names, strict=False):
        word, carry = with_carry(ir, x, y, carry, name, subtracts)
        words.append(word)
    assert carry
    largest = _join([y.high for y in ys])
    overshoot = largest if subtracts else largest + _join([x.high for x in xs]) - WORD ** len(xs)
    return Chain(words, carry, subtracts, overshoot)


def with_carry(
    ir: Builder,
    x: Value,
    y: Value,
    carry: Value | None,
    name: str,
    subtracts: bool = False,
    flag: int = 0,
) -> tuple[Value, Value]:
    """The add-with-carry rule: x + y + carry = word + 2^64 · out, with `out` a new unknown bit.

    `flag` is 1 or 2 in one of two chains that run interleaved.
    """
    total = x.fact()
    for term in filter(None, (y, carry)):
        total = total.minus(term.fact()) if subtracts else total.plus(term.fact())
    operands = [value.registers[0] for value in (x, y, carry) if value]
    op = ("sub_borrow" if subtracts else "add_carry") + "_in" * bool(carry)
    word, out = ir.emit(op, operands, 2, (flag,), note=f"{name} = {total.name}")
    if total.low >= 0 and total.high < WORD:
        bit, fact = Fact.constant(0), total._replace(name=name)
    else:
        bit = ir.variable((out,), 0, 1, "borrow" if subtracts else "carry")
        wrapped = total.poly + bit.poly.times(WORD if subtracts else -WORD)
        fact = Fact(0, WORD - 1, wrapped, name)
    return Value((word,), (fact,)), Value((out,), (bit,))


def carry_mask(ir: Builder, carry: Value) -> Value:
    """The carry as a choice for `select`."""
    return Value(ir.emit("carry_mask", carry.registers, note=f"-{carry.fact().name}"), carry.facts)


def if_carry(ir: Builder, carry: Value, number: int) -> list[Value]:
    """The words of `number` if the carry is set, else zeros."""
    mask = carry_mask(ir, carry)
    shifts = range(0, number.bit_length(), WORD_BITS)
    zero, digits = ir.constant(0), ((number >> at) % WORD for at in shifts)
    return [ir.select(mask, zero, ir.constant(digit)) if digit else zero for digit in digits]


def select_by_flag(ir: Builder, choice: Value, a: Value, b: Value, names: Names) -> Value:
    """What `select` gives, by a conditional move if there are flags. The mask form is then dead."""
    if not ir.datapath.has_flags:
        return ir.select(choice, a, b, names)
    facts = list(ir.select(choice, a, b).facts)
    return ir.result("pick", (a, choice, b), facts, names, literal=(0,))


def as_element(ir: Builder, words: Sequence[Value], name: str) -> list[Value]:
    """The same words, marked as a place where the routine may be cut into calls."""
    registers = ir.emit("element", [word.registers[0] for word in words], len(words), note=name)
    return [Value((new,), word.facts) for new, word in zip(registers, words, strict=True)]


def cleared_carries(ir: Builder) -> tuple[Value, Value, Value]:
    """A zero, and a clear carry for each of two chains."""
    registers = ir.emit("clear_carries", (), 3, (len(ir.ops),), note="0")
    zero, first, second = (Value((register,), (Fact.constant(0),)) for register in registers)
    return zero, first, second


def halves(ir: Builder, wide: Value, low_name: str, high_name: str) -> tuple[Value, Value]:
    """The two registers of a wide value, as values of their own."""
    (low,), (high,) = (ir.split(wide, WORD_BITS, half) for half in ("low", "high"))
    assert low and high
    return (
        Value(wide.registers[:1], (low._replace(name=low_name),)),
        Value(wide.registers[1:], (high._replace(name=high_name),)),
    )


def row_product(ir: Builder, factor: Value, limb: Value) -> tuple[Value, Value]:
    """The halves of one product of a row, all through which `factor` stays in the multiplier."""
    wide = ir.result("mul_row", (factor, limb), [factor.fact().times(limb.fact())], words=2)
    name = f"{factor.fact().name}*{limb.fact().name}"
    return halves(ir, wide, f"low({name})", f"high({name})")


def without_overflow(ir: Builder, words: Sequence[Value], carries: Sequence[Value]) -> list[Value]:
    """Shows that carries out of the top word are zero, because the whole number fits the words.

    The other carries cancel in the polynomial of the whole, which is then small enough to bound.
    """
    if not any(carry.high for carry in carries):
        return list(words)
    top = _absorbing(words[-1], carries, WORD)
    polys = [word.fact().poly for word in (*words[:-1], top)]
    whole = Poly.weighted_sum(polys, range(0, len(words) * WORD_BITS, WORD_BITS))
    if whole.range(ir.variable_ranges)[1] >= WORD ** len(words):
        raise BoundError(f"the carry out of {top.fact().name} can be lost")
    return [*words[:-1], top]


def fold_last_carry(ir: Builder, last: Chain, number: int, names: Sequence[str]) -> list[Value]:
    """Adds `number` if the chain carried (subtracts if it borrowed), with no further carry.

    If the carry is clear, nothing is added. If it is set, the words have only just wrapped
    around, so the low ones have room.
    """
    if not last.carry.high:
        return last.words
    count = -(-(last.overshoot + number).bit_length() // WORD_BITS)
    if count > len(last.words):
        raise BoundError(f"folding the carry out of {names[-1]} can carry again")
    low = chain(ir, last.words[:count], if_carry(ir, last.carry, number), names, last.subtracts)
    top = _absorbing(low.words[-1], [low.carry], -WORD if last.subtracts else WORD)
    return [*low.words[:-1], top, *last.words[count:]]


def _absorbing(word: Value, zero_carries: Sequence[Value], weight: int) -> Value:
    """The word's polynomial without the unknowns for carries that are known to be zero."""
    poly = sum((carry.fact().poly.times(weight) for carry in zero_carries), word.fact().poly)
    return Value(word.registers, (word.fact()._replace(poly=poly),))


def _join(words: Sequence[int]) -> int:
    return sum(word << index * WORD_BITS for index, word in enumerate(words))
