"""Tests of the accuracy contract, on seeded random points from its full range, against an independent reference."""

import math
import os
import random

import numpy as np
import pytest

import bounds_reference as reference
import learnbound as lb
from bounds_reference import CLASSES, GROWTH_BOUNDS, GROWTHS, is_close, mp

DRAW_COUNT = int(os.environ.get("LEARNBOUND_DRAWS", 40))  # Raise it for a longer search.
SETTINGS = [
    *({"bound": bound, "one_sided": side} for bound in ("hoeffding", "union") for side in (False, True)),
    *({"bound": bound, "growth": growth} for bound in GROWTH_BOUNDS for growth in (*GROWTHS, *CLASSES, "convex-sets")),
]
parametrize_settings = pytest.mark.parametrize("setting", SETTINGS, ids=lambda s: "-".join(map(str, s.values())))


def draw_sizes(rng):
    """Return a random (n, d) from `rng`, with n often near a point where the growth function changes regime."""
    d = int(10 ** rng.uniform(0, rng.choice([1, 3, 6]))) - rng.randrange(2)
    transition = rng.choice([2 * d, d, d // 2, math.isqrt(2 * d), math.isqrt(d)])  # For m(n), m(2n) and m(n^2)
    near_transition = transition + round(rng.gauss(0, 1) * rng.choice([1, transition**0.5, transition / 10]))
    n = rng.choice(
        [
            near_transition,
            near_transition,
            rng.randrange(12),
            10 ** rng.uniform(0, 20),
            10 ** rng.uniform(0, 300),
            1e300,
        ]
    )
    return float(max(1, int(n))), d


def draw_delta(rng):
    """Return a random delta from `rng`: uniform, very small, or close to 1."""
    return rng.choice(
        [rng.random(), 10 ** -rng.uniform(0, 20), 10 ** -rng.uniform(0, 300), 1 - 10 ** -rng.uniform(1, 15)]
    )


def draw_points(setting):
    """Yield `DRAW_COUNT` seeded dictionaries of the arguments that epsilon takes for `setting`."""
    rng = random.Random(str(setting))
    for _ in range(DRAW_COUNT):
        n, d = draw_sizes(rng)
        extra_arguments = {"d": d} if setting.get("growth") in GROWTHS else {}
        extra_arguments |= {"hypotheses": int(10 ** rng.uniform(0, 18))} if setting["bound"] == "union" else {}
        yield {"n": n, "delta": draw_delta(rng), **extra_arguments}


def evaluate_array_and_scalar(function, setting, points):
    """Return (point, array result, scalar result) for each of `points`, from `function` called with `setting`."""
    arrays = {name: np.array([point[name] for point in points]) for name in points[0]}
    return zip(points, function(**setting, **arrays), (function(**setting, **point) for point in points), strict=True)


@parametrize_settings
def test_epsilon_matches_reference(setting):
    for point, *values in evaluate_array_and_scalar(lb.epsilon, setting, list(draw_points(setting))):
        expected = reference.compute_epsilon(**setting, **point)
        assert all(is_close(value, expected) for value in values), point


def draw_epsilon_points(setting):
    """Yield points for `setting` with epsilon instead of delta, mostly where the terms of ln delta cancel."""
    rng = random.Random(1)
    for point in draw_points(setting):
        typical_epsilon = min(float(reference.compute_epsilon(**setting, **point)), 1e3)
        del point["delta"]
        yield point | {"epsilon": typical_epsilon * rng.choice([1, 1, rng.uniform(0.9, 1.1), 10 ** rng.uniform(-3, 3)])}


@parametrize_settings
def test_delta_and_log_delta_match_reference(setting):
    points = list(draw_epsilon_points(setting))
    logs = evaluate_array_and_scalar(lb.log_delta, setting, points)
    deltas = evaluate_array_and_scalar(lb.delta, setting, points)
    for (point, *log_values), (_, *values) in zip(logs, deltas, strict=True):
        with mp.workdps(360):
            terms = reference.compute_log_delta_terms(**setting, **point)
            expected, tolerance = sum(terms), 1e-13 * max(1, *map(abs, terms))
        if abs(expected) < 1e308:
            assert all(abs(value - expected) <= tolerance for value in log_values), point
        assert min(values) > 0
        if abs(expected) < 708:
            assert all(abs(mp.log(value) - expected) <= tolerance for value in values), point
        elif -1e4 < expected < -709 and tolerance < 1e-3:
            assert all(mp.exp(expected) <= value <= mp.exp(expected + tolerance) + 1e-323 for value in values), point


@parametrize_settings
def test_cross_check_accepts_correct_values(setting):
    for point in (next(draw_points(setting)), next(draw_epsilon_points(setting))):
        point |= {"d": point["d"] % 1000} if "d" in point else {}
        assert lb.cross_check(**setting, **point).value > 0


@pytest.mark.parametrize("growth", [*GROWTHS, *CLASSES, "convex-sets"])
def test_log_growth_matches_reference(growth):
    points = [{"n": p["n"], "d": p.get("d")} for p in draw_points({"bound": "", "growth": growth})]
    points = [{name: value for name, value in point.items() if value is not None} for point in points]
    for point, *values in evaluate_array_and_scalar(lb.log_growth, {"growth": growth}, points):
        expected = reference.compute_log_growth(growth, int(reference.to_exact_fraction(point["n"])), point.get("d"))
        assert all(is_close(value, expected) for value in values), point


def test_sauer_sum_is_exact_for_small_arguments():
    n, d = np.meshgrid(np.arange(1, 70), np.arange(72))
    sums = np.vectorize(lambda n, d: sum(math.comb(int(n), i) for i in range(d + 1)), otypes=[object])(n, d)
    assert (lb.growth(n=n[::3, ::5], d=d[::3, ::5]) == sums[::3, ::5]).all()
    np.testing.assert_allclose(lb.log_growth(n=n, d=d), np.log(sums.astype(float)), rtol=2e-15)


@parametrize_settings
def test_epsilon_matches_reference_to_45_digits(setting):
    for point in list(draw_points(setting))[: DRAW_COUNT // 10]:
        with mp.workdps(100):
            expected = reference.compute_epsilon(**setting, **point)
            assert mp.mpf(str(lb.epsilon(**setting, **point, digits=45))) == mp.mpf(mp.nstr(expected, 45)), point


@parametrize_settings
def test_sample_size_is_minimal(setting):
    rng, points = random.Random(2), list(draw_points(setting))[: DRAW_COUNT // 4]
    for point in points:
        del point["n"]
        point["epsilon"] = 10 ** rng.uniform(*rng.choice([(-3, 0), (-3, 0), (-9, -3), (-60, -9), (0, 2)]))
        if setting.get("growth") == "convex-sets":
            point["epsilon"] = rng.uniform(3.34, 5)
    if setting == {"bound": "devroye", "growth": "convex-sets"}:
        with pytest.raises(ValueError, match="does not decrease that far"):
            lb.sample_size(**setting, **points[0])
        return
    for point, array_n, scalar_n in evaluate_array_and_scalar(lb.sample_size, setting, points):
        assert array_n == scalar_n
        target = point.pop("epsilon")
        with mp.workdps(200):
            is_met = [
                size > 0 and reference.compute_epsilon(**setting, **point, n=size) <= reference.to_mpf(target)
                for size in (scalar_n - 1, scalar_n, scalar_n + 1, 2 * scalar_n, 10 * scalar_n + 100)
            ]
        assert is_met == [False, True, True, True, True], (point, target)


@pytest.mark.parametrize("growth", GROWTHS)
@pytest.mark.parametrize("bound", GROWTH_BOUNDS)
def test_sample_size_is_the_last_crossing(bound, growth):
    """Use targets just above and below the values of epsilon at small n, where it is not monotone."""
    for d, delta in ((0, 0.9), (1, 0.99), (7, 0.5), (60, 0.9), (90, 1e-9)):
        curve = [float(reference.compute_epsilon(bound, n, delta, d=d, growth=growth)) for n in range(1, 130)]
        targets = [value * (1 + side) for value in curve[2:100:3] + curve[:2] for side in (-1e-9, 1e-9)]
        targets = [target for target in targets if curve[-1] < target < math.inf]
        expected = [max((n for n, value in enumerate(curve, 1) if value > target), default=0) + 1 for target in targets]
        assert lb.sample_size(bound, epsilon=targets, delta=delta, d=d, growth=growth).tolist() == expected
