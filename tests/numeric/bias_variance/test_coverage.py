"""The standard errors of a simulation cover the true values, or the result is not converged."""

import math

import numpy as np
import pytest
from sklearn.tree import DecisionTreeRegressor

from learnbound.api.decomposition import bias_variance


class MeanRegressor:
    def fit(self, X, y):
        self.mean = y.mean()

    def predict(self, X):
        return np.full(len(X), self.mean)


class ThresholdClassifier:
    """A classifier that splits midway between the two classes.

    The probability between the split and the jump is Laplace distributed with scale 1/(2n), for large n. Hence the
    0-1 error is 1/(2n). For labels -1 and 1 the squared error is 2/n, of which 1/(2n) is bias.
    """

    def fit(self, X, y):
        self.split = (X[y > 0].min() + X[y < 0].max()) / 2

    def predict(self, X):
        return np.sign(X[:, 0] - self.split)


def compute_z_scores(results, name, expected):
    """Return the deviations of the term `name` from `expected` in standard errors, for the `results` that have one."""
    return np.array(
        [(getattr(result, name) - expected) / result.errors[name] for result in results if result.errors[name]]
    )


def test_decision_stump_error_near_discontinuity():
    result = bias_variance("sign(x-0.3)", DecisionTreeRegressor(max_depth=1), n=20000, rounds=60)
    assert abs(result.expected_error - 1e-4) < 3 * result.errors["expected_error"] < 0.7e-4
    assert result.training_size == 20000


@pytest.mark.parametrize(
    ("target", "settings", "expected"),
    [
        ("sign(x-0.3)", {"x": "normal(0,1)"}, {"bias": 0.5, "variance": 1.5, "expected_error": 2}),
        (lambda x: np.sign(x - 0.3), {}, {"bias": 0.5, "variance": 1.5, "expected_error": 2}),
        ("sign(x)", {"loss": "0-1"}, {"bias": 0, "variance": 0.5, "expected_error": 0.5}),
    ],
)
def test_standard_errors_cover_loss_in_narrow_interval(target, settings, expected):
    results = [
        bias_variance(target, ThresholdClassifier(), 3000, rounds=50, seed=seed, **settings) for seed in range(10)
    ]
    for name, value in expected.items():
        scores = compute_z_scores(results, name, value / 3000)
        assert len(scores) >= 8
        assert 0.4 < np.sqrt(np.mean(scores**2)) < 1.6


@pytest.mark.parametrize(
    ("target", "x", "label_variance"),
    [
        ("exp(x)", "normal(0,1)", math.e**2 - math.e),
        ("ln(|x - 1000|)", "uniform(999,1001)", 1),
        ("1000*1[|x-0.3| < 0.000001]", "uniform(-1,1)", 1),  # No round has a training point on the peak.
    ],
)
def test_skewed_rounds_are_covered_or_not_converged(target, x, label_variance):
    results = [bias_variance(target, MeanRegressor(), 4, x=x, rounds=200, seed=seed) for seed in range(10)]
    for name, value in (("bias", label_variance), ("variance", label_variance / 4)):
        assert all(result.errors[name] != 0 for result in results)
        assert np.sum(np.abs(compute_z_scores(results, name, value)) > 2.5) <= 1


def test_more_jumps_than_strata():
    """The 39 jumps have height 1. Each costs the nearest neighbour an error of 1/(2n)."""
    result = bias_variance("floor(20*x)", DecisionTreeRegressor(), 4000, rounds=20)
    assert abs(result.expected_error - 39 / 8000) < 3 * result.errors["expected_error"] < 0.002
