"""The cross-check of a bound: its float64 result must match mpmath's within the accuracy contract."""

import math
from contextlib import suppress
from dataclasses import dataclass
from fractions import Fraction
from typing import Any

import mpmath
import sympy as sp

from learnbound_derivations.catalogue.symbols import N, epsilon
from learnbound_derivations.errors import InternalError
from learnbound_derivations.expressions.terms import Symbol
from learnbound_derivations.intervals import enclose, evaluate_truth_value, use_precision
from learnbound_numeric.bounds.compiled import CompiledBound
from learnbound_numeric.compiler.formula import Formula, Logarithm
from learnbound_numeric.compiler.quantity import Exponential, Quantity
from learnbound_numeric.inputs.deadline import limit_time
from learnbound_numeric.inputs.digits import PreciseFloat, convert_mpf_to_precise
from learnbound_numeric.inputs.values import MAX_FLOAT, SMALLEST_NORMAL, Point, count_point_bits, format_point
from learnbound_numeric.reference.mpmath_reference import REFERENCE_DIGITS, MpmathEvaluator, MpmathUnsupportedError
from learnbound_numeric.solvers.criterion import State
from learnbound_numeric.solvers.roots import ClosedFormRoot, LogDeltaRoot, Root
from learnbound_numeric.solvers.sample_size import compute_sample_size

CONTRACT_TOLERANCE = 1e-13  # The relative error that the accuracy contract allows


class CrossCheckError(InternalError, ArithmeticError):
    """Two evaluations differ by more than the accuracy contract allows, which is a bug in learnbound."""

    def __str__(self) -> str:
        return f"the cross-check failed, which is a bug in learnbound: {super().__str__()}"


@dataclass(frozen=True)
class CrossCheck:
    """The result of a cross-check: `value` agrees with mpmath's `reference` to `digits` digits.

    Beyond float range, the two logarithms are compared.
    """

    value: float | int
    reference: PreciseFloat | int
    digits: int
    summary: str

    def __str__(self) -> str:
        return self.summary


def check_quantity(quantity: Quantity, point: Point) -> CrossCheck:
    """Return the comparison of the float64 and mpmath values of `quantity` at `point`.

    Raise `CrossCheckError` if they differ by more than the accuracy contract allows.
    """
    evaluator, value = MpmathEvaluator(), quantity(point)
    reference = _compute_reference(evaluator, quantity, point)
    tolerance = CONTRACT_TOLERANCE * (
        _compute_error_scale(quantity.log, point) if isinstance(quantity, Exponential) else 1
    )
    if SMALLEST_NORMAL <= abs(reference) <= MAX_FLOAT:
        error, compared_text = abs(value / reference - 1), "float64 and mpmath"
    elif isinstance(quantity, Exponential) and math.isfinite(log_value := quantity.log(point)):
        error = abs(log_value / evaluator.context.log(reference) - 1)
        compared_text = "the logarithms in float64 and mpmath"
        tolerance /= abs(log_value)
    else:  # Zero, infinity, or beyond float range
        nearest = float(reference)
        error = 0 if value in (nearest, math.nextafter(nearest, math.inf)) else math.inf
        compared_text = ""
    if not error <= tolerance:
        raise CrossCheckError(
            f"float64 gives {value} but mpmath {mpmath.nstr(reference, 17)}, at {format_point(point)}"
        )
    digits = max(0, math.floor(-math.log10(max(float(error), 1e-16))))
    summary = (
        f"{compared_text} agree to {digits} digits"
        if compared_text
        else f"mpmath confirms that float64 must give {value}"
    )
    return CrossCheck(
        value, convert_mpf_to_precise(reference, REFERENCE_DIGITS), digits if compared_text else 0, summary
    )


def check_bound(bound: CompiledBound, unknown: Symbol, point: Point) -> CrossCheck:
    """Return the cross-check of the value that `bound` gives for `unknown` (epsilon, delta or N) at `point`."""
    with limit_time(bound.timeout):
        if unknown != N:
            return check_quantity(bound.epsilon if unknown == epsilon else bound.delta, point)
        return check_sample_size(bound, point, compute_sample_size(bound.criterion, point))


def check_sample_size(bound: CompiledBound, point: Point, n: int) -> CrossCheck:
    """Return a cross-check that sample size `n` meets `bound` at `point` and `n` - 1 does not.

    Raise `CrossCheckError` if mpmath disagrees.
    """
    evaluator = MpmathEvaluator()

    def fails_at(size: int) -> bool:
        with limit_time(bound.timeout):
            return evaluator.is_violated(bound.statement, {N: Fraction(size), **point}, bound.bound.is_strict)

    if fails_at(n) or (n > 1 and not fails_at(n - 1)):
        raise CrossCheckError(f"mpmath does not confirm the sample size n at {format_point(point)}")
    summary = "mpmath confirms that n suffices"
    if n > 1:
        summary += " and n - 1 does not"
    return CrossCheck(n, n, math.floor(math.log10(n)) + 1, summary)


def _compute_reference(evaluator: MpmathEvaluator, quantity: Quantity, point: Point) -> Any:
    """Return the value of `quantity` at `point` according to the mpmath `evaluator`."""
    match quantity:
        case Exponential(log=Logarithm() as log):
            return evaluator.evaluate_term(log.operand.term, point)
        case Exponential():
            return evaluator.context.exp(_compute_reference(evaluator, quantity.log, point))
        case LogDeltaRoot():
            return -1 / _compute_reference(evaluator, quantity.root, point)
        case ClosedFormRoot():
            return evaluator.evaluate_term(quantity.formula.term, point)
        case Root():
            return _verify_root(evaluator, quantity, point)
    assert isinstance(quantity, Formula)
    return evaluator.evaluate_term(quantity.term, point)


def _verify_root(evaluator: MpmathEvaluator, root: Root, point: Point) -> Any:
    """Return Arb's value of `root` at `point`, after `evaluator` verifies it.

    Raise `CrossCheckError` unless the statement fails just below that value and holds just above it.
    """
    if not (ball := root.compute_ball(point, 128)).is_finite():
        for power in range(-12, 13, 3):  # Interval arithmetic has excluded a root; mpmath can only sample.
            sample = {root.criterion.unknown: Fraction(3) ** power, **point}
            if root.criterion.get_state(sample) != State.UNDEFINED:
                with suppress(MpmathUnsupportedError):
                    if not evaluator.is_violated(root.statement, sample):
                        raise CrossCheckError(f"mpmath finds that the bound is met at {format_point(sample)}")
        return evaluator.context.mpf(float(ball))
    mantissa, exponent = map(int, ball.mid().man_exp())
    for side in (-1, 1):
        neighbor = mantissa * Fraction(2) ** exponent * (1 + Fraction(side, 10**REFERENCE_DIGITS))
        if evaluator.is_violated(root.statement, {root.criterion.unknown: neighbor, **point}) != (side < 0):
            raise CrossCheckError(f"mpmath does not confirm the root at {format_point(point)}")
    return evaluator.context.ldexp(mantissa, exponent)


def _compute_error_scale(log_quantity: Quantity, point: Point) -> float:
    """Return the largest magnitude among the summands of `log_quantity` at `point`, and at least 1.

    The accuracy contract scales the tolerance of exp(`log_quantity`) by this factor.
    """
    if not isinstance(log_quantity, Formula):
        return max(1, abs(log_quantity.compute_float(point)))
    values = log_quantity.get_symbol_values(point)

    def find_largest_summand(expr: sp.Expr) -> float:
        if isinstance(expr, sp.Piecewise):
            return find_largest_summand(
                next((value for value, condition in expr.args if evaluate_truth_value(condition, values)), sp.S.One)
            )
        return max(map(find_largest_summand, expr.args)) if expr.is_Add else abs(float(enclose(expr, values)))

    with use_precision(2 * count_point_bits(point) + 128):
        return max(1, find_largest_summand(log_quantity.stable_form))
