"""The time limit on evaluating a user's formula at one point.

Arb's operations take bounded time, so the loops around them check a deadline. SymPy's do not: they run in a worker.
"""

import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any, TypeVar

from learnbound_derivations.errors import InputError

Result = TypeVar("Result")

_deadline_and_timeout: ContextVar[tuple[float, float] | None] = ContextVar("deadline_and_timeout", default=None)


class EvaluationTimeout(InputError):
    """The evaluation of a formula at one point took longer than `timeout` seconds."""

    def __init__(self, timeout: float) -> None:
        super().__init__(f"evaluating the formula exceeded the time limit of {timeout:g} s")


@contextmanager
def limit_time(timeout: float | None) -> Iterator[None]:
    """Set a deadline `timeout` seconds from now, unless `timeout` is None or a deadline is set already."""
    token = _deadline_and_timeout.set(
        _deadline_and_timeout.get() or (None if timeout is None else (time.monotonic() + timeout, timeout))
    )
    try:
        yield
    finally:
        _deadline_and_timeout.reset(token)


def check_deadline() -> None:
    """Raise `EvaluationTimeout` if the deadline has passed."""
    if (limit := _deadline_and_timeout.get()) and time.monotonic() > limit[0]:
        raise EvaluationTimeout(limit[1])


def run_before_deadline(function: Callable[..., Result], *args: Any) -> Result:
    """Return `function(*args)`; if a deadline is set, from a worker process that is killed at the deadline."""
    if (limit := _deadline_and_timeout.get()) is None:
        return function(*args)
    from learnbound_derivations import worker_pool

    try:
        return worker_pool.run_in_worker(function, *args, seconds=max(limit[0] - time.monotonic(), 0))
    except worker_pool.ResourceLimitError:
        check_deadline()
        raise
