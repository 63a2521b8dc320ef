"""The comparison and trade-off tables, and the plots of bounds."""

import csv
import io
import json
import math
import shutil
import subprocess

import numpy as np
import pytest

from command_line import run_learnbound
from learnbound.api.comparison import compare
from learnbound.api.risks import risk
from learnbound.api.structural_risk import trade_off
from learnbound.plots.bounds import plot_delta, plot_growth

TRADE_OFF_OPTIONS = "--n 1e5 --delta 0.05 --d 1 --d 20 --d 5 --errors 30000 --errors 5000 --errors 12000"


def get_curves(axes):
    """Return the (x, y) data of each line in `axes`, by its label without any suffix."""
    return {line.get_label().split(":")[0].split(" (")[0]: line.get_xydata() for line in axes.lines}


def test_comparison_matches_textbook_values():
    result = compare(d=50, delta=0.05, growth="power")
    assert result.sizes == [5, 10, 50, 100, 500, 1000, 5000, 10_000]
    endpoints = {name: (values[0], values[-1]) for name, values in result.values.items()}
    assert endpoints == {
        "vc": pytest.approx((13.828161484991483, 0.63217491520083603)),
        "rademacher": pytest.approx((7.0487765641836838, 0.33130878596163951)),
        "parrondo": pytest.approx((5.1013619819899923, 0.2236982936807856)),
        "devroye": pytest.approx((5.5931255431826696, 0.21522804980824667)),
    }
    assert (result.tightest[0], result.tightest[-1]) == (["parrondo"], ["devroye"])
    assert compare(n=10_000, d=50, delta=0.05).tightest == [["parrondo"]]
    assert all(phrase in str(result) for phrase in ("not a bound", "before you see the errors", "5.10136 *!"))
    axes = result.plot()
    assert (axes.get_xscale(), axes.get_yscale()) == ("log", "log")
    assert get_curves(axes)["vc"][-1] == pytest.approx([10_000, 0.632174915])


@pytest.mark.parametrize(
    ("parameters", "names"),
    [
        ({}, "hoeffding hoeffding-one-sided"),
        ({"errors": 3}, "hoeffding hoeffding-one-sided binomial kl empirical-bernstein"),
        ({"loss": 0.2}, "hoeffding hoeffding-one-sided kl"),
        ({"loss": 0.2, "variance": 0.01}, "hoeffding hoeffding-one-sided kl empirical-bernstein"),
        ({"loss": 0.2, "kl": 4}, "pac-bayes-kl mcallester"),
        ({"loss": 0.2, "hypotheses": 4}, "union union-one-sided"),
        ({"errors": 3, "growth": "intervals"}, "vc rademacher parrondo devroye relative-deviation hypergeometric"),
        ({"d": 2, "hypotheses": 4}, "union union-one-sided vc rademacher parrondo devroye"),
    ],
)
def test_only_bounds_of_one_scope_are_ranked(parameters, names):
    assert list(compare(n=100, delta=0.05, **parameters).values) == names.split()


def test_tightest_bound_is_resolved_beyond_float64():
    assert compare(n="1e80", error_rate=0.1, delta=0.05).tightest == [["binomial"]]
    assert compare(n=100, errors=0, delta=0.05).tightest == [["binomial", "kl"]]  # Both are 1 - delta^(1/n).


def test_error_rate_rounds_up_to_a_count():
    row_inputs = compare(n=[10, 100, 1000, 100], error_rate=[0.011, 0.011, 0.011, 0.1 + 0.2], delta=0.05).row_inputs
    assert [row_input["errors"] for row_input in row_inputs] == [1, 2, 11, 30]


def test_json_and_csv():
    command = "compare --n 1 --n 2000 --errors 0 --errors 100 --delta 0.05"
    first, second = json.loads(run_learnbound(f"{command} --json").stdout)["rows"]
    assert first["values"]["empirical-bernstein"] is None
    assert first["vacuous"] == ["hoeffding", "hoeffding-one-sided"]
    assert float(second["values"]["kl"]) == pytest.approx(risk("kl", errors=100, n=2000, delta=0.05))
    result = run_learnbound(f"{command} --format csv")
    records = [row for row in csv.DictReader(io.StringIO(result.stdout)) if row["n"] == "2000"]
    assert {row["bound"]: row["risk"] for row in records} == second["values"]
    assert "before you see the errors" in result.stderr


def test_trade_off_divides_delta_among_candidates():
    result = trade_off(d=[1, 20, 5], errors=[30_000, 5000, 12_000], n=10**5, delta=0.05, growth="poly")
    penalties = [math.sqrt(8e-5 * math.log(4 * (200_000**d + 1) * 3 / 0.05)) for d in (1, 20, 5)]
    assert result.penalty == pytest.approx(penalties, rel=1e-13)
    assert result.risk == pytest.approx(np.add(penalties, [0.3, 0.05, 0.12]), rel=1e-13)
    assert result.best_d == 20
    assert get_curves(result.plot())["penalty"][:, 0].tolist() == [1, 5, 20]


def test_vacuous_trade_off_has_a_note_and_selects_the_smallest_d():
    result = trade_off("hypergeometric", d=[60, 50], error_rate=[0, 0.2], n=5, delta=0.05)
    assert (result.best_d, result.risk) == (50, [1, 1])
    assert "even the best bound is vacuous" in str(result)


def test_delta_crosses_its_target_at_the_sample_size():
    axes = plot_delta("vc", d=10, epsilon=0.05, growth="power")
    sizes, logs = get_curves(axes)["vc"].T
    assert sizes[np.argmax(logs <= math.log10(0.05))] == 452_957
    assert set(get_curves(plot_delta(d=3, epsilon=0.1))) > {"vc", "rademacher", "parrondo", "devroye"}
    assert "vc" in get_curves(plot_delta("vc", growth="convex-sets", epsilon=0.1, n=100))


def test_class_growth_is_plotted_below_its_bounds():
    plotted = get_curves(plot_growth(growth="perceptron:2", n=12))
    n, exact = plotted["perceptron"].T
    assert 10**exact == pytest.approx(n * n - n + 2)
    assert all((plotted[name][:, 1] >= exact - 1e-12).all() for name in ("sauer", "poly", "exp"))


@pytest.mark.parametrize(
    "command",
    ["compare --d 5 --delta 0.05", f"trade-off {TRADE_OFF_OPTIONS}", "plot-delta --epsilon 0.1", "plot-growth --d 0"],
)
def test_commands_write_plot_files(command, tmp_path):
    result = run_learnbound(f"{command} --plot {(tmp_path / 'plot.png').as_posix()} --json")
    assert json.loads(result.stdout)
    assert (tmp_path / "plot.png").read_bytes().startswith(b"\x89PNG")


@pytest.mark.skipif(not shutil.which("pdflatex"), reason="needs pdflatex")
@pytest.mark.parametrize(
    "command", ["compare --n 2 --n 1e30 --d 5 --delta 0.05 --errors 1", f"trade-off {TRADE_OFF_OPTIONS}"]
)
def test_latex_compiles(command, tmp_path):
    (tmp_path / "table.tex").write_text(run_learnbound(f"{command} --standalone").stdout)
    log = subprocess.run(["pdflatex", "-halt-on-error", "table"], cwd=tmp_path, capture_output=True, check=True).stdout
    assert b"Overfull" not in log


@pytest.mark.parametrize(
    ("command", "expected_message"),
    [
        ("compare --d 5 --delta 0.05 --errors 1 --growth power", "is a guarantee"),
        ("compare --d 5 --delta 0.05 --errors 6", "errors <= n"),
        ("compare --d 5 --delta 0.05 --loss 0.1", "0-1 loss"),
        ("compare --d 5 --delta 0.05 --errors 1 --kl 2", "no class"),
        ("compare --d 5", "needs delta"),
        ("compare --delta 0.05 --errors 1 --ghost 9", "takes ghost"),
        ("compare --n 9 --n 10 --n 11 --errors 1 --errors 2 --delta 0.05", "2 values, expected 3"),
        ("compare --n 5 --loss 0.1 --kl 1 --delta 0.05", "n >= 8"),
        ("compare --n 50 --loss 0.1 --variance 0.5 --delta 0.05", "at most loss"),
        ("compare --n 1e200 --delta 0.05 --plot a.png", "the limit is 1e100"),
        ("compare --delta 0.05 --plot a.doc", "image format"),
        (f"trade-off binomial {TRADE_OFF_OPTIONS}", "no VC dimension"),
        (f"trade-off {TRADE_OFF_OPTIONS} --d 7", "3 values, expected 4"),
        (f"trade-off {TRADE_OFF_OPTIONS} --d 1 --errors 4", "only once"),
        (f"trade-off {TRADE_OFF_OPTIONS} --growth intervals", "takes no d"),
        ("trade-off --n 100 --delta 0.05 --d 1 --d 2 --errors 4", "one for each"),
        ("plot-delta vc --growth convex-sets --epsilon 0.1 --plot a.png", "no sample size suffices"),
        ("plot-delta vc --d 3 --plot a.png", "needs epsilon"),
        ("plot-delta vc parrondo --d 3 --hypotheses 4 --epsilon 0.1 --plot a.png", "hypotheses"),
        ("plot-growth --plot a.png", "needs d"),
    ],
)
def test_invalid_input_exits_2_and_writes_no_file(command, expected_message, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    result = run_learnbound(command)
    assert (result.status, result.stdout, result.stderr.count("\n")) == (2, "", 1)
    assert expected_message in result.stderr
    assert not list(tmp_path.iterdir())
