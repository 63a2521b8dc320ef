"""What the engine produces: prose and formulas, in reading order."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import NamedTuple

from learnbound_derivations.parser.lexer import vocabulary
from learnbound_derivations.parser.lexer.tokens import MAX_TOKENS, ParseError, Token, get_token_text
from learnbound_derivations.parser.sources import Source
from learnbound_derivations.parser.tex.stream import SPACE


class Prose(NamedTuple):
    """A run of text outside formulas, which starts at `offset` in `source`."""

    source: Source
    offset: int
    text: str


@dataclass(frozen=True)
class Math:
    """An expanded formula, or the `error` that prevented reading something. Positions are offsets in `source`."""

    source: Source
    tokens: list[Token]
    is_display: bool
    error: ParseError | None = None
    is_variant: bool = False  # The previous formula, as another slide shows it
    is_label: bool = False  # Inline math in a picture, which is no part of the running text


@dataclass
class Overlay:
    """The tokens of a formula between the indices in `bounds`, which exist only on the `slides`."""

    slides: list[range]
    bounds: list[int] = field(default_factory=list)


@dataclass
class OpenFormula:
    """A formula whose closing delimiter is not reached yet."""

    opener: Token
    is_display: bool
    group_depth: int  # Outside the formula
    tokens: list[Token] = field(default_factory=list)
    math_modes: list[bool] = field(default_factory=lambda: [True])  # For the formula and each open brace in it
    environment_depth: int = 0
    overlays: list[Overlay] = field(default_factory=list)
    deferred_text: list[Token] = field(default_factory=list)  # Of \intertext and \footnote; read after the formula
    error: ParseError | None = None
    has_pending_space: bool = False

    def append_token(self, token: Token) -> None:
        """Append `token`, or record an error beyond `MAX_TOKENS`. A space only marks the next token as spaced."""
        if token.text == SPACE:
            self.has_pending_space = True
        elif len(self.tokens) < MAX_TOKENS:
            self.tokens.append(Token(token.text, token.offset, True) if self.has_pending_space else token)
            self.has_pending_space = False
        else:
            self.record_error(ParseError(f"the formula has more than {MAX_TOKENS} symbols", self.opener.offset))

    def open_brace(self) -> None:
        """Push the mode of a new brace group: text mode after a command such as \\text, else the current mode."""
        is_text = get_token_text(self.tokens, len(self.tokens) - 1) in vocabulary.TEXT_COMMANDS
        self.math_modes.append(self.math_modes[-1] and not is_text)

    def record_error(self, error: ParseError) -> None:
        """Store `error`, unless the formula already has one."""
        self.error = self.error or error

    def iterate_variants(self) -> Iterator[list[Token]]:
        """Yield the formula as each slide shows it, except where another slide shows the same and more."""
        if not self.overlays:
            yield self.tokens
            return
        ranges = [slides for overlay in self.overlays for slides in overlay.slides]
        slide_numbers = sorted({1, *(bound for slides in ranges for bound in (slides.start, slides.stop))})
        hidden_sets = dict.fromkeys(map(self._find_hidden_overlays, slide_numbers))
        for hidden in hidden_sets:
            if not any(other < hidden for other in hidden_sets):
                excluded = {index for start, end in hidden for index in range(start, end)}
                yield [token for index, token in enumerate(self.tokens) if index not in excluded]

    def _find_hidden_overlays(self, slide_number: int) -> frozenset[tuple[int, int]]:
        hidden = (overlay for overlay in self.overlays if not any(slide_number in slides for slides in overlay.slides))
        return frozenset((overlay.bounds[0], overlay.bounds[-1]) for overlay in hidden if overlay.bounds)
