"""Refutes an equation about the mean or the variance of an independent sample, using a sample of size three.

Each member takes two values, with the mean and the variance that the document gives. If neither side changes with the
probability of those values, nor with an unspecified moment, then the sides differ under every distribution.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial

from learnbound_derivations.checker.goals.goal import Goal, UnfoldDepth, build_goals
from learnbound_derivations.checker.model.obligation import Fact, Obligation
from learnbound_derivations.checker.model.results import CheckResult
from learnbound_derivations.checker.model.roles import CONSTANT_NAMES, get_base_names
from learnbound_derivations.checker.prose.flags import ProseFlag
from learnbound_derivations.checker.semantics.conditioning import expand_variance, make_expectation_like
from learnbound_derivations.checker.semantics.display import format_tree
from learnbound_derivations.checker.strategies.refutation.identities import build_refuted_result
from learnbound_derivations.parser.syntax import (
    AVERAGES_AND_COVARIANCE,
    NOTHING,
    Node,
    make_name,
    make_node,
    make_number,
    make_relation,
)

SAMPLE_SIZE, POINT_COUNT = 3, 8
ONE, TWO = make_number(1), make_number(2)
BERNOULLI_VARIABLES = [make_name(f"toss {member}") for member in range(1, SAMPLE_SIZE + 1)]
FAIR_PROBABILITY, BIASED_PROBABILITY = make_node("div", ONE, TWO), make_node("div", ONE, make_number(5))


def refute_on_small_sample(interpretations: Sequence[Obligation]) -> CheckResult | None:
    """Return a refuted result if all `interpretations` fail on an independent sample of size three; otherwise None."""
    obligation = interpretations[0]
    if (
        obligation.sign != "eq"
        or ProseFlag.INDEPENDENT_SAMPLE not in obligation.flags
        or ProseFlag.POSSIBLY_NEGATED in obligation.flags
        or obligation.is_premise
    ):
        return None
    results = [_refute_interpretation(interpretation.with_scoped_context) for interpretation in interpretations]
    return results[0] if all(results) else None


def _refute_interpretation(obligation: Obligation) -> CheckResult | None:
    """Return a refuted result if `obligation` fails on a two-point sample, whatever its distribution, or None."""
    goal = build_goals(obligation)[-1]
    sums = [part for part in goal.statement.walk() if part.kind == "sum"]
    members = {symbol.text for symbol in goal.statement.names if symbol.args}
    limits = {summation.args[2:] for summation in sums}
    if not goal.has_averages or len(members) != 1 or len(limits) != 1 or goal.statement.has_kind("given", "call"):
        return None
    (member,), ((first, size),) = members, limits
    facts = [
        fact
        for fact in obligation.facts
        if member in get_base_names(fact.head) and fact.head.has_kind(*AVERAGES_AND_COVARIANCE)
    ]
    if first != ONE or size.kind != "name" or not all(map(_is_common_moment, facts)):
        return None
    moments = {fact.head.kind: fact.body for fact in facts}
    if (
        goal.base_names
        - get_base_names(size, *(summation.args[1] for summation in sums), *moments.values())
        - CONSTANT_NAMES
        != members
    ):
        return None  # Some symbol is unspecified.
    samples = (
        _TwoPointSample(
            member, probability, moments.get("expectation", default_moment), moments.get("variance", default_moment)
        )
        for probability, default_moment in ((FAIR_PROBABILITY, ONE), (BIASED_PROBABILITY, TWO))
    )
    fair_sides, biased_sides = (
        [sample.expand_expectations(side).replace_subtrees({size: make_number(SAMPLE_SIZE)}) for side in goal.nodes]
        for sample in samples
    )
    if not all(
        _build_equation_goal(first, second).is_supported for first, second in zip(fair_sides, biased_sides, strict=True)
    ):
        return None
    ranges = tuple(
        fact for fact in obligation.facts if get_base_names(fact.statement) <= get_base_names(*moments.values())
    )
    search = _build_equation_goal(fair_sides[0], fair_sides[1], ranges).refutation_search
    points = search.sample_points(POINT_COUNT)
    failures = [point for point in points if not point.holds]
    if not failures or any(point.holds for point in points if point.regime == "plain"):
        return None
    result = build_refuted_result(search, failures, "; ".join(goal.definition_descriptions))
    distribution = {
        format_tree(size, obligation): str(SAMPLE_SIZE),
        member.replace("#", "i"): "one deviation above or below the mean",
    }
    return replace(result, counterexample={**distribution, **(result.counterexample or {})})


def _is_common_moment(fact: Fact) -> bool:
    """Return whether `fact` is E[X_i] = mu or Var(X_i) = sigma^2, with the same value for each i."""
    is_common = not fact.body.has_kind(*AVERAGES_AND_COVARIANCE) and not any(symbol.args for symbol in fact.body.names)
    is_moment = fact.head.kind in ("expectation", "variance") and fact.head.args[0].kind == "name"
    return is_moment and is_common and fact.statement.args[1].text == "eq" and fact.is_unqualified


def _build_equation_goal(left: Node, right: Node, facts: tuple[Fact, ...] = ()) -> Goal:
    return Goal(Obligation(left, "eq", right, facts=facts), UnfoldDepth.NONE)


@dataclass(frozen=True)
class _TwoPointSample:
    """A sample whose members, named `member`, are Bernoulli(`probability`) scaled to `mean` and `variance`."""

    member: str
    probability: Node
    mean: Node
    variance: Node

    def expand_expectations(self, part: Node, indices: frozenset[Node] = frozenset()) -> Node:
        """Return `part` with each expectation as a sum over the Bernoulli variables.

        `indices` are the bound indices.
        """
        if part.kind == "variance":
            return self.expand_expectations(
                expand_variance(partial(make_expectation_like, part), part.args[0]), indices
            )
        if part.text == self.member:
            return self.build_member_value(
                part.args[0] if part.args[0] in indices or part.args[0].kind == "number" else ONE
            )
        if part.kind != "expectation" or part.args[1] != NOTHING:
            bound = indices | ({part.args[1]} if part.kind == "sum" else set())
            return part.map_args(lambda arg: self.expand_expectations(arg, bound))
        expansion = self.expand_expectations(part.args[0], indices)
        for bernoulli_variable in BERNOULLI_VARIABLES:
            weight = make_node("abs", make_node("add", bernoulli_variable, self.probability, make_node("neg", ONE)))
            expansion = make_node("sum", make_node("mul", weight, expansion), bernoulli_variable, make_number(0), ONE)
        return expansion

    def build_member_value(self, index: Node) -> Node:
        """Return the value of the member at `index`, in terms of the Bernoulli variables."""
        selected_outcomes = (
            make_node("mul", make_node("indicator", make_relation(index, "eq", make_number(k))), t)
            for k, t in enumerate(BERNOULLI_VARIABLES, 1)
        )
        scale = make_node(
            "div",
            self.variance,
            make_node("mul", self.probability, make_node("add", ONE, make_node("neg", self.probability))),
        )
        return make_node(
            "add",
            self.mean,
            make_node(
                "mul",
                make_node("sqrt", scale),
                make_node("add", *selected_outcomes, make_node("neg", self.probability)),
            ),
        )
