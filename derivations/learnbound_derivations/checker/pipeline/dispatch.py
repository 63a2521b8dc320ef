"""Checks one obligation by running the strategies in order of priority."""

import logging
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import partial

from learnbound_derivations import printing
from learnbound_derivations.checker.goals.goal import Goal, UnfoldDepth, build_goals
from learnbound_derivations.checker.goals.rounding import check_rounded_value, is_multidigit_literal
from learnbound_derivations.checker.model.obligation import Obligation
from learnbound_derivations.checker.model.results import CheckResult, Verdict
from learnbound_derivations.checker.model.roles import is_constant_expression, is_reference
from learnbound_derivations.checker.model.unsupported import skip_if_unsupported
from learnbound_derivations.checker.pipeline.undecided import classify_undecided
from learnbound_derivations.checker.prose.flags import ProseFlag
from learnbound_derivations.checker.semantics.calculus import rewrite_as_derivatives
from learnbound_derivations.checker.semantics.display import build_display_term
from learnbound_derivations.checker.semantics.interpretations import generate_interpretations
from learnbound_derivations.checker.strategies.citing.instances import cite_instance
from learnbound_derivations.checker.strategies.citing.lemmas import EVENTS, cite_lemma, detect_misquoted_lemma
from learnbound_derivations.checker.strategies.citing.quotations import check_quoted_bound
from learnbound_derivations.checker.strategies.citing.regression import (
    cite_bias_variance_setting,
    detect_misquoted_decomposition,
)
from learnbound_derivations.checker.strategies.citing.reordering import cite_fubini
from learnbound_derivations.checker.strategies.proving.matrices import prove_by_matrix_expansion
from learnbound_derivations.checker.strategies.proving.rearrangement import prove_consequence
from learnbound_derivations.checker.strategies.refutation.identities import refute_identity
from learnbound_derivations.checker.strategies.refutation.implications import refute_converse, refute_implication
from learnbound_derivations.checker.strategies.refutation.samples import refute_on_small_sample
from learnbound_derivations.checker.strategies.refutation.typos import refute_reversed_inequality, refute_typo
from learnbound_derivations.errors import InputError
from learnbound_derivations.expressions.errors import UnsupportedError
from learnbound_derivations.expressions.terms import RANGE_BINDERS
from learnbound_derivations.parser.syntax import AVERAGES_AND_COVARIANCE

logger = logging.getLogger(__name__)


def check_obligation(obligation: Obligation) -> CheckResult:
    """Return `compute_result(obligation)`, or a result with `is_internal_error` set if that raises an exception."""
    try:
        return compute_result(obligation)
    except Exception as error:
        logger.debug("internal error", exc_info=True)
        return CheckResult(Verdict.UNKNOWN, f"internal error: {type(error).__name__}: {error}", is_internal_error=True)


def compute_result(obligation: Obligation) -> CheckResult:
    """Return the result for `obligation`, which is unknown if its notation is unsupported or exceeds a stated limit."""
    try:
        return _check_interpretations(obligation)
    except (UnsupportedError, InputError) as error:
        logger.debug("skipped the step: %r", error)
        return CheckResult(Verdict.UNKNOWN, str(error) or "its notation is not supported")


def _check_interpretations(obligation: Obligation) -> CheckResult:
    """Return the first result that a strategy gives for the interpretations of `obligation`, or an undecided one."""
    candidates = [
        (rewrite_as_derivatives(interpretation), is_likely)
        for interpretation, is_likely in generate_interpretations(obligation)
    ]
    interpretations, likely_interpretations = (
        [interpretation for interpretation, _ in candidates],
        [interpretation for interpretation, is_likely in candidates if is_likely],
    )
    first = interpretations[0]
    if obligation.sign in ("defines", "defined"):
        return _attach_interpretation(CheckResult(Verdict.ASSUMED, "a definition"), replace(first, sign="eq"))
    return _attach_interpretation(
        next(filter(None, _run_strategies(interpretations, likely_interpretations)), None)
        or classify_undecided(interpretations),
        first,
    )


def _run_strategies(
    interpretations: Sequence[Obligation], likely_interpretations: Sequence[Obligation]
) -> Iterator[CheckResult | None]:
    """Yield the result of each strategy for `interpretations`, or None, in order of priority.

    Proofs use only `likely_interpretations`. A thorough proof search can take seconds to fail, so it runs last.
    """
    first = interpretations[0]
    quotation_result = _run_strategy(check_quoted_bound, interpretations) if first.arrow != "iff" else None
    if first.sign != "eq" and first.statement.has_kind("probability"):  # The kernel is slow to fail on these.
        citation_result = quotation_result or _run_strategy(cite_lemma, interpretations)
        yield (
            citation_result
            if citation_result
            and citation_result.verdict != Verdict.MISQUOTED
            and citation_result.used_theorems[:1] != (EVENTS,)
            else None
        )
    yield _run_strategy(refute_converse, interpretations)
    yield prove_obligation(likely_interpretations)
    yield _run_strategy(refute_implication, interpretations)
    yield quotation_result
    lemma_result = _run_strategy(cite_lemma, interpretations)
    if lemma_result and not first.statement.has_kind(
        *AVERAGES_AND_COVARIANCE, *RANGE_BINDERS, "call", "extreme", "norm"
    ):
        yield prove_obligation(likely_interpretations[:1], thorough=True)  # This is fast without binders.
    yield lemma_result or _run_strategy(cite_bias_variance_setting, likely_interpretations)
    yield _run_strategy(refute_typo, interpretations)
    yield _run_strategy(refute_on_small_sample, interpretations)
    yield _run_strategy(refute_reversed_inequality, interpretations)
    yield _run_strategy(refute_identity, interpretations)
    yield _run_strategy(detect_misquoted_lemma, interpretations) or _run_strategy(
        detect_misquoted_decomposition, interpretations
    )
    yield _run_strategy(cite_instance, interpretations)
    yield prove_obligation(likely_interpretations[:1], thorough=True)


def _run_strategy(
    strategy: Callable[[Sequence[Obligation]], CheckResult | None], interpretations: Sequence[Obligation]
) -> CheckResult | None:
    """Return `strategy(interpretations)`, or None if the strategy meets an unsupported operation."""
    with skip_if_unsupported(strategy.__name__):
        return strategy(interpretations)
    return None


def prove_obligation(likely_interpretations: Sequence[Obligation], thorough: bool = False) -> CheckResult | None:
    """Return the first proof of any of `likely_interpretations`, or None. Only this gives the verdict "proved".

    `thorough` enables the kernel's slow searches.
    """
    strategies: list[Callable[[Obligation], CheckResult | None]] = [partial(prove_identity, thorough=thorough)]
    strategies = strategies if thorough else [cite_fubini, *strategies, prove_by_matrix_expansion]
    strategies.append(partial(prove_consequence, thorough=thorough))
    for strategy in strategies:
        for interpretation in likely_interpretations:
            if result := strategy(interpretation):
                return _attach_interpretation(result, interpretation)
    return None


def prove_identity(obligation: Obligation, thorough: bool) -> CheckResult | None:
    """Return a result if `obligation` follows from definitions and facts, without an earlier step; otherwise None.

    `thorough` enables the kernel's slow searches.
    """
    is_premise = obligation.is_first and ProseFlag.PREMISE in obligation.flags
    if obligation.arrow == "impliedby" or (is_premise and "name" in (obligation.left.kind, obligation.right.kind)):
        return None  # "Suppose N >= 1" asserts nothing.
    is_condition = is_premise and (obligation.sign != "eq" or is_constant_expression(obligation.right))
    candidates = build_goals(obligation)
    for goal in [goal for goal in candidates if goal.is_supported][:1] if thorough else candidates:
        if (
            goal.used_definitions
            and goal.left == goal.right
            and obligation.is_first
            and _is_restated_definition(obligation)
        ):
            return CheckResult(Verdict.ASSUMED, f"repeats {goal.used_definitions[0].origin}")
        if is_condition and goal.used_definitions:
            return None
        with skip_if_unsupported("the proof of an identity"):
            result = goal.find_proof(thorough=thorough) or check_rounded_value(goal)
            if result and not (is_condition and result.used_facts):
                return replace(result, reason=result.reason or "holds wherever it is defined")
    # A numeric result is not a universal statement, and does not match stale values by coincidence.
    if not (thorough or is_premise) and is_multidigit_literal(obligation.right) and not is_reference(obligation.left):
        with skip_if_unsupported("the comparison with a rounded number"):
            return check_rounded_value(Goal(obligation, UnfoldDepth.ALL_VALUES))
    return None


def _is_restated_definition(obligation: Obligation) -> bool:
    return any(
        {definition.head, definition.body} == {obligation.left, obligation.right}
        for definition in obligation.definitions
    )


def _attach_interpretation(result: CheckResult, interpretation: Obligation) -> CheckResult:
    """Return `result` with `interpretation` as its text and LaTeX, unless it already has them."""
    if result.read_as:
        return result
    term = build_display_term(interpretation.exact_statement, interpretation)
    if interpretation.sign != "approx":
        return replace(result, read_as=printing.format_as_text(term), latex=printing.format_as_latex(term))
    text, latex = (
        " ~ ".join(map(printing.format_as_text, term.args)),
        r" \approx ".join(map(printing.format_as_latex, term.args)),
    )
    return replace(result, read_as=text, latex=latex)
