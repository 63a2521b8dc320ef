"""Least squares on many data sets at once, and the moments of the fits, for both floats and balls."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np

from learnbound_numeric.bias_variance.evaluation import Array


class LeastSquaresFits:
    """The least-squares fits to a batch of data sets.

    `columns[j, i, k]` is basis function j at point i of data set k, and `columns[-1]` holds the labels. `penalty` has
    additional rows in that layout, common to all data sets. The normal equations are solved by modified Gram-Schmidt:
    forming them would square the condition number, and nearly singular data sets dominate the moments.
    """

    def __init__(self, columns: Array, penalty: Array | None = None) -> None:
        self.p, self.n = len(columns) - 1, columns.shape[1]
        self.is_penalised = penalty is not None
        if penalty is not None:
            penalty_rows = np.broadcast_to(penalty[..., None], (*penalty.shape, columns.shape[2]))
            columns = np.concatenate([columns, penalty_rows], axis=1)
        reduced = list(columns)
        self.squared_norms: list[Array] = []
        self.projection_coefficients: dict[tuple[int, int], Array] = {}
        for j in range(self.p):
            self.squared_norms.append(_dot_columns(reduced[j], reduced[j]))
            for k in range(j + 1, self.p + 1):
                self.projection_coefficients[j, k] = _dot_columns(reduced[j], reduced[k]) / self.squared_norms[j]
                reduced[k] = reduced[k] - reduced[j] * self.projection_coefficients[j, k]
        *self.orthogonal_columns, self.residuals = (column[: self.n] for column in reduced)

    def solve_parameters(self) -> Array:
        """Return the fitted parameters, indexed by [parameter, data set]."""
        return self._back_substitute([self.projection_coefficients[j, self.p] for j in range(self.p)])

    def compute_label_sensitivities(self) -> Array:
        """Return at [j, i, k] the derivative of parameter j by label i of data set k, which propagates the noise."""
        return self._back_substitute(
            [column / norm for column, norm in zip(self.orthogonal_columns, self.squared_norms, strict=True)]
        )

    def compute_residual_degrees_of_freedom(self) -> Any:
        """Return tr (I - H)^2 for the hat matrix H: the mean residual sum of squares for noise of unit variance."""
        if not self.is_penalised:
            return self.n - self.p
        total: Any = self.n
        for j, (first, norm) in enumerate(zip(self.orthogonal_columns, self.squared_norms, strict=True)):
            leverage = _dot_columns(first, first) / norm
            total = total + leverage * (leverage - 2)
            for second, second_norm in zip(self.orthogonal_columns[:j], self.squared_norms[:j], strict=True):
                inner_product = _dot_columns(first, second)
                total = total + 2 * inner_product * inner_product / (norm * second_norm)
        return total

    def _back_substitute(self, right_sides: list[Array]) -> Array:
        """Return the solution of the unit upper triangular Gram-Schmidt system. Overwrites `right_sides`."""
        for j in reversed(range(self.p)):
            for k in range(j + 1, self.p):
                right_sides[j] = right_sides[j] - self.projection_coefficients[j, k] * right_sides[k]
        return np.stack(right_sides)


def _dot_columns(first: Array, second: Array) -> Array:
    """Return the inner product of each column of `first` with the same column of `second`."""
    return np.asarray((first * second).sum(0) if first.dtype == object else np.einsum("ik,ik->k", first, second))


@dataclass(frozen=True)
class Moments:
    """Means over data sets, packed in one vector so that they can be added, subtracted and averaged together."""

    vector: Array

    @property
    def mean_squared_label(self) -> Any:
        """The mean squared label. Comparison with its exact value detects a rule that misses part of the target."""
        return self.vector[0]

    @property
    def in_sample_error(self) -> Any:
        """The mean squared error on the training set."""
        return self.vector[1]

    @property
    def first(self) -> Array:
        """The mean of the parameter vector."""
        return self.vector[2 : 2 + self._parameter_count]

    @property
    def second(self) -> Array:
        """The mean outer product of the parameter vector with itself."""
        return self.vector[2 + self._parameter_count :].reshape(self._parameter_count, self._parameter_count)

    @property
    def magnitudes(self) -> Array:
        """The mean squared label, the norm of the first moment and the trace of the second, as floats."""
        absolute = Moments(np.abs(self.vector.astype(float)))
        return np.array([absolute.mean_squared_label, math.hypot(*absolute.first), absolute.second.trace()])

    @property
    def _parameter_count(self) -> int:
        return int((len(self.vector) - 2) ** 0.5)


def compute_weighted_moments(
    columns: Array, weights: Array, penalty: Array | None, noise_variance: Any, has_variance: bool
) -> tuple[Array, Array]:
    """Return the `Moments` vector of the fits, and each data set's contribution to the trace of the second moment.

    `columns` and `penalty` are as in `LeastSquaresFits`, and `weights` has one entry for each data set. Label noise of
    `noise_variance` is averaged out exactly, and enters the second moment only if `has_variance`.
    """
    fits = LeastSquaresFits(columns, penalty)
    parameters = fits.solve_parameters()
    weighted = parameters * weights
    second, contributions = weighted @ parameters.T, _dot_columns(weighted, parameters)
    squares = _dot_columns(fits.residuals, fits.residuals)
    if noise_variance != 0:
        squares = squares + fits.compute_residual_degrees_of_freedom() * noise_variance
        if has_variance:
            sensitivities = fits.compute_label_sensitivities()
            flat, scaled = (
                sensitivities.reshape(fits.p * fits.n, len(weights)),
                sensitivities * (weights * noise_variance),
            )
            second = second + scaled.reshape(fits.p, -1) @ sensitivities.reshape(fits.p, -1).T
            contributions = contributions + _dot_columns(scaled.reshape(flat.shape), flat)
    sums = [_dot_columns(columns[-1], columns[-1]) @ weights / fits.n, squares @ weights / fits.n]
    return np.concatenate([sums, weighted.sum(1), second.ravel()]), contributions
