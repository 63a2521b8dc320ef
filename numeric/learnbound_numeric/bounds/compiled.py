"""A bound with its growth function, compiled from its statement to routines for epsilon, delta and N."""

from dataclasses import replace
from fractions import Fraction
from functools import lru_cache
from typing import TypeAlias

from learnbound_derivations.catalogue.bounds import Bound
from learnbound_derivations.catalogue.growth import Growth
from learnbound_derivations.catalogue.symbols import PARAMETERS, N, d, delta, epsilon
from learnbound_derivations.expressions.notation import all_of, cases, infinity
from learnbound_derivations.expressions.terms import Operand, Symbol, Term, as_term, is_op
from learnbound_numeric.compiler.formula import Formula, Logarithm, NonnegativeFormula, UndefinedFormulaError
from learnbound_numeric.compiler.quantity import Exponential, Quantity
from learnbound_numeric.inputs.lazy import lazy_property
from learnbound_numeric.solvers.criterion import Criterion
from learnbound_numeric.solvers.roots import ClosedFormRoot, LogDeltaRoot, Root

SOLVE_TIMEOUT = 10  # Seconds, for the symbolic inversion of a declared bound
EVALUATION_TIMEOUT = 20  # Seconds, for a declared bound at one point
VACUOUS_VALUES: dict[Symbol, Operand] = {epsilon: infinity, delta: 1}  # Where a catalogue side condition fails
NOT_A_NUMBER = infinity - infinity

ClosedForm: TypeAlias = tuple[Term, tuple[Term, ...]]  # A formula and its side conditions


class CompiledBound:
    """A `bound` with `growth` substituted for m(N). Its closed forms and routines are built on first use."""

    def __init__(self, bound: Bound, growth: Growth | None = None) -> None:
        self.bound, self.growth = bound, growth
        self.name = bound.name + (f" with growth {growth.name}" if growth and not growth.needs_d else "")
        self.statement = self.substitute_growth(bound.statement)
        self.is_catalogued = bound.is_catalogued
        self.timeout = None if self.is_catalogued else EVALUATION_TIMEOUT
        symbols = self.statement.free_symbols
        standard_symbols = [symbol for symbol in PARAMETERS.values() if symbol in symbols]
        self.parameters = (*standard_symbols, *sorted(symbols.difference(standard_symbols), key=str))

    def substitute_growth(self, term: Term) -> Term:
        """Return `term` with the growth function, if there is one, substituted for m(N)."""
        return self.growth.substitute_into(term) if self.growth else term

    def get_input_parameters(self, unknown: Symbol) -> tuple[Symbol, ...]:
        """Return the parameters that are needed to compute `unknown`: all the others."""
        return tuple(symbol for symbol in self.parameters if symbol != unknown)

    def is_explicit(self, unknown: Symbol) -> bool:
        """Return whether the statement itself is a formula for `unknown`."""
        left, right = self.bound.statement.args
        return left == unknown and unknown not in right.free_symbols

    def derive_closed_form(self, unknown: Symbol) -> Term | None:
        """Return the derived formula for `unknown`, or None if there is none.

        The formulas for epsilon and delta include their side conditions, and leave m(N) unsubstituted. The formula for
        N gives the real number at the last crossing.
        """
        if self.is_explicit(unknown):
            return self.bound.statement.args[1]
        if (
            solution := _solve_bound_cached(
                self.bound, unknown, self.growth if unknown == N else None, self.is_catalogued
            )
        ) is None:
            return None
        if unknown == N:
            return solution[0]
        # Only the catalogue's side conditions are known to be sharp.
        return _restrict_formula(*solution, VACUOUS_VALUES[unknown] if self.is_catalogued else NOT_A_NUMBER)

    def get_evaluated_form(self, unknown: Symbol) -> Term | None:
        """Return the closed form that computes `unknown` (epsilon or delta); None if a root search computes it."""
        term = self.derive_closed_form(unknown)
        is_partial = term is not None and is_op(term, "cases") and not (self.is_catalogued or self.is_explicit(unknown))
        return None if is_partial else term

    def build_export_form(self, unknown: Symbol) -> Term | None:
        """Return the closed form for `unknown` with m(N) substituted, or None if there is no closed form.

        The term evaluates to NaN wherever its derivation does not apply.
        """
        if (term := self.derive_closed_form(unknown)) is None:
            return None
        if unknown != N or self.is_explicit(N):
            return self.substitute_growth(term)
        term = self._build_size_form(self.bound, self.growth)
        return cases(term, d >= 1, self._build_size_form_at_zero()) if d in self.parameters else term

    def _build_size_form(self, bound: Bound, growth: Growth | None) -> Term:
        """Return the formula for N of `bound` with `growth`, which is NaN where a side condition fails."""
        if (solution := _solve_bound_cached(bound, N, growth, self.is_catalogued)) is None:
            return NOT_A_NUMBER
        formula, conditions = solution
        # Lambert's branch -1 meets the condition N >= A by itself, and the caller handles d = 0.
        has_lambert = any(is_op(part, "lambert") for part in formula.walk())
        remaining_conditions = (x for x in conditions if x != (d >= 1) and not (has_lambert and x.args[0] == N))
        return _restrict_formula(formula, tuple(x.substitute({N: formula}) for x in remaining_conditions), NOT_A_NUMBER)

    def _build_size_form_at_zero(self) -> Term:
        """Return the formula for N at d = 0, which the general derivation excludes."""
        statement = self.statement
        if self.growth and self.growth.needs_d:  # At d = 0 the growth function is a constant.
            constant = Formula(self.growth.formula)({N: Fraction(1), d: Fraction(0)})
            statement = replace(self.growth, formula=as_term(round(constant))).substitute_into(self.bound.statement)
        statement = statement.substitute({d: 0})
        try:
            _ = Formula(statement.args[1]).expr
        except UndefinedFormulaError:
            return NOT_A_NUMBER
        return self._build_size_form(replace(self.bound, statement=statement), None)

    @lazy_property
    def epsilon(self) -> Quantity:
        """Return the quantity that computes epsilon: by its closed form if there is one, else by a root search."""
        term, parameters = self.get_evaluated_form(epsilon), self.get_input_parameters(epsilon)
        if term is None:
            return self._apply_timeout(Root(self.statement, epsilon, parameters))
        term = self.substitute_growth(term)
        if self.is_catalogued:
            return Formula(term, parameters)
        if self.is_explicit(epsilon):
            return self._apply_timeout(NonnegativeFormula(term, parameters))
        return self._apply_timeout(ClosedFormRoot(Formula(term, parameters), self.statement))

    @lazy_property
    def log_delta(self) -> Quantity:
        """Return the quantity that computes ln delta: by its closed form if there is one, else by a root search."""
        term, parameters = self.get_evaluated_form(delta), self.get_input_parameters(delta)
        if term is None:
            return self._apply_timeout(LogDeltaRoot(self.statement, parameters))
        return self._apply_timeout(Logarithm(self.substitute_growth(term), parameters))

    def _apply_timeout(self, quantity: Quantity) -> Quantity:
        """Set this bound's timeout on `quantity`, and return `quantity`."""
        quantity.timeout = self.timeout
        return quantity

    @lazy_property
    def delta(self) -> Quantity:
        """Return the quantity that computes delta, as exp(ln delta)."""
        return Exponential(self.log_delta)

    @lazy_property
    def criterion(self) -> Criterion:
        """Return the criterion whose unknown is N, for the sample size search."""
        return Criterion(self.statement, [N, *self.get_input_parameters(N)], self.bound.is_strict, self.timeout)


compile_bound = lru_cache(maxsize=256)(CompiledBound)


def _restrict_formula(formula: Term, conditions: tuple[Term, ...], fallback: Operand) -> Term:
    """Return a term that is `formula` where all `conditions` hold, and `fallback` elsewhere."""
    if not conditions:
        return formula
    return cases(formula, all_of(*conditions) if len(conditions) > 1 else conditions[0], fallback)


def solve_bound(bound: Bound, unknown: Symbol, growth: Growth | None) -> ClosedForm | None:
    """Return the formula and side conditions for `unknown` in `bound` with `growth`; None if none is usable.

    A solution for N must be a lower limit on N. The conditions of any other must not contain `unknown`.
    """
    from learnbound_derivations.catalogue.inversions import invert_bound
    from learnbound_derivations.proofs.equation_solver import NoClosedFormError

    try:
        solution = invert_bound(bound, unknown, growth)
    except NoClosedFormError:
        return None
    if unknown == N:
        is_usable = is_op(
            solution.derivation.end, *(("ge", "gt") if solution.derivation.end.args[0] == N else ("le", "lt"))
        )
    else:
        is_usable = all(unknown not in condition.free_symbols for condition in solution.side_conditions)
    return (solution.formula, solution.side_conditions) if is_usable else None


@lru_cache(maxsize=256)
def _solve_bound_cached(bound: Bound, unknown: Symbol, growth: Growth | None, is_catalogued: bool) -> ClosedForm | None:
    """Return `solve_bound(bound, unknown, growth)`, cached.

    Unless `is_catalogued`, solve in a worker process, and return None if that exceeds its resource limits.
    """
    if is_catalogued:
        return solve_bound(bound, unknown, growth)
    from learnbound_derivations import worker_pool

    try:
        return worker_pool.run_in_worker(solve_bound, bound, unknown, growth, seconds=SOLVE_TIMEOUT)
    except worker_pool.ResourceLimitError:
        return None
