"""Derivatives, integrals and infinite sums in closed form, so that Arb can evaluate them. No proof depends on this.

The kernel's formulas are tried first; a convergence condition that the kernel would prove becomes a case of the result.
This module adds trigonometric integrands, and SymPy's search, which gets one short product at a time because it can
take minutes.
"""

import operator
from contextlib import suppress
from functools import lru_cache, partial

import sympy as sp
from sympy.simplify.fu import TR8

from learnbound_derivations.checker.model.unsupported import call_sympy
from learnbound_derivations.expressions.domains import INTEGER
from learnbound_derivations.expressions.errors import UnsupportedError
from learnbound_derivations.expressions.sympy_conversion import to_sympy
from learnbound_derivations.expressions.terms import Symbol, Term
from learnbound_derivations.kernel import atoms
from learnbound_derivations.kernel.binders import separate_factors
from learnbound_derivations.kernel.closed_forms import evaluate_infinite_sum
from learnbound_derivations.kernel.improper_integrals import (
    compute_gaussian_mass,
    integrate_by_parts,
    integrate_gaussian_moment,
)
from learnbound_derivations.kernel.polynomials import expand_polynomial

FAST_INTEGRATION_OPTIONS = {"risch": False, "meijerg": False, "heurisch": False}
MAX_BODY_OPERATIONS, MAX_PRODUCTS, MAX_SYMPY_OPERATIONS, MAX_POWER = 120, 300, 8, 16
RATIO = sp.Dummy("z")


@lru_cache(maxsize=256)
def eliminate_calculus(term: Term) -> sp.Expr:
    """Return `term` as a SymPy expression with closed forms for its derivatives, integrals and infinite sums."""
    expr = call_sympy(to_sympy, term)
    try:
        return _replace_sums_and_integrals(call_sympy(expr.replace, sp.Derivative, sp.diff))
    except UnsupportedError as error:  # From the kernel's polynomial expansion
        raise UnsupportedError(str(error)) from None


def _replace_sums_and_integrals(expr: sp.Basic) -> sp.Basic:
    """Return `expr` with each integral and infinite sum replaced by its closed form, innermost first."""
    args = tuple(map(_replace_sums_and_integrals, expr.args))
    if args != expr.args:
        expr = call_sympy(expr.func, *args)
    return _compute_closed_form(expr) if isinstance(expr, sp.Integral | sp.Sum) else expr


def _compute_closed_form(binder: sp.Integral | sp.Sum) -> sp.Expr:
    """Return the closed form of the integral or sum `binder`. A finite sum stays a sum."""
    body = binder.function
    for x, low, high in binder.limits:
        if isinstance(binder, sp.Integral):
            body = sp.Add(
                *(
                    outside * _integrate_product(inside, x, low, high)
                    for outside, inside in _split_into_products(body, x)
                )
            )
        elif high == sp.oo:
            body = sp.Add(*(outside * _sum_series(inside, x, low) for outside, inside in _split_into_products(body, x)))
        else:
            body = sp.Sum(body, (x, low, high))
    return body


def _split_into_products(body: sp.Expr, x: sp.Symbol) -> list[tuple[sp.Expr, sp.Expr]]:
    """Return `body` as a sum of products, each a pair of the factor without `x` and the factor with `x`."""
    constants: dict[sp.Expr, sp.Dummy] = {}

    def mask_constants(subtree: sp.Expr) -> sp.Expr:
        if not subtree.has(x):
            return subtree if subtree.is_Atom else constants.setdefault(subtree, sp.Dummy())
        is_polynomial = (
            subtree.is_Add or subtree.is_Mul or (subtree.is_Pow and subtree.exp.is_Integer and subtree.exp > 0)
        )
        return subtree.func(*map(mask_constants, subtree.args)) if is_polynomial else subtree

    masked_body = mask_constants(body)
    products = (
        separate_factors(masked_body, lambda factor: bool(factor.has(x)))
        if sp.count_ops(masked_body) <= MAX_BODY_OPERATIONS
        else []
    )
    if not 0 < len(products) <= MAX_PRODUCTS:
        raise UnsupportedError(f"the body exceeds {MAX_BODY_OPERATIONS} operations or {MAX_PRODUCTS} products")
    values = {dummy: subtree for subtree, dummy in constants.items()}
    return [(outside.xreplace(values), inside) for outside, inside in products]


@lru_cache(maxsize=1024)
def _integrate_product(product: sp.Expr, x: sp.Symbol, low: sp.Expr, high: sp.Expr) -> sp.Expr:
    """Return the integral of `product` over `x` from `low` to `high`, or raise `UnsupportedError`."""
    k = product.as_powers_dict().get(x, sp.S.Zero)
    cofactor, is_finite = sp.powsimp(product / x**k, combine="exp"), not sp.Tuple(low, high).has(sp.oo, -sp.oo)
    if k.is_Integer and 0 <= k <= MAX_POWER:
        if cofactor == 1:
            return integrate_by_parts(k, sp.S.Zero, lambda power: high**power - low**power)
        if isinstance(cofactor, sp.exp) and (exponent := cofactor.exp.as_poly(x)) and exponent.degree() in (1, 2):
            return _integrate_exponential(k, exponent, low, high)
        if is_finite and all(_is_sinusoid_power(factor, x) for factor in sp.Mul.make_args(cofactor)):
            antiderivative = sp.Add(
                *(
                    c * _integrate_sinusoid_by_parts(k, sinusoid, x)
                    for c, sinusoid in _split_into_products(_expand_sinusoids(cofactor), x)
                )
            )
            return antiderivative.xreplace({x: high}) - antiderivative.xreplace({x: low})
    if any(power.exp.is_negative and len(power.base.free_symbols) > 1 for power in product.atoms(sp.Pow)):
        raise UnsupportedError("the integrand may have a pole between the limits")  # SymPy would overlook it.
    return call_sympy(sp.integrate, _require_small_product(product), (x, low, high), **FAST_INTEGRATION_OPTIONS)


def _integrate_exponential(k: int, exponent: sp.Poly, low: sp.Expr, high: sp.Expr) -> sp.Expr:
    """Return the integral of x^k exp(`exponent`) from `low` to `high`. It is undefined where it diverges."""
    a, b, c = map(exponent.nth, (2, 1, 0))

    def get_boundary_term(power: int) -> sp.Expr:
        start, end = (
            0 if limit.is_infinite else limit**power * sp.exp(a * limit**2 + b * limit + c) for limit in (low, high)
        )
        return end - start

    if a == 0:
        integral = integrate_by_parts(k, b, get_boundary_term)
        required_negative = [b * sp.sign(limit) for limit in (low, high) if limit.is_infinite]
    else:
        centre, mass = compute_gaussian_mass(a, b, lambda power: sp.exp(power + c), lambda value: sp.log(-value))
        start, end = (sp.erf(limit if limit.is_infinite else sp.sqrt(-a) * (limit - centre)) for limit in (low, high))
        integral = integrate_gaussian_moment(k, a, b, get_boundary_term, mass * (end - start) / 2, sp.Id)
        required_negative = [a]
    condition = sp.And(*(call_sympy(sp.Lt, value, 0) for value in required_negative))
    return call_sympy(sp.Piecewise, (integral, condition))


def _is_sinusoid_power(factor: sp.Expr, x: sp.Symbol) -> bool:
    """Return whether `factor` is a sine or cosine of a linear function of `x`, to a power from 1 to 4."""
    base, power = factor.as_base_exp()
    return isinstance(base, sp.sin | sp.cos) and power in range(1, 5) and not base.args[0].diff(x).has(x)


def _expand_sinusoids(product: sp.Expr) -> sp.Expr:
    """Return `product`, a product of sines and cosines, as a sum of sines and cosines."""
    total = expand_polynomial(TR8(product))
    return total if total == product else sp.Add(*map(_expand_sinusoids, sp.Add.make_args(total)))


def _integrate_sinusoid_by_parts(k: int, sinusoid: sp.Expr, x: sp.Symbol) -> sp.Expr:
    """Return an antiderivative of `x`^`k` * `sinusoid`, where `sinusoid` is 1, a sine or a cosine."""
    if sinusoid == 1:
        return x ** (k + 1) / (k + 1)
    if not isinstance(sinusoid, sp.sin | sp.cos):
        raise UnsupportedError("the integrand is not a single sine or cosine")
    antiderivative, total = sinusoid, sp.S.Zero
    for j in range(k + 1):
        antiderivative = -antiderivative.diff(x) / sinusoid.args[0].diff(x) ** 2
        total += (-1) ** j * sp.ff(k, j) * x ** (k - j) * antiderivative
    return total


def _sum_series(product: sp.Expr, k: sp.Symbol, low: sp.Expr) -> sp.Expr:
    """Return the sum of `product` for `k` >= `low`, as a power series in the ratio of its geometric factors."""
    first = ratio = rest = sp.S.One
    for factor in sp.Mul.make_args(product):
        base, exponent = factor.as_base_exp()
        slope = exponent.diff(k)
        if base.has(k) or slope.has(k) or not (slope.is_Integer or base.is_positive):
            rest *= factor
        else:
            first, ratio = first * base ** exponent.xreplace({k: low}), ratio * base**slope
    if rest.free_symbols - {k} or (rest.has(k) and not low.is_Integer):
        raise UnsupportedError("the series has a symbolic coefficient or lower limit")
    coefficient, start = _require_small_product(rest), low if rest.has(k) else sp.S.Zero
    z = ratio if ratio.is_number else RATIO
    total = _sum_with_kernel(coefficient, k, start, has_ratio=ratio != 1)
    if total is None:
        total = _sum_with_sympy(z**k * coefficient.xreplace({k: k + start}), k)
    return first * call_sympy(total.xreplace, {RATIO: ratio})


@lru_cache(maxsize=256)
def _sum_with_kernel(coefficient: sp.Expr, k: sp.Symbol, low: sp.Integer, has_ratio: bool) -> sp.Expr | None:
    """Return the sum of `coefficient` * RATIO^(k - low) for `k` >= `low`, or None if the kernel has no formula for it.

    Without `has_ratio`, RATIO is taken to be 1. The result is undefined where the series diverges.
    """
    index, z = atoms.Variable(Symbol("k", INTEGER)), atoms.Variable(Symbol("z"))
    body = coefficient.xreplace({k: index}).replace(sp.factorial, lambda n: 1 / atoms.InverseFactorial(n))
    power, first_power = (atoms.Power(z, index), z**low) if has_ratio else (1, 1)
    in_unit_interval = atoms.And(atoms.Less(-1, z), atoms.Less(z, 1))
    for hypothesis, region in ((atoms.TRUE, sp.true), (in_unit_interval, abs(RATIO) < 1)):
        with suppress(UnsupportedError):
            total = evaluate_infinite_sum(
                body * power, index, low, partial(operator.contains, {atoms.TRUE, hypothesis})
            )
            return sp.Piecewise(((total / first_power).replace(atoms.Exp, sp.exp).xreplace({z: RATIO}), region))
    return None


@lru_cache(maxsize=256)
def _sum_with_sympy(term: sp.Expr, k: sp.Symbol) -> sp.Expr:
    """Return the sum of `term` for `k` >= 0. It is undefined where it diverges."""
    total = call_sympy(sp.Sum(term, (k, 0, sp.oo)).doit)
    return total.replace(
        sp.Piecewise, lambda *cases: sp.Piecewise(*(c for c in cases if not c.has(sp.Sum)), (sp.nan, True))
    )


def _require_small_product(product: sp.Expr) -> sp.Expr:
    """Return `product`, or raise `UnsupportedError` if SymPy's search could be slow on it."""
    if sp.count_ops(product) > MAX_SYMPY_OPERATIONS or product.has(sp.Piecewise, sp.Sum, sp.Min, sp.Max):
        raise UnsupportedError(
            f"the product exceeds {MAX_SYMPY_OPERATIONS} operations, or has cases, a sum or an extremum"
        )
    return product
