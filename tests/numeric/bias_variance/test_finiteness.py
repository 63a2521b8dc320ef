"""Which moments exist. Each expected order is the codimension of the worst stratum over the order of the pole."""

import math

import numpy as np
import pytest

from learnbound.api.decomposition import bias_variance
from learnbound_numeric.bias_variance.analysis.finiteness import compute_tail_bounds
from learnbound_numeric.bias_variance.problem import parse_problem

SINE, UNIFORM, NORMAL = "sin(pi*x)", "uniform(-1,1)", "normal(0,1)"
FOURIER = "a + b sin(pi x) + c cos(pi x)"


def compute_fit_tail(target, model, n, x=UNIFORM, noise=0, ridge=0):
    """Return the tail bounds of the fit of `model` to `n` points of `target`, including the noise if there is any."""
    tails = compute_tail_bounds(parse_problem(target, model, n, x, noise, ridge))
    return tails.signal & tails.noise if noise else tails.signal


@pytest.mark.parametrize(
    ("target", "model", "n", "x", "noise", "order"),
    [
        (SINE, "a*x + b", 3, UNIFORM, 1, 2),  # Three points within r: r^2, and a slope of 1/r
        (SINE, "a*x + b", 4, NORMAL, 1, 3),
        (SINE, "poly:2", 5, UNIFORM, 1, 2),  # (n - 1)/degree: one cluster is worse than any two
        (SINE, "poly:5", 11, UNIFORM, 1, 2),
        (SINE, "a*x^2", 2, UNIFORM, 0, 2),
        ("cos(x)", "a*x^3", 7, UNIFORM, 0, 7 / 3),
        ("1", "a (x - 1/3)^2", 3, UNIFORM, 0, 3 / 2),
        ("1", "a (1 - cos(x - 1/sqrt(2)))", 3, UNIFORM, 0, 3 / 2),  # A double zero at an irrational number
        ("x", "a x (x - 0.001)^2", 3, UNIFORM, 0, 3 / 2),  # Two zeros close together
        ("x^2", "a x^2 (x - 1/2)", 3, UNIFORM, 0, 2),  # One point at 1/2, two at 0 where the basis vanishes
        ("x", "a sin(pi x)", 2, UNIFORM, 0, 2),  # The zeros at the ends
        (SINE, "a*x^2 + b", 2, UNIFORM, 0, 1),  # x1 = -x2
        (SINE, "a*x^2 + b", 4, UNIFORM, 0, 3),
        ("x^2 + 1e-30 x", "a*x^2 + b", 2, UNIFORM, 0, 1),
        ("x", "a (x - 0.3)^2 + b", 2, "uniform(0,5)", 0, 1),
        ("x^2", "a*x^2 + b", 4, UNIFORM, 1, 2),  # The origin is worse than the fold.
        ("x", FOURIER, 4, UNIFORM, 0, 2),  # To a periodic model, x jumps at the ends.
        ("x^2", FOURIER, 3, UNIFORM, 0, 3),  # And x^2 has a kink there.
        ("x", "a sin(x) + b cos(x)", 2, NORMAL, 0, 1),
        ("sign(x)", "a*x + b", 2, UNIFORM, 0, 2),
        ("floor(x)", "poly:2", 4, "uniform(0,3)", 0, 2),
        ("|x|", "poly:3", 4, UNIFORM, 0, 2),
        ("max(x, 0)^2", "poly:3", 4, UNIFORM, 0, 4),
        ("sqrt(x)", "poly:2", 3, "uniform(0,1)", 0, 2),
        ("|x|^(-2/3)", "b", 5, UNIFORM, 0, 3 / 2),
        ("1/x", "a*x", 5, UNIFORM, 0, 5 / 2),
        ("tan(2x)", "a*x + b", 50, UNIFORM, 0, 1),
        ("1/(x - 20)", "b", 3, NORMAL, 0, 1),
        ("exp(x^2/3)", "b", 2, NORMAL, 0, 3 / 2),
        ("1", "a exp(-x^2)", 3, NORMAL, 0, 3 / 2),
        (SINE, "a + b x + c exp(x)", 5, UNIFORM, 1, 2),
    ],
)
def test_lowest_infinite_moment_order(target, model, n, x, noise, order):
    tail = compute_fit_tail(target, model, n, x, noise)
    assert tail.infinite_from == pytest.approx(order, rel=1e-4)
    assert order <= 1 or tail.finite_below == pytest.approx(order, rel=1e-4)  # Without a mean, the search stops.


@pytest.mark.parametrize(
    ("target", "model", "n", "x"),
    [
        (SINE, "a*x", 2, UNIFORM),
        (SINE, "poly:6", 7, NORMAL),
        ("|x|", "a*x + b", 2, UNIFORM),
        ("sin(x)/x", "poly:2", 3, UNIFORM),
        ("cos(3x)", "a*x^2 + b", 2, UNIFORM),
        (SINE, "a*x^2 + b", 2, "uniform(1,2)"),
        ("sin(2 pi x)", FOURIER, 3, UNIFORM),
        ("x^3", "a + b x + c x^3", 3, UNIFORM),
    ],
)
def test_removable_singularities(target, model, n, x):
    assert compute_fit_tail(target, model, n, x).has_moment(2)


@pytest.mark.parametrize(("target", "powers", "n"), [("sin(3x)", [0, 2], 3), ("cos(x)", [1, 2], 4)])
def test_order_matches_tail_index_of_simulated_fits(target, powers, n):
    x = np.random.default_rng(0).uniform(-1, 1, (200_000, n, 1))
    q, r = np.linalg.qr(x**powers)
    fits = np.linalg.solve(r, q.mT @ (np.sin(3 * x) if "sin" in target else np.cos(x)))
    largest = np.sort(np.linalg.norm(fits, axis=1).ravel())[-300:]
    hill_index = 1 / np.log(largest / largest[0]).mean()
    assert compute_fit_tail(target, [f"x^{k}" for k in powers], n).infinite_from == pytest.approx(hill_index, rel=0.2)


def test_ridge_bounds_fit_but_not_target():
    assert compute_fit_tail(SINE, "a*x^2 + b", 2, noise=1, ridge=1e-6).has_moment(2)
    assert compute_fit_tail("1/x", "a*x + b", 2, ridge=1).has_moment(1) is False


@pytest.mark.parametrize(("model", "n", "noise", "bias"), [("a*x^2", 2, 0, 0.5), ("a*x + b", 3, 0.1, None)])
def test_bias_is_finite_despite_infinite_variance(model, n, noise, bias):
    result = bias_variance(SINE, model, n, noise=noise)
    assert result.variance == result.expected_error == result.variance_at(0.5) == math.inf
    assert result.bias == pytest.approx(bias or bias_variance(SINE, model, n).bias, rel=1e-12)
    assert result.notes[0].startswith("The variance is infinite: where")


@pytest.mark.parametrize(("model", "noise"), [("a*x^2 + b", 0), ("a*x + b", 0.1), ("a + b x + c x^3", 0)])
def test_terms_are_undefined_without_mean_hypothesis(model, noise):
    result = bias_variance(SINE, model, model.count("+") + 1, noise=noise)
    assert [result.reported_values[name].text for name in ("bias", "variance")] == ["undefined"] * 2
    assert math.isnan(result.bias)
    assert (result.expected_error, result.mean_hypothesis) == (math.inf, None)


@pytest.mark.parametrize(("target", "model", "n"), [("sin(1/x)", "a*x + b", 2), (SINE, "a + b x + c x^3", 5)])
def test_undecided_variance_is_nan(target, model, n):
    result = bias_variance(target, model, n)
    assert not result.converged
    assert math.isnan(result.variance)
    assert "cannot tell" in result.notes[0]
