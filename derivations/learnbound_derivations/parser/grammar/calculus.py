"""The grammar rules for indexed sums and products, integrals and derivatives."""

import re
from collections.abc import Sequence

from learnbound_derivations.parser.grammar import scopes
from learnbound_derivations.parser.grammar.groups import parse_argument, parse_brackets
from learnbound_derivations.parser.grammar.infix import parse_all_tokens, parse_signed_term, parse_sum, parse_term
from learnbound_derivations.parser.grammar.lookahead import TERMINATORS, is_at_differential, is_at_factor
from learnbound_derivations.parser.grammar.scripts import parse_limits, parse_subscript
from learnbound_derivations.parser.grammar.state import ParserState
from learnbound_derivations.parser.lexer.tokens import Token, extract_argument, get_token_text
from learnbound_derivations.parser.syntax import (
    NOTHING,
    Node,
    get_operands,
    join_operands,
    make_name,
    make_node,
    make_number,
)

LARGE_OPERATOR_KINDS = {r"\sum": "sum", r"\prod": "product", r"\int": "integral"}
DIFFERENTIAL_SIGNS = ("d", r"\partial", r"\delta")  # Some authors write delta for the partial sign.


def parse_large_operator(state: ParserState, kind: str) -> Node:
    """Return the sum, product or integral (`kind`) whose sign is the current token."""
    state.consume_token()
    is_one_to_n = bool(re.match(r"_\{.\\in\[", state.peek_text(5)))  # i in [n]
    lower, upper = parse_limits(state)
    if kind == "integral":
        return make_node(kind, *_parse_integrand(state), lower, upper)
    start = state.index
    body = parse_signed_term(state) if state.peek() == "-" else parse_term(state, in_summation=True)
    has_slash = any(token.text == "/" for token in state.tokens[start : state.index])
    has_open_slash = has_slash and not state.scopes.is_closed(body)
    if upper.kind == "chain":
        upper = upper.args[2]
    *outer_indices, last = get_operands(lower, "list")
    index_range = _extract_index_range(last, upper, is_one_to_n)
    if index_range is None:
        return make_node("extreme", upper, lower, body, text=kind)
    inner_index, low, high = index_range
    indices = [*outer_indices, inner_index]  # i, j = 1 to n
    if outer_indices and any(index.kind != "name" or index.args for index in indices):
        return make_node("extreme", upper, lower, body, text=kind)
    for index in reversed(indices):
        if kind == "product":
            body = scopes.build_indexed_product(body, index, low, high, has_open_slash)
        else:
            body = make_node(kind, body, index, low, high)
    return body


def parse_derivative(state: ParserState) -> Node | None:
    """Return d/dx or dy/dx, of any order, after a consumed \\frac. For another fraction, consume nothing: None."""
    numerator, denominator_start = extract_argument(state.tokens, state.index)
    denominator, end = extract_argument(state.tokens, denominator_start)
    if not _is_derivative(numerator, denominator):
        return None
    has_order = get_token_text(numerator, 1) == "^"
    variables = _parse_derivative_variables(state, denominator, has_order)
    operand_start = extract_argument(numerator, 2)[1] if has_order else 1
    operand_tokens = numerator[operand_start:]
    state.index = end
    if operand_tokens:
        operand = parse_all_tokens(state.create_child(operand_tokens))
    elif state.peek() == "-":
        operand = parse_signed_term(state)
    else:
        state.accept(r"\cdot")
        operand = parse_term(state)
    first_factor, *later_factors = get_operands(operand, "mul")
    wide, narrow = operand, first_factor
    for variable in variables:
        wide = make_node("derivative", wide, variable, text=numerator[0].text)
        narrow = make_node("derivative", narrow, variable, text=numerator[0].text)
    if later_factors and not operand_tokens and state.scopes.is_closed(first_factor):
        # The operand can also end with its first bracket.
        return make_node("either", wide, make_node("unlikely", make_node("mul", narrow, *later_factors)))
    return wide


def _is_derivative(numerator: Sequence[Token], denominator: Sequence[Token]) -> bool:
    """Return whether the tokens of a fraction's `numerator` and `denominator` are Leibniz notation."""
    sign = get_token_text(numerator, 0)
    if sign not in DIFFERENTIAL_SIGNS or len(denominator) < 2 or denominator[0].text != sign:
        return False
    variable_start = denominator[1].text
    if sign == r"\delta":
        return get_token_text(numerator, 1) not in TERMINATORS and variable_start not in TERMINATORS
    if sign == "d":
        has_operator = len(numerator) > 1 and numerator[1].text in TERMINATORS and numerator[1].text != "^"
        is_dimension_or_distance = variable_start == "(" and any(token.text in "+-," for token in denominator)
        return not (variable_start in TERMINATORS or has_operator or is_dimension_or_distance)
    return True


def _parse_derivative_variables(state: ParserState, denominator: Sequence[Token], has_order: bool) -> list[Node]:
    """Return the variable of each differentiation in `denominator`. If `has_order` is set, dx^2 gives x twice."""
    starts = [index for index, token in enumerate(denominator[:-1]) if token.text == denominator[0].text]
    variables: list[Node] = []
    for start, end in zip(starts, [*starts[1:], len(denominator)], strict=True):
        variable = parse_all_tokens(state.create_child(denominator[start + 1 : end]))
        if has_order and variable.kind == "pow" and variable.args[1].text in ("2", "3", "4"):
            variables += [variable.args[0]] * int(variable.args[1].text)
        else:
            variables.append(variable)
    return variables


def _parse_integrand(state: ParserState) -> tuple[Node, Node]:
    """Return the integrand and the variable, whose differential can come last, first, or in a numerator."""
    state.open_integral_count += 1
    if is_at_differential(state):
        variable = _parse_differential(state)
        body = parse_term(state) if is_at_factor(state) else make_number(1)
    else:
        body = parse_sum(state)
        variable = _parse_differential(state) if is_at_differential(state) else NOTHING
    state.open_integral_count -= 1
    *factors, last = get_operands(body, "mul")
    if last.kind == "div" and variable == NOTHING:
        numerator = get_operands(last.args[0], "mul")
        if len(numerator) > 1 and numerator[-2] == make_name("d"):
            fraction = make_node("div", join_operands("mul", numerator[:-2] or [make_number(1)]), last.args[1])
            return join_operands("mul", [*factors, fraction]), numerator[-1]
    return body, variable


def _parse_differential(state: ParserState) -> Node:
    """Return the variable or the measure of a differential such as dx, dx_1 or dP(x)."""
    state.index += 3 if state.peek() == "{" else 1
    variable = parse_argument(state)
    if state.peek() == "_":
        variable = parse_subscript(state, variable)
    return make_node("apply", variable, parse_brackets(state)) if state.peek() == "(" else variable


def _extract_index_range(lower: Node, upper: Node, is_one_to_n: bool) -> tuple[Node, Node, Node] | None:
    """Return the index and its two limits from the scripts `lower` and `upper`, or None if they give no range.

    For `i in S`, the set S is returned as the lower limit, unless `is_one_to_n` says that S was written as [n].
    """
    if lower.kind == "name" or lower == NOTHING:
        return lower, NOTHING, upper
    relations = [relation.text for relation in lower.args[1::2]] if lower.kind == "chain" else []
    if relations == ["le", "le"] and lower.args[2].kind == "name":
        return lower.args[2], lower.args[0], lower.args[4]
    if len(relations) != 1 or lower.args[0].kind != "name":
        return None
    index, _, limit = lower.args
    if relations == ["ge"] and limit.kind == "number" and upper == NOTHING and not index.args:
        return index, limit, Node("infinity")
    if relations == ["eq"]:
        return index, limit, upper
    if relations == ["in"]:
        return (index, make_number(1), limit) if is_one_to_n else (index, limit, NOTHING)
    return None
