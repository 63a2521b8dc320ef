"""Closed forms of sums: powers of the index, and geometric, binomial and exponential series."""

import sympy as sp
from sympy.functions.combinatorial.numbers import stirling

from learnbound_derivations.expressions.domains import NATURAL, REAL
from learnbound_derivations.expressions.errors import UnsupportedError
from learnbound_derivations.kernel.atoms import (
    Abs,
    And,
    Binomial,
    Equal,
    Exp,
    InverseFactorial,
    Less,
    Log,
    Not,
    Power,
    Variable,
    make_fresh_variable,
    substitute,
)
from learnbound_derivations.kernel.logic import Oracle, build_less_equal
from learnbound_derivations.kernel.polynomials import expand_polynomial, factor_magnitude
from learnbound_derivations.kernel.signs import is_integer, is_natural, is_positive

MAX_DEGREE = 20


def is_total(expr: sp.Expr, is_provable: Oracle) -> bool:
    """Return whether `expr` is provably defined for all values of its variables."""
    partial_operations = (p for p in expr.atoms(sp.Pow, Log, Power) if not (p.args[1:] and is_natural(p.args[1])))
    return all(is_provable(Less(0, operation.args[0])) for operation in partial_operations)


def evaluate_finite_sum(
    body: sp.Expr, index: Variable, low: sp.Expr, high: sp.Expr, is_provable: Oracle
) -> sp.Expr | None:
    """Return the sum of the product `body` over `index` from `low` to `high` >= low - 1, or None for no closed form."""
    if not body.has(index):
        return (high - low + 1) * body if is_total(body, is_provable) else None
    base, degree = body.as_base_exp()
    if base == index and degree.is_Integer and 0 < degree <= MAX_DEGREE:
        return (sp.bernoulli(degree + 1, high + 1) - sp.bernoulli(degree + 1, low)) / (degree + 1)
    body_factors = set(sp.Mul.make_args(body))
    if low == 0 and Binomial(high, index) in body_factors and is_provable(build_less_equal(low, high)):
        complement_powers = {
            f for f in body_factors if isinstance(f, Power) and f.args[1] == high - index and not f.args[0].has(index)
        }
        degree = body.as_powers_dict().get(index, sp.S.Zero)
        geometric_part = sp.Mul(*body_factors - complement_powers - {Binomial(high, index), index**degree})
        if (ratio := find_common_ratio(geometric_part, index, low, is_provable)) is None:
            return None
        base_sum, first_term = (
            ratio + sp.Mul(*(power.args[0] for power in complement_powers)),
            substitute(geometric_part, {index: low}),
        )
        if degree.is_Integer and 0 <= degree <= MAX_DEGREE and is_provable(Less(0, base_sum)):
            return first_term * Exp(high * Log(base_sum)) * compute_binomial_moment(high, ratio / base_sum, degree)
        return first_term * Power(base_sum, high) if degree == 0 else None
    if (ratio := find_common_ratio(body, index, low, is_provable)) is None or not is_provable(Not(Equal(ratio, 1))):
        return None
    # An empty sum needs no ratio to be defined.
    if not (is_total(ratio, is_provable) or is_provable(build_less_equal(low, high))):
        return None
    return (substitute(body, {index: high + 1}) - substitute(body, {index: low})) / (ratio - 1)


def compute_binomial_moment(n: sp.Expr, p: sp.Expr, degree: sp.Integer) -> sp.Expr:
    """Return the sum over i of i^degree C(n, i) p^i (1 - p)^(n - i)."""
    return sp.Add(*(stirling(degree, j) * sp.factorial(j) * Binomial(n, j) * p**j for j in range(degree + 1)))


def evaluate_infinite_sum(body: sp.Expr, index: Variable, low: sp.Expr, is_provable: Oracle) -> sp.Expr:
    """Return the sum of the product `body` over `index` >= `low`.

    Raise `UnsupportedError` if no closed form is known, or if convergence is not provable.
    """
    degree = body.as_powers_dict().get(index, sp.S.Zero)
    if low == 1 and body == index**degree and degree in range(-MAX_DEGREE, 0, 2):
        return sp.zeta(-degree)
    if is_positive(low) and body == 1 / index / (index + 1):
        return 1 / low
    # The remaining case is a power series in z. Each application of z d/dz multiplies its terms by the index.
    weight = sp.Mul(*(factor for factor in sp.Mul.make_args(body) if isinstance(factor, InverseFactorial)))
    start, step, z = (
        low if weight == 1 else sp.S.Zero,
        make_fresh_variable(index.source, NATURAL),
        make_fresh_variable(index.source, REAL),
    )
    coefficient, geometric_part = substitute(body / index**degree / weight, {index: start + step}).as_independent(
        step, as_Add=False
    )
    ratio = find_common_ratio(geometric_part, step, sp.S.Zero, is_provable)
    if ratio is None or degree not in range(MAX_DEGREE) or low - start not in range(MAX_DEGREE):
        raise UnsupportedError("no closed form is known for the infinite sum")
    root = sp.Mul(
        *(
            base ** (exponent / 2)
            for base, exponent in factor_magnitude(ratio)
            if is_integer(exponent / 2) or is_positive(base)
        )
    )
    if weight == 1 and is_provable(And(Less(-1, ratio), Less(ratio, 1))):
        total: sp.Expr = 1 / (1 - z)
    elif weight == InverseFactorial(index):
        total = Exp(z)
    elif weight == InverseFactorial(2 * index) and degree == 0 and root**2 == ratio:
        total = (Exp(root) + Exp(-root)) / 2
    else:
        raise UnsupportedError("the infinite sum may diverge")
    for _ in range(degree):
        total = start * total + z * total.diff(z)
    omitted_terms = (substitute(body, {index: sp.Integer(i)}) for i in range(low - start))
    return coefficient * substitute(geometric_part, {step: sp.S.Zero}) * substitute(total, {z: ratio}) - sp.Add(
        *omitted_terms
    )


def find_common_ratio(body: sp.Expr, index: Variable, low: sp.Expr, is_provable: Oracle) -> sp.Expr | None:
    """Return the constant ratio of consecutive terms of `body` for `index` >= `low`, or None if none is found."""
    ratio = sp.S.One
    for factor in sp.Mul.make_args(body) if body != 1 else ():
        power, exponent = factor.as_base_exp()
        if isinstance(power, Power) and power.args[1] == index and exponent.is_Integer and exponent > 0:
            if power.args[0].has(index) or not is_provable(build_less_equal(0, low)):
                return None
            ratio *= power.args[0] ** exponent
        elif isinstance(power, Exp) and has_nonzero_log_arguments(factor, is_provable):
            ratio *= Exp(expand_polynomial(Log(substitute(factor, {index: index + 1})) - Log(factor)))
        else:
            return None
    signs = {atom: sign for atom in ratio.atoms(Abs) for sign in (1, -1) if is_provable(Less(0, sign * atom.args[0]))}
    ratio = substitute(ratio, {atom: sign * atom.args[0] for atom, sign in signs.items()})
    return None if ratio.has(index) else ratio


def has_nonzero_log_arguments(exponential: sp.Expr, is_provable: Oracle) -> bool:
    """Return whether each x under a logarithm in `exponential` is provably nonzero, so that exp(ln|x|) is |x|."""
    return all(is_provable(Not(Equal(logarithm.args[0], 0))) for logarithm in exponential.atoms(Log))
