"""`decompose` keeps the bootstrap where it is valid, and otherwise estimates the terms for its `training_size`."""

import pickle

import numpy as np
import pytest
from sklearn.linear_model import LinearRegression
from sklearn.neighbors import KNeighborsRegressor

from learnbound.api.decomposition import decompose


class NearestNeighbour:
    def fit(self, X, y):
        self.X, self.y = X, y

    def predict(self, X):
        return self.y[((self.X**2).sum(1) - 2 * X @ self.X.T).argmin(1)]


class NearestCentroid:
    def fit(self, X, y):
        self.centroids = np.array([X[y == label].mean(0) for label in (0, 1)])

    def predict(self, X):
        return ((X[:, None] - self.centroids) ** 2).sum(2).argmin(1)


def draw_regression(rng, row_count, feature_count):
    """Return Gaussian features, and labels that are the first feature plus standard normal noise."""
    X = rng.standard_normal((row_count, feature_count))
    return X, X[:, 0] + rng.standard_normal(row_count)


def draw_classification(rng, row_count, feature_count):
    """Return Gaussian features, and labels that are the sign of the first feature, flipped with probability 0.2."""
    X = rng.standard_normal((row_count, feature_count))
    return X, ((X[:, 0] > 0) ^ (rng.random(row_count) < 0.2)).astype(int)


def decompose_repeatedly(estimator, draw_data, row_count, feature_count, count=12, **settings):
    """Return `count` decompositions of `estimator`, each on `row_count` new training rows from `draw_data`."""
    rng = np.random.default_rng(0)
    return [
        decompose(estimator, *draw_data(rng, row_count, feature_count), *draw_data(rng, 300, feature_count), **settings)
        for _ in range(count)
    ]


def assert_unbiased(results, name, expected, tolerance=0):
    """Assert that the mean of `name` in `results` is within 3 standard errors plus `tolerance` of `expected`."""
    values = np.array([getattr(result, name) for result in results])
    assert abs(values.mean() - expected) < 3 * values.std(ddof=1) / len(values) ** 0.5 + tolerance


@pytest.mark.parametrize(("row_count", "feature_count", "training_size"), [(300, 5, 300), (101, 20, 50), (60, 18, 30)])
def test_least_squares_terms_are_unbiased(row_count, feature_count, training_size):
    results = decompose_repeatedly(LinearRegression(), draw_regression, row_count, feature_count)
    assert {(result.training_size, result.converged) for result in results} == {(training_size, True)}
    # From the mean of an inverse Wishart matrix
    variance = (1 + 1 / training_size) * (training_size - 2) / (training_size - feature_count - 2) - 1
    assert_unbiased(results, "variance", variance)
    assert_unbiased(results, "bias", 1)


def test_halves_at_the_interpolation_threshold_are_not_converged():
    """With 30 rows and 30 features, the variance is infinite."""
    results = decompose_repeatedly(LinearRegression(), draw_regression, 60, 30, count=3, rounds=20)
    assert not any(result.converged or result.errors["variance"] for result in results)


def test_the_nearest_neighbour_has_the_noise_as_its_variance():
    results = decompose_repeatedly(NearestNeighbour(), draw_regression, 200, 1)
    assert {result.training_size for result in results} == {100}
    assert_unbiased(results, "variance", 1, tolerance=0.02)
    assert_unbiased(results, "bias", 1, tolerance=0.02)
    assert "training size   100" in repr(results[0])
    assert results[0].bias + results[0].variance == pytest.approx(results[0].expected_error)


def test_the_majority_vote_of_nearest_neighbours_is_the_bayes_classifier():
    results = decompose_repeatedly(NearestNeighbour(), draw_classification, 600, 1, loss="0-1")
    assert {(result.training_size, result.converged) for result in results} == {(60, True)}
    assert_unbiased(results, "bias", 0.2, tolerance=0.005)
    assert_unbiased(results, "variance", 2 * 0.2 * 0.8 - 0.2, tolerance=0.005)


def test_only_expected_error_converges_with_too_few_rows_for_vote():
    results = decompose_repeatedly(NearestNeighbour(), draw_classification, 120, 1, loss="0-1")
    assert all(result.errors["bias"] is None and result.errors["expected_error"] for result in results)
    assert_unbiased(results, "expected_error", 0.32)


def test_a_stable_classifier_keeps_the_bootstrap():
    results = decompose_repeatedly(NearestCentroid(), draw_classification, 2000, 1, count=4, loss="0-1")
    assert {(result.training_size, result.converged) for result in results} == {(2000, True)}


def test_an_estimator_that_rejects_half_the_rows_is_not_converged():
    (result,) = decompose_repeatedly(KNeighborsRegressor(15), draw_regression, 20, 1, count=1, rounds=5)
    assert (result.training_size, result.converged) == (20, False)
    assert "cannot be validated" in result.notes[0]


@pytest.mark.parametrize("name", ["mean_at", "bias_at", "variance_at"])
def test_missing_curve_error_names_pointwise_values(name):
    (result,) = decompose_repeatedly(LinearRegression(), draw_regression, 100, 1, count=1)
    with pytest.raises(ValueError, match="rows of X_test"):
        getattr(pickle.loads(pickle.dumps(result)), name)(0.5)
