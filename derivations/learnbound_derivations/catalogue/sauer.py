"""Sauer's lemma by induction, and the polynomial and exponential bounds on its sum."""

import math
from fractions import Fraction
from functools import cache

from flint import fmpq_poly

from learnbound_derivations.catalogue.growth import EXPONENTIAL_BOUND, build_binomial_sum
from learnbound_derivations.catalogue.symbols import N, d, i, m
from learnbound_derivations.errors import InputError
from learnbound_derivations.expressions.domains import COUNT
from learnbound_derivations.expressions.notation import binomial, eq, exp, factorial, forall, label, summation
from learnbound_derivations.expressions.terms import Function, Symbol, Term, as_term
from learnbound_derivations.kernel import Theorem
from learnbound_derivations.kernel.theorems import induction, instance
from learnbound_derivations.proofs.citations import cite
from learnbound_derivations.proofs.derivation import Derivation
from learnbound_derivations.proofs.products import build_product, build_sum

MAX_DEGREE = 200
k = Symbol("k", COUNT)
B = Function("B", COUNT)

BOUNDARY_CITATION_NAME = "the boundary values of B"
FIRST_COLUMN = cite(
    BOUNDARY_CITATION_NAME, eq(B(N, 1), 1), meaning="two dichotomies shatter a point at which they differ"
)
FIRST_ROW = cite(BOUNDARY_CITATION_NAME, eq(B(1, k), 2), given=[k >= 2], meaning="one point has two dichotomies")
RECURRENCE_STATEMENT = B(N + 1, k) <= B(N, k) + B(N, k - 1)
RECURRENCE = cite(
    "the recurrence for B",
    RECURRENCE_STATEMENT,
    given=[k >= 2],
    meaning="group the dichotomies that differ only in their last point",
)
B_DEFINITION = cite(
    "the definition of B",
    m(N) <= B(N, d + 1),
    meaning=("a class of VC dimension", d, "shatters no", d + 1, "points"),
)
SAUER_LEMMA = cite(
    "Sauer's lemma",
    m(N) <= build_binomial_sum(N, d),
    meaning=("the class has VC dimension", d, "; the derivation named sauer proves it"),
)


@cache
def derive_sauer_lemma() -> Derivation:
    """Return the proof, by induction on N, that m(N) <= sum of C(N, i) for i from 0 to d."""
    claim = forall(B(N, k) <= build_binomial_sum(N, k - 1), k)
    about = (
        *(B(N, k), "is the greatest number of dichotomies on", N, "points that shatters no", k, "of them."),
        *("By induction on", N, ", it is at most", build_binomial_sum(N, k - 1), "."),
    )
    column = (
        Derivation(B(N, k), "break point 1", about=about, given=[eq(k, 1)])
        .eq(1, by=FIRST_COLUMN)
        .eq(build_binomial_sum(N, k - 1), by="a single term")
    )
    row = (
        Derivation(B(1, k), "base case: one point", given=[k >= 2])
        .eq(binomial(1, 0) + binomial(1, 1), by=FIRST_ROW)
        .le(binomial(1, 0) + binomial(1, 1) + summation(binomial(1, i), i, 2, k - 1), by="no term is negative")
        .eq(build_binomial_sum(1, k - 1), by="join the terms")
    )
    hypotheses = [instance(claim, value, "the induction hypothesis") for value in (k, k - 1)]
    step = (
        Derivation(B(N + 1, k), "inductive step: one more point", given=[k >= 2, claim])
        .le(B(N, k) + B(N, k - 1), by=RECURRENCE)
        .le(build_binomial_sum(N, k - 1) + build_binomial_sum(N, k - 2), by=tuple(hypotheses))
        .eq(1 + summation(binomial(N, i) + binomial(N, i - 1), i, 1, k - 1), by="shift the second index")
        .eq(1 + summation(binomial(N + 1, i), i, 1, k - 1), by="Pascal's rule")
        .eq(build_binomial_sum(N + 1, k - 1), by=("the term", eq(i, 0), "is 1"))
    )
    bound = induction(claim, N, base=[column.at({N: 1}), row], step=[column.at({N: N + 1}), step])
    return (
        Derivation(m(N), "Sauer's lemma", about=("The class has VC dimension", d, "."))
        .le(B(N, d + 1), by=B_DEFINITION)
        .le(build_binomial_sum(N, d), by=bound.at({k: d + 1}))
    )


@cache
def derive_binomial_bound() -> Theorem:
    """Return the theorem C(N, d) <= N^d/d!, proved by induction on d."""
    claim = binomial(N, d) <= N**d / factorial(d)
    about = ("By induction on", d, ",", claim, ". First the base case.")
    base = Derivation(binomial(N, 0), "a bound on binomial coefficients", about=about).eq(
        N**0 / factorial(0), by="both are 1"
    )
    step = (
        Derivation(binomial(N, d + 1), about="Then the step.", given=[claim])
        .eq(binomial(N, d) * ((N - d) / (d + 1)), by="one more factor")
        .le(binomial(N, d) * (N / (d + 1)), by=(d >= 0,))
        .le(N**d / factorial(d) * (N / (d + 1)), by="the induction hypothesis")
        .eq(N ** (d + 1) / factorial(d + 1))
    )
    return induction(claim, d, base=[base], step=[step])


@cache
def derive_polynomial_bound() -> Derivation:
    """Return the proof that Sauer's sum is at most N^d + 1."""
    claim = build_binomial_sum(N, k) <= N**k + 1
    base = Derivation(build_binomial_sum(N, 1), "base case: dimension 1").eq(N**1 + 1, by="two terms")
    step = (
        Derivation(build_binomial_sum(N, k + 1), "inductive step: one more dimension", given=[claim])
        .eq(build_binomial_sum(N, k) + binomial(N, k) * ((N - k) / (k + 1)), by="split off the last term")
        .le(build_binomial_sum(N, k) + binomial(N, k) * (N - 1), by=(k >= 1,))
        .le(
            build_binomial_sum(N, k) + N**k * (N - 1),
            by=("the bound above, and", factorial(k) >= 1, derive_binomial_bound().at({d: k})),
        )
        .le(N**k + 1 + N**k * (N - 1), by="the induction hypothesis")
        .eq(N ** (k + 1) + 1)
    )
    zero_case = Derivation(build_binomial_sum(N, d), "dimension 0", given=[eq(d, 0)]).le(
        N**d + 1, by=(as_term(1) <= 2,)
    )
    positive_case = induction(claim, k, base=[base], step=[step]).at({k: d})
    return (
        Derivation(build_binomial_sum(N, d), "the polynomial bound")
        .le(N**d + 1, by=("by induction, or as", eq(d, 0), positive_case, zero_case))
        .prepend_derivations(derive_binomial_bound())
    )


@cache
def derive_exponential_bound() -> Derivation:
    """Return the proof that Sauer's sum is at most (eN/d)^d for 1 <= d <= N."""
    weighted = binomial(N, i) * (d / N) ** i
    scale = (N / d) ** d
    term_bound = (
        Derivation(binomial(N, i), "weighting one term", given=[d >= 1, d <= N, i >= 0, i <= d])
        .le(binomial(N, i) * (N / d) ** (d - i), by=(N / d >= 1,))
        .eq(scale * weighted)
    )
    return (
        Derivation(build_binomial_sum(N, d), "the exponential bound", given=[d >= 1, d <= N])
        .le(scale * summation(weighted, i, 0, d), by=("weight each term", term_bound.theorem.summed(i, 0, d)))
        .le(scale * summation(weighted, i, 0, N), by="add terms that are not negative")
        .eq(scale * (1 + d / N) ** N, by="the binomial theorem")
        .le(scale * exp(d), by=(1 + d / N <= exp(d / N),))
        .eq(EXPONENTIAL_BOUND)
    )


def derive_growth_polynomial(degree: int | None = None) -> Derivation:
    """Return the derivation that bounds m(N) by Sauer's sum, expanded in N, for the VC dimension `degree`.

    If `degree` is None, the result is a bound on that sum for a symbolic d, with the same leading term.
    """
    leading_label = Symbol("leading term")
    if degree is None:
        terms = N**i / factorial(i)
        return (
            Derivation(
                m(N), "the growth function is at most a polynomial", about=("The class has VC dimension", d, ".")
            )
            .le(build_binomial_sum(N, d), by=SAUER_LEMMA)
            .le(summation(terms, i, 0, d), by=("the bound above", derive_binomial_bound().at({d: i}).summed(i, 0, d)))
            .eq(label(N**d / factorial(d), leading_label) + summation(terms, i, 0, d - 1), by="split off the last term")
        )
    if degree > MAX_DEGREE:
        raise InputError(f"d = {degree} exceeds the limit of {MAX_DEGREE} for expanding the polynomial")
    *lower_terms, leading_term = compute_sauer_monomials(degree)
    about = (f"The class has VC dimension {degree}, so its least break point is {degree + 1}.",)
    return (
        Derivation(m(N), f"the growth function is at most a polynomial of degree {degree}", about=about)
        .le(build_binomial_sum(N, degree), by=SAUER_LEMMA.at({d: degree}))
        .eq(build_sum(*(binomial(N, j) for j in range(degree + 1))), by="write out the sum")
        .eq(build_sum(leading_term, *reversed(lower_terms)), by="expand")
        .eq(
            build_sum(label(N**degree / factorial(degree), leading_label), *reversed(lower_terms)),
            by=(eq(factorial(degree), math.factorial(degree)),),
        )
    )


def compute_sauer_monomials(degree: int) -> list[Term]:
    """Return the nonzero monomials in N of Sauer's sum for d = `degree`, in ascending order."""
    polynomial = coefficient = fmpq_poly([1])
    for j in range(degree):
        coefficient = coefficient * fmpq_poly([-j, 1]) / (j + 1)
        polynomial = polynomial + coefficient
    powers = (as_term(1), N, *(N**power for power in range(2, degree + 1)))
    coefficients = (Fraction(int(c.p), int(c.q)) for c in polynomial.coeffs())
    return [build_product(as_term(c), power) for c, power in zip(coefficients, powers, strict=False) if c]
