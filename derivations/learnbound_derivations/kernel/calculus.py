"""Normalization of derivatives and integrals."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import suppress

import sympy as sp

from learnbound_derivations.expressions import notation, sympy_conversion
from learnbound_derivations.expressions.domains import REAL
from learnbound_derivations.expressions.errors import TermError, UnsupportedError
from learnbound_derivations.expressions.terms import Call, Symbol, Term, get_bound_symbols, is_op
from learnbound_derivations.kernel import atoms, binders
from learnbound_derivations.kernel.atoms import And, Equal, Less, Not, make_fresh_variable, substitute
from learnbound_derivations.kernel.hypotheses import build_segment_constraint
from learnbound_derivations.kernel.improper_integrals import evaluate_improper_integral
from learnbound_derivations.kernel.linearity import combine_linearly, evaluate_to_infinity
from learnbound_derivations.kernel.logic import build_less_equal
from learnbound_derivations.kernel.normalization import Normalizer
from learnbound_derivations.kernel.polynomials import expand_polynomial
from learnbound_derivations.kernel.term_conversion import convert_to_term


def normalize_derivative(normalizer: Normalizer, term: Term) -> sp.Expr:
    """Return the normal form of the derivative `term`, and record its differentiability conditions in `normalizer`."""
    (symbol,) = get_bound_symbols(term)
    variable = make_fresh_variable(symbol, REAL)
    inner = normalizer.enter_binder(term, variable)
    inner.differentiation_variables += (variable,)
    point = normalizer.normalize_term(term.args[2])
    if normalizer.hypotheses.is_provable(Less(0, point)):  # Then the variable is positive near the point.
        inner.hypotheses.statements.append(Less(0, variable))
    body = inner.normalize_term(term.args[0])
    for condition in inner.conditions:
        normalizer.require_condition(condition.substitute({symbol: term.args[2]}))
    for required_derivative in find_chain_rule_derivatives(term.args[0], symbol):
        normalizer.require_condition(notation.finite(required_derivative.substitute({symbol: term.args[2]})))
    if point.has(binders.Binder) and body.has(binders.Binder):
        raise UnsupportedError("a derivative at a point that contains a sum or an expectation is not supported")
    return substitute(substitute(body.diff(variable), {variable: point}), normalizer.substitutions)


def normalize_integral(normalizer: Normalizer, term: Term) -> sp.Expr:
    """Return the normal form of the integral `term`: by a verified antiderivative, or as integral atoms."""
    (symbol,) = get_bound_symbols(term)
    if term.args[2] == -notation.infinity and term.args[3] != notation.infinity:
        mirrored = term.args[0].substitute({symbol: -symbol})
        return normalizer.normalize_term(notation.integral(mirrored, symbol, -term.args[3], notation.infinity))
    if is_op(term.args[3], "infinity"):
        return normalize_improper_integral(normalizer, term)
    low, high = map(normalizer.normalize_term, term.args[2:])
    variable = make_fresh_variable(symbol, REAL)
    inner = normalizer.enter_binder(term, variable)
    inner.hypotheses.statements.append(build_segment_constraint(variable, low, high))
    body = normalize_integrand(normalizer, inner, term)
    for split_point in _find_abs_zeros(body, variable):
        if normalizer.hypotheses.is_provable(
            And(Less(low, normalizer.normalize_term(split_point)), Less(normalizer.normalize_term(split_point), high))
        ):
            start, end = term.args[2:]
            return normalizer.normalize_term(
                term.with_args(*term.args[:2], start, split_point) + term.with_args(*term.args[:2], split_point, end)
            )
    # SymPy proposes an antiderivative. It is accepted only if it is defined on the closed interval, which makes it
    # continuous, and its derivative equals the integrand on the open interval.
    if not body.has(atoms.Applied, binders.Binder):
        with suppress(UnsupportedError, sympy_conversion.NumberTooLargeError):
            antiderivative, verifier = propose_antiderivative(body, symbol, term), inner.copy()
            verifier.normalize_term(antiderivative)
            verifier.hypotheses.statements += [Not(Equal(variable, low)), Not(Equal(variable, high))]
            verifier.cache = {}
            derivative, integrand = map(
                verifier.normalize_term, (notation.derivative(antiderivative, symbol), term.args[0])
            )
            if verifier.hypotheses.holds_by_cancellation(Equal(derivative, integrand)) and not verifier.conditions:
                start, end = (antiderivative.substitute({symbol: limit}) for limit in term.args[2:])
                return normalizer.normalize_term(end - start)
    return combine_linearly(normalizer, binders.build_integral_terms(body, variable, low, high))


def normalize_improper_integral(normalizer: Normalizer, term: Term) -> sp.Expr:
    """Return the normal form of the integral `term`, whose upper limit is infinity."""
    low = None if term.args[2] == -notation.infinity else normalizer.normalize_term(term.args[2])
    variable = make_fresh_variable(get_bound_symbols(term)[0], REAL)
    inner = normalizer.enter_binder(term, variable)
    if low is not None:
        inner.hypotheses.statements.append(build_less_equal(low, variable))
    body = normalize_integrand(normalizer, inner, term)
    return evaluate_to_infinity(normalizer, binders.ImproperIntegral, evaluate_improper_integral, body, variable, low)


def normalize_integrand(normalizer: Normalizer, inner: Normalizer, term: Term) -> sp.Expr:
    """Return the normal form of the body of `term` in `inner`, and pass its conditions to `normalizer`.

    Raise `UnsupportedError` if the body may be undefined for some value of the integration variable.
    """
    body = inner.normalize_term(term.args[0])
    if any(get_bound_symbols(term)[0] in c.free_symbols and not is_op(c, "finite") for c in inner.conditions):
        raise UnsupportedError("the integrand may have a pole")
    normalizer.leave_binder(inner, term)
    return body


def find_chain_rule_derivatives(body: Term, symbol: Symbol) -> Iterator[Term]:
    """Yield the derivatives of arbitrary functions that the chain rule needs to differentiate `body` in `symbol`."""
    for call in body.walk():
        for index, argument in enumerate(call.args if isinstance(call, Call) else ()):
            if symbol in argument.free_symbols:
                t = Symbol("t").make_distinct_from({other.name for other in call.free_symbols})
                yield notation.derivative(call.with_args(*call.args[:index], t, *call.args[index + 1 :]), t, argument)


def _find_abs_zeros(body: sp.Expr, x: sp.Expr) -> list[Term]:
    """Return, in increasing order, the rationals c for which `body` contains |x - c| up to a factor."""
    arguments = (atom.args[0] for atom in body.atoms(atoms.Abs) if atom.args[0].coeff(x))
    roots = (expand_polynomial(x - argument / argument.coeff(x)) for argument in arguments)
    return list(map(convert_to_term, sorted(root for root in roots if root.is_Rational)))


def propose_antiderivative(body: sp.Expr, symbol: Symbol, integral: Term) -> Term:
    """Return SymPy's unchecked antiderivative of `body` in `symbol`, or raise `UnsupportedError` for none."""
    integrand, variable = convert_to_term(body), sympy_conversion.to_sympy(Symbol(symbol.name))
    try:
        candidate = sp.integrate(sympy_conversion.to_sympy(integrand).replace(sp.Abs, sp.Id), variable, conds="none")
    except (TypeError, ValueError, ArithmeticError, NotImplementedError, sp.PolynomialError) as error:
        raise UnsupportedError(f"SymPy rejected the integrand: {error}") from error
    try:
        return sympy_conversion.from_sympy(candidate, *integral.args[0].free_symbols)
    except TermError as error:
        raise UnsupportedError(f"the antiderivative cannot be converted to a term: {error}") from error
