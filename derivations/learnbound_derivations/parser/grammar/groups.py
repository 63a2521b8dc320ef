"""The grammar rules for delimited content: brackets, bars, command arguments and environments."""

from learnbound_derivations.parser.grammar.infix import parse_all_tokens, parse_nested_factor, parse_sequence
from learnbound_derivations.parser.grammar.lookahead import MULTIPLICATION_SIGNS, SIGNS, is_at_factor
from learnbound_derivations.parser.grammar.state import BARS, ParserState
from learnbound_derivations.parser.lexer import vocabulary
from learnbound_derivations.parser.lexer.tokens import NestingError, ParseError, Token, extract_argument, join_tokens
from learnbound_derivations.parser.syntax import NOTHING, Node, get_operands, make_node, make_other_node

FENCE_KINDS = {"|": "abs", r"\lvert": "abs", r"\|": "norm", r"\lVert": "norm", r"\lfloor": "floor"}
FENCE_KINDS |= {r"\lceil": "ceiling", r"\langle": "inner"}


def parse_argument(state: ParserState) -> Node:
    """Return a command's argument, which is one token or one group, as in TeX: \\frac12x is half of x."""
    text = state.peek()
    if text == "{":
        return parse_brackets(state)
    if text in vocabulary.ACCENTS or text in (r"\frac", r"\sqrt"):
        with state.increase_depth():
            return state.settings.parse_atom(state)
    if not text:
        raise state.create_error("an argument")
    return parse_all_tokens(state.create_child([state.consume_token()]))


def parse_label(state: ParserState) -> Node:
    """Return a script or a label. Content that is not a formula becomes an `other` node over its letters."""
    if state.peek() in (r"\frac", r"\sqrt") or (state.peek() in vocabulary.ACCENTS and state.peek(1)):
        return parse_argument(state)
    tokens, state.index = extract_argument(state.tokens, state.index)
    try:
        return parse_all_tokens(state.create_child(tokens)) if tokens else NOTHING
    except NestingError:
        raise
    except ParseError:
        letters = [Node("name", (), token.text) for token in tokens if token.text.isalpha()]
        template = [
            token._replace(text="#" if token.text.isalpha() else token.text.replace("#", "")) for token in tokens
        ]
        return make_other_node(join_tokens(template), *letters)


def parse_brackets(state: ParserState) -> Node:
    """Return the content between the opening delimiter at the current token and its closing delimiter."""
    opener = state.consume_token().text
    closer = vocabulary.BRACKETS.get(opener, opener)
    if opener not in BARS and state.accept(closer):
        return NOTHING if opener == "{" else Node("set")
    if opener == r"\{" and state.peek() == r"\begin" and all(token.text != closer for token in state.tokens):
        return make_other_node("cases #", parse_nested_factor(state))
    state.open_brackets.append(opener)
    outer_integral_count, state.open_integral_count = state.open_integral_count, 0
    content = parse_sequence(state)
    state.open_integral_count = outer_integral_count
    state.open_brackets.pop()
    if opener != "{":
        state.scopes.mark_closed(content)
    if content.kind == "list" and opener in ("(", "["):
        return make_node("list", *content.args, text=opener + state.expect(")", "]"))
    state.expect(closer)
    if opener == "(" and content.kind == "matrix" and content.text == "array 2x1":
        return make_node("binomial", *content.args)
    return content


def parse_brace_group(state: ParserState) -> Node:
    """Return the content of braces that are no command's argument, or of an underbrace or overbrace with its label.

    If the grouping changes the tree, its tokens are added to `state.invisible_token_ids`.
    """
    start, previous = state.index, state.peek(-1)
    follows_factor = start == state.juxtaposed_factor_index
    can_have_label = state.accept(r"\underbrace", r"\overbrace")
    content_start, is_signed = state.index + 1, state.peek(1) in SIGNS
    tree = content = parse_argument(state)
    content_tokens = state.tokens[content_start : state.index - 1]
    if can_have_label and state.accept("_", "^"):
        tree = make_node("label", content, parse_label(state))
    has_postfix = state.peek() in ("^", "!") and content.kind in ("add", "mul", "neg")
    is_operand = (
        follows_factor
        or previous in ("-", *MULTIPLICATION_SIGNS)
        or state.peek() in ("/", *MULTIPLICATION_SIGNS)
        or is_at_factor(state)
    )
    changes_tree = has_postfix or (is_operand and content.kind == "add") or (follows_factor and is_signed)
    if changes_tree and content_tokens and not state.scopes.is_closed(content):
        state.invisible_token_ids |= set(map(id, state.tokens[start : state.index])) - set(map(id, content_tokens))
    return tree


def parse_fence(state: ParserState) -> Node:
    """Return an absolute value, a norm, a floor, a ceiling or an inner product."""
    kind = FENCE_KINDS.get(state.peek(), "abs")
    content = parse_brackets(state)
    if kind == "abs" and content.kind == "abs":
        return make_node("norm", *content.args)
    return make_node(kind, *get_operands(content, "list")) if kind == "inner" else make_node(kind, content)


def parse_environment(state: ParserState) -> Node:
    """Return the matrix, cases or binomial coefficient that follows a consumed \\begin."""
    environment = state.consume_token().text
    rows = _parse_rows(state, environment)
    cells = [cell for row in rows for cell in row]
    style = "array" if environment in ("matrix", "smallmatrix") else environment
    shape = f"{style} {len(rows)}x{max(map(len, rows), default=0)}"
    if shape == "pmatrix 2x1":
        vector, binomial = make_node("matrix", *cells, text=shape), make_node("binomial", *cells)
        letters = {symbol.text for cell in cells for symbol in cell.names}
        is_count = not letters.isdisjoint("NnMm") and letters <= {*"NnMmdijkr", "d_VC"}
        return make_node("either", binomial, vector) if is_count else make_node("either", vector, binomial)
    return make_node("cases" if "cases" in environment else "matrix", *cells, text=shape)


def _parse_rows(state: ParserState, environment: str) -> list[list[Node]]:
    """Return the cells of each nonempty row, and consume the \\end of `environment`."""
    rows: list[list[Node]] = [[]]
    depth, cell_start = 0, state.index
    while depth >= 0:
        text = state.peek()
        if not text:
            raise state.create_error(rf"\end{{{environment}}}")
        if depth == 0 and text in ("&", "\\\\", r"\end"):
            if tokens := [token for token in state.tokens[cell_start : state.index] if token.text != r"\quad"]:
                rows[-1].append(_parse_cell(state, tokens))
            if text == "\\\\":
                rows.append([])
            cell_start = state.index + 1
        if text in (r"\begin", "{"):
            depth += 1
        elif text in (r"\end", "}"):
            depth -= 1
        state.consume_token()
    state.consume_token()  # The environment's name
    return [row for row in rows if row]


def _parse_cell(state: ParserState, tokens: list[Token]) -> Node:
    """Return the tree of a cell's `tokens`, without a leading "if" or "for" and without outer punctuation."""
    while len(tokens) > 1 and tokens[0].text in ("if", "for", ","):
        tokens = tokens[1:]
    while len(tokens) > 1 and tokens[-1].text in ".,;":
        tokens = tokens[:-1]
    return parse_label(state.create_child([Token("{", 0), *tokens, Token("}", 0)]))
