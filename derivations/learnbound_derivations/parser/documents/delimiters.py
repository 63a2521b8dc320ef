"""Finds the formulas in Markdown by their delimiters: dollar signs, brackets and environments."""

import re
from collections.abc import Iterator, Sequence

from learnbound_derivations.parser.lexer.tokens import (
    MAX_TOKENS,
    ParseError,
    Token,
    extract_argument,
    get_token_text,
    join_tokens,
    tokenize,
)
from learnbound_derivations.parser.sources import Source
from learnbound_derivations.parser.tex.command_tables import DISPLAYS
from learnbound_derivations.parser.tex.output import Math, Prose
from learnbound_derivations.parser.tex.reader import TexReader

PARAGRAPH_BREAK = re.compile(r"\n[ \t]*\n")


def scan_markdown(source: Source, reader: TexReader) -> Iterator[Prose | Math]:
    """Yield the prose and the formulas of the Markdown `source`. `reader` holds and expands its macros."""
    tokens, index, prose_start = tokenize(source.text), 0, 0
    delimiters = DelimiterMatcher(source, tokens)
    while index < len(tokens):
        token, start = tokens[index], index
        index += 1
        if token.offset < prose_start or (token.text[0] not in "\\$" and token.offset not in source.errors):
            continue
        try:
            if token.offset in source.errors:
                raise ParseError(source.errors[token.offset], token.offset)
            command = "\\" + join_tokens(extract_argument(tokens, index)[0]) if token.text == r"\begin" else token.text
            if match := delimiters.match_formula(start):
                content, index, is_display = match
                formulas = reader.expand_formula(source, _strip_comments(source, content), is_display)
                end = tokens[index - 1].offset + len(tokens[index - 1].text)
            elif reader.is_active(command):
                formulas, end = reader.run_command(source, token.offset)
            else:
                continue
        except ParseError as error:
            formulas, end = [Math(source, [], True, error)], token.offset + len(token.text)
        yield Prose(source, prose_start, source.text[prose_start : token.offset])
        yield from formulas
        prose_start = end
    yield Prose(source, prose_start, source.text[prose_start:])


class DelimiterMatcher:
    """Matches the opening and closing math delimiters among the tokens of one Markdown source."""

    def __init__(self, source: Source, tokens: Sequence[Token]) -> None:
        self.source, self.tokens = source, tokens
        self.missing_closers: set[tuple[str, ...]] = set()  # Closers that do not occur in the remaining text

    def match_formula(self, start: int) -> tuple[list[Token], int, bool] | None:
        """Return the formula that opens at token index `start`, or None if none does.

        The result is its tokens, the index after its closing delimiter, and whether it is display math.
        """
        source, tokens, text = self.source, self.tokens, self.tokens[start].text
        if text == "$" and get_token_text(tokens, start + 1) == "$" and not tokens[start + 1].is_spaced:
            end = self.find_closer(start, start + 2, ("$", "$"))
            content = source.text[tokens[start].offset + 2 : tokens[end].offset]
            if PARAGRAPH_BREAK.search(content.strip()) and re.search(r"(?m)^(#+ |(?:[^\W\d_]+[ ,.]+){6})", content):
                raise ParseError("'$$' is never closed", tokens[start].offset)
            return (
                list(tokens[start + 2 : end]),
                end + 2,
                not _is_inline_double_dollar(source, tokens[start], tokens[end]),
            )
        if text == "$":
            return _match_inline_formula(source, tokens, start)
        if text in (r"\[", r"\("):
            end = self.find_closer(start, start + 1, (r"\]" if text == r"\[" else r"\)",))
            return list(tokens[start + 1 : end]), end + 1, text == r"\["
        if text == r"\begin":
            name, body_start = extract_argument(tokens, start + 1)
            if join_tokens(name) in DISPLAYS:
                closer = (r"\end", *(token.text for token in tokens[start + 1 : body_start]))
                end = self.find_closer(start, body_start, closer) + len(closer)
                return list(tokens[start:end]), end, join_tokens(name) != "math"
        return None

    def find_closer(self, opener_index: int, start: int, closer: tuple[str, ...]) -> int:
        """Return the first token index from `start` at which the texts `closer` occur.

        Raise `ParseError` if the delimiter at `opener_index` is never closed.
        """
        tokens = self.tokens
        for index in range(start, len(tokens) if closer not in self.missing_closers else 0):
            text = tokens[index].text
            if text == closer[0] and tuple(token.text for token in tokens[index : index + len(closer)]) == closer:
                return index
            if text == tokens[opener_index].text and text in (r"\[", r"\(") and tokens[index - 1].text != r"\left":
                break
        else:
            self.missing_closers.add(closer)
        raise ParseError(f"'{join_tokens(tokens[opener_index:start])}' is never closed", tokens[opener_index].offset)


def _match_inline_formula(source: Source, tokens: Sequence[Token], start: int) -> tuple[list[Token], int, bool] | None:
    """Return the result of `match_formula` for the single dollar sign at `start`; None if its paragraph ends first.

    The Markdown reader has already erased the dollar signs that are not delimiters.
    """
    for end in range(start + 1, min(len(tokens), start + MAX_TOKENS)):
        token = tokens[end]
        if token.is_spaced and PARAGRAPH_BREAK.search(source.text, tokens[end - 1].offset, token.offset):
            return None
        if token.text == "$":
            return list(tokens[start + 1 : end]), end + 1, False
    return None


def _is_inline_double_dollar(source: Source, opener: Token, closer: Token) -> bool:
    """Return whether the double dollar signs `opener` and `closer` delimit inline math, as on some blogs."""
    before, after = (
        source.text[max(opener.offset - 2, 0) : opener.offset],
        source.text[closer.offset + 2 : closer.offset + 4],
    )
    is_short = closer.offset - opener.offset < 25
    return (
        is_short
        and not source.has_single_dollars
        and bool(re.fullmatch(r"[\w,] |.\(", before) or re.fullmatch(r" \w|,.", after))
    )


def _strip_comments(source: Source, tokens: list[Token]) -> list[Token]:
    """Return the formula `tokens` of the Markdown `source` without % comments. After a digit, % is a percent sign."""
    kept_tokens, comment_line = [], 0
    for index, token in enumerate(tokens):
        if token.text == "%" and (token.is_spaced or not get_token_text(tokens, index - 1).isdigit()):
            comment_line = source.get_line_number(token.offset)
        if not comment_line or source.get_line_number(token.offset) != comment_line:
            kept_tokens.append(token)
    return kept_tokens
