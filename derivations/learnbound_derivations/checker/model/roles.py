"""Syntactic classification of expressions and relations: references, constants, conditions and definitions."""

from learnbound_derivations.parser.documents.clauses import Clause
from learnbound_derivations.parser.syntax import NOTHING, PLUS_MINUS, Node
from learnbound_derivations.parser.translation import get_head

EQUALITIES = ("eq", "equiv", "defines", "defined")
CHECKED_RELATIONS = (*EQUALITIES, "lt", "le", "gt", "ge", "approx", "ne")
CONSTANT_NAMES = frozenset(("e", "pi"))


def get_base_names(*nodes: Node) -> set[str]:
    """Return the names that occur in `nodes`, each without its indices."""
    return {subtree.text for tree in nodes for subtree in tree.walk() if subtree.kind == "name"}


def is_reference(tree: Node) -> bool:
    """Return whether `tree` has a form that can be defined: x, x_i, f(x) or var(x)."""
    if tree.kind in ("apply", "call"):
        return tree.args[0].kind == "name" and all(map(_is_simple_argument, tree.args[1:]))
    return tree.kind == "name" and tree.text not in CONSTANT_NAMES


def is_general_call(head: Node) -> bool:
    """Return whether `head` is a call whose arguments are all names: f(x), but not f(2)."""
    return head.kind in ("apply", "call") and all(arg.kind == "name" for arg in head.args)


def _is_simple_argument(tree: Node) -> bool:
    """Return whether `tree` is a name, a number, or a list of names and numbers."""
    if tree.kind in ("other", "list") and "\\" not in tree.text:  # f(x; w)
        return all(map(_is_simple_argument, tree.args))
    return tree.kind in ("name", "number")


def is_constant_expression(tree: Node) -> bool:
    """Return whether `tree` is a single number: it has no list, set or ellipsis, and no name but e and pi."""
    return get_base_names(tree) <= CONSTANT_NAMES and not tree.has_kind("list", "dots", "set")


def is_moment(tree: Node) -> bool:
    """Return whether `tree` is a moment of a short expression, such as E[X], E[X^2], Var(X) or Cov(X, Y)."""
    if tree.kind == "either":
        return is_moment(tree.args[0])
    return tree.kind in ("expectation", "variance", "covariance") and tree.args[0].size <= 4


def can_define(head: Node, body: Node) -> bool:
    """Return whether `head = body` can be a definition: `head` is a reference, and `body` one non-recursive value."""
    if (
        not is_reference(head)
        or body.kind in ("list", "infinity", "operator")
        or body.has_kind("unreadable")
        or body.has_subtree(PLUS_MINUS)
    ):
        return False
    # bias = E[bias(x)]
    calls = [subtree for subtree in body.walk() if subtree.kind == "apply" and subtree.args[0] == head]
    allowed_count = len(calls) if body.has_kind("expectation") else 0
    return sum(symbol.text == get_head(head).text for symbol in body.names) == allowed_count


def is_condition(clause: Clause) -> bool:
    """Return whether the inline `clause` is a condition and not a step to check: x > 0, N = 100 or y = f(x)."""
    if NOTHING in clause.sides or not clause.signs:
        return False
    compound_sides = [side for side in clause.sides if not (is_reference(side) or _is_literal(side))]
    if len(compound_sides) == 1 and len(clause.sides) == 2 and is_constant_expression(compound_sides[0]):
        return any(side.names for side in clause.sides)
    if len(compound_sides) == 1 and (is_moment(compound_sides[0]) or any(map(is_reference, clause.sides))):
        shared_names = set.intersection(*map(get_base_names, clause.sides))
        return not any(map(_is_large_formula, compound_sides)) and (not shared_names or is_moment(compound_sides[0]))
    if len(clause.sides) == 2 and is_complement(*clause.sides):
        return True
    return not compound_sides or any(sign.text not in CHECKED_RELATIONS for sign in clause.signs)


def is_complement(left: Node, right: Node) -> bool:
    """Return whether `left` is a number minus a name and `right` is a literal, as in 1 - delta = 0.95."""
    kinds = [subtree.kind for subtree in left.walk()]
    return kinds == ["add", "number", "neg", "name"] and _is_literal(right)


def is_scaled_parameter(tree: Node) -> bool:
    """Return whether `tree` rescales a sample size or delta, as 2N and 1 - delta/2 do."""
    is_scaled = tree.has_kind("mul", "div") and not tree.has_kind("apply", "pow", "sqrt", "ln", "exp", "sum")
    return is_scaled and bool(get_base_names(tree) & {"N", "n", "m", "delta"}) and len(tree.names) <= 2


def is_side_condition(clause: Clause) -> bool:
    """Return whether `clause` is a condition that is set beside a displayed formula."""
    return (
        clause.is_secondary
        and is_condition(clause)
        and (clause.sides[0].kind != "apply" or clause.signs[0].text == "eq")
    )


def is_prose_comparison(left: Node, sign: str) -> bool:
    """Return whether the name `left` before `sign` is prose, as in "with probability >= 1 - delta"."""
    return left.kind == "name" and sign not in EQUALITIES and (" " in left.text or "probability" in left.text)


def _is_large_formula(tree: Node) -> bool:
    """Return whether `tree` has over 12 nodes, among them a root, sum, exponential, logarithm or unparsed text."""
    return tree.has_kind("sqrt", "sum", "unreadable", "exp", "ln") and tree.size > 12


def _is_literal(tree: Node) -> bool:
    """Return whether `tree` is a number, infinity, a list or a percentage, possibly negated."""
    if tree.kind in ("neg", "either"):
        return _is_literal(tree.args[0])
    return tree.kind in ("number", "infinity", "list", "percent")
