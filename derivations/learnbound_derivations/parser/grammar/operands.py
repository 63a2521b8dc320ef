"""The grammar rules for atoms, and for factors: an atom with its postfix operators."""

import re

from learnbound_derivations.parser import names
from learnbound_derivations.parser.grammar.calculus import LARGE_OPERATOR_KINDS, parse_derivative, parse_large_operator
from learnbound_derivations.parser.grammar.groups import (
    FENCE_KINDS,
    parse_argument,
    parse_brace_group,
    parse_brackets,
    parse_environment,
    parse_fence,
)
from learnbound_derivations.parser.grammar.infix import parse_nested_factor
from learnbound_derivations.parser.grammar.lexemes import parse_decimal_literal, peek_name
from learnbound_derivations.parser.grammar.lookahead import OPENING_BRACKETS, TERMINATORS, is_at_bracket, is_at_factor
from learnbound_derivations.parser.grammar.operators import (
    parse_average,
    parse_extremum,
    parse_function_call,
    parse_indicator,
    parse_unbracketed_operand,
)
from learnbound_derivations.parser.grammar.scripts import parse_limits, parse_subscript, parse_superscript
from learnbound_derivations.parser.grammar.state import BARS, ParserState
from learnbound_derivations.parser.lexer import vocabulary
from learnbound_derivations.parser.lexer.tokens import MAX_DEPTH, NESTING_MESSAGE, NestingError, ParseError, tokenize
from learnbound_derivations.parser.syntax import (
    Node,
    get_operands,
    join_operands,
    make_name,
    make_node,
    make_number,
    make_other_node,
)
from learnbound_derivations.parser.translation import get_head

ITERATION_INDEX = re.compile(r"\((t([-+]\d)?|\d)\)")  # As in w^T(t + 1)
INLINE_BINOMIAL = re.compile(r"[Nn]C[ikr](?![_^A-Za-z])")
REPEATING_DIGITS = re.compile(r"(\.?)(\\(bar|overline)(\{\d+\}|\d)|\\dot(\{\d\}|\d)(\d*\\dot(\{\d\}|\d))*)")
INTEGER_FRACTION = re.compile(r"\\frac(\{\d+\}|\d)(\{\d+\}|\d)")
GROWTH_FUNCTION_AS_PRODUCT = re.compile(r"\\prod_(\{([HFCG])\}|([HFCG]))\(")  # \prod typed for a capital Pi
CONSTANT_NODES = {r"\infty": Node("infinity"), r"\dots": Node("dots"), r"\emptyset": Node("set")}
GROUPED_KINDS = ("add", "mul", "div", "neg", "pow", "either", "sum")  # Visible braces around these are not a set.


def parse_factor(state: ParserState) -> Node:
    """Return an atom with the scripts, primes, factorials and bracketed arguments that follow it."""
    factor = parse_atom(state)
    for _ in range(MAX_DEPTH):
        text = state.peek()
        if text == "_":
            factor = parse_subscript(state, factor)
        elif text == "^":
            factor = parse_superscript(state, factor)
        elif state.accept("'"):
            factor = names.add_mark(factor, "'") if factor.kind == "name" else make_other_node("(#)'", factor)
        elif text == r"\cdot" and factor.kind == "name" and state.peek(1) in (",", *vocabulary.CLOSERS):
            state.consume_token()
            factor = names.add_mark(factor, "*")  # As in f(x*)
        elif state.accept("!"):
            factor = make_other_node("#!!", factor) if state.accept("!") else make_node("factorial", factor)
        elif state.accept(r"\%"):
            if is_at_factor(state) and state.peek()[:1].isdigit():
                raise state.create_error("an operator after a percentage")
            factor = make_node("either", make_node("percent", factor), make_node("unlikely", factor))
        elif text in ("|", r"\mid") and _is_at_evaluation_bar(state, factor):
            state.consume_token()
            factor = make_node("evaluated", factor, *parse_limits(state))
        elif factor.kind == "transpose" and factor.args[0].kind == "name" and ITERATION_INDEX.match(state.peek_text(5)):
            factor = make_node("transpose", make_node("apply", *factor.args, parse_brackets(state)), text=factor.text)
        elif not _can_be_called(factor) or get_head(factor) in state.settings.variables:
            return factor
        elif is_at_bracket(state, "("):
            factor = make_node("apply", factor, *get_operands(parse_brackets(state), "list"))
        elif is_at_bracket(state, "["):
            factor = make_node("apply", factor, *get_operands(parse_brackets(state), "list"), text="[")
        else:
            return factor
    raise NestingError(NESTING_MESSAGE, state.token.offset)


def parse_atom(state: ParserState) -> Node:
    """Return a number, a name, a delimited group, or a prefix operator with its operand."""
    text, start = state.peek(), state.index
    if _can_start_indicator(state):
        if indicator := parse_indicator(state):
            return indicator
        state.index = start
    if text.isascii() and (text.isdigit() or (text == "." and state.peek(1).isdigit())):
        return _parse_number(state)
    if text in ("{", r"\underbrace", r"\overbrace"):
        return parse_brace_group(state)
    if text in OPENING_BRACKETS:
        content = parse_brackets(state)
        if text == "[" and content.kind == "chain":  # Iverson bracket
            return make_node("indicator", content)
        return make_node("set", content) if text == r"\{" and content.kind not in GROUPED_KINDS else content
    if text in FENCE_KINDS or text == r"\mid":
        return parse_fence(state)
    if text in CONSTANT_NODES:
        return CONSTANT_NODES[state.consume_token().text]
    if text == r"\prod" and (match := GROWTH_FUNCTION_AS_PRODUCT.match(names.strip_fonts(state.peek_text(6)))):
        state.index += 2 + len(match[1])
        return names.add_script(make_name("Pi"), "_", make_name(match[2] or match[3]))
    if _is_at_inline_binomial(state):
        size, letter, subset_size = (make_name(state.consume_token().text) for _ in range(3))
        product = make_node("mul", size, letter, subset_size)
        return make_node("either", make_node("binomial", size, subset_size), make_node("unlikely", product))
    if text in (r"\Sigma", r"\Pi") and re.match(r"\\\w+_\{\w=", state.peek_text(5)):
        return parse_large_operator(state, "sum" if text == r"\Sigma" else "product")
    if text in LARGE_OPERATOR_KINDS:
        return parse_large_operator(state, LARGE_OPERATOR_KINDS[text])
    if text in vocabulary.ACCENTS:
        state.consume_token()
        return _attach_accent(parse_argument(state), vocabulary.ACCENTS[text])
    if text in (r"\cdot", ".") and state.peek(1) in (",", ";", *vocabulary.CLOSERS, *BARS):
        state.consume_token()
        return make_other_node("cdot")
    if text in (r"\cup", r"\cap"):
        return parse_extremum(state, "big" + state.consume_token().text[1:])
    is_name_or_command = text.isalpha() or text.startswith("\\") or text in vocabulary.INDICATORS
    if (text in TERMINATORS and text != r"\triangle") or not is_name_or_command:
        raise state.create_error("an operand")
    return _parse_command(state) or _parse_named_atom(state)


def _parse_number(state: ParserState) -> Node:
    """Return a number, or the fraction that equals a repeating decimal."""
    offset = state.token.offset
    literal = parse_decimal_literal(state, in_list=state.open_brackets[-1] in OPENING_BRACKETS)
    following = state.peek_text(40) if state.peek() in (".", r"\frac", *vocabulary.ACCENTS) else ""
    if (period := REPEATING_DIGITS.match(following)) and re.fullmatch(r"\d*\.\d*", literal + period[1]):
        state.index += len(tokenize(period[0]))
        return _build_repeating_decimal(literal, re.sub(r"\D", "", period[0]))
    if re.match(r"\.[\d(]", following):
        raise state.create_error(f"an operator after the number {literal}")
    if literal.isdigit() and int(literal) and (fraction := INTEGER_FRACTION.match(following)):
        numerator, denominator = (int(part.strip("{}")) for part in fraction.groups())
        if 0 < numerator < denominator:
            source = f"{literal} {numerator}/{denominator}"
            raise ParseError(f"ambiguous: {source} can be a mixed number or a product; add + or \\cdot", offset)
    return Node("number", (), literal, offset)


def _parse_command(state: ParserState) -> Node | None:
    """Return a command such as \\frac or \\sqrt with its arguments. For any other token, consume nothing: None."""
    match state.consume_token().text:
        case r"\frac":
            return parse_derivative(state) or make_node("div", parse_argument(state), parse_argument(state))
        case r"\binom":
            return make_node("binomial", parse_argument(state), parse_argument(state))
        case r"\sqrt" if state.peek() == "[":
            degree, radicand = parse_brackets(state), parse_argument(state)
            return make_node("sqrt", radicand) if degree == Node("set") else _build_root(radicand, degree)
        case r"\sqrt" if state.settings.is_plain_text:  # The radical sign applies to all digits of a number.
            return parse_function_call(state, "sqrt")
        case r"\sqrt":
            return make_node("sqrt", parse_brackets(state) if state.peek() == "(" else parse_argument(state))
        case r"\begin":
            return parse_environment(state)
        case r"\substack":
            return parse_argument(state)
        case r"\partial" | r"\#" as command:
            lower, upper = parse_limits(state)
            return make_node("extreme", upper, lower, parse_nested_factor(state), text=command[1:])
    state.index -= 1
    return None


def _parse_named_atom(state: ParserState) -> Node:
    """Return a name, or the function, operator or undefined macro of that name with its arguments."""
    token = state.token
    word, token_count = peek_name(state)
    state.index += token_count
    if token.text == r"\triangle":
        token, word = token._replace(text=r"\Delta"), "Delta"
    if word in vocabulary.FUNCTIONS and state.peek() not in ("", *vocabulary.CLOSERS):
        return parse_function_call(state, vocabulary.FUNCTIONS[word])
    if word in vocabulary.EXTREMUM_NAMES or token.text in vocabulary.BIG_OPERATORS:
        return parse_extremum(state, word)
    if word in vocabulary.AVERAGE_WORDS:
        start = state.index
        if average := parse_average(state, word):
            return average
        state.index = start
    is_unknown_command = token.text[0] == "\\" and token.text not in vocabulary.LETTERS
    if is_unknown_command and not word.isalpha():
        raise ParseError(f"unexpected '{token.text}': expected an operand", token.offset)
    if is_unknown_command and state.peek() == "{":
        args = []
        while state.peek() == "{":
            args.append(parse_argument(state))
        return make_other_node(token.text + "{#}" * len(args), *args)
    if word == "Delta" and (state.peek() in vocabulary.LETTERS or (len(state.peek()) == 1 and state.peek().isalpha())):
        word += " " + state.consume_token().text.removeprefix("\\")  # The increment "Delta x" is one name.
    spelling = token.text if is_unknown_command else re.sub(r"[^\w ]+|_", "-", word)
    symbol = names.canonicalize_name(Node("name", (), spelling, token.offset))
    is_operator = word in vocabulary.OTHER_FUNCTIONS or (token.is_word and word not in vocabulary.MULTILETTER_NAMES)
    if is_operator and is_at_factor(state) and state.peek() != "word" and not is_at_bracket(state, *OPENING_BRACKETS):
        return make_node("apply", symbol, join_operands("mul", parse_unbracketed_operand(state)))  # As in "rank A"
    return symbol


def _can_start_indicator(state: ParserState) -> bool:
    """Return whether the current token is an indicator sign, or a 1 or an I before a subscript or a bracket."""
    text = state.peek()
    if text == "1":
        return state.peek(1) in ("_", *OPENING_BRACKETS)
    return text in vocabulary.INDICATORS or (text == "I" and state.peek(1) in ("_", r"\{", "("))


def _is_at_inline_binomial(state: ParserState) -> bool:
    """Return whether the next tokens are a binomial coefficient in the form nCk."""
    if state.settings.is_plain_text or not INLINE_BINOMIAL.match(state.peek_text(4)):
        return False
    return not state.tokens[state.index + 1].is_spaced


def _is_at_evaluation_bar(state: ParserState, operand: Node) -> bool:
    """Return whether the bar after `operand` is that of F(x)|_a^b or the restriction in |H|_C|, not that of |x|_1."""
    is_class = operand.kind == "name" and names.strip_fonts(operand.text) in "HF" and not operand.text.isascii()
    is_in_fence = state.open_brackets[-1] in (*FENCE_KINDS, r"\mid")
    return state.peek(1) in ("_", "^") and (not is_in_fence or (is_class and state.peek(1) == "_"))


def _can_be_called(head: Node) -> bool:
    """Return whether `head` is a name or a power of one, so that a following bracket can hold its arguments."""
    if head.kind == "either":
        return _can_be_called(head.args[0])
    return head.kind == "name" or (head.kind == "pow" and head.args[0].kind == "name" and head.args[0].text != "e")


def _build_repeating_decimal(prefix: str, period: str) -> Node:
    """Return the decimal `prefix` followed by the repeating digits `period`, as a fraction: 0.1666... is 15/90."""
    integer_digits, _, decimals = prefix.partition(".")
    numerator = int(integer_digits + decimals + period) - int(integer_digits + decimals)
    return make_node("div", make_number(numerator), make_number("9" * len(period) + "0" * len(decimals)))


def _build_root(radicand: Node, degree: Node) -> Node:
    """Return the real root of `radicand` of the given `degree`. Unlike a power, an odd root can be negative."""
    exponent = make_node("div", make_number(1), degree)
    is_even = degree.kind == "number" and degree.text[-1] in "02468"
    if is_even or radicand.kind == "number":
        return make_node("pow", radicand, exponent)
    return make_node("mul", make_node("sign", radicand), make_node("pow", make_node("abs", radicand), exponent))


def _attach_accent(base: Node, accent: str) -> Node:
    """Return `base` with `accent`. An accent over f(x) belongs to f."""
    if base.kind == "apply":
        return make_node("apply", _attach_accent(base.args[0], accent), *base.args[1:])
    return names.add_accent(base, accent) if base.kind == "name" else make_other_node(f"{accent}(#)", base)
