"""The algebraic structure of a syntax tree: its summands, its factors, and the subtrees in which it is monotone."""

import math
from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

from learnbound_derivations.checker.semantics.unfolding import get_bound_variables
from learnbound_derivations.parser.names import GROWTH_FUNCTION_NAME
from learnbound_derivations.parser.syntax import Node, make_name, make_node, make_number, make_relation

INCREASING_KINDS = ("add", "ln", "exp", "sqrt", "ceiling")
AGGREGATE_KINDS = ("sum", "product", "expectation", "integral")
NONNEGATIVE_KINDS = ("probability", "exp", "abs", "norm")


class MonotoneSite(NamedTuple):
    """A subtree in which the enclosing expression is monotone."""

    subtree: Node
    is_increasing: bool  # Otherwise the expression is decreasing in `subtree`.
    is_bound: bool  # It is inside a sum, an average or an extremum.


def find_monotone_sites(
    tree: Node, signed_symbols: set[Node], is_increasing: bool = True, is_bound: bool = False
) -> Iterator[MonotoneSite]:
    """Yield the subtrees in which `tree` is monotone. Symbols outside `signed_symbols` are assumed positive.

    `is_increasing` and `is_bound` describe `tree` itself within the enclosing expression.
    """
    yield MonotoneSite(tree, is_increasing, is_bound)
    kind, args = tree.kind, tree.args
    children: list[tuple[Node, bool]] = []
    if kind == "mul":
        others = [make_node("mul", *args[:index], *args[index + 1 :]) for index in range(len(args))]
        children = [
            (arg, sign > 0)
            for arg, rest in zip(args, others, strict=True)
            if (sign := _infer_sign(rest, signed_symbols))
        ]
    elif kind == "div" and (sign := _infer_sign(args[1], signed_symbols)):
        children = [(args[0], sign > 0)]
    elif kind in (*INCREASING_KINDS, *AGGREGATE_KINDS, "neg") and (
        kind != "product" or _infer_sign(tree, signed_symbols)
    ):
        children = [(arg, kind != "neg") for arg in args[: None if kind == "add" else 1]]
    elif kind == "pow" and not args[1].has_kind("neg"):
        base = args[0].args[0] if args[0].kind == "expectation" else args[0]
        if base.kind in NONNEGATIVE_KINDS:
            children = [(args[0], True)]
    elif kind == "extreme" and tree.text in ("sup", "inf", "sum"):
        children = [(args[2], True)]
    elif kind == "probability" and args[0].kind == "chain" and args[0].args[1].text[0] == "g":
        children = [(args[0].args[0], True)]
    for arg, keeps_direction in children:
        yield from find_monotone_sites(
            arg,
            signed_symbols,
            is_increasing == keeps_direction,
            is_bound or kind in (*AGGREGATE_KINDS, "extreme", "probability"),
        )


def _infer_sign(factor: Node, signed_symbols: set[Node]) -> int:
    """Return the sign of `factor`, 1 or -1, or 0 if unknown. Symbols in `signed_symbols` have an unknown sign."""
    if factor.kind in ("mul", "div", "neg"):
        return math.prod(_infer_sign(arg, signed_symbols) for arg in factor.args) * (-1 if factor.kind == "neg" else 1)
    if factor.kind in (*AGGREGATE_KINDS, "extreme"):
        return int(_infer_sign(factor.args[2 if factor.kind == "extreme" else 0], signed_symbols) > 0)
    if factor.kind == "call":
        return int(factor.args[0].text in (GROWTH_FUNCTION_NAME, "p"))
    if factor.kind == "add":
        is_complement = factor.args[0] == make_number(1) and any(symbol.text not in "Nnm" for symbol in factor.names)
        return int(is_complement or all(_infer_sign(term, signed_symbols) > 0 for term in factor.args))
    if factor.kind == "pow":
        return int(factor.args[1] == make_number(2) or _infer_sign(factor.args[0], signed_symbols) > 0)
    if factor.kind == "name":
        return int(factor not in signed_symbols and factor.stem not in tuple("XYZ"))
    return int(factor.kind in (*NONNEGATIVE_KINDS, "number", "sqrt", "variance", "binomial", "factorial", "indicator"))


def get_signed_terms(tree: Node) -> list[Node]:
    """Return the terms of the sum `tree`, each with its sign, regardless of brackets."""
    if tree.kind == "neg":
        return list(map(negate_tree, get_signed_terms(tree.args[0])))
    return [term for arg in tree.args for term in get_signed_terms(arg)] if tree.kind == "add" else [tree]


def negate_tree(tree: Node) -> Node:
    """Return the negation of `tree`. A sum is negated termwise, with its positive terms first."""
    if tree.kind == "add":
        return make_node("add", *sorted(map(negate_tree, tree.args), key=lambda term: term.kind == "neg"))
    return tree.args[0] if tree.kind == "neg" else make_node("neg", tree)


def strip_negation(tree: Node) -> Node:
    """Return `tree` without its leading minus sign, if it has one."""
    return tree.args[0] if tree.kind == "neg" else tree


def expand_summands(tree: Node) -> list[Node]:
    """Return the summands of `tree`, with each product, quotient and big sum distributed over its last bracket."""
    if tree.kind == "add":
        return [term for arg in tree.args for term in expand_summands(arg)]
    if tree.kind not in ("mul", "sum", "neg", "div"):
        return [tree]
    expanded_index = 0
    if tree.kind == "mul":
        expanded_index = max(
            range(len(tree.args)), key=lambda index: (len(expand_summands(tree.args[index])) > 1, index)
        )
    before, after = tree.args[:expanded_index], tree.args[expanded_index + 1 :]
    return [make_node(tree.kind, *before, term, *after) for term in expand_summands(tree.args[expanded_index])]


def get_factors(tree: Node, through: tuple[str, ...] = ()) -> list[Node]:
    """Return the factors to which `tree` is proportional, descending also into the node kinds in `through`."""
    if tree.kind not in ("mul", "neg", "div", *through):
        return [tree]
    return [factor for arg in tree.args[: None if tree.kind == "mul" else 1] for factor in get_factors(arg, through)]


def is_difference(tree: Node) -> bool:
    """Return whether `tree` is a sum with exactly one negated term."""
    return tree.kind == "add" and sum(subtree.kind == "neg" for subtree in tree.args) == 1


def is_scaled(tree: Node) -> bool:
    """Return whether a number multiplies one term of `tree`, or a symbol or a root multiplies all its terms."""
    if tree.kind == "mul" and any(factor.kind in ("name", "sqrt") for factor in get_factors(tree)):
        return tree.has_kind("add", "sqrt")
    products = [
        term_factors for term in expand_summands(tree) if len(term_factors := get_factors(term, through=("sum",))) > 1
    ]
    return any(factor.kind == "number" and factor.text != "1" for product in products for factor in product)


def is_affine(tree: Node, unknowns: Sequence[Node]) -> bool:
    """Return whether `tree` is syntactically an affine function of `unknowns`."""
    dependent_args = [arg for arg in tree.args if any(map(arg.has_subtree, unknowns))]
    if tree in unknowns or not dependent_args:
        return True
    is_linear = tree.kind in ("mul", "inner") or (tree.kind in ("div", "sum") and tree.args[0] in dependent_args)
    is_linear = (is_linear and len(dependent_args) == 1) or tree.kind in ("add", "neg", "transpose")
    return is_linear and all(is_affine(arg, unknowns) for arg in dependent_args)


def is_free(variable: Node, tree: Node) -> bool:
    """Return whether `variable` occurs in `tree` outside every node that binds it."""
    is_inside = variable not in get_bound_variables(tree) and any(is_free(variable, arg) for arg in tree.args)
    return tree == variable or is_inside


def normalize_node_notation(tree: Node) -> Node:
    """Return `tree` with one notation at its root for an exponential, a square root, an extremum and its range."""
    if tree.kind == "extreme" and (index_range := _parse_index_range(tree.args[1])):
        tree = make_node(
            "extreme", index_range[2], make_relation(index_range[1], "eq", index_range[0]), tree.args[2], text=tree.text
        )
    if tree.kind == "pow" and tree.args[0] == make_name("e"):
        return make_node("exp", tree.args[1])
    if tree.kind == "pow" and tree.args[1] == make_node("div", make_number(1), make_number(2)):
        return make_node("sqrt", tree.args[0])
    if tree.kind == "extreme" and tree.text in ("max", "min"):
        return make_node("extreme", *tree.args, text="sup" if tree.text == "max" else "inf")
    return tree


def _parse_index_range(scope: Node) -> tuple[Node, ...]:
    """Return (low, index, high) if `scope` is 1 <= i <= n or i <= n, and otherwise ()."""
    is_ascending = scope.kind == "chain" and {sign.text for sign in scope.args[1::2]} == {"le"}
    operands = (make_number(1), *scope.args[::2])[-3:]
    return operands if is_ascending and operands[1].text in ("i", "j", "k") else ()


def rewrite_bottom_up(tree: Node, rewrite: Callable[[Node], Node]) -> Node:
    """Return `tree` with `rewrite` applied to every node, children first."""
    return rewrite(tree.map_args(lambda arg: rewrite_bottom_up(arg, rewrite)))
