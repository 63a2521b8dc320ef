"""Classification of the terms of the decomposition as infinite, undefined or undecided, with notes for the user."""

from dataclasses import dataclass

from learnbound_numeric.bias_variance.analysis.finiteness import ProblemTails
from learnbound_numeric.bias_variance.problem import Problem
from learnbound_numeric.bias_variance.result import INFINITE, UNDECIDED, UNDEFINED, ReportedValue


@dataclass(frozen=True)
class FinitenessVerdict:
    """The terms that are infinite, undefined or undecided, and `notes` that give the causes."""

    reported_values: dict[str, ReportedValue]
    notes: tuple[str, ...]
    has_mean: bool
    has_fourth_moment: bool  # Of the fit. A sampled variance has a standard error only if this holds.


def classify_terms(problem: Problem, tails: ProblemTails) -> FinitenessVerdict:
    """Return which terms of `problem` are infinite, undefined or undecided, according to the bounds in `tails`."""
    fit = tails.signal & tails.noise if problem.noise else tails.signal
    reported_values, notes = {}, []
    if fit.has_moment(1) is False:
        reported_values = {"bias": UNDEFINED, "variance": UNDEFINED}
        notes.append(f"The mean hypothesis does not exist, and the expected error is infinite: {fit.cause}.")
    elif fit.has_moment(1) is None:
        reported_values = {"bias": UNDECIDED, "variance": UNDECIDED}
        notes.append("Not converged: cannot tell whether the mean hypothesis exists.")
        if fit.has_moment(2) is False:
            notes.append(f"The expected error is infinite either way: {fit.cause}.")
    else:
        for name, tail in (("bias", tails.target), ("variance", fit)):
            if tail.has_moment(2) is False:
                reported_values[name] = INFINITE
                notes.append(f"The {name} is infinite: {tail.cause}.")
            elif tail.has_moment(2) is None:
                reported_values[name] = UNDECIDED
                notes.append(f"Not converged: cannot tell whether the {name} is finite.")
    if reported_values:
        reported_values["expected_error"] = INFINITE if (fit & tails.target).has_moment(2) is False else UNDECIDED
    return FinitenessVerdict(reported_values, tuple(notes), bool(fit.has_moment(1)), bool(fit.has_moment(4)))
