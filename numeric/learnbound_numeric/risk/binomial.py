"""Binomial tail inversion: the p at which k or fewer errors among n have probability delta.

For delta above 1/2 errors and correct predictions are swapped: P[X <= k] = 1 - P[n - X <= n - k - 1]. So the root
always lies above k/n, where the tail's continued fraction is valid.
"""

import math
from itertools import count
from typing import Any

import numpy as np
from flint import arb

from learnbound_derivations.catalogue import symbols
from learnbound_derivations.catalogue.risks import errors
from learnbound_derivations.errors import InputError
from learnbound_derivations.intervals import use_precision
from learnbound_numeric.compiler.float_primitives import stirling_error
from learnbound_numeric.compiler.roundoff import UNIT_ROUNDOFF
from learnbound_numeric.compiler.routine import Columns
from learnbound_numeric.inputs.digits import convert_digits_to_bits
from learnbound_numeric.inputs.values import Point
from learnbound_numeric.risk import log_odds, tails
from learnbound_numeric.risk.guarantee import Guarantee, to_fmpq

# The depth limit of the continued fraction in float64. Only delta near 1/2 with millions of errors needs more.
MAX_LEVELS = 1500
LARGE_ERROR_COUNT = 2000  # With more errors than this, the running time grows as the cube of the digit count.
MAX_DIGITS_FOR_LARGE_COUNT = 2000


class BinomialInversion(Guarantee):
    """The upper bound on E_out that inverts the binomial tail (the one-sided Clopper-Pearson limit)."""

    max_value = 1

    def _compute_unchecked_floats(self, columns: Columns) -> Any:
        """Return float64 upper bounds on p for `columns`, with NaN where Arb is needed."""
        columns_by_symbol = dict(zip(self.parameters, columns, strict=True))
        k, n, delta = columns_by_symbol[errors], columns_by_symbol[symbols.N], columns_by_symbol[symbols.delta]
        # Past 2^53, n - k is accurate only if k is far from n. Otherwise the bound is within a rounding error of 1.
        is_swapped = delta > 0.5
        tail_count, level = np.where(is_swapped, n - k - 1, k)[()], np.minimum(delta, 1 - delta)
        remaining_count = np.where(is_swapped, k + 1, n - k)[()]
        odds, error = _invert_tail_in_floats(tail_count, remaining_count, -np.log(level), delta / level * UNIT_ROUNDOFF)
        odds = np.where(is_swapped, 1 / odds, odds)
        return np.where(k == n, 1.0, log_odds.add_error_margin(odds / (1 + odds), 1 / (1 + odds), error))

    def _compute_unchecked_ball(self, point: Point, bits: int) -> arb:
        """Return an enclosure of p at `point` with `bits` correct bits."""
        k, n, delta = int(point[errors]), int(point[symbols.N]), to_fmpq(point[symbols.delta])
        tails.validate_sample_sizes(n)
        if k == n:
            return arb(1)
        if min(k, n - k) > LARGE_ERROR_COUNT and bits > convert_digits_to_bits(MAX_DIGITS_FOR_LARGE_COUNT):
            raise InputError(
                f"with more than {LARGE_ERROR_COUNT} errors, binomial gives at most {MAX_DIGITS_FOR_LARGE_COUNT} digits"
            )
        with use_precision(2 * bits + n.bit_length() + 128):
            if 2 * delta > 1:
                return log_odds.to_probability(-_enclose_log_odds(n - k - 1, n, -arb(1 - delta).log(), bits))
            return log_odds.to_probability(_enclose_log_odds(k, n, -arb(delta).log(), bits))


def _invert_tail_in_floats(k: Any, correct_count: Any, surprisal: Any, surprisal_error: Any) -> tuple[Any, Any]:
    """Return the odds p/(1 - p) at which P[X <= `k`] = exp(-`surprisal`), and an error bound on their logarithm.

    The sample has `k` errors and `correct_count` correct predictions. `surprisal_error` bounds the absolute error of
    `surprisal`.
    """
    n = k + correct_count
    loss, accuracy = k / n, correct_count / n
    standard_deviation = np.sqrt(k * accuracy)
    stirling_correction = stirling_error(n) - stirling_error(np.maximum(k, 1)) - stirling_error(correct_count)
    # P[X = k] at p = k/n
    peak_probability = np.where(
        k == 0, 1.0, np.exp(stirling_correction) / (math.sqrt(2 * math.pi) * standard_deviation)
    )[()]
    chernoff_odds = log_odds.compute_upper_odds(loss, accuracy, surprisal / n)
    # Where the distribution is this narrow, the root lies within 2e-14 below Chernoff's bound.
    is_narrow = standard_deviation > 2e14 * np.sqrt(surprisal)
    odds, tolerance = np.where(is_narrow, np.nan, chernoff_odds)[()], 1e-3
    for _ in range(30):
        q = 1 / (1 + odds)
        gap = (odds * accuracy - loss) * q
        decay, truncation_error = tails.evaluate_fraction(
            tails.iterate_binomial_convergents(k, q, n * gap), tolerance, MAX_LEVELS
        )
        excess = (
            surprisal
            - n * log_odds.compute_divergence(loss, accuracy, gap, q)
            + np.log(peak_probability * correct_count * odds * q / decay)
        )
        step, curvature = excess / decay, decay - n * gap + q  # The curvature is the slope of ln(decay).
        newton_error = step * step * curvature  # Twice the error after a Newton step; this Halley step leaves less.
        odds = np.maximum(odds * np.exp(step / np.maximum(1 + step * curvature / 2, 0.5)), loss / accuracy)
        error = newton_error + truncation_error / decay * (1 / decay + abs(step))
        target_tolerance = 64 * UNIT_ROUNDOFF * decay
        if not ((newton_error > 64 * UNIT_ROUNDOFF) | (tolerance > 2 * target_tolerance)).any():
            break
        tolerance = np.maximum(np.minimum(np.square(excess * excess), 1) * 1e-3, target_tolerance)
    error = error + (16 + 8 * (surprisal + 4) / decay) * UNIT_ROUNDOFF + surprisal_error / decay
    return np.where(is_narrow, chernoff_odds, odds), np.where(is_narrow, 2e-14, np.where(gap >= 0, error, np.nan))


def _enclose_log_odds(k: int, n: int, surprisal: arb, bits: int) -> arb:
    """Return the log odds at which P[X <= `k`] = exp(-`surprisal`) <= 1/2 in `n` trials, to within 2^-`bits`."""
    log_binomial = arb(n + 1).lgamma() - arb(k + 1).lgamma() - arb(n - k + 1).lgamma()

    def compute_log_density(p: arb, q: arb) -> arb:
        """Return ln(-d tail/d log odds) at the error probability `p`, where `q` = 1 - p."""
        return log_binomial + (k + 1) * p.log() + (n - k) * q.log() + arb(n - k).log()

    def compute_excess(p: arb, q: arb, accuracy: int) -> tuple[arb, arb]:
        """Return ln(tail) + surprisal at `p` = 1 - `q`, and minus its slope in the log odds, to `accuracy` bits."""
        if (gap := (n - k) * p - k * q) < 0:  # The tail exceeds 1/2, as an integer mean is also the median.
            return log_odds.EXCESS_BELOW_OBSERVED_LOSS
        log_density_at_p = compute_log_density(p, q)
        standard_deviation = (n * p * q).sqrt()
        deviation_count = math.isqrt(accuracy) // 2
        if not (gap < deviation_count * standard_deviation and standard_deviation > 20 * deviation_count):
            decay = tails.enclose_fraction(tails.iterate_binomial_convergents(k, q, gap), accuracy)
        else:  # Near the mean the fraction converges slowly. Evaluate it at p + h, and integrate from p to p + h.
            h = (deviation_count * standard_deviation / n).mid()
            shifted_decay = tails.enclose_fraction(tails.iterate_binomial_convergents(k, q - h, gap + n * h), accuracy)
            shifted_tail = (compute_log_density(p + h, q - h) - log_density_at_p).exp() / shifted_decay
            decay = 1 / (shifted_tail + h / (p * q) * _enclose_mean_density(k, n, p, q, h, deviation_count, accuracy))
        return surprisal + log_density_at_p - decay.log(), decay

    start = log_odds.compute_upper_log_odds(arb(k) / n, arb(n - k) / n, surprisal / n)
    return log_odds.enclose_root(compute_excess, start, bits)


def _enclose_mean_density(k: int, n: int, p: arb, q: arb, h: arb, deviation_count: int, bits: int) -> arb:
    """Return the mean of f(x)/f(`p`) over `p` < x < `p` + `h`, for f(x) = x^`k` (1 - x)^(`n` - `k` - 1); `q` = 1 - p.

    The Taylor series follows from x (1 - x) f' = (k - (n - 1) x) f, and is summed until its remainder is below
    4^-`bits`. After 8 `deviation_count`^2 terms, each is under half the larger of the two before it, so twice the
    last two bound the remainder.
    """
    scale, slope, skew = h / (p * q), k - (n - 1) * p, q - p
    previous_term, term, total = arb(0), arb(1), arb(1)
    for j in count():
        previous_term, term = term, scale * ((slope - j * skew) * term - h * (n - j) * previous_term) / (j + 1)
        total += term / (j + 2)
        if j > 8 * deviation_count**2 and (remainder := 2 * (abs(term) + abs(previous_term))) * 2 ** (2 * bits) < 1:
            break
    return total + arb(0, remainder.upper())
