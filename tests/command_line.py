"""A helper that runs the command-line interface in the test process."""

import contextlib
import io
import shlex
from dataclasses import dataclass
from unittest import mock

from learnbound.cli import main


@dataclass
class CommandResult:
    status: int
    stdout: str
    stderr: str


def run_learnbound(command) -> CommandResult:
    """Run `learnbound` with the shell-quoted arguments in `command`, and return its exit status and output."""
    stdout, stderr = io.StringIO(), io.StringIO()
    argv = mock.patch("sys.argv", ["learnbound", *shlex.split(command)])
    with argv, contextlib.redirect_stdout(stdout), contextlib.redirect_stderr(stderr):
        try:
            main()
        except SystemExit as exit_request:
            return CommandResult(exit_request.code or 0, stdout.getvalue(), stderr.getvalue())
