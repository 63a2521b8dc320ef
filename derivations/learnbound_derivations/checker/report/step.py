"""One row of a report."""

from collections.abc import Mapping
from dataclasses import dataclass, field


@dataclass(frozen=True)
class Step:
    """One checked relation of a document. `line` is the line of its sign, within `cell` for a notebook."""

    file: str
    line: int
    cell: int | None
    source: str
    verdict: str  # The value of a `Verdict`: a plain string prints and serializes without this package.
    reason: str
    read_as: str
    conditions: list[str]
    counterexample: Mapping[str, str] | None
    is_display: bool
    latex: str = field(repr=False)

    @property
    def location(self) -> str:
        """Return "file:line", or "file:cell N:line" for a notebook."""
        return f"{self.file}:{self.line}" if self.cell is None else f"{self.file}:cell {self.cell}:{self.line}"

    @property
    def details(self) -> dict[str, str]:
        """Return the parsed form, the conditions and the counterexample by label, omitting those that are empty."""
        values = "; ".join(f"{name} = {value}" for name, value in (self.counterexample or {}).items())
        rows = {"read as": self.read_as, "where": "; ".join(self.conditions), "counterexample": values}
        return {label: text for label, text in rows.items() if text}

    def __str__(self) -> str:
        rows = [self.source, *(f"{label}: {text}" for label, text in self.details.items())]
        text = "\n    ".join([f"{self.location}: {self.verdict}: {self.reason}", *rows])
        # A document's escape codes must not reach the terminal.
        return "".join(character if character.isprintable() or character == "\n" else " " for character in text)
