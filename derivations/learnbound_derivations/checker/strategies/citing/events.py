"""Normalizes the notations for an event to the logic that the kernel supports.

A quantifier becomes a supremum, and a named event a condition on a random variable. An inequality becomes a tail, with
its threshold alone on the right; an upper bound on a deviation is replaced by its complement.
"""

import re
from collections import Counter
from collections.abc import Iterator, Sequence

from learnbound_derivations.checker.model.roles import get_base_names
from learnbound_derivations.checker.semantics.conventions import MIRRORED_INEQUALITIES
from learnbound_derivations.checker.semantics.polarity import (
    get_signed_terms,
    negate_tree,
    normalize_node_notation,
    rewrite_bottom_up,
)
from learnbound_derivations.checker.semantics.shorthand import expand_shorthand
from learnbound_derivations.parser.names import strip_fonts
from learnbound_derivations.parser.syntax import (
    NOTHING,
    Node,
    get_operands,
    iterate_relations,
    join_operands,
    make_name,
    make_node,
    make_number,
    make_relation,
)

ZERO, ONE = make_number(0), make_number(1)
NEGATED_SIGNS = {"lt": "ge", "le": "gt", "gt": "le", "ge": "lt", "eq": "ne", "ne": "eq"}
CONNECTIVES = {"and": "and", "list": "and", "cap": "and", "or": "or", "cup": "or"}
QUANTIFIERS = {
    "exists": r"exists #|big(cup|vee)|for some|there (is|exists)",
    "forall": r"forall #|big(cap|wedge)|for (all|every|each)",
}
THRESHOLD_NAMES = {"epsilon", "gamma", "delta", "alpha", "t", "a", "N", "n", "m"}
EVENT_VARIABLE = make_name("X_event")  # An event occurs where this is positive. The letter X marks it as random.


def normalize_notation(expression: Node) -> Node:
    """Return `expression` in the canonical notation that theorems are matched against."""
    return rewrite_bottom_up(rewrite_bottom_up(expression, normalize_node_notation), normalize_probability)


def is_measure(part: Node) -> bool:
    """Return whether `part` applies a distribution to a set, as in D^m({S: A})."""
    return (
        part.kind == "call" and strip_fonts(part.args[0].stem) == "D" and [arg.kind for arg in part.args[1:]] == ["set"]
    )


def normalize_probability(part: Node) -> Node:
    """Return `part` as a canonical probability if it is P(A), D^m({S: A}) or E[1{A}]; otherwise unchanged."""
    if is_measure(part):
        part = make_node("probability", part.args[1], NOTHING)
    if part.kind == "expectation" and part.args[0].kind in ("indicator", "chain"):
        part = make_node("probability", *get_operands(part.args[0], "indicator"), part.args[1])
    if part.kind != "probability" or part.args[1].text in ("N", "n", "m"):  # P_n is the empirical measure.
        return part
    event, subscript = _normalize_event(part.args[0]), part.args[1]
    if all(case.kind == "chain" and case.args[1].text[0] == "l" for case in get_operands(event, "and")):
        return make_node("add", ONE, negate_tree(make_node("probability", _negate_event(event), subscript)))
    return make_node("probability", event, subscript)


def _normalize_event(expression: Node) -> Node:
    """Return the event `expression` as tail inequalities joined by "and" and "or"."""
    kind, args, text = expression.kind, expression.args, expression.text
    if kind == "set" and len(args) == 1:
        return _normalize_event(args[0].args[1] if args[0].kind == "given" else args[0])
    if kind == "given":
        return expression.map_args(_normalize_event)
    if text == "#: #" and not args[0].has_kind("chain", "other"):  # The prefix names the outcome.
        return _normalize_event(args[1])
    if text.startswith("neg "):
        return _negate_event(
            _normalize_event(args[0] if text == "neg #" else Node(kind, args, text.removeprefix("neg ")))
        )
    if kind == "pow" and args[1].text in ("c", "C", r"\complement"):
        return _negate_event(_normalize_event(args[0]))
    if kind == "name" and re.fullmatch("[A-F]bar", strip_fonts(expression.stem)):
        return _negate_event(_normalize_event(Node(kind, args, text.replace("bar", "", 1))))
    if (kind, text) == ("operator", "setminus"):
        return make_node("and", _normalize_event(args[0]), _negate_event(_normalize_event(args[1])))
    if kind == "extreme" and (quantifier := _get_quantifier(expression)):
        return _encode_quantifier(quantifier, args[:2], _normalize_event(args[2]))
    items = list(_flatten_items(expression))
    if (
        len(
            quantifier_indices := [
                index for index, item in enumerate(items) if _get_quantifier(item) and item.kind != "extreme"
            ]
        )
        == 1
    ):
        quantifier_node = items.pop(quantifier_indices[0])
        scope = (
            quantifier_node.args[0]
            if quantifier_node.args
            else items.pop(quantifier_indices[0])
            if items[quantifier_indices[0] :]
            else NOTHING
        )
        if len(scope.args) == 5 and scope.args[2].kind == "mul":  # After "h in H", with no comma
            domain, *rest = (factor for factor in scope.args[2].args if "-" not in factor.text)
            items.append(make_node("chain", join_operands("mul", rest or [ONE]), *scope.args[3:]))
            scope = make_node("chain", *scope.args[:2], domain)
        if cases := [_normalize_event(item) for item in items if not re.match(r"such that|s\W+t|with", item.text)]:
            return _encode_quantifier(_get_quantifier(quantifier_node), (NOTHING, scope), join_operands("and", cases))
    elif connective := CONNECTIVES.get(text if kind == "operator" else kind):
        return _join_events(
            connective, [case for arg in args for case in get_operands(_normalize_event(arg), connective)]
        )
    if kind == "chain" and all(sign in NEGATED_SIGNS for _, sign, _ in iterate_relations(expression)):
        return _join_events("and", [_normalize_tail(*link) for link in iterate_relations(expression)])
    return expression if kind == "dots" else make_relation(make_node("call", EVENT_VARIABLE, expression), "gt", ZERO)


def _flatten_items(expression: Node) -> Iterator[Node]:
    """Yield the items of `expression` that commas, colons, juxtaposition or "and" separate."""
    if expression.kind in ("list", "and") or expression.text in ("#: #", "# # #"):
        yield from (item for arg in expression.args for item in _flatten_items(arg))
    elif expression != NOTHING:
        yield expression


def _get_quantifier(expression: Node) -> str:
    """Return "exists" or "forall" if `expression` is such a quantifier; otherwise ""."""
    return next((key for key, pattern in QUANTIFIERS.items() if re.fullmatch(pattern, expression.text.strip())), "")


def _join_events(connective: str, cases: Sequence[Node]) -> Node:
    """Return `cases` joined by `connective`. Two opposite tails become an absolute value, an ellipsis a quantifier."""
    if [case.kind for case in cases] == ["chain"] * 2 and cases[0].args[1:] == cases[1].args[1:]:
        (deviation, sign, threshold), mirror = cases[0].args, negate_tree(cases[1].args[0])
        is_mirrored = Counter(get_operands(deviation, "add")) == Counter(get_operands(mirror, "add"))
        if is_mirrored and sign.text[0] == ("g" if connective == "or" else "l"):
            return make_relation(make_node("abs", deviation), sign.text, threshold)
    series = expand_shorthand(make_node("add", *cases))
    if series.kind != "sum":
        return join_operands(connective, cases)
    body, index, low, high = series.args
    return _encode_quantifier(
        "exists" if connective == "or" else "forall", (high, make_relation(index, "eq", low)), body
    )


def _encode_quantifier(quantifier: str, scope: Sequence[Node], body: Node) -> Node:
    """Return the event `body` under `quantifier` over `scope`, as an inequality on a supremum."""
    if quantifier == "forall":
        return _negate_event(_encode_quantifier("exists", scope, _negate_event(body)))
    is_tail = body.kind == "chain" and body.args[1].text[0] == "g" and not _may_depend_on_scope(body.args[2], scope[1])
    deviation, sign, threshold = (body if is_tail else make_relation(make_node("indicator", body), "gt", ZERO)).args
    return make_node("chain", make_node("extreme", *scope, deviation, text="sup"), sign, threshold)


def _may_depend_on_scope(threshold: Node, scope: Node) -> bool:
    """Return whether `threshold` may depend on the variable that `scope` binds."""
    return threshold.has_kind("call") or any(threshold.has_subtree(symbol) for symbol in scope.names[:1])


def _negate_event(event: Node) -> Node:
    if event.kind == "chain":
        return make_relation(event.args[0], NEGATED_SIGNS[event.args[1].text], event.args[2])
    return make_node("or" if event.kind == "and" else "and", *map(_negate_event, event.args)) if event.args else event


def _normalize_tail(left: Node, sign: str, right: Node) -> Node:
    """Return the relation `left sign right` with its threshold alone on the right: Z <= E[Z] - t as E[Z] - Z >= t."""
    if left.kind == "indicator" and (sign, right) == ("gt", ZERO):
        return left.args[0]
    if sign not in MIRRORED_INEQUALITIES:
        return make_relation(left, sign, right)
    if left.kind == "extreme" and _get_quantifier(left) == "exists":  # The union has no brackets around its event.
        left = make_node("extreme", *left.args, text="sup")
    before, after = get_signed_terms(left), get_signed_terms(negate_tree(right))
    thresholds = list(filter(_is_threshold_term, after)) or [
        term for term in before if _is_threshold_term(term) and term.names
    ]
    if thresholds and (deviations := [term for term in (*before, *after) if term not in thresholds]):
        left, right = join_operands("add", deviations), negate_tree(join_operands("add", thresholds))
    if right.kind == "neg":
        left, sign, right = negate_tree(left), MIRRORED_INEQUALITIES[sign], negate_tree(right)
    return make_relation(left, sign, right)


def _is_threshold_term(term: Node) -> bool:
    """Return whether `term` is an error bar in delta, or has only conventional threshold symbols."""
    is_error_bar = term.has_kind("sqrt") and "delta" in get_base_names(term)
    return is_error_bar or (get_base_names(term) <= THRESHOLD_NAMES and not term.has_kind("call", "expectation"))
