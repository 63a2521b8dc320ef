"""Inversions for a probability p, by Newton's method on its log odds.

On that scale the logarithm of a binomial tail is concave and the divergence is convex. From a start above the root,
Newton's method then decreases monotonically to it, so every iterate is an upper bound.
"""

from collections.abc import Callable
from typing import Any

import numpy as np
from flint import arb

from learnbound_derivations.errors import InputError
from learnbound_numeric.compiler.roundoff import UNIT_ROUNDOFF
from learnbound_numeric.compiler.routine import ERROR_TOLERANCE

MAX_STEPS = 200
# Maps (p, 1 - p, bits) to a value that is positive only below the root, and its rate of decrease in the log odds.
ExcessFunction = Callable[[arb, arb, int], tuple[arb, arb]]
EXCESS_BELOW_OBSERVED_LOSS = (arb(1), arb(0))  # The excess where p does not exceed the observed loss


def compute_upper_odds(loss: Any, loss_complement: Any, level: Any) -> Any:
    """Return float64 odds p/(1 - p) at which kl(`loss` || p) >= `level`. `loss_complement` is c = 1 - loss.

    For p > loss the divergence exceeds each of (p - loss)^2/2p, (p - loss)^2/(2 c) and c (ln(c odds) - 1).
    """
    sqrt_twice_level = np.sqrt(2 * level)
    gap = sqrt_twice_level * np.minimum(np.sqrt(loss) + sqrt_twice_level, np.sqrt(loss_complement))
    return np.minimum(
        (loss + gap) / np.maximum(loss_complement - gap, 0), np.exp(level / loss_complement + 1) / loss_complement
    )


def compute_upper_log_odds(loss: arb, loss_complement: arb, level: arb) -> arb:
    """Return log odds at which kl(`loss` || p) >= `level`: the logarithm of `compute_upper_odds`, in Arb."""
    sqrt_twice_level = (2 * level).sqrt()
    gap = sqrt_twice_level * (loss.sqrt() + sqrt_twice_level).min(loss_complement.sqrt())
    large_level_bound = level / loss_complement + 1 - loss_complement.log()
    return (
        large_level_bound.min(((loss + gap) / (loss_complement - gap)).log())
        if gap < loss_complement
        else large_level_bound
    ).upper()


def compute_divergence(loss: Any, loss_complement: Any, gap: Any, q: Any) -> Any:
    """Return kl(`loss` || p) in float64, where `loss_complement` = 1 - loss, `gap` = p - loss and `q` = 1 - p.

    The error is a few rounding errors of `gap` or of the result.
    """
    return loss_complement * np.log1p(gap / q) - loss * np.log1p(gap / np.maximum(loss, 1e-308))


def add_error_margin(p: Any, q: Any, log_odds_error: Any) -> Any:
    """Return `p` = 1 - `q` increased to cover `log_odds_error`; NaN where that violates the accuracy contract."""
    margin = q * log_odds_error + 8 * UNIT_ROUNDOFF
    return np.where((margin < ERROR_TOLERANCE * UNIT_ROUNDOFF) & (p > 1e-290), p * (1 + margin), np.nan)


def enclose_root(compute_excess: ExcessFunction, start: arb, bits: int) -> arb:
    """Return the log odds at the root of `compute_excess` to within 2^-`bits`, by Newton's method from `start`.

    `compute_excess` must decrease, and the working precision must exceed 2 `bits`. Raise `InputError` if no sign change
    is verified.
    """
    width, log_odds, accuracy = arb(2) ** -(bits + 2), start, 32
    for _ in range(MAX_STEPS):
        value, decay = compute_excess(to_probability(log_odds), to_probability(-log_odds), min(accuracy, bits + 16))
        if not (step := value / decay).is_finite():
            break
        log_odds = (log_odds + step).upper()
        if abs(step) < width / 16:
            break
        # The next value is near the square of this one, and the one after that near its fourth power.
        accuracy = max(accuracy, 32 - 4 * _get_binary_exponent(value))
    low, high = log_odds - width, log_odds + width
    below, above = (compute_excess(to_probability(x), to_probability(-x), bits + 16)[0] for x in (low, high))
    if not below > 0 > above:
        raise InputError(f"the root of this bound could not be enclosed to {bits} bits")
    return low.union(high)


def _get_binary_exponent(value: arb) -> int:
    """Return an exponent e with |`value`| < 2^e, the least such e for the ball's nonzero upper bound."""
    mantissa, exponent = value.abs_upper().man_exp()
    return int(mantissa.bit_length() + exponent)


def to_probability(log_odds: arb) -> arb:
    """Return the probability p for which ln(p/(1 - p)) is `log_odds`."""
    return 1 / (1 + (-log_odds).exp())
