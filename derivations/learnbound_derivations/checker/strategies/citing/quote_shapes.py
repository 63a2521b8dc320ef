"""Recognises a step with the shape of a standard bound: a tail, an error bar, a sample size or a growth function."""

import re
from dataclasses import dataclass, replace

from learnbound_derivations.checker.goals.goal import Goal
from learnbound_derivations.checker.model.roles import get_base_names
from learnbound_derivations.checker.semantics.polarity import (
    get_factors,
    get_signed_terms,
    is_difference,
    is_scaled,
    negate_tree,
    strip_negation,
)
from learnbound_derivations.checker.strategies.citing.accepted_forms import get_parameter_role
from learnbound_derivations.checker.strategies.citing.events import normalize_notation
from learnbound_derivations.checker.strategies.citing.hypotheses import is_rademacher_complexity
from learnbound_derivations.checker.strategies.citing.symmetry import is_sigma_symbol
from learnbound_derivations.parser.names import GROWTH_FUNCTION_NAME, strip_fonts
from learnbound_derivations.parser.syntax import (
    NOTHING,
    Node,
    get_operands,
    join_operands,
    make_name,
    make_node,
    make_number,
)

ERROR_NAME_PATTERN = re.compile(
    r"E_(in|out|test|val).*|[RL](hat)?(_.*)?|nu|mu|err.*|Err.*|epsilonhat|.*bar(_.*)?|.*hat(_.*)?"
)
ONE, DELTA = make_number(1), make_name("delta")


@dataclass(frozen=True)
class Quote:
    """The parts of a step that has the shape of a standard bound."""

    shape: str  # See `accepted_forms.Form`.
    bound: Node
    threshold: Node | None = None
    is_two_sided: bool = False
    is_reversed: bool = False
    is_recognised: bool = False  # The step bounds the same quantity as the theorem.
    quantity: Node = NOTHING  # The bounded deviation, or the added complexity


def extract_quote(goal: Goal) -> Quote | None:
    """Return the bound that the inequality `goal` quotes, or None if it has no standard shape."""
    if goal.sign not in ("le", "lt", "ge", "gt"):
        return None
    sides = (goal.left, goal.right) if goal.sign[0] == "l" else (goal.right, goal.left)
    lower_side, upper_side = map(normalize_notation, sides)
    quote = (
        _match_probability_bound(lower_side, upper_side)
        if lower_side.has_kind("probability") or upper_side.has_kind("probability")
        else _match_deterministic_bound(lower_side, upper_side)
    )
    if quote and quote.shape == "growth" and goal.sign[1] != "e":
        return None
    if quote and (order := _extract_order(quote.bound)):
        return replace(quote, shape=f"{quote.shape} order", bound=order)
    return quote


def _extract_order(bound: Node) -> Node | None:
    """Return the argument if `bound` is O(...), or `bound` without its unspecified constant C; otherwise None."""
    if bound.kind == "call" and re.fullmatch("O(tilde)?", strip_fonts(bound.args[0].text)):
        return bound.args[1]
    first = get_factors(bound)[0]
    return bound.replace_subtrees({first: ONE}) if first.kind == "name" and first.stem == "C" else None


def _match_deterministic_bound(lower_side: Node, upper_side: Node) -> Quote | None:
    """Return the quote for `lower_side` <= `upper_side`, where neither is a probability, or None."""
    if (
        lower_side.kind == "call"
        and lower_side.args[2:] == (DELTA,)
        and get_base_names(lower_side.args[1]) == {"epsilon"}
    ):
        return Quote("sample", upper_side.args[0] if upper_side.kind == "ceiling" else upper_side, lower_side.args[1])
    if (
        lower_side.kind == "call"
        and lower_side.args[0].text in (GROWTH_FUNCTION_NAME, "B")
        and lower_side.args[1].kind == "name"
    ):
        return Quote(
            "growth", upper_side, lower_side.args[1], is_recognised=lower_side.args[0].text == GROWTH_FUNCTION_NAME
        )
    if upper_side.kind == "name" and upper_side.stem in ("N", "n", "m") and {"delta"} < get_base_names(lower_side):
        return Quote("sample", lower_side)
    if lower_side.kind == "name" and lower_side.text in ("epsilon", "Omega") and "delta" in get_base_names(upper_side):
        return Quote("deviation", upper_side, is_two_sided=True)
    *scale, mean = get_factors(lower_side)
    if mean.kind == "expectation" and mean.args[0].text == "sup" and set(scale) <= {ONE}:
        body = mean.args[0].args[2]
        is_signed = any(is_sigma_symbol(symbol) and not symbol.has_kind("number") for symbol in body.names)
        is_complexity_mean = is_signed and not (body.has_kind("abs", "pow", "product") or is_scaled(body))
        return Quote("complexity", upper_side, quantity=lower_side) if is_complexity_mean else None
    if _is_risk(lower_side) and "delta" in get_base_names(upper_side) and not upper_side.has_kind("call", "sqrt"):
        return Quote("risk", upper_side)
    return (
        Quote("complexity", upper_side)
        if is_rademacher_complexity(lower_side)
        else _match_deviation_bound(lower_side, upper_side)
    )


def _match_probability_bound(lower_side: Node, upper_side: Node) -> Quote | None:
    """Return the quote if `lower_side` <= `upper_side` rearranges to P[event] <= bound or its reverse; else None."""
    terms = [*get_signed_terms(upper_side), *get_signed_terms(negate_tree(lower_side))]
    probabilities = [term for term in terms if strip_negation(term).kind == "probability"]
    rest = [term for term in terms if term not in probabilities and strip_negation(term) != ONE]
    if len(probabilities) != 1 or not rest:
        return None
    event = strip_negation(probabilities[0]).args[0]
    if probabilities[0].kind == "neg" and terms.count(ONE) == terms.count(negate_tree(ONE)):
        return _match_tail_bound(event, join_operands("add", rest))
    quote = _match_tail_bound(event, strip_negation(rest[0])) if len(rest) == 1 else None
    return replace(quote, is_reversed=True) if quote else None


def _match_tail_bound(event: Node, bound: Node) -> Quote | None:
    """Return the quote for P[`event`] <= `bound`, or None if `event` is not a recognised tail."""
    if event.kind != "chain" or event.args[1].text[0] != "g":
        return None
    deviation, _, threshold = event.args
    if bound == DELTA and threshold.has_subtree(DELTA):
        return _match_deterministic_bound(deviation, threshold)
    if deviation.kind == "mul" and deviation.args[0].kind == "number":
        deviation, threshold = join_operands("mul", deviation.args[1:]), make_node("div", threshold, deviation.args[0])
    is_uncounted = deviation.has_kind("extreme") and not _has_class_size(bound)
    while deviation.text == "sup":
        deviation = deviation.args[2]
    if is_uncounted:
        operand = deviation.args[0] if deviation.kind == "abs" else deviation
        return (
            Quote("uncounted", bound) if _is_error_difference(operand) and not bound.has_kind("call", "sum") else None
        )
    if deviation.kind == "indicator":  # Some hypothesis has a high risk but no error on the sample.
        cases = {
            case.args[1].text[0]: case.args for case in get_operands(deviation.args[0], "and") if case.kind == "chain"
        }
        is_consistent = cases.keys() == {"g", "e"} and cases["e"][2] == make_number(0) and _is_risk(cases["g"][0])
        return Quote("failure", bound, cases["g"][2]) if is_consistent else None
    if _is_risk(deviation) and _has_class_size(bound):
        return Quote("failure", bound, threshold)
    operand = deviation.args[0] if deviation.kind == "abs" else deviation
    if is_scaled(operand) or (operand.kind == "add" and len({part.kind == "neg" for part in operand.args}) < 2):
        return None
    is_simple_threshold = len(threshold.names) == 1 and not threshold.has_kind("pow", "sqrt", "add", "ln")
    is_error_difference = _is_error_difference(operand)
    is_centred = operand.kind == "add" or any(p.kind == "sum" and is_difference(p.args[0]) for p in operand.walk())
    shape, is_two_sided = "tail" if is_centred else "loose tail", deviation.kind == "abs"
    return Quote(
        shape,
        bound,
        threshold,
        is_two_sided,
        is_recognised=is_simple_threshold and is_error_difference and is_two_sided,
        quantity=operand,
    )


def _is_error_difference(expression: Node) -> bool:
    """Return whether each term of the sum `expression` is named like an error or a mean, as in E_in - E_out."""
    return expression.kind == "add" and all(
        ERROR_NAME_PATTERN.fullmatch(_get_head_name(part)) for part in expression.args
    )


def _is_risk(expression: Node) -> bool:
    """Return whether `expression` is a call that is named like a risk, such as R(h) or L_D(h)."""
    return expression.kind == "call" and bool(re.fullmatch(r"[RLE](_.*)?|err.*", _get_head_name(expression)))


def _has_class_size(bound: Node) -> bool:
    """Return whether `bound` has a cardinality, a growth function or a VC dimension."""
    return any(
        part.kind == "abs" or part.text == GROWTH_FUNCTION_NAME or get_parameter_role(part.text) in ("M", "d")
        for part in bound.walk()
    )


def _get_head_name(expression: Node) -> str:
    """Return the name at the head of `expression`, under negations, calls and infima, or ""."""
    while expression.kind in ("neg", "call") or expression.text == "inf":
        expression = expression.args[2 if expression.kind == "extreme" else 0]
    return strip_fonts(expression.text) if expression.kind == "name" else ""


def _is_error_term(term: Node) -> bool:
    """Return whether `term` is a risk or an average, as opposed to a part of the error bar."""
    *scale, last = get_factors(term)
    is_average = last.kind == "expectation" or (
        last.kind == "sum" and term.has_kind("div") and not term.has_kind("sqrt")
    )
    is_named = (
        _get_head_name(term)
        and (term.has_kind("call") or ERROR_NAME_PATTERN.fullmatch(_get_head_name(term)))
        and not _extract_order(term)
    )
    return bool(is_named) or (is_average and set(scale) <= {ONE})


def _match_deviation_bound(lower_side: Node, upper_side: Node) -> Quote | None:
    """Return the quote if `lower_side` <= `upper_side` rearranges to E_out <= E_in + bound; otherwise None."""
    is_uniform = lower_side.kind == "extreme"
    while lower_side.text == "sup":
        lower_side = lower_side.args[2]
    is_two_sided = lower_side.kind == "abs"
    terms = [
        *get_signed_terms(upper_side),
        *get_signed_terms(negate_tree(lower_side.args[0] if is_two_sided else lower_side)),
    ]
    complexities = [
        term
        for term in terms
        if is_rademacher_complexity(term.args[-1] if term.args[:-1] == (make_number(2),) else term)
    ]
    errors = [term for term in terms if term not in complexities and _is_error_term(term)]
    rest = [term for term in terms if term not in (*errors, *complexities)]
    if len(errors) != 2 or sum(term.kind == "neg" for term in errors) != 1 or not rest or len(complexities) > 1:
        return None
    bound = join_operands("add", rest)
    if complexities:
        return Quote("rademacher", bound, is_two_sided=is_two_sided, quantity=complexities[0])
    if is_uniform and not _has_class_size(bound):
        return None
    is_full = "delta" in get_base_names(bound) or any(
        p.kind == "pow" and "d_VC" in get_base_names(p.args[1]) for p in bound.walk()
    )
    is_recognised = (
        is_full and bound.has_kind("ln") and all(ERROR_NAME_PATTERN.fullmatch(_get_head_name(part)) for part in errors)
    )
    return Quote("deviation", bound, None, is_two_sided, is_recognised=is_recognised, quantity=lower_side)
