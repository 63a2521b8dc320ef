"""The moments of the fit by randomized quasi-Monte Carlo: Sobol points under independent digital shifts."""

import math
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from learnbound_derivations.errors import InputError
from learnbound_numeric.bias_variance.analysis.finiteness import ProblemTails
from learnbound_numeric.bias_variance.analysis.verdict import classify_terms
from learnbound_numeric.bias_variance.evaluation import Array, make_ball_array
from learnbound_numeric.bias_variance.fitting import Moments
from learnbound_numeric.bias_variance.methods.estimate import ErrorEstimate, Estimate, compute_relative_error
from learnbound_numeric.bias_variance.methods.importance_sampling import (
    EXTRA_COORDINATES,
    ClusterProposal,
    compute_weighted_tail_index,
)
from learnbound_numeric.bias_variance.methods.orthonormal_frame import OrthonormalFrame

REPLICATE_COUNT = 32
MAX_POINTS = 100_000
MAX_SOBOL_POINTS = 1000  # The points of a data set beyond these are drawn at random.
SOBOL_BITS = 30
BATCH_SIZE = 2**17  # Numbers in one batch
BUDGET = 3e8  # About one second, in the units of `_estimate_cost`
MARGIN_FACTOR = 2  # The error margin, in standard errors
SHAPE_FACTORS = (1, 0.7, 0.4)  # For `ClusterProposal.for_polynomial_fit`
MAX_VARIANCE_FRACTION = 0.25  # Of the sampling variance that one data set may account for


@dataclass(frozen=True)
class SamplingPlan:
    """The variance reduction of a run: an importance-sampling `proposal`, a control variate, or neither."""

    proposal: ClusterProposal | None = None
    uses_control_variate: bool = False


@dataclass(frozen=True)
class ReplicateSample:
    """The moments from REPLICATE_COUNT independent digital shifts."""

    replicates: Array  # A vector of moments in each row
    largest_fractions: Array  # The largest squared term over the sum of all, for the first and the second moment

    @property
    def mean(self) -> Moments:
        return Moments(self.replicates.mean(0))


def sample_moments(frame: OrthonormalFrame, tails: ProblemTails, seed: int | None, work_factor: float) -> Estimate:
    """Return a quasi-Monte Carlo estimate of the moments in `frame`, drawn with `seed`.

    `tails` determines whether standard errors exist, and `work_factor` scales the number of data sets.
    """
    problem, n = frame.problem, frame.problem.n
    if n > MAX_POINTS:
        raise InputError(f"n = {n} is past the limit of {MAX_POINTS} points for a model with several parameters")
    rng = np.random.default_rng(seed)
    set_count = 2 ** max(3, int(math.log2(work_factor * BUDGET / (REPLICATE_COUNT * _estimate_cost(frame)))))
    has_fourth_moment = classify_terms(problem, tails).has_fourth_moment
    can_reweight = problem.is_polynomial and not problem.ridge and math.isinf(tails.target.finite_below)
    needs_proposal = not has_fourth_moment and can_reweight and compute_weighted_tail_index(n, problem.p) > 4
    with np.errstate(all="ignore"):
        plan = _select_plan(frame, _list_plans(frame, needs_proposal), rng, max(8, set_count // 32))
        sample, roundoff = (
            _draw_replicates(frame, rng, set_count, plan),
            _estimate_roundoff(frame, rng, set_count, plan.proposal),
        )
        return _build_estimate(
            frame, sample, roundoff, bool(tails.signal.has_moment(2)), has_fourth_moment or needs_proposal
        )


def _estimate_cost(frame: OrthonormalFrame) -> float:
    """Return the relative cost of fitting one data set of the problem of `frame`."""
    n, p = frame.problem.n, frame.problem.p
    return (n + 4) * (6 + p + p * p * (0.5 if frame.problem.noise else 0.2))


def _list_plans(frame: OrthonormalFrame, needs_proposal: bool) -> list[SamplingPlan]:
    """Return the sampling plans that apply to `frame`; only those with a cluster proposal if `needs_proposal`."""
    n, p = frame.problem.n, frame.problem.p
    can_cluster = 2 < n <= min(12 * p * p, MAX_SOBOL_POINTS) and p > 1
    plans = [
        SamplingPlan(proposal)
        for proposal in dict.fromkeys(ClusterProposal.for_polynomial_fit(n, p, factor) for factor in SHAPE_FACTORS)
        if can_cluster
    ]
    if not needs_proposal:
        plans.append(SamplingPlan())
        if n > 6 * p and frame.label_rms and frame.has_variance:
            plans.append(SamplingPlan(uses_control_variate=True))
    return plans


def _select_plan(
    frame: OrthonormalFrame, plans: list[SamplingPlan], rng: np.random.Generator, set_count: int
) -> SamplingPlan:
    """Return the one of `plans` with the smallest error in a pilot run of `set_count` data sets per replicate.

    A plan that misses the rare data sets has a small spread but too low a mean, so that deficit counts as error.
    """
    if len(plans) == 1:
        return plans[0]
    trials = [_draw_replicates(frame, rng, set_count, plan).replicates for plan in plans]
    second_moments = np.nan_to_num([[Moments(row).second.trace() for row in trial] for trial in trials], nan=np.inf)
    deficits = np.maximum(0, np.median(second_moments, axis=1).max() - second_moments.mean(1))
    return plans[int(np.argmin(np.nan_to_num(np.hypot(second_moments.std(1), deficits), nan=np.inf)))]


def _draw_replicates(
    frame: OrthonormalFrame, rng: np.random.Generator, set_count: int, plan: SamplingPlan
) -> ReplicateSample:
    """Return the moments in `frame` of each replicate, from `set_count` data sets drawn according to `plan`."""
    p = frame.problem.p
    sums = np.zeros((REPLICATE_COUNT, 2 + p * (p + 1)))
    largest, squares = np.zeros(2), np.zeros(2)
    unit = frame.label_rms + float(frame.problem.noise) or 1  # Fourth powers must not overflow.
    for replicate, x, weights in _generate_data_sets(frame, rng, set_count, plan.proposal):
        columns = frame.evaluate_columns(x)
        moments, contributions = frame.compute_moments(columns, weights / set_count)
        sums[replicate] += moments
        if plan.uses_control_variate:
            sums[replicate, 2 + p :] -= _compute_cross_terms(frame, columns, weights / set_count).ravel()
        terms = np.array([np.sqrt(contributions * weights), contributions / unit]) / unit
        largest, squares = np.maximum(largest, terms.max(1) ** 2), squares + (terms * terms).sum(1)
    return ReplicateSample(sums, np.nan_to_num(largest / squares))


def _compute_cross_terms(frame: OrthonormalFrame, columns: Array, weights: Array) -> Array:
    """Return a control variate for the second moment of the data sets in `columns`, summed with `weights`.

    For large n a fit is nearly a mean over its points. The products of different points then cause most of the variance
    of its square, and their expectation is 0.
    """
    terms = (columns[:-1] * columns[-1] + frame.offset.astype(float)[:, None, None]) * (weights**0.5 / frame.problem.n)
    means, flat = terms.sum(1), terms.reshape(len(terms), -1)
    return np.asarray(means @ means.T - flat @ flat.T)


def _generate_data_sets(
    frame: OrthonormalFrame, rng: np.random.Generator, set_count: int, proposal: ClusterProposal | None
) -> Iterator[tuple[int, Array, Array]]:
    """Yield batches as (replicate index, inputs, importance weights), with `set_count` data sets per replicate.

    The inputs follow `proposal` if there is one.
    """
    from scipy.stats.qmc import Sobol

    n, inputs = frame.problem.n, frame.problem.inputs
    dimension = min(n, MAX_SOBOL_POINTS) + (EXTRA_COORDINATES if proposal else 0)
    sobol = Sobol(dimension, bits=SOBOL_BITS, rng=rng)
    shifts = rng.integers(2**52, size=(REPLICATE_COUNT, dimension, 1))
    batch_size = min(set_count, 2 ** int(math.log2(max(1, BATCH_SIZE // (n * (frame.problem.p + 1))))))
    for _ in range(set_count // batch_size):
        digits = np.ascontiguousarray(sobol.random(batch_size).T * 2.0**52).astype(np.int64)
        for replicate, shift in enumerate(shifts):
            u = ((digits ^ shift) + 0.5) / 2.0**52
            if n > MAX_SOBOL_POINTS:
                u = np.concatenate([u, rng.uniform(2.0**-53, 1, (n - MAX_SOBOL_POINTS, batch_size))])
            u, weights = proposal.draw_data_sets(u) if proposal else (u, np.ones(batch_size))
            x = inputs.compute_quantile(u)
            if inputs.is_normal and not proposal:  # One point is widened, and it could have been any of them.
                x[0] = inputs.widen_samples(x[0])
                weights = 1 / inputs.compute_widened_density_ratio(x).mean(0)
            yield replicate, x, weights


def _estimate_roundoff(
    frame: OrthonormalFrame, rng: np.random.Generator, set_count: int, proposal: ClusterProposal | None
) -> float:
    """Return the relative change in the second moment of one batch if its columns are perturbed by their roundoff."""
    _, x, weights = next(_generate_data_sets(frame, rng, set_count, proposal))
    columns = frame.evaluate_columns(x)
    perturbation = (frame.roundoff[:, None, None] + 2e-16 * np.abs(columns)) * rng.standard_normal(columns.shape)
    original, perturbed = (frame.compute_moments(values, weights)[1] for values in (columns, columns + perturbation))
    return compute_relative_error(float(np.abs(perturbed - original).sum()), float(original.sum()))


def _build_estimate(
    frame: OrthonormalFrame, sample: ReplicateSample, roundoff: float, has_mean_error: bool, has_variance_error: bool
) -> Estimate:
    """Return the estimate from the replicates in `sample`, with standard errors that include the relative `roundoff`.

    `has_mean_error` and `has_variance_error` are whether the tails are light enough for a standard error of the mean
    hypothesis and of the variance.
    """
    mean, replicates = sample.mean, [Moments(row) for row in sample.replicates]
    shifts = np.array([replicate.first for replicate in replicates]) - mean.first
    covariance = shifts.T @ shifts / (REPLICATE_COUNT * (REPLICATE_COUNT - 1))
    deviation = frame.offset.astype(float) + mean.first
    bias = 2 * shifts @ deviation
    variance = np.array([replicate.second.trace() for replicate in replicates]) - 2 * shifts @ mean.first
    quadratic = 2 * float((covariance * covariance).sum())  # The only error term if the mean hypothesis is optimal

    def compute_standard_error(values: Array, extra_variance: float = 0) -> float:
        return math.sqrt(float(np.var(values, ddof=1)) / REPLICATE_COUNT + extra_variance)

    label_squares = np.array([replicate.mean_squared_label for replicate in replicates])
    label_error = abs(label_squares.mean() - frame.label_rms**2) if frame.label_rms else 0
    systematic = roundoff + 4 * frame.projection.relative_error
    if label_error > 4 * MARGIN_FACTOR * compute_standard_error(label_squares):
        systematic += compute_relative_error(label_error, frame.label_rms**2)
    second, mean_variance = float(mean.second.trace()), float(covariance.trace())

    def build_error(standard_error: float, value: float, is_reliable: bool) -> ErrorEstimate:
        standard_error = math.hypot(standard_error, systematic * value)
        # Without a finite variance, the spread of the replicates tends to underestimate the error.
        return (
            ErrorEstimate(MARGIN_FACTOR * standard_error, standard_error)
            if is_reliable
            else ErrorEstimate(10 * MARGIN_FACTOR * standard_error, None)
        )

    has_mean_error = not frame.has_nonzero_labels or (
        has_mean_error and sample.largest_fractions[0] <= MAX_VARIANCE_FRACTION
    )
    has_variance_error = has_variance_error and sample.largest_fractions[1] <= MAX_VARIANCE_FRACTION
    label_mean_square = frame.label_rms**2
    errors = {
        "bias": build_error(compute_standard_error(bias, quadratic), label_mean_square, has_mean_error),
        "variance": build_error(compute_standard_error(variance, quadratic), second, has_variance_error),
        "expected_error": build_error(
            compute_standard_error(bias + variance), second + label_mean_square, has_variance_error
        ),
        "mean": build_error(math.sqrt(mean_variance), math.sqrt(label_mean_square), has_mean_error),
    }
    return Estimate("quasi-Monte Carlo", frame, Moments(make_ball_array(mean.vector)), errors, mean_variance)
