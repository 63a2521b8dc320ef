"""Signs and integrality of SymPy expressions, derived from the domains of their symbols by interval arithmetic.

SymPy's own queries are unsound: `(1/(n*m) - 1/2).is_positive` is True for positive integers n and m. This module
makes none. A symbol or function of this project declares its range by subclassing `HasRange`.
"""

from __future__ import annotations

import operator
from dataclasses import dataclass
from fractions import Fraction
from functools import lru_cache, reduce

import sympy as sp

from learnbound_derivations.expressions.domains import Domain

MAX_POWER_BITS = 4096  # The endpoint of a power that would be longer is rounded outwards.


@dataclass(frozen=True)
class Interval:
    """A non-empty interval with rational endpoints. None is an infinite endpoint; an open endpoint is excluded."""

    low: Fraction | None = None
    high: Fraction | None = None
    is_low_open: bool = False
    is_high_open: bool = False

    @classmethod
    def from_domain(cls, domain: Domain) -> Interval:
        """Return the smallest interval that contains `domain`."""
        margin = int(domain.strict and domain.whole)
        low = None if domain.low is None else Fraction(domain.low + margin)
        high = None if domain.high is None else Fraction(domain.high - margin)
        is_open = domain.strict and not domain.whole
        return cls(low, high, is_open, is_open)

    @property
    def is_nonnegative(self) -> bool:
        return self.low is not None and self.low >= 0

    @property
    def is_positive(self) -> bool:
        return self.is_nonnegative and (self.low != 0 or self.is_low_open)

    def __neg__(self) -> Interval:
        low, high = (None if end is None else -end for end in (self.high, self.low))
        return Interval(low, high, self.is_high_open, self.is_low_open)

    def __add__(self, other: Interval) -> Interval:
        low, high = (
            None if a is None or b is None else a + b for a, b in ((self.low, other.low), (self.high, other.high))
        )
        return Interval(low, high, self.is_low_open or other.is_low_open, self.is_high_open or other.is_high_open)

    def __mul__(self, other: Interval) -> Interval:
        """Return an interval around the products. It is the whole line unless both factors have a known sign."""
        if not self.is_nonnegative:
            return -(-self * other) if (-self).is_nonnegative else REAL_LINE
        if not other.is_nonnegative:
            return other * self
        assert self.low is not None and other.low is not None
        low = self.low * other.low
        high = None if self.high is None or other.high is None else self.high * other.high
        is_low_open = self.is_positive and other.is_positive and (self.is_low_open or other.is_low_open)
        return Interval(low, high, is_low_open, high != 0 and (self.is_high_open or other.is_high_open))

    def __pow__(self, exponent: Fraction) -> Interval:
        """Return an interval around the powers. It is the whole line if a power may be undefined."""
        if not self.is_nonnegative:
            if exponent.denominator == 1 and (-self).is_nonnegative:
                return -((-self) ** exponent) if exponent % 2 else (-self) ** exponent
            return NONNEGATIVE_LINE if exponent > 0 and exponent % 2 == 0 else REAL_LINE
        assert self.low is not None
        if exponent < 0:
            if not self.is_positive:
                return REAL_LINE
            low, high = 1 / self.high if self.high else Fraction(0), 1 / self.low if self.low else None
            return Interval(low, high, self.is_high_open or self.high is None, self.is_low_open) ** -exponent
        low_power, high_power = (_compute_exact_power(end, exponent) for end in (self.low, self.high))
        is_low_open, is_high_open = self.is_low_open, self.is_high_open
        if low_power is None:  # Then low is neither 0 nor 1, and its power lies on the same side of 1.
            low_power, is_low_open = Fraction(self.low > 1), True
        if high_power is None and self.high is not None and self.high < 1:
            high_power, is_high_open = Fraction(1), True
        return Interval(low_power, high_power, is_low_open, is_high_open)


REAL_LINE = Interval()
NONNEGATIVE_LINE = Interval(Fraction(0))
POSITIVE_LINE = Interval(Fraction(0), is_low_open=True)
UNIT_INTERVAL = Interval(Fraction(0), Fraction(1))


def _compute_exact_power(base: Fraction | None, exponent: Fraction) -> Fraction | None:
    """Return `base ** exponent` for `exponent > 0`, or None if it may be irrational, too long or infinite."""
    if base is None or base in (0, 1):
        return base
    bit_count = exponent * max(base.numerator, base.denominator).bit_length()
    return base ** int(exponent) if exponent.denominator == 1 and bit_count <= MAX_POWER_BITS else None


class HasRange:
    """A symbol or function that states its own range. By default it may have any real value."""

    __slots__ = ()

    def get_range(self) -> Interval:
        """Return an interval that contains every value of this expression."""
        return REAL_LINE

    def has_integer_values(self) -> bool:
        """Return whether every value of this expression is known to be an integer."""
        return False


@lru_cache(maxsize=16384)
def compute_range(expr: sp.Expr) -> Interval:
    """Return an interval that holds every value of `expr`."""
    if isinstance(expr, HasRange):
        return expr.get_range()
    if expr.is_Rational:
        return Interval(Fraction(expr.p, expr.q), Fraction(expr.p, expr.q))
    if expr.is_Add or expr.is_Mul:
        return reduce(operator.add if expr.is_Add else operator.mul, map(compute_range, expr.args))
    if expr.is_Pow and expr.exp.is_Rational:
        return compute_range(expr.base) ** Fraction(expr.exp.p, expr.exp.q)
    return Interval(Fraction(3), Fraction(4)) if expr is sp.pi else REAL_LINE


def is_positive(expr: sp.Expr) -> bool:
    """Return whether the domains alone show that `expr > 0`. False means "not shown"."""
    return compute_range(expr).is_positive


def is_nonnegative(expr: sp.Expr) -> bool:
    """Return whether the domains alone show that `expr >= 0`."""
    return compute_range(expr).is_nonnegative


def is_nonzero(expr: sp.Expr) -> bool:
    """Return whether the domains alone show that `expr` has one strict sign."""
    return compute_range(expr).is_positive or (-compute_range(expr)).is_positive


def is_integer(expr: sp.Expr) -> bool:
    """Return whether the domains alone show that every value of `expr` is an integer."""
    if isinstance(expr, HasRange):
        return expr.has_integer_values()
    if expr.is_Pow:
        return bool(expr.exp.is_Integer and expr.exp.p > 0 and is_integer(expr.base))
    return bool(expr.is_Integer or ((expr.is_Add or expr.is_Mul) and all(map(is_integer, expr.args))))


def is_natural(expr: sp.Expr) -> bool:
    """Return whether the domains alone show that every value of `expr` is an integer >= 0."""
    return is_integer(expr) and is_nonnegative(expr)
