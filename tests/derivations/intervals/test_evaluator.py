"""Both front ends of the Arb evaluator, against mpmath and truth tables."""

from fractions import Fraction
from itertools import product

import mpmath
import pytest
import sympy as sp
from flint import arb

from learnbound_derivations.expressions import notation
from learnbound_derivations.expressions.domains import INTEGER
from learnbound_derivations.expressions.errors import UnsupportedError
from learnbound_derivations.expressions.notation import op
from learnbound_derivations.expressions.sympy_conversion import to_sympy
from learnbound_derivations.expressions.terms import Symbol
from learnbound_derivations.intervals import compute_certified_sign, enclose, evaluate_truth_value, use_precision
from learnbound_derivations.intervals.operations import ARB_FUNCTIONS
from learnbound_derivations.intervals.term_compiler import TermCompiler

x, y, i, j = Symbol("x"), Symbol("y"), Symbol("i", INTEGER), Symbol("j", INTEGER)


def evaluate_as_term(term, values):
    """Return a ball around `term` at `values`, from the term front end."""
    compiler = TermCompiler()
    return compiler.compile_term(term)(compiler.make_environment(values))


def evaluate_as_sympy(term, values):
    """Return a ball around `term` at `values`, from the SymPy front end."""
    return enclose(to_sympy(term), {to_sympy(symbol): value for symbol, value in values.items()})


@pytest.fixture(params=[evaluate_as_term, evaluate_as_sympy])
def evaluate(request):
    """Yield the evaluation function of each front end, at a precision of 128 bits."""
    with use_precision(128):
        yield request.param


@pytest.mark.parametrize(
    ("term", "expected"),
    [
        (x + y + 1 - x * y * 3 / (x - y), 2.75 + 1.125 / 1.25),
        (notation.sqrt(x) + x**y, mpmath.sqrt(0.25) + 0.25**1.5),
        (notation.log(x, 3) + notation.exp(y), mpmath.log(0.25, 3) + mpmath.exp(1.5)),
        (notation.arctan(x) * notation.tanh(y), mpmath.atan(0.25) * mpmath.tanh(1.5)),
        (notation.minimum(y, 1, x) + notation.maximum(x, y), 1.75),
        (notation.factorial(y) + notation.binomial(y, 3), mpmath.factorial(1.5) + mpmath.binomial(1.5, 3)),
        (notation.floor(-y) * notation.pi + notation.e, mpmath.e - 2 * mpmath.pi),
        (notation.summation(notation.product(x + j, j, 1, i), i, 0, 2), 1 + 1.25 + 1.25 * 2.25),
        (notation.summation(x, i, 5, 2) + notation.product(x, i, 5, 2), 1),
        (notation.cases(notation.ln(-x), x < 0, y, x < 1, 7), 1.5),
    ],
    ids=str,
)
def test_value_matches_reference(evaluate, term, expected):
    ball = evaluate(term, {x: Fraction(1, 4), y: Fraction(3, 2)})
    assert ball.rad() < 1e-30
    assert float(ball) == pytest.approx(float(expected), rel=1e-14)


@pytest.mark.parametrize(
    "term",
    [
        notation.ln(x),
        notation.sqrt(x),
        1 / (2 * x + 1),
        notation.minimum(notation.ln(x), 1),
        notation.binomial(3, x),
        notation.summation(i, i, 0, -x),
        notation.cases(1, y > 0, 2),
    ],
    ids=str,
)
def test_undefined_value_is_not_finite(evaluate, term):
    assert not evaluate(term, {x: Fraction(-1, 2), y: arb(0, 1)}).is_finite()


@pytest.mark.parametrize(("left", "right"), list(product([-1, 0, 1], repeat=2)))
def test_connectives_follow_kleene_logic(evaluate, left, right):
    """With false, undecided and true as -1, 0 and 1, conjunction is the minimum and disjunction the maximum."""
    values = {x: arb(left, 0.5), y: arb(right, 0.5)}
    for statement, expected in [
        (op("and", x > 0, y > 0), min(left, right)),
        (op("or", x > 0, y > 0), max(left, right)),
        (op("not", op("and", x > 0, y > 0)), -min(left, right)),
    ]:
        truth = evaluate(statement, values)
        assert (2 * float(truth) - 1 if truth.is_finite() else 0) == expected


def test_statement_is_undecided_for_overlapping_balls():
    a, b = sp.symbols("a b")
    with use_precision(64):
        assert [evaluate_truth_value(a <= b, {a: 1, b: value}) for value in (1, 0, arb(1, 0.5))] == [True, False, None]
        assert evaluate_truth_value(sp.Implies(a > 0, b > 0), {a: -1, b: arb(0, 1)}) is True


def test_sum_past_the_term_limit_is_refused(evaluate):
    with pytest.raises(UnsupportedError, match="more than 100000 terms"):
        evaluate(notation.summation(x / i, i, 1, 10**20), {x: Fraction(1)})


def test_unsupported_operation_is_refused(evaluate):
    with pytest.raises(UnsupportedError, match=r"(?i)integral"):
        evaluate(notation.integral(x, x, 0, 1), {})


def test_unsupported_function_is_ignored_in_an_untaken_branch():
    a = sp.Symbol("a")
    expr = sp.Piecewise((1, a > 0), (sp.zeta(a), True))
    assert compute_certified_sign(expr, {a: 1}) == 1
    with pytest.raises(UnsupportedError, match="zeta"):
        compute_certified_sign(expr, {a: -1})


def test_cached_expression_uses_the_precision_of_each_call():
    assert compute_certified_sign(sp.pi - sp.Rational(sp.pi.evalf(200)) + sp.Rational(1, 10**150)) == 1


def test_binomial_with_a_huge_lower_index_is_not_computed():
    with use_precision(64):
        huge = arb((1, 2**100))  # Mantissa and exponent
        assert ARB_FUNCTIONS["binomial"](arb(5), huge).is_zero()
        assert not ARB_FUNCTIONS["binomial"](arb(0.5), huge).is_finite()
