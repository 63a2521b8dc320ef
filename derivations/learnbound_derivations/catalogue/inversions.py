"""Each bound solved for epsilon, for delta and for N, and the guarantee that the solution gives."""

from dataclasses import replace
from functools import lru_cache

from learnbound_derivations.catalogue.bounds import CONSISTENT_LEARNER_BOUNDS, Bound
from learnbound_derivations.catalogue.growth import Growth
from learnbound_derivations.catalogue.symbols import D, E_in, E_out, N, d, delta, epsilon, m
from learnbound_derivations.expressions.notation import implies, ln, ne, op, probability
from learnbound_derivations.expressions.terms import Prose, Symbol, Term, get_kind, is_op, split_operands
from learnbound_derivations.kernel import Theorem, prove
from learnbound_derivations.proofs.chain import StepError
from learnbound_derivations.proofs.citations import cite
from learnbound_derivations.proofs.derivation import Derivation
from learnbound_derivations.proofs.equation_solver import NoClosedFormError, Solution, solve_for_unknown
from learnbound_derivations.proofs.products import expand_logarithm

Omega = Symbol("Omega")
NEGATED_RELATIONS = {"gt": "le", "ge": "lt"}  # Only the relations that occur in side conditions


@lru_cache(maxsize=256)
def invert_bound(bound: Bound, unknown: Symbol, growth: Growth | None = None) -> Solution:
    """Return the solution of `bound` for `unknown`, with `growth` substituted for m.

    For epsilon or delta, solve the equation; for N, find the size from which its right side is at most its left. Raise
    `NoClosedFormError` if there is no closed form.
    """
    statement = growth.substitute_into(bound.statement) if growth else bound.statement
    about = describe_growth(growth) if growth else ()
    assumptions: list[Term] = []
    if unknown == N:
        target, guarantee = select_first_cases(statement, assumptions).args
        statement = guarantee < target if bound.is_strict else guarantee <= target
        if d in statement.free_symbols and (d >= 1) not in assumptions:
            assumptions.append(d >= 1)
    title = f"solving {bound.theorem} for {'the sample size' if unknown == N else unknown.name}"
    try:
        return solve_for_unknown(Derivation(statement, title, about=about, given=assumptions), unknown)
    except NoClosedFormError as error:
        growth_clause = f" with growth {growth.name}" if growth else ""
        raise NoClosedFormError(f"{bound.name} has no closed form for {unknown}{growth_clause}") from error


def describe_growth(growth: Growth) -> Prose:
    """Return the sentence that states which formula `growth` substitutes for m(N)."""
    caveat = "." if growth.is_bound else ", an approximation that is not a bound."
    return (f"With growth {growth.name},", m(N), "stands for", select_first_cases(growth.formula, []), caveat)


def select_first_cases(term: Term, assumptions: list[Term]) -> Term:
    """Return `term` with each piecewise subterm replaced by its first case, whose conditions extend `assumptions`."""
    if is_op(term, "cases"):
        assumptions += split_operands(term.args[1], "and")
        return term.args[0]
    return term.with_args(*(select_first_cases(arg, assumptions) for arg in term.args))


def build_deviation(bound: Bound) -> Term:
    """Return the quantity that `bound` limits: its declared deviation, |E_in - E_out| or E_out - E_in."""
    if bound.event:
        return bound.event.deviation
    return abs(E_in - E_out) if bound.two_sided else E_out - E_in


def build_failure_probability(bound: Bound, threshold: Term = epsilon) -> Term:
    """Return the probability that the deviation of `bound` exceeds `threshold`."""
    return build_probability(op(bound.event.relation if bound.event else "gt", build_deviation(bound), threshold))


def build_probability(event: Term) -> Term:
    """Return the probability of `event` over the data set D."""
    return probability(event, D, bare=True)


def cite_bound(bound: Bound, premise: Term | None = None) -> Theorem:
    """Return the cited guarantee of `bound`, given `premise` or by default its statement."""
    loss = "the 0-1 loss" if bound.has_growth else "a loss in [0, 1]"
    if bound in CONSISTENT_LEARNER_BOUNDS.values():
        loss = "the 0-1 loss, with a learner that always reaches E_in = 0"
    setting: Prose = (f"for independent examples from one distribution, and {loss}",)
    if not bound.is_catalogued:
        setting = (
            bound.event.description if bound.event else ("as declared, and assumed to bound", build_deviation(bound))
        )
    explanation = (*setting, f"; {bound.source}") if bound.source else setting
    assumptions = [bound.statement if premise is None else premise]
    return cite(bound.theorem, build_failure_probability(bound) <= delta, given=assumptions, meaning=explanation)


def build_justification(bound: Bound, solution: Solution, unknown: Symbol) -> tuple[str, Theorem, Theorem]:
    """Return the `by` argument of a step that applies `bound` with `unknown` set to the formula of `solution`.

    It holds the theorem's name, the proof that the formula satisfies the bound's statement, and the cited theorem.
    """
    substitution = {unknown: solution.formula}
    return bound.theorem, solution.derivation.at(substitution), cite_bound(bound).at(substitution)


def derive_error_bar(bound: Bound) -> Derivation:
    """Return the derivation that solves `bound` for epsilon and concludes E_out <= E_in + Omega.

    For a declared deviation of another form, the conclusion is deviation <= Omega.
    """
    solution = invert_bound(bound, epsilon)
    limits_e_out = build_deviation(bound) in (abs(E_in - E_out), abs(E_out - E_in), E_out - E_in)
    conclusion = E_out <= E_in + Omega if limits_e_out else build_deviation(bound) <= Omega
    about = ("With probability at least", 1 - delta, ", then,", conclusion, ".")
    # Proved for any Omega: with the formula substituted, the proof search would be slow.
    complement = Derivation(build_probability(conclusion)).ge(1 - build_failure_probability(bound, Omega))
    guarantee = (
        Derivation(
            complement.start,
            "the error bar",
            about=about,
            given=solution.side_conditions,
            let={Omega: solution.formula},
        )
        .ge(complement.end, by=("it fails only by such a deviation", replace(complement.theorem, proofs=())))
        .ge(1 - delta, by=build_justification(bound, solution, epsilon))
    )
    return solution.derivation.append_derivations(*derive_unsolvable_cases(solution), guarantee)


def derive_failure_probability(bound: Bound) -> Derivation:
    """Return the derivation that solves `bound` for delta and bounds the failure probability by the result.

    Where possible it also expands the result's logarithm, which is the form for numeric evaluation.
    """
    solution = invert_bound(bound, delta)
    formula = solution.formula
    is_positive = bound.is_catalogued or prove(formula > 0)
    assumptions = list(solution.side_conditions)
    if not is_positive:
        assumptions.append(formula > 0)
    guarantee = Derivation(
        build_failure_probability(bound),
        "the chance of a large deviation",
        about="A bound of 1 or more says nothing.",
        given=[*assumptions, formula < 1],
    ).le(formula, by=build_justification(bound, solution, delta))
    derivation = solution.derivation.append_derivations(*derive_unsolvable_cases(solution), guarantee)
    if not (is_positive and is_op(expanded := expand_logarithm(formula, N), "add")):
        return derivation
    try:
        return derivation.append_derivations(
            Derivation(ln(formula), "in log space").eq(expanded, by="split the logarithm")
        )
    except StepError:  # The factors of a declared formula may be negative.
        return derivation


def derive_sample_size(bound: Bound, growth: Growth | None) -> Derivation:
    """Return the derivation that solves `bound` for N with `growth`, preceded by the guarantee that such an N gives."""
    solution = invert_bound(bound, N, growth)
    premise = op("gt", *bound.statement.args) if bound.is_strict else bound.statement
    guarantee = Derivation(build_failure_probability(bound), "the guarantee", given=[premise])
    return solution.derivation.prepend_derivations(guarantee.le(delta, by=cite_bound(bound, premise)))


def derive_growth_substitution(derivation: Derivation, growth: Growth) -> Derivation:
    """Return `derivation` followed by its last statement with the formula of `growth` substituted for m."""
    return (
        Derivation(
            derivation.end,
            "a formula for the growth function",
            about=describe_growth(growth),
            let={m(N): growth.formula},
        )
        .iff(growth.substitute_into(derivation.end), by="write it out")
        .prepend_derivations(derivation)
    )


def derive_unsolvable_cases(solution: Solution) -> list[Derivation]:
    """Return, for each side condition of `solution`, the proof that no solution exists without it, if provable."""
    no_solution = ne(*solution.derivation.start.args)
    failures = (op(NEGATED_RELATIONS[get_kind(condition)], *condition.args) for condition in solution.side_conditions)
    return [
        Derivation(failure, "without the side condition").implies(no_solution, by="there is no solution")
        for failure in failures
        if prove(implies(failure, no_solution))
    ]
