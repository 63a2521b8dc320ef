"""What is mathematics and what is code in each Markdown dialect. Expected values follow the dialects' manuals."""

import json
import random

import pytest

from checker_helpers import check_text
from learnbound_derivations.parser.documents.scanner import parse_document
from learnbound_derivations.parser.sources import load_sources, read_text_sources

FORMULA = "x + x = 2x"  # Replaces @ in the templates below


def read_steps(template, file="notes.md"):
    return check_text(template.replace("@", FORMULA), str(file))


def get_formula_line(template):
    return template[: template.index("@")].count("\n") + 1


MATH_TEMPLATES = [
    # Dollar signs
    "$ @ $",
    "$a$$@$",
    "So $2 or 3$ and $@$.",
    "$a$$$@$$",
    "$@$2 times",
    "Set $HOME, then $@$.",
    "Set $HOME and $PATH, then $@$.",
    "It costs US$ 5. Expanding gives $@$.",
    "It costs 5$ and $ @ $ holds.",
    "It costs $5 ($@$) or $6.",
    "$5, $@$, $6",
    "It costs $5. Then **$@$**.",
    "价格是$5，所以$@$。",  # noqa: RUF001
    "It costs $5: $$@$$",
    r"It costs \$5, and $@$.",
    "$@$ for $5",
    "| $5 | $6 |\n|---|---|\n| $7 | $@$ |",
    "See https://example.org/?$top=1 for $@$.",
    '<a href="/$x">link</a> $@$',
    "Use `df$x` for $@$.",
    "# Price in $\n$@$",
    r"$a \text{ if $b$ holds}$ and $@$",
    "$a<b$ and $@$ and $c>d$",
    "A lone ` and $@$",
    "An escaped \\[bracket] and $@$",
    "A `<!--` is code.\n\n$@$ -->",
    "$$Total cost$$ where $a^2$ and $$@$$",
    "% of $@$",
    # GitHub
    "> [!NOTE]\n> $$\n> @\n> $$",
    "> ```math\n> @\n> ```",
    "- item\n\n  ```math\n  @\n  ```",
    "```math\n$$@$$\n```",
    "<details>\n<summary>Proof</summary>\n\n$$@$$\n</details>",
    "Text[^1]\n\n[^1]: Note.\n\n    $$@$$",
    # MyST
    "{math}`@`",
    "```{math} @\n```",
    "```{math}\n---\nlabel: a\n---\n@\n```",
    "::::{note}\n:::{math}\n:label: a\n\n@\n:::\n::::",
    "````{prf:theorem}\n```{code-cell}\n$1 = 2$\n```\n$@$\n````",
    "```{admonition} Why $@$\nText\n```",
    "```{raw} latex\n% $1 = 2$\n\\[ @ \\]\n```",
    # MkDocs
    '!!! note "Title"\n\n    Then $@$.',
    "???+ tip\n    Text\n\n\n    $$@$$",
    '=== "A"\n\n    ```py\n    $1 = 2$\n    ```\n=== "B"\n\n    !!! note\n\n        $@$',
    "Term\n:   Meaning\n\n    $@$",
    "`#!math @`",
    # Jekyll and Hugo
    "So {% m %}@{% em %} holds.",
    "{% katex display %}\n@\n{% endkatex %}",
    "{% raw %}\n$$@$$\n{% endraw %}",
    "$${% raw %}@{% endraw %}$$",
    '{% include note.html text="Here $$@$$" %}',
    "{{< katex >}}\nText {{< katex >}}@{{< /katex >}}",
    "{{< katex />}}\n$@$",
    "{{< math >}}\n$$@$$\n{{< /math >}}",
    "{{% notice %}}\n$@$\n{{% /notice %}}",
    '<script type="math/tex; mode=display">@</script>',
    "\\\\(@\\\\)",
]
PANDOC_MATH_TEMPLATES = [
    "::: {.callout-note}\n::: {#thm-a}\n$$@$$ {#eq-a}\n:::\n:::",
    '```{theorem, name="A"}\n$@$\n```',
    "```{=latex}\n\\begin{equation}@\\end{equation}\n```",
    "`$@$`{=latex}",
    "> ```{=latex}\n> \\[\n> @\n> \\]\n> ```",
    "a. First\n\n    $$@$$\n\n(ii) Second",
    "---\ntitle: A\nabstract: |\n\n    We show $@$.\n---",
    "`r df$a` and $@$ and `r df$b`",
]


@pytest.mark.parametrize(
    ("template", "file"),
    [(template, "a.md") for template in MATH_TEMPLATES] + [(template, "a.Rmd") for template in PANDOC_MATH_TEMPLATES],
)
def test_math_is_read_at_its_line(template, file):
    steps = read_steps(template, file)
    assert [(step.line, step.read_as) for step in steps] == [(get_formula_line(template), FORMULA)]


@pytest.mark.parametrize(
    ("template", "file"),
    [
        ("``a ` $@$``", "a.md"),
        ("`a\n$@$`", "a.md"),
        ("````\n```\n$$@$$\n```\n````", "a.md"),
        ("~~~latex\n$$@$$\n~~~", "a.md"),
        ("```mathematica\n$$@$$\n```", "a.md"),
        ("```{.python .numberLines}\n$$@$$\n```", "a.md"),
        (":::{code-block} latex\n$$@$$\n:::", "a.md"),
        ("```{include} missing.md\n:literal:\n```", "a.md"),
        ("(label)=\n# Title\n% $$@$$", "a.md"),
        ('Text\n```{r fig.cap="`r k`"}\n\n"$@$"\n```', "a.Rmd"),
        ("{{{< include missing.qmd >}}}", "a.qmd"),
        ("```{stan}\n$$@$$\n```", "a.Rmd"),
        ("```{{python}}\n$$@$$\n```", "a.qmd"),
        ("!!! note\n\n        a = '$@$'", "a.md"),
        ("<!--\n\n```\n```\n$$@$$\n-->", "a.md"),
        ("[//]: # ($@$)", "a.md"),
        ("<pre>\n\n$$@$$\n</pre>", "a.md"),
        ("{% comment %}\n\n$$@$$\n{% endcomment %}", "a.md"),
        ("{% highlight tex %}\n$$@$$\n{% endhighlight %}", "a.md"),
        ("{{< highlight tex >}}\n$$@$$\n{{< /highlight >}}", "a.md"),
        ("\\begin{verbatim}\n$$@$$\n\\end{verbatim}", "a.Rmd"),
        ("One of !#$%^&*_+-=.", "a.md"),
        ("Run export $FOO=1 now.", "a.md"),
        ("`{{< include missing.qmd >}}`", "a.qmd"),
    ],
)
def test_code_and_comments_are_skipped(template, file):
    assert [step.read_as for step in read_steps(template + "\n\n$$1 + 1 = 2$$", file)] == ["1 + 1 = 2"]


@pytest.mark.parametrize("delimiter", ["$", "$$"])
@pytest.mark.parametrize(
    ("body", "expected"),
    [("2 + 3\n> 4", "2 + 3 > 4"), ("2\n+ 3\n- 1 = 4", "2 + 3 - 1 = 4"), ("2 + 3\n=\n5", "2 + 3 = 5")],
)
def test_block_markers_inside_a_formula_are_mathematics(delimiter, body, expected):
    text = f"Then {delimiter}{body}{delimiter} holds."
    for document in (text, "> " + text.replace("\n", "\n> "), "1. " + text.replace("\n", "\n   ")):
        assert [step.read_as for step in read_steps(document)] == [expected]


def test_blank_line_separates_the_equations_of_a_myst_directive():
    steps = read_steps("```{math}\n1 + 1 = 2\n\n3 + 1 = 4\n```")
    assert [(step.line, step.read_as) for step in steps] == [(2, "1 + 1 = 2"), (4, "3 + 1 = 4")]


@pytest.mark.parametrize(
    ("template", "file", "cause"),
    [
        ("So $@ holds.", "a.md", "'$' is never closed"),
        ("$$@\n\n# Next", "a.md", "'$$' is never closed"),
        ("$$@", "a.md", "'$$' is never closed"),
        ("$$@\n\nHence,", "a.md", "'$$' is never closed"),
        ("$f`(x) = g`(x)$", "a.md", "backtick"),
        ("It costs $$ and more words", "a.md", "'$$' is never closed"),
        ("\\begin{align}@", "a.md", "never closed"),
        ("{% math %}@", "a.md", "never closed"),
        ("Text\n\n    $$@$$", "a.md", "code block"),
        ("$ @ $", "a.qmd", "no space"),
        ("$x + x = 2x `r k`$", "a.Rmd", "computed"),
        ("$$@ {{< var k >}}$$", "a.qmd", "computed"),
        ("```{eval-rst}\n.. math:: @\n```", "a.md", "raw rst block"),
        ("<math><mi>x</mi></math>", "a.md", "<math>"),
        ("{{< include missing.qmd >}}", "a.qmd", "no file missing.qmd"),
        ("```{include} a.md\n:start-line: 3\n```", "a.md", "a part of a.md"),
        ("```{r, child=list.files()}\n```", "a.Rmd", "child document"),
        ("\\input{missing}", "a.md", "missing"),
        (">" * 100 + " $@$", "a.md", "nested"),
    ],
)
def test_unread_math_is_reported_and_later_math_is_read(template, file, cause):
    first, last = read_steps(template + "\n\n$$1 + 1 = 2$$", file)
    assert first.verdict == "unreadable" and cause in first.reason
    assert last.verdict == "proved"


def test_unclosed_fence_before_math_is_reported():
    (step,) = read_steps("Text\n```python\na = 1\n\n$$@$$")
    assert (step.line, step.verdict) == (2, "unreadable")


def test_indented_string_literal_is_not_code():
    assert [step.verdict for step in read_steps("\n    Then\n\n    $@$\n    ", "<text>")] == ["proved"]


@pytest.mark.parametrize(
    ("directive", "included_file"),
    [
        ("{{< include parts/_a.qmd >}}", "book/parts/_a.qmd"),
        ("{{< include /shared/_a.qmd >}}", "shared/_a.qmd"),
        ("```{include} a.md\n```", "book/a.md"),
        (":::{include} ../a.md\n:::", "a.md"),
        ("```{r, child='a.Rmd'}\n```", "book/a.Rmd"),
        ("```{r}\n#| child: a.Rmd\n```", "book/a.Rmd"),
        ('--8<-- "docs/a.md"', "docs/a.md"),
        ("--8<--\na.md\n--8<--", "a.md"),
        ("{!a.md!}", "book/a.md"),
        ("{% include a.md %}", "_includes/a.md"),
        ("{% include_relative a.md %}", "book/a.md"),
        ('{{% include "a.md" %}}', "book/a.md"),
        ("\\input{a}", "book/a.tex"),
    ],
)
def test_included_file_is_read_in_order(tmp_path, monkeypatch, directive, included_file):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "book").mkdir()
    (path := tmp_path / included_file).parent.mkdir(exist_ok=True)
    path.write_text("\n\\newcommand{\\two}{2}\n$$\\two + 2 = 4$$")
    template = f"$$1 + 1 = 2$$\n\n{directive}\n\n$$\\two + 3 = 5$$"
    steps = read_steps(template, "book/main.md")
    assert [step.verdict for step in steps] == ["proved"] * 3
    assert [step.line for step in steps] == [1, 3, template.count("\n") + 1]
    assert path.samefile(steps[1].file)


def test_macros_come_from_the_front_matter(tmp_path):
    (tmp_path / "macros.tex").write_text(r"\newcommand{\two}{2}")
    text = "---\nheader-includes:\n  - \\def\\one{1}\ninclude-in-header: macros.tex\n---\n$$\\one + \\two = 3$$"
    assert [(step.line, step.verdict) for step in read_steps(text, tmp_path / "a.qmd")] == [(6, "proved")]


def test_include_cycle_reads_each_file_once(tmp_path):
    for name, other in ("ab", "ba"):
        (tmp_path / f"{name}.md").write_text(f"{{% include_relative {other}.md %}}\n$$1 + 1 = 2$$")
    formulas, _ = parse_document(load_sources(tmp_path / "a.md"))
    assert [formula.source.file for formula in formulas] == [str(tmp_path / "b.md"), str(tmp_path / "a.md")]


@pytest.mark.parametrize("target", ["../outside.md", "link.md", "data.csv", "x" * 300])
def test_include_reads_only_documents_under_the_directory(tmp_path, monkeypatch, target):
    (directory := tmp_path / "book").mkdir()
    monkeypatch.chdir(directory)
    for path in (tmp_path / "outside.md", directory / "data.csv"):
        path.write_text("$$1 + 1 = 3$$")
    (directory / "link.md").symlink_to(tmp_path / "outside.md")
    (step,) = read_steps(f"{{{{< include {target} >}}}}", "main.qmd")
    assert step.verdict == "unreadable" and "not followed" in step.reason


@pytest.mark.parametrize(
    ("cell_type", "metadata", "source", "expected"),
    [
        ("code", {}, "%%latex\n% $$1 = 2$$\n\\[ @ \\]", ["proved"]),
        ("code", {}, "%%markdown\n`$1 = 2$` $@$", ["proved"]),
        ("code", {}, "%%html\n<p>\n\n    \\(@\\)</p>", ["proved"]),
        ("code", {}, "print('$@$')", []),
        ("raw", {"raw_mimetype": "text/latex"}, "% $$1 = 2$$\n\\[ @ \\]", ["proved"]),
        ("raw", {"format": "text/markdown"}, "$@$", ["proved"]),
        ("raw", {"raw_mimetype": "text/restructuredtext"}, ":math:`@`", ["unreadable"]),
        ("raw", {}, "$$@$$", ["unreadable"]),
        ("raw", {}, "---\ntitle: A\n---", []),
    ],
)
def test_notebook_cell_is_read_in_its_format(cell_type, metadata, source, expected):
    notebook = json.dumps({"cells": [{"cell_type": cell_type, "metadata": metadata, "source": source}]})
    assert [step.verdict for step in read_steps(notebook, "a.ipynb")] == expected


@pytest.mark.parametrize("name", ["a.tex", "a.md"])
def test_latin_1_file_is_read_and_an_undecodable_symbol_is_never_skipped(tmp_path, name):
    text = "Théorème. Expanding,\n\\[ (a+b)^2 = a^2 + 3ab + b^2 \\]\n\\[ x² + x = 2x \\]"
    (path := tmp_path / name).write_bytes(text.encode("latin-1"))
    steps = check_text(load_sources(path)[0].original_text, name)
    assert [(step.line, step.verdict) for step in steps] == [(2, "refuted"), (3, "unreadable")]


def test_masking_preserves_length_on_random_input():
    fragments = [*"$`>\n\n\n {}x=", "$$", "```", "    ", "- ", ":::", "{math}", "{note}", "\\[", "\\]", "<!--", "-->"]
    fragments += ["!!! a", "{% math %}", "{% endmath %}", "\\input{a}", "{=latex}", "---", "\t", "\\text{", "# "]
    rng = random.Random(0)
    for _ in range(1500):
        text = "".join(rng.choices(fragments, k=rng.randrange(30)))
        sources = read_text_sources(text, "a.md")
        assert "".join(source.original_text for source in sources) == text
        assert all(len(source.text) == len(source.original_text) for source in sources)
        assert all(source.text[offset] == "\ufffd" for source in sources for offset in source.errors), text
