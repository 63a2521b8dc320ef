"""Tables of numbers with marks for best and vacuous values, formatted as text, Markdown or LaTeX."""

import csv
import io
from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from learnbound_derivations import printing

if TYPE_CHECKING:
    from matplotlib.axes import Axes

LEGEND_TEMPLATE = "* marks the {}; ! marks a vacuous value, 1 or more"
LATEX_SYMBOLS = {
    "E_out": r"E_{\mathrm{out}}", "E_in": r"E_{\mathrm{in}}", "delta": r"\delta", "epsilon": r"\epsilon",
    "N^d": "N^d", "*": "*", "!": r"\dagger",
}  # fmt: skip


@dataclass(frozen=True)
class Cell:
    """One formatted number in a table, with flags for its marks."""

    number: str = ""  # Empty where a bound does not apply
    is_best: bool = False
    is_vacuous: bool = False

    def to_text(self) -> str:
        """Return the number, or "n/a", followed by its marks."""
        return f"{self.number or 'n/a'} {self._format_marks('!')}".strip()

    def to_markdown(self) -> str:
        """Return `to_text()` with Markdown escapes."""
        return self.to_text().replace("*", r"\*")

    def to_latex(self) -> str:
        """Return the number as inline LaTeX, with its marks as a superscript, in bold if it is the best."""
        if not self.number:
            return "n/a"
        number = r"\infty" if self.number == "inf" else printing.LatexPrinter().format_number(self.number)
        marks = self._format_marks(r"\dagger")
        inline_math = f"${{{number}}}^{{{marks}}}$" if marks else f"${number}$"
        return rf"{{\boldmath{inline_math}}}" if self.is_best else inline_math

    def _format_marks(self, vacuous_mark: str) -> str:
        """Return "*" if the cell is the best, followed by `vacuous_mark` if it is vacuous."""
        return ("*" if self.is_best else "") + (vacuous_mark if self.is_vacuous else "")


@dataclass(frozen=True)
class Table:
    """A titled table. `headings` has a row for each header line; `notes` are footnotes without a final period."""

    title: str
    headings: Sequence[Sequence[str]]
    rows: Sequence[Sequence[Cell]]
    notes: Sequence[str]

    def to_text(self) -> str:
        """Return the title, the left-aligned columns and the notes as plain text."""
        lines = [*self.headings, *([cell.to_text() for cell in row] for row in self.rows)]
        widths = [max(map(len, column)) for column in zip(*lines, strict=True)]
        body = ("  ".join(map(str.ljust, line, widths)).rstrip() for line in lines)
        return "\n".join([self.title, *body, *(f"note: {note}" for note in self.notes)])

    def to_markdown(self) -> str:
        """Return the title, a pipe table and a list of the notes as Markdown."""
        header = [", ".join(filter(None, column)) for column in zip(*self.headings, strict=True)]
        lines = [header, ["---"] * len(header), *([cell.to_markdown() for cell in row] for row in self.rows)]
        title, *notes = (text.replace("*", r"\*").replace("_", r"\_") for text in (self.title, *self.notes))
        return "\n".join(
            [title, "", *(f"| {' | '.join(line)} |" for line in lines), "", *(f"- {note}" for note in notes)]
        )

    def to_latex(self) -> str:
        """Return the title, a `tabular` and the notes as LaTeX that needs no package and does not float."""
        header = [" & ".join(map(_text_to_latex, line)) + r" \\" for line in self.headings]
        body = [" & ".join(cell.to_latex() for cell in row) + r" \\" for row in self.rows]
        table = [
            rf"\begin{{tabular}}{{{'l' * len(self.headings[0])}}}",
            r"\hline",
            *header,
            r"\hline",
            *body,
            r"\hline",
        ]
        notes = " ".join(f"{_text_to_latex(note[0].upper() + note[1:])}." for note in self.notes)
        font_size = r"\small" if len(self.headings[0]) < 7 else r"\footnotesize\setlength{\tabcolsep}{3pt}"
        preamble = [
            rf"\begin{{center}}{font_size}\renewcommand{{\arraystretch}}{{1.2}}",
            _text_to_latex(self.title) + r"\par\smallskip",
        ]
        return "\n".join([*preamble, *table, r"\end{tabular}", r"\end{center}", rf"{{\footnotesize {notes}\par}}"])


class TabularResult(ABC):
    """The base class of results that can be formatted as a table, exported and plotted."""

    notes: list[str]

    @abstractmethod
    def to_table(self) -> Table:
        """Return the result as a `Table` for display."""

    @abstractmethod
    def to_records(self) -> list[dict[str, Any]]:
        """Return the CSV rows, each as a dictionary by column name."""

    @abstractmethod
    def to_json_dict(self) -> dict[str, Any]:
        """Return the result as a JSON-serializable dictionary."""

    @abstractmethod
    def plot(self, ax: "Axes | None" = None) -> "Axes":
        """Plot the result on `ax` or new axes, and return the axes."""

    def markdown(self) -> str:
        """Return the table as Markdown."""
        return self.to_table().to_markdown()

    def latex(self, standalone: bool = False) -> str:
        """Return the table as LaTeX: a complete document if `standalone`, otherwise a fragment."""
        return printing.build_latex_document(self.to_table().to_latex()) if standalone else self.to_table().to_latex()

    def csv(self) -> str:
        """Return the table as CSV with a header row."""
        buffer, records = io.StringIO(), self.to_records()
        writer = csv.DictWriter(buffer, list(records[0]), lineterminator="\n")
        writer.writeheader()
        writer.writerows(records)
        return buffer.getvalue()

    def __repr__(self) -> str:
        return self.to_table().to_text()

    _repr_markdown_ = markdown


def _text_to_latex(text: str) -> str:
    """Return `text` escaped for LaTeX, with the keys of LATEX_SYMBOLS set in math mode."""
    escaped = printing.escape_latex_text(text)
    for plain, symbol in LATEX_SYMBOLS.items():
        escaped = escaped.replace(printing.escape_latex_text(plain), f"${symbol}$")
    return escaped
