"""scikit-learn's LinearRegression and Ridge, fitted to all the resamples of a chunk at once."""

import threading
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass
from functools import cache
from typing import Any

import numpy as np

from learnbound_numeric.bias_variance.estimators.rounds import is_sklearn_instance
from learnbound_numeric.bias_variance.evaluation import Array

RANK_TOLERANCE = 1e-14  # Relative singular values below this come from exactly collinear columns.
SOLVER_TOLERANCE = 1e-5  # Below this relative singular value, the estimator's fit depends on its solver.
MAX_CONDITION = 1e4  # Of a resample's normal equations, in coordinates where the whole set has condition 1
MAX_FEATURES = 300
BATCH_SIZE = 2**17


def get_model_formula(estimator: Any) -> str | None:
    """Return the model that `estimator` fits to one feature by ordinary least squares, or None if that is unknown."""
    *steps, regressor = (
        [step for _, step in estimator.steps] if is_sklearn_instance(estimator, "Pipeline") else [estimator]
    )
    if get_ridge_penalty(regressor) != 0:
        return None
    steps = [step for step in steps if not (regressor.fit_intercept and is_sklearn_instance(step, "StandardScaler"))]
    if not steps:
        return "poly:1" if regressor.fit_intercept else "a*x"
    transformer = steps[0]
    if (
        len(steps) == 1
        and is_sklearn_instance(transformer, "PolynomialFeatures")
        and isinstance(transformer.degree, int)
    ):
        is_full = not transformer.interaction_only and (transformer.include_bias or regressor.fit_intercept)
        return f"poly:{transformer.degree}" if is_full else None
    return None


def limit_blas_threads() -> AbstractContextManager[Any]:
    """Return a context that limits BLAS to one thread, since waking more costs several times these small products.

    The setting is global, so the context has no effect outside the main thread.
    """
    is_main = threading.current_thread() is threading.main_thread()
    return _get_threadpool_controller().limit(limits=1, user_api="blas") if is_main else nullcontext()


@cache
def _get_threadpool_controller() -> Any:
    from threadpoolctl import ThreadpoolController  # type: ignore[import-untyped]  # It comes with scikit-learn.

    return ThreadpoolController()


@dataclass(frozen=True)
class LinearFits:
    """A batched linear solver. The data are in orthonormal coordinates, without the null space of collinear columns."""

    train: Array  # With the labels in a last column
    test: Array
    penalty: Array
    label_offset: float  # The mean label if there is an intercept, and otherwise 0
    max_condition: float

    @classmethod
    def from_estimator(cls, estimator: Any, X: Any, y: Array, X_test: Any) -> "LinearFits | None":
        """Return a batched solver for `estimator` on `X` and `y` that predicts `X_test`, or None if unsupported."""
        ridge = get_ridge_penalty(estimator)
        if ridge is None:
            return None
        X, X_test = np.asarray(X), np.asarray(X_test)
        if not all(_is_finite_matrix(table) for table in (X, X_test)) or X.shape[1] > MAX_FEATURES:
            return None
        if estimator.fit_intercept:
            intercept_count, centre, label_offset = 1, X.mean(0, dtype=float), float(y.mean())
        else:
            intercept_count, centre, label_offset = 0, np.zeros(X.shape[1]), 0.0
        u, s, vt = np.linalg.svd(X - centre, full_matrices=False)
        rank = int((s > RANK_TOLERANCE * s[0]).sum())
        if not rank or (not ridge and 2 * rank > len(X)):
            return None
        u, s, vt = u[:, :rank], s[:rank], vt[:rank]
        ones = [np.full((len(table), intercept_count), len(X) ** -0.5) for table in (X, X_test)]
        return cls(
            np.hstack([ones[0], u, (y - label_offset)[:, None]]),
            np.hstack([ones[1], (X_test - centre) @ (vt.T / s)]),
            np.concatenate([np.zeros(intercept_count), ridge / s**2]),
            label_offset,
            MAX_CONDITION
            if ridge
            else min(MAX_CONDITION, (s[-1] / s[0] / max(SOLVER_TOLERANCE, 10 * getattr(estimator, "tol", 0))) ** 2),
        )

    @property
    def max_batch_rounds(self) -> int:
        return max(1, 2**23 // len(self.penalty) ** 2)

    @property
    def leverage(self) -> float:
        """The mean leverage of the training rows, each weighted by its influence on the test predictions."""
        design = self.train[:, :-1]
        responses = design / (1 + self.penalty)
        influences = np.einsum("ij,ij->i", responses @ (self.test.T @ self.test), responses)
        return float(influences @ np.einsum("ij,ij->i", responses, design) / (influences.sum() or 1))

    def predict(self, rows: Array) -> tuple[Array, Array]:
        """Return the test predictions for each resample in `rows`, and a mask of the ill-conditioned resamples."""
        size = len(self.penalty)
        sums = self._compute_gram_matrices(rows)
        matrices = sums[:, :size, :size] + np.diag(self.penalty + 1e-15)
        # Solving for two fixed vectors estimates the norm of the inverse, at a fraction of its cost.
        probes = np.broadcast_to(np.random.default_rng(0).standard_normal((size, 2)), (len(rows), size, 2))
        solutions = np.linalg.solve(matrices, np.concatenate([sums[:, :size, size:], probes], axis=2))
        is_well_conditioned = np.abs(solutions[..., 1:]).max((1, 2)) < self.max_condition
        return solutions[..., 0] @ self.test.T + self.label_offset, ~is_well_conditioned

    def _compute_gram_matrices(self, rows: Array) -> Array:
        """Return the Gram matrix of the features and labels for each resample, given as a row of indices in `rows`."""
        n, size = self.train.shape
        counts = np.empty((len(rows), n))
        for count, indices in zip(counts, rows, strict=True):
            count[:] = np.bincount(indices, minlength=n)
        first, second = np.triu_indices(size)
        columns, step = np.ascontiguousarray(self.train.T), max(64, BATCH_SIZE // len(first))
        upper = np.zeros((len(first), len(rows)))
        for start in range(0, n, step):
            block = columns[:, start : start + step]
            upper += (block[first] * block[second]) @ counts[:, start : start + step].T
        packed_index = np.empty((size, size), dtype=int)
        packed_index[first, second] = packed_index[second, first] = np.arange(len(first))
        return np.asarray(upper.T[:, packed_index])


def get_ridge_penalty(estimator: Any) -> float | None:
    """Return the ridge penalty of `estimator` if it solves least squares directly, and otherwise None."""
    if not is_sklearn_instance(estimator, "LinearRegression", "Ridge") or estimator.positive:
        return None
    if is_sklearn_instance(estimator, "LinearRegression"):
        return 0
    is_direct = estimator.solver in ("auto", "cholesky", "svd") and isinstance(estimator.alpha, int | float)
    return float(estimator.alpha) if is_direct and estimator.alpha > 0 else None


def _is_finite_matrix(table: Array) -> bool:
    """Return whether `table` is a non-empty two-dimensional array of finite numbers."""
    return table.ndim == 2 and table.size > 0 and table.dtype.kind in "iuf" and bool(np.isfinite(table).all())
