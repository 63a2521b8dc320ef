"""A reference evaluator of derived terms in mpmath.

It shares neither the log-space rewrite nor the primitives with the routines that it checks.
"""

from collections.abc import Callable, Mapping
from typing import Any

import mpmath
import sympy as sp

from learnbound_derivations.errors import InputError
from learnbound_derivations.expressions.terms import Term
from learnbound_derivations.intervals import COMPARISONS
from learnbound_numeric.compiler.formula import Formula
from learnbound_numeric.compiler.primitives import BinomialSum
from learnbound_numeric.inputs.deadline import check_deadline
from learnbound_numeric.inputs.values import Point, count_point_bits

REFERENCE_DIGITS = 25  # The digits to which the values at two successive precisions must agree
MAX_BITS = 20_000  # The limit on the bit length of a point's values; mpmath is too slow beyond it.
NO_REAL_VALUE_MESSAGE = "a part of the formula has no real value in mpmath"


class MpmathUnsupportedError(InputError):
    """A term or a point is outside what the mpmath evaluator supports, so no cross-check is possible."""


class MpmathEvaluator:
    """An evaluator of terms with a private mpmath context, so the global precision is neither read nor changed."""

    def __init__(self) -> None:
        self.context = mp = mpmath.MPContext()
        self.functions: dict[type, Callable[..., Any]] = {
            sp.Add: lambda *terms: mp.fsum(terms), sp.Mul: lambda *factors: mp.fprod(factors),
            sp.Pow: self._compute_power,
            sp.exp: self._exp, sp.Abs: abs, sp.Min: min, sp.Max: max, sp.ceiling: mp.ceil, sp.LambertW: mp.lambertw,
            sp.And: lambda *parts: all(parts), sp.Or: lambda *parts: any(parts), sp.true.func: lambda: True,
            sp.Not: lambda part: not part,
            sp.pi.func: mp.pi, sp.E.func: mp.e, sp.oo.func: lambda: mp.inf,
            sp.binomial: self._compute_binomial, BinomialSum: self._compute_binomial_sum,
        }  # fmt: skip

    def evaluate_term(self, term: Term, point: Point) -> Any:
        """Return the value of `term` at `point`, doubling the precision until `REFERENCE_DIGITS` digits converge."""
        if count_point_bits(point) > MAX_BITS:
            raise MpmathUnsupportedError(f"the arguments exceed the mpmath cross-check's limit of {MAX_BITS} bits")
        formula, previous = Formula(term, point), self.context.nan
        for doublings in range(6):
            self.context.prec = (count_point_bits(point) + 128) << doublings
            value = self._evaluate_formula(formula, point)
            # A zero may be a cancellation that more bits would resolve.
            if value == previous != 0 or abs(value - previous) < abs(value) / 10**REFERENCE_DIGITS:
                return value
            previous = value
        return self.context.zero  # Only 0, and rounding noise around it, never converge.

    def is_violated(self, statement: Term, point: Point, is_strict: bool = False) -> bool:
        """Return whether the right side of `statement` exceeds the left at `point`.

        If `is_strict`, equality up to rounding error also counts as a violation.
        """
        left, right = statement.args
        excess = self.evaluate_term(right / left - 1, point)
        rounding_error = self.context.ldexp(1, 32 - self.context.prec)
        return bool(excess >= -rounding_error if is_strict else excess > rounding_error)

    def _evaluate_formula(self, formula: Formula, point: Point) -> Any:
        """Return the real value of `formula` at `point`, at the context's current precision."""
        try:
            return self.context.mpf(self._evaluate_expression(formula.expr, formula.get_symbol_values(point)))
        except ZeroDivisionError:
            raise MpmathUnsupportedError(NO_REAL_VALUE_MESSAGE) from None

    def _evaluate_expression(self, expr: sp.Basic, values: Mapping[sp.Symbol, Any]) -> Any:
        """Return the real or Boolean value of `expr`, with its symbols set to the rationals in `values`."""
        check_deadline()
        if expr.is_Rational or expr in values:
            exact = values.get(expr, expr)
            return self.context.mpf(int(exact.numerator)) / int(exact.denominator)
        if isinstance(expr, sp.Piecewise):
            return self._evaluate_expression(
                next(value for value, condition in expr.args if self._evaluate_expression(condition, values)), values
            )
        if isinstance(expr, sp.ITE):
            return self._evaluate_expression(
                expr.args[1 if self._evaluate_expression(expr.args[0], values) else 2], values
            )
        if isinstance(expr, sp.Sum | sp.Product):
            *inner_limits, (index, *limits) = expr.limits
            body = expr.func(expr.function, *inner_limits) if inner_limits else expr.function
            low, high = (int(self._evaluate_expression(limit, values)) for limit in limits)
            terms = (self._evaluate_expression(body, {**values, index: i}) for i in range(low, high + 1))
            return self.context.fsum(terms) if isinstance(expr, sp.Sum) else self.context.fprod(terms)
        function = COMPARISONS[expr.rel_op][0] if expr.is_Relational else self.functions.get(expr.func)
        if (function := function or getattr(self.context, expr.func.__name__, None)) is None:
            raise MpmathUnsupportedError(f"mpmath has no function {expr.func.__name__}")
        result = function(*(self._evaluate_expression(arg, values) for arg in expr.args))
        if isinstance(result, self.context.mpc):
            raise MpmathUnsupportedError(NO_REAL_VALUE_MESSAGE)
        return result

    def _exp(self, x: Any) -> Any:
        """Return exp(`x`) by argument reduction; mpmath's `exp` squares once for each bit of a huge integer."""
        if self.context.isfinite(x) and self.context.mag(x) > 8 * self.context.prec:
            raise MpmathUnsupportedError("an exponent is too large to cross-check in mpmath")
        if not 64 < self.context.mag(x) < self.context.prec:
            return self.context.exp(x)
        binary_exponent = self.context.floor(x / self.context.ln2)
        return self.context.ldexp(self.context.exp(x - binary_exponent * self.context.ln2), int(binary_exponent))

    def _compute_power(self, x: Any, y: Any) -> Any:
        """Return `x`^`y`, as exp(y ln x) if `y` is huge."""
        return self._exp(y * self.context.log(x)) if abs(y) > 2**64 and x > 0 else self.context.power(x, y)

    def _compute_binomial(self, n: Any, k: Any) -> Any:
        """Return the binomial coefficient C(`n`, `k`)."""
        with self.context.extraprec(self.context.mag(abs(n) + 1)):  # Otherwise n - k rounds to n.
            return self.context.binomial(n, k)

    def _compute_binomial_sum(self, n: Any, k: Any) -> Any:
        """Return the sum of C(`n`, i) for i = 0..`k`."""
        if 2 * k >= n:
            return 2**n - (self._compute_binomial_sum(n, n - k - 1) if k < n else 0)
        numerator, denominator = int(k), int(n - k + 1)
        total = term = unit = 1 << (self.context.prec + 32)  # In fixed point, down from the last term
        while term := term * numerator // denominator:
            total, numerator, denominator = total + term, numerator - 1, denominator + 1
        return self._compute_binomial(n, k) * total / unit
