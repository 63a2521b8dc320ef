"""Products and their logarithms, rewritten the way a textbook would write them. The kernel checks each result."""

from __future__ import annotations

from dataclasses import dataclass
from fractions import Fraction

from learnbound_derivations.expressions.notation import exp, ln, op, quotient
from learnbound_derivations.expressions.terms import Number, Symbol, Term, as_term, is_op, split_operands


@dataclass(frozen=True)
class Product:
    """A term in the form `coefficient * product(numerator_factors) / product(denominator_factors)`."""

    coefficient: Fraction = Fraction(1)
    numerator_factors: tuple[Term, ...] = ()
    denominator_factors: tuple[Term, ...] = ()

    @classmethod
    def from_term(cls, term: Term) -> Product:
        """Return `term` split into a rational coefficient and factors, with common factors cancelled."""
        if isinstance(term, Number):
            return cls(term.value)
        if is_op(term, "neg"):
            return cls(Fraction(-1)) * cls.from_term(term.args[0])
        if is_op(term, "div"):
            return cls.from_term(term.args[0]) / cls.from_term(term.args[1])
        if is_op(term, "mul"):
            return cls.from_term(term.args[0]) * cls.from_term(quotient(term.args[1:]))
        return cls.from_term(term.args[0]) if is_op(term, "group") else cls(numerator_factors=(term,))

    def __mul__(self, other: Product) -> Product:
        numerator, denominator = [*self.numerator_factors, *other.numerator_factors], list[Term]()
        for factor in (*self.denominator_factors, *other.denominator_factors):
            if factor in numerator:
                numerator.remove(factor)
            else:
                denominator.append(factor)
        return Product(self.coefficient * other.coefficient, tuple(numerator), tuple(denominator))

    def __truediv__(self, other: Product) -> Product:
        return self * Product(1 / other.coefficient, other.denominator_factors, other.numerator_factors)

    def split_factors(self, x: Symbol) -> tuple[Product, Product]:
        """Return two products: the factors that contain `x`, and the other factors with the coefficient."""
        numerator, denominator = (
            tuple(f for f in side if x in f.free_symbols) for side in (self.numerator_factors, self.denominator_factors)
        )
        variable_part = Product(numerator_factors=numerator, denominator_factors=denominator)
        return variable_part, self / variable_part

    def build_term(self) -> Term:
        """Return the product as a term in textbook form, such as 8/N ln(4/delta).

        Exponentials and logarithms follow the fraction, and a logarithm absorbs a negative sign.
        """
        trailing = [
            factor
            for factor in self.numerator_factors
            if is_op(factor, "ln", "exp", "lambert") or is_power_of_sum(factor)
        ]
        trailing += [exp(negate_term(factor.args[0])) for factor in self.denominator_factors if is_op(factor, "exp")]
        numerator = [factor for factor in self.numerator_factors if factor not in trailing]
        denominator = [factor for factor in self.denominator_factors if not is_op(factor, "exp")]
        is_negative = self.coefficient < 0
        if is_negative and trailing and is_op(trailing[0], "ln"):
            trailing[0], is_negative = ln((Product() / Product.from_term(trailing[0].args[0])).build_term()), False
        for side, number in ((numerator, abs(self.coefficient.numerator)), (denominator, self.coefficient.denominator)):
            if number != 1:
                side.insert(0, as_term(number))
        magnitude = quotient([quotient(numerator, denominator), *trailing] if denominator else [*numerator, *trailing])
        return -magnitude if is_negative else magnitude


def is_power_of_sum(factor: Term) -> bool:
    return is_op(factor, "pow") and is_op(factor.args[0], "add")


def build_product(*factors: Term) -> Term:
    """Return the product of `factors` in textbook form, with common factors cancelled."""
    return Product.from_term(quotient(factors)).build_term()


def build_quotient(numerator: Term, denominator: Term) -> Term:
    """Return `numerator / denominator` in textbook form, with common factors cancelled."""
    return (Product.from_term(numerator) / Product.from_term(denominator)).build_term()


def negate_term(term: Term) -> Term:
    """Return `-term`, with a double negation removed and a sum negated summand by summand."""
    if is_op(term, "add"):
        return build_sum(*map(negate_term, reversed(term.args)))
    if is_op(term, "neg"):
        return term.args[0]
    return term if term == as_term(0) else -term


def build_sum(*terms: Term) -> Term:
    """Return the sum of `terms` with its numbers combined, led by a summand without a minus sign if one exists."""
    summands = [summand for term in terms for summand in split_operands(term, "add")]
    numbers = [
        summand
        for summand in summands
        if not (Product.from_term(summand).numerator_factors or Product.from_term(summand).denominator_factors)
    ]
    if len(numbers) > 1:
        summands = [
            *(s for s in summands if s not in numbers),
            as_term(sum(Product.from_term(n).coefficient for n in numbers)),
        ]
    summands = [summand for summand in summands if summand != as_term(0)]
    first_index = next((index for index, summand in enumerate(summands) if not is_op(summand, "neg")), 0)
    summands = [*summands[first_index : first_index + 1], *summands[:first_index], *summands[first_index + 1 :]]
    if not summands:
        return as_term(0)
    return op("add", *summands) if len(summands) > 1 else summands[0]


def expand_logarithm(term: Term, x: Symbol) -> Term:
    """Return ln(`term`), expanded as far as is needed to move `x` out of exponents and powers."""
    if is_op(term, "exp"):
        return term.args[0]
    if is_op(term, "pow"):
        return build_product(term.args[1], expand_logarithm(term.args[0], x))
    variable_part, constant_part = Product.from_term(term).split_factors(x)
    if not variable_part.denominator_factors and (
        variable_part.numerator_factors in ((x,), ()) or (variable_part.numerator_factors == (term,))
    ):
        return as_term(0) if term == as_term(1) else ln(term)
    logarithms = (
        *(expand_logarithm(f, x) for f in variable_part.numerator_factors),
        *(negate_term(expand_logarithm(f, x)) for f in variable_part.denominator_factors),
    )
    return build_sum(
        expand_logarithm(constant_part.build_term(), x) if constant_part != Product() else as_term(0), *logarithms
    )
