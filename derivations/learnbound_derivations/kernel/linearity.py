"""Normalization of sums, products and expectations, which are expanded by linearity."""

from __future__ import annotations

from collections.abc import Callable

import sympy as sp

from learnbound_derivations.expressions import notation
from learnbound_derivations.expressions.domains import INTEGER
from learnbound_derivations.expressions.notation import op
from learnbound_derivations.expressions.terms import Term, get_bound_symbols, is_op
from learnbound_derivations.kernel import atoms, binders
from learnbound_derivations.kernel.atoms import Exp, Less, Log, Variable, make_fresh_variable, substitute
from learnbound_derivations.kernel.closed_forms import evaluate_infinite_sum
from learnbound_derivations.kernel.logic import build_less_equal
from learnbound_derivations.kernel.normalization import Normalizer
from learnbound_derivations.kernel.polynomials import expand_polynomial
from learnbound_derivations.kernel.signs import is_integer, is_nonnegative
from learnbound_derivations.kernel.term_conversion import convert_to_term


def normalize_indexed_body(
    normalizer: Normalizer, term: Term
) -> tuple[Normalizer, sp.Expr, Variable, sp.Expr, sp.Expr]:
    """Return (inner normalizer, body, index, low, high) in normal form for the finite sum or product `term`."""
    low, high = map(normalizer.normalize_integer, term.args[2:])
    index = make_fresh_variable(get_bound_symbols(term)[0], INTEGER)
    inner = normalizer.enter_binder(term, index).restrict_index(index, low, high)
    body = inner.normalize_term(term.args[0])
    normalizer.leave_binder(inner, term)
    return inner, body, index, low, high


def normalize_infinite_sum(normalizer: Normalizer, term: Term) -> sp.Expr:
    """Return the normal form of the sum `term`, whose upper limit is infinity."""
    low, index = normalizer.normalize_integer(term.args[2]), make_fresh_variable(get_bound_symbols(term)[0], INTEGER)
    inner = normalizer.enter_binder(term, index)
    inner.hypotheses.statements.append(build_less_equal(low, index))
    body = inner.normalize_term(term.args[0])
    normalizer.leave_binder(inner, term)
    return evaluate_to_infinity(normalizer, binders.InfiniteSeries, evaluate_infinite_sum, body, index, low)


def evaluate_to_infinity(
    normalizer: Normalizer,
    binder_class: type[binders.Binder],
    closed_form: Callable[..., sp.Expr],
    body: sp.Expr,
    x: Variable,
    low: sp.Expr | None,
) -> sp.Expr:
    """Return the sum or integral of `body` over `x` from `low` to infinity, applying `closed_form` to each summand.

    A summand with an arbitrary function becomes a `binder_class` atom, and its convergence becomes a condition.
    """
    total = sp.S.Zero
    for outer_factor, inner_factor in binders.separate_factors(body, lambda factor: bool(factor.has(x))):
        if any(atom.has(x) for atom in inner_factor.atoms(atoms.Applied, binders.Expectation)):
            limits = [] if low is None else [low]
            part = binder_class.bind_variables(inner_factor, [x], *limits)
            normalizer.require_condition(notation.finite(convert_to_term(part)))
            total += outer_factor * normalizer.apply_substitution(part)
        elif outer_factor != 0:
            total += outer_factor * closed_form(inner_factor, x, low, normalizer.hypotheses.is_provable)
    return total


def normalize_sum(normalizer: Normalizer, term: Term) -> sp.Expr:
    """Return the normal form of the finite or infinite sum `term`."""
    if is_op(term.args[3], "infinity"):
        return normalize_infinite_sum(normalizer, term)
    _, body, index, low, high = normalize_indexed_body(normalizer, term)
    total = binders.build_sum(body, index, low, high, normalizer.hypotheses.is_provable)
    return record_nonnegativity(normalizer, body, substitute(total, normalizer.substitutions))


def normalize_product(normalizer: Normalizer, term: Term) -> sp.Expr:
    """Return the normal form of the product `term`: unrolled, a power, a falling factorial, exp(sum) or an atom."""
    inner, body, index, low, high = normalize_indexed_body(normalizer, term)
    if (terms := binders.unroll_terms(body, index, low, high)) is not None and len(terms) <= atoms.MAX_FACTORS:
        return sp.Mul(*terms)
    if not body.has(index) and normalizer.hypotheses.is_provable(build_less_equal(low, high)):
        return atoms.Power(body, high - low + 1)
    step, count = expand_polynomial(substitute(body, {index: index + 1}) - body), high - low + 1
    # n (n - 1) ... (n - k + 1) is k! C(n, k).
    if step in (1, -1) and normalizer.hypotheses.is_provable(build_less_equal(0, count)):
        greatest = substitute(body, {index: high if step == 1 else low})
        return atoms.Binomial(expand_polynomial(greatest), count) / atoms.InverseFactorial(count)
    if not inner.hypotheses.is_provable(Less(0, body)):
        return binders.Product.bind_variables(expand_polynomial(body), [index], low, high)
    return Exp(binders.build_sum(Log(body), index, low, high, normalizer.hypotheses.is_provable))


def normalize_expectation(normalizer: Normalizer, term: Term) -> sp.Expr:
    """Return the normal form of the expectation `term`, and require that each moment in it is finite."""
    variables = [make_fresh_variable(symbol) for symbol in get_bound_symbols(term)]
    inner = normalizer.enter_binder(term, *variables)
    body = inner.normalize_term(term.args[0])
    normalizer.leave_binder(inner, term)
    return record_nonnegativity(
        normalizer, body, combine_linearly(normalizer, expand_moments(normalizer, body, variables))
    )


def expand_moments(normalizer: Normalizer, body: sp.Expr, variables: list[Variable]) -> list[tuple[sp.Expr, sp.Expr]]:
    """Return the expectation of `body` over `variables` as (coefficient, moment) pairs.

    A sum whose limits do not depend on `variables` is moved outside the expectation.
    """
    combination = []
    for outer_factor, inner_factor in binders.separate_factors(body, lambda factor: bool(factor.has(*variables))):
        inner_sum = binders.find_inner_sum(inner_factor, variables)
        if inner_sum is None:
            combination.append((outer_factor, binders.build_moment(inner_factor, variables)))
            continue
        (index,), (low, high) = inner_sum.make_fresh_variables(), inner_sum.limits
        inner = normalizer.restrict_index(index, low, high)
        term = sp.Add(
            *(
                c * inner.apply_substitution(part)
                for c, part in expand_moments(
                    inner, inner_factor / inner_sum * inner_sum.instantiate_body(index), variables
                )
            )
        )
        combination.append((outer_factor, binders.build_sum(term, index, low, high, normalizer.hypotheses.is_provable)))
    return combination


def normalize_variance(normalizer: Normalizer, term: Term) -> sp.Expr:
    """Return the normal form of the variance `term`, as E[(X - E[X])^2]."""
    body, *variables = term.args
    return normalizer.normalize_term(op("expectation", (body - op("expectation", body, *variables)) ** 2, *variables))


def normalize_probability(normalizer: Normalizer, term: Term) -> sp.Expr:
    """Return the normal form of the probability `term`, as the expectation of an indicator."""
    return normalizer.normalize_term(op("expectation", notation.indicator(term.args[0]), *term.args[1:]))


def combine_linearly(normalizer: Normalizer, combination: list[tuple[sp.Expr, sp.Expr]]) -> sp.Expr:
    """Return the sum of coefficient * part over `combination`, and require each unbounded part to be finite."""
    for _, part in combination:
        if not all(binders.is_bounded(b.args[0], b.args[1]) for b in part.atoms(binders.Expectation, binders.Integral)):
            normalizer.require_condition(notation.finite(convert_to_term(part)))
    return sp.Add(*(coefficient * normalizer.apply_substitution(part) for coefficient, part in combination))


def record_nonnegativity(normalizer: Normalizer, body: sp.Expr, total: sp.Expr) -> sp.Expr:
    """Return `total`, the sum or expectation of `body`, after assuming `total >= 0` if `body` is nonnegative.

    Expansion hides that a mean of squares is nonnegative, so this must be recorded now.
    """
    if is_nonnegative(body) or (body.is_Pow and is_integer(body.exp / 2)):
        normalizer.hypotheses.statements.append(build_less_equal(0, total))
    return total
