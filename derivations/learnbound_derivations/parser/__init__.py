"""The parser of single formulas and of documents. Input text is never executed."""

from learnbound_derivations.parser.formula import parse_formula

__all__ = ["parse_formula"]
