"""The standard theorems that a step may apply to one subexpression. See `matching` for the pattern notation."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import lru_cache

from learnbound_derivations.checker.model.obligation import Obligation
from learnbound_derivations.checker.model.results import Theorem
from learnbound_derivations.checker.model.roles import get_base_names
from learnbound_derivations.checker.prose.flags import ProseFlag
from learnbound_derivations.checker.semantics.polarity import is_affine, strip_negation
from learnbound_derivations.checker.semantics.unfolding import get_bound_variables
from learnbound_derivations.checker.strategies.citing import hypotheses
from learnbound_derivations.checker.strategies.citing.hypotheses import RuleMatch
from learnbound_derivations.checker.strategies.citing.matching import (
    complete_bindings,
    instantiate_pattern,
    match_pattern,
    parse_rule_sides,
)
from learnbound_derivations.checker.strategies.citing.suprema import evaluate_at_vertex, has_same_range, split_supremum
from learnbound_derivations.parser.syntax import NOTHING, Node, get_operands, make_node, make_number, make_relation

UpperBounds = Iterator[tuple[Theorem, Node]]  # Pairs of a theorem and the upper bound that it gives
ONE, TWO = make_number(1), make_number(2)
CHERNOFF = Theorem("the Chernoff bound")
HOEFFDING = Theorem("Hoeffding's inequality", ProseFlag.CITES_HOEFFDING)
HOEFFDING_LEMMA = Theorem("Hoeffding's lemma", ProseFlag.CITES_HOEFFDING)
JENSEN = Theorem("Jensen's inequality", ProseFlag.CITES_JENSEN)
CAUCHY_SCHWARZ = Theorem("the Cauchy-Schwarz inequality", ProseFlag.CITES_CAUCHY_SCHWARZ)
TRIANGLE = Theorem("the triangle inequality", ProseFlag.CITES_TRIANGLE)
UNION_BOUND = Theorem("the union bound", ProseFlag.CITES_UNION_BOUND)
INDEPENDENCE = Theorem("the independence of the sample")
RADEMACHER_SIGNS = Theorem("the law of Rademacher signs", ProseFlag.CITES_RADEMACHER)
SAUER_EXPONENTIAL = Theorem("Sauer's bound (eN/d)^d, for N >= d")
SAUER_POLYNOMIAL = Theorem("Sauer's bound N^d + 1")
SAUER_SHIFTED = Theorem("Sauer's bound (N + 1)^d")
DICHOTOMY_PRODUCT = Theorem("the count of dichotomies on two sets of points")
MARKOV = Theorem("Markov's inequality, for a variable that is never negative", ProseFlag.CITES_MARKOV)
MARKOV_POWER = Theorem("Markov's inequality, for a power", ProseFlag.CITES_MARKOV)
CHEBYSHEV = Theorem("Chebyshev's inequality", ProseFlag.CITES_CHEBYSHEV)
CONVEXITY = Theorem("convexity", ProseFlag.CITES_CONVEX)
BREAK_POINT = Theorem("the definition of a break point", ProseFlag.CITES_BREAK_POINT)
SAUER_RECURSION = Theorem("the recursion in Sauer's lemma")


@dataclass(frozen=True)
class Rule:
    """A rewrite rule: `statement` is a LaTeX pattern for `theorem`, valid for matches that satisfy `precondition`."""

    theorem: Theorem
    statement: str
    precondition: Callable[[RuleMatch], object] = lambda match: True

    def may_match(self, expression: Node) -> bool:
        """Return whether `expression` has every operation of the rule's left side.

        This fast test rejects most steps.
        """
        return _collect_operations(parse_rule_sides(self.statement)[0]) <= _collect_operations(expression)

    def generate_replacements(self, part: Node, obligation: Obligation, target: Node) -> Iterator[Node]:
        """Yield the rule's right side for each match of `part` that satisfies the precondition in `obligation`.

        Free parameters take their values from `target`, the other side of the step.
        """
        left, right = parse_rule_sides(self.statement)
        for partial_bindings in match_pattern(left, part, {}):
            candidates = list(dict.fromkeys([*target.walk(), hypotheses.get_stated_width(part, obligation) or ONE]))
            for bindings in complete_bindings(right, partial_bindings, candidates):
                if self.precondition(RuleMatch(bindings, part, obligation)):
                    yield instantiate_pattern(right, bindings)

    def rewrite_part(self, part: Node, obligation: Obligation) -> Node:
        """Return the first replacement of `part` that the rule gives in `obligation`, or `part` if there is none."""
        return next(self.generate_replacements(part, obligation, obligation.statement), part)


@lru_cache(maxsize=256)
def _collect_operations(expression: Node) -> set[str]:
    return {part.kind for part in expression.walk() if part.args} - {"mul", "name"}


INEQUALITY_RULES = (
    Rule(MARKOV, r"P(U \ge V) \le E[U]/V", hypotheses.is_nonnegative),
    Rule(MARKOV_POWER, r"P(U \ge V) \le E[U^p]/V^p", hypotheses.has_nonnegative_power),
    Rule(CHEBYSHEV, r"P(U \ge V) \le E[U^2]/V^2", hypotheses.has_valid_threshold),
    Rule(CHERNOFF, r"P(U \ge V) \le \exp(-\lambda V) E[\exp(\lambda U)]", hypotheses.has_valid_rate),
    Rule(CHERNOFF, r"P(U \ge V) \le \exp(-\lambda n V) E[\exp(\lambda n U)]", hypotheses.has_valid_rate),
    Rule(CHERNOFF, r"P(U \ge (1 + V) W) \le \exp(-V^2 W/(2 + V))", hypotheses.has_relative_threshold),
    Rule(
        Theorem(f"{CHERNOFF.name}, for delta <= 1"),
        r"P(U \ge (1 + V) W) \le \exp(-V^2 W/3)",
        hypotheses.has_relative_threshold,
    ),
    Rule(CHERNOFF, r"1 - P(U \ge (1 - V) W) \le \exp(-V^2 W/2)", hypotheses.has_relative_threshold),
    Rule(HOEFFDING, r"P(|U| \ge V) \le 2 \exp(-2 n V^2/W^2)", hypotheses.is_hoeffding_mean),
    Rule(HOEFFDING, r"P(U \ge V) \le \exp(-2 n V^2/W^2)", hypotheses.is_hoeffding_mean),
    Rule(HOEFFDING, r"P(|U| \ge V) \le 2 \exp(-2 V^2/(n W^2))", hypotheses.is_hoeffding_sum),
    Rule(HOEFFDING, r"P(U \ge V) \le \exp(-2 V^2/(n W^2))", hypotheses.is_hoeffding_sum),
    Rule(HOEFFDING_LEMMA, r"E[\exp(U V)] \le \exp(V^2 W^2/8)", hypotheses.is_bounded_with_zero_mean),
    Rule(HOEFFDING_LEMMA, r"E[\exp(U V)] \le \exp(V E[U] + V^2 W^2/8)", hypotheses.is_bounded_variable),
    Rule(
        Theorem("the convexity of exp, between a and b", ProseFlag.CITES_CONVEX),
        r"\exp(\lambda U) \le \frac{b - U}{b - a} \exp(\lambda a) + \frac{U - a}{b - a} \exp(\lambda b)",
        lambda match: match["U"].stem in ("x", "X") and {"a", "b"} <= get_base_names(match.obligation.right),
    ),
    Rule(HOEFFDING_LEMMA, r"E[\exp(\sigma U)] \le \exp(U^2/2)", hypotheses.is_average_over_signs_only),
    Rule(HOEFFDING_LEMMA, r"\cosh(U) \le \exp(U^2/2)"),
    Rule(Theorem("symmetrization"), r"E[\sup U] \le 2 W", hypotheses.is_expected_complexity_bound),
    Rule(
        Theorem("symmetrization, for N epsilon^2 >= 2"),
        r"P(\sup U \ge V) \le 2 P(\sup W > V/2)",
        hypotheses.is_ghost_sample_deviation,
    ),
    Rule(JENSEN, r"E[\ln U] \le \ln E[U]"),
    Rule(JENSEN, r"E[\sqrt{U}] \le \sqrt{E[U]}"),
    Rule(JENSEN, r"E[U] \le \sqrt{E[U^2]}", lambda match: match.obligation.right.has_kind("sqrt")),
    Rule(JENSEN, r"E[V(U)] \le V(E[U])", hypotheses.is_concave),
    Rule(JENSEN, r"\frac{1}{E[U]} \le E[\frac{1}{U}]", hypotheses.is_stated_positive),
    Rule(JENSEN, r"V(\frac{1}{n} \sum U) \le \frac{1}{n} \sum V(U)", hypotheses.is_convex_of_average),
    Rule(JENSEN, r"\frac{1}{n} \sum \ln U \le \ln(\frac{1}{n} \sum U)", hypotheses.has_n_terms),
    Rule(
        CONVEXITY,
        r"V(\alpha U + (1 - \alpha) \cdot W) \le \alpha V(U) + (1 - \alpha) \cdot V(W)",
        hypotheses.is_convex_combination,
    ),
    Rule(JENSEN, r"E[\inf U] \le \inf E[U]"),
    Rule(CAUCHY_SCHWARZ, r"\langle U, V \rangle \le \|U\| \|V\|"),
    Rule(CAUCHY_SCHWARZ, r"|\langle U, V \rangle| \le \|U\| \|V\|"),
    Rule(CAUCHY_SCHWARZ, r"U^\top V \le \|U\| \|V\|", hypotheses.has_two_factors),
    Rule(CAUCHY_SCHWARZ, r"|U^\top V| \le \|U\| \|V\|", hypotheses.has_two_factors),
    Rule(CAUCHY_SCHWARZ, r"(\sum U V)^2 \le (\sum U^2) (\sum V^2)"),
    Rule(
        CAUCHY_SCHWARZ,
        r"\sum U V \le \sqrt{\sum U^2} \sqrt{\sum V^2}",
        lambda match: match.obligation.right.has_kind("sqrt"),
    ),
    Rule(CAUCHY_SCHWARZ, r"(E[U V])^2 \le E[U^2] E[V^2]"),
    Rule(CAUCHY_SCHWARZ, r"|E[U V]| \le \sqrt{E[U^2]} \sqrt{E[V^2]}"),
    Rule(CAUCHY_SCHWARZ, r"E[|U V|] \le \sqrt{E[U^2] E[V^2]}"),
    Rule(
        CAUCHY_SCHWARZ, r"E[U V] \le \sqrt{E[U^2]} \sqrt{E[V^2]}", lambda match: match.obligation.right.has_kind("sqrt")
    ),
    Rule(TRIANGLE, r"|\sum U| \le \sum |U|", hypotheses.is_not_determinant),
    Rule(TRIANGLE, r"\|\sum U\| \le \sum \|U\|"),
    Rule(TRIANGLE, r"|\int U| \le \int |U|", hypotheses.has_increasing_limits),
    Rule(TRIANGLE, r"|\sup U - \sup V| \le \sup |U - V|"),
    Rule(
        Theorem("the bound 1 + x <= exp(x), for x >= -1"), r"(1 + U)^V \le \exp(U V)", hypotheses.is_at_least_minus_one
    ),
    Rule(Theorem("the count of all dichotomies"), r"m_H(U) \le 2^U"),
    Rule(BREAK_POINT, r"m_H(k) \le 2^k - 1", lambda match: ProseFlag.BREAK_POINT in match.obligation.flags),
    Rule(Theorem("the definition of B(N, k)"), r"m_H(U) \le B(U, k)"),
    Rule(DICHOTOMY_PRODUCT, r"m_H(2 U) \le m_H(U)^2"),
    Rule(DICHOTOMY_PRODUCT, r"m_H(U + V) \le m_H(U) m_H(V)", hypotheses.has_no_negation),
    Rule(SAUER_RECURSION, r"B(U, V) \le B(U - 1, V) + B(U - 1, V - 1)"),
    Rule(Theorem("Sauer's lemma"), r"m_H(U) \le \sum_{i=0}^{d} \binom{U}{i}"),
    Rule(SAUER_EXPONENTIAL, r"m_H(U) \le (e U/d)^d", hypotheses.has_enough_points),
    Rule(SAUER_EXPONENTIAL, r"\sum_{W=0}^{V} \binom{U}{W} \le (e U/V)^V", hypotheses.has_enough_points),
    Rule(SAUER_POLYNOMIAL, r"m_H(U) \le U^d + 1"),
    Rule(SAUER_POLYNOMIAL, r"\sum_{W=0}^{V} \binom{U}{W} \le U^V + 1"),
    Rule(SAUER_SHIFTED, r"m_H(U) \le (U + 1)^d"),
    Rule(SAUER_SHIFTED, r"\sum_{W=0}^{V} \binom{U}{W} \le (U + 1)^V"),
    Rule(Theorem("Stirling's bound"), r"(U/e)^U \le U!"),
    Rule(Theorem("the VC dimension of a finite class"), r"d_{VC}(U) \le \log_2 |U|"),
)
EQUATION_RULES = (
    Rule(Theorem("the law of total expectation"), r"E[E[U \mid V]] = E[U]", hypotheses.is_conditioned_on_variable),
    Rule(Theorem("the law of total probability"), r"\sum P(U \mid V) P(V) = P(U)", hypotheses.is_partition),
    Rule(Theorem("the definition of conditional probability"), r"P(U \mid V) = P(U \land V)/P(V)"),
    Rule(
        Theorem("the mean as the area under the tail"),
        r"\int_0^{\infty} P(U > V) \, dV = E[U]",
        hypotheses.is_stated_nonnegative,
    ),
    Rule(INDEPENDENCE, r"E[\exp(\sum U)] = \prod E[\exp(U)]", hypotheses.is_over_independent_sample),
    Rule(INDEPENDENCE, r"E[\exp(V \sum U)] = \prod E[\exp(V U)]", hypotheses.is_over_independent_sample),
    Rule(INDEPENDENCE, r"E[\prod U] = \prod E[U]", hypotheses.is_over_independent_sample),
    Rule(INDEPENDENCE, r"\mathrm{Var}[\sum U] = \sum \mathrm{Var}[U]", hypotheses.is_over_independent_sample),
    Rule(INDEPENDENCE, r"\mathrm{Var}[V \sum U] = V^2 \sum \mathrm{Var}[U]", hypotheses.is_over_independent_sample),
    Rule(
        INDEPENDENCE,
        r"\mathrm{Var}[\frac{\sum U}{V}] = \frac{\sum \mathrm{Var}[U]}{V^2}",
        hypotheses.is_over_independent_sample,
    ),
    Rule(RADEMACHER_SIGNS, r"E[(\sum \sigma U)^2] = \sum U^2", hypotheses.is_average_over_signs_only),
    Rule(RADEMACHER_SIGNS, r"E[\|\sum \sigma U\|^2] = \sum \|U\|^2", hypotheses.is_average_over_signs_only),
    Rule(RADEMACHER_SIGNS, r"E[\exp(\sigma U)] = \cosh(U)", hypotheses.is_average_over_signs_only),
    Rule(RADEMACHER_SIGNS, r"\sigma^2 = 1", hypotheses.is_average_over_signs_only),
    Rule(RADEMACHER_SIGNS, r"|\sigma| = 1", hypotheses.is_average_over_signs_only),
)


def generate_upper_bounds(part: Node, obligation: Obligation, target: Node) -> UpperBounds:
    """Yield (theorem, bound) for each upper bound on `part` of `obligation`. `target` suggests free parameters."""
    if part.kind == "probability":
        yield from ((UNION_BOUND, summation) for summation in _generate_union_bounds(part, target))
    for rule in (rule for rule in INEQUALITY_RULES if rule.may_match(part)):
        yield from ((rule.theorem, bound) for bound in rule.generate_replacements(part, obligation, target))
    yield from ((JENSEN, bound) for bound in _apply_jensen(part, obligation))
    if (
        part.kind in ("norm", "abs")
        and part.args[0].kind == "add"
        and hypotheses.is_not_determinant(RuleMatch({}, part, obligation))
    ):
        yield TRIANGLE, make_node("add", *(make_node(part.kind, strip_negation(term)) for term in part.args[0].args))
    if part.text == "inf" and hypotheses.find_possibly_negative(obligation).isdisjoint(part.names):
        yield from ((Theorem("an infimum is at most any one value"), value) for value in evaluate_at_vertex(part))
    if (parts := split_supremum(part)) != part:
        yield Theorem("the supremum of a sum is at most the sum of the suprema"), parts


def _generate_union_bounds(part: Node, target: Node) -> Iterator[Node]:
    """Yield the sums that bound the probability `part` by the union bound: from `target`, or over its own range."""
    event, subscript = part.args
    for summation in target.walk():
        terms = summation.args if summation.kind == "add" else summation.args[:1] if summation.kind == "sum" else ()
        probabilities = [term for term in terms if term.kind != "dots"]
        if probabilities and all(
            t.kind == "probability" and len({subscript, t.args[1]} - {NOTHING}) < 2 for t in probabilities
        ):
            cases = [term.args[0] if term.args else term for term in terms]
            is_listed = event.kind == "or" and set(get_operands(event, "or")) <= set(cases)
            if is_listed if summation.kind == "add" else _is_covering_sum(summation, event):
                yield summation
    if event.kind == "chain" and event.args[0].text == "sup" and event.args[1].text[0] == "g":
        above, below, deviation = event.args[0].args
        if below.kind == "chain" and below.args[1].text in ("in", "eq") and len(below.args) == 3:
            case_probability = make_node("probability", make_node("chain", deviation, *event.args[1:]), subscript)
            yield make_node("sum", case_probability, below.args[0], below.args[2], above)


def _is_covering_sum(summation: Node, event: Node) -> bool:
    """Return whether `summation` has a term for each case in which `event` can occur."""
    case, index = summation.args[0].args[0], summation.args[1]
    points = [candidate for candidate in case.names if candidate.has_subtree(index)]  # As h, or h_i
    if event.kind == "or":
        cases = get_operands(event, "or")
        is_counted = summation.args[2:] == (ONE, make_number(len(cases)))
        return is_counted and all(
            case.replace_subtrees({index: make_number(i)}) == event_case for i, event_case in enumerate(cases, 1)
        )
    if event.kind == "chain" and event.args[0].text == "sup":
        deviation = event.args[0].args[2]
        is_logical = (
            deviation.kind == "indicator" and event.args[1:] == make_relation(deviation, "gt", make_number(0)).args[1:]
        )
        event_case = deviation.args[0] if is_logical else make_node("chain", deviation, *event.args[1:])
        renamed = (
            event_case.replace_subtrees({old: new}) for old in get_bound_variables(event.args[0])[:1] for new in points
        )
        is_case = any(set(get_operands(case, "and")) <= set(get_operands(candidate, "and")) for candidate in renamed)
        return is_case and has_same_range(summation, event.args[0])
    learned_symbols = [
        candidate for candidate in event.names if hypotheses.LEARNED_HYPOTHESIS_PATTERN.fullmatch(candidate.text)
    ]
    is_full_range = summation.args[2] != TWO and not summation.args[3].has_kind("neg")
    return is_full_range and any(
        event.replace_subtrees({old: new}) == case for old in learned_symbols for new in points
    )


def _is_convex(part: Node, means: Sequence[Node], obligation: Obligation) -> bool:
    """Return whether `part` is convex in `means`, by its form or by what `obligation` states."""
    if part.kind == "exp" or part.text == "sup":
        return is_affine(part.args[-1], means) or _is_convex(part.args[-1], means, obligation)
    if part.kind == "pow" and part.args[1] == TWO:
        base = part.args[0]
        return is_affine(base.args[0] if base.kind in ("abs", "norm") else base, means)
    is_stated = part.kind == "call" and hypotheses.get_stated_curvature(part.args[0], obligation) == {ProseFlag.CONVEX}
    return (is_stated or part.kind in ("abs", "norm")) and all(is_affine(arg, means) for arg in part.args)


def _apply_jensen(part: Node, obligation: Obligation) -> Iterator[Node]:
    """Yield E[f(X)] if `part` is f(E[X]) for a function f that is convex in `obligation`."""
    means = [candidate for candidate in part.walk() if candidate.kind == "expectation"]
    outermost = [m for m in means if m.args[1] == means[0].args[1] and (m == means[0] or not means[0].has_subtree(m))]
    if means and _is_convex(part, outermost, obligation):
        rest = part.replace_subtrees(dict.fromkeys(outermost, ONE))
        random = get_base_names(*get_bound_variables(means[0])) or get_base_names(means[0]) - get_base_names(
            *get_bound_variables(part)
        )
        if not random & get_base_names(rest) - {"lambda", "s", "t"}:  # Factors outside the mean would be averaged too.
            yield make_node(
                "expectation", part.replace_subtrees({mean: mean.args[0] for mean in outermost}), means[0].args[1]
            )
