"""Plots of bounds and growth functions. Each function draws on `ax` or on new axes, and returns them."""

import math
from collections.abc import Sequence
from contextlib import nullcontext, suppress
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import FuncFormatter, MaxNLocator

from learnbound.api import bounds as bounds_api
from learnbound.api import observations
from learnbound.api.comparison import GROWTH_KEYWORDS, select_applicable_bounds
from learnbound.formatting.canvas import create_axes
from learnbound.formatting.charts import GUIDE_LINE_STYLE, MAX_AXIS_VALUE, label_axes, to_axis_values
from learnbound_derivations.catalogue import symbols
from learnbound_derivations.catalogue.bounds import Bound
from learnbound_derivations.catalogue.growth import GROWTH_FORMULAS
from learnbound_derivations.errors import InputError
from learnbound_derivations.expressions.domains import COUNT, OPEN_UNIT
from learnbound_numeric.compiler.formula import UndefinedFormulaError
from learnbound_numeric.inputs.arguments import bind_arguments, get_parameter_keyword
from learnbound_numeric.inputs.number_parser import format_exact_number, truncate_middle
from learnbound_numeric.inputs.values import get_point_at, parse_scalar_argument
from learnbound_numeric.solvers.sample_size_search import SampleSizeSearch

GRID_POINT_COUNT = 300  # For each of the linear and the logarithmic grid
GROWTH_LABELS = {"sauer": r"$\sum_{i \leq d} \binom{n}{i}$", "poly": "$n^d + 1$", "exp": "$(en/d)^d$", "power": "$n^d$"}


def plot_delta(
    bounds: bounds_api.BoundOrName | Sequence[bounds_api.BoundOrName] = (),
    *,
    n: object = None,
    delta: object = 0.05,
    ax: Axes | None = None,
    **parameters: Any,
) -> Axes:
    """Plot the failure probability against n at one `epsilon`, with the n at which each bound reaches `delta`.

    Return the axes. `bounds` defaults to all applicable bounds. `n` is the maximum sample size, or a list that spans
    the range.
    """
    parameters = {name: value for name, value in parameters.items() if value is not None}
    observations.require_scalars(parameters)
    target_delta = parse_scalar_argument("delta", delta, OPEN_UNIT)
    if isinstance(bounds, str | Bound):
        names: Sequence[bounds_api.BoundOrName] = [bounds]
    else:
        class_parameters = {name: value for name, value in parameters.items() if name != "epsilon"}
        names = bounds or [bound.name for bound in select_applicable_bounds(class_parameters)]
    keywords_by_bound = _select_keywords_per_bound(names, parameters)
    crossings = {}
    for name, keywords in keywords_by_bound.items():
        with nullcontext() if n is None else suppress(InputError):  # With an explicit n, no crossing is required.
            crossings[name] = bounds_api.sample_size(name, delta=target_delta, **keywords)
    sizes = _build_size_grid(n, 1, 3 * max(crossings.values(), default=1))
    sizes = sorted({*sizes, *(size for size in crossings.values() if sizes[0] <= size <= sizes[-1])})
    axes, log_target = ax or create_axes(), math.log10(target_delta.numerator) - math.log10(target_delta.denominator)
    for name, keywords in keywords_by_bound.items():
        label = bounds_api.resolve_bound(name).bound.name.replace("$", r"\$").lstrip("_")
        if name in crossings:
            label += f": $n$ = {_format_sample_size(crossings[name])}"
        axes.plot(to_axis_values("n", sizes), _compute_log_deltas(name, sizes, keywords) / math.log(10), label=label)
    axes.axhline(
        log_target, label=rf"$\delta$ = {truncate_middle(format_exact_number(target_delta))}", **GUIDE_LINE_STYLE
    )
    axes.set_xscale("log" if sizes[-1] > 20 * sizes[0] else "linear")
    if n is None:  # After its crossing, a curve decreases so fast that it would dominate the y range.
        y_max = max(np.nanmax(line.get_ydata()) for line in axes.lines)
        axes.set_ylim(log_target - max(2, (y_max - log_target) / 3), y_max + max(0.5, (y_max - log_target) / 20))
    _label_powers_of_ten(axes)
    title = ", ".join(
        f"{name} = {truncate_middle(str(value))}" for name, value in parameters.items() if name != "growth"
    )
    if any(bounds_api.resolve_bound(name).growth for name in names):
        title += f", {observations.format_growth_label(bounds_api.resolve_growth(parameters.get('growth')).growth)}"
    return label_axes(axes, title, "sample size $n$", r"bound $\delta$ on the failure probability")


def _compute_log_deltas(bound: bounds_api.BoundOrName, sizes: Sequence[int], keywords: dict[str, Any]) -> Any:
    """Return ln delta for each of the ascending `sizes`, with NaN outside the domain of `bound`."""
    compiled = bounds_api.resolve_bound(bound, keywords.get("growth"), keywords.get("one_sided", False))
    parameters = {name: value for name, value in keywords.items() if name not in ("growth", "one_sided")}
    point = get_point_at(
        bind_arguments(compiled.name, compiled.get_input_parameters(symbols.N), {**parameters, "delta": 0.5})
    )
    domain_end = SampleSizeSearch(compiled.criterion, point).find_domain_end() or MAX_AXIS_VALUE
    values, sizes_in_domain = np.full(len(sizes), np.nan), [size for size in sizes if size <= domain_end]
    try:
        values[: len(sizes_in_domain)] = bounds_api.log_delta(bound, n=sizes_in_domain, **keywords)
    except UndefinedFormulaError:
        for index, size in enumerate(sizes_in_domain):
            with suppress(UndefinedFormulaError):
                values[index] = bounds_api.log_delta(bound, n=size, **keywords)
    if np.isnan(values).all():
        raise UndefinedFormulaError(f"{compiled.name} is undefined for every n in the plot")
    return values


def _select_keywords_per_bound(
    names: Sequence[bounds_api.BoundOrName], parameters: dict[str, Any]
) -> dict[bounds_api.BoundOrName, dict[str, Any]]:
    """Return the validated `parameters` for each bound in `names`, without those that only the other bounds accept."""
    accepted_by_bound = {}
    for name in names:
        bound = bounds_api.resolve_bound(name)
        accepted_by_bound[name] = set(map(get_parameter_keyword, bound.parameters))
        if bound.growth is not None:
            accepted_by_bound[name].update(GROWTH_KEYWORDS)
    keywords_by_bound = {}
    for name, accepted in accepted_by_bound.items():
        excluded = set().union(*accepted_by_bound.values()) - accepted
        keywords_by_bound[name] = {keyword: value for keyword, value in parameters.items() if keyword not in excluded}
        with suppress(UndefinedFormulaError):
            bounds_api.log_delta(name, n=1, **keywords_by_bound[name])
    return keywords_by_bound


def plot_growth(*, growth: Any = None, n: object = None, ax: Axes | None = None, **parameters: Any) -> Axes:
    """Plot the growth function bounds for VC dimension `d`, or for the class `growth` with its exact values.

    Return the axes. `n` is the maximum number of points, or a list that spans the range.
    """
    observations.require_scalars(parameters)
    compiled = bounds_api.resolve_growth(growth)
    definition = compiled.growth
    point = get_point_at(bind_arguments(compiled.name, compiled.parameters, {"n": 1, **parameters}))
    d = int(point[symbols.d]) if definition.needs_d else definition.vc_dimension
    sizes, axes = _build_size_grid(n, 1, max(20, 6 * (d or 0))), ax or create_axes()
    x_values = to_axis_values("n", sizes)
    for name in GROWTH_FORMULAS if d is not None else ():
        log_values = bounds_api.log_growth(n=sizes, d=d, growth=name) / math.log(10)
        label = f"{name}: {GROWTH_LABELS[name]}"
        if GROWTH_FORMULAS[name].is_bound:
            axes.plot(x_values, log_values, "-", label=label)
        else:
            axes.plot(x_values, log_values, "--", label=f"{label}, not a bound")
    if not definition.needs_d:
        log_values = bounds_api.log_growth(n=sizes, growth=definition) / math.log(10)
        axes.plot(
            x_values,
            log_values,
            "ko",
            markersize=3.5,
            markevery=1 + len(sizes) // 60,
            label=f"{definition.name}, exact",
        )
    axes.set_ylim(axes.get_ylim())  # Freeze the y range, so that 2^n does not extend it.
    axes.plot(x_values, x_values * math.log10(2), label="$2^n$: every dichotomy", **GUIDE_LINE_STYLE)
    if sizes[-1] > 1000 * max(sizes[0], d or 0):
        axes.set_xscale("log")
    else:
        axes.xaxis.set_major_locator(MaxNLocator(integer=True))
    _label_powers_of_ten(axes)
    title = "VC dimension " + ("infinite" if d is None else truncate_middle(format_exact_number(d)))
    return label_axes(axes, title, "points $n$", r"dichotomies $m_\mathcal{H}(n)$")


def _build_size_grid(n: object, low: int, high: int) -> list[int]:
    """Return sorted integers from `low` to `high` that are dense on both a linear and a logarithmic axis.

    A single `n` overrides `high`; a list `n` overrides both limits.
    """
    if n is not None:
        endpoints = [int(endpoint) for endpoint in observations.parse_number_list("n", n, COUNT)]
        low, high = min(endpoints) if len(endpoints) > 1 else low, max(endpoints)
    if low == high:
        raise InputError("n must span more than one sample size")
    first, last = to_axis_values("n", [low, high])
    grid = (*np.linspace(first, last, GRID_POINT_COUNT), *np.geomspace(first, last, GRID_POINT_COUNT))
    return sorted({min(max(round(size), low), high) for size in grid})


def _format_sample_size(size: int) -> str:
    """Return `size` for a legend: in full below 10^12, otherwise with 4 significant digits."""
    if size < 10**12:
        return f"{size:,}"
    if size <= MAX_AXIS_VALUE:
        return f"{size:.4g}"
    return f"over {format_exact_number(MAX_AXIS_VALUE)}"


def _label_powers_of_ten(axes: Axes) -> None:
    """Label each y tick k as 10^k. The plotted values are logarithms, because the values may exceed the float range."""
    axes.yaxis.set_major_locator(MaxNLocator(integer=True))
    axes.yaxis.set_major_formatter(FuncFormatter(lambda exponent, _: f"$10^{{{exponent + 0:.10g}}}$"))
