"""The prover. It returns a proof of a claim or gives up; it never declares a claim false."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass

import sympy as sp

from learnbound_derivations.expressions.domains import INTEGER, Domain
from learnbound_derivations.expressions.errors import TermError, UnsupportedError
from learnbound_derivations.expressions.notation import all_of, expectation, forall, implies
from learnbound_derivations.expressions.terms import (
    AVERAGES,
    BINDERS,
    CONNECTIVES,
    QUANTIFIERS,
    STATEMENTS,
    Op,
    Symbol,
    Term,
    get_bound_symbols,
    is_op,
)
from learnbound_derivations.kernel import calculus, linearity
from learnbound_derivations.kernel.alignment import align_atoms
from learnbound_derivations.kernel.atoms import make_fresh_variable
from learnbound_derivations.kernel.context import Context
from learnbound_derivations.kernel.monotonicity import build_sufficient_condition
from learnbound_derivations.kernel.normalization import BinderRule, Normalizer, is_finiteness_condition
from learnbound_derivations.kernel.polynomials import expand_polynomial
from learnbound_derivations.kernel.taylor import prove_by_taylor
from learnbound_derivations.kernel.term_conversion import convert_to_term

BINDER_RULES: dict[str, BinderRule] = {
    "sum": linearity.normalize_sum,
    "product": linearity.normalize_product,
    "expectation": linearity.normalize_expectation,
    "variance": linearity.normalize_variance,
    "probability": linearity.normalize_probability,
    "derivative": calculus.normalize_derivative,
    "integral": calculus.normalize_integral,
}


@dataclass(frozen=True)
class Proof:
    """A certificate that a claim holds wherever the context's assumptions and its domain `conditions` hold."""

    conditions: tuple[Term, ...]


@dataclass(frozen=True)
class Lemma:
    """The part of a theorem that a proof uses: `statement` holds if all `premises` do."""

    statement: Term
    premises: tuple[Term, ...]


def prove(
    claim: Term, context: Context | None = None, lemmas: Sequence[Lemma] = (), thorough: bool = True
) -> Proof | None:
    """Return a proof of `claim` from `context` and `lemmas`, or None if none is found.

    `thorough` enables the searches that can take seconds to fail.
    """
    context = context or Context()
    if any(is_op(part, "finite") for part in claim.walk()):
        return None
    try:
        normalizer = _create_normalizer(context)
        if _prove_claim(context.unfold_definitions(claim), normalizer, lemmas, thorough) and can_hold(
            normalizer.conditions, context
        ):
            return Proof(tuple(dict.fromkeys(normalizer.conditions)))
    except (UnsupportedError, TermError, RecursionError):
        pass
    return None


def can_hold(conditions: Sequence[Term], context: Context) -> bool:
    """Return False if `conditions` are shown to contradict each other or the assumptions of `context`, else True."""
    normalizer = _create_normalizer(context)
    with suppress(UnsupportedError):
        for condition in conditions:
            normalizer.require_condition(condition)
        quantified = normalizer.quantified_assumptions if normalizer.conditions else []
        for consequence in [part for statement in quantified for part in _list_consequences(statement)]:
            with suppress(UnsupportedError):  # An assumption that cannot be normalized rules nothing out.
                normalizer.assume(consequence)
        return not normalizer.conditions or not normalizer.hypotheses.are_contradictory()
    return False


def _list_consequences(quantified: Term) -> list[Term]:
    """Return what the `quantified` relation says at the ends of its range, or of a typical value and of the means."""
    relation, _, *limits = quantified.args
    (variable,) = get_bound_symbols(quantified)
    if limits:
        is_integer_range = variable.domain == INTEGER
        return [
            implies(limits[0] <= limits[1], relation.substitute({variable: end})) for end in limits if is_integer_range
        ]
    if not (is_op(quantified, "almost surely") and is_op(relation, "lt", "le", "gt", "ge")):
        return []
    typical = relation.substitute({variable: Symbol(f"typical {variable.name}", variable.domain)})
    return [typical, relation.with_args(*(expectation(side, variable) for side in relation.args))]


def is_evident(statement: Term, context: Context) -> bool:
    """Return whether a cheap test shows `statement` from `context`. This is a search heuristic, not a proof."""
    try:
        normalizer = _create_normalizer(context)
        return (
            normalizer.hypotheses.is_evident(normalizer.normalize_statement(context.unfold_definitions(statement)))
            and not normalizer.conditions
        )
    except (UnsupportedError, TermError):
        return False


def compute_residue(left: Term, right: Term, context: Context | None = None) -> Term | str:
    """Return `left - right` after all cancellation, or the error message if either side cannot be normalized."""
    context = context or Context()
    try:
        normalizer = _create_normalizer(context)
        difference = normalizer.normalize_term(context.unfold_definitions(left)) - normalizer.normalize_term(
            context.unfold_definitions(right)
        )
        return convert_to_term(
            expand_polynomial(align_atoms(sp.Tuple(difference), normalizer.hypotheses.is_provable)[0])
        )
    except (UnsupportedError, TermError) as error:
        return str(error)


def find_domain_conditions(term: Term, context: Context | None = None) -> tuple[Term, ...] | None:
    """Return the conditions, beyond `context`, under which `term` is defined; None if it cannot be normalized."""
    context = context or Context()
    try:
        normalizer = _create_normalizer(context)
        (normalizer.normalize_statement if is_op(term, *STATEMENTS) else normalizer.normalize_term)(
            context.unfold_definitions(term)
        )
    except (UnsupportedError, TermError):
        return None
    return tuple(dict.fromkeys(normalizer.conditions))


def _create_normalizer(context: Context) -> Normalizer:
    """Return a normalizer that assumes each supported assumption of `context`.

    An assumption is also assumed to be defined, so its necessary domain conditions are not recorded. Those that are
    only sufficient become conditions of the proof.
    """
    normalizer = Normalizer(binder_rules=BINDER_RULES)
    for assumption in context.assumptions:
        with suppress(UnsupportedError, TermError):
            extended, unfolded = Normalizer(normalizer), context.unfold_definitions(assumption)
            extended.assume(unfolded)
            is_exact = not any(map(_has_conservative_conditions, unfolded.walk()))
            extended.conditions = [
                *normalizer.conditions,
                *(c for c in extended.conditions if not (is_exact or is_finiteness_condition(c))),
            ]
            normalizer = extended
    return normalizer


def _has_conservative_conditions(term: Term) -> bool:
    """Return whether the outermost operation of `term` may be defined even where its recorded conditions fail.

    x^y is defined for some x <= 0, an empty sum whatever its terms, and "p or q" perhaps without q.
    """
    has_symbolic_exponent = is_op(term, "pow") and bool(term.args[1].free_symbols)
    return has_symbolic_exponent or is_op(
        term, "or", "not", "implies", "iff", "cases", "indicator", *BINDERS, *AVERAGES
    )


def _prove_claim(claim: Term, normalizer: Normalizer, lemmas: Sequence[Lemma], thorough: bool = True) -> bool:
    """Return whether `claim` follows from the hypotheses and `lemmas`, and record its conditions in `normalizer`."""
    match claim:
        case _ if normalizer.is_assumed(claim):
            return True
        case Op("finite", (term,)):  # As the premise of a lemma: normalization records its remaining conditions.
            normalizer.normalize_term(term)
            return True
        case Op("and", claims):
            return all(_prove_claim(part, normalizer, lemmas, thorough) for part in claims)
        case Op("iff", (first, second)):
            return all(
                _prove_claim(direction, normalizer, lemmas, thorough)
                for direction in (implies(first, second), implies(second, first))
            )
        case Op("implies", (premise, conclusion)):
            inner = Normalizer(normalizer)
            inner.assume(premise)
            is_proved = _prove_claim(conclusion, inner, lemmas, thorough)
            normalizer.conditions += inner.conditions
            return is_proved
        case Op("forall" | "almost surely", (statement, _, *limits)):
            variable = make_fresh_variable(get_bound_symbols(claim)[0])
            inner = normalizer.enter_binder(claim, variable)
            inner = inner.restrict_index(variable, *map(normalizer.normalize_term, limits)) if limits else inner
            is_proved = _prove_claim(statement, inner, lemmas, thorough)
            normalizer.leave_binder(inner, claim)
            return is_proved
    goal = normalizer.normalize_statement(claim)
    inner = _assume_lemmas(normalizer, lemmas)
    with suppress(UnsupportedError):  # Substitute the lemmas' equations, unless that adds conditions.
        with_equations = Normalizer(inner)
        restated = with_equations.normalize_statement(claim) if lemmas else goal
        if all(map(is_finiteness_condition, with_equations.conditions)):
            goal, inner = restated, with_equations
    # Anything follows from a contradiction, but must not be reported as proved.
    is_proved = (
        inner.hypotheses.entails_goal(goal, thorough=False)
        or _prove_by_renormalization(claim, goal, inner)
        or _prove_by_monotonicity(claim, inner, thorough)
        or (
            thorough
            and (
                prove_by_taylor(claim, inner)
                or _prove_by_induction(claim, inner)
                or inner.hypotheses.entails_goal(goal)
            )
        )
    )
    return is_proved and not inner.hypotheses.are_contradictory()


def _prove_by_renormalization(claim: Term, goal: sp.Expr, normalizer: Normalizer) -> bool:
    """Return whether `claim` is provable when normalized again, if that gives a form other than `goal`.

    A condition that the right side requires may simplify the left side, which was normalized before it.
    """
    uncached = Normalizer(normalizer)
    uncached.cache = {}
    with suppress(UnsupportedError):
        restated = uncached.normalize_statement(claim)
        return (
            restated != goal
            and all(map(is_finiteness_condition, uncached.conditions))
            and uncached.hypotheses.entails_goal(restated, False)
        )
    return False


def _prove_by_monotonicity(claim: Term, normalizer: Normalizer, thorough: bool) -> bool:
    """Return whether the inequality `claim` follows from a comparison of the subterms in which its sides differ."""
    if not is_op(claim, "le", "ge"):
        return False
    left, right = claim.args if is_op(claim, "le") else claim.args[::-1]
    sufficient_condition, attempt = build_sufficient_condition(left, right), Normalizer(normalizer)
    with suppress(UnsupportedError):
        is_proved = sufficient_condition != (left <= right) and _prove_claim(
            sufficient_condition, attempt, (), thorough
        )
        return is_proved and all(map(is_finiteness_condition, attempt.conditions))
    return False


def _prove_by_induction(claim: Term, normalizer: Normalizer) -> bool:
    """Return whether `claim` follows by a cheap induction on an integer symbol that counts its terms or factors.

    The base case is the greatest provable lower bound of that symbol, from 0 to 8.
    """
    counts = (part.args[-1] for part in claim.walk() if is_op(part, "sum", "product", "factorial", "binomial", "pow"))
    symbols = {symbol for count in counts for symbol in count.free_symbols & claim.free_symbols if symbol.domain.whole}
    for n in sorted(symbols, key=str)[:2]:
        lower_bound = next(
            (c for c in range(8, -1, -1) if normalizer.hypotheses.is_provable(normalizer.normalize_statement(n >= c))),
            None,
        )
        if lower_bound is not None:
            base = normalizer.enter_binder(forall(claim, n), make_fresh_variable(n, Domain(lower_bound, whole=True)))
            with suppress(UnsupportedError):
                step = Normalizer(base)
                step.assume(claim)
                cases = ((base, claim.substitute({n: lower_bound})), (step, claim.substitute({n: n + 1})))
                if all(
                    case_normalizer.hypotheses.entails_goal(case_normalizer.normalize_statement(case), thorough=False)
                    and not case_normalizer.conditions
                    for case_normalizer, case in cases
                ):
                    return True
    return False


def _assume_lemmas(normalizer: Normalizer, lemmas: Sequence[Lemma]) -> Normalizer:
    """Return a normalizer that also assumes `lemmas`, each as an implication from its unproved premises.

    New finiteness conditions are added to `normalizer`. Any other unproved condition raises `UnsupportedError`.
    """
    inner = normalizer
    for index, lemma in enumerate(lemmas):
        previous = Normalizer(inner)
        unproved_premises = [
            premise for premise in lemma.premises if not _prove_premise(premise, previous, lemmas[:index])
        ]
        inner = Normalizer(previous)
        inner.assume(implies(all_of(*unproved_premises), lemma.statement) if unproved_premises else lemma.statement)
        for condition in inner.conditions:
            if is_finiteness_condition(condition):
                previous.conditions.append(condition)
            elif not _prove_premise(condition, previous, thorough=True):
                raise UnsupportedError("a lemma may be undefined where it is used")
        normalizer.conditions += previous.conditions
    return inner


def _prove_premise(
    premise: Term, normalizer: Normalizer, earlier_lemmas: Sequence[Lemma] = (), thorough: bool = False
) -> bool:
    """Return whether `premise` is provable with no new conditions but finiteness ones, which `normalizer` records."""
    attempt = Normalizer(normalizer)
    if is_op(premise, "finite", *QUANTIFIERS, *CONNECTIVES):
        is_proved = _prove_claim(premise, attempt, () if is_finiteness_condition(premise) else earlier_lemmas)
    else:
        is_proved = attempt.hypotheses.entails_goal(attempt.normalize_statement(premise), thorough)
    if not (is_proved and all(map(is_finiteness_condition, attempt.conditions))):
        return False
    normalizer.conditions += attempt.conditions
    return True
