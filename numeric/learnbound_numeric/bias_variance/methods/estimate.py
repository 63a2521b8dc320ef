"""The output of a numerical method: the moments of the fit, and error estimates for bias and variance."""

import math
from dataclasses import dataclass

from flint import arb

from learnbound_derivations.intervals import use_precision
from learnbound_numeric.bias_variance.fitting import Moments
from learnbound_numeric.bias_variance.methods.orthonormal_frame import OrthonormalFrame


@dataclass(frozen=True)
class ErrorEstimate:
    """The accuracy of one term.

    `margin` is the largest plausible error, and determines which digits are printed. `reported` is the error estimate
    or standard error, or None where the tails are too heavy for one.
    """

    margin: float
    reported: float | None


@dataclass(frozen=True)
class Estimate:
    """The moments of the fit in the coordinates of `frame`, as computed by `method`, with their errors."""

    method: str
    frame: OrthonormalFrame
    moments: Moments  # Of balls
    errors: dict[
        str, ErrorEstimate
    ]  # Of bias, variance, expected_error, and of the mean hypothesis in root mean square
    mean_variance: float = 0  # The sampling variance of the mean hypothesis, which moves from variance to bias

    @property
    def bias(self) -> arb:
        with use_precision(self.frame.bits):
            return compute_bias(self.frame, self.moments) - self.mean_variance

    @property
    def variance(self) -> arb:
        with use_precision(self.frame.bits):
            return compute_variance(self.moments) + self.mean_variance

    @property
    def mean_parameters(self) -> list[tuple[arb, float]]:
        """The parameters of the mean hypothesis, each with its error margin."""
        frame = self.frame
        with use_precision(frame.bits):
            values = (frame.centre + self.moments.first) @ frame.transform
        margin = self.errors["mean"].margin + max(frame.projection.relative_error, 1e-200) * math.hypot(
            *frame.centre.astype(float)
        )
        return [(v, margin * math.hypot(*row)) for v, row in zip(values, frame.transform.T.astype(float), strict=True)]

    @property
    def relative_error(self) -> float:
        """The larger relative margin of the bias and, if it exists, the variance."""
        values = {"bias": self.bias} | ({"variance": self.variance} if self.frame.has_variance else {})
        return max(compute_relative_error(self.errors[name].margin, float(value)) for name, value in values.items())


def build_quadrature_estimate(
    frame: OrthonormalFrame, moments: Moments, first_error: float, second_error: float, roundoff: float
) -> Estimate | None:
    """Return the estimate for the `moments` from a quadrature in `frame`, or None if its errors are not finite.

    `first_error` and `second_error` are absolute errors of the two moments, and `roundoff` is a relative error.
    """
    second, label_mean_square = float(moments.second.trace()) if frame.has_variance else 0, frame.label_rms**2
    label_error = abs(float(moments.mean_squared_label - frame.label_mean_square)) if label_mean_square else 0
    common_error = (
        roundoff + 4 * frame.projection.relative_error + compute_relative_error(label_error, label_mean_square)
    )
    bias_norm, first_norm = (
        math.hypot(*vector.astype(float)) for vector in (frame.offset + moments.first, moments.first)
    )
    mean = first_error + common_error * math.sqrt(abs(second) or label_mean_square) if frame.has_nonzero_labels else 0
    bias = mean * (2 * bias_norm + mean) + 4 * frame.projection.relative_error * label_mean_square
    variance = second_error + common_error * second + mean * (2 * first_norm + mean) if frame.has_variance else 0
    if not math.isfinite(bias + variance):
        return None
    margins = {"bias": bias, "variance": variance, "expected_error": bias + variance, "mean": mean}
    return Estimate(
        "quadrature", frame, moments, {name: ErrorEstimate(float(m), float(m)) for name, m in margins.items()}
    )


def compute_bias(frame: OrthonormalFrame, moments: Moments) -> arb:
    """Return the squared bias of a fit that has `moments` in the coordinates of `frame`."""
    deviation = frame.offset + moments.first
    return frame.projection.approximation_error + deviation @ deviation


def compute_variance(moments: Moments) -> arb:
    """Return the variance of a fit that has `moments` in orthonormal coordinates."""
    return moments.second.trace() - moments.first @ moments.first


def compute_relative_error(error: float, value: float) -> float:
    """Return `error` / |`value`|: 0 if `error` is 0 or `value` infinite, and infinity if the ratio is undefined."""
    if error == 0 or math.isinf(value):
        return 0
    return error / abs(value) if value and math.isfinite(error + value) else math.inf
