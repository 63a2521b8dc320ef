"""Derivations as users write them, and how they print."""

import shutil
import subprocess

import pytest
import sympy as sp

import learnbound as lb
from learnbound.maths import COUNT, INTEGER, POSITIVE, N, eq, exp, expectation, forall, induction, ln, summation
from learnbound_derivations.catalogue.registry import DERIVATION_NAMES
from learnbound_derivations.printing import build_latex_document, format_as_latex

x, y, i = lb.Symbol("x"), lb.Symbol("y"), lb.Symbol("i", INTEGER)
f = lb.Function("f")


def test_step_error_reports_step_number_both_sides_and_residue():
    start = lb.Derivation((x + y) * (x + y), "a square").eq((x + y) ** 2)
    with pytest.raises(lb.StepError) as error_info:
        start.eq(x**2 + y**2)
    assert str(error_info.value) == "step 2 of 'a square' is not proved: (x + y)^2 = x^2 + y^2; residue: 2x y"


def test_each_step_is_checked_with_its_own_relation():
    start = lb.Derivation(x).le(x + 1)
    with pytest.raises(lb.StepError):
        start.eq(x + 2)
    with pytest.raises(lb.StepError, match="cannot be chained"):
        start.ge(x)
    assert str(start.lt(x + 2).eq(2 + x).conclusion) == "x < 2 + x"


def test_text_latex_and_sympy_inputs_can_be_combined():
    a = sp.Symbol("a", positive=True)
    derivation = lb.Derivation(sp.log(a**2)).eq(r"2 \ln a").le("2(a - 1)")
    assert derivation.result == sp.Le(sp.log(a**2), 2 * (a - 1))
    assert derivation.conditions == ()


def test_let_defines_a_function_from_text():
    assert str(lb.Derivation("q(3)", let={"q(t)": "t^2 + 1"}).eq(10).result) == "Eq(10, 10)"


def test_text_is_never_executed(tmp_path):
    with pytest.raises(lb.InputError):
        lb.Derivation(f"__import__('pathlib').Path('{tmp_path}/made').touch()")
    assert not list(tmp_path.iterdir())


def test_cited_step_has_cited_verdict_and_requires_the_premises():
    citation = lb.cite("a made-up bound", f(x) <= x, given=[x > 0])
    derivation = lb.Derivation(f(2)).le(2, by=citation.at({x: 2}))
    assert ([step.verdict for step in derivation.steps], derivation.cites) == (["cited"], ["a made-up bound"])
    with pytest.raises(lb.StepError):
        lb.Derivation(f(-2)).le(-2, by=citation.at({x: -2}))


def test_a_lemma_holds_only_in_the_domain_of_its_symbols():
    u = lb.Symbol("u", POSITIVE)
    lemma = lb.Derivation(u).lt(2 * u)
    with pytest.raises(lb.StepError):
        lb.Derivation(x).lt(2 * x, by=lemma.at({u: x}))


def test_induction_needs_its_base_case():
    def prove_by_induction(claim):
        base = lb.Derivation(claim.args[0].substitute({N: 1})).eq(2)
        step = lb.Derivation(2 ** (N + 1), given=[claim]).ge(claim.args[1].substitute({N: N + 1}))
        return induction(claim, N, base=[base], step=[step])

    assert str(prove_by_induction(2**N >= N + 1).statement) == "2^N >= N + 1"
    with pytest.raises(lb.InputError, match="the base case is not shown"):
        prove_by_induction(2**N >= N + 2)


def test_expectation_of_a_sample_mean():
    D, k = lb.Symbol("D"), lb.Symbol("k", COUNT)
    mean = lb.Derivation(
        expectation(summation(f(i, D), i, 1, N) / N, D), given=[forall(eq(expectation(f(k, D), D), y), k)]
    )
    assert str(mean.eq(y).end) == "y"
    with pytest.raises(lb.StepError):
        mean.eq(y / N)


def test_chained_python_comparison_raises_type_error():
    with pytest.raises(TypeError, match="two statements"):
        lb.Derivation(x, given=[0 < x < 1])


@pytest.mark.parametrize(
    ("term", "expected_text", "expected_latex"),
    [
        (x - y + y - 1, "x - y + y - 1", "x - y + y - 1"),
        (x - (y - 1), "x - (y - 1)", "x - (y - 1)"),
        (x / (y / 2), "x/(y/2)", r"\frac{x}{\frac{y}{2}}"),
        ((-x) ** 2, "(-x)^2", "(-x)^{2}"),
        ((x**2) ** y, "(x^2)^y", r"\left(x^{2}\right)^{y}"),
        (exp(x) ** 2, "exp(x)^2", r"\left(e^{x}\right)^{2}"),
        (x * 2 * 3, "x * 2 * 3", r"x \cdot 2 \cdot 3"),
        (ln(x / 2) * y, "ln(x/2) y", r"\ln\left(\frac{x}{2}\right) y"),
        (summation(f(i) + 1, i, 1, N) * x, "(sum[i = 1..N] (f(i) + 1)) x", r"\left(\sum_{i=1}^{N} (f(i) + 1)\right) x"),
    ],
)
def test_printing_preserves_term_structure(term, expected_text, expected_latex):
    assert (str(term), format_as_latex(term)) == (expected_text, expected_latex)


def test_derivations_render_in_jupyter():
    markdown = lb.derive("vc-epsilon")._repr_markdown_()
    assert markdown.count("$$\n\\begin{aligned}") == markdown.count("\\end{aligned}\n$$") == 2


MARKUP_TEXT = r"100% \input{/etc/hosts} <b>&_#$"


def test_markup_in_text_is_escaped():
    derivation = lb.Derivation(lb.Symbol(MARKUP_TEXT), MARKUP_TEXT, about=MARKUP_TEXT).eq(
        lb.Symbol(MARKUP_TEXT), by=MARKUP_TEXT
    )
    assert r"\input" not in derivation.latex()
    assert "<b>" not in derivation.markdown()


@pytest.mark.skipif(not shutil.which("pdflatex"), reason="needs pdflatex")
def test_every_derivation_compiles_and_fits_the_page(tmp_path):
    custom = lb.Derivation(lb.Symbol(MARKUP_TEXT), MARKUP_TEXT, about=MARKUP_TEXT).eq(
        lb.Symbol(MARKUP_TEXT), by=MARKUP_TEXT
    )
    derivations = [*map(lb.derive, DERIVATION_NAMES), lb.derive("growth-polynomial", d=15), custom]
    (tmp_path / "all.tex").write_text(
        build_latex_document("\n\n".join(derivation.latex() for derivation in derivations))
    )
    process = subprocess.run(["pdflatex", "-halt-on-error", "all.tex"], cwd=tmp_path, capture_output=True, text=True)
    assert process.returncode == 0, process.stdout[-800:]
    assert "Overfull" not in process.stdout


def test_expectations_in_text_name_their_variables():
    derivation = lb.Derivation(r"\mathbb{E}_x[(x - c)^2]").eq("Var_x[x] + (E_x[x] - c)^2")
    assert str(derivation.shown) == "E_x[(x - c)^2] = Var_x[x] + (E_x[x] - c)^2"
    assert lb.Derivation("P_x[|x| >= t]", given="t > 0").le("E_x[x^2]/t^2").steps[0].verdict == "proved"
    for text, expected_message in (
        ("E[x]", "name the random"),
        ("E_X[X_i]", "function of X"),
        ("E_D[y_D]", "function of D"),
    ):
        with pytest.raises(lb.InputError, match=expected_message):
            lb.Derivation(text)


def test_step_error_names_the_unsupported_construct():
    with pytest.raises(lb.StepError, match="N is not known to be whole"):
        lb.Derivation(r"\sum_{i=1}^N i").eq("N(N + 1)/2")


def test_unicode_symbols_in_reasons_become_latex_commands():
    chain = lb.Derivation("x + x").eq("2x", by="as \N{GREEK SMALL LETTER DELTA} \N{LESS-THAN OR EQUAL TO} 1")
    assert r"as \ensuremath{\delta} \ensuremath{\leq} 1" in chain.latex()
