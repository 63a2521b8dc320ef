"""The decomposition of an estimator for a known target, over fresh simulated data sets."""

import math
import warnings
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import sympy as sp
from flint import arb

from learnbound_derivations.errors import InputError
from learnbound_derivations.expressions.domains import Domain
from learnbound_derivations.intervals import use_precision
from learnbound_numeric.bias_variance.analysis.finiteness import analyse_problem_singularities, compute_tail_bounds
from learnbound_numeric.bias_variance.analysis.verdict import FinitenessVerdict, classify_terms
from learnbound_numeric.bias_variance.analysis.zeros import BITS
from learnbound_numeric.bias_variance.distributions import Distribution, parse_distribution
from learnbound_numeric.bias_variance.estimators import mesh, rounds
from learnbound_numeric.bias_variance.estimators.experiment import Experiment, report_sampled_value
from learnbound_numeric.bias_variance.estimators.linear import get_model_formula
from learnbound_numeric.bias_variance.estimators.losses import Scores, compute_standard_error
from learnbound_numeric.bias_variance.estimators.reliability import (
    HEAVY_TAIL_NOTE,
    VARIANCE_TERMS,
    apply_tail_checks,
    build_undecided_verdict,
    mark_not_converged,
)
from learnbound_numeric.bias_variance.evaluation import Array, evaluate_functions
from learnbound_numeric.bias_variance.problem import Problem, parse_magnitude, parse_problem, parse_target
from learnbound_numeric.bias_variance.result import NO_FINITE_CURVE, Curve, Decomposition, MissingCurve, ReportedValue
from learnbound_numeric.inputs.values import parse_scalar_argument

TRAINING_SIZE_DOMAIN = Domain(1, 10**6, whole=True)
CONSTANT_PARAMETER = sp.Symbol("b", real=True)
MIN_CELL_WIDTH = 2.0**-34  # A cell holds enough floats that no test point is likely to equal a pole.
NORMAL_TAIL = 2.0**-14  # Of the widened distribution, beyond 7.7 standard deviations of the inputs
RARE_POINT_COUNT = 10  # A run samples a region poorly if it expects no more training points there.
CONCENTRATION_RATIO = 10  # The ratio to the mean loss from which the loss at a test point counts as concentrated
PROBE_ROUNDS = 16
MAX_CLUSTER_SIZE = 30  # The largest n for which clustered data sets are probed
CLUSTER_SHRINK_RATIO = 5  # Of the widths of consecutive probe clusters
NO_MEAN_LABEL = MissingCurve("the 0-1 loss has no mean_at; mean_hypothesis is the vote at details['test_points']")


@dataclass(frozen=True)
class Simulation:
    """A source of data sets: `n` points from `inputs`, labelled by `target` plus normal noise of deviation `noise`."""

    target: sp.Expr | Callable[[Array], Any]
    n: int
    inputs: Distribution
    noise: sp.Rational

    @classmethod
    def from_settings(cls, target: object, n: object, x: object, noise: object) -> "Simulation":
        """Return the validated simulation of `n` points of `target`, a formula or a Python function.

        `x` specifies the input distribution, and `noise` is a standard deviation.
        """
        function = target if callable(target) and not isinstance(target, sp.Basic) else parse_target(target)
        return cls(
            function,
            int(parse_scalar_argument("n", n, TRAINING_SIZE_DOMAIN)),
            parse_distribution(x),
            parse_magnitude("noise", noise),
        )

    @property
    def constant_problem(self) -> Problem | None:
        """The problem of fitting a constant, through which the target is analysed; None for a Python function."""
        if not isinstance(self.target, sp.Basic):
            return None
        return Problem(
            self.target, CONSTANT_PARAMETER, (CONSTANT_PARAMETER,), self.n, self.inputs, self.noise, sp.S.Zero
        )

    def evaluate_target(self, x: Array) -> Array:
        """Return the target at `x`, finite or not."""
        if isinstance(self.target, sp.Basic):
            return np.ravel(evaluate_functions([self.target], x))
        try:
            with np.errstate(all="ignore"):
                labels = np.asarray(self.target(x))
        except (TypeError, ValueError, IndexError) as error:
            raise InputError(f"the target must take a flat array of x, as numpy.sin does: {error}") from error
        if labels.size != x.size:
            raise InputError(f"the target must return one value for each x; it returned {labels.size} for {x.size}")
        return labels.ravel()

    def compute_labels(self, x: Array) -> Array:
        """Return the noise-free target at `x`, or raise InputError if a value is not finite."""
        labels = self.evaluate_target(x)
        if labels.dtype.kind == "f" and not (is_finite := np.isfinite(labels)).all():
            raise InputError(f"the target has no finite real value at x = {x[~is_finite][0]:.3g}")
        return labels

    def generate_chunks(self, experiment: Experiment, streams: list[np.random.Generator]) -> Iterator[rounds.Chunk]:
        """Yield the training sets of all rounds of `experiment`. The `streams` generate inputs, noise and seeds."""
        input_rng, noise_rng, seed_rng = streams
        max_size = rounds.compute_rounds_per_chunk(experiment.rounds, experiment.n_jobs)
        for size in rounds.compute_chunk_sizes(experiment.rounds, self.n, max_size):
            yield self.build_chunk(self.draw_inputs(input_rng, size * self.n), noise_rng, seed_rng)

    def draw_inputs(self, rng: np.random.Generator, count: int) -> Array:
        """Return `count` independent inputs drawn with `rng`."""
        return self.inputs.compute_quantile(rng.uniform(2.0**-53, 1, count))

    def build_chunk(self, x: Array, noise_rng: np.random.Generator, seed_rng: np.random.Generator) -> rounds.Chunk:
        """Return the labelled data sets that consecutive runs of n inputs in `x` form."""
        y = (
            self.compute_labels(x) + float(self.noise) * noise_rng.standard_normal(x.size)
            if self.noise
            else self.compute_labels(x)
        )
        rows = np.arange(x.size).reshape(-1, self.n)
        return rounds.Chunk(x[:, None], y, rows, seed_rng.integers(2**31, size=len(rows)))


def decompose_simulation(simulation: Simulation, experiment: Experiment) -> Decomposition:
    """Return the decomposition of the estimator of `experiment`, over training sets drawn from `simulation`."""
    test_rng, *streams, probe_rng = experiment.spawn_generators(5)
    x, weights = _draw_test_points(simulation, experiment.rounds, test_rng)
    experiment = experiment.resolve_loss(simulation.compute_labels(x))
    is_squared = experiment.loss == "squared"
    if simulation.noise and not is_squared:
        raise InputError("noise is added to the labels, so it must be 0 with loss='0-1'")
    blocks = rounds.predict_in_parallel(
        experiment.learner, simulation.generate_chunks(experiment, streams), x[:, None], experiment.n_jobs
    )
    scores, fits = experiment.score_predictions(blocks, simulation.compute_labels(x), weights)
    rare_error = _estimate_rare_point_error(simulation, experiment, scores, x, weights, probe_rng)
    reported_values = _report_terms(scores, weights, float(simulation.noise**2), rare_error)
    notes: tuple[str, ...] = ()
    if is_squared:
        reported_values, notes = apply_tail_checks(
            reported_values, scores.spreads, _classify_simulated_terms(simulation, experiment.learner)
        )
    if reported_values["variance"].converged and rare_error > abs(reported_values["variance"].value) / 2:
        reported_values, notes = mark_not_converged(reported_values, VARIANCE_TERMS), (*notes, HEAVY_TAIL_NOTE)
    has_mean, order = not math.isnan(reported_values["bias"].value), np.argsort(x)

    def build_curve(values: Array) -> Curve:
        return Curve(np.interp, x[order], values[order])

    mean_at = build_curve(scores.centre) if is_squared else NO_MEAN_LABEL
    return Decomposition(
        reported_values,
        f"simulation, {experiment.rounds} rounds, {experiment.loss} loss",
        simulation.n,
        notes,
        is_sampled=True,
        mean_hypothesis=scores.centre[order] if has_mean else None,
        mean_at=mean_at if has_mean else NO_FINITE_CURVE,
        bias_at=build_curve(scores.pointwise["bias"]) if has_mean else NO_FINITE_CURVE,
        variance_at=build_curve(scores.pointwise["variance"])
        if math.isfinite(reported_values["variance"].value)
        else NO_FINITE_CURVE,
        details={"test_points": x[order], "fits": fits[:, order], **scores.details},
    )


def estimate_in_sample_error(simulation: Simulation, experiment: Experiment) -> float:
    """Return the mean loss of the estimator of `experiment` on its own training sets, drawn from `simulation`."""
    losses = []
    for chunk in simulation.generate_chunks(experiment, experiment.spawn_generators(3)):
        is_squared = experiment.resolve_loss(chunk.y[:1]).loss == "squared"
        for rows, seed in zip(chunk.rows, chunk.seeds, strict=True):
            (fit,) = experiment.learner.predict(replace(chunk, rows=rows[None], seeds=seed[None]), chunk.X[rows])
            losses.append(np.mean((fit.astype(float) - chunk.y[rows]) ** 2 if is_squared else fit != chunk.y[rows]))
    return float(np.mean(losses))


def _draw_test_points(simulation: Simulation, round_count: int, rng: np.random.Generator) -> tuple[Array, Array]:
    """Return the test points and their importance weights. Much of an error can lie in the tails of normal inputs."""
    inputs, singularities = simulation.inputs, np.empty(0)
    proposal = replace(inputs, scale=2 * inputs.scale) if inputs.is_normal else inputs
    if problem := simulation.constant_problem:
        analysis = analyse_problem_singularities(problem)
        with use_precision(BITS):
            singularities = np.sort([float(point) for point in (*analysis.breakpoints, *analysis.narrow_features)])

    def get_labels(u: Array) -> Array:
        return simulation.evaluate_target(proposal.compute_quantile(u))

    centre, scale = proposal.centre_and_scale
    tail, min_width = NORMAL_TAIL if inputs.is_normal else 0, MIN_CELL_WIDTH * max(1, abs(centre) / scale)
    edges = mesh.refine_mesh(get_labels, proposal.compute_cdf(singularities), simulation.n, tail, min_width)
    u, weights = mesh.draw_quantiles(edges, simulation.n, round_count, rng)
    x = proposal.compute_quantile(u)
    return x, weights / inputs.compute_widened_density_ratio(x) if inputs.is_normal else weights


def _estimate_rare_point_error(
    simulation: Simulation, experiment: Experiment, scores: Scores, x: Array, weights: Array, rng: np.random.Generator
) -> float:
    """Return the standard error that the variance has from training points too rare for the rounds to sample.

    These are the test points `x` of highest loss, such as those on a narrow peak. Extra rounds, each with one training
    point moved there, measure their effect on the fit.
    """
    losses, probabilities = scores.pointwise["expected_error"], weights / len(x)
    order = np.argsort(-losses)
    probability_before = np.cumsum(probabilities[order]) - probabilities[order]
    rare = order[probability_before < RARE_POINT_COUNT / (simulation.n * experiment.rounds)]
    rare = rare[losses[rare] > CONCENTRATION_RATIO * (losses @ probabilities)]
    if not len(rare):
        return 0
    spreads = []
    for point in x[rng.choice(rare, PROBE_ROUNDS, p=probabilities[rare] / probabilities[rare].sum())]:
        inputs = np.append(point, simulation.draw_inputs(rng, simulation.n - 1))
        chunk = simulation.build_chunk(inputs, rng, rng)
        (fit,) = experiment.learner.predict(chunk, x[:, None])
        spreads.append(
            ((fit - scores.centre) ** 2 if experiment.loss == "squared" else fit != scores.centre) @ probabilities
        )
    mean_spread = scores.spreads.mean() if experiment.loss == "squared" else scores.details["disagreement"]
    expected_count = min(RARE_POINT_COUNT, probabilities[rare].sum() * simulation.n * experiment.rounds)
    return math.sqrt(expected_count * np.mean((np.array(spreads) - mean_spread) ** 2)) / experiment.rounds


def _report_terms(scores: Scores, weights: Array, noise_variance: float, rare_error: float) -> dict[str, ReportedValue]:
    """Return each term by name, as the mean of `scores` under the test `weights`, with its total standard error.

    `rare_error` is the standard error that rare training points add to the variance.
    """
    reported_values = {"noise": ReportedValue.from_ball(arb(noise_variance))}
    for name, values in scores.pointwise.items():
        groups = (values * weights).reshape(mesh.GROUP_COUNT, -1).mean(1)
        error = math.hypot(scores.errors[name], compute_standard_error(groups), 0 if name == "bias" else rare_error)
        reported_values[name] = report_sampled_value(
            float(groups.mean()) + (noise_variance if name == "expected_error" else 0), error
        )
    return reported_values


def _classify_simulated_terms(simulation: Simulation, learner: rounds.Learner) -> FinitenessVerdict | None:
    """Return which terms of `learner` under `simulation` may not be finite, or None if no cause is detected.

    Ordinary least squares is analysed fully. For other estimators two common causes are checked: a target without a
    finite mean square, and a sensitivity to noise that diverges on clustered data sets.
    """
    if problem := simulation.constant_problem:
        if model := get_model_formula(learner.template):
            with suppress(InputError):  # With n < p, the estimator selects one of many fits.
                fitted = parse_problem(0, model, simulation.n, "uniform", 0, 0)
                problem = replace(problem, model=fitted.model, parameters=fitted.parameters)
                return classify_terms(problem, compute_tail_bounds(problem))
        if not (tail := compute_tail_bounds(problem).target).has_moment(2):
            return build_undecided_verdict(f"the target may have no finite mean square: {tail.cause}", has_mean=False)
    growth = (
        _measure_cluster_growth(simulation, learner) if simulation.noise and 1 < simulation.n <= MAX_CLUSTER_SIZE else 0
    )
    if 2 * growth >= simulation.n - 1 > 0:
        rates = f"grows as r^-{growth} on data sets of probability r^{simulation.n - 1}"
        cause = f"the variance seems infinite: where the points nearly coincide, the fit to the noise {rates}"
        return build_undecided_verdict(cause, has_mean=growth < simulation.n - 1)
    return None


def _measure_cluster_growth(simulation: Simulation, learner: rounds.Learner) -> int:
    """Return the exponent at which the sensitivity of `learner` to noise grows as the training points converge.

    Random data sets of `simulation` seldom show this growth. The result is 0 if it cannot be measured.
    """
    n, norms = simulation.n, []
    rows = np.arange(2 * n).reshape(2, n)  # One round without the noise, and one with it
    noise = float(simulation.noise) * np.random.default_rng(0).standard_normal(n)
    X_test = simulation.inputs.compute_quantile(np.linspace(0.05, 0.95, 10))[:, None]
    for width in 0.1 / CLUSTER_SHRINK_RATIO ** np.arange(3):
        x = simulation.inputs.compute_quantile(0.6 + width * np.linspace(-1, 1, n))
        y = simulation.compute_labels(x)
        chunk = rounds.Chunk(np.tile(x, 2)[:, None], np.append(y, y + noise), rows, seeds=np.zeros(2))
        with warnings.catch_warnings(action="ignore"), suppress(InputError):  # The estimator may reject such data.
            norms.append(np.linalg.norm(np.diff(learner.predict(chunk, X_test).astype(float), axis=0)))
    if len(norms) < 3 or not all(0 < norm < math.inf for norm in norms):
        return 0
    return max(0, int(np.diff(np.log(norms)).min() / math.log(CLUSTER_SHRINK_RATIO) + 0.2))
