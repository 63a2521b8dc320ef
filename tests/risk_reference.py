"""The bounds on E_out from their definitions, in integers and mpmath. This module does not import learnbound."""

import math
from fractions import Fraction

from bounds_reference import mp, to_exact_fraction, to_mpf


def find_threshold(predicate, low, high):
    """Return the least x in [`low`, `high`] at which the monotone `predicate` is true, by bisection."""
    for _ in range(mp.prec):
        middle = (low + high) / 2
        low, high = (low, middle) if predicate(middle) else (middle, high)
    return high


def compute_binomial_tail(k, n, p):
    """Return P[X <= `k`] for X ~ Binomial(`n`, `p`)."""
    total = term = (1 - p) ** n
    for j in range(k):
        total += (term := term * (n - j) / (j + 1) * p / (1 - p))
    return total


def compute_binomial_bound(k, n, delta):
    """Return the p at which `k` or fewer errors in `n` trials have probability `delta`."""
    return (
        mp.one
        if k == n
        else find_threshold(lambda p: p == 1 or compute_binomial_tail(k, n, p) <= to_mpf(delta), mp.zero, mp.one)
    )


def invert_kl(loss, level):
    """Return the p >= `loss` at which kl(loss || p) equals `level`."""

    def compute_divergence(p):
        return (loss * mp.log(loss / p) if loss else 0) + (1 - loss) * mp.log((1 - loss) / (1 - p))

    return mp.one if loss == 1 else find_threshold(lambda p: p == 1 or compute_divergence(p) >= level, loss, mp.one)


def compute_sauer_sum(n, d):
    """Return the sum of C(`n`, i) for i = 0..`d`."""
    return sum(math.comb(n, i) for i in range(min(n, d) + 1))


def compute_hypergeometric_tail(k, n, marked, total):
    """Return the probability that `n` items drawn from `total`, of which `marked` are marked, include at most `k`."""
    return Fraction(
        sum(math.comb(marked, j) * math.comb(total - marked, n - j) for j in range(k + 1)), math.comb(total, n)
    )


def compute_hypergeometric_bound(k, n, d, delta, ghost):
    """Return the exact hypergeometric bound for `k` errors in `n`, VC dimension `d`, `delta` and ghost size `ghost`."""
    if k == n:
        return Fraction(1)
    level, low, high = to_exact_fraction(delta) / (4 * compute_sauer_sum(n + ghost, d)), k, k + ghost + 1
    while high - low > 1:
        middle = (low + high) // 2
        low, high = (low, middle) if compute_hypergeometric_tail(k, n, middle, n + ghost) <= level else (middle, high)
    return Fraction(max(1, high - 1 - k), ghost)


def compute_closed_form_bound(bound, loss, n, delta, d=None, variance=None, kl=None):
    """Return `bound` (empirical-bernstein, mcallester or relative-deviation) at `loss`, `n` and `delta`."""
    delta = to_mpf(delta)
    if bound == "empirical-bernstein":
        return loss + mp.sqrt(2 * variance * mp.log(2 / delta) / n) + 7 * mp.log(2 / delta) / (3 * (n - 1))
    if bound == "mcallester":
        return loss + mp.sqrt((to_mpf(kl) + mp.log(2 * mp.sqrt(n) / delta)) / (2 * n))
    complexity = mp.log(4 * compute_sauer_sum(2 * n, d) / delta) / n
    return loss + 2 * complexity * (1 + mp.sqrt(1 + loss / complexity))
