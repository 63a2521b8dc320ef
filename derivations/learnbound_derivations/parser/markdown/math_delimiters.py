"""Rewrites each way to delimit mathematics in Markdown as one that TeX has, and reports the unclosed ones."""

import re
from enum import Enum, auto
from itertools import chain

from learnbound_derivations.parser.markdown.dollars import (
    MATH_SIGN,
    RELATION,
    TEXT_GROUP,
    Plausibility,
    contains_prose,
    pair_dollars,
    rate_dollar_delimiters,
    starts_relation,
)
from learnbound_derivations.parser.markdown.masked_text import MaskedText

TEXT_GROUP_OR_DOLLAR = re.compile(rf"{TEXT_GROUP}|\\.|\$")
NESTED_DOLLAR = re.compile(r"(?<!\\)\$")
# What no formula contains: a code fence or, after a blank line, a heading, a line of words or another formula's opener
BLOCK_BOUNDARY = (
    r"\n[ \t>]*(?:```|\n[ \t>]*(?:#+ |(?:[^\W\d_]+[ ,.]+){6}|[^\W\d_]{3}[^=<>+\\^_$\n]*+[\n$]|\$\$[\w\\(]))"
)
COMPUTED_VALUE = re.compile(r"`(?:r|\{\w+\}) [^`]*`|\{eval\}`|\{\{[<%]|\{%-? *(?!raw|endraw)[a-z][^%\n]*%\}")


class Dialect(Enum):
    """Selects a rule where the dialects conflict. Syntax that has only one meaning is read in all of them."""

    GENERIC = auto()
    PANDOC = auto()
    MYST = auto()


class MathScanner:
    """Each `read_*` method masks the construct that `token` opens, and returns the offset after it."""

    def __init__(self, masked: MaskedText, dialect: Dialect) -> None:
        self.masked, self.text, self.dialect = masked, masked.original, dialect
        self.dollar_offsets: list[int] = []  # Single dollar signs that are not paired yet
        self.block_end = 0
        self.has_odd_display_count = False  # Whether the current block has an odd number of "$$"

    def resolve_dollars(self) -> None:
        """Pair the single dollar signs seen so far, and erase those that delimit nothing."""
        offsets, self.dollar_offsets = self.dollar_offsets, []
        pairs = list(pair_dollars(self.text, offsets))
        paired = set(chain.from_iterable(pairs))
        for offset in offsets:
            if offset in paired:
                continue
            self.masked.erase_range(offset, offset + 1)
            if starts_relation(re.split(r"[$\n]", self.masked.get_text(offset + 1, offset + 200))[0]):
                self.masked.report_unreadable(offset, offset + 1, "'$' is never closed")
        for opener, closer in pairs:
            content = self.text[opener + 1 : closer]
            self.masked.write_text(opener + 1, NESTED_DOLLAR.sub(" ", self.masked.get_text(opener + 1, closer)))
            if self.dialect is Dialect.PANDOC and content != content.strip() and RELATION.search(content):
                self.masked.report_unreadable(opener, closer + 1, "Pandoc allows no space just inside '$...$'")
            elif "`" in content and RELATION.search(content) and not COMPUTED_VALUE.search(content):
                self.masked.report_unreadable(opener, closer + 1, "the formula has a backtick, which marks code")
            else:
                self.reject_computed_value(opener, closer + 1)

    def reject_computed_value(self, start: int, end: int) -> None:
        """Report the formula from `start` to `end` if code or a template fills in a part of it."""
        if COMPUTED_VALUE.search(self.text, start, end):
            if RELATION.search(self.text, start, end):
                self.masked.report_unreadable(start, end, "a part of the formula is computed when the page is built")
            else:
                self.masked.erase_range(start, end)

    def delimit_math(self, start: int, body_start: int, body_end: int, end: int, delimiter: str) -> None:
        """Replace the markup on both sides of a formula's body with `delimiter`."""
        self.masked.erase_range(start, body_start)
        self.masked.erase_range(body_end, end)
        if self.text[body_start:body_end].strip():
            self.masked.write_text(start, delimiter)
            self.masked.write_text(body_end, delimiter)
            if COMPUTED_VALUE.search(self.text, body_start, body_end):
                self.reject_computed_value(start, end)

    def find_math_closer(self, pattern: str, offset: int) -> re.Match[str] | None:
        """Return the first match of `pattern` from `offset`, or None if a block boundary precedes it."""
        closer = self.masked.find_next(pattern, offset)
        return closer if closer and closer.start() <= self.masked.find_offset(BLOCK_BOUNDARY, offset) else None

    def report_unclosed(self, token: re.Match[str]) -> int:
        """Report the opening delimiter `token` as never closed, and return the offset after it."""
        self.masked.report_unreadable(*token.span(), f"'{token[0]}' is never closed")
        return token.end()

    def erase_token(self, token: re.Match[str]) -> int:
        """Blank `token`, and return the offset after it."""
        self.masked.erase_range(*token.span())
        return token.end()

    def read_quoted_math(self, token: re.Match[str]) -> int:
        """Rewrite the backtick-quoted formula `token` with dollar delimiters, and return the offset after it."""
        if token[0].startswith("$") and COMPUTED_VALUE.match(token[0], 1):  # $`r x`$ is R Markdown, not GitHub
            return self.erase_token(token)
        self.resolve_dollars()
        opener_length = len("`#!math") if token[0].startswith("`") else token[0].index("`") + 1
        self.delimit_math(
            token.start(), token.start() + opener_length, token.start() + token[0].rindex("`"), token.end(), "$"
        )
        return token.end()

    def read_math_element(self, start: int, body_start: int, closer: re.Match[str]) -> int:
        """Mask an HTML element or a pair of template tags whose body is a formula."""
        body = self.text[body_start : closer.start()]
        if re.search(
            r"(?<!\\)(?:\$|\\[(\[])|^\s*\\\\[(\[]", re.sub(TEXT_GROUP, "", body)
        ):  # It has its own delimiters.
            self.masked.erase_range(start, body_start)
            return body_start
        self.resolve_dollars()
        fills_line = self.text[max(start - 1, 0) : start] in "\n" and self.text[closer.end() : closer.end() + 1] in "\n"
        is_display = fills_line or "\n" in body or re.search("display|block", self.text[start:body_start])
        self.delimit_math(start, body_start, *closer.span(), "$$" if is_display else "$")
        return closer.end()

    def read_environment(self, token: re.Match[str]) -> int:
        """Return the offset after the math environment that `token` opens; report it if it is never closed."""
        closer = self.find_math_closer(re.escape(token[0].replace("begin", "end")), token.end())
        if closer is None:
            return self.report_unclosed(token)
        if len(self.dollar_offsets) % 2 == 0:
            self.resolve_dollars()
            self.reject_computed_value(token.start(), closer.end())
        return closer.end()

    def read_bracket(self, token: re.Match[str]) -> int:
        r"""Mask \(...\) or \[...\], also with doubled backslashes. In plain Markdown they are escaped brackets."""
        backslashes, closing_bracket = token[0][:-1], {"(": ")", "[": "]"}[token[0][-1]]
        closer = self.find_math_closer(re.escape(backslashes + closing_bracket), token.end())
        next_opener = self.masked.find_offset(r"(?<!\\)(?<!\\left)" + re.escape(token[0]), token.end())
        if closer is None or closer.start() > next_opener:
            if len(backslashes) == 2:  # A row break
                return token.end()
            if starts_relation(self.text[token.end() : token.end() + 200].partition(closing_bracket)[0]):
                return self.report_unclosed(token)
            return self.erase_token(token)
        if _is_plain_prose(self.text[token.end() : closer.start()]):
            self.masked.erase_range(*closer.span())
            return self.erase_token(token)
        if len(backslashes) == 2:
            self.masked.erase_range(token.start(), token.start() + 1)
            self.masked.erase_range(closer.start(), closer.start() + 1)
        self.reject_computed_value(token.start(), closer.end())
        return closer.end()

    def read_dollars(self, token: re.Match[str]) -> int:
        """Record the $ `token` for pairing, or skip the display that a $$ opens; return the offset to resume at."""
        if token[0] == "$" or self.closes_inline_math(token):
            self.dollar_offsets.append(token.start())
            is_opener = len(self.dollar_offsets) % 2 == 1
            return self.skip_nested_dollars(token.start() + 1) if is_opener else token.start() + 1
        self.resolve_dollars()
        closer = self.find_math_closer(r"(?<!\\)(?:\\\\)*\$\$", token.end())
        if closer is None or (self.has_odd_display_count and _is_plain_prose(self.text[token.end() : closer.start()])):
            return self.report_unclosed(token)
        self.reject_computed_value(token.start(), closer.end())
        return closer.end()

    def closes_inline_math(self, token: re.Match[str]) -> bool:
        """Return whether the first sign of `token` ends an inline formula, as in `$a$$b$`."""
        if len(self.dollar_offsets) % 2 == 0:
            return False
        next_run = self.masked.find_next(r"(?<!\\)\$+", token.end())
        is_display_opener = next_run is not None and next_run[0] == "$$"
        return (
            not is_display_opener
            and rate_dollar_delimiters(self.text, self.dollar_offsets[-1], token.start()) >= Plausibility.MEDIUM
        )

    def skip_nested_dollars(self, offset: int) -> int:
        r"""Return the offset after the last group like `\text{if $x$}` before the next dollar sign, or `offset`."""
        for match in TEXT_GROUP_OR_DOLLAR.finditer(self.text, offset, self.block_end):
            if match[0] == "$":
                break
            if match[0].endswith("}") and "$" in match[0]:
                offset = match.end()
        return offset


def _is_plain_prose(content: str) -> bool:
    return not MATH_SIGN.search(content) and contains_prose(content)
