"""Refutes a step that is derived from the previous statement but does not follow from it."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial

from learnbound_derivations.checker.counterexamples.search import CounterexampleSearch, SamplePoint
from learnbound_derivations.checker.goals import repairs
from learnbound_derivations.checker.goals.goal import Goal, UnfoldDepth
from learnbound_derivations.checker.goals.report_policy import POINT_COUNT, ReportPolicy, collect_atoms
from learnbound_derivations.checker.model.obligation import Fact, Obligation
from learnbound_derivations.checker.model.results import CheckResult, Verdict
from learnbound_derivations.checker.model.roles import CONSTANT_NAMES, get_base_names
from learnbound_derivations.checker.model.unsupported import skip_if_unsupported
from learnbound_derivations.checker.prose.flags import ProseFlag
from learnbound_derivations.checker.strategies.proving.rearrangement import attach_implication
from learnbound_derivations.checker.strategies.refutation.identities import build_refuted_result, find_label_symbols
from learnbound_derivations.expressions.terms import RANGE_BINDERS, Symbol
from learnbound_derivations.parser.syntax import Node, make_node, make_number, make_relation

LINE_COUNT = 14
MIN_BOUNDARY_POINTS = 4  # Two boundaries do not agree at this many points by coincidence.


def refute_implication(interpretations: Sequence[Obligation]) -> CheckResult | None:
    """Return a counterexample to `previous_step => step` if the step is derived from the previous one, or None.

    `interpretations` are those of the step.
    """
    obligation = interpretations[0]
    if (
        not (goal := _build_implication_goal(obligation))
        or (policy := _select_implication_policy(goal)) is ReportPolicy.NEVER
    ):
        return None
    previous_fact, failure = obligation.previous_statements[0], _find_consistent_failure(goal)
    edit_hint = _find_boundary_edit(goal) if failure or not goal.is_supported else ""
    failure = failure or (_find_any_failure(goal) if edit_hint else None)
    if (
        not failure
        or not (edit_hint or policy is ReportPolicy.ALWAYS)
        or _has_alternative_derivation(goal, interpretations)
    ):
        return None
    is_computation = obligation.arrow or obligation.flags & {
        ProseFlag.SOLVING,
        ProseFlag.NEXT_ROW,
        ProseFlag.CONSEQUENCE,
    }
    is_stronger_by_mistake = (
        edit_hint and is_computation and not obligation.flags & {ProseFlag.SUFFICIENT, ProseFlag.MEETS_REQUIREMENT}
    )
    if (
        goal.sign != "eq"
        and obligation.arrow != "iff"
        and not is_stronger_by_mistake
        and _is_sufficient_for_premise(goal)
    ):
        return None
    reason = f"does not follow from {previous_fact.origin}: where that holds, {failure.reason}"
    if edit_hint:
        reason += f"; {edit_hint}"
    result = replace(failure, reason=reason, premise_origin=previous_fact.origin)
    return attach_implication(result, "implies", previous_fact.statement, obligation.exact_statement, obligation)


def refute_converse(interpretations: Sequence[Obligation]) -> CheckResult | None:
    """Return a counterexample to `step => previous_step` if the prose claims equivalence or sufficiency, or None.

    `interpretations` are those of the step.
    """
    obligation = interpretations[0]
    is_equivalent = obligation.arrow == "iff" or ProseFlag.EQUIVALENT in obligation.flags
    if not (
        is_equivalent or obligation.flags & {ProseFlag.RESTATEMENT, ProseFlag.MEETS_REQUIREMENT, ProseFlag.SOLVING}
    ) or not (goal := _build_implication_goal(obligation)):
        return None
    if _select_implication_policy(goal) is ReportPolicy.NEVER or (goal.sign == "eq" and not is_equivalent):
        return None
    previous_fact, converse = obligation.previous_statements[0], _build_converse_goal(goal)
    failure = _find_consistent_failure(converse)
    if (not failure and converse.is_supported) or _find_consistent_failure(goal):
        return None  # The step is strong enough, or does not follow at all.
    edit_hint = _find_boundary_edit(goal)
    failure = failure or (_find_any_failure(converse) if edit_hint else None)
    if not failure or not (edit_hint or is_equivalent):
        return None
    reason = f"does not imply {previous_fact.origin}, in which {failure.reason}"
    if edit_hint:
        reason += f"; {edit_hint}"
    result = replace(failure, reason=reason, premise_origin=previous_fact.origin)
    return attach_implication(
        result, "iff" if is_equivalent else "impliedby", previous_fact.statement, obligation.exact_statement, obligation
    )


def _build_implication_goal(obligation: Obligation) -> Goal | None:
    """Return `obligation` as a goal whose premise is the previous statement, or None if the prose separates them."""
    if (
        not (obligation.previous_statements and obligation.previous_statements[0].is_in_scope and obligation.is_first)
        or obligation.sign == "approx"
    ):
        return None
    if (
        obligation.flags & {ProseFlag.POSSIBLY_NEGATED, ProseFlag.INEXACT, ProseFlag.IN_SYSTEM}
        or obligation.arrow == "impliedby"
    ):
        return None
    is_computation = (
        obligation.arrow
        or ProseFlag.EQUIVALENT in obligation.flags
        or {ProseFlag.NEXT_ROW, ProseFlag.AFTER_PROVED_STEP} <= obligation.flags
    )
    if ProseFlag.PREMISE in obligation.flags and not is_computation:
        return None
    obligation, premise = obligation.with_scoped_context, obligation.previous_statements[0].statement
    quantities = get_base_names(premise) - CONSTANT_NAMES
    # Earlier rows would exclude the premise's boundary from sampling. Two equations, though, may be a system.
    if (obligation.sign != "eq" or ProseFlag.AFTER_PROVED_STEP in obligation.flags) and len(quantities) > 2:
        facts = (fact for fact in obligation.facts if get_base_names(fact.statement) - CONSTANT_NAMES != quantities)
        obligation = replace(obligation, facts=tuple(facts))
    return Goal(obligation.remove_definitions_in(premise), UnfoldDepth.NONE, premise)


def _build_converse_goal(goal: Goal) -> Goal:
    return Goal(
        goal.obligation.replace_statement(goal.obligation.previous_statements[0]),
        UnfoldDepth.NONE,
        goal.obligation.exact_statement,
    )


def _is_sufficient_for_premise(goal: Goal) -> bool:
    """Return whether `goal` implies its premise at typical values. The step may claim no more than that."""
    converse = _build_converse_goal(goal)
    with skip_if_unsupported("sampling the converse"):
        search = converse.refutation_search
        lines = search.sample_lines(
            LINE_COUNT, [symbol for symbol in search.symbols if symbol not in search.model.parameters]
        )
        usual_points = [
            point for line in lines for point in line if _has_positive_values(point) and _has_small_tolerances(point)
        ]
        return bool(usual_points) and all(point.holds for point in usual_points)
    return False


def _has_small_tolerances(point: SamplePoint) -> bool:
    """Return whether epsilon and gamma are below 1 at `point`."""
    return all(value < 1 for symbol, value in point.values.items() if symbol.name in ("epsilon", "gamma"))


def _has_alternative_derivation(goal: Goal, interpretations: Sequence[Obligation]) -> bool:
    """Return whether `goal` holds under another of `interpretations`, another premise, or labels that are signs."""
    alternatives = (
        Goal(interpretation.remove_definitions_in(fact.statement), depth, fact.statement)
        for interpretation in (interpretation.with_scoped_context for interpretation in interpretations)
        for fact in interpretation.previous_statements
        if fact.is_in_scope or fact.head == interpretation.left
        for depth in (UnfoldDepth.NONE, UnfoldDepth.ALL_VALUES)
    )
    return any(other.nodes != goal.nodes and other.is_supported for other in alternatives) or _is_true_for_sign_labels(
        goal
    )


def _is_true_for_sign_labels(goal: Goal) -> bool:
    """Return whether `goal` holds if its labels are all 1 or all -1, as in multiplying by y, for which 1/y = y."""
    labels = find_label_symbols(goal.statement)
    cases = (dict.fromkeys(labels, value) for value in (make_number(1), make_node("neg", make_number(1))))
    obligations = (goal.obligation.map_trees(partial(Node.replace_subtrees, replacements=case)) for case in cases)
    return bool(labels) and all(
        Goal(q, UnfoldDepth.NONE, q.previous_statements[0].statement).is_supported for q in obligations
    )


def _is_solved_for_symbol(goal: Goal) -> bool:
    """Return whether `goal` isolates a symbol from inside its premise, and is presented as derived from it."""
    premise, obligation = goal.nodes[2], goal.obligation
    is_isolated = goal.left.kind == "name" and goal.left not in premise.args and premise.has_subtree(goal.left)
    return is_isolated and bool(
        obligation.arrow
        or obligation.flags & {ProseFlag.SOLVING, ProseFlag.CONSEQUENCE, ProseFlag.NEXT_ROW, ProseFlag.EQUIVALENT}
    )


def _select_implication_policy(goal: Goal) -> ReportPolicy:
    """Return the report policy for `goal`, by the evidence that the step is derived from its premise.

    Two relations in the same quantities may also be a system.
    """
    obligation, (term_builder, goal_term, _), premise = goal.obligation, goal.proof_model, goal.nodes[2]
    flags, (before, after) = obligation.flags, map(collect_atoms, goal_term.args)
    if term_builder.is_vague or goal.has_averages or len(term_builder.opaque) > 1 or goal.sign == "ne":
        return ReportPolicy.NEVER
    if (premise.args[1].text == "eq") != (goal.sign == "eq"):
        return ReportPolicy.NEVER
    is_linear = not premise.has_kind("exp", "ln", "sqrt", "pow", "div")
    is_complex = len(after) > 2 and not is_linear and goal.statement.has_kind("exp", "ln", "sqrt")
    if before != after:
        is_stated = ProseFlag.SHORT_SENTENCE in flags and len(after) > 1 and (ProseFlag.SOLVING in flags or is_complex)
        if after < before and is_stated and _is_solved_for_symbol(goal):
            return ReportPolicy.ALWAYS
        return (
            ReportPolicy.IF_SINGLE_EDIT
            if ProseFlag.SOLVING in flags and get_base_names(premise) == goal.base_names
            else ReportPolicy.NEVER
        )
    if obligation.arrow or ProseFlag.EQUIVALENT in flags:
        return ReportPolicy.ALWAYS
    if {premise.args[0], premise.args[2]} & {goal.left, goal.right}:  # A second statement about one quantity
        if ProseFlag.SOLVING in flags and len(after) > 1 and goal.sign == "eq":
            return ReportPolicy.ALWAYS
        is_rearranged = ProseFlag.NEXT_ROW in flags and not (
            is_linear or premise.has_kind(*RANGE_BINDERS) or _have_same_structure(premise, goal.statement)
        )
        is_repeated = (goal.left, goal.sign[0]) == (premise.args[0], premise.args[1].text[0]) and goal.sign != "eq"
        is_copied = (
            is_repeated
            and ProseFlag.CONSEQUENCE in flags
            and ProseFlag.JUSTIFIED_IN_PROSE not in flags
            and not is_linear
        )
        return ReportPolicy.IF_SINGLE_EDIT if is_rearranged or is_copied else ReportPolicy.NEVER
    is_answer = _is_solved_for_symbol(goal) and ProseFlag.CONSEQUENCE in flags and len(after) > 2
    if ProseFlag.SOLVING in flags or ((is_complex or is_answer) and ProseFlag.JUSTIFIED_IN_PROSE not in flags):
        return ReportPolicy.ALWAYS
    return (
        ReportPolicy.IF_SINGLE_EDIT
        if ProseFlag.CONSEQUENCE in flags or (ProseFlag.NEXT_ROW in flags and not is_linear)
        else ReportPolicy.NEVER
    )


def _have_same_structure(first: Node, second: Node) -> bool:
    """Return whether `first` and `second` differ only in constants and signs, as two cases or two roots do."""
    shapes = (
        [part.text for part in side.walk() if part.kind not in ("number", "neg", "relator")] for side in (first, second)
    )
    return next(shapes) == next(shapes)


def _find_boundary_edit(goal: Goal) -> str:
    """Return a description of the single edit that gives `goal` the same boundary as its premise, or ""."""
    boundary = make_relation(goal.nodes[2].args[0], "eq", goal.nodes[2].args[2])
    # A boundary rarely passes through an integer N.
    sizes = frozenset("Nnm") - get_base_names(*(part for part in goal.statement.walk() if part.kind in RANGE_BINDERS))
    attributes = goal.obligation.attributes
    attributes = replace(
        attributes,
        real=attributes.real | sizes,
        positive=attributes.positive | sizes,
        integer=attributes.integer - sizes,
    )
    equation = replace(goal.obligation, sign="eq", facts=(), attributes=attributes)

    def is_true_on_boundary(edited: Obligation, premise: Node) -> bool:
        points = Goal(edited, UnfoldDepth.NONE, premise).points
        return len(points) >= (MIN_BOUNDARY_POINTS if len(goal.base_names) > 1 else 1) and points[-1].holds

    # Points are sampled on whichever boundary can be solved for one of its symbols.
    is_solvable = is_true_on_boundary(replace(equation, right=equation.left), boundary)

    def has_same_boundary(edited: Obligation) -> bool:
        candidate = replace(equation, left=edited.left, right=edited.right)
        if is_solvable:
            return is_true_on_boundary(candidate, boundary)
        return candidate.left.kind == "name" and is_true_on_boundary(
            candidate.replace_statement(Fact(boundary, "")), candidate.statement
        )

    if goal.sign != "eq" and has_same_boundary(goal.obligation):
        return "" if goal.is_supported else "the inequality faces the wrong way"
    return repairs.find_solution_edit(goal.obligation, has_same_boundary)


def _find_consistent_failure(goal: Goal) -> CheckResult | None:
    """Return a refuted result if `goal` fails along every sampled line; otherwise None.

    Failure along only some lines shows just that a sign or a root was left implicit.
    """
    with skip_if_unsupported("the search for a counterexample to the implication"):
        term_builder, search = goal.refutation_model.term_builder, goal.refutation_search
        sides = [term_builder.translate_node(side) for side in (goal.left, goal.right, *goal.nodes[2].args[::2])]
        isolated = [side for side in sides if isinstance(side, Symbol)]
        for varied_symbols in (
            isolated[:1],
            [s for s in search.symbols if not s.domain.whole and s not in search.model.parameters],
        ):
            if lines := [
                list(filter(_has_positive_values, line)) or line
                for line in search.sample_lines(LINE_COUNT, varied_symbols)
            ]:
                quantifier = all if goal.sign == "eq" else any
                if not all(quantifier(not point.holds and point.difference_sign for point in line) for line in lines):
                    return None
                return build_refuted_result(search, [p for line in lines for p in reversed(line) if not p.holds], "")
    return None


def _find_any_failure(goal: Goal) -> CheckResult | None:
    """Return a refuted result from any one point at which `goal` fails or is undefined, or None.

    Once a correcting edit is found, even an atypical point suffices.
    """
    _, goal_term, facts, premise = goal.refutation_model
    assert premise is not None
    search = CounterexampleSearch(goal_term, [*facts, premise], premise)
    points = search.sample_points(3 * POINT_COUNT)
    if all(point.difference_sign is None for point in points):
        return (
            CheckResult(Verdict.REFUTED, "this is undefined", counterexample=search.format_point(points[0]))
            if points
            else None
        )
    failures = [point for point in points if point.difference_sign and not point.holds and _has_positive_values(point)]
    return build_refuted_result(search, failures, "") if failures else None


def _has_positive_values(point: SamplePoint) -> bool:
    """Return whether all symbols are positive at `point`, which authors often assume without stating it."""
    return all(value > 0 for symbol, value in point.values.items() if not symbol.name.startswith("coefficient"))
