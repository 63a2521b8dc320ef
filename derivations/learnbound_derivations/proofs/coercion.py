"""Conversion of a derivation's input (a term, a number, SymPy, LaTeX or plain text) to terms."""

from collections.abc import Callable, Iterable
from typing import Any, TypeAlias, TypeVar

import sympy as sp

from learnbound_derivations.errors import InputError
from learnbound_derivations.expressions.sympy_conversion import from_sympy
from learnbound_derivations.expressions.terms import Call, Function, Operand, Prose, Symbol, Term, as_term

TermLike: TypeAlias = Operand | str | sp.Basic
Result = TypeVar("Result")


def convert_to_prose(text: str | Prose) -> Prose:
    """Return `text` as a tuple of pieces, which is empty for the empty string."""
    if isinstance(text, str):
        return (text,) if text else ()
    return text


class FormulaReader:
    """Converter of one derivation's formulas to terms, which keeps each name bound to one symbol or function."""

    def __init__(self, symbols: tuple[Symbol | Function, ...]) -> None:
        if invalid := [item for item in symbols if not isinstance(item, Symbol | Function)]:
            raise InputError(f"each item of symbols must be a learnbound Symbol or Function, not {invalid[0]!r}")
        self.symbols_by_name = {item.name: item for item in symbols}
        self.declared_names = frozenset(self.symbols_by_name)
        self.has_external_input = False

    def read_term(self, formula: TermLike) -> Term:
        """Return `formula` as a term, and register its symbols and functions for later formulas."""
        if isinstance(formula, str):
            from learnbound_derivations.parser import parse_formula

            term = parse_formula(formula, self.symbols_by_name.values())
        else:
            term = (
                from_sympy(formula, *self.symbols_by_name.values())
                if isinstance(formula, sp.Basic)
                else as_term(formula)
            )
        self.has_external_input |= isinstance(formula, str | sp.Basic)
        for part in term.walk():
            if isinstance(part, Symbol | Call):
                self._register_symbol(part.function if isinstance(part, Call) else part)
        return term

    def read_statements(self, statements: str | Term | Iterable[TermLike]) -> tuple[Term, ...]:
        """Return `statements`, which is one statement or an iterable of them, as a tuple of terms."""
        return tuple(map(self.read_term, [statements] if isinstance(statements, str | Term | sp.Basic) else statements))

    def read_definition_name(self, left_side: TermLike) -> Term:
        """Return the `left_side` of a definition as a term. Text such as "f(x)" declares the function f."""
        if isinstance(left_side, str) and "(" in left_side:
            head = self.read_term(left_side.partition("(")[0])
            if isinstance(head, Symbol):
                self.symbols_by_name[head.name] = Function(head.name)
        return self.read_term(left_side)

    def _register_symbol(self, item: Symbol | Function) -> None:
        """Record `item` under its name; raise `InputError` if that name is registered with another domain."""
        registered = self.symbols_by_name.setdefault(item.name, item)
        if type(registered) is type(item) and registered.domain != item.domain:
            raise InputError(f"{item.name} is used with two domains: {registered.domain} and {item.domain}")

    def call_kernel(self, function: Callable[..., Result], *args: Any) -> Result:
        """Return `function(*args)`. After any text or SymPy input, the call runs in a worker with a timeout."""
        if not self.has_external_input:
            return function(*args)
        from learnbound_derivations import worker_pool

        return worker_pool.run_in_worker(function, *args, seconds=30)
