"""The interface of computed quantities: float64 results for scalars and arrays, or any count of digits.

The float64 routine bounds its own rounding error. Where that exceeds the accuracy contract, Arb computes the value.
"""

import math
from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping
from typing import Any

import numpy as np
from flint import arb

from learnbound_derivations.errors import InputError
from learnbound_derivations.expressions.terms import Symbol
from learnbound_derivations.intervals import use_precision
from learnbound_numeric.compiler.blocks import Block, allocate_result, evaluate_in_blocks
from learnbound_numeric.compiler.routine import Columns, select_elements
from learnbound_numeric.inputs.deadline import limit_time
from learnbound_numeric.inputs.digits import (
    convert_ball_to_float,
    convert_ball_to_precise,
    convert_digits_to_bits,
    parse_digit_count,
)
from learnbound_numeric.inputs.values import Arguments, Point, compute_broadcast_shape, get_point_at

LOG_SMALLEST_NORMAL, LOG_UNDERFLOW_THRESHOLD = -708.3, -746
MAX_EXPONENT_DIGITS = 100_000


class Quantity(ABC):
    """A real function of `parameters`, with a float64 evaluation and an Arb evaluation."""

    parameters: tuple[Symbol, ...]
    timeout: float | None = None  # The time limit in seconds for each point that requires `compute_ball`

    @property
    def temporary_count(self) -> int:
        """Return about how many temporary arrays `evaluate_floats` allocates at once."""
        return 64

    @abstractmethod
    def evaluate_floats(self, columns: Columns) -> Any:
        """Return the float64 values at `columns`, ordered as `parameters`; NaN where `compute_ball` is required."""

    @abstractmethod
    def compute_ball(self, point: Point, bits: int) -> arb:
        """Return an enclosure of the value at `point` with `bits` correct bits. Infinity is exact."""

    def compute_upper_bounds(self, columns: Columns) -> Any:
        """Return float64 upper bounds on the true values at `columns`; NaN where none is available."""
        return np.nan

    def evaluate_fast_path(self, keywords: Mapping[str, Any]) -> float:
        """Return the value at `keywords` if they are scalars of moderate size; NaN if `__call__` is required."""
        return math.nan

    def compute_float(self, point: Point) -> float:
        """Return the value at `point`, computed with Arb and rounded to a float."""
        return convert_ball_to_float(self.compute_ball(point, 60))

    def __call__(self, arguments: Arguments, digits: object = None) -> Any:
        """Return the value at `arguments` as a float, or as an mpmath number if `digits` is set.

        If any argument is an array, the result is an array of such values.
        """
        arguments = {symbol: arguments[symbol] for symbol in self.parameters}
        if digits is not None:
            digit_count = parse_digit_count(digits)
            return map_points(arguments, lambda point: self._compute_digits(point, digit_count))
        result = evaluate_in_blocks(arguments, self._write_block, self.temporary_count)
        return result if result.ndim else float(result)

    def _compute_digits(self, point: Point, digit_count: int) -> Any:
        """Return the value at `point` with `digit_count` correct digits, within `timeout`."""
        with limit_time(self.timeout):
            return convert_ball_to_precise(self.compute_ball(point, convert_digits_to_bits(digit_count)), digit_count)

    def _write_block(self, block: Block) -> None:
        """Write the values of `block` to its output, with Arb for the elements where float64 gives NaN."""
        block.output[:] = values = self.evaluate_floats(block.columns)
        if math.isnan(np.min(values)):
            for offset in np.flatnonzero(np.isnan(block.output)):
                with limit_time(self.timeout):
                    block.output[offset] = self.compute_float(block.get_point(int(offset)))


class Exponential(Quantity):
    """The exponential of the quantity `log`, such as a tail probability that is computed from its logarithm."""

    def __init__(self, log: Quantity) -> None:
        self.log, self.parameters, self.timeout = log, log.parameters, log.timeout

    @property
    def temporary_count(self) -> int:
        """Return about how many temporary arrays `evaluate_floats` allocates at once."""
        return self.log.temporary_count + 2

    def evaluate_floats(self, columns: Columns) -> Any:
        """Return e^`log` at `columns`. Values below the normal range round up, never to 0."""
        exponents = np.atleast_1d(self.log.evaluate_floats(columns))
        with np.errstate(all="ignore"):
            values = np.exp(np.maximum(exponents, LOG_SMALLEST_NORMAL))
        if (is_small := exponents < LOG_SMALLEST_NORMAL).any():  # These round up.
            values[is_small] = math.ulp(0)
            if (is_subnormal := is_small & (exponents > LOG_UNDERFLOW_THRESHOLD)).any():
                upper = self.log.compute_upper_bounds(select_elements(columns, is_subnormal))
                with np.errstate(all="ignore"):
                    values[is_subnormal] = np.nextafter(np.exp(upper), 1)
        return values

    def evaluate_fast_path(self, keywords: Mapping[str, Any]) -> float:
        """Return e^`log` at the scalar `keywords`; NaN if the general evaluation is required."""
        exponent = self.log.evaluate_fast_path(keywords)
        if abs(exponent) < 708:
            return math.exp(exponent)
        return math.ulp(0) if exponent < LOG_UNDERFLOW_THRESHOLD else math.nan

    def compute_ball(self, point: Point, bits: int) -> arb:
        """Return an enclosure of e^`log` at `point` with `bits` correct bits."""
        with use_precision(64):  # The exponent's integer part requires additional bits.
            magnitude = abs(self.log.compute_ball(point, 8)) + 2
            if magnitude > arb(10) ** MAX_EXPONENT_DIGITS:
                raise InputError(f"the result's exponent has over {MAX_EXPONENT_DIGITS} digits; ask for its logarithm")
            bits += int(magnitude.log_base(2).upper().ceil().unique_fmpz())
        exponent = self.log.compute_ball(point, bits)
        with use_precision(bits + 8):
            return exponent.exp()

    def compute_float(self, point: Point) -> float:
        """Return e^`log` at `point` as a float: infinity on overflow, and the least positive float on underflow."""
        exponent = self.log.compute_ball(point, 72)
        with use_precision(128):
            if abs(exponent) > 1000:
                return math.inf if exponent > 0 else math.ulp(0)
            return convert_ball_to_float(exponent.exp())


def map_points(arguments: Arguments, function: Callable[[Point], object]) -> Any:
    """Return `function` applied to each point of the broadcast `arguments`: an object array, or one object."""
    if not (shape := compute_broadcast_shape(arguments)):
        return function(get_point_at(arguments))
    results = allocate_result(shape, object)
    for index in np.ndindex(shape):
        results[index] = function(get_point_at(arguments, index))
    return results
