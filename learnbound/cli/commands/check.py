"""`learnbound check`."""

import os
import sys
from collections.abc import Iterable
from pathlib import Path
from typing import Annotated

import typer

from learnbound.cli.output import AsJson, print_json
from learnbound_derivations.errors import InputError

STDIN_NAME = "<stdin>"

app = typer.Typer()


@app.command("check")
def run_check(
    files: Annotated[list[Path], typer.Argument(help="Markdown, LaTeX or Jupyter files; - for standard input.")],
    assume: Annotated[list[str] | None, typer.Option(help="A condition that holds throughout, as in 'x > 0'.")] = None,
    strict: Annotated[bool, typer.Option("--strict", help="List the undecided steps too, and fail on them.")] = False,
    list_all: Annotated[bool, typer.Option("--all", help="List every step.")] = False,
    html: Annotated[Path | None, typer.Option(help="Also write the report to this HTML file.")] = None,
    seconds: Annotated[float, typer.Option(help="Timeout for each step, in seconds.")] = 5.0,
    as_json: AsJson = False,
) -> None:
    """Verify the derivations in notes, papers and notebooks."""
    from rich.console import Console
    from rich.progress import Progress

    from learnbound.api.check import check_sources
    from learnbound.formatting.output_files import write_atomically
    from learnbound_derivations.checker.model.results import FLAGGED, UNDECIDED, VERDICTS, Verdict
    from learnbound_derivations.checker.report.report import InternalCheckError
    from learnbound_derivations.parser.sources import load_sources, read_stream_sources

    documents = [
        read_stream_sources(sys.stdin.buffer, STDIN_NAME) if str(file) == "-" else load_sources(file) for file in files
    ]
    if html is not None:
        _validate_output_path(html, {source.file for sources in documents for source in sources})
    internal_error = None
    with Progress(console=Console(stderr=True), transient=True, disable=not sys.stderr.isatty()) as progress:
        task = progress.add_task("Checking formulas", total=None)
        try:
            report = check_sources(
                documents,
                assume or (),
                seconds,
                lambda completed, total: progress.update(task, completed=completed, total=total),
            )
        except InternalCheckError as error:
            report, internal_error = error.report, error
    if html is not None:
        write_atomically(html, report.html().encode("utf-8", errors="replace"))
    if as_json:
        print_json(report.as_dict())
    else:
        listed_verdicts = (*FLAGGED, *UNDECIDED) if strict else (*FLAGGED, Verdict.UNREADABLE)
        print(report.text(VERDICTS if list_all else listed_verdicts))
    if internal_error:
        raise internal_error
    has_failed = report.flagged or (strict and report.undecided)
    raise typer.Exit(1 if has_failed else 0)


def _validate_output_path(html: Path, input_files: Iterable[str]) -> None:
    """Raise InputError if `html` cannot be created, is one of `input_files`, or is an existing file of another type."""
    if html.is_dir() or not html.parent.is_dir():
        raise InputError(f"cannot write {html}: {'it is a directory' if html.is_dir() else 'no such directory'}")
    if not html.is_file():
        return
    for file in input_files:
        if os.path.samestat(html.stat(), os.stat(0 if file == STDIN_NAME else file)):
            raise InputError(f"--html {html} would overwrite the input {file}")
    # `--html notes.md other.md` omits the option's value, and a symbolic link may point to any file.
    if (target := html.resolve()).suffix.lower() not in (".html", ".htm"):
        raise InputError(f"--html would overwrite {target}, which is not an HTML file")
