"""The lower tails of the binomial and hypergeometric distributions, as continued fractions.

Summing a tail takes a term count proportional to its standard deviation. These fractions need a number of levels that
depends only on the tail's distance from the mean in standard deviations, so n = 1e300 costs no more than n = 1e4.

Let w(t) be the probability of k - t, and F(j) the sum of t (t - 1) ... (t - j + 1) w(t). Summation by parts turns
the ratio w(t + 1)/w(t) into a recurrence among three neighbouring F. Solved for F(j)/F(j - 1), that is a continued
fraction. Where k lies below the mean all its terms are positive, so successive values bracket it. It ends after k
levels. Only +, -, * and / are used, so the operands may be floats, arrays, balls or exact fractions.
"""

from collections.abc import Iterator
from itertools import count
from typing import Any

import numpy as np

from learnbound_derivations.errors import InputError

Convergents = Iterator[tuple[Any, Any]]  # Pairs of a convergent and its last change, which bounds its error


def validate_sample_sizes(n: int, ghost: int = 0) -> None:
    """Raise `InputError` if the sample size `n` exceeds 1e1000 or the ghost size `ghost` exceeds 1e1010."""
    if n > 10**1000 or ghost > 10**1010:
        raise InputError("tail inversion supports n up to 1e1000, and ghost up to 1e1010")


def iterate_binomial_convergents(k: Any, q: Any, gap: Any) -> Convergents:
    """Return the convergents of (n - k) p P[X = `k`]/P[X <= `k`], where `q` = 1 - p and `gap` = n p - k >= 0."""
    spacing = 1 + q
    return _iterate_convergents(gap, (((k - (j - 1)) * q * j, gap + j * spacing) for j in count(1)))


def iterate_hypergeometric_convergents(k: Any, ghost_unmarked: Any, total: Any, gap: Any) -> Convergents:
    """Return the convergents of (K - k) (n - k)/total P[X = `k`]/P[X <= `k`], where `gap` = n K/total - k >= 0.

    X counts the marked items among n drawn from `total`, of which K are marked. If X = k, `ghost_unmarked` unmarked
    items are not drawn.
    """
    spacing = total + k + ghost_unmarked + 1
    levels = (
        (
            (total - (j - 1)) / total * ((ghost_unmarked - (j - 1)) / total) * (k - (j - 1)) * j,
            gap + (spacing - 2 * j) / total * j,
        )
        for j in count(1)
    )
    return _iterate_convergents(gap, levels)


def _iterate_convergents(leading_term: Any, levels: Iterator[tuple[Any, Any]]) -> Convergents:
    """Yield each convergent of `leading_term` + a1/(b1 + a2/(b2 + ...)) and its change, for the (a, b) in `levels`.

    Steed's method is used, which has no cancellation. A change of 0 means that the fraction has terminated.
    """
    numerator, denominator = next(levels)
    value, change = leading_term, numerator / denominator
    while True:
        value = value + change
        yield value, change
        numerator, next_denominator = next(levels)
        quotient = numerator / denominator
        denominator = next_denominator + quotient
        change = -change * quotient / denominator


def evaluate_fraction(convergents: Convergents, tolerance: Any, max_levels: int) -> tuple[Any, Any]:
    """Return a float64 value of `convergents` and its error bound.

    Stop once every element is within the relative `tolerance`, or after about `max_levels` levels.
    """
    for level, (value, change) in enumerate(convergents):
        if level % 6 == 0 and (level >= max_levels or not np.count_nonzero(abs(change) > tolerance * value)):
            break
    return value, abs(change)


def enclose_fraction(convergents: Convergents, bits: int) -> Any:
    """Return an enclosure of the limit of the Arb `convergents`, to `bits` bits if the working precision allows."""
    for level, (value, change) in enumerate(convergents):
        if change.is_zero() or (level % 8 == 0 and not abs(change) * 2**bits > abs(value)):
            break
    return value.union(value - change)
