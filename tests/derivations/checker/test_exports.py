"""Runs the checker on the built-in derivations, both as printed and with one mutation."""

import math
import operator
import random
from contextlib import suppress
from fractions import Fraction
from itertools import islice

import mpmath

from checker_helpers import check_text
from learnbound_derivations.catalogue import registry
from learnbound_derivations.checker.goals import goal
from learnbound_derivations.checker.model.results import CheckResult, Verdict
from learnbound_derivations.checker.pipeline import dispatch
from learnbound_derivations.checker.pipeline.dispatch import compute_result, prove_obligation
from learnbound_derivations.checker.semantics.interpretations import generate_interpretations
from learnbound_derivations.expressions.notation import op
from learnbound_derivations.expressions.terms import (
    AVERAGES,
    BINDERS,
    RELATIONS,
    Call,
    Number,
    Symbol,
    as_term,
    get_kind,
    is_op,
)
from learnbound_derivations.printing import format_as_latex

NEGATED_RELATIONS = {"le": "gt", "lt": "ge", "ge": "lt", "gt": "le"}
SAMPLE_VALUES = [Fraction(n, 20) for n in (1, 2, 5, 9, 13, 40, 60, 80, 140)]
FUNCTIONS = {
    "add": lambda *terms: sum(terms), "mul": lambda *factors: math.prod(factors), "neg": operator.neg,
    "div": operator.truediv, "pow": operator.pow, "abs": abs, "min": min, "max": max, "group": operator.pos,
    "e": lambda: +mpmath.e, "ceiling": mpmath.ceil,
    **{name: getattr(mpmath, name) for name in ("sqrt", "exp", "ln", "log", "floor", "factorial", "binomial")},
}  # fmt: skip
OPERATORS = {
    "sum": lambda body, low, high: sum(map(body, mpmath.arange(low, high + 1))),
    "product": lambda body, low, high: math.prod(map(body, mpmath.arange(low, high + 1))),
    "derivative": mpmath.diff,
}


def test_no_printed_step_is_flagged_or_unreadable(monkeypatch):
    # With proofs disabled, more steps reach the counterexample search, and sooner.
    monkeypatch.setattr(goal.Goal, "find_proof", lambda *args, **keywords: None)
    monkeypatch.setattr(dispatch, "prove_obligation", lambda *args, **keywords: None)
    results = {}

    def check_with_cache(obligation):  # Derivations share most of their steps.
        if obligation.statement not in results:
            results[obligation.statement] = compute_result(obligation)
        return results[obligation.statement]

    steps = [
        step
        for name in registry.DERIVATION_NAMES
        for step in check_text(registry.derive_by_name(name).latex(), f"{name}.tex", check_with_cache)
    ]
    assert len(results) > 100
    assert [str(step) for step in steps if step.verdict in ("refuted", "misquoted", "unreadable")] == []


def collect_numeric_steps():
    """Return (statement, assumptions) for each built-in step that can be evaluated numerically."""
    assumptions_by_statement = {}
    for chain in (chain for name in registry.DERIVATION_NAMES for chain in registry.derive_by_name(name).parts):
        for step in chain.own_steps:
            terms = [chain.context.unfold_definitions(term) for term in (step.statement, *chain.context.assumptions)]
            parts = [part for term in terms for part in term.walk()]
            if not any(isinstance(p, Call) or is_op(p, *AVERAGES, "forall", "lambert", "cases") for p in parts):
                assumptions_by_statement[terms[0]] = terms[1:]
    return [
        (statement, assumptions)
        for statement, assumptions in assumptions_by_statement.items()
        if len(list(statement.walk())) < 80
    ]


def generate_mutants(term):
    """Yield `term` with one constant, sign, limit or inequality direction changed."""
    if isinstance(term, Number):
        yield from (as_term(term.value + 1), as_term(term.value + 2))
    if get_kind(term) in NEGATED_RELATIONS:
        yield op(NEGATED_RELATIONS[get_kind(term)], *term.args)
    if is_op(term, "sum"):
        yield term.with_args(*term.args[:3], term.args[3] + 1)
    for index, arg in enumerate(term.args):
        signs = [arg.args[0] if is_op(arg, "neg") else -arg] if is_op(term, "add", "exp") else []
        for changed in (*signs, *generate_mutants(arg)):
            yield term.with_args(*term.args[:index], changed, *term.args[index + 1 :])


class EvaluationError(Exception):
    """The reference evaluator has no finite real value for a term."""


def evaluate_term(term, point):
    """Return the value of `term` at `point`, using only mpmath. Raise `EvaluationError` if it is not a real number."""
    if isinstance(term, Number | Symbol):
        return point[term] if isinstance(term, Symbol) else mpmath.mpf(term.value.numerator) / term.value.denominator
    if not is_op(term, *BINDERS):
        function, args = FUNCTIONS.get(term.kind), [evaluate_term(arg, point) for arg in term.args]
    else:
        body, variable, *rest = term.args
        function = OPERATORS.get(term.kind)
        args = [
            lambda argument: evaluate_term(body, point | {variable: argument}),
            *(evaluate_term(r, point) for r in rest),
        ]
    if function is None:
        raise EvaluationError(f"unsupported operation: {term.kind}")
    try:
        result = function(*args)
    except (ValueError, ArithmeticError) as error:  # mpmath raises these at a pole and on overflow.
        raise EvaluationError(f"{term.kind} is undefined: {error}") from error
    if isinstance(result, mpmath.mpc) or not mpmath.isfinite(result):
        raise EvaluationError(f"{term.kind} is not a finite real number: {result}")
    return mpmath.mpf(result)


def evaluate_statement(statement, point):
    """Return whether `statement` holds at `point`, treating nearly equal sides as equal."""
    if not is_op(statement, *RELATIONS):
        first, *rest = (evaluate_statement(part, point) for part in statement.args)
        return {"iff": rest == [first], "implies": not first or all(rest), "and": first and all(rest)}[statement.kind]
    left, right = (evaluate_term(side, point) for side in statement.args)
    difference = 0 if abs(left - right) <= 1e-9 * (abs(left) + abs(right)) + 1e-12 else left - right
    return getattr(operator, statement.kind)(difference, 0)


def has_counterexample(statement, assumptions, rng):
    """Return whether one of four points drawn with `rng` satisfies `assumptions` and violates `statement`."""
    symbols = sorted(statement.free_symbols.union(*(term.free_symbols for term in assumptions)), key=lambda s: s.name)
    for _ in range(4):
        point = {
            s: evaluate_term(as_term(rng.choice([v for v in SAMPLE_VALUES if v in s.domain])), {}) for s in symbols
        }
        with suppress(EvaluationError):
            if all(evaluate_statement(term, point) for term in assumptions) and not evaluate_statement(
                statement, point
            ):
                return True
    return False


def check_without_refutation(obligation):
    """Return the result of running only the proof strategies on `obligation`."""
    likely = [interpretation for interpretation, is_likely in generate_interpretations(obligation) if is_likely]
    return prove_obligation(likely) or prove_obligation(likely[:1], thorough=True) or CheckResult(Verdict.UNKNOWN, "")


def compute_verdict(statement, assumptions):
    """Return the verdict for `statement` in a document that first states `assumptions`."""
    conditions = "".join(f"Here ${format_as_latex(term)}$. " for term in assumptions)
    return check_text(
        f"{conditions}Then\n\\[ {format_as_latex(statement)} \\]", "mutant.tex", check_without_refutation
    )[-1].verdict


def test_no_false_mutant_is_proved():
    rng = random.Random(7)
    originals = collect_numeric_steps()
    assert "proved" in (compute_verdict(*step) for step in originals)
    candidates = [
        (mutant, assumptions) for statement, assumptions in originals for mutant in generate_mutants(statement)
    ]
    rng.shuffle(candidates)
    false_mutants = list(islice((step for step in candidates if has_counterexample(*step, rng)), 500))
    assert len(false_mutants) == 500
    assert [step for step in false_mutants if compute_verdict(*step) == "proved"] == []
