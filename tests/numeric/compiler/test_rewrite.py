"""The rewrite preserves values, the error bound holds, and ranges and elasticities enclose the true values."""

import random
from fractions import Fraction

import numpy as np
import pytest
import sympy as sp

from bounds_reference import CLASSES, GROWTH_BOUNDS, GROWTHS, is_close, mp
from learnbound.api.bounds import resolve_bound
from learnbound_derivations.catalogue.growth import find_growth
from learnbound_derivations.catalogue.symbols import N, d, delta, epsilon, m
from learnbound_derivations.expressions.notation import binomial, exp, ln, maximum, sqrt
from learnbound_derivations.expressions.terms import as_term
from learnbound_derivations.intervals import enclose, use_precision
from learnbound_numeric.compiler.float_primitives import lambert_from_log
from learnbound_numeric.compiler.formula import Formula
from learnbound_numeric.compiler.monotonicity import bound_elasticity
from learnbound_numeric.compiler.ranges import Range, RangeEvaluator, create_range_around

PARAMETERS = (N, d, epsilon, delta)
LEAVES = (N, N, d, epsilon, delta, as_term(1), as_term(Fraction(1, 3)), m(N), m(2 * N), binomial(N + d, d))
OPERATIONS = (
    lambda a, b: a + b, lambda a, b: a - b, lambda a, b: a * b, lambda a, b: a / b, maximum,
    lambda a, _: ln(a), lambda a, _: ln(1 + a), lambda a, _: sqrt(a), lambda a, _: a**2, lambda a, _: a**d,
    lambda a, _: 1 - exp(-epsilon / a),
)  # fmt: skip


def generate_term(rng, depth):
    """Return a random term of at most `depth` levels of `OPERATIONS`."""
    if depth == 0:
        return rng.choice(LEAVES)
    return rng.choice(OPERATIONS)(generate_term(rng, depth - 1), generate_term(rng, rng.randrange(depth)))


def generate_formulas(count):
    """Yield `count` pairs of the shared random generator and a random formula."""
    rng = random.Random(count)
    for _ in range(count):
        growth = find_growth(rng.choice(GROWTHS))
        yield rng, Formula(growth.substitute_into(generate_term(rng, rng.randint(1, 3))), PARAMETERS)


def generate_point(rng, max_sample_size=1e18):
    """Return random exact values for `PARAMETERS`, with N at most `max_sample_size`."""
    values = (
        int(max_sample_size ** rng.random()),
        rng.choice([0, 1, 3, 20]),
        10 ** rng.uniform(-9, 0),
        rng.random() ** 9,
    )
    return {symbol: Fraction(str(value)) for symbol, value in zip(PARAMETERS, values, strict=True)}


def evaluate_reference(formula, point):
    """Return Arb's value of `formula` at `point` without rewrite or primitives; None if undefined or inaccurate."""
    expr = formula.convert_to_sympy(formula.term)
    if expr.has(sp.I, sp.zoo, sp.nan):
        return None
    with use_precision(2000):
        ball = enclose(expr, formula.get_symbol_values(point))
    return mp.mpf(ball.mid()) if ball.is_finite() and ball.rel_accuracy_bits() > 200 else None


@pytest.mark.parametrize("growth", [*GROWTHS, *CLASSES])
@pytest.mark.parametrize("bound", GROWTH_BOUNDS)
def test_rewrite_preserves_value_of_each_bound(bound, growth):
    compiled, rng = resolve_bound(bound, growth), random.Random(0)
    for formula in (compiled.epsilon, compiled.log_delta, compiled.criterion.ratio):
        point = generate_point(rng, 1e4) | {N: Fraction(rng.randint(3, 40))}
        assert is_close(mp.mpf(formula.compute_ball(point, 150).mid()), evaluate_reference(formula, point), 1e-40)


def test_random_formulas_match_reference_in_arb_numpy_and_fast_path():
    comparison_count = 0
    for rng, formula in generate_formulas(150):
        point = generate_point(rng)
        if (expected := evaluate_reference(formula, point)) is not None and 1e-300 < abs(expected) < 1e300:
            keywords = {symbol.name.lower(): float(value) for symbol, value in point.items()}
            assert is_close(mp.mpf(formula.compute_ball(point, 150).mid()), expected, 1e-40), formula.term
            assert is_close(formula(point), expected), formula.term
            assert np.isnan(fast_value := formula.evaluate_fast_path(keywords)) or is_close(fast_value, expected), (
                formula.term
            )
            comparison_count += 1
    assert comparison_count > 100


def test_ranges_and_elasticities_enclose_reference_values():
    bounded_count = 0
    for rng, formula in generate_formulas(200):
        point = generate_point(rng, 1e6)
        low, high = int(point[N]), int(point[N]) * rng.choice([2, 100]) + 1
        endpoint_values = [evaluate_reference(formula, point | {N: Fraction(n)}) for n in (low, high)]
        if not all(endpoint_values):
            continue
        stable = formula.stable_form
        box = {x: create_range_around(value) for x, value in formula.get_symbol_values(point).items()} | {
            formula.convert_to_sympy(N): Range(low, high)
        }
        values, elasticity_range = (
            RangeEvaluator(box)(stable),
            bound_elasticity(stable, formula.convert_to_sympy(N), RangeEvaluator(box)),
        )
        tolerance = 1e-9 * (1 + max(map(abs, endpoint_values)))
        assert all(
            values.low - tolerance <= endpoint_value <= values.high + tolerance for endpoint_value in endpoint_values
        ), formula.term
        assert (
            elasticity_range.low - 1e-6
            <= mp.log(abs(endpoint_values[1] / endpoint_values[0])) / mp.log(high / low)
            <= elasticity_range.high + 1e-6
        ), formula.term
        bounded_count += elasticity_range.high < np.inf
    assert bounded_count > 100


def test_rational_constant_is_exact_in_arb():
    assert str(Formula(N * Fraction(1, 3))({N: Fraction(1)}, digits=40)) == "0." + "3" * 40


@pytest.mark.parametrize("u", [1, 1 + 1e-15, 1 + 1e-9, 1.01, 2, 30, 800, 1e18, 1e300])
def test_lambert_from_log_is_accurate_near_branch_point_and_on_underflow(u):
    expected = -mp.lambertw(-mp.exp(-mp.mpf(u)), -1).real if u > 1 else 1
    assert is_close(lambert_from_log(np.float64(u)), expected, 1e-15)
