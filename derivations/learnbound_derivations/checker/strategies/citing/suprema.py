"""Rewrite rules for suprema and infima, for which the kernel has no term."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from learnbound_derivations.checker.model.obligation import Fact, Obligation
from learnbound_derivations.checker.model.roles import get_base_names
from learnbound_derivations.checker.semantics.polarity import (
    MonotoneSite,
    expand_summands,
    get_factors,
    get_signed_terms,
    is_free,
    negate_tree,
    rewrite_bottom_up,
    strip_negation,
)
from learnbound_derivations.checker.semantics.unfolding import get_bound_variables
from learnbound_derivations.parser.names import strip_fonts
from learnbound_derivations.parser.syntax import (
    NOTHING,
    Node,
    get_operands,
    join_operands,
    make_node,
    make_number,
    make_other_node,
)

NONRANDOM_NAMES = frozenset(("N", "n", "m", "B", "L", "c", "lambda"))


def is_extremum(expression: Node) -> bool:
    """Return whether `expression` is a supremum or an infimum."""
    return expression.kind == "extreme" and expression.text in ("sup", "inf")


def unify_extremum_range(part: Node, statement: Node) -> Node:
    """Return the extremum `part` with the one range that `statement` gives its variable; otherwise unchanged.

    An author who has named the class once may omit it the next time, or set it in another font.
    """
    if not is_extremum(part) or len(get_bound_variables(part)) != 1:
        return part
    same_variable_extrema = (
        candidate
        for candidate in statement.walk()
        if is_extremum(candidate) and get_bound_variables(candidate) == get_bound_variables(part)
    )
    ranges = {
        _format_without_fonts(*candidate.args[:2]): candidate.args[:2]
        for candidate in same_variable_extrema
        if candidate.args[1].kind != "name"
    }
    if len(ranges) != 1:
        return part
    above, below = ranges.popitem()[1]
    is_class = below.kind == "chain" and below.args[1].text in ("in", "eq") and len(below.args[2].args) < 2
    return make_node("extreme", above, below, part.args[2], text=part.text) if is_class else part


def has_same_range(summation: Node, extremum: Node) -> bool:
    """Return whether `summation` ranges over the same values as `extremum`.

    A class may be enumerated by an index, and a range may be omitted.
    """
    (above, below, _), (low, high) = extremum.args, summation.args[2:]
    first, *listed = get_operands(below, "list")
    if low == NOTHING or first.kind != "chain":
        return True
    if first.args[1].text == "eq":
        return (low, high) == (first.args[2], listed[-1] if listed else above)
    is_full_range = (
        _format_without_fonts(low) == _format_without_fonts(first.args[2]) if high == NOTHING else low == make_number(1)
    )
    return first.args[1].text == "in" and is_full_range and not high.has_kind("neg")


def _format_without_fonts(*nodes: Node) -> str:
    return " ".join(strip_fonts(part.text) or part.kind for expression in nodes for part in expression.walk())


def factor_out_constants(part: Node) -> Node:
    """Return `part`, if it is an extremum, with the terms and divisors that are free of its variable moved outside."""
    if not is_extremum(part):
        return part
    bound_names = get_base_names(*get_bound_variables(part))
    terms = expand_summands(part.args[2])
    dependent_terms = [term for term in terms if get_base_names(term) & bound_names]
    constant_terms = [term for term in terms if term not in dependent_terms]
    if not dependent_terms or any(_may_depend_implicitly(term, bound_names) for term in constant_terms):
        return part
    divisors: list[Node] = []
    body = _remove_divisors(
        join_operands("add", dependent_terms) if constant_terms else part.args[2], bound_names, divisors
    )
    extremum = make_node("extreme", *part.args[:2], body, text=part.text)
    return join_operands(
        "add", [make_node("div", extremum, join_operands("mul", divisors)) if divisors else extremum, *constant_terms]
    )


def _remove_divisors(term: Node, bound_names: set[str], divisors: list[Node]) -> Node:
    """Return `term` without its divisors that are numbers, or sizes not in `bound_names`.

    Those divisors are positive, and are appended to `divisors`.
    """
    if (
        term.kind == "div"
        and get_base_names(term.args[1]) <= {"N", "n", "m"} - bound_names
        and not term.args[1].has_kind("neg", "ln")
    ):
        divisors.append(term.args[1])
        return _remove_divisors(term.args[0], bound_names, divisors)
    if term.kind == "sum":
        return make_node(
            "sum", _remove_divisors(term.args[0], bound_names | get_base_names(term.args[1]), divisors), *term.args[1:]
        )
    return (
        term.map_args(lambda arg: _remove_divisors(arg, bound_names, divisors)) if term.kind in ("mul", "neg") else term
    )


def _may_depend_implicitly(expression: Node, bound_names: set[str]) -> bool:
    """Return whether `expression` may depend on `bound_names` implicitly, as a prediction depends on the weights."""
    is_explicit = expression.kind == "call" and get_base_names(expression) & bound_names
    return not is_explicit and (
        expression.stem.endswith("hat") or any(_may_depend_implicitly(a, bound_names) for a in expression.args)
    )


def split_supremum(part: Node) -> Node:
    """Return the sum of the suprema of the terms if `part` is the supremum of a sum; otherwise `part`."""
    terms = expand_summands(part.args[2]) if is_extremum(part) and part.text == "sup" else []
    return (
        make_node("add", *(make_node("extreme", *part.args[:2], term, text="sup") for term in terms))
        if terms[1:]
        else part
    )


def evaluate_at_vertex(part: Node) -> Iterator[Node]:
    """Yield the body of the infimum `part` at x = b/(2a), if it has the terms a x^2 - b x, possibly as exponents."""
    limit = tuple(arg.text.rstrip("et") for arg in part.args[1].args[1:]) if part.text == "inf" else None
    for variable in get_bound_variables(part) if limit in ((), ("g", "0")) else ():
        exponents = [candidate.args[0] for candidate in part.walk() if candidate.kind == "exp"] or [part.args[2]]
        terms = [term for exponent in exponents for term in get_signed_terms(exponent) if term.has_subtree(variable)]
        if variable.text not in "Nnmk" and sorted(term.kind == "neg" for term in terms) == [False, True]:
            a, b = (
                strip_negation(t).replace_subtrees({variable: make_number(1)})
                for t in sorted(terms, key=lambda t: t.kind == "neg")
            )
            yield part.args[2].replace_subtrees({variable: make_node("div", b, make_node("mul", make_number(2), a))})


def find_extremum_bounds(monotone_sites: Sequence[MonotoneSite]) -> dict[Node, Node]:
    """Map each increasing part in `monotone_sites` to a decreasing part that bounds it above.

    Either the first is a value of the second, a supremum, or the second is a value of the first, an infimum.
    """
    increasing_parts, decreasing_parts = (
        [site.subtree for site in monotone_sites if site.is_increasing == is_increasing]
        for is_increasing in (True, False)
    )
    return {
        low: high for low in increasing_parts for high in decreasing_parts
        if (high.text == "sup" and _is_value_of_extremum(high, low, increasing_parts))
        or (low.text == "inf" and _is_value_of_extremum(low, high, decreasing_parts))
    }  # fmt: skip


def _is_value_of_extremum(extremum: Node, value: Node, surrounding_parts: Sequence[Node]) -> bool:
    """Return whether `value` is the body of `extremum` at some point.

    The point is assumed to be in range, unless one of `surrounding_parts` binds it over a different range.
    """
    body, variables = extremum.args[2], get_bound_variables(extremum)
    ranged = [
        part for part in surrounding_parts if is_extremum(part) and part.args[1].args[1:] != extremum.args[1].args[1:]
    ]
    ranged += [part for part in surrounding_parts if part.kind == "sum" and not has_same_range(part, extremum)]
    excluded_variables = {variable for part in ranged for variable in get_bound_variables(part)}
    excluded_variables |= set(extremum.args[1].names) - set(variables)
    if any(
        is_extremum(part) and get_bound_variables(part) == variables
        for part in surrounding_parts
        if part.has_subtree(value)
    ):
        return False
    values = (
        body.replace_subtrees({variable: point})
        for variable in variables[:1]
        for point in set(value.names) - excluded_variables
    )
    return any(
        value == candidate or (candidate.kind == "abs" and _is_bounded_by_abs(value, candidate.args[0]))
        for candidate in values
    )


def _is_bounded_by_abs(value: Node, operand: Node) -> bool:
    """Return whether `value` is `operand`, its negation, or the absolute value of either."""
    return any(value in (signed, make_node("abs", signed)) for signed in (operand, negate_tree(operand)))


def instantiate_at_optimum(obligation: Obligation, monotone_sites: Sequence[MonotoneSite]) -> Iterator[Obligation]:
    """Yield `obligation` with each extremum in `monotone_sites` evaluated at the point where one of them is attained.

    At that point, every other extremum over the same range is bounded by the value of its body.
    """
    extremum_sites = [site for site in monotone_sites if is_extremum(site.subtree)]
    others = [site.subtree for site in extremum_sites if site.is_increasing != (site.subtree.text == "sup")]
    outside = get_base_names(obligation.statement.replace_subtrees({site.subtree: NOTHING for site in extremum_sites}))
    for chosen in (
        site.subtree
        for site in extremum_sites
        if site.is_increasing == (site.subtree.text == "sup") and not site.is_bound
    ):
        variables, (_, scope, body) = get_bound_variables(chosen), chosen.args
        if (
            chosen in others
            or any(is_free(variable, obligation.statement) for variable in variables)
            or (not any(map(body.has_subtree, variables)) and get_base_names(body) & outside)
            or _may_depend_implicitly(body, get_base_names(*variables))
        ):
            continue
        renamed = {
            extremum: extremum.replace_subtrees(dict(zip(get_bound_variables(extremum), variables, strict=False)))
            for extremum in others
        }
        is_named = scope.kind != "name"
        values = {
            extremum: same.args[2] for extremum, same in renamed.items()
            if same.args[:2] == chosen.args[:2] and (is_named or extremum == same)
        } | {chosen: body}  # fmt: skip
        if not values.keys() >= set(others):
            continue
        is_limit = scope.kind == "chain" and len(scope.args) == 3 and scope.args[1].text[0] in "lg"
        kept_facts = (fact for fact in obligation.facts if not any(map(fact.statement.has_subtree, variables)))
        facts = (*kept_facts, Fact(scope, "its range")) if is_limit else tuple(kept_facts)
        is_signed = scope.kind == "chain" and not is_limit and strip_fonts(scope.args[-1].text) == "R"
        attributes = (
            replace(obligation.attributes, real=obligation.attributes.real | get_base_names(*variables))
            if is_signed
            else obligation.attributes
        )
        left, right = obligation.left.replace_subtrees(values), obligation.right.replace_subtrees(values)
        yield replace(obligation, left=left, right=right, chain=(), facts=facts, attributes=attributes)


def reduce_to_pointwise(obligation: Obligation) -> Iterator[Obligation]:
    """Yield `obligation` without its outer expectations: what holds for each outcome holds on average.

    An inner expectation is then treated as an opaque number.
    """
    terms = [*expand_summands(obligation.left), *expand_summands(obligation.right)]
    means = [factor for term in terms for factor in get_factors(term) if factor.kind == "expectation"]
    bodies = {mean: rewrite_bottom_up(mean.args[0], _make_average_opaque) for mean in means}
    rest = [term.replace_subtrees(dict.fromkeys(means, NOTHING)) for term in terms]
    is_linear = all(list(term.walk()).count(NOTHING) == get_factors(term).count(NOTHING) <= 1 for term in rest)
    is_fixed = get_base_names(*rest) & get_base_names(*means) <= NONRANDOM_NAMES
    if (
        is_linear
        and is_fixed
        and len({mean.args[1] for mean in means}) == 1
        and any(m.has_kind("extreme") for m in means)
    ):
        attributes = replace(
            obligation.attributes, random=obligation.attributes.random | get_base_names(*means) - NONRANDOM_NAMES
        )
        left, right = (
            join_operands("add", get_operands(side.replace_subtrees(bodies), "add"))
            for side in (obligation.left, obligation.right)
        )
        yield replace(obligation, left=left, right=right, chain=(), facts=(), attributes=attributes)


def _make_average_opaque(part: Node) -> Node:
    return (
        make_other_node(f"{part.kind} # #", *part.args)
        if part.kind in ("expectation", "variance", "probability")
        else part
    )
