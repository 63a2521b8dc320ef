"""TeX tokens: commands and single characters, each with its offset in the source."""

import re
from collections.abc import Sequence
from typing import NamedTuple

from learnbound_derivations.errors import InputError

MAX_TOKENS = 20_000  # Per formula, after macro expansion
MAX_DEPTH = 40  # Nesting depth of brackets, scripts and operators
NESTING_MESSAGE = f"nested more than {MAX_DEPTH} deep"

LEXEME = re.compile(r"(\s*)(\\[A-Za-z]+|\\.|\S)", re.DOTALL)


class Token(NamedTuple):
    """A command, a character or, if `is_word` is set, the content of a \\text or a \\mathrm."""

    text: str
    offset: int
    is_spaced: bool = False  # Whitespace precedes the token.
    is_word: bool = False
    annotation: str = ""  # For a relation sign: the text above it, or on its row


class ParseError(InputError):
    """A formula that cannot be parsed; `offset` is the position of the error in the source."""

    def __init__(self, message: str, offset: int = 0) -> None:
        super().__init__(message)
        self.offset = offset


class NestingError(ParseError):
    """A formula that exceeds the limit on nesting depth or tree size."""


def tokenize(text: str, offset: int = 0) -> list[Token]:
    """Return the tokens of `text`, which starts at `offset` in its source."""
    return [Token(match[2], offset + match.start(2), bool(match[1])) for match in LEXEME.finditer(text.rstrip())]


def join_tokens(tokens: Sequence[Token]) -> str:
    """Return the text of `tokens`, with one space wherever the source had whitespace between two."""
    return "".join(" " + token.text if token.is_spaced else token.text for token in tokens).strip()


def get_token_text(tokens: Sequence[Token], index: int) -> str:
    """Return the text of `tokens[index]`, or "" if `index` is negative or past the end."""
    return tokens[index].text if 0 <= index < len(tokens) else ""


def get_brace_depth_change(token: Token) -> int:
    """Return 1 if `token` is an opening brace, -1 if it is a closing brace, and 0 otherwise."""
    if token.text == "{":
        return 1
    return -1 if token.text == "}" else 0


def extract_argument(tokens: Sequence[Token], start: int, delimiters: str = "{}") -> tuple[list[Token], int]:
    """Return the argument at index `start` of `tokens` without its `delimiters`, and the index after it.

    An undelimited argument is one token. Raise `ParseError` if the opening delimiter is never closed.
    """
    if get_token_text(tokens, start) != delimiters[0]:
        return list(tokens[start : start + 1]), start + 1
    depth = 0
    for index in range(start, min(len(tokens), start + MAX_TOKENS)):
        if tokens[index].text == delimiters[0]:
            depth += 1
        elif tokens[index].text == delimiters[1]:
            depth -= 1
        if depth == 0:
            return list(tokens[start + 1 : index]), index + 1
        if depth > MAX_DEPTH:  # So at most MAX_DEPTH searches visit a token, however many groups are unclosed.
            raise NestingError(NESTING_MESSAGE, tokens[start].offset)
    raise ParseError(f"'{delimiters[0]}' is never closed", tokens[start].offset)


def extract_optional_argument(
    tokens: Sequence[Token], start: int, delimiters: str = "[]"
) -> tuple[list[Token] | None, int]:
    """Return `extract_argument(tokens, start, delimiters)`, or `(None, start)` if no delimiter opens at `start`."""
    return (
        extract_argument(tokens, start, delimiters) if get_token_text(tokens, start) == delimiters[0] else (None, start)
    )
