"""Line charts of computed bounds. Each function draws on `ax` or on new axes, and returns them."""

from collections.abc import Sequence
from fractions import Fraction
from typing import Any, NamedTuple

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import LogLocator, MaxNLocator, NullFormatter
from numpy.typing import NDArray

from learnbound.formatting.canvas import create_axes
from learnbound_derivations.errors import InputError
from learnbound_numeric.inputs.number_parser import format_exact_number, truncate_middle

MAX_AXIS_VALUE = 10**100
MARKERS = "osD^vPX*"
GUIDE_LINE_STYLE: dict[str, Any] = {"color": "0.35", "linewidth": 1, "linestyle": ":"}


class Series(NamedTuple):
    """One line of a chart. A value of None is a gap."""

    label: str
    values: Sequence[float | None]
    line_style: str = "-"


def draw_comparison(
    sizes: Sequence[int], series: Sequence[Series], title: str, y_label: str, has_vacuous_value: bool, ax: Axes | None
) -> Axes:
    """Return axes with each of `series` against the sample `sizes`, on logarithmic scales."""
    axes, order = ax or create_axes(), np.argsort(x := to_axis_values("n", sizes), kind="stable")
    for index, (label, values, line_style) in enumerate(series):
        y = np.array(values, dtype=float)[order]
        marker = MARKERS[index % len(MARKERS)]
        axes.plot(
            x[order], np.where(y < MAX_AXIS_VALUE, y, np.nan), line_style, marker=marker, markersize=4, label=label
        )
    if not any(0 < y < MAX_AXIS_VALUE for line in axes.lines for y in np.asarray(line.get_ydata())):
        raise InputError(
            f"cannot plot these bounds: no value is below the limit of {format_exact_number(MAX_AXIS_VALUE)}"
        )
    if has_vacuous_value:
        axes.axhline(1, label="vacuous from here up", **GUIDE_LINE_STYLE)
    axes.set(xscale="log", yscale="log")
    if 4 < axes.get_ylim()[1] / axes.get_ylim()[0] < 1000:  # Ticks at powers of ten alone would be too sparse.
        axes.yaxis.set(
            major_locator=LogLocator(subs=(1, 2, 5)), major_formatter="{x:g}", minor_formatter=NullFormatter()
        )
    return label_axes(axes, title, "sample size $n$", y_label)


def draw_trade_off(
    vc_dimensions: Sequence[int], series: Sequence[Series], best_d: int, title: str, ax: Axes | None
) -> Axes:
    """Return axes with each of `series` against `vc_dimensions`, and a vertical line at `best_d`."""
    axes, order = ax or create_axes(), np.argsort(x := to_axis_values("d", vc_dimensions))
    for marker, (label, values, line_style) in zip(MARKERS, series, strict=False):
        axes.plot(x[order], np.array(values)[order], line_style, marker=marker, markersize=4, label=label)
    axes.axvline(float(best_d), label=f"best: $d$ = {truncate_middle(format_exact_number(best_d))}", **GUIDE_LINE_STYLE)
    if x.max() > 30 * x.min() > 0:
        axes.set_xscale("log")
    else:
        axes.xaxis.set_major_locator(MaxNLocator(integer=True))
    axes.set_ylim(bottom=0)
    return label_axes(axes, title, "VC dimension $d$", "error")


def to_axis_values(name: str, values: Sequence[int | Fraction]) -> NDArray[np.float64]:
    """Return `values` as floats, or raise `InputError` for the parameter `name` if one exceeds MAX_AXIS_VALUE."""
    if max(values) > MAX_AXIS_VALUE:
        raise InputError(f"{name} is too large to plot: the limit is {format_exact_number(MAX_AXIS_VALUE)}")
    return np.array(values, dtype=float)


def label_axes(axes: Axes, title: str, x_label: str, y_label: str) -> Axes:
    """Return `axes` with `title`, axis labels, a grid and a legend."""
    axes.set(xlabel=x_label, ylabel=y_label)
    axes.set_title(title, parse_math=False, wrap=True)
    axes.grid(alpha=0.3)
    axes.legend(fontsize="small")
    return axes
