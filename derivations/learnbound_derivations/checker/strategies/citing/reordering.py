"""Fubini's theorem: expectations over different variables may be taken in any order."""

from collections.abc import Sequence
from dataclasses import replace

from learnbound_derivations.checker.goals.goal import Goal, UnfoldDepth, build_goals
from learnbound_derivations.checker.model.obligation import Obligation
from learnbound_derivations.checker.model.results import CheckResult, Theorem, Verdict
from learnbound_derivations.checker.semantics.unfolding import get_bound_variables
from learnbound_derivations.parser.syntax import Node, make_node

FUBINI = Theorem("Fubini's theorem: expectations may be taken in any order")


def cite_fubini(obligation: Obligation) -> CheckResult | None:
    """Return a cited result if `obligation` is provable after reordering its expectations; otherwise None."""
    goal = build_goals(obligation)[-1]
    if not _have_different_orders(goal.left, goal.right):
        return None
    unfolded = replace(obligation, previous_statements=(), alternative_left_sides=()).map_trees(goal.unfold_expression)
    proof = Goal(reorder_expectations(unfolded), UnfoldDepth.NONE).find_proof()
    return replace(proof, verdict=Verdict.CITED, reason=FUBINI.name, used_theorems=(FUBINI,)) if proof else None


def reorder_expectations(obligation: Obligation) -> Obligation:
    """Return `obligation` with all nested expectations in the order of its right side."""
    variable_order = [
        variable
        for part in obligation.right.walk()
        if part.kind == "expectation"
        for variable in get_bound_variables(part)
    ]
    return (
        obligation.map_trees(lambda expression: _sort_expectations(expression, variable_order))
        if _have_different_orders(obligation.left, obligation.right)
        else obligation
    )


def _have_different_orders(left: Node, right: Node) -> bool:
    """Return whether `left` and `right` nest expectations in different orders that may be exchanged."""
    return bool(
        _collect_expectation_orders(left)
        and _collect_expectation_orders(right)
        and _collect_expectation_orders(left) != _collect_expectation_orders(right)
    ) and _have_independent_distributions(left, right)


def _have_independent_distributions(*sides: Node) -> bool:
    """Return whether each variable in `sides` has one distribution, which depends on no other such variable."""
    draws = {p for side in sides for p in side.walk() if p.kind == "chain" and p.args[1].text == "sim"}
    variables = {draw.args[0] for draw in draws}
    return len(variables) == len(draws) and not any(
        draw.args[2].has_subtree(symbol) for draw in draws for symbol in variables
    )


def _collect_expectation_orders(expression: Node) -> set[tuple[Node, ...]]:
    """Return the subscripts of each nested or joint expectation over two variables in `expression`."""
    means = [part for part in expression.walk() if part.kind == "expectation"]
    nested = {(outer.args[1], inner.args[1]) for outer in means for inner in means if outer.args[0].has_subtree(inner)}
    joint = {(mean.args[1],) for mean in means if len(get_bound_variables(mean)) > 1}
    return {order for order in nested if order[0] != order[1]} | joint


def _sort_expectations(expression: Node, variable_order: Sequence[Node]) -> Node:
    """Return `expression` with its expectations nested in `variable_order`, outermost first."""
    variables = []
    while (
        expression.kind == "expectation"
        and get_bound_variables(expression)
        and not expression.args[1].has_kind("given")
    ):
        variables += get_bound_variables(expression)
        expression = expression.args[0]
    result = expression.map_args(lambda arg: _sort_expectations(arg, variable_order))
    for variable in sorted(variables, key=lambda symbol: -[*variable_order, symbol].index(symbol)):
        result = make_node("expectation", result, variable)
    return result
