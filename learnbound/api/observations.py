"""Helpers for the tables of bounds: parsing of list arguments and error counts, and parameter summaries for titles."""

import math
from collections.abc import Mapping
from fractions import Fraction

import numpy as np

from learnbound_derivations.catalogue.growth import Growth
from learnbound_derivations.errors import InputError
from learnbound_derivations.expressions.domains import NATURAL, UNIT, Domain
from learnbound_numeric.inputs.digits import convert_digits_to_bits
from learnbound_numeric.inputs.number_parser import format_exact_number, truncate_middle
from learnbound_numeric.inputs.values import ArrayArgument, parse_numeric_argument

MAX_ROWS = 10_000
TEXT_DIGITS = 6  # Default for text, Markdown and LaTeX tables
DATA_DIGITS = 17  # Default for CSV and JSON


def parse_number_list(name: str, value: object, domain: Domain, length: int | None = None) -> list[Fraction]:
    """Return the argument `name`, a number or flat list `value` in `domain`, as a list of fractions.

    If `length` is set, a single number is repeated `length` times, and a list of another length is an error.
    """
    argument = parse_numeric_argument(name, value, domain)
    if not isinstance(argument, ArrayArgument):
        return [argument] * (length or 1)
    if argument.values.ndim != 1 or not 0 < argument.values.size <= MAX_ROWS:
        raise InputError(f"{name} must be one number, or a flat list of 1 to {MAX_ROWS}")
    values = list(map(argument.convert_to_fraction, argument.values))
    if length is None or len(values) == length:
        return values
    if len(values) != 1:
        raise InputError(f"{name} has {len(values)} values, expected {length}")
    return values * length


def parse_error_counts(errors: object, error_rate: object, sizes: list[Fraction]) -> list[Fraction] | None:
    """Return an error count for each of `sizes` from `errors` or `error_rate`, or None if both are None.

    A non-integer rate * n is rounded up, unless it is within float rounding error of an integer.
    """
    if errors is not None and error_rate is not None:
        raise InputError("pass only one of errors and error_rate")
    if error_rate is None:
        return None if errors is None else parse_number_list("errors", errors, NATURAL, len(sizes))
    counts = (
        rate * n for rate, n in zip(parse_number_list("error_rate", error_rate, UNIT, len(sizes)), sizes, strict=True)
    )
    return [
        Fraction(round(k) if abs(k - round(k)) * 10**14 < min(k, Fraction(10**12)) else math.ceil(k)) for k in counts
    ]


def require_scalars(keywords: Mapping[str, object]) -> None:
    """Raise InputError if any value in `keywords` is a sequence or an array."""
    for name, value in keywords.items():
        if isinstance(value, list | tuple | range) or np.ndim(value):  # type: ignore[arg-type]
            raise InputError(f"{name} must be a single number, not a list")


def compute_ranking_bits(digits: int | None, n: Fraction) -> int:
    """Return the precision in bits that prints `digits` digits and separates bounds that differ by only 1/`n`."""
    return convert_digits_to_bits(digits or DATA_DIGITS) + min(n.numerator.bit_length(), 4000)


def format_parameter_summary(values: Mapping[str, Fraction], growth: Growth | None) -> str:
    """Return `values` and `growth` as text for a title, such as "d = 50, delta = 0.05, growth sauer"."""
    assignments = [f"{name} = {truncate_middle(format_exact_number(value))}" for name, value in values.items()]
    return ", ".join([*assignments, format_growth_label(growth)] if growth else assignments)


def format_growth_label(growth: Growth) -> str:
    """Return "growth NAME", followed by "(not a bound)" if `growth` is only an approximation."""
    return f"growth {growth.name}" if growth.is_bound else f"growth {growth.name} (not a bound)"
