"""An exact upper bound on a value, and conversions that round it up so that it remains an upper bound."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass
from fractions import Fraction
from typing import Any

from flint import arb, fmpq

from learnbound_derivations.intervals import use_precision
from learnbound_numeric.inputs.digits import PreciseFloat, convert_ball_to_precise, convert_digits_to_bits
from learnbound_numeric.inputs.number_parser import format_exact_number
from learnbound_numeric.inputs.values import MAX_FLOAT


@dataclass(frozen=True)
class UpperBound:
    """A rational number, or infinity, at or just above a bound's true value."""

    exact: Any  # An fmpq, or None for infinity

    @staticmethod
    def from_ball(ball: arb, bits: int) -> UpperBound:
        """Return the upper endpoint of `ball`, rounded up at slightly more than `bits` bits; infinity if not finite."""
        if not ball.is_finite():
            return UpperBound(None)
        with use_precision(bits + 16):
            mantissa, exponent = ball.upper().man_exp()
        return UpperBound(mantissa * fmpq(2) ** int(exponent))

    @property
    def is_vacuous(self) -> bool:
        """Return whether the number is at least 1, so that it does not constrain an error rate."""
        return self.exact is None or bool(self.exact >= 1)

    def clamp_to(self, max_value: float) -> UpperBound:
        """Return the minimum of this number and `max_value`, which must be 1 or infinity."""
        return UpperBound(fmpq(1)) if max_value == 1 and self.is_vacuous else self

    def subtract_amount(self, amount: Fraction) -> UpperBound:
        """Return this number minus `amount`, exactly."""
        return self if self.exact is None else UpperBound(self.exact - fmpq(amount.numerator, amount.denominator))

    def to_float(self) -> float:
        """Return a float such that both it and its shortest decimal representation are at or above this number."""
        if self.exact is None or self.exact >= int(MAX_FLOAT):
            return math.inf
        nearest = int(self.exact.p) / int(self.exact.q)
        return nearest if self.exact in (0, 1) else math.nextafter(nearest, math.inf)

    def to_precise(self, digits: int) -> PreciseFloat:
        """Return an mpmath number that is rounded up, but prints the nearest `digits` digits, as for any bound."""
        with use_precision(convert_digits_to_bits(digits)):
            return convert_ball_to_precise(arb("inf") if self.exact is None else arb(self.exact).upper(), digits)

    def format_rounded_up(self, digits: int) -> str:
        """Return this number as decimal text, rounded up to at most `digits` significant digits."""
        if self.exact is None or self.exact == 0:
            return "0" if self.exact == 0 else "inf"
        with use_precision(convert_digits_to_bits(digits)):
            exponent = int(arb(abs(self.exact)).log_base(10).mid().floor().unique_fmpz())
        unit = fmpq(10) ** (exponent + 1 - digits)
        rounded = (self.exact / unit).ceil() * unit
        return format_exact_number(Fraction(int(rounded.p), int(rounded.q)))


def flag_minima(values: Sequence[UpperBound], bits: int) -> list[bool]:
    """Return, for each of `values`, whether it is the minimum to within `bits` bits of accuracy. Infinity never is."""
    finite_values = [value.exact for value in values if value.exact is not None]
    limit = min(finite_values, default=0) * (1 + fmpq(2) ** (8 - bits))
    return [value.exact is not None and bool(value.exact <= limit) for value in values]
