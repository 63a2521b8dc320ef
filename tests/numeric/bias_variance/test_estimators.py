"""Estimators, on simulated data and by the bootstrap."""

import math

import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from sklearn.compose import make_column_transformer
from sklearn.datasets import load_iris, make_friedman1
from sklearn.dummy import DummyRegressor
from sklearn.linear_model import LinearRegression, LogisticRegression, Ridge
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, PolynomialFeatures, StandardScaler
from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor

from learnbound.api.decomposition import bias_variance, decompose

X, Y = make_friedman1(150, 5, noise=1, random_state=0)


def split_train_test(X=X, y=Y):
    """Return X_train, y_train, X_test and y_test, from the even and the odd rows of `X` and `y`."""
    return X[::2], y[::2], X[1::2], y[1::2]


def get_terms(result):
    """Return the bias, variance and expected error of `result`."""
    return result.bias, result.variance, result.expected_error


class MeanRegressor:
    def fit(self, X, y):
        self.mean = np.mean(y)

    def predict(self, X):
        return np.full((len(X), 1), self.mean)


def make_subclass_instance(estimator):
    """Return a copy of `estimator` as an instance of a subclass, which disables the class-specific fast paths."""
    return type("Subclass", (type(estimator),), {})(**estimator.get_params())


@pytest.mark.parametrize(
    ("target", "x", "expected_terms"),
    [
        ("sin(pi*x)", "uniform(-1,1)", {"bias": 0.5, "variance": 0.75 / 4, "expected_error": 0.75 + 0.75 / 4}),
        ("exp(x)", "normal(0,1)", {"bias": math.e**2 - math.e}),  # Much of it lies in the far tail.
    ],
)
def test_simulated_standard_errors_cover_true_values(target, x, expected_terms):
    results = [bias_variance(target, MeanRegressor(), 4, x=x, noise=0.5, rounds=100, seed=seed) for seed in range(40)]
    for name, expected in expected_terms.items():
        scores = np.array([(getattr(run, name) - expected) / run.errors[name] for run in results if run.errors[name]])
        assert len(scores) >= 20
        assert 0.5 < np.sqrt(np.mean(scores**2)) < 1.4


def test_pipeline_with_callable_target():
    pipeline = make_pipeline(PolynomialFeatures(1), LinearRegression())
    result = bias_variance(np.square, pipeline, 2, rounds=400)
    assert abs(result.bias - 1 / 5) < 4 * result.errors["bias"]
    assert abs(result.variance - 1 / 3) < 4 * result.errors["variance"]
    assert not hasattr(pipeline[-1], "coef_")


def test_divergent_variance_is_not_finite():
    assert bias_variance("x", LinearRegression(), 3, noise=1, rounds=20).variance == math.inf
    assert math.isnan(bias_variance("1/x", MeanRegressor(), 5, rounds=20).bias)
    jump = bias_variance("sign(x)", make_subclass_instance(LinearRegression()), 2, rounds=300)
    assert math.isnan(jump.variance)
    assert "may be infinite" in jump.notes[0]


@pytest.mark.parametrize(("degree", "n", "has_mean"), [(1, 2, False), (1, 3, True), (2, 5, True)])
def test_divergence_from_small_noise_is_detected(degree, n, has_mean):
    """Ten rounds do not sample the data sets that make the variance infinite."""
    pipeline = make_pipeline(PolynomialFeatures(degree), make_subclass_instance(LinearRegression()))
    result = bias_variance(np.sin, pipeline, n, noise=1e-3, rounds=10)
    assert math.isnan(result.variance)
    assert math.isfinite(result.bias) == has_mean
    assert f"grows as r^-{degree} on" in result.notes[0]


@pytest.mark.parametrize(("estimator", "n"), [(Ridge(), 2), (DecisionTreeRegressor(), 2), (LinearRegression(), 6)])
def test_bounded_noise_sensitivity_converges(estimator, n):
    assert bias_variance(np.sin, estimator, n, noise=0.1, rounds=10).converged


def test_single_class_data_set_predicts_that_class():
    result = bias_variance("sign(x)", LogisticRegression(), 1, rounds=10)
    assert result.expected_error == pytest.approx(0.5)


def test_in_place_estimator_does_not_mutate_data():
    data = [part.copy() for part in split_train_test()]
    in_place, baseline = (make_pipeline(StandardScaler(copy=copy), Ridge()) for copy in (False, True))
    assert get_terms(decompose(in_place, *data, rounds=5)) == get_terms(
        decompose(baseline, *split_train_test(), rounds=5)
    )
    assert all(map(np.array_equal, data, split_train_test()))


def test_two_rounds_have_large_standard_error():
    result = decompose(MeanRegressor(), *split_train_test(), rounds=2)
    assert result.errors["variance"] > result.variance / 2


def test_bootstrap_of_mean_matches_analytic_terms():
    estimator = MeanRegressor()
    result = decompose(estimator, *split_train_test(), rounds=2000)
    assert abs(result.variance - Y[::2].var() / 75) < 4 * result.errors["variance"]
    assert abs(result.bias - np.mean((Y[1::2] - Y[::2].mean()) ** 2)) < 4 * result.errors["bias"]
    assert result.bias + result.variance == pytest.approx(result.expected_error, rel=1e-14)
    assert result.noise is None
    assert "noise cannot be separated from bias" in repr(result)
    assert not hasattr(estimator, "mean")


FEATURE_MATRICES = {
    "baseline": X,
    "collinear": np.column_stack([X, X[:, 0] - 2 * X[:, 1], np.ones(150)]),
    "nearly collinear": np.column_stack([X, X[:, 0] + 1e-7 * np.sin(np.arange(150))]),
    "a rare category": np.column_stack([X, np.arange(150) < 2]),
    "badly scaled": X * [1, 1e4, 1e-3, 1, 1] + 1e3,
    "wide": np.sin(X @ np.arange(500).reshape(5, 100)),
}


@pytest.mark.parametrize("table", FEATURE_MATRICES)
@pytest.mark.parametrize("estimator", [LinearRegression(), LinearRegression(fit_intercept=False), Ridge(0.3)], ids=repr)
def test_batched_fits_match_direct_fits(estimator, table):
    batched, direct = (
        decompose(model, *split_train_test(FEATURE_MATRICES[table]), rounds=20)
        for model in (estimator, make_subclass_instance(estimator))
    )
    # A bias of 0 is computed only up to the rounding error of the expected error.
    assert get_terms(batched) == pytest.approx(get_terms(direct), rel=1e-6, abs=1e-14 * direct.expected_error)


def test_linear_rounds_are_batched(monkeypatch):
    calls, fit = [], LinearRegression.fit
    monkeypatch.setattr(LinearRegression, "fit", lambda *args: calls.append(fit(*args)))
    decompose(LinearRegression(), *split_train_test(FEATURE_MATRICES["collinear"]))
    assert len(calls) == 1


def test_result_is_independent_of_worker_count():
    tree = DecisionTreeRegressor(max_features=2)
    results = [
        decompose(model, *split_train_test(), rounds=30, n_jobs=n_jobs)
        for model, n_jobs in ((tree, 1), (tree, 2), (make_subclass_instance(tree), 1))
    ]
    assert get_terms(results[0]) == get_terms(results[1]) == get_terms(results[2])
    assert get_terms(decompose(tree, *split_train_test(), rounds=30, seed=1)) != get_terms(results[0])
    assert tree.random_state is None


@pytest.mark.parametrize(
    "data",
    [
        split_train_test(y=Y.round()[:, None]),
        split_train_test(y=Y.round().astype(np.uint8)),
        split_train_test(X.tolist(), Y.round().tolist()),
        split_train_test(sparse.csr_array(X), Y.round()),
        split_train_test(pd.DataFrame(X, index=range(500, 350, -1)), pd.DataFrame(Y.round())),
    ],
)
def test_result_is_independent_of_container_and_dtype(data):
    baseline = decompose(DummyRegressor(), *split_train_test(y=Y.round()), rounds=10)
    assert get_terms(decompose(DummyRegressor(), *data, rounds=10)) == pytest.approx(get_terms(baseline), rel=1e-12)


def test_data_frame_keeps_column_names():
    frame = pd.DataFrame({"colour": ["red", "red", "blue", "blue"] * 10})
    pipeline = make_pipeline(make_column_transformer((OneHotEncoder(), ["colour"])), LinearRegression())
    assert decompose(pipeline, *split_train_test(frame, pd.Series([1, 1, 5, 5] * 10)), rounds=5).expected_error < 1e-20


class ScriptedClassifier:
    """A classifier that returns the next item of `predictions` in each round."""

    predictions = iter(())

    def fit(self, X, y):
        pass

    def predict(self, X):
        return list(next(ScriptedClassifier.predictions))


def test_zero_one_terms_match_manual_calculation():
    ScriptedClassifier.predictions = iter(["abc", "abc", "aab", "bcb", "abb"])
    result = decompose(ScriptedClassifier(), [[0]] * 3, list("abc"), [[0]] * 3, list("aab"), rounds=5)
    assert list(result.mean_hypothesis) == list("abb")
    assert get_terms(result) == pytest.approx((1 / 3, 2 / 15, 7 / 15))
    assert (result.details["variance_where_right"], result.details["variance_where_wrong"]) == pytest.approx(
        (3 / 15, 1 / 15)
    )


def test_classifier_defaults_to_zero_one_loss_for_any_label_type():
    features, classes = load_iris(return_X_y=True)
    numbered, named = (
        decompose(DecisionTreeClassifier(), *split_train_test(features, y), rounds=20)
        for y in (classes * 7 - 3, np.array(list("abc"), dtype=object)[classes])
    )
    assert get_terms(numbered) == get_terms(named)
    assert "0-1" in numbered.method


def test_progress_bar_writes_to_stderr(capsys):
    decompose(MeanRegressor(), *split_train_test(), rounds=5, progress=True)
    captured = capsys.readouterr()
    assert (captured.out, "100%" in captured.err) == ("", True)


@pytest.mark.parametrize(
    ("estimator", "data", "settings", "message"),
    [
        (Ridge, split_train_test(), {}, "pass an instance"),
        ("ridge", split_train_test(), {}, "fit and predict"),
        (Ridge(), (X, Y[1:], X, Y), {}, "same rows"),
        (Ridge(), (X, Y, X[:, :2], Y), {}, "columns differ"),
        (Ridge(), (X, X, X, X), {}, "one label for each row"),
        (Ridge(), split_train_test(y=Y * np.nan), {}, "missing"),
        (Ridge(), split_train_test(y=pd.Series(["a", None] * 75, dtype="string")), {}, "missing"),
        (Ridge(), split_train_test(y=Y * 1e160), {}, "past the limit"),
        (Ridge(), split_train_test(X * np.nan), {}, "Ridge failed on one of the data sets"),
        (Ridge(), split_train_test(y=Y.astype(str)), {"loss": "squared"}, "needs numbers"),
        (Ridge(), split_train_test(), {"rounds": 1}, "rounds = 1 must be"),
        (Ridge(), split_train_test(), {"n_jobs": 0}, "n_jobs = 0"),
        (Ridge(), split_train_test(), {"loss": "hinge"}, "unknown loss"),
    ],
)
def test_invalid_input_raises_value_error(estimator, data, settings, message):
    with pytest.raises(ValueError, match=message):
        decompose(estimator, *data, **settings)
