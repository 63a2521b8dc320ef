"""The bounds on E_out, against SciPy baselines and against their time limits."""

import math

import numpy as np
from scipy import optimize, special, stats
from scipy.optimize import elementwise
from timing import create_python_call, print_comparison, print_timing

import learnbound as lb
from learnbound_numeric.risk import ghost_sample


def compute_kl_residual(p, r, level):
    """Return kl(`r`, `p`) - `level`, whose root in `p` is the kl bound."""
    return special.rel_entr(r, p) + special.rel_entr(1 - r, 1 - p) - level


def compute_hypergeometric_by_bisection(k, n, d, delta, ghost_size):
    """Return the hypergeometric bound for `k` errors in `n` examples, by bisection on SciPy's CDF, as a baseline."""
    level = math.log(delta / 4) - d * math.log(math.e * (n + ghost_size) / d)
    low, high = k, k + ghost_size + 1
    while high - low > 1:
        middle = (low + high) // 2
        low, high = (low, middle) if stats.hypergeom.logcdf(k, n + ghost_size, middle, n) <= level else (middle, high)
    return max(1, high - 1 - k) / ghost_size


def compute_risk_with_uncached_tuning(n):
    """Return the hypergeometric bound for `n` examples, after clearing the cache of tuned ghost sample sizes."""
    ghost_sample._tune_ghost_size_cached.cache_clear()
    return lb.risk("hypergeometric", errors=n // 20, n=n, d=50, delta=0.05)


def main():
    rng = np.random.default_rng()
    n = np.round(10 ** rng.uniform(2, 7, 10**5))
    k, delta = np.round(n * rng.uniform(0, 0.3, n.size)), 10 ** rng.uniform(-6, -1, n.size)
    array_arguments, scalar_arguments = {"errors": k, "n": n, "delta": delta}, {"errors": 100, "n": 2000, "delta": 0.05}
    print_comparison(
        "binomial, 1e5 points, against betainccinv",
        lambda: lb.risk("binomial", **array_arguments),
        lambda: special.betainccinv(k + 1, n - k, delta),
        target=2,
    )
    print_comparison(
        "binomial, one point, against beta.isf",
        lambda: lb.risk("binomial", **scalar_arguments),
        lambda: stats.beta.isf(0.05, 101, 1900),
    )
    print_comparison(
        "kl, 1e5 points, against find_root",
        lambda: lb.risk("kl", **array_arguments),
        lambda: elementwise.find_root(compute_kl_residual, (k / n, 1 - 1e-15), args=(k / n, -np.log(delta) / n)),
        target=2,
    )
    print_comparison(
        "kl, one point, against brentq",
        lambda: lb.risk("kl", **scalar_arguments),
        lambda: optimize.brentq(compute_kl_residual, 0.05, 1 - 1e-15, args=(0.05, math.log(20) / 2000), xtol=1e-16),
    )
    print_comparison(
        "hypergeometric, one point, against bisection on hypergeom",
        lambda: lb.risk("hypergeometric", **scalar_arguments, d=50, ghost=6970, growth="exp"),
        lambda: compute_hypergeometric_by_bisection(100, 2000, 50, 0.05, 6970),
        target=2,
    )
    print_timing(
        "hypergeometric, 1e5 points, ghost given",
        lambda: lb.risk("hypergeometric", **array_arguments, d=50, ghost=4 * n),
    )
    print_timing("hypergeometric, tuned, n = 1000 (0.2 s allowed)", lambda: compute_risk_with_uncached_tuning(1000))
    print_timing("hypergeometric, tuned, n = 1e7 (0.5 s allowed)", lambda: compute_risk_with_uncached_tuning(10**7))
    print_timing("hypergeometric, tuned, n = 1e300", lambda: compute_risk_with_uncached_tuning(10**300))
    print_timing("vc, 1e5 points", lambda: lb.risk("vc", **array_arguments, d=50))
    print_timing("vc, one point", lambda: lb.risk("vc", **scalar_arguments, d=50))
    print_timing("binomial, 1000 digits", lambda: lb.risk("binomial", **scalar_arguments, digits=1000))
    print_timing("compare, six bounds at eight sizes", lambda: str(lb.compare(d=50, delta=0.05, error_rate=0.05)))
    command = "risk hypergeometric --errors 500000 --n 1e7 --d 50 --delta 0.05"
    print_timing(
        "learnbound risk hypergeometric, n = 1e7, whole process",
        create_python_call("-m", "learnbound", *command.split()),
    )
