"""The only error that the checker treats as "no answer". Any other error is a bug, and is reported as one."""

import logging
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

import sympy as sp

from learnbound_derivations.expressions.errors import UnsupportedError

logger = logging.getLogger(__name__)


@contextmanager
def skip_if_unsupported(operation: str) -> Iterator[None]:
    """Leave the `with` block if it raises `UnsupportedError`, and log the cause under the name `operation`."""
    try:
        yield
    except UnsupportedError as error:
        logger.debug("skipped %s: %r", operation, error)


def call_sympy(function: Callable[..., Any], *args: Any, **options: Any) -> Any:
    """Return `function(*args, **options)`, or raise `UnsupportedError` if SymPy rejects the arguments.

    SymPy has no error class for this: it raises built-in errors for a value that is undefined, not real or too large.
    """
    try:
        return function(*args, **options)
    except (TypeError, ValueError, OverflowError, RecursionError, NotImplementedError, sp.PolynomialError) as error:
        raise UnsupportedError(f"SymPy rejected the expression: {error}") from error
