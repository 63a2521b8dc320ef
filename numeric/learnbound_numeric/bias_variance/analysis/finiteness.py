"""Which moments of the fit exist. This is determined before integration, since no finite sum can show it.

Every arc gives a moment that is infinite. Two arguments show that a moment is finite:

- Whatever the basis, a nearly singular data set has n - p + 1 points at which the hypothesis through the other p - 1
  nearly vanishes. If no hypothesis has a zero of order above K, all moments below (n - p + 1)/K are finite.
- If the basis is like the powers of some t(x), the fit is a weighted mean of divided differences in t. It then grows
  fastest along one of the arcs of `strata`, so what is finite along all of them is finite.

A moment that neither bound covers is undecided.
"""

import math
from dataclasses import dataclass, replace
from functools import lru_cache, partial
from itertools import chain, islice, pairwise

import sympy as sp

from learnbound_derivations.errors import InputError
from learnbound_derivations.intervals import use_precision
from learnbound_numeric.bias_variance.analysis.arcs import (
    MAX_DEPTH,
    Arc,
    Cluster,
    Exponent,
    GrowthMeasurementError,
    compute_required_depth,
    measure_fit_growth,
)
from learnbound_numeric.bias_variance.analysis.singularities import (
    SingularityAnalysis,
    analyse_singularities,
    are_rows_dependent,
    generate_generic_points,
)
from learnbound_numeric.bias_variance.analysis.strata import Strata
from learnbound_numeric.bias_variance.analysis.zeros import BITS, ZeroIsolationError
from learnbound_numeric.bias_variance.evaluation import X, evaluate_functions, make_ball_array
from learnbound_numeric.bias_variance.problem import Problem

MAX_ARCS = 4000
MAX_MOMENT_ORDER = 4  # A standard error of the variance needs this moment; no higher one is of interest.
ORDER_TOLERANCE = 1e-9


@dataclass(frozen=True)
class TailBounds:
    """Bounds on a tail index: moments of order below `finite_below` exist, and those from `infinite_from` on do not.

    `cause` describes the data sets that make them infinite.
    """

    finite_below: float = math.inf
    infinite_from: float = math.inf
    cause: str = ""

    def has_moment(self, order: float) -> bool | None:
        """Return whether the moment of `order` is finite, or None if the bounds do not decide it."""
        return (
            False
            if order >= self.infinite_from - ORDER_TOLERANCE
            else True
            if order < self.finite_below - ORDER_TOLERANCE
            else None
        )

    def __and__(self, other: "TailBounds") -> "TailBounds":
        """Return the bounds that hold for the heavier of this tail and `other`."""
        heavier = other if other.infinite_from < self.infinite_from - ORDER_TOLERANCE else self
        return TailBounds(min(self.finite_below, other.finite_below), heavier.infinite_from, heavier.cause)

    @classmethod
    def from_growth(cls, codimension: float, growth: Exponent, subject: str, location: str) -> "TailBounds":
        """Return the bounds for a quantity that grows as r^-`growth` on data sets of probability r^`codimension`.

        `subject` names the quantity and `location` the data sets, for the text of `cause`.
        """
        finite, infinite = (
            codimension / rate if rate > 0 else math.inf for rate in (growth.upper_bound, growth.lower_bound)
        )
        rates = f"grows as r^-{growth.value:.3g} on data sets of probability r^{codimension:.3g}"
        return cls(finite, infinite, f"where {location}, {subject} {rates}")


@dataclass(frozen=True)
class ProblemTails:
    """The tail bounds of a problem's target, and of the fits to its signal and its noise."""

    target: TailBounds
    signal: TailBounds  # Of the fit to the target without noise
    noise: TailBounds  # Of the fit to noise alone, whether there is any or not
    has_fast_varying_tails: bool = False  # Whether the far tails of a normal distribution matter to the fit


def analyse_problem_singularities(problem: Problem) -> SingularityAnalysis:
    """Return the cached singularity analysis of the basis and the target of `problem`."""
    return analyse_singularities(problem.basis, problem.columns[-1], problem.inputs, problem.is_polynomial)


def compute_tail_bounds(problem: Problem) -> ProblemTails:
    """Return which moments exist for the target and the fit of `problem`.

    Raises InputError if the fit is not unique, or the formulas cannot be analysed.
    """
    strata = _get_strata(analyse_problem_singularities(problem))
    with use_precision(BITS):
        _require_unique_fit(strata.analysis, problem)
        try:
            target = _compute_target_tail(strata)
        except GrowthMeasurementError:
            raise InputError("the formulas grow or vanish too fast somewhere to be analysed") from None
        if problem.ridge:
            return _compute_penalised_tails(strata, problem.n, target)
        tails = _compute_unpenalised_tails(strata, problem, target)
        return replace(tails, signal=TailBounds()) if strata.analysis.is_target_in_span else tails


_get_strata = lru_cache(maxsize=64)(Strata)


def _require_unique_fit(analysis: SingularityAnalysis, problem: Problem) -> None:
    """Raise InputError if the basis of `problem` is dependent everywhere, or without a ridge on an interval."""
    basis, p = analysis.basis, analysis.p
    if are_rows_dependent(lambda: evaluate_functions(basis, analysis.generate_samples(analysis.basis_breakpoints, p))):
        raise InputError(f"the terms of the model {problem.model} are linearly dependent; drop a parameter")
    if problem.ridge or not analysis.basis_breakpoints:
        return
    for low, high in pairwise(analysis.build_partition(analysis.basis_breakpoints)):
        if are_rows_dependent(partial(evaluate_functions, basis, generate_generic_points(low, high, p))):
            raise InputError(
                f"the fit is not unique when all points fall between {float(low):.4g} and {float(high):.4g}, "
                "where the terms of the model are linearly dependent; add a ridge penalty"
            )


def _compute_target_tail(strata: Strata) -> TailBounds:
    """Return the tail bounds of the target at the poles in `strata`.

    Raises InputError if the basis has no finite mean square.
    """
    tail = TailBounds()
    for site, (basis, target) in strata.growth_by_site.items():
        if basis.upper_bound >= 0.5:
            raise InputError(f"the model grows too fast near x = {site} to have a finite mean square")
        tail &= TailBounds.from_growth(1, target, "the target", f"x is near {site}")
    return tail


def _compute_penalised_tails(strata: Strata, n: int, target: TailBounds) -> ProblemTails:
    """Return the tail bounds of a ridge fit to `n` points, given those of the `target`.

    A penalised fit is at most a constant times the labels.
    """
    signal = TailBounds(finite_below=target.finite_below)
    for site, (_, pole) in strata.growth_by_site.items():
        if pole.upper_bound > 0:
            arc = Arc((Cluster(site, 1),), n - 1, f"a point is near x = {site}")
            signal &= TailBounds.from_growth(
                1, measure_fit_growth(strata.analysis, arc, True)[0], "the fit", arc.description
            )
    return ProblemTails(target, signal, TailBounds())


def _compute_unpenalised_tails(strata: Strata, problem: Problem, target: TailBounds) -> ProblemTails:
    """Return the tail bounds of the fit for `problem` without a ridge, given those of the `target`."""
    analysis, n = strata.analysis, problem.n
    has_fast_varying_tails = strata.has_fast_varying_tails(*analysis.basis)
    try:
        order = max([problem.p - 1, *(strata.compute_max_zero_order(site).upper_bound for site in strata.sites)])
    except (ZeroIsolationError, GrowthMeasurementError):
        return ProblemTails(target, TailBounds(finite_below=0), TailBounds(finite_below=0), has_fast_varying_tails)
    bound = (n - problem.p + 1) / order if order > 0 else math.inf
    signal_bound = (
        1 / (1 / bound + 1 / target.finite_below) if min(bound, target.finite_below) < math.inf else math.inf
    )  # Hoelder's inequality
    if signal_bound > MAX_MOMENT_ORDER + ORDER_TOLERANCE:
        return ProblemTails(
            target, TailBounds(finite_below=signal_bound), TailBounds(finite_below=bound), has_fast_varying_tails
        )
    signal, noise, is_complete = _compute_tails_along_arcs(strata, n)
    is_complete = (
        is_complete
        and not (has_fast_varying_tails and problem.p > 1)
        and not _has_infinite_oscillation(strata, *analysis.basis)
    )
    is_deep_enough = compute_required_depth(analysis) <= MAX_DEPTH or (analysis.is_polynomial and analysis.is_entire)
    is_signal_complete = is_complete and not _has_infinite_oscillation(strata, analysis.target) and is_deep_enough
    return ProblemTails(
        target,
        TailBounds(
            max(signal.finite_below if is_signal_complete else 0, signal_bound), signal.infinite_from, signal.cause
        ),
        TailBounds(max(noise.finite_below if is_complete else 0, bound), noise.infinite_from, noise.cause),
        has_fast_varying_tails,
    )


def _compute_tails_along_arcs(strata: Strata, n: int) -> tuple[TailBounds, TailBounds, bool]:
    """Return the heaviest signal and noise tails over the arcs of `n` points, and whether those arcs are exhaustive."""
    signal, noise, is_complete = TailBounds(), TailBounds(), True
    try:
        # A point where all hypotheses vanish does not constrain the fit, so omitted points are likeliest there.
        common_order = max([0, *map(strata.compute_common_zero_order, strata.sites)])
        arcs = strata.generate_arcs(n)
        if common_order > 0.1 and n > strata.p:
            arcs = chain(arcs, strata.generate_arcs(strata.p))
        for arc in islice(arcs, MAX_ARCS):
            try:
                growths = measure_fit_growth(strata.analysis, arc)
            except GrowthMeasurementError:
                is_complete = False
                continue
            omitted_count = n - arc.free_count - sum(cluster.count for cluster in arc.clusters)
            codimension = arc.codimension + (
                omitted_count * max(0, growths[1].value) / common_order if omitted_count else 0
            )
            location = arc.description
            if omitted_count:
                location += " and the model nearly vanishes at the others"
            signal &= TailBounds.from_growth(codimension, growths[0], "the fit", location)
            noise &= TailBounds.from_growth(codimension, growths[1], "the fit to the noise", location)
            if signal.has_moment(1) is False and noise.has_moment(1) is False:
                return signal, noise, False
        return signal, noise, is_complete and next(arcs, None) is None and strata.analysis.is_chebyshev_like
    except (ZeroIsolationError, GrowthMeasurementError):
        return signal, noise, False


def _has_infinite_oscillation(strata: Strata, *functions: sp.Expr) -> bool:
    """Return whether one of `functions` oscillates infinitely often near a site of `strata`, as sin(1/x) does.

    Such a function has no single growth rate.
    """
    angles = [node.args[0] for node in sp.Tuple(*functions).atoms(sp.sin, sp.cos, sp.tan) if node.has(X)]
    for site in strata.sites:
        if angles and site.x is not None:
            points = site.generate_points(strata.analysis, BITS // 4, make_ball_array([1, 2.0**-200]))
            if not all(abs(second - first) < 1 for first, second in evaluate_functions(angles, points)):
                return True
    return False
