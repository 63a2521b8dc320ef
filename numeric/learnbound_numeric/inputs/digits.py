"""Conversion of Arb balls to floats, and to mpmath numbers with a requested count of correct digits."""

from __future__ import annotations

import math
from typing import Any

import mpmath
from flint import arb

from learnbound_derivations.expressions.domains import Domain
from learnbound_derivations.intervals import use_precision
from learnbound_numeric.inputs.format_spec import format_decimal
from learnbound_numeric.inputs.values import MAX_FLOAT, SMALLEST_NORMAL, parse_scalar_argument

MAX_DIGITS = 10_000
GUARD_DIGITS = 15  # Digits that are stored in addition to the printed ones


class PreciseFloat(mpmath.mpf):
    """An mpmath number that prints a fixed count of digits, independent of mpmath's global precision."""

    _text: str

    def __str__(self) -> str:
        return self._text

    def __repr__(self) -> str:
        return f"mpf('{self}')"

    def __format__(self, specification: str) -> str:
        if not mpmath.isfinite(self):
            return format(float(self), specification)
        # Rounding the printed digits would round twice, so this uses the guard bits too.
        digit_count = len(self._text.partition("e")[0].replace(".", "").lstrip("-0")) + GUARD_DIGITS
        return format_decimal(self._text, str(convert_mpf_to_precise(self, digit_count)), specification)

    def __reduce__(self) -> tuple[Any, ...]:
        return _create_precise_float, (self._mpf_, self._text)


def _create_precise_float(mpf_tuple: tuple[int, ...], text: str) -> PreciseFloat:
    """Return the number whose raw mpmath value is `mpf_tuple` and which prints as `text`."""
    number = object.__new__(PreciseFloat)
    number._mpf_, number._text = mpf_tuple, text
    return number


def parse_digit_count(digits: object) -> int:
    """Return the caller's `digits` as an integer from 1 to `MAX_DIGITS`, or raise `InputError`."""
    return int(parse_scalar_argument("digits", digits, Domain(1, MAX_DIGITS, whole=True)))


def convert_digits_to_bits(digits: int) -> int:
    """Return the precision in bits for a result with `digits` decimal digits, including guard bits."""
    return math.ceil(digits * math.log2(10)) + 64  # The guard bits determine the rounding of the last digit.


def convert_ball_to_precise(ball: arb, digits: int) -> PreciseFloat:
    """Return the midpoint of `ball` as a number that prints `digits` digits; infinity if `ball` is not finite."""
    if not ball.is_finite():
        return _create_precise_float(mpmath.libmp.finf, "inf")
    mantissa, exponent = map(int, ball.mid().man_exp())
    with use_precision(convert_digits_to_bits(digits)):
        text = ball.mid().str(digits, radius=False).replace("e+", "e")
    return _create_precise_float(
        mpmath.libmp.from_man_exp(mantissa, exponent, convert_digits_to_bits(digits), "n"), text
    )


def convert_mpf_to_precise(value: Any, digits: int) -> PreciseFloat:
    """Return the mpmath number `value` as a number that prints `digits` digits."""
    with use_precision(convert_digits_to_bits(digits)):
        return convert_ball_to_precise(arb(value), digits)


def convert_ball_to_float(ball: arb) -> float:
    """Return the float nearest to `ball`; a positive value below the normal range rounds up, never to 0."""
    with use_precision(128):
        if ball > MAX_FLOAT:
            return math.inf
        nearest = float(ball)
        if ball > 0 and nearest < SMALLEST_NORMAL and not ball <= nearest:
            return math.nextafter(nearest, math.inf)
        return nearest
