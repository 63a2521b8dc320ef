"""Compiled formulas. Each symbolic form and float64 routine is built on first use."""

import math
from collections.abc import Iterable, Mapping
from dataclasses import replace
from typing import Any

import numpy as np
import sympy as sp
from flint import arb

from learnbound_derivations.errors import InputError
from learnbound_derivations.expressions.domains import Domain
from learnbound_derivations.expressions.errors import UnsupportedError
from learnbound_derivations.expressions.notation import ln
from learnbound_derivations.expressions.sympy_conversion import to_sympy
from learnbound_derivations.expressions.terms import Number, Symbol, Term, is_op
from learnbound_derivations.intervals import UNDEFINED, enclose, use_precision
from learnbound_numeric.compiler.constraints import find_nonnegative_parts
from learnbound_numeric.compiler.primitives import DeadlineCheck, LogBinomial, LogBinomialSum
from learnbound_numeric.compiler.quantity import Quantity
from learnbound_numeric.compiler.ranges import OutwardRangeEvaluator, Range, RangeEvaluator
from learnbound_numeric.compiler.rewrite import LogSpaceRewriter, split_leading_power
from learnbound_numeric.compiler.routine import Columns, Routine
from learnbound_numeric.compiler.scalars import FAST_PATH_ERRORS, ScalarRoutine, create_scalar_parser
from learnbound_numeric.compiler.signs import has_unconfirmed_sign
from learnbound_numeric.inputs.deadline import check_deadline, run_before_deadline
from learnbound_numeric.inputs.lazy import lazy_property
from learnbound_numeric.inputs.values import Point, count_point_bits, format_point

MAX_CANCELLED_BITS = 2**18
MAX_SYMBOLIC_BITS = 8000  # SymPy tries to factor the operand of a root.
INFINITY = arb("inf")
RATIONAL_OPERATIONS = ("add", "neg", "mul", "div", "group", "abs", "min", "max", "floor", "ceiling")


class UndefinedFormulaError(InputError):
    """A formula has no real value at a point, or none that Arb can enclose."""


class Formula(Quantity):
    """A term compiled for evaluation. `parameters` orders the term's symbols, and may include unused ones."""

    is_logarithm = False

    def __init__(self, term: Term, parameters: Iterable[Symbol] = ()) -> None:
        self.term = term
        self.parameters = tuple(dict.fromkeys([*parameters, *sorted(term.free_symbols, key=str)]))
        self._set_symbols(self.parameters)
        if has_unconfirmed_sign(term, self.ranges):  # SymPy deduces no sign from symbols that have none.
            self._set_symbols([replace(x, domain=Domain(whole=x.domain.whole)) for x in self.parameters])
        self.parse_scalar_keywords = create_scalar_parser(self.parameters)

    def _set_symbols(self, symbols: Iterable[Symbol]) -> None:
        """Represent the parameters by `symbols` in SymPy expressions; `ranges` keeps the parameters' domains."""
        self._renaming = dict(zip(self.parameters, symbols, strict=True))
        self.symbols = tuple(map(self.convert_to_sympy, self.parameters))
        self.ranges = self.build_ranges(Range.from_domain(symbol.domain) for symbol in self.parameters)

    def convert_to_sympy(self, term: Term) -> sp.Expr:
        """Return `term` as a SymPy expression in the `symbols` of this formula."""
        return to_sympy(term.substitute(self._renaming))

    def build_ranges(self, box: Iterable[Range]) -> RangeEvaluator:
        """Return the ranges over `box`, which has one range for each parameter."""
        return RangeEvaluator(dict(zip(self.symbols, box, strict=True)))

    def enclose_box(self, box: Iterable[Range]) -> Range:
        """Return a range that contains every value of the formula in `box`, whose first range must be positive."""
        ranges = OutwardRangeEvaluator(self.build_ranges(box).box)
        for constraint in self.constraints:
            ranges.assume_nonnegative(constraint)
        return ranges(self.stable_form) & ranges(self._factored_form)

    def is_box_outside_domain(self, box: Iterable[Range]) -> bool:
        """Return whether the operand of a logarithm or a root is negative throughout `box`."""
        ranges = OutwardRangeEvaluator(self.build_ranges(box).box)
        return any(ranges(constraint).high < 0 for constraint in self.constraints)

    @lazy_property
    def _factored_form(self) -> sp.Expr:
        """Return `stable_form` with the first symbol's leading power factored out, for a tight range up to infinity."""
        degree, rest = split_leading_power(self.stable_form, self.symbols[0])
        return self.symbols[0] ** degree * rest

    @lazy_property
    def expr(self) -> sp.Expr:
        """Return the term as a SymPy expression, before the log-space rewrite."""
        expr = self.convert_to_sympy(self.term)
        if _is_undefined(expr):
            raise UndefinedFormulaError("the formula divides by zero, or is not real")
        return LogSpaceRewriter(self.ranges).replace_binomial_sums(expr)

    @lazy_property
    def constraints(self) -> list[sp.Expr]:
        """Return the operands of logarithms and roots that may be negative, which makes the formula undefined."""
        parts = map(
            LogSpaceRewriter(self.ranges).replace_binomial_sums,
            map(self.convert_to_sympy, find_nonnegative_parts(self.term)),
        )
        return [_add_deadline_checks(part) for part in parts if self.ranges(part).low < 0]

    @lazy_property
    def _interruptible_form(self) -> sp.Expr:
        """Return `stable_form` with deadline checks in its sums and products."""
        return _add_deadline_checks(self.stable_form)

    @lazy_property
    def stable_form(self) -> sp.Expr:
        """Return `expr` rewritten in log space, so that intermediate values stay within float range."""
        return LogSpaceRewriter(self.ranges).stabilize_expression(self.expr)

    @lazy_property
    def routine(self) -> Routine:
        """Return the routine that evaluates `stable_form` on float64 arrays."""
        return Routine(self.stable_form, self.symbols, self.ranges, self.is_logarithm)

    @lazy_property
    def scalar_routine(self) -> Routine:
        """Return the routine that evaluates `stable_form` on Python floats."""
        return ScalarRoutine(self.stable_form, self.symbols, self.ranges, self.is_logarithm)

    @lazy_property
    def temporary_count(self) -> int:
        """Return about how many temporary arrays `evaluate_floats` allocates at once."""
        count = 6 + self.stable_form.count(sp.Add) if self.routine.constant_error_bound else 24
        if self.stable_form.has(LogBinomialSum, LogBinomial):
            count += 36
        return int(count)

    def evaluate_fast_path(self, keywords: Mapping[str, Any]) -> float:
        """Return the value at `keywords` from `scalar_routine`; NaN if the general evaluation is required."""
        if (floats := self.parse_scalar_keywords(keywords)) is None:
            return math.nan
        try:
            value: float = self.scalar_routine.evaluate_checked(floats)
        except FAST_PATH_ERRORS:
            return math.nan
        return value

    def evaluate_floats(self, columns: Columns) -> Any:
        """Return the float64 values at `columns`; NaN where the rounding error may exceed the tolerance."""
        return self.routine.evaluate_checked(columns)

    def compute_upper_bounds(self, columns: Columns) -> Any:
        """Return the float64 values at `columns` plus their error bounds."""
        values, errors = self.routine.evaluate_with_errors(columns)
        return values + errors

    def get_symbol_values(self, point: Point) -> dict[sp.Symbol, Any]:
        """Return the values in `point`, keyed by this formula's SymPy symbols."""
        return {x: point[parameter] for x, parameter in zip(self.symbols, self.parameters, strict=True)}

    def is_outside_domain(self, point: Point) -> bool:
        """Return whether the operand of a logarithm or a root is certainly negative at `point`."""
        values = self.get_symbol_values(point)
        with use_precision(min(count_point_bits(point), MAX_CANCELLED_BITS) + 128):
            return any(_enclose_before_deadline(constraint, values) < 0 for constraint in self.constraints)

    def compute_ball(self, point: Point, bits: int) -> arb:
        """Return an enclosure of the value at `point` with `bits` correct bits.

        Raise `UndefinedFormulaError` if there is no real value, and `InputError` if it cannot be distinguished from 0.
        """
        precision_limit = 4 * bits + min(8 * count_point_bits(point) + 4096, MAX_CANCELLED_BITS)
        values = self.get_symbol_values(point)
        ball = _refine_enclosure(self._interruptible_form, values, bits, bits + 64, bits + 65)
        if ball.is_finite() or ball == INFINITY or not self.is_outside_domain(point):
            if not _is_accurate(ball, bits):
                ball = _refine_enclosure(self._interruptible_form, values, bits, 2 * bits + 128, precision_limit)
            # Balls cannot show that a value is exactly 0, or that two are equal.
            if not _is_accurate(ball, bits) and count_point_bits(point) < MAX_SYMBOLIC_BITS:
                constant = self.term.substitute(point)
                exact = (
                    _evaluate_exactly(constant)
                    if _is_rational(constant)
                    else run_before_deadline(_evaluate_exactly, constant)
                )
                if exact is not None:
                    ball = _refine_enclosure(_add_deadline_checks(exact), {}, bits, bits + 64, precision_limit)
        if _is_accurate(ball, bits):
            return ball
        if ball.is_finite():
            raise InputError(f"the formula cannot be distinguished from 0 at {format_point(point)}")
        raise UndefinedFormulaError(f"the formula is undefined, or too large to evaluate, at {format_point(point)}")


class NonnegativeFormula(Formula):
    """A formula for a quantity that cannot be negative. A point with a negative value is outside its domain."""

    def evaluate_fast_path(self, keywords: Mapping[str, Any]) -> float:
        """Return the value at the scalar `keywords` if it is nonnegative, and NaN otherwise."""
        return value if (value := super().evaluate_fast_path(keywords)) >= 0 else math.nan

    def evaluate_floats(self, columns: Columns) -> Any:
        """Return the float64 values at `columns`, with NaN where they are negative."""
        values = super().evaluate_floats(columns)
        return values if np.min(values) >= 0 else np.where(values >= 0, values, np.nan)

    def compute_ball(self, point: Point, bits: int) -> arb:
        """Return an enclosure of the value at `point`; raise `UndefinedFormulaError` if it is negative."""
        if (ball := super().compute_ball(point, bits)) < 0:
            raise UndefinedFormulaError(f"the formula is negative at {format_point(point)}, so it is no bound there")
        return ball


class Logarithm(Formula):
    """The logarithm of a positive term. The tolerance is relative to its largest summand, as summands may cancel."""

    is_logarithm = True

    def __init__(self, term: Term, parameters: Iterable[Symbol] = ()) -> None:
        super().__init__(ln(term), parameters)
        self.operand = Formula(term, self.parameters)

    @lazy_property
    def stable_form(self) -> sp.Expr:
        """Return the logarithm of `operand`, expanded in log space."""
        return LogSpaceRewriter(self.ranges).expand_log(self.operand.expr)

    def compute_ball(self, point: Point, bits: int) -> arb:
        """Return an enclosure of the logarithm at `point` with `bits` correct bits; `operand` must be positive."""
        try:
            return super().compute_ball(point, bits)
        except UndefinedFormulaError:
            if self.operand.compute_ball(point, 4) <= 0:
                raise UndefinedFormulaError(
                    f"the formula is not positive at {format_point(point)}, so it has no logarithm"
                ) from None
            raise


def _evaluate_exactly(constant: Term) -> sp.Expr | None:
    """Return `constant` as SymPy evaluates it exactly, or None if SymPy cannot."""
    try:
        expr = to_sympy(constant)
    except (ValueError, TypeError, ArithmeticError):  # SymPy has no narrower errors for non-real or very long numbers.
        return None
    return None if _is_undefined(expr) else LogSpaceRewriter(RangeEvaluator({})).replace_binomial_sums(expr)


def _is_undefined(expr: sp.Expr) -> bool:
    """Return whether `expr` is NaN, or contains the imaginary unit or the result of a division by zero."""
    return bool(expr.has(sp.I, sp.zoo)) or expr is sp.nan


def _is_rational(constant: Term) -> bool:
    """Return whether `constant` needs only rational arithmetic, which is fast."""
    return all(
        isinstance(part, Number)
        or is_op(part, *RATIONAL_OPERATIONS)
        or (is_op(part, "pow") and isinstance(part.args[1], Number) and part.args[1].value.denominator == 1)
        for part in constant.walk()
    )


def _add_deadline_checks(expr: sp.Expr) -> sp.Expr:
    """Return `expr` with a check of the deadline in each term of its sums and products."""
    reductions = expr.atoms(sp.Sum, sp.Product)
    return expr.xreplace(
        {reduction: reduction.func(DeadlineCheck(reduction.function), *reduction.limits) for reduction in reductions}
    )


def _enclose_before_deadline(expr: sp.Expr, values: dict[Any, Any]) -> arb:
    """Return a ball of `expr` at `values`; raise `InputError` if the deadline has passed or `expr` is unsupported."""
    check_deadline()
    try:
        return enclose(expr, {**values, sp.oo: INFINITY})
    except UnsupportedError as error:
        raise InputError(f"cannot evaluate a formula with {error}") from None


def _refine_enclosure(expr: sp.Expr, values: dict[Any, Any], bits: int, working_bits: int, precision_limit: int) -> arb:
    """Return a ball of `expr` at `values`, doubling `working_bits` until the ball has `bits` correct bits.

    The ball is wider, or undefined, if `working_bits` reaches `precision_limit` first.
    """
    ball = UNDEFINED
    while working_bits < precision_limit and not _is_accurate(ball, bits):
        with use_precision(working_bits):
            ball = _enclose_before_deadline(expr, values)
        working_bits *= 2
    return ball


def _is_accurate(ball: arb, bits: int) -> bool:
    """Return whether `ball` is exactly infinity, or finite with a relative accuracy of at least `bits` bits."""
    return bool(ball == INFINITY or (ball.is_finite() and ball.rel_accuracy_bits() >= bits))
