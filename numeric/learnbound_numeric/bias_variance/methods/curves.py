"""The functions that a `result.Curve` wraps: the mean hypothesis, bias(x) and var(x) on a flat array."""

import numpy as np
import sympy as sp

from learnbound_numeric.bias_variance.evaluation import Array, evaluate_functions
from learnbound_numeric.bias_variance.methods.orthonormal_frame import OrthonormalFrame


def fill_constant(x: Array, value: float) -> Array:
    """Return an array in the shape of `x` that is filled with `value`."""
    return np.full_like(x, value)


def evaluate_formula(x: Array, expr: sp.Expr) -> Array:
    """Return the values of `expr` at `x`."""
    return np.asarray(evaluate_functions([expr], x)[0])


def evaluate_mean_hypothesis(x: Array, frame: OrthonormalFrame, first_moment: Array) -> Array:
    """Return the mean hypothesis at `x`, from the `first_moment` of the fit in the coordinates of `frame`."""
    coordinates = frame.centre.astype(float) + first_moment
    return np.asarray(coordinates @ frame.evaluate_columns(x)[:-1] + evaluate_formula(x, frame.problem.offset))


def evaluate_bias(x: Array, frame: OrthonormalFrame, first_moment: Array) -> Array:
    """Return the squared bias at `x`, from the `first_moment` of the fit in the coordinates of `frame`."""
    columns = frame.evaluate_columns(x)
    return np.asarray((first_moment @ columns[:-1] - columns[-1]) ** 2)


def evaluate_variance(x: Array, frame: OrthonormalFrame, covariance: Array) -> Array:
    """Return the variance of the fit at `x`, from the `covariance` of its coordinates in `frame`."""
    basis = frame.evaluate_columns(x)[:-1]
    return np.asarray((basis * (covariance @ basis)).sum(0))
