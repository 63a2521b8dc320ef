"""Converts the syntax trees of one step to terms.

Notation that a term cannot express becomes an uninterpreted function of its operands. A proof then holds for every such
function, but a counterexample need not, so `TermBuilder.opaque` records that notation.
"""

import re
from collections.abc import Sequence

from learnbound_derivations import printing
from learnbound_derivations.checker.model.roles import get_base_names
from learnbound_derivations.checker.model.symbol_attributes import SymbolAttributes
from learnbound_derivations.checker.semantics.conditioning import get_conditioning_names, make_expectation_like
from learnbound_derivations.checker.semantics.dependence import IMPLICIT_OUTCOME
from learnbound_derivations.checker.semantics.name_formatting import (
    convert_template_to_latex,
    make_name_templates,
    make_operand_template,
)
from learnbound_derivations.checker.semantics.type_inference import LINEAR_KINDS, TypeInference
from learnbound_derivations.checker.semantics.unfolding import get_bound_variables
from learnbound_derivations.expressions import notation
from learnbound_derivations.expressions.domains import INTEGER, NATURAL, NONNEGATIVE, REAL, UNIT, Domain
from learnbound_derivations.expressions.notation import op
from learnbound_derivations.expressions.terms import RANGE_BINDERS, RELATIONS, Function, Symbol, Term
from learnbound_derivations.parser.names import GROWTH_FUNCTION_NAME, add_mark, strip_fonts
from learnbound_derivations.parser.syntax import (
    AVERAGES_AND_COVARIANCE,
    NOTHING,
    PLUS_MINUS,
    Node,
    get_operands,
    join_operands,
    make_name,
    make_node,
    make_number,
    make_other_node,
)
from learnbound_derivations.parser.translation import SHARED_KINDS, Translator, flatten_name

LOGICAL_KINDS = ("chain", "and", "or", "implies", "iff")
# Names that denote no number, or a different number at each occurrence
VAGUE_NAME = re.compile(r"(O|o|Omega|Theta)(tilde)?(_.*)?|poly|polylog|const|constant")


class TermBuilder(TypeInference, Translator):
    """Builds terms from the syntax trees of one step, with the inferred domains and implicit arguments."""

    def __init__(
        self,
        nodes: Sequence[Node],
        attributes: SymbolAttributes,
        is_refutation_model: bool = False,
        assume_independence: bool = False,
    ) -> None:
        TypeInference.__init__(self, nodes, attributes, is_refutation_model, assume_independence)
        Translator.__init__(self)
        self.opaque: set[Node] = set()
        self.is_vague = False
        self.is_for_display = False

    def translate_node(self, tree: Node) -> Term:
        """Return `tree` as a term. Notation that a term cannot express becomes an uninterpreted function."""
        kind = tree.kind
        if self.dependence.is_refutation_model and (scalar := self.reduce_to_scalar(tree)):
            return self.translate_node(scalar)
        if kind in AVERAGES_AND_COVARIANCE:
            return self.build_average_term(tree)
        if kind in RANGE_BINDERS:
            return self.build_binder_term(tree)
        if kind == "derivative" and not self.can_differentiate(*tree.args):
            return self.translate_unsupported(tree)
        if kind == "mul" and len(arrays := list(filter(self.is_array, tree.args))) > 1:
            # In u v w, the pair that forms the dot product is ambiguous.
            self.is_vague |= (
                sum(array.kind == "name" and strip_fonts(array.text).islower() for array in arrays) == len(arrays) > 2
            )
            scalars = [self.translate_node(arg) for arg in tree.args if not self.is_array(arg)]
            return notation.quotient(
                [*scalars, self.translate_unsupported(make_other_node(" ".join("#" * len(arrays)), *arrays))]
            )
        if kind == "abs" and (size := self.make_cardinality_symbol(tree.args[0])) is not None:
            return size
        operands = (
            tree.args[1:] if kind == "div" else () if kind in (*LINEAR_KINDS, *LOGICAL_KINDS, "mul") else tree.args
        )
        if kind in SHARED_KINDS and any(map(self.is_array, operands)):
            return self.translate_unsupported(tree)
        if kind == "indicator" and not _is_statement(tree.args[0]):
            return self.translate_unsupported(tree, UNIT)
        if kind in ("add", "mul", "chain") and Node("dots") in tree.args:
            self.is_vague = True
        return super().translate_node(tree)

    def reduce_to_scalar(self, tree: Node) -> Node | None:
        """Return the scalar form of `tree` if it is a transpose, norm, inner product or identity matrix, or else None.

        A counterexample may use vectors and matrices with one entry.
        """
        if tree.kind == "transpose":
            return tree.args[0]
        if tree.kind == "norm" or (tree.kind == "inner" and len(tree.args) == 2):
            return make_node("abs" if tree.kind == "norm" else "mul", *tree.args)
        return (
            make_number(1)
            if tree.kind == "name" and strip_fonts(tree.text) == "I" and "I" in self.attributes.arrays
            else None
        )

    def create_bound_variable(self, tree: Node, domain: Domain) -> Symbol:
        """Return a symbol with `domain` for the name `tree`, whose indices become part of the symbol's name."""
        return Symbol(flatten_name(tree), domain, make_name_templates(tree, flat=True)[1])

    def translate_name(self, tree: Node) -> Term:
        """Return the name or call `tree` as a constant, a symbol, or a function, with implicit arguments added."""
        head, arguments = (tree.args[0], tree.args[1:]) if tree.kind == "call" else (tree, ())
        if tree.text in ("e", "pi") and self.is_mathematical_constant(tree):
            return notation.e if tree.text == "e" else notation.pi
        if head.kind != "name":
            return self.translate_unsupported(tree)
        if arguments and head.text in ("p", "q") and arguments[0].kind == "given":
            return self.build_probability_term(head, join_operands("list", arguments))
        self.is_vague |= bool(
            VAGUE_NAME.fullmatch(strip_fonts(head.text))
            and (len(arguments) == 1 or len(head.text) > 5 or "const" in head.text)
        )
        self.is_vague |= head.text in self.attributes.unsupported_type and not arguments
        self.is_vague |= head.text == "d" and len(arguments) < 2 and self.has_differentials
        is_indexed = head.text in self.indexed_names and head not in self.dependence.variables
        implicit_args = [
            self.get_variable_term(variable) for variable in self.dependence.implicit_arguments.get(head.text, ())
        ]
        explicit_args = [self.build_numeric_term(arg) for arg in (*(head.args if is_indexed else ()), *arguments)]
        domain = self.infer_domain(head) if not arguments or head.text == GROWTH_FUNCTION_NAME else REAL
        if not explicit_args and not implicit_args:
            return self.create_bound_variable(head, domain)
        if len(explicit_args) > 9:
            return self.translate_unsupported(tree)
        text, latex = make_name_templates(head, flat=not is_indexed, argument_count=len(arguments))
        braced = text.replace("_#1", "_{#1}") if is_indexed and head.args[0].args else text
        return Function(text, REAL if domain.whole else domain, latex, braced)(*explicit_args, *implicit_args)

    def build_numeric_term(self, tree: Node) -> Term:
        """Return `tree` as a numeric term. A logical statement becomes an uninterpreted function."""
        return self.translate_unsupported(tree) if tree.kind in LOGICAL_KINDS else self.translate_node(tree)

    def get_variable_term(self, variable: Node) -> Term:
        """Return the term that `variable` is currently bound to, or else a free symbol for it."""
        return self.bound_terms.get(
            variable,
            self.create_bound_variable(variable, self.infer_domain(variable) if variable != IMPLICIT_OUTCOME else REAL),
        )

    def build_binder_term(self, tree: Node) -> Term:
        """Return the sum, product or integral `tree` as a term, inferring an omitted index or range."""
        kind, index, (body, _, low, high) = tree.kind, self.infer_index(tree), tree.args
        is_infinite = kind != "integral" and (
            low.has_kind("infinity") or (kind == "product" and high.has_kind("infinity"))
        )
        is_ordered = kind == "product" and self.is_array(body)
        if index.kind != "name" or is_infinite or is_ordered or (index.args and kind != "integral"):
            return self.translate_unsupported(tree)
        low = NOTHING if (kind, low, high) == ("sum", make_number(1), NOTHING) else low
        if low == NOTHING:
            stated_limits = {
                subtree.args[2:]
                for subtree in self.subtrees
                if subtree.kind == kind and subtree.args[1] == index and NOTHING not in subtree.args
            }
            low, high = (
                stated_limits.pop()
                if len(stated_limits) == 1
                else (make_number(1), high)
                if high != NOTHING
                else (low, high)
            )
        if (low, high) == (NOTHING, NOTHING) and kind != "integral" and not self.dependence.is_refutation_model:
            low, high = self.infer_sample_range(body, index) or (low, high)
        if NOTHING not in (low, high):
            return super().translate_node(make_node(kind, body, index, low, high))
        if kind == "integral" or any(
            item.kind != "name" or item in self.bound_terms for item in get_operands(low, "list") if item != NOTHING
        ):
            return self.translate_unsupported(tree)
        # For an unstated range or a set, a counter enumerates the members, and the index denotes each in turn.
        self.opaque.add(make_other_node("range", index, low))
        if (size := self.make_cardinality_symbol(low)) is None:
            size = Symbol(f"|{flatten_name(low if low != NOTHING else index)}|", NATURAL)
        counter = self.create_bound_variable(index, INTEGER)
        member = Function("member of " + size.name, REAL, "#1", "#1")(counter)
        return op(kind, self.translate_with_binding(body, index, member), counter, 1, size)

    def build_average_term(self, tree: Node) -> Term:
        """Return the expectation, variance, covariance or probability `tree` as a term over its random variables."""
        kind, (body, subscript), dependence = tree.kind, tree.args, self.dependence
        conditions = {a.args[0].args[1] if a.args[0].kind == "given" else NOTHING for a in dependence.averages}
        if kind == "probability" and not _is_statement(body):
            return (
                self.build_probability_term(make_name("P"), body)
                if subscript == NOTHING
                else self.translate_unsupported(tree, UNIT)
            )
        if body.kind == "given" and (dependence.levels or len(conditions) == 1):
            dependence.has_guessed_subscript |= not dependence.levels  # All of the step is conditional on one event.
            body = body.args[0]
        if body.kind == "given" or (kind != "expectation" and self.is_array(body)):
            return self.translate_unsupported(tree)
        if (body.kind == "list" and len(body.args) == 2) != (kind == "covariance"):
            return self.translate_unsupported(tree)
        if self.is_for_display and get_conditioning_names(tree):
            return self.translate_unsupported(tree)
        averaged = dependence.get_variables(tree)
        has_sources = averaged == [IMPLICIT_OUTCOME] and len(dependence.sources) > 1
        is_nested = has_sources or (not self.is_for_display and dependence.are_independent(averaged))
        averaged = (
            dependence.get_free_sources(tree) if has_sources else sorted(averaged, key=repr) if is_nested else averaged
        )
        if kind == "covariance" or (kind == "variance" and is_nested):
            pair = body.args if kind == "covariance" else (body, body)
            first, second, product_mean = (
                self.build_average_term(make_expectation_like(tree, x)) for x in (*pair, make_node("mul", *pair))
            )
            return product_mean - first * second
        variables = [self.create_bound_variable(v, REAL) for v in averaged]
        outer, self.bound_terms = self.bound_terms, self.bound_terms | dict(zip(averaged, variables, strict=True))
        result = self.translate_node(body) if kind == "probability" else self.build_numeric_term(body)
        self.bound_terms = outer
        style = "bare" if averaged[0].text.startswith(IMPLICIT_OUTCOME.text) or subscript == NOTHING else ""
        for group in [[variable] for variable in reversed(variables)] if is_nested else [variables]:
            result, kind = op(kind, result, *group, style=style), "expectation"
        return result

    def build_probability_term(self, letter: Node, event: Node) -> Term:
        """Return the probability or density named `letter` of `event`, as an uninterpreted function.

        P(A | B) becomes P(A, B)/P(B), and the order of the events is normalized.
        """
        events = [item for side in get_operands(event, "given") for item in _split_joint_event(side)]
        ordered = sorted(set(events), key=repr)
        joint = make_other_node(f"{letter.text}({', '.join('#' * len(ordered))})", *ordered)
        result = self.translate_unsupported(joint, UNIT if letter.text == "P" else NONNEGATIVE)
        return result / self.build_probability_term(letter, event.args[1]) if event.kind == "given" else result

    def translate_unsupported(self, tree: Node, domain: Domain = REAL) -> Term:
        """Return `tree` as an uninterpreted function with values in `domain`, and add it to `opaque`."""
        self.opaque.add(tree)
        self.is_vague |= tree == PLUS_MINUS and self.dependence.is_refutation_model
        # Rename the variables that `tree` binds, to distinguish them from free variables.
        bound_variables = [
            v for v in get_bound_variables(tree) if tree.kind not in AVERAGES_AND_COVARIANCE and v.kind == "name"
        ]
        outer = self.bound_terms
        self.bound_terms = outer | {
            v: self.create_bound_variable(add_mark(v, "'"), REAL) for v in bound_variables if not self.is_for_display
        }
        template, operands = make_operand_template(tree)
        if len(operands) > 9:  # A template has at most nine placeholders.
            *first, rest = template.split("#", 9)
            template, operands = "#".join(first) + "#", [*operands[:8], make_other_node("#" + rest, *operands[8:])]
        values = [self.build_numeric_term(operand) for operand in operands]
        self.bound_terms = outer
        counter = iter(range(1, 10))
        text = re.sub("#", lambda _: f"#{next(counter)}", template)
        is_determinant = tree.kind == "abs" and any(
            base_name[0].isupper() for base_name in get_base_names(tree) & self.attributes.arrays
        )
        domain = NONNEGATIVE if tree.kind in ("norm", "abs") and not is_determinant else domain
        if not values:
            return Symbol(text, domain, rf"\text{{{printing.escape_latex_text(text)}}}")
        return Function(text, domain, convert_template_to_latex(text), text)(*values)


def _is_statement(tree: Node) -> bool:
    """Return whether `tree` is an unconditional relation, or a logical combination of such relations."""
    if tree.kind == "chain":
        return all(sign.text in RELATIONS for sign in tree.args[1::2]) and not tree.has_kind("given")
    return tree.kind in LOGICAL_KINDS and all(map(_is_statement, tree.args))


def _split_joint_event(tree: Node) -> list[Node]:
    """Return the events of which `tree` is a list, a conjunction or an intersection."""
    if tree.kind in ("list", "and") or (tree.kind == "operator" and tree.text == "cap"):
        return [event for arg in tree.args for event in _split_joint_event(arg)]
    return [tree]
