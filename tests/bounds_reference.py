"""Independent mpmath implementations of the bounds, as expected values. This module does not import learnbound."""

import math
from fractions import Fraction

import mpmath

mp = mpmath.MPContext()
mp.dps = 60

GROWTH_BOUNDS = ("vc", "rademacher", "parrondo", "devroye")
GROWTHS = ("sauer", "poly", "exp", "power")
CLASSES = {
    "positive-rays": lambda n: n + 1,
    "two-sided-rays": lambda n: 2 * n,
    "intervals": lambda n: n * (n + 1) // 2 + 1,
    "intervals:2": lambda n: math.comb(n + 1, 4) + math.comb(n + 1, 2) + 1,
    "perceptron:2": lambda n: n * n - n + 2,
}


def to_exact_fraction(x):
    """Return `x` as a Fraction, reading a float as its shortest decimal representation."""
    return Fraction(str(x)) if isinstance(x, float) else Fraction(x)


def to_mpf(x):
    """Return `x` as an mpmath number, reading a float as its shortest decimal representation."""
    return mp.mpf(to_exact_fraction(x).numerator) / to_exact_fraction(x).denominator


def compute_log_sauer(n, d):
    """Return the logarithm of the sum of C(`n`, i) for i = 0..`d`."""
    if d >= n:
        return n * mp.ln2
    if d <= 100:
        return mp.log(sum(math.comb(n, i) for i in range(d + 1)))
    if 2 * d > n:
        return n * mp.ln2 + mp.log1p(-mp.exp(compute_log_sauer(n, n - d - 1) - n * mp.ln2))
    total = term = unit = 2 ** (mp.prec + 30)  # Fixed point
    for i in range(d, 0, -1):
        total += (term := term * i // (n - i + 1))
        if not term:
            break
    with mp.extraprec(n.bit_length()):
        return mp.loggamma(n + 1) - mp.loggamma(d + 1) - mp.loggamma(n - d + 1) + mp.log(mp.mpf(total) / unit)


def compute_log_growth(growth, n, d=None):
    """Return ln m(`n`) for the growth function named `growth`, with VC dimension `d`."""
    if growth == "convex-sets":
        return n * mp.ln2
    if growth in CLASSES:
        return mp.log(CLASSES[growth](n))
    if growth == "power":
        return d * mp.log(n)
    if growth == "poly":
        return mp.log(mp.mpf(n) ** d + 1)
    return d * mp.log(mp.e * n / d) if growth == "exp" and n >= d >= 1 else compute_log_sauer(n, d)


def compute_complexity(bound, n, d=None, growth="sauer", hypotheses=1, one_sided=False):
    """Return the logarithm of the constant of `bound` times its growth function or hypothesis count, at size `n`."""
    if bound in ("hoeffding", "union"):
        return mp.log((1 if one_sided else 2) * hypotheses)
    constant, point_count = {"vc": (4, 2 * n), "rademacher": (2 * n, n), "parrondo": (6, 2 * n), "devroye": (4, n * n)}[
        bound
    ]
    return mp.log(constant) + compute_log_growth(growth, point_count, d)


def compute_epsilon(bound, n, delta, **options):
    """Return epsilon of `bound` at `n` and `delta`. `options` are passed to `compute_complexity`."""
    n = int(to_exact_fraction(n))
    c, surprisal = compute_complexity(bound, n, **options), -mp.log(to_mpf(delta))
    if bound == "rademacher":
        return mp.sqrt(2 * c / n) + mp.sqrt(2 * surprisal / n) + mp.one / n
    if bound == "parrondo":
        return (1 + mp.sqrt(1 + n * (c + surprisal))) / n
    if bound == "devroye":
        return (1 + mp.sqrt(1 + (n - 2) * (c + surprisal) / 2)) / (n - 2) if n > 2 else mp.inf
    return mp.sqrt((c + surprisal) * (8 if bound == "vc" else 0.5) / n)


def compute_log_delta_terms(bound, n, epsilon, **options):
    """Return the summands of ln delta of `bound` at `n` and `epsilon`. `options` are passed to `compute_complexity`."""
    n, eps = int(to_exact_fraction(n)), to_mpf(epsilon)
    c = compute_complexity(bound, n, **options)
    if bound == "rademacher":
        return [-n * max(0, eps - mp.sqrt(2 * c / n) - mp.one / n) ** 2 / 2]
    if bound == "parrondo":
        return [c, 2 * eps, -n * eps**2]
    if bound == "devroye":
        return [c, 4 * eps * (1 + eps), -2 * n * eps**2]
    return [c, -n * eps**2 * (0.125 if bound == "vc" else 2)]


def is_close(value, expected, tolerance=1e-13):
    """Return whether `value` equals `expected`, or is within the relative `tolerance` of a finite `expected`."""
    return value == expected or abs(value - expected) <= tolerance * abs(expected) < mp.inf
