"""Families of data sets that converge to a singular one, and the rate at which the fit grows along them.

If the data sets within delta of the singular one have probability delta^codimension, and the fit grows as delta^-growth
among them, then its moments of order codimension/growth and above are infinite. Growth is measured in ball arithmetic,
at delta = 2^-96 and 2^-192 or below, where only the leading power remains.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass
from fractions import Fraction

import numpy as np
from flint import arb

from learnbound_derivations.intervals import use_precision
from learnbound_numeric.bias_variance.analysis.singularities import SingularityAnalysis, generate_generic_points
from learnbound_numeric.bias_variance.evaluation import Array, evaluate_constant, evaluate_functions, make_ball_array
from learnbound_numeric.bias_variance.fitting import LeastSquaresFits

DEPTH, MAX_DEPTH = 96, 280  # 2 * MAX_DEPTH must not exceed the precision of a singular point.
TAIL_DEPTH = 2**56  # In a normal tail, exp(x) must be negligible relative to exp(x^2).
MAX_BITS = 2**16
LOG_FACTOR_TOLERANCE = 0.04  # The most that a logarithmic factor adds to a measured exponent
TAIL_TOLERANCE = 1e-5


@dataclass(frozen=True)
class Exponent:
    """A growth exponent that is accurate to within `tolerance`."""

    value: float
    tolerance: float = 0

    @classmethod
    def from_measurement(cls, value: float, is_in_tail: bool) -> "Exponent":
        """Return the exponent for the measured slope `value`, which is exact if it is close to a simple fraction.

        If `is_in_tail`, the slope was measured in a normal tail, and only 0 counts as exact.
        """
        if is_in_tail:  # A power of x is below the resolution there, but would decide a borderline case.
            return cls(value, TAIL_TOLERANCE) if abs(value) > TAIL_TOLERANCE else cls(0)
        rational = float(Fraction(value).limit_denominator(1000))
        return cls(rational) if abs(rational - value) < 1e-9 else cls(value, LOG_FACTOR_TOLERANCE)

    @property
    def lower_bound(self) -> float:
        return self.value - self.tolerance

    @property
    def upper_bound(self) -> float:
        return self.value + self.tolerance


class GrowthMeasurementError(Exception):
    """A growth exponent cannot be measured with up to MAX_BITS of precision."""


@dataclass(frozen=True)
class Site:
    """One side (-1 or 1) of the point `x`, or a tail of a normal distribution if `x` is None."""

    x: arb | None
    side: int

    def __str__(self) -> str:
        return f"{'+' if self.side > 0 else '-'}infinity" if self.x is None else f"{round(float(self.x), 12) + 0:.6g}"

    def generate_points(self, analysis: SingularityAnalysis, depth: float, offsets: Array) -> Array:
        """Return one input for each of `offsets`, in a neighbourhood of this site of probability about 2^-`depth`."""
        if self.x is None:
            z = math.sqrt(2 * math.log(2) * depth)
            return make_ball_array(
                analysis.inputs.convert_from_standard(self.side * (offset / z + z)).mid() for offset in offsets
            )
        return np.asarray(offsets * (self.side * evaluate_constant(analysis.inputs.scale) * arb(2) ** -depth) + self.x)


@dataclass(frozen=True)
class Cluster:
    """A group of `count` training points that converge to `site`."""

    site: Site
    count: int
    rate: float = 1  # The points lie within delta^rate of the site.


@dataclass(frozen=True)
class Arc:
    """A family of data sets: shrinking `clusters`, and `free_count` points that stay in general position.

    `dimension` is the number of directions in which the sites can move while the data set stays singular.
    """

    clusters: tuple[Cluster, ...]
    free_count: int
    description: str
    dimension: int = 0

    @property
    def codimension(self) -> float:
        """The exponent c for which the data sets within delta of the limit have probability delta^c."""
        return sum(cluster.count * cluster.rate for cluster in self.clusters) - self.dimension

    @property
    def is_in_tail(self) -> bool:
        return any(cluster.site.x is None for cluster in self.clusters)

    def generate_points(self, analysis: SingularityAnalysis, depth: float) -> Array:
        """Return the inputs of this arc's data set at delta = 2^-`depth`.

        Each cluster and the free points are truncated to p + 1 points, since more change no growth rate.
        """
        max_count = analysis.p + 1
        offsets = generate_generic_points(arb(1), arb(2), max_count * len(self.clusters)).reshape(-1, max_count)
        cluster_points = (
            cluster.site.generate_points(analysis, depth * cluster.rate, row[: cluster.count])
            for cluster, row in zip(self.clusters, offsets, strict=True)
        )
        return np.concatenate(
            [
                *cluster_points,
                generate_generic_points(*analysis.inputs.compute_limits(2), min(self.free_count, max_count)),
            ]
        )


def measure_fit_growth(analysis: SingularityAnalysis, arc: Arc, is_penalised: bool = False) -> list[Exponent]:
    """Return the growth exponents along `arc` of the fit to the target and of the fit's sensitivity to noise.

    If `is_penalised`, a unit ridge penalty is used, since its size changes no exponent.
    """

    def compute_squared_norms(x: Array) -> list[arb]:
        penalty = np.eye(analysis.p + 1, analysis.p, dtype=int).astype(object) if is_penalised else None
        fits = LeastSquaresFits(evaluate_functions([*analysis.basis, analysis.target], x)[..., None], penalty)
        return [
            _compute_squared_norm_plus_one(fits.solve_parameters()),
            _compute_squared_norm_plus_one(fits.compute_label_sensitivities()),
        ]

    return _measure_exponents(analysis, arc, compute_squared_norms)


def measure_function_growth(analysis: SingularityAnalysis, site: Site) -> list[Exponent]:
    """Return the growth exponents of the basis and of the target towards `site`.

    A negative exponent for the basis means that every basis function vanishes there.
    """

    def compute_squared_norms(x: Array) -> list[arb]:
        basis = evaluate_functions(analysis.basis, x)
        return [(basis * basis).sum(), _compute_squared_norm_plus_one(evaluate_functions([analysis.target], x))]

    return _measure_exponents(analysis, Arc((Cluster(site, 2),), 0, ""), compute_squared_norms)


def _compute_squared_norm_plus_one(values: Array) -> arb:
    """Return 1 plus the sum of the squares of `values`."""
    return (values * values).sum() + 1  # Only growth matters, and 0 has no logarithm.


def compute_required_depth(analysis: SingularityAnalysis) -> int:
    """Return a depth d such that at delta = 2^-d no small coefficient in `analysis` masks the leading power."""
    return max(DEPTH + analysis.dynamic_range_bits, 2 * DEPTH if analysis.p <= 6 else 0)  # Deeper for small p


def _measure_exponents(
    analysis: SingularityAnalysis, arc: Arc, compute_squared_norms: Callable[[Array], list[arb]]
) -> list[Exponent]:
    """Return the growth exponent along `arc` of each norm whose square `compute_squared_norms` returns."""
    depth = TAIL_DEPTH if arc.is_in_tail else min(compute_required_depth(analysis), MAX_DEPTH)
    shallow_logs, deep_logs = (_compute_log_norms(analysis, arc, k * depth, compute_squared_norms) for k in (1, 2))
    slopes = [(second - first) / (2 * depth) for first, second in zip(shallow_logs, deep_logs, strict=True)]
    if not all(map(math.isfinite, slopes)):
        raise GrowthMeasurementError
    return [Exponent.from_measurement(slope, arc.is_in_tail) for slope in slopes]


def _compute_log_norms(
    analysis: SingularityAnalysis, arc: Arc, depth: int, compute_squared_norms: Callable[[Array], list[arb]]
) -> list[float]:
    """Return log2 of `compute_squared_norms` on the data set of `arc` at `depth`, raising the precision as needed."""
    bits = 512 * (analysis.p + 2)
    while bits <= MAX_BITS:
        with use_precision(bits):
            values = compute_squared_norms(arc.generate_points(analysis, depth))
            if all(value > 0 and value.rel_accuracy_bits() > 50 for value in values):
                return [float(value.log()) / math.log(2) for value in values]
        bits *= 2
    raise GrowthMeasurementError
