"""The errors that users see. Each message is one line that names the cause."""

from collections.abc import Iterable
from difflib import get_close_matches
from textwrap import shorten


class InputError(ValueError):
    """Input that is malformed, outside its domain or past a stated limit."""


class InternalError(RuntimeError):
    """A failure that the input does not explain. The command line prints its message and exits with status 3."""


class WorkerCrashError(InternalError):
    """A worker process exited without a result. This is neither bad input nor a time or memory limit."""


def make_unknown_name_error(kind: str, name: object, valid_names: Iterable[str]) -> InputError:
    """Return the error for a `name` that is not among the `valid_names` of a `kind`, with the closest as a hint."""
    names = list(valid_names)
    closest = get_close_matches(str(name).lower(), names, n=1)
    hint = (
        f"did you mean {closest[0]!r}?"
        if closest
        else f"choose from {shorten(', '.join(names), 240, placeholder=' ...')}"
    )
    return InputError(f"unknown {kind} {name!r}; {hint}")
