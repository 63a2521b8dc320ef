import json
import subprocess
import sys

import pytest

from command_line import run_learnbound


def test_list_includes_the_documented_names():
    names = json.loads(run_learnbound("list --json").stdout)
    assert {"hoeffding", "union", "vc", "rademacher", "parrondo", "devroye"} <= set(names["bounds"])
    assert {"bias-variance", "sauer", "growth-polynomial", "vc-sample-size"} <= set(names["derivations"])
    assert {"positive-rays", "intervals", "convex-sets"} <= set(names["classes"])


def test_derive_as_json():
    fields = json.loads(run_learnbound("derive bias-variance --json").stdout)
    assert fields["cites"] == ["Tonelli's theorem"]
    assert [step["reason"] for step in fields["steps"] if step["verdict"] != "proved"] == ["Tonelli's theorem"]
    assert all(step["latex"] for step in fields["steps"])


@pytest.mark.parametrize(
    ("command", "expected"),
    [
        ("derive growth-polynomial --d 3", "N^3/6 + 5N/6 + 1"),
        ("derive vc-epsilon --growth poly --d 2", "sqrt(8/N ln(4 ((2N)^2 + 1)/delta))"),
        ("derive vc-sample-size", "growth exp"),
        ("derive vc-sample-size --growth power", "not a bound"),
        ("derive hoeffding-epsilon --one-sided", "sqrt(1/(2N) ln(1/delta))"),
        ("derive union-delta --standalone", r"\end{document}"),
        ("derive sauer --format markdown", r"\begin{aligned}"),
        (r"derive epsilon --formula '\delta = 3e^{-N\epsilon/2}'", "epsilon = 2/N ln(3/delta)"),
        ("demo", "N = 452957"),
    ],
)
def test_output_contains_expected_text(command, expected):
    result = run_learnbound(command)
    assert (result.status, result.stderr) == (0, "")
    assert expected in " ".join(result.stdout.split())


@pytest.mark.parametrize(
    ("command", "expected_message"),
    [
        ("derive vc-epsilom", "did you mean 'vc-epsilon'"),
        ("derive hoeffding-epsilon --d 3", "takes no d"),
        ("derive bias-variance --growth poly", "takes no growth"),
        ("derive vc-sample-size --growth sauer", "exp and power"),
        ("derive rademacher-sample-size", "no closed form"),
        ("derive growth-polynomial --d 1e9", "limit of 200"),
        ("derive growth-polynomial --d 2.5", "whole"),
        ("derive vc-epsilon --growth intervals --d 2", "takes no d"),
        ("derive vc --format html", "--format"),
        ("derive vc --format text --standalone", "--standalone"),
        ("derive", "Missing argument"),
        ("dervie vc", "No such command"),
    ],
)
def test_invalid_input_exits_2_with_one_line(command, expected_message):
    result = run_learnbound(command)
    assert (result.status, result.stdout, result.stderr.count("\n")) == (2, "", 1)
    assert expected_message in result.stderr


def test_cli_import_does_not_load_math_libraries():
    script = "import sys, learnbound.cli; sys.exit(any(name in sys.modules for name in ('sympy', 'numpy', 'z3')))"
    assert subprocess.run([sys.executable, "-c", script]).returncode == 0
