"""The assumptions and definitions that a proof may use."""

from dataclasses import dataclass

from learnbound_derivations.expressions.errors import TermError
from learnbound_derivations.expressions.terms import Call, Symbol, Term, get_bound_symbols, is_op


@dataclass(frozen=True)
class Definition:
    """`name` is a symbol, or a function called on distinct symbols, that abbreviates `body`.

    It unfolds like a macro: after y := f(x) + eta, an expectation over eta reaches the eta in y.
    """

    name: Term
    body: Term

    def __post_init__(self) -> None:
        if not isinstance(self.name, Symbol | Call) or len(self.parameters) != len(self.name.args):
            raise TermError(f"cannot define {self.name}: expected a symbol or a function of distinct symbols")

    @property
    def parameters(self) -> tuple[Symbol, ...]:
        return tuple(dict.fromkeys(arg for arg in self.name.args if isinstance(arg, Symbol)))

    def defines_term(self, term: Term) -> bool:
        """Return whether `term` is the defined symbol, or a call of the defined function with the same arity."""
        if isinstance(term, Call) and isinstance(self.name, Call):
            return term.function == self.name.function and len(term.args) == len(self.name.args)
        return term == self.name


@dataclass(frozen=True)
class Context:
    """The assumptions and definitions of a proof. A later definition of a name overrides an earlier one."""

    assumptions: tuple[Term, ...] = ()
    definitions: tuple[Definition, ...] = ()

    def unfold_definitions(
        self, term: Term, enclosing_names: tuple[Term, ...] = (), bound_variables: tuple[Term, ...] = ()
    ) -> Term:
        """Return `term` with every defined name replaced by its body, except for the variables in `bound_variables`.

        `enclosing_names` are the definitions being unfolded; a circular definition raises `TermError`.
        """
        variables = get_bound_symbols(term)
        if is_op(term, "label"):
            return self.unfold_definitions(term.args[0], enclosing_names, bound_variables)
        if variables:
            body = self.unfold_definitions(term.args[0], enclosing_names, (*bound_variables, *variables))
            outer_args = (
                self.unfold_definitions(arg, enclosing_names, bound_variables)
                for arg in term.args[1 + len(variables) :]
            )
            return term.with_args(body, *variables, *outer_args)
        args = [self.unfold_definitions(arg, enclosing_names, bound_variables) for arg in term.args]
        definition = next((candidate for candidate in reversed(self.definitions) if candidate.defines_term(term)), None)
        if definition is None or term in bound_variables:
            return term.with_args(*args)
        if definition.name in enclosing_names:
            raise TermError(f"{definition.name} is defined in terms of itself")
        body = self.unfold_definitions(
            definition.body, (*enclosing_names, definition.name), (*bound_variables, *definition.parameters)
        )
        return body.substitute(dict(zip(definition.parameters, args, strict=True)))
