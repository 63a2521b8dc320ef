"""Assembly of running text and of complete LaTeX documents."""

from collections.abc import Iterable


def join_prose(pieces: Iterable[str]) -> str:
    """Return `pieces` as running text, with a space before each that does not start with punctuation."""
    return "".join(piece if piece.startswith((",", ".", ";", ":")) else " " + piece for piece in pieces).strip()


def build_latex_document(body: str) -> str:
    """Return a complete LaTeX article whose content is the LaTeX source `body`."""
    return "\n".join(
        [
            r"\documentclass{article}",
            r"\usepackage[margin=2cm]{geometry}",
            r"\usepackage{amsmath,amssymb}",
            r"\allowdisplaybreaks[1]",
            r"\setlength{\parindent}{0pt}",
            r"\setlength{\parskip}{0.5em}",
            r"\sloppy",
            r"\begin{document}",
            body,
            r"\end{document}",
        ]
    )
