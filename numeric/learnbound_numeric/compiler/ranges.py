"""Interval arithmetic over a box of parameters, in floats with possibly infinite endpoints.

The ranges decide qualitative properties (whether a factor is positive, whether a sum can cancel), never digits.
"""

from __future__ import annotations

import math
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from functools import reduce
from operator import add, mul

import sympy as sp

from learnbound_derivations.expressions.domains import Domain
from learnbound_numeric.compiler.primitives import (
    BinomialSum,
    LambertFromLog,
    LogAddExp,
    LogBinomial,
    LogBinomialSum,
    expm1,
    log1p,
)

inf = math.inf
INEQUALITY_TYPES = (sp.Lt, sp.Le, sp.Gt, sp.Ge)
MAX_MAGNITUDE, MIN_MAGNITUDE = 1e300, 1e-300


@dataclass(unsafe_hash=True, slots=True)  # Never mutated, but a frozen dataclass is much slower to construct.
class Range:
    """A closed interval from `low` to `high`."""

    low: float
    high: float

    @classmethod
    def from_domain(cls, domain: Domain) -> Range:
        """Return the range between the limits of `domain`; a missing limit becomes infinite."""
        return cls(-inf if domain.low is None else domain.low, inf if domain.high is None else domain.high)

    @property
    def sign(self) -> int:
        """Return 1 if the range has no negative value, -1 if it has no positive value, and 0 if it has both."""
        if self.low >= 0:
            return 1
        return -1 if self.high <= 0 else 0

    def __add__(self, other: Range) -> Range:
        return Range(min(self.low + other.low, MAX_MAGNITUDE), max(self.high + other.high, -MAX_MAGNITUDE))

    def __mul__(self, other: Range) -> Range:
        products = [a * b if a and b else 0.0 for a in (self.low, self.high) for b in (other.low, other.high)]
        if not any(products) and (self.low or self.high) and (other.low or other.high):  # Underflow
            sign = self.sign * other.sign
            return Range(-MIN_MAGNITUDE if sign <= 0 else 0.0, MIN_MAGNITUDE if sign >= 0 else 0.0)
        return Range(min(*products, MAX_MAGNITUDE), max(*products, -MAX_MAGNITUDE))

    def __abs__(self) -> Range:
        return Range(max(self.low, -self.high, 0), max(-self.low, self.high))

    def __and__(self, other: Range) -> Range:
        return Range(max(self.low, other.low), min(self.high, other.high))

    def compute_reciprocal(self) -> Range:
        """Return the range of 1/x for x in this range; the real line if x can have either sign."""
        if not self.sign:
            return REAL_LINE
        magnitude = abs(self)
        return create_point_range(self.sign) * Range(
            1 / max(magnitude.high, MIN_MAGNITUDE), 1 / magnitude.low if magnitude.low else inf
        )

    def log(self) -> Range:
        """Return the range of ln x for the positive x in this range."""
        return Range(math.log(self.low) if self.low > 0 else -inf, math.log(max(self.high, MIN_MAGNITUDE)))

    def exp(self) -> Range:
        """Return the range of e^x for x in this range."""
        return Range(math.exp(min(self.low, 690)), math.exp(max(self.high, -690)) if self.high < 690 else inf)


REAL_LINE, NONNEGATIVE = Range(-inf, inf), Range(0, inf)
Box = Mapping[sp.Symbol, Range]


def create_point_range(value: float) -> Range:
    """Return the range that contains only `value`."""
    return Range(value, value)


def compute_hull(ranges: Iterable[Range]) -> Range:
    """Return the smallest range that contains all of `ranges`."""
    return reduce(lambda a, b: Range(min(a.low, b.low), max(a.high, b.high)), ranges)


def _bound_power(base: Range, exponent: Range) -> Range:
    """Return the range of `base` raised to `exponent`, where the power is real."""
    is_integer = exponent.low == exponent.high and exponent.low % 1 == 0
    if is_integer and exponent.low == -1:
        return base.compute_reciprocal()
    if is_integer and base.low < 0:
        magnitude = (abs(base).log() * exponent).exp()
        return magnitude if exponent.low % 2 == 0 else magnitude * Range(-1, -1 if base.sign else 1)
    if base.low < 0 and exponent.low != exponent.high:
        return REAL_LINE
    return (base.log() * exponent).exp()  # A root is defined only where its base is not negative.


def _bound_log_add_exp(a: Range, b: Range) -> Range:
    """Return the range of ln(e^`a` + e^`b`)."""
    return Range(max(a.low, b.low), max(a.high, b.high) + math.log(2))


def _bound_log_binomial_sum(n: Range, k: Range) -> Range:
    """Return the range of the logarithm of the sum of C(`n`, i) for i = 0..`k`."""
    min_k = min(k.low, n.low)  # (n/k)^k <= C(n, k), and the sum is at most both 2^n and (n + 1)^k.
    high = min(n.high * math.log(2), (k * (n + create_point_range(1)).log()).high)
    return Range(min_k * math.log(max(n.low / min_k, 2)) if min_k > 0 else 0, high)


def _bound_binomial(n: Range, k: Range) -> Range:
    """Return the range of C(`n`, `k`) for integer arguments."""
    if n.low >= 0:
        return Range(1.0 if n.low >= k.high and k.low >= 0 else 0.0, inf)
    return REAL_LINE


def _create_increasing_rule(function: Callable[[float], float], domain_start: float = -inf) -> Callable[[Range], Range]:
    """Return the range rule of an increasing `function` that is defined above `domain_start`."""
    return lambda x: Range(
        function(x.low) if x.low > domain_start else -inf, function(x.high) if x.high > domain_start else inf
    )


RANGE_RULES: dict[type, Callable[..., Range]] = {
    sp.Add: lambda *terms: reduce(add, terms),
    sp.Mul: lambda *factors: reduce(mul, factors),
    sp.Pow: _bound_power,
    sp.exp: Range.exp,
    sp.log: Range.log,
    sp.Abs: abs,
    sp.Min: lambda *args: Range(min(x.low for x in args), min(x.high for x in args)),
    sp.Max: lambda *args: Range(max(x.low for x in args), max(x.high for x in args)),
    sp.floor: lambda x: x + Range(-1, 0),
    sp.ceiling: lambda x: x + Range(0, 1),
    sp.sin: lambda _: Range(-1, 1),
    sp.cos: lambda _: Range(-1, 1),
    sp.factorial: lambda x: Range(0.8, inf) if x.low >= 0 else REAL_LINE,
    sp.binomial: _bound_binomial,
    log1p: _create_increasing_rule(math.log1p, -1),
    expm1: lambda x: Range(math.expm1(min(x.low, 690)), math.expm1(x.high) if x.high < 690 else inf),
    BinomialSum: lambda n, k: _bound_log_binomial_sum(n, k).exp(),
    LogBinomialSum: _bound_log_binomial_sum,
    LogBinomial: lambda n, k: NONNEGATIVE,
    LogAddExp: _bound_log_add_exp,
    LambertFromLog: lambda u: Range(1, inf),
}


class RangeEvaluator:
    """A caching evaluator of the range of expressions over `box`, at the points where they are defined."""

    def __init__(self, box: Box) -> None:
        self.box = box
        self.cache: dict[sp.Expr, Range] = dict(box)

    def __call__(self, expr: sp.Expr) -> Range:
        """Return the range of `expr` over the box."""
        if expr not in self.cache:
            self.cache[expr] = self._compute_range(expr)
        return self.cache[expr]

    def _compute_range(self, expr: sp.Expr) -> Range:
        """Return the range of `expr` from those of its arguments; the real line if no rule applies."""
        if expr.is_Atom and expr.is_number and expr.is_extended_real:
            return create_range_around(expr)
        if isinstance(expr, sp.Piecewise):
            return compute_hull(map(self, self.find_possible_branches(expr)))
        rule = RANGE_RULES.get(expr.func)
        if rule is None or (expr.func is sp.binomial and not all(arg.is_integer for arg in expr.args)):
            return REAL_LINE
        return rule(*map(self, expr.args))

    def extend_to_index(self, total: sp.Sum) -> RangeEvaluator:
        """Return the ranges over this box and every value of the index of `total`."""
        index, low, high = total.limits[-1]
        return RangeEvaluator({**self.box, index: compute_hull([self(low), self(high)])})

    def restrict_to_condition(self, condition: sp.Basic) -> RangeEvaluator:
        """Return an evaluator whose box is narrowed by the integer lower limits that `condition` sets on symbols."""
        box = dict(self.box)
        for part in sp.And.make_args(condition):
            if isinstance(part, INEQUALITY_TYPES) and part.gts in box and part.lts.is_Integer:
                lower_limit = int(part.lts)
                if part.gts.is_integer and "=" not in part.rel_op:
                    lower_limit += 1
                box[part.gts] &= Range(lower_limit, inf)
        return RangeEvaluator(box)

    def find_possible_branches(self, cases: sp.Piecewise) -> list[sp.Expr]:
        """Return the values of the branches of `cases` that may apply somewhere in the box; [NaN] if none does."""
        possible_values = []
        for value, condition in cases.args:
            truth_value = self.decide_condition(condition)
            if truth_value is not False:
                possible_values.append(value)
            if truth_value:
                break
        return possible_values or [sp.nan]

    def decide_condition(self, condition: sp.Basic) -> bool | None:
        """Return the truth value of `condition` if it is the same throughout the box; None if that is undecided."""
        if isinstance(condition, sp.And | sp.Or):
            truth_values = set(map(self.decide_condition, condition.args))
            short_circuit_value = isinstance(condition, sp.Or)
            if short_circuit_value in truth_values:
                return short_circuit_value
            return None if None in truth_values else not short_circuit_value
        if not isinstance(condition, INEQUALITY_TYPES):
            return True if condition is sp.true else None
        lesser, greater = self(condition.lts), self(condition.gts)
        # Equal endpoints are decisive only between symbols and numbers, whose ranges carry no rounding.
        tolerance = 0 if condition.lhs.is_Atom and condition.rhs.is_Atom and condition.lhs.is_integer else 1e-12
        max_difference = (lesser + abs(lesser) * Range(0, tolerance)).high - greater.low
        min_difference = lesser.low - (greater + abs(greater) * Range(0, tolerance)).high
        if "=" in condition.rel_op:
            is_true, is_false = max_difference <= 0, min_difference > 0
        else:
            is_true, is_false = max_difference < 0, min_difference >= 0
        if is_true:
            return True
        return False if is_false else None


class OutwardRangeEvaluator(RangeEvaluator):
    """An evaluator that widens each range by more than its rounding error, so that it encloses the true values."""

    def __init__(self, box: Box) -> None:
        super().__init__({symbol: _widen_range(symbol, interval) for symbol, interval in box.items()})

    def assume_nonnegative(self, expr: sp.Expr) -> None:
        """Exclude the points where `expr` is negative from later ranges, if only one factor's sign is undecided."""
        if len(unsigned_factors := [factor for factor in sp.Mul.make_args(expr) if not self(factor).sign]) == 1:
            cofactor = self(expr / unsigned_factors[0])
            if cofactor.low > 0 or cofactor.high < 0:
                self.cache[unsigned_factors[0]] &= create_point_range(cofactor.sign) * NONNEGATIVE

    def _compute_range(self, expr: sp.Expr) -> Range:
        """Return the range of `expr`, widened to cover rounding."""
        return _widen_range(expr, super()._compute_range(expr))


def _widen_range(expr: sp.Expr, interval: Range) -> Range:
    """Return `interval`, the range of `expr`, widened by a relative 1e-12 unless it is one exact integer."""
    if expr.is_integer and interval.low == interval.high and abs(interval.low) < 2**53 and interval.low % 1 == 0:
        return interval
    return interval * Range(1 - 1e-12, 1 + 1e-12)


def create_range_around(value: sp.Expr | float | object) -> Range:
    """Return a range for the real number `value`: its nearest float, or an interval if it is beyond float range."""
    try:
        nearest = float(value)  # type: ignore[arg-type]
    except OverflowError:
        nearest = inf if value > 0 else -inf  # type: ignore[operator]
    if value == 0 or MIN_MAGNITUDE <= abs(nearest) <= MAX_MAGNITUDE:
        return create_point_range(nearest)
    magnitude = Range(0, MIN_MAGNITUDE) if abs(nearest) < 1 else Range(MAX_MAGNITUDE, inf)
    return create_point_range(math.copysign(1, nearest)) * magnitude
