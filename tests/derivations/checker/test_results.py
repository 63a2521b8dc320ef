"""The types of the checker's results, and its handling of errors."""

import json
import logging
import pickle
from fractions import Fraction

import pytest

import learnbound as lb
from checker_helpers import check_text
from command_line import run_learnbound
from learnbound_derivations import worker_pool
from learnbound_derivations.checker.counterexamples.search import CounterexampleSearch
from learnbound_derivations.checker.model.results import DependencyKind
from learnbound_derivations.checker.pipeline.dispatch import check_obligation, compute_result
from learnbound_derivations.checker.report.report import Report
from learnbound_derivations.checker.semantics.decimals import DecimalPrecision, parse_precision
from learnbound_derivations.checker.strategies.citing import lemmas, rules

DOCUMENT = "$$(x+1)^2 = x^2 + 2x + 1$$\n\n$$(y+1)^2 = y^2 + 2y + 1$$\n"


def get_last_result(text):
    """Return the `CheckResult` of the last step of the document `text`."""
    results = []

    def record_result(obligation):
        results.append(compute_result(obligation))
        return results[-1]

    check_text(text, checker=record_result)
    return results[-1]


def inject_bug(monkeypatch, error_class):
    """Make sampling raise `error_class` for goals about x, and run the worker's function in this process."""
    sample_points = CounterexampleSearch.sample_points

    def raise_for_x(search, *args, **keywords):
        if any(symbol.name == "x" for symbol in search.symbols):
            raise error_class("injected")
        return sample_points(search, *args, **keywords)

    monkeypatch.setattr(CounterexampleSearch, "sample_points", raise_for_x)
    monkeypatch.setattr(
        worker_pool, "run_in_worker", lambda function, obligation, **limits: check_obligation(obligation)
    )


def test_public_verdicts_are_plain_strings():
    report = Report(check_text("$$2x + y > 3z$$\n$$2x > 3z - y$$"))
    assert repr([step.verdict for step in report.steps]) == "['assumed', 'proved']"
    assert {type(verdict) for verdict in report.counts} == {str}
    assert pickle.loads(pickle.dumps(report)) == report


def test_proof_lists_its_facts_and_definitions():
    result = get_last_result(r"Let $u = x^2$ and suppose $x > 0$. Then $$\sqrt{u} + 1 = x + 1$$")
    assert [(item.kind, item.base_names) for item in result.dependencies] == [
        (DependencyKind.DEFINITION, {"u"}),
        (DependencyKind.FACT, {"x"}),
    ]
    assert [fact.description for fact in result.used_facts] == ["given x > 0 (line 1)"]


@pytest.mark.parametrize(
    ("text", "expected"),
    [(r"$$E[\ln X] \le \ln E[X]$$", rules.JENSEN), (r"$$P(A \cap B) \le P(A)$$", lemmas.EVENTS)],
    ids=["jensen", "events"],
)
def test_citation_lists_its_theorems(text, expected):
    assert get_last_result(text).used_theorems == (expected,)


@pytest.mark.parametrize("error_class", [TypeError, ValueError, ZeroDivisionError, NotImplementedError, KeyError])
def test_injected_bug_exits_3_and_other_steps_are_reported(tmp_path, monkeypatch, error_class):
    (path := tmp_path / "notes.md").write_text(DOCUMENT)
    inject_bug(monkeypatch, error_class)
    outcome = run_learnbound(f"check --json '{path}'")
    assert outcome.status == 3
    assert outcome.stderr.startswith(f"learnbound: {path}, line 1: internal error: {error_class.__name__}: ")
    assert [step["verdict"] for step in json.loads(outcome.stdout)["steps"]] == ["unknown", "proved"]


def test_injected_bug_raises_in_python(monkeypatch):
    inject_bug(monkeypatch, TypeError)
    with pytest.raises(RuntimeError, match="line 1: internal error: TypeError: injected") as caught:
        lb.check(DOCUMENT)
    assert pickle.loads(pickle.dumps(caught.value)).report.counts["proved"] == 1
    with pytest.raises(TypeError, match="injected"):
        check_text(DOCUMENT)


@pytest.mark.parametrize(
    "text",
    [
        r"$$9^{9^{9^9}} = 387$$",
        r"$$\max(\sqrt{-1}, 2) = 20$$",
        r"$$\int_0^1 \max(x, 1/0) dx = 17$$",
        r"Hoeffding: $$P[|\nu - \mu| > \epsilon] \le \max(1/0, e^{-2\epsilon^2 N})$$",
    ],
)
def test_expression_that_sympy_rejects_is_not_an_internal_error(text):
    (step,) = check_text(text)
    assert step.verdict in ("unknown", "refuted")


def test_worker_logs_the_unsupported_operation_at_debug_level(caplog):
    text = r"$$\max(\sqrt{-1}, 2) = 20$$"
    lb.check(text)
    assert not caplog.records
    with caplog.at_level(logging.DEBUG, "learnbound_derivations"):
        lb.check(text)
    assert "SymPy rejected the expression" in caplog.text


@pytest.mark.parametrize(
    ("number_text", "expected"),
    [
        ("0.096", DecimalPrecision("96", Fraction(1, 1000), 0)),
        ("2.50E-3", DecimalPrecision("250", Fraction(1, 100000), 0)),
        ("1500", DecimalPrecision("1500", 1, 2)),
        ("30e2", DecimalPrecision("30", 100, 1)),
        ("0", DecimalPrecision("", 1, 0)),
    ],
)
def test_parse_precision(number_text, expected):
    assert parse_precision(number_text) == expected
