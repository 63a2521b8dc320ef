"""Searches for a single edit that makes a step true.

Such an edit identifies the incorrect term. It is also the best evidence that the step was intended to hold
unconditionally.
"""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from functools import partial
from itertools import islice, product
from typing import NamedTuple

from learnbound_derivations.checker.counterexamples.sampling import UNUSUAL_REGIMES
from learnbound_derivations.checker.counterexamples.search import CounterexampleSearch
from learnbound_derivations.checker.goals import mutations
from learnbound_derivations.checker.goals.goal import Goal
from learnbound_derivations.checker.model.obligation import Obligation
from learnbound_derivations.checker.model.unsupported import skip_if_unsupported
from learnbound_derivations.checker.semantics.display import format_tree
from learnbound_derivations.checker.semantics.unfolding import get_bound_variables
from learnbound_derivations.expressions.notation import eq
from learnbound_derivations.parser.syntax import Node, make_number

POINT_COUNT = 10
MAX_EDITS = 60  # Per mutation and side
MAX_CONTEXT_SIZE = 9  # Of the expression that is printed around a single digit or symbol
EDIT_HINT_TEMPLATE = "it would hold with {new} in place of {old}"


class Edit(NamedTuple):
    """An obligation in which the subexpression `old` was replaced with `new`."""

    obligation: Obligation  # After the edit
    old: Node
    new: Node


def find_equation_edit(goal: Goal, include_left: bool, include_omissions: bool) -> str:
    """Return a description of an edit that makes the equation `goal` hold at all sampled points, or "".

    `include_left` allows edits to the left side. `include_omissions` allows edits that could also turn a condition into
    an identity by coincidence.
    """
    obligation = goal.obligation
    mutation_list = [mutations.mutate_basic, mutations.create_role_mutation(goal)]
    if include_omissions:
        mutation_list.append(mutations.create_omission_mutation(goal))
    sides = _select_editable_sides(obligation)
    edits = _generate_edits(obligation, sides if include_left else sides[:1], mutation_list)
    plausible_edits = (
        e
        for e in edits
        if e.obligation.left != e.obligation.right or not (obligation.is_first or e.new == obligation.left)
    )
    return _describe_first_valid_edit(plausible_edits, partial(_is_valid_edit, goal), EDIT_HINT_TEMPLATE)


def find_typo_edit(goal: Goal) -> str:
    """Return a description of a change to one digit, sign, square or symbol that makes `goal` hold, or ""."""
    obligation = replace(
        goal.obligation, definitions=tuple(k for k in goal.obligation.definitions if k in goal.used_definitions)
    )
    has_arrays = bool(goal.base_names & obligation.attributes.arrays)
    mutation_list = [
        mutations.mutate_basic,
        mutations.create_square_mutation(obligation),
        mutations.create_term_count_mutation(obligation),
    ]
    mutation_list += [mutations.mutate_digit, mutations.mutate_parentheses]
    mutation_list += [] if has_arrays else [mutations.create_symbol_mutation(obligation), mutations.mutate_reciprocal]
    # A projection equals its square, and a symbol may have been redefined, with |x| for x^2.
    may_square = not (has_arrays or goal.used_definitions)
    plausible_edits = (
        edit
        for edit in _generate_edits(obligation, _select_editable_sides(obligation), mutation_list)
        if _count_tokens(edit.obligation.left) != _count_tokens(edit.obligation.right)
        and (may_square or edit.new.kind != "pow")
    )
    return _describe_first_valid_edit(plausible_edits, partial(_is_valid_edit, goal), EDIT_HINT_TEMPLATE)


def find_false_rule(goal: Goal) -> str:
    """Return a description of the false linearity rule that turns one side of `goal` into the other, or ""."""
    edits = _generate_edits(goal.obligation, ("left", "right"), [mutations.mutate_by_false_linearity])
    return _describe_first_valid_edit(edits, partial(_is_valid_edit, goal), "it takes {old} for {new}")


def find_solution_edit(obligation: Obligation, is_valid: Callable[[Obligation], bool]) -> str:
    """Return a description of the first edit of `obligation` that `is_valid` accepts, or ""."""
    edits = _generate_edits(obligation, ("right", "left"), [mutations.mutate_solution])
    return _describe_first_valid_edit(edits, is_valid, "it would follow with {new} in place of {old}")


def _select_editable_sides(obligation: Obligation) -> tuple[str, ...]:
    """Return the names of the sides of `obligation` to edit.

    The left side is excluded if terms were dropped, perhaps by orthogonality: an edit can often make those cancel.
    """
    is_shorter = _count_tokens(obligation.right) < _count_tokens(obligation.left) or obligation.left.has_kind(
        "inner", "transpose"
    )
    return ("right",) if is_shorter and obligation.left.has_kind("add") else ("right", "left")


def _count_tokens(expression: Node) -> Counter[tuple[str, str]]:
    return Counter((part.kind, part.text) for part in expression.walk())


def _describe_first_valid_edit(edits: Iterable[Edit], is_valid: Callable[[Obligation], bool], template: str) -> str:
    """Return `template` filled in with the first of `edits` that `is_valid` accepts, or ""."""
    for obligation, old, new in edits:
        with skip_if_unsupported("a candidate edit"):
            if is_valid(obligation):
                old, new = _widen_edit(obligation.statement, old, new)
                return template.format(old=format_tree(old, obligation), new=format_tree(new, obligation))
    return ""


def _widen_edit(edited: Node, old: Node, new: Node) -> tuple[Node, Node]:
    """Return `old` and `new`, with their parent in `edited` if they are small: N + 1 and N - 1, not 1 and -1."""
    for part in edited.walk()[1:] if old.size <= 2 else ():
        if any(arg is new for arg in part.args) and part.size <= MAX_CONTEXT_SIZE:
            return part.map_args(lambda arg: old if arg is new else arg), part
    return old, new


def _is_valid_edit(goal: Goal, edited: Obligation) -> bool:
    """Return whether `edited`, unfolded like `goal`, holds at enough points to exclude a coincidence.

    Two rare events agree at most points, so a statement about probabilities also needs a kernel proof.
    """
    edited_goal = Goal(edited, goal.depth)
    search = edited_goal.refutation_search
    points = search.sample_points(POINT_COUNT, until_failure=True)
    usual_points = [point for point in points if point.regime not in UNUSUAL_REGIMES]
    is_supported = len(usual_points) >= (POINT_COUNT // 3 if search.symbols else 1) and points[-1].holds
    if not is_supported or (make_number(0) not in (edited.left, edited.right) and _is_left_side_zero(edited_goal)):
        return False
    return not edited.statement.has_kind("probability") or bool(edited_goal.find_proof())


def _is_left_side_zero(goal: Goal) -> bool:
    """Return whether the left side of `goal` is 0 at all points. An edit that zeroes both sides is no evidence."""
    _, goal_term, facts, _ = goal.refutation_model
    return all(
        point.holds
        for point in CounterexampleSearch(eq(goal_term.args[0], 0), facts).sample_points(
            POINT_COUNT, until_failure=True
        )
    )


def _generate_edits(
    obligation: Obligation, sides: Sequence[str], mutation_list: Sequence[mutations.Mutation]
) -> Iterator[Edit]:
    """Yield the edits that each mutation in `mutation_list` makes to each of the `sides` of `obligation`."""
    for side, mutation in product(sides, mutation_list):
        for edited_side, old, new in islice(_apply_mutation(getattr(obligation, side), mutation, "add"), MAX_EDITS):
            yield Edit(
                replace(obligation, left=edited_side) if side == "left" else replace(obligation, right=edited_side),
                old,
                new,
            )


def _apply_mutation(
    expression: Node, mutation: mutations.Mutation, parent_kind: str
) -> Iterator[tuple[Node, Node, Node]]:
    """Yield (edited `expression`, old part, new part) for each application of `mutation` to a subexpression."""
    for new in map(replace, mutation(expression, parent_kind)):  # A copy differs by identity from equal nodes.
        yield new, expression, new
    for position, arg in enumerate(expression.args if expression.kind not in ("name", "call") else ()):
        for changed, old, new in (
            _apply_mutation(arg, mutation, expression.kind) if arg not in get_bound_variables(expression) else ()
        ):
            args = (*expression.args[:position], changed, *expression.args[position + 1 :])
            yield Node(expression.kind, args, expression.text), old, new
