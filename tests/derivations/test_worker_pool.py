import math
import os
import shlex
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

import psutil
import pytest

from learnbound_derivations import worker_pool
from learnbound_derivations.errors import InputError, WorkerCrashError

posix_only = pytest.mark.skipif(sys.platform == "win32", reason="needs POSIX signals or a shell")


def test_worker_is_a_reused_subprocess():
    assert worker_pool.run_in_worker(math.factorial, 5, seconds=30) == 120
    worker_pids = {worker_pool.run_in_worker(os.getpid, seconds=30) for _ in range(3)}
    assert os.getpid() not in worker_pids
    assert worker_pids <= {child.pid for child in psutil.Process().children()}


def test_exception_is_raised_in_the_caller():
    with pytest.raises(ZeroDivisionError):
        worker_pool.run_in_worker(divmod, 1, 0, seconds=30)


def test_call_that_holds_the_gil_is_killed_at_the_timeout():
    worker_pid = worker_pool.run_in_worker(os.getpid, seconds=30)
    with pytest.raises(worker_pool.ResourceLimitError, match="time limit"):
        worker_pool.run_in_worker(pow, 9, 9**9, seconds=0.2)
    assert not psutil.pid_exists(worker_pid)
    assert worker_pool.run_in_worker(abs, -1, seconds=30) == 1


def test_memory_is_limited():
    with pytest.raises(worker_pool.ResourceLimitError, match="memory limit"):
        worker_pool.run_in_worker(sorted, range(10**8), seconds=30, megabytes=200)


@pytest.mark.parametrize(
    ("statement", "cause"),
    [
        ("os._exit(7)", "exited with status 7"),
        pytest.param("os.kill(os.getpid(), 9)", "terminated by signal 9", marks=posix_only),
    ],
)
def test_second_crash_raises_an_error_that_is_not_a_limit(tmp_path, statement, cause):
    log = tmp_path / "attempts"
    program = f"import os, pathlib\nwith open({str(log)!r}, 'a') as log: log.write('x')\n{statement}"
    with pytest.raises(WorkerCrashError, match=cause) as caught:
        worker_pool.run_in_worker(exec, program, {}, seconds=30)
    assert not isinstance(caught.value, InputError)
    assert log.read_text() == "xx"
    assert worker_pool.run_in_worker(print, "noise", seconds=30) is None


def test_first_crash_is_retried(tmp_path):
    (marker := tmp_path / "marker").touch()
    expression = "(os.remove(marker), os._exit(1)) if os.path.exists(marker) else 42"
    expression = f"(lambda os, marker: {expression})(__import__('os'), {str(marker)!r})"
    assert worker_pool.run_in_worker(eval, expression, {}, seconds=30) == 42
    assert not marker.exists()


def test_no_thread_reads_stdin_during_a_call():
    expression = "[frame.f_code.co_name for frame in __import__('sys')._current_frames().values()]"
    assert sorted(worker_pool.run_in_worker(eval, expression, {}, seconds=30)) == ["<module>", "_exit_with_caller"]


@posix_only
def test_limits_apply_to_the_interpreter_behind_a_launcher(tmp_path, monkeypatch):
    (launcher := tmp_path / "python").write_text(f'#!/bin/sh\n{shlex.quote(sys.executable)} "$@"\nexit $?\n')
    launcher.chmod(0o755)
    monkeypatch.setattr(sys, "executable", str(launcher))
    monkeypatch.setattr(worker_pool, "_idle_workers", type(worker_pool._idle_workers)())
    interpreter = psutil.Process(worker_pool.run_in_worker(os.getpid, seconds=30))
    assert interpreter.ppid() != os.getpid()
    with pytest.raises(worker_pool.ResourceLimitError, match="memory limit"):
        worker_pool.run_in_worker(
            exec, "data = b'x' * 200_000_000; __import__('time').sleep(60)", {}, seconds=20, megabytes=100
        )
    wait_until_exit(interpreter)


def test_busy_worker_exits_when_its_caller_is_killed(tmp_path):
    pid_file = tmp_path / "pid"
    call = f"import os, pathlib, time; pathlib.Path({str(pid_file)!r}).write_text(str(os.getpid())); time.sleep(60)"
    program = (
        f"from learnbound_derivations import worker_pool; worker_pool.run_in_worker(exec, {call!r}, {{}}, seconds=60)"
    )
    with subprocess.Popen([sys.executable, "-c", program]) as caller:
        while not (pid_file.exists() and pid_file.read_text()):
            assert caller.poll() is None
            time.sleep(0.02)
        worker = psutil.Process(int(pid_file.read_text()))
        caller.kill()
        wait_until_exit(worker)


def wait_until_exit(process, timeout=10):
    """Block until `process` has exited, and fail after `timeout` seconds."""
    deadline = time.monotonic() + timeout
    with suppress(psutil.NoSuchProcess):
        while process.status() != psutil.STATUS_ZOMBIE:
            assert time.monotonic() < deadline
            time.sleep(0.02)


def test_concurrent_threads_get_their_own_results():
    def compute_square(n):
        worker_pool.run_in_worker(time.sleep, 0.01, seconds=30)
        return worker_pool.run_in_worker(pow, n, 2, seconds=30)

    with ThreadPoolExecutor(3) as pool:
        assert list(pool.map(compute_square, range(12))) == [n * n for n in range(12)]
