"""Conversion of normal forms back to terms, for display. No proof depends on this."""

import sympy as sp

from learnbound_derivations.expressions import notation
from learnbound_derivations.expressions.sympy_conversion import SympyToTermConverter
from learnbound_derivations.expressions.terms import Symbol, Term
from learnbound_derivations.kernel import atoms
from learnbound_derivations.kernel.binders import Binder, Expectation
from learnbound_derivations.kernel.signs import is_positive


def convert_to_term(expr: sp.Expr) -> Term:
    """Return the normal form `expr` as a term."""
    return AtomToTermConverter({}).convert_expression(expr)


class AtomToTermConverter(SympyToTermConverter):
    """A converter that also supports the kernel's variables, atoms and binders."""

    def convert_expression(self, expr: sp.Basic) -> Term:
        """Return the normal form `expr` as a real-valued term. A statement becomes its indicator."""
        if isinstance(expr, atoms.Variable):
            assert isinstance(expr.source, Symbol)
            return expr.source
        if isinstance(expr, atoms.Applied):
            call: Term = expr.args[0].source(*map(self.convert_expression, expr.args[1:]))
            return call
        if isinstance(expr, Binder):
            return self.convert_binder(expr)
        if isinstance(expr, atoms.Statement):
            return notation.indicator(self.convert_statement(expr))
        if isinstance(expr, atoms.IfThenElse):
            return notation.cases(
                self.convert_expression(expr.args[1]),
                self.convert_statement(expr.args[0]),
                self.convert_expression(expr.args[2]),
            )
        if isinstance(expr, atoms.InverseFactorial):
            return 1 / notation.factorial(self.convert_expression(expr.args[0]))
        if isinstance(expr, atoms.Log) and not is_positive(expr.args[0]):
            return notation.ln(abs(self.convert_expression(expr.args[0])))
        if isinstance(expr.as_base_exp()[0], atoms.Exp):
            base, exponent = expr.as_base_exp()
            return notation.exp(self.convert_expression(exponent * base.args[0]))
        if isinstance(expr, atoms.Atom):
            return notation.op(expr.kind, *map(self.convert_expression, expr.args))
        return super().convert_expression(expr)

    def convert_statement(self, statement: sp.Expr) -> Term:
        """Return the normal form `statement` as a relation or connective."""
        convert_argument = (
            self.convert_statement if isinstance(statement, atoms.And | atoms.Not) else self.convert_expression
        )
        return notation.op(statement.kind, *map(convert_argument, statement.args))

    def convert_binder(self, binder: Binder) -> Term:
        """Return `binder` as a sum, product, integral or expectation whose variable captures no free symbol."""
        symbols = [variable.source for variable in binder.args[1]]
        limits = list(map(self.convert_expression, binder.limits))
        if not isinstance(binder, Expectation):
            limits += [-notation.infinity, notation.infinity][len(limits) :]
            symbols = [symbols[0].make_distinct_from({variable.source.name for variable in binder.free_symbols})]
        body = self.convert_expression(binder.instantiate_body(*map(atoms.make_fresh_variable, symbols)))
        return notation.op(binder.kind, body, *symbols, *limits)
