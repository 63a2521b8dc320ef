"""Monotonicity of an expression in a variable throughout a box, from the range of its elasticity.

The elasticity of f is d ln|f| / d ln x. Unlike a derivative it stays bounded as x tends to infinity, so one evaluation
covers every x above a threshold.
"""

import math
from functools import cache, reduce
from operator import add

import sympy as sp

from learnbound_numeric.compiler.primitives import LogAddExp, LogBinomial, LogBinomialSum, log1p
from learnbound_numeric.compiler.ranges import (
    NONNEGATIVE,
    REAL_LINE,
    Range,
    RangeEvaluator,
    compute_hull,
    create_point_range,
)

ZERO, UNIT_INTERVAL = create_point_range(0), Range(0, 1)


def bound_elasticity(expr: sp.Expr, x: sp.Symbol, ranges: RangeEvaluator) -> Range:
    """Return the range of d ln|expr| / d ln `x` over the box of `ranges`.

    The range includes both signs if `expr` may change sign or be discontinuous.
    """

    def bound_part(part: sp.Expr) -> Range:
        return bound_elasticity(part, x, ranges)

    if not _depends_on_symbol(expr, x):
        return ZERO
    match expr:
        case sp.Symbol():
            return create_point_range(1)
        case sp.Mul():
            return reduce(add, map(bound_part, expr.args))
        case sp.Add():
            return _bound_sum_elasticity(expr, list(map(bound_part, expr.args)), ranges)
        case sp.Pow() if not _depends_on_symbol(expr.exp, x):
            return ranges(expr.exp) * bound_part(expr.base)
        case sp.Pow():
            return ranges(expr.exp) * (bound_part(expr.base) + bound_part(expr.exp) * ranges(expr.base).log())
        case sp.exp():
            return _bound_log_slope(expr.exp, x, ranges)
        case sp.log():
            return bound_part(expr.args[0]) * ranges(expr).compute_reciprocal()
        case sp.Abs():
            return bound_part(expr.args[0])
        case sp.Sum() if not any(_depends_on_symbol(limit, x) for limit in expr.limits[0][1:]):
            index_ranges = ranges.extend_to_index(
                expr
            )  # A mean of the terms' elasticities, if the terms have the same sign
            return bound_elasticity(expr.function, x, index_ranges) if index_ranges(expr.function).sign else REAL_LINE
        case sp.Piecewise() if len(branches := ranges.find_possible_branches(expr)) == 1:
            return bound_part(branches[0])
    if any(ranges(arg).low < 0 for arg in expr.args):
        return REAL_LINE
    match expr:
        case sp.Min() | sp.Max():
            return compute_hull(map(bound_part, expr.args))
        case sp.binomial():
            return _bound_binomial_elasticity(expr, x, ranges)
        case sp.floor() | sp.ceiling() if ranges(expr).low > 0:  # The slope is 0, or unbounded at a jump.
            return NONNEGATIVE * bound_part(expr.args[0])
        case LogAddExp():  # The slope is a mean of the operands' slopes, and the value exceeds both operands.
            return UNIT_INTERVAL * compute_hull(map(bound_part, expr.args))
        case log1p():
            return bound_part(expr.args[0]) * (UNIT_INTERVAL & (UNIT_INTERVAL * ranges(expr).compute_reciprocal()))
        case LogBinomialSum() | LogBinomial() if not _depends_on_symbol(expr.args[1], x):
            return bound_part(expr.args[0]) * _bound_log_binomial_elasticity(expr, ranges)
    return REAL_LINE


def _bound_log_slope(expr: sp.Expr, x: sp.Symbol, ranges: RangeEvaluator) -> Range:
    """Return the range of d `expr` / d ln `x` over `ranges`, which is bounded even for an unbounded logarithm."""
    constant_factor, variable_factor = expr.as_independent(x, as_Add=False)
    if constant_factor != 1:
        return ranges(constant_factor) * _bound_log_slope(variable_factor, x, ranges)
    if expr.is_Add:
        termwise = reduce(add, (_bound_log_slope(term, x, ranges) for term in expr.args))
        return termwise & (ranges(expr) * bound_elasticity(expr, x, ranges))
    if isinstance(expr, sp.log):
        return bound_elasticity(expr.args[0], x, ranges)
    if isinstance(expr, log1p) and ranges(expr.args[0]).low >= 0:
        return bound_elasticity(expr.args[0], x, ranges) * UNIT_INTERVAL & ranges(expr) * bound_elasticity(
            expr, x, ranges
        )
    if (
        isinstance(expr, LogBinomialSum | LogBinomial)
        and (slope := _bound_binomial_elasticity(expr, x, ranges)) != REAL_LINE
    ):
        return slope
    return ranges(expr) * bound_elasticity(expr, x, ranges)


def _bound_binomial_elasticity(binomial: sp.Expr, x: sp.Symbol, ranges: RangeEvaluator) -> Range:
    """Return the range of the elasticity in `x` of C(n, k), or of the sum of C(n, i) for i <= k, over `ranges`.

    n and k are the arguments of `binomial`. The elasticity in n is at most k n/(n - k).
    """
    n, k = map(ranges, binomial.args)
    if _depends_on_symbol(binomial.args[1], x) or k.low < 0 or n.low <= 2 * k.high:
        return REAL_LINE
    return bound_elasticity(binomial.args[0], x, ranges) * Range(0, 2 * k.high)


def _bound_sum_elasticity(total: sp.Add, elasticities: list[Range], ranges: RangeEvaluator) -> Range:
    """Return the range of the elasticity of `total`: the mean of its terms' `elasticities`, weighted by term/total."""
    if has_same_sign := {ranges(term).sign for term in total.args} in ({1}, {-1}):
        elasticity_hull = compute_hull(elasticities)
    mean = ZERO
    for term, term_elasticity in zip(total.args, elasticities, strict=True):
        if term_elasticity != ZERO:
            weight = ranges(_divide_sum_by_term(term, total)).compute_reciprocal() & (
                ranges(term) * ranges(total).compute_reciprocal()
            )
            mean += term_elasticity * (weight & UNIT_INTERVAL if has_same_sign else weight)
    return mean & elasticity_hull if has_same_sign else mean


def _bound_log_binomial_elasticity(logarithm: sp.Expr, ranges: RangeEvaluator) -> Range:
    """Return the range of the elasticity in n of `logarithm`, a `LogBinomial` or `LogBinomialSum` of (n, k).

    From n to n + 1 the logarithm increases by at most k/(n + 1 - k), and it is at least k ln(n/k).
    """
    (n, k), upper_bound = map(ranges, logarithm.args), math.inf
    if n.low > k.high:
        fraction = max(k.high / n.low, 1e-300)
        upper_bound = 1 / ((1 - fraction) * -math.log(fraction))
    # The logarithm of the sum is concave, and 0 at n = 0.
    return Range(0, min(upper_bound, 1) if isinstance(logarithm, LogBinomialSum) else upper_bound)


@cache
def _divide_sum_by_term(term: sp.Expr, total: sp.Add) -> sp.Expr:
    """Return `total` / `term`, divided termwise so that common factors cancel."""
    return sp.Add(*(other / term for other in total.args))


@cache
def _depends_on_symbol(expr: sp.Expr, x: sp.Symbol) -> bool:
    return x in expr.free_symbols
