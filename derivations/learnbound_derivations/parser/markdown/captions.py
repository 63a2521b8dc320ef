"""Reads the captions among the options of a code chunk, which are printed although the code is not prose."""

import re
from collections.abc import Iterator

from learnbound_derivations.parser.markdown.inline import MATH_OPENER, InlineScanner

CAPTION_KEY = r"(?:(?:fig|tbl|tab|lst)[.-](?:sub|s)?cap|caption|title)"
STRING = r""""(?:[^"\\\n]|\\.)*+"|'(?:[^'\\\n]|\\.)*+'"""
OPTION_MARKER = r"[ \t>]*(?:#|//|%%|--)\|"
# Quarto's option comments and MyST's option lines, at the start of a chunk's body
OPTION_LINES = re.compile(rf"(?:\n?(?:{OPTION_MARKER}|[ \t>]*:[\w-]+:).*)+")
# The value continues on the lines that are indented or are list items.
YAML_CAPTION = re.compile(rf"(?:\| *|:){CAPTION_KEY}:(.*(?:\n{OPTION_MARKER} (?=[ -]).*)*)")
YAML_LINE = re.compile(rf"(?m)^(?:{OPTION_MARKER})?(?: +- )? *(.+)")
R_CAPTION = re.compile(rf"\b{CAPTION_KEY} *= *({STRING}|[\w.]+\((?:{STRING}|[^()\n'\"]|\([^()\n]*\))*+\))")


def read_captions(inline: InlineScanner, start: int, body_start: int, end: int) -> None:
    """Restore and scan the captions with mathematics in the erased chunk from `start` to `end`.

    The chunk's header ends at `body_start`.
    """
    for caption_start, caption_end, has_escapes in _find_captions(inline.text, start, body_start, end):
        caption = inline.text[caption_start:caption_end]
        if MATH_OPENER.search(caption):
            if has_escapes:
                caption = re.sub(r"(?:\\\\)+", lambda run: run[0][::2].rjust(len(run[0])), caption)
            inline.masked.write_text(caption_start, caption)
            inline.scan_block(caption_start, caption_end)
            inline.resolve_dollars()


def _find_captions(text: str, start: int, body_start: int, end: int) -> Iterator[tuple[int, int, bool]]:
    """Yield the offsets of each caption string in `text`, and whether its backslashes are doubled."""
    options = OPTION_LINES.match(text, body_start, end)
    options_end = options.end() if options else body_start
    for option in R_CAPTION.finditer(text, start, options_end):
        for string in re.compile(STRING).finditer(text, *option.span(1)):
            yield string.start() + 1, string.end() - 1, True
    for option in YAML_CAPTION.finditer(text, body_start, options_end):
        for line in YAML_LINE.finditer(option[1]):
            yield option.start(1) + line.start(1), option.start(1) + line.end(1), line[1].startswith(('"', '["'))
