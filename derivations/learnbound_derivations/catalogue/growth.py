"""Formulas for the growth function m(N): bounds in terms of d, and the exact counts of hypothesis classes."""

import re
from collections.abc import Callable
from dataclasses import dataclass

from learnbound_derivations.catalogue.symbols import N, d, i, m
from learnbound_derivations.errors import InputError, make_unknown_name_error
from learnbound_derivations.expressions.notation import all_of, binomial, cases, e, summation
from learnbound_derivations.expressions.terms import Call, Operand, Term


@dataclass(frozen=True)
class Growth:
    """A named formula for m(N). `is_bound` is False for an approximation that may be below the true count."""

    name: str
    formula: Term  # In N and, unless this is a class, d
    description: str
    is_bound: bool = True
    vc_dimension: int | None = None  # Of a class; None where it is infinite, or where it is the parameter d

    @property
    def needs_d(self) -> bool:
        """Return whether the formula contains the VC dimension d."""
        return d in self.formula.free_symbols

    def substitute_into(self, term: Term) -> Term:
        """Return `term` with each call m(n) replaced by this formula at n."""
        if isinstance(term, Call) and term.function == m:
            return self.formula.substitute({N: term.args[0]})
        return term.with_args(*map(self.substitute_into, term.args))


def build_binomial_sum(point_count: Operand, max_index: Operand) -> Term:
    """Return the sum of C(`point_count`, i) for i from 0 to `max_index`."""
    return summation(binomial(point_count, i), i, 0, max_index)


def build_perceptron_growth(p: int) -> Growth:
    """Return the exact growth function of perceptrons with `p` inputs and a bias term."""
    description = f"half-spaces of R^{p}, with a bias term (Cover's count)"
    return Growth(f"perceptron:{p}", 2 * build_binomial_sum(N - 1, p), description, vc_dimension=p + 1)


def build_interval_union_growth(k: int) -> Growth:
    # A dichotomy is an even number, at most 2k, of the N + 1 gaps. Pascal's rule turns that count into this sum.
    """Return the exact growth function of unions of `k` intervals on the real line."""
    return Growth(f"intervals:{k}", build_binomial_sum(N, 2 * k), f"unions of {k} intervals", vc_dimension=2 * k)


EXPONENTIAL_BOUND = (e * N / d) ** d

GROWTH_FORMULAS = {
    growth.name: growth
    for growth in (
        Growth("sauer", build_binomial_sum(N, d), "Sauer's sum, the tightest bound that d alone gives"),
        Growth("poly", N**d + 1, "the polynomial bound"),
        Growth("exp", cases(EXPONENTIAL_BOUND, all_of(d <= N, d >= 1), build_binomial_sum(N, d)), "the bound (eN/d)^d"),
        Growth("power", N**d, "the textbook approximation N^d, which is not a bound", is_bound=False),
    )
}
CLASS_GROWTHS = {
    growth.name: growth
    for growth in (
        Growth("positive-rays", N + 1, "rays x > a", vc_dimension=1),
        Growth("two-sided-rays", 2 * N, "rays x > a and x < a", vc_dimension=2),
        Growth("intervals", binomial(N + 1, 2) + 1, "intervals a < x < b", vc_dimension=2),
        Growth("convex-sets", 2**N, "convex sets of the plane"),
    )
}
CLASS_FAMILIES: dict[str, Callable[[int], Growth]] = {
    "intervals:k": build_interval_union_growth,
    "perceptron:p": build_perceptron_growth,
}


def find_growth(name: str) -> Growth:
    """Return the growth formula `name`, such as "sauer" or "perceptron:3"; raise `InputError` if there is none."""
    if growth := GROWTH_FORMULAS.get(name) or CLASS_GROWTHS.get(name):
        return growth
    family, _, size = str(name).partition(":")
    for pattern, build_growth in CLASS_FAMILIES.items():
        if pattern.partition(":")[0] == family:
            if not re.fullmatch("[1-9][0-9]{0,5}", size):
                raise InputError(f"growth {name!r}: expected {pattern} with an integer {pattern[-1]} from 1 to 999999")
            return build_growth(int(size))
    raise make_unknown_name_error("growth", name, [*GROWTH_FORMULAS, *CLASS_GROWTHS, *CLASS_FAMILIES])
