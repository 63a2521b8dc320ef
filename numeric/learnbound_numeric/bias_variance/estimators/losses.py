"""The decomposition of a table of predictions, with a row for each round and a column for each test point."""

import math
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from learnbound_derivations.errors import InputError
from learnbound_numeric.bias_variance.evaluation import Array

MAX_TABLE_SIZE = 250_000_000
MAX_MAGNITUDE = 1e70  # A standard error takes fourth powers.
VOTE_RESAMPLE_COUNT = 100  # Of the rounds, for the standard error of a vote


@dataclass(frozen=True)
class Scores:
    """The terms at each test point, where expected_error = bias + variance, and the standard errors of their means.

    The `errors` cover only the randomness of the rounds.
    """

    centre: Array  # The mean prediction, or the most frequent one
    pointwise: dict[str, Array]
    errors: dict[str, float]
    spreads: Array  # Each round's distance from the centre
    details: dict[str, Any] = field(default_factory=dict)


def score_squared_loss(predictions: Array, labels: Array, weights: Array) -> Scores:
    """Return the squared-loss terms of `predictions` against `labels`, with importance `weights` for the test points.

    Both terms are unbiased: they are corrected for the variance over R that the mean of R rounds has. Overwrites
    `predictions`.
    """
    round_count, point_count = predictions.shape
    mean = predictions.mean(0)
    residual, deviations = mean - labels, np.subtract(predictions, mean, out=predictions)
    raw_variance = np.einsum("rt,rt->t", deviations, deviations) / round_count
    correction = raw_variance / (round_count - 1)
    if correction @ weights > residual**2 @ weights:  # A bias cannot be negative.
        correction *= (residual**2 @ weights) / (correction @ weights)
    scales = np.sqrt(weights / point_count)
    deviations *= scales
    spreads, cross_terms = np.einsum("rt,rt->r", deviations, deviations), 2 * deviations @ (residual * scales)
    lag_products = np.einsum("rt,rt->r", deviations[1:], deviations[:-1])
    second_order = math.sqrt(2 * np.mean(lag_products**2)) / round_count  # The only error if the first order is 0
    errors = {
        "bias": max(estimate_round_error(cross_terms), second_order),  # On average, the first includes the second.
        "variance": math.hypot(estimate_round_error(spreads), second_order) * round_count / (round_count - 1),
        "expected_error": estimate_round_error(spreads + cross_terms),
    }
    pointwise = {
        "bias": residual**2 - correction,
        "variance": raw_variance + correction,
        "expected_error": residual**2 + raw_variance,
    }
    return Scores(mean, pointwise, errors, spreads)


def score_disjoint_pairs(predictions: Array, labels: Array) -> Scores:
    """Return unbiased terms of the squared loss, if rows 2k and 2k + 1 come from independent training sets.

    Different pairs may share training data. Overwrites `predictions`.
    """
    mean = predictions.mean(0)
    residuals = np.subtract(predictions, labels, out=predictions)
    spreads = np.array([np.mean((row - (mean - labels)) ** 2) for row in residuals])
    first, second = residuals[::2], residuals[1::2]
    bias, biases = np.einsum("rt,rt->t", first, second) / len(first), np.einsum("rt,rt->r", first, second) / len(labels)
    bias -= min(0, bias.mean())  # A bias cannot be negative.
    squares = np.square(np.subtract(first, second, out=first), out=first)
    variance, variances = squares.mean(0) / 2, squares.mean(1) / 2
    by_pair = {"bias": biases, "variance": variances, "expected_error": biases + variances}
    errors = {name: estimate_round_error(values) for name, values in by_pair.items()}
    return Scores(mean, {"bias": bias, "variance": variance, "expected_error": bias + variance}, errors, spreads)


def require_numeric(values: Array) -> Array:
    """Return `values`, predictions or labels, after checking that the squared loss can be computed from them."""
    if values.dtype.kind not in "biuf":
        raise InputError("the squared loss needs numbers as predictions; use loss='0-1'")
    if not np.abs([float(values.min()), float(values.max())]).max() <= MAX_MAGNITUDE:
        raise InputError(f"a prediction or a label is NaN, or past the limit of {MAX_MAGNITUDE:g}")
    return values


class LabelEncoder:
    """A mapping from labels of any type to integer codes: the sorted `initial_labels`, then in order of arrival."""

    def __init__(self, initial_labels: Array) -> None:
        self.codes: dict[Any, int] = {}
        self.encode_labels(
            np.array(
                sorted(set(initial_labels.tolist()), key=lambda label: (type(label).__name__, label)), dtype=object
            )
        )

    def encode_labels(self, labels: Array) -> Array:
        """Return the code of each of `labels`, assigning new codes to unseen ones."""
        values, indices = (
            (labels.ravel(), slice(None)) if labels.dtype == object else np.unique(labels.ravel(), return_inverse=True)
        )
        codes = np.array([self.codes.setdefault(label, len(self.codes)) for label in values.tolist()], dtype=np.int32)
        return np.asarray(codes[indices].reshape(labels.shape))

    def decode_labels(self, codes: Array) -> Array:
        """Return the label that each of `codes` represents."""
        return np.asarray(np.array(list(self.codes), dtype=object)[codes])


def score_zero_one_loss(predictions: Array, labels: Array, weights: Array, class_count: int) -> Scores:
    """Return Domingos's 0-1 terms of `predictions` against `labels`, which are both codes below `class_count`.

    The bias is the error of the majority vote. Disagreement with the vote adds loss where the vote is right and can
    remove loss where it is wrong. The variance is the net effect, so that the terms add up. `weights` are the
    importance weights of the test points.
    """
    round_count, point_count = predictions.shape
    if point_count * class_count > MAX_TABLE_SIZE:
        raise InputError(f"the 0-1 loss got {class_count} different labels; for a regression, use loss='squared'")
    votes, point_indices = np.zeros((point_count, class_count), dtype=np.int32), np.arange(point_count)
    for row in predictions:
        votes[point_indices, row] += 1
    vote = votes.argmax(1)
    bias, loss = (vote != labels).astype(float), 1 - votes[point_indices, labels] / round_count
    disagreement = 1 - votes[point_indices, vote] / round_count
    votes[point_indices, labels] = -1
    losses = np.array([(row != labels) @ weights for row in predictions]) / point_count
    vote_margins = (predictions == labels).astype(np.float32) - (predictions == votes.argmax(1))
    counts = (
        np.random.default_rng(0)
        .multinomial(round_count, np.full(round_count, 1 / round_count), VOTE_RESAMPLE_COUNT)
        .astype(np.float32)
    )
    biases = np.array([(1 - np.sign(row @ vote_margins)) @ weights for row in counts]) / (2 * point_count)
    # A root mean square error, since a vote among finitely many rounds is biased
    vote_error, loss_error = (
        math.sqrt(np.mean((biases - bias @ weights / point_count) ** 2)),
        estimate_round_error(losses),
    )
    errors = {"bias": vote_error, "variance": math.hypot(vote_error, loss_error), "expected_error": loss_error}
    details = {
        "disagreement": float(np.mean(weights * disagreement)),
        "variance_where_right": float(np.mean(weights * loss * (1 - bias))),
        "variance_where_wrong": float(np.mean(weights * (1 - loss) * bias)),
    }
    return Scores(vote, {"bias": bias, "variance": loss - bias, "expected_error": loss}, errors, losses, details)


def estimate_round_error(values: Array) -> float:
    """Return the standard error of the mean of `values`, one for each round, allowing for skewness.

    A sample that lacks its share of extreme rounds has both too low a mean and too low a standard deviation. As in
    the Agresti-Coull interval, pseudo-observations correct this: two more rounds as extreme as the most extreme one.
    """
    return math.hypot(compute_standard_error(values), math.sqrt(2) * np.abs(values - values.mean()).max() / len(values))


def compute_standard_error(values: Array) -> float:
    """Return the standard error of the mean of `values`, or NaN for a single value."""
    return math.sqrt(float(np.var(values, ddof=1)) / len(values)) if len(values) > 1 else math.nan
