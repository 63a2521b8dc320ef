"""Run a function in a worker process that is killed when it exceeds its time or memory limit.

A thread cannot be stopped inside a big-integer power or a solver; a process can. Workers are plain subprocesses, so
they need neither `fork` nor a `__main__` guard, and an idle one serves the next call.
"""

import atexit
import gc
import logging
import os
import pickle
import signal
import subprocess
import sys
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from logging.handlers import QueueHandler
from pkgutil import resolve_name
from queue import Empty, SimpleQueue
from typing import IO, Any, TypeVar, cast

import psutil

from learnbound_derivations.errors import InputError, WorkerCrashError

Result = TypeVar("Result")

DEFAULT_MEGABYTES = 2000
IMPORT_TIMEOUT_SECONDS = 120  # Importing the function's module does not count against its time limit.
POLL_SECONDS = 0.05
CALLER_POLL_SECONDS = 0.5


class ResourceLimitError(InputError):
    """A call was stopped because it exceeded its time or memory limit."""


@dataclass(frozen=True)
class FunctionReference:
    """A reference to the function "module:name". It unpickles as that function, so only the worker imports it."""

    name: str

    def __reduce__(self) -> tuple[Callable[[str], Any], tuple[str]]:
        return resolve_name, (self.name,)


def run_in_worker(
    function: Callable[..., Result] | FunctionReference, *args: Any, seconds: float, megabytes: int = DEFAULT_MEGABYTES
) -> Result:
    """Return `function(*args)`, or raise what it raises, or `ResourceLimitError` past `seconds` or `megabytes`.

    If the worker process dies, the call is repeated once in a new one; a second crash raises `WorkerCrashError`.
    The function must be importable by name, and its arguments and result must pickle.
    What this package logs in the worker is passed to the caller's loggers when the call ends.
    """
    request = pickle.dumps((function, args))
    try:
        succeeded, outcome = _call_worker(_acquire_worker(), request, seconds, megabytes)
    except WorkerCrashError:
        succeeded, outcome = _call_worker(_Worker(), request, seconds, megabytes)
    if not succeeded:
        raise outcome
    return cast(Result, outcome)


def _call_worker(worker: "_Worker", request: bytes, seconds: float, megabytes: int) -> tuple[bool, Any]:
    """Return the reply to `request`. `worker` then goes back to the idle pool, or is killed if it gave none."""
    try:
        reply = worker.send_request(request, seconds, megabytes)
    except BaseException:  # Ctrl-C too
        worker.kill_process()
        raise
    _idle_workers.put(worker)
    return reply


class _Worker:
    """A subprocess that executes pickled function calls, one at a time."""

    def __init__(self) -> None:
        # The caller's own path. -P keeps a file beside a user's document from being imported.
        path = os.pathsep.join(filter(None, sys.path))
        self.process = subprocess.Popen(
            [sys.executable, "-P", "-m", __name__, str(os.getpid())],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
            env={**os.environ, "PYTHONPATH": path},
        )
        # In a Windows virtual environment, `process` is a launcher, so the interpreter reports its own pid.
        self.interpreter: psutil.Process | None = None
        self.owner_pid = os.getpid()
        self.replies: SimpleQueue[bytes | None] = SimpleQueue()
        threading.Thread(target=self.read_replies, daemon=True).start()
        _live_workers.add(self)

    def read_replies(self) -> None:
        """Queue each message from the process in `replies`, and then None when its pipe closes."""
        with cast(IO[bytes], self.process.stdout) as pipe:
            for message in _read_messages(pipe):
                self.replies.put(message)
        self.replies.put(None)

    def send_request(self, request: bytes, seconds: float, megabytes: int) -> tuple[bool, Any]:
        """Run the pickled call `request` within the limits. Return (True, its result) or (False, its exception)."""
        import_megabytes = max(megabytes, DEFAULT_MEGABYTES)
        try:
            if self.interpreter is None:
                self.interpreter = psutil.Process(int(self.wait_for_reply(IMPORT_TIMEOUT_SECONDS, import_megabytes)))
            _send_message(cast(IO[bytes], self.process.stdin), request)
            self.wait_for_reply(IMPORT_TIMEOUT_SECONDS, import_megabytes)
            reply = self.wait_for_reply(seconds, megabytes)
        except (EOFError, OSError, psutil.NoSuchProcess):  # Writing to a closed pipe is EPIPE, or EINVAL on Windows.
            raise WorkerCrashError(f"the worker process {self.describe_exit()}") from None
        succeeded, outcome, log_records = pickle.loads(reply)
        for record in log_records:
            if (logger := logging.getLogger(record.name)).isEnabledFor(record.levelno):
                logger.handle(record)
        return succeeded, outcome

    def wait_for_reply(self, seconds: float, megabytes: int) -> bytes:
        """Return the next message. Raise `ResourceLimitError` past `seconds` or `megabytes`, `EOFError` on exit."""
        deadline = time.monotonic() + seconds
        while True:
            with suppress(Empty):
                if (message := self.replies.get(timeout=POLL_SECONDS)) is None:
                    raise EOFError
                return message
            if time.monotonic() > deadline:
                raise ResourceLimitError(f"stopped at the time limit of {seconds:g} s")
            if self.interpreter and self.interpreter.memory_info().rss > megabytes * 10**6:
                raise ResourceLimitError(f"stopped at the memory limit of {megabytes} MB")

    def describe_exit(self) -> str:
        """Return the signal or the exit status that ended the process, as a verb phrase."""
        try:
            status = self.process.wait(timeout=5)
        except subprocess.TimeoutExpired:
            return "closed its pipe"
        if status < 0:
            return f"was terminated by signal {-status} ({signal.strsignal(-status)})"
        return f"exited with status {status}"

    def kill_process(self) -> None:
        """Kill the process, unless this object was inherited through a fork."""
        _live_workers.discard(self)
        if self.owner_pid == os.getpid():
            if self.interpreter:
                with suppress(psutil.NoSuchProcess):
                    self.interpreter.kill()
            self.process.kill()
            self.process.wait()
            with suppress(OSError):
                cast(IO[bytes], self.process.stdin).close()


_idle_workers: SimpleQueue[_Worker] = SimpleQueue()
_live_workers: set[_Worker] = set()


def _acquire_worker() -> _Worker:
    """Return an idle worker that is still running and belongs to this process, or else a new one."""
    with suppress(Empty):
        while True:
            worker = _idle_workers.get_nowait()
            if worker.owner_pid == os.getpid() and worker.process.poll() is None:
                return worker
            worker.kill_process()
    return _Worker()


@atexit.register
def _stop_all_workers() -> None:
    for worker in list(_live_workers):
        worker.kill_process()


def _send_message(pipe: IO[bytes], message: bytes) -> None:
    """Write `message` to `pipe`, after its length in 8 bytes."""
    pipe.write(len(message).to_bytes(8) + message)
    pipe.flush()


def _read_messages(pipe: IO[bytes]) -> Iterator[bytes]:
    """Yield each complete message from `pipe`. A writer that was killed may leave a truncated one."""
    while len(header := pipe.read(8)) == 8:
        size = int.from_bytes(header)
        if len(message := pipe.read(size)) == size:
            yield message


def _exit_with_caller(caller_pid: int) -> None:
    """End this process when `caller_pid` has ended, even in the middle of a call."""
    with suppress(psutil.NoSuchProcess):
        caller = psutil.Process(caller_pid)
        while caller.is_running() and caller.status() != psutil.STATUS_ZOMBIE:
            time.sleep(CALLER_POLL_SECONDS)
    os._exit(0)


def _drain_queue(queue: SimpleQueue[logging.LogRecord]) -> list[logging.LogRecord]:
    return [queue.get() for _ in range(queue.qsize())]


def _serve_requests(caller_pid: int) -> None:
    """Run the worker's main loop: execute each request from stdin, and write its reply to stdout."""
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # The caller handles Ctrl-C.
    gc.set_threshold(50_000)  # Symbolic work makes many small objects, and few cycles.
    replies = os.fdopen(os.dup(1), "wb")
    os.dup2(2, 1)  # What the function prints must not mix with the replies.
    threading.Thread(target=_exit_with_caller, args=(caller_pid,), daemon=True).start()
    log_queue: SimpleQueue[logging.LogRecord] = SimpleQueue()
    package_logger = logging.getLogger("learnbound_derivations")
    package_logger.setLevel(logging.DEBUG)  # The caller applies its own level.
    package_logger.addHandler(QueueHandler(log_queue))
    _send_message(replies, str(os.getpid()).encode())
    # Only this thread reads stdin, and only between calls: on Windows, importing an extension module such as NumPy
    # deadlocks while another thread is blocked on a piped stdin.
    for request in _read_messages(sys.stdin.buffer):
        try:
            try:
                function, args = pickle.loads(request)
            finally:
                _send_message(replies, b"started")
            reply = pickle.dumps((True, function(*args), _drain_queue(log_queue)))
        except Exception as error:
            reply = pickle.dumps((False, error, _drain_queue(log_queue)))
        _send_message(replies, reply)


if __name__ == "__main__":
    _serve_requests(int(sys.argv[1]))
