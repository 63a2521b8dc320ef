"""Binding of keyword arguments to the parameters of a formula."""

from collections.abc import Iterable, Mapping
from decimal import Context, Decimal
from fractions import Fraction
from typing import Any

import numpy as np
from numpy.typing import NDArray

from learnbound_derivations.catalogue.symbols import PARAMETERS, d, delta
from learnbound_derivations.errors import InputError, make_unknown_name_error
from learnbound_derivations.expressions.domains import COUNT, OPEN_UNIT
from learnbound_derivations.expressions.terms import Symbol
from learnbound_numeric.inputs.values import (
    Argument,
    ArrayArgument,
    FloatArray,
    convert_to_normal_float,
    parse_numeric_argument,
)

DECIMAL_CONTEXT = Context(prec=40)  # The caller may have lowered the precision of the global context.
KEYWORD_BY_SYMBOL_NAME = {symbol.name: keyword for keyword, symbol in PARAMETERS.items()}
ALTERNATIVE_KEYWORDS = {"break_point": d, "confidence": delta}
PARAMETER_DESCRIPTIONS = {
    "n": "n, the sample size",
    "d": "d, the VC dimension (or break_point, or a hypothesis class as growth)",
    "hypotheses": "hypotheses, the number M of hypotheses",
    "epsilon": "epsilon, the tolerance",
    "delta": "delta, the failure probability (or confidence)",
}


def get_parameter_keyword(symbol: Symbol) -> str:
    """Return the keyword by which callers pass `symbol`, such as "n" for N."""
    return KEYWORD_BY_SYMBOL_NAME.get(symbol.name, symbol.name)


def bind_arguments(
    formula_name: str, parameters: Iterable[Symbol], keywords: Mapping[str, object]
) -> dict[Symbol, Argument]:
    """Return the validated argument for each of `parameters`, from `keywords`. A value of None counts as omitted.

    Raise `InputError` for a missing, unexpected, duplicate or invalid argument; messages refer to `formula_name`.
    """
    required = {get_parameter_keyword(symbol): symbol for symbol in parameters}
    accepted = required | {
        keyword: symbol for keyword, symbol in ALTERNATIVE_KEYWORDS.items() if symbol in required.values()
    }
    arguments: dict[Symbol, Argument] = {}
    for keyword, value in keywords.items():
        if value is None:
            continue
        if keyword not in accepted:
            if keyword in PARAMETERS or keyword in ALTERNATIVE_KEYWORDS:
                raise InputError(f"{formula_name} takes no {keyword}, only {', '.join(required)}")
            raise make_unknown_name_error("parameter", keyword, accepted)
        if (symbol := accepted[keyword]) in arguments:
            raise InputError(f"give only one of {' and '.join(k for k in accepted if accepted[k] == symbol)}")
        arguments[symbol] = (
            parse_numeric_argument(keyword, value, symbol.domain)
            if keyword in required
            else _parse_alternative_argument(keyword, value)
        )
    for keyword, symbol in required.items():
        if symbol not in arguments:
            raise InputError(f"{formula_name} needs {PARAMETER_DESCRIPTIONS.get(keyword, keyword)}")
    return {symbol: arguments[symbol] for symbol in required.values()}


class BreakPointArray(ArrayArgument):
    """An array of break points, whose elements convert to the VC dimension d = break_point - 1."""

    def convert_to_fraction(self, item: object) -> Fraction:
        """Return the exact VC dimension for the break point `item`."""
        return super().convert_to_fraction(item) - 1

    def convert_to_floats(self, block: NDArray[Any]) -> FloatArray:
        """Return the VC dimensions for the break points in `block`, as a flat float64 array."""
        return super().convert_to_floats(block) - 1


class ConfidenceArray(ArrayArgument):
    """An array of confidences, whose elements convert to delta = 1 - confidence.

    The subtraction is decimal: in float64, 1 - 0.999999 would be wrong from its tenth digit on.
    """

    def convert_to_fraction(self, item: object) -> Fraction:
        """Return the exact delta for the confidence `item`."""
        return 1 - super().convert_to_fraction(item)

    def convert_to_floats(self, block: NDArray[Any]) -> FloatArray:
        """Return the deltas for the confidences in `block`, as a flat float64 array."""
        floats = super().convert_to_floats(block)
        if block.dtype == object:
            return np.array([convert_to_normal_float(1 - value) for value in block.flat])
        deltas = np.round(1 - floats, 15)  # Exact, if the confidence has at most 15 decimal places
        has_more_digits = np.round(floats, 15) != floats
        deltas[has_more_digits] = [
            float(DECIMAL_CONTEXT.subtract(1, Decimal(repr(value)))) for value in floats[has_more_digits].tolist()
        ]
        return deltas


def _parse_alternative_argument(keyword: str, value: object) -> Argument:
    """Return d if `keyword` is "break_point", or delta if it is "confidence", from the caller's `value`."""
    is_break_point = keyword == "break_point"
    argument = parse_numeric_argument(keyword, value, COUNT if is_break_point else OPEN_UNIT)
    if isinstance(argument, Fraction):
        return argument - 1 if is_break_point else 1 - argument
    return (BreakPointArray if is_break_point else ConfidenceArray)(keyword, argument.domain, argument.values)
