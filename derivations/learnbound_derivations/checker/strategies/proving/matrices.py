"""Expands products of vectors and matrices, so that the kernel can compare their coefficients.

A word is an ordered product of arrays. A lowercase symbol is a column and an uppercase one is a matrix, so a subword
from a row to the next column is a scalar: it commutes, and equals its transpose.
"""

from collections.abc import Iterator
from dataclasses import replace
from itertools import product
from math import prod

from learnbound_derivations.checker.goals.goal import Goal, UnfoldDepth, build_goals
from learnbound_derivations.checker.model.obligation import Obligation
from learnbound_derivations.checker.model.results import CheckResult
from learnbound_derivations.checker.semantics.display import format_tree
from learnbound_derivations.checker.semantics.term_builder import TermBuilder
from learnbound_derivations.parser.names import strip_fonts
from learnbound_derivations.parser.syntax import (
    Node,
    get_operands,
    join_operands,
    make_name,
    make_node,
    make_number,
    make_other_node,
)
from learnbound_derivations.parser.translation import SHARED_KINDS, get_head

MAX_TERMS = 200
MINUS_ONE = make_node("neg", make_number(1))
DIRECTION, DISTANCE = make_name("any direction"), make_name("any distance")

Word = tuple[Node, ...]
Monomial = tuple[tuple[Node, ...], Word]  # Its scalar factors, and its word


def prove_by_matrix_expansion(obligation: Obligation) -> CheckResult | None:
    """Return a proof of the array equation `obligation` by expanding its products, or None."""
    for goal in build_goals(obligation) if obligation.sign == "eq" else ():
        has_arrays = (
            goal.statement.has_kind("transpose", "norm", "inner") or goal.base_names & obligation.attributes.arrays
        )
        if has_arrays and not goal.proof_model.term_builder.is_vague:
            attributes = replace(obligation.attributes, arrays=obligation.attributes.arrays | {DIRECTION.text})
            algebra = _MatrixAlgebra(TermBuilder([], attributes))
            left, right = algebra.reduce_gradient_to_scalar(goal) or map(
                algebra.expand_products, (goal.left, goal.right)
            )
            if (left, right) == (goal.left, goal.right):
                continue
            proof = Goal(Obligation(left, "eq", right, attributes=attributes), UnfoldDepth.NONE).find_proof()
            if proof and DISTANCE.text not in proof.condition_symbols:
                inverses = (part.args[0] for part in goal.statement.walk() if algebra.is_inverse(part))
                invertibility_conditions = dict.fromkeys(
                    f"{format_tree(matrix, obligation)} is invertible" for matrix in inverses
                )
                reason = "; ".join(("multiplied out", *goal.definition_descriptions))
                dependencies = (*goal.list_definition_dependencies(), *proof.dependencies)
                return replace(
                    proof,
                    reason=reason,
                    conditions=(*proof.conditions, *invertibility_conditions),
                    dependencies=dependencies,
                )
    return None


class _MatrixAlgebra:
    """Expands array expressions. `term_builder` determines which expressions are arrays."""

    def __init__(self, term_builder: TermBuilder) -> None:
        self.is_array = term_builder.is_array

    def is_inverse(self, expression: Node) -> bool:
        """Return whether `expression` is an array raised to the power -1."""
        return expression.kind == "pow" and expression.args[1] == MINUS_ONE and self.is_array(expression.args[0])

    def reduce_gradient_to_scalar(self, goal: Goal) -> list[Node] | None:
        """Return the sides of the gradient equation `goal` as scalars along a line, or None if that is not possible.

        The gradient of f is g if, for every direction h, the derivative of f(w + t h) in t is h^T g(w + t h).
        """
        variables = {part.args[1] for part in goal.statement.walk() if part.kind == "derivative"}
        if len(variables) != 1 or goal.has_averages or not (self.is_array(w := variables.pop()) and _is_column(w)):
            return None
        if w.args or any(symbol.stem == w.stem and symbol != w for symbol in goal.statement.names):
            return None  # w_i may be an entry of w.
        line = {w: make_node("add", w, make_node("mul", DISTANCE, DIRECTION))}
        sides = [
            self.expand_products(self.project_on_direction(side).replace_subtrees(line))
            for side in (goal.left, goal.right)
        ]
        dependent_terms = [
            part for side in sides for part in side.walk() if part != DISTANCE and part.has_subtree(DISTANCE)
        ]
        are_scalars = all(
            part.kind in (*SHARED_KINDS, "sum", "derivative") and not self.is_array(part) for part in dependent_terms
        )
        return sides if are_scalars else None

    def project_on_direction(self, vector: Node) -> Node:
        """Return the inner product of `vector` with `DIRECTION`."""
        if vector.kind == "derivative":
            return make_node("derivative", vector.args[0], DISTANCE)
        if vector.kind in ("add", "neg"):
            return vector.map_args(self.project_on_direction)
        arrays = [arg for arg in vector.args if self.is_array(self.expand_products(arg))]
        if len(arrays) == 1 and (
            vector.kind == "mul" or (vector.kind in ("div", "sum") and arrays[0] is vector.args[0])
        ):
            return vector.map_args(lambda arg: self.project_on_direction(arg) if arg is arrays[0] else arg)
        return make_node("mul", make_node("transpose", DIRECTION), vector)

    def expand_products(self, expression: Node) -> Node:
        """Return `expression` with its array products, inner products and squared norms expanded into sums of words."""
        is_square = (
            expression.kind == "pow" and expression.args[0].kind == "norm" and expression.args[1] == make_number(2)
        )
        if is_square or (expression.kind == "inner" and len(expression.args) == 2):
            vectors = expression.args[0].args if is_square else expression.args
            if not all(
                map(_is_column_word, (monomial[1] for vector in vectors for monomial in self.list_monomials(vector)))
            ):
                return expression
            expression = make_node("mul", make_node("transpose", vectors[0]), vectors[-1])
        if expression.kind not in ("mul", "transpose") and not (
            self.is_array(expression) and expression.kind in ("name", "pow")
        ):
            return expression if expression.kind in ("name", "call") else expression.map_args(self.expand_products)
        if not self.is_array(expression):
            return expression.map_args(self.expand_products)
        return join_operands(
            "add",
            [
                join_operands("mul", [*scalars, *_split_scalar_factors(word)])
                for scalars, word in self.list_monomials(expression)
            ],
        )

    def list_monomials(self, expression: Node) -> list[Monomial]:
        """Return the monomials whose sum is `expression`."""
        kind, args = expression.kind, expression.args
        if kind == "name" and strip_fonts(expression.text) == "I" and self.is_array(expression):
            return [((), ())]
        if not self.is_array(expression):
            return [((self.expand_products(expression),), ())]
        if kind == "add":
            return [term for arg in args for term in self.list_monomials(arg)]
        if kind == "neg" or (kind == "div" and not self.is_array(args[1])):
            scale = MINUS_ONE if kind == "neg" else make_node("div", make_number(1), self.expand_products(args[1]))
            return [((scale, *scalars), word) for scalars, word in self.list_monomials(args[0])]
        if kind == "transpose":
            return [(scalars, _transpose_word(word)) for scalars, word in self.list_monomials(args[0])]
        if kind == "mul" or (kind == "pow" and args[1] == make_number(2)):
            factors = [self.list_monomials(arg) for arg in (args if kind == "mul" else (args[0], args[0]))]
            if prod(map(len, factors)) <= MAX_TERMS:
                return [(sum((t[0] for t in ts), ()), sum((t[1] for t in ts), ())) for ts in product(*factors)]
        if kind in ("sum", "derivative") and not self.is_array(value := expression.map_args(self.expand_products)):
            return [((value,), ())]
        return [((), (expression,))]


def _is_column(factor: Node) -> bool:
    """Return whether `factor` is a lowercase symbol or call, which denotes a column vector."""
    return factor.kind in ("name", "call") and not strip_fonts(get_head(factor).text)[0].isupper()


def _is_column_word(word: Word) -> bool:
    """Return whether `word` ends in a column vector."""
    return bool(word) and _is_column(word[-1])


def _transpose_word(word: Word) -> Word:
    def transpose_factor(factor: Node) -> Node:
        if factor.kind == "pow" and factor.args[1] == MINUS_ONE:
            operand = get_operands(factor.args[0], "mul")
            if _transpose_word(operand) == operand:  # Symmetric, like X^T X
                return factor
        return factor.args[0] if factor.kind == "transpose" else make_node("transpose", factor)

    return tuple(map(transpose_factor, reversed(word)))


def _cancel_inverses(word: Word) -> Word:
    """Return `word` without adjacent pairs of a product and its inverse."""
    for index, factor in enumerate(word):
        if factor.kind == "pow" and factor.args[1] == MINUS_ONE:
            operand = get_operands(factor.args[0], "mul")
            if word[index + 1 : index + 1 + len(operand)] == operand:
                return _cancel_inverses(word[:index] + word[index + 1 + len(operand) :])
            if word[:index][-len(operand) :] == operand:
                return _cancel_inverses(word[: index - len(operand)] + word[index + 1 :])
    return word


def _split_scalar_factors(word: Word) -> Iterator[Node]:
    """Yield the scalar subwords of `word`, then its remainder. The empty word is I, or 1."""
    rest: list[Node] = []
    for factor in _cancel_inverses(word):
        rest.append(factor)
        rows = [
            index
            for index, candidate in enumerate(rest)
            if candidate.kind == "transpose" and _is_column(candidate.args[0])
        ]
        if rows and _is_column(factor) and not any(map(_is_column, rest[rows[-1] : -1])):
            subword, rest = tuple(rest[rows[-1] :]), rest[: rows[-1]]
            yield make_other_node(
                " ".join("#" * len(subword)), *min(subword, _transpose_word(subword), key=_get_sort_key)
            )
    yield make_node("matrix", *rest, text="word") if rest else make_number(1)


def _get_sort_key(word: Word) -> list[tuple[str, str]]:
    return [(part.kind, part.text) for factor in word for part in factor.walk()]
