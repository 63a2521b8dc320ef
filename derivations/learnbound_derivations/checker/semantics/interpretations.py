"""The interpretations of a step whose notation is ambiguous: a(x + y), 1/2n, E[X - Y]^2, log."""

import re
from collections.abc import Iterator
from itertools import combinations, islice

from learnbound_derivations.checker.model.obligation import Obligation
from learnbound_derivations.checker.model.roles import get_base_names, is_constant_expression
from learnbound_derivations.checker.model.symbol_attributes import is_transpose
from learnbound_derivations.checker.prose.flags import ProseFlag
from learnbound_derivations.parser.calls import Alternative, NameInfo, resolve_application
from learnbound_derivations.parser.names import GROWTH_FUNCTION_NAME, GROWTH_FUNCTION_NAMES, is_letter, strip_fonts
from learnbound_derivations.parser.syntax import Node, make_name, make_node, make_number
from learnbound_derivations.parser.translation import (
    convert_to_call,
    convert_to_product,
    find_application,
    flatten_product,
    get_head,
)

MAX_INTERPRETATIONS = 12
FUNCTION_LETTERS = re.compile(r"(f|g|h|ell|phi|varphi|psi|Phi|Gamma|O|o|Omega|Theta)(bar|hat|tilde|\*)*")
SCALAR_LETTERS = re.compile(r"[NnMmKkabcdtxywzie]|pi|lambda|alpha|beta|gamma|eta|epsilon|delta|theta|mu")
FACTOR_KINDS = ("add", "div", "neg", "either")  # Of a bracket that any scalar letter multiplies
DOTTED_THOUSANDS = re.compile(r"[1-9]\d{0,2}\.\d{3}")  # As 60,000 is written in much of Europe
SAMPLE_SIZE_NAME = re.compile(r"[Nnm]")


def generate_interpretations(obligation: Obligation) -> Iterator[tuple[Obligation, bool]]:
    """Yield each interpretation of `obligation`, the likeliest first, and whether a proof may rely on it."""
    disambiguator = _Disambiguator(obligation)
    first = obligation.map_trees(disambiguator.resolve_ambiguities)
    yield first, True
    disambiguator.ambiguities.clear()
    statements = (fact.statement for fact in (*obligation.definitions, *obligation.previous_statements[:1]))
    for tree in (obligation.left, obligation.right, *statements):
        disambiguator.resolve_ambiguities(tree)
    ambiguities = list(disambiguator.ambiguities)
    choices = (chosen for count in range(1, len(ambiguities) + 1) for chosen in combinations(ambiguities, count))
    for chosen in islice(choices, MAX_INTERPRETATIONS):
        disambiguator.flipped = set(chosen)
        interpretation = obligation.map_trees(disambiguator.resolve_ambiguities)
        # An interpretation under which both sides are identical is not the intended one.
        yield (
            interpretation,
            all(disambiguator.ambiguities[ambiguity] for ambiguity in chosen)
            and interpretation.left != interpretation.right,
        )


class _Disambiguator:
    """Resolves each ambiguity of one step in the default way, or in the alternative way if it is in `flipped`."""

    def __init__(self, obligation: Obligation) -> None:
        self.flipped: set[object] = set()
        self.ambiguities: dict[object, bool] = {}  # For each, whether its alternative is likely
        nodes = [
            *obligation.chain,
            obligation.left,
            obligation.right,
            *(facts.body for facts in obligation.definitions),
        ]
        self.standalone_names = {symbol.text for tree in nodes for symbol in _find_standalone_names(tree)}
        products = (subtree for tree in nodes for subtree in tree.walk() if subtree.kind == "mul")
        self.factors = {factor.text for subtree in products for factor in subtree.args if factor.kind == "name"}
        self.has_vectors = ProseFlag.VECTORS in obligation.flags
        self.is_base_2 = ProseFlag.BASE_2 in obligation.flags
        facts = (*obligation.definitions, *obligation.facts, *obligation.previous_statements)
        growths = get_base_names(*nodes, *(fact.statement for fact in facts)) & set(GROWTH_FUNCTION_NAMES)
        # The step's name for it, if there is only one
        self.growth_function_name = growths.pop() if len(growths) == 1 else GROWTH_FUNCTION_NAME
        self.functions = set[str]()
        for fact in obligation.definitions:
            if fact.head.kind == "apply":
                self.functions.add(get_head(fact.head).text)
            elif is_constant_expression(fact.body):
                self.standalone_names.add(fact.head.text)

    def choose_alternative(self, ambiguity: object, is_likely: bool) -> bool:
        """Record `ambiguity` and whether its alternative `is_likely`, and return whether to choose the latter."""
        self.ambiguities.setdefault(ambiguity, is_likely)
        return ambiguity in self.flipped

    def resolve_ambiguities(self, tree: Node) -> Node:
        """Return `tree` with every ambiguous notation resolved as in the current interpretation."""
        if tree.kind == "either":
            first, second = tree.args
            columns = [subtree for subtree in tree.args if subtree.kind == "matrix"]
            if columns and self.has_vectors:  # Column vectors, not binomial coefficients
                return self.resolve_ambiguities(columns[0])
            chosen = second if self.choose_alternative(tree, second.kind != "unlikely") else first
            return self.resolve_ambiguities(chosen.args[0] if chosen.kind == "unlikely" else chosen)
        if tree == make_name(self.growth_function_name):
            return make_name(GROWTH_FUNCTION_NAME)
        if (
            tree.kind == "number"
            and DOTTED_THOUSANDS.fullmatch(tree.text)
            and self.choose_alternative("thousands", False)
        ):
            return make_number(tree.text.replace(".", ""))
        is_at_point = tree.kind == "mul" and tree.args[0].args[1:] == tree.args[1:]
        if is_at_point and tree.args[0].kind == "derivative" and self.choose_alternative("at a point", True):
            return self.resolve_ambiguities(tree.args[0])  # du/dx (x)
        if tree.kind == "label":
            return self.resolve_ambiguities(tree.args[0])
        if tree.kind == "transpose" and not (
            is_transpose(tree) and (tree.text != "T" or "T" not in self.standalone_names)
        ):
            return self.resolve_ambiguities(make_node("pow", tree.args[0], make_name("T")))
        if tree.kind == "transpose":
            tree = make_node("transpose", *tree.args)  # Drop the text, so that all notations compare equal.
        if tree.kind == "ln" and tree.text == "log":
            base = (
                2
                if self.choose_alternative("base 2", False) != self.is_base_2
                else 10
                if self.choose_alternative("base 10", False)
                else None
            )
            argument = self.resolve_ambiguities(tree.args[0])
            return make_node("log", argument, make_number(base)) if base else make_node("ln", argument)
        if application := find_application(tree):
            if application.args[0].kind == "either":
                return self.resolve_ambiguities(
                    tree.replace_subtrees({application.args[0]: self.resolve_ambiguities(application.args[0])})
                )
            if self.choose_product(application):
                tree = convert_to_product(tree)
            elif tree is application:
                tree = self.convert_to_call(application)
        return flatten_product(tree.map_args(self.resolve_ambiguities))

    def convert_to_call(self, application: Node) -> Node:
        """Return `application` as a call, with the notations S(H, n) and m(N) normalized to the growth function."""
        head, *arguments = application.args
        if head.text in ("S", "s", "m", "Pi") and [strip_fonts(arg.text) in "HFCA" for arg in arguments] == [
            True,
            False,
        ]:
            return make_node("call", make_name(GROWTH_FUNCTION_NAME), application.args[2])
        is_growth = application.args[0] == make_name("m") and (
            application.args[1].kind == "number"
            or any(SAMPLE_SIZE_NAME.fullmatch(n.text) for n in application.args[1].names)
        )
        return (
            make_node("call", make_name(GROWTH_FUNCTION_NAME), *application.args[1:])
            if is_growth
            else convert_to_call(application)
        )

    def choose_product(self, application: Node) -> bool:
        """Return whether the `apply` node `application` is a product in the current interpretation."""
        is_product, alternative = resolve_application(application, self.describe_name(application))
        if alternative is Alternative.IMPOSSIBLE:
            return is_product
        is_flipped = self.choose_alternative(get_head(application).text, alternative is Alternative.LIKELY)
        return is_product != is_flipped

    def describe_name(self, application: Node) -> NameInfo:
        """Return what the step and the conventions of documents say about the name in `application`."""
        head = get_head(application)
        stem, is_growth_function = strip_fonts(head.stem), head.text in GROWTH_FUNCTION_NAMES
        return NameInfo(
            can_be_undeclared_function=True,
            is_function=is_growth_function or head.text in self.functions,
            is_variable=not is_growth_function and head.text in self.standalone_names,
            is_letter=is_letter(stem),
            factor_kinds=_get_factor_kinds(application),
            is_function_letter=bool(FUNCTION_LETTERS.fullmatch(stem)),
            is_used_as_scalar=head.text in (self.factors if stem in ("f", "g") else self.standalone_names),
        )


def _get_factor_kinds(application: Node) -> tuple[str, ...]:
    """Return the kinds of bracket content that the letter in `application` multiplies by convention."""
    head = get_head(application)
    stem, has_index = strip_fonts(head.stem), bool(head.args)
    is_scalar_letter = SCALAR_LETTERS.fullmatch(re.sub("bar|hat|tilde", "", stem)) or (stem == "sigma" and has_index)
    if not is_scalar_letter and application.args[0].kind != "pow":
        return ()
    is_coefficient = has_index or stem in ("lambda", "eta")
    return (*FACTOR_KINDS, "mul", "sum") if is_coefficient else FACTOR_KINDS


def _find_standalone_names(tree: Node) -> Iterator[Node]:
    """Yield the names that `tree` uses without an argument."""
    if tree.kind == "name":
        yield tree
    elif tree.kind == "derivative" and tree.args[0].kind == "name":
        yield from _find_standalone_names(tree.args[1])
    else:
        operands = tree.args[1:] if tree.kind == "apply" else tree.args
        for arg in operands:
            yield from _find_standalone_names(arg)
