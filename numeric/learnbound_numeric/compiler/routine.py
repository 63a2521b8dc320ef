"""Float64 routines that bound their own rounding error, and return NaN where it may exceed the tolerance."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
import sympy as sp

from learnbound_derivations.expressions.errors import UnsupportedError
from learnbound_derivations.intervals import COMPARISONS
from learnbound_numeric.compiler import float_primitives
from learnbound_numeric.compiler.numpy_printer import UnsupportedInFloatError, compile_float_function
from learnbound_numeric.compiler.ranges import RangeEvaluator
from learnbound_numeric.compiler.roundoff import UNIT_ROUNDOFF, RoundoffEstimator, fabs, fmax, fmin
from learnbound_numeric.inputs.lazy import lazy_property

ERROR_TOLERANCE = 400  # In units of 2^-53: under half of the contract's 1e-13
MAX_CANCELLATION = 10**8  # However large its terms, a logarithm keeps five digits.
Columns = Sequence[Any]  # For each symbol a flat float64 array, or one float64 for all elements
CompiledFunction = Callable[..., Any]


class Routine:
    """The float64 evaluator of `expr`, a function of `symbols` over the box of `ranges`.

    If `is_logarithm`, the tolerance is relative to the largest summand of `expr` instead of its value.
    """

    library: Any = float_primitives  # The global namespace of the generated source

    def __init__(
        self, expr: sp.Expr, symbols: Sequence[sp.Symbol], ranges: RangeEvaluator, is_logarithm: bool = False
    ) -> None:
        self.expr, self.symbols, self.ranges, self.is_logarithm = expr, symbols, ranges, is_logarithm
        self.condition = find_first_condition(expr)
        self.is_integer = bool(expr.is_integer)

    def evaluate_checked(self, columns: Columns) -> Any:
        """Return the values at `columns`; NaN where the error may exceed `ERROR_TOLERANCE`."""
        if self.condition is not None:
            return self._evaluate_by_cases(columns, lambda case, part: (case.evaluate_checked(part),), 1)[0]
        value, *slack = _call_with_float_checks(self._slack_function, columns)
        return np.where(slack[0] >= 0, value, np.nan) if slack else value

    def evaluate_unchecked(self, columns: Columns) -> Any:
        """Return the values at `columns`, without a check of their rounding error."""
        if self.condition is not None:
            return self._evaluate_by_cases(columns, lambda case, part: (case.evaluate_unchecked(part),), 1)[0]
        with np.errstate(all="ignore"):
            return self._value_function(*columns)[0]

    def evaluate_with_errors(self, columns: Columns) -> Sequence[Any]:
        """Return the values at `columns`, and a bound on the absolute error of each."""
        if self.condition is not None:
            return self._evaluate_by_cases(columns, Routine.evaluate_with_errors, 2)
        return _call_with_float_checks(self._error_function, columns)

    @lazy_property
    def constant_error_bound(self) -> float | None:
        """Return the bound on the relative error, in units of 2^-53, that holds for all arguments; or None."""
        if self.condition is not None or self._value_function is return_nan_pair:
            return None
        relative, absolute = RoundoffEstimator(self.ranges)(self.expr)
        return None if absolute else relative

    @lazy_property
    def _value_function(self) -> CompiledFunction:
        """Return the compiled function that gives (value,); `return_nan_pair` if `expr` cannot be compiled."""
        return self._compile_function()

    @lazy_property
    def _slack_function(self) -> CompiledFunction:
        """Return the compiled function that gives (value, slack), or (value,) if no run-time check is needed."""
        if self._value_function is return_nan_pair or not (slack := self._build_slack()):
            return self._value_function
        return self._compile_function(*slack)

    @lazy_property
    def _error_function(self) -> CompiledFunction:
        """Return the compiled function that gives (value, absolute error bound)."""
        if self._value_function is return_nan_pair:
            return return_nan_pair
        return self._compile_function(UNIT_ROUNDOFF * RoundoffEstimator(self.ranges).bound_absolute_error(self.expr))

    def _compile_function(self, *extra_exprs: sp.Expr) -> CompiledFunction:
        """Return a function that gives the values of `expr` and `extra_exprs`; `return_nan_pair` if unsupported."""
        try:
            return compile_float_function(self.library, self.symbols, self.expr, *extra_exprs)
        except (UnsupportedInFloatError, UnsupportedError):
            return return_nan_pair

    def _build_slack(self) -> Sequence[sp.Expr]:
        """Return the tolerance minus the error bound, as a 1-tuple; () if that is known to be nonnegative."""
        roundoff = RoundoffEstimator(self.ranges)
        relative, absolute = roundoff(self.expr)
        if self.expr.is_number or (not absolute and relative < ERROR_TOLERANCE):
            return ()
        if not self.is_logarithm:
            return ((ERROR_TOLERANCE - relative) * fabs(self.expr) - absolute,)
        terms = sp.Add.make_args(self.expr)
        scale = fmin(fmax(1, *map(roundoff.build_magnitude, terms)), MAX_CANCELLATION * fmax(1, fabs(self.expr)))
        return (ERROR_TOLERANCE * scale - roundoff.bound_absolute_error(self.expr),)

    @lazy_property
    def _case_routines(self) -> list["Routine"]:
        """Return the routines for lhs - rhs of `condition`, for `expr` where it is true, and where it is false."""
        condition = self.condition
        cases = (
            (condition.lhs - condition.rhs, self.ranges),
            (self.expr.xreplace({condition: sp.true}), self.ranges.restrict_to_condition(condition)),
            (self.expr.xreplace({condition: sp.false}), self.ranges),
        )
        return [type(self)(expr, self.symbols, ranges, self.is_logarithm) for expr, ranges in cases]

    def _evaluate_by_cases(
        self, columns: Columns, evaluate: Callable[["Routine", Columns], Sequence[Any]], output_count: int
    ) -> Sequence[Any]:
        """Return the `output_count` arrays of `evaluate(case, columns)`; NaN where `condition` is undecided.

        Each case is evaluated only on the elements where it applies, since it may be undefined elsewhere.
        """
        margin_routine, *cases = self._case_routines
        margin, error = margin_routine.evaluate_with_errors(columns)
        is_decided = np.abs(margin) > error
        if margin_routine.is_integer:
            is_decided |= error < 0.5
        is_true = COMPARISONS[self.condition.rel_op][0](margin, 0)
        results = np.full((output_count, *np.broadcast(*columns, 0).shape), np.nan)
        for case, mask in zip(cases, (is_decided & is_true, is_decided & ~np.asarray(is_true)), strict=True):
            if mask.all():
                return evaluate(case, columns)
            if mask.any():
                for result, part in zip(results, evaluate(case, select_elements(columns, mask)), strict=True):
                    result[mask] = part
        return list(results)


def return_nan_pair(*_: object) -> tuple[np.float64, np.float64]:
    """Return (NaN, NaN) for any arguments, in place of a compiled function's value and error."""
    return np.float64("nan"), np.float64("nan")


def find_first_condition(expr: sp.Basic) -> Any:
    """Return the outermost comparison in `expr` with no piecewise operand and no bound symbol; or None."""
    for part in sp.preorder_traversal(expr):
        if part.is_Relational and not part.has(sp.Piecewise) and part.free_symbols <= expr.free_symbols:
            return part
    return None


def select_elements(columns: Columns, selector: Any) -> Columns:
    """Return the elements of `columns` that the mask or slice `selector` selects. Scalar columns are unchanged."""
    return [column[selector] if column.ndim else column for column in columns]


def _call_with_float_checks(function: CompiledFunction, columns: Columns) -> Sequence[Any]:
    """Return `function(*columns)`, with NaN where an operation overflows, underflows or is undefined.

    The failing elements are found by bisection.
    """
    try:
        with np.errstate(all="raise"):
            results: Sequence[Any] = function(*columns)
            return results
    except FloatingPointError:
        size = np.broadcast(*columns, 0).size
        if size == 1:
            return return_nan_pair()
    results = np.zeros((2, size))  # type: ignore[assignment]
    for half in (slice(size // 2), slice(size // 2, size)):
        for result, part in zip(
            results, _call_with_float_checks(function, select_elements(columns, half)), strict=False
        ):
            result[half] = part
    return results
