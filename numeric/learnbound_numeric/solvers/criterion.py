"""The predicate that the solvers search with: whether N, epsilon and delta satisfy a bound's statement."""

from collections.abc import Iterable, Sequence
from enum import Enum, auto
from typing import Any

import numpy as np
import sympy as sp
from flint import arb

from learnbound_derivations.catalogue.symbols import N
from learnbound_derivations.expressions.notation import ln, op, sqrt
from learnbound_derivations.expressions.terms import Symbol, Term, as_term, get_kind, is_op
from learnbound_numeric.compiler.constraints import find_denominators, find_nonnegative_parts
from learnbound_numeric.compiler.formula import Formula, UndefinedFormulaError
from learnbound_numeric.compiler.monotonicity import bound_elasticity
from learnbound_numeric.compiler.ranges import Range
from learnbound_numeric.compiler.rewrite import split_leading_power
from learnbound_numeric.compiler.roundoff import UNIT_ROUNDOFF
from learnbound_numeric.compiler.routine import ERROR_TOLERANCE, Columns, Routine
from learnbound_numeric.compiler.scalars import create_scalar_parser
from learnbound_numeric.inputs.lazy import lazy_property
from learnbound_numeric.inputs.values import Point


class State(Enum):
    """The outcome of evaluating a criterion at a point or over a box."""

    FAILS = auto()
    MET = auto()
    UNDEFINED = auto()


class Criterion:
    """A statement `left = right` as a predicate: met where right <= left or, if `is_strict`, where right < left.

    The first of `parameters` is the unknown, and a search at one point may take `timeout` seconds.

    `ratio` is right/left, or for a tail probability c exp(-x) it is ln(c/left)/x, and is nearly a power of each
    parameter. `test_ratio` is at most 1 where the statement is met; it equals `ratio` unless x may be negative.
    """

    def __init__(
        self, statement: Term, parameters: Iterable[Symbol], is_strict: bool = False, timeout: float | None = None
    ) -> None:
        self.statement, self.is_strict, self.timeout = statement, is_strict, timeout
        left, right = statement.args
        factor, exponent = split_exponential(right)
        numerator, denominator = (right, left) if exponent is None else (ln(factor / left), -exponent)
        self.ratio = Formula(numerator / denominator, parameters)
        self.parameters = self.ratio.parameters
        self.unknown = self.parameters[0]
        self._numerator_term, self._denominator = numerator, Formula(denominator, self.parameters)
        self.is_exponential = exponent is not None
        self.has_positive_denominator = (
            exponent is None or self._denominator.ranges(self._denominator.stable_form).sign > 0
        )
        # Dividing by a negative x would reverse the inequality.
        self.test_ratio = (
            self.ratio
            if self.has_positive_denominator
            else Formula(1 + (numerator - denominator) / abs(denominator), self.parameters)
        )
        self.read_scalars = create_scalar_parser(self.parameters[1:])

    @lazy_property
    def decays_as_reciprocal(self) -> bool:
        """Return whether the ratio is 1/x, for the unknown x, times a factor that grows more slowly than any power."""
        return bool(split_leading_power(self.test_ratio.stable_form, self.test_ratio.symbols[0])[0] == -1)

    @lazy_property
    def _ratio_excess(self) -> Formula:
        """Return the formula `test_ratio` - 1."""
        return Formula(self.test_ratio.term - 1, self.parameters)

    @lazy_property
    def _statement_excess(self) -> Formula:
        """Return the formula right/left - 1 for the two sides of the statement."""
        left, right = self.statement.args
        return Formula(right / left - 1, self.parameters)

    @lazy_property
    def domain(self) -> Formula:
        """Return a formula that is defined where the statement is.

        For an unknown other than N, the right side must also be nonnegative, or a pole could be mistaken for a root.
        """
        right = self.statement.args[1]
        return Formula(right if self.unknown == N else sqrt(right), self.parameters)

    @lazy_property
    def boundaries(self) -> list[sp.Expr]:
        """Return the expressions in the unknown whose zeros may bound the domain, in the symbols of `domain`."""
        right = self.statement.args[1]
        parts = (*find_denominators(right), *find_nonnegative_parts(right))
        converted = (self.domain.convert_to_sympy(part) for part in parts if self.unknown in part.free_symbols)
        return [part for part in converted if not part.has(sp.Sum, sp.Product)]

    def compute_excess(self, point: Point, bits: int = 4) -> arb:
        """Return a ball with `bits` correct bits that is positive if and only if the statement fails at `point`."""
        try:
            excess = self._ratio_excess.compute_ball(point, bits)
        except UndefinedFormulaError:  # Where the exponent is 0, the ratio is undefined but the statement is defined.
            excess = self._statement_excess.compute_ball(point, bits)
        return arb(2) ** -bits if self.is_strict and excess.is_zero() else excess

    def get_state(self, point: Point) -> State:
        """Return whether the statement fails, is met or is undefined at `point`, evaluated in Arb."""
        if self.domain.is_outside_domain(point):
            return State.UNDEFINED
        try:
            return State.FAILS if self.compute_excess(point) > 0 else State.MET
        except UndefinedFormulaError:
            return State.UNDEFINED

    def get_box_state(self, box: Sequence[Range]) -> State | None:
        """Return the state that interval arithmetic proves wherever the statement is defined in `box`, or None."""
        if self.domain.is_box_outside_domain(box):
            return State.UNDEFINED
        numerator, denominator, ratio = (
            formula.enclose_box(box) for formula in (self._numerator, self._denominator, self.test_ratio)
        )
        if numerator.low > denominator.high or ratio.low > 1:
            return State.FAILS
        return State.MET if numerator.high < denominator.low or ratio.high < 1 else None

    def enclose_elasticity(self, box: Sequence[Range]) -> Range:
        """Return the range over `box` of d ln(ratio)/d ln(unknown). A constant sign proves monotonicity."""
        return bound_elasticity(self.ratio.stable_form, self.ratio.symbols[0], self.ratio.build_ranges(box))

    @lazy_property
    def _numerator(self) -> Formula:
        return Formula(self._numerator_term, self.parameters)


def compare_ratio_to_one(ratio: Routine, columns: Columns) -> tuple[Any, Any]:
    """Return two masks over `columns`: where float64 proves `ratio` < 1 (met), and where it proves > 1 (fails)."""
    if (error_units := ratio.constant_error_bound) is not None and error_units < ERROR_TOLERANCE:
        values, errors = ratio.evaluate_checked(columns), error_units * UNIT_ROUNDOFF
    else:
        values, errors = ratio.evaluate_with_errors(columns)
    errors = errors + 2 * UNIT_ROUNDOFF
    return values < 1 - errors, values > 1 + errors


@np.errstate(all="ignore")
def estimate_root(
    ratio: Routine, fixed_columns: Columns, start: Any, minimum: float, slope: Any = 1.0, tolerance: float = 1e-14
) -> Any:
    """Return an unverified x >= `minimum` at which `ratio` is 1 for `fixed_columns`; it may be wrong, or NaN.

    Run the secant method on logarithmic axes from `start`, until the relative error is about `tolerance`. `slope` is
    the initial estimate of -d ln(ratio)/d ln(x).
    """
    xp = ratio.library.np
    x = xp.fabs(start)
    log_ratio = xp.log(ratio.evaluate_unchecked([x, *fixed_columns]))
    step = last_step = log_ratio / slope
    for _ in range(16):
        x = xp.maximum(x * xp.exp(step), minimum)
        if not xp.any(abs(step * last_step) > tolerance):  # The error is now below that product.
            break
        previous_log_ratio, log_ratio = log_ratio, xp.log(ratio.evaluate_unchecked([x, *fixed_columns]))
        step, last_step = log_ratio / xp.fmax((previous_log_ratio - log_ratio) / step, 0.05), step
    return x


def split_exponential(term: Term) -> tuple[Term, Term | None]:
    """Return (c, x) if `term` is c exp(x) and x depends on N; otherwise return (`term`, None)."""
    if is_op(term, "exp") or (is_op(term, "pow") and is_op(term.args[0], "e")):
        return (as_term(1), term.args[-1]) if N in term.free_symbols else (term, None)
    if not is_op(term, "mul", "div", "group"):
        return term, None
    factor_count = len(term.args) if is_op(term, "mul") else 1
    factors, exponents = zip(*map(split_exponential, term.args[:factor_count]), strict=True)
    present_exponents = [exponent for exponent in exponents if exponent is not None]
    return op(get_kind(term), *factors, *term.args[factor_count:]), op(
        "add", *present_exponents
    ) if present_exponents else None
