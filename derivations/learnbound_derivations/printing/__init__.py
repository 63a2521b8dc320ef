"""Formats terms as plain text and as LaTeX."""

from learnbound_derivations.printing.documents import build_latex_document, join_prose
from learnbound_derivations.printing.escaping import UNSAFE_IN_TEXT, escape_latex_text
from learnbound_derivations.printing.latex_printer import GREEK_LETTER_NAME, LatexPrinter, format_as_latex
from learnbound_derivations.printing.templates import INFIX_SIGNS
from learnbound_derivations.printing.text_printer import format_as_text

__all__ = [
    "GREEK_LETTER_NAME",
    "INFIX_SIGNS",
    "UNSAFE_IN_TEXT",
    "LatexPrinter",
    "build_latex_document",
    "escape_latex_text",
    "format_as_latex",
    "format_as_text",
    "join_prose",
]
