"""The hypotheses in force at one subterm of a claim, and the procedures that decide what they entail."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from itertools import combinations, permutations

import sympy as sp

from learnbound_derivations.kernel.alignment import (
    align_atoms,
    generate_binomial_identities,
    generate_exponential_bounds,
    rewrite_as_exponentials,
    rewrite_as_factorials,
)
from learnbound_derivations.kernel.atoms import (
    TRUE,
    And,
    Binomial,
    Cos,
    Equal,
    InverseFactorial,
    Less,
    Not,
    Sin,
    Variable,
    find_outer_atoms,
)
from learnbound_derivations.kernel.binders import Binder, Expectation, Integral, Series
from learnbound_derivations.kernel.logic import build_disjunction, build_less_equal, holds_by_domains
from learnbound_derivations.kernel.polynomials import expand_polynomial, is_zero
from learnbound_derivations.kernel.relations import generate_equivalent_forms, has_square_root, reduce_relations
from learnbound_derivations.kernel.smt_solver import THOROUGH_STEP_LIMIT, is_contradictory

MAX_SIGNED_BINDERS, MAX_COMPARED_BINDERS = 8, 4
LINEAR_BINDERS = (Integral, Expectation, Series)


class Hypotheses:
    """Statements in normal form that are assumed true. A query that returns False means "not shown"."""

    def __init__(self, statements: Sequence[sp.Expr] = (), log_points: Sequence[sp.Expr] = ()) -> None:
        self.statements = list(statements)
        # Arguments of ln, bases of powers and values of exp, before normalization split them
        self.log_points = list(log_points)

    def copy_with(self, *statements: sp.Expr) -> Hypotheses:
        """Return a copy that also assumes `statements`."""
        return Hypotheses([*self.statements, *statements], self.log_points)

    def is_provable(self, goal: sp.Expr) -> bool:
        """Return whether `goal` follows from the domains or a short z3 search. This is the cheap test for side
        conditions.
        """
        if goal.is_Integer or goal in self.statements or holds_by_domains(goal):
            return bool(goal != 0)
        if self.has_positive_parts(goal):
            return True
        related, variables = self.find_related_statements(goal), goal.atoms(Variable)
        closest = [statement for statement in related if statement.atoms(Variable) <= variables]
        return is_contradictory((*closest, Not(goal))) or (
            closest != related and is_contradictory((*related, Not(goal)))
        )

    def has_positive_parts(self, goal: sp.Expr) -> bool:
        """Return whether `goal` is 0 < x or 0 <= x, where x has a root and is a sum, product or power of positive
        parts.

        Roots make z3 slow, so the parts are proved separately.
        """
        match goal:
            case Less(args=(sp.S.Zero, x)) | Not(args=(Less(args=(x, sp.S.Zero)),)) if has_square_root(x):
                parts = x.args if x.is_Add or x.is_Mul else [x.base] if x.is_Pow else []
                root_free, with_roots = sp.sift(parts, lambda part: not has_square_root(part), binary=True)
                combined = [x.func(*root_free)] if len(root_free) > 1 else root_free
                return bool(parts) and all(self.is_provable(Less(0, part)) for part in (*combined, *with_roots))
        return False

    def is_evident(self, goal: sp.Expr) -> bool:
        """Return whether `goal` passes `is_provable`, or is equivalent to one hypothesis."""
        return self.is_provable(goal) or self.has_equivalent(goal)

    def has_equivalent(self, goal: sp.Expr) -> bool:
        """Return whether an equivalent form of `goal` is trivially true, or is a form of one hypothesis."""
        forms = set(generate_equivalent_forms(goal, self.is_provable))
        if isinstance(goal, Not) and isinstance(goal.args[0], Less):  # a < b implies a <= b.
            forms.update(generate_equivalent_forms(Less(*reversed(goal.args[0].args)), self.is_provable))
        return TRUE in forms or any(
            not forms.isdisjoint(generate_equivalent_forms(hypothesis, self.is_provable))
            for hypothesis in self.find_related_statements(goal)
        )

    def are_contradictory(self) -> bool:
        """Return whether a short z3 search shows that the statements cannot all hold."""
        return bool(self.statements) and is_contradictory(tuple(self.statements))

    def entails_goal(self, goal: sp.Expr, thorough: bool = True) -> bool:
        """Return whether `goal` follows, by any method, cheapest first. `thorough` enables the slow searches."""
        if isinstance(goal, And):
            return all(self.entails_goal(part, thorough) for part in goal.args)
        if goal in self.statements or self.holds_by_cancellation(goal):
            return True
        expansions = list(generate_binomial_identities(goal, self.is_provable))
        goal, *related = align_atoms(sp.Tuple(goal, *expansions, *self.find_related_statements(goal)), self.is_provable)
        if self.holds_by_cancellation(goal) or Hypotheses(related).has_equivalent(goal):
            return True
        # A hypothesis reduced with its own help can lose its content, so z3 gets them reduced without.
        reduced_hypotheses = tuple(reduce_relations(statement, holds_by_domains) for statement in related)
        negated_goals = dict.fromkeys(
            [*generate_equivalent_forms(Not(goal), self.is_provable), reduce_relations(Not(goal), holds_by_domains)]
        )
        if any(is_contradictory((*reduced_hypotheses, negated_goal)) for negated_goal in negated_goals):
            return True
        if (bounds := tuple(generate_exponential_bounds(goal, self.is_provable))) and is_contradictory(
            (*bounds, *reduced_hypotheses, Not(goal))
        ):
            return True
        problem = (*reduced_hypotheses, *negated_goals)
        for fact in self.derive_binder_facts(goal, related[: len(expansions)], thorough):
            problem += (fact, reduce_relations(fact, holds_by_domains))
            if is_contradictory(problem):
                return True
        sides = [side for pair in list_relation_sides(sp.Tuple(*related, goal)) for side in pair]
        log_points = (*self.log_points, *sides)
        return (
            thorough
            and is_contradictory(problem, log_points, THOROUGH_STEP_LIMIT)
            and not (reduced_hypotheses and is_contradictory(reduced_hypotheses, log_points, THOROUGH_STEP_LIMIT))
        )

    def find_related_statements(self, goal: sp.Expr) -> list[sp.Expr]:
        """Return the statements that a chain of shared variables links to `goal`."""
        symbols, previous_count = goal.atoms(Variable), -1
        while len(symbols) > previous_count:
            previous_count = len(symbols)
            related = [statement for statement in self.statements if statement.atoms(Variable) & symbols]
            symbols.update(*(statement.atoms(Variable) for statement in related))
        return related

    def holds_by_cancellation(self, goal: sp.Expr) -> bool:
        """Return whether `goal` is a = b or a <= b, where a - b simplifies to zero."""
        relation = goal.args[0] if isinstance(goal, Not) else goal
        if not isinstance(relation, Less if isinstance(goal, Not) else Equal):
            return bool(goal == TRUE)
        difference = relation.args[0] - relation.args[1]
        return (
            is_zero(difference)
            or (
                difference.has(Binomial, InverseFactorial)
                and is_zero(rewrite_as_factorials(difference, self.is_provable))
            )
            or (difference.has(Sin, Cos) and rewrite_as_exponentials(difference.as_numer_denom()[0]) == 0)
        )

    def derive_binder_facts(self, goal: sp.Expr, others: list[sp.Expr], thorough: bool) -> Iterator[sp.Expr]:
        """Yield signs of the sums, integrals and expectations in `goal` and `others`, proved from those of their
        bodies.

        Unless `thorough`, only the differences of the sides of `goal` are tried.
        """
        goal_differences = [
            (left - right) * (1 if isinstance(goal, Not) else -1) for left, right in list_relation_sides(goal)
        ]
        binders = [atom for atom in find_outer_atoms(sp.Tuple(goal, *others)) if isinstance(atom, LINEAR_BINDERS)]
        yield from generate_cauchy_schwarz_bounds(binders)
        candidates = [*goal_differences, *binders[:MAX_SIGNED_BINDERS]]
        if len(binders) <= MAX_COMPARED_BINDERS:
            candidates += [
                a - b for a, b in combinations(binders, 2) if get_binder_signature(a) == get_binder_signature(b)
            ]
        for candidate in dict.fromkeys(
            [*candidates, *(-expr for expr in candidates)] if thorough else goal_differences
        ):
            for total, body, inner_hypotheses in self.merge_binders(candidate):
                if is_zero(body):
                    yield Equal(total, 0)
                elif inner_hypotheses.entails_goal(
                    build_less_equal(0, body), thorough and candidate in goal_differences
                ):
                    yield build_less_equal(0, total)

    def merge_binders(self, expr: sp.Expr) -> Iterator[tuple[sp.Expr, sp.Expr, Hypotheses]]:
        """Yield (total, body, hypotheses) for each distinct range among the binders in the linear combination `expr`.

        `total` is the part of `expr` with that range, `body` is its body under a single binder, and `hypotheses` hold
        under that binder. A constant is its own expectation, so it is merged into an expectation too.
        """
        summands = sp.Add.make_args(expand_polynomial(expr))
        binders = {
            summand: next((f for f in sp.Mul.make_args(summand) if isinstance(f, LINEAR_BINDERS)), None)
            for summand in summands
        }
        for representative in {
            get_binder_signature(binder): binder for binder in binders.values() if binder is not None
        }.values():
            variables = representative.make_fresh_variables()
            total = body = sp.S.Zero
            for summand, binder in binders.items():
                if binder is not None and get_binder_signature(binder) == get_binder_signature(representative):
                    total, body = total + summand, body + summand / binder * binder.instantiate_body(*variables)
                elif isinstance(representative, Expectation):
                    total, body = total + summand, body + summand
            if not isinstance(representative, Integral) or self.is_provable(build_less_equal(*representative.limits)):
                yield total, body, self.copy_with(*build_range_constraints(variables[0], *representative.limits))


def generate_cauchy_schwarz_bounds(binders: list[Binder]) -> Iterator[sp.Expr]:
    """Yield E[f]^2 <= E[f^2], or (sum f)^2 <= n sum f^2 for n terms, for each pair of `binders` of that form."""
    for first, second in permutations(binders[:MAX_SIGNED_BINDERS], 2):
        if get_binder_signature(first) == get_binder_signature(second) and not isinstance(first, Integral):
            variables = first.make_fresh_variables()
            if first.instantiate_body(*variables) ** 2 == second.instantiate_body(*variables):
                yield build_less_equal(
                    first**2, second * (first.limits[1] - first.limits[0] + 1 if first.limits else 1)
                )


def list_relation_sides(statement: sp.Basic) -> list[tuple[sp.Expr, sp.Expr]]:
    """Return the (left, right) sides of each relation in `statement`."""
    if isinstance(statement, Less | Equal):
        return [statement.args]
    return [pair for part in statement.args for pair in list_relation_sides(part)]


def get_binder_signature(binder: Binder) -> tuple[object, ...]:
    """Return the class, variables and limits of `binder`. Binders with equal signatures can be merged."""
    return binder.func, tuple(variable.source for variable in binder.args[1]), binder.limits


def build_range_constraints(variable: sp.Expr, *limits: sp.Expr) -> list[sp.Expr]:
    """Return the statements low <= `variable` <= high for `limits` (low, high), or [] if there are no limits."""
    return [build_less_equal(limits[0], variable), build_less_equal(variable, limits[1])] if limits else []


def build_segment_constraint(variable: sp.Expr, start: sp.Expr, end: sp.Expr) -> sp.Expr:
    """Return the statement that `variable` lies between `start` and `end`, whichever of them is greater."""
    return build_disjunction(
        And(*build_range_constraints(variable, start, end)), And(*build_range_constraints(variable, end, start))
    )
