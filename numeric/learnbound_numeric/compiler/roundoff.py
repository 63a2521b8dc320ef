"""A bound, to first order, on the rounding error of an expression that is evaluated in float64.

Where nothing can cancel, the bound is a constant, which costs nothing at run time.
"""

from typing import NamedTuple

import sympy as sp

from learnbound_numeric.compiler.primitives import LogAddExp, LogBinomial, LogBinomialSum, log1p
from learnbound_numeric.compiler.ranges import RangeEvaluator

UNIT_ROUNDOFF = 2.0**-53  # All errors in this module are multiples of this unit.
LIBRARY_FUNCTION_ERROR = 4  # The relative error of a NumPy function
BINOMIAL_PRIMITIVE_ERROR = 16  # The relative error of `log_binomial` and `log_binomial_sum`
fabs, fmax, fmin = map(sp.Function, ("fabs", "fmax", "fmin"))  # SymPy's Abs, Max and Min are slow to construct.


class ErrorBound(NamedTuple):
    """An error of at most `relative` * |value| + `absolute`, in units of 2^-53."""

    relative: float
    absolute: sp.Expr = sp.S.Zero


class RoundoffEstimator:
    """A caching evaluator of the rounding error bounds of expressions over the box of `ranges`."""

    def __init__(self, ranges: RangeEvaluator) -> None:
        self.ranges = ranges
        self.cache: dict[sp.Expr, ErrorBound] = {}

    def __call__(self, expr: sp.Expr) -> ErrorBound:
        """Return the error bound of `expr`, with a small constant absolute error converted to a relative one."""
        if expr not in self.cache:
            relative, absolute = self._compute_error(expr)
            min_magnitude = abs(self.ranges(expr)).low
            if absolute.is_Number and absolute < 32 * min_magnitude:
                relative, absolute = relative + float(absolute) / min_magnitude, sp.S.Zero
            self.cache[expr] = ErrorBound(relative, absolute)
        return self.cache[expr]

    def bound_absolute_error(self, expr: sp.Expr) -> sp.Expr:
        """Return an expression that bounds the total absolute error of `expr`, in units of 2^-53."""
        relative, absolute = self(expr)
        return relative * self.build_magnitude(expr) + absolute

    def build_magnitude(self, expr: sp.Expr) -> sp.Expr:
        """Return an expression for |`expr`|, which is `expr` itself if its range is nonnegative."""
        return abs(expr) if expr.is_number else expr if self.ranges(expr).sign > 0 else fabs(expr)

    def _compute_error(self, expr: sp.Expr) -> ErrorBound:
        """Return the error bound of `expr` from the error bounds of its arguments."""
        if expr.is_Symbol or expr.is_number:  # An argument is also rounded, from its decimal value.
            return ErrorBound(1)
        if expr.is_Add:
            return self._compute_sum_error(expr)
        errors = [self(arg) for arg in expr.args]
        relative = sum(error.relative for error in errors)
        is_relative = not any(error.absolute for error in errors)
        if expr.is_Mul:
            return ErrorBound(
                relative + len(errors), self._propagate_errors(expr, [error.absolute for error in errors])
            )
        if expr.is_Pow and expr.exp.is_Rational and expr.exp.q <= 2:
            return ErrorBound(
                abs(float(expr.exp)) * errors[0].relative + 2, self._propagate_errors(expr, [errors[0].absolute, 0])
            )
        if isinstance(expr, sp.log) and is_relative:
            # The logarithm of an integer is exactly 0, or else at least ln 2.
            return (
                ErrorBound(LIBRARY_FUNCTION_ERROR + 1.5 * relative)
                if expr.args[0].is_integer
                else ErrorBound(LIBRARY_FUNCTION_ERROR, sp.S(relative))
            )
        if isinstance(expr, LogBinomialSum):  # The function is concave in the integers n and k.
            relative_errors = (error.absolute / fmax(1, arg) for error, arg in zip(errors, expr.args, strict=True))
            return ErrorBound(BINOMIAL_PRIMITIVE_ERROR + relative, expr * sp.Add(*relative_errors))
        if isinstance(expr, LogBinomial) and is_relative:
            n, k = expr.args  # n - k suffers cancellation where it is small relative to n.
            return ErrorBound(BINOMIAL_PRIMITIVE_ERROR + relative, relative * expr * n / (fabs(n - k) + 1))
        if isinstance(expr, LogAddExp | log1p) and is_relative and all(self.ranges(x).sign > 0 for x in expr.args):
            return ErrorBound(2 * LIBRARY_FUNCTION_ERROR + relative)
        return self._compute_function_error(expr)

    def _compute_sum_error(self, expr: sp.Add) -> ErrorBound:
        """Return the error bound of the sum `expr`, which has an absolute part if its terms may cancel."""
        errors, addition_count = [self(term) for term in expr.args], len(expr.args) - 1
        constant, rest = expr.as_coeff_Add()
        if expr.is_integer and not rest.is_Add and abs(constant) < 2**40 and not self(rest).absolute:
            return ErrorBound(2 * self(rest).relative + 1)  # Exact, unless `rest` is much larger than `constant`
        if {self.ranges(term).sign for term in expr.args} in ({1}, {-1}):
            absolute = sp.Add(*(error.absolute for error in errors))
            return ErrorBound(max(error.relative for error in errors) + addition_count, absolute)
        term_errors = (
            self.bound_absolute_error(term) + (addition_count - 1) * self.build_magnitude(term) for term in expr.args
        )
        return ErrorBound(1, sp.Add(*term_errors))

    def _compute_function_error(self, expr: sp.Expr) -> ErrorBound:
        """Return the error bound of the function call `expr`, from the absolute errors of its arguments."""
        errors = [self.bound_absolute_error(arg) for arg in expr.args]
        if isinstance(expr, LogAddExp | sp.Min | sp.Max | sp.Abs):  # No partial derivative exceeds 1.
            if isinstance(expr, LogAddExp):
                errors.append(LIBRARY_FUNCTION_ERROR)
            return ErrorBound(LIBRARY_FUNCTION_ERROR, sp.Add(*errors))
        return ErrorBound(LIBRARY_FUNCTION_ERROR, self._propagate_errors(expr, errors))

    def _propagate_errors(self, expr: sp.Expr, errors: list[sp.Expr]) -> sp.Expr:
        """Return the first-order change in `expr` that the absolute `errors` of its arguments cause."""
        return sp.Add(
            *(
                error * self.build_magnitude(_differentiate_by_argument(expr, index))
                for index, error in enumerate(errors)
                if error != 0
            )
        )


def _differentiate_by_argument(expr: sp.Expr, index: int) -> sp.Expr:
    """Return the partial derivative of `expr` with respect to its argument at `index`, counted from 0."""
    if expr.is_Mul:
        return sp.Mul(*expr.args[:index], *expr.args[index + 1 :])
    if expr.is_Pow:
        return expr * sp.log(expr.base) if index else expr.exp * expr.base ** (expr.exp - 1)
    return expr.fdiff(index + 1)
