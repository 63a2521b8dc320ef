"""A copy of a Markdown text that is edited in place, so that every offset stays valid."""

import re
from typing import NamedTuple

ERROR_PLACEHOLDER = "\ufffd"


class Embedding(NamedTuple):
    """A span that stands for other sources: the files in `file_names` or, if there are none, TeX code."""

    start: int
    end: int
    file_names: tuple[str, ...] = ()
    tex_code: str = ""  # If empty, the code is the text of the span.


def blank_text(text: str) -> str:
    """Return `text` with a space in place of every character but the newlines."""
    return re.sub(r"[^\n]", " ", text)


class MaskedText:
    """An editable copy of the text `original`, with the errors and embeddings recorded in it."""

    def __init__(self, original: str) -> None:
        self.original = original
        self.errors: dict[int, str] = {}
        self.embeddings: list[Embedding] = []
        self._characters = list(original)
        self._searches: dict[str, tuple[int, re.Match[str] | None]] = {}

    def get_text(self, start: int = 0, end: int | None = None) -> str:
        """Return the masked text between the offsets `start` and `end`."""
        return "".join(self._characters[start:end])

    def write_text(self, offset: int, text: str) -> None:
        """Overwrite the characters from `offset` with `text`."""
        self._characters[offset : offset + len(text)] = text

    def erase_range(self, start: int, end: int) -> None:
        """Replace the characters from `start` to `end` with spaces, keeping the newlines."""
        self.write_text(start, blank_text(self.original[start:end]))

    def report_unreadable(self, start: int, end: int, reason: str) -> None:
        """Erase the span from `start` to `end`, and record `reason` as an error at `start`."""
        self.erase_range(start, end)
        self.errors[start] = reason

    def find_next(self, pattern: str, offset: int) -> re.Match[str] | None:
        """Return the first match of `pattern` in the original at or after `offset`.

        The last result for each pattern is cached, so that many unclosed openers take linear time in all.
        """
        searched_from, match = self._searches.get(pattern, (offset + 1, None))
        if offset < searched_from or (match and match.start() < offset):
            match = re.compile(pattern).search(self.original, offset)
            self._searches[pattern] = offset, match
        return match

    def find_offset(self, pattern: str, offset: int) -> int:
        """Return where `find_next` matches, or the length of the text if it does not."""
        match = self.find_next(pattern, offset)
        return match.start() if match else len(self.original)
