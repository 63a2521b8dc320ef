"""Every example in the manual runs, and prints what the manual says.

A `pycon` block is a doctest. In a `console` block, each `$ learnbound` line is run. A block that follows the
comment `<!-- file: NAME -->` is saved under that name first. `...` matches any output.
"""

import contextlib
import doctest
import io
import json
import re
from pathlib import Path

import pytest

from command_line import run_learnbound
from learnbound import listing

ROOT = Path(__file__).parent.parent
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
CODE_BLOCK_PATTERN = re.compile(r"^(?:<!-- file: (\S+) -->\n+)?(`{3,})(\w*)[^\n]*\n(.*?)^\2$", re.MULTILINE | re.DOTALL)
DOCTEST_FLAGS = doctest.ELLIPSIS | doctest.NORMALIZE_WHITESPACE


def check_python_block(block, namespace):
    """Run the pycon `block` as a doctest in `namespace`, and add the names that it defines to `namespace`."""
    test = doctest.DocTestParser().get_doctest(block, namespace, "example", None, 0)
    report = []
    failures, _ = doctest.DocTestRunner(optionflags=DOCTEST_FLAGS).run(test, out=report.append, clear_globs=False)
    assert not failures, "".join(report)
    namespace.update(test.globs)


def check_console_block(block):
    """Run each `$ learnbound` command in `block`, and assert that it prints the lines that follow it."""
    for example in re.split(r"^\$ ", block.replace("\\\n  ", " "), flags=re.MULTILINE)[1:]:
        command, _, expected = example.partition("\n")
        assert command.startswith("learnbound "), "a console block is for learnbound; use a sh block for the rest"
        result = run_learnbound(command.removeprefix("learnbound "))
        output_text = result.stdout + result.stderr
        assert doctest.OutputChecker().check_output(expected, output_text, DOCTEST_FLAGS), f"{command}\n{output_text}"


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_examples_print_the_documented_output(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    namespace = {}
    for file, _, language, block in CODE_BLOCK_PATTERN.findall(page.read_text(encoding="utf-8")):
        assert file or language != "python", "write Python examples as pycon blocks, so that they are run"
        if file:
            Path(file).write_text(block, encoding="utf-8")
        elif language == "pycon":
            check_python_block(block, namespace)
        elif language == "console":
            check_console_block(block)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_relative_link_targets_exist(page):
    prose = CODE_BLOCK_PATTERN.sub("", page.read_text(encoding="utf-8"))
    targets = re.findall(r"\]\((?!https?:)([\w./-]+\.\w+)[)#]", prose)
    assert [target for target in targets if not (page.parent / target).exists()] == []


def test_bounds_page_matches_the_catalogue():
    assert (ROOT / "docs/bounds.md").read_text(encoding="utf-8") == "\n\n".join(listing.generate_bounds_page()) + "\n"


def test_notebook_prints_its_stored_output(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    cells = json.loads((ROOT / "docs/tour.ipynb").read_text(encoding="utf-8"))["cells"]
    namespace = {}
    for cell in (cell for cell in cells if cell["cell_type"] == "code"):
        with contextlib.redirect_stdout(io.StringIO()) as output_text:
            exec("".join(cell["source"]), namespace)
        expected = "".join("".join(output["text"]) for output in cell["outputs"] if output["output_type"] == "stream")
        assert output_text.getvalue() == expected
