"""The break point of a formula in N, and whether any hypothesis class can have it as its growth function."""

import math
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass

import sympy as sp

from learnbound_derivations import intervals
from learnbound_derivations.catalogue.growth import Growth, build_binomial_sum
from learnbound_derivations.catalogue.symbols import N
from learnbound_derivations.errors import InputError
from learnbound_derivations.expressions.errors import UnsupportedError
from learnbound_derivations.expressions.notation import eq
from learnbound_derivations.expressions.sympy_conversion import to_sympy
from learnbound_derivations.expressions.terms import Term
from learnbound_derivations.kernel import Context, prove
from learnbound_derivations.printing import format_as_latex

EXHAUSTIVE_SEARCH_LIMIT = 128  # Every N up to this is tested; larger N by a proof, and at powers of two
LARGE_SAMPLE_SIZES = [2**power for power in range(8, 65)]


@dataclass(frozen=True)
class GrowthFunction:
    """The analysis of `formula` as a growth function.

    `break_point` is the least N with m(N) < 2^N: infinite if there is none, None if that is undecided. `ruled_out` is
    False only where Sauer's lemma is proved to allow the formula at every N, and None if undecided.
    """

    formula: Term
    break_point: float | None
    ruled_out: bool | None
    reason: str

    @property
    def vc_dimension(self) -> float | None:
        """Return `break_point - 1`, or None if the break point is undecided or the formula is ruled out."""
        return None if self.break_point is None or self.ruled_out else self.break_point - 1

    def latex(self) -> str:
        """Return the formula as LaTeX."""
        return format_as_latex(self.formula)


def analyze_class_growth(growth: Growth) -> GrowthFunction:
    """Return the analysis of the built-in hypothesis class `growth`, whose break point is known."""
    break_point = math.inf if growth.vc_dimension is None else growth.vc_dimension + 1
    return GrowthFunction(growth.formula, break_point, False, f"the exact count for {growth.description}")


def analyze_growth_formula(formula: Term) -> GrowthFunction:
    """Return the break point of `formula`, a term in N, and whether it is ruled out as a growth function."""
    if other_names := sorted(symbol.name for symbol in formula.free_symbols - {N}):
        raise InputError(f"a growth function depends on N alone, but {formula} contains {other_names[0]}")
    values = {n: evaluate_formula(formula, n) for n in range(1, EXHAUSTIVE_SEARCH_LIMIT + 1)}
    k = next((n for n, value in values.items() if intervals.compute_certified_sign(value - 2**n) == -1), None)
    if (violation := next(find_violations(formula, values, k), None)) is not None:
        return GrowthFunction(formula, k, True, violation)
    if all(value.is_Integer for value in values.values()):
        sauer_condition = eq(formula, 2**N) if k is None else formula <= build_binomial_sum(N, k - 1)
        if (
            proof := prove(sauer_condition, Context((N > EXHAUSTIVE_SEARCH_LIMIT,)))
        ) is not None and not proof.conditions:
            reason = "it is 2^N for every N" if k is None else "it is within Sauer's sum for every N"
            return GrowthFunction(formula, k or math.inf, False, reason)
    return GrowthFunction(
        formula, k, None, f"nothing rules it out up to N = {EXHAUSTIVE_SEARCH_LIMIT}, and beyond that it is open"
    )


def evaluate_formula(formula: Term, n: int) -> sp.Expr:
    """Return the exact value of `formula` at N = `n`; raise `InputError` if it is not real."""
    term = formula.substitute({N: n})
    try:
        value = to_sympy(term).doit()
    except InputError:
        raise
    except (ValueError, TypeError):  # SymPy raises these when it compares a non-real value, as in max(1, 1/0).
        value = sp.nan
    if not value.is_real:
        raise InputError(f"{formula} has no real value at N = {n}")
    return value


def find_violations(formula: Term, values: dict[int, sp.Expr], k: int | None) -> Iterator[str]:
    """Yield a message for each property of growth functions that `formula`, with break point `k`, violates.

    `values` maps N to the formula's value. Each violation is proved exactly, or by a rigorous enclosure.
    """
    sauer_message = f"with break point {k}, Sauer's lemma allows at most"
    for n, value in values.items():
        limit = 2**n if k is None or n < k else sum(math.comb(n, j) for j in range(k))
        if intervals.compute_certified_sign(value - limit) == 1:
            yield f"m({n}) = {value}, but " + (
                f"{n} points have {limit} dichotomies" if limit == 2**n else f"{sauer_message} {limit}"
            )
    if k is not None:
        sample_sizes = LARGE_SAMPLE_SIZES[:4] if to_sympy(formula).has(sp.Sum) else LARGE_SAMPLE_SIZES
        for n in sample_sizes:
            limit = sum(math.comb(n, j) for j in range(k))
            with suppress(UnsupportedError):
                if intervals.compute_certified_sign(to_sympy(formula) - limit, {to_sympy(N): n}, max_bits=128) == 1:
                    yield f"m({n}) is too large: {sauer_message} {limit}"
    for n, value in values.items():
        previous = values.get(n - 1, sp.S.One)
        if intervals.compute_certified_sign(value - sp.floor(value)) == 1:
            yield f"m({n}) = {value} is no whole number"
        elif (
            intervals.compute_certified_sign(value - previous) == -1
            or intervals.compute_certified_sign(value - 2 * previous) == 1
        ):
            yield f"m({n}) = {value} after {previous}, but one more point multiplies the count by between 1 and 2"
