"""Resamples of the caller's training set, and the estimator's predictions after a fit to each."""

from collections.abc import Callable, Iterable, Iterator
from typing import Any, TypeAlias

import numpy as np

from learnbound_numeric.bias_variance.estimators import rounds
from learnbound_numeric.bias_variance.estimators.experiment import Experiment
from learnbound_numeric.bias_variance.estimators.linear import LinearFits
from learnbound_numeric.bias_variance.estimators.rounds import Chunk
from learnbound_numeric.bias_variance.evaluation import Array

# (rng, row_count, group_count) -> row indices, one resample in each row. The resamples of a group are adjacent.
Sampler: TypeAlias = Callable[[np.random.Generator, int, int], Array]
SUBSAMPLE_DIVISOR = 10


def draw_bootstrap(rng: np.random.Generator, row_count: int, group_count: int) -> Array:
    """Return one resample of `row_count` rows, with replacement, for each group."""
    return rng.integers(row_count, size=(group_count, row_count), dtype=np.int32)


def draw_halves(rng: np.random.Generator, row_count: int, group_count: int) -> Array:
    """Return two disjoint halves for each group. They are independent samples of the rows' distribution."""
    size = row_count // 2
    return np.array([rng.permutation(row_count)[: 2 * size] for _ in range(group_count)]).reshape(-1, size)


def draw_subsamples(rng: np.random.Generator, row_count: int, group_count: int) -> Array:
    """Return one subsample of `row_count // SUBSAMPLE_DIVISOR` rows, without replacement, for each group."""
    return np.array([rng.choice(row_count, row_count // SUBSAMPLE_DIVISOR, replace=False) for _ in range(group_count)])


class Resampler:
    """A runner that fits the estimator of `experiment` to resamples of `X` and `y`, and predicts `X_test`."""

    def __init__(self, experiment: Experiment, X: Any, y: Array, X_test: Any) -> None:
        self.experiment, self.X, self.y, self.X_test = experiment, X, y, X_test
        is_squared = experiment.loss == "squared"
        self.linear_fits = LinearFits.from_estimator(experiment.learner.template, X, y, X_test) if is_squared else None
        self._matches_estimator: bool | None = None  # Whether `linear_fits` reproduced the estimator's own fit

    def predict(self, sampler: Sampler, group_count: int, streams: list[np.random.Generator]) -> Iterator[Array]:
        """Yield the test predictions for `group_count` groups of resamples from `sampler`, in blocks of whole groups.

        The two `streams` generate the row indices and the seeds.
        """
        experiment, (row_rng, seed_rng) = self.experiment, streams

        def generate_chunks(max_groups: int) -> Iterator[Chunk]:
            for size in rounds.compute_chunk_sizes(group_count, len(self.y), max_groups):
                rows = sampler(row_rng, len(self.y), size)
                yield Chunk(self.X, self.y, rows, seed_rng.integers(2**31, size=len(rows)))

        if self.linear_fits is not None:
            return self._predict_batched(self.linear_fits, generate_chunks(self.linear_fits.max_batch_rounds))
        chunks = generate_chunks(rounds.compute_rounds_per_chunk(group_count, experiment.n_jobs))
        return rounds.predict_in_parallel(experiment.learner, chunks, self.X_test, experiment.n_jobs)

    def _predict_batched(self, fits: LinearFits, chunks: Iterable[Chunk]) -> Iterator[Array]:
        """Yield the predictions of the batched solver `fits` for each of `chunks`.

        The estimator itself fits the ill-conditioned rounds, and one other as a check. If that differs, it fits all.
        """
        for chunk in chunks:
            predictions, is_ill_conditioned = fits.predict(chunk.rows)
            if self._matches_estimator is None and not is_ill_conditioned.all():
                first = np.flatnonzero(~is_ill_conditioned)[:1]
                tolerance = 1e-3 if np.asarray(self.X).dtype == np.float32 else 1e-7
                difference = np.abs(self._predict_directly(chunk, first) - predictions[first]).max()
                self._matches_estimator = bool(difference <= tolerance * np.ptp(self.y.astype(float)))
            if (indices := np.flatnonzero(is_ill_conditioned | (not self._matches_estimator))).size:
                predictions[indices] = self._predict_directly(chunk, indices)
            yield predictions

    def _predict_directly(self, chunk: Chunk, indices: Array) -> Array:
        """Return the test predictions from the estimator's own fits to the rounds of `chunk` at `indices`."""
        selection = Chunk(chunk.X, chunk.y, chunk.rows[indices], chunk.seeds[indices])
        return self.experiment.learner.predict(selection, self.X_test)
