"""Python's format specifications for floats, applied to a decimal number of any length and any exponent."""

import re
from decimal import ROUND_HALF_EVEN, Context, Decimal, localcontext

from flint import fmpz

MAX_FIXED_EXPONENT = 10**6  # The largest decimal exponent that fixed-point notation accepts
SPECIFICATION_PATTERN = re.compile(
    r"(?s)((?P<fill>.)?(?P<align>[<>=^]))?(?P<sign>[-+ ]?z?)(?P<alternate>#?)(?P<zero>0?)(?P<width>\d*)"
    r"(?P<grouping>[,_]?)(\.(?P<precision>\d+))?(?P<type>[eEfFgGn%]?)"
)


def format_decimal(text: str, longer_text: str, specification: str) -> str:
    """Return the finite decimal number `text`, formatted by `specification` as a float would be.

    If `specification` sets a type or a precision, `longer_text` (the same number with more digits) is rounded instead.
    """
    if (fields := SPECIFICATION_PATTERN.fullmatch(specification)) is None:
        raise ValueError(f"invalid format specification {specification!r} for a real number")
    if fields["type"] or fields["precision"]:
        with localcontext(Context(prec=len(longer_text), rounding=ROUND_HALF_EVEN, Emin=-(10**7), Emax=10**7)):
            text = _round_text(longer_text, fields["type"], int(fields["precision"] or 6), bool(fields["alternate"]))
    digits = text.removeprefix("-")
    is_negative = digits != text and not ("z" in fields["sign"] and not re.search("[1-9]", digits))
    sign = "-" if is_negative else fields["sign"].strip("-z")
    if fields["grouping"]:
        digits = re.sub(
            r"^\d+", lambda integer_part: f"{Decimal(integer_part[0]):,}".replace(",", fields["grouping"]), digits
        )
    fill, width = fields["fill"] or fields["zero"] or " ", int(fields["width"] or 0)
    align = fields["align"] or ("=" if fields["zero"] else ">")
    if align == "=":
        return sign + digits.rjust(width - len(sign), fill)
    return format(sign + digits, f"{fill}{align}{width or ''}")


def _round_text(text: str, format_type: str, precision: int, keep_trailing_zeros: bool) -> str:
    """Return the decimal number `text` rounded to `precision` in `format_type` (such as "e"), without padding.

    `keep_trailing_zeros` applies to the general formats. Raise `ValueError` for a fixed format past MAX_FIXED_EXPONENT.
    """
    mantissa_text, _, exponent_text = text.partition("e")
    mantissa, exponent = Decimal(mantissa_text), fmpz(exponent_text or 0)
    if format_type in ("f", "F", "%"):
        if exponent > MAX_FIXED_EXPONENT:
            raise ValueError(f"the number is too large for the format type {format_type!r}; use 'e'")
        return format(mantissa.scaleb(int(max(exponent, -2 * MAX_FIXED_EXPONENT))), f".{precision}{format_type}")
    is_general = format_type not in ("e", "E")
    decimals = max(precision - 1, 0) if is_general else precision
    digits, shift = format(mantissa, f".{decimals}e").split("e")
    exponent = exponent + int(shift) if mantissa else fmpz(0)
    suffix = ("E" if format_type.isupper() else "e") + ("-" if exponent < 0 else "+") + str(abs(exponent)).zfill(2)
    if is_general and -4 <= exponent <= decimals:
        digits, suffix = format(Decimal(digits).scaleb(int(exponent)), "f"), ""
    if is_general and not keep_trailing_zeros and "." in digits:
        digits = digits.rstrip("0").removesuffix(".")
    return digits + suffix
