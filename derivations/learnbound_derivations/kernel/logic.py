"""Relations and connectives that are derived from the atoms `Less`, `Equal`, `Not` and `And`."""

from collections.abc import Callable

import sympy as sp

from learnbound_derivations.kernel.atoms import TRUE, And, Equal, IfThenElse, Less, Not
from learnbound_derivations.kernel.signs import is_nonnegative, is_nonzero, is_positive

Oracle = Callable[[sp.Expr], bool]  # True only of statements that follow from the hypotheses in force


def build_minimum(first: sp.Expr, *others: sp.Expr) -> sp.Expr:
    """Return the minimum of the arguments, as nested `IfThenElse` atoms."""
    rest = build_minimum(*others) if others else first
    return IfThenElse(Less(first, rest), first, rest)


def build_less_equal(left: sp.Expr, right: sp.Expr) -> sp.Expr:
    """Return the statement `left <= right`."""
    return Not(Less(right, left))


def build_disjunction(*statements: sp.Expr) -> sp.Expr:
    """Return the statement that at least one of `statements` is true."""
    return Not(And(*map(Not, statements)))


def build_implication(premise: sp.Expr, conclusion: sp.Expr) -> sp.Expr:
    return build_disjunction(Not(premise), conclusion)


def build_equivalence(first: sp.Expr, second: sp.Expr) -> sp.Expr:
    return And(build_implication(first, second), build_implication(second, first))


def build_indicator(statement: sp.Expr) -> sp.Expr:
    """Return the indicator of `statement` as a polynomial in its relations, so that probabilities are additive."""
    if isinstance(statement, Not):
        return 1 - build_indicator(statement.args[0])
    return sp.Mul(*map(build_indicator, statement.args)) if isinstance(statement, And) else statement


def holds_by_domains(statement: sp.Expr) -> bool:
    """Return whether the domains of its symbols alone make the relation `statement` true."""
    relation = statement.args[0] if isinstance(statement, Not) else statement
    if not isinstance(relation, Less | Equal):
        return bool(statement == TRUE)
    difference = relation.args[1] - relation.args[0]
    if isinstance(relation, Equal):
        return is_nonzero(difference) and statement != relation
    return is_positive(difference) if statement == relation else is_nonnegative(-difference)
