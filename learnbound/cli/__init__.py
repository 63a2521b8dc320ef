"""The command line and its exit statuses."""

import os
import sys
import traceback
from importlib import import_module
from io import TextIOWrapper
from pkgutil import iter_modules
from typing import Annotated, NoReturn, TextIO

import typer

from learnbound.cli import commands
from learnbound_derivations.errors import InputError, InternalError

# 0 is success, and 1 is a wrong step in a document.
EXIT_BAD_INPUT = 2
EXIT_INTERNAL_ERROR = 3
EXIT_BROKEN_PIPE = 141  # 128 + SIGPIPE, as a shell reports it

app = typer.Typer(
    help="Derive, check and evaluate the mathematics of learning theory.",
    add_completion=False,
    rich_markup_mode=None,
    pretty_exceptions_enable=False,
)
for module in iter_modules(commands.__path__, f"{commands.__name__}."):
    app.add_typer(import_module(module.name).app)


def show_version(is_requested: bool) -> None:
    """Print the version and exit if `is_requested`; this is the callback of `--version`."""
    if is_requested:
        from importlib.metadata import version

        print("learnbound", version("learnbound"))
        raise typer.Exit


@app.callback()
def parse_global_options(
    version: Annotated[bool, typer.Option("--version", help="Print the version.", callback=show_version)] = False,
) -> None:
    """Declare the options that precede the command name. Their callbacks do the work."""


def main() -> NoReturn:
    """Run the command in `sys.argv`, or print the help if there is none, and exit with its status."""
    if isinstance(sys.stdout, TextIOWrapper):  # The terminal's encoding may lack a character of the user's text.
        sys.stdout.reconfigure(errors="backslashreplace")
    try:
        sys.exit(run_command(sys.argv[1:] or ["--help"]))
    except BrokenPipeError:
        discard_output(sys.stdout)
        discard_output(sys.stderr)
        sys.exit(EXIT_BROKEN_PIPE)


def run_command(arguments: list[str]) -> int:
    """Return the exit status of the command in `arguments`. Raise BrokenPipeError if its output has no reader."""
    try:
        status: int | None = app(arguments, prog_name="learnbound", standalone_mode=False)
        flush_output()
    except SystemExit as error:
        if isinstance(error.__context__, BrokenPipeError):  # Typer and Rich replace it with exit status 1.
            raise error.__context__ from None
        raise
    except BrokenPipeError:
        raise
    except typer.TyperException as error:
        return report_error(error.format_message(), EXIT_BAD_INPUT)
    except (InputError, OSError) as error:
        return report_error(str(error), EXIT_BAD_INPUT)
    except InternalError as error:
        return report_error(str(error), EXIT_INTERNAL_ERROR)
    except Exception:  # A bug. The interpreter would exit with status 1.
        traceback.print_exc()
        return EXIT_INTERNAL_ERROR
    return status or 0


def flush_output() -> None:
    """Flush stdout now, because a write error at interpreter shutdown cannot be handled."""
    try:
        print(end="", flush=True)
    except OSError:
        discard_output(sys.stdout)
        raise


def discard_output(stream: TextIO) -> None:
    """Redirect `stream` to the null device, so that the flush at interpreter shutdown succeeds."""
    os.dup2(os.open(os.devnull, os.O_WRONLY), stream.fileno())


def report_error(cause: str, status: int) -> int:
    """Print `cause` as one line on stderr, and return `status`."""
    print("learnbound:", *cause.split(), file=sys.stderr)
    return status
