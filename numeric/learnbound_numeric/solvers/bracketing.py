"""A bracketed search for the sign change of a function over integers of any size."""

import math
from collections.abc import Callable

from flint import arb

from learnbound_derivations.intervals import use_precision


def find_last_positive(function: Callable[[int, int], arb], low: int, high: int, guess: float = math.nan) -> int:
    """Return an n with f(n) > 0 >= f(n + 1), where f(`low`) > 0 >= f(`high`).

    `function(n, bits)` encloses f(n). If `guess` is finite, its two neighbours are evaluated first.
    """
    initial_probes = [int(guess) + side * (1 + int(guess * 1e-14)) for side in (1, -1)] if math.isfinite(guess) else []
    samples: list[tuple[int, arb]] = []
    while high - low > 1:
        n = min(
            max(initial_probes.pop() if initial_probes else _choose_next_probe(low, high, samples), low + 1), high - 1
        )
        value = function(n, (high - low).bit_length() + 8 if high <= 4 * low else 64)
        low, high = (n, high) if value > 0 else (low, n)
        samples.append((n, value))
    return low


def _choose_next_probe(low: int, high: int, samples: list[tuple[int, arb]]) -> int:
    """Return the next n to evaluate between `low` and `high`, from the (n, f(n)) pairs in `samples`.

    Use the secant method once the bracket is narrow, while its steps stay inside; otherwise use bisection.
    """
    if high > 4 * low:
        return math.isqrt(low * min(high, low**3 << 64))
    if 2 <= len(samples) < 100:
        (previous_n, previous_value), (last_n, value) = samples[-2:]
        with use_precision(high.bit_length() + 64):
            step = (last_n - previous_n) * value / (previous_value - value)
            if step.is_finite() and low <= (n := last_n + int(step.mid().floor().unique_fmpz())) <= high:
                return n
    return (low + high) // 2
