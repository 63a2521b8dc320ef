"""The real zeros of a smooth function, of any multiplicity, to about 300 digits.

Between two samples at which |f| first falls and then rises lies either a zero or a positive minimum. Newton's step
f/f' tells which: it has a simple zero at every zero of f, and a pole at a positive minimum.
"""

import math
from collections.abc import Callable, Iterable
from contextlib import suppress
from fractions import Fraction
from itertools import pairwise
from typing import TypeAlias

import sympy as sp
from flint import arb, arb_mat, fmpq, fmpq_poly

from learnbound_derivations.intervals import use_precision
from learnbound_numeric.bias_variance.evaluation import X, compute_taylor_coefficients
from learnbound_numeric.bias_variance.expressions import MAX_DEGREE, compute_degree_bound

Jet: TypeAlias = Callable[[arb], tuple[arb, arb]]  # A function's value and slope

BITS = 1200  # Of a zero; callers work at this precision
EQUALITY_BITS = 150  # Points closer than 2^-EQUALITY_BITS count as equal.
MAX_ZEROS = 256
GOLDEN_FRACTION = (math.sqrt(5) - 1) / 2  # Its multiples avoid simple rationals, which are often zeros.


class ZeroIsolationError(Exception):
    """The zeros of a function are too many or too close together to isolate."""


def build_wronskian(functions: tuple[sp.Expr, ...]) -> Jet:
    """Return a function that gives the value and slope of the Wronskian of `functions`, up to a constant factor.

    The Wronskian of one function is that function.
    """
    p = len(functions)

    def evaluate_jet(x: arb) -> tuple[arb, arb]:
        rows = compute_taylor_coefficients(functions, x, p + 1)
        value, slope = (arb_mat([[*row[: p - 1], row[last]] for row in rows]).det() for last in (p - 1, p))
        return value, p * slope

    return evaluate_jet


def find_polynomial_zeros(expr: sp.Expr) -> list[arb] | None:
    """Return all real zeros of `expr` if it is a polynomial with rational coefficients, and otherwise None."""
    coefficients = sp.Poly(expr, X).all_coeffs() if compute_degree_bound(expr) <= MAX_DEGREE else [expr]
    if not all(c.is_Rational for c in coefficients):
        return None
    polynomial = fmpq_poly([fmpq(c.p, c.q) for c in reversed(coefficients)])
    return [root.real.mid() for root, _ in polynomial.complex_roots() if root.imag.is_zero()]


def find_zeros_between(jet: Jet, low: arb, high: arb) -> list[arb]:
    """Return the sorted zeros of the function `jet` in the open interval from `low` to `high`.

    A second pass samples geometrically towards each zero and endpoint, to separate zeros that are close together.
    """
    sample_count, previous_count = 32, -1
    while (
        len(brackets := _find_brackets(jet, _build_grid(low, high, sample_count))) != previous_count
        or 6 * len(brackets) > sample_count
    ):
        sample_count, previous_count = 2 * sample_count + 1, len(brackets)
        if previous_count > MAX_ZEROS or sample_count > 20 * MAX_ZEROS:
            raise ZeroIsolationError
    roots = _solve_brackets(jet, brackets)
    for left, right in pairwise([low, *roots, high]):
        for start, span in ((left, right - left), (right, left - right)):
            approach = [(start + span * GOLDEN_FRACTION * 0.5**k).mid() for k in (*range(12), *range(12, 60, 3))]
            roots += find_bracketed_zeros(jet, approach)
    return [zero for zero in sort_distinct_points(roots) if not (is_same_point(zero, low) or is_same_point(zero, high))]


def find_bracketed_zeros(jet: Jet, samples: Iterable[arb], max_count: int = MAX_ZEROS) -> list[arb]:
    """Return the zeros of the function `jet` in the first `max_count` brackets between consecutive `samples`."""
    return _solve_brackets(jet, _find_brackets(jet, list(samples))[:max_count])


def sort_distinct_points(points: Iterable[arb]) -> list[arb]:
    """Return `points` in ascending order, without those that `is_same_point` equates with their predecessor."""
    ordered = sorted(points)
    return ordered[:1] + [point for previous, point in pairwise(ordered) if not is_same_point(previous, point)]


def is_same_point(first: arb, second: arb) -> bool:
    """Return whether `first` and `second` certainly differ by less than 2^-EQUALITY_BITS."""
    return bool(abs(first - second) < 0.5**EQUALITY_BITS)


def _build_grid(low: arb, high: arb, count: int) -> list[arb]:
    """Return `count` evenly spaced points between `low` and `high`, at an irrational offset."""
    return [(low + (high - low) * ((k + GOLDEN_FRACTION) / count)).mid() for k in range(count)]


def _find_brackets(jet: Jet, samples: list[arb]) -> list[tuple[arb, arb]]:
    """Return the pairs of consecutive `samples` between which the function `jet` changes sign or |f| has a minimum."""
    with use_precision(BITS // 2):
        evaluations = [(x, *jet(x)) for x in samples]
    brackets = []
    for pair in pairwise(evaluations):
        (left, left_value, left_slope), (right, right_value, right_slope) = sorted(pair, key=lambda sample: sample[0])
        if left_value * right_value < 0 or left_value * left_slope < 0 < right_value * right_slope:
            brackets.append((left, right))
    return brackets


def _solve_brackets(jet: Jet, brackets: list[tuple[arb, arb]]) -> list[arb]:
    """Return the zero of the function `jet` in each of `brackets` that contains one."""
    roots = (_solve_bracket(jet, *_bisect_bracket(jet, *bracket)) for bracket in brackets)
    return [zero for zero in roots if zero is not None]


def _bisect_bracket(jet: Jet, left: arb, right: arb) -> tuple[arb, arb]:
    """Return the bracket from `left` to `right` after 30 bisections towards a zero or a minimum of |f| for `jet`."""
    left_value = jet(left)[0]
    changes_sign = left_value * jet(right)[0] < 0
    for _ in range(30):
        middle = (left + (right - left) * 0.4999).mid()
        value, slope = jet(middle)
        is_left_of_zero = value * left_value > 0 if changes_sign else value * slope < 0
        left, right = (middle, right) if is_left_of_zero else (left, middle)
    return left, right


def _solve_bracket(jet: Jet, left: arb, right: arb) -> arb | None:
    """Return the zero of the function `jet` in the narrow bracket from `left` to `right`, or None if there is none."""
    with suppress(OverflowError):
        rational = Fraction(float(left)).limit_denominator(1000)
        candidate = arb(fmpq(rational.numerator, rational.denominator))
        if left <= candidate <= right and abs(jet(candidate)[0]) < abs(jet(left)[0]) * arb(2) ** (-BITS // 2):
            return candidate.mid()
    for bits in (3 * BITS, 12 * BITS):  # Near a multiple zero, f loses digits to cancellation.
        with use_precision(bits):
            zero = _run_secant_method(jet, left, right)
        if zero is None or zero.is_finite():
            return zero
    raise ZeroIsolationError


def _run_secant_method(jet: Jet, left: arb, right: arb) -> arb | None:
    """Return the zero of Newton's step f/f' for `jet` in the narrow bracket from `left` to `right`.

    The result is None if there is no zero, and NaN if the working precision is too low.
    """
    previous, x = left, right
    value, slope = jet(previous)
    previous_step = value / slope
    for _ in range(40):
        value, slope = jet(x)
        step = value / slope
        if value.is_zero() or abs(step) < arb(2) ** -BITS:
            return x
        if abs(step) > 4 * (right - left):
            return None
        if step.rel_accuracy_bits() < 30:
            return arb("nan")
        previous, x, previous_step = x, (x - step * (x - previous) / (step - previous_step)).mid(), step
    return None
