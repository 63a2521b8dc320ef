"""Prepares the labels of a picture to be checked apart from the text."""

from collections.abc import Collection, Iterable
from dataclasses import replace

from learnbound_derivations.parser.documents.clauses import Clause
from learnbound_derivations.parser.syntax import Node


def collect_symbols(clauses: Iterable[Clause]) -> set[str]:
    """Return the names in `clauses`, without their scripts."""
    return {name.stem for clause in clauses for side in clause.sides for name in side.names}


def isolate_label(clause: Clause, text_symbols: Collection[str]) -> Clause:
    """Return the label `clause`, with unreadable sides if its truth may depend on one of `text_symbols`.

    A label such as "x = 0" or "f(x) = x^2" only names a value or a curve, so it is returned unchanged.
    """
    shared_symbols = sorted(symbol for symbol in collect_symbols([clause]) if symbol in text_symbols)
    if not shared_symbols or not clause.signs or _is_definition(clause):
        return clause
    reason = f"a label in a picture is not checked if it shares a symbol with the text: {', '.join(shared_symbols)}"
    return replace(clause, sides=(Node("unreadable", (), reason, clause.signs[0].offset),) * len(clause.sides))


def _is_definition(clause: Clause) -> bool:
    """Return whether `clause` relates a name or a call to one expression in which that name does not occur."""
    left, right = clause.sides[0], clause.sides[-1]
    has_head = len(clause.signs) == 1 and left.kind in ("name", "apply")
    return has_head and not any(head in right.names for head in left.names[:1])
