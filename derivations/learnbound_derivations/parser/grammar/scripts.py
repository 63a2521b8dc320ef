"""The grammar rules for subscripts and superscripts, which can be indices, labels, marks or exponents."""

import re
from collections.abc import Sequence

from learnbound_derivations.parser import names
from learnbound_derivations.parser.grammar.groups import parse_argument, parse_brackets, parse_label
from learnbound_derivations.parser.grammar.lexemes import TEX_NAMES, peek_characters, peek_name
from learnbound_derivations.parser.grammar.lookahead import TERMINATORS
from learnbound_derivations.parser.grammar.state import ParserState
from learnbound_derivations.parser.lexer import vocabulary
from learnbound_derivations.parser.lexer.tokens import ParseError, Token, extract_argument, tokenize
from learnbound_derivations.parser.syntax import NOTHING, Node, make_name, make_node, make_number, make_other_node

MARKS = {
    r"\cdot": "*",
    r"\star": "*",
    "'": "'",
    "+": "+",
    "-": "-",
    r"\dagger": "\N{DAGGER}",
    r"\perp": "perp",
    r"\circ": "o",
    r"\odot": "\N{CIRCLED DOT OPERATOR}",
}
LABEL_START_TOKENS = frozenset((*vocabulary.RELATIONS, *vocabulary.PRODUCT_OPERATORS, r"\cdot", "'"))
# An index or a mark, and then a transpose or a square: x^{(i)T}, w^{*2}
DOUBLE_SUPERSCRIPT = re.compile(r"(\(\w\)|'|\\cdot|\\star)\^?(\{(T|\\top|2)\}|T|\\top|2)")


def parse_subscript(state: ParserState, base: Node) -> Node:
    """Return `base` with the subscript that starts at the current token, an underscore."""
    state.consume_token()
    letters = peek_characters(state, "[A-Za-z]")
    is_known_label = re.fullmatch("(?i)in|out|vc|test|train|val|max|min", letters)
    if is_known_label or (state.settings.is_plain_text and len(letters) > 1):
        script = make_name(letters)
        state.index += len(letters)
    else:
        script = _parse_script_content(state) if state.peek().isdigit() else parse_label(state)
    if base.kind == "name":
        return names.add_script(base, "_", script)
    has_superscript = base.kind in ("pow", "transpose") and base.args[0].kind in ("name", "norm")
    if has_superscript and not state.scopes.is_closed(base):
        return make_node(base.kind, _attach_subscript(base.args[0], script), *base.args[1:], text=base.text)
    if state.peek() == "^" and base.kind not in ("norm", "abs"):
        _, upper = parse_limits(state)
        return make_node("evaluated", base, script, upper)
    return _attach_subscript(base, script)


def parse_superscript(state: ParserState, base: Node) -> Node:
    """Return `base` with the transpose, mark, label, index or exponent that starts at the current token, a caret."""
    state.consume_token()
    tokens, end = extract_argument(state.tokens, state.index)
    texts = [token.text for token in tokens]
    is_name = base.kind == "name" and base.text != "e"
    if texts in (["T"], [r"\top"]) and base.kind != "number" and base.text != "e":
        state.index = end
        return make_node("transpose", base, text=texts[0])
    if is_name and (match := DOUBLE_SUPERSCRIPT.fullmatch("".join(texts))):
        state.index = end
        return _parse_double_superscript(state, base, tokens, len(tokenize(match[1])))
    is_negative_exponent = (
        state.peek() == "-"
        and state.peek(1) not in TERMINATORS
        and (state.settings.is_plain_text or not is_name or state.peek(1) not in ("(", "["))  # Unlike g^-(x)
    )
    if texts and set(texts) <= set(MARKS) and not is_negative_exponent:
        state.index = end
        mark = "".join(MARKS[text] for text in texts)
        return names.add_mark(base, mark) if base.kind == "name" else make_other_node(f"(#)^{mark}", base)
    if is_name and _is_label(texts):
        return names.add_script(base, "^", parse_label(state))
    is_index = state.peek() == "{" and _is_single_bracket_pair(texts)
    exponent = _parse_script_content(state)
    if state.settings.is_plain_text and state.peek(-1) not in vocabulary.CLOSERS:
        _check_exponent_end(state, base, exponent)
    if base.text == "C_#" and any(size.text in ("N", "n", "m") for size in base.args[0].names):
        return make_node(
            "either",
            make_node("binomial", *base.args, exponent),
            make_node("unlikely", make_node("pow", base, exponent)),
        )
    if is_name:
        if _is_data_set(exponent, base) or (is_index and exponent.kind in ("name", "number", "list")):
            return names.add_script(base, "^", exponent)
        if is_index:
            return make_node("either", names.add_script(base, "^", exponent), make_node("pow", base, exponent))
        label = names.get_script_label(exponent)
        if label.isalpha() and (len(label) > 2 or tokens[0].is_word):
            return names.add_script(base, "^", exponent)
    return make_node("pow", base, _parse_power_tower(state, exponent))


def parse_limits(state: ParserState) -> tuple[Node, Node]:
    """Return an operator's subscript and superscript, which can come in either order; NOTHING for an absent one."""
    limits = {"_": NOTHING, "^": NOTHING}
    while sign := state.accept("_", "^"):
        # ^10 is one number, since no factor starts with 0.
        is_multiple_of_ten = re.match(r"[1-9]0(?!\.)", peek_characters(state, "[0-9.]"))
        limits[sign] = _parse_script_content(state) if is_multiple_of_ten else parse_label(state)
    return limits["_"], limits["^"]


def _parse_script_content(state: ParserState) -> Node:
    """Return what follows a caret or an underscore. Unlike in TeX, 2^10, e^-x and x^(n+1) need no braces."""
    if state.accept("-"):
        return make_node("neg", _parse_power_tower(state, _parse_script_content(state)))
    if state.peek().isdigit():
        digits = re.match(r"\d+(\.\d+)?", peek_characters(state, r"[\d.]"))
        if digits and len(digits[0]) < 100:
            state.index += len(digits[0])
            return make_number(digits[0])
    if state.peek() == "(":
        return parse_brackets(state)
    return state.settings.parse_atom(state) if state.settings.is_plain_text else parse_argument(state)


def _check_exponent_end(state: ParserState, base: Node, exponent: Node) -> None:
    """Raise `ParseError` if the unbracketed `exponent` of `base` may be meant to include the current token.

    That is so in e^2N, e^-N x, e^-x/2 and x^1/2, but not in 2^N x, e^-x sin(x) or x^2/2.
    """
    is_exponential = base == make_name("e") or (base.kind == "number" and base.text != "10")
    is_negative = exponent.kind == "neg"
    is_decay = is_exponential and is_negative
    is_factor = state.peek().isalpha() and peek_name(state)[0] not in TEX_NAMES
    if (is_exponential and state.peek().isalpha() and not state.token.is_spaced) or (is_decay and is_factor):
        raise ParseError("ambiguous: c^ab can be c^(a b) or (c^a) b; add brackets", base.offset)
    is_unit = (exponent.args[0] if is_negative else exponent) == make_number(1)
    if (is_unit or is_decay) and state.peek() == "/" and state.peek(1)[:1].isdigit():
        raise ParseError("ambiguous: c^a/b can be c^(a/b) or (c^a)/b; add brackets", base.offset)


def _parse_power_tower(state: ParserState, exponent: Node) -> Node:
    """Return `exponent` with its own superscript, if one follows in plain text: a^b^c is a^(b^c)."""
    if not state.settings.is_plain_text or state.peek() != "^":
        return exponent
    with state.increase_depth():
        return parse_superscript(state, exponent)


def _parse_double_superscript(state: ParserState, base: Node, tokens: list[Token], split_index: int) -> Node:
    """Return `base` with two superscripts: the `tokens` before `split_index`, and then the remaining ones."""
    for script in (tokens[:split_index], [token for token in tokens[split_index:] if token.text != "^"]):
        caret, opener, closer = tokenize("^{}", tokens[0].offset)
        content = script[1:-1] if script[0].text == "{" else script
        base = parse_superscript(state.create_child([caret, opener, *content, closer]), base)
    return base


def _is_label(texts: Sequence[str]) -> bool:
    """Return whether the token `texts` of a superscript are not an expression, as in w^{<t} or x^{(i)+}."""
    return len(texts) > 1 and "^" not in texts and (texts[0] in LABEL_START_TOKENS or texts[-1] in ("+", "-", r"\cdot"))


def _is_data_set(script: Node, base: Node) -> bool:
    """Return whether the superscript `script` names the data set on which `base` is trained, as in g^D."""
    if script.kind != "name":
        return False
    return names.is_calligraphic(script.stem) or (script.stem in ("D", "S") and base.stem[:1] in ("f", "g", "h"))


def _is_single_bracket_pair(texts: Sequence[str]) -> bool:
    """Return whether the token `texts` start and end with a bracket, and contain no other."""
    if not texts or texts[0] not in ("(", "["):
        return False
    return texts[-1] in ")]" and not any(text in "()[]" for text in texts[1:-1])


def _attach_subscript(base: Node, script: Node) -> Node:
    """Return `base` with the subscript `script`. The subscript 2 of a norm is the default, and is dropped."""
    if base.kind == "norm":
        return base if script == make_number(2) else make_other_node("||#||_#", *base.args, script)
    return names.add_script(base, "_", script) if base.kind == "name" else make_other_node("(#)_#", base, script)
