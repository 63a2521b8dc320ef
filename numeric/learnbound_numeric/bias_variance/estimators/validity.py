"""A test of whether the bootstrap is valid for an estimator and a data set.

A resample repeats some rows and omits a third of them, which distorts an estimator that depends strongly on single
rows. At half the sample size the distortion can be measured: two disjoint halves are independent training sets, and
two bootstrap resamples of one half must give the same variance and expected error as they do.

Besides, the mean of the bootstrap's fits depends on the one training set, so its bias includes up to the whole
variance. That is acceptable only where the variance is a small fraction of the bias.
"""

import math

import numpy as np

from learnbound_numeric.bias_variance.estimators.losses import require_numeric
from learnbound_numeric.bias_variance.estimators.resampling import Resampler, draw_halves
from learnbound_numeric.bias_variance.evaluation import Array

# Distortions are absolute logarithms of ratios, at half the sample size. That of a smooth estimator is O(1/n).
TOLERANCES = {"squared": 0.15, "0-1": 0.08}
MAX_UNDETECTED = 0.3  # The test stops early once the distortion is below this with confidence.
MAX_INSIGNIFICANT = math.log(2)  # A larger distortion fails the test whatever its standard error.
INITIAL_SPLIT_COUNT = 16
MAX_SPLIT_COUNT = 1024
MAX_VARIANCE_TO_BIAS = 0.1
MAX_LEVERAGE = 0.075  # Least squares has a distortion of about its leverage, which doubles at half the sample size.


def is_variance_small(resampler: Resampler, variance: float, bias: float) -> bool:
    """Return whether the bootstrap's `bias` is accurate although it may include `variance`."""
    return variance <= max(MAX_VARIANCE_TO_BIAS * bias, _compute_negligible_loss(resampler))


def matches_disjoint_halves(resampler: Resampler, labels: Array) -> bool:
    """Return whether the distortions at the test `labels` are within TOLERANCES, or not significantly above them.

    The number of splits doubles until the answer is clear, the distortions are precise, or it equals the rounds.
    """
    if resampler.linear_fits is not None and resampler.linear_fits.leverage < MAX_LEVERAGE:
        return True
    tolerance = TOLERANCES[str(resampler.experiment.loss)]
    max_count = min(max(resampler.experiment.rounds, INITIAL_SPLIT_COUNT), MAX_SPLIT_COUNT)
    streams = resampler.experiment.spawn_generators(4)[2:]
    scores = np.empty((0, 2, 2))
    while len(scores) < max_count:
        split_count = min(max(len(scores), INITIAL_SPLIT_COUNT), max_count - len(scores))
        blocks = resampler.predict(_draw_halves_and_resamples, split_count, streams)
        scores = np.concatenate([scores, *(_score_pairs(resampler, block, labels) for block in blocks)])
        means = scores.mean(0)
        # A variance far above what `is_variance_small` accepts needs no further splits.
        if resampler.experiment.loss == "squared" and not is_variance_small(resampler, means[0, 0] / 8, means[0, 1]):
            return False
        distortions = np.abs(np.log(means[1]) - np.log(means[0]))
        errors = np.diff(scores / means, axis=1)[:, 0].std(0, ddof=1) / math.sqrt(len(scores))
        if (distortions > np.maximum(tolerance, 4 * errors)).any():
            return False
        if (distortions < np.minimum(tolerance, MAX_UNDETECTED - 2 * errors)).all():
            return True
        if (errors < tolerance / 2).all():
            break
    return bool((distortions <= np.clip(2.5 * errors, tolerance, MAX_INSIGNIFICANT)).all())


def _draw_halves_and_resamples(rng: np.random.Generator, row_count: int, group_count: int) -> Array:
    """Return for each group two disjoint halves, and then two bootstrap resamples of the first half."""
    groups = []
    for _ in range(group_count):
        halves = draw_halves(rng, row_count, 1)
        groups += [halves, rng.choice(halves[0], halves.shape)]
    return np.concatenate(groups)


def _score_pairs(resampler: Resampler, predictions: Array, labels: Array) -> Array:
    """Return positive scores, indexed by [split, halves or resamples, loss between the pair or loss at `labels`]."""
    pairs = predictions.reshape(-1, 2, 2, len(labels))
    if resampler.experiment.loss == "squared":
        pairs = require_numeric(pairs).astype(float)
        between, losses = (pairs[:, :, 0] - pairs[:, :, 1]) ** 2, (pairs - labels) ** 2
    else:
        losses = pairs != labels
        # A small disagreement rests on a few test rows, so it is compared on the scale of the error rate.
        between = (pairs[:, :, 0] != pairs[:, :, 1]) + losses.mean(2)
    return np.asarray(np.stack([between.mean(2), losses.mean((2, 3))], axis=2) + _compute_negligible_loss(resampler))


def _compute_negligible_loss(resampler: Resampler) -> float:
    """Return a loss too small to compare: the rounding error of the labels, or an error rate of 0.5%."""
    if resampler.experiment.loss == "0-1":
        return 0.005
    y = resampler.y.astype(float)
    return float(1e-12 * y.var() + 1e-28 * np.mean(y**2) + 1e-300)
