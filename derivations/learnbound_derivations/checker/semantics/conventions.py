"""The conventional domains of some symbols in learning theory, and the statements that override them."""

import re
from collections.abc import Iterator
from dataclasses import replace
from fractions import Fraction

from learnbound_derivations.checker.model.obligation import Obligation
from learnbound_derivations.checker.model.roles import is_constant_expression
from learnbound_derivations.checker.model.symbol_attributes import SymbolAttributes
from learnbound_derivations.checker.prose.flags import ProseFlag
from learnbound_derivations.expressions.domains import AT_LEAST_ONE, COUNT, NATURAL, OPEN_UNIT, POSITIVE, Domain
from learnbound_derivations.parser.names import GROWTH_FUNCTION_NAME, VC_DIMENSION
from learnbound_derivations.parser.syntax import Node, get_operands, make_name, make_number, make_relation

CONVENTIONAL_DOMAINS = dict.fromkeys("NnmM", COUNT) | {
    VC_DIMENSION: NATURAL, "delta": OPEN_UNIT, "epsilon": POSITIVE, "sigma": POSITIVE,
    GROWTH_FUNCTION_NAME: AT_LEAST_ONE,
}  # fmt: skip
PARAMETER_NAME = re.compile("[abcst]|alpha|beta|gamma")
MIRRORED_INEQUALITIES = {"lt": "gt", "le": "ge", "gt": "lt", "ge": "le"}


def override_conventions(obligation: Obligation) -> SymbolAttributes:
    """Return the attributes of `obligation`, without the conventional domains that its facts contradict."""
    real, integer = set(), set()
    for fact in (*obligation.definitions, *obligation.facts):
        for letter, sign, other in _iterate_comparisons(fact.statement):
            domain, value = CONVENTIONAL_DOMAINS[letter], _get_literal_value(other)
            if value is None:
                is_conflict = sign == "eq" and fact in obligation.definitions and _is_difference(other)
            else:
                is_conflict = fact.is_in_scope and _contradicts_domain(domain, sign, value)
            if is_conflict or (
                fact.is_in_scope and (letter, sign, other) == ("M", "gt", make_number(0))
            ):  # M may bound a loss.
                real.add(letter)
                if is_conflict and domain.whole and (value is None or value.denominator == 1):
                    integer.add(letter)
    attributes = obligation.attributes
    delta_conditions = [fact.statement for fact in obligation.facts if fact.statement.has_subtree(make_name("delta"))]
    is_confidence = ProseFlag.CONFIDENCE in obligation.flags or obligation.statement.has_kind("ln")
    if delta_conditions == [make_relation(make_name("delta"), "gt", make_number(0))] and not is_confidence:
        real.add("delta")  # "For delta > 0" of some distance
    # A lower-case letter that a condition bounds, as in "for s > 0", is a parameter and is not random.
    bounded = {
        fact.head.text for fact in obligation.facts if fact.is_in_scope and PARAMETER_NAME.fullmatch(fact.head.text)
    }
    return replace(
        attributes,
        real=attributes.real | real,
        integer=attributes.integer | (integer - attributes.real),
        constant=attributes.constant | (bounded - attributes.random),
    )


def _iterate_comparisons(statement: Node) -> Iterator[tuple[str, str, Node]]:
    """Yield (name, sign, other side) for each side of `statement` that is a symbol with a conventional domain."""
    for left, sign, right in (chain.args for chain in get_operands(statement, "or")):
        for subject, operator, other in (
            (left, sign.text, right),
            (right, MIRRORED_INEQUALITIES.get(sign.text, sign.text), left),
        ):
            if subject.kind == "name" and subject.text in CONVENTIONAL_DOMAINS:
                yield subject.text, operator, other


def _get_literal_value(tree: Node) -> Fraction | None:
    """Return the value of `tree` if it is a number, possibly negated, and otherwise None."""
    if tree.kind == "neg" and (magnitude := _get_literal_value(tree.args[0])) is not None:
        return -magnitude
    return Fraction(tree.text) if tree.kind == "number" else None


def _is_difference(tree: Node) -> bool:
    """Return whether `tree` is a difference that may be negative. Constants, 1 - p and negated logarithms are not."""
    summands = get_operands(tree, "add")
    is_signed = any(subtree.kind == "neg" and not subtree.has_kind("ln") for subtree in summands)
    return is_signed and summands[0] != make_number(1) and not is_constant_expression(tree)


def _contradicts_domain(domain: Domain, sign: str, value: Fraction) -> bool:
    """Return whether the condition `x sign value` deliberately admits values outside `domain`.

    An omitted bound does not count: "delta > 0" keeps the upper bound 1.
    """
    low, high = domain.low or 0, domain.high
    if sign == "eq":
        return value not in domain
    if sign in ("gt", "ge"):
        return (
            value < 0 or (sign == "ge" and value <= low and value not in domain) or (high is not None and value >= high)
        )
    return sign in ("lt", "le") and value <= low and not (sign == "le" and value in domain)
