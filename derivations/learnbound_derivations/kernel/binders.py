"""Normal forms of sums, integrals and expectations: linear combinations of atoms with one product inside each."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from itertools import permutations

import sympy as sp

from learnbound_derivations.expressions.errors import UnsupportedError
from learnbound_derivations.expressions.terms import Symbol
from learnbound_derivations.kernel.atoms import (
    MAX_UNROLLED,
    Abs,
    Applied,
    Atom,
    Binomial,
    Exp,
    InverseFactorial,
    Log,
    Power,
    Statement,
    Trigonometric,
    Variable,
    get_domain,
    make_fresh_variable,
    substitute,
)
from learnbound_derivations.kernel.closed_forms import evaluate_finite_sum, is_total
from learnbound_derivations.kernel.logic import Oracle, build_less_equal, holds_by_domains
from learnbound_derivations.kernel.polynomials import expand_polynomial
from learnbound_derivations.kernel.signs import Interval, compute_range, is_integer

MAX_REORDERED = 4


class Binder(Atom):
    """Binder(body, variables, limits). A variable is named by how deeply binders nest inside it, so two binders
    that differ by a renaming are the same atom."""

    @classmethod
    def bind_variables(cls, body: sp.Expr, variables: Sequence[Variable], *limits: sp.Expr) -> sp.Expr:
        """Return the atom of this class that binds the free `variables` of `body`, between `limits`."""
        if any(limit.has(Binder) for limit in limits):  # Substituting it could shadow a variable.
            raise UnsupportedError("a limit that contains a sum, an integral or an expectation is not supported")
        depth = 1 + max((inner.depth for inner in body.atoms(Binder)), default=0)
        bound_variables = [cls.make_bound_variable(variable.source, f"bound {depth}") for variable in variables]
        if len(set(bound_variables)) < len(bound_variables):
            raise UnsupportedError("the same variable is bound twice")
        return cls(
            substitute(body, dict(zip(variables, bound_variables, strict=True))),
            sp.Tuple(*bound_variables),
            sp.Tuple(*limits),
        )

    @classmethod
    def make_bound_variable(cls, symbol: Symbol, tag: str) -> Variable:
        """Return the canonical variable that replaces `symbol` under this binder, at the depth that `tag` names."""
        return Variable(Symbol("i", symbol.domain), tag)

    @property
    def depth(self) -> int:
        """Return the nesting depth: 1 if the body contains no binder."""
        return int(self.args[1][0].name.rpartition(" ")[2])

    @property
    def limits(self) -> sp.Tuple:
        return self.args[2]

    @property
    def free_symbols(self) -> set[sp.Symbol]:
        return set(self.args[0].free_symbols - set(self.args[1]) | self.limits.free_symbols)

    def make_fresh_variables(self) -> list[Variable]:
        """Return a fresh variable for each bound variable."""
        return [make_fresh_variable(variable.source) for variable in self.args[1]]

    def instantiate_body(self, *values: sp.Expr) -> sp.Expr:
        """Return the body with `values` substituted for the bound variables."""
        return substitute(self.args[0], dict(zip(self.args[1], values, strict=True)))

    def _eval_derivative(self, variable: sp.Symbol) -> sp.Expr:
        if self.has(variable):
            raise UnsupportedError(f"a derivative under the {self.kind} sign is not supported")
        return sp.S.Zero


class Expectation(Binder):
    kind = "expectation"

    @classmethod
    def make_bound_variable(cls, symbol: Symbol, tag: str) -> Variable:
        return Variable(replace(symbol, copy=0), tag)  # The name identifies the distribution.

    def get_range(self) -> Interval:
        return compute_range(self.args[0])


class Integral(Binder):
    kind = "integral"


class Product(Binder):
    """A product whose factors may not be positive. The kernel has no lemma about it."""

    kind = "product"


class ImproperIntegral(Binder):
    """The integral of an arbitrary function from its one limit to infinity; with no limit, over the real line."""

    kind = "integral"


class InfiniteSeries(Binder):
    kind = "sum"


class Series(Binder):
    kind = "sum"

    @classmethod
    def eval(cls, body: sp.Expr, variables: sp.Tuple, limits: sp.Tuple) -> sp.Expr | None:
        terms = unroll_terms(body, variables[0], *limits)
        return None if terms is None else sp.Add(*terms)

    def _eval_derivative(self, variable: sp.Symbol) -> sp.Expr:
        if self.limits.has(variable):
            return super()._eval_derivative(variable)
        (index,) = self.make_fresh_variables()
        low, high = self.limits
        return build_sum(self.instantiate_body(index).diff(variable), index, low, high, holds_by_domains)


def is_bounded(expr: sp.Expr, variables: Sequence[Variable]) -> bool:
    """Return whether `expr` is evidently bounded as a function of `variables`, and so has an expectation."""
    if isinstance(expr, Statement | Trigonometric) or not expr.has(*variables):
        return True
    if isinstance(expr, Variable | Applied):
        return None not in (get_domain(expr).low, get_domain(expr).high)
    if isinstance(expr, Series | Expectation):
        return not expr.limits.has(*variables) and is_bounded(expr.args[0], variables)
    is_continuous = isinstance(expr, sp.Add | sp.Mul | Exp | Abs) or (
        expr.is_Pow and (expr.exp > 0 or isinstance(expr.base, Exp))
    )
    return is_continuous and all(is_bounded(arg, variables) for arg in expr.args)


def unroll_terms(body: sp.Expr, index: Variable, low: sp.Expr, high: sp.Expr) -> list[sp.Expr] | None:
    """Return `body` at each `index` from `low` to `high`, or None unless their count is a constant <= MAX_UNROLLED."""
    term_count = expand_polynomial(high - low + 1)
    if not term_count.is_Integer or term_count > MAX_UNROLLED or low.has(Binder):
        return None
    return [substitute(body, {index: low + offset}) for offset in range(term_count)]


def separate_factors(body: sp.Expr, is_inner: Callable[[sp.Expr], bool]) -> list[tuple[sp.Expr, sp.Expr]]:
    """Return `body` as a sum of (outer, inner) products, where inner has the factors that satisfy `is_inner`."""
    products = (sp.Mul.make_args(summand) for summand in sp.Add.make_args(expand_polynomial(body)))
    return [
        (sp.Mul(*outer_factor), sp.Mul(*inner_factor))
        for inner_factor, outer_factor in (sp.sift(p, is_inner, binary=True) for p in products)
    ]


def build_moment(body: sp.Expr, variables: Sequence[Variable]) -> sp.Expr:
    """Return the expectation of the product `body` over those of `variables` that occur in it."""
    used_variables = sorted((variable for variable in variables if body.has(variable)), key=lambda v: v.source.name)
    return Expectation.bind_variables(body, used_variables) if used_variables else body


def build_integral_terms(
    body: sp.Expr, variable: Variable, low: sp.Expr, high: sp.Expr
) -> list[tuple[sp.Expr, sp.Expr]]:
    """Return the integral of `body` over `variable` from `low` to `high`, as (coefficient, integral) pairs."""
    return [
        (
            outer_factor,
            high - low if inner_factor == 1 else Integral.bind_variables(inner_factor, [variable], low, high),
        )
        for outer_factor, inner_factor in separate_factors(body, lambda factor: bool(factor.has(variable)))
    ]


def build_sum(
    body: sp.Expr, index: Variable, low: sp.Expr, high: sp.Expr, is_provable: Oracle, shift: bool = True
) -> sp.Expr:
    """Return the normal form of the sum of `body` over `index` from `low` to `high`. `shift` allows re-indexing."""
    if (terms := unroll_terms(body, index, low, high)) is not None:
        return sp.Add(*terms)
    has_terms = is_provable(build_less_equal(low, high))
    # Without this, high - low + 1 may be negative.
    has_valid_length = has_terms or is_provable(build_less_equal(low - 1, high))
    summands = []
    # An empty sum is defined even where its terms are not, so a factor that may be undefined stays in it.
    for outer_factor, inner_factor in separate_factors(
        body, lambda f: bool(f.has(index)) or not (has_terms or is_total(f, is_provable))
    ):
        if shift and (shifted_sum := shift_index(inner_factor, index, low, high)):
            value = build_sum(shifted_sum[0], index, *shifted_sum[1:], is_provable, shift=False)
        else:
            value = evaluate_finite_sum(inner_factor, index, low, high, is_provable) if has_valid_length else None
        summands.append(
            outer_factor * (order_nested_sums(inner_factor, index, low, high, is_provable) if value is None else value)
        )
    return sp.Add(*summands)


def shift_index(body: sp.Expr, index: Variable, low: sp.Expr, high: sp.Expr) -> tuple[sp.Expr, sp.Expr, sp.Expr] | None:
    """Return (body, low, high) of the same sum, re-indexed so that `body` is simplest, or None if no shift applies.

    For example, C(n, i - 1) becomes C(n, i).
    """
    arguments = {arg for atom in body.atoms(Applied, Binomial, InverseFactorial, Power, Log) for arg in atom.args}
    arguments |= {power.base for power in body.atoms(sp.Pow) if power.exp < 0}
    candidates = []
    for argument in arguments:
        direction = argument.coeff(index)
        offset = argument - direction * index
        is_offset_free = offset.free_symbols <= body.free_symbols - {index} and not offset.has(Binder)
        if direction in (1, -1) and is_integer(offset) and is_offset_free:
            limits = [low + offset, high + offset] if direction == 1 else [offset - high, offset - low]
            candidates.append((substitute(body, {index: direction * (index - offset)}), *limits))
    return min(
        candidates, key=lambda candidate: (sp.count_ops(candidate[0]), sp.default_sort_key(candidate[0])), default=None
    )


def order_nested_sums(body: sp.Expr, index: Variable, low: sp.Expr, high: sp.Expr, is_provable: Oracle) -> sp.Expr:
    """Return the sum of `body` over `index`, with nested sums of independent limits in the order that sorts first."""
    limits, flat_body = {index: (low, high)}, body
    while len(limits) <= MAX_REORDERED and (inner := find_inner_sum(flat_body, list(limits))) is not None:
        (other,) = inner.make_fresh_variables()
        limits[other], flat_body = inner.limits, flat_body / inner * inner.instantiate_body(other)
    # A factor that may be undefined must not leave a sum that may be empty.
    if not 1 < len(limits) <= MAX_REORDERED or not is_total(flat_body, is_provable):
        return Series.bind_variables(body, [index], low, high)

    def nest_sums(order: Sequence[Variable]) -> sp.Expr:
        total = flat_body
        for variable in order:
            constant_factor, dependent_factor = total.as_independent(variable, as_Add=False)
            total = constant_factor * Series.bind_variables(dependent_factor, [variable], *limits[variable])
        return total

    return min(map(nest_sums, permutations(limits)), key=sp.default_sort_key)


def find_inner_sum(product: sp.Expr, indices: Sequence[Variable]) -> Series | None:
    """Return a factor of `product` that is a sum whose terms, but not limits, depend on `indices`; or None."""
    bases = (base for base, exponent in product.as_powers_dict().items() if exponent.is_Integer and exponent > 0)
    return next((b for b in bases if isinstance(b, Series) and b.has(*indices) and not b.limits.has(*indices)), None)
