"""Published and independently computed values from both interfaces, and what the commands print."""

import json
import shutil
import subprocess
from decimal import Decimal

import pytest

import learnbound as lb
from learnbound.cli import main
from learnbound_derivations.printing import build_latex_document
from learnbound_numeric.compiler.formula import Formula


@pytest.fixture
def run_command(monkeypatch, capsys):
    """Return a function that runs a command, asserts its exit status, and returns stdout, or stderr on failure."""

    def run_command(command, *extra_arguments, status=0):
        monkeypatch.setattr("sys.argv", ["learnbound", *command.split(), *extra_arguments])
        with pytest.raises(SystemExit) as exit_info:
            main()
        stdout, stderr = capsys.readouterr()
        assert (exit_info.value.code or 0) == status, stderr
        assert not (stdout if status else stderr)
        return stderr or stdout

    return run_command


TEXTBOOK_EPSILONS = {  # Epsilon at d = 50 and delta = 0.05
    (10000, "power"): ("0.63217491520083603", "0.33130878596163951", "0.2236982936807856", "0.21522804980824667"),
    (10000, "sauer"): ("0.5299206", "0.2782801", "0.1875634", "0.1972160"),
    (5, "power"): ("13.828161484991483", "7.0487765641836838", "5.1013619819899923", "5.5931255431826696"),
    (5, "sauer"): ("4.254597", "2.813655", "1.743954", "2.264541"),
}
REFERENCE_VALUES = [
    ("epsilon", "vc", {"n": 100, "d": 1, "delta": 0.1, "growth": "poly"}, "0.84815962470153043964"),
    ("epsilon", "vc", {"n": 1000, "d": 1, "delta": 0.1, "growth": "poly"}, "0.3005366105977462402"),
    *(
        ("epsilon", bound, {"n": n, "d": 50, "delta": 0.05, "growth": growth}, value)
        for (n, growth), row in TEXTBOOK_EPSILONS.items()
        for bound, value in zip(("vc", "rademacher", "parrondo", "devroye"), row, strict=True)
    ),
    *(
        ("delta", "vc", {"n": n, "d": 10, "epsilon": 0.05, "growth": "power"}, value)
        for n, value in ((400000, "221896.076554182"), (440000, "2.14484271996024"), (480000, "1.90809518773236e-5"))
    ),
]
SAMPLE_SIZES = [
    ("vc", {"d": 10, "epsilon": 0.05, "delta": 0.05, "growth": "power"}, 452957),
    ("vc", {"d": 10, "epsilon": 0.05, "delta": 0.05}, 400700),
    ("vc", {"break_point": 11, "epsilon": 0.05, "confidence": 0.95}, 400700),
    ("vc", {"d": 3, "epsilon": 0.1, "delta": 0.1, "growth": "poly"}, 29300),
    ("vc", {"d": 4, "epsilon": 0.1, "delta": 0.1, "growth": "poly"}, 38998),
    *(("union", {"hypotheses": m, "epsilon": 0.05, "delta": 0.03}, n) for m, n in ((1, 840), (10, 1301), (100, 1761))),
    ("consistent", {"hypotheses": 1000, "epsilon": 0.1, "delta": 0.05}, 100),  # 10 ln(20000) = 99.03
    ("blumer", {"d": 3, "epsilon": 0.1, "delta": 0.05}, 1686),  # 240 log2(130) = 1685.4
    ("blumer", {"d": 0, "epsilon": 0.1, "delta": "1/512"}, 400),  # 40 log2(1024), a tie
    ("hoeffding", {"epsilon": 0.01, "delta": 0.05}, 18445),
    ("hoeffding", {"epsilon": 0.01, "delta": 0.05, "one_sided": True}, 14979),
]


def format_options(parameters):
    """Return the keyword `parameters` as command-line options."""
    return " ".join(
        f"--{name.replace('_', '-')} {'' if value is True else value}" for name, value in parameters.items()
    )


@pytest.mark.parametrize(("quantity", "bound", "parameters", "expected"), REFERENCE_VALUES)
def test_value_matches_the_reference(run_command, quantity, bound, parameters, expected):
    function, digits = getattr(lb, quantity), len(Decimal(expected).as_tuple().digits)
    tolerance = max(10.0 ** (1 - digits), 1e-13)
    assert function(bound, **parameters) == pytest.approx(
        float(expected), rel=tolerance * (1 if quantity == "epsilon" else 150)
    )
    assert Decimal(str(function(bound, **parameters, digits=digits))) == Decimal(expected)
    command = f"{quantity} {bound} {format_options(parameters)} --json"
    assert float(json.loads(run_command(command))["value"]) == pytest.approx(float(expected), rel=tolerance)
    assert Decimal(json.loads(run_command(f"{command} --digits {digits}"))["value"]) == Decimal(expected)


@pytest.mark.parametrize(("bound", "parameters", "n"), SAMPLE_SIZES)
def test_sample_size(run_command, bound, parameters, n):
    assert lb.sample_size(bound, **parameters) == n
    assert json.loads(run_command(f"sample-size {bound} {format_options(parameters)} --json"))["value"] == str(n)


def test_sample_size_steps_include_the_real_root(run_command):
    stdout = run_command("sample-size vc --epsilon 5% --delta 1/20 --d 10 --growth power --steps --digits 22")
    assert "452956.8647230992321955" in stdout
    assert "N = 452957" in stdout
    assert "mpmath confirms" in stdout
    assert "not a bound" in stdout


def test_steps_show_the_formula_the_numbers_and_the_result(run_command):
    lines = run_command("epsilon vc --n 100 --d 1 --delta 0.1 --growth poly --steps").splitlines()
    assert lines[0].startswith("epsilon = sqrt(8/N ln(4 m_H(2N)/delta))")
    assert "sqrt(8/100 ln(4 ((2 * 100)^1 + 1)/0.1))" in lines[2]
    assert "= 0.84815962470153" in lines[3]
    assert "agree to 1" in lines[4]


@pytest.mark.skipif(not shutil.which("pdflatex"), reason="needs pdflatex")
def test_steps_compile_as_latex(run_command, tmp_path):
    commands = (
        "epsilon devroye --n 2 --d 3 --delta 1/3",
        "delta rademacher --n 1e9 --d 10 --epsilon 0.1 --growth exp",
        "sample-size vc --epsilon 0.1 --delta 1e-400 --d 3 --growth power",
        "growth --n 100 --d 3 --growth power",
    )
    (tmp_path / "a.tex").write_text(
        build_latex_document("".join(run_command(f"{command} --format latex") for command in commands))
    )
    subprocess.run(["pdflatex", "-halt-on-error", "a.tex"], cwd=tmp_path, check=True, capture_output=True)
    assert run_command(f"{commands[0]} --format markdown").startswith("$$\n\\begin{aligned}")


def test_delta_below_float_range_is_printed(run_command):
    # 2 exp(-2 * 0.01 * 460551) = 10^(0.30103 - 4000.29516)
    assert "delta = 1.01" in (stdout := run_command("delta hoeffding --n 460551 --epsilon 0.1"))
    assert "e-4000\n" in stdout
    assert "10^{-86858896380650" in run_command("delta hoeffding --n 1e4400 --epsilon 0.1 --format latex")  # 0.02/ln 10


@pytest.mark.parametrize(
    ("command", "value"),
    [
        ("epsilon devroye --n 2 --d 1 --delta 0.1", "inf"),
        ("delta rademacher --n 1000 --d 50 --epsilon 0.05", "1"),
        ("sample-size hoeffding --epsilon 2 --delta 0.5", "1"),
    ],
)
def test_vacuous_bounds_are_flagged(run_command, command, value):
    assert "vacuous" in run_command(command)
    assert json.loads(run_command(f"{command} --json")).items() >= {"value": value, "vacuous": True}.items()
    assert "vacuous" not in run_command("epsilon hoeffding --n 100 --delta 0.1")


def test_integers_past_pythons_digit_limit_are_printed(run_command):
    value = json.loads(run_command("growth --n 20000 --growth convex-sets --json"))["value"]
    assert len(value) == 6021
    assert int(value[-30:]) == pow(2, 20000, 10**30)
    assert len(json.loads(run_command("sample-size hoeffding --epsilon 1e-3000 --delta 0.05 --json"))["value"]) == 6001


def test_cross_check_disagreement_is_an_internal_error(run_command, monkeypatch):
    original_method = Formula.evaluate_floats
    monkeypatch.setattr(Formula, "evaluate_floats", lambda *args: original_method(*args) * (1 + 1e-12))
    assert "cross-check failed" in run_command("epsilon hoeffding --n 100 --delta 0.1", status=3)
    with pytest.raises(ArithmeticError, match="but mpmath"):
        lb.cross_check("vc", n=100, d=1, delta=0.1)


def test_custom_formula(run_command):
    tail = "2 exp(-N eps^2/(2v + 2 eps/3))"  # ln(40) (0.2 + 0.1/3) / 0.05^2 = 344.3
    assert "n = 345\n" in run_command("sample-size --epsilon 0.05 --delta 0.05 --set v=0.1 --formula", tail)
    assert "needs v" in run_command("sample-size --epsilon 0.05 --delta 0.05 --formula", tail, status=2)


@pytest.mark.parametrize(
    ("command", "expected_message"),
    [
        ("epsilon vc --n 100 --d 3 --delta 95", "for 95% confidence write 0.05"),
        ("epsilon vc --n 0 --d 3 --delta 0.1", "n = 0 must be a whole number >= 1"),
        ("epsilon vc --n 2.5 --d 3 --delta 0.1", "n = 2.5 must be a whole"),
        ("epsilon vc --n nan --d 3 --delta 0.1", "not a number"),
        ("epsilon vc --n 100 --delta 0.1", "needs d"),
        ("epsilon hoeffding --n 100 --d 3 --delta 0.1", "takes no d"),
        ("epsilon vc --n 100 --d 3 --delta 0.1 --growth intervals", "takes no d"),
        ("epsilon hoeffding --n 100 --delta 0.1 --growth poly", "takes no growth"),
        ("epsilon hoefding --n 100 --delta 0.1", "did you mean 'hoeffding'"),
        ("epsilon --n 100 --delta 0.1", "one bound name"),
        ("epsilon vc --n 100 --d 3 --delta 0.1 --confidence 0.9", "only one of delta and confidence"),
        ("epsilon vc --n 100 --d 3 --delta 0.1 --one-sided", "no one-sided form"),
        ("epsilon vc --n 100 --d 3 --delta 0,05", "ambiguous"),
        ("epsilon vc --n 9^9^9 --d 3 --delta 0.1", "past the limit"),
        ("epsilon vc --n 100 --d 3 --delta 0.1 --digits 1e9", "<= 10000"),
        ("epsilon vc --n 1e18 --d 1e18 --delta 0.1", "terms that matter"),
        ("growth --n 1e18 --d 1e9", "more than 1000000 digits"),
        ("growth --n 10 --growth poly:100000", "unknown growth"),
        ("sample-size vc --epsilon 0.1 --delta 0.1 --growth convex-sets", "no sample size suffices"),
        ("sample-size hoeffding --epsilon 1e-90000 --delta 0.1", "more than 20000 digits"),
    ],
)
def test_invalid_input_exits_2_with_one_line(run_command, command, expected_message):
    assert expected_message in (message := run_command(command, status=2))
    assert message.count("\n") == 1


@pytest.mark.parametrize(
    ("formula", "label"),
    [("1 + N", "Not ruled out"), ("N^2 + 1", "Ruled out"), (r"1 + N + \lfloor N/10^{30} \rfloor", "Undecided")],
)
def test_break_point_prints_the_verdict_label(run_command, formula, label):
    assert run_command("break-point", formula).splitlines()[-1].startswith(f"{label}: ")
