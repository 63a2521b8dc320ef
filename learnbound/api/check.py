"""Check the derivations in a document."""

import os
import re
import threading
from collections.abc import Callable, Iterable, Sequence
from concurrent.futures import CancelledError, ThreadPoolExecutor
from itertools import count
from pathlib import Path

from learnbound_derivations.checker.pipeline.document_analyzer import (
    DEFAULT_TIMEOUT_SECONDS,
    DocumentAnalyzer,
    create_worker_checker,
)
from learnbound_derivations.checker.report.report import InternalCheckError, Report
from learnbound_derivations.errors import InputError
from learnbound_derivations.parser.documents.scanner import Formula, read_documents
from learnbound_derivations.parser.formula import parse_conditions
from learnbound_derivations.parser.sources import Source, load_sources, read_text_sources

MAX_WORKERS = 4  # Each worker may use the full memory limit of a step.

Document = str | os.PathLike[str]


def check(*documents: Document, assume: str | Iterable[str] = (), seconds: float = DEFAULT_TIMEOUT_SECONDS) -> Report:
    """Return a report with a verdict on each relation in the Markdown, LaTeX or Jupyter `documents`.

    A document is a path, or its text: a string with a line break, a dollar sign or a backslash that names no file.
    `assume` holds conditions such as "x > 0". `seconds` is the timeout for each step.
    If a bug in the checker prevents a verdict, this raises a `RuntimeError` whose `report` has the other verdicts.
    """
    if not documents:
        raise InputError("expected at least one document to check, as a path or as text")
    return check_sources([_load_sources(document) for document in documents], assume, seconds)


def check_sources(
    documents: Sequence[list[Source]],
    assume: str | Iterable[str],
    seconds: float,
    on_progress: Callable[[int, int], None] = lambda completed, total: None,
) -> Report:
    """Return the report for already loaded `documents`; `assume` and `seconds` are as in `check`.

    `on_progress(completed, total)` is called for each formula.
    """
    if not (isinstance(seconds, int | float) and seconds > 0):
        raise InputError(f"seconds must be a number > 0, not {seconds!r}")
    conditions = [
        chain for text in ([assume] if isinstance(assume, str) else assume) for chain in parse_conditions(text)
    ]
    parsed_documents = read_documents(documents)
    total = sum(len(formulas) for formulas, _ in parsed_documents)
    completed, is_stopped = count(1), threading.Event()

    def report_progress() -> None:
        """Count one checked formula, or raise CancelledError if the run was stopped."""
        if is_stopped.is_set():
            raise CancelledError
        on_progress(next(completed), total)

    def check_document(document: tuple[list[Formula], str]) -> DocumentAnalyzer:
        analyzer = DocumentAnalyzer(create_worker_checker(seconds), conditions)
        analyzer.analyze_formulas(*document, report_progress)
        return analyzer

    # A step depends on the preceding steps, so the unit of parallelism is a document.
    with ThreadPoolExecutor(min(os.cpu_count() or 1, MAX_WORKERS)) as pool:
        try:
            analyzers = list(
                pool.map(check_document, parsed_documents)
                if len(parsed_documents) > 1
                else map(check_document, parsed_documents)
            )
        finally:
            is_stopped.set()  # After Ctrl-C, the other threads stop after their current step.
    report = Report([step for analyzer in analyzers for step in analyzer.obligation_builder.steps])
    if internal_errors := [
        message for analyzer in analyzers for message in analyzer.obligation_builder.internal_errors
    ]:
        raise InternalCheckError("; ".join(internal_errors), report)
    return report


def _load_sources(document: Document) -> list[Source]:
    """Return the sources of `document`, which is a path or the document's text."""
    if not isinstance(document, str | os.PathLike):
        raise InputError(f"expected a path or a document's text, not {type(document).__name__}")
    if isinstance(document, str) and not os.path.isfile(document):
        is_path = re.search(r"(?i)\.(md|tex|ipynb|txt|qmd|rmd)$", document) and "\n" not in document
        if re.search(r"[\n$\\]|^$", document) and not is_path:
            return read_text_sources(document, "<text>")
    return load_sources(Path(document))
