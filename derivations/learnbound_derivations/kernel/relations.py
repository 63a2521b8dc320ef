"""Equivalent forms of a relation. Most rearrangements have one in common, and then need no search."""

from collections.abc import Iterator

import sympy as sp

from learnbound_derivations.kernel.atoms import Abs, And, Equal, Exp, Less, Log, Not
from learnbound_derivations.kernel.logic import Oracle, build_less_equal, holds_by_domains
from learnbound_derivations.kernel.polynomials import expand_polynomial, factor_signed


def generate_equivalent_forms(statement: sp.Expr, is_provable: Oracle) -> Iterator[sp.Expr]:
    """Yield `statement` reduced; then, where that is valid, with logarithms taken and with both sides squared."""
    if isinstance(statement, Not):
        yield from map(Not, generate_equivalent_forms(statement.args[0], is_provable))
        return
    yield (simplest := reduce_relations(statement, is_provable))
    if not isinstance(statement, Less | Equal):
        return
    if isinstance(simplest, Less | Equal) and simplest.has(Exp):
        summands = sp.Add.make_args(expand_polynomial(simplest.args[1] - simplest.args[0]))
        negative, positive = sp.sift(summands, lambda summand: summand.as_coeff_Mul()[0].p < 0, binary=True)
        left, right = -sp.Add(*negative), sp.Add(*positive)
        if is_provable(Less(0, left)) and is_provable(Less(0, right)):
            yield reduce_relations(simplest.func(Log(left), Log(right)), is_provable)
    if (has_square_root(statement) or statement.has(Abs)) and all(
        is_provable(build_less_equal(0, side)) for side in statement.args
    ):
        yield reduce_relations(statement.func(*(side**2 for side in statement.args)), is_provable)


def has_square_root(expr: sp.Expr) -> bool:
    """Return whether `expr` contains a half-integer power of anything but an exponential."""
    return any(power.exp.q == 2 and not isinstance(power.base, Exp) for power in expr.atoms(sp.Pow))


def reduce_relations(statement: sp.Expr, is_provable: Oracle) -> sp.Expr:
    """Return `statement` with each relation as a polynomial compared with 0, without its factors of provable sign."""
    if isinstance(statement, And | Not):
        return statement.func(*(reduce_relations(part, is_provable) for part in statement.args))
    if not isinstance(statement, Less | Equal):
        return statement
    difference = statement.args[1] - statement.args[0]
    factors = factor_signed(difference)
    symbolic_factors = [factor for factor, _ in factors if not factor.is_Rational]
    main_factor = max(symbolic_factors, key=lambda factor: len(sp.Add.make_args(factor)), default=None)
    is_main_alone = len(symbolic_factors) == 1 or (main_factor is not None and main_factor.is_Add)
    polynomial = sp.S.One
    for factor, exponent in factors:
        # The sign of the main factor is the goal itself, so only the domains are consulted.
        oracle = holds_by_domains if is_main_alone and factor == main_factor else is_provable
        sign = next((s for s in (1, -1) if oracle(Less(0, s * factor))), factor)
        # A denominator is not zero, so it has the sign of its reciprocal.
        polynomial *= sign ** (2 - exponent % 2)
    polynomial = expand_polynomial(polynomial)
    return statement.func(
        0, -polynomial if isinstance(statement, Equal) and polynomial.could_extract_minus_sign() else polynomial
    )
