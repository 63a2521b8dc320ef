"""Rewrites indefinite integrals and gradients in terms of derivatives."""

from dataclasses import replace

from learnbound_derivations.checker.model.obligation import Obligation
from learnbound_derivations.checker.model.roles import get_base_names
from learnbound_derivations.parser.syntax import (
    AVERAGES_AND_COVARIANCE,
    NOTHING,
    Node,
    get_operands,
    join_operands,
    make_node,
    make_relation,
)

CONSTANTS_OF_INTEGRATION = ("C", "c", "K", "const", "constant")


def rewrite_as_derivatives(obligation: Obligation) -> Obligation:
    """Return `obligation` with an equation of indefinite integrals differentiated, and gradients as derivatives."""
    obligation = _name_evaluation_variables(obligation)
    if obligation.sign != "eq":
        return obligation
    sides = _differentiate_sides(obligation) or [
        _rewrite_gradients(side, obligation) for side in (obligation.left, obligation.right)
    ]
    return replace(obligation, left=sides[0], right=sides[1])


def _name_evaluation_variables(obligation: Obligation) -> Obligation:
    """Return `obligation` with each [F]_a^b as [F]_{x=a}^b, if x is the only integration variable of its chain."""
    variables = {subtree.args[1] for side in obligation.chain for subtree in side.walk() if subtree.kind == "integral"}
    brackets = {subtree for side in obligation.chain for subtree in side.walk() if subtree.kind == "evaluated"}
    brackets = {subtree for subtree in brackets if subtree.args[1].kind not in ("chain", "nothing")}
    if len(variables) != 1 or NOTHING in variables or not brackets:
        return obligation
    (x,) = variables
    replacements = {
        old: make_node("evaluated", old.args[0], make_relation(x, "eq", old.args[1]), old.args[2]) for old in brackets
    }
    return obligation.map_trees(lambda tree: tree.replace_subtrees(replacements))


def _may_depend_on(tree: Node, x: Node, obligation: Obligation) -> bool:
    """Return whether a name in `tree` may denote a function of `x`."""
    equations = (fact for fact in (*obligation.definitions, *obligation.facts) if fact.statement.args[1].text == "eq")
    varying = (
        get_base_names(*(fact.head for fact in equations if fact.body.has_subtree(x)))
        | obligation.attributes.implicit_functions
    )
    others = (symbol for symbol in tree.names if symbol != x)
    return any(symbol.text in varying or symbol.stem.endswith("hat") or symbol.has_subtree(x) for symbol in others)


def _differentiate_sides(obligation: Obligation) -> list[Node] | None:
    """Return the derivatives of both sides if `obligation` is about indefinite integrals, and otherwise None.

    An integral without limits is over all values, unless its variable also occurs outside it.
    """
    sides = (obligation.left, obligation.right)
    integrals = [subtree for side in sides for subtree in side.walk() if subtree.kind == "integral"]
    ranges = {integral.args[1:] for integral in integrals}
    if len(ranges) != 1 or any(
        integral.args[0].has_kind("call", "integral", *AVERAGES_AND_COVARIANCE) for integral in integrals
    ):
        return None
    x, *limits = ranges.pop()
    outside = obligation.statement.replace_subtrees(dict.fromkeys(integrals, NOTHING))
    if x.kind != "name" or limits != [NOTHING, NOTHING] or not outside.has_subtree(x) or outside.has_kind("call"):
        return None
    if _may_depend_on(obligation.statement, x, obligation) or get_base_names(obligation.statement) - {x.text} & set(
        "uvF"
    ):
        return None
    return [_differentiate_tree(side, x) for side in sides]


def _differentiate_tree(tree: Node, x: Node) -> Node:
    """Return the derivative of `tree` by `x`, without its indefinite integrals and constants of integration."""
    if tree.kind == "integral":
        return tree.args[0]
    if not tree.has_kind("integral"):
        summands = [
            subtree
            for subtree in get_operands(tree, "add")
            if subtree.stem not in CONSTANTS_OF_INTEGRATION or subtree == x
        ]
        return make_node("derivative", join_operands("add", summands) if summands else tree, x)
    dependent_args = [arg for arg in tree.args if arg.has_subtree(x)]
    if tree.kind == "add":
        return join_operands("add", [_differentiate_tree(arg, x) for arg in dependent_args])
    if tree.kind in ("neg", "mul") and len(dependent_args) == 1:
        return tree.map_args(lambda arg: _differentiate_tree(arg, x) if arg in dependent_args else arg)
    return make_node("derivative", tree, x)


def _rewrite_gradients(tree: Node, obligation: Obligation) -> Node:
    """Return `tree` with each gradient of a formula as a derivative by a vector, which `matrices` can check.

    The gradient of an unknown function is unchanged.
    """
    if tree.kind in ("add", "neg", "mul", "sum"):
        return tree.map_args(lambda arg: _rewrite_gradients(arg, obligation))
    if tree.kind != "extreme" or tree.text != "nabla" or tree.args[0] != NOTHING:
        return tree
    _, w, body = tree.args
    heads = (fact.head for fact in obligation.definitions if fact.is_in_scope)
    head = next((head for head in heads if body == head or (head.kind == "call" and body == head.args[0])), NOTHING)
    w = head.args[1] if w == NOTHING and head.kind == "call" and len(head.args) == 2 else w
    has_formula = head != NOTHING or (
        body.kind != "call" and body.has_subtree(w) and not _may_depend_on(body, w, obligation)
    )
    return make_node("derivative", body, w) if has_formula and w.text in obligation.attributes.arrays else tree
