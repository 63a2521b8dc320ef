"""Hypergeometric tail inversion, for a sample of n items and a ghost sample of g.

The critical count is the least number K of marked items (errors) among n + g for which a draw of n contains at most k
of them with probability <= level. The logarithm of that probability is concave in K. So from a K that satisfies the
inequality, a Newton step, rounded down, gives another that does. K is the least one when the step is below 1.
"""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np
from flint import arb, fmpq

from learnbound_derivations.catalogue.risks import Condition, K, errors, ghost
from learnbound_derivations.catalogue.symbols import N
from learnbound_derivations.expressions.sympy_conversion import to_sympy
from learnbound_derivations.expressions.terms import Symbol, Term
from learnbound_derivations.intervals import use_precision
from learnbound_numeric.compiler.float_primitives import stirling_error
from learnbound_numeric.compiler.formula import Formula, Logarithm
from learnbound_numeric.compiler.roundoff import UNIT_ROUNDOFF
from learnbound_numeric.compiler.routine import ERROR_TOLERANCE, Columns
from learnbound_numeric.inputs.values import Point
from learnbound_numeric.risk import tails
from learnbound_numeric.risk.guarantee import Guarantee
from learnbound_numeric.risk.upper_bound import UpperBound

MAX_FACTORS = 20_000  # The limit on the factors of a binomial coefficient that resolves a tie exactly
MAX_TIE_BITS = 2**12  # The accuracy, beyond the bit length of n + g, at which a comparison counts as a tie


class HypergeometricInversion(Guarantee):
    """The upper bound on E_out that is `formula` at the critical count K for the tail probability `level`."""

    max_value = 1

    def __init__(
        self, name: str, parameters: Sequence[Symbol], conditions: Sequence[Condition],
        formula: Term, level: Term,
    ) -> None:  # fmt: skip
        super().__init__(name, parameters, conditions)
        self.formula = Formula(formula, [K, errors, N, ghost])
        self.log_level = Logarithm(level.substitute({ghost: 0}))  # In this formula, N is n + ghost.

    def _compute_unchecked_floats(self, columns: Columns) -> Any:
        """Return float64 upper bounds for `columns`, with NaN where float64 cannot prove the critical count."""
        columns_by_symbol = dict(zip(self.parameters, columns, strict=True))
        k, n, g = columns_by_symbol[errors], columns_by_symbol[N], columns_by_symbol[ghost]
        log_level = self.log_level.evaluate_floats(
            [n + g if x == N else columns_by_symbol[x] for x in self.log_level.parameters]
        )
        critical_count, is_certain = search_critical_count(k, n, g, log_level)
        values = self.formula.routine.evaluate_unchecked(np.broadcast_arrays(np.atleast_1d(critical_count), k, n, g))
        return np.where(is_certain, np.nextafter(values, 2).reshape(np.shape(critical_count)), np.nan)

    def compute_exact_upper_bound(self, point: Point, bits: int) -> UpperBound:
        """Return the exact value at `point`, which is rational, so `bits` is ignored."""
        value = to_sympy(self.formula.term.substitute({K: self.find_critical_count(point), **point}))
        return UpperBound(fmpq(value.p, value.q))

    def _compute_unchecked_ball(self, point: Point, bits: int) -> arb:
        """Return the exact value at `point` as a ball with `bits` correct bits."""
        value = self.compute_exact_upper_bound(point, bits).exact
        with use_precision(bits + 8):
            return arb(value)

    def find_critical_count(self, point: Point) -> int:
        """Return the exact critical count K: the least whose tail probability at `point` is at most the level."""
        self.validate_point(point)
        k, n, g = (int(point[symbol]) for symbol in (errors, N, ghost))
        tails.validate_sample_sizes(n, g)
        infeasible_count = k + g + 1  # With this many marked items, the probability is 0.
        total_bits = (n + g).bit_length()
        if k == n:
            return infeasible_count
        bits, combined_point = 48, {**point, N: point[N] + point[ghost]}
        log_level = self.log_level.compute_ball(combined_point, bits + 2 * total_bits)
        with use_precision(total_bits + 64):
            marked = min(
                int(_compute_chernoff_count(k, n, g, log_level, arb.sqrt).upper().ceil().unique_fmpz()),
                infeasible_count - 1,
            )
        while True:
            with use_precision(bits + total_bits + 64):
                steps = _enclose_newton_step(k, n, g, marked, log_level, bits)
                integer_steps = int(steps.lower().floor().unique_fmpz())
                if steps < 0:
                    return marked + 1
                if steps >= 0 and steps < 1:
                    return marked
                if integer_steps >= 1 and 4 * steps.rad() < steps.mid():
                    marked -= integer_steps
                    continue
                nearest_steps = int((steps.mid() + 0.5).floor().unique_fmpz())
            if bits > total_bits + MAX_TIE_BITS:
                tied_count = marked - nearest_steps  # Arb cannot separate the probability at this count from the level.
                return tied_count if self._is_tail_within_level(point, tied_count) else tied_count + 1
            bits *= 2
            log_level = self.log_level.compute_ball(combined_point, bits + 2 * total_bits)

    def _is_tail_within_level(self, point: Point, marked: int) -> bool:
        """Return whether rational arithmetic proves tail <= level at `point` for K = `marked`.

        Return False, which keeps the bound valid, if that is too expensive or the level is irrational.
        """
        k, n, g = (int(point[symbol]) for symbol in (errors, N, ghost))
        smaller, larger = sorted((n, marked))  # The distribution is symmetric in these two.
        if smaller > MAX_FACTORS:
            return False
        level = to_sympy(self.log_level.operand.term.substitute({**point, N: n + g})).doit()
        point_probability = fmpq(
            math.comb(larger, k) * math.comb(n + g - larger, smaller - k), math.comb(n + g, smaller)
        )
        convergents = tails.iterate_hypergeometric_convergents(
            k, g + k - marked, fmpq(n + g), fmpq(n * marked, n + g) - k
        )
        decay = next(value for value, change in convergents if change == 0)
        return bool(
            level.is_Rational and point_probability * (marked - k) * (n - k) / (n + g) / decay <= fmpq(level.p, level.q)
        )


def _compute_chernoff_count(k: Any, n: Any, g: Any, log_level: Any, sqrt: Any) -> Any:
    """Return a K whose tail is at most exp(`log_level`), for `k` errors in `n` and ghost size `g`.

    Hoeffding showed that Chernoff's bound also holds without replacement. `sqrt` is NumPy's or Arb's square root.
    """
    return (k + sqrt(-2 * log_level * k) - 2 * log_level) / n * (n + g)


def _enclose_newton_step(k: int, n: int, g: int, marked: int, log_level: arb, bits: int) -> arb:
    """Return the Newton step down from K = `marked`; it is negative if the tail there exceeds exp(`log_level`).

    The tail is that of `k` errors in `n` with ghost size `g`, and is computed to `bits` bits.
    """
    total, ghost_unmarked = n + g, g + k - marked
    if (gap := fmpq(n * marked, total) - k) <= 0:  # The probability is 1/2 or more.
        return arb(-1)
    decay = tails.enclose_fraction(
        tails.iterate_hypergeometric_convergents(k, arb(ghost_unmarked), arb(total), arb(gap)), bits
    )
    numerator_factorials = (marked, total - marked, n, g)
    denominator_factorials = (k, marked - k, n - k, ghost_unmarked, total)
    log_term = sum(arb(x + 1).lgamma() for x in numerator_factorials) - sum(
        arb(x + 1).lgamma() for x in denominator_factorials
    )
    log_tail = log_term + ((marked - k) * (n - k) / (total * decay)).log()
    return (log_level - log_tail) / (decay * total / (marked * (ghost_unmarked + 1))).log1p()


def search_critical_count(k: Any, n: Any, g: Any, log_level: Any) -> tuple[Any, Any]:
    """Return the critical count K in float64, and a mask of where it is proved exact.

    The inputs are `k` errors in `n`, the ghost size `g`, and `log_level`, the logarithm of the tail's limit.
    """
    total, infeasible_count = n + g, k + g + 1
    marked = np.minimum(np.ceil(_compute_chernoff_count(k, n, g, log_level, np.sqrt)), infeasible_count - 1)
    marked = np.where(total < 2**52, marked, np.nan)[()]  # Above 2^52, counts may be inexact in float64.
    constant_correction = (
        _compute_stirling_remainder(n)
        + _compute_stirling_remainder(g)
        - sum(map(_compute_stirling_remainder, (total, k, n - k)))
    )
    for _ in range(60):
        ghost_marked, ghost_unmarked = marked - k, g + k - marked
        gap = (ghost_marked * (n - k) - k * ghost_unmarked) / total
        convergents = tails.iterate_hypergeometric_convergents(k, ghost_unmarked, total, gap)
        decay, truncation_error = tails.evaluate_fraction(convergents, 1e-14 * (1 + gap), 1500)
        # ln P[X = k], by Stirling's formula, with the large terms cancelled analytically
        positive_terms = k * np.log1p(gap / np.maximum(k, 1)) + ghost_unmarked * np.log1p(
            gap / np.maximum(ghost_unmarked, 1)
        )
        negative_terms = ghost_marked * np.log1p(gap / (marked * g / total)) + (n - k) * np.log1p(
            gap / (n * (total - marked) / total)
        )
        correction = (
            _compute_stirling_remainder(marked) + _compute_stirling_remainder(total - marked) + constant_correction
        )
        correction = (
            correction - _compute_stirling_remainder(ghost_marked) - _compute_stirling_remainder(ghost_unmarked)
        )
        log_tail = positive_terms - negative_terms + correction + np.log(ghost_marked * (n - k) / (total * decay))
        slope = np.log1p(decay * total / (marked * (ghost_unmarked + 1)))
        error = 2 * truncation_error / decay + UNIT_ROUNDOFF * (
            64 * (negative_terms + 32) - 4 * ERROR_TOLERANCE * log_level
        )
        steps, step_error = (log_level - log_tail) / slope, error / slope
        integer_steps = np.floor(np.fmax(steps - step_error, 0))
        if not (integer_steps >= 1).any():
            break
        marked = marked - integer_steps
    is_certain = (gap > 0) & ((steps < -step_error) | ((step_error < steps) & (steps < 1 - step_error)))
    return np.where(k == n, infeasible_count, marked + (steps < 0)), (is_certain | (k == n)) & (total < 2**52)


def _compute_stirling_remainder(x: Any) -> Any:
    """Return ln `x`! - (x ln x - x), which is 0 at x = 0."""
    positive = np.maximum(x, 1)
    return (0.5 * np.log(2 * np.pi * positive) + stirling_error(positive)) * (x > 0)
