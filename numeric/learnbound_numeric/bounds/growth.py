"""The values of a growth function: exact integers, and their logarithms."""

import math
from collections.abc import Callable
from typing import Any

import numpy as np
import sympy as sp
from flint import fmpz

from learnbound_derivations.catalogue.growth import Growth
from learnbound_derivations.catalogue.symbols import N
from learnbound_derivations.errors import InputError
from learnbound_derivations.expressions.notation import ln
from learnbound_numeric.compiler.formula import Formula
from learnbound_numeric.compiler.quantity import Exponential, map_points
from learnbound_numeric.inputs.arguments import get_parameter_keyword
from learnbound_numeric.inputs.lazy import lazy_property
from learnbound_numeric.inputs.values import Arguments, Point, format_point

MAX_DIGITS = 10**6  # The maximum number of digits in an exact value


class CompiledGrowth:
    """A growth function m(N), compiled to routines for its exact value and for its logarithm `log`."""

    def __init__(self, growth: Growth) -> None:
        self.growth, self.name = growth, f"the growth {growth.name}"
        self.formula = Formula(growth.formula, [N])
        self.parameters = self.formula.parameters
        self.log = Formula(ln(growth.formula), self.parameters)

    def __call__(self, arguments: Arguments, digits: object = None) -> Any:
        """Return m(N) at `arguments` as exact integers, or as mpmath numbers if `digits` is not None.

        A non-integer value is a float, or beyond float range an mpmath number.
        """
        if digits is not None:
            return Exponential(self.log)(arguments, digits)
        values = map_points(arguments, self._compute_value)
        return _narrow_dtype(values) if isinstance(values, np.ndarray) else values

    def _compute_value(self, point: Point) -> Any:
        """Return m(N) at `point`: an int if the formula is integer-valued there, else a float or mpmath number."""
        log_value = self.log.evaluate_fast_path(
            {get_parameter_keyword(symbol): value.numerator for symbol, value in point.items()}
        )
        if (self.log(point) if math.isnan(log_value) else log_value) > MAX_DIGITS * math.log(10):
            raise InputError(
                f"the growth function has more than {MAX_DIGITS} digits at {format_point(point)}; "
                "request its leading digits (digits), or its logarithm (log_growth, --log)"
            )
        exact = self._integer_function(*(fmpz(point[symbol].numerator) for symbol in self.parameters))
        if isinstance(exact, fmpz | int):
            return int(exact)
        nearest = Exponential(self.log).compute_float(point)
        return nearest if math.isfinite(nearest) else self(point, digits=17)

    @lazy_property
    def _integer_function(self) -> Callable[..., Any]:
        """Return the formula as a function in integer arithmetic, which gives NaN for its non-integer cases."""
        expr = self.formula.expr
        cases = expr.args if isinstance(expr, sp.Piecewise) else [(expr, True)]
        integer_expr = sp.Piecewise(
            *((value if _is_integer_expression(value) else sp.nan, condition) for value, condition in cases)
        )
        implementations = {"BinomialSum": compute_binomial_sum, "binomial": math.comb}
        function: Callable[..., Any] = sp.lambdify(
            self.formula.symbols, integer_expr, [implementations, "math"], dummify=True
        )
        return function


def _is_integer_expression(expr: sp.Expr) -> bool:
    """Return whether `expr` and all its subexpressions are integer-valued."""
    return all(part.is_integer for part in sp.preorder_traversal(expr))


def _narrow_dtype(values: Any) -> Any:
    """Return the object array `values` as int64 or float64 if all its elements fit, and otherwise unchanged."""
    types = set(map(type, values.flat))
    if types <= {int}:
        return values.astype(np.int64) if max(values.flat, default=0) < 2**63 else values
    return values.astype(float) if types <= {int, float} and max(values.flat) < 2**1023 else values


def compute_binomial_sum(n: fmpz, k: fmpz) -> fmpz:
    """Return the sum of C(`n`, i) for i = 0..`k`, by binary splitting."""
    if k >= n:
        return fmpz(2) ** n
    if 2 * k >= n:
        return fmpz(2) ** n - compute_binomial_sum(n, n - k - 1)

    def split_range(low: int, high: int) -> tuple[fmpz, fmpz, fmpz]:
        """Return P, Q and T: P/Q = C(n, high)/C(n, low), and T/Q sums C(n, i)/C(n, low) over low < i <= high."""
        if high - low == 1:
            return fmpz(n - low), fmpz(high), fmpz(n - low)
        (p, q, t), (next_p, next_q, next_t) = split_range(low, (low + high) // 2), split_range((low + high) // 2, high)
        return p * next_p, q * next_q, t * next_q + p * next_t

    _, denominator, numerator = split_range(0, int(k)) if k else (0, 1, 0)
    return fmpz(1) + numerator // denominator
