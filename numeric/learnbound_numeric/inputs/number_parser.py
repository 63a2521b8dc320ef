"""Conversion between number literals and exact fractions. No text is executed."""

import math
import re
from fractions import Fraction

from flint import fmpq, fmpz

MAX_EXPONENT = 10**6  # Numbers lie between 10^-MAX_EXPONENT and 10^MAX_EXPONENT.
MAX_BITS = math.ceil(MAX_EXPONENT * math.log2(10))
MAX_OPERATORS = 20

DECIMAL_PATTERN = re.compile(r"(?=\.?\d)(\d*)\.?(\d*)(?:e([+-]?\d+))?", re.ASCII)
GROUPED_DIGITS_PATTERN = re.compile(r"[1-9]\d{0,2}([, '])\d{3}(\1\d{3})*(\.\d*)?", re.ASCII)
UNICODE_TO_ASCII = str.maketrans(
    "\N{MINUS SIGN}\N{MULTIPLICATION SIGN}\N{MIDDLE DOT}\N{NO-BREAK SPACE}\N{NARROW NO-BREAK SPACE}\N{THIN SPACE}",
    "-**   ",
)


class NumberFormatError(Exception):
    """An invalid number. The message completes "n = '...' ...", and is empty if the value is not numeric at all."""


def create_magnitude_error() -> NumberFormatError:
    """Return the error for a number whose decimal exponent exceeds `MAX_EXPONENT` in magnitude."""
    return NumberFormatError(f"is past the limit: numbers lie between 1e-{MAX_EXPONENT} and 1e{MAX_EXPONENT}")


def parse_fraction(text: str, is_integer: bool = False) -> Fraction:
    """Return the exact value of `text`, such as 0.05, 5%, 1/20, 1e6, 10^6, 2*10^6, 10,000, 10_000 or 1-1e-9.

    If `is_integer`, an integer is expected: a comma may separate thousands, and a percentage is invalid. Raise
    `NumberFormatError` for invalid text.
    """
    text = re.sub(r"x(?= *10\^)", "*", text.lower().replace("**", "^")).translate(UNICODE_TO_ASCII).strip()
    if len(text) > 2 * MAX_EXPONENT or sum(map(text.count, "*/^")) > MAX_OPERATORS:
        raise NumberFormatError("is too long")
    text = _remove_digit_separators(text, is_integer)
    if complement := re.match(r"1\s*-", text):
        value = 1 - _parse_product(text[complement.end() :])
    elif text.endswith("%") and not is_integer:
        value = _parse_product(text[:-1]) / 100
    else:
        value = _parse_product(text)
    if min(value.p.bit_length(), value.q.bit_length()) > MAX_BITS // 10:  # Fraction's gcd is quadratic.
        raise NumberFormatError(f"has more than {MAX_EXPONENT // 10} significant digits")
    return Fraction(int(value.p), int(value.q))


def _remove_digit_separators(text: str, is_integer: bool) -> str:
    """Return `text` without thousands separators; raise `NumberFormatError` if one could be a decimal mark."""
    if is_integer and re.fullmatch(r"[1-9]\d{0,2}\.000", text):
        raise NumberFormatError(f"is ambiguous: write {text[:-4]} or {text.replace('.', '')}")
    if (grouped := GROUPED_DIGITS_PATTERN.fullmatch(text)) and (
        is_integer or grouped[1] != "," or grouped[2] or grouped[3]
    ):
        return text.replace(grouped[1], "")
    if re.search(r"\d,\d", text):
        raise NumberFormatError("is ambiguous: write one number, with a point for decimals and no comma")
    return re.sub(r"(?<=\d)_(?=\d)", "", text)


def _parse_product(text: str) -> fmpq:
    """Return the value of `text`, a sequence of powers joined by `*` and `/`."""
    parts = ["*", *re.split("([*/])", text)]
    value = fmpq(1)
    for operator, factor in zip(parts[::2], map(_parse_power, parts[1::2]), strict=True):
        value = _compute_checked_power(value * _compute_checked_power(factor, 1 if operator == "*" else -1), 1)
    return value


def _parse_power(text: str) -> fmpq:
    """Return the value of `text`, a signed decimal with an optional integer exponent after `^`."""
    text = text.strip()
    if text[:1] + text[-1:] in ("()", "{}"):
        text = text[1:-1].strip()
    sign = -1 if text.startswith("-") else 1
    base, caret, exponent_text = (text[1:] if text.startswith(("+", "-")) else text).partition("^")
    exponent = _parse_power(exponent_text) if caret else fmpq(1)
    if exponent.q != 1:
        raise NumberFormatError("needs an integer exponent")
    return sign * _compute_checked_power(_parse_decimal(base.strip()), exponent.p)


def _parse_decimal(text: str) -> fmpq:
    """Return the value of `text`, an unsigned decimal such as 1.5 or 2e-3."""
    if not (match := DECIMAL_PATTERN.fullmatch(text)):
        raise NumberFormatError
    exponent = fmpz((match[3] or "0").removeprefix("+")) - len(match[2])
    return fmpz(match[1] + match[2]) * _compute_checked_power(fmpq(10), exponent)


def _compute_checked_power(base: fmpq, exponent: fmpz | int) -> fmpq:
    """Return `base ** exponent`; raise `NumberFormatError` if that divides by zero or exceeds `MAX_BITS`."""
    if base == 0 and exponent < 0:
        raise NumberFormatError("divides by zero")
    height = int(max(abs(base.p), base.q))
    if abs(exponent) > MAX_BITS or abs(int(exponent)) * math.log2(height) > MAX_BITS:
        raise create_magnitude_error()
    return base ** int(exponent)


def format_exact_number(value: Fraction | int) -> str:
    """Return `value` as exact text, in decimal if its expansion is finite: 1000, 0.05, 1e300, 2.5e-400, 1/3."""
    numerator, denominator = (
        fmpz(abs(value.numerator)),
        fmpz(value.denominator),
    )  # Python's str() refuses long integers.
    sign = "-" if value < 0 else ""
    decimal_places = denominator.bit_length()
    scaled, remainder = divmod(numerator * fmpz(10) ** decimal_places, denominator)
    if remainder or not numerator:
        return f"{sign}{numerator}/{denominator}" if numerator else "0"
    digits = str(scaled)
    exponent, digits = len(digits) - decimal_places - 1, digits.rstrip("0")
    if not -5 < exponent < len(digits) + 8:
        return f"{sign}{digits[0]}.{digits[1:]}".removesuffix(".") + f"e{exponent}"
    digits = "0" * max(-exponent, 0) + digits.ljust(exponent + 1, "0")
    point_index = max(exponent, 0) + 1
    return f"{sign}{digits[:point_index]}.{digits[point_index:]}".removesuffix(".")


def truncate_middle(text: str) -> str:
    """Return `text`, with its middle replaced by "..." if it is longer than 50 characters."""
    return text if len(text) <= 50 else f"{text[:25]}...{text[-15:]}"
