"""Fits of an estimator to many data sets through joblib. Seeds are drawn in advance, so workers affect no result."""

import copy
import sys
from collections.abc import Callable, Iterable, Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext, suppress
from dataclasses import dataclass, replace
from typing import Any, TypeAlias, cast

import numpy as np
from numpy.typing import NDArray

from learnbound_derivations.errors import InputError
from learnbound_numeric.bias_variance.estimators import seeding

Array: TypeAlias = NDArray[Any]  # Not imported from `evaluation`, so that a worker need not load SymPy

CHUNKS_PER_WORKER = 6
MAX_ROWS = 2**22  # Of all the data sets in one chunk


class FitError(InputError):
    """The estimator rejected one of the data sets."""


@dataclass(frozen=True)
class Chunk:
    """A batch of rounds. Round k trains on the rows `rows[k]` of X and y, with the seed `seeds[k]`."""

    X: Any
    y: Array
    rows: Array
    seeds: Array


@dataclass(frozen=True)
class Learner:
    """An unfitted copy of the caller's estimator."""

    template: Any

    @classmethod
    def from_estimator(cls, estimator: Any) -> "Learner":
        """Return a learner with a copy of `estimator`, or raise InputError if it is not a copyable instance."""
        if isinstance(estimator, type):
            raise InputError(f"the estimator is a class; pass an instance, as in {estimator.__name__}()")
        if not is_estimator(estimator):
            raise InputError(f"the estimator must have the methods fit and predict; got {type(estimator).__name__}")
        try:
            return cls(
                estimator.__sklearn_clone__() if hasattr(estimator, "__sklearn_clone__") else copy.deepcopy(estimator)
            )
        except (
            TypeError,
            AttributeError,
            RuntimeError,
        ) as error:  # A generator as `cv`, or a constructor that `clone` rejects
            raise InputError(f"{type(estimator).__name__} cannot be copied for each round: {error}") from error

    @property
    def is_classifier(self) -> bool:
        # A mixin's `__sklearn_tags__` calls that of BaseEstimator, which the class need not inherit.
        with suppress(AttributeError):
            return bool(self.template.__sklearn_tags__().estimator_type == "classifier")
        has_mixin = any(base.__name__ == "ClassifierMixin" for base in type(self.template).__mro__)
        return has_mixin or getattr(self.template, "_estimator_type", None) == "classifier"

    def predict(self, chunk: Chunk, X_test: Any) -> Array:
        """Fit a copy of the estimator for each round of `chunk`, and return its predictions for `X_test` as one row."""
        with seeding.preserve_global_generators():
            predictions = [self._run_round(chunk, chunk.rows[0], chunk.seeds[0], X_test, {})]
            # The first round validated the parameters. On small data, validation is a third of a tree's cost.
            with _skip_parameter_validation():
                chunk, X_test, options = _prepare_unchecked_input(self.template, chunk, X_test)
                for rows, seed in zip(chunk.rows[1:], chunk.seeds[1:], strict=True):
                    predictions.append(self._run_round(chunk, rows, seed, X_test, options))
        return np.array(predictions)

    def _run_round(self, chunk: Chunk, rows: Array, seed: int, X_test: Any, options: dict[str, bool]) -> Array:
        """Return the predictions for `X_test` of a copy seeded with `seed` and fitted to `rows` of `chunk`.

        `options` are keyword arguments for both `fit` and `predict`.
        """
        estimator = seeding.copy_with_seed(self.template, int(seed))
        seeding.seed_global_generators(int(seed))
        X, y = chunk.X.iloc[rows] if hasattr(chunk.X, "iloc") else chunk.X[rows], chunk.y[rows]
        try:
            estimator.fit(X, y, **options)
            # An estimator may transform its input in place, as StandardScaler(copy=False) does.
            predictions = np.asarray(estimator.predict(copy.deepcopy(X_test), **options))
        except (ValueError, IndexError) as error:
            if self.is_classifier and (y == y[0]).all():  # Many classifiers reject a single class.
                return np.repeat(y[:1], X_test.shape[0])
            cause = str(error).partition("\n")[0]
            raise FitError(f"{type(estimator).__name__} failed on one of the data sets: {cause}") from error
        if predictions.size != X_test.shape[0]:
            raise InputError(f"predict returned the shape {predictions.shape} for {X_test.shape[0]} test points")
        return predictions.ravel()


def _skip_parameter_validation() -> AbstractContextManager[Any]:
    """Return a context in which scikit-learn, if it is imported, does not validate estimator parameters."""
    if "sklearn" not in sys.modules:
        return nullcontext()
    from sklearn import config_context

    return cast(AbstractContextManager[Any], config_context(skip_parameter_validation=True))


def _prepare_unchecked_input(estimator: Any, chunk: Chunk, X_test: Any) -> tuple[Chunk, Any, dict[str, bool]]:
    """Return `chunk`, `X_test` and the options with which `estimator` skips input validation, if it can.

    A decision tree accepts finite float32 data unchecked, as it does inside a forest.
    """
    if (
        is_sklearn_instance(estimator, "DecisionTreeRegressor", "DecisionTreeClassifier")
        and estimator.criterion != "poisson"
    ):
        tables = [np.asarray(table) for table in (chunk.X, X_test)]
        if all(table.dtype.kind in "biuf" and (np.abs(table) < 1e38).all() for table in tables):
            X, X_test = (np.ascontiguousarray(table, dtype=np.float32) for table in tables)
            return replace(chunk, X=X), X_test, {"check_input": False}
    return chunk, X_test, {}


def is_sklearn_instance(estimator: object, *names: str) -> bool:
    """Return whether the class of `estimator` is one of the scikit-learn classes in `names`.

    Subclasses do not count, since they may fit differently.
    """
    return type(estimator).__name__ in names and type(estimator).__module__.startswith("sklearn.")


def is_estimator(model: object) -> bool:
    """Return whether `model` has the methods `fit` and `predict`."""
    return hasattr(model, "fit") and hasattr(model, "predict")


def compute_chunk_sizes(round_count: int, row_count: int, max_size: int) -> list[int]:
    """Return chunk sizes that sum to `round_count`, within `max_size` rounds and MAX_ROWS rows at `row_count` each."""
    size = max(1, min(max_size, MAX_ROWS // row_count))
    return [min(size, round_count - start) for start in range(0, round_count, size)]


def compute_rounds_per_chunk(round_count: int, n_jobs: int | None) -> int:
    """Return the chunk size that splits `round_count` rounds into CHUNKS_PER_WORKER chunks for each of `n_jobs`."""
    from joblib import effective_n_jobs

    return -(-round_count // (CHUNKS_PER_WORKER * int(effective_n_jobs(n_jobs))))


def predict_in_parallel(learner: Learner, chunks: Iterable[Chunk], X_test: Any, n_jobs: int | None) -> Iterator[Array]:
    """Yield the predictions of `learner` for `X_test`, one block for each of `chunks` in order, on `n_jobs` workers."""
    from joblib import Parallel, delayed

    tasks = (delayed(learner.predict)(chunk, X_test) for chunk in chunks)
    try:
        parallel = Parallel(n_jobs, return_as="generator", batch_size=1)
    except ValueError:  # The back end does not support generators.
        parallel = Parallel(n_jobs, batch_size=1)
    yield from parallel(tasks)


@contextmanager
def show_progress_bar(round_count: int, is_enabled: bool | None) -> Iterator[Callable[[int], None]]:
    """Show a progress bar for `round_count` rounds on standard error, and yield a function that advances it.

    If `is_enabled` is None, the bar is shown only on a terminal.
    """
    if not (sys.stderr is not None and sys.stderr.isatty() if is_enabled is None else is_enabled):
        yield lambda _: None
        return
    from rich.console import Console
    from rich.progress import Progress

    console = Console(stderr=True, force_jupyter=False)
    with Progress(console=console, transient=not is_enabled, redirect_stdout=False, redirect_stderr=False) as bar:
        task = bar.add_task("rounds", total=round_count)
        yield lambda count: bar.advance(task, count)
