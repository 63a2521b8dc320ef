"""The infix rules of the formula grammar, from the lowest precedence to juxtaposed factors.

The parser is recursive descent and handwritten, because the grammar depends on context: a bar opens, closes or
conditions, and `dx` ends an integrand. Ambiguous notation gives an `either` node with both interpretations.
Each `parse_...` function consumes one construct at the current token of `state`, and returns its tree.
"""

from learnbound_derivations.parser.grammar.lookahead import (
    CONNECTIVES,
    MULTIPLICATION_SIGNS,
    SIGNS,
    TERMINATORS,
    is_at_factor,
    is_at_multiplication_dot,
)
from learnbound_derivations.parser.grammar.state import BARS, ParserState
from learnbound_derivations.parser.lexer import vocabulary
from learnbound_derivations.parser.lexer.tokens import MAX_DEPTH, NESTING_MESSAGE, NestingError
from learnbound_derivations.parser.syntax import (
    NOTHING,
    PLUS_MINUS,
    Node,
    get_operands,
    join_operands,
    make_name,
    make_node,
    make_other_node,
)

PREFIX_KINDS = frozenset((*vocabulary.FUNCTIONS.values(), "sum", "product", "integral", "derivative", "extreme"))
# After "a/b" and a space, these multiply the fraction. A root does not: 1/s sqrt(2 pi) is common.
FRACTION_MULTIPLIER_KINDS = PREFIX_KINDS - {"sqrt"}
AMBIGUOUS = "ambiguous"  # The text of an `either` node whose first argument must not be taken by default


def parse_all_tokens(state: ParserState) -> Node:
    """Return the tree of all remaining tokens, ignoring a final full stop."""
    tree = parse_sequence(state)
    state.accept(".")
    if state.peek():
        raise state.create_error("an operator or end of formula")
    return tree


def parse_sequence(state: ParserState) -> Node:
    """Return the content of a pair of brackets: a list, with optional conditions after a bar or a colon."""
    left = _parse_list(state)
    if infix := state.accept(r"\over", r"\choose", r"\atop"):
        return make_node("div" if infix == r"\over" else "binomial", left, _parse_list(state))
    separators = [text for text in (*BARS, r"\mid", ":", ";") if text != state.open_brackets[-1]]
    while separator := state.accept(*separators):
        if separator == "|":
            separator += state.accept("|")
        right = _parse_list(state)
        left = (
            make_node("given", left, right)
            if separator in ("|", r"\mid")
            else make_other_node(f"#{separator[-1]} #", left, right)
        )
    return left


def _parse_list(state: ParserState) -> Node:
    """Return a `list` of statements, or the statement itself if there is only one."""
    items = [_parse_statement(state)]
    while state.accept(",", r"\quad", "\\\\") or state.peek() in (r"\forall", r"\exists"):
        if state.peek() not in ("", ",", r"\quad", *vocabulary.CLOSERS):
            items.append(_parse_statement(state))
    return join_operands("list", items)


def _parse_statement(state: ParserState) -> Node:
    """Return relation chains joined, left-associatively, by arrows, connectives or words."""
    left = _parse_relation_chain(state)
    while True:
        if state.peek() in vocabulary.ARROWS:
            left = make_node(vocabulary.ARROWS[state.consume_token().text], left, _parse_relation_chain(state))
        elif state.token.text in CONNECTIVES:
            left = make_node(CONNECTIVES[state.consume_token().text], left, _parse_relation_chain(state))
        elif state.peek() == "word":
            word = make_name(state.consume_token().text)
            right = NOTHING if state.peek() in TERMINATORS else _parse_relation_chain(state)
            left = make_other_node("# # #", left, word, right)
        else:
            return left


def _parse_relation_chain(state: ParserState) -> Node:
    """Return a chain such as `a < b = c`, or one expression, with any quantifiers or negations before it."""
    prefix = ""
    while quantifier := state.accept(r"\forall", r"\exists", r"\neg"):
        prefix += quantifier[1:] + " "
    parts = [_parse_set_expression(state)]
    while state.peek() in vocabulary.RELATIONS:
        token = state.consume_token()
        parts += [Node("relator", (), vocabulary.RELATIONS[token.text], token.offset), _parse_set_expression(state)]
    chain = join_operands("chain", parts)
    return make_other_node(prefix + "#", chain) if prefix else chain


def _parse_set_expression(state: ParserState) -> Node:
    """Return sums joined, left-associatively, by set operators such as union."""
    left = parse_sum(state)
    while state.peek() in vocabulary.SET_OPERATORS:
        operator = state.consume_token().text[1:]
        left = make_node("operator", left, parse_sum(state), text=operator)
    return left


def parse_sum(state: ParserState) -> Node:
    """Return the sum of consecutive signed terms, or the term itself if there is only one."""
    terms = [parse_signed_term(state)]
    while state.peek() in SIGNS:
        terms.append(parse_signed_term(state))
    return state.scopes.build_sum(terms) if len(terms) > 1 else terms[0]


def parse_signed_term(state: ParserState) -> Node:
    """Return a term with its leading signs applied."""
    if state.peek() in ("+", "-") and state.peek(1) in (",", ")", r"\}"):  # A class label, as in (+, -, +)
        return make_other_node(state.consume_token().text)
    signs = []
    while sign := state.accept(*SIGNS):
        signs.append(sign)
    term = parse_term(state)
    if r"\pm" in signs or r"\mp" in signs:
        term = make_node("mul", PLUS_MINUS, term)
    negation_count = signs.count("-") + signs.count(r"\mp")
    return make_node("neg", term) if negation_count % 2 else term


def parse_term(state: ParserState, in_summation: bool = False) -> Node:
    """Return a product or a quotient. If `in_summation` is set, a slash before another summation ends the term."""
    factors = parse_juxtaposed_factors(state)
    for _ in range(len(state.tokens)):
        if state.accept(*MULTIPLICATION_SIGNS) or (is_at_multiplication_dot(state) and state.accept(".")):
            factors += parse_signed_factors(state)
        elif operator := state.accept(*vocabulary.PRODUCT_OPERATORS):
            right = join_operands("mul", parse_signed_factors(state))
            factors = [make_node("operator", join_operands("mul", factors), right, text=operator[1:])]
        elif state.peek() == "/" and not (in_summation and state.peek(1) == r"\sum"):
            state.consume_token()
            factors = [_parse_division(state, join_operands("mul", factors))]
        else:
            break
    return check_tree_size(state, join_operands("mul", factors))


def parse_signed_factors(state: ParserState) -> list[Node]:
    """Return juxtaposed factors, with the first negated if a minus sign precedes it."""
    if state.accept("-"):
        first, *rest = parse_juxtaposed_factors(state)
        return [make_node("neg", first), *rest]
    return parse_juxtaposed_factors(state)


def parse_juxtaposed_factors(state: ParserState, first: Node | None = None) -> list[Node]:
    """Return consecutive factors with no operator between them, starting with `first` if that is already parsed."""
    factors = [first or parse_nested_factor(state)]
    while is_at_factor(state):
        if factors[-1].kind == "number" and state.peek().isascii() and state.peek().isdigit():
            raise state.create_error("an operator between two numbers")
        state.juxtaposed_factor_index = state.index
        factors.append(parse_nested_factor(state))
    return factors


def parse_nested_factor(state: ParserState) -> Node:
    """Return one factor, within the limits on nesting depth and tree size."""
    with state.increase_depth():
        return check_tree_size(state, state.settings.parse_factor(state))


def check_tree_size(state: ParserState, tree: Node) -> Node:
    """Return `tree`, or raise `NestingError` if its height or its node count is over the limit.

    The depth limit does not cover these: a/b/c/... nests without brackets, and nested ambiguities double the tree.
    """
    if tree.height > 3 * MAX_DEPTH or tree.size > 5 * len(state.tokens) + 2000:
        raise NestingError(NESTING_MESSAGE, state.tokens[0].offset)
    return tree


def _parse_division(state: ParserState, numerator: Node) -> Node:
    """Return `numerator` over the factors after a slash. a/bc is a/(bc) to most authors, and (a/b)c to some."""
    is_slash_spaced = state.token.is_spaced
    first = make_node("neg", parse_nested_factor(state)) if state.accept("-") else parse_nested_factor(state)
    is_space_separated, is_bracket = state.token.is_spaced and not is_slash_spaced, state.peek() in ("(", "[")
    _, *rest = parse_juxtaposed_factors(state, first)
    if not rest:
        return _build_quotient(state, numerator, first)
    if first == make_name("d") and rest[0].kind == "name" and (derivative := _build_slash_derivative(numerator, *rest)):
        return derivative
    narrow = make_node("mul", make_node("div", numerator, first), *rest)
    wide = make_node("div", numerator, make_node("mul", first, *rest))
    if first.kind == "mul":  # In 1/(2N) x, the brackets show where the denominator ends.
        return make_node("either", narrow, make_node("unlikely", wide))
    if is_space_separated and not is_bracket and _get_base_kind(rest[0]) in FRACTION_MULTIPLIER_KINDS:
        return make_node("either", narrow, make_node("unlikely", wide))
    # A number can be the coefficient of the bracket, as in Bernstein's t^2/2 (v + t/3).
    can_be_coefficient = first.kind == "number" and numerator.kind != "number"
    if state.settings.is_plain_text and is_space_separated and is_bracket and not can_be_coefficient:
        return make_node("either", narrow, make_node("unlikely", wide))
    if rest[0].kind in PREFIX_KINDS:
        return make_node("either", narrow, make_node("unlikely", wide), text=AMBIGUOUS)
    return make_node("either", wide, narrow, text=AMBIGUOUS)


def _build_quotient(state: ParserState, numerator: Node, denominator: Node) -> Node:
    """Return `numerator` over `denominator`. While b can be a variable, a/b(c + d) can also be (a/b)(c + d)."""
    quotient = make_node("div", numerator, denominator)
    is_applied_to_sum = denominator.kind == "apply" and [arg.kind for arg in denominator.args[1:]] == ["add"]
    if not is_applied_to_sum or state.scopes.is_closed(denominator):
        return quotient
    head, bracket = denominator.args
    return make_node(
        "either", quotient, make_node("unlikely", make_node("mul", make_node("div", numerator, head), bracket))
    )


def _get_base_kind(factor: Node) -> str:
    """Return the kind of `factor`, or of its base if it is a power."""
    return (factor.args[0] if factor.kind == "pow" else factor).kind


def _build_slash_derivative(numerator: Node, variable: Node, *later_factors: Node) -> Node | None:
    """Return the tree of dy/dx, d(x + y)/dx, or d/dx applied to `later_factors`; None if `numerator` has no d."""
    differential = make_name("d")
    *factors, last = get_operands(numerator, "mul")
    factors += last.args if last.kind == "apply" and last.args[0] == differential else [last]
    if differential not in factors:
        return None
    index = factors.index(differential)
    coefficients, operand = factors[:index], factors[index + 1 :]
    derivative = make_node(
        "derivative", join_operands("mul", operand or later_factors or [NOTHING]), variable, text="d"
    )
    return join_operands("mul", [*coefficients, derivative, *(later_factors if operand else ())])
