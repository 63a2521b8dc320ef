"""The moments of the fit by Gauss rules, for few points. The cell with the largest error is refined first."""

import math
from dataclasses import dataclass, field, replace

import numpy as np

from learnbound_derivations.intervals import use_precision
from learnbound_numeric.bias_variance.analysis.zeros import BITS, is_same_point
from learnbound_numeric.bias_variance.evaluation import Array, make_ball_array
from learnbound_numeric.bias_variance.fitting import Moments
from learnbound_numeric.bias_variance.methods.cells import Cell, GaussRule, generate_cells
from learnbound_numeric.bias_variance.methods.estimate import (
    Estimate,
    build_quadrature_estimate,
    compute_bias,
    compute_relative_error,
    compute_variance,
)
from learnbound_numeric.bias_variance.methods.orthonormal_frame import OrthonormalFrame
from learnbound_numeric.bias_variance.methods.projection import build_integration_cuts

MAX_POINTS = 6  # For larger n, sampling is more accurate than product rules.
MAX_CUTS = 40
MAX_RADIUS = 25
FLOAT_DIGITS = 13
# Orders are even, so that no node lies on a line of symmetry, where a fit can be 0/0.
ORDERS = (4, 6, 8, 12, 16, 22, 30, 40, 54, 72, 96, 128, 172, 230, 306, 408)
FLOAT_BUDGET, PRECISE_BUDGET = 1e8, 2e6  # In points times columns; each takes a few seconds.
MIN_DENOMINATOR = 1e-300
NEGLIGIBLE_WEIGHT = 1e-18  # The weight of a data set whose points have merged in float64


@dataclass
class RefinementSequence:
    """The integrals over one cell under rules of increasing order.

    Each of `steps` is a `Moments` vector, followed by the contribution of the boundary of the integration range.
    """

    cell: Cell
    rule: GaussRule
    steps: list[Array] = field(default_factory=list)
    errors: Array = field(default_factory=lambda: np.full(3, math.inf))  # In the order of `Moments.magnitudes`
    has_stalled: bool = False

    @property
    def next_rule(self) -> GaussRule:
        return replace(self.rule, order=ORDERS[ORDERS.index(self.rule.order) + len(self.steps)])

    @property
    def can_refine(self) -> bool:
        return ORDERS.index(self.rule.order) + len(self.steps) < len(ORDERS) and not self.has_stalled

    def add_step(self, step: Array) -> None:
        """Append `step`, the result of the next rule, and update `errors`. A non-finite `step` ends the refinement."""
        self.steps.append(step)
        self.has_stalled = not np.isfinite(step.astype(float)).all()
        if self.has_stalled:
            self.steps = self.steps[:-1] or self.steps
        elif len(self.steps) >= 3:
            magnitudes, previous, last = (
                Moments(step[:-1]).magnitudes for step in (self.steps[-1], *np.diff(self.steps[-3:], axis=0))
            )
            rate = np.minimum(last / np.maximum(previous, MIN_DENOMINATOR), 0.9)
            remainder = last * np.maximum(1, 2 * rate / (1 - rate))  # Slow convergence leaves a large remainder.
            # Two rules can agree by chance, but no step more than doubles the digits.
            self.errors = np.maximum(
                remainder, previous * np.minimum(1, previous / np.maximum(magnitudes, MIN_DENOMINATOR))
            )


class AdaptiveQuadrature:
    """An adaptive integration of the moments in `frame`, to `digits` digits.

    It uses balls if `is_precise`, covers `radius` standard deviations of normal inputs, and has a budget proportional
    to `work_factor`.
    """

    def __init__(
        self, frame: OrthonormalFrame, digits: int, is_precise: bool, radius: float, work_factor: float
    ) -> None:
        self.frame, self.n, self.tolerance, self.radius = frame, frame.problem.n, 10.0 ** -(digits + 1), radius
        self.is_precise, self.is_staggered = is_precise, frame.problem.p > 3 and not frame.problem.ridge
        self.grade = max(6, digits // 3) if is_precise else 4
        self.bits = min(frame.bits, 4 * digits + 128 + 2 * self._estimate_lost_bits()) if is_precise else 128
        self.remaining_budget = work_factor * (PRECISE_BUDGET if is_precise else FLOAT_BUDGET) / max(1, self.n - 3)
        self.is_truncated = False

    def _estimate_lost_bits(self) -> int:
        """Return the number of bits that evaluation of the columns loses to cancellation."""
        return int(min(400, 53 + math.log2(max(self.frame.relative_roundoff, 1e-16))))

    def integrate_moments(self) -> Estimate | None:
        """Return the estimate after refining to the tolerance or the budget, or None if the quadrature fails."""
        with use_precision(self.bits):
            initial_rule = GaussRule(ORDERS[0 if self.n > 3 else 2], 1, self.is_precise)
            cells = self._build_cells()
            if (
                not cells
                or sum(self._estimate_cost(cell, replace(initial_rule, order=2 * initial_rule.order)) for cell in cells)
                > self.remaining_budget / 2
            ):
                return None
            sequences_by_cell = [[RefinementSequence(cell, initial_rule)] for cell in cells]
            for _ in range(3):
                for (sequence,) in sequences_by_cell:
                    self._apply_next_rule(sequence)
            while self._refine_worst_cell(sequences_by_cell):
                pass
            return self._build_estimate(
                [
                    self._select_most_accurate(sequences, self._compute_error_scales(sequences_by_cell))
                    for sequences in sequences_by_cell
                ]
            )

    def _build_cells(self) -> list[Cell]:
        """Return the cells that cover all data sets, or an empty list if there are MAX_CUTS cuts or more."""
        analysis, problem = self.frame.analysis, self.frame.problem
        with use_precision(BITS):
            singular_points = analysis.quadrature_cuts
            cuts = build_integration_cuts(analysis, [*singular_points, *analysis.narrow_features], self.radius)
            ends = [] if problem.inputs.is_normal or problem.is_polynomial else [cuts[0], cuts[-1]]
            singular_cuts = [x for x in cuts if any(is_same_point(x, point) for point in (*singular_points, *ends))]
            return list(generate_cells(cuts, singular_cuts, not problem.is_polynomial)) if len(cuts) < MAX_CUTS else []

    def _estimate_cost(self, cell: Cell, rule: GaussRule) -> int:
        """Return the cost of applying `rule` to `cell`, in points times columns."""
        return cell.estimate_data_set_count(self.n, rule, self.is_staggered) * self.n * (self.frame.problem.p + 1)

    def _refine_worst_cell(self, sequences_by_cell: list[list[RefinementSequence]]) -> bool:
        """Refine the cell with the largest error that the budget allows, and return whether one was refined."""
        scales = self._compute_error_scales(sequences_by_cell)
        errors = [
            self._compute_sequence_error(self._select_most_accurate(sequences, scales), scales)
            for sequences in sequences_by_cell
        ]
        tolerance = self.tolerance if self.is_precise else max(self.tolerance, 2 * self.frame.relative_roundoff)
        for k in np.argsort(errors)[::-1]:
            if sum(errors) <= tolerance or errors[k] < max(tolerance, max(errors) / 10) / len(errors):
                break
            if sequence := self._select_next_sequence(sequences_by_cell[k], scales):
                self._apply_next_rule(sequence)
                return True
        return False

    def _select_next_sequence(self, sequences: list[RefinementSequence], scales: Array) -> RefinementSequence | None:
        """Return which of one cell's `sequences` to refine, or None if the budget allows none.

        If the ungraded rules converge slowly, a graded sequence is appended, which has priority until it has three
        steps and an equal order. `scales` normalises the errors.
        """
        ungraded = sequences[0]
        if len(sequences) == 1 and self._is_converging_slowly(ungraded):
            sequences.append(
                RefinementSequence(ungraded.cell, GaussRule(22 if self.n == 2 else 12, self.grade, self.is_precise))
            )
        candidates = [
            candidate
            for candidate in sequences
            if candidate.can_refine
            and self._estimate_cost(candidate.cell, candidate.next_rule) <= self.remaining_budget
        ]
        if len(candidates) == 2 and (
            len(candidates[1].steps) < 3 or candidates[1].next_rule.order < ungraded.next_rule.order
        ):
            return candidates[1]
        return self._select_most_accurate(candidates, scales) if candidates else None

    def _is_converging_slowly(self, sequence: RefinementSequence) -> bool:
        """Return whether `sequence` cannot be refined, or its last step reduced the change by a factor below 60."""
        if len(sequence.steps) < 5:
            return not sequence.can_refine
        previous, last = (Moments(step[:-1]).magnitudes.sum() for step in np.diff(sequence.steps[-3:], axis=0))
        return bool(last > previous / 60) or not sequence.can_refine

    def _select_most_accurate(self, sequences: list[RefinementSequence], scales: Array) -> RefinementSequence:
        """Return the one of `sequences` that has the smallest error relative to `scales`."""
        return min(sequences, key=lambda sequence: self._compute_sequence_error(sequence, scales))

    def _compute_sequence_error(self, sequence: RefinementSequence, scales: Array) -> float:
        """Return the largest of the three errors of `sequence`, each relative to its entry in `scales`."""
        return max(map(compute_relative_error, sequence.errors, scales))

    def _compute_error_scales(self, sequences_by_cell: list[list[RefinementSequence]]) -> Array:
        """Return the scale for each of the three errors of a sequence, from the totals over `sequences_by_cell`.

        The scale is infinite for an error that does not affect the result.
        """
        moments = Moments(
            make_ball_array(np.sum([sequences[0].steps[-1] for sequences in sequences_by_cell], axis=0)[:-1])
        )
        bias, variance = float(compute_bias(self.frame, moments)), abs(float(compute_variance(moments)))
        if not self.frame.has_variance:
            return np.array([math.inf, math.sqrt(abs(bias)) / 2, math.inf])
        return np.array(
            [float(self.frame.label_mean_square), math.sqrt(min(abs(bias), variance) or variance) / 2, variance]
        )

    def _apply_next_rule(self, sequence: RefinementSequence) -> None:
        """Integrate the cell of `sequence` with its next rule, append the result, and charge the budget."""
        rule, inputs, total = sequence.next_rule, self.frame.problem.inputs, 0
        self.remaining_budget -= self._estimate_cost(sequence.cell, rule)
        for batch in sequence.cell.generate_batches(self.n, rule, self.is_staggered):
            weights = (batch.weights * inputs.compute_density(batch.x))[batch.row_indices].prod(
                0
            ) * batch.multiplicities[:, None]
            columns = self.frame.evaluate_columns(batch.x)[:, batch.row_indices].reshape(-1, self.n, weights.size)
            weights = weights.ravel()
            moments, contributions = self.frame.compute_moments(columns, weights)
            if (
                not self.is_precise
                and not (is_kept := np.isfinite(contributions) | (weights > NEGLIGIBLE_WEIGHT)).all()
            ):
                moments, contributions[is_kept] = self.frame.compute_moments(columns[..., is_kept], weights[is_kept])
                contributions[~is_kept] = 0
            total = total + np.append(moments, self._sum_boundary_contributions(batch.x[:2], contributions, weights))
        sequence.add_step(np.asarray(total))

    def _sum_boundary_contributions(self, extreme_points: Array, contributions: Array, weights: Array) -> float:
        """Return the contribution of the last half standard deviation of a normal range, which exceeds all beyond it.

        `extreme_points` has the least and greatest point of the data sets that have `contributions` and `weights`.
        """
        if not self.frame.problem.inputs.is_normal:
            return 0
        centre, scale = self.frame.problem.inputs.centre_and_scale
        is_outer = np.abs(extreme_points.astype(float) - centre).max(0) > (self.radius - 0.5) * scale
        squares, weights = (
            array.reshape(-1, len(is_outer))[:, is_outer].astype(float) for array in (contributions, weights)
        )
        return float(squares.sum() if self.frame.has_variance else np.sqrt(np.abs(squares * weights)).sum())

    def _build_estimate(self, sequences: list[RefinementSequence]) -> Estimate | None:
        """Return the estimate from the last steps of `sequences`, one for each cell, and set `is_truncated`."""
        *sums, boundary = np.sum([sequence.steps[-1] for sequence in sequences], axis=0)
        moments = Moments(make_ball_array(sums))
        _, first_error, second_error = np.sum([sequence.errors for sequence in sequences], axis=0)
        first_boundary = (
            compute_relative_error(float(boundary), abs(float(moments.second.trace())) ** 0.5)
            if self.frame.has_variance
            else boundary
        )
        self.is_truncated = bool(
            first_boundary > first_error and first_boundary > self.tolerance * self.frame.label_rms
        )
        roundoff = 0 if self.is_precise else 4 * self.frame.relative_roundoff + 4e-15
        return build_quadrature_estimate(
            self.frame, moments, float(first_error + first_boundary), float(second_error + boundary), roundoff
        )


def integrate_over_data_sets(frame: OrthonormalFrame, digits: int, work_factor: float) -> Estimate | None:
    """Return the most accurate quadrature estimate in `frame`, aiming at `digits` digits, or None if all fail.

    float64 is tried first. Arb, about 100 times slower, follows for n = 2 if floats are not accurate enough.
    `work_factor` scales the budget.
    """
    radius, estimates = frame.projection.radius, []
    pending_modes = [False, True] if frame.problem.n == 2 else [False]
    while pending_modes:
        is_precise = pending_modes.pop(0)
        quadrature = AdaptiveQuadrature(
            frame, digits if is_precise else min(digits, FLOAT_DIGITS), is_precise, radius, work_factor
        )
        if (estimate := quadrature.integrate_moments()) is not None:
            estimates.append(estimate)
            if estimate.relative_error <= 10.0**-digits / work_factor**8:
                break
            if quadrature.is_truncated and radius < MAX_RADIUS:  # The fit grows faster than the functions do.
                radius, pending_modes = 1.5 * radius, [is_precise, *pending_modes]
    return min(estimates, key=lambda estimate: estimate.relative_error, default=None)
