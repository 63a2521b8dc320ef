"""Rewrites sums and integrals as expectations, by definition or by a standard formula."""

from collections.abc import Iterator
from dataclasses import replace

from learnbound_derivations.checker.model.obligation import Fact, Obligation
from learnbound_derivations.checker.model.roles import get_base_names
from learnbound_derivations.checker.prose.flags import ProseFlag
from learnbound_derivations.checker.semantics.distributions import UNIFORM_INPUT_RANGE
from learnbound_derivations.checker.semantics.polarity import get_factors
from learnbound_derivations.expressions.terms import RANGE_BINDERS
from learnbound_derivations.parser.names import add_script
from learnbound_derivations.parser.syntax import NOTHING, Node, make_name, make_node, make_number, make_relation

ONE, INFINITY = make_number(1), Node("infinity")
UNIT_INTERVAL = make_node("list", make_number(0), ONE)
FULL_RANGES = ((NOTHING, NOTHING), (make_node("neg", INFINITY), INFINITY))


def rewrite_as_expectation(expression: Node, obligation: Obligation) -> Node:
    """Return `expression` as E[g(X)] if it sums g(x) P(X = x) or integrates g(x) f_X(x); otherwise unchanged.

    The rewrite applies only if `obligation` already has an expectation in X.
    """
    if expression.kind not in ("sum", "integral") or expression.args[1].text not in tuple("xyz"):
        return expression
    body, x, *limits = expression.args
    variable = make_name(x.text.upper())
    means = [
        part
        for part in obligation.statement.walk()
        if part.kind == "expectation" and part.args[0].has_subtree(variable)
    ]
    weights = [factor for factor in get_factors(body) if _is_probability_weight(factor, expression, variable)]
    if len(weights) != 1 or not means or tuple(limits) not in FULL_RANGES or body.walk().count(weights[0]) > 1:
        return expression
    rest = body.replace_subtrees({weights[0]: ONE})
    is_simple = means[0].args[1] == NOTHING and not (
        rest.has_kind("probability", *RANGE_BINDERS) or get_base_names(rest) & set("XYZ")
    )
    return make_node("expectation", rest.replace_subtrees({x: variable}), NOTHING) if is_simple else expression


def _is_probability_weight(factor: Node, expression: Node, variable: Node) -> bool:
    """Return whether `factor` is the mass or density of `variable` at the bound variable of `expression`."""
    x = expression.args[1]
    if factor.kind == "probability":
        return expression.kind == "sum" and factor.args[0] == make_relation(variable, "eq", x)
    return factor in (make_node("call", add_script(make_name(symbol), "_", variable), x) for symbol in "fp")


def swap_series_and_expectation(series: Node) -> Node:
    """Return an infinite `series` of multiples of expectations as the expectation of the series, if possible."""
    means = [part for part in series.walk() if part.kind == "expectation"]
    if (
        series.kind != "sum"
        or series.args[3] != INFINITY
        or len(means) != 1
        or means[0] not in get_factors(series.args[0])
    ):
        return series
    body, subscript = means[0].args
    outside = series.replace_subtrees({means[0]: ONE})
    is_fixed = get_base_names(outside) - get_base_names(series.args[1]) <= {"lambda", "s", "t", "theta"}
    return make_node("expectation", series.replace_subtrees({means[0]: body}), subscript) if is_fixed else series


def assume_uniform_input(obligation: Obligation) -> Iterator[Obligation]:
    """Yield `obligation` with x uniform on an out-of-scope stated interval, or else on the range of its integrals."""
    if not obligation.statement.has_kind("expectation") or ProseFlag.GAUSSIAN in obligation.flags:
        return
    distributions = [definition for definition in obligation.definitions if definition.head == UNIFORM_INPUT_RANGE]
    ranges = {make_node("list", *part.args[2:]) for part in obligation.statement.walk() if part.kind == "integral"}
    if not distributions and len(ranges) == 1:
        # Over [0, 1], no factor before the integral shows that the density is constant.
        finite = (
            limits
            for limits in ranges - {UNIT_INTERVAL}
            if not (limits.names or limits.has_kind("infinity", "nothing"))
        )
        distributions = [
            Fact(make_relation(UNIFORM_INPUT_RANGE, "eq", limits), "its limits", is_in_scope=False) for limits in finite
        ]
    for distribution in (distribution for distribution in distributions if not distribution.is_in_scope):
        yield replace(obligation, definitions=(replace(distribution, is_in_scope=True), *obligation.definitions))
