"""The `--json` option and its output, shared by all commands."""

import json
from collections.abc import Mapping
from typing import Annotated

import typer

AsJson = Annotated[bool, typer.Option("--json", help="Print one JSON object and nothing else.")]


def print_json(fields: Mapping[str, object]) -> None:
    """Print `fields` to stdout as one indented JSON object."""
    print(json.dumps(fields, indent=2))
