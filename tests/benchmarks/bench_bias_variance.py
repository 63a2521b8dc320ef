"""Quadrature against plain simulation, and `decompose` against mlxtend where that is installed."""

from importlib.util import find_spec

import numpy as np
from sklearn.datasets import make_friedman1
from sklearn.linear_model import LinearRegression, Ridge
from sklearn.tree import DecisionTreeRegressor
from timing import create_python_call, print_comparison, print_timing

from learnbound.api.decomposition import bias_variance, decompose

rng = np.random.default_rng()


def simulate_line_variance():
    """Return the variance of a line fitted to two points of sin(pi x), to three digits, from 1e7 data sets."""
    x = rng.uniform(-1, 1, (2, 10**7))
    y = np.sin(np.pi * x)
    a = (y[1] - y[0]) / (x[1] - x[0])
    b = y[0] - a * x[0]
    return a.var() / 3 + b.var()


def create_uncached_call(model, n=2, **options):
    """Return a function that decomposes `model` for a new random target on each call, so that no cache applies."""
    return lambda: bias_variance(f"sin({rng.uniform(3, 3.3):.6f}*x)", model, n, **options)


def compare_with_mlxtend(name, estimator, row_count, feature_count, target_speed_up, **options):
    """Print the times of `decompose` and of mlxtend for `estimator` on a `row_count` x `feature_count` data set."""
    from mlxtend.evaluate import bias_variance_decomp

    X, y = make_friedman1(row_count * 3 // 2, feature_count, noise=1)
    data = X[:row_count], y[:row_count], X[row_count:], y[row_count:]
    print_comparison(
        f"decompose, {name}, {row_count} x {feature_count}, 200 rounds / mlxtend",
        lambda: decompose(estimator, *data, progress=False, **options),
        lambda: bias_variance_decomp(estimator, *data, loss="mse", num_rounds=200),
        target_speed_up,
        rounds=3,
    )


def main():
    print_comparison(
        "12 digits of a x + b / simulating 1e7 data sets",
        create_uncached_call("a*x + b"),
        simulate_line_variance,
        1,
        rounds=3,
    )
    print_timing("30 digits of a x + b (target: 5 s)", create_uncached_call("a*x + b", digits=30))
    print_timing("30 digits of a x (target: 5 s)", create_uncached_call("a*x", digits=30))
    print_timing("a x + b, n = 4, noise", create_uncached_call("a*x + b", 4, noise=0.1))
    print_timing("poly:5, n = 30, noise", create_uncached_call("poly:5", 30, noise=0.1), rounds=1)
    command = ["bias-variance", "--target", "sin(pi*x)", "--model", "a*x+b", "--n", "2"]
    print_timing("learnbound bias-variance, whole process", create_python_call("-m", "learnbound", *command))
    if not find_spec("mlxtend"):
        print("mlxtend is not installed, so `decompose` is not compared with it")
        return
    for row_count, feature_count in ((350, 13), (10_000, 20)):
        compare_with_mlxtend("LinearRegression", LinearRegression(), row_count, feature_count, 20)
        compare_with_mlxtend("Ridge", Ridge(), row_count, feature_count, 20)
    for row_count, feature_count in ((350, 13), (2000, 10)):
        compare_with_mlxtend("tree, two cores", DecisionTreeRegressor(), row_count, feature_count, 1.6, n_jobs=2)
