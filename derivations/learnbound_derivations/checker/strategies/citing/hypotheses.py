"""Predicates that decide whether a theorem applies to a subexpression of a step.

A hypothesis is assumed unless the document or the form of the step contradicts it. U, V, W and the other placeholders
are those of the rule that was matched; see `matching`.
"""

import re
from dataclasses import dataclass

from learnbound_derivations.checker.goals.rounding import parse_literal
from learnbound_derivations.checker.model.obligation import Obligation
from learnbound_derivations.checker.model.roles import get_base_names
from learnbound_derivations.checker.prose.flags import ProseFlag
from learnbound_derivations.checker.semantics.polarity import (
    NONNEGATIVE_KINDS,
    expand_summands,
    get_factors,
    is_difference,
    is_scaled,
    rewrite_bottom_up,
    strip_negation,
)
from learnbound_derivations.checker.semantics.unfolding import get_bound_variables
from learnbound_derivations.checker.strategies.citing.matching import Bindings
from learnbound_derivations.checker.strategies.citing.symmetry import has_rademacher_signs
from learnbound_derivations.parser.names import strip_fonts
from learnbound_derivations.parser.syntax import (
    NOTHING,
    Node,
    get_operands,
    make_name,
    make_node,
    make_number,
    make_relation,
)
from learnbound_derivations.parser.translation import flatten_name

ZERO, ONE = make_number(0), make_number(1)
RATE_NAMES = {"lambda", "s", "t"}
LEARNED_HYPOTHESIS_PATTERN = re.compile(r"g|[fgh]hat(_.*)?|[fh]_(S|ERM)")
COMPLEXITY_PATTERN = re.compile(r"(R|Rad)(hat)?(_.*)?")


@dataclass(frozen=True)
class RuleMatch:
    """A match of a rule's pattern. Indexing by a placeholder returns its binding, or `NOTHING`."""

    bindings: Bindings
    part: Node  # The subexpression that the theorem was matched against
    obligation: Obligation

    def __getitem__(self, placeholder: str) -> Node:
        return self.bindings.get(placeholder, NOTHING)


def get_stated_range(expression: Node, obligation: Obligation) -> dict[str, Node]:
    """Return the "low" and "high" limits that the facts of `obligation` give for a random variable in `expression`."""
    stems = {symbol.stem.removesuffix("bar") for symbol in expression.names} & set("XYZ")
    limits = {}
    for fact in (fact.statement for fact in obligation.facts if fact.is_in_scope and fact.statement.kind == "chain"):
        for subject, limit, is_left in ((fact.args[0], fact.args[2], True), (fact.args[2], fact.args[0], False)):
            if subject.kind == "name" and subject.stem in stems and fact.args[1].text[0] in "lg":
                limits["high" if (fact.args[1].text[0] == "l") == is_left else "low"] = limit
    return limits


def get_stated_width(expression: Node, obligation: Obligation) -> Node | None:
    """Return high - low for the range that `obligation` states for `expression`; None if incomplete or [0, 1]."""
    limits = get_stated_range(expression, obligation)
    if len(limits) < 2 or (limits["low"], limits["high"]) == (ZERO, ONE):
        return None
    return make_node("add", limits["high"], make_node("neg", limits["low"]))


def find_possibly_negative(obligation: Obligation) -> set[Node]:
    """Return the expressions in `obligation` that may be negative, by the facts or because they are signs or labels."""
    scoped_facts = [
        fact.statement.args for fact in obligation.facts if fact.is_in_scope and fact.statement.kind == "chain"
    ]
    nonpositive = {left for left, sign, right in scoped_facts if sign.text in ("lt", "le") and right == ZERO}
    unbounded_names = obligation.attributes.real - get_base_names(
        *(left for left, sign, _ in scoped_facts if sign.text in ("gt", "ge"))
    )
    signs = {symbol for symbol in obligation.statement.names if symbol.text in ("sigma_#", "y_#", "y")}
    scaled = (part for part in obligation.statement.walk() if part.kind == "mul" and part.args[-1].kind == "extreme")
    scales = {factor.text for part in scaled for factor in part.args} & set("abc")  # As in sup(c f) = c sup(f)
    unbounded_names |= scales - obligation.attributes.positive - get_base_names(*(left for left, _, _ in scoped_facts))
    return {make_node("ln", make_name("delta")), *nonpositive, *signs, *map(make_name, unbounded_names)}


def is_sum_deviation(deviation: Node) -> bool:
    """Return whether `deviation` is the deviation of a sum rather than of a mean."""
    terms = map(strip_negation, get_operands(deviation, "add"))
    return any(part.text == "S_#" or (part.kind == "sum" and not part.has_kind("div")) for part in terms)


def has_learned_hypothesis(expression: Node, obligation: Obligation) -> bool:
    """Return whether `expression` evaluates a hypothesis chosen from the sample, with no test data in `obligation`."""
    arguments = (arg for part in expression.walk() if part.kind == "call" for arg in part.args[1:])
    has_test_data = ProseFlag.HELD_OUT_DATA in obligation.flags or any(
        re.search("test|val", base_name) for base_name in get_base_names(expression)
    )
    return not has_test_data and any(
        LEARNED_HYPOTHESIS_PATTERN.fullmatch(strip_fonts(flatten_name(arg))) for arg in arguments if arg.kind == "name"
    )


def is_single_draw(deviation: Node) -> bool:
    """Return whether `deviation` has a term such as X_i, which is one member of the sample."""
    return any(
        term.text == "X_#" and term.args[0].text not in "Nnm"
        for term in map(strip_negation, get_operands(deviation, "add"))
    )


def is_fixed_positive_threshold(threshold: Node, obligation: Obligation) -> bool:
    """Return whether `threshold` can be assumed nonrandom and positive in `obligation`."""
    parts = [part for part in get_factors(threshold) if part.stem not in ("sigma", "y")]  # These are not signs here.
    is_random = any(part.kind == "name" and part.stem in tuple("XYZ") for part in parts)
    return threshold != ZERO and not is_random and find_possibly_negative(obligation).isdisjoint(parts)


def _is_stated_less(low: Node, high: Node, obligation: Obligation) -> bool:
    """Return whether a fact of `obligation` states `low` < `high`."""
    return any(
        fact.statement in (make_relation(low, "lt", high), make_relation(high, "gt", low)) for fact in obligation.facts
    )


def is_rademacher_complexity(expression: Node) -> bool:
    """Return whether `expression` is the Rademacher complexity of a class, such as R_n(F)."""
    is_named = expression.kind == "call" and COMPLEXITY_PATTERN.fullmatch(strip_fonts(expression.args[0].text))
    return bool(is_named) and any(strip_fonts(symbol.stem) in tuple("FGHA") for symbol in expression.args[1].names)


def has_conflicting_dimension(obligation: Obligation) -> bool:
    """Return whether the d in `obligation` differs from the d in the theorems, as it does after d_VC = d + 1."""
    bodies = [
        definition.body
        for definition in obligation.definitions
        if definition.is_in_scope and definition.head.text == "d_VC"
    ]
    return "d" in get_base_names(obligation.statement) and any(
        body.args and "d" in get_base_names(body) for body in bodies
    )


def is_claimed_for_all_sizes(obligation: Obligation) -> bool:
    """Return whether `obligation` claims a growth function bound also for sample sizes below the VC dimension."""
    related = [get_base_names(fact.statement) for fact in obligation.facts if fact.is_in_scope]
    is_compared = any(names & {"d", "d_VC"} and names & set("Nnm") for names in related)
    return obligation.flags & {ProseFlag.UNIVERSAL, ProseFlag.VAGUE_DOMAIN} == {ProseFlag.UNIVERSAL} and not is_compared


def get_stated_curvature(function: Node, obligation: Obligation) -> set[ProseFlag]:
    """Return the flags among CONVEX and CONCAVE that `obligation` states for `function`.

    The bare word in the prose suffices, unless it describes some formula.
    """
    names_by_flag = {ProseFlag.CONVEX: obligation.attributes.convex, ProseFlag.CONCAVE: obligation.attributes.concave}
    stated_flags = {flag for flag, names in names_by_flag.items() if function.text in names}
    return (
        stated_flags
        if stated_flags or ProseFlag.CURVATURE_OF_FORMULA in obligation.flags
        else names_by_flag.keys() & obligation.flags
    )


def is_concave(match: RuleMatch) -> bool:
    """Return whether the function V of `match` is stated to be concave."""
    return get_stated_curvature(match["V"], match.obligation) == {ProseFlag.CONCAVE}


def is_convex(match: RuleMatch) -> bool:
    """Return whether the function V of `match` is stated to be convex."""
    return get_stated_curvature(match["V"], match.obligation) == {ProseFlag.CONVEX}


def is_convex_combination(match: RuleMatch) -> bool:
    """Return whether V is convex and the weight alpha of `match` can be assumed to lie in [0, 1]."""
    weight = match["alpha"]
    return (
        is_convex(match)
        and weight not in find_possibly_negative(match.obligation)
        and not _is_stated_less(ONE, weight, match.obligation)
    )


def has_n_terms(match: RuleMatch) -> bool:
    """Return whether the sum in `match` has as many terms as its divisor n, or has no limits."""
    return (match["range 2"], match["range 3"]) in ((ONE, match["n"]), (NOTHING, NOTHING))


def is_convex_of_average(match: RuleMatch) -> bool:
    """Return whether V is convex and the sum in `match` has n terms."""
    return is_convex(match) and has_n_terms(match)


def is_stated_positive(match: RuleMatch) -> bool:
    """Return whether the document states that U of `match` is positive."""
    is_stated = any(
        fact.is_in_scope and fact.statement == make_relation(match["U"], "gt", ZERO) for fact in match.obligation.facts
    )
    return is_stated or match["U"].text in match.obligation.attributes.positive


def has_increasing_limits(match: RuleMatch) -> bool:
    """Return whether the lower limit of the integral in `match` can be assumed not to exceed the upper limit."""
    start, end = match.part.args[0].args[2:]
    low, high = parse_literal(start), parse_literal(end)
    return not (low and high and low.value > high.value) and not _is_stated_less(end, start, match.obligation)


def has_enough_points(match: RuleMatch) -> bool:
    """Return whether the sample size U of `match` can be assumed to be at least the VC dimension."""
    return not is_claimed_for_all_sizes(match.obligation) and not _is_stated_less(
        match["U"], match.bindings.get("d", match["V"]), match.obligation
    )


def has_valid_threshold(match: RuleMatch) -> bool:
    """Return whether the threshold V of `match` can be assumed nonrandom and positive."""
    return is_fixed_positive_threshold(match["V"], match.obligation)


def has_relative_threshold(match: RuleMatch) -> bool:
    """Return whether the threshold of `match` is a multiple of the mean W, and at most 2W for the form with a 3."""
    is_in_range = not _is_stated_less(ONE, match["V"], match.obligation) or not match.obligation.right.has_subtree(
        make_number(3)
    )
    return (
        has_valid_threshold(match)
        and is_in_range
        and not match["V"].has_kind("neg")
        and match["W"].text not in ("N", "n", "m")
    )


def is_nonnegative(match: RuleMatch) -> bool:
    """Return whether U of `match` can be assumed nonnegative, and its threshold V is valid."""
    value, low = match["U"], get_stated_range(match["U"], match.obligation).get("low")
    if not has_valid_threshold(match) or any(
        factor.kind in ("ln", "log", "sin", "cos") for factor in get_factors(value)
    ):
        return False
    if value.kind in NONNEGATIVE_KINDS or (
        value.kind == "pow" and (value.args[1].text in ("2", "4") or value.args[0].kind in NONNEGATIVE_KINDS)
    ):
        return True
    if get_base_names(value) & _get_zero_mean_names(match.obligation):
        return False
    is_signed = (
        low.has_kind("neg")
        if low
        else match.obligation.flags & {ProseFlag.SIGNED_VARIABLE, ProseFlag.GAUSSIAN}
        or get_base_names(value) & match.obligation.attributes.real
    )
    return not is_signed and not any(
        term.has_kind("neg") for term in expand_summands(value) if term.kind not in NONNEGATIVE_KINDS
    )


def _get_zero_mean_names(obligation: Obligation) -> set[str]:
    return get_base_names(
        *(fact.head for fact in obligation.facts if fact.head.kind == "expectation" and fact.body == ZERO)
    )


def is_stated_nonnegative(match: RuleMatch) -> bool:
    """Return whether U of `match` is an absolute value or a norm, or is stated to be nonnegative."""
    stated = {fact.statement for fact in match.obligation.facts if fact.is_in_scope}
    return (
        match["U"].kind in NONNEGATIVE_KINDS
        or is_stated_positive(match)
        or make_relation(match["U"], "ge", ZERO) in stated
    )


def has_nonnegative_power(match: RuleMatch) -> bool:
    """Return whether both U and the exponent p of `match` can be assumed nonnegative."""
    return is_nonnegative(match) and match["p"] not in find_possibly_negative(match.obligation)


def has_valid_rate(match: RuleMatch) -> bool:
    """Return whether lambda of `match` can be assumed nonnegative and does not occur in the matched expression."""
    return not match.part.has_subtree(match["lambda"]) and match["lambda"] not in find_possibly_negative(
        match.obligation
    )


def _has_valid_width(match: RuleMatch) -> bool:
    """Return whether W of `match` is a symbolic width, or equals the stated or default width of the range."""
    width = match["W"]
    is_general = (
        is_difference(width) and all(strip_negation(p).kind == "name" for p in width.args)
    ) or width.stem == "c"
    default_width = (
        make_number(2)
        if ProseFlag.RADEMACHER in match.obligation.flags
        else None
        if ProseFlag.GAUSSIAN in match.obligation.flags
        else ONE
    )
    return is_general or width == (get_stated_width(match.part, match.obligation) or default_width)


def _is_centred_average(deviation: Node) -> bool:
    """Return whether `deviation` is an average minus its mean, with no constant factor on either."""
    operand = deviation.args[0] if deviation.kind == "abs" else deviation
    is_centred = any(map(is_difference, get_factors(operand, through=("sum",))))
    return (
        is_centred
        and len(expand_summands(operand)) == 2
        and not is_scaled(operand)
        and not deviation.has_kind("extreme")
    )


def _is_hoeffding_deviation(match: RuleMatch) -> bool:
    """Return whether U, the threshold V and the width W of `match` fit Hoeffding's inequality."""
    deviation = match["U"]
    return (
        _is_centred_average(deviation)
        and _has_valid_width(match)
        and has_valid_threshold(match)
        and not (has_learned_hypothesis(deviation, match.obligation) or is_single_draw(deviation))
    )


def is_hoeffding_mean(match: RuleMatch) -> bool:
    """Return whether Hoeffding's inequality applies to U of `match` as the signed deviation of a mean."""
    return _is_hoeffding_deviation(match) and match["U"].kind != "abs" and not is_sum_deviation(match["U"])


def is_hoeffding_sum(match: RuleMatch) -> bool:
    """Return whether Hoeffding's inequality applies to U of `match` as the deviation of a sum."""
    return _is_hoeffding_deviation(match) and is_sum_deviation(match["U"])


def is_bounded_with_zero_mean(match: RuleMatch) -> bool:
    """Return whether U of `match` is bounded and has a zero mean, which is omitted too often to be assumed."""
    is_stated = match.obligation.flags & {ProseFlag.SIGNED_VARIABLE, ProseFlag.ASSUME_ZERO_MEAN} or get_base_names(
        match["U"]
    ) <= _get_zero_mean_names(match.obligation)
    is_explicitly_centred = is_difference(match["U"]) and (
        match["U"].has_kind("expectation") or get_base_names(match["U"]) & {"mu", "mu_#", "p"}
    )
    return is_bounded_variable(match) and bool(is_stated or is_explicitly_centred)


def is_bounded_variable(match: RuleMatch) -> bool:
    """Return whether U of `match` is a single variable with a range of width W, and V is a rate parameter."""
    value = match["U"]
    is_variable = (value.kind in ("name", "call") or is_difference(value)) and not value.has_kind("sum", "extreme")
    is_scale = bool(get_base_names(match["V"]) & RATE_NAMES) and get_base_names(match["V"]) <= {*RATE_NAMES, *"Nnm"}
    return is_variable and is_scale and "sigma_#" not in get_base_names(value) and _has_valid_width(match)


def is_average_over_signs_only(match: RuleMatch) -> bool:
    """Return whether sigma of `match` is a Rademacher sign whose coefficient U is not averaged with it."""
    subscript = match["mean 1"]
    is_fixed = all(v.stem == "sigma" for v in get_bound_variables(match.part)) if subscript != NOTHING else None
    is_fixed = is_fixed or not any(symbol.stem in tuple("XYZ") for symbol in match["U"].names)
    is_sign = (
        has_rademacher_signs(match.obligation) or match.part.has_kind("exp")
    ) and ProseFlag.GAUSSIAN not in match.obligation.flags
    is_sign = is_sign and match["range 1"] in (NOTHING, *match["sigma"].args)
    return (
        is_sign
        and is_fixed
        and "sigma_#" not in get_base_names(match["U"])
        and not match["U"].has_kind("sum", "extreme")
    )


def is_expected_complexity_bound(match: RuleMatch) -> bool:
    """Return whether `match` bounds a deviation U by the expected, not the empirical, Rademacher complexity W."""
    is_expected = is_rademacher_complexity(match["W"]) and re.fullmatch(
        r"R(ad)?(_[Nnm])?", strip_fonts(flatten_name(match["W"].args[0]))
    )
    return (
        bool(is_expected)
        and _is_centred_average(match["U"])
        and match["U"].has_kind("div") == match["U"].has_kind("sum")
    )


def is_ghost_sample_deviation(match: RuleMatch) -> bool:
    """Return whether W of `match` is the deviation U with the error on a ghost sample in place of the true error."""
    deviations = match["U"], match["W"]
    is_primed = [any("'" in symbol.text for symbol in deviation.names) for deviation in deviations]
    operand = match["W"].args[0] if match["W"].kind == "abs" else match["W"]
    has_two_terms = len(set(map(strip_negation, expand_summands(operand)))) == 2 and not operand.has_kind("pow")
    return (
        is_primed == [False, True]
        and has_two_terms
        and deviations[0].kind == deviations[1].kind
        and all(map(_is_centred_average, deviations))
    )


def has_two_factors(match: RuleMatch) -> bool:
    """Return whether neither U nor V of `match` is itself a product."""
    return "mul" not in (match["U"].kind, match["V"].kind)


def has_no_negation(match: RuleMatch) -> bool:
    """Return whether the expression of `match` contains no minus sign."""
    return not match.part.has_kind("neg")


def is_not_determinant(match: RuleMatch) -> bool:
    """Return whether the bars in `match` are a norm or an absolute value, not the determinant of a matrix."""
    return match.part.kind == "norm" or not any(
        f[0].isupper() for f in get_base_names(match.part) & match.obligation.attributes.arrays
    )


def is_at_least_minus_one(match: RuleMatch) -> bool:
    """Return whether U >= -1 and V >= 0 can be assumed for (1 + U)^V in `match`."""
    is_small = (
        not match["U"].has_kind("neg") or not get_base_names(match["U"]) & set("xyzat") or match["U"].has_kind("call")
    )
    is_count = match["U"].kind == "neg" and get_base_names(match["U"]) <= set("Nnmk") and not match["U"].has_kind("div")
    return is_small and not is_count and not match["V"].has_kind("neg")


def is_over_independent_sample(match: RuleMatch) -> bool:
    """Return whether the sum or product in `match` ranges over the members of an independent sample."""
    index, term = match["range 1"], make_node("mul", match["U"], match["V"])
    names = rewrite_bottom_up(term, _replace_expectation_with_one).names
    random_symbols = [
        symbol for symbol in names if symbol.stem[0] in "XYZ" or symbol.text in match.obligation.attributes.random
    ]
    is_per_member = index == NOTHING or (
        term.has_subtree(index) and all(symbol.args == (index,) for symbol in random_symbols)
    )
    return (
        ProseFlag.INDEPENDENT_SAMPLE in match.obligation.flags
        and is_per_member
        and not term.has_kind("sum")
        and "S_#" not in get_base_names(term)
    )


def _replace_expectation_with_one(part: Node) -> Node:
    return ONE if part.kind == "expectation" else part


def is_conditioned_on_variable(match: RuleMatch) -> bool:
    """Return whether the condition V of `match` is a random variable rather than an event."""
    return not match["V"].has_kind("chain") and match["V"].text not in ("A", "B", *match.obligation.attributes.events)


def is_partition(match: RuleMatch) -> bool:
    """Return whether the events V of `match`, indexed by the sum, can be assumed to partition the sample space."""
    is_tail = match["V"].kind == "chain" and match["V"].args[1].text[0] in "lg" and not match["V"].has_kind("call")
    return not is_tail and match["V"].has_subtree(match["range 1"]) and not match["U"].has_subtree(match["range 1"])
