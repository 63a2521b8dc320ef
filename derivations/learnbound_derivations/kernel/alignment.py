"""Rewrites that express a problem in common atoms.

Sums are split at each other's limits. Binomial coefficients and factorials whose arguments differ by an integer are
rewritten in terms of one argument.
"""

from collections.abc import Iterable, Iterator
from contextlib import suppress

import sympy as sp

from learnbound_derivations.expressions.domains import NATURAL
from learnbound_derivations.expressions.errors import UnsupportedError
from learnbound_derivations.kernel.atoms import (
    And,
    Binomial,
    Cos,
    Equal,
    Exp,
    InverseFactorial,
    Less,
    Log,
    Sin,
    find_outer_atoms,
    make_fresh_variable,
    substitute,
)
from learnbound_derivations.kernel.binders import Series, build_sum
from learnbound_derivations.kernel.closed_forms import evaluate_infinite_sum, is_total
from learnbound_derivations.kernel.logic import Oracle, build_less_equal
from learnbound_derivations.kernel.polynomials import expand_polynomial
from learnbound_derivations.kernel.signs import is_integer, is_nonnegative

MAX_OFFSET = 8


def align_atoms(problem: sp.Tuple, is_provable: Oracle) -> sp.Tuple:
    """Return the expressions or statements in `problem` with unchanged values, rewritten to share atoms."""
    if problem.has(Binomial):
        upper_indices = {
            atom.args[0] for atom in problem.atoms(Binomial) if atom.args[0].free_symbols <= problem.free_symbols
        }
        problem = _replace_outer_atoms(
            problem, {atom: _apply_pascal_rule(atom, upper_indices, is_provable) for atom in find_outer_atoms(problem)}
        )
    sums = [atom for atom in find_outer_atoms(problem) if isinstance(atom, Series)]
    split_points = sorted(
        {point for atom in sums for point in (atom.limits[0] - 1, atom.limits[1])}, key=sp.default_sort_key
    )
    problem = _replace_outer_atoms(
        problem, {atom: _split_sum(atom, atom.limits[0], atom.limits[1], split_points, is_provable) for atom in sums}
    )
    return _align_factorials(problem)


def rewrite_as_factorials(expr: sp.Expr, is_provable: Oracle) -> sp.Expr:
    """Return `expr` with C(n, k) rewritten as n!/(k! (n - k)!) wherever n >= 0 is provable."""
    quotients = {
        atom: InverseFactorial(k) * InverseFactorial(n - k) / InverseFactorial(n)
        for atom in find_outer_atoms(expr)
        if isinstance(atom, Binomial)
        for n, k in [atom.args]
        if is_provable(build_less_equal(0, n))
    }
    return _align_factorials(_replace_outer_atoms(expr, quotients))


def rewrite_as_exponentials(expr: sp.Expr) -> sp.Expr:
    """Return `expr` rewritten by Euler's formula, under which trigonometric identities are polynomial ones."""
    sinusoids = [atom for atom in find_outer_atoms(expr) if isinstance(atom, Sin | Cos)]
    return sp.expand(
        _replace_outer_atoms(
            expr, {f: f.sympy_function(*f.args, evaluate=False).rewrite(sp.exp, deep=False) for f in sinusoids}
        )
    )


def generate_binomial_identities(expr: sp.Expr, is_provable: Oracle) -> Iterator[sp.Expr]:
    """Yield, for each partial binomial expansion in `expr`, the equation that gives the value of the full expansion."""
    for atom in find_outer_atoms(expr):
        if isinstance(atom, Series):
            (index,) = atom.make_fresh_variables()
            body = atom.instantiate_body(index)
            for n in (f.args[0] for f in sp.Mul.make_args(body) if isinstance(f, Binomial) and f.args[1] == index):
                if is_integer(n) and not n.has(index) and is_total(body, is_provable):
                    yield Equal(
                        Series.bind_variables(body, [index], sp.S.Zero, n),
                        build_sum(body, index, sp.S.Zero, n, is_provable),
                    )


def generate_exponential_bounds(expr: sp.Expr, is_provable: Oracle) -> Iterator[sp.Expr]:
    """Yield upper bounds on the binomial coefficients and sums in `expr`, if it contains an exponential.

    For an integer n >= 1, C(n, k) <= n^k/k!, and any sum of C(n, i) over i is at most 2^n. A finite sum of nonnegative
    terms is at most the infinite series.
    """
    for atom in find_outer_atoms(expr) if expr.has(Exp) else ():
        index = atom.make_fresh_variables()[0] if isinstance(atom, Series) else None
        term = atom if index is None else atom.instantiate_body(index)
        if isinstance(term, Binomial) and is_integer(term.args[0]) and is_provable(Less(0, n := term.args[0])):
            k = term.args[1]
            if index is None or (k == index and not n.has(index)):
                yield build_less_equal(atom, Exp(n * Log(2)))
            if index is None and is_provable(build_less_equal(0, k)):
                yield build_less_equal(atom, Exp(k * Log(n)) * InverseFactorial(k))
        elif index is not None and is_nonnegative(atom.limits[0]):
            with suppress(UnsupportedError):
                series_value, generic_term = (
                    evaluate_infinite_sum(term, index, atom.limits[0], is_provable),
                    atom.instantiate_body(make_fresh_variable(index.source, NATURAL)),
                )
                if is_total(generic_term, is_provable) and is_provable(build_less_equal(0, generic_term)):
                    yield build_less_equal(atom, series_value)


def _replace_outer_atoms(expr: sp.Basic, replacements: dict[sp.Expr, sp.Expr]) -> sp.Basic:
    """Return `expr` with `replacements` made in outer atoms only: they may be invalid under a binder or in a branch."""
    return substitute(expr, {atom: replacements.get(atom, atom) for atom in find_outer_atoms(expr)})


def _find_largest_offset(differences: Iterable[sp.Expr]) -> int:
    """Return the largest of `differences` that is an integer from 1 to MAX_OFFSET, or 0 if there is none."""
    return max((int(offset) for offset in differences if offset.is_Integer and 0 < offset <= MAX_OFFSET), default=0)


def _apply_pascal_rule(atom: sp.Expr, upper_indices: set[sp.Expr], is_provable: Oracle) -> sp.Expr:
    """Return `atom` with the n of each C(n, k) lowered to one of `upper_indices` by Pascal's rule, where possible."""

    def expand_binomial(n: sp.Expr, k: sp.Expr) -> sp.Expr:
        offset = _find_largest_offset(n - upper_index for upper_index in upper_indices)
        return sp.Add(*(sp.binomial(offset, j) * Binomial(n - offset, k - j) for j in range(offset + 1)))

    if isinstance(atom, Series):
        (index,) = atom.make_fresh_variables()
        body = atom.instantiate_body(index).replace(Binomial, expand_binomial)
        return (
            atom
            if body == atom.instantiate_body(index)
            else build_sum(body, index, atom.limits[0], atom.limits[1], is_provable)
        )
    return expand_binomial(*atom.args) if isinstance(atom, Binomial) else atom


def _split_sum(atom: Series, low: sp.Expr, high: sp.Expr, split_points: list[sp.Expr], is_provable: Oracle) -> sp.Expr:
    """Return the sum of the body of `atom` from `low` to `high`, split after each of `split_points` inside that range.

    Each part provably lies within the original range, so no new term appears.
    """
    partial_sum = Series(atom.args[0], atom.args[1], sp.Tuple(low, high))
    for position, point in enumerate(split_points if isinstance(partial_sum, Series) else ()):
        is_endpoint = 0 in (expand_polynomial(point - low + 1), expand_polynomial(point - high))
        if not is_endpoint and is_provable(And(build_less_equal(low - 1, point), build_less_equal(point, high))):
            later_points = split_points[position + 1 :]
            return _split_sum(atom, low, point, later_points, is_provable) + _split_sum(
                atom, point + 1, high, later_points, is_provable
            )
    return partial_sum


def _align_factorials(expr: sp.Basic) -> sp.Basic:
    """Return `expr` with factorials whose arguments differ by a small integer rewritten in terms of the largest."""
    arguments = [atom.args[0] for atom in find_outer_atoms(expr) if isinstance(atom, InverseFactorial)]
    offsets = {x: _find_largest_offset(other - x for other in arguments) for x in arguments}
    replacements = {
        InverseFactorial(x): sp.Mul(*(x + j for j in range(1, offset + 1))) * InverseFactorial(x + offset)
        for x, offset in offsets.items()
    }
    return _replace_outer_atoms(expr, replacements)
