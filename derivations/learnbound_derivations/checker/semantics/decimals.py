"""The precision to which a decimal number is written."""

from dataclasses import dataclass
from fractions import Fraction


@dataclass(frozen=True)
class DecimalPrecision:
    """The significant digits of a decimal literal, and the place value of the last one."""

    digits: str  # Without the point, the exponent and leading zeros
    unit: Fraction  # The place value of the last digit
    placeholder_zero_count: int  # Trailing zeros that may not be significant: 2 in 1500, and 0 in 1.500


def parse_precision(literal: str) -> DecimalPrecision:
    """Return the precision of the unsigned number `literal`: for "2.50e-3", the digits "250" and the unit 1/100000."""
    mantissa, _, exponent = literal.lower().partition("e")
    integer_digits, _, fraction_digits = mantissa.partition(".")
    digits = (integer_digits + fraction_digits).lstrip("0")
    unit = Fraction(10) ** (int(exponent or 0) - len(fraction_digits))
    return DecimalPrecision(digits, unit, 0 if fraction_digits else len(digits) - len(digits.rstrip("0")))
