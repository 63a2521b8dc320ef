"""Formats terms as plain text, in the form in which they were constructed."""

import re
from collections.abc import Sequence
from fractions import Fraction

from flint import fmpz

from learnbound_derivations.expressions.terms import (
    AVERAGES,
    RELATIONS,
    Call,
    Number,
    Op,
    Symbol,
    Term,
    get_kind,
    is_op,
)
from learnbound_derivations.printing.templates import (
    ATOM,
    BINDER,
    INFIX_SIGNS,
    LOGIC,
    OPERATORS,
    POWER,
    PRECEDENCES,
    PRODUCT,
    RELATION,
    SUM,
    TEMPLATES,
    fill_template,
)


def format_as_text(term: Term) -> str:
    """Return `term` as plain text, in the form in which it was constructed."""
    return TextPrinter().format_term(term)


def format_fraction(value: Fraction) -> str:
    """Return `value` as "n" or "n/d", with no limit on the number of digits."""
    numerator = str(fmpz(value.numerator))  # str(int) raises ValueError for long integers.
    return numerator if value.denominator == 1 else f"{numerator}/{fmpz(value.denominator)}"


def _get_last_factor(term: Term) -> Term:
    return _get_last_factor(term.args[-1]) if is_op(term, "mul") else term


class TextPrinter:
    """Formats terms as ASCII text. Its bracketing rules also serve the LaTeX subclass."""

    notation_index = 0  # Index into the (plain text, LaTeX) pairs of the template tables

    def format_term(self, term: Term, min_precedence: int = LOGIC) -> str:
        """Return the text of `term`, in brackets if its precedence is below `min_precedence`."""
        formatted = self.format_unbracketed(term)
        return self.add_brackets(formatted) if self.get_precedence(term) < min_precedence else formatted

    def get_precedence(self, term: Term) -> int:
        """Return the precedence level of the outermost operator in the printed form of `term`."""
        if isinstance(term, Number):
            return ATOM if re.fullmatch(r"[\d.]+", term.literal or format_fraction(term.value)) else PRODUCT
        if is_op(term, "label"):
            return self.get_precedence(term.args[0])
        if is_op(term, "mul") and self.get_precedence(term.args[-1]) == BINDER:
            return BINDER
        return PRECEDENCES.get(get_kind(term), ATOM)

    def format_unbracketed(self, term: Term) -> str:
        """Return the text of `term` without enclosing brackets."""
        match term:
            case Number():
                return self.format_number(term.literal or format_fraction(term.value))
            case Symbol():
                return self.format_symbol(term) + "'" * term.copy
            case Call():
                return self.format_call(term)
        assert isinstance(term, Op)
        return self.format_operation(term)

    def format_operation(self, term: Op) -> str:
        """Return the text of the operator of `term` applied to its arguments."""
        kind, args = term.kind, term.args
        match kind:
            case "add":
                return " ".join([self.format_term(args[0], SUM), *map(self.format_summand, args[1:])])
            case "neg":
                return "-" + self.format_term(args[0], BINDER)
            case "mul":
                return self.format_product(args)
            case "div":
                return self.format_quotient(*args)
            case "pow":
                return self.format_power(*args)
            case "factorial":
                return self.format_term(args[0], ATOM) + "!"
            case "group":
                return self.add_brackets(self.format_term(args[0]))
            case "cases":
                return self.format_cases([self.format_term(arg) for arg in args])
            case "derivative" if args[1] != args[2]:
                kind = "derivative at"
            case "forall" if len(args) > 2:
                kind = "forall between"
        if kind in INFIX_SIGNS:
            min_precedence = SUM if kind in RELATIONS else RELATION
            return f" {INFIX_SIGNS[kind][self.notation_index]} ".join(
                self.format_term(arg, min_precedence) for arg in args
            )
        if kind in TEMPLATES:
            min_precedence = BINDER if self.get_precedence(term) == BINDER else LOGIC
            formatted_args = [
                self.format_term(arg, LOGIC if index else min_precedence) for index, arg in enumerate(args)
            ]
            return fill_template(TEMPLATES[kind][self.notation_index], formatted_args)
        name = OPERATORS.get(kind, (kind, "\\" + kind))[self.notation_index]
        if kind in AVERAGES:
            subscript = "" if term.style == "bare" else self.format_subscript(",".join(map(self.format_term, args[1:])))
            return name + subscript + self.add_brackets(self.format_term(args[0]), "[]")
        return name + self.add_brackets(", ".join(map(self.format_term, args)))

    def format_summand(self, term: Term) -> str:
        """Return "+ x" or "- x" for `term`, a summand other than the first."""
        sign, operand = ("-", term.args[0]) if is_op(term, "neg") else ("+", term)
        return f"{sign} {self.format_term(operand, BINDER)}"

    def format_product(self, factors: Sequence[Term]) -> str:
        """Return the text of the product of `factors`."""
        formatted = self.format_term(factors[0], PRODUCT)
        for index, factor in enumerate(factors[1:], 1):
            next_text = self.format_term(factor, BINDER if index == len(factors) - 1 else PRODUCT)
            formatted += self.get_factor_separator(_get_last_factor(factors[index - 1]), next_text) + next_text
        return formatted

    def get_factor_separator(self, previous: Term, next_text: str) -> str:
        """Return the multiplication sign, space or "" between the factor `previous` and the formatted `next_text`."""
        if next_text[:1].isdigit() and not next_text.startswith("1{"):
            return " * "
        if is_op(previous, "div") and not next_text.startswith(("ln(", "sum[")):
            return " * "
        if isinstance(previous, Number):
            return "" if re.match(r"[A-DF-Za-df-z](?![\w(\[])", next_text) else " "  # 2e would parse as an exponent.
        return " * " if next_text.startswith("(") and isinstance(previous, Symbol) else " "

    def format_quotient(self, numerator: Term, denominator: Term) -> str:
        """Return `numerator` and `denominator` with a slash between them."""
        numerator_text = self.format_term(numerator, POWER if is_op(numerator, "div") else PRODUCT)
        return f"{numerator_text}/{self.format_term(denominator, POWER)}"

    def format_power(self, base: Term, exponent: Term) -> str:
        """Return `base` and `exponent` with a caret between them."""
        return f"{self.format_term(base, ATOM)}^{self.format_term(exponent, ATOM)}"

    def format_cases(self, formatted_args: Sequence[str]) -> str:
        """Return a piecewise expression; `formatted_args` alternates values and conditions, then the default."""
        rows = [
            f"{value} if {condition}"
            for value, condition in zip(formatted_args[::2], formatted_args[1::2], strict=False)
        ]
        return f"({', '.join(rows)}, else {formatted_args[-1]})"

    def format_number(self, literal: str) -> str:
        """Return the text of the numeric `literal`, which plain text leaves unchanged."""
        return literal

    def format_symbol(self, symbol: Symbol) -> str:
        """Return the name of `symbol`."""
        return symbol.name

    def format_call(self, call: Call) -> str:
        """Return the text of `call`, from its function's template if there is one, and otherwise as f(x, y)."""
        args = [self.format_term(arg) for arg in call.args]
        if template := self.get_call_template(call):
            return fill_template(template, args)
        return self.format_symbol(Symbol(call.function.name)) + self.add_brackets(", ".join(args))

    def get_call_template(self, call: Call) -> str:
        """Return the template that the function of `call` defines for this notation, or "" if it has none."""
        return call.function.text

    def format_subscript(self, content: str) -> str:
        """Return the formatted `content` as a subscript, in braces unless it is alphanumeric."""
        return f"_{content}" if content.isalnum() else f"_{{{content}}}"

    def add_brackets(self, content: str, delimiters: str = "()") -> str:
        """Return the formatted `content` between the two characters of `delimiters`."""
        return delimiters[0] + content + delimiters[1]
