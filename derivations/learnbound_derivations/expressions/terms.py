"""Terms: immutable expression trees that keep the form in which they were written.

SymPy rearranges an expression as it is built: x/x becomes 1, and "add and subtract" vanishes. A term keeps the author's
form, so that it can be printed, and so that the kernel can see where it is defined. `notation` builds terms;
`sympy_conversion` turns them into SymPy.
"""

from __future__ import annotations

import math
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field, replace
from fractions import Fraction
from functools import cached_property
from typing import ClassVar, TypeAlias

from learnbound_derivations.expressions.domains import REAL, Domain
from learnbound_derivations.expressions.errors import TermError

RELATIONS = ("eq", "ne", "lt", "le", "gt", "ge")
CONNECTIVES = ("and", "or", "not", "implies", "iff")
QUANTIFIERS = ("forall", "almost surely")  # The second ranges over the values that a random variable takes.
STATEMENTS = (*RELATIONS, *CONNECTIVES, *QUANTIFIERS, "whole", "finite")
# The arguments of a binder are its body, its variable, and then what lies outside the variable's scope:
# two limits, or for a derivative the point where it is taken.
RANGE_BINDERS = ("sum", "product", "integral")  # Those with two limits
BINDERS = (*RANGE_BINDERS, "derivative", *QUANTIFIERS)
# The arguments of an average are its body and the random variables that it integrates out.
AVERAGES = ("expectation", "variance", "probability")


class Term:
    """An expression or a statement. `==` compares the written form; `notation.eq` states an equation."""

    args: tuple[Term, ...]
    # The printers are in a higher layer. The root package installs them.
    format_text: ClassVar[Callable[[Term], str]]
    format_latex: ClassVar[Callable[[Term], str]]

    def __add__(self, other: Operand) -> Term:
        return Op("add", (*split_operands(self, "add"), as_term(other)))

    def __sub__(self, other: Operand) -> Term:
        return self + -as_term(other)

    def __neg__(self) -> Term:
        return Op("neg", (self,))

    def __mul__(self, other: Operand) -> Term:
        if is_op(self, "neg"):  # Python reads -a*b as (-a)*b, a person as -(a*b).
            return -(self.args[0] * other)
        return Op("mul", (*split_operands(self, "mul"), as_term(other)))

    def __truediv__(self, other: Operand) -> Term:
        if is_op(self, "neg"):
            return -(self.args[0] / other)
        return Op("div", (self, as_term(other)))

    def __pow__(self, other: Operand) -> Term:
        return Op("pow", (self, as_term(other)))

    def __radd__(self, other: Operand) -> Term:
        return as_term(other) + self

    def __rsub__(self, other: Operand) -> Term:
        return as_term(other) - self

    def __rmul__(self, other: Operand) -> Term:
        return as_term(other) * self

    def __rtruediv__(self, other: Operand) -> Term:
        return as_term(other) / self

    def __rpow__(self, other: Operand) -> Term:
        return as_term(other) ** self

    def __abs__(self) -> Term:
        return Op("abs", (self,))

    def __lt__(self, other: Operand) -> Term:
        return Op("lt", (self, as_term(other)))

    def __le__(self, other: Operand) -> Term:
        return Op("le", (self, as_term(other)))

    def __gt__(self, other: Operand) -> Term:
        return Op("gt", (self, as_term(other)))

    def __ge__(self, other: Operand) -> Term:
        return Op("ge", (self, as_term(other)))

    def __bool__(self) -> bool:
        # Otherwise Python would silently evaluate 0 < x < 1 as x < 1.
        raise TypeError("a term has no truth value; write 0 < x < 1 as two statements")

    def __repr__(self) -> str:
        return Term.format_text(self)

    def _repr_latex_(self) -> str:
        return f"$\\displaystyle {Term.format_latex(self)}$"

    def __getstate__(self) -> dict[str, object]:
        # A symbol's cached set holds the symbol itself, which pickle would hash before it has a name.
        return {name: value for name, value in vars(self).items() if name != "free_symbols"}

    def walk(self) -> Iterator[Term]:
        """Yield this term and all its subterms, in preorder."""
        pending: list[Term] = [self]
        while pending:
            yield (term := pending.pop())
            pending.extend(reversed(term.args))

    @cached_property
    def free_symbols(self) -> frozenset[Symbol]:
        """Return the symbols that occur in this term outside the scope of a binder of theirs."""
        if isinstance(self, Symbol):
            return frozenset([self])
        bound = get_bound_symbols(self)
        body_symbols = self.args[0].free_symbols.difference(bound) if self.args else frozenset()
        return body_symbols.union(*(arg.free_symbols for arg in self.args[1 + len(bound) :]))

    def with_args(self, *args: Term) -> Term:
        """Return a copy of this operation or call with `args` as its arguments. A number or symbol is unchanged."""
        return replace(self, args=args) if isinstance(self, Op | Call) else self

    def substitute(self, values: Mapping[Symbol, Operand]) -> Term:
        """Return this term with the free symbols in `values` replaced simultaneously.

        A bound variable that would capture a symbol of a replacement is renamed.
        """
        replacements = {symbol: as_term(values[symbol]) for symbol in self.free_symbols if symbol in values}
        if not replacements:
            return self
        if isinstance(self, Symbol):
            return replacements[self]
        body, bound = self.args[0], get_bound_symbols(self)
        body_replacements = {s: value for s, value in replacements.items() if s in body.free_symbols and s not in bound}
        new_symbols = frozenset().union(*(value.free_symbols for value in body_replacements.values()))
        if not new_symbols.isdisjoint(bound):
            unused_copy = 1 + max(s.copy for s in (*new_symbols, *self.walk()) if isinstance(s, Symbol))
            renamed = tuple(replace(variable, copy=unused_copy + index) for index, variable in enumerate(bound))
            body_replacements, bound = body_replacements | dict(zip(bound, renamed, strict=True)), renamed
        outer_args = (arg.substitute(replacements) for arg in self.args[1 + len(bound) :])
        return self.with_args(body.substitute(body_replacements), *bound, *outer_args)


Operand: TypeAlias = Term | int | Fraction | float
Prose: TypeAlias = tuple[str | Term, ...]  # Text with inline mathematics


@dataclass(frozen=True, repr=False)
class Number(Term):
    """An exact number >= 0; a negative one is the negation of a Number. `literal` is its text, such as 0.10."""

    value: Fraction
    literal: str = field(default="", compare=False)
    args = ()


@dataclass(frozen=True, repr=False)
class Symbol(Term):
    """A real variable. `latex` is printed as it stands, so users' text must not reach it unescaped."""

    name: str
    domain: Domain = REAL
    latex: str = field(default="", compare=False)
    copy: int = 0  # Distinguishes a renamed bound variable from its original, whose distribution it shares.
    args = ()

    def __hash__(self) -> int:
        return hash(self.name)  # Hashing the domain's fractions would cost most of a substitution.

    def make_distinct_from(self, names: set[str]) -> Symbol:
        """Return this symbol, with primes appended until its name is not in `names`."""
        if self.name not in names:
            return self
        return Symbol(self.name + "'", self.domain, self.latex and f"{{{self.latex}}}'").make_distinct_from(names)


@dataclass(frozen=True)
class Function:
    """An arbitrary function with values in `domain`: it depends on its arguments and on nothing else.

    `latex` and `text` are templates in which #1, #2 stand for the arguments, as in `g^{(#1)}(#2)` or
    `x_{#1}`. A template may leave an argument out, as a textbook leaves out the data set in E_in(g).
    """

    name: str
    domain: Domain = REAL
    latex: str = field(default="", compare=False)
    text: str = field(default="", compare=False)

    def __call__(self, *args: Operand) -> Call:
        return Call(self, tuple(map(as_term, args)))


@dataclass(frozen=True, repr=False)
class Call(Term):
    """An arbitrary `Function` applied to arguments."""

    function: Function
    args: tuple[Term, ...]


@dataclass(frozen=True, repr=False)
class Op(Term):
    """A built-in operation; `notation` lists the kinds. `style` affects printing only."""

    kind: str
    args: tuple[Term, ...] = ()
    style: str = field(default="", compare=False)


def as_term(value: Operand) -> Term:
    """Return `value` as an exact term; a float becomes the decimal that it prints as. Raise `TermError` otherwise."""
    if isinstance(value, Term):
        return value
    if not isinstance(value, int | Fraction | float) or (isinstance(value, float) and not math.isfinite(value)):
        raise TermError(f"expected a term or a finite number, not {value!r}")
    if value < 0:
        return -as_term(-value)
    if isinstance(value, float):
        return Number(Fraction(str(value)), str(value))
    if value.denominator == 1:
        return Number(Fraction(value))
    return as_term(value.numerator) / value.denominator


def is_op(term: Term, *kinds: str) -> bool:
    """Return whether `term` is an operation of one of `kinds`."""
    return isinstance(term, Op) and term.kind in kinds


def get_kind(term: Term) -> str:
    """Return the kind of `term` if it is an operation, and "" otherwise."""
    return term.kind if isinstance(term, Op) else ""


def split_operands(term: Term, kind: str) -> tuple[Term, ...]:
    """Return the arguments of `term` if its kind is `kind` (such as "add", "mul" or "and"), and otherwise `(term,)`."""
    return term.args if is_op(term, kind) else (term,)


def get_bound_symbols(term: Term) -> tuple[Symbol, ...]:
    """Return the variables that the outermost operation of `term` binds. Raise `TermError` if one is not a symbol."""
    variables = term.args[1:2] if is_op(term, *BINDERS) else term.args[1:] if is_op(term, *AVERAGES) else ()
    symbols = tuple(variable for variable in variables if isinstance(variable, Symbol))
    if len(symbols) < len(variables) or (not symbols and is_op(term, *AVERAGES)):
        raise TermError(f"the bound variable of a {get_kind(term)} must be a symbol")
    return symbols
