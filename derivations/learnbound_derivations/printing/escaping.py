"""Escaping of arbitrary text for LaTeX's text mode."""

import re

ESCAPES = str.maketrans(
    {character: "\\" + character for character in "#$%&_{}"}
    | {"\\": r"\textbackslash{}", "^": r"\textasciicircum{}", "~": r"\textasciitilde{}", "\n": " "}
    | {"<": r"\textless{}", ">": r"\textgreater{}", "|": r"\textbar{}"}
)
UNSAFE_IN_TEXT = r"[\\{}$%&#^_~<>`\n]"  # Characters that MathJax does not treat as text inside \text
UNICODE_SYMBOLS = re.compile(
    "[\u0391-\u03f5\u2190-\u22ff]+"
)  # Greek letters and mathematical signs; pdflatex rejects them.


def escape_latex_text(prose: str) -> str:
    """Return `prose` escaped so that LaTeX's text mode typesets it literally."""
    return UNICODE_SYMBOLS.sub(_encode_symbols, prose.translate(ESCAPES))


def _encode_symbols(match: re.Match[str]) -> str:
    """Return the LaTeX commands for the Unicode symbols in `match`."""
    from pylatexenc.latexencode import unicode_to_latex

    return str(unicode_to_latex(match[0], unknown_char_warning=False))
