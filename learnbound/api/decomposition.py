"""Bias and variance: from formulas, from an estimator on simulated data, and from an estimator on real data."""

from dataclasses import replace
from typing import Any

from learnbound_derivations.errors import InputError
from learnbound_numeric.bias_variance.estimators.bootstrap import decompose_data
from learnbound_numeric.bias_variance.estimators.experiment import Experiment, parse_seed
from learnbound_numeric.bias_variance.estimators.rounds import is_estimator
from learnbound_numeric.bias_variance.estimators.simulation import (
    Simulation,
    decompose_simulation,
    estimate_in_sample_error,
)
from learnbound_numeric.bias_variance.formulas import decompose_formulas
from learnbound_numeric.bias_variance.problem import parse_magnitude, parse_problem
from learnbound_numeric.bias_variance.result import Decomposition as Decomposition
from learnbound_numeric.inputs.digits import parse_digit_count

DEFAULT_INPUT_DISTRIBUTION = "uniform(-1, 1)"
PLOT_EFFORT = 0.15
PLOT_ROUNDS = 300
DEFAULT_SIMULATION_ROUNDS = 1000


def bias_variance(
    target: Any,
    model: Any,
    n: Any,
    *,
    x: str = DEFAULT_INPUT_DISTRIBUTION,
    noise: Any = 0,
    ridge: Any = 0,
    digits: int | str | None = None,
    seed: int | str | None = 0,
    rounds: int | None = None,
    loss: str | None = None,
    n_jobs: int | None = None,
    progress: bool | None = None,
) -> Decomposition:
    """Return the bias and variance of fitting `model` to `n` points of `target`, at an independent test point.

    `target` is a formula in x: text, LaTeX or SymPy. `model` is a formula that is linear in its parameters
    ("a*x + b", "poly:5") or a list of basis functions, and is fitted by least squares plus `ridge` times the squared
    parameters. `x` is "uniform(low, high)" or "normal(mean, sd)", and `noise` the standard deviation of the labels.

    `model` may also be an estimator with `fit` and `predict`, which is fitted to `rounds` simulated data sets, on
    `n_jobs` workers. The target may then be a Python function of an array, and `loss` "squared" or "0-1".
    """
    if is_estimator(model):
        _reject_options("an estimator", ridge=parse_magnitude("ridge", ridge) or None, digits=digits)
        experiment = Experiment.from_settings(
            model, loss, DEFAULT_SIMULATION_ROUNDS if rounds is None else rounds, seed, n_jobs, progress
        )
        return decompose_simulation(Simulation.from_settings(target, n, x, noise), experiment)
    _reject_options("a formula", rounds=rounds, loss=None if loss == "squared" else loss)
    problem = parse_problem(target, model, n, x, noise, ridge)
    return decompose_formulas(problem, None if digits is None else parse_digit_count(digits), parse_seed(seed))


def decompose_for_plot(
    target: Any,
    model: Any,
    n: Any,
    *,
    x: str = DEFAULT_INPUT_DISTRIBUTION,
    noise: Any = 0,
    ridge: Any = 0,
    **options: Any,
) -> Decomposition:
    """Return `bias_variance` of the same arguments at the low precision of a plot, always with `in_sample_error`."""
    seed = parse_seed(options.pop("seed", 0))
    if is_estimator(model):
        result = bias_variance(target, model, n, x=x, noise=noise, ridge=ridge, seed=seed, **options)
        rounds = options.get("rounds") or PLOT_ROUNDS
        experiment = Experiment.from_settings(model, options.get("loss"), rounds, seed, n_jobs=None, progress=False)
        return replace(
            result, in_sample_error=estimate_in_sample_error(Simulation.from_settings(target, n, x, noise), experiment)
        )
    _reject_options("a formula in a plot", **options)
    return decompose_formulas(parse_problem(target, model, n, x, noise, ridge), seed=seed, work_factor=PLOT_EFFORT)


def decompose(
    estimator: Any,
    X_train: Any,
    y_train: Any,
    X_test: Any,
    y_test: Any,
    *,
    loss: str | None = None,
    rounds: int = 200,
    seed: int | None = 0,
    n_jobs: int | None = None,
    progress: bool | None = None,
) -> Decomposition:
    """Return the bias and variance of `estimator` on the test set, over `rounds` resamples of the training set.

    They are bootstrap resamples if a test finds the bootstrap valid. Otherwise they are smaller and drawn without
    replacement, and the result's `training_size` is their size.

    `loss` is "squared" or "0-1"; a classifier gets the latter by default. The bias includes the noise in the test
    labels, so `noise` is None. The estimator is not modified, and the result does not depend on `n_jobs`.
    """
    experiment = Experiment.from_settings(estimator, loss, rounds, seed, n_jobs, progress)
    return decompose_data(experiment, X_train, y_train, X_test, y_test)


def _reject_options(model_description: str, **options: object) -> None:
    """Raise InputError if any of `options` is not None, because none applies to a model of `model_description`."""
    for name, value in options.items():
        if value is not None:
            raise InputError(f"{name} does not apply when the model is {model_description}")
