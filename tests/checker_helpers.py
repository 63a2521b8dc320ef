"""Checks a document in this process, without the worker: this is faster, and an exception shows its traceback."""

from learnbound_derivations.checker.pipeline.dispatch import compute_result
from learnbound_derivations.checker.pipeline.document_analyzer import DocumentAnalyzer
from learnbound_derivations.parser.documents.scanner import parse_document
from learnbound_derivations.parser.sources import read_text_sources


def check_text(text, file="notes.md", checker=compute_result):
    """Return the steps of the document `text`, named `file`, each checked by `checker`."""
    return DocumentAnalyzer(checker).analyze_formulas(*parse_document(read_text_sources(text, file)), lambda: None)
