"""The result of a decomposition: each term with its error estimate."""

import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from decimal import Context, Decimal
from typing import Any, NoReturn

import numpy as np
from flint import arb

from learnbound_derivations.errors import InputError
from learnbound_numeric.inputs.digits import convert_ball_to_precise

TERM_NAMES = ("bias", "variance", "noise", "expected_error")
DEFAULT_DIGITS = 12
NOT_CONVERGED = "not converged"


@dataclass(frozen=True)
class ReportedValue:
    """A number and its `text`, which has only the reliable digits. `error` is None if there is no error estimate."""

    value: Any
    text: str
    error: float | None = None
    converged: bool = True
    exact: Any = None  # In SymPy
    estimate: str = ""  # Down to the second digit of `error`, since `text` is rounded by more than that

    @classmethod
    def from_ball(
        cls, value: arb, margin: float = 0, error: float | None = 0, digits: int | None = None, exact: Any = None
    ) -> "ReportedValue":
        """Return `value` rounded to the digits that are reliable if it is accurate to within `margin`.

        `error` is the error to report, and `exact` the closed form. With `digits` the value becomes an mpmath number of
        at most that many digits, and otherwise a float.
        """
        if not value.is_finite() or math.isnan(margin):
            return UNDECIDED
        if value.is_zero() and not margin:
            return cls(convert_ball_to_precise(value, 1) if digits else 0.0, "0", error, exact=exact)
        digit_count = min(digits or DEFAULT_DIGITS, count_reliable_digits(value, margin))
        number = convert_ball_to_precise(value, max(digit_count, 1))
        text = _simplify_number_text(str(number), is_exact=not (margin or digits))
        estimate_digits = Decimal(float(value)).adjusted() - Decimal(error or 0).adjusted() + 2
        return cls(
            number if digits else float(value),
            text if digit_count else NOT_CONVERGED,
            error,
            digit_count > 0 and error is not None,
            exact,
            f"{float(value):.{min(max(estimate_digits, 1), 17)}g}",
        )


def count_reliable_digits(value: arb, margin: float) -> int:
    """Return the number of significant digits of `value` to print if it is accurate to within `margin`.

    The unit of the last digit is at least twice `margin`, so the printed value is off by at most one such unit.
    """
    if not margin:
        return 10**9
    if not abs(value) > 4 * margin:
        return 0
    leading_exponent = Context().create_decimal(abs(value).mid().str(20, radius=False)).adjusted()
    return max(1, leading_exponent - Decimal(2 * margin).adjusted())


def _simplify_number_text(text: str, is_exact: bool) -> str:
    """Return `text` with 5.4e1 rewritten as 54, and without trailing zeros if `is_exact`.

    A text such as 3.5e2 is unchanged, since its units digit is unknown.
    """
    mantissa, separator, exponent = text.partition("e")
    if exponent and int(exponent) == len(mantissa.partition(".")[2]):
        return mantissa.replace(".", "")
    return (mantissa.rstrip("0").rstrip(".") if is_exact and "." in mantissa else mantissa) + separator + exponent


INFINITE = ReportedValue(math.inf, "inf")
UNDEFINED = ReportedValue(math.nan, "undefined")
UNDECIDED = ReportedValue(math.nan, NOT_CONVERGED, converged=False)
INSEPARABLE = ReportedValue(None, "not separable from the bias")


class Curve:
    """The function x -> function(x, *arguments), for a number or an array of any shape.

    Unlike a closure, it pickles.
    """

    def __init__(self, function: Callable[..., Any], *arguments: Any) -> None:
        self.function, self.arguments = function, arguments

    def __call__(self, x: Any) -> Any:
        try:
            points = np.asarray(x, dtype=float)
        except (TypeError, ValueError):
            raise InputError("x must be a number or an array of numbers") from None
        values = self.function(points.ravel(), *self.arguments).reshape(points.shape)
        return values if points.ndim else float(values)


@dataclass(frozen=True)
class MissingCurve:
    """A placeholder for a curve that a result lacks. It is falsy, and a call raises InputError with `reason`."""

    reason: str

    def __bool__(self) -> bool:
        return False

    def __call__(self, x: Any) -> NoReturn:
        raise InputError(self.reason)


NO_FINITE_CURVE = MissingCurve("this term has no finite value at x; the result's notes give the cause")


@dataclass(frozen=True, repr=False)
class Decomposition:
    """The terms of expected_error = bias + variance + noise, where bias is the squared bias.

    A term that diverges is `inf`. One that does not exist, or may not, is `nan`; `notes` says which, and why.
    """

    reported_values: Mapping[str, ReportedValue]
    method: str
    training_size: int  # The number of training points for which the terms hold
    notes: tuple[str, ...] = ()
    is_sampled: bool = False  # Whether the errors are standard errors
    in_sample_error: float = math.nan  # The mean error on the training set
    mean_hypothesis: Any = None  # In SymPy, or from an estimator its mean prediction at each test point
    mean_at: Curve | MissingCurve = NO_FINITE_CURVE
    bias_at: Curve | MissingCurve = NO_FINITE_CURVE
    variance_at: Curve | MissingCurve = NO_FINITE_CURVE
    details: Mapping[str, Any] = field(default_factory=dict)

    @property
    def bias(self) -> Any:
        return self.reported_values["bias"].value

    @property
    def variance(self) -> Any:
        return self.reported_values["variance"].value

    @property
    def noise(self) -> Any:
        return self.reported_values["noise"].value

    @property
    def expected_error(self) -> Any:
        return self.reported_values["expected_error"].value

    @property
    def errors(self) -> dict[str, float | None]:
        """Standard errors of a sampled result, and otherwise estimates of the largest error."""
        return {name: reported.error for name, reported in self.reported_values.items()}

    @property
    def exact(self) -> dict[str, Any]:
        """The terms that have a closed form, in SymPy."""
        return {name: reported.exact for name, reported in self.reported_values.items() if reported.exact is not None}

    @property
    def converged(self) -> bool:
        return all(reported.converged for reported in self.reported_values.values())

    def __repr__(self) -> str:
        rows = [(name.replace("_", " "), self._format_value(self.reported_values[name])) for name in TERM_NAMES]
        if hasattr(self.mean_hypothesis, "free_symbols"):
            rows.append(("mean hypothesis", str(self.mean_hypothesis)))
        rows += [(f"{name.replace('_', ' ')}, any n", str(form)) for name, form in self.details.get("in_n", {}).items()]
        if self.noise is None:  # Only `decompose` selects the training size itself.
            rows.append(("training size", str(self.training_size)))
        rows.append(("method", self.method))
        width = max(len(name) for name, _ in rows) + 2
        return "\n".join([*(name.ljust(width) + text for name, text in rows), *self.notes])

    def _format_value(self, reported: ReportedValue) -> str:
        """Return the text of `reported`, with its closed form, standard error or convergence status."""
        if reported.exact is not None and str(reported.exact) != reported.text and self.method == "closed form":
            return f"{reported.text} = {reported.exact}"
        if not reported.converged:
            return reported.text if reported.text == NOT_CONVERGED else f"about {reported.text} ({NOT_CONVERGED})"
        if self.is_sampled and reported.error:
            return f"{reported.text} (estimate {reported.estimate}, standard error {reported.error:.2g})"
        return reported.text
