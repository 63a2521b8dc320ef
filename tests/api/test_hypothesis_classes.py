"""Growth functions against brute-force counts, and the test of whether a formula can be a growth function."""

import math
from itertools import combinations, product

import numpy as np
import pandas as pd
import pytest
from scipy.optimize import linprog

import learnbound as lb


def count_label_changes(labels):
    """Return the number of adjacent pairs in `labels` that differ."""
    return sum(a != b for a, b in zip(labels, labels[1:], strict=False))  # noqa: RUF007


def count_runs_of_ones(labels):
    """Return the number of maximal runs of 1 in `labels`."""
    return count_label_changes((0, *labels, 0)) // 2


def is_separable(points, labels):
    """Return whether a hyperplane separates `points` according to their 0/1 `labels`."""
    signs = 2 * np.array(labels)[:, None] - 1
    rows = signs * np.c_[points, np.ones(len(points))]
    return linprog(np.zeros(rows.shape[1]), -rows, -np.ones(len(rows)), bounds=(None, None)).status == 0


def is_in_convex_hull(point, vertices):
    rows = np.r_[vertices.T, np.ones((1, len(vertices)))]
    return len(vertices) > 0 and linprog(np.zeros(len(vertices)), A_eq=rows, b_eq=[*point, 1]).status == 0


def is_realized_by_convex_set(labels):
    """Return whether a convex set contains exactly those points on a circle whose entry in `labels` is 1."""
    angles = 2 * np.pi * np.arange(len(labels)) / len(labels)
    points, inside = np.c_[np.cos(angles), np.sin(angles)], np.array(labels, dtype=bool)
    return not any(is_in_convex_hull(point, points[inside]) for point in points[~inside])


def create_perceptron_predicate(p):
    """Return a function that tests whether labels are linearly separable on random points in `p` dimensions."""
    return lambda labels: is_separable(np.random.default_rng(p).normal(size=(len(labels), p)), labels)


REALIZABILITY_PREDICATES = {
    "positive-rays": lambda labels: list(labels) == sorted(labels),
    "two-sided-rays": lambda labels: count_label_changes(labels) <= 1,
    "intervals": lambda labels: count_runs_of_ones(labels) <= 1,
    "intervals:1": lambda labels: count_runs_of_ones(labels) <= 1,
    "intervals:2": lambda labels: count_runs_of_ones(labels) <= 2,
    "convex-sets": is_realized_by_convex_set,
    **{f"perceptron:{p}": create_perceptron_predicate(p) for p in (1, 2, 3)},
}


@pytest.mark.parametrize("name", REALIZABILITY_PREDICATES)
def test_class_growth_and_break_point_match_brute_force(name):
    counts = {n: sum(map(REALIZABILITY_PREDICATES[name], product((0, 1), repeat=n))) for n in range(1, 7)}
    assert {n: lb.growth(n=n, growth=name) for n in counts} == counts
    break_point = next((n for n, count in counts.items() if count < 2**n), math.inf)
    result = lb.growth_function(name)
    assert (result.break_point, result.vc_dimension, result.ruled_out) == (break_point, break_point - 1, False)


@pytest.mark.parametrize("name", REALIZABILITY_PREDICATES)
def test_class_name_is_accepted_as_the_growth_of_a_bound(name):
    count = sum(map(REALIZABILITY_PREDICATES[name], product((0, 1), repeat=6)))
    assert lb.epsilon("vc", n=3, delta=0.1, growth=name) == pytest.approx(math.sqrt(8 / 3 * math.log(40 * count)))


def test_growth_table_satisfies_the_recurrence_and_boundary_conditions():
    table = lb.growth_table(12, 7)
    assert table[0] == [1, 2, 2, 2, 2, 2, 2]
    assert all(row[0] == 1 for row in table)
    assert all(table[n][k] == table[n - 1][k] + table[n - 1][k - 1] for n in range(1, 12) for k in range(1, 7))


@pytest.mark.parametrize(
    ("formula", "break_point", "ruled_out"),
    [
        ("1 + N", 2, False),
        ("1 + N + N(N-1)/2", 3, False),
        ("2^N", math.inf, False),
        ("1", 1, False),
        (r"\binom{N+1}{4} + \binom{N+1}{2} + 1", 5, False),
        ("1 + N + N(N-1)(N-2)/6", 2, True),
        (r"2^{\lfloor N/2 \rfloor}", 1, True),
        (r"2^{\lfloor \sqrt N \rfloor}", 2, True),
        (r"\sum_{i=1}^{\lfloor \sqrt N \rfloor} \binom{N}{i}", 1, True),
        ("N^2 + 1", 5, True),
        (r"1 + N + \lfloor N/100000 \rfloor", 2, True),
        ("1 + N/2 + 1/2", 2, True),
    ],
)
def test_break_point_and_verdict_of_a_formula(formula, break_point, ruled_out):
    result = lb.growth_function(formula)
    assert (result.break_point, result.ruled_out) == (break_point, ruled_out)


def test_formula_that_fails_beyond_the_search_range_is_undecided():
    assert lb.growth_function(r"1 + N + \lfloor N/10^{30} \rfloor").ruled_out is None


@pytest.mark.parametrize("seed", range(30))
def test_shattered_set_is_maximum_and_its_witness_is_valid(seed):
    rng = np.random.default_rng(seed)
    matrix = np.where(rng.random((rng.integers(1, 60), 7)) < rng.uniform(0.1, 0.6), 1, -1)
    subsets = (list(subset) for size in range(8) for subset in combinations(range(7), size))
    largest = max(len(subset) for subset in subsets if len(set(map(tuple, matrix[:, subset]))) == 2 ** len(subset))
    result = lb.shatter(matrix)
    assert (result.vc_lower_bound, result.is_largest, len(result.witness)) == (largest, True, 2**largest)
    assert all(tuple(matrix[row, list(result.points)]) == labels for labels, row in result.witness.items())
    assert result.dichotomies == lb.dichotomies(matrix) == len(set(map(tuple, matrix)))
    assert "lower bound" in repr(result)


def test_functions_and_points_with_any_labels():
    intervals = [lambda x, a=a, b=b: "in" if a < x < b else "out" for a in range(7) for b in range(7)]
    result = lb.shatter(intervals, pd.Series([0.5, 1.5, 2.5, 3.5, 4.5]))
    assert (result.dichotomies, result.vc_lower_bound) == (16, 2)


@pytest.mark.parametrize("matrix", [[[0, 1, 2]], [[0, math.nan]], [[0, None]], [[0, 1], [1]], [0, 1], [[]]])
def test_invalid_prediction_matrix_is_rejected(matrix):
    with pytest.raises(ValueError, match="prediction"):
        lb.shatter(matrix)
