"""Formats terms as LaTeX, in the form in which they were constructed."""

import re
from collections.abc import Sequence

from flint import fmpz

from learnbound_derivations.expressions.terms import (
    AVERAGES,
    BINDERS,
    Call,
    Number,
    Op,
    Symbol,
    Term,
    is_op,
)
from learnbound_derivations.printing.escaping import escape_latex_text
from learnbound_derivations.printing.templates import ATOM
from learnbound_derivations.printing.text_printer import TextPrinter

GREEK_LETTER_NAME = re.compile(
    "alpha|beta|gamma|delta|epsilon|zeta|eta|theta|iota|kappa|lambda|mu|nu|xi|pi|rho|sigma|tau|upsilon|phi|chi"
    "|psi|omega|Gamma|Delta|Theta|Lambda|Xi|Pi|Sigma|Phi|Psi|Omega"
)


def format_as_latex(term: Term) -> str:
    """Return `term` as LaTeX math, without math delimiters."""
    return LatexPrinter().format_term(term)


class LatexPrinter(TextPrinter):
    """Formats terms as LaTeX math."""

    notation_index = 1

    def format_operation(self, term: Op) -> str:
        """Return the LaTeX of `term`, with short forms for the logarithm of a fraction and for a simple exponential."""
        if term.kind == "ln" and is_op(term.args[0], "div") and term.style != "bracketed":
            return rf"\ln {self.format_term(term.args[0])}"
        if term.kind == "exp" and not any(
            is_op(part, "div", "exp", *BINDERS) for part in term.walk() if part is not term
        ):
            return f"e^{{{self.format_term(term.args[0])}}}"
        return super().format_operation(term)

    def format_product(self, factors: Sequence[Term]) -> str:
        """Return the LaTeX of the product of `factors`."""
        # An unbracketed logarithm extends to the end of its product, so one before another factor keeps its brackets.
        leading_factors = [
            Op("ln", factor.args, "bracketed") if is_op(factor, "ln") else factor for factor in factors[:-1]
        ]
        return super().format_product([*leading_factors, factors[-1]])

    def get_factor_separator(self, previous: Term, next_text: str) -> str:
        """Return \\cdot if juxtaposing the factor `previous` and the formatted `next_text` is unclear; else a space."""
        starts_with_number = re.match(r"\d|\\frac\{\d", next_text)
        looks_like_call = isinstance(previous, Symbol) and next_text.startswith(("(", r"\left("))
        is_weight = isinstance(previous, Number) and previous.value in (0, 1)
        between_fractions = is_op(previous, "div") and next_text.startswith(r"\frac")
        return r" \cdot " if starts_with_number or looks_like_call or is_weight or between_fractions else " "

    def format_quotient(self, numerator: Term, denominator: Term) -> str:
        """Return the \\frac of `numerator` and `denominator`."""
        return rf"\frac{{{self.format_term(numerator)}}}{{{self.format_term(denominator)}}}"

    def format_power(self, base: Term, exponent: Term) -> str:
        """Return `base` with `exponent` as its superscript."""
        base_text = self.format_term(base, ATOM)
        # E[X]^2 and ln(x)^2 are ambiguous, and TeX rejects a second superscript.
        if is_op(base, *AVERAGES, "ln", "exp", "log", "sin", "cos", "tan") or re.search(r"\^\{[^{}]*\}$", base_text):
            base_text = self.add_brackets(base_text)
        return f"{base_text}^{{{self.format_term(exponent)}}}"

    def format_cases(self, formatted_args: Sequence[str]) -> str:
        """Return a cases environment. `formatted_args` alternates values and conditions, and ends with the default."""
        rows = [
            rf"{value} & \text{{if }} {condition}"
            for value, condition in zip(formatted_args[::2], formatted_args[1::2], strict=False)
        ]
        return (
            r"\begin{cases} " + r" \\ ".join([*rows, rf"{formatted_args[-1]} & \text{{otherwise}}"]) + r" \end{cases}"
        )

    def format_number(self, literal: str) -> str:
        """Return the numeric `literal` with any exponent as a power of ten: 2 \\times 10^{3} for 2e3."""
        mantissa, _, exponent = literal.lower().partition("e")
        if not exponent:
            return literal
        return ("" if mantissa == "1" else rf"{mantissa} \times ") + f"10^{{{fmpz(exponent.removeprefix('+'))}}}"

    def format_symbol(self, symbol: Symbol) -> str:
        """Return the LaTeX that `symbol` defines, or else its name with the part after "_" as a subscript."""
        if symbol.latex:
            return symbol.latex
        stem = symbol.name.rstrip("'")
        letter, _, index = stem.partition("_")
        return (
            self.format_identifier(letter)
            + (self.format_subscript(self.format_identifier(index)) if index else "")
            + symbol.name[len(stem) :]
        )

    def get_call_template(self, call: Call) -> str:
        """Return the LaTeX template of the function of `call`, or "" if it has none."""
        return call.function.latex

    def format_identifier(self, identifier: str) -> str:
        """Return `identifier` as a Greek letter command, a single letter, digits, or upright text."""
        if GREEK_LETTER_NAME.fullmatch(identifier):
            return "\\" + identifier
        if re.fullmatch(r"[A-Za-z]|\d+", identifier):
            return identifier
        return (
            rf"\mathrm{{{identifier}}}"
            if identifier.isascii() and identifier.isalnum()
            else rf"\text{{{escape_latex_text(identifier)}}}"
        )

    def format_subscript(self, content: str) -> str:
        """Return the formatted `content` as a subscript in braces."""
        return f"_{{{content}}}"

    def add_brackets(self, content: str, delimiters: str = "()") -> str:
        """Return the formatted `content` between the two `delimiters`, with \\left and \\right if it is tall."""
        is_tall = re.search(r"\^|\\(frac|binom|sum|prod|int|sqrt|left)", content)
        return (
            rf"\left{delimiters[0]}{content}\right{delimiters[1]}"
            if is_tall
            else super().add_brackets(content, delimiters)
        )
