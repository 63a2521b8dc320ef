"""Where a definition, a condition or a step comes from."""

from dataclasses import dataclass


@dataclass(frozen=True)
class SourceLocation:
    """A line of a document, or of one cell in a notebook."""

    line: int
    cell: int | None  # None outside a notebook

    def __str__(self) -> str:
        return f"line {self.line}" if self.cell is None else f"cell {self.cell}, line {self.line}"


Origin = SourceLocation | str  # A string, such as "--assume", is only printed.
