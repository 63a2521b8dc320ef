"""The test points of a simulation: a stratified importance sample that is dense wherever the target is irregular.

With n training points, the whole error of a local estimator can lie within 1/n of a jump. Evenly spread test points
miss that interval, and so does their standard error. Cells are intervals of the quantile u in (0, 1).
"""

from collections.abc import Callable

import numpy as np

from learnbound_numeric.bias_variance.estimators.losses import MAX_TABLE_SIZE, LabelEncoder
from learnbound_numeric.bias_variance.evaluation import Array

GROUP_COUNT = 32  # Independent replicates, each with one point in every stratum
INITIAL_CELL_COUNT = 64
MAX_STRATUM_COUNT = 256
MAX_SPLIT_COUNT = 1024  # At one level
PROBE_OFFSETS = (np.arange(384) + 2**-0.5) / 384  # Irrational, to avoid poles at round numbers
MAX_RESIDUAL_RATIO = 0.1  # Of a quartic fit to a linear fit, on a cell where the target is smooth


def draw_quantiles(edges: Array, n: int, rounds: int, rng: np.random.Generator) -> tuple[Array, Array]:
    """Return the quantiles of GROUP_COUNT consecutive groups of test points, and their importance weights.

    Each cell between `edges` is a stratum. If there are too many for `rounds` rounds, neighbours share one, and cells
    far narrower than 1/`n` get fewer points.
    """
    widths = np.diff(edges)
    max_count = max(INITIAL_CELL_COUNT, MAX_TABLE_SIZE // (GROUP_COUNT * rounds))
    stratum_count = min(len(widths), MAX_STRATUM_COUNT, max_count)
    masses = np.ones(len(widths))
    if stratum_count < len(widths):
        priorities = np.minimum(1, 4 * n * widths) ** 0.25
        masses = widths + 3 * priorities / priorities.sum()
    masses /= masses.sum()
    cumulative = np.append(0, np.cumsum(masses))
    levels = ((np.arange(stratum_count) + rng.random((GROUP_COUNT, stratum_count))) / stratum_count).ravel()
    cells = np.searchsorted(cumulative[1:-1], levels, side="right")
    return np.interp(levels, cumulative, edges).clip(2.0**-53, 1 - 2.0**-53), (widths / masses)[cells]


def refine_mesh(
    get_labels: Callable[[Array], Array], singularities: Array, n: int, tail: float, min_width: float
) -> Array:
    """Return the cell edges after bisecting, level by level, each cell that has an irregularity within one width.

    `get_labels` is the target as a function of the quantile, `singularities` are the sorted quantiles of its known
    jumps, kinks and peaks, and `n` is the training size. Quantiles within `tail` of 0 or 1 are not refined, nor
    are cells of `min_width`.
    """
    width = 1 / INITIAL_CELL_COUNT
    starts = np.arange(INITIAL_CELL_COUNT) * width
    edges = [starts, np.ones(1)]
    scale = np.abs(_probe_target(get_labels, starts, starts + width)).mean()
    while len(starts) and width > min_width:
        lows, highs = np.maximum(starts - width, 0), np.minimum(starts + 2 * width, 1)
        is_split = _find_irregular_columns(_probe_target(get_labels, lows, highs), scale)
        is_split |= np.searchsorted(singularities, lows) < np.searchsorted(singularities, highs, side="right")
        if width > 1 / n:  # Beyond its outermost training points, an estimator extrapolates.
            is_split |= (starts == 0) | (starts + width == 1)
        is_split &= (starts + width > tail) & (starts < 1 - tail)
        if is_split.sum() > MAX_SPLIT_COUNT:
            break
        width /= 2
        edges.append(starts[is_split] + width)
        starts = np.concatenate([starts[is_split], edges[-1]])
    return np.sort(np.concatenate(edges))


def _probe_target(get_labels: Callable[[Array], Array], lows: Array, highs: Array) -> Array:
    """Return the target as floats, with a column for each interval from `lows` to `highs`."""
    labels = get_labels((lows + np.outer(PROBE_OFFSETS, highs - lows)).clip(2.0**-53, 1 - 2.0**-53).ravel())
    values = labels if labels.dtype.kind in "biuf" else LabelEncoder(labels[:1]).encode_labels(labels)
    table = values.astype(float).reshape(len(PROBE_OFFSETS), -1)
    return np.where(np.isfinite(table), table, 0)  # A probe can equal a pole.


def _find_irregular_columns(values: Array, scale: float) -> Array:
    """Return for each column of `values` whether a quartic fits it little better than a line does.

    A residual that is negligible at `scale` counts as a fit.
    """
    basis = np.linalg.qr(np.vander(2 * PROBE_OFFSETS - 1, 5, increasing=True)).Q
    linear, quartic = (np.abs(values - columns @ (columns.T @ values)).max(0) for columns in (basis[:, :2], basis))
    return np.asarray(quartic > MAX_RESIDUAL_RATIO * linear + 1e-7 * (np.abs(values).max(0) + scale))
