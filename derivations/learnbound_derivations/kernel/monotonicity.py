"""Comparison of two terms of the same structure where they differ: termwise, and inside monotone functions."""

from learnbound_derivations.expressions.domains import INTEGER, REAL
from learnbound_derivations.expressions.notation import all_of, any_of, forall, implies, infinity
from learnbound_derivations.expressions.terms import Symbol, Term, get_bound_symbols, get_kind, is_op


def build_sufficient_condition(left: Term, right: Term) -> Term:
    """Return a statement that implies `left <= right` wherever both are defined; by default, that inequality itself."""
    kind = get_kind(left)
    if kind == "abs" and not is_op(right, "abs"):
        return all_of(left.args[0] <= right, -left.args[0] <= right)
    if kind != get_kind(right) or left == right:
        return left <= right
    match kind, left.args, right.args:
        case (("exp" | "ln" | "sqrt" | "group"), (a,), (b,)):
            return build_sufficient_condition(a, b)
        case "neg", (a,), (b,):
            return build_sufficient_condition(b, a)
        case "pow", (a, p), (b, q) if p == q:
            return all_of(a >= 0, p >= 0, build_sufficient_condition(a, b))
        case "div", (a, c), (b, d) if c == d:
            return all_of(c >= 0, build_sufficient_condition(a, b))
        case "div", (a, c), (b, d) if a == b:
            return all_of(a >= 0, d > 0, build_sufficient_condition(d, c))
        case (("add" | "mul"), _, _) if len(left.args) == len(right.args):
            pairs = list(zip(left.args, right.args, strict=True))
            differing_pairs = [(a, b) for a, b in pairs if a != b]
            signs = [a >= 0 for a, b in pairs if kind == "mul" and differing_pairs != [(a, b)]]
            return all_of(*signs, *(build_sufficient_condition(a, b) for a, b in differing_pairs))
        case "expectation", (a, x), (b, y) if x == y:
            return forall(build_sufficient_condition(a, b), *get_bound_symbols(left))
        case (("sum" | "product" | "integral"), _, _) if kind != "product" or left.args[2:] == right.args[2:]:
            return _compare_termwise(left, right)
    return left <= right


def _compare_termwise(left: Term, right: Term) -> Term:
    """Return a statement that implies `left <= right` for two sums, products or integrals, from their bodies.

    A term that only `left` has must be <= 0, and one that only `right` has must be >= 0.
    """
    names = {part.name for part in (left <= right).walk() if isinstance(part, Symbol)}
    t = Symbol("t", REAL if is_op(left, "integral") else INTEGER).make_distinct_from(names)
    a, b = (side.args[0].substitute(dict.fromkeys(get_bound_symbols(side), t)) for side in (left, right))

    def build_range_test(side: Term) -> Term:
        low, high = side.args[2:]
        lower_bounds = [] if low == -infinity else [low <= t]
        upper_bounds = [] if high == infinity else [t <= high]
        return all_of(*lower_bounds, *upper_bounds)

    def quantify_over_range(side: Term, claim: Term) -> Term:
        return (
            forall(implies(build_range_test(side), claim), t)
            if infinity in side.walk()
            else forall(claim, t, *side.args[2:])
        )

    requirements = [
        side.args[2] <= side.args[3] for side in (left, right) if is_op(side, "integral") and side.args[3] != infinity
    ]
    if left.args[2:] == right.args[2:]:
        signs = [a >= 0] if is_op(left, "product") else []
        return all_of(*requirements, quantify_over_range(left, all_of(*signs, build_sufficient_condition(a, b))))
    requirements += [
        quantify_over_range(left, any_of(build_range_test(right), a <= 0)),
        quantify_over_range(right, any_of(build_range_test(left), b >= 0)),
    ]
    return all_of(
        *requirements, quantify_over_range(left, implies(build_range_test(right), build_sufficient_condition(a, b)))
    )
