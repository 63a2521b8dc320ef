"""Symbolic mathematics: terms, their parser and printers, the kernel, the catalogue and the document checker."""

from importlib import import_module

from learnbound_derivations.expressions.terms import Term

# The printers are imported on first use, since the command line imports this package to start.
Term.format_text = lambda term: import_module("learnbound_derivations.printing").format_as_text(term)
Term.format_latex = lambda term: import_module("learnbound_derivations.printing").format_as_latex(term)
