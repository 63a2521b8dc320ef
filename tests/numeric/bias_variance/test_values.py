"""Bias and variance from formulas, against published values, known exact results and SciPy quadrature."""

import math
import pickle
from concurrent.futures import ThreadPoolExecutor
from decimal import Decimal
from itertools import pairwise

import mpmath
import numpy as np
import pytest
import sympy as sp
from scipy.integrate import dblquad, quad

from learnbound.api.decomposition import bias_variance, decompose_for_plot
from learnbound_numeric.bias_variance.evaluation import X
from learnbound_numeric.bias_variance.methods.closed_form import build_integrand

SINE = "sin(pi*x)"
# The mean slope, the bias and the variance on two points, from mpmath at 40 digits
REFERENCE_VALUES = {
    "a*x": "1.42802717484252978390208299888 0.270643535713274115973034627729 0.236575925913612237095911013402",
    "a*x + b": "0.775929174099576248086189114652 0.206716840217645878321404288230 1.67628239504504981072061360859",
}


@pytest.mark.parametrize("model", REFERENCE_VALUES)
def test_thirty_digits_match_reference(model):
    result = bias_variance(SINE, model, 2, digits=30)
    actual = result.details["parameters"]["a"], result.bias, result.variance
    assert list(map(str, actual)) == REFERENCE_VALUES[model].split()
    assert result.method == "quadrature"


@pytest.mark.parametrize("model", REFERENCE_VALUES)
def test_twelve_digits_by_default_within_the_error_estimate(model):
    result = bias_variance(SINE, model, 2)
    for name, expected in zip(("bias", "variance"), REFERENCE_VALUES[model].split()[1:], strict=True):
        assert result.reported_values[name].text == f"{Decimal(expected):.12g}"
        assert abs(getattr(result, name) - float(expected)) <= result.errors[name] < 1e-12


@pytest.mark.parametrize(
    ("target", "model", "x", "bias", "variance"),
    [
        (SINE, "b", "uniform(-1,1)", sp.Rational(1, 2), sp.Rational(1, 4)),
        ("x^2", "ax+b", "uniform(-1,1)", sp.Rational(1, 5), sp.Rational(1, 3)),
        ("x^2", "ax+b", "normal(0,1)", 3, 3),  # The fit is (x1 + x2) x - x1 x2, whose mean is 0.
        ("3x - 1", "poly:1", "uniform(0,5)", 0, 0),
    ],
)
def test_closed_forms(target, model, x, bias, variance):
    result = bias_variance(target, model, 2, x=x)
    assert (result.method, result.exact["bias"], result.exact["variance"]) == ("closed form", bias, variance)


def test_the_constant_model_is_a_formula_in_n():
    result = bias_variance("x", "b", 10**12, x="normal(3,2)", noise=1)
    (n,) = result.details["in_n"]["variance"].free_symbols
    assert result.details["in_n"]["variance"] == 5 / n
    assert result.expected_error == pytest.approx(5 + 5e-12, abs=1e-15)


def test_a_constant_with_no_closed_form():
    target_variance = quad(lambda x: math.sin(math.sin(x)) ** 2, 0, 1, epsabs=1e-14)[0]
    result = bias_variance("sin(sin(x))", "b", 7)
    assert (result.bias, result.variance) == pytest.approx((target_variance, target_variance / 7), rel=1e-12)


def test_ridge_matches_published_values():
    result = bias_variance(SINE, "a*x + b", 2, ridge=0.1)
    assert (result.bias, result.variance) == pytest.approx((0.2309699, 0.3296047), abs=5e-8)


def decompose_line_with_scipy(f, cuts, noise, ridge):
    """Return the bias and variance of a line fitted to two uniform points of `f`, by Cramer's rule and SciPy.

    `cuts` are the ends of the range and the breakpoints of `f`.
    """
    low, high = cuts[0], cuts[-1]
    m1, m2 = (low + high) / 2, (low**2 + low * high + high**2) / 3

    def fit_line(u, v, y, z):
        if not ridge:
            return (z - y) / (v - u), (y * v - z * u) / (v - u)
        xx, x, one, xy, total = u * u + v * v + ridge, u + v, 2 + ridge, u * y + v * z, y + z
        return (one * xy - x * total) / (xx * one - x * x), (xx * total - x * xy) / (xx * one - x * x)

    def compute_mean_square(a, b):
        return a * a * m2 + 2 * a * b * m1 + b * b

    def compute_second_moment(u, v):
        return compute_mean_square(*fit_line(u, v, f(u), f(v))) + noise**2 * (
            compute_mean_square(*fit_line(u, v, 1, 0)) + compute_mean_square(*fit_line(u, v, 0, 1))
        )

    def compute_mean(g):
        intervals = list(pairwise(cuts))
        integrals = [dblquad(g, a, b, a, lambda v: v, epsabs=1e-10) for a, b in intervals]
        integrals += [dblquad(g, *first, *second, epsabs=1e-10) for first, second in pairwise(intervals)]
        return 2 * sum(value for value, _ in integrals) / (high - low) ** 2

    a, b = (compute_mean(lambda u, v, k=k: fit_line(u, v, f(u), f(v))[k]) for k in (0, 1))
    bias = sum(quad(lambda x: (a * x + b - f(x)) ** 2, *interval)[0] for interval in pairwise(cuts)) / (high - low)
    return bias, compute_mean(compute_second_moment) - compute_mean_square(a, b)


@pytest.mark.parametrize(
    ("target", "f", "cuts", "noise", "ridge"),
    [
        ("exp(x)", math.exp, (0, 2), 0, 0),
        ("|x - 1/4|", lambda x: abs(x - 0.25), (-1, 0.25, 1), 0, 0),
        ("sign(x)", lambda x: math.copysign(1, x), (-1, 0, 2), 0.5, 0.3),
        ("sqrt(x)", math.sqrt, (0, 1), 0.1, 0.05),
    ],
)
def test_lines_against_scipy(target, f, cuts, noise, ridge):
    result = bias_variance(target, "a*x + b", 2, x=f"uniform({cuts[0]},{cuts[-1]})", noise=noise, ridge=ridge)
    assert (result.bias, result.variance) == pytest.approx(decompose_line_with_scipy(f, cuts, noise, ridge), rel=1e-7)


def test_the_mean_slope_through_a_jump_is_two_ln_two():
    result = bias_variance("sign(x)", "a*x + b", 2)
    assert result.details["parameters"]["a"] == pytest.approx(2 * math.log(2), rel=1e-12)


def test_single_training_point():
    with mpmath.workdps(20):
        slope = mpmath.si(mpmath.pi)
        second = mpmath.quad(lambda x: (mpmath.sinpi(x) / x) ** 2, [0, 1])
    assert bias_variance(SINE, "a*x", 1).variance == pytest.approx(float(second - slope**2) / 3, rel=1e-12)


def test_single_training_point_with_ridge():
    """The line is y (x1 x + 1)/(x1^2 + 1 + ridge)."""

    def compute_mean(g):
        return quad(g, -1, 1, epsabs=1e-14)[0] / 2

    a, b = (compute_mean(lambda u, k=k: math.exp(u) * u**k / (u * u + 1.5)) for k in (1, 0))
    second = compute_mean(lambda u: (math.exp(2 * u) + 0.04) * (u * u / 3 + 1) / (u * u + 1.5) ** 2)
    bias = compute_mean(lambda x: (a * x + b - math.exp(x)) ** 2)
    result = bias_variance("exp(x)", "a*x + b", 1, noise=0.2, ridge=0.5)
    assert result.method == "quadrature"
    assert (result.bias, result.variance) == pytest.approx((bias, second - a * a / 3 - b * b), rel=1e-12)


@pytest.mark.parametrize("n", [3, 4, 50, 10**9])
def test_a_slope_on_gaussian_inputs_has_the_inverse_chi_squared_mean(n):
    result = bias_variance("2x", "a*x", n, x="normal(0,3)", noise=0.5)
    assert (result.bias, result.variance) == pytest.approx((0, 0.25 / (n - 2)), rel=1e-12, abs=1e-25)
    assert result.in_sample_error == pytest.approx(0.25 * (n - 1) / n, rel=1e-12)


@pytest.mark.parametrize("n", [8, 200])
def test_a_line_on_gaussian_inputs_has_the_inverse_wishart_mean(n):
    result = decompose_for_plot("x + 1", "a*x + b", n, x="normal(1,2)", noise=1)
    assert abs(result.variance - (1 / n + (1 + 1 / n) / (n - 3))) < 4 * result.errors["variance"] < 1e-3
    assert result.in_sample_error == pytest.approx((n - 2) / n, rel=1e-2)


@pytest.mark.parametrize(("model", "n"), [("a*x", 3), ("a*x + b", 3), ("poly:2", 4), ("poly:2", 9)])
def test_every_method_agrees_with_plain_simulation(model, n):
    rng, powers = np.random.default_rng(0), {"a*x": [1], "a*x + b": [0, 1], "poly:2": [0, 1, 2]}[model]
    x, x_test = rng.uniform(-1, 1, (100_000, n, 1)), rng.uniform(-1, 1, (100_000, 1, 1))
    design, y = x**powers, np.exp(x) + 0.3 * rng.standard_normal(x.shape)
    w = np.linalg.solve(design.mT @ design + 0.2 * np.eye(len(powers)), design.mT @ y)
    result = decompose_for_plot("exp(x)", model, n, noise=0.3, ridge=0.2)
    test_losses, training_losses = (x_test**powers @ w - np.exp(x_test)) ** 2 + 0.09, ((design @ w - y) ** 2).mean(1)
    for actual, losses in ((result.expected_error, test_losses), (result.in_sample_error, training_losses)):
        assert abs(actual - losses.mean()) < 4 * losses.std() / losses.size**0.5


def test_tiny_bias_keeps_relative_accuracy():
    """A line through two points of x + c x^2 has c^2 times the bias and variance that it has for x^2."""
    result = bias_variance("x + 1e-20 (x^2 + sin(x)^2 + cos(x)^2)", "a*x + b", 2)
    assert (result.bias, result.variance) == pytest.approx((1e-40 / 5, 1e-40 / 3), rel=1e-11, abs=0)


def test_a_narrow_peak_is_not_missed():
    result = decompose_for_plot("x + exp(-1e8 (x - 0.3)^2)", "a*x + b", 2)
    assert result.bias == pytest.approx(math.sqrt(math.pi / 2e8) / 2, rel=1e-3)


def test_the_curves_are_the_derived_integrands_and_average_to_the_terms():
    result = pickle.loads(pickle.dumps(bias_variance("exp(x)", "a*x + b + x^2", 3, noise=0.1, ridge=0.5)))
    x, weights = np.polynomial.legendre.leggauss(30)
    assert result.bias_at(x) @ weights / 2 == pytest.approx(result.bias, rel=1e-12)
    assert result.variance_at(x) @ weights / 2 == pytest.approx(result.variance, rel=1e-12)
    derived = build_integrand("bias", sp.exp(X), result.mean_hypothesis)
    assert result.bias_at(0.4) == pytest.approx(float(derived.subs(X, 0.4)), rel=1e-9)
    assert result.mean_at(0.4) == pytest.approx(float(result.mean_hypothesis.subs(X, 0.4)), rel=1e-10)


def test_unreliable_digits_are_not_printed():
    result = bias_variance(SINE, "a*x + b", 3, digits=30)
    assert 12 <= len(str(result.variance)) < 20
    assert "of the 30 asked for" in result.notes[0]


def test_threads_get_the_same_digits():
    with ThreadPoolExecutor(4) as pool:
        results = pool.map(lambda digits: bias_variance(SINE, "a*x + b", 2, digits=digits), [30, 8, 20, 25] * 2)
    expected = Decimal(REFERENCE_VALUES["a*x + b"].split()[2])
    assert [str(result.variance) for result in results] == [f"{expected:.{k}g}" for k in [30, 8, 20, 25] * 2]


def test_a_basis_that_saturates_in_floats():
    """In the tails of the inputs, tanh is 1 at all four points. The values are from 250,000 simulated data sets."""
    result = bias_variance("x", "a*tanh(x) + b", 4, x="normal(0,1)", noise=0.1)
    assert result.bias == pytest.approx(0.06958, abs=1e-4)
    assert result.variance == pytest.approx(0.181, abs=0.01)
