"""Pattern matching, so that a theorem can be written in LaTeX, matched against a step and instantiated.

The placeholders U, V and W match anything, and those in `SYMBOL_PATTERNS` match their conventional names. What a
pattern omits is a placeholder too: the subscript of E or P, and the range of a sum, a product or a supremum.
"""

import re
from collections.abc import Iterator, Sequence
from functools import cache
from itertools import product

from learnbound_derivations.checker.model.obligation import Obligation
from learnbound_derivations.checker.semantics.interpretations import generate_interpretations
from learnbound_derivations.parser.formula import parse_conditions
from learnbound_derivations.parser.syntax import NOTHING, Node, join_operands, make_node

Bindings = dict[str, Node]
WILDCARDS = ("U", "V", "W")
SYMBOL_PATTERNS = {
    "n": "[Nnm]", "d": "d|d_VC", "k": "k", "lambda": "lambda|[st]|theta", "sigma": "sigma_#", "m_H": "m_H|Pi(_#)?",
    "p": "[kpqr]", "alpha": "alpha|lambda|theta|[pt]",
}  # fmt: skip
SLOT_PREFIXES = {"expectation": "mean", "probability": "mean", "variance": "mean", "sum": "range", "product": "range"}


@cache
def parse_rule_sides(text: str) -> tuple[Node, Node]:
    """Return the left and right patterns of the LaTeX relation `text`."""
    left, sign, right = parse_conditions(text + r"\,")[0].args
    interpretation, _ = next(generate_interpretations(Obligation(left, sign.text, right)))
    return _insert_slots(interpretation.left), _insert_slots(interpretation.right)


def _insert_slots(expression: Node) -> Node:
    """Return `expression` with a placeholder for each omitted subscript or limit."""
    slot = SLOT_PREFIXES.get(expression.kind, expression.kind)
    args = (
        Node("slot", text=f"{slot} {i}") if a == NOTHING else _insert_slots(a) for i, a in enumerate(expression.args)
    )
    return Node(expression.kind, tuple(args), expression.text)


def match_pattern(pattern: Node, expression: Node, bindings: Bindings) -> Iterator[Bindings]:
    """Yield each extension of `bindings` under which `pattern` matches `expression`."""
    if pattern.kind == "slot" or (pattern.kind == "name" and pattern.text in (*WILDCARDS, *SYMBOL_PATTERNS)):
        if _can_bind(pattern.text, expression) and bindings.get(pattern.text, expression) == expression:
            yield bindings | {pattern.text: expression}
    elif pattern.kind == expression.kind == "relator":  # Admitting equality cannot make an event less likely.
        if pattern.text[0] == expression.text[0]:
            yield bindings
    elif (pattern.kind, expression.kind) == ("mul", "div") and len(pattern.args) == 2:
        for first, rest in _generate_groupings(expression.args[0], 2) if expression.args[0].kind == "mul" else ():
            yield from _match_all_patterns(pattern.args, (first, make_node("div", rest, expression.args[1])), bindings)
    elif (pattern.kind, pattern.text) == (expression.kind, expression.text):
        for args in _generate_groupings(expression, len(pattern.args)):
            yield from _match_all_patterns(pattern.args, args, bindings)


def _generate_groupings(expression: Node, count: int) -> Iterator[Sequence[Node]]:
    """Yield each way to view `expression` as `count` operands.

    A long sum or product splits into two parts in several ways, and any one factor may come first.
    """
    kind, args = expression.kind, expression.args
    if kind == "mul" and count == 2:
        yield from ((arg, join_operands(kind, args[:i] + args[i + 1 :])) for i, arg in enumerate(args))
    elif kind == "add" and count == 2:
        yield from ((join_operands(kind, args[:i]), join_operands(kind, args[i:])) for i in range(1, len(args)))
    elif len(args) == count:
        yield args


def _match_all_patterns(patterns: Sequence[Node], args: Sequence[Node], bindings: Bindings) -> Iterator[Bindings]:
    """Yield each extension of `bindings` under which every one of `patterns` matches its entry in `args`."""
    if not patterns:
        yield bindings
    for extended in match_pattern(patterns[0], args[0], bindings) if patterns else ():
        yield from _match_all_patterns(patterns[1:], args[1:], extended)


def _can_bind(placeholder: str, expression: Node) -> bool:
    return placeholder not in SYMBOL_PATTERNS or (
        expression.kind == "name" and bool(re.fullmatch(SYMBOL_PATTERNS[placeholder], expression.text))
    )


def complete_bindings(pattern: Node, bindings: Bindings, candidates: Sequence[Node]) -> Iterator[Bindings]:
    """Yield each extension of `bindings` that binds the unbound placeholders of `pattern` to `candidates`."""
    placeholders = sorted({symbol.text for symbol in pattern.names} & {*WILDCARDS, *SYMBOL_PATTERNS} - bindings.keys())
    choices = ([part for part in candidates if _can_bind(placeholder, part)] for placeholder in placeholders)
    return (bindings | dict(zip(placeholders, choice, strict=True)) for choice in product(*choices))


def instantiate_pattern(pattern: Node, bindings: Bindings) -> Node:
    """Return `pattern` with its placeholders replaced according to `bindings`."""
    if pattern.kind in ("slot", "name"):
        return bindings.get(pattern.text, NOTHING if pattern.kind == "slot" else pattern)
    return pattern.map_args(lambda arg: instantiate_pattern(arg, bindings))
