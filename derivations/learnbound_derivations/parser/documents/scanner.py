"""Finds the formulas of a document, in order, each with the prose that precedes it."""

import os
import re
from bisect import bisect_right
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import accumulate
from pathlib import Path

from learnbound_derivations.parser.documents.cells import join_cells
from learnbound_derivations.parser.documents.clauses import Clause, build_error_clause, parse_clauses
from learnbound_derivations.parser.documents.delimiters import scan_markdown
from learnbound_derivations.parser.documents.labels import collect_symbols, isolate_label
from learnbound_derivations.parser.lexer.cleaning import clean_tokens
from learnbound_derivations.parser.lexer.normalization import find_distinct_variants
from learnbound_derivations.parser.lexer.tokens import ParseError, tokenize
from learnbound_derivations.parser.sources import Source
from learnbound_derivations.parser.tex.files import FileState, SourceCache
from learnbound_derivations.parser.tex.output import Math, Prose
from learnbound_derivations.parser.tex.reader import TexReader

HEADING = re.compile(r"(?m)^ {0,3}#{1,6}[ \t]|\\(?:sub)*sec(?:tion)?\b|\\chapter|\\begin\{(?:problem|exercise)")
# An assignment such as N = 100 in the prose, without dollar signs
PROSE_ASSIGNMENT = re.compile(r"(?<=\s)[NnMmKkdδε] ?= ?\d[\d,]*(?<!,)(\.\d+)?(?=[.,;:)]?(\s|$))")


@dataclass(frozen=True)
class Formula:
    """A parsed formula, with its source, its preceding prose and its section number."""

    source: Source
    clauses: Sequence[Clause]
    is_display: bool
    preceding_prose: str  # The prose since the last formula
    section: int


def parse_document(sources: Sequence[Source]) -> tuple[list[Formula], str]:
    """Return the formulas of the document that consists of `sources`, and the prose after the last one."""
    return next(_parse_text_and_labels(_expand_document(sources, SourceCache())[0]))


def read_documents(documents: Sequence[Sequence[Source]]) -> list[tuple[list[Formula], str]]:
    """Return `parse_document` of each of `documents`, except duplicates and those that another one includes.

    Each label of a picture follows its document as a document of its own, so that it is no premise of the text.
    """
    cache = SourceCache()
    paths = [Path(sources[0].file).resolve() if _is_file(sources) else None for sources in documents]
    contents: dict[int, list[Prose | Math]] = {}
    index_by_path: dict[Path, int] = {}
    covered_paths: set[Path] = set()
    # Main files come first, so that the fragments that they include need not be expanded.
    for index in sorted(range(len(documents)), key=lambda index: not _has_document_class(documents[index])):
        if (path := paths[index]) in covered_paths:
            continue
        contents[index], included_paths = _expand_document(documents[index], cache)
        for included in included_paths & index_by_path.keys():
            del contents[index_by_path.pop(included)]
        covered_paths |= included_paths
        if path:
            index_by_path[path] = index
            covered_paths.add(path)
    return [document for index in sorted(contents) for document in _parse_text_and_labels(contents[index])]


def _parse_text_and_labels(content: Sequence[Prose | Math]) -> Iterator[tuple[list[Formula], str]]:
    """Yield the parsed running text of `content`, and then each label as a document of its own."""
    formulas, closing_prose = _parse_content([item for item in content if not _is_label(item)])
    yield formulas, closing_prose
    labels = [label for item in content if _is_label(item) for label in _parse_content([item])[0]]
    text_symbols = collect_symbols(clause for formula in formulas for clause in formula.clauses) if labels else set()
    for label in labels:
        yield [replace(label, clauses=[isolate_label(clause, text_symbols) for clause in label.clauses])], ""


def _is_label(item: Prose | Math) -> bool:
    return isinstance(item, Math) and item.is_label


def _is_file(sources: Sequence[Source]) -> bool:
    """Return whether the first of `sources` names an existing file."""
    return bool(sources) and os.path.isfile(sources[0].file)


def _has_document_class(sources: Sequence[Source]) -> bool:
    return any(source.is_tex and r"\documentclass" in source.original_text for source in sources)


def _expand_document(sources: Sequence[Source], cache: SourceCache) -> tuple[list[Prose | Math], set[Path]]:
    """Return the prose and expanded formulas of `sources`, and the resolved paths of the files that they came from."""
    files = FileState(Path(sources[0].file).parent if sources else Path(), cache)
    reader = TexReader(files)
    is_whole_file = len(sources) == 1 and sources[0].cell is None and _is_file(sources)
    content: list[Prose | Math] = []
    for source in sources:
        content += reader.read_source(source, is_whole_file) if source.is_tex else scan_markdown(source, reader)
        content.append(Prose(source, len(source.original_text), "\n\n"))
    return content, files.reported_paths | {Path(file).resolve() for file in {source.file for source in sources}}


def _parse_content(content: Sequence[Prose | Math]) -> tuple[list[Formula], str]:
    """Return the parsed formulas of the expanded `content`, and the prose after the last one."""
    pairs, closing_prose = _pair_with_prose(content)
    # Two forms of a letter are distinct names throughout, if any one formula uses both.
    distinct_variants = frozenset[str]().union(*(find_distinct_variants(math.tokens) for _, math in pairs))
    formulas: list[Formula] = []
    section = 0
    for index, (prose, math) in enumerate(pairs):
        if HEADING.search(prose):
            section += 1
        is_continued = index + 1 < len(pairs) and _is_sum_continuation(*pairs[index + 1])
        tokens = [*math.tokens, math.tokens[-1]._replace(text="+")] if is_continued and math.tokens else math.tokens
        try:
            clauses = (
                [build_error_clause(math.error)]
                if math.error
                else parse_clauses(clean_tokens(tokens, distinct_variants), math.is_display)
            )
            is_display = math.is_display or math.error is not None
        except ParseError as error:
            clauses, is_display = [build_error_clause(error)], True
        prose = formulas[-1].preceding_prose if math.is_variant else prose
        formulas.append(Formula(math.source, clauses, is_display, prose, section))
    return formulas, closing_prose


def _is_sum_continuation(prose: str, math: Math) -> bool:
    """Return whether `math`, which follows `prose`, starts with a further term of the previous formula."""
    first = next((token.text for token in math.tokens if token.text != "&"), "")
    return first == "+" and len(prose) < 10 and not prose.strip()


def _pair_with_prose(content: Sequence[Prose | Math]) -> tuple[list[tuple[str, Math]], str]:
    """Return each formula with the prose before it, and the closing prose. A prose assignment is a formula."""
    pairs: list[tuple[str, Math]] = []
    pieces: list[Prose] = []
    for item in (*content, None):
        if isinstance(item, Prose):
            pieces.append(item)
            continue
        text, start = "".join(piece.text for piece in pieces), 0
        starts = [0, *accumulate(len(piece.text) for piece in pieces)]
        for value in PROSE_ASSIGNMENT.finditer(text):
            index = bisect_right(starts, value.start()) - 1
            source, offset, _ = pieces[index]
            tokens = tokenize(value[0], offset + value.start() - starts[index])
            pairs.append((text[start : value.start()], Math(source, tokens, is_display=False)))
            start = value.end()
        if item:
            pairs.append((text[start:], item))
        pieces = []
    return join_cells(pairs), text[start:]
