"""Concrete parametric models of abstract functions and random variables."""

from collections.abc import Mapping, Sequence

from learnbound_derivations import printing
from learnbound_derivations.checker.model.unsupported import call_sympy
from learnbound_derivations.checker.semantics.dependence import IMPLICIT_OUTCOME
from learnbound_derivations.expressions import notation
from learnbound_derivations.expressions.domains import OPEN_UNIT, POSITIVE, REAL, Domain
from learnbound_derivations.expressions.notation import op
from learnbound_derivations.expressions.sympy_conversion import from_sympy, to_sympy
from learnbound_derivations.expressions.terms import (
    AVERAGES,
    Call,
    Function,
    Symbol,
    Term,
    as_term,
    get_bound_symbols,
    is_op,
)


class ParametricModel:
    """A model in which each function is a quadratic and each random variable has two outcomes.

    All coefficients, outcomes and probabilities are symbols, which the search samples.
    """

    def __init__(self) -> None:
        self.coefficients: dict[tuple[Function, int], list[Symbol]] = {}
        self.outcomes: dict[Symbol, list[Term]] = {}
        self.probabilities: dict[Symbol, Symbol] = {}  # Of each variable's first outcome
        self.calls: dict[tuple[Function, int], Call] = {}
        self.parameters: set[Symbol] = set()

    def instantiate_term(self, term: Term) -> Term:
        """Return `term` with each abstract call and each expectation, variance or probability replaced by its model."""
        if isinstance(term, Call):
            self.calls.setdefault((term.function, len(term.args)), term)
            return self.apply_function(term.function, [self.instantiate_term(arg) for arg in term.args])
        if is_op(term, "variance"):
            body, *variables = term.args
            return self.instantiate_term(
                op("expectation", body**2, *variables) - op("expectation", body, *variables) ** 2
            )
        if not is_op(term, *AVERAGES):
            return term.with_args(*map(self.instantiate_term, term.args))
        body = self.instantiate_term(notation.indicator(term.args[0]) if is_op(term, "probability") else term.args[0])
        for variable in get_bound_symbols(term):
            if variable not in self.outcomes:
                is_hidden = variable.name.startswith(IMPLICIT_OUTCOME.text)
                first = as_term(0) if is_hidden else self.create_parameter()
                self.outcomes[variable] = [first, as_term(1) if is_hidden else first + self.create_parameter(POSITIVE)]
                self.probabilities[variable] = self.create_parameter(OPEN_UNIT)
            if variable not in body.free_symbols:
                continue
            values = zip(
                (self.probabilities[variable], 1 - self.probabilities[variable]), self.outcomes[variable], strict=True
            )
            body = op("add", *(weight * body.substitute({variable: value}) for weight, value in values))
        return body

    def create_parameter(self, domain: Domain = REAL) -> Symbol:
        """Return a new parameter symbol with values in `domain`."""
        self.parameters.add(symbol := Symbol(f"coefficient {len(self.parameters)}", domain))
        return symbol

    def apply_function(self, function: Function, args: Sequence[Term]) -> Term:
        """Return the quadratic model of `function` at `args`, mapped into the range `function.domain`."""
        key = (function, len(args))
        if key not in self.coefficients:
            self.coefficients[key] = [self.create_parameter() for _ in range(len(args) + 3)]
        constant, curvature, shift, *slopes = self.coefficients[key]
        linear = (slope * arg for slope, arg in zip(slopes, args, strict=True))
        # Each argument occurs once, or nested calls would grow exponentially.
        value = constant + curvature * op("add", shift, *linear) ** 2
        low, high = function.domain.low, function.domain.high
        if low is None:
            return value
        magnitude = abs(value) + 1 if function.domain.strict else abs(value)
        return (magnitude + low if low else magnitude) if high is None else high - (high - low) / (magnitude + 1)

    def format_instances(self, values: Mapping[Symbol, Term]) -> dict[str, str]:
        """Return the text of each function and random variable by its label, with `values` for the parameters."""
        descriptions, numbers = {}, {symbol: value for symbol, value in values.items() if symbol in self.parameters}
        for (function, count), call in self.calls.items():
            has_distinct_symbols = len(set(call.args)) == count and all(isinstance(arg, Symbol) for arg in call.args)
            args = (
                list(call.args)
                if has_distinct_symbols
                else [Symbol(f"t{k}" if count > 1 else "t") for k in range(count)]
            )
            hidden = [printing.format_as_text(arg) for k, arg in enumerate(args, 1) if f"#{k}" not in function.text]
            label = printing.format_as_text(function(*args))
            if hidden:
                label += f" given {', '.join(hidden)}"
            descriptions[label] = _format_simplified(self.apply_function(function, args), numbers)
        for variable, outcomes in self.outcomes.items():
            if self.probabilities[variable] not in numbers:
                continue  # No term depends on this variable.
            first, second, probability = (
                _format_simplified(term, numbers) for term in (*outcomes, self.probabilities[variable])
            )
            descriptions[variable.name] = f"{first} with probability {probability}, else {second}"
        return descriptions


def _format_simplified(term: Term, numbers: Mapping[Symbol, Term]) -> str:
    """Return `term` as text, with `numbers` substituted and the arithmetic simplified."""
    return printing.format_as_text(call_sympy(from_sympy, call_sympy(to_sympy, term.substitute(numbers))))
