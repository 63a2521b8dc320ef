"""Replaces defined names by their definitions."""

import re
from collections.abc import Sequence

from learnbound_derivations.checker.model.obligation import Fact
from learnbound_derivations.expressions.terms import RANGE_BINDERS
from learnbound_derivations.parser.names import add_mark, strip_fonts
from learnbound_derivations.parser.syntax import (
    AVERAGES_AND_COVARIANCE,
    NOTHING,
    Node,
    get_operands,
    make_name,
    make_node,
)
from learnbound_derivations.parser.translation import get_head

MAX_ADDED_NODES = 1500  # Nodes that unfolding may add to one claim, its facts and its chain
MAX_BODY_SIZE = 150  # Nodes that one name may unfold into
DEFINABLE_KINDS = ("name", "call", "derivative", *AVERAGES_AND_COVARIANCE)


class Unfolder:
    """Substitutes definitions into the trees of one step, within a size limit, and records which it used."""

    def __init__(self, definitions: Sequence[Fact], nodes: Sequence[Node]) -> None:
        """Keep the `definitions`, except those of a variable by which any of `nodes` differentiates."""
        variables = {subtree.args[1] for tree in nodes for subtree in tree.walk() if subtree.kind == "derivative"}
        self.definitions = [definition for definition in definitions if definition.head not in variables]
        self.used_definitions: dict[Fact, None] = {}
        self.added_node_count = 0

    def unfold_definitions(
        self, tree: Node, bound: frozenset[Node] = frozenset(), active_definitions: tuple[Fact, ...] = ()
    ) -> Node:
        """Return `tree` with definitions substituted recursively, except for the variables in `bound`.

        `active_definitions` are being unfolded already, and are skipped to prevent infinite recursion.
        """
        if tree in bound or not self.definitions or tree.kind == "number":
            return tree
        bound |= set(get_bound_variables(tree))
        for definition in self.definitions if tree.kind in DEFINABLE_KINDS else ():
            if (
                definition not in active_definitions
                and self.added_node_count < MAX_ADDED_NODES
                and (body := _instantiate_definition(definition, tree))
            ):
                if definition.head.kind == "name" and bound & set(definition.head.args) - set(definition.body.names):
                    continue
                self.added_node_count += body.size
                arguments = {
                    arg: self.unfold_definitions(arg, bound, active_definitions) for arg in tree.args[1:] if arg.args
                }
                self.used_definitions[definition] = None
                result = self.unfold_definitions(
                    body.replace_subtrees(arguments), bound, (*active_definitions, definition)
                )
                return result if result.size <= MAX_BODY_SIZE else body
        if tree.kind == "name":
            return tree
        if tree.kind == "call":
            return make_node(
                "call",
                tree.args[0],
                *(self.unfold_definitions(arg, bound, active_definitions) for arg in tree.args[1:]),
            )
        return tree.map_args(lambda arg: self.unfold_definitions(arg, bound, active_definitions))


def count_nodes(*nodes: Node) -> int:
    """Return the total number of nodes in the trees `nodes`."""
    return sum(tree.size for tree in nodes)


def get_bound_variables(tree: Node) -> list[Node]:
    """Return the names that the root of `tree` binds."""
    if tree.kind in RANGE_BINDERS:
        return [make_name("x") if (tree.kind, tree.args[1]) == ("integral", NOTHING) else tree.args[1]]
    if tree.kind not in (*AVERAGES_AND_COVARIANCE, "extreme"):
        return []
    variables = []
    for item in get_operands(tree.args[1], "list"):
        subject = item.args[0] if item.kind in ("chain", "given", "other") and item.args else item
        variables += [
            subtree
            for subtree in (subject.args if subject.kind in ("list", "mul") else [subject])
            if subtree.kind == "name"
        ]
    return variables


def _instantiate_definition(definition: Fact, tree: Node) -> Node | None:
    """Return the body of `definition` with the arguments of `tree` substituted, or None if it does not apply."""
    head, body = definition.head, definition.body
    if tree == head:
        return body
    if tree.kind == "derivative" and head.kind == "call" and tree.args[0] == head.args[0]:
        return make_node("derivative", body, tree.args[1])  # dL/dw, after L(w) = ...
    if tree.kind == "call" == head.kind and tree.args == (add_mark(head.args[0], "'"), *head.args[1:2]):
        return make_node("derivative", body, head.args[1]) if len(head.args) == 2 else None
    if tree.kind == head.kind in AVERAGES_AND_COVARIANCE and not body.has_kind(
        *RANGE_BINDERS
    ):  # The same moment, at another index
        indices = {formal: actual for a, b in zip(head.names, tree.names, strict=False)
                   for formal, actual in zip(a.args, b.args, strict=False)}  # fmt: skip
        return body.replace_subtrees(indices) if head.replace_subtrees(indices) == tree else None
    if (
        head.kind in AVERAGES_AND_COVARIANCE
        or tree.kind != head.kind
        or tree.text != head.text
        or get_head(tree).text != get_head(head).text
    ):
        return None
    formal, actual = _get_indices_and_arguments(head), _get_indices_and_arguments(tree)
    values: dict[Node, Node] = {}
    if len(formal) != len(actual):
        return None
    for parameter, value in zip(formal, actual, strict=True):
        if values.setdefault(parameter, value) != value:
            return None
        if parameter != value and not (definition.is_general and _is_parameter(parameter, head, body)):
            return None
    incoming = {symbol for parameter, value in values.items() if value != parameter for symbol in value.names}
    for subtree in body.walk():
        if subtree.kind in AVERAGES_AND_COVARIANCE and _is_fitted_to(incoming, get_bound_variables(subtree)):
            return None
        for variable in set(get_bound_variables(subtree)) & incoming:
            if subtree.kind not in RANGE_BINDERS:
                return None
            values[variable] = add_mark(variable, "'")
    return body.replace_subtrees(values)


def _is_fitted_to(arguments: set[Node], variables: Sequence[Node]) -> bool:
    """Return whether one of `arguments` is a learned hypothesis and one of `variables` is a sample.

    What holds on average for each fixed h need not hold for the h that the same sample selects.
    """
    is_fitted = any(symbol.stem == "g" or symbol.stem.endswith("hat") for symbol in arguments)
    return is_fitted and any(strip_fonts(variable.stem) in ("S", "D") for variable in variables)


def _get_indices_and_arguments(reference: Node) -> list[Node]:
    """Return the indices of the name or call `reference`, followed by its arguments, with f(x; w) flattened."""
    arguments = reference.args[1:] if reference.kind == "call" else ()
    flattened = [subtree for arg in arguments for subtree in (arg.args if ";" in arg.text else [arg])]
    return [*get_head(reference).args, *flattened]


def _is_parameter(argument: Node, head: Node, body: Node) -> bool:
    """Return whether `argument` of `head` is a formal parameter of the definition `head = body`.

    f(x) = x^2 holds for every x, but m(k) = 2^k and f(x_0) = y_0 hold for one value.
    """
    if argument.kind != "name" or not body.has_subtree(argument):
        return False
    if argument.args:
        return all(arg.kind == "name" for arg in argument.args)
    is_particular = re.fullmatch(r"[abcdk]|d_VC|.*(\*|hat|bar)|.*_.*", argument.text)
    return not is_particular or argument in get_head(head).args or len(head.args) > 2
