"""Notation that is easily misparsed, each case compared with an unambiguous equivalent."""

import pytest

from checker_helpers import check_text
from learnbound_derivations.checker.model.results import FLAGGED
from learnbound_derivations.parser.documents.scanner import parse_document
from learnbound_derivations.parser.sources import read_text_sources
from learnbound_derivations.parser.syntax import make_name


def select_default_interpretation(tree):
    """Return `tree` with each `either` node replaced by its first argument."""
    return (
        select_default_interpretation(tree.args[0])
        if tree.kind == "either"
        else tree.map_args(select_default_interpretation)
    )


def parse_chains(text):
    """Return the sides and signs of each relation in the displayed formula `text`."""
    (formula,), _ = parse_document(read_text_sources(f"$${text}$$", "notes.md"))
    chains = [
        [*map(select_default_interpretation, clause.sides), *clause.signs] for clause in formula.clauses if clause.signs
    ]
    assert chains and not any(part.has_kind("unreadable") for chain in chains for part in chain)
    return chains


def get_verdicts(text):
    return [step.verdict for step in check_text(f"$${text}$$")]


@pytest.mark.parametrize(
    ("text", "explicit_text"),
    [
        (r"\sup_h L(h) - R(h) + 1", r"\sup_h [L(h) - R(h)] + 1"),
        (r"\mathbb E \sup_{h \in H} L(h) - R(h)", r"\mathbb E[\sup_{h \in H} [L(h) - R(h)]]"),
        (r"\sup_h L(h) - \sup_h R(h)", r"(\sup_h L(h)) - (\sup_h R(h))"),
        (r"\max_a Q(a) - Q(a)", r"(\max_a Q(a)) - Q(a)"),
        (r"2\max_{i=1,\dots,n} x_i + n", r"2(\max_{i=1,\dots,n} x_i) + n"),
        (r"\sum_i \sum_j a_i + b_j", r"\sum_i (\sum_j (a_i + b_j))"),
        (r"(\sum_i a_i)" + " + (b)" * 30 + " + a_i", r"(\sum_i a_i)" + " + b" * 30 + " + {a_i}"),
        (r"\sum_{i,j=1}^n a_i b_j", r"\sum_{i=1}^n \sum_{j=1}^n a_i b_j"),
        (r"\Sigma_{i=1}^n a_i", r"\sum_{i=1}^n a_i"),
        (r"\prod_i a_i \prod_j b_j", r"(\prod_i a_i)(\prod_j b_j)"),
        (r"\min_w \quad f(w)", r"\min_w f(w)"),
        (r"\mathop{\arg\max}_w f(w)", r"\operatorname{argmax}_w f(w)"),
        (r"\int_0^1 dx\, x^2", r"\int_0^1 x^2 dx"),
        (r"\int_0^1 \frac{dx}{1+x}", r"\int_0^1 \frac1{1+x} \mathrm{dx}"),
        (r"[x^2]_0^1", r"x^2 \Big|_0^1"),
        (r"E(X - a)(Y - b)", r"E[(X - a)(Y - b)]"),
        (r"\Pr_{S} \left( a > b \right)", r"\Pr_S[a > b]"),
        (r"{2(1-x)}^m", r"2(1-x)^m"),
        (r"a - \color{red}{b + c}", "a - b + c"),
        (r"a{+}b", "a + b"),
        (r"(ax) mod\ 4", r"(ax) \bmod 4"),
        (r"x\ \mathrm{mod}\ 4", r"x \bmod 4"),
        (r"\sum_{i \ge 0} x^i", r"\sum_{i=0}^\infty x^i"),
        (r"\begin{pmatrix} m \\ i \end{pmatrix}", r"\binom mi"),
        (r"\V[\Xbar] + \prob(A) + \mb{x}", r"\mathrm{Var}[\bar X] + P(A) + \mathbf x"),
        (r"g \underbrace{- h + h}_{0} - f \color{red}{+ b}", "g - h + h - f + b"),
        (r"\log{x}^2", r"\log(x^2)"),
        (r"\sum_{i=1}^10 \log_10 i", r"\sum_{i=1}^{10} \log_{10} i"),
        (r"dy/dx + d(x^2)/dx + d/dx\, x^3", r"\frac{dy}{dx} + \frac{d x^2}{dx} + \frac{d}{dx} x^3"),
        (r"L(t) \mid_{t=1}", r"L(t) |_{t=1}"),
        (r"x + a \odot b", r"x + (a \odot b)"),
        (r"2 \operatorname{tr} A B", r"2 \operatorname{tr}(A B)"),
        (r"|u|.|v|", r"|u| \cdot |v|"),
        (r"(a \vee b)", r"a \vee b"),
        (r"\mathbf{Xw} + {\bf a - b}", r"\mathbf X \mathbf w + (\mathbf a - \mathbf b)"),
        (r"x_{k1} + x_{1i}", r"x_{k,1} + x_{1,i}"),
        (r"x^{(i)T} + x^{(i)^\top} + w^{*2}", r"(x^{(i)})^T + (x^{(i)})^\top + (w^*)^2"),
        (r"g^-(x) + f(x*)", r"g^{-}(x) + f(x^*)"),
        (r"g^{\mathcal D}(x) + h^S", r"g^{(\mathcal D)}(x) + h^{(S)}"),
        (r"\theta_*", r"\theta_{*}"),
        (r"y <w, x> + b", r"y \langle w, x \rangle + b"),
        (r"E[X \Big\rvert Y] + \lVert w \lVert", r"E[X \mid Y] + \|w\|"),
        (r"P(A \bigcup B)", r"P(A \cup B)"),
        (r"\triangle x + 1 + \cdot\cdot\cdot", r"\Delta x + 1 + \dots"),
        (r"2x \cdots\cdots (1)", "2x"),
        (r"2x \text{ (in } \mathbb R^2\text{)}", "2x"),
        (r"& \begin{cases} 1 & k = 1 \\ 0 & k = 2 \end{cases}", r"\begin{cases} 1 & k = 1 \\ 0 & k = 2 \end{cases}"),
        (r"\left\{ \begin{array}{ll} \{1\} & k = 1 \end{array} \right.", r"\begin{cases} \{1\} & k = 1 \end{cases}"),
        ("a\n~~~~ \\cdot b\n", r"a \cdot b"),
    ],
)
def test_equivalent_expressions_parse_equally(text, explicit_text):
    assert parse_chains("z = " + text) == parse_chains("z = " + explicit_text)


@pytest.mark.parametrize(
    ("text", "explicit_text"),
    [
        (r"\forall t > 0,\ a &= b \\ &\le c", r"t > 0 \\ a = b \le c"),
        (r"x_i, i = 1, \dots, n", r"i = 1, \dots, n"),
        (r"i = 1, \dots, N, t = 2", r"i = 1, \dots \\ t = 2"),
        (r"w_i \ge 0(i = 1, \dots, n)", r"w_i \ge 0 \\ i = 1, \dots, n"),
        (r"a < b, c > -1", r"a < b \\ c > -1"),
        (r"a > 0 \land b > 0", r"a > 0 \\ b > 0"),
        (r"a = b \ s.t. \ c > 0", r"a = b \\ c > 0"),
        ("a != b", r"a \ne b"),
        ("a << b", r"a \ll b"),
    ],
)
def test_equivalent_relations_parse_equally(text, explicit_text):
    assert parse_chains(text) == parse_chains(explicit_text)


def test_terms_after_a_summation_are_not_nested():
    (_, right, _), *_ = parse_chains(r"z = a - \sum_i x_i + c")
    assert [term.kind for term in right.args] == ["name", "neg", "name"]


@pytest.mark.parametrize(
    "text",
    [
        r"0.\overline{3} = \frac13",
        r"0.1\bar6 = \frac16",
        r"0.\dot14285\dot7 = \frac17",
        r"1/0.\dot{3} = 3",
        r"2\frac32 = 3",
        r"25e-4 = \frac1{400}",
        r"\frac{d(d+1)}{d(d-1)} = \frac{d+1}{d-1}",
        r"\sqrt[3]{x^3} = x",
        r"\sqrt[5]{-32} = -2",
        r"\sqrt[4]{x^4} = |x|",
        r"\sqrt[n]{\delta} = \delta^{1/n}",
    ],
)
def test_true_statement_is_proved(text):
    assert get_verdicts(text) == ["proved"]


@pytest.mark.parametrize(
    "text",
    [
        r"\sqrt[3]{x^3} = |x|",
        r"\sqrt[2k+1]{x} \ge 0",
        r"\epsilon - \varepsilon = 0",
        r"\theta - \vartheta = 0",
        r"\rho - \varrho = 0",
        r"\phi - \varphi = 0",
        "ϵ - ε = 0",
        r"\underline{x} - x = 0",
        r"x^+ - x^\dagger = 0",
        r"\lg x + \lg y = \lg(x + y)",
        r"\frac{\Delta\alpha}{\Delta\beta} = \frac\alpha\beta",
        r"x + a \otimes b = a + x \otimes b",
        r"\mathbb E(X - \mathbb E X)(Y - \mathbb E Y) = 0",
    ],
)
def test_false_statement_is_not_proved(text):
    assert get_verdicts(text) not in ([], ["proved"])


@pytest.mark.parametrize(
    "text",
    [
        r"2\frac12 = 1",
        r"2\frac12 = 2.5",
        r"3\tfrac{11}{12} = \frac{11}{4}",
        "2½ = 1",
        "1.000.000 = 10^6",
        r"2,5 \cdot 2 = 10",
        r"2,5 \cdot 2 = 5",
        r"{2x}^2 = 4x^2",
        r"x - \underbrace{a + b}_{c} = x - a - b",
        r"\frac{d}{dx}[x^2] \cdot x = 2x^2",
        "5e-2 = 0.05",
    ],
)
def test_ambiguous_notation_is_undecided(text):
    (verdict,) = get_verdicts(text)
    assert verdict not in ("proved", *FLAGGED)


def test_letter_variants_are_one_name_unless_a_formula_has_both():
    text = r"Let $\epsilon = 1$. $$2\varepsilon + 1 = 3$$"
    assert check_text(text)[0].verdict == "proved"
    assert check_text(text + r"$$\varepsilon \cdot \epsilon_i = y$$")[0].verdict == "proved"
    assert check_text(text + r"$$\varepsilon \cdot \epsilon = y$$")[0].verdict != "proved"


@pytest.mark.parametrize(
    "text",
    [
        r"\mathbf 1^T \mathbf x = 2\mathbf 1_A",
        r"\Pr(h \text{ is bad}) \le \delta",
        r"w^{<t} + x^{(i)+} + f^{**} = h^\square",
        r"a = \begin{cases} 1 & \text{if $x_{\text{run $k$}} > 0$} \end{cases}",
        r"a = f(.) + g(\cdot; w) + 2\|\cdot\|_2",
        r"a \nleq b",
    ],
)
def test_non_evaluable_notation_is_parsed(text):
    assert len(parse_chains(text)) == 1


def test_copied_command_keeps_its_definition():
    (chain,) = parse_chains(r"\let\old\alpha \def\alpha{2\old} z = \alpha")
    assert chain[1].args[1] == make_name("alpha")


def test_unnamed_environment_affects_only_one_formula():
    *_, last = check_text(r"$$1 = \mathop \begin = }$$ $$1 + 1 = 2$$")
    assert last.verdict == "proved"
