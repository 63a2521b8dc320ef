"""Expansion and factoring, with everything that is not a sum, a product or a natural power as an indeterminate."""

import math
from collections import defaultdict
from functools import lru_cache
from typing import Any

import sympy as sp
from flint import fmpq, fmpq_mpoly_ctx

from learnbound_derivations.expressions.errors import UnsupportedError

MAX_TERMS = 50_000
MAX_DEGREE = 1000
MAX_FACTORED_DEGREE = 12


@lru_cache(maxsize=4096)
def expand_polynomial(expr: sp.Expr) -> sp.Expr:
    """Return `expr` as a sum of monomials. Raise `UnsupportedError` if that may take more than MAX_TERMS terms."""
    if expr.is_Atom:
        return expr
    expanded = _from_flint_polynomial(*_to_flint_polynomial(expr))
    # Roots multiply back into sums: sqrt(a + b)^2 c.
    has_unexpanded_sum = any(
        _is_ring_operation(part) and part.as_base_exp()[0].is_Add for part in _list_summand_factors(expanded)
    )
    return expand_polynomial(expanded) if has_unexpanded_sum else expanded


def is_zero(expr: sp.Expr) -> bool:
    """Return whether `expr` expands to zero wherever its denominators are nonzero."""
    return bool(expand_polynomial(expand_polynomial(expr).as_numer_denom()[0]) == 0)


@lru_cache(maxsize=4096)
def factor_magnitude(expr: sp.Expr) -> tuple[tuple[sp.Expr, sp.Rational], ...]:
    """Return (base, rational exponent) pairs such that |`expr`| is the product of each |base|^exponent."""
    exponents: dict[sp.Expr, sp.Rational] = defaultdict(int)
    for part, exponent in _factor_one_level(expr):
        if part == expr or (expr.is_Add and part == -expr):
            return ((-expr if expr.could_extract_minus_sign() else expr, sp.S.One),)
        for base, inner_exponent in factor_magnitude(part):
            exponents[base] += exponent * inner_exponent
    return tuple((base, exponent) for base, exponent in exponents.items() if exponent != 0)


def _factor_one_level(expr: sp.Expr) -> list[tuple[sp.Expr, Any]]:
    """Return (base, exponent) pairs for one step of `factor_magnitude`. The bases may factor further."""
    if expr.is_Rational and expr != 0:
        return [*_factor_integer(abs(expr.p)), *((prime, -count) for prime, count in _factor_integer(expr.q))]
    if expr.is_Mul:
        return [(part, 1) for part in expr.args]
    if expr.is_Pow:
        return [expr.args]
    return factor_signed(expr) if expr.is_Add else [(expr, 1)]


@lru_cache(maxsize=4096)
def factor_signed(expr: sp.Expr) -> list[tuple[sp.Expr, sp.Rational]]:
    """Return (base, exponent) pairs whose product is `expr`, sign included, wherever it is defined."""
    summands = sp.Add.make_args(expand_polynomial(expr))
    powers = [dict(f.as_base_exp() for f in sp.Mul.make_args(s) if not f.is_number) for s in summands]
    common = {base: min(summand_powers.get(base, 0) for summand_powers in powers) for base in set().union(*powers)}
    if common := {base: exponent for base, exponent in common.items() if exponent != 0}:
        # A root remains a base of its own: it is nonnegative, whatever SymPy knows of its radicand.
        common_factors = [(base ** sp.Rational(1, k.q), sp.Integer(k.p)) for base, k in common.items()]
        rest = (sp.Mul(summand, *(base**-k for base, k in common.items())) for summand in summands)
        return [*sorted(common_factors, key=sp.default_sort_key), *factor_signed(sp.Add(*rest))]
    polynomial, generators = _to_flint_polynomial(sp.Add(*summands))
    if len(summands) == 1 or polynomial.total_degree() > MAX_FACTORED_DEGREE:
        content, primitive = sp.Add(*summands).primitive()
        return [(content, sp.S.One), (primitive, sp.S.One)]
    content, irreducible_factors = polynomial.factor()
    return [
        (_to_sympy_rational(content), sp.S.One),
        *((_from_flint_polynomial(f, generators), sp.Integer(int(k))) for f, k in irreducible_factors),
    ]


def _factor_integer(n: int) -> list[tuple[sp.Expr, int]]:
    """Return (factor, multiplicity) pairs for `n`. From 2^40 on, only the primes below 100 are split off."""
    if n < 2**40:
        return [(sp.Integer(prime), count) for prime, count in sp.factorint(n).items()]
    small_factors = [(prime, sp.multiplicity(prime, n)) for prime in sp.primerange(100) if n % prime == 0]
    cofactor = n // math.prod(prime**count for prime, count in small_factors)
    return [(sp.Integer(base), count) for base, count in [*small_factors, (cofactor, 1)]]


def _list_summand_factors(expr: sp.Expr) -> list[sp.Expr]:
    """Return the factors of all the summands of `expr`."""
    return [factor for summand in sp.Add.make_args(expr) for factor in sp.Mul.make_args(summand)]


def _is_ring_operation(expr: sp.Expr) -> bool:
    """Return whether `expr` is a sum, a product, or a power with an integer exponent from 1 to MAX_DEGREE."""
    if expr.is_Pow:
        return bool(expr.exp.is_Integer and 0 < expr.exp <= MAX_DEGREE)
    return bool(expr.is_Add or expr.is_Mul)


def _find_generators(expr: sp.Expr) -> set[sp.Expr]:
    """Return the subexpressions that are the indeterminates of `expr` as a polynomial over the rationals."""
    if _is_ring_operation(expr):
        return set().union(*map(_find_generators, expr.args))
    if expr in (sp.nan, sp.zoo):
        raise UnsupportedError("division by zero")
    return set() if expr.is_Rational else {expr}


def _to_flint_polynomial(expr: sp.Expr) -> tuple[Any, list[sp.Expr]]:
    """Return `expr` as a FLINT polynomial, and the subexpressions that its variables represent."""
    generators = list(_find_generators(expr))
    ring = fmpq_mpoly_ctx.get(("x", max(len(generators), 1)))
    variables = dict(zip(generators, ring.gens(), strict=False))

    def convert_part(part: sp.Expr) -> Any:
        if part.is_Rational:
            return ring.constant(fmpq(part.p, part.q))
        if part in variables:
            return variables[part]
        if part.is_Pow:
            base, exponent = convert_part(part.base), int(part.exp)
            _check_term_count(math.comb(len(base) + exponent - 1, exponent))
            return base**exponent
        result, *others = map(convert_part, part.args)
        for other in others:
            _check_term_count(0 if part.is_Add else len(result) * len(other))
            result = result + other if part.is_Add else result * other
        return result

    return convert_part(expr), generators


def _check_term_count(term_count: int) -> None:
    """Raise `UnsupportedError` if `term_count` exceeds MAX_TERMS."""
    if term_count > MAX_TERMS:
        raise UnsupportedError(f"the expansion has more than {MAX_TERMS} terms")


def _from_flint_polynomial(polynomial: Any, generators: list[sp.Expr]) -> sp.Expr:
    """Return the FLINT `polynomial` as a SymPy expression, with `generators` for its variables."""
    return sp.Add(
        *(
            sp.Mul(_to_sympy_rational(c), *(g ** int(k) for g, k in zip(generators, powers, strict=False) if k))
            for powers, c in polynomial.terms()
        )
    )


def _to_sympy_rational(value: fmpq) -> sp.Rational:
    return sp.Rational(int(value.p), int(value.q))
