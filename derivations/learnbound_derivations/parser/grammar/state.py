"""The state that the `parse_...` functions share: the token position, the open scopes and the settings."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Collection, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import cached_property

from learnbound_derivations.parser.grammar.scopes import Scopes
from learnbound_derivations.parser.lexer import vocabulary
from learnbound_derivations.parser.lexer.tokens import MAX_DEPTH, NESTING_MESSAGE, NestingError, ParseError, Token
from learnbound_derivations.parser.syntax import Node

BARS = ("|", r"\|")


@dataclass(frozen=True)
class ParserSettings:
    """What is constant while one formula is parsed.

    The two callbacks are the grammar's recursion: through them, a module calls rules of a module that imports it.
    """

    parse_factor: Callable[[ParserState], Node]
    parse_atom: Callable[[ParserState], Node]
    is_plain_text: bool  # False for TeX
    multiletter_names: Collection[str]  # Letter sequences that are one name, not a product
    variables: Collection[Node]  # Names that multiply a following bracket and are never called


@dataclass
class ParserState:
    """A position in `tokens`, and the constructs that are open at that position."""

    tokens: Sequence[Token]
    settings: ParserSettings
    depth: int = 0
    # The `id` of each token of a grouping that changes the parse tree but is not visible on the typeset page
    invisible_token_ids: set[int] = field(default_factory=set)
    index: int = 0
    open_brackets: list[str] = field(default_factory=lambda: [""])  # Innermost last; "" is the top level.
    open_integral_count: int = 0  # Integrals whose differential is not parsed yet
    juxtaposed_factor_index: int = -1  # Start of the latest factor that directly follows another factor
    scopes: Scopes = field(default_factory=Scopes)

    def create_child(self, tokens: Sequence[Token]) -> ParserState:
        """Return a state that parses `tokens` as a subformula, at the current nesting depth."""
        return ParserState(tokens, self.settings, self.depth, self.invisible_token_ids)

    @property
    def token(self) -> Token:
        """The current token, or an empty token after the last one."""
        if self.index < len(self.tokens):
            return self.tokens[self.index]
        return Token("", self.tokens[-1].offset + len(self.tokens[-1].text) if self.tokens else 0)

    def peek(self, offset: int = 0) -> str:
        """Return the text of the token at `offset` from the current one: "" if there is none, "word" for any word."""
        if not 0 <= self.index + offset < len(self.tokens):
            return ""
        token = self.tokens[self.index + offset]
        return "word" if token.is_word else token.text

    def peek_text(self, token_count: int) -> str:
        """Return the concatenated text of the next `token_count` tokens."""
        return "".join(map(self.peek, range(token_count)))

    def consume_token(self) -> Token:
        """Return the current token, and advance to the next."""
        token = self.token
        self.index += 1
        return token

    def accept(self, *texts: str) -> str:
        """Consume the current token and return its text if that is one of `texts`; otherwise return ""."""
        return self.consume_token().text if self.peek() in texts else ""

    def expect(self, *texts: str) -> str:
        """Consume the current token and return its text; raise `ParseError` unless that is one of `texts`."""
        if self.peek() not in texts:
            raise self.create_error(f"'{texts[0]}'")
        return self.consume_token().text

    def create_error(self, expected: str) -> ParseError:
        """Return an error that reports the current token, where the grammar requires `expected`."""
        actual = f"'{self.token.text}'" if self.token.text else "end of formula"
        return ParseError(f"unexpected {actual}: expected {expected}", self.token.offset)

    @contextmanager
    def increase_depth(self) -> Iterator[None]:
        """Add one nesting level for a `with` block; raise `NestingError` beyond `MAX_DEPTH`."""
        if self.depth >= MAX_DEPTH:
            raise NestingError(NESTING_MESSAGE, self.token.offset)
        self.depth += 1
        yield
        self.depth -= 1

    @cached_property
    def remaining_bar_counts(self) -> dict[int, int]:
        """For the index of each bar, the number of equal bars from that index to the end of the enclosing brackets."""
        counts, levels = {}, [Counter[str]()]
        for index, token in reversed(list(enumerate(self.tokens))):
            if token.text in vocabulary.CLOSERS:
                levels.append(Counter())
            elif token.text in vocabulary.BRACKETS:
                levels.pop()
                if not levels:
                    levels.append(Counter())
            elif token.text in BARS:
                levels[-1][token.text] += 1
                counts[index] = levels[-1][token.text]
        return counts
