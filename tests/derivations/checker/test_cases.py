"""checking_cases/ holds small documents, each with its expected outcome. The outcomes are model-labelled.

proved    every step is proved, cited or assumed, and one at least is proved
cited     no step is flagged or undecided, and one at least is cited
wrong     the line that ends in @@ is flagged, and no other
quiet     there are steps, and none is flagged
unproved  the line that ends in @@ is not proved: it is false, or needs what the text does not say
premise   there are steps, and none is flagged or proved
empty     no step is flagged or proved
"""

import tomllib
from pathlib import Path

import pytest

from checker_helpers import check_text
from learnbound_derivations.checker.model.results import FLAGGED

CASE_FILES = sorted(Path(__file__).with_name("checking_cases").glob("*.toml"))
CASES = [case for file in CASE_FILES for case in tomllib.loads(file.read_text(encoding="utf-8"))["case"]]


@pytest.mark.parametrize("case", CASES, ids=lambda case: case["id"])
def test_case_has_expected_verdicts(case):
    steps = check_text(case["text"].replace(" @@", ""), "notes" + case.get("suffix", ".md"))
    marked_lines = {number for number, line in enumerate(case["text"].splitlines(), 1) if " @@" in line}
    verdicts = {step.verdict for step in steps}
    flagged_lines = {step.line for step in steps if step.verdict in FLAGGED}
    expected = case["expect"]
    assert flagged_lines == marked_lines if expected == "wrong" else flagged_lines <= marked_lines
    assert steps or expected == "empty"
    if expected in ("proved", "cited"):
        assert expected in verdicts and verdicts <= {"proved", "cited", "assumed"}
    elif expected in ("premise", "empty"):
        assert "proved" not in verdicts
    elif expected == "unproved":
        assert [step for step in steps if step.line in marked_lines][-1].verdict not in ("proved", "cited")


def test_counterexample_violates_the_step():
    (step,) = check_text(r"$$(a - b)^2 = a^2 - 2ab - b^2$$")
    a, b = (float(step.counterexample[name]) for name in "ab")
    assert (a - b) ** 2 != a**2 - 2 * a * b - b**2
    assert "b^2 in place of -b^2" in step.reason


def test_counterexample_omits_unused_variable():
    (step,) = check_text(r"Expanding, $$E_x[E_D[a]] + E_x[x^2] = a - E_x[x^2]$$")
    assert set(step.counterexample) == {"a", "x"}


def test_proof_lists_definedness_conditions():
    (step,) = check_text(r"$$\frac{u^2 - 1}{u - 1} = u + 1$$")
    assert (step.verdict, step.conditions) == ("proved", ["u - 1 != 0"])


def test_misquotation_shows_differing_term():
    (step,) = check_text(r"Hoeffding: $$P[|\nu - \mu| > t] \le 2e^{-4t^2 n}$$")
    assert step.verdict == "misquoted"
    assert "with 2 where this has 4" in step.reason


def test_step_line_is_that_of_its_relation_sign():
    steps = check_text("$$\n(x+1)^2\n= x^2 + 2x\n+ 1\n\\ge 0\n$$")
    assert [(step.line, step.verdict) for step in steps] == [(3, "proved"), (5, "proved")]


def test_parse_error_affects_only_its_own_step():
    steps = check_text("$$x + x = 2x = 2 ^ ) x$$\n\n$$1 + 1 = 2$$")
    assert [step.verdict for step in steps] == ["proved", "unreadable", "proved"]
    assert steps[1].reason == "unexpected ')': expected an operand (line 1, column 20)"


def test_variance_around_the_target_is_refuted():
    steps = check_text(r"""
$$\underbrace{E_S[h^{(S)}(u)^2] - \bar h(u)^2}_{\text{spread}(u)} + \bar h(u)^2$$
$$\text{spread} = E_u[\text{spread}(u)] = E_u[E_S[(h^{(S)}(u) - f(u))^2]]$$""")
    assert [step.verdict for step in steps] == ["assumed", "refuted"]
