"""The grammar rules for named prefix operators: functions, averages, indicators and extrema."""

import re

from learnbound_derivations.expressions.functions import NAMED_FUNCTIONS, Family
from learnbound_derivations.parser import names
from learnbound_derivations.parser.grammar.calculus import LARGE_OPERATOR_KINDS
from learnbound_derivations.parser.grammar.groups import parse_brackets, parse_label
from learnbound_derivations.parser.grammar.infix import (
    AMBIGUOUS,
    parse_juxtaposed_factors,
    parse_nested_factor,
    parse_signed_factors,
    parse_signed_term,
)
from learnbound_derivations.parser.grammar.lexemes import peek_characters, peek_name
from learnbound_derivations.parser.grammar.lookahead import OPENING_BRACKETS, TERMINATORS, is_at_bracket, is_at_factor
from learnbound_derivations.parser.grammar.scripts import parse_limits, parse_superscript
from learnbound_derivations.parser.grammar.state import ParserState
from learnbound_derivations.parser.lexer import vocabulary
from learnbound_derivations.parser.lexer.tokens import ParseError, extract_argument, get_token_text
from learnbound_derivations.parser.syntax import NOTHING, Node, join_operands, make_node, make_number, make_other_node

FUNCTIONS = vocabulary.OTHER_FUNCTIONS.union(vocabulary.FUNCTIONS)
TRIGONOMETRIC = frozenset(function.kind for function in NAMED_FUNCTIONS if function.family is Family.TRIGONOMETRIC)
RANDOM_VARIABLE_START_TOKENS = ("X", "Y", "Z", "|", r"\lvert", r"\hat", r"\bar", r"\overline")


def parse_function_call(state: ParserState, kind: str) -> Node:
    """Return a call of the function `kind`, whose name is already consumed, with its base and exponent."""
    base, exponent = parse_limits(state)
    digits = "" if state.token.is_spaced else peek_characters(state, r"\d")
    if digits and state.peek(len(digits)) == "(" and not state.tokens[state.index - 1].text.startswith("\\"):
        if kind != "log":
            raise ParseError(f"unknown function '{kind}{digits}'", state.token.offset)
        base = make_number(digits)
        state.index += len(digits)
    if is_at_bracket(state, *OPENING_BRACKETS):
        operand = parse_brackets(state)
        call = _parse_call_exponent(state, _build_call(kind, operand, base), operand)
    elif state.peek() == "{" and get_token_text(state.tokens, extract_argument(state.tokens, state.index)[1]) != "^":
        call = _build_call(kind, parse_brackets(state), base)
    else:
        call = _parse_unbracketed_call(state, kind, base)
    if exponent == make_node("neg", make_number(1)):
        return make_other_node("inverse #", call)
    return call if exponent == NOTHING else make_node("pow", call, exponent)


def parse_unbracketed_operand(state: ParserState) -> list[Node]:
    """Return the factors after a function name that has no brackets, up to the next function or large operator."""
    factors = parse_signed_factors(state) if state.peek() == "-" else [parse_nested_factor(state)]
    while is_at_factor(state) and state.peek() not in LARGE_OPERATOR_KINDS and peek_name(state)[0] not in FUNCTIONS:
        factors.append(parse_nested_factor(state))
    return factors


def parse_average(state: ParserState, word: str) -> Node | None:
    """Return E[...], Var[...] or P[...] after the consumed `word`.

    Return None if `word` is an ordinary name here, as in E_in; the caller then restores `state.index`.
    """
    kind = vocabulary.AVERAGE_WORDS[word]
    if state.settings.is_plain_text and re.match("_(in|out)", state.peek_text(4)):
        return None
    subscript, exponent = parse_limits(state)
    label = names.get_script_label(subscript)
    is_label = bool(label) and not re.fullmatch("[XYxyDS]+", label)
    if (word.isascii() and is_label) or subscript.kind == "number" or state.token.text in ("in", "out"):
        return None
    is_at_random_variable = state.peek() in RANDOM_VARIABLE_START_TOKENS and not state.settings.is_plain_text
    if is_at_bracket(state, *OPENING_BRACKETS) or (state.peek() == "{" and len(word) == 1):
        average = _parse_bracketed_average(state, word, subscript)
    elif (
        kind != "probability" and is_at_factor(state) and (word != "E" or subscript != NOTHING or is_at_random_variable)
    ):
        average = _parse_unbracketed_average(state, kind, subscript)
    else:
        return None
    if average is None or exponent == NOTHING:
        return average
    return make_node("pow", average, exponent) if exponent.kind == "number" else None


def parse_indicator(state: ParserState) -> Node | None:
    """Return the indicator of an event, or None if no event follows; the caller then restores `state.index`."""
    is_digit_one = names.strip_fonts(state.consume_token().text) == "1"
    if state.accept("_"):
        event = parse_label(state)
    elif is_at_bracket(state, *OPENING_BRACKETS):
        event = parse_brackets(state)
    else:
        return None
    if event.kind in ("set", "indicator") and event.args:
        event = event.args[0]
    is_named_event = is_digit_one and event.stem in tuple("ABCEF") and state.peek() != "("
    return make_node("indicator", event) if event.has_kind("chain") or is_named_event else None


def parse_extremum(state: ParserState, word: str) -> Node:
    """Return the limits and the body after the consumed operator `word`, such as max, sup, lim or bigcup."""
    if word == "arg":
        suffix, token_count = peek_name(state)
        if suffix in ("min", "max"):
            word += suffix
            state.index += token_count
    lower, upper = parse_limits(state)
    if word in ("min", "max") and lower == NOTHING and is_at_bracket(state, *OPENING_BRACKETS):
        body = parse_brackets(state)
        if body.kind == "list" and not body.has_kind("dots", "chain"):
            return make_node(word, *body.args)
    elif state.peek() in TERMINATORS and state.peek() not in ("-", "+"):
        body = NOTHING
    else:
        body = parse_signed_term(state)
    return make_node("extreme", upper, lower, body, text=word)


def _parse_call_exponent(state: ParserState, call: Node, operand: Node) -> Node:
    """Return `call` with the exponent that follows, if any. In E[X - Y]^2, it can also belong to `operand`."""
    has_exponent = state.peek() == "^" and state.peek(1) not in ("T", r"\top")
    if not has_exponent or call.kind in ("sqrt", "exp") or state.settings.is_plain_text:
        return call
    power = parse_superscript(state, operand if operand.kind != "name" else make_node("add", operand))
    if power.kind != "pow":
        return make_other_node("#^#", call, power)
    exponent = power.args[1]
    outer = make_node("pow", call, exponent)
    inner = make_node(call.kind, make_node("pow", operand, exponent), *call.args[1:], text=call.text)
    if operand.kind not in ("add", "div"):
        inner = make_node("unlikely", inner)
    return make_node("either", outer, inner, text="" if exponent.kind == "number" else AMBIGUOUS)


def _parse_unbracketed_call(state: ParserState, kind: str, base: Node) -> Node:
    """Return a call of the function `kind` with no brackets: ln 2N is ln(2N), but ln x / y and ln x y are ambiguous."""
    start = state.index
    factors = parse_unbracketed_operand(state)
    wide = _build_call(kind, join_operands("mul", factors), base)
    if state.peek() == "/" and state.peek(1) not in (r"\ln", r"\log"):
        state.consume_token()
        denominator = join_operands("mul", parse_juxtaposed_factors(state))
        call_of_quotient = _build_call(kind, make_node("div", join_operands("mul", factors), denominator), base)
        return make_node("either", make_node("div", wide, denominator), call_of_quotient, text=AMBIGUOUS)
    if len(factors) == 1:
        return wide
    narrow = make_node("mul", _build_call(kind, factors[0], base), *factors[1:])
    if factors[0].kind == "div":
        return make_node("either", narrow, wide)
    is_monomial = not any(factor.has_kind("add", "div", "sqrt") for factor in factors[1:])
    is_compact = factors[0].kind == "number" and not any(
        token.is_spaced for token in state.tokens[start + 1 : state.index]
    )
    has_default = is_monomial and (kind in TRIGONOMETRIC or (is_compact and kind != "sqrt"))  # sin 2 pi x, ln 2N
    return make_node("either", wide, narrow, text="" if has_default else AMBIGUOUS)


def _parse_bracketed_average(state: ParserState, word: str, subscript: Node) -> Node | None:
    """Return the average `word` of a bracketed operand over `subscript`; None if `word` is an ordinary function."""
    kind = vocabulary.AVERAGE_WORDS[word]
    is_square_bracket = state.peek() == "["
    operand = parse_brackets(state)
    if word == "var" and operand.kind == "name" and names.strip_fonts(operand.text) == "x":
        return None  # The textbook's var(x) is the variance at x.
    is_hypothesis = not is_square_bracket and names.strip_fonts(operand.stem) in ("w", "theta", "h", "g")
    if word == "E" and (operand.kind == "list" or is_hypothesis):
        return None  # An error function
    average = _parse_call_exponent(state, make_node(kind, operand, subscript), operand)
    is_expectation_of_sum = kind == average.kind == "expectation" and operand.kind == "add"
    if is_expectation_of_sum and not is_square_bracket and is_at_bracket(state, "("):  # E(X - a)(Y - b)
        second_factor = parse_nested_factor(state)
        wide = make_node(kind, make_node("mul", operand, second_factor), subscript)
        return make_node("either", wide, make_node("unlikely", make_node("mul", average, second_factor)))
    return average


def _parse_unbracketed_average(state: ParserState, kind: str, subscript: Node) -> Node:
    """Return the average `kind` of the juxtaposed factors over `subscript`. E X E Y is a product of averages."""
    first, *rest = parse_juxtaposed_factors(state)
    wide = make_node(kind, join_operands("mul", [first, *rest]), subscript)
    if not rest:
        return wide
    narrow = make_node("mul", make_node(kind, first, subscript), *rest)
    return narrow if rest[0].kind == kind else make_node("either", wide, make_node("unlikely", narrow))


def _build_call(kind: str, operand: Node, base: Node) -> Node:
    """Return the function `kind` applied to `operand`. `base` is the function's subscript, or NOTHING."""
    if base != NOTHING:
        return make_node("log", operand, base) if kind == "log" else make_other_node(f"{kind}_#(#)", base, operand)
    if kind in ("binomial", "log") and operand.kind == "list" and len(operand.args) == 2:
        return make_node(kind, *operand.args)
    if kind == "binomial" or operand.kind == "list":
        return make_other_node(kind + "(#)", operand)
    return make_node("ln", operand, text="log") if kind == "log" else make_node(kind, operand)
