"""Detection of symbols that a binder would hold constant although a reader takes them to vary with its variable.

To the kernel, distinct symbols are independent. To a reader, a symbol varies with x if an equation such as y = x^2 ties
it to x, if x is among its subscripts (x_{in} under a sum over n), or if it may be x by another name (w_i and w_1).
"""

import re
from collections.abc import Callable, Collection, Iterable, Sequence
from dataclasses import dataclass
from typing import TypeAlias

from learnbound_derivations.errors import InputError
from learnbound_derivations.expressions.notation import eq, op
from learnbound_derivations.expressions.terms import (
    AVERAGES,
    CONNECTIVES,
    QUANTIFIERS,
    Call,
    Symbol,
    Term,
    get_bound_symbols,
    get_kind,
    is_op,
)
from learnbound_derivations.kernel import Context, is_evident
from learnbound_derivations.parser.names import LABEL_WORDS, find_indices

Leaf: TypeAlias = Symbol | Call

SCRIPT_MARK = re.compile(r"[_^]")
NEGATIONS = {"ne": "eq", "lt": "ge", "gt": "le"}
INDEX_LETTERS = frozenset("ijklmnt")  # As subscripts, these may stand for any member of a family.


class HiddenDependenceError(InputError):
    """A binder's body varies with its variable in a way that the term does not show."""


@dataclass(frozen=True)
class DependenceCheck:
    """The equations in force at one step of a derivation.

    `statements` are the earlier statements of the chain. A name in `constants` is one symbol, with no index.
    """

    context: Context
    statements: Sequence[Term] = ()
    constants: Collection[str] = ()

    def check_terms(self, terms: Iterable[Term]) -> None:
        """Raise `HiddenDependenceError` if a binder in one of `terms` hides a dependence."""
        for term in terms:
            for part in self.context.unfold_definitions(term).walk():
                for variable in get_bound_symbols(part):
                    self._check_binder(part, variable)

    def _check_binder(self, binder: Term, variable: Symbol) -> None:
        """Raise `HiddenDependenceError` if a leaf in the body of `binder` varies implicitly with `variable`."""
        body, variables = binder.args[0], get_bound_symbols(binder)
        dependents = self._find_dependents(variable, is_op(binder, "derivative") and variable in body.free_symbols)
        for leaf in _collect_leaves(body):
            if cause := leaf not in variables and self._describe_shared_name(leaf, variable):
                raise HiddenDependenceError(cause)
            equations = [equation for other, equation in dependents.items() if self._may_coincide(leaf, other)]
            if equations and leaf.free_symbols.isdisjoint(variables):
                raise HiddenDependenceError(
                    f"{leaf} varies with {variable}, because {equations[0]}; "
                    f"define it with let, or write it as a function of {variable}"
                )

    def _describe_shared_name(self, leaf: Leaf, variable: Symbol) -> str:
        """Return how the name of `leaf` suggests that it varies with `variable`, or "" if it does not."""
        if _get_name(leaf).startswith(f"{variable.name}^("):
            return f"{leaf} may be a power of {variable}; write a power without the parentheses"
        if variable.name in self._get_indices(leaf) and variable not in leaf.free_symbols:
            return (
                f"{leaf} may vary with {variable}; write it as a function of {variable} or with commas between its "
                "indices, or list it in symbols if it is a constant"
            )
        if self._may_coincide(leaf, variable):
            return f"{leaf} may be {variable} itself; write out the terms, or list it in symbols if it is another"
        return ""

    def _find_dependents(self, variable: Symbol, may_fix_point: bool) -> dict[Leaf, Term]:
        """Return each symbol or call that must change when `variable` does, with the equation that makes it.

        An equation that is solved for a leaf of its own only defines that leaf. Any other ties all its leaves together,
        unless `may_fix_point` and it may only say where a derivative is taken, as x = a and f'(x) = 0 do.
        """
        dependents: dict[Leaf, Term] = {}

        def is_varying(term: Term) -> bool:
            """Return whether `term` contains `variable`, or a leaf that is known so far to depend on it."""
            return any(
                leaf == variable
                or self._describe_shared_name(leaf, variable)
                or any(self._may_coincide(leaf, other) for other in dependents)
                for leaf in _collect_leaves(term)
            )

        assumed_equations = self._collect_assumed_equations(is_varying)
        stated_equations = [
            equation
            for term in self.statements
            for equation in _collect_relations(self.context.unfold_definitions(term), "eq")
        ]
        equations = [
            e
            for e in dict.fromkeys([*assumed_equations, *stated_equations])
            if not (may_fix_point and e.args[0] == variable)
        ]
        definitions, implicit = self._separate_definitions(equations, variable)
        if may_fix_point:
            implicit = [
                equation for equation in implicit if equation in assumed_equations and not _has_derivative(equation)
            ]
        while varying := [equation for equation in implicit if is_varying(equation)]:
            implicit = [equation for equation in implicit if equation not in varying]
            dependents |= {leaf: equation for equation in varying for leaf in _collect_leaves(equation)}
        for name, value, equation in reversed(definitions):
            if is_varying(value) and not is_varying(name):
                dependents |= dict.fromkeys(_collect_leaves(name), equation)
        return dependents

    def _collect_assumed_equations(self, is_relevant: Callable[[Term], bool]) -> list[Term]:
        """Return the context's definitions and equations, and each inequality that must hold with equality.

        Only the inequalities that satisfy `is_relevant` are tested.
        """
        unfold = self.context.unfold_definitions
        assumptions = list(map(unfold, self.context.assumptions))
        inequalities = [relation for term in assumptions for relation in _collect_relations(term, "le", "ge")]
        candidates = [eq(*relation.args) for relation in inequalities if is_relevant(relation)]
        return [
            *(
                eq(definition.name, unfold(definition.name, bound_variables=definition.parameters))
                for definition in self.context.definitions
            ),
            *(equation for term in assumptions for equation in _collect_relations(term, "eq")),
            *(equation for equation in candidates if is_evident(equation, self.context)),
        ]

    def _separate_definitions(
        self, equations: list[Term], variable: Symbol
    ) -> tuple[list[tuple[Term, Term, Term]], list[Term]]:
        """Return the name, value and equation of each definition, and the other `equations`.

        An equation defines one of its sides if that is a leaf other than `variable`, and nothing else mentions it. No
        definition mentions a name that an earlier one in the list defines.
        """
        for equation in equations:
            others = [other for other in equations if other != equation]
            for name, value in (equation.args, equation.args[::-1]):
                mentioned = (leaf for term in (value, *others) for leaf in _collect_leaves(term))
                if isinstance(name, Leaf) and name != variable and name not in mentioned:
                    definitions, implicit = self._separate_definitions(others, variable)
                    return [(name, value, equation), *definitions], implicit
        return [], equations

    def _get_indices(self, leaf: Leaf) -> frozenset[str]:
        """Return the indices in the name of `leaf`; a name in `constants` has none."""
        return frozenset() if _get_name(leaf) in self.constants else find_indices(_get_name(leaf))

    def _may_coincide(self, first: Leaf, second: Leaf) -> bool:
        """Return whether `first` and `second` are the same leaf, or may be the same member of one indexed family."""
        if SCRIPT_MARK.split(_get_name(first))[0] != SCRIPT_MARK.split(_get_name(second))[0]:
            return False
        pair = (first, second)
        are_indexed = all(isinstance(leaf, Call) or SCRIPT_MARK.search(leaf.name) for leaf in pair)
        is_general = any(isinstance(leaf, Call) or self._get_indices(leaf) & INDEX_LETTERS for leaf in pair)
        # Beside a number, any letter is an index: w_d may be w_1, though sigma_x is not sigma_y.
        has_digits = {index.isdigit() for leaf in pair for index in self._get_indices(leaf) if index not in LABEL_WORDS}
        return first == second or (are_indexed and (is_general or has_digits == {True, False}))


def reject_constant_binders(statements: Iterable[Term]) -> None:
    """Raise `HiddenDependenceError` if one of the assumed `statements` differentiates or averages a constant symbol.

    The assumption dy/dx = 2x treats y as a function of x. With y as a constant, it would imply x = 0.
    """
    for statement in statements:
        for part in statement.walk():
            symbols = part.args[0].free_symbols if is_op(part, "derivative", *AVERAGES) else frozenset()
            if symbols and symbols <= statement.free_symbols.difference(get_bound_symbols(part)):
                raise HiddenDependenceError(
                    f"{part} is taken of a constant; write {part.args[0]} as a function of {part.args[1]}"
                )


def _collect_relations(statement: Term, *kinds: str) -> list[Term]:
    """Return the relations of the given `kinds` in `statement`, under any connectives and quantifiers."""
    if is_op(statement, "not") and (opposite := NEGATIONS.get(get_kind(statement.args[0]))):
        return _collect_relations(op(opposite, *statement.args[0].args), *kinds)
    if is_op(statement, *QUANTIFIERS):  # Its variable is not the symbol of that name outside it.
        renamed = {variable: Symbol(variable.name + "'") for variable in get_bound_symbols(statement)}
        return _collect_relations(statement.args[0].substitute(renamed), *kinds)
    if is_op(statement, "group", *CONNECTIVES):
        return [relation for operand in statement.args for relation in _collect_relations(operand, *kinds)]
    return [statement] if is_op(statement, *kinds) else []


def _has_derivative(equation: Term) -> bool:
    return any(is_op(part, "derivative") for part in equation.walk())


def _collect_leaves(term: Term) -> list[Leaf]:
    """Return the free symbols and the calls in `term`."""
    return [*sorted(term.free_symbols, key=str), *(part for part in term.walk() if isinstance(part, Call))]


def _get_name(leaf: Leaf) -> str:
    return leaf.function.name if isinstance(leaf, Call) else leaf.name
