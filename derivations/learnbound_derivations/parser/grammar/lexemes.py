"""Names and numbers that span several tokens, since TeX has one token for each character."""

import re

from learnbound_derivations.parser.grammar.state import ParserState
from learnbound_derivations.parser.lexer import vocabulary
from learnbound_derivations.parser.lexer.tokens import ParseError

MAX_DIGITS = 4000
NUMBER = re.compile(r"(\d+(\.\d+)?|\.\d+)([eE][-+]?\d+)?")
# In TeX, 2e-1 can also mean 2 * e - 1. These forms cannot.
UNAMBIGUOUS_SCIENTIFIC = re.compile(r"(1|\d\.\d+)[eE].*|\d+[eE](([-+]0)?\d+|-([3-9]|\d\d+))")
GROUPED_THOUSANDS = re.compile(r"[1-9]\d{0,2}((,|\{,\}| )\d{3})+(?!\d)(\.\d+)?")
DECIMAL_COMMA = re.compile(r"\d+\{,\}\d+|0,\d\d+")
PRONOUNCEABLE = re.compile(r"(?=.{4})(?=.*[eiouEIOU])(?!.*(log|ln|exp|sin|cos|pi))([A-Z]?[a-z]+|[A-Z]+)")
LETTER_NAMES = frozenset(letter[1:] for letter in vocabulary.LETTERS)
TEX_NAMES = frozenset((*vocabulary.FUNCTIONS, *vocabulary.EXTREMUM_NAMES, *vocabulary.MULTILETTER_NAMES))
PLAIN_TEXT_NAMES = TEX_NAMES | LETTER_NAMES | {"eps"}


def peek_characters(state: ParserState, pattern: str, allow_spaces: bool = False, limit: int = 100) -> str:
    """Return the next consecutive characters that each match `pattern`, from at most `limit` tokens.

    A space ends the result, unless `allow_spaces` is set.
    """
    text, offset = "", 0
    while offset < limit and len(character := state.peek(offset)) == 1 and re.match(pattern, character):
        if offset and state.tokens[state.index + offset].is_spaced:
            if not allow_spaces:
                break
            text += " "
        text += character
        offset += 1
    return text


def peek_name(state: ParserState) -> tuple[str, int]:
    """Return the name that starts at the current token, and its length in tokens."""
    text, known_names = state.peek(), state.settings.multiletter_names
    if text == "word" or text.startswith("\\"):
        return state.token.text.removeprefix("\\"), 1
    letters = peek_characters(state, r"[^\W\d_]", limit=40)
    if state.settings.is_plain_text:
        numbered = re.fullmatch(r"([A-Za-z]+)\d+", peek_characters(state, "[A-Za-z0-9]"))
        if numbered and (len(numbered[1]) == 1 or numbered[1] in LETTER_NAMES or numbered[0] in known_names):
            return numbered[0], len(numbered[0])
    prefix = next((letters[:end] for end in range(len(letters), 1, -1) if letters[:end] in known_names), "")
    # Adjacent letters are a product, unless they form a pronounceable word.
    if PRONOUNCEABLE.fullmatch(letters) and prefix != letters:
        return letters, len(letters)
    return (prefix, len(prefix)) if prefix else (text, 1)


def parse_decimal_literal(state: ParserState, in_list: bool) -> str:
    """Consume a number and return its text with a decimal point and no thousands separators.

    If `in_list` is set, a comma is more likely to separate two items.
    """
    characters = peek_characters(state, "[0-9.,{}]", allow_spaces=True)
    limit = len(characters) + 10 if len(characters) < 100 else 2 * MAX_DIGITS
    grouped = GROUPED_THOUSANDS.match(characters)
    if grouped and not (in_list and "," in grouped[0].replace("{,}", "") and ",000" not in grouped[0]):
        source, literal = grouped[0], re.sub("[{}, ]", "", grouped[0])
    elif (comma := DECIMAL_COMMA.match(characters)) and (not in_list or "{" in comma[0]):
        source, literal = comma[0], re.sub("[{,}]+", ".", comma[0])
    elif match := NUMBER.match(peek_characters(state, "[-+0-9.eE]", limit=limit)):
        source = literal = match[0]
        if match[3] and not (state.settings.is_plain_text or UNAMBIGUOUS_SCIENTIFIC.fullmatch(source)):
            raise ParseError(f"ambiguous: {source} can be scientific notation or a product with e", state.token.offset)
    else:
        raise state.create_error("a number")
    if len(literal) > MAX_DIGITS or re.search(r"[eE][-+]?\d{6}", literal):
        raise ParseError(f"a number has more than {MAX_DIGITS} digits", state.token.offset)
    state.index += len(source.replace(" ", ""))
    return literal
