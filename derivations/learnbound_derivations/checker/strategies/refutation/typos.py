"""Refutes a step that is one digit, sign or symbol away from an identity.

A step that depends on the prose or on a stale fact is almost never that close by coincidence. So only another
interpretation or an in-scope fact prevents the report.
"""

from collections.abc import Sequence
from dataclasses import replace

from learnbound_derivations.checker.goals import repairs
from learnbound_derivations.checker.goals.goal import Goal, build_goals
from learnbound_derivations.checker.goals.report_policy import OPERATORS, POINT_COUNT, collect_atoms, is_linear
from learnbound_derivations.checker.model.obligation import Obligation
from learnbound_derivations.checker.model.results import CheckResult
from learnbound_derivations.checker.model.roles import is_reference
from learnbound_derivations.checker.prose.flags import ProseFlag
from learnbound_derivations.checker.semantics.conventions import MIRRORED_INEQUALITIES
from learnbound_derivations.checker.strategies.citing.lemmas import cite_lemma
from learnbound_derivations.checker.strategies.refutation.identities import (
    are_all_plausible,
    build_refuted_result,
    find_reportable_failures,
    generate_alternative_goals,
)

MIN_DISTINCTIVE_SIZE = 5  # A side of this size does not nearly match a definition by coincidence.


def refute_typo(interpretations: Sequence[Obligation]) -> CheckResult | None:
    """Return a refuted result if the equation with these `interpretations` is one typo from an identity, or None."""
    obligation, *other_interpretations = (interpretation.with_scoped_context for interpretation in interpretations)
    if obligation.sign != "eq" or ProseFlag.MARKED_INCORRECT in obligation.flags:
        return None
    candidates = build_goals(obligation)
    has_events = obligation.statement.has_kind("probability")
    if not has_events and any(goal.is_supported for goal in (*candidates, build_goals(interpretations[0])[-1])):
        return None
    for goal in filter(_is_typo_candidate, candidates):
        if not goal.refutation_search.sample_points(1):
            goal = Goal(replace(obligation, facts=()), goal.depth)
        search = goal.refutation_search
        failures = (
            [p for p in search.sample_points(POINT_COUNT) if p.difference_sign]
            if has_events
            else find_reportable_failures(goal, search)
        )
        if failures and (edit_hint := repairs.find_typo_edit(goal)):
            if any(map(are_all_plausible, generate_alternative_goals([obligation, *other_interpretations], goal))):
                return None
            return build_refuted_result(search, failures, "; ".join((edit_hint, *goal.definition_descriptions)))
    return None


def refute_reversed_inequality(interpretations: Sequence[Obligation]) -> CheckResult | None:
    """Return a refuted result if the reverse of the inequality with these `interpretations` is true, or None.

    The reverse must be a theorem, or follow from the in-scope conditions.
    """
    obligation, *other_interpretations = (interpretation.with_scoped_context for interpretation in interpretations)
    if (
        obligation.sign not in MIRRORED_INEQUALITIES
        or ProseFlag.POSSIBLY_NEGATED in obligation.flags
        or obligation.is_premise
    ):
        return None
    goal = build_goals(obligation)[-1]
    left, right = map(collect_atoms, goal.refutation_model.term.args)
    is_derived = (
        {ProseFlag.CONDITIONAL, ProseFlag.CONSEQUENCE, ProseFlag.SHORT_SENTENCE} <= obligation.flags
        and not is_linear(goal.statement)
        and not goal.used_definitions
    )
    if not (is_derived or (left == right and _is_typo_candidate(goal))) or goal.statement.has_kind("probability"):
        return None
    is_explained = ProseFlag.JUSTIFIED_IN_PROSE in obligation.flags and not obligation.flags & {
        ProseFlag.CONVEX,
        ProseFlag.CONCAVE,
    }
    if goal.has_bounded_random_variable or (goal.has_averages and is_explained):
        return None  # A constant variable satisfies both directions.
    opposite = replace(obligation, sign=MIRRORED_INEQUALITIES[obligation.sign][0] + "e", previous_statements=())
    opposite_goal = Goal(opposite, goal.depth)
    search = goal.refutation_search
    failures = (
        find_reportable_failures(goal, search)
        if opposite_goal.is_supported and not goal.refutation_model.term_builder.opaque
        else []
    )
    if not failures or any(
        map(are_all_plausible, generate_alternative_goals([obligation, *other_interpretations], goal))
    ):
        return None
    is_theorem = opposite_goal.find_proof() or cite_lemma([opposite])
    return build_refuted_result(search, failures, "the inequality faces the wrong way") if is_theorem else None


def _is_typo_candidate(goal: Goal) -> bool:
    """Return whether `goal` can be modelled and is not an assignment, a redefinition or an equation to solve."""
    obligation, term_builder = goal.obligation, goal.refutation_model.term_builder
    if term_builder.is_vague or any(
        (goal.has_unmodelled_conditions, goal.has_discrete_labels, goal.has_stale_values, goal.has_variable_copies)
    ):
        return False
    left, right = (collect_atoms(term_builder.translate_node(side)) for side in (goal.left, goal.right))
    if not (left and right) or (len(left ^ right) > len(left & right) and not right < left):
        return False
    if obligation.is_first and obligation.left.kind == "name" and obligation.right.has_subtree(obligation.left):
        return False  # An assignment, or a fixed point
    is_posed = obligation.is_premise and not goal.statement.has_kind(*OPERATORS)
    if obligation.is_first and len(left) == 1 and (is_posed or is_linear(goal.statement)) and not goal.has_averages:
        return False  # The equation is posed to be solved.
    is_named = is_reference(obligation.left) and goal.left.kind != "derivative"
    is_redefinable = obligation.is_premise or (obligation.is_first and is_named)
    return not goal.used_definitions or (
        max(obligation.left.size, obligation.right.size) >= MIN_DISTINCTIVE_SIZE and not is_redefinable
    )
