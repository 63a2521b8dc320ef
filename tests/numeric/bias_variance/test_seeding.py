"""The seed determines the result, wherever the estimator keeps its randomness."""

import random

import numpy as np
import pytest
from scipy.stats import loguniform
from sklearn.base import ClassifierMixin, RegressorMixin
from sklearn.linear_model import Ridge
from sklearn.model_selection import GridSearchCV, KFold, RandomizedSearchCV, ShuffleSplit
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.tree import ExtraTreeRegressor

from learnbound.api.decomposition import bias_variance
from learnbound_numeric.bias_variance.estimators.seeding import copy_with_seed


class RandomRegressor:
    def __init__(self, seed=None):
        self.seed = seed

    def fit(self, X, y):
        self.value = np.random.default_rng(self.seed).random() + np.random.random() + random.random()

    def predict(self, X):
        return np.full(len(X), self.value)


@pytest.mark.parametrize(
    "estimator",
    [
        make_pipeline(GridSearchCV(Ridge(), {"alpha": [0.1, 1]}, cv=KFold(2, shuffle=True))),
        RandomizedSearchCV(Ridge(), {"alpha": loguniform(0.01, 10)}, n_iter=1, cv=ShuffleSplit(1, test_size=5)),
        GridSearchCV(Pipeline([("model", Ridge())]), {"model": [ExtraTreeRegressor()]}, cv=2),
        RandomRegressor(),
    ],
)
def test_seed_reproduces_result(estimator):
    first, second = (bias_variance("x", estimator, 40, noise=2, rounds=5) for _ in range(2))
    assert first.variance == second.variance


def test_only_unset_nested_seeds_are_set_on_copy():
    search = GridSearchCV(Ridge(random_state=7), {}, cv=KFold(shuffle=True))
    duplicate = copy_with_seed(search, 100)
    assert (duplicate.cv.random_state, duplicate.estimator.random_state, search.cv.random_state) == (100, 7, None)


def test_rounds_differ_and_the_global_generators_are_restored():
    before = np.random.get_state()[1].tolist(), random.getstate()
    result = bias_variance("0", RandomRegressor(), 2, rounds=300)
    assert abs(result.variance - 3 / 12) < 3 * result.errors["variance"]
    assert (np.random.get_state()[1].tolist(), random.getstate()) == before


@pytest.mark.parametrize(("mixin", "loss"), [(RegressorMixin, "squared"), (ClassifierMixin, "0-1")])
def test_an_estimator_may_inherit_only_a_mixin(mixin, loss):
    estimator = type("MixinOnly", (mixin, RandomRegressor), {})()
    assert bias_variance("sign(x)", estimator, 5, rounds=5).method.endswith(f"{loss} loss")
