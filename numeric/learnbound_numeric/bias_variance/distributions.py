"""The distributions that inputs are drawn from."""

import math
import re
from dataclasses import dataclass

import numpy as np
import sympy as sp
from flint import arb

from learnbound_derivations.errors import InputError
from learnbound_derivations.intervals import use_precision
from learnbound_numeric.bias_variance.evaluation import Array, X, evaluate_constant, evaluate_functions
from learnbound_numeric.bias_variance.expressions import parse_expression_in_x
from learnbound_numeric.inputs.lazy import lazy_property

MAX_MAGNITUDE = 1e12  # Of the centre, the scale, its inverse, and the centre in units of the scale
DISTRIBUTION_PATTERN = re.compile(r"(uniform|u|normal|gaussian|n)\s*(?:[(\[]([^,]+),([^,]+)[)\]])?", re.IGNORECASE)


@dataclass(frozen=True)
class Distribution:
    """The distribution of centre + scale z, where z is uniform on [-1, 1] or standard normal."""

    is_normal: bool
    centre: sp.Expr
    scale: sp.Expr

    def __str__(self) -> str:
        if self.is_normal:
            return f"normal({self.centre}, {self.scale})"
        return f"uniform({self.centre - self.scale}, {self.centre + self.scale})"

    @lazy_property
    def centre_and_scale(self) -> tuple[float, float]:
        """The centre and the scale, as floats."""
        with use_precision(64):
            return float(evaluate_constant(self.centre)), float(evaluate_constant(self.scale))

    def convert_from_standard(self, z: float | arb) -> arb:
        """Return the input centre + scale `z` as a ball."""
        return evaluate_constant(self.centre) + evaluate_constant(self.scale) * z

    def compute_limits(self, radius: float) -> tuple[arb, arb]:
        """Return the endpoints of the support, or if normal the points `radius` standard deviations from the mean."""
        z = sp.Rational(radius) if self.is_normal else 1
        return evaluate_constant(self.centre - z * self.scale).mid(), evaluate_constant(
            self.centre + z * self.scale
        ).mid()

    @lazy_property
    def density_formula(self) -> sp.Expr:
        """The density on the support, as an expression in x."""
        if self.is_normal:
            return sp.exp(-(((X - self.centre) / self.scale) ** 2) / 2) / (self.scale * sp.sqrt(2 * sp.pi))
        return 1 / (2 * self.scale)

    def compute_density(self, x: Array) -> Array:
        """Return the probability density at points `x` of the support."""
        return np.asarray(evaluate_functions([self.density_formula], x)[0])

    def compute_quantile(self, u: Array) -> Array:
        """Return the inverse of the cumulative distribution function at the probabilities `u`."""
        centre, scale = self.centre_and_scale
        if not self.is_normal:
            return np.asarray(centre + scale * (2 * u - 1))
        from scipy.special import ndtri

        return np.asarray(centre + scale * ndtri(u))

    def compute_cdf(self, x: Array) -> Array:
        """Return the cumulative distribution function at points `x` of the support."""
        from scipy.special import ndtr

        centre, scale = self.centre_and_scale
        z = (x - centre) / scale
        return np.asarray(ndtr(z) if self.is_normal else (z + 1) / 2)

    def widen_samples(self, x: Array) -> Array:
        """Return the normal samples `x` at twice their distance from the mean, to sample the tails more often."""
        return np.asarray(2 * x - self.centre_and_scale[0])

    def compute_widened_density_ratio(self, x: Array) -> Array:
        """Return the density of the output of `widen_samples` at `x`, divided by the original density."""
        centre, scale = self.centre_and_scale
        return np.asarray(np.exp(3 / 8 * ((x - centre) / scale) ** 2) / 2)

    def compute_moment(self, k: int) -> sp.Expr:
        """Return the exact mean of x^`k`."""
        even_orders = range(0, k + 1, 2)
        standard_moments = [sp.factorial2(j - 1) if self.is_normal else sp.Rational(1, j + 1) for j in even_orders]
        terms = zip(even_orders, standard_moments, strict=True)
        return sp.Add(*(math.comb(k, j) * self.centre ** (k - j) * self.scale**j * mean for j, mean in terms))


def parse_distribution(text: object) -> Distribution:
    """Return the distribution that `text` specifies, such as "uniform(0, 1)" or "normal(0, 2)", or raise InputError."""
    if not (isinstance(text, str) and (match := DISTRIBUTION_PATTERN.fullmatch(text.strip()))):
        raise InputError(f"x = {str(text)[:50]!r} must be uniform(low, high) or normal(mean, standard deviation)")
    is_normal = match[1].lower() not in ("uniform", "u")
    if match[2] is None:
        return Distribution(is_normal, sp.S.Zero, sp.S.One)
    first, second = parse_expression_in_x("x", match[2]), parse_expression_in_x("x", match[3])
    if first.free_symbols or second.free_symbols:
        raise InputError(f"x = {text!r} must have numeric arguments")
    if match[1].lower() == "n" and second != 1:
        raise InputError(f"x = {text!r} is ambiguous: write normal(mean, standard deviation)")
    if is_normal:
        return _validate_distribution(Distribution(True, first, second), "a positive standard deviation")
    return _validate_distribution(Distribution(False, (first + second) / 2, (second - first) / 2), "low < high")


def _validate_distribution(distribution: Distribution, requirement: str) -> Distribution:
    """Return `distribution` if it is within MAX_MAGNITUDE. The error for a scale <= 0 quotes `requirement`."""
    centre, scale = distribution.centre_and_scale
    if not scale > 0:
        raise InputError(f"x = {distribution} needs {requirement}")
    if not all(magnitude <= MAX_MAGNITUDE for magnitude in (abs(centre), scale, 1 / scale, abs(centre) / scale)):
        raise InputError(f"x is past the limit: its centre and width must be within a factor of {MAX_MAGNITUDE:g} of 1")
    return distribution
