"""Reductions of a number of full words, modulo any odd prime."""

from functools import cache

from radixlab.models.errors import ProofError
from radixlab.sw.fields.products.multiword import Multiword
from radixlab.sw.ir import numbers, words
from radixlab.sw.ir.numbers import Number, digits, scaled, whole, words_for
from radixlab.sw.ir.words import WORD

# An estimate of a quotient reads p to this many bits, and removes at most so many of a number.
_GUARD_BITS, _QUOTIENT_BITS = 9, 46


@cache
def as_difference(p: int) -> tuple[int, int]:
    """p = added − taken, with as few words as may be that need a product.

    Words of all ones become zeros: 2^372·3^239 − 1 takes 1, and P-384 takes 2^384 − p.
    """
    ones = [digit == WORD - 1 for digit in digits(p)]
    runs = sum(WORD**i for i, full in enumerate(ones) if full and not (i and ones[i - 1]))

    def cost(taken: int) -> int:
        """Roughly in instructions. All but the lowest word of `taken` need a chain of borrows."""
        products = sum(min(3, digit**2) for part in (p + taken, taken) for digit in digits(part))
        return products + len(ones) * (taken > 1)

    taken = min((*(-p % WORD**i for i in range(len(ones) + 1)), runs), key=cost)
    return p + taken, taken


def divided_by_a_word(multiword: Multiword, number: Number, p: int) -> Number:
    """Montgomery's: (number + m·p) / 2^64, for the m that makes it exact."""
    added, taken = as_difference(p)
    m = numbers.digit(multiword.ir, number.words[0], -pow(p, -1, WORD) % WORD, "m")
    fact = number.fact.plus(scaled(m.value.fact(), p))
    size = words_for(fact.high)
    row = multiword.add_row(multiword.sized([], size), m.value, multiword.constant(taken))
    total = multiword.sized(number.words, size)
    total = multiword.add_row(total, m.value, multiword.constant(added))
    # The lowest words are equal, so subtracting them would give nothing, not even a borrow.
    _, *upper = multiword.add(total, row[1:], 1, subtracts=True)
    return numbers.shifted_down(total[0].fact().minus(row[0].fact()), upper, fact, m, p)


def remainder(multiword: Multiword, number: Number, p: int) -> Number:
    """Barrett's: number − q·modulus, with q estimated from the top bits. Below 1.01·modulus.

    The modulus is p, shifted left if q would be too long.
    """
    ir = multiword.ir
    modulus = p << max(number.high.bit_length() - p.bit_length() - _QUOTIENT_BITS, 0)
    cut = max(modulus.bit_length() - _GUARD_BITS, 0)
    reciprocal, error = divmod(WORD << cut, modulus)
    (top,) = numbers.extracted(ir, number, cut, None, lambda _: "top").words
    rest, quotient = words.halves(ir, ir.mul_wide(top, ir.constant(reciprocal)), "rest", "q")
    # 2^64 times the remainder is a sum of three terms, none of which is negative or large.
    fact = scaled(numbers.bits(ir, number, 0, cut), WORD).plus(scaled(top.fact(), error))
    fact = numbers.divided(fact.plus(scaled(rest.fact(), modulus)), WORD)
    size = words_for(fact.high)
    row = multiword.add_row(multiword.sized([], size), quotient, multiword.constant(modulus))
    return whole(multiword.add(multiword.sized(number.words, size), row, subtracts=True), fact)


def least_residue(multiword: Multiword, number: Number, p: int) -> Number:
    while number.high >= 2 * p:
        before, number = number, _smaller(multiword, number, p)
        if number.high >= before.high:
            raise ProofError(f"reducing {number.fact.name} does not make it smaller")
    return minus_if_at_least(multiword, number, p) if number.high >= p else number


def _smaller(multiword: Multiword, number: Number, p: int) -> Number:
    """A fold at 2^k where one is enough, since it needs no estimate."""
    ir, k = multiword.ir, p.bit_length()
    excess, wrap = number.high >> k, (1 << k) - p
    if excess >= WORD or (1 << k) + excess * wrap > 2 * p:
        return remainder(multiword, number, p)
    (top,) = numbers.extracted(ir, number, k, None, lambda _: "top").words
    low = numbers.extracted(ir, number, 0, k, multiword.label)
    return multiword.plus_row(low, top, Number.of(multiword.constant(wrap)))


def minus_if_at_least(multiword: Multiword, number: Number, p: int) -> Number:
    """number − p, unless that borrows. Nothing branches."""
    ir, labels = multiword.ir, [multiword.label(at) for at in range(len(number.words))]
    less = words.chain(ir, number.words, multiword.constant(p), labels, subtracts=True)
    mask = words.carry_mask(ir, less.carry)
    choices = zip(less.words, number.words, labels, strict=True)
    chosen = [words.select_by_flag(ir, mask, a, b, [label]) for a, b, label in choices]
    return numbers.by_cases(chosen, less.carry.fact(), number.fact, Number.of(less.words).fact)
