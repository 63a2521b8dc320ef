"""Exact sample sizes: by float64 where it can prove its answer, and by the exact search elsewhere."""

import math
from collections.abc import Mapping
from functools import lru_cache
from typing import Any

import numpy as np

from learnbound_numeric.compiler.blocks import Block, evaluate_in_blocks
from learnbound_numeric.compiler.ranges import Range
from learnbound_numeric.compiler.routine import Columns, Routine, select_elements
from learnbound_numeric.compiler.scalars import FAST_PATH_ERRORS
from learnbound_numeric.inputs.values import Arguments
from learnbound_numeric.solvers.criterion import Criterion, compare_ratio_to_one, estimate_root
from learnbound_numeric.solvers.sample_size_search import SampleSizeSearch

INITIAL_SIZE = 1e9  # Above the local maximum that most bounds have at small N


def compute_sample_size(criterion: Criterion, arguments: Arguments) -> Any:
    """Return the least N such that `criterion` is met at `arguments` for N and every larger size.

    Scalar arguments give an int. Arrays give an int64 array, or an object array if a size is 2^63 or more.
    """
    large_sizes: dict[int, int] = {}

    def write_block(block: Block) -> None:
        """Write the sample sizes of `block` to its output, and those that overflow int64 to `large_sizes`."""
        guesses, is_proved = _solve_in_floats(criterion, block.columns, block.output.size)
        block.output[:] = guesses if is_proved.all() else np.where(is_proved, guesses, 0)
        for index in map(int, np.flatnonzero(~is_proved)):
            n = SampleSizeSearch(criterion, block.get_point(index), float(guesses[index])).find_sample_size()
            if n < 2**63:
                block.output[index] = n
            else:
                large_sizes[block.start + index] = n

    fixed_arguments = {symbol: arguments[symbol] for symbol in criterion.parameters[1:]}
    sizes = evaluate_in_blocks(fixed_arguments, write_block, criterion.test_ratio.temporary_count + 8, np.int64)
    if large_sizes:
        sizes = sizes.astype(object)
        for index, n in large_sizes.items():
            sizes.flat[index] = n
    return sizes if sizes.ndim else sizes.item()


def compute_scalar_sample_size(criterion: Criterion, keywords: Mapping[str, Any]) -> int | None:
    """Return the sample size for `criterion` in Python floats, if `keywords` are scalars of moderate magnitude.

    Return None if they are not, or if float64 cannot prove the result; `compute_sample_size` is then needed.
    """
    if (fixed_values := criterion.read_scalars(keywords)) is None:
        return None
    try:
        n, previous_n, is_crossing = _estimate_crossing(criterion, criterion.test_ratio.scalar_routine, fixed_values)
    except FAST_PATH_ERRORS:
        return None
    box = (_widen_range(previous_n, math.inf), *(_widen_range(x, x) for x in fixed_values))
    return int(n) if is_crossing and _is_nonincreasing_in_box(criterion, *box) else None


def _estimate_crossing(
    criterion: Criterion, ratio: Routine, fixed_columns: Columns, start: Any = INITIAL_SIZE, slope: Any = 1.0
) -> tuple[Any, Any, Any]:
    """Return estimates of N, their predecessors, and a mask of where N is proved to meet `criterion` and N - 1 not.

    `ratio` is the criterion's array or scalar routine. `start` and `slope` initialize the secant method.
    """
    xp = ratio.library.np
    n = xp.fabs(xp.ceil(estimate_root(ratio, fixed_columns, start, 1.0, slope, tolerance=1e-12)))
    previous_n = xp.maximum(n - 1, 1.0)
    is_met, _ = compare_ratio_to_one(ratio, [n, *fixed_columns])
    _, fails = compare_ratio_to_one(ratio, [previous_n, *fixed_columns])
    return n, previous_n, is_met & (fails | (n == 1) if criterion.has_positive_denominator else fails) & (n < 2**53)


@np.errstate(all="ignore")
def _estimate_start_and_slope(criterion: Criterion, fixed_columns: Columns) -> tuple[Any, Any]:
    """Return an initial N for `criterion` at `fixed_columns`, and -d ln(ratio)/d ln(N) there.

    Both come from a fit of (a ln N + b)/N, which most ratios follow very closely.
    """
    if not criterion.decays_as_reciprocal:
        return INITIAL_SIZE, 1.0
    low_sample, high_sample = (
        criterion.test_ratio.routine.evaluate_unchecked([np.float64(n), *fixed_columns]) * n
        for n in (INITIAL_SIZE, INITIAL_SIZE**2)
    )
    a = (high_sample - low_sample) / math.log(INITIAL_SIZE)
    u = low_sample / a + np.log(a / INITIAL_SIZE)
    w = u + np.log(u) * (1 + 1 / u)  # The crossing is a w, where w - ln w = u.
    w -= (w - np.log(w) - u) * w / (w - 1)
    is_valid = (a > 0) & (w > 2)
    return np.where(is_valid, a * w, INITIAL_SIZE), np.where(is_valid, 1 - 1 / w, 1.0)


def _solve_in_floats(criterion: Criterion, fixed_columns: Columns, row_count: int) -> tuple[Any, Any]:
    """Return `row_count` estimates of N for `criterion` at `fixed_columns`, and a mask of the proved ones.

    An estimate is proved if it is a crossing beyond which the ratio does not increase.
    """
    n, previous_n, is_crossing = _estimate_crossing(
        criterion, criterion.test_ratio.routine, fixed_columns, *_estimate_start_and_slope(criterion, fixed_columns)
    )
    is_proved = np.atleast_1d(is_crossing)
    if is_proved.any():
        _clear_unproved_rows(criterion, [previous_n, *fixed_columns], is_proved)
    return np.broadcast_to(n, row_count), np.broadcast_to(is_proved, row_count)


def _clear_unproved_rows(criterion: Criterion, columns: Columns, is_proved: Any) -> None:
    """Clear `is_proved` in each row of `columns` where the ratio is not proved nonincreasing for N >= `columns[0]`."""
    if _is_nonincreasing(criterion, columns):
        return
    indices = np.flatnonzero(is_proved)
    groups = [indices[np.argsort(np.atleast_1d(columns[0])[indices])]]
    while groups:
        indices = groups.pop()
        if not _is_nonincreasing(criterion, select_elements(columns, indices)):
            if indices.size > 1:
                groups += np.array_split(indices, 2)
            else:
                is_proved[indices] = False


def _is_nonincreasing(criterion: Criterion, columns: Columns) -> bool:
    """Return whether the ratio of `criterion` is proved nonincreasing for N >= `columns[0]` in all rows."""
    sizes, *fixed_columns = columns
    box = [_widen_range(np.fmin.reduce(x, axis=None), np.fmax.reduce(x, axis=None)) for x in fixed_columns]
    return _is_nonincreasing_in_box(criterion, _widen_range(np.fmin.reduce(sizes, axis=None), math.inf), *box)


def _widen_range(low: float, high: float) -> Range:
    """Return [`low`, `high`] rounded outward to powers of two, so that many calls share one cache entry."""
    if not 0 < low <= high:
        return Range(float(low), float(high)) if low <= high else Range(-math.inf, math.inf)
    return Range(2.0 ** (math.frexp(low)[1] - 1), 2.0 ** math.frexp(high)[1] if high < 1e300 else math.inf)


@lru_cache(maxsize=4096)
def _is_nonincreasing_in_box(criterion: Criterion, *box: Range) -> bool:
    """Return whether the ratio of `criterion` is proved nonincreasing in N over `box`."""
    domains = (Range.from_domain(symbol.domain) for symbol in criterion.parameters)
    return (
        criterion.enclose_elasticity([box_range & domain for box_range, domain in zip(box, domains, strict=True)]).high
        <= 0
    )
