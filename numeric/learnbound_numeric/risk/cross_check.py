"""The cross-check of a risk bound in mpmath.

It evaluates the declared terms, and sums each tail that the float64 and Arb routines compute as a continued fraction.
"""

import itertools
import math
from collections.abc import Callable
from fractions import Fraction
from functools import cache
from typing import Any

import sympy as sp

from learnbound_derivations.catalogue.risks import DIVERGENCE, Inversion, K, errors, ghost, loss, p
from learnbound_derivations.catalogue.symbols import N, i
from learnbound_derivations.expressions.sympy_conversion import to_sympy
from learnbound_derivations.expressions.terms import Term
from learnbound_numeric.bounds.cross_checks import CONTRACT_TOLERANCE, CrossCheck, CrossCheckError
from learnbound_numeric.inputs.digits import convert_mpf_to_precise
from learnbound_numeric.inputs.values import SMALLEST_NORMAL, Point, format_point
from learnbound_numeric.reference.mpmath_reference import MAX_BITS, MpmathEvaluator
from learnbound_numeric.risk.compiled import CompiledRisk
from learnbound_numeric.risk.hypergeometric import HypergeometricInversion

VERIFIED_DIGITS = 20  # The digits to which mpmath verifies a root
MAX_DIRECT_TERMS, GREGORY_TERMS = 400, 32
NEGLIGIBLE_RATIO = 1e-34  # A term below this multiple of the first term ends a sum.


def check_risk(risk: CompiledRisk, point: Point) -> CrossCheck:
    """Return the comparison of the float64 and mpmath values of `risk` at `point`.

    Raise `CrossCheckError` unless the float64 value lies above mpmath's, within the accuracy contract.
    """
    evaluator, value = MpmathEvaluator(), risk.quantity(point)
    root = {} if risk.bound.inversion is None else _verify_root(evaluator, risk, risk.bound.inversion, point)
    reference = evaluator.evaluate_term(risk.expand_term(risk.formula), {**point, **root})
    if SMALLEST_NORMAL < reference < 1 / SMALLEST_NORMAL:
        error = float(value / reference - 1)
        is_consistent = -(10**-VERIFIED_DIGITS) <= error <= CONTRACT_TOLERANCE
        digits = math.floor(-math.log10(max(error, 1e-16)))
        summary = f"float64 and mpmath agree to {digits} digits"
    else:
        digits, summary = 0, f"mpmath confirms that float64 must give {value}"
        is_consistent = reference <= value <= reference * (1 + CONTRACT_TOLERANCE) + 2 * math.ulp(0) or value == float(
            reference
        )
    if not is_consistent:
        raise CrossCheckError(
            f"float64 gives {value} but mpmath {evaluator.context.nstr(reference, 17)}, at {format_point(point)}"
        )
    return CrossCheck(value, convert_mpf_to_precise(reference, VERIFIED_DIGITS), digits, summary)


def _verify_root(evaluator: MpmathEvaluator, risk: CompiledRisk, inversion: Inversion, point: Point) -> Point:
    """Return {unknown: Arb's root} for the `inversion` of `risk` at `point`, after `evaluator` verifies the root.

    Raise `CrossCheckError` unless the measure crosses the level between just below the root and just above it.
    """
    level = evaluator.evaluate_term(risk.expand_term(inversion.target), point)
    observed_loss = point[loss] if loss in point else point[errors] / point[N]
    if isinstance(risk.quantity, HypergeometricInversion):
        root = Fraction(risk.quantity.find_critical_count(point))
        slack = (root - point[errors]) // 10**VERIFIED_DIGITS
        below, above = root - 1 - slack, min(root + slack, point[errors] + point[ghost] + 1)
    else:
        upper: Any = risk.quantity.compute_exact_upper_bound(point, 128).exact
        root = Fraction(int(upper.p), int(upper.q))
        below, above = (root * (1 + Fraction(side, 10**VERIFIED_DIGITS)) for side in (-1, 1))

    def compute_residual(x: Fraction) -> Any:
        """Return the relative distance of the measure at `x` from the level; it is positive above the root."""
        point_with_x = {**point, inversion.unknown: x}
        if inversion.unknown == p and x >= 1:
            return 1
        if inversion.function is DIVERGENCE:
            return (
                evaluator.evaluate_term(risk.expand_term(DIVERGENCE), point_with_x) / level - 1
                if x > observed_loss
                else -1
            )
        return (level - _compute_tail(evaluator.context, inversion.function.args[0], point_with_x)) / level

    tie_tolerance = 10.0 ** -(VERIFIED_DIGITS + 4) if inversion.unknown == K else 0
    if observed_loss < 1 and not (compute_residual(below) < tie_tolerance and compute_residual(above) > -tie_tolerance):
        raise CrossCheckError(f"mpmath does not confirm {inversion.unknown} at {format_point(point)}")
    return {inversion.unknown: root}


def _compute_tail(mp: Any, summand: Term, point: Point) -> Any:
    """Return the sum of `summand` at `point` for i = 0..errors, in the mpmath context `mp`.

    If those terms hold most of the probability mass, compute 1 minus the sum of the others.
    """
    mp.prec = bits = int(point[N] + point.get(ghost, 0)).bit_length() + 192
    gamma, reciprocal_gamma = cache(mp.gamma), cache(mp.rgamma)
    functions = {
        "binomial": lambda n, k: gamma(n + 1) * reciprocal_gamma(k + 1) * reciprocal_gamma(n - k + 1),
        "power": lambda base, exponent: mp.exp(exponent * mp.log(base)),  # Faster than mp.power for an integer exponent
    }
    expr = to_sympy(summand).replace(sp.Pow, sp.Function("power"))
    function = sp.lambdify(list(map(to_sympy, (i, *point))), expr, [functions], dummify=True)
    values = [mp.mpf(x.numerator) / x.denominator for x in point.values()]
    k = int(point[errors])

    @cache
    def compute_term(offset: Any) -> Any:
        with mp.workprec(bits):
            return function(k + mp.mpf(offset), *values)

    if compute_term(-1) <= compute_term(0) <= 0.5:
        return _sum_decreasing_series(mp, lambda j: compute_term(-j))
    return mp.fsub(1, _sum_decreasing_series(mp, lambda j: compute_term(1 + j)), prec=MAX_BITS)  # For a delta near 1


def _sum_decreasing_series(mp: Any, compute_term: Callable[[Any], Any]) -> Any:
    """Return the sum of the decreasing terms `compute_term(j)` for j = 0, 1, ..., in the mpmath context `mp`.

    A series of more than `MAX_DIRECT_TERMS` terms is smooth, and equals its integral with Gregory's corrections.
    """
    first_term, end = compute_term(0), 1
    for factor in (2**16, 8, 1.25):  # Locate the first negligible term, with decreasing step factors.
        while compute_term(next_end := math.ceil(end * factor)) > first_term * NEGLIGIBLE_RATIO:
            end = next_end
    end = next_end
    if end <= MAX_DIRECT_TERMS:
        return mp.fsum(map(compute_term, range(end)))
    with mp.workdps(VERIFIED_DIGITS + 10):
        total = (
            mp.quad(lambda x: compute_term(x * end) / first_term, [0, 1], method="gauss-legendre") * end * first_term
        )
    differences, weights = list(map(compute_term, range(GREGORY_TERMS))), [mp.mpf(-1)]
    while differences:  # The weights are the coefficients of x/ln(1 + x), up to sign.
        weights.append(-mp.fsum(weight / (lag + 2) for lag, weight in enumerate(reversed(weights))))
        total += weights[-1] * differences[0]
        differences = [a - b for a, b in itertools.pairwise(differences)]
    return total
