"""Loads the text of a document, and masks all but its prose and mathematics. Masking preserves offsets."""

import os
import re
from bisect import bisect_left, bisect_right
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import BinaryIO

from learnbound_derivations.errors import InputError
from learnbound_derivations.parser.markdown.blocks import mask_code_cell, mask_markdown
from learnbound_derivations.parser.markdown.inline import contains_math
from learnbound_derivations.parser.markdown.masked_text import ERROR_PLACEHOLDER, blank_text
from learnbound_derivations.parser.markdown.notebooks import read_cells

MAX_CHARACTERS = 5_000_000  # Per file, excluding notebook outputs
MAX_NOTEBOOK_BYTES = 200_000_000  # Most of a notebook is embedded images.
MAX_INCLUDE_DEPTH = 40
MARKUP_SUFFIXES = (".md", ".markdown", ".mdx", ".qmd", ".rmd", ".txt", ".html", ".htm", ".liquid", ".ipynb")
TEX_SUFFIXES = (".tex", ".sty", ".cls", ".clo", ".def", ".ltx", ".latex", ".tikz", ".pdf_tex")


@dataclass(frozen=True)
class Source:
    """A file, one cell of a notebook, or a run of lines of either that starts at `first_line`.

    `errors` maps an offset to the reason why the Markdown there was not read. `text` has a one-character placeholder
    at each such offset, which the scanner reports as an unreadable formula.
    """

    file: str
    original_text: str
    is_tex: bool = False
    cell: int | None = None
    first_line: int = 1
    masked_text: str | None = None  # For Markdown: `original_text` with all but its prose and mathematics blanked
    errors: Mapping[int, str] = field(default_factory=dict, compare=False)

    @cached_property
    def text(self) -> str:
        """The text to scan: `masked_text` if there is one, otherwise `original_text`."""
        return self.original_text if self.masked_text is None else self.masked_text

    @cached_property
    def has_single_dollars(self) -> bool:
        """Whether the text may use single dollar signs for inline math: it has some, or has few double ones."""
        return self.text.count("$") > 2 * self.text.count("$$") + 1 or self.text.count("$$") < 20

    @cached_property
    def line_offsets(self) -> list[int]:
        """The offset at which each line starts."""
        return [0, *(match.end() for match in re.finditer("\n", self.original_text))]

    def get_line_number(self, offset: int) -> int:
        """Return the 1-based number, in the file or cell, of the line that contains `offset`."""
        return bisect_right(self.line_offsets, offset) + self.first_line - 1

    def get_column(self, offset: int) -> int:
        """Return the 1-based column of `offset` in its line."""
        return offset - self.line_offsets[self.get_line_number(offset) - self.first_line] + 1

    def get_excerpt(self, offset: int, radius: int = 160) -> str:
        """Return the line that contains `offset`, truncated with "..." to `radius` characters on each side."""
        before = self.original_text[max(offset - radius, 0) : offset].rpartition("\n")[2]
        after = self.original_text[offset : offset + radius].partition("\n")[0]
        if len(before) == radius:
            before = "..." + before
        if len(after) == radius:
            after += "..."
        return (before + after).strip()


def load_sources(path: Path) -> list[Source]:
    """Return the sources of the document at `path`, in reading order."""
    return read_text_sources(_read_file(path), str(path))


def read_stream_sources(stream: BinaryIO, file: str) -> list[Source]:
    """Return the sources of the UTF-8 document in `stream`. `file` is its name, whose suffix gives the format."""
    return read_text_sources(_read_stream(stream, file), file)


def read_text_sources(text: str, file: str) -> list[Source]:
    """Return the sources of `text` and of the files that its Markdown includes.

    The suffix of `file` gives the format; without one, the text does.
    """
    return list(_DocumentLoader(Path(file)).read_text(text, file))


def _read_file(path: Path) -> str:
    if not path.is_file():
        raise InputError(f"{path}: {'not a file' if path.exists() else 'no such file'}")
    with path.open("rb") as stream:
        return _read_stream(stream, str(path))


def _read_stream(stream: BinaryIO, file: str) -> str:
    """Return the content of `stream` decoded as UTF-8; raise an `InputError` that names `file` if it is too large."""
    data = stream.read(MAX_NOTEBOOK_BYTES + 1)
    if len(data) > MAX_NOTEBOOK_BYTES:
        raise InputError(f"{file} is larger than {MAX_NOTEBOOK_BYTES // 10**6} MB")
    return data.decode("utf-8-sig", errors="replace")


class _DocumentLoader:
    """Reads one document. Each file that it includes is read once."""

    def __init__(self, root: Path) -> None:
        self.root = root
        self.loaded_paths = {root.resolve()}
        self.include_depth = 0

    def read_text(self, text: str, file: str) -> Iterator[Source]:
        """Yield the sources of `text`, the content of `file`: its notebook cells, Markdown slices or TeX."""
        suffix = Path(file).suffix.lower()
        if "\0" in text:
            raise InputError(f"{file}: not UTF-8 text; save the file as UTF-8")
        parts: list[tuple[int | None, str, str]]
        if suffix == ".ipynb" or (not suffix and re.match(r'\s*\{\s*"(cells|metadata|nbformat)"', text)):
            parts = list(read_cells(text, file))
        else:
            looks_like_tex = not suffix and re.search(r"\\(documentclass|section|begin\{document)", text)
            parts = [(None, text, "latex" if suffix in TEX_SUFFIXES or looks_like_tex else "markdown")]
        if sum(len(content) for _, content, _ in parts) > MAX_CHARACTERS:
            raise InputError(f"{file} has more than {MAX_CHARACTERS} characters of text")
        for cell, content, text_format in parts:
            source = Source(file, re.sub(r"\r\n?", "\n", content), text_format in ("latex", "tex"), cell)
            if source.is_tex:
                yield source
            elif text_format in ("markdown", "html"):
                yield from self.read_markdown(source, ".html" if text_format == "html" else suffix)
            elif text_format == "code":
                masked = mask_code_cell(source.original_text)
                yield replace(source, masked_text=masked.get_text(), errors=masked.errors)
            elif contains_math(content):
                yield _mark_unreadable(source, f"mathematics in a raw cell of {text_format} format is not read")

    def read_markdown(self, source: Source, suffix: str) -> Iterator[Source]:
        """Yield `source` in slices, with the included files and the raw TeX between them."""
        masked = mask_markdown(source.original_text, suffix)
        text, error_offsets = masked.get_text(), sorted(masked.errors)

        def get_slice(start: int, end: int) -> Source:
            offsets = error_offsets[bisect_left(error_offsets, start) : bisect_left(error_offsets, end)]
            errors = {offset - start: masked.errors[offset] for offset in offsets}
            original_text, first_line = source.original_text[start:end], source.get_line_number(start)
            return replace(
                source, original_text=original_text, masked_text=text[start:end], first_line=first_line, errors=errors
            )

        offset = 0
        for start, end, file_names, tex_code in sorted(masked.embeddings):
            yield get_slice(offset, start)
            if not file_names:
                span = get_slice(start, end)
                yield replace(span, original_text=tex_code or span.original_text, is_tex=True, masked_text=None)
            for file_name in file_names:
                try:
                    yield from self.read_included_file(file_name, Path(source.file).parent)
                except (InputError, OSError) as error:
                    yield _mark_unreadable(get_slice(start, end), f"the include directive was not followed: {error}")
            offset = end
        yield get_slice(offset, len(text))

    def read_included_file(self, file_name: str, directory: Path) -> list[Source]:
        """Return the sources of `file_name`, included from a file in `directory`; none if it is already loaded."""
        path = self.find_included_file(file_name, directory)
        if path.resolve() in self.loaded_paths:
            return []
        if self.include_depth >= MAX_INCLUDE_DEPTH:
            raise InputError(f"files are nested more than {MAX_INCLUDE_DEPTH} deep")
        self.loaded_paths.add(path.resolve())
        self.include_depth += 1
        try:
            return list(self.read_text(_read_file(path), str(path)))
        finally:
            self.include_depth -= 1

    def find_included_file(self, file_name: str, directory: Path) -> Path:
        """Return the path of `file_name`, as named in a file in `directory`.

        Site generators resolve it against a project root, or its `_includes`, which may be any parent directory.
        """
        allowed = (self.root.parent.resolve(), Path.cwd())
        project_roots = [
            Path(os.path.relpath(parent)) for parent in allowed[0].parents if parent.is_relative_to(allowed[1])
        ]
        bases = [] if file_name.startswith("/") else [directory]
        for base in (*bases, self.root.parent, *project_roots, Path()):
            for path in (base / file_name.lstrip("/"), base / "_includes" / file_name.lstrip("/")):
                if path.is_file() and any(map(path.resolve().is_relative_to, allowed)):
                    if path.resolve().suffix.lower() not in (*MARKUP_SUFFIXES, *TEX_SUFFIXES):
                        raise InputError(f"{file_name} is not a Markdown, TeX or Jupyter file")
                    return path
        raise InputError(f"there is no file {file_name} under the document's directory or the working directory")


def _mark_unreadable(source: Source, reason: str) -> Source:
    """Return `source` with all its text blanked, and `reason` as its one error."""
    return replace(source, masked_text=ERROR_PLACEHOLDER + blank_text(source.original_text[1:]), errors={0: reason})
