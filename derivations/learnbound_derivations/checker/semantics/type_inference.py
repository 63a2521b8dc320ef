"""Infers from their use in one step whether symbols are counts, indices, constants or arrays."""

import re
from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property

from learnbound_derivations.checker.model.symbol_attributes import SymbolAttributes
from learnbound_derivations.checker.semantics.conventions import CONVENTIONAL_DOMAINS
from learnbound_derivations.checker.semantics.dependence import DependenceAnalysis
from learnbound_derivations.checker.semantics.name_formatting import convert_template_to_latex
from learnbound_derivations.checker.semantics.unfolding import get_bound_variables
from learnbound_derivations.expressions.domains import COUNT, NATURAL, POSITIVE, REAL, Domain
from learnbound_derivations.expressions.terms import RANGE_BINDERS, Symbol
from learnbound_derivations.parser.names import strip_fonts
from learnbound_derivations.parser.syntax import (
    AVERAGES_AND_COVARIANCE,
    NOTHING,
    Node,
    make_name,
    make_node,
    make_number,
)
from learnbound_derivations.parser.translation import flatten_name

LINEAR_KINDS = ("add", "neg", "sum", "expectation", "integral")


class TypeInference:
    """The domains and types of the symbols in the syntax trees of one step."""

    def __init__(
        self, nodes: Sequence[Node], attributes: SymbolAttributes, is_refutation_model: bool, assume_independence: bool
    ) -> None:
        self.attributes = replace(attributes, arrays=attributes.arrays | {"I"}) if attributes.arrays else attributes
        self.dependence = DependenceAnalysis(nodes, attributes, is_refutation_model, assume_independence)
        self.subtrees = self.dependence.subtrees
        binders = [subtree for subtree in self.subtrees if subtree.kind in RANGE_BINDERS]
        variables = {*self.dependence.variables, *(self.infer_index(subtree) for subtree in binders)}
        variables |= {variable for subtree in self.subtrees for variable in get_bound_variables(subtree)}
        self.indexed_names = {
            subtree.text for subtree in self.subtrees if subtree.kind == "name"
            and any(arg in variables or arg.kind not in ("name", "number") for arg in subtree.args)
        }  # fmt: skip
        integer_trees = [
            arg
            for subtree in binders
            if subtree.kind != "integral" and NOTHING not in subtree.args
            for arg in subtree.args[2:]
        ]
        self.upper_limit_names = {
            symbol.text for subtree in binders if subtree.kind != "integral" for symbol in subtree.args[3].names
        }
        integer_trees += [subtree.args[-1] for subtree in self.subtrees if subtree.kind in ("binomial", "factorial")]
        self.degree_names = {
            "d" for subtree in self.subtrees if subtree.kind == "pow" and subtree.args[1] == make_name("d")
        }
        self.integer_names = {
            base_name for tree in integer_trees for base_name in _find_integer_names(tree)
        } - attributes.real

    def infer_domain(self, tree: Node) -> Domain:
        """Return the domain of the name `tree`, from its attributes, its use in the step and the conventions."""
        base_name, attributes = tree.text, self.attributes
        is_random = (
            base_name in self.dependence.implicit_arguments
            or tree in self.dependence.variables
            or base_name in attributes.random
        )
        default_domain = (
            REAL if is_random or base_name in attributes.real else CONVENTIONAL_DOMAINS.get(base_name, REAL)
        )
        is_count = tree.stem in ("N", "n") or (
            base_name in ("k", "K", "T", "L") and base_name in self.upper_limit_names
        )
        default_domain = (
            COUNT
            if is_count and not is_random and base_name not in attributes.real and "'" not in base_name
            else default_domain
        )
        if base_name == "delta" and any(
            subtree.kind == "add" and subtree.args == (make_number(1), tree) for subtree in self.subtrees
        ):
            default_domain = POSITIVE  # The factor 1 + delta of a Chernoff bound
        is_size = (
            base_name not in attributes.real
            and not is_random
            and (base_name in attributes.counts or base_name in self.degree_names)
        )
        if (
            default_domain.whole
            or base_name in attributes.integer
            or is_size
            or (base_name in self.integer_names and not is_random)
        ):
            is_natural = is_size or (base_name == "d" and base_name not in attributes.real)
            low = (
                1
                if base_name in attributes.positive
                else 0
                if is_natural and not default_domain.whole
                else default_domain.low
            )
            return Domain(low, whole=True)
        return POSITIVE if base_name in attributes.positive and default_domain == REAL else default_domain

    def is_mathematical_constant(self, letter: Node) -> bool:
        """Return whether `letter`, e or pi, is the mathematical constant and not, say, an error or a probability."""
        if letter in self.dependence.variables or letter.text in self.attributes.random:
            return False
        is_base = any(subtree.kind == "pow" and subtree.args[0] == letter for subtree in self.subtrees)
        if letter.text in self.attributes.not_means and not is_base:
            return False
        if letter.text == "pi":
            return make_node("add", make_number(1), make_node("neg", letter)) not in self.subtrees
        operands = [
            arg
            for subtree in self.subtrees
            if subtree.kind in ("add", "sum", *AVERAGES_AND_COVARIANCE)
            for arg in subtree.args
        ]
        return letter not in operands or is_base

    @cached_property
    def has_differentials(self) -> bool:
        """Return whether d is a differential, not a dimension: it only precedes operands, as in f dg + g df."""
        d = make_name("d")
        uses = [(subtree, index) for subtree in self.subtrees for index, arg in enumerate(subtree.args) if arg == d]
        followers = [subtree.args[index + 1 :] if subtree.kind in ("mul", "call") else () for subtree, index in uses]
        return len(uses) > 1 and all(rest and rest[0].kind not in ("ln", "log", "number") for rest in followers)

    def make_cardinality_symbol(self, operand: Node) -> Symbol | None:
        """Return a symbol for |`operand`| if `operand` is a hypothesis class or the range of a sum, or else None."""
        is_class = operand.text == "H" or (
            strip_fonts(operand.text) in ("H", "F", "C", "G") and not operand.text.isascii()
        )
        is_range = any(subtree.kind == "sum" and subtree.args[2:] == (operand, NOTHING) for subtree in self.subtrees)
        if (
            operand.kind != "name"
            or not (is_class or (is_range and strip_fonts(operand.stem).isupper()))
            or self.is_array(operand)
        ):
            return None
        text = flatten_name(operand)
        return Symbol(f"|{text}|", COUNT if is_class else NATURAL, f"|{convert_template_to_latex(text)}|")

    def is_array(self, tree: Node) -> bool:
        """Return whether `tree` is a vector or a matrix. In the refutation model, everything is a scalar."""
        if self.dependence.is_refutation_model:
            return False
        if tree.kind in ("name", "call"):
            return (tree.text or tree.args[0].text) in self.attributes.arrays
        if tree.kind in ("transpose", "matrix") or (tree.kind == "extreme" and tree.text == "nabla"):
            return True
        if tree.kind in ("add", "mul", "derivative"):
            return any(map(self.is_array, tree.args))
        return tree.kind in (*LINEAR_KINDS, "div", "pow", "variance", "product") and self.is_array(tree.args[0])

    def can_differentiate(self, body: Node, variable: Node) -> bool:
        """Return whether a term can express the derivative of `body` by `variable`, with all dependencies known."""
        if variable.kind != "name" or self.is_array(variable) or variable.text in self.dependence.implicit_arguments:
            return False
        if any(
            subtree.kind in AVERAGES_AND_COVARIANCE and subtree.args[1].has_subtree(variable) for subtree in body.walk()
        ):
            return False  # The distribution depends on `variable`.
        for symbol in body.names:  # w_i may be the w_j that it is differentiated by.
            is_numbered = all(arg.kind == "number" for arg in (*symbol.args, *variable.args))
            if (
                symbol.stem == variable.stem
                and symbol != variable
                and not (is_numbered and symbol.args and variable.args)
            ):
                return False
        if variable.args and variable.text in self.indexed_names:
            indices = {self.infer_index(subtree) for subtree in body.walk() if subtree.kind in RANGE_BINDERS}
            if indices & set(variable.args):
                return False
        varies = any(
            symbol == variable or variable in self.dependence.implicit_arguments.get(symbol.text, ())
            for symbol in body.names
        )
        return varies or not body.names

    def infer_sample_range(self, body: Node, index: Node) -> tuple[Node, Node] | None:
        """Return (1, N) if `body` is a sample point with `index` and N the step's only divisor size, or else None."""
        divisors = (subtree.args[1] for subtree in self.subtrees if subtree.kind == "div")
        sizes = {symbol for divisor in divisors for symbol in divisor.names if symbol.text in tuple("Nnm")}
        indexed = [symbol for symbol in body.names if index in symbol.args]
        is_sample = (
            index.text == "i" and indexed and all(strip_fonts(symbol.stem) in tuple("XYZxyz") for symbol in indexed)
        )
        return (make_number(1), sizes.pop()) if is_sample and len(sizes) == 1 else None

    def infer_index(self, binder: Node) -> Node:
        """Return the index of `binder`, or `NOTHING`. The default is x for an integral, else the only subscript."""
        if binder.args[1] != NOTHING:
            return binder.args[1]
        if binder.kind == "integral":
            return make_name("x") if binder.args[0].has_subtree(make_name("x")) else NOTHING
        letters = {arg for symbol in binder.args[0].names for arg in symbol.args if re.fullmatch("[i-nt]", arg.text)}
        return letters.pop() if len(letters) == 1 else NOTHING


def _find_integer_names(count: Node) -> set[str]:
    """Return the names that are integers if `count` is one: k in 2k - 1, but not p in pN."""
    if count.kind in ("add", "neg") or (count.kind == "mul" and len(count.names) == 1):
        return {base_name for arg in count.args for base_name in _find_integer_names(arg)}
    return {count.text} if count.kind == "name" else set()
