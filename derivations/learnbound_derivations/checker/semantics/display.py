"""Formats a part of a step for the report, as it was parsed."""

from learnbound_derivations import printing
from learnbound_derivations.checker.model.obligation import Obligation
from learnbound_derivations.checker.semantics.dependence import IMPLICIT_OUTCOME
from learnbound_derivations.checker.semantics.shorthand import expand_shorthand
from learnbound_derivations.checker.semantics.term_builder import TermBuilder
from learnbound_derivations.expressions.terms import Term
from learnbound_derivations.parser.syntax import Node


def build_display_term(tree: Node, obligation: Obligation) -> Term:
    """Return `tree` as a term for printing, in the context of `obligation`, with no definition unfolded."""
    builder = TermBuilder([tree, *obligation.chain], obligation.attributes)
    builder.dependence.sources = [IMPLICIT_OUTCOME]
    builder.is_for_display = True
    return builder.translate_node(expand_shorthand(tree))


def format_tree(tree: Node, obligation: Obligation) -> str:
    """Return `tree` as plain text, in the context of `obligation`, with no definition unfolded."""
    return printing.format_as_text(build_display_term(tree, obligation))
