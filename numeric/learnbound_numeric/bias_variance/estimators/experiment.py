"""The settings and the scoring of predictions that the bootstrap and the simulation share."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from flint import arb

from learnbound_derivations.errors import InputError, make_unknown_name_error
from learnbound_derivations.expressions.domains import NATURAL, Domain
from learnbound_numeric.bias_variance.estimators import losses
from learnbound_numeric.bias_variance.estimators.losses import Scores
from learnbound_numeric.bias_variance.estimators.rounds import Learner, show_progress_bar
from learnbound_numeric.bias_variance.evaluation import Array
from learnbound_numeric.bias_variance.result import ReportedValue
from learnbound_numeric.inputs.values import parse_scalar_argument

LOSS_ALIASES = {
    "squared": "squared",
    "mse": "squared",
    "0-1": "0-1",
    "0-1_loss": "0-1",
    "zero_one": "0-1",
    "zero-one": "0-1",
}
ROUND_COUNT_DOMAIN = Domain(2, 10**6, whole=True)
PLOTTED_FIT_COUNT = 50


@dataclass(frozen=True)
class Experiment:
    """An estimator and the validated settings for fitting it repeatedly."""

    learner: Learner
    loss: str | None
    rounds: int
    seed: int | None
    n_jobs: int | None
    progress: bool | None

    @classmethod
    def from_settings(
        cls, estimator: Any, loss: object, rounds: object, seed: object, n_jobs: object, progress: bool | None
    ) -> "Experiment":
        """Return the experiment for `estimator`, after validating `loss`, `rounds`, `seed` and `n_jobs`."""
        if loss is not None and str(loss) not in LOSS_ALIASES:
            raise make_unknown_name_error("loss", loss, ("squared", "0-1"))
        worker_count = (
            None if n_jobs is None else int(parse_scalar_argument("n_jobs", n_jobs, Domain(-1024, 1024, whole=True)))
        )
        if worker_count == 0:
            raise InputError("n_jobs = 0 must be a number of workers, or -1 for all cores")
        round_count = int(parse_scalar_argument("rounds", rounds, ROUND_COUNT_DOMAIN))
        return cls(
            Learner.from_estimator(estimator),
            LOSS_ALIASES.get(str(loss)),
            round_count,
            parse_seed(seed),
            worker_count,
            progress,
        )

    def resolve_loss(self, labels: Array) -> "Experiment":
        """Return a copy whose loss is set and is valid for the test `labels`.

        The default is the 0-1 loss for a classifier or non-numeric labels, and otherwise the squared loss.
        """
        if len(labels) * self.rounds > losses.MAX_TABLE_SIZE:
            raise InputError(f"rounds times test points is past the limit of {losses.MAX_TABLE_SIZE:,}")
        is_numeric = labels.dtype.kind in "biuf"
        if self.loss == "squared" and not is_numeric:
            raise InputError("the squared loss needs numbers as labels; use loss='0-1'")
        is_regression = self.loss == "squared" or (not self.loss and is_numeric and not self.learner.is_classifier)
        return replace(self, loss="squared" if is_regression else "0-1")

    def spawn_generators(self, count: int) -> list[np.random.Generator]:
        """Return `count` independent generators from the seed. Their output does not depend on the chunk sizes."""
        return np.random.default_rng(self.seed).spawn(count)

    def collect_predictions(self, blocks: Iterable[Array], labels: Array) -> tuple[Array, losses.LabelEncoder | None]:
        """Return `blocks` as one table with a row for each round, and under the 0-1 loss the encoder of `labels`."""
        encoder = losses.LabelEncoder(labels) if self.loss == "0-1" else None
        table, row_count = np.empty((self.rounds, len(labels)), dtype=np.int32 if encoder else float), 0
        with show_progress_bar(self.rounds, self.progress) as advance:
            for block in blocks:
                table[row_count : row_count + len(block)] = (
                    encoder.encode_labels(block) if encoder else losses.require_numeric(block)
                )
                row_count += len(block)
                advance(len(block))
        return table, encoder

    def score_predictions(self, blocks: Iterable[Array], labels: Array, weights: Array) -> tuple[Scores, Array]:
        """Return the scores of the prediction `blocks` against `labels`, and the first PLOTTED_FIT_COUNT predictions.

        The rounds are independent, and `weights` are the importance weights of the test points.
        """
        table, encoder = self.collect_predictions(blocks, labels)
        if not encoder:
            plotted_fits = table[:PLOTTED_FIT_COUNT].copy()
            return losses.score_squared_loss(table, losses.require_numeric(labels).astype(float), weights), plotted_fits
        scores = losses.score_zero_one_loss(table, encoder.encode_labels(labels), weights, len(encoder.codes))
        return replace(scores, centre=encoder.decode_labels(scores.centre)), encoder.decode_labels(
            table[:PLOTTED_FIT_COUNT]
        )


def parse_seed(seed: object) -> int | None:
    """Return `seed` as a non-negative integer, or None if it is None."""
    return None if seed is None else int(parse_scalar_argument("seed", seed, NATURAL))


def report_sampled_value(value: float, error: float) -> ReportedValue:
    """Return `value` rounded so that the unit of its last digit exceeds the standard `error`.

    A value that is 0 within that error keeps one digit.
    """
    reported = ReportedValue.from_ball(arb(value), error / 2, error)
    return reported if reported.converged else replace(reported, text=f"{value:.1g}", converged=True)
