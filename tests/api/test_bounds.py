"""The Python API for bounds: edge cases of the accuracy contract, and the accepted number and array types."""

import math
import pickle
import tracemalloc
from concurrent.futures import ThreadPoolExecutor
from decimal import Decimal
from fractions import Fraction

import flint
import mpmath
import numpy as np
import pandas as pd
import pytest

import bounds_reference as reference
import learnbound as lb
from bounds_reference import is_close, mp


@pytest.mark.parametrize(("n", "d"), [(1000, 10), (10**6, 50)])
def test_integer_arrays_do_not_wrap_or_overflow(n, d):
    """A plain lambdify returns 0.608 instead of 0.802 in the first case, and inf in the second."""
    (value,) = lb.epsilon("vc", n=np.array([n]), d=np.array([d]), delta=0.05, growth="power")
    assert is_close(value, reference.compute_epsilon("vc", n, 0.05, d=d, growth="power"))


@pytest.mark.parametrize(("n", "d"), [(10**18, 10), (10**4, 50), (10**40, 10)])
def test_binomial_sums_where_library_routines_are_inaccurate(n, d):
    """In the order of the cases: gammaln differences cancel, binom.logcdf is -inf, mpmath.binomial is 2.8e-7."""
    exact = sum(math.comb(n, i) for i in range(d + 1))
    assert lb.growth(n=n, d=d) == exact
    assert is_close(lb.log_growth(n=[n], d=d)[0], mp.log(exact))
    assert is_close(
        lb.cross_check("vc", n=n, d=d, delta=0.1).reference, reference.compute_epsilon("vc", n, 0.1, d=d), 1e-24
    )


@pytest.mark.parametrize("bound", reference.GROWTH_BOUNDS)
def test_numbers_beyond_float_range(bound):
    expected = reference.compute_epsilon(bound, 10**400, Fraction(1, 10**400), d=7)
    assert is_close(lb.epsilon(bound, n=10**400, d=7, delta="1e-400"), expected)
    assert is_close(lb.epsilon(bound, n=[5, "10^400"], d=7, delta=Decimal("1e-400"))[1], expected)


def test_results_beyond_float_range_round_up():
    assert lb.epsilon("hoeffding", n=10**1000, delta=0.5) == 5e-324
    assert lb.delta("vc", n=1e300, d=3, epsilon=[0.1, 1e200]).tolist() == [5e-324, 5e-324]
    assert lb.delta("vc", n=10**6, d=1000, epsilon=0.001) == math.inf


def test_large_terms_do_not_cancel_in_delta():
    """In float64 the two terms of 1e300 cancel exactly, for a delta of 1."""
    epsilon = 3.330218444630791
    expected = 10**300 * (2 * mp.ln2 - reference.to_mpf(epsilon) ** 2 / 8)
    assert is_close(lb.log_delta("vc", n=1e300, epsilon=epsilon, growth="convex-sets"), expected)
    assert lb.delta("vc", n=[1e300], epsilon=epsilon, growth="convex-sets")[0] == (math.inf if expected > 0 else 5e-324)


def test_subnormal_delta_rounds_up():
    sizes = np.arange(35380, 37400, 7)
    for n, value in zip(sizes, lb.delta("hoeffding", n=sizes, epsilon=0.1), strict=True):
        expected = 2 * mp.exp(-mp.mpf(int(n)) / 50)
        if expected < 2.2e-308:
            assert expected <= value <= expected * (1 + 1e-10) + 1e-323
            assert expected <= lb.delta("hoeffding", n=int(n), epsilon=0.1) <= expected * (1 + 1e-10) + 1e-323


def test_float_is_interpreted_as_its_decimal_repr():
    for delta in (0.999999999999, 5e-324):
        expected = reference.compute_epsilon("hoeffding", 10, delta, one_sided=True)
        assert is_close(lb.epsilon("hoeffding", n=10, delta=delta, one_sided=True), expected)
        assert is_close(lb.epsilon("hoeffding", n=10, delta=[delta], one_sided=True)[0], expected)
    representations = (1e-30, "1e-30", Fraction(1, 10**30), Decimal("1e-30"), "10^-30")
    with mp.workdps(100):
        expected = int(mp.ceil(mp.log(40) * 10**60 / 2))
    assert {lb.sample_size("hoeffding", epsilon=epsilon, delta=0.05) for epsilon in representations} == {expected}


def test_confidence_converts_to_delta_exactly():
    confidences = [0.95, 0.999999999999, 0.9999999999999999, 0.1 + 0.2, 1e-30]
    expected = [
        reference.compute_epsilon("hoeffding", 9, 1 - reference.to_exact_fraction(c), one_sided=True)
        for c in confidences
    ]
    for confidence_values in (confidences, list(map(str, confidences))):
        assert all(map(is_close, lb.epsilon("hoeffding", n=9, confidence=confidence_values, one_sided=True), expected))
    assert lb.growth(n=10, break_point=[1, 3]).tolist() == [1, 56]
    assert np.exp(lb.log_growth(n=10, break_point=np.uint8([1, 3]))) == pytest.approx([1, 56])


def test_side_conditions():
    assert lb.delta("rademacher", n=1000, d=50, epsilon=0.05) == 1  # Squaring blindly gives 5.6e-76.
    assert lb.log_delta("rademacher", n=[1000], d=50, epsilon=0.05).tolist() == [0]
    assert np.isinf(lb.epsilon("devroye", n=[1, 2, 3], d=1, delta=0.1)).tolist() == [True, True, False]
    assert lb.epsilon("devroye", n=2, d=1, delta=0.1, digits=5) == mpmath.inf
    assert lb.sample_size("devroye", epsilon=1e200, delta=0.1, d=1) == 3


def test_convex_sets_have_a_sample_size_only_above_their_limit():
    """Epsilon falls to sqrt(16 ln 2) = 3.33021844463."""
    expected = int(mp.ceil(mp.log(40) / (mp.mpf("3.330218445") ** 2 / 8 - 2 * mp.ln2)))
    assert lb.sample_size("vc", epsilon=3.330218445, delta=0.1, growth="convex-sets") == expected
    with pytest.raises(ValueError, match="no sample size suffices"):
        lb.sample_size("vc", epsilon=3.330218444, delta=0.1, growth="convex-sets")


def test_sample_size_below_float64_resolution():
    with mp.workdps(80):
        threshold = reference.compute_epsilon("vc", 400700, 0.05, d=10)
        tolerances = [mp.nstr(threshold + sign * mp.mpf("1e-60"), 75) for sign in (1, -1)]
    assert lb.sample_size("vc", epsilon=tolerances, delta=0.05, d=10).tolist() == [400700, 400701]


def test_integer_results_are_int64_while_they_fit():
    assert lb.sample_size("hoeffding", epsilon=[0.1, 1e-9], delta=0.05).dtype == np.int64
    sizes = lb.sample_size("hoeffding", epsilon=[[0.1], [1e-10]], delta=0.05)
    assert sizes.tolist() == [[185], [int(mp.ceil(mp.log(40) * 10**20 / 2))]]
    assert lb.growth(n=[62, 63], growth="convex-sets").tolist() == [2**62, 2**63]
    assert lb.growth(n=[2**53 + 1, 2.0], growth="positive-rays").tolist() == [2**53 + 2, 3]


def test_growth_values():
    assert [lb.growth(n=5, d=3, growth=growth) for growth in ("sauer", "poly", "power")] == [26, 126, 125]
    assert is_close(lb.growth(n=5, d=3, growth="exp"), (5 * mp.e / 3) ** 3)
    assert lb.growth(n=5, d=10**9, growth="exp") == 32
    assert is_close(lb.growth(n=10**300, d=10, growth="exp"), (10**299 * mp.e) ** 10)
    assert lb.growth(n=1001, d=500) == 2**1000
    for name, count in reference.CLASSES.items():
        assert lb.growth(n=range(1, 9), growth=name).tolist() == [count(n) for n in range(1, 9)]


def test_digits_are_correct_and_global_precision_is_unchanged():
    before = mpmath.mp.prec, flint.ctx.prec
    value = lb.epsilon("vc", n=10**300, d=10**4, delta="1e-400", digits=50)
    with mp.workdps(80):
        assert str(value) == mp.nstr(reference.compute_epsilon("vc", 10**300, Fraction(1, 10**400), d=10**4), 50)
    assert isinstance(value, mpmath.mpf)
    assert f"{value}" == str(pickle.loads(pickle.dumps(value))) == mpmath.nstr(value, 50)
    with mp.workdps(10_020):
        expected = mp.nstr(mp.sqrt(mp.log(40) / 200), 10_000, strip_zeros=False)
    assert str(lb.epsilon("hoeffding", n=100, delta=0.05, digits=10_000)) == expected
    assert (mpmath.mp.prec, flint.ctx.prec) == before


def test_digits_are_correct_despite_cancellation():
    with mp.workdps(300):
        epsilon = mp.nstr(mp.sqrt(mp.ln2 / 200), 200)  # Where delta is 1
        expected = mp.nstr(mp.ln2 - 200 * mp.mpf(epsilon) ** 2, 30, strip_zeros=False)
    assert str(lb.log_delta("hoeffding", n=100, epsilon=epsilon, digits=30)) == expected
    with mp.workdps(100):
        expected = mp.nstr(2 * mp.exp(-2 * mp.mpf(10) ** 38), 20, strip_zeros=False)
    assert str(lb.delta("hoeffding", n=10**40, epsilon=0.1, digits=20)) == expected


def test_precision_is_thread_safe():
    def evaluate_at_precision(digits):
        value = str(lb.epsilon("parrondo", n=1000, d=5, delta=0.05, digits=digits))
        return value, lb.cross_check("vc", epsilon=1e-10, delta=0.1, d=digits).value

    digit_counts = [5, 300, 17, 1000] * 6
    with ThreadPoolExecutor(6) as pool:
        assert (
            list(pool.map(evaluate_at_precision, digit_counts))
            == [evaluate_at_precision(count) for count in digit_counts[:4]] * 6
        )


@pytest.mark.parametrize("array_type", [list, tuple, pd.Series, np.float32, np.int16, np.longdouble, np.str_])
def test_array_types(array_type):
    n = np.array(["100", "2000"]) if array_type is np.str_ else array_type([100, 2000])
    values = lb.epsilon("vc", n=n, d=3, delta=0.1)
    assert values.dtype == np.float64
    assert all(map(is_close, values, (reference.compute_epsilon("vc", size, 0.1, d=3) for size in (100, 2000))))


def test_empty_and_zero_dimensional_arrays():
    assert lb.epsilon("vc", n=np.empty((0, 1)), d=[1, 2], delta=0.1).shape == (0, 2)
    assert lb.sample_size("vc", epsilon=[], d=1, delta=0.1).dtype == lb.growth(n=[], d=1).dtype == np.int64
    assert type(lb.delta("vc", n=np.array(100), d=np.int8(1), epsilon=np.float32(0.5))) is float
    assert type(lb.sample_size("vc", epsilon=np.array(0.1), d=1, delta=0.1)) is int


@pytest.mark.parametrize("shapes", [((3, 1, 5000), (7, 1)), ((700, 1), (900,)), ((600_000,), (1,))])
def test_blockwise_evaluation_covers_the_broadcast_shape(shapes):
    rng = np.random.default_rng(0)
    n, delta = rng.integers(1, 10**6, shapes[0])[::-1], rng.uniform(0.01, 0.5, shapes[1])
    delta.flat[0] = 5e-324 if delta.size > 100 else 0.1  # Some elements then fall back to Arb.
    log_inverse_delta = np.where(delta < 1e-300, 324 * math.log(10) - math.log(5), -np.log(delta))
    expected = np.sqrt((math.log(2) + log_inverse_delta) / (2 * n))
    np.testing.assert_allclose(lb.epsilon("hoeffding", n=n, delta=delta), expected, rtol=1e-14)


@pytest.mark.parametrize("growth", ["sauer", "power"])
def test_memory_stays_below_twice_the_result(growth):
    n, d = np.arange(1000, 2000)[:, None] * 1000, np.arange(1000)
    lb.epsilon("vc", n=[5], d=1, delta=0.1, growth=growth)
    tracemalloc.start()
    result = lb.epsilon("vc", n=n, d=d, delta=0.1, growth=growth)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 2 * result.nbytes


@pytest.mark.parametrize(
    ("parameters", "expected_message"),
    [
        ({"n": [10, 2.5]}, "n = 2.5 must be a whole number >= 1"),
        ({"n": np.r_[np.ones(500_000), 0]}, "n = 0 must be"),
        ({"n": [1, math.nan]}, "n = nan is not a number"),
        ({"n": math.inf}, "n = inf is not finite"),
        ({"n": True}, "n = True is not a number"),
        ({"n": [1, None]}, "n = None is not a number"),
        ({"n": [[1, 2], [3]]}, "rows differ"),
        ({"n": np.ma.array([1, 2], mask=[0, 1])}, "masked"),
        ({"n": [1, 2], "d": [1, 2, 3]}, r"do not broadcast: n \(2,\), d \(3,\)"),
        ({"n": np.broadcast_to(1, (10**9, 1)), "d": np.broadcast_to(1, 10**9)}, "does not fit in memory"),
        ({"delta": [0.5, 1]}, "delta = 1 must be a real number > 0 and < 1"),
        ({"delta": 1j}, "not a number"),
        ({"d": -1}, "d = -1 must be"),
        ({"d": None, "break_point": [0]}, "break_point = 0 must be"),
        ({"detla": 0.1}, "did you mean 'delta'"),
        ({"epsilon": 0.1}, "takes no epsilon"),
        ({"growth": ["poly"]}, "one growth"),
        ({"digits": 0}, "digits = 0 must be"),
    ],
)
def test_invalid_input_raises_value_error(parameters, expected_message):
    with pytest.raises(ValueError, match=expected_message):
        lb.epsilon("vc", **{"n": 100, "d": 3, "delta": 0.1} | parameters)


def test_cross_check_of_each_quantity():
    assert lb.cross_check("vc", n=100, d=1, confidence=0.9).digits >= 13
    assert lb.cross_check("vc", epsilon=0.05, delta=0.05, d=10).value == 400700
    assert all(check.digits >= 11 for check in lb.cross_check("devroye", n=[10, 1e4, 1e200], d=50, epsilon=0.2))
    assert lb.cross_check("rademacher", n=31, d=468, epsilon=7, growth="exp").digits >= 11
    with pytest.raises(ValueError, match="two of n, epsilon and delta"):
        lb.cross_check("hoeffding", n=100)
