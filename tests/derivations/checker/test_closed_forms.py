"""The closed forms that the counterexample search evaluates, against numerical integration and summation."""

from fractions import Fraction

import mpmath
import pytest
import sympy as sp

from learnbound_derivations.checker.counterexamples import closed_forms
from learnbound_derivations.checker.counterexamples.evaluation import CountingEvaluator, OperationLimitError
from learnbound_derivations.expressions.domains import INTEGER
from learnbound_derivations.expressions.errors import UnsupportedError
from learnbound_derivations.expressions.notation import (
    eq,
    exp,
    factorial,
    indicator,
    infinity,
    integral,
    sin,
    sqrt,
    summation,
)
from learnbound_derivations.expressions.terms import Symbol, as_term
from learnbound_derivations.intervals import use_precision
from learnbound_derivations.kernel import calculus, prove

x, a, k = Symbol("x"), Symbol("a"), Symbol("k", INTEGER)


def evaluate_term(term, value, work_limit=10**6):
    """Return a ball for `term` at a = `value`, computed within `work_limit`."""
    evaluator = CountingEvaluator()
    evaluator.remaining_operations = work_limit
    with use_precision(128):
        return evaluator.compile_with_cost(term)(evaluator.make_environment({a: Fraction(value)}))


@pytest.mark.parametrize("degree", [0, 1, 4])
@pytest.mark.parametrize(
    ("body", "limits"),
    [
        (lambda x, a, exp: exp(a * x**2 + x + 1), (-mpmath.inf, mpmath.inf)),
        (lambda x, a, exp: exp(a * x**2 - x), (1, mpmath.inf)),
        (lambda x, a, exp: exp(a * x**2 + 2), (-1, 2)),
        (lambda x, a, exp: exp(a * x + 1), (2, mpmath.inf)),
        (lambda x, a, exp: exp(-a * x), (-mpmath.inf, 1)),
        (lambda x, a, exp: a + exp(a * x), (-1, 2)),
    ],
)
def test_moment_matches_quadrature(degree, body, limits):
    low, high = ({mpmath.inf: infinity, -mpmath.inf: -infinity}.get(limit, limit) for limit in limits)
    expected = mpmath.quad(lambda t: t**degree * body(t, -0.75, mpmath.exp), limits)
    assert float(evaluate_term(integral(x**degree * body(x, a, exp), x, low, high), -0.75)) == pytest.approx(
        float(expected)
    )


@pytest.mark.parametrize("low", [0, 1, 3])
@pytest.mark.parametrize(
    "body",
    [
        lambda k, a, factorial: a**k,
        lambda k, a, factorial: k**2 * a ** (k - 1),
        lambda k, a, factorial: (k + 1) * (3 * a) ** k / factorial(k),
        lambda k, a, factorial: a**k / (k + 1),
    ],
)
def test_series_matches_partial_sum(low, body):
    expected = sum(body(index, -0.5, mpmath.factorial) for index in range(low, 80))
    assert float(evaluate_term(summation(body(k, a, factorial), k, low, infinity), -0.5)) == pytest.approx(
        float(expected)
    )


def test_series_without_a_geometric_factor():
    assert float(evaluate_term(summation(a / k**4, k, 1, infinity), 2)) == pytest.approx(float(2 * mpmath.zeta(4)))


def test_series_is_defined_where_its_ratio_is_zero():
    assert evaluate_term(summation(k * a ** (k - 1), k, 1, infinity), 0) == 1


@pytest.mark.parametrize(
    "term",
    [
        summation(k * a**k, k, 0, infinity),
        integral(exp(a * x), x, 0, infinity),
        integral(exp(a * x**2), x, 0, infinity),
    ],
    ids=str,
)
@pytest.mark.parametrize("value", [1, 2])
def test_divergent_value_is_undefined(term, value):
    assert not evaluate_term(term, value).is_finite()


@pytest.mark.parametrize(
    "body", [exp(sqrt(-1) * x), indicator(x < sqrt(-1)), as_term(10) ** 10**9 * sin(x), x**x], ids=str
)
def test_unsupported_integrand_is_refused(body):
    with pytest.raises(UnsupportedError):
        evaluate_term(integral(body, x, 0, infinity), 1)


def test_terms_of_a_sum_count_against_the_work_limit():
    assert evaluate_term(summation(k, k, 1, a), 50, work_limit=100) == 1275
    with pytest.raises(OperationLimitError):
        evaluate_term(summation(k, k, 1, a), 200, work_limit=100)
    assert not evaluate_term(summation(k, k, 1, a), 10**19, work_limit=100).is_finite()


def raise_type_error(*args, **options):
    raise TypeError("injected")


def test_bug_in_a_closed_form_propagates(monkeypatch):
    monkeypatch.setattr(closed_forms, "integrate_by_parts", raise_type_error)
    with pytest.raises(TypeError, match="injected"):
        evaluate_term(integral(exp(-17 * x), x, 0, infinity), 1)


def test_bug_in_checking_an_antiderivative_propagates(monkeypatch):
    monkeypatch.setattr(calculus.notation, "derivative", raise_type_error)
    with pytest.raises(TypeError, match="injected"):
        prove(eq(integral(x, x, 0, 2), 2))


def test_failure_of_sympy_leaves_an_integral_undecided(monkeypatch):
    monkeypatch.setattr(sp, "integrate", raise_type_error)
    assert prove(eq(integral(x, x, 0, 2), 2)) is None
