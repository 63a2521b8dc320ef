"""The fast path for scalars of moderate size: the generated source, run on Python floats and `math`.

It is about twenty times faster than NumPy. Any case whose accuracy is not guaranteed takes the general path.
"""

import math
from collections.abc import Callable, Mapping, Sequence
from types import SimpleNamespace
from typing import Any

import numpy as np
import sympy as sp

from learnbound_derivations.expressions.terms import Symbol
from learnbound_derivations.intervals import COMPARISONS
from learnbound_numeric.compiler import float_primitives
from learnbound_numeric.compiler.primitives import LogAddExp, LogBinomialSum, log1p
from learnbound_numeric.compiler.ranges import Range
from learnbound_numeric.compiler.routine import CompiledFunction, Routine, return_nan_pair
from learnbound_numeric.inputs.arguments import get_parameter_keyword
from learnbound_numeric.inputs.lazy import lazy_property

MAX_INPUT_EXPONENT = 20  # The fast path accepts magnitudes between 10^-20 and 10^20, and the integer 0.
FAST_PATH_ERRORS = (ArithmeticError, ValueError)
# The replacement for `np` in the generated source
SCALAR_NUMPY = SimpleNamespace(**vars(math), maximum=max, minimum=min, fmax=lambda a, b: a if a > b else b, any=bool)
SCALAR_TYPES = frozenset({int, float, np.int64, np.float64})


def compute_log_binomial_sum(base: float, k: float, power: int) -> float:
    """Return the logarithm of the sum of C(n, i) for i = 0..`k`, where n = `base` ** `power`."""
    n: int = round(base) ** power
    k = int(k)
    if k >= n:
        return float(base**power) * math.log(2)
    if k > 300 or 2 * k >= n:
        return float(float_primitives.log_binomial_sum(base, float(k), power))
    total = term = 1.0
    for j in range(k):
        total += (term := term * ((k - j) / (n - k + 1 + j)))
        if term < 1e-17:
            break
    # The last term is 0, except for a non-integer `base`, where it keeps the function smooth for root finding.
    return math.log(math.comb(n, k)) + math.log(total) + k * power * math.log(base / round(base))


class ScalarRoutine(Routine):
    """A routine on Python floats. If accuracy is not guaranteed, it returns NaN or raises one of `FAST_PATH_ERRORS`."""

    # The attribute names are those that `NumpyPrinter` emits.
    library = SimpleNamespace(
        np=SCALAR_NUMPY,
        log_add_exp=lambda a, b: max(a, b) + math.log1p(math.exp(-abs(a - b))),
        log_binomial_sum=compute_log_binomial_sum,
    )

    def evaluate_checked(self, columns: Sequence[float]) -> Any:
        """Return the value at the floats `columns`; NaN if the error may exceed the tolerance."""
        if self.condition is not None:
            return self._select_case(columns).evaluate_checked(columns)
        results = self._slack_function(*columns)
        return results[0] if len(results) == 1 or results[1] >= 0 else math.nan

    def evaluate_unchecked(self, columns: Sequence[float]) -> Any:
        """Return the value at the floats `columns`, without a check of its rounding error."""
        return (
            self._value_function(*columns)[0]
            if self.condition is None
            else self._select_case(columns).evaluate_unchecked(columns)
        )

    def evaluate_with_errors(self, columns: Sequence[float]) -> Any:
        """Return the value at the floats `columns`, and a bound on its absolute error."""
        return (
            self._error_function(*columns)
            if self.condition is None
            else self._select_case(columns).evaluate_with_errors(columns)
        )

    def _select_case(self, columns: Sequence[float]) -> Routine:
        """Return the routine of the case that applies at `columns`; raise `FloatingPointError` if it is undecided."""
        margin_routine, true_routine, false_routine = self._case_routines
        margin, error = margin_routine.evaluate_with_errors(columns)
        if not (abs(margin) > error or (error < 0.5 and margin_routine.is_integer)):
            raise FloatingPointError("the margin of the condition is within its rounding error")
        return true_routine if COMPARISONS[self.condition.rel_op][0](margin, 0) else false_routine

    @lazy_property
    def _value_function(self) -> CompiledFunction:
        """Return the compiled function that gives (value,); `return_nan_pair` if a step may leave float range."""
        # Python's floats overflow and underflow silently, so that must be ruled out beforehand.
        return (
            self._compile_function()
            if self.expr in (sp.S.Zero, sp.oo) or bound_decimal_exponent(self.expr) < 290
            else return_nan_pair
        )


def bound_decimal_exponent(expr: sp.Expr) -> float:
    """Return an e such that each subexpression of `expr` is 0 or has a magnitude between 10^-e and 10^e.

    This holds for the arguments that the fast path accepts. The result is infinite if no bound is known.
    """
    if expr.is_Symbol:
        return MAX_INPUT_EXPONENT
    if expr.is_Atom:
        return abs(math.log10(magnitude)) if 0 < (magnitude := abs(complex(expr))) < 1e300 else math.inf
    exponents = list(map(bound_decimal_exponent, expr.args))
    if expr.is_Mul:
        return sum(exponents)
    if expr.is_Pow and (expr.exp.is_Integer or abs(expr.exp) == sp.S.Half) and exponents[0] < 290:
        return exponents[0] * abs(float(expr.exp))
    if expr.is_Add or isinstance(expr, LogAddExp | log1p):
        return max(exponents) + 17  # A nonzero sum is at least one ulp of its smallest term.
    if isinstance(expr, sp.log | LogBinomialSum) and max(exponents) < 290:
        return 17 if isinstance(expr, sp.log) else exponents[1] + 3
    return math.inf


def create_scalar_parser(parameters: Sequence[Symbol]) -> Callable[[Mapping[str, Any]], list[float] | None]:
    """Return a function that converts a call's keywords to a list of floats in the order of `parameters`.

    That function returns None unless the keywords are exactly `parameters`, with valid scalars of moderate size.
    """
    checks = {}
    for index, symbol in enumerate(parameters):
        limits = Range.from_domain(symbol.domain)
        low = (
            limits.low - 1
            if symbol.domain.whole and not symbol.domain.strict
            else max(limits.low, 10.0**-MAX_INPUT_EXPONENT)
        )
        checks[get_parameter_keyword(symbol)] = (
            index,
            max(low, -1),
            min(limits.high, 10.0**MAX_INPUT_EXPONENT),
            symbol.domain.whole,
        )
    empty: list[Any] = [None] * len(parameters)

    def parse_keywords(keywords: Mapping[str, Any]) -> list[float] | None:
        floats = empty.copy()
        for keyword, value in keywords.items():
            if value is None:
                continue
            if keyword not in checks or type(value) not in SCALAR_TYPES:
                return None
            index, low, high, is_integer = checks[keyword]
            if not low < value < high or (is_integer and value % 1):
                return None
            floats[index] = float(value)
        return None if None in floats else floats

    return parse_keywords
