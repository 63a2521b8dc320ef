"""Process-level behaviour: global state on import, signals, closed pipes and exit statuses."""

import json
import os
import random
import shlex
import signal
import subprocess
import sys
import time

import psutil
import pytest

from command_line import run_learnbound

GLOBAL_SETTINGS_SCRIPT = """
import os, random, signal, sys, warnings
import flint, matplotlib, mpmath, numpy, sympy

def get_global_settings():
    return (
        list(warnings.filters), numpy.geterr(), mpmath.mp.prec, flint.ctx.prec, dict.copy(matplotlib.rcParams),
        sys.getrecursionlimit(), sys.get_int_max_str_digits(), signal.getsignal(signal.SIGINT), dict(os.environ),
        random.getstate(), numpy.random.get_state()[1].tolist(),
    )

import scipy.special  # It adds warning filters of its own.
before = get_global_settings()
import learnbound as lb
for name in lb.__all__:
    getattr(lb, name)
lb.epsilon("parrondo", n=1000, d=3, delta=0.1, digits=50)
assert get_global_settings() == before
"""


def test_no_global_setting_changes():
    assert subprocess.run([sys.executable, "-c", GLOBAL_SETTINGS_SCRIPT], capture_output=True, text=True).stderr == ""


@pytest.mark.skipif(sys.platform == "win32", reason="Windows cannot send Ctrl-C to one process")
def test_ctrl_c_stops_a_command_and_its_worker(tmp_path):
    notes = tmp_path / "notes.md"
    notes.write_text("\n\n".join(f"$$(x + {k}y)^9 = ({k}y + x)^9$$" for k in range(5000)))
    program = "import signal; signal.signal(2, signal.default_int_handler); from learnbound.cli import main; main()"
    with psutil.Popen([sys.executable, "-c", program, "check", notes], stderr=subprocess.PIPE) as process:
        while not (workers := process.children()):
            assert process.poll() is None
            time.sleep(0.05)
        time.sleep(0.5)
        process.send_signal(signal.SIGINT)
        assert (process.communicate(timeout=30)[1].strip(), process.returncode) == (b"", 130)
    assert psutil.wait_procs(workers, timeout=10)[1] == []


@pytest.mark.skipif(sys.platform == "win32", reason="Windows reports a closed pipe as EINVAL")
@pytest.mark.parametrize(
    ("arguments", "unbuffered"), [("--help", ""), ("--version", "1"), ("demo --json", ""), ("check -", "1")]
)
def test_closed_pipe_exits_141_silently(arguments, unbuffered):
    read_end, write_end = os.pipe()
    os.close(read_end)
    with open(write_end, "wb") as stdout:
        process = subprocess.run(
            [sys.executable, "-m", "learnbound", *arguments.split()],
            input=b"No formulas.",
            stdout=stdout,
            stderr=subprocess.PIPE,
            env={**os.environ, "PYTHONUNBUFFERED": unbuffered},
        )
    assert (process.returncode, process.stderr) == (141, b"")


VALID_VALUES = {
    "n": ["1", "8", "2000", "1e18", "10^300"],
    "d": ["0", "1", "50"],
    "delta": ["0.05", "0.999", "1e-400"],
    "epsilon": ["0.05", "2", "1e-30"],
    "errors": ["0", "1", "5"],
}
UNUSUAL_VALUES = [
    "0",
    "-1",
    "nan",
    "inf",
    "2.5",
    "abc",
    "",
    "9^9^9",
    "1/0",
    "95",
    "1,5",
    "10.000",
    "5%",
    "1/20",
    "10_000",
    "1e",
]
OPTIONS_BY_COMMAND = {
    "epsilon devroye": "n d delta",
    "delta rademacher": "n d epsilon",
    "sample-size vc": "epsilon d delta",
    "growth": "n d",
    "risk binomial": "n errors delta",
    "risk hypergeometric": "n d errors delta",
    "compare": "n d errors delta",
}


@pytest.mark.parametrize("command", OPTIONS_BY_COMMAND)
def test_random_arguments_give_json_or_a_one_line_error(command):
    rng, statuses = random.Random(command), set()
    for _ in range(25):
        values = {
            name: rng.choice(VALID_VALUES[name] if rng.random() < 0.8 else UNUSUAL_VALUES)
            for name in OPTIONS_BY_COMMAND[command].split()
        }
        result = run_learnbound(
            f"{command} --json " + shlex.join(f"--{name}={value}" for name, value in values.items())
        )
        statuses.add(result.status)
        if result.status == 0:
            assert json.loads(result.stdout) and "nan" not in result.stdout and not result.stderr, values
        else:
            assert (result.stdout, result.stderr.count("\n")) == ("", 1), values
    assert statuses == {0, 2}
