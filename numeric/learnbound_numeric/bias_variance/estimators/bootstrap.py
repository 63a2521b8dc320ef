"""The decomposition of an estimator on the caller's data, over resamples of the training set."""

import math
from contextlib import nullcontext, suppress
from dataclasses import replace
from typing import Any

import numpy as np

from learnbound_derivations.errors import InputError
from learnbound_numeric.bias_variance.estimators import resampling, validity
from learnbound_numeric.bias_variance.estimators.experiment import Experiment, report_sampled_value
from learnbound_numeric.bias_variance.estimators.linear import get_ridge_penalty, limit_blas_threads
from learnbound_numeric.bias_variance.estimators.losses import (
    MAX_MAGNITUDE,
    Scores,
    compute_standard_error,
    score_disjoint_pairs,
)
from learnbound_numeric.bias_variance.estimators.reliability import HEAVY_TAIL_NOTE, has_heavy_tail, mark_not_converged
from learnbound_numeric.bias_variance.estimators.resampling import Resampler
from learnbound_numeric.bias_variance.estimators.rounds import FitError
from learnbound_numeric.bias_variance.evaluation import Array
from learnbound_numeric.bias_variance.result import INSEPARABLE, Decomposition, MissingCurve

ALL_TERMS = ("bias", "variance", "expected_error")
MIN_ROW_COUNT = 4  # For a test of validity
MIN_SUBSAMPLE_SIZE = 20
MIN_DEGREES_OF_FREEDOM = 4  # With fewer, least squares on Gaussian features has no fourth moment.
NOISE_NOTE = "With one label at each test point, noise cannot be separated from bias: the bias includes it."
NET_VARIANCE_NOTE = "The variance is net: straying from the majority vote helps where that vote is wrong."
STANDARD_ERROR_NOTE = "The standard errors are those of the resampling, for this training set and this test set."
TEST_ROWS_ONLY = MissingCurve(
    "decompose evaluates only the rows of X_test: read mean_hypothesis, details['pointwise']['bias'] "
    "or details['pointwise']['variance'], which have one value for each row"
)


def decompose_data(experiment: Experiment, X_train: Any, y_train: Any, X_test: Any, y_test: Any) -> Decomposition:
    """Return the decomposition on `X_test` and `y_test`, with `experiment` run on resamples of `X_train` and `y_train`.

    The bootstrap is used where it is valid, and otherwise a smaller training size without replacement.
    """
    (X, y), (X_test, labels) = _validate_data("train", X_train, y_train), _validate_data("test", X_test, y_test)
    if X.shape[1:] != X_test.shape[1:]:
        raise InputError(f"X_train has the shape {X.shape} and X_test {X_test.shape}: their columns differ")
    if (y.dtype.kind in "biuf") != (labels.dtype.kind in "biuf"):
        raise InputError("one of y_train and y_test is numeric and the other is not")
    experiment = experiment.resolve_loss(labels)
    with nullcontext() if get_ridge_penalty(experiment.learner.template) is None else limit_blas_threads():
        resampler = Resampler(experiment, X, y, X_test)
        if len(y) < MIN_ROW_COUNT:
            return _run_unvalidated_bootstrap(resampler, labels, f"X_train has fewer than {MIN_ROW_COUNT} rows")
        try:
            return _run_valid_method(resampler, labels)
        except FitError as error:
            return _run_unvalidated_bootstrap(resampler, labels, str(error))


def _run_valid_method(resampler: Resampler, labels: Array) -> Decomposition:
    """Return the decomposition at the test `labels` by the bootstrap if it is valid, and else without replacement."""
    if validity.matches_disjoint_halves(resampler, labels):
        result = _run_bootstrap(resampler, labels)
        if validity.is_variance_small(resampler, result.variance, result.bias):
            return result
    if resampler.experiment.loss == "squared":
        result = _run_disjoint_halves(resampler, labels)
    else:
        result = _run_vote_without_replacement(resampler, labels)
    note = (
        "The bootstrap distorts this estimator on this data, so the terms are estimated without replacement, "
        f"for {result.training_size} training rows instead of {len(resampler.y)}."
    )
    return replace(result, notes=(note, *result.notes))


def _run_bootstrap(resampler: Resampler, labels: Array) -> Decomposition:
    """Return the decomposition at the test `labels` over bootstrap resamples."""
    scores = _score_rounds(resampler, labels, resampling.draw_bootstrap)
    return _build_result(resampler.experiment, scores, "bootstrap", len(resampler.y))


def _run_unvalidated_bootstrap(resampler: Resampler, labels: Array, cause: str) -> Decomposition:
    """Return the bootstrap decomposition, marked as not converged because `cause` prevented its validation."""
    note = f"Not converged: the bootstrap cannot be validated on halves of the training set ({cause})."
    return _mark_terms_not_converged(_run_bootstrap(resampler, labels), ALL_TERMS, note)


def _run_disjoint_halves(resampler: Resampler, labels: Array) -> Decomposition:
    """Return the decomposition at the test `labels` over pairs of disjoint halves of the training set."""
    pair_count = max(2, (resampler.experiment.rounds + 1) // 2)
    experiment = replace(resampler.experiment, rounds=2 * pair_count)
    blocks = resampler.predict(resampling.draw_halves, pair_count, experiment.spawn_generators(2))
    if experiment.loss == "squared":
        scores = score_disjoint_pairs(experiment.collect_predictions(blocks, labels)[0], labels.astype(float))
    else:
        scores, _ = experiment.score_predictions(blocks, labels, np.ones(len(labels)))
    result = _build_result(experiment, scores, "disjoint halves", len(resampler.y) // 2)
    if result.converged and get_ridge_penalty(experiment.learner.template) == 0:
        parameter_count = resampler.X.shape[1] + experiment.learner.template.fit_intercept
        if abs(result.training_size - parameter_count) < MIN_DEGREES_OF_FREEDOM:
            return _mark_terms_not_converged(result, ALL_TERMS, HEAVY_TAIL_NOTE)
    return result


def _run_vote_without_replacement(resampler: Resampler, labels: Array) -> Decomposition:
    """Return the 0-1 decomposition at the test `labels` over subsamples, or over halves if the rows are too few.

    A majority vote needs many nearly independent training sets, so each is a small fraction of the data.
    """
    subsample_size = len(resampler.y) // resampling.SUBSAMPLE_DIVISOR
    if subsample_size >= MIN_SUBSAMPLE_SIZE:
        with suppress(FitError):
            scores = _score_rounds(resampler, labels, resampling.draw_subsamples)
            # The subsamples overlap, so their vote retains about this much of the variance of one fit.
            residual = scores.pointwise["variance"].mean() / resampling.SUBSAMPLE_DIVISOR
            errors = {name: math.hypot(scores.errors[name], residual) for name in ("bias", "variance")}
            scores = replace(scores, errors=scores.errors | errors)
            return _build_result(resampler.experiment, scores, "subsampling", subsample_size)
    note = "Not converged: X_train has too few rows for a majority vote over independent training sets."
    return _mark_terms_not_converged(_run_disjoint_halves(resampler, labels), ("bias", "variance"), note)


def _score_rounds(resampler: Resampler, labels: Array, sampler: resampling.Sampler) -> Scores:
    """Return the scores at the test `labels` of fits to the resamples that `sampler` draws."""
    experiment = resampler.experiment
    blocks = resampler.predict(sampler, experiment.rounds, experiment.spawn_generators(2))
    return experiment.score_predictions(blocks, labels, np.ones(len(labels)))[0]


def _build_result(experiment: Experiment, scores: Scores, method: str, training_size: int) -> Decomposition:
    """Return the decomposition for `scores` from the resampling `method`; not converged if the tails are heavy."""
    reported_values = {
        name: report_sampled_value(float(values.mean()), scores.errors[name])
        for name, values in scores.pointwise.items()
    }
    result = Decomposition(
        reported_values | {"noise": INSEPARABLE},
        f"{method}, {experiment.rounds} rounds, {experiment.loss} loss",
        training_size,
        (NOISE_NOTE, NET_VARIANCE_NOTE, STANDARD_ERROR_NOTE)
        if experiment.loss == "0-1"
        else (NOISE_NOTE, STANDARD_ERROR_NOTE),
        is_sampled=True,
        mean_hypothesis=scores.centre,
        mean_at=TEST_ROWS_ONLY,
        bias_at=TEST_ROWS_ONLY,
        variance_at=TEST_ROWS_ONLY,
        details={
            "pointwise": scores.pointwise,
            "test_set_errors": {name: compute_standard_error(values) for name, values in scores.pointwise.items()},
            **scores.details,
        },
    )
    if experiment.loss == "squared" and has_heavy_tail(scores.spreads):
        return _mark_terms_not_converged(result, ALL_TERMS, HEAVY_TAIL_NOTE)
    return result


def _mark_terms_not_converged(result: Decomposition, names: tuple[str, ...], note: str) -> Decomposition:
    """Return `result` with the terms in `names` marked as not converged, and `note` as its first note."""
    return replace(
        result, reported_values=mark_not_converged(result.reported_values, names), notes=(note, *result.notes)
    )


def _validate_data(split_name: str, X: Any, y: Any) -> tuple[Any, Array]:
    """Return `X` as a row-indexable table and `y` as a flat array, or raise InputError.

    `split_name` is "train" or "test", for error messages.
    """
    try:
        X = X.tocsr() if hasattr(X, "tocsr") else X if hasattr(X, "shape") else np.asarray(X)
        labels = np.asarray(y)
    except ValueError:
        raise InputError(f"the rows of X_{split_name} or y_{split_name} differ in length") from None
    if len(X.shape) == 1 and np.asarray(X).dtype.kind in "biuf":
        X = np.asarray(X)[:, None]
    if labels.ndim == 0 or labels.size != len(labels):
        raise InputError(f"y_{split_name} has the shape {labels.shape}; it must hold one label for each row")
    if not X.shape or X.shape[0] != len(labels) or not len(labels):
        raise InputError(
            f"X_{split_name} has the shape {X.shape} and y_{split_name} {labels.shape}; "
            "both need the same rows, one or more"
        )
    labels = labels.ravel()
    if labels.dtype == object and all(isinstance(label, int | float | np.number) for label in labels):
        labels = np.array(labels.tolist())
    if _has_missing_values(labels):
        raise InputError(f"y_{split_name} has missing or infinite values; drop those rows")
    if labels.dtype.kind == "f" and float(np.abs(labels).max()) > MAX_MAGNITUDE:
        raise InputError(f"y_{split_name} is past the limit of {MAX_MAGNITUDE:g}")
    return X, labels


def _has_missing_values(labels: Array) -> bool:
    """Return whether `labels` contains a missing or infinite value."""
    if labels.dtype == object:
        return any(str(label) in ("None", "nan", "<NA>", "NaT") for label in labels if not isinstance(label, str))
    return labels.dtype.kind == "f" and not np.isfinite(labels).all()
