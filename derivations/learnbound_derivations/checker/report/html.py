"""The report as one HTML page. Browsers render MathML natively, so the page needs no script and no network."""

import logging
from collections.abc import Sequence
from html import escape, unescape
from inspect import getmembers, isclass
from xml.etree.ElementTree import Element, tostring

from latex2mathml import exceptions as converter_exceptions
from latex2mathml.converter import convert_to_element

from learnbound_derivations.checker.model.results import FLAGGED, UNDECIDED, Verdict
from learnbound_derivations.checker.report.step import Step

STYLE = """
:root { color-scheme: light dark; --wrong: #c62828; --right: #2e7d32; --open: #b26a00; --quiet: #777; }
body { font: 16px/1.5 system-ui, sans-serif; max-width: 62rem; margin: 2rem auto; padding: 0 1rem; }
h1 { font-size: 1.4rem; margin-bottom: 0; }
summary { font-size: 1.15rem; font-weight: 600; margin: 1.5rem 0 .5rem; cursor: pointer; }
article { border-left: 4px solid var(--tone); background: #8881; padding: .5rem 1rem; margin: .6rem 0; }
article p { margin: .2rem 0; overflow-wrap: anywhere; }
.wrong { --tone: var(--wrong); } .right { --tone: var(--right); }
.open { --tone: var(--open); } .quiet { --tone: var(--quiet); }
.verdict { color: var(--tone); font-weight: 700; }
.formula { overflow-x: auto; padding: .5rem 0; font-size: 1.15rem; }
dl { display: grid; grid-template-columns: max-content 1fr; gap: 0 1rem; margin: 0; font-size: .85rem; }
dt { color: var(--quiet); } dd { margin: 0; font-family: ui-monospace, monospace; overflow-wrap: anywhere; }
"""
SECTIONS = (
    ("Wrong", "wrong", FLAGGED),
    ("Not decided", "open", UNDECIDED),
    ("Proved or cited", "right", (Verdict.PROVED, Verdict.CITED)),
    ("Definitions and premises", "quiet", (Verdict.ASSUMED,)),
)
# The converter's error classes have no common base but `Exception`.
CONVERSION_ERRORS = tuple(
    member for _, member in getmembers(converter_exceptions, isclass) if issubclass(member, Exception)
)

logger = logging.getLogger(__name__)


def render_report_page(steps: Sequence[Step], summary: str) -> str:
    """Return an HTML document with the line `summary` and the `steps`, grouped by verdict."""
    sections = []
    for title, css_class, verdicts in SECTIONS:
        if articles := [_render_step(step, css_class) for step in steps if step.verdict in verdicts]:
            open_attribute = "" if css_class == "quiet" else " open"
            sections.append(
                f"<details{open_attribute}><summary>{title} ({len(articles)})</summary>{''.join(articles)}</details>"
            )
    return (
        '<!DOCTYPE html>\n<html lang="en"><head><meta charset="utf-8">'
        '<meta name="viewport" content="width=device-width, initial-scale=1">'
        """<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'">"""
        f"<title>learnbound check</title><style>{STYLE}</style></head>\n"
        f"<body><h1>learnbound check</h1><p>{escape(summary)}</p>\n{''.join(sections)}</body></html>\n"
    )


def _render_step(step: Step, css_class: str) -> str:
    """Return `step` as an `<article>` element of the class `css_class`."""
    rows = {"source": step.source, **step.details}
    details = "".join(f"<dt>{label}</dt><dd>{escape(text)}</dd>" for label, text in rows.items())
    return (
        f'<article class="{css_class}"><p><span class="verdict">{step.verdict}</span> {escape(step.location)}</p>'
        f"{_render_formula(step.latex)}<p>{escape(step.reason)}</p><dl>{details}</dl></article>\n"
    )


def _render_formula(latex: str) -> str:
    """Return `latex` as a MathML element, or "" if it is empty or the converter rejects it."""
    if not latex:
        return ""
    try:
        mathml = convert_to_element(latex, display="block")
    except CONVERSION_ERRORS as error:
        logger.debug("skipped the MathML for %s: %r", latex, error)
        return ""
    return f'<div class="formula">{tostring(_decode_entities(mathml), "unicode")}</div>'


def _decode_entities(root: Element) -> Element:
    """Decode the entities that the converter leaves in the text of `root`, in place, and return `root`.

    Serialization then escapes all text exactly once.
    """
    for element in root.iter():
        if element.text:
            element.text = unescape(element.text)
    return root
