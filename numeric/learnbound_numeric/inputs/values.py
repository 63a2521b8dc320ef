"""Validation of number and array arguments against their domains.

Every number is exact: a float represents its shortest decimal representation, so 0.05 is 1/20.
"""

import math
import sys
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from decimal import Decimal
from fractions import Fraction
from numbers import Rational
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from learnbound_derivations.errors import InputError
from learnbound_derivations.expressions.domains import OPEN_UNIT, Domain
from learnbound_derivations.expressions.terms import Symbol
from learnbound_numeric.inputs.number_parser import (
    MAX_BITS,
    NumberFormatError,
    create_magnitude_error,
    format_exact_number,
    parse_fraction,
    truncate_middle,
)

FloatArray: TypeAlias = NDArray[np.float64]
SMALLEST_NORMAL, MAX_FLOAT = sys.float_info.min, sys.float_info.max


@dataclass(frozen=True)
class ArrayArgument:
    """An array argument. Machine numbers are validated one block at a time, while the block is in the CPU cache."""

    name: str
    domain: Domain
    values: NDArray[Any]  # Machine numbers, or Fractions that are already validated

    def convert_to_fraction(self, item: object) -> Fraction:
        """Return the exact value of `item`, an element of `values`; raise `InputError` if it is outside `domain`."""
        return parse_scalar_argument(self.name, item, self.domain)

    def convert_to_floats(self, block: NDArray[Any]) -> FloatArray:
        """Return `block`, a slice of `values`, validated and as a flat float64 array; NaN outside the normal range."""
        if block.dtype == object:
            return np.array([convert_to_normal_float(value) for value in block.flat])
        floats = np.ascontiguousarray(block, dtype=np.float64).reshape(-1)
        if self.domain.whole and block.dtype.kind == "f" and (is_fractional := np.rint(floats) != floats).any():
            self.convert_to_fraction(floats[is_fractional][0])
        low, high = float(floats.min()), float(floats.max())
        for extreme in (low, high):
            if not is_within_domain(extreme, self.domain):
                self.convert_to_fraction(extreme)
        if low < SMALLEST_NORMAL and not self.domain.whole:
            return np.where((np.abs(floats) < SMALLEST_NORMAL) & (floats != 0), np.nan, floats)
        return floats


Argument: TypeAlias = Fraction | ArrayArgument
Arguments: TypeAlias = Mapping[Symbol, Argument]
Point: TypeAlias = Mapping[Symbol, Fraction]


def parse_numeric_argument(name: str, value: object, domain: Domain) -> Argument:
    """Return `value` as a fraction, or as an `ArrayArgument` if it is a list, a Series or an array.

    The numbers must lie in `domain`. `name` is the parameter's name in error messages.
    """
    if isinstance(value, str | bytes | np.generic) or not (isinstance(value, Sequence) or hasattr(value, "__array__")):
        return parse_scalar_argument(name, value, domain)
    values = _convert_to_ndarray(name, value)
    if values.ndim == 0:
        return parse_scalar_argument(name, values[()], domain)
    if values.dtype.kind not in "iuf" or values.dtype.itemsize > 8:
        fractions = [parse_scalar_argument(name, item, domain) for item in values.flat]
        values = np.array(fractions, dtype=object).reshape(values.shape)
    return ArrayArgument(name, domain, values)


def _convert_to_ndarray(name: str, value: object) -> NDArray[Any]:
    """Return `value` as a NumPy array without rounding; raise `InputError` about `name` if it is masked or ragged."""
    if isinstance(value, np.ndarray) and np.any(getattr(value, "mask", False)):
        raise InputError(f"{name} has masked entries; fill or drop them")
    try:
        values = np.asarray(value)
    except ValueError:
        raise InputError(f"{name} is not an array: its rows differ in length") from None
    # In a list of mixed types, NumPy rounds a long integer to a float.
    if isinstance(value, Sequence) and values.dtype.kind == "f" and (np.abs(values) >= np.float64(2**53)).any():
        return values if set(map(type, value)) == {float} else np.array(value, dtype=object)
    return values


def parse_scalar_argument(name: str, value: object, domain: Domain) -> Fraction:
    """Return the single number `value` as a fraction in `domain`, or raise `InputError` about the parameter `name`."""
    try:
        number = _convert_to_fraction(value, domain.whole)
    except NumberFormatError as error:
        cause = str(error) or f"is not a number; it must be {domain}"
        raise InputError(f"{name} = {_format_for_message(value)} {cause}") from None
    if number not in domain:
        is_percentage = domain == OPEN_UNIT and 1 < number < 100
        hint = (
            f"; for {_format_for_message(number)}% write {_format_for_message(number / 100)}" if is_percentage else ""
        )
        if is_percentage and name == "delta" and number > 50:
            hint = f"; for {_format_for_message(number)}% confidence write {_format_for_message(1 - number / 100)}"
        raise InputError(f"{name} = {_format_for_message(number)} must be {domain}{hint}")
    return number


def _convert_to_fraction(value: object, is_integer: bool = False) -> Fraction:
    """Return the exact value of the number or text `value`, or raise `NumberFormatError`.

    `is_integer` tells the text parser that an integer is expected.
    """
    if isinstance(value, bool | np.timedelta64):
        raise NumberFormatError
    if isinstance(value, Rational):
        numerator, denominator = int(value.numerator), int(value.denominator)
        if max(numerator.bit_length(), denominator.bit_length()) > MAX_BITS:
            raise create_magnitude_error()
        return value if isinstance(value, Fraction) else Fraction(numerator, denominator)
    if isinstance(value, float | np.float32 | np.float16) and math.isfinite(value):
        return Fraction(Decimal(repr(float(value))))
    if isinstance(value, float) and value == math.inf:
        raise NumberFormatError('is not finite; write a number beyond float range as text, such as "1e400"')
    if isinstance(value, str):
        return parse_fraction(value, is_integer)
    if isinstance(value, Decimal | np.floating) or hasattr(value, "_mpf_"):
        return parse_fraction(str(value))
    raise NumberFormatError


def _format_for_message(value: object) -> str:
    """Return `value` as one short line for an error message."""
    if isinstance(value, int | Fraction) and not isinstance(value, bool):
        return truncate_middle(format_exact_number(value))
    return truncate_middle(repr(str(value)) if isinstance(value, str) else " ".join(str(value).split()))


def is_within_domain(value: float, domain: Domain) -> bool:
    """Return whether `value` is finite and within the limits of `domain`. Integrality is not checked."""
    low = -math.inf if domain.low is None else domain.low
    high = math.inf if domain.high is None else domain.high
    return math.isfinite(value) and (low < value < high if domain.strict else low <= value <= high)


def convert_to_normal_float(value: Fraction) -> float:
    """Return the float nearest to `value`, or NaN if `value` is nonzero and outside the normal range of float64."""
    try:
        nearest = float(value)
    except OverflowError:
        return math.nan
    return nearest if abs(nearest) >= SMALLEST_NORMAL or not value else math.nan


def compute_broadcast_shape(arguments: Arguments) -> tuple[int, ...]:
    """Return the shape that `arguments` broadcast to; () if all are scalars."""
    arrays = [argument for argument in arguments.values() if isinstance(argument, ArrayArgument)]
    try:
        return np.broadcast_shapes(*(array.values.shape for array in arrays)) if arrays else ()
    except ValueError:
        shapes = ", ".join(f"{array.name} {array.values.shape}" for array in arrays)
        raise InputError(f"the shapes do not broadcast: {shapes}") from None


def get_point_at(arguments: Arguments, index: tuple[Any, ...] = ()) -> dict[Symbol, Fraction]:
    """Return the exact value of each of `arguments` at `index` of their broadcast shape."""
    point = {}
    for symbol, argument in arguments.items():
        if isinstance(argument, ArrayArgument):
            values = argument.values
            array_index = tuple(i % size for i, size in zip(index[-values.ndim :], values.shape, strict=True))
            argument = argument.convert_to_fraction(values[array_index])
        point[symbol] = argument
    return point


def count_point_bits(point: Point) -> int:
    """Return the total bit length of the numerators and denominators in `point`, all of which may cancel."""
    return sum(value.numerator.bit_length() + value.denominator.bit_length() for value in point.values())


def format_point(point: Point) -> str:
    """Return `point` as text for a message, such as "N = 100, delta = 0.05"."""
    return ", ".join(f"{symbol.name} = {_format_for_message(value)}" for symbol, value in point.items())
