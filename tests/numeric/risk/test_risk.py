"""Tests of the bounds on E_out: never below the reference value, and within the accuracy contract above it."""

import math
import random
from concurrent.futures import ThreadPoolExecutor
from fractions import Fraction

import numpy as np
import pytest
from scipy import stats

import risk_reference as reference
from bounds_reference import mp, to_mpf
from learnbound.api.risks import ghost_size, resolve_risk, risk
from learnbound_numeric.bounds.cross_checks import CrossCheckError
from learnbound_numeric.inputs.values import get_point_at
from learnbound_numeric.risk.cross_check import check_risk


def assert_tight_upper_bound(value, expected, tolerance=1e-13):
    """Assert that `value` is at least `expected`, and exceeds it by at most the relative `tolerance`."""
    assert -1e-45 <= mp.mpf(value) / expected - 1 <= tolerance


def draw_cases(seed, case_count, max_log10_n, max_errors=60):
    """Yield `case_count` random (k, n, delta) from `seed`, with n <= 10^`max_log10_n` and k <= `max_errors`."""
    rng = random.Random(seed)
    for _ in range(case_count):
        n = max(8, int(10 ** rng.uniform(0, max_log10_n)))
        k = min(n, rng.choice([0, 1, rng.randint(0, max_errors)]))
        tiny, nearly_one = 10 ** rng.uniform(-300, 0), 1 - 10 ** rng.uniform(-12, 0)
        yield k, n, rng.choice([0.05, 0.5, rng.random(), tiny, nearly_one])


@pytest.mark.parametrize(("k", "n", "delta"), list(draw_cases(1, 25, 3)) + list(draw_cases(2, 10, 12)))
def test_binomial_matches_reference(k, n, delta):
    expected = reference.compute_binomial_bound(k, n, delta)
    assert_tight_upper_bound(risk("binomial", errors=k, n=n, delta=delta), expected)
    assert_tight_upper_bound(risk("binomial", errors=k, n=n, delta=delta, digits=30), expected, 1e-30)


@pytest.mark.parametrize(("k", "n", "delta"), list(draw_cases(3, 30, 10)))
def test_divergence_bounds_match_reference(k, n, delta):
    loss, surprisal = mp.mpf(k) / n, -mp.log(to_mpf(delta))
    expected = reference.invert_kl(loss, surprisal / n)
    assert_tight_upper_bound(risk("kl", errors=k, n=n, delta=delta), expected)
    assert_tight_upper_bound(risk("kl", loss=Fraction(k, n), n=n, delta=delta, digits=20), expected, 1e-20)
    expected = reference.invert_kl(loss, (mp.mpf("2.5") + mp.log(2 * mp.sqrt(n)) + surprisal) / n)
    assert_tight_upper_bound(risk("pac-bayes-kl", errors=k, n=n, delta=delta, kl=2.5), expected)


@pytest.mark.parametrize(("k", "n", "delta"), list(draw_cases(4, 12, 300)) + list(draw_cases(5, 12, 4)))
def test_closed_forms_match_reference(k, n, delta):
    loss, arguments = mp.mpf(k) / n, {"errors": k, "n": n, "delta": delta}
    variance = loss * (1 - loss) * n / (n - 1)
    expected = reference.compute_closed_form_bound("empirical-bernstein", loss, n, delta, variance=variance)
    assert_tight_upper_bound(risk("empirical-bernstein", **arguments), expected)
    for bound, extra_arguments in (("mcallester", {"kl": 7.5}), ("relative-deviation", {"d": 9})):
        assert_tight_upper_bound(
            risk(bound, **arguments, **extra_arguments),
            reference.compute_closed_form_bound(bound, loss, n, delta, **extra_arguments),
        )


@pytest.mark.parametrize(("k", "n", "delta"), list(draw_cases(6, 40, 2.7, max_errors=40)))
def test_hypergeometric_is_exact(k, n, delta):
    rng = random.Random(n + k)
    d, ghost = rng.choice([0, 1, 3, 12]), rng.choice([1, 7, n, 5 * n + 3, 10**9 + 7, 10**20 + 1])
    expected = to_mpf(reference.compute_hypergeometric_bound(k, n, d, delta, ghost))
    arguments = {"errors": k, "n": n, "d": d, "delta": delta, "ghost": ghost}
    assert_tight_upper_bound(risk("hypergeometric", **arguments), expected, 4e-16)
    assert_tight_upper_bound(risk("hypergeometric", **arguments, digits=30), expected, 1e-30)


@pytest.mark.parametrize(
    ("k", "n", "d", "ghost", "marked"), [(0, 1, 0, 99, 99), (2, 30, 1, 70, 45), (9, 200, 3, 901, 260)]
)
@pytest.mark.parametrize(
    "perturbation", [0, Fraction(1, 10**60), -Fraction(1, 10**60), Fraction(1, 10**3000), -Fraction(1, 10**3000)]
)
def test_critical_count_tie_is_resolved_exactly(k, n, d, ghost, marked, perturbation):
    delta = (
        reference.compute_hypergeometric_tail(k, n, marked, n + ghost)
        * 4
        * reference.compute_sauer_sum(n + ghost, d)
        * (1 + perturbation)
    )
    critical_count = marked + 1 if perturbation < 0 else marked
    value = risk("hypergeometric", errors=k, n=n, d=d, delta=delta, ghost=ghost)
    assert round(value * ghost) == critical_count - 1 - k


# Published by Leboeuf, LeBlanc and Marchand with their code for arXiv 2111.00062 (MIT licence)
PUBLISHED_CASES = [
    (100, 0, 5, 0.0001, 466, 0.3562231759656652),
    (100, 50, 20, 0.05, 1845, 0.9848238482384823),
    (300, 90, 5, 0.0001, 2628, 0.5856164383561644),
    (1000, 50, 20, 0.05, 5045, 0.26045589692765114),
]


@pytest.mark.parametrize(("n", "k", "d", "delta", "ghost", "value"), PUBLISHED_CASES)
def test_hypergeometric_matches_published_values_and_ghost_sizes(n, k, d, delta, ghost, value):
    arguments = {"errors": k, "n": n, "d": d, "delta": delta, "growth": "exp"}
    assert risk("hypergeometric", **arguments, ghost=ghost) == pytest.approx(value, abs=1e-12)
    assert risk("hypergeometric", **arguments, anticipated=k / n) == pytest.approx(value, rel=1e-4)
    assert value - 1e-12 <= risk("hypergeometric", **arguments) <= 1.02 * value


def test_default_ghost_size_is_independent_of_errors():
    setting, errors = {"n": 2000, "d": 50, "delta": 0.05}, [0, 100, 900]
    expected = risk("hypergeometric", errors=errors, ghost=ghost_size(**setting), **setting)
    assert risk("hypergeometric", errors=errors, **setting).tolist() == expected.tolist()


@pytest.mark.parametrize(("n", "rate"), [(10**7, 0), (10**12, 0), (10**12, 0.1), (10**400, 0)])
def test_tuned_ghost_size_is_no_worse_than_multiples_of_n(n, rate):
    arguments = {"errors": int(n * Fraction(str(rate))), "n": n, "d": 10, "delta": 0.05, "digits": 25}
    tuned_risk = risk("hypergeometric", **arguments, anticipated=rate)
    untuned_risks = risk("hypergeometric", **arguments, ghost=[n * t for t in (1, 2, 4, 8, 16, 64, 256, 1024, 4096)])
    assert tuned_risk - rate <= 1.002 * (min(untuned_risks) - rate)


@pytest.mark.parametrize("bound", ["hoeffding", "binomial", "kl", "empirical-bernstein"])
@pytest.mark.parametrize(("n", "delta"), [(2, 0.3), (25, 0.05), (400, 0.01), (60, 0.9)])
def test_violation_probability_is_at_most_delta(bound, n, delta):
    counts = np.arange(n + 1)
    bounds = risk(bound, errors=counts, n=n, delta=delta)
    # The probability that the bound is violated is largest for a true risk just above one of its values.
    true_risks = np.concatenate([np.linspace(0, 1, 201), np.nextafter(bounds[bounds < 1], 1)])[:, None]
    violation_probabilities = (stats.binom.pmf(counts, n, true_risks) * (bounds < true_risks)).sum(axis=1)
    assert violation_probabilities.max() <= delta * (1 + 1e-12)  # SciPy's own rounding
    assert bound != "binomial" or violation_probabilities.max() > delta * (1 - 1e-9)


@pytest.mark.parametrize("delta", ["0.05", "0.5", "0.499", "0.8", "1e-12"])
def test_binomial_converges_to_normal_limit(delta):
    n, loss = 10**100, mp.mpf(1) / 4
    deviation = mp.sqrt(2) * mp.erfinv(1 - 2 * mp.mpf(delta)) * mp.sqrt(loss * (1 - loss))
    value = Fraction(str(risk("binomial", errors=n // 4, n=n, delta=delta, digits=90)))
    assert abs(to_mpf((value - Fraction(1, 4)) * 10**50) - deviation) < 1e-38


def test_arguments_beyond_float_range():
    value = risk("binomial", errors=0, n="1e400", delta="1e-400", digits=40)
    assert_tight_upper_bound(value, 400 * mp.ln10 / mp.mpf(10) ** 400, 1e-40)
    assert risk("kl", errors=0, n="1e400", delta=0.05) == math.ulp(0)
    assert risk("pac-bayes-kl", loss=0.5, n=8, kl="1e5000", delta=0.05) == 1
    assert_tight_upper_bound(risk("kl", loss=0.25, n=3, delta="1-1e-108"), mp.mpf(0.25))


@pytest.mark.parametrize(
    ("bound", "extra_arguments"), [("binomial", {}), ("kl", {}), ("hypergeometric", {"d": 7, "ghost": 10**6 + 3})]
)
def test_float64_matches_arb_for_large_error_counts(bound, extra_arguments):
    rng = np.random.default_rng(7)
    n = (10 ** rng.uniform(1, 18, 60)).astype(np.int64)
    delta = np.where(rng.random(60) < 0.5, rng.random(60), 10 ** rng.uniform(-300, 0, 60))
    arguments = {"errors": (n * rng.random(60) ** 3).astype(np.int64), "n": n, "delta": delta, **extra_arguments}
    for value, precise in zip(risk(bound, **arguments), risk(bound, **arguments, digits=35), strict=True):
        assert -1e-35 <= mp.mpf(value) / mp.mpf(precise) - 1 <= 1e-13


LONG_TAIL_CASES = [
    ("binomial", {"errors": 10**11, "n": 10**12, "delta": 0.5}),
    ("binomial", {"errors": 40_000, "n": 10**5, "delta": 0.97}),
    ("hypergeometric", {"errors": 10**6, "n": 10**7, "d": 50, "delta": 0.05}),
    ("hypergeometric", {"errors": 10**28, "n": 10**30, "d": 0, "delta": 0.9}),
    ("binomial", {"errors": 0, "n": 587, "delta": "1-1e-200"}),
    ("hypergeometric", {"errors": 10**22 - 18, "n": 10**22, "d": 0, "delta": 0.5, "ghost": 10**23}),
    ("kl", {"errors": 0, "n": 1, "delta": "1e-400"}),
]


@pytest.mark.parametrize(("bound", "arguments"), LONG_TAIL_CASES)
def test_mpmath_confirms_long_tails(bound, arguments):
    compiled = resolve_risk(bound, None, False, arguments)
    assert check_risk(compiled, get_point_at(compiled.bind_keywords(arguments))).digits >= 13


def test_cross_check_rejects_incorrect_root(monkeypatch):
    arguments = {"errors": 100, "n": 2000, "d": 50, "delta": 0.05, "ghost": 6970}
    compiled = resolve_risk("hypergeometric", None, False, arguments)
    for incorrect_count in (2104, 2106):
        monkeypatch.setattr(
            compiled.quantity,
            "find_critical_count",
            lambda _, incorrect_count=incorrect_count: incorrect_count,
        )
        with pytest.raises(CrossCheckError, match="does not confirm K"):
            check_risk(compiled, get_point_at(compiled.bind_keywords(arguments)))


def test_concurrent_calls_match_sequential_calls():
    def format_risk(k):
        return str(risk("binomial", errors=k, n=500, delta=0.05, digits=20 + 7 * k))

    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(format_risk, range(24))) == list(map(format_risk, range(24)))
