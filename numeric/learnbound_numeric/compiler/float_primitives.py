"""Float64 implementations of the primitives. Each returns NaN where it cannot guarantee its accuracy.

`numpy_source` copies these functions verbatim, so they depend only on NumPy, and their names, docstrings and comments
are part of its output.
"""

from typing import Any

import numpy as np


@np.errstate(all="ignore")
def log_add_exp(a: Any, b: Any) -> Any:
    """ln(e^a + e^b). NumPy's own is several times slower, since it has no vector instructions."""
    return np.maximum(a, b) + np.log1p(np.exp(np.maximum(-np.abs(a - b), -700.0)))


@np.errstate(all="ignore")
def lambert_from_log(u: Any) -> Any:
    """The w >= 1 with w - ln w = u. That is -W(-e^-u) on branch -1, even where e^-u underflows."""
    excess = u - 1
    v = np.sqrt(2) * np.sqrt(excess) + excess  # Above the root of v - ln(1 + v) = excess
    for _ in range(6):  # Newton's method, which falls to the root of a convex function
        v = v - (v - np.log1p(v) - excess) * (1 + 1 / np.maximum(v, 1e-300))
    return 1 + v


def stirling_error(n: Any) -> Any:
    """ln n! - ln(sqrt(2 pi n) (n/e)^n), for whole n >= 1."""
    x = 1 / (n * n)
    series = (1 / 12 - (1 / 360 - (1 / 1260 - (1 / 1680 - (1 / 1188 - 691 / 360360 * x) * x) * x) * x) * x) / n
    if not np.any(n < 12):
        return series
    small = np.arange(1.0, 13.0)
    table = np.log(np.cumprod(small) / small**small * np.exp(small) / np.sqrt(2 * np.pi * small))
    return np.where(n < 12, table[np.fmax(np.fmin(n, 12), 1).astype(int) - 1], series)


@np.errstate(all="ignore")
def log_binomial(n: Any, k: Any) -> Any:
    """ln C(n, k) for whole 0 <= k <= n, by Stirling's series with the large terms cancelled beforehand."""
    k = np.minimum(k, n - k)
    log_rest = np.log1p(-k / n)
    main = k * np.log(n / k) - (n - k + 0.5) * log_rest - 0.5 * np.log(2 * np.pi * k)
    return np.where(k == 0, 0.0, main + (stirling_error(n) - stirling_error(k) - stirling_error(n - k)))


def last_term_share(n: Any, k: Any) -> Any:
    """C(n, k) over the sum of C(n, i) for i <= k, where 0 <= 2k < n.

    The continued fraction of the incomplete beta function (DLMF 8.17.22 after Pfaff's transformation), two
    levels at a time, by Lentz's method. All its terms are then positive, so successive values bracket it.
    """
    shape = np.broadcast(n, k).shape
    n, k = (np.ravel(x) for x in np.broadcast_arrays(n, k))
    result, places = np.full(n.size, np.nan), np.arange(n.size)
    odd = k / (n - k + 1)
    share, upper, lower = 1 - odd, 1 - odd, np.zeros(n.size)
    for level in range(1, 5000):
        middle = n - k + 2 * level
        even = level / middle * ((n + level) / (middle - 1))
        top, odd = odd * even, (middle - level) / middle * ((k - level) / (middle + 1))
        bottom = 1 + even - odd
        upper, lower = bottom + top / upper, 1 / (bottom + top * lower)
        share = share * (step := upper * lower)
        # The logarithm of the sum exceeds k/2, so that it needs less of the fraction as k grows.
        going = np.abs(step - 1) > 1e-16 * (k + 4)
        if not going.all():
            result[places[~going]] = share[~going]
            n, k, odd, share, upper, lower, places = (x[going] for x in (n, k, odd, share, upper, lower, places))
        if not places.size:
            break
    return result.reshape(shape)


@np.errstate(all="ignore")
def log_binomial_sum(base: Any, k: Any, power: int = 1) -> Any:
    """ln of the sum of C(n, i) for i = 0..k, where n = base^power may lie beyond float range."""
    n = np.minimum(np.asarray(base, dtype=np.float64) ** power, 1e300)
    k = np.where(k < 1e15, k, np.nan)
    few = np.maximum(np.minimum(k, n - k - 1), 0)  # Past the middle, sum the terms that are left out.
    value = np.where(few == 0, 0.0, log_binomial(n, few) - np.log(last_term_share(n, few)))
    if np.any(n == 1e300):  # So far out, the sum grows as n^k to the last digit.
        value = value + k * np.maximum(power * np.log(base) - np.log(1e300), 0)
    if np.any(2 * k >= n):
        everything = n * np.log(2)
        left_out = np.where(k < n, np.exp(np.maximum(value - everything, -700.0)), 0.0)
        value = np.where(2 * k >= n, everything + np.log1p(-left_out), value)
    return value
