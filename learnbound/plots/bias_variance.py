"""Plots of the bias-variance decomposition. Each takes the options of `bias_variance`, and returns its axes."""

import math
from collections.abc import Iterable, Sequence
from itertools import islice
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator

from learnbound.api.decomposition import DEFAULT_INPUT_DISTRIBUTION, bias_variance, decompose_for_plot
from learnbound.formatting.canvas import create_axes
from learnbound_derivations.errors import InputError
from learnbound_derivations.expressions.domains import COUNT, NATURAL, POSITIVE, Domain
from learnbound_numeric.bias_variance.estimators.rounds import is_estimator
from learnbound_numeric.bias_variance.estimators.simulation import Simulation
from learnbound_numeric.bias_variance.expressions import parse_expression_in_x
from learnbound_numeric.bias_variance.problem import parse_problem
from learnbound_numeric.bias_variance.result import Decomposition
from learnbound_numeric.bias_variance.sample_fits import SampleFits, compute_sample_fits, extract_sample_fits
from learnbound_numeric.inputs.values import parse_scalar_argument

BLUE, ORANGE, BLACK, GREY = "#0072b2", "#d55e00", "#222222", "#888888"
MAX_POINT_COUNT = 200  # On the x-axis


def plot_fits(
    target: Any, model: Any, n: Any, *, ax: Axes | None = None, result: Decomposition | None = None, **options: Any
) -> Axes:
    """Plot `target`, fits of `model` to samples of size `n`, and the mean hypothesis with its standard deviation.

    Return the axes. Pass the `result` of `bias_variance` to avoid recomputing it.
    """
    result = result or bias_variance(target, model, n, **options)
    distribution_and_noise = options.get("x", DEFAULT_INPUT_DISTRIBUTION), options.get("noise", 0)
    if is_estimator(model):
        sample_fits = extract_sample_fits(Simulation.from_settings(target, n, *distribution_and_noise), result)
    else:
        sample_fits = compute_sample_fits(
            parse_problem(target, model, n, *distribution_and_noise, options.get("ridge", 0)), 0
        )
    ax = ax or create_axes()
    for fit in sample_fits.fits:
        ax.plot(sample_fits.x, fit, color=GREY, alpha=0.3, linewidth=0.6, label="fits to sample data sets")
    ax.plot(sample_fits.x, sample_fits.target, color=BLUE, linewidth=2.2, label="target $f$")
    plotted_values = [sample_fits.target, *_draw_mean_hypothesis(ax, sample_fits, result)]
    _set_y_limits(ax, np.concatenate(plotted_values))
    summary = ", ".join(f"{name} {_format_component(result, name)}" for name in ("bias", "variance"))
    ax.set(xlabel="$x$", ylabel="$y$", xlim=(sample_fits.x[0], sample_fits.x[-1]))
    return _add_legend_and_title(
        ax, f"{_format_display_name(model)} on {n} points of {_format_display_name(target)}\n{summary}"
    )


def _draw_mean_hypothesis(ax: Axes, sample_fits: SampleFits, result: Decomposition) -> list[Any]:
    """Draw the mean hypothesis of `result` and its standard deviation band, where they exist.

    Return the arrays of y values that the axis limits should cover.
    """
    if not result.mean_at:
        return []
    mean = result.mean_at(sample_fits.x)
    ax.plot(sample_fits.x, mean, color=ORANGE, linewidth=2.2, label=r"mean hypothesis $\bar{g}$")
    if not result.variance_at or not math.isfinite(result.variance):
        return [mean]
    standard_deviation = np.sqrt(np.maximum(result.variance_at(sample_fits.x), 0))
    band = mean - standard_deviation, mean + standard_deviation
    ax.fill_between(
        sample_fits.x, *band, color=ORANGE, alpha=0.18, linewidth=0, label=r"$\bar{g} \pm \sqrt{\mathrm{var}(x)}$"
    )
    return list(band)


def _set_y_limits(ax: Axes, values: Any) -> None:
    """Fit the y-axis to percentiles 1 to 99 of numeric `values`, so that no outlier or pole sets the scale."""
    if values.dtype.kind in "iuf":
        low, high = np.percentile(values[np.isfinite(values)], [1, 99])
        margin = 0.3 * (high - low) or 1
        ax.set_ylim(low - margin, high + margin)


def plot_learning_curve(target: Any, model: Any, n: Iterable[Any], *, ax: Axes | None = None, **options: Any) -> Axes:
    """Plot the expected E_in and E_out of `model` on `target` against the sample sizes `n`, and return the axes."""
    sizes = [int(size) for size in _parse_axis_values("n", n, COUNT)]
    results = [decompose_for_plot(target, model, size, **options) for size in sizes]
    ax = ax or create_axes()
    _draw_component(ax, sizes, results, "expected_error", r"$E_\mathrm{out}$", ORANGE)
    in_sample_errors = [result.in_sample_error for result in results]
    ax.plot(sizes, in_sample_errors, "o-", markersize=4, color=BLUE, label=r"$E_\mathrm{in}$")
    bias_plus_noise = [result.bias + result.noise for result in results]
    ax.plot(sizes, bias_plus_noise, "--", color=GREY, label="bias + noise")
    if sizes[-1] > 30 * sizes[0]:
        ax.set_xscale("log")
    else:
        ax.xaxis.set_major_locator(MaxNLocator(integer=True))
    errors = [result.expected_error for result in results if math.isfinite(result.expected_error)]
    y_limit = 1.15 * min(max(errors), 8 * np.median(errors)) if errors else None
    ax.set(xlabel="$n$", ylabel="expected error", ylim=(0, 1 if y_limit == 0 else y_limit))
    return _add_legend_and_title(ax, f"Learning {_format_display_name(target)} with {_format_display_name(model)}")


def plot_bias_variance(
    target: Any,
    n: Any,
    *,
    degrees: Iterable[Any] | None = None,
    model: Any = None,
    ridges: Iterable[Any] | None = None,
    ax: Axes | None = None,
    **options: Any,
) -> Axes:
    """Return axes with bias, variance and expected error against polynomial `degrees` or the `ridges` of `model`."""
    ax = ax or create_axes()
    if degrees is not None and model is None and ridges is None:
        x_values = _parse_axis_values("degrees", degrees, NATURAL)
        results = [decompose_for_plot(target, f"poly:{degree}", n, **options) for degree in x_values]
        ax.set_xlabel("degree of the polynomial")
        ax.xaxis.set_major_locator(MaxNLocator(integer=True))
    elif degrees is None and model is not None and ridges is not None:
        x_values = _parse_axis_values("ridges", ridges, POSITIVE)
        results = [decompose_for_plot(target, model, n, **options | {"ridge": ridge}) for ridge in x_values]
        ax.set(xlabel=r"ridge penalty $\lambda$", xscale="log")
    else:
        raise InputError("pass either degrees, or both model and ridges")
    for name, color in (("bias", BLUE), ("variance", ORANGE), ("expected_error", BLACK)):
        _draw_component(ax, [float(x) for x in x_values], results, name, name.replace("_", " "), color)
    if results[0].noise:
        ax.axhline(results[0].noise, linestyle="--", color=GREY, label="noise")
    values = np.array([(result.bias, result.variance) for result in results])
    if (values == 0).any():  # A logarithmic axis cannot show 0.
        ax.set_yscale("symlog", linthresh=values[values > 0].min(initial=1))
    elif np.isfinite(values).any():
        ax.set_yscale("log")
    model_name = "Polynomials" if model is None else _format_display_name(model)
    return _add_legend_and_title(ax, f"{model_name} on {n} points of {_format_display_name(target)}")


def _parse_axis_values(name: str, values: Iterable[Any], domain: Domain) -> list[Any]:
    """Return the distinct numbers in the list argument `name`, sorted. Each of `values` must be in `domain`."""
    is_list = isinstance(values, Iterable) and not isinstance(values, str)
    numbers = list(islice(values, MAX_POINT_COUNT + 1)) if is_list else []
    if not 1 <= len(numbers) <= MAX_POINT_COUNT:
        raise InputError(f"{name} must be a list of 1 to {MAX_POINT_COUNT} values")
    return sorted({parse_scalar_argument(name, value, domain) for value in numbers})


def _draw_component(
    ax: Axes, x_values: Sequence[float], results: list[Decomposition], name: str, label: str, color: str
) -> None:
    """Draw the component `name` of `results` against `x_values`, with hollow markers for unconverged values.

    A non-finite expected error is marked on the top edge.
    """
    estimates = [result.reported_values[name] for result in results]
    x, values = np.array(x_values), np.array([estimate.value for estimate in estimates], dtype=float)
    ax.plot(x, np.where(np.isfinite(values), values, np.nan), "o-", markersize=4, color=color, label=label)
    if (is_unconverged := np.isfinite(values) & [not estimate.converged for estimate in estimates]).any():
        ax.plot(
            x[is_unconverged], values[is_unconverged], "o", color=color, markerfacecolor="white", label="not converged"
        )
    top_edge_style: dict[str, Any] = {"transform": ax.get_xaxis_transform(), "clip_on": False, "color": color}
    for is_off_scale, marker, face_color, marker_label in (
        (np.isinf(values), "^", color, "infinite"),
        (np.isnan(values), "o", "white", "not converged"),
    ):
        if name == "expected_error" and is_off_scale.any():
            ax.plot(
                x[is_off_scale],
                np.ones(is_off_scale.sum()),
                marker,
                markerfacecolor=face_color,
                label=marker_label,
                **top_edge_style,
            )


def _add_legend_and_title(ax: Axes, title: str) -> Axes:
    """Return `ax` with `title`, and a legend below it that lists each label once."""
    handles, labels = ax.get_legend_handles_labels()
    handles_by_label = dict(zip(labels, handles, strict=True))
    legend_style: dict[str, Any] = {"loc": "upper center", "bbox_to_anchor": (0.5, -0.15), "frameon": False}
    ax.legend(
        handles_by_label.values(),
        handles_by_label.keys(),
        ncols=min(len(handles_by_label), 4),
        fontsize="small",
        **legend_style,
    )
    ax.set_title(title, parse_math=False, fontsize="medium", pad=10)
    return ax


def _format_component(result: Decomposition, name: str) -> str:
    """Return the component `name` of `result` with at most 4 digits, prefixed by "about" if it has not converged."""
    estimate = result.reported_values[name]
    if not math.isfinite(estimate.value):
        return "infinite" if math.isinf(estimate.value) else estimate.text
    text = min(estimate.text, f"{float(estimate.value):.4g}", key=len)
    return text if estimate.converged else f"about {text}"


def _format_display_name(target_or_model: Any) -> str:
    """Return a plain-text name of at most 32 characters for a formula, function or estimator."""
    if (
        isinstance(target_or_model, str) and "\\" in target_or_model
    ):  # Display LaTeX input as the parsed expression, in plain text.
        target_or_model = parse_expression_in_x("formula", target_or_model)
    text = (
        type(target_or_model).__name__
        if is_estimator(target_or_model)
        else getattr(target_or_model, "__name__", str(target_or_model))
    )
    return text if len(text) <= 32 else text[:29] + "..."
