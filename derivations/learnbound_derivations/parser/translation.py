"""Translates a syntax tree to a Term, and rewrites the `apply` nodes of a tree as calls or products."""

from fractions import Fraction

from learnbound_derivations.expressions import notation
from learnbound_derivations.expressions.domains import INTEGER, REAL, Domain
from learnbound_derivations.expressions.functions import NAMED_FUNCTIONS
from learnbound_derivations.expressions.notation import op
from learnbound_derivations.expressions.terms import RELATIONS, Number, Symbol, Term
from learnbound_derivations.parser.syntax import (
    NOTHING,
    Node,
    get_operands,
    iterate_relations,
    join_operands,
    make_node,
)

# The kinds with the same semantics in a Node and in a Term
SHARED_KINDS = frozenset(function.kind for function in NAMED_FUNCTIONS).union(
    ("add", "neg", "mul", "div", "pow", "min", "max", "infinity", "and", "or", "implies", "iff", "indicator")
)


class Translator:
    """The base class of translators from Node to Term. A subclass resolves names and unsupported notation."""

    def __init__(self) -> None:
        self.bound_terms: dict[Node, Term] = {}

    def translate_name(self, tree: Node) -> Term:
        """Return the term for `tree`, which is a free name or a call."""
        raise NotImplementedError

    def translate_unsupported(self, tree: Node) -> Term:
        """Return a substitute term for `tree`, whose notation has no Term kind, or raise an error."""
        raise NotImplementedError

    def translate_node(self, tree: Node) -> Term:
        """Return the term for the syntax tree `tree`."""
        kind, args = tree.kind, tree.args
        if kind == "name" and tree in self.bound_terms:
            return self.bound_terms[tree]
        match kind:
            case "number":
                return Number(Fraction(tree.text), tree.text)
            case "name" | "call":
                return self.translate_name(tree)
            case "label":
                return self.translate_node(args[0])
            case "percent":
                return self.translate_node(args[0]) / 100
            case "pow":
                base, exponent = map(self.translate_node, args)
                return notation.exp(exponent) if base == notation.e else base**exponent
            case "chain" if all(sign in RELATIONS for _, sign, _ in iterate_relations(tree)):
                relations = [
                    op(sign, self.translate_node(left), self.translate_node(right))
                    for left, sign, right in iterate_relations(tree)
                ]
                return relations[0] if len(relations) == 1 else notation.all_of(*relations)
            case "sum" | "product" | "integral" if NOTHING not in args and args[1].kind == "name":
                variable = self.create_bound_variable(args[1], REAL if kind == "integral" else INTEGER)
                return op(
                    kind,
                    self.translate_with_binding(args[0], args[1], variable),
                    variable,
                    *map(self.translate_node, args[2:]),
                )
            case "derivative" if isinstance(point := self.translate_node(args[1]), Symbol):
                return notation.derivative(self.translate_node(args[0]), point)
        return op(kind, *map(self.translate_node, args)) if kind in SHARED_KINDS else self.translate_unsupported(tree)

    def create_bound_variable(self, name_node: Node, domain: Domain) -> Symbol:
        """Return the symbol in `domain` for `name_node`, the variable of a sum, a product or an integral."""
        return Symbol(flatten_name(name_node), domain)

    def translate_with_binding(self, body: Node, variable: Node, value: Term) -> Term:
        """Return the term for `body`, with the name `variable` bound to `value`."""
        outer_bindings, self.bound_terms = self.bound_terms, self.bound_terms | {variable: value}
        try:
            return self.translate_node(body)
        finally:
            self.bound_terms = outer_bindings


def flatten_name(name_node: Node) -> str:
    """Return the text of `name_node` with its indices substituted: x_1 for the template x_# with the index 1."""
    first, *rest = name_node.text.split("#")
    return first + "".join(flatten_name(arg) + suffix for arg, suffix in zip(name_node.args, rest, strict=False))


def convert_to_call(application: Node) -> Node:
    """Return the `apply` node `application` as a call. f^2(x) is the square of f(x); f^n(x) calls the name f^(n)."""
    head, *args = application.args
    if head.kind != "pow":
        return make_node("call", *application.args)
    if head.args[1].kind == "number":
        return make_node("pow", make_node("call", head.args[0], *args), head.args[1])
    function = head.args[0]
    return make_node("call", Node("name", (*function.args, head.args[1]), function.text + "^(#)"), *args)


def convert_to_product(tree: Node) -> Node:
    """Return `tree`, such as a(x + y), as a product. A power or a factorial after it applies only to the bracket."""
    if tree.kind == "apply":
        return make_node("mul", tree.args[0], join_operands("list", tree.args[1:]))
    factor, bracket = convert_to_product(tree.args[0]).args
    return make_node("mul", factor, make_node(tree.kind, bracket, *tree.args[1:]))


def flatten_product(tree: Node) -> Node:
    """Return `tree` with a(bc) merged into abc if it is a product, and unchanged otherwise."""
    if tree.kind != "mul":
        return tree
    return make_node("mul", *(factor for arg in tree.args for factor in get_operands(arg, "mul")))


def find_application(tree: Node) -> Node | None:
    """Return the `apply` node that `tree` is, or is a power, factorial or transpose of; None if there is none."""
    if tree.kind in ("pow", "factorial", "transpose"):
        return find_application(tree.args[0])
    return tree if tree.kind == "apply" else None


def get_head(tree: Node) -> Node:
    """Return the first name or leaf reached through the first arguments of `tree`: f for f^2(x)."""
    head = tree
    while head.kind != "name" and head.args:
        head = head.args[0]
    return head
