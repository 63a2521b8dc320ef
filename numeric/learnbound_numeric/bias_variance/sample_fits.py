"""The data for a plot of fits to sample data sets."""

from dataclasses import dataclass

import numpy as np

from learnbound_numeric.bias_variance.estimators.experiment import PLOTTED_FIT_COUNT
from learnbound_numeric.bias_variance.estimators.simulation import Simulation
from learnbound_numeric.bias_variance.evaluation import Array, evaluate_functions
from learnbound_numeric.bias_variance.fitting import LeastSquaresFits
from learnbound_numeric.bias_variance.methods.sampling import MAX_POINTS
from learnbound_numeric.bias_variance.problem import Problem
from learnbound_numeric.bias_variance.result import Decomposition

PLOT_RADIUS = 3  # Standard deviations of a normal distribution


@dataclass(frozen=True)
class SampleFits:
    """The target and the fits to sample data sets, evaluated on the grid `x`."""

    x: Array
    target: Array
    fits: Array  # One in each row


def compute_sample_fits(problem: Problem, seed: int | None) -> SampleFits:
    """Return the target of `problem` and its least-squares fits to data sets drawn with `seed`, on a plot grid."""
    rng, (centre, scale) = np.random.default_rng(seed), problem.inputs.centre_and_scale
    x = centre + scale * np.linspace(-1, 1, 400) * (PLOT_RADIUS if problem.inputs.is_normal else 1)
    fit_count = PLOTTED_FIT_COUNT if problem.n <= MAX_POINTS else 0  # For larger n, the fits coincide with their mean.
    points = problem.inputs.compute_quantile(rng.uniform(2.0**-53, 1, (min(problem.n, MAX_POINTS), fit_count)))
    penalty = np.eye(problem.p + 1, problem.p) * float(problem.ridge) ** 0.5 if problem.ridge else None
    target, offset, *basis = evaluate_functions([problem.target, problem.offset, *problem.basis], x)
    fits = np.empty((fit_count, len(x)))
    for fit, inputs in zip(fits, points.T, strict=True):
        columns = evaluate_functions(problem.columns, inputs[:, None])
        columns[-1] += float(problem.noise) * rng.standard_normal(columns[-1].shape)
        with np.errstate(all="ignore"):
            fit[:] = LeastSquaresFits(columns, penalty).solve_parameters()[:, 0] @ np.array(basis) + offset
    return SampleFits(x, target, fits)


def extract_sample_fits(simulation: Simulation, result: Decomposition) -> SampleFits:
    """Return the target of `simulation` and the fits stored in `result`, at evenly spaced test points."""
    x, (centre, scale) = result.details["test_points"], simulation.inputs.centre_and_scale
    grid = centre + scale * np.linspace(-1, 1, 1000) * (PLOT_RADIUS if simulation.inputs.is_normal else 1)
    indices = np.unique(np.searchsorted(x[:-1], grid))  # Evenly spread, although test points cluster at a pole
    return SampleFits(x[indices], simulation.compute_labels(x[indices]), result.details["fits"][:, indices])
