"""The types and properties of a document's symbols, as inferred from its prose and its notation."""

import re
from collections.abc import Iterator
from dataclasses import dataclass

from learnbound_derivations.checker.model.roles import get_base_names
from learnbound_derivations.checker.prose import keywords
from learnbound_derivations.checker.prose.traits import SymbolTrait
from learnbound_derivations.parser.names import is_bold, strip_fonts
from learnbound_derivations.parser.syntax import Node, get_operands, make_node, make_number
from learnbound_derivations.parser.translation import get_head

COUNTER_NAMES = tuple("ijkmnN")  # "$n$ random variables" does not make n random.


@dataclass(frozen=True)
class SymbolAttributes:
    """For each `SymbolTrait`, the base names of the symbols that have it."""

    arrays: frozenset[str] = frozenset()
    unsupported_type: frozenset[str] = frozenset()
    random: frozenset[str] = frozenset()
    implicit_functions: frozenset[str] = frozenset()
    constant: frozenset[str] = frozenset()
    real: frozenset[str] = frozenset()
    integer: frozenset[str] = frozenset()
    counts: frozenset[str] = frozenset()
    not_means: frozenset[str] = frozenset()
    positive: frozenset[str] = frozenset()
    independent: frozenset[str] = frozenset()
    events: frozenset[str] = frozenset()
    arbitrary: frozenset[str] = frozenset()
    specific: frozenset[str] = frozenset()
    not_signs: frozenset[str] = frozenset()
    convex: frozenset[str] = frozenset()
    concave: frozenset[str] = frozenset()


class AttributeCollector:
    """The mutable record of the traits of all symbols that the document has introduced so far."""

    def __init__(self) -> None:
        self.names_by_trait: dict[SymbolTrait, set[str]] = {trait: set() for trait in SymbolTrait}

    def get_attributes(self, names: set[str]) -> SymbolAttributes:
        """Return an immutable snapshot of the traits of the base names in `names`."""
        arrays = self.names_by_trait[SymbolTrait.ARRAY]
        indexed_matrices = {f"{base_name}_#" for base_name in arrays if base_name.isupper()}  # A_i, if A is a matrix
        names_by_trait = self.names_by_trait | {SymbolTrait.ARRAY: arrays | indexed_matrices}
        selected = {trait: frozenset(names & marked) for trait, marked in names_by_trait.items()}
        return SymbolAttributes(
            arrays=selected[SymbolTrait.ARRAY],
            unsupported_type=selected[SymbolTrait.UNSUPPORTED_TYPE],
            random=selected[SymbolTrait.RANDOM],
            implicit_functions=selected[SymbolTrait.IMPLICIT_FUNCTION],
            constant=selected[SymbolTrait.CONSTANT],
            real=selected[SymbolTrait.REAL],
            integer=selected[SymbolTrait.INTEGER],
            counts=selected[SymbolTrait.COUNT],
            not_means=selected[SymbolTrait.NOT_A_MEAN],
            positive=selected[SymbolTrait.POSITIVE],
            independent=selected[SymbolTrait.INDEPENDENT],
            events=selected[SymbolTrait.EVENT],
            arbitrary=selected[SymbolTrait.ARBITRARY],
            specific=selected[SymbolTrait.SPECIFIC],
            not_signs=selected[SymbolTrait.NOT_A_SIGN],
            convex=selected[SymbolTrait.CONVEX],
            concave=selected[SymbolTrait.CONCAVE],
        )

    def start_section(self) -> None:
        """Clear the traits at a section heading. Random variables and upper-case arrays keep their trait."""
        for trait in self.names_by_trait.keys() - {SymbolTrait.ARRAY, SymbolTrait.RANDOM}:
            self.names_by_trait[trait].clear()
        self.names_by_trait[SymbolTrait.ARRAY] = {
            name for name in self.names_by_trait[SymbolTrait.ARRAY] if name[:1].isupper()
        }

    def record_description(self, base_name: str, adjectives: str, predicate: str) -> None:
        """Update the traits of `base_name` from the `adjectives` before it and the `predicate` after it.

        Examples are "a fixed $t$" and "$X$ and $Y$ are independent".
        """
        is_counting = base_name in COUNTER_NAMES and not re.match(r"\W*(is|be)\b", predicate)
        for phrase in (adjectives, "" if is_counting else predicate):
            if keywords.CURVATURE.search(phrase):
                self.names_by_trait[SymbolTrait.CONVEX].discard(base_name)
                self.names_by_trait[SymbolTrait.CONCAVE].discard(base_name)
            for trait, pattern in keywords.TRAIT_PATTERNS.items():
                if pattern.search(phrase) and not keywords.NEGATION.search(phrase):
                    self.names_by_trait[trait].add(base_name)
            is_random = keywords.TRAIT_PATTERNS[SymbolTrait.RANDOM].search(phrase)
            if is_random and not keywords.TRAIT_PATTERNS[SymbolTrait.CONSTANT].search(phrase):
                self.names_by_trait[SymbolTrait.CONSTANT].discard(base_name)
            if keywords.NON_COLUMN_ARRAY.search(phrase):
                self.record_matrix(base_name)
            if keywords.DEPENDENT.search(phrase):
                self.names_by_trait[SymbolTrait.INDEPENDENT].discard(base_name)

    def record_matrix(self, base_name: str) -> None:
        """Mark `base_name` as an array, or as unsupported if it is lower-case, which matrix proofs read as a column."""
        self.names_by_trait[
            SymbolTrait.ARRAY if strip_fonts(base_name)[:1].isupper() else SymbolTrait.UNSUPPORTED_TYPE
        ].add(base_name)

    def infer_from_notation(self, tree: Node) -> None:
        """Record the names that the notation of `tree` shows to be vectors, matrices or counts."""
        arrays = self.names_by_trait[SymbolTrait.ARRAY]
        for subtree in tree.walk():
            if subtree.kind == "name" and is_bold(subtree.text):
                arrays.add(subtree.text)
            elif subtree.kind == "sum" and subtree.args[2] == make_number(0) and subtree.args[3].kind == "name":
                self.names_by_trait[SymbolTrait.COUNT].add(subtree.args[3].text)
            elif subtree.kind == "binomial" and subtree.args[1].kind == "name":
                self.names_by_trait[SymbolTrait.COUNT].add(subtree.args[1].text)
            elif subtree.kind in ("norm", "inner") or is_transpose(subtree):
                arrays.update(name for arg in subtree.args for name in _find_array_names(arg))
            elif subtree.kind == "mul":
                for first, second in zip(subtree.args, subtree.args[1:], strict=False):
                    if is_transpose(first):
                        arrays.update(_find_array_names(second))
                    if re.fullmatch(r"([A-Z])'?,\1'?", f"{first.text},{second.text}") and first != second:  # X'X
                        arrays.update((first.text, second.text))
            elif subtree.kind == "pow" and subtree.args[1] == make_node("neg", make_number(1)):
                arrays.update(name for name in get_base_names(subtree.args[0]) if re.match("[A-KQS-Z]$|Sigma", name))
            elif subtree.kind == "apply" and re.fullmatch(r"(?i)\\?(tr|trace|det|rank|diag)", get_head(subtree).text):
                arrays.update(name for arg in subtree.args[1:] for name in _find_array_names(arg))

    def infer_from_definition(self, head: Node, body: Node) -> None:
        """Mark the upper-case name `head` as an array if its definition `body` contains a transpose."""
        if head.kind == "name" and re.match(r"(?![ELJ]$)[A-Z]", head.text) and body.has_kind("transpose"):
            self.names_by_trait[SymbolTrait.ARRAY].add(head.text)


def is_transpose(tree: Node) -> bool:
    """Return whether `tree` is a transpose, as opposed to the power T in (1 - x)^T."""
    if tree.kind != "transpose":
        return False
    base = tree.args[0]
    has_number = any(subtree.kind == "number" for subtree in get_operands(base, "add")) or base.kind in (
        "sqrt",
        "div",
        "exp",
    )
    has_number |= base.kind == "pow" and base.args[0].text == "e"
    return tree.text != "T" or not (has_number or base.text in ("gamma", "rho"))


def _find_array_names(tree: Node) -> Iterator[str]:
    """Yield the names in the array-valued expression `tree`, except those that are evidently scalars."""
    if tree.kind == "name":
        yield tree.text
    elif tree.kind == "apply" and tree.args[1].kind == "name":
        yield get_head(tree).text
    elif tree.kind in ("mul", "apply"):
        *scalars, last = tree.args
        yield from _find_array_names(last)
        yield from (name for arg in scalars for name in _find_array_names(arg) if re.match("[A-LO-Z]|Sigma", name))
    elif tree.kind in ("add", "neg", "transpose", "either", "sum", "div", "pow", "expectation"):
        for arg in tree.args if tree.kind == "add" else tree.args[:1]:
            yield from _find_array_names(arg)
