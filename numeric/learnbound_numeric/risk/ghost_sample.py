"""Tuning of the ghost sample size that minimizes the hypergeometric bound at an anticipated error rate.

The theorem holds for any size that is fixed before the data are seen, so the observed error count is not an input.
"""

import math
from fractions import Fraction
from functools import lru_cache
from typing import Any

import numpy as np

from learnbound_derivations.catalogue.symbols import N, delta
from learnbound_derivations.expressions.domains import UNIT
from learnbound_derivations.expressions.terms import Symbol
from learnbound_numeric.compiler.quantity import map_points
from learnbound_numeric.inputs.values import Arguments, Point, parse_numeric_argument
from learnbound_numeric.risk.hypergeometric import HypergeometricInversion, search_critical_count
from learnbound_numeric.risk.tails import validate_sample_sizes

anticipated = Symbol("anticipated", UNIT)
MAX_SEARCHED_SIZE = 10**10  # Above this n, the bound's leading term is minimized instead.
GHOST_RATIOS = np.geomspace(1 / 4, 2**14, 129)  # Candidate values of ghost/n
FINE_GRID_SIZE = 2048  # The number of sizes evaluated near the best ratio


def tune_ghost_sizes(bound: HypergeometricInversion, arguments: Arguments) -> Any:
    """Return the integer ghost size that minimizes `bound` at each point of `arguments`.

    `arguments` contain `anticipated` instead of errors and ghost.
    """
    sizes = map_points(arguments, lambda point: _tune_ghost_size_cached(bound, tuple(point.items())))
    return sizes.astype(np.int64) if isinstance(sizes, np.ndarray) and (sizes < 2**63).all() else sizes


@lru_cache(maxsize=4096)
def _tune_ghost_size_cached(bound: HypergeometricInversion, items: tuple[tuple[Symbol, Fraction], ...]) -> int:
    """Return the ghost size that minimizes `bound` at the point whose (symbol, value) pairs are `items`."""
    point = dict(items)
    n = int(point[N])
    validate_sample_sizes(n)
    k = min(round(point[anticipated] * n), n - 1)
    if n > MAX_SEARCHED_SIZE:
        return _minimize_leading_term(bound, point, k, n)
    sizes = np.unique(np.ceil(n * GHOST_RATIOS))
    values = _estimate_bound_values(bound, point, k, sizes)
    if not values.min() < 1:  # The bound is vacuous for every size.
        return n
    # As K is an integer, the bound is a sawtooth function of g with amplitude 1/g.
    # So a lower value can occur only near sizes whose value is within 1/g of the minimum.
    (indices,) = np.nonzero(values - 1 / sizes <= values.min())
    low, high = sizes[max(indices[0] - 1, 0)], sizes[min(indices[-1] + 1, sizes.size - 1)]
    sizes = np.unique([*np.geomspace(low, high, FINE_GRID_SIZE).round(), sizes[values.argmin()]])
    return int(sizes[_estimate_bound_values(bound, point, k, sizes).argmin()])


@np.errstate(all="ignore")
def _estimate_bound_values(bound: HypergeometricInversion, point: Point, k: int, ghost_sizes: Any) -> Any:
    """Return float64 estimates of `bound`, at most 1, at `point` with `k` errors for each of `ghost_sizes`."""
    error_count, n = np.float64(k), np.float64(point[N])
    critical_count, _ = search_critical_count(
        error_count, n, ghost_sizes, _compute_log_levels(bound, point, n + ghost_sizes)
    )
    return np.fmin(bound.formula.routine.evaluate_unchecked([critical_count, error_count, n, ghost_sizes]), 1)


def _compute_log_levels(bound: HypergeometricInversion, point: Point, total_sizes: Any) -> Any:
    """Return ln(level) of `bound` at `point` for each n + ghost in `total_sizes`.

    The level is proportional to delta, whose logarithm is added afterwards because delta may underflow float64.
    """
    arguments = {**point, delta: Fraction(1, 2), N: parse_numeric_argument("n", total_sizes, N.domain)}
    return bound.log_level(arguments) + math.log(2 * point[delta].numerator) - math.log(point[delta].denominator)


@np.errstate(all="ignore")
def _minimize_leading_term(bound: HypergeometricInversion, point: Point, k: int, n: int) -> int:
    """Return the multiple of `n` that, as the ghost size g, minimizes the leading term of `bound` at `point`.

    With `k` errors, L = -ln level and g = t n, the bound exceeds k/n by L/(n t ln(1 + 1/t)) if k is small relative to
    L, and otherwise by a multiple of sqrt(L (1 + 1/t)).
    """
    ratios = np.unique(np.ceil(GHOST_RATIOS[::2]))
    surprisals = -_compute_log_levels(bound, point, [n + n * int(t) for t in ratios])
    factors = 1 + 1 / ratios if k > float(surprisals[0]) else 1 / (ratios * np.log1p(1 / ratios))
    return n * int(ratios[(surprisals * factors).argmin()])
