"""Coordinates without cancellation: the basis is orthonormal, and the labels are the residuals of a typical fit.

A fit is then `centre + d` in that basis, with bias `approximation_error + |centre - best_coordinates + E d|^2` and
variance `tr Cov d`. Each term is small when the result is, so a bias of 1e-30 has as many digits as one of 0.2.
"""

import math
from collections.abc import Callable
from typing import Any

import numpy as np
from flint import arb, arb_mat
from numpy.polynomial import chebyshev

from learnbound_derivations.errors import InputError
from learnbound_derivations.intervals import use_precision
from learnbound_numeric.bias_variance.analysis.finiteness import analyse_problem_singularities
from learnbound_numeric.bias_variance.analysis.singularities import generate_generic_points
from learnbound_numeric.bias_variance.evaluation import Array, evaluate_constant, evaluate_functions, make_ball_array
from learnbound_numeric.bias_variance.fitting import compute_weighted_moments
from learnbound_numeric.bias_variance.methods.projection import project_target
from learnbound_numeric.bias_variance.problem import Problem
from learnbound_numeric.inputs.lazy import lazy_property

ROUNDOFF_TOLERANCE = 2e-14  # Below this relative error, float evaluation needs no interpolant.


class OrthonormalFrame:
    """The orthonormal coordinates for `problem`, accurate to `digits` digits.

    `is_integrable` is whether the target has a finite mean square, and `has_variance` whether the variance is computed.
    """

    def __init__(self, problem: Problem, digits: int, is_integrable: bool, has_variance: bool) -> None:
        self._arguments = problem, digits, is_integrable, has_variance
        self.problem, self.has_variance, self.analysis = problem, has_variance, analyse_problem_singularities(problem)
        self.projection = projection = project_target(self.analysis, digits, is_integrable)
        self.bits, self.transform = projection.bits, projection.transform
        with use_precision(self.bits):
            self.noise_variance = evaluate_constant(problem.noise) ** 2
            self.centre, self.penalty = projection.best_coordinates, None
            if problem.ridge:
                rows = self.transform * evaluate_constant(problem.ridge).sqrt()
                system = arb_mat((rows @ rows.T / problem.n + np.eye(problem.p, dtype=int)).tolist())
                self.centre = np.array(system.solve(arb_mat(projection.best_coordinates[:, None].tolist())).entries())
                self.penalty = np.vstack([rows, -self.centre @ rows])
            self.offset = (
                self.centre - projection.best_coordinates if problem.ridge else make_ball_array([0] * problem.p)
            )
            self.label_mean_square = projection.approximation_error + self.offset @ self.offset
        self.has_nonzero_labels = not self.label_mean_square.is_zero()
        if self.has_nonzero_labels and is_integrable and not 1e-200 < self.label_mean_square < 1e200:
            raise InputError("the target is past the limit: the error of a fit must lie between 1e-100 and 1e100")

    def __reduce__(self) -> tuple[Any, ...]:
        return OrthonormalFrame, self._arguments  # Balls do not pickle, and a result must.

    def evaluate_columns(self, x: Array) -> Array:
        """Return the orthonormal basis functions at `x`, one in each row, and the labels in a last row."""
        if x.dtype != object:
            return self._float_evaluator[0](x)
        values = evaluate_functions(self.problem.columns, x)
        basis = np.tensordot(self.transform, values[:-1], 1)
        labels = values[-1] - np.tensordot(self.centre, basis, 1) if self.has_nonzero_labels else values[-1] * 0
        return np.concatenate([basis, labels[None]])

    def compute_moments(self, columns: Array, weights: Array) -> tuple[Array, Array]:
        """Return `compute_weighted_moments` of `columns` and `weights`, with the problem's ridge penalty and noise."""
        is_precise = columns.dtype == object
        penalty = self.penalty if is_precise or self.penalty is None else self.penalty.astype(float)
        noise = self.noise_variance if is_precise else float(self.noise_variance)
        with np.errstate(all="ignore"):
            return compute_weighted_moments(columns, weights, penalty, noise, self.has_variance)

    @property
    def label_rms(self) -> float:
        """The root mean square of the labels, or 0 if it is not finite."""
        return math.sqrt(self.label_mean_square) if self.label_mean_square.is_finite() else 0

    @property
    def roundoff(self) -> Array:
        """The root mean square error of each row of `evaluate_columns` on floats."""
        return self._float_evaluator[1]

    @lazy_property
    def relative_roundoff(self) -> float:
        """The largest relative error of a row of `evaluate_columns` on floats."""
        return self._compute_relative_roundoff(self.roundoff)

    def _compute_relative_roundoff(self, errors: Array) -> float:
        """Return the largest of the column `errors`, with that of the labels relative to their root mean square."""
        return max(float(errors[:-1].max()), float(errors[-1]) / (self.label_rms or math.inf))

    @lazy_property
    def _float_evaluator(self) -> tuple[Callable[[Array], Array], Array]:
        """The float implementation of `evaluate_columns`, and its error for each column.

        The formulas are evaluated directly unless an interpolant is more accurate: powers of x lose digits to
        cancellation, and so do the residuals of good fits.
        """
        with use_precision(self.bits):
            x = generate_generic_points(*self.problem.inputs.compute_limits(4), 64)
            exact = self.evaluate_columns(x).astype(float)
        candidates = []
        for build_evaluator in (
            self._build_direct_evaluator,
            self._build_interpolated_basis_evaluator,
            self._build_interpolated_evaluator,
        ):
            evaluator = build_evaluator()
            errors = np.sqrt(np.nan_to_num((evaluator(x.astype(float)) - exact) ** 2, nan=np.inf).mean(1))
            candidates.append((evaluator, errors))
            if self._compute_relative_roundoff(errors) < ROUNDOFF_TOLERANCE or self.analysis.basis_breakpoints:
                break
        return min(candidates, key=lambda pair: self._compute_relative_roundoff(pair[1]))

    def _build_direct_evaluator(self) -> Callable[[Array], Array]:
        """Return a float evaluator of the columns that uses the formulas of the basis and the target."""
        transform = self.transform.astype(float)
        return self._build_column_evaluator(
            lambda x: np.tensordot(transform, evaluate_functions(self.problem.basis, x), 1)
        )

    def _build_interpolated_basis_evaluator(self) -> Callable[[Array], Array]:
        """Return a float evaluator of the columns that interpolates the basis and uses the formula of the target."""
        is_polynomial = self.problem.is_polynomial
        interpolant = (
            self._build_chebyshev_interpolant(self.problem.p, 4)
            if is_polynomial
            else self._build_chebyshev_interpolant(128, self.projection.radius)
        )
        return self._build_column_evaluator(lambda x: interpolant(x)[:-1])

    def _build_interpolated_evaluator(self) -> Callable[[Array], Array]:
        """Return a float evaluator that interpolates all columns, or the direct one if there are breakpoints."""
        is_smooth = not self.analysis.breakpoints
        return (
            self._build_chebyshev_interpolant(128, self.projection.radius)
            if is_smooth
            else self._build_direct_evaluator()
        )

    def _build_column_evaluator(self, evaluate_basis: Callable[[Array], Array]) -> Callable[[Array], Array]:
        """Return a float evaluator of the columns that appends the labels to the rows from `evaluate_basis`."""
        centre = self.centre.astype(float)

        def evaluate_columns(x: Array) -> Array:
            with np.errstate(all="ignore"):
                basis = evaluate_basis(x)
                labels = evaluate_functions(self.problem.columns[-1:], x) - np.tensordot(centre, basis, 1)
            return np.concatenate([basis, labels if self.has_nonzero_labels else np.zeros_like(labels)])

        return evaluate_columns

    def _build_chebyshev_interpolant(self, node_count: int, radius: float) -> Callable[[Array], Array]:
        """Return a float evaluator that interpolates the columns at `node_count` Chebyshev nodes.

        For normal inputs, the nodes span `radius` standard deviations on each side of the mean.
        """
        inputs = self.problem.inputs
        radius = radius if inputs.is_normal else 1
        z = chebyshev.chebpts1(node_count)
        with use_precision(self.bits):
            values: Any = self.evaluate_columns(
                make_ball_array(inputs.convert_from_standard(arb(node) * radius) for node in z)
            ).astype(float)
        series = np.linalg.solve(chebyshev.chebvander(z, node_count - 1), np.nan_to_num(values).T).T
        is_significant = (np.abs(series) > 4e-16 * np.abs(series).max(1, keepdims=True)).any(0)
        series = series[:, : max(self.problem.p, 1 + int(np.flatnonzero(is_significant).max(initial=0)))]
        (centre, scale), evaluate_directly = inputs.centre_and_scale, self._build_direct_evaluator()

        def evaluate_columns(x: Array) -> Array:
            z = (x - centre) / (scale * radius)
            values = np.tensordot(series, np.moveaxis(chebyshev.chebvander(z, series.shape[1] - 1), -1, 0), 1)
            if node_count > self.problem.p and (is_outside := np.abs(z) > 1).any():
                values[:, is_outside] = evaluate_directly(x[is_outside])
            return values

        return evaluate_columns
