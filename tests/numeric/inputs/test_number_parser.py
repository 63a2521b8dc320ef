from fractions import Fraction

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from learnbound_derivations.errors import InputError
from learnbound_derivations.expressions.domains import COUNT, REAL
from learnbound_numeric.inputs.number_parser import format_exact_number, parse_fraction
from learnbound_numeric.inputs.values import parse_scalar_argument

deterministic_settings = settings(derandomize=True, database=None, deadline=None, max_examples=300)


@pytest.mark.parametrize(
    "text",
    ["10000", " 10,000 ", "10_000", "10 000", "10'000", "1e4", "1E+4", "10^4", "10**4", "10^{4}", "0.1e5", "+1e4",
     "10000.0", "2*5000", "20000/2", "1x10^4", "1 \N{MULTIPLICATION SIGN} 10^4", "10^2^2"],
)  # fmt: skip
def test_integer_notations_are_parsed(text):
    assert parse_scalar_argument("n", text, COUNT) == 10_000


@pytest.mark.parametrize(
    "text", ["0.05", ".05", "5%", "5 %", "1/20", "5e-2", "5*10^-2", "5*10^(-2)", "1-0.95", "20^-1"]
)
def test_fraction_notations_are_parsed(text):
    assert parse_scalar_argument("x", text, REAL) == Fraction(1, 20)


def test_power_has_higher_precedence_than_sign():
    assert parse_fraction("-2^2") == -4


@pytest.mark.parametrize(
    ("text", "domain", "expected_message"),
    [
        *((text, REAL, "ambiguous") for text in ("0,05", "0,050", "1,500", "1,2")),
        *((text, COUNT, "ambiguous") for text in ("10.000", "10,00", "1,0000")),
        *(
            (text, REAL, "not a number")
            for text in ("", "e", "1e", "inf", "1__0", "1.2.3", "0x1f", "0x10", "1 2", "2(3)")
        ),
        *((text, REAL, "past the limit") for text in ("9^9^9", "1e1000001", "1e-" + "9" * 50, "1e999999*1e999999")),
        ("500%", COUNT, "not a number"),
        ("5.1^-510000", REAL, "significant digits"),
        ("1/0", REAL, "divides by zero"),
        ("2^0.5", REAL, "integer exponent"),
        ("1^" * 5000 + "1", REAL, "too long"),
    ],
    ids=lambda value: str(value)[:20],
)
def test_invalid_text_raises_input_error(text, domain, expected_message):
    with pytest.raises(InputError, match=expected_message):
        parse_scalar_argument("x", text, domain)


@deterministic_settings
@given(st.fractions() | st.builds(lambda m, e: m * Fraction(10) ** e, st.integers(), st.integers(-400, 400)))
def test_format_and_parse_round_trip(value):
    assert parse_fraction(format_exact_number(value)) == value


@deterministic_settings
@given(st.text("0129.,e-+*/^%_ (){}x\n\N{SUPERSCRIPT TWO}", max_size=9) | st.text(max_size=5))
def test_arbitrary_text_is_parsed_or_raises_single_line_error(text):
    try:
        value = parse_scalar_argument("x", text, REAL)
    except InputError as error:
        assert "\n" not in str(error)
    else:
        assert not text.strip().replace(".", "", 1).isdigit() or value == Fraction(text)
