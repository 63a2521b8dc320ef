import json
import os
import re
import subprocess
import sys
from pathlib import Path

import pytest
from typer.testing import CliRunner

import learnbound as lb
from command_line import run_learnbound
from learnbound.cli import app
from learnbound_derivations import worker_pool
from learnbound_derivations.errors import InputError

NOTES = "Expanding,\n$$(x+1)^2 = x^2 + 2x + 1$$\nand\n$$(x-1)^2 = x^2 + 2x + 1$$\n"
SQUARE_ROOT_STEP = r"$$\sqrt{x^2} = x$$"


def invoke_check(*arguments, text=None):
    """Return the result of `learnbound check` with `arguments`, and `text` on standard input."""
    return CliRunner().invoke(app, ["check", *map(str, arguments)], input=text, catch_exceptions=False)


def test_wrong_step_is_reported_with_file_and_line(tmp_path):
    (path := tmp_path / "notes.md").write_text(NOTES)
    result = invoke_check(path)
    assert result.exit_code == 1
    assert result.stdout.startswith(f"{path}:4: refuted: ")
    assert "read as: (x - 1)^2 = x^2 + 2x + 1" in result.stdout
    assert result.stdout.endswith("2 steps: 1 wrong, 1 proved, 0 cited, 0 assumed, 0 not decided\n")


def test_documents_keep_their_order_and_separate_definitions(tmp_path):
    texts = {"long.md": "Let $k = 2$.\n" + "$$k x + x = 3x$$\n" * 3, "other.md": "$$k x + x = 3x$$", "wrong.md": NOTES}
    for file_name, text in texts.items():
        (tmp_path / file_name).write_text(text)
    steps = json.loads(invoke_check("--json", *(tmp_path / file_name for file_name in texts)).stdout)["steps"]
    assert [Path(step["file"]).name for step in steps] == ["long.md"] * 3 + ["other.md"] + ["wrong.md"] * 2
    assert [step["verdict"] == "proved" for step in steps[-4:]] == [True, False, True, False]


def test_json_from_standard_input():
    correct_step, wrong_step = json.loads(invoke_check("-", "--json", text=NOTES).stdout)["steps"]
    assert (correct_step["line"], correct_step["verdict"], correct_step["conditions"]) == (2, "proved", [])
    assert "counterexample" not in correct_step and list(wrong_step["counterexample"]) == ["x"]


def test_strict_and_assume():
    assert invoke_check("-", text=SQUARE_ROOT_STEP).exit_code == 0
    assert invoke_check("-", "--strict", text=SQUARE_ROOT_STEP).exit_code == 1
    assert invoke_check("-", "--strict", "--assume", "x in [0, 1]", text=SQUARE_ROOT_STEP).exit_code == 0


def test_html_report_escapes_document_text(tmp_path):
    text_with_markup = (
        r"<script>alert(1)</script> $$x + x = 2x + \text{<img src=x onerror=alert(1)>}$$ $$\frac{x}{2} + x = x$$"
    )
    invoke_check("-", "--html", tmp_path / "report.html", text=text_with_markup)
    html = (tmp_path / "report.html").read_text(encoding="utf-8")
    assert "<mfrac>" in html and "&lt;script&gt;" in html
    assert not re.search(r"<(script|img|link)|<[^>]* (src|href)=", html)


def test_html_report_does_not_overwrite_a_document(tmp_path):
    (path := tmp_path / "notes.md").write_text(NOTES)
    with pytest.raises(InputError, match="would overwrite"):
        invoke_check("--html", path, path)
    assert path.read_text() == NOTES


@pytest.mark.parametrize("create_link", [None, os.link, os.symlink])
def test_html_output_is_never_an_input(tmp_path, create_link):
    (document := tmp_path / "in.html").write_text(NOTES)
    output = tmp_path / ("out.html" if create_link else "in.html")
    if create_link:
        create_link(document, output)
    with pytest.raises(InputError, match="would overwrite the input"):
        invoke_check(document, "--html", output)
    assert document.read_text() == NOTES


def test_html_output_is_never_standard_input(tmp_path):
    (document := tmp_path / "in.html").write_text(NOTES)
    with document.open() as stdin:
        command = [sys.executable, "-m", "learnbound", "check", "-", "--html", document]
        assert subprocess.run(command, stdin=stdin, capture_output=True).returncode == 2
    assert document.read_text() == NOTES


def test_html_output_never_links_to_an_included_file(tmp_path):
    (tmp_path / "main.tex").write_text(r"\input{chapter}")
    (chapter := tmp_path / "chapter.tex").write_text(NOTES)
    (tmp_path / "out.html").symlink_to(chapter)
    with pytest.raises(InputError, match="would overwrite"):
        invoke_check(tmp_path / "main.tex", "--html", tmp_path / "out.html")
    assert chapter.read_text() == NOTES


def test_html_output_is_never_an_included_file(tmp_path):
    (tmp_path / "main.md").write_text("{% include_relative part.html %}")
    (part := tmp_path / "part.html").write_text(NOTES)
    with pytest.raises(InputError, match="would overwrite the input"):
        invoke_check(tmp_path / "main.md", "--html", part)
    assert part.read_text() == NOTES


def test_failed_write_keeps_the_previous_report(tmp_path, monkeypatch):
    def write_partially(path, content):
        path.write_text("<html")
        raise OSError(28, "No space left on device")

    (output := tmp_path / "report.html").write_text("previous")
    monkeypatch.setattr(Path, "write_bytes", write_partially)
    with pytest.raises(OSError, match=r"No space.*report\.html"):
        invoke_check("-", "--html", output, text="No formulas.")
    assert [path.read_text() for path in tmp_path.iterdir()] == ["previous"]


def test_worker_crash_exits_3_with_the_location_and_cause(tmp_path, monkeypatch):
    (path := tmp_path / "notes.md").write_text(NOTES)
    run_in_worker = worker_pool.run_in_worker
    monkeypatch.setattr(
        worker_pool, "run_in_worker", lambda function, obligation, **limits: run_in_worker(os._exit, 9, **limits)
    )
    result = run_learnbound(f"check '{path}'")
    assert (result.status, result.stdout) == (3, "")
    assert result.stderr == f"learnbound: {path}, line 2: the worker process exited with status 9\n"


def test_internal_error_exits_3_with_a_traceback(monkeypatch):
    monkeypatch.setattr("learnbound_derivations.parser.sources.load_sources", lambda path: 1 / 0)
    result = run_learnbound("check notes.md")
    assert result.status == 3 and "ZeroDivisionError" in result.stderr


def test_python_takes_a_path_or_text(tmp_path):
    (path := tmp_path / "notes.md").write_text(NOTES)
    for document in (path, str(path), NOTES):
        assert [step.line for step in lb.check(document).flagged] == [4]


def test_huge_number_leaves_only_its_own_step_undecided():
    huge, small = lb.check("$$9^{9^{9^9}} + 1 = 9^{9^{9^9}}$$ $$1 + 1 = 2$$").steps
    assert (huge.verdict, small.verdict) == ("unknown", "proved")


@pytest.mark.parametrize(
    ("arguments", "keywords", "expected_message"),
    [
        (["missing.md"], {}, "no such file"),
        ([3], {}, "not int"),
        ([], {}, "at least one document"),
        ([SQUARE_ROOT_STEP], {"assume": "x +"}, "character"),
        ([SQUARE_ROOT_STEP], {"assume": ["x"]}, "expected a relation"),
        ([SQUARE_ROOT_STEP], {"seconds": 0}, "seconds"),
    ],
)
def test_invalid_input_raises_value_error(arguments, keywords, expected_message):
    with pytest.raises(ValueError, match=expected_message):
        lb.check(*arguments, **keywords)
