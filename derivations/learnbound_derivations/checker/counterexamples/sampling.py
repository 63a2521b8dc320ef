"""Sample values for a symbol: short to print, and spread over the magnitudes at which claims tend to fail."""

from collections.abc import Callable, Sequence
from fractions import Fraction
from random import Random
from typing import Any

from learnbound_derivations.expressions.terms import Symbol

# A regime is a range of magnitudes: "plain" is small integers, "edge" is near the boundary of the domain, and "wild"
# spans several orders of magnitude.
# Except in "edge" and "wild", a symbol with a conventional meaning takes the values that are typical for it.
REGIMES = ("plain", "unit", "mixed", "large", "edge", "negative", "tiny", "wild", "edge", "wild")
UNUSUAL_REGIMES = ("edge", "wild")
POSITIVE_REGIMES = ("plain", "unit", "large", "tiny")
CONVENTIONAL_RANGES = {
    "epsilon": (5, 30, 100),
    "gamma": (5, 30, 100),
    "delta": (1, 20, 100),
    "M": (2, 30, 1),
    "d": (2, 5, 1),
    "d_VC": (2, 5, 1),
}
# Each (low, high, scale) gives the values k/scale for the integers k from low to high.
REGIME_RANGES = {
    "plain": (2, 9, 1), "unit": (1, 19, 20), "mixed": (-9, 9, 2), "large": (10, 60, 1),
    "edge": (0, 6, 2), "negative": (-9, -1, 2), "tiny": (1, 9, 100),
}  # fmt: skip
TERNARY_SEARCH_ITERATIONS = 40  # Each removes a third of the interval that contains a minimum.
COEFFICIENT_RANGES = {"plain": (1, 3, 1), "unit": (1, 19, 200), "mixed": (-5, 5, 1), "edge": (-2, 2, 1)}


def sample_value(
    symbol: Symbol, regime: str, rng: Random, is_limit: bool, is_coefficient: bool, fact_constants: Sequence[Fraction]
) -> Fraction:
    """Return a random value in the domain of `symbol`, from the range of magnitudes that `regime` names.

    `is_limit` keeps the value small, for the limit of a sum. `is_coefficient` marks a parameter of a model.
    `fact_constants` are the numbers in the conditions to satisfy; values near them are preferred.
    """
    domain = symbol.domain
    if is_coefficient and domain.high:
        return Fraction(rng.randint(1, 4), 5)  # A probability. The value 1/2 would make every odd central moment zero.
    if regime == "wild":
        magnitude = Fraction(rng.randint(1, 9)) * Fraction(10) ** rng.randint(
            -3, 0 if is_limit or is_coefficient else 3
        )
        for value in (magnitude * rng.choice((1, 1, -1)), magnitude, 1 / magnitude, 1 - magnitude):
            if value in domain and value < (10 if is_limit else 10**4):
                return value
        regime = "edge"
    low, high, scale = REGIME_RANGES[regime]
    if is_coefficient:
        low, high, scale = COEFFICIENT_RANGES.get(regime, REGIME_RANGES[regime])
    elif regime == "edge":
        low, high, scale = (0, 3, 1) if domain.whole else (1, 19, 20) if domain.high else (low, high, scale)
    elif symbol.name in CONVENTIONAL_RANGES and (domain.low is not None or regime in POSITIVE_REGIMES):
        low, high, scale = CONVENTIONAL_RANGES[symbol.name]
    elif domain.whole and symbol.name in "Nnm":
        low, high, scale = (5, 8, 1) if is_limit or regime == "plain" else (20, 1000, 1)
    elif domain.whole:
        low, high, scale = 2, 5, 1
    for _ in range(20):
        value = Fraction(rng.randint(low, high)) / scale
        if fact_constants and not is_coefficient and rng.random() < 0.6:
            constant = rng.choice(fact_constants)
            value = rng.choice(
                (constant, constant + abs(value), constant * 2, constant / 2, -constant / 2, -abs(value))
            )
        if value in domain and (value or regime == "edge") and not (is_limit and value > 200):
            return value
        low, high = (1, 9) if low < 0 else (low, high)
    return Fraction(1) if 1 in domain else Fraction(1, 2)


def make_search_grid(symbol: Symbol) -> list[Fraction]:
    """Return increasing values across the domain of `symbol`, dense enough to bracket a root between two."""
    magnitudes = [Fraction(digit) * Fraction(10) ** power for power in range(-3, 7) for digit in (1, 3)]
    magnitudes = sorted(
        {*magnitudes, Fraction(1, 10**40), Fraction(1, 10**9), Fraction(3, 5), Fraction(999, 1000), Fraction(2)}
    )
    return [
        value
        for value in (*(-magnitude for magnitude in reversed(magnitudes[3:-6])), *magnitudes)
        if value in symbol.domain
    ]


def compute_midpoint(low: Fraction, high: Fraction, symbol: Symbol) -> Fraction:
    """Return a value for `symbol` halfway from `low` to `high`, on a log scale if their ratio exceeds 100."""
    if 0 < 100 * low < high:
        return low * Fraction(10) ** (len(str(high // low)) // 2)
    return Fraction((low + high) // 2) if symbol.domain.whole else (low + high) / 2


def find_minimizer(function: Callable[[Fraction], Any], symbol: Symbol) -> Fraction:
    """Return a value of `symbol` that approximately minimizes `function`.

    If `function` is negative on the search grid, return the negative point that is closest to zero instead.
    """
    extreme_values = (sign * Fraction(10) ** power for sign in (1, -1) for power in (9, 15, 30, 100))
    grid = sorted({*make_search_grid(symbol), *(value for value in extreme_values if value in symbol.domain)})
    outputs = [function(point) for point in grid]
    if negative_points := [point for point, output in zip(grid, outputs, strict=True) if output < 0]:
        return min(negative_points, key=abs)
    minimum_index = outputs.index(min(outputs))
    low, high = grid[max(minimum_index - 1, 0)], grid[min(minimum_index + 1, len(grid) - 1)]
    for _ in range(TERNARY_SEARCH_ITERATIONS):
        thirds = [low + (high - low) * numerator / 3 for numerator in (1, 2)]
        first, second = (Fraction(round(point) if symbol.domain.whole else f"{float(point):.8g}") for point in thirds)
        low, high = (low, second) if function(first) < function(second) else (first, high)
    return min(low, high, key=function)
