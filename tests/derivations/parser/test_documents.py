"""Loading documents: included files, notebooks, math delimiters and input limits."""

import json

import pytest

from checker_helpers import check_text
from learnbound_derivations.checker.model.results import CheckResult, Verdict
from learnbound_derivations.errors import InputError
from learnbound_derivations.parser.sources import load_sources

INCORRECT_FORMULA = "$$1 + 1 = 3$$"


def check_file(path):
    return check_text(path.read_text(), str(path))


def test_input_files_and_local_packages_are_loaded(tmp_path):
    (tmp_path / "parts").mkdir()
    (tmp_path / "mine.sty").write_text(r"\newcommand{\twice}[1]{2 #1}")
    (tmp_path / "parts/one.tex").write_text("\n\\[ \\twice{x} = x + x \\] \\input{main}")
    (tmp_path / "main.tex").write_text(r"\documentclass{article}\usepackage{amsmath,mine}\input{parts/one}")
    (step,) = check_file(tmp_path / "main.tex")
    assert (step.file, step.line, step.verdict) == (str(tmp_path / "parts/one.tex"), 2, "proved")


def test_chapter_inherits_macros_from_its_main_file(tmp_path, monkeypatch):
    (tmp_path / "parts").mkdir()
    (chapter := tmp_path / "parts/one.tex").write_text(r"\[ \twice{x} = x + x \]")
    for file, factor, part in (("a.tex", 3, "parts/two"), ("b.tex", 2, "parts/one")):
        preamble = rf"\documentclass{{book}}\newcommand{{\twice}}[1]{{{factor} #1}}"
        (tmp_path / file).write_text(preamble + rf"\begin{{document}} {INCORRECT_FORMULA} \include{{{part}}}")
    monkeypatch.chdir(tmp_path)
    assert [step.verdict for step in check_file(chapter)] == ["proved"]
    monkeypatch.chdir(chapter.parent)  # Now the main file is outside the allowed directories.
    assert [step.verdict for step in check_file(chapter)] != ["proved"]


@pytest.mark.parametrize("target", ["../outside", "../outside.tex", "link", "data.csv"])
def test_input_reads_only_tex_files_under_the_directory(tmp_path, monkeypatch, target):
    (directory := tmp_path / "paper").mkdir()
    monkeypatch.chdir(directory)
    for path in (tmp_path / "outside.tex", directory / "data.csv"):
        path.write_text(INCORRECT_FORMULA)
    (directory / "link.tex").symlink_to(tmp_path / "outside.tex")
    (directory / "main.tex").write_text(rf"\input{{{target}}}")
    (step,) = check_file(directory / "main.tex")
    assert step.verdict == "unreadable" and "was not followed" in step.reason


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (r"\def\a{\a} \[ \a = 1 \]", "still expands"),
        (r"\def\a#1{\a{#1#1}} \[ \a x = 1 \]", "more than 20000"),
        (r"\[ 1 = " + "(" * 300 + "1" + ")" * 300 + r"\]", "nested"),
        (r"\[ 1 = " + r"\sqrt{" * 300 + "1" + "}" * 300 + r"\]", "nested"),
        (r"\[ 1 = " + "x_{" * 300 + "1" + "}" * 300 + r"\]", "nested"),
        (r"\[ 1 = " + r"\ln 2x " * 3 + r"\ln(1+" * 35 + "x" + ")^2" * 35 + r"\]", "nested"),
        (r"\[ 1 = " + "1+" * 11000 + r"1 \]", "more than 20000"),
        (r"\[ 1 = 2", "never closed"),
        (r"\[ 1 = x" + "_1" * 300 + r"\]", "nested"),
        (r"\[ 1 = x" + "/ab" * 60 + r" + \sum_i i \]", "nested"),
        (r"\[ 1 = " + r"\sqrt[3]{" * 35 + "x" + "}" * 35 + r"\]", "nested"),
        (r"\def\a{" * 300, "nested"),
    ],
    ids=lambda value: value[:18],
)
def test_exceeded_limit_affects_only_one_formula(text, cause):
    first, *_, last = check_text(text + "\n\n" + r"\[ 2 = 1 + 1 \]", "paper.tex")
    assert first.verdict == "unreadable" and cause in first.reason
    assert last.verdict == "proved"


def test_notebook_step_has_cell_and_line_numbers():
    cells = [
        {"cell_type": "code", "source": [f"print('{INCORRECT_FORMULA}')"]},
        {"cell_type": "markdown", "source": ["Let $a = 2$.\r\n"]},
        {"cell_type": "markdown", "source": ["Then\n", "$$a^3 + 1 = 9$$"]},
    ]
    (step,) = check_text(json.dumps({"cells": cells}), "lab.ipynb")
    assert (step.cell, step.line, step.verdict) == (3, 2, "proved")


@pytest.mark.parametrize(
    "text",
    [
        "Thus\r\n$$x + x = 2x$$\r\n",
        "Thus\n$$x\u00a0+\u200b x = 2x$$",
        "Thus\n\\\\[ x + x = 2x \\\\]",
        "Thus\n\\(x + x = 2x\\)",
        "Thus\n$`x + x = 2x`$",
        "```math\nx + x = 2x\n```",
        "Thus\n$$x + x = 2x$$ {#eq-double}",
        "Thus\n$x + x ~~ = 2x$, $c ~~ d$",
        "It costs $5, or $6.\n$x + x = 2x$",
    ],
)
def test_math_delimiters_are_recognized(text):
    (step,) = check_text(text)
    assert (step.line, step.read_as) == (2, "x + x = 2x")


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("a.md", b"a\0b\0", "a.md: not UTF-8"),
        ("a.ipynb", b"{", "not a Jupyter"),
        ("a.ipynb", b"[]", "not a Jupyter"),
        ("a.ipynb", b'{"cells": [1]}', "not a Jupyter"),
        ("a.ipynb", b'{"cells": [{"cell_type": "markdown", "source": [1]}]}', "not a Jupyter"),
        ("a.ipynb", b'{"cells": [{"cell_type": "raw", "metadata": {"format": 1}}]}', "not a Jupyter"),
    ],
)
def test_invalid_file_error_names_the_cause(tmp_path, name, content, cause):
    (tmp_path / name).write_bytes(content)
    with pytest.raises(InputError, match=cause):
        load_sources(tmp_path / name)


def test_obligation_size_is_independent_of_document_length():
    sizes = []

    def record_size(obligation):
        sizes.append(
            len(obligation.definitions)
            + len(obligation.facts)
            + len(obligation.previous_statements)
            + len(obligation.chain)
        )
        return CheckResult(Verdict.UNKNOWN, "")

    check_text(
        "".join(f"Let $a_{{{k}}} = x + {k}$, $x > -{k}$. $$x a_{{{k}}} = x + y$$" for k in range(300)),
        checker=record_size,
    )
    assert max(sizes[200:]) <= max(sizes[:100])


def test_long_sequence_of_inline_names_is_parsed():
    *_, last = check_text("$a$  " * 60 + "are names, and $b$ too: $$1 + 1 = 2$$")
    assert last.verdict == "proved"
