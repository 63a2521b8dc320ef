"""Detection of heavy tails, which invalidate standard errors and can make an infinite term look finite."""

import math
from collections.abc import Iterable, Mapping
from dataclasses import replace

import numpy as np

from learnbound_numeric.bias_variance.analysis.verdict import FinitenessVerdict
from learnbound_numeric.bias_variance.evaluation import Array
from learnbound_numeric.bias_variance.result import UNDECIDED, ReportedValue

VARIANCE_TERMS = ("variance", "expected_error")
# Tail indices of the rounds' spreads. Below 2 they have no variance, below 1 no mean, and below 1/2 the fit has no
# mean. Their estimates have an error of about 15%.
HEAVY_TAIL_INDEX, INFINITE_VARIANCE_INDEX, UNDEFINED_MEAN_INDEX = 1.6, 1.3, 0.7
HEAVY_TAIL_NOTE = "Not converged: rare data sets weigh too much for a standard error."


def build_undecided_verdict(cause: str, has_mean: bool) -> FinitenessVerdict:
    """Return a verdict that leaves the variance terms undecided because of `cause`, and the bias unless `has_mean`."""
    names = VARIANCE_TERMS if has_mean else ("bias", *VARIANCE_TERMS)
    return FinitenessVerdict(
        dict.fromkeys(names, UNDECIDED), (f"Not converged: {cause}.",), has_mean, has_fourth_moment=False
    )


def apply_tail_checks(
    reported_values: dict[str, ReportedValue], spreads: Array, verdict: FinitenessVerdict | None
) -> tuple[dict[str, ReportedValue], tuple[str, ...]]:
    """Return `reported_values` with unreliable terms replaced or marked as not converged, and notes on the causes.

    `verdict` is the result of prior analysis. If it is None, only the tail of `spreads`, one for each round, decides.
    """
    tail_index = _estimate_tail_index(spreads)
    if verdict is None and tail_index < INFINITE_VARIANCE_INDEX:
        verdict = build_undecided_verdict(
            "rare data sets weigh so much that the variance may be infinite", tail_index >= UNDEFINED_MEAN_INDEX
        )
    analytic_terms, notes = (verdict.reported_values, verdict.notes) if verdict else ({}, ())
    if not has_heavy_tail(spreads) and (verdict is None or verdict.has_fourth_moment):
        return reported_values | analytic_terms, notes
    affected_names = (
        ("bias", *VARIANCE_TERMS) if tail_index < INFINITE_VARIANCE_INDEX or analytic_terms else VARIANCE_TERMS
    )
    unconverged_names = [name for name in affected_names if name not in analytic_terms]
    return mark_not_converged(reported_values, unconverged_names) | analytic_terms, (
        *notes,
        HEAVY_TAIL_NOTE,
    ) if unconverged_names else notes


def mark_not_converged(reported_values: Mapping[str, ReportedValue], names: Iterable[str]) -> dict[str, ReportedValue]:
    """Return `reported_values` with those in `names` reduced to one digit and no standard error."""
    changes = {
        name: replace(reported_values[name], text=f"{reported_values[name].value:.1g}", error=None, converged=False)
        for name in names
    }
    return {**reported_values, **changes}


def has_heavy_tail(spreads: Array) -> bool:
    """Return whether `spreads`, one for each round, seem to have no variance. About 1% of chi-squared samples do."""
    if _estimate_tail_index(spreads) < HEAVY_TAIL_INDEX:
        return True
    largest = np.sort(spreads)[-(len(spreads) // 10) - 1 :]
    return len(spreads) >= 100 and 0 < 6 * largest[0] < largest[-1] and _estimate_hill_index(largest) < HEAVY_TAIL_INDEX


def _estimate_hill_index(largest: Array) -> float:
    """Return Hill's estimate of the tail index from the `largest` values of a sample, in ascending order."""
    return float(1 / np.log(largest[1:] / largest[0]).mean())


def _estimate_tail_index(spreads: Array) -> float:
    """Return Hill's estimate of the tail index from the largest 5% of `spreads`.

    The result is infinity unless some round is an extreme outlier, since the estimate is otherwise too noisy.
    """
    largest = np.sort(spreads)[-max(10, len(spreads) // 20) - 1 :]
    if (
        len(spreads) < 30
        or not 0 < largest[0] < largest[-1]
        or largest[-1] < min(20, len(spreads) / 3) * spreads.mean()
    ):
        return math.inf
    return _estimate_hill_index(largest)
