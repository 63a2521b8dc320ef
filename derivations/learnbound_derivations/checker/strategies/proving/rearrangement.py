"""Proves a step that is not an identity from an earlier statement. Authors rarely mark this: it is the next row."""

from collections.abc import Sequence
from dataclasses import replace
from functools import lru_cache

from learnbound_derivations import printing
from learnbound_derivations.checker.goals.goal import Goal, UnfoldDepth, build_goals
from learnbound_derivations.checker.goals.report_policy import collect_atoms
from learnbound_derivations.checker.model.obligation import Fact, Obligation
from learnbound_derivations.checker.model.results import CheckResult, Dependency, DependencyKind, Verdict
from learnbound_derivations.checker.model.unsupported import skip_if_unsupported
from learnbound_derivations.checker.prose.flags import ProseFlag
from learnbound_derivations.checker.semantics.display import build_display_term
from learnbound_derivations.parser.syntax import (
    Node,
    get_operands,
    join_operands,
    make_node,
    make_number,
    make_relation,
)

MAX_COMBINED_RESULTS = 4  # Earlier results that one step may combine


def prove_consequence(obligation: Obligation, thorough: bool) -> CheckResult | None:
    """Return a proof that `obligation` follows from an earlier statement, or None.

    Where the prose claims only sufficiency, prove the converse. `thorough` enables the kernel's slow searches.
    """
    is_supposed = obligation.is_first and ProseFlag.PREMISE in obligation.flags and not obligation.arrow
    if is_supposed and not obligation.flags & {ProseFlag.SUFFICIENT, ProseFlag.NEXT_ROW}:
        return None
    if any(fact.statement == obligation.exact_statement for fact in obligation.previous_statements):
        return None
    premises = [fact for fact in obligation.previous_statements if fact.is_in_scope or fact.head == obligation.left]
    premises = [fact for fact in premises if fact.is_goal or not fact.is_invalidated]
    established = [fact for fact in obligation.previous_statements if not fact.is_invalidated]
    may_combine = ProseFlag.WITH_PROBABILITY not in obligation.flags  # The conjunction of two events is less likely.
    if len(established) > 1 and established[0].is_in_scope and obligation.is_first and may_combine:
        premises.append(_conjoin_facts(established[1::-1]))
    if (earlier_facts := _find_earlier_results(obligation)) and (may_combine or len(earlier_facts) == 1):
        premises.append(_conjoin_facts(earlier_facts))
    if not premises or _is_true_without_premise(obligation, build_goals(obligation)[-1].depth):
        return None
    return next(
        filter(None, (_prove_from_fact(fact, obligation, thorough) for fact in premises[: 1 if thorough else None])),
        None,
    )


def _conjoin_facts(facts: Sequence[Fact]) -> Fact:
    """Return the conjunction of `facts` as one fact."""
    origins = list(dict.fromkeys(fact.origin for fact in facts))
    return Fact(
        join_operands("and", [fact.statement for fact in facts]),
        origins[0] if len(origins) == 1 else " and ".join(map(str, origins)),
        is_in_scope=False,
        is_from_earlier_section=any(fact.is_from_earlier_section for fact in facts),
    )


def _find_earlier_results(obligation: Obligation) -> list[Fact]:
    """Return the latest out-of-scope fact about each compound subexpression of `obligation`."""
    facts_by_head = {}
    for fact in obligation.facts:
        if (
            not (fact.is_in_scope or fact.is_invalidated)
            and fact.statement.kind == "chain"
            and fact.statement != obligation.exact_statement
        ):
            is_compound = fact.head.size > 2 or len(fact.head.text) > 2  # Not only a condition on one symbol
            if is_compound and fact.head.names and obligation.statement.has_subtree(fact.head):
                facts_by_head[fact.head] = fact
    return list(facts_by_head.values())[-MAX_COMBINED_RESULTS:]


def _prove_from_fact(fact: Fact, obligation: Obligation, thorough: bool) -> CheckResult | None:
    """Return a proof of the implication between `fact` and `obligation`, in the direction that the prose claims."""

    def find_first_proof(goals: Sequence[Goal]) -> CheckResult | None:
        return next(
            filter(None, (goal.find_proof(thorough=thorough) for goal in goals[: 1 if thorough else None])), None
        )

    premise, conclusion = fact.statement, obligation.exact_statement
    is_reduced = fact.is_goal and not obligation.arrow  # An open goal proves nothing, but may be reduced.
    may_suffice = obligation.arrow in ("iff", "impliedby") or (
        not obligation.arrow and ProseFlag.SUFFICIENT in obligation.flags
    )
    may_suffice |= is_reduced and bool(
        obligation.flags & {ProseFlag.EQUIVALENT, ProseFlag.RESTATEMENT, ProseFlag.SOLVING, ProseFlag.NEXT_ROW}
    )
    is_reversible = may_suffice and fact.is_in_scope and premise.kind == "chain" and obligation.is_first
    is_equivalent = obligation.arrow == "iff" or (is_reduced and ProseFlag.EQUIVALENT in obligation.flags)
    may_follow = is_equivalent or not (is_reduced or obligation.arrow == "impliedby")
    forward = _build_candidate_goals(obligation, premise) if may_follow else []
    backward = (
        _build_candidate_goals(obligation.remove_definitions_in(premise).replace_statement(fact), conclusion)
        if is_reversible
        else []
    )
    if is_equivalent:
        if backward and (proof := find_first_proof(forward)) and (converse := find_first_proof(backward)):
            equivalence_proof = replace(proof, conditions=tuple(dict.fromkeys(proof.conditions + converse.conditions)))
            return attach_implication(
                _add_step_dependency(equivalence_proof, "follows from", fact), "iff", premise, conclusion, obligation
            )
    elif proof := find_first_proof(forward):
        return attach_implication(
            _add_step_dependency(proof, "follows from", fact), "implies", premise, conclusion, obligation
        )
    elif proof := find_first_proof(backward):
        return attach_implication(
            _add_step_dependency(proof, "suffices for", fact), "implies", conclusion, premise, obligation
        )
    return None


def _add_step_dependency(proof: CheckResult, relation_text: str, fact: Fact) -> CheckResult:
    """Return `proof` with a dependency on `fact`, described by `relation_text`. A remote fact makes it cited."""
    dependencies = (Dependency(DependencyKind.STEP, f"{relation_text} {fact.origin}"), *proof.dependencies)
    reason = "; ".join(dependency.description for dependency in dependencies)
    return replace(
        proof,
        verdict=Verdict.CITED if fact.is_from_earlier_section else proof.verdict,
        reason=reason,
        premise_origin=fact.origin,
        dependencies=dependencies,
    )


def _build_candidate_goals(obligation: Obligation, premise: Node) -> list[Goal]:
    """Return the goals for `premise` => `obligation` that are worth a kernel call."""
    goals = (
        build_goals(obligation.remove_definitions_in(premise), premise) if premise != obligation.exact_statement else []
    )
    return list(filter(_is_candidate_goal, goals))


def _is_candidate_goal(goal: Goal) -> bool:
    """Return whether the premise of `goal` is needed, and implies its conclusion at every sampled point.

    The atoms of one must contain those of the other; for an equation it suffices that they overlap.
    """
    premise_atoms, conclusion_atoms = map(collect_atoms, goal.proof_model.term.args)
    fact_atoms = set().union(*(collect_atoms(term) for term, _ in goal.proof_model.facts))
    is_equation = any(part.args[1].text == "eq" for part in get_operands(goal.nodes[2], "and"))
    are_nested = conclusion_atoms <= premise_atoms | fact_atoms or premise_atoms <= conclusion_atoms
    if not (are_nested or (is_equation and premise_atoms & conclusion_atoms and goal.points)):
        return False
    if goal.points and (not goal.is_supported or _is_true_without_premise(goal.obligation, goal.depth, goal.nodes[2])):
        return False
    if goal.nodes[2].kind != "chain":
        return True
    # A wrong constant is detectable only near the boundary of the premise.
    with skip_if_unsupported("sampling at the boundary of the premise"):
        search = goal.refutation_search
        lines = search.sample_lines(3, [symbol for symbol in search.symbols if symbol not in search.model.parameters])
        return all(point.holds for line in lines for point in line)
    return True


@lru_cache(maxsize=16)
def _is_true_without_premise(obligation: Obligation, depth: UnfoldDepth, premise: Node | None = None) -> bool:
    """Return whether `obligation`, unfolded to `depth`, holds at all sampled points where `premise` is defined.

    Such a step is not a consequence of the premise.
    """
    sides = (
        [make_node("abs", side) for part in get_operands(premise, "and") for side in part.args[::2]] if premise else []
    )
    is_defined = make_relation(make_node("add", *sides, make_number(1)), "gt", make_number(0)) if sides else None
    return bool(points := Goal(obligation, depth, is_defined).sample_points([])) and points[-1].holds


def attach_implication(
    result: CheckResult, arrow: str, premise: Node, conclusion: Node, obligation: Obligation
) -> CheckResult:
    """Return `result` with `premise arrow conclusion`, in the notation of `obligation`, as its text and LaTeX."""
    term = build_display_term(make_node(arrow, premise, conclusion), obligation)
    return replace(result, read_as=printing.format_as_text(term), latex=printing.format_as_latex(term))
