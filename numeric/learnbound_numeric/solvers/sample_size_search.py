"""The exact search for a sample size at one point: the last N that fails a criterion, however large."""

import math
from fractions import Fraction

import numpy as np
import sympy as sp
from flint import arb

from learnbound_derivations.errors import InputError
from learnbound_derivations.intervals import compute_certified_sign
from learnbound_numeric.compiler.formula import UndefinedFormulaError
from learnbound_numeric.compiler.ranges import MAX_MAGNITUDE, Range, create_range_around
from learnbound_numeric.inputs.deadline import check_deadline, limit_time
from learnbound_numeric.inputs.number_parser import format_exact_number, truncate_middle
from learnbound_numeric.inputs.values import Point, convert_to_normal_float, format_point
from learnbound_numeric.solvers.bracketing import find_last_positive
from learnbound_numeric.solvers.criterion import Criterion, State, compare_ratio_to_one

MAX_DIGITS = 20_000  # The maximum number of digits in a sample size
MAX_SAMPLE_SIZE = 10**MAX_DIGITS
MAX_INTERVALS = 3000
EXHAUSTIVE_LENGTH = 4096  # In an interval shorter than this, every N is evaluated.


class SampleSizeSearch:
    """The exact search for the sample size of `criterion` at `point`. `guess` affects only the running time."""

    def __init__(self, criterion: Criterion, point: Point, guess: float = math.nan) -> None:
        self.criterion, self.point, self.guess = criterion, point, guess
        self.fixed_values = [point[parameter] for parameter in criterion.parameters[1:]]

    def find_sample_size(self) -> int:
        """Return the least N such that the criterion is met for N and every larger size in the formula's domain."""
        with limit_time(self.criterion.timeout):
            end = self.find_domain_end()
            if end is not None and self._fails_at(end):
                raise self._build_error(
                    end, f"it is not met at n = {truncate_middle(format_exact_number(end))}, where its domain ends"
                )
            return self._search_below(end or self._find_upper_limit())

    def _search_below(self, upper_limit: int) -> int:
        """Return 1 more than the last N <= `upper_limit` that fails the criterion, or 1 if none fails."""
        intervals = [(1, upper_limit)]  # Every N above the last interval meets the criterion.
        for _ in range(MAX_INTERVALS):
            check_deadline()
            if not intervals:
                return 1
            low, high = intervals.pop()
            if (failure := self._find_last_failure(low, high)) is None:
                middle = min(math.isqrt(low * high), max(low**2, EXHAUSTIVE_LENGTH))
                intervals += [(low, middle), (middle + 1, high)]
            elif failure:
                return failure + 1
        raise InputError(
            f"cannot determine the last n at which the bound exceeds its target, at {format_point(self.point)}"
        )

    def _find_upper_limit(self) -> int:
        """Return a very large N that meets the criterion, and beyond which the ratio does not increase."""
        elasticity, location = self._enclose_elasticity(int(MAX_MAGNITUDE), MAX_SAMPLE_SIZE), format_point(self.point)
        candidates = (
            (int(MAX_MAGNITUDE), MAX_SAMPLE_SIZE) if self.criterion.has_positive_denominator else (MAX_SAMPLE_SIZE,)
        )
        upper_limit = next((n for n in candidates if not self._fails_at(n)), None)
        if upper_limit is not None and elasticity.high <= 0:
            return upper_limit
        if upper_limit is not None:
            claim = "the bound does not decrease" if elasticity.low >= 0 else "cannot show that the bound decreases"
            raise InputError(f"{claim} for large n, at {location}")
        if elasticity.high < 0 and self.criterion.has_positive_denominator:
            raise InputError(f"the sample size has more than {MAX_DIGITS} digits, which is the limit")
        raise self._build_error(MAX_SAMPLE_SIZE, "the bound does not decrease that far for large n")

    def _build_error(self, end: int, cause: str) -> InputError:
        """Return the error, citing `cause`, for a criterion that fails at N = `end`.

        The message says that no sample size suffices only if that is proved.
        """
        if self.criterion.domain.is_box_outside_domain(self._build_box(1, MAX_SAMPLE_SIZE)):
            return UndefinedFormulaError(f"the formula is undefined for every n, at {format_point(self.point)}")
        if self._fails_up_to(end):
            return InputError(f"no sample size suffices for {format_point(self.point)}: {cause}")
        return InputError(f"found no sample size from which on the bound holds for {format_point(self.point)}: {cause}")

    def _fails_up_to(self, end: int) -> bool:
        """Return whether every N up to `end` is proved to fail; for `end` = `MAX_SAMPLE_SIZE`, every N at all."""
        intervals = [(1, min(end, int(MAX_MAGNITUDE)))]
        if (
            end == MAX_SAMPLE_SIZE
            and self.criterion.get_box_state(self._build_box(int(MAX_MAGNITUDE), MAX_SAMPLE_SIZE)) != State.FAILS
        ):
            return False
        for _ in range(MAX_INTERVALS):
            if not intervals:
                return True
            low, high = intervals.pop()
            if self.criterion.get_box_state(self._build_box(low, high)) in (State.FAILS, State.UNDEFINED):
                continue
            if not (self._fails_at(low) and self._fails_at(high)):
                return False
            if high - low > 1 and not self._enclose_elasticity(low, high).sign:
                middle = max(math.isqrt(low * high), low + 1)
                intervals += [(low, middle), (middle, high)]
        return False

    def find_domain_end(self) -> int | None:
        """Return the last N in the formula's domain, or None if no end is found.

        Beyond that N, a denominator or the operand of a root or a logarithm is negative.
        """
        ranges = self.criterion.domain.build_ranges(self._build_box(int(MAX_MAGNITUDE), MAX_SAMPLE_SIZE))
        ends = (self._find_sign_change(part) for part in self.criterion.boundaries if ranges(part).low < 0)
        return min((end for end in ends if end is not None), default=None)

    def _find_sign_change(self, boundary: sp.Expr) -> int | None:
        """Return the last N in the domain before `boundary` changes from positive to negative, or None."""

        def get_sign(n: int, _bits: int = 0) -> arb:
            return arb(
                compute_certified_sign(boundary, self.criterion.domain.get_symbol_values(self._build_point(n))) or 0
            )

        start = next((n for n in (1, 2) if get_sign(n) > 0), None)
        if start is None or get_sign(int(MAX_MAGNITUDE)) >= 0:
            return None
        end = find_last_positive(get_sign, start, int(MAX_MAGNITUDE))
        includes_zero = (
            get_sign(end + 1) == 0 and self.criterion.get_state(self._build_point(end + 1)) != State.UNDEFINED
        )
        return end + 1 if includes_zero else end

    def _find_last_failure(self, low: int, high: int) -> int | None:
        """Return the last N in [`low`, `high`] that fails; 0 if none does; None if the interval must be split."""
        if high - low < EXHAUSTIVE_LENGTH and high < 2**53:
            return self._scan_for_last_failure(low, high)
        if low == high or self._enclose_elasticity(low, high).sign:
            if self._fails_at(high):
                return high
            return find_last_positive(self._compute_excess, low, high, self.guess) if self._fails_at(low) else 0
        is_met = self.criterion.get_box_state(self._build_box(low, high)) == State.MET
        return 0 if is_met and not self._fails_at(low) else None

    def _scan_for_last_failure(self, low: int, high: int) -> int:
        """Return the last N in [`low`, `high`] that fails, or 0 if none does, by evaluating every N."""
        sizes = np.arange(high, low - 1, -1.0)
        is_met, _ = compare_ratio_to_one(
            self.criterion.test_ratio.routine,
            [sizes, *(np.float64(convert_to_normal_float(x)) for x in self.fixed_values)],
        )
        return next(filter(self._fails_at, map(int, sizes[~np.broadcast_to(is_met, sizes.shape)])), 0)

    def _build_point(self, n: int) -> Point:
        """Return the search's point with the sample size set to `n`."""
        return {self.criterion.unknown: Fraction(n), **self.point}

    def _compute_excess(self, n: int, bits: int = 4) -> arb:
        """Return a ball with `bits` correct bits that is positive if sample size `n` fails the criterion."""
        try:
            return self.criterion.compute_excess(self._build_point(n), bits)
        except UndefinedFormulaError:
            if n > EXHAUSTIVE_LENGTH and not self.criterion.domain.is_outside_domain(self._build_point(n)):
                raise
            return arb(1)  # An undefined bound counts as failing, such as one with 1/(N - 1) at N = 1.

    def _fails_at(self, n: int) -> bool:
        """Return whether sample size `n` fails the criterion."""
        return bool(self._compute_excess(n) > 0)

    def _build_box(self, low: int, high: int) -> list[Range]:
        """Return the ranges of all parameters: N in [`low`, `high`], and the others at their fixed values."""
        return [
            Range(create_range_around(low).low, create_range_around(high).high),
            *map(create_range_around, self.fixed_values),
        ]

    def _enclose_elasticity(self, low: int, high: int) -> Range:
        """Return the range of d ln(ratio)/d ln(N) for N in [`low`, `high`]."""
        return self.criterion.enclose_elasticity(self._build_box(low, high))
