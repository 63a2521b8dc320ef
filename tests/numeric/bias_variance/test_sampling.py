"""Sampled standard errors cover the true values, and are omitted where they would not."""

import math
import re
import tracemalloc
from decimal import Decimal

import numpy as np
import pytest

from learnbound_numeric.bias_variance.formulas import decompose_formulas
from learnbound_numeric.bias_variance.methods.importance_sampling import EXTRA_COORDINATES, ClusterProposal
from learnbound_numeric.bias_variance.problem import parse_problem
from learnbound_numeric.bias_variance.result import Decomposition


def decompose_by_sampling(
    target, model, n, x="uniform(-1,1)", noise=0, ridge=0, seed=0, work_factor=0.01
) -> Decomposition:
    """Return the decomposition of `model` on `n` points of `target`, asserting that it was sampled."""
    result = decompose_formulas(parse_problem(target, model, n, x, noise, ridge), seed=seed, work_factor=work_factor)
    assert result.method == "quasi-Monte Carlo"
    return result


@pytest.mark.parametrize("n", [7, 60])
def test_standard_errors_cover_and_printed_digits_are_correct(n):
    """For y = x^2 and Gaussian x the mean slope is 0 and the mean intercept (n - 2)/n."""
    expected = {"variance": 1 / n + (1 + 1 / n) / (n - 3), "bias": 2 + (2 / n) ** 2}
    for name, target in (("variance", "x"), ("bias", "x^2")):
        results = [decompose_by_sampling(target, "a*x + b", n, "normal(0,1)", noise=1, seed=seed) for seed in range(20)]
        reported_values = [result.reported_values[name] for result in results if result.errors[name]]
        scores = np.array([(reported.value - expected[name]) / reported.error for reported in reported_values])
        assert len(scores) >= 18
        assert 0.5 < np.sqrt(np.mean(scores**2)) < 1.5
        for reported in reported_values:
            assert abs(float(reported.text) - expected[name]) <= 10.0 ** Decimal(reported.text).as_tuple().exponent


def test_printed_estimate_is_more_precise_than_standard_error():
    result = decompose_by_sampling("sin(x)", "poly:2", 20)
    estimate, error = map(float, re.search(r"variance .*estimate (.*), standard error (.*)\)", repr(result)).groups())
    assert abs(estimate - result.variance) <= error / 20


def test_no_standard_error_without_a_fourth_moment():
    result = decompose_by_sampling("x", "a*x^2 + b", 7, noise=1, work_factor=0.1)  # Moments below 7/2
    assert result.errors["variance"] is None
    assert not result.converged
    assert "Not converged" in result.notes[0]


def test_seed_determines_result():
    first, repeated, other = (decompose_by_sampling("sin(x)", "poly:2", 20, seed=seed).variance for seed in (1, 1, 2))
    assert first == repeated != other


def test_cluster_weights_restore_uniform_distribution():
    n, count = 9, 200_000
    points, weights = ClusterProposal.for_polynomial_fit(n, 4, 1).draw_data_sets(
        np.random.default_rng(0).random((n + EXTRA_COORDINATES, count))
    )
    ordered = np.sort(points, axis=0)
    for values, mean in ((1, 1), (ordered[0], 1 / (n + 1)), (ordered[-2] - ordered[1], (n - 3) / (n + 1))):
        assert abs(np.mean(weights * values) - mean) < 4 * np.std(weights * values) / math.sqrt(count)


def test_memory_is_bounded():
    decompose_by_sampling("sin(x)", "poly:2", 20)  # Imports are not counted.
    tracemalloc.start()
    decompose_by_sampling("sin(x)", "poly:2", 5000, work_factor=0.1)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 30e6
