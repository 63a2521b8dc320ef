"""Evaluation of a function of x on floats, on Arb balls, and as a Taylor series.

An array of dtype `object` holds balls, and is evaluated at the current working precision.
"""

import operator
from collections.abc import Callable, Iterable
from functools import reduce
from typing import Any, TypeAlias

import numpy as np
import sympy as sp
from flint import arb, arb_series, ctx
from numpy.typing import NDArray

from learnbound_derivations.intervals import ARB_FUNCTIONS_BY_SYMPY_CLASS, enclose
from learnbound_numeric.compiler.numpy_printer import NUMPY_NAMES

Array: TypeAlias = NDArray[Any]  # Floats or balls

X = sp.Symbol("x", real=True)

FLOAT_OPERATIONS: dict[type, Any] = {
    sp.Add: np.add, sp.Mul: np.multiply, sp.Min: np.minimum, sp.Max: np.maximum, sp.Pow: np.power,
    **{cls: getattr(np, name) for cls, name in NUMPY_NAMES.items()},
}  # fmt: skip
BALL_OPERATIONS = {
    kind: ufunc if kind in (sp.Add, sp.Mul) else np.frompyfunc(ARB_FUNCTIONS_BY_SYMPY_CLASS[kind], ufunc.nin, 1)
    for kind, ufunc in FLOAT_OPERATIONS.items()
}
BOOLEAN_OPERATIONS: dict[type, Any] = {
    sp.Lt: np.less, sp.Le: np.less_equal, sp.Gt: np.greater, sp.Ge: np.greater_equal,
    sp.Eq: np.equal, sp.Ne: np.not_equal, sp.And: np.logical_and, sp.Or: np.logical_or, sp.Not: np.logical_not,
}  # fmt: skip
SERIES_OPERATIONS: dict[type, Callable[..., Any]] = {
    sp.Add: lambda *terms: reduce(operator.add, terms),
    sp.Mul: lambda *factors: reduce(operator.mul, factors),
    sp.exp: arb_series.exp, sp.log: arb_series.log,
    sp.sin: arb_series.sin, sp.cos: arb_series.cos, sp.tan: arb_series.tan, sp.atan: arb_series.atan,
    sp.sinh: lambda u: (u.exp() - (-u).exp()) / 2,
    sp.cosh: lambda u: (u.exp() + (-u).exp()) / 2,
    sp.tanh: lambda u: 1 - 2 * ((2 * u).exp() + 1).inv(),
    sp.Abs: lambda u: u * u[0].sgn(),
    sp.Min: lambda *operands: min(operands, key=lambda u: u[0].mid()),
    sp.Max: lambda *operands: max(operands, key=lambda u: u[0].mid()),
}  # fmt: skip


def find_unsupported_operation(expr: sp.Basic) -> str | None:
    """Return the name of the first node of `expr` that this module cannot evaluate, or None."""
    for node in sp.preorder_traversal(expr):
        is_supported_atom = node.is_Symbol or node.is_Rational or node in (sp.pi, sp.E, sp.true)
        is_piecewise = isinstance(node, sp.Piecewise | sp.Tuple)
        if not (is_supported_atom or is_piecewise or node.func in FLOAT_OPERATIONS or node.func in BOOLEAN_OPERATIONS):
            return str(node) if node.is_Atom else str(node.func.__name__)
    return None


def make_ball_array(values: Iterable[Any]) -> Array:
    """Return `values` as a one-dimensional array of Arb balls."""
    return np.array([arb(value) for value in values], dtype=object)


def evaluate_constant(expr: sp.Expr) -> arb:
    """Return a ball that encloses `expr`, which has no free symbols, at the working precision."""
    return enclose(expr, {})


def evaluate_functions(functions: Iterable[sp.Expr], x: Array) -> Array:
    """Return `functions` at `x`, one row in the shape of `x` for each, with NaN where there is no real value."""
    with np.errstate(all="ignore"):
        return np.stack([np.broadcast_to(_evaluate_expression(function, x), x.shape) for function in functions])


def _evaluate_expression(expr: sp.Basic, x: Array) -> Any:
    """Return `expr` at the points `x`, in ball arithmetic if `x` holds balls and otherwise in float64."""
    is_precise = x.dtype == object
    if expr == X:
        return x
    if expr is sp.true:
        return np.array(True)
    if expr.is_Atom:
        return np.array(evaluate_constant(expr) if is_precise else float(expr))
    if isinstance(expr, sp.Piecewise):
        values, conditions = ([_evaluate_expression(case[k], x) for case in expr.args] for k in (0, 1))
        return np.select(conditions, values)
    function = BOOLEAN_OPERATIONS.get(expr.func) or (BALL_OPERATIONS if is_precise else FLOAT_OPERATIONS)[expr.func]
    args = [_evaluate_expression(arg, x) for arg in expr.args]
    return np.asarray(reduce(function, args) if len(args) > 1 else function(*args))


def compute_taylor_coefficients(functions: Iterable[sp.Expr], x: arb, length: int) -> list[list[arb]]:
    """Return the first `length` Taylor coefficients of each of `functions` at `x`, or NaN if an expansion fails.

    `x` must not be a kink or a jump.
    """
    previous_cap, ctx.cap = ctx.cap, length  # Global like the precision, and guarded by the same lock
    try:
        expansions = [_evaluate_series(function, arb_series([x, 1], prec=length)) for function in functions]
        return [[series[k] for k in range(length)] for series in expansions]
    except (ValueError, ZeroDivisionError):
        return [[arb("nan")] * length for _ in functions]
    finally:
        ctx.cap = previous_cap


def _evaluate_series(expr: sp.Expr, x: arb_series) -> arb_series:
    """Return the power series of `expr`, with the series `x` substituted for the variable."""
    if expr == X:
        return x
    if isinstance(expr, sp.Piecewise):
        return _evaluate_series(
            next(
                value
                for value, condition in expr.args
                if evaluate_functions([condition], make_ball_array([x[0]])).all()
            ),
            x,
        )
    if expr.is_Pow and expr.exp.is_Integer:
        base = _evaluate_series(expr.base, x)
        return _compute_integer_power(base if expr.exp > 0 else base.inv(), abs(int(expr.exp)))
    if expr.is_Pow:
        return (_evaluate_series(expr.exp, x) * _evaluate_series(expr.base, x).log()).exp()
    if expr.func in SERIES_OPERATIONS:
        return SERIES_OPERATIONS[expr.func](*(_evaluate_series(arg, x) for arg in expr.args))
    return arb_series([enclose(expr, {X: x[0]})], prec=x.prec)  # A number, or a step function


def _compute_integer_power(base: arb_series, exponent: int) -> arb_series:
    """Return `base` to the positive `exponent` by squaring.

    Arb's own power takes a logarithm, which fails for a negative base.
    """
    power = base
    for bit in bin(exponent)[3:]:
        power = power * power * base if bit == "1" else power * power
    return power
