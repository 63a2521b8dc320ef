"""The cells of a Jupyter notebook that may hold mathematics."""

import json
import re
from collections.abc import Iterator
from typing import Any, NamedTuple

from learnbound_derivations.errors import InputError

CELL_MAGIC = re.compile(r"\s*%%(latex|markdown|html)\b")


class Cell(NamedTuple):
    """`number` counts all cells from 1. `format` is "markdown", "latex", "html", "code" or a raw cell's format."""

    number: int
    content: str
    format: str


def read_cells(text: str, file: str) -> Iterator[Cell]:
    """Yield the Markdown cells, the raw cells and the code cells with a markup magic or options in `text`."""
    try:
        notebook = json.loads(text)
    except (ValueError, RecursionError) as error:  # An overlong integer raises a plain ValueError.
        raise InputError(f"{file}: not a Jupyter notebook: {error}") from None
    cells = notebook.get("cells") if isinstance(notebook, dict) else None
    if not isinstance(cells, list) or not all(map(_is_valid_cell, cells)):
        raise InputError(f"{file}: not a Jupyter notebook of format 4: its cells are missing")
    for number, cell in enumerate(cells, 1):
        content = "".join(cell.get("source", ""))
        if cell["cell_type"] == "markdown":
            yield Cell(number, content, "markdown")
        elif cell["cell_type"] == "raw":
            yield Cell(number, content, re.sub(r".*/(x-)?", "", _get_media_type(cell).lower()))
        elif magic := CELL_MAGIC.match(content):
            yield Cell(number, content, magic[1])
        elif content.startswith("#|"):
            yield Cell(number, content, "code")


def _is_valid_cell(cell: object) -> bool:
    """Return whether the JSON value `cell` has the fields that `read_cells` uses, with the expected types."""
    if not isinstance(cell, dict) or "cell_type" not in cell:
        return False
    source = cell.get("source", "")
    lines = source if isinstance(source, list) else [source]
    if not all(isinstance(line, str) for line in lines):
        return False
    if cell["cell_type"] != "raw":
        return True
    return isinstance(cell.get("metadata", {}), dict) and isinstance(_get_media_type(cell), str)


def _get_media_type(cell: dict[str, Any]) -> Any:
    """Return the JSON value that gives the format of the raw `cell`, or "unspecified"."""
    metadata = cell.get("metadata", {})
    return metadata.get("raw_mimetype") or metadata.get("format") or "unspecified"
