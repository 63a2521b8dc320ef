"""Token classes, and predicates that tell which construct starts at the current token. None consumes a token."""

from learnbound_derivations.parser.grammar.state import BARS, ParserState
from learnbound_derivations.parser.lexer import vocabulary
from learnbound_derivations.parser.lexer.tokens import extract_argument

SIGNS = ("+", "-", r"\pm", r"\mp")
MULTIPLICATION_SIGNS = (r"\cdot", r"\times")
OPENING_BRACKETS = ("(", "[", r"\{")
CONNECTIVES = {r"\land": "and", r"\lor": "or", "and": "and", "or": "or"}
SEPARATORS = (",", ";", ":", r"\mid", r"\quad", "&", "\\\\", r"\over", r"\choose", r"\atop")
# Tokens that cannot start a factor; "" is the end of the formula.
TERMINATORS = frozenset((
    "", "/", "!", "^", "_", r"\land", r"\lor", r"\forall", r"\exists", *SIGNS, *MULTIPLICATION_SIGNS, *SEPARATORS,
    *vocabulary.RELATIONS, *vocabulary.ARROWS, *vocabulary.CLOSERS, *vocabulary.SET_OPERATORS,
    *vocabulary.PRODUCT_OPERATORS,
))  # fmt: skip


def is_at_factor(state: ParserState) -> bool:
    """Return whether the current token starts another factor of a product."""
    text = state.peek()
    if text in BARS:
        return _is_at_opening_bar(state)
    if text == "word":
        word = state.token.text
        return word not in (*CONNECTIVES, "s.t.") and " " not in word and word.isascii()
    return text != "." and text not in TERMINATORS and not is_at_differential(state)


def is_at_differential(state: ParserState) -> bool:
    """Return whether the next tokens are the `dx` or `{d}x` of an open integral."""
    if not state.open_integral_count:
        return False
    is_braced = state.peek() == "{" and state.peek(2) == "}"
    first, variable = (state.peek(1), state.peek(3)) if is_braced else (state.peek(), state.peek(1))
    return first == "d" and (variable.isalpha() or variable in (*vocabulary.LETTERS, "{"))


def is_at_bracket(state: ParserState, *openers: str) -> bool:
    """Return whether one of `openers` is next, either alone or in braces that end with a closing bracket."""
    if state.peek() != "{" or state.peek(1) not in openers:
        return state.peek() in openers
    _, end = extract_argument(state.tokens, state.index)
    return state.tokens[end - 2].text in vocabulary.CLOSERS


def is_at_multiplication_dot(state: ParserState) -> bool:
    """Return whether the current token is the dot of a product `a.b`. In plain text, `x.5` is not a product."""
    if state.peek() != "." or state.peek(1) in TERMINATORS:
        return False
    return not (state.settings.is_plain_text and state.peek(1).isdigit())


def _is_at_opening_bar(state: ParserState) -> bool:
    """Return whether a bar after a factor opens an absolute value: a closing bar follows in the same brackets."""
    bar, following = state.peek(), state.peek(1)
    has_placeholder = (following, state.peek(2)) == (r"\cdot", bar) and state.peek(3) in TERMINATORS  # ||.||_2
    if state.open_brackets[-1] == bar or (following in TERMINATORS and following != "-" and not has_placeholder):
        return False
    bar_count = state.remaining_bar_counts[state.index]
    is_divergence = bar_count == 2 and following == "|"
    return bar_count % 2 == 0 and not is_divergence
