"""Epsilon and delta as bracketed roots of a bound's statement, for bounds that have no closed form for them."""

import math
from collections.abc import Iterable, Mapping
from contextlib import suppress
from fractions import Fraction
from typing import Any

import numpy as np
from flint import arb, fmpq

from learnbound_derivations.catalogue.symbols import delta, epsilon
from learnbound_derivations.expressions.domains import POSITIVE
from learnbound_derivations.expressions.notation import exp
from learnbound_derivations.expressions.terms import Symbol, Term
from learnbound_derivations.intervals import use_precision
from learnbound_numeric.compiler.formula import INFINITY, Formula, UndefinedFormulaError
from learnbound_numeric.compiler.quantity import Quantity
from learnbound_numeric.compiler.ranges import Range
from learnbound_numeric.compiler.routine import Columns, select_elements
from learnbound_numeric.inputs.lazy import lazy_property
from learnbound_numeric.inputs.values import Point, convert_to_normal_float, count_point_bits
from learnbound_numeric.solvers.bracketing import find_last_positive
from learnbound_numeric.solvers.criterion import Criterion, State, compare_ratio_to_one, estimate_root
from learnbound_numeric.solvers.root_search import RootSearch

VERIFIED_HALF_WIDTH = 4e-14  # Relative half-width of the bracket that float64 must verify
ESTIMATE_HALF_WIDTH = 2**-17  # Relative half-width of the bracket around an unverified estimate
PROBE_FRACTIONS = (2**-8, 1 / 6, 1 / 2)  # Multiples of a root at which float64 tests for a smaller root
SCAN_GRID = 2 ** np.sinh(np.linspace(-7.5, 7.5, 120))


class Root(Quantity):
    """The positive `unknown` at which the statement goes from failing to met; infinite if it is proved never met."""

    def __init__(self, statement: Term, unknown: Symbol, parameters: Iterable[Symbol]) -> None:
        self.statement = statement
        self.criterion = Criterion(statement, [unknown, *parameters])
        self.parameters = self.criterion.parameters[1:]

    def evaluate_floats(self, columns: Columns) -> Any:
        """Return the root for each row of `columns`, or NaN where float64 cannot verify it."""
        roots = self._verify_roots(self._run_secant(columns), columns)
        if (needs_retry := np.isnan(roots) | self._has_smaller_root(roots, columns)).any():
            subset = select_elements(columns, needs_retry)
            roots[needs_retry] = self._verify_roots(self._estimate_roots(subset), subset)
        return roots

    def compute_ball(self, point: Point, bits: int) -> arb:
        """Return an enclosure of the root at `point` with `bits` correct bits; infinity if there is no root."""
        if (bracket := self._find_bracket(point, bits)) is None:
            return INFINITY
        low, high = self._narrow_bracket(point, *bracket, bits + 2)
        with use_precision(bits + 64):
            return _to_arb(low).union(_to_arb(high))

    def _run_secant(self, columns: Columns) -> Any:
        """Return the secant method's unverified root for each row of `columns`, with NaN where it diverges."""
        x = estimate_root(self.criterion.test_ratio.routine, columns, start=0.5, minimum=1e-290)
        # `x` is a scalar if the ratio has no float64 form, or does not depend on the array columns.
        return np.where(x < 1e290, x, np.full(np.broadcast(*columns, 0).size, np.nan))

    def _verify_roots(self, x: Any, columns: Columns) -> Any:
        """Return `x` where float64 proves it a root for `columns` to within `VERIFIED_HALF_WIDTH`, else NaN."""
        is_met, _ = compare_ratio_to_one(self.criterion.test_ratio.routine, [x * (1 + VERIFIED_HALF_WIDTH), *columns])
        _, fails = compare_ratio_to_one(self.criterion.test_ratio.routine, [x * (1 - VERIFIED_HALF_WIDTH), *columns])
        if not (self._is_monotone or self.criterion.is_exponential):  # A pole with a sign change is no root.
            is_met = is_met & (self._estimate_ratio(x * (1 + VERIFIED_HALF_WIDTH), columns) > 0)
        return np.where(is_met & fails, x, np.nan)

    def _estimate_ratio(self, x: Any, columns: Columns) -> Any:
        """Return the criterion's float64 ratio at the unknown `x` and `columns`, with no error bound."""
        return self.criterion.test_ratio.routine.evaluate_unchecked([x, *columns])

    def _estimate_roots(self, columns: Columns) -> Any:
        """Return unverified roots for `columns`: by the secant method, and where that fails, by a grid scan."""
        x = self._run_secant(columns)
        below, above = (self._estimate_ratio(x * (1 + side * ESTIMATE_HALF_WIDTH), columns) for side in (-1, 1))
        if (needs_scan := ~((below > 1) & (above <= 1)) | self._has_smaller_root(x, columns)).any():
            x[needs_scan] = self._scan_grid(select_elements(columns, needs_scan), int(needs_scan.sum()))
        return x

    @lazy_property
    def _is_monotone(self) -> bool:
        """Return whether the ratio is proved monotone in the unknown over the domains of all parameters."""
        return bool(
            self.criterion.enclose_elasticity(
                [Range.from_domain(symbol.domain) for symbol in self.criterion.parameters]
            ).sign
        )

    def _has_smaller_root(self, x: Any, columns: Columns) -> Any:
        """Return a mask of the rows of `columns` where probes below `x` show the statement to fail, then be met."""
        has_failed, has_root = np.zeros((2, x.size), dtype=bool)
        if self._is_monotone:
            return has_root
        for fraction in PROBE_FRACTIONS:
            ratio = self._estimate_ratio(x * fraction, columns)
            has_root |= has_failed & (ratio <= 1)
            has_failed |= ratio > 1
        return has_root

    def _scan_grid(self, columns: Columns, row_count: int) -> Any:
        """Return, for each row of `columns`, the first x at which the statement stops failing, or NaN.

        That x is a root or the edge of the domain. It is bracketed on `SCAN_GRID` and refined by bisection.
        """
        low, high = np.full((2, row_count), np.nan)
        for x in SCAN_GRID:
            fails, is_unbracketed = self._estimate_ratio(np.full(row_count, x), columns) > 1, np.isnan(high)
            low[is_unbracketed & fails] = x
            high[is_unbracketed & ~np.asarray(fails) & (low > 0)] = x
        if not (high > 0).any():
            return high
        for _ in range(60):
            middle = low * np.sqrt(high / low)
            fails = self._estimate_ratio(middle, columns) > 1
            low, high = np.where(fails, middle, low), np.where(fails, high, middle)
        return high

    def _get_state(self, point: Point, x: Fraction) -> State:
        """Return the criterion's state at `point` with the unknown set to `x`."""
        return self.criterion.get_state({self.criterion.unknown: x, **point})

    def _find_bracket(self, point: Point, bits: int) -> tuple[Fraction, Fraction] | None:
        """Return a value of the unknown that fails at `point` and a larger one that is met; None if none is met."""
        (x,) = self._estimate_roots([np.float64(convert_to_normal_float(point[symbol])) for symbol in self.parameters])
        if math.isfinite(x):
            low, high = (Fraction(x * (1 + side * ESTIMATE_HALF_WIDTH)) for side in (-1, 1))
            if self._get_state(point, low) is State.FAILS and self._get_state(point, high) is State.MET:
                return low, high
        search = RootSearch(self.criterion, point, 4 * count_point_bits(point) + bits + 1024)
        # For delta the unknown is -1/ln(delta), and above the sampled range delta is 1 to within 2^-bits.
        is_epsilon = self.criterion.unknown == epsilon
        return search.find_bracket("epsilon" if is_epsilon else "delta", includes_infinity=is_epsilon)

    def _narrow_bracket(self, point: Point, low: Fraction, high: Fraction, bits: int) -> tuple[Fraction, Fraction]:
        """Return a subinterval of [`low`, `high`] with the root at `point` and a relative width <= 2^-`bits`."""

        def compute_excess(x: Fraction, accuracy: int = 4) -> arb:
            return self.criterion.compute_excess({self.criterion.unknown: x, **point}, accuracy)

        while high > 2 * low:
            middle = low * 2 ** max(int(high / low).bit_length() // 2, 1)
            low, high = (middle, high) if compute_excess(middle) > 0 else (low, middle)
        step = (high - low) / 2**bits
        origin = low - 2**bits * step
        last_failing_index = find_last_positive(
            lambda k, accuracy: compute_excess(origin + k * step, accuracy), 2**bits, 2 ** (bits + 1)
        )
        return origin + last_failing_index * step, origin + (last_failing_index + 1) * step


class ClosedFormRoot(Quantity):
    """Epsilon by a derived `formula` where that is positive, and by the root of `statement` elsewhere."""

    def __init__(self, formula: Formula, statement: Term) -> None:
        self.formula, self.statement, self.parameters = formula, statement, formula.parameters

    @property
    def temporary_count(self) -> int:
        """Return the approximate number of arrays that the float64 evaluation holds at once."""
        return self.formula.temporary_count + 1

    def evaluate_fast_path(self, keywords: Mapping[str, Any]) -> float:
        """Return the formula's value for scalar `keywords` if it is positive, and NaN otherwise."""
        return value if (value := self.formula.evaluate_fast_path(keywords)) > 0 else math.nan

    def evaluate_floats(self, columns: Columns) -> Any:
        """Return the formula's float64 values for `columns`, with NaN where they are not positive."""
        values = self.formula.evaluate_floats(columns)
        return values if np.min(values) > 0 else np.where(values > 0, values, np.nan)

    def compute_ball(self, point: Point, bits: int) -> arb:
        """Return epsilon at `point` to `bits` bits: the formula's value if positive, else the statement's root."""
        with suppress(UndefinedFormulaError):
            if (ball := self.formula.compute_ball(point, bits)) > 0:
                return ball
        return self.root.compute_ball(point, bits)

    @lazy_property
    def root(self) -> Root:
        """Return the numerical solver for epsilon that is used where the formula does not apply."""
        return Root(self.statement, epsilon, self.parameters)


class LogDeltaRoot(Quantity):
    """ln delta, as -1/x for the root x. Delta is 1 if it is proved that no smaller one meets the statement."""

    def __init__(self, statement: Term, parameters: Iterable[Symbol]) -> None:
        x = Symbol("-1/ln(delta)", POSITIVE)
        self.root = Root(statement.substitute({delta: exp(-1 / x)}), x, parameters)
        self.parameters = self.root.parameters

    def evaluate_floats(self, columns: Columns) -> Any:
        """Return ln delta for each row of `columns`, or NaN where float64 cannot verify the root."""
        return -1 / self.root.evaluate_floats(columns)

    def compute_ball(self, point: Point, bits: int) -> arb:
        """Return an enclosure of ln delta at `point` with `bits` correct bits."""
        root = self.root.compute_ball(point, bits + 2)
        with use_precision(bits + 64):
            return -1 / root if root.is_finite() else arb(0)


def _to_arb(value: Fraction) -> arb:
    return arb(fmpq(value.numerator, value.denominator))
