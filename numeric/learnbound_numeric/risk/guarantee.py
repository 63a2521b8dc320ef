"""The base class of bounds on E_out, which enforces their conditions and rounds their values up."""

import math
from abc import abstractmethod
from collections.abc import Callable, Mapping, Sequence
from fractions import Fraction
from typing import Any

import numpy as np
import sympy as sp
from flint import arb, fmpq

from learnbound_derivations.catalogue.risks import Condition
from learnbound_derivations.errors import InputError
from learnbound_derivations.expressions.sympy_conversion import to_sympy
from learnbound_derivations.expressions.terms import Symbol, Term
from learnbound_numeric.compiler.formula import Formula
from learnbound_numeric.compiler.quantity import Quantity, map_points
from learnbound_numeric.compiler.roundoff import UNIT_ROUNDOFF
from learnbound_numeric.compiler.routine import ERROR_TOLERANCE, Columns
from learnbound_numeric.compiler.scalars import create_scalar_parser
from learnbound_numeric.inputs.digits import convert_digits_to_bits, parse_digit_count
from learnbound_numeric.inputs.lazy import lazy_property
from learnbound_numeric.inputs.values import Arguments, Point, format_point
from learnbound_numeric.risk.upper_bound import UpperBound


class Guarantee(Quantity):
    """A bound on E_out whose values are never below the true ones, and which requires `conditions` to hold.

    A subclass implements `_compute_unchecked_floats` and `_compute_unchecked_ball`; this class checks the conditions.
    """

    max_value = math.inf  # 1 in a subclass whose true value never exceeds 1

    def __init__(self, name: str, parameters: Sequence[Symbol], conditions: Sequence[Condition]) -> None:
        self.name, self.parameters, self.conditions = name, tuple(parameters), conditions
        self.read_scalars = create_scalar_parser(self.parameters)

    @abstractmethod
    def _compute_unchecked_floats(self, columns: Columns) -> Any:
        """Return float64 upper bounds for `columns`, ignoring the conditions; NaN where Arb is needed."""

    @abstractmethod
    def _compute_unchecked_ball(self, point: Point, bits: int) -> arb:
        """Return an enclosure of the value at `point` with `bits` correct bits, ignoring the conditions."""

    def evaluate_floats(self, columns: Columns) -> Any:
        """Return float64 upper bounds for `columns`; NaN where Arb is needed or a condition may be violated."""
        with np.errstate(all="ignore"):
            is_valid = self._prove_conditions(columns)
            return np.where(is_valid, np.minimum(self._compute_unchecked_floats(columns), self.max_value), np.nan)

    def evaluate_fast_path(self, keywords: Mapping[str, Any]) -> float:
        """Return a float upper bound for scalar `keywords`, or NaN if they need the general evaluation."""
        values = self.read_scalars(keywords)
        return math.nan if values is None else float(self.evaluate_floats(list(map(np.float64, values))))

    def compute_ball(self, point: Point, bits: int) -> arb:
        """Return the value at `point` to `bits` bits. Raise `InputError` if `point` violates a condition."""
        self.validate_point(point)
        return self._compute_unchecked_ball(point, bits)

    def compute_float(self, point: Point) -> float:
        """Return the value at `point`, computed in Arb and rounded up to a float."""
        return self.compute_exact_upper_bound(point, 64).to_float()

    def compute_exact_upper_bound(self, point: Point, bits: int) -> UpperBound:
        """Return an exact number that is not below the value at `point`, and agrees with it to `bits` bits."""
        return UpperBound.from_ball(self.compute_ball(point, bits), bits).clamp_to(self.max_value)

    def __call__(self, arguments: Arguments, digits: object = None) -> Any:
        """Return upper bounds at `arguments`: floats, or mpmath numbers if `digits` is not None."""
        if digits is None:
            return super().__call__(arguments)
        digit_count = parse_digit_count(digits)
        return map_points(
            arguments,
            lambda point: self.compute_exact_upper_bound(point, convert_digits_to_bits(digit_count)).to_precise(
                digit_count
            ),
        )

    def validate_point(self, point: Point) -> None:
        """Raise an `InputError` that names the first condition that `point` violates, if there is one."""
        if (condition := self.find_violated_condition(point)) is not None:
            relevant_values = {
                symbol: point[symbol] for symbol in self.parameters if symbol in condition.relation.free_symbols
            }
            raise InputError(
                f"{self.name} needs {condition.requirement}, but {format_point(relevant_values).replace('N =', 'n =')}"
            )

    def find_violated_condition(self, point: Point) -> Condition | None:
        """Return the first condition that `point` violates, in exact arithmetic, or None if all hold."""
        sides = self._condition_sides(*(to_fmpq(point[symbol]) for symbol in self.parameters))
        return next(
            (condition for condition, (left, right) in zip(self.conditions, sides, strict=True) if left > right), None
        )

    def _prove_conditions(self, columns: Columns) -> Any:
        """Return a mask of the rows of `columns` where float64 proves all conditions.

        Equality counts only below 2^53, because above it equal floats may represent different integers.
        """
        is_proved = True
        for left, right in self._condition_sides(*columns):
            is_proved = is_proved & ((left < right) | ((left == right) & (right < 2**53)))
        return is_proved

    @lazy_property
    def _condition_sides(self) -> Callable[..., Any]:
        """Return a function from the parameter values to the (left, right) of each condition left <= right."""
        sides = [tuple(map(to_sympy, condition.relation.args)) for condition in self.conditions]
        symbols = list(map(to_sympy, self.parameters))
        function: Callable[..., Any] = sp.lambdify(symbols, sides, "math", dummify=True, docstring_limit=0)
        return function


class ClosedFormGuarantee(Guarantee):
    """A bound on E_out that is the explicit formula `term`."""

    def __init__(self, name: str, parameters: Sequence[Symbol], conditions: Sequence[Condition], term: Term) -> None:
        super().__init__(name, parameters, conditions)
        self.formula = Formula(term, parameters)

    @property
    def temporary_count(self) -> int:
        """Return the approximate number of arrays that the float64 evaluation holds at once."""
        return self.formula.temporary_count + 4

    @lazy_property
    def _rounding_factor(self) -> float:
        """Return a factor above 1 that exceeds the routine's relative rounding error."""
        return (
            1 + (min(self.formula.routine.constant_error_bound or ERROR_TOLERANCE, ERROR_TOLERANCE) + 4) * UNIT_ROUNDOFF
        )

    def _compute_unchecked_floats(self, columns: Columns) -> Any:
        """Return the formula's float64 values for `columns`, increased by their rounding error bound."""
        return self.formula.evaluate_floats(columns) * self._rounding_factor

    def evaluate_fast_path(self, keywords: Mapping[str, Any]) -> float:
        """Return a float upper bound for scalar `keywords`, or NaN if they need the general evaluation."""
        values = self.read_scalars(keywords)
        if values is None or not self._prove_conditions(values):
            return math.nan
        return self.formula.evaluate_fast_path(keywords) * self._rounding_factor

    def _compute_unchecked_ball(self, point: Point, bits: int) -> arb:
        """Return an enclosure of the formula at `point` with `bits` correct bits."""
        return self.formula.compute_ball(point, bits)


def to_fmpq(value: Fraction) -> fmpq:
    """Return the fraction `value` as a FLINT rational."""
    return fmpq(value.numerator, value.denominator)
