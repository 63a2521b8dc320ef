"""The moments of the fit where they reduce to integrals over one x: for one point, or for one parameter and any n.

With one parameter the fit is B/A, where A and B are sums over the points. Since 1/A is the integral of exp(-sA) over
s > 0, and 1/A^2 that of s exp(-sA), the mean over n independent points splits into powers of means over one.
"""

import math

import numpy as np

from learnbound_derivations.intervals import use_precision
from learnbound_numeric.bias_variance.evaluation import Array, evaluate_constant, make_ball_array
from learnbound_numeric.bias_variance.fitting import Moments
from learnbound_numeric.bias_variance.methods.estimate import (
    ErrorEstimate,
    Estimate,
    build_quadrature_estimate,
    compute_relative_error,
)
from learnbound_numeric.bias_variance.methods.orthonormal_frame import OrthonormalFrame
from learnbound_numeric.bias_variance.methods.projection import (
    MAX_NODES,
    build_integration_cuts,
    compute_tanh_sinh_nodes,
)

INTEGRATION_RADIUS = 36  # Large s weights the normal tails. Beyond this, the density underflows float64.
LOG_RANGE = (-40, 200)  # Of s, in units of 1/A
TOLERANCE = 1e-14


def estimate_constant_model(frame: OrthonormalFrame) -> Estimate:
    """Return the estimate for the constant model of `frame`.

    The fit is a sum of independent terms, so the integrals of the projection suffice.
    """
    n, remainder = frame.problem.n, frame.projection.approximation_error
    with use_precision(frame.bits):
        shrinkage = n / (n + evaluate_constant(frame.problem.ridge) * frame.transform[0, 0] ** 2)
        mean_label_variance = (remainder + frame.noise_variance) / n
        variance = shrinkage * shrinkage * mean_label_variance
        in_sample = frame.label_mean_square + frame.noise_variance + variance - 2 * shrinkage * mean_label_variance
        moments = Moments(make_ball_array([frame.label_mean_square, in_sample, 0, variance]))
        magnitude = (remainder + frame.centre @ frame.centre).sqrt()
    magnitudes = {
        "bias": frame.label_mean_square,
        "variance": variance,
        "expected_error": frame.label_mean_square + variance,
        "mean": magnitude,
    }
    margins = {name: 4 * frame.projection.relative_error * float(magnitude) for name, magnitude in magnitudes.items()}
    return Estimate(
        "quadrature", frame, moments, {name: ErrorEstimate(margin, margin) for name, margin in margins.items()}
    )


def integrate_separable(frame: OrthonormalFrame) -> Estimate | None:
    """Return the estimate in `frame` for n = 1 or one parameter by tanh-sinh quadrature, or None if that fails."""
    analysis, table = frame.analysis, np.empty((frame.problem.p + 2, 0))  # The columns, and last the weights
    sums: list[Array] = []
    with use_precision(frame.bits):
        cuts = build_integration_cuts(
            analysis,
            [*analysis.quadrature_cuts, *analysis.narrow_features],
            max(INTEGRATION_RADIUS, frame.projection.radius),
        )
        for level in range(10):
            x, weights = compute_tanh_sinh_nodes(cuts, analysis.inputs, level, frame.bits)
            table[-1] /= 2
            table = np.hstack([table, np.vstack([frame.evaluate_columns(x), weights]).astype(float)])
            if level >= 3:
                with np.errstate(all="ignore"):
                    total, truncation_error = _sum_moments(frame, table[:, table[-1] > 0], level)
                sums.append(total)
            if len(sums) > 1:
                _, first_error, second_error = Moments(np.abs(sums[-1] - sums[-2]) + truncation_error).magnitudes
                label_mean_square, _, second = Moments(total).magnitudes
                relative_error = (
                    compute_relative_error(second_error, second)
                    if frame.has_variance
                    else compute_relative_error(first_error, label_mean_square**0.5)
                )
                if relative_error < TOLERANCE or table.shape[1] > MAX_NODES:
                    break
        return build_quadrature_estimate(frame, Moments(make_ball_array(total)), first_error, second_error, 4e-15)


def _sum_moments(frame: OrthonormalFrame, table: Array, level: int) -> tuple[Array, Array]:
    """Return the `Moments` vector and its truncation error, from the columns and weights in `table` at `level`."""
    if frame.problem.p == 1:
        return _integrate_laplace_variable(frame, table, step=0.3 - 0.01 * level)
    return frame.compute_moments(table[:-1, None], table[-1])[0], np.zeros(1)


def _integrate_laplace_variable(frame: OrthonormalFrame, table: Array, step: float) -> tuple[Array, Array]:
    """Return the `Moments` vector by the trapezoid rule with `step` in log s, and a bound on its truncation error.

    The rows of `table` are the basis function, the labels and the weights at the nodes in x.
    """
    n, noise = float(frame.problem.n), float(frame.noise_variance)
    (root,), (right_side,) = np.zeros((2, 1)) if frame.penalty is None else frame.penalty.astype(float)
    penalty, penalty_offset = root * root, root * right_side  # The ridge's contributions to A and to B
    basis, labels, weights = table
    factors = np.array([basis**0, basis * labels, (basis * labels) ** 2, basis**2]) * weights
    rows: list[list[float]] = []
    for s in np.exp(np.arange(*LOG_RANGE, step)) / (n + penalty):
        exponents = -s * basis**2
        mass, cross, cross_squared, square = factors @ np.exp(exponents)
        log_mass = np.log(mass) if mass < 0.5 else np.log1p(weights @ np.expm1(exponents))
        weight = s * step * np.exp(n * log_mass - s * penalty)
        if not weight > 0:
            rows.append([0, 0, 0, 0])
            break
        mean = n * cross / mass + penalty_offset
        mean_square = mean**2 + n * (cross_squared / mass - (cross / mass) ** 2)
        fitted = mean_square - 2 * penalty_offset * mean + s * penalty * (mean_square - noise * penalty)
        second = s * (mean_square + noise * n * square / mass) if frame.has_variance else 0
        rows.append([0, -weight * fitted / n, weight * mean, weight * second])
    terms = np.array(rows)
    label_mean_square = weights @ labels**2
    total = terms.sum(0) + np.array([label_mean_square, label_mean_square + noise * (n - 1) / n, 0, 0])
    return total, np.abs(terms[-1]) * (LOG_RANGE[1] / step) if math.isfinite(total[3]) else total
