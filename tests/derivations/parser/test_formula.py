"""Parsing a single formula to a term, and the round trip through the printers."""

import random
import re

import pytest
import sympy as sp

from learnbound_derivations.catalogue.symbols import N, d, delta, epsilon, m
from learnbound_derivations.errors import InputError
from learnbound_derivations.expressions.notation import binomial, eq, exp, lambert, ln, op, pi, sin, sqrt, summation
from learnbound_derivations.expressions.sympy_conversion import to_sympy
from learnbound_derivations.expressions.terms import Symbol, as_term
from learnbound_derivations.parser import parse_formula
from learnbound_derivations.printing import format_as_latex

a, b, x, a0, a1 = map(Symbol, ("a", "b", "x", "a0", "a1"))
DECLARATIONS = (N, d, delta, epsilon, m)


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("sin(pi*x)", sin(pi * x)),
        (r"\sin \pi x", sin(pi * x)),
        ("sin(πx)²", sin(pi * x) ** 2),
        ("x**2", x**2),
        ("-x^10", -(x**10)),
        ("2^3^x", 2 ** (3**x)),
        ("x^-1.5", x**-1.5),
        ("e^-x^2", exp(-(x**2))),
        ("log10(x + 2)", ln(x + 2) / ln(10)),
        ("ax+b", a * x + b),
        ("a0 + a1*x", a0 + a1 * x),
        ("a(x+1)^2", a * (x + 1) ** 2),
        ("1e-3 x", x / 1000),
        ("1/2*x", x / 2),
        ("|x|*|a - |b||", abs(x) * abs(a - abs(b))),
        ("sqrt(16/N ln(2 m(N)/sqrt(delta)))", sqrt(16 / N * ln(2 * m(N) / sqrt(delta)))),
        (r"\delta = 2e^{-2\epsilon^2 N}", eq(delta, 2 * exp(-2 * epsilon**2 * N))),
        (r"\frac12x + \frac 8 N", x / 2 + 8 / N),
        (r"4m_{\mathcal H}(2N) \leq N^{d_{\rm vc}}", 4 * m(2 * N) <= N**d),
        ("1/eps (ln(N) + ln(1/delta))", (ln(N) + ln(1 / delta)) / epsilon),
        ("a/b^2 (x + 1)^2", a * (x + 1) ** 2 / b**2),
        ("a/(b (x + 1))", a / (b * (x + 1))),
        ("1/2 (x + 1)", (x + 1) / 2),
        ("1/(2N) x", x / (2 * N)),
        ("a/b ln(x)^2", a * ln(x) ** 2 / b),
        ("1/m(N + 1)", 1 / m(N + 1)),
        (r"8/N \ln(4/\delta) + \ln 2N", 8 * ln(4 / delta) / N + ln(2 * N)),
        (r"\Gamma(5+1)", as_term(120)),
        ("Gamma(4) + C(5, 2)", as_term(16)),
        ("W_{-1}(-x)", lambert(-x)),
        ("√10", sqrt(10)),
        (r"{N \choose 2} + 21,193", binomial(N, 2) + 21193),
    ],
)
def test_formula_parses_to_expected_term(text, expected):
    assert to_sympy(parse_formula(text, DECLARATIONS)) == to_sympy(expected)


def test_summation_scope_covers_terms_that_use_its_index():
    total = to_sympy(parse_formula(r"\sum_{i=1}^3 i + i^2 + 100"))
    assert total.doit() == sp.Integer(120)
    assert parse_formula(r"\sum_{i=0}^d 1", DECLARATIONS).args[2:] == summation(1, x, 0, d).args[2:]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("x + * 2", "character 5"),
        ("sin(x", r"expected '\)'"),
        ("", "unexpected end of formula: expected an operand"),
        ("gamma(x)", "unknown function 'gamma'"),
        ("exp2(x)", "unknown function 'exp2'"),
        ("x.5", "character 3"),
        ("x % 1", "percentage"),
        (r"x \pm 1", "not supported"),
        ("1/2x", "add brackets"),
        ("__import__('os')", "character 1"),
        (r"\input{x}", "not supported"),
        ("(" * 500 + "x" + ")" * 500, "nested"),
        ("x" + "/x" * 500, "nested"),
        ("x" + "^x" * 500, "nested"),
        ("x+" * 20000, "more than"),
        ("1e999999999", "digits"),
    ],
    ids=lambda value: value[:20],
)
def test_invalid_formula_error_names_the_cause(text, cause):
    with pytest.raises(InputError, match=cause):
        parse_formula(text)


@pytest.mark.parametrize(
    ("text", "alternatives"),
    [
        ("a/b(x + 1)", "a/(b * (x + 1)) or (a/b) (x + 1)"),
        ("a / b (x + 1)", "a/(b * (x + 1)) or (a/b) (x + 1)"),
        (r"1/\epsilon \left(x + 1\right)", "1/(epsilon * (x + 1)) or (1/epsilon) (x + 1)"),
        ("x^2/2 (a + x/3)", "x^2/(2 (a + x/3)) or (x^2/2) (a + x/3)"),
        ("1/2 x", "1/(2x) or (1/2) x"),
        ("a/b x/d", "a/(b x) or (a/b) x"),
        (r"1/2\sqrt{N}", "(1/2) sqrt(N) or 1/(2 sqrt(N))"),
        (r"1/N\log N", "(1/N) ln(N) or 1/(N ln(N))"),
        ("ln N (a + b)", "ln(N * (a + b)) or ln(N) (a + b)"),
        (r"\ln\left(\frac{N}{d}\right)^d", "ln(N/d)^d or ln((N/d)^d)"),
        ("e^-2N", "c^(a b) or (c^a) b"),
    ],
)
def test_ambiguous_formula_shows_both_bracketings(text, alternatives):
    with pytest.raises(InputError, match=re.escape(alternatives)):
        parse_formula(text, DECLARATIONS)


@pytest.mark.parametrize("name", ["cot", "asin", r"\arccos", "atanh", "erf", "Ln", "log1p", "gamma", r"\Phi", "H"])
def test_function_name_is_not_read_as_a_variable(name):
    with pytest.raises(InputError, match="unknown function"):
        parse_formula(f"2 {name}(x + 1)")


@pytest.mark.parametrize("print_term", [str, format_as_latex])
def test_print_and_parse_round_trip_preserves_value(print_term):
    rng, leaves = random.Random(0), (N, epsilon, a, as_term(2), as_term(0.5))

    def build_term(depth):
        if depth == 0 or rng.random() < 0.15:
            return rng.choice(leaves)
        kind = rng.choice(["add", "mul", "mul", "div", "div", "ln", "sqrt", "neg"])
        return op(kind, *(build_term(depth - 1) for _ in range(2 if kind in ("add", "mul", "div") else 1)))

    values = {to_sympy(N): 7, to_sympy(epsilon): 0.3, to_sympy(a): 1.7}
    for term in (build_term(3) for _ in range(150)):
        expected, actual = to_sympy(term), to_sympy(parse_formula(print_term(term), DECLARATIONS))
        assert actual == expected or complex(actual.subs(values)) == pytest.approx(complex(expected.subs(values)))


def test_command_in_text_argument_is_not_emitted_in_latex():
    assert "write" not in format_as_latex(parse_formula(r"\text{ab\write18 %}"))


@pytest.mark.parametrize("text", ["N^1/2", "N^-1/2", "(a/N)^1/3", "2 e^-N eps^2", "e^-2 N", "2^-N a", "e^-a^2/2"])
def test_exponent_with_an_ambiguous_end_is_rejected(text):
    with pytest.raises(InputError, match="ambiguous"):
        parse_formula(text, DECLARATIONS)


@pytest.mark.parametrize(
    ("text", "bracketed"),
    [("a^2/2", "(a^2)/2"), ("2^N a", "(2^N) a"), ("e^-a sin(a)", "e^(-a) sin(a)"), ("e^-a/N", "e^(-a)/N")],
)
def test_exponent_with_a_conventional_end(text, bracketed):
    assert to_sympy(parse_formula(text, DECLARATIONS)) == to_sympy(parse_formula(bracketed, DECLARATIONS))


@pytest.mark.parametrize("text", ["sum(N)", "sum_i a_i", "2 prod_i a_i"])
def test_plain_text_sum_is_not_read_as_a_product_of_letters(text):
    with pytest.raises(InputError, match="in LaTeX"):
        parse_formula(text, DECLARATIONS)
