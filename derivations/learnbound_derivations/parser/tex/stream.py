"""The engine's input: source text, tokenized on demand by TeX's rules, behind the tokens that expansion pushed back.

A token's `offset` is a global position: the offset in its source plus the base position of that source.
"""

import re
from bisect import bisect_right
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import cache

from learnbound_derivations.parser.lexer.tokens import Token
from learnbound_derivations.parser.sources import Source
from learnbound_derivations.parser.tex.meanings import Scopes

SPACE, PARAGRAPH = " ", r"\par"
BASE_TOKEN_BUDGET = 2_000_000  # Tokens that expansion may produce in any document
TOKEN_BUDGET_PER_CHARACTER = 20
DEFINED_NAME = re.compile(r"\\(?:[gex]?def|let|newcommand|providecommand)\*?\s*\{?(\\[A-Za-z]+)")
BLANK_LINE = re.compile(r"\n[ \t]*\n")


class BudgetExceededError(Exception):
    """Expansion produced more tokens than the size of the document allows."""


def is_command(text: str) -> bool:
    """Return whether the token `text` is a control sequence."""
    return len(text) > 1 and text[0] == "\\"


def is_control_word(text: str) -> bool:
    """Return whether the token `text` is a control sequence of letters, as opposed to a symbol such as \\%."""
    return is_command(text) and (len(text) > 2 or text[1].isalpha() or text[1] == "@")


def join_text(tokens: Sequence[Token]) -> str:
    """Return the concatenated text of `tokens`."""
    return "".join(token.text for token in tokens)


def make_tokens(position: int, *texts: str) -> list[Token]:
    """Return one token for each of `texts`, all at `position`."""
    return [Token(text, position) for text in texts]


def add_braces(tokens: Sequence[Token], position: int) -> list[Token]:
    """Return `tokens` between a pair of braces that are at `position`."""
    return [Token("{", position), *tokens, Token("}", position)]


def insert_spaces(tokens: Sequence[Token]) -> list[Token]:
    """Return the parser's `tokens` with a space token wherever TeX would read one."""
    result: list[Token] = []
    for token in tokens:
        if token.is_spaced and result and not is_control_word(result[-1].text):
            result.append(Token(SPACE, token.offset))
        result.append(token)
    return result


@cache
def _compile_lexeme(extra_letters: str) -> re.Pattern[str]:
    return re.compile(rf"((?:\s|%[^\n]*)++)|(\\[A-Za-z{extra_letters}]+)|\\.|.", re.DOTALL)


@cache
def _compile_plain_text(active_characters: str) -> re.Pattern[str]:
    return re.compile(rf"[^\\{{}}$%{re.escape(active_characters)}]+")


class TokenStream:
    """The engine's input: pushed tokens first, then the source text, which is tokenized on demand."""

    def __init__(self, scopes: Scopes) -> None:
        self._scopes = scopes
        self.pending: list[Token] = []  # The next token is the last item.
        self.text = ""
        self.offset = self.base = 0
        self.follows_control_word = False
        self.active_characters = ""  # Characters that have a meaning in text mode
        self.token_budget = BASE_TOKEN_BUDGET
        self._sources: list[Source] = []
        self._bases = [0]
        self._defined_names: set[str] = set()
        self._indexed_count = 0  # Of the sources in `_defined_names`
        self._base_by_source: dict[Source, int] = {}

    def register_source(self, source: Source) -> int:
        """Return the base position of `source`. Its first registration raises the token budget."""
        if source not in self._base_by_source:
            self._base_by_source[source] = self._bases[-1]
            self._sources.append(source)
            self._bases.append(self._bases[-1] + len(source.original_text) + 1)
            self.token_budget += (TOKEN_BUDGET_PER_CHARACTER + 1) * len(source.original_text)
        return self._base_by_source[source]

    def has_definition(self, name: str) -> bool:
        """Return whether a registered source has a definition of the command `name`, whether or not it has run."""
        for source in self._sources[self._indexed_count :]:
            self._defined_names.update(DEFINED_NAME.findall(source.original_text))
        self._indexed_count = len(self._sources)
        return name in self._defined_names

    def resolve_position(self, position: int) -> tuple[Source, int]:
        """Return the source that contains the global `position`, and the offset in that source."""
        index = bisect_right(self._bases, position) - 1
        return self._sources[index], position - self._bases[index]

    @contextmanager
    def redirect_input(self, tokens: Sequence[Token] = (), text: str = "", base: int = 0) -> Iterator[None]:
        """Read only `tokens` and then `text`, whose base position is `base`, inside the context."""
        saved = self.pending, self.text, self.offset, self.base, self.follows_control_word
        self.pending, self.text, self.offset, self.base, self.follows_control_word = [], text, 0, base, False
        try:
            self.push_tokens(tokens)
            yield
        finally:
            self.pending, self.text, self.offset, self.base, self.follows_control_word = saved

    def charge_budget(self, token_count: int) -> None:
        """Subtract `token_count` from the token budget; raise `BudgetExceededError` if it becomes negative."""
        self.token_budget -= token_count
        if self.token_budget < 0:
            raise BudgetExceededError

    def push_tokens(self, tokens: Sequence[Token]) -> None:
        """Insert `tokens` at the front of the stream, and charge them to the token budget."""
        self.charge_budget(len(tokens))
        self.pending.extend(reversed(tokens))

    def read_token(self) -> Token | None:
        """Return the next token, or None at the end of the current input."""
        return self.pending.pop() if self.pending else self._tokenize_next()

    def read_nonspace(self) -> Token | None:
        """Consume and return the next token that is not a space, or None at the end of the input."""
        while (token := self.read_token()) and token.text == SPACE:
            pass
        return token

    def peek_text(self) -> str:
        """Return the text of the next token that is not a space, without consuming input."""
        for pending_token in reversed(self.pending):
            if pending_token.text != SPACE:
                return pending_token.text
        saved = self.offset, self.follows_control_word
        while (token := self._tokenize_next()) and token.text == SPACE:
            pass
        self.offset, self.follows_control_word = saved
        return token.text if token else ""

    def accept(self, text: str) -> Token | None:
        """Consume and return the next token that is not a space if its text is `text`."""
        return self.read_nonspace() if self.peek_text() == text else None

    def read_plain_text(self) -> Token | None:
        """Return the run of ordinary source characters that comes next as one token, if there is one."""
        if self.pending or not (match := _compile_plain_text(self.active_characters).match(self.text, self.offset)):
            return None
        self.offset, self.follows_control_word = match.end(), False
        return Token(match[0], self.base + match.start())

    def skip_source(self, pattern: str) -> bool:
        """Skip the source text that the regular expression `pattern` matches next. Return whether it matched."""
        match = re.compile(pattern).match(self.text, self.offset)
        self.charge_budget(0 if match else (len(self.text) - self.offset) // 20)
        if match:
            self.offset, self.follows_control_word = match.end(), False
        return match is not None

    def _tokenize_next(self) -> Token | None:
        lexeme, is_spaced = _compile_lexeme(self._scopes.extra_letters), False
        while match := lexeme.match(self.text, self.offset):
            position, self.offset = self.base + self.offset, match.end()
            skips_spaces, self.follows_control_word = self.follows_control_word, match.lastindex == 2
            if match.lastindex != 1:
                return Token(match[0], position, is_spaced)
            if BLANK_LINE.search(match[0]):
                return Token(PARAGRAPH, position)
            if (
                not skips_spaces and match[0][0] != "%" and ":" not in self._scopes.extra_letters
            ):  # expl3 ignores spaces.
                return Token(SPACE, position)
            is_spaced = skips_spaces
        return None
