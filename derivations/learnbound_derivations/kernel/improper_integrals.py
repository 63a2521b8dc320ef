"""Closed forms of integrals to infinity: powers, and moments of exponential and Gaussian functions."""

from collections.abc import Callable

import sympy as sp

from learnbound_derivations.expressions.errors import UnsupportedError
from learnbound_derivations.kernel.atoms import Exp, Less, Log, Variable
from learnbound_derivations.kernel.binders import Integral
from learnbound_derivations.kernel.logic import Oracle
from learnbound_derivations.kernel.polynomials import expand_polynomial, is_zero

MAX_MOMENT = 100
BoundaryTerm = Callable[[int], sp.Expr]  # Maps j to x^j exp(a x^2 + b x) at the upper limit, minus that at the lower
Unary = Callable[[sp.Expr], sp.Expr]


def evaluate_improper_integral(product: sp.Expr, x: Variable, low: sp.Expr | None, is_provable: Oracle) -> sp.Expr:
    """Return the integral of `product` over `x` from `low` (None for minus infinity) to infinity.

    Raise `UnsupportedError` if no closed form is known, or if convergence is not provable.
    """
    degree, a, b = _match_integrand(product, x)
    if is_provable(Less(a, 0)) or (low is not None and a == 0 and is_provable(Less(b, 0))):
        return _integrate_moment(degree, a, b, x, low)
    if low is not None and a == b == 0 and degree < -1 and is_provable(Less(0, low)):
        return integrate_by_parts(degree, b, lambda power: -Exp(power * Log(low)))
    raise UnsupportedError("the integral may diverge")


def _match_integrand(product: sp.Expr, x: Variable) -> tuple[sp.Expr, sp.Expr, sp.Expr]:
    """Return (k, a, b) such that `product` is x^k exp(a x^2 + b x), or raise `UnsupportedError`."""
    degree = exponent = sp.S.Zero
    for base, multiplicity in (factor.as_base_exp() for factor in sp.Mul.make_args(product) if factor != 1):
        if base == x:
            degree += multiplicity
        elif isinstance(base, Exp):
            exponent += multiplicity * base.args[0]
        else:
            raise UnsupportedError("no closed form is known for the integral to infinity")
    a, b = (expand_polynomial(exponent).coeff(x, power) for power in (2, 1))
    is_moment = degree.is_Integer and 0 <= degree <= MAX_MOMENT
    is_quadratic = not (a.has(x) or b.has(x)) and expand_polynomial(exponent - a * x**2 - b * x) == 0
    if exponent != 0 and not (is_quadratic and is_moment):
        raise UnsupportedError("no closed form is known for the integral to infinity")
    return degree, a, b


def _integrate_moment(k: int, a: sp.Expr, b: sp.Expr, x: Variable, low: sp.Expr | None) -> sp.Expr:
    """Return the integral of x^k exp(a x^2 + b x) from `low` (None for minus infinity) to infinity, if it converges."""

    def get_boundary_term(power: int) -> sp.Expr:
        return sp.S.Zero if low is None else -(low**power) * Exp(a * low**2 + b * low)

    if a == 0:
        return integrate_by_parts(k, b, get_boundary_term)
    centre, mass = compute_gaussian_mass(a, b, Exp, Log)
    if low is not None:
        mass = mass / 2 - (
            0 if is_zero(low - centre) else Integral.bind_variables(Exp(a * x**2 + b * x), [x], centre, low)
        )
    return integrate_gaussian_moment(k, a, b, get_boundary_term, mass, expand_polynomial)


# These formulas use arithmetic alone, so they serve both normal forms and the checker's plain SymPy expressions.


def integrate_by_parts(k: int, b: sp.Expr, boundary_term: BoundaryTerm) -> sp.Expr:
    """Return the integral of x^k exp(b x). `k` is a natural number, or any number but -1 if `b` is literally 0."""
    if b == 0:
        return boundary_term(k + 1) / (k + 1)
    return sp.Add(*(-sp.ff(k, j) * boundary_term(k - j) / (-b) ** (j + 1) for j in range(k + 1)))


def compute_gaussian_mass(a: sp.Expr, b: sp.Expr, exp: Unary, log_abs: Unary) -> tuple[sp.Expr, sp.Expr]:
    """Return the centre of exp(a x^2 + b x), for `a` < 0, and its integral over the real line."""
    centre = -b / (2 * a)
    return centre, sp.sqrt(sp.pi) * exp(b * centre / 2 - log_abs(a) / 2)


def integrate_gaussian_moment(
    k: int, a: sp.Expr, b: sp.Expr, boundary_term: BoundaryTerm, mass: sp.Expr, normalize: Unary
) -> sp.Expr:
    """Return the integral of x^k exp(a x^2 + b x) from `mass`, its value for k = 0. `normalize` maps each step."""
    previous, current = sp.S.Zero, mass
    for j in range(k):
        previous, current = current, normalize((boundary_term(j) - b * current - j * previous) / (2 * a))
    return current
