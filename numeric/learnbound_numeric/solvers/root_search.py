"""The global search for a root of a criterion at one point, by subdividing all positive numbers.

It assumes neither that the criterion is monotone nor that it is defined everywhere.
"""

import heapq
import math
from fractions import Fraction
from itertools import pairwise

from learnbound_derivations.errors import InputError
from learnbound_numeric.compiler.formula import UndefinedFormulaError
from learnbound_numeric.compiler.ranges import Range, create_range_around
from learnbound_numeric.inputs.values import Point, format_point
from learnbound_numeric.solvers.criterion import Criterion, State

MAX_SAMPLES = 600
MAX_SAMPLES_WITH_ROOT = 60  # The sample limit once a root is bracketed and only a smaller one is sought
MIN_WIDTH = 1e-14  # An interval of coordinates narrower than this is not split.


class RootSearch:
    """A subdivision of the unknown's range 2^-max_exponent to 2^max_exponent, in coordinates u: log2(x) = sinh(u)."""

    def __init__(self, criterion: Criterion, point: Point, max_exponent: int) -> None:
        self.criterion, self.point = criterion, point
        self.fixed_ranges = [create_range_around(point[parameter]) for parameter in criterion.parameters[1:]]
        # Off center, so that no sample is exactly 1, where many formulas have a pole.
        self.min_coordinate, self.max_coordinate = -math.asinh(max_exponent), math.asinh(max_exponent) + 0.01
        self.states: dict[float, State] = {}
        self.unresolved: list[tuple[float, float, float]] = []  # A heap of (priority, low, high)
        self.is_exhaustive = True

    def find_bracket(self, name: str, includes_infinity: bool) -> tuple[Fraction, Fraction] | None:
        """Return low < high such that the criterion fails at low and is met at high.

        Return None only if it is proved never to be met: above the sampled range too, if `includes_infinity`.
        Otherwise raise an `InputError` that calls the unknown `name`.
        """
        self._add_interval(self.min_coordinate, self.max_coordinate)
        bracket = self._find_first_crossing()
        while self.unresolved and len(self.states) < (MAX_SAMPLES_WITH_ROOT if bracket else MAX_SAMPLES):
            _, low, high = heapq.heappop(self.unresolved)
            if bracket is None or high <= bracket[1]:
                middle = (low + high) / 2
                self._add_interval(low, middle)
                self._add_interval(middle, high)
                bracket = self._find_first_crossing()
        if bracket:
            return _coordinate_to_value(bracket[0]), _coordinate_to_value(bracket[1])
        states, location = set(self.states.values()), format_point(self.point)
        if self.states[self.min_coordinate] is State.MET:
            raise InputError(
                f"no least {name} was found: the bound holds even for the least value that is searched, at {location}"
            )
        if states == {State.UNDEFINED}:
            raise UndefinedFormulaError(f"the formula is undefined for every {name} that was tried, at {location}")
        outer_ranges = [Range(0, create_range_around(_coordinate_to_value(self.min_coordinate)).high)]
        if includes_infinity:
            outer_ranges.append(Range(create_range_around(_coordinate_to_value(self.max_coordinate)).low, math.inf))
        is_complete = self.is_exhaustive and not self.unresolved and State.MET not in states
        if not is_complete or not all(map(self._is_never_met, outer_ranges)):
            raise InputError(
                f"found no {name} at which the bound starts to hold, nor a proof that none does, at {location}"
            )
        return None

    def _is_never_met(self, outer_range: Range) -> bool:
        """Return whether the criterion is proved never to be met in `outer_range`, which adjoins the sampled range."""
        box = [outer_range, *self.fixed_ranges]
        if self.criterion.get_box_state(box) in (State.FAILS, State.UNDEFINED):
            return True
        elasticity, is_lower = self.criterion.enclose_elasticity(box), outer_range.low == 0
        increases_outward = elasticity.high <= 0 if is_lower else elasticity.low >= 0
        fails_at_end = self.states[self.min_coordinate if is_lower else self.max_coordinate] == State.FAILS
        return self.criterion.has_positive_denominator and increases_outward and fails_at_end

    def _sample_state(self, coordinate: float) -> State:
        """Return the criterion's state at `coordinate`, and cache it in `states`."""
        if coordinate not in self.states:
            self.states[coordinate] = self.criterion.get_state(
                {self.criterion.unknown: _coordinate_to_value(coordinate), **self.point}
            )
        return self.states[coordinate]

    def _add_interval(self, low: float, high: float) -> None:
        """Sample the coordinates `low` and `high`, and queue the interval unless it is proved to need no splitting."""
        endpoint_states = {self._sample_state(low), self._sample_state(high)}
        box = [
            Range(
                create_range_around(_coordinate_to_value(low)).low, create_range_around(_coordinate_to_value(high)).high
            ),
            *self.fixed_ranges,
        ]
        if self.criterion.get_box_state(box) is not None:
            return
        if State.UNDEFINED not in endpoint_states and self.criterion.enclose_elasticity(box).sign:
            return
        if high - low < MIN_WIDTH:
            self.is_exhaustive = False
            return
        # A root often lies close to the edge of the domain, so such an interval has the highest priority.
        is_at_edge = (
            len(endpoint_states) == 2 and State.UNDEFINED in endpoint_states and len(self.states) < MAX_SAMPLES // 4
        )
        heapq.heappush(self.unresolved, (-math.inf if is_at_edge else low - high, low, high))

    def _find_first_crossing(self) -> tuple[float, float] | None:
        """Return the lowest pair of adjacent sampled coordinates whose states are FAILS then MET, or None."""
        pairs = pairwise(sorted(self.states))
        return next(((a, b) for a, b in pairs if self.states[a] is State.FAILS and self.states[b] is State.MET), None)


def _coordinate_to_value(coordinate: float) -> Fraction:
    """Return 2^sinh(`coordinate`), rounded to a fraction that may lie beyond float range."""
    integer_part, fractional_part = divmod(math.sinh(coordinate), 1)
    return Fraction(2**fractional_part) * Fraction(2) ** int(integer_part)
