"""Enclosures and signs of expressions without variables, by ball arithmetic."""

import sympy as sp
from flint import arb

from learnbound_derivations import intervals
from learnbound_derivations.expressions.errors import UnsupportedError


def enclose_constant(expr: sp.Expr, bits: int = 64) -> arb | None:
    """Return a finite ball around `expr` at a precision of `bits`, or None if it has variables or there is none."""
    if expr.free_symbols:
        return None
    try:
        with intervals.use_precision(bits):
            ball = intervals.enclose(expr, {})
    except UnsupportedError:
        return None
    return ball if ball.is_finite() else None


def compute_constant_sign(expr: sp.Expr) -> int | None:
    """Return the sign of `expr` as -1, 0 or 1, or None if it has variables or ball arithmetic does not decide it."""
    if expr.is_Rational:
        return int(expr.p > 0) - int(expr.p < 0)
    try:
        return None if expr.free_symbols else intervals.compute_certified_sign(expr)
    except UnsupportedError:
        return None
