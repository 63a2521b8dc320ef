"""What the TeX engine reads. test_tex_differential.py covers decided conditionals, scopes and definitions."""

import pytest

from checker_helpers import check_text
from learnbound_derivations.parser.documents.scanner import read_documents
from learnbound_derivations.parser.sources import load_sources
from learnbound_derivations.parser.tex import files
from tex_helpers import expand_file

CORRECT, INCORRECT = r"\[ (a+b)^2 = a^2 + 2ab + b^2 \]", r"\[ (a+b)^2 = a^2 + 3ab + b^2 \]"


@pytest.fixture(autouse=True)
def working_directory(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def write_files(directory, texts):
    for name, text in texts.items():
        (directory / name).parent.mkdir(parents=True, exist_ok=True)
        (directory / name).write_text(text)
    return directory / next(iter(texts))


def expand_text(directory, text, other_files=()):
    return expand_file(write_files(directory, {"main.tex": r"\documentclass{article}" + text, **dict(other_files)}))


def check_file(path):
    return check_text(path.read_text(), str(path))


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        # Undecided conditions
        (r"\ifpdf $a$ \else $b$ \fi $c$", "a b c"),
        (r"\ifnum\value{page}>1 $a$ \else $b$ \fi", "a b"),
        (r"\ifthenelse{\lengthtest{\textwidth>1cm}}{$a$}{$b$}", "a b"),
        (r"\usepackage{other}\ifdefined\other $a$ \else $b$ \fi", "a b"),
        (r"\usepackage{other}\ifdefined\guard $a$ \else \def\guard{} $b$ \fi", "b"),
        (r"\newif\ifa \ifpdf\atrue\fi \ifa $a$ \else $b$ \fi", "a b"),
        (r"\ifpdf\def\x{}\fi \ifdefined\x $a$ \else $b$ \fi", "a b"),
        (r"\ifpdf\def\x{1}\else\def\x{1}\def\y{2}\fi $\x\y$", "12"),
        (r"\def\x{1}\ifpdf\def\x{2}$\x$\else$\x$\fi", "2 1"),
        (r"\ifpdf\newcommand\x[1]{#1}\else\newcommand\x[1]{}\fi \x{$a$}", "a"),
        (r"\ifpdf\includecomment{x}\else\excludecomment{x}\fi \begin{x}$a$\end{x}", "a"),
        (r"\begin{document}\ifpdf\end{document}\fi\ifpdf\endinput\fi" + "\n$a$", "a"),
        (r"\iffalse \ifpdf \else $a$ \fi \newif\ifb \iff \ifthenelse{}{}{} \fi $b$", "b"),
        (r"\iftrue \ifexternal{$a$}\else $b$\fi \fi", "a b"),
        # Definitions
        (r"\def\x{1}\appto\x{2}\preto\x{3} $\x$", "312"),
        (r"\def\x{ab} $\frac\x2 + y^\x$", r"\frac{ab}2+y^ab"),
        (r"\DeclarePairedDelimiterX\x[2]{(}{)}{#1;#2} $\x*{a}{b}$", r"\left(a;b\right)"),
        (r"\makeatletter\DeclarePairedDelimiter\x()\let\y\x\def\x{\@ifstar\y{\y*}} $\x{a}$", r"\left(a\right)"),
        (r"\def\x{\mathpalette\y\relax}\def\sqrt{\mathpalette\y} $\x\sqrt2$", r"\x\sqrt2"),
        (r"\newcommand\x[1][]{\if\relax\detokenize{#1}\relax a\else b\fi} $\x\x[1]$", "ab"),
        (r"\NewEnviron{x}{\[\BODY+1\]} \begin{x}a\end{x}", "a+1"),
        (r"\NewDocumentEnvironment{x}{m}{\[}{#1\]} \begin{x}{b}a\end{x}", "ab"),
        (r"\newenvironment{x}{\align}{\endalign} \begin{x}a\end{x}", r"\begin{align}a\end{align}"),
        (r"\def\x{1}\AtBeginEnvironment{quote}{\def\x{2}} \begin{quote}$\x$\end{quote} $\x$", "2 1"),
        (r"\foreach \x in {1,3,...,5} {$\x$} \foreach \x in {a, b} {$\x$}", "1 3 5 a b"),
        (r"\newcount\x \loop\ifnum\x<2 \advance\x1 $\the\x$\repeat", "1 2"),
        # Verbatim text and pictures
        (r"\verb*+%+ $a$ \lstinline[x=y]{$b$} \mintinline{tex}|$c$| \url{%} \href{%}{$d$}", "a d"),
        (r"\MakeShortVerb{\|} |$a$| $|b|$", "|b|"),
        (r"\lstnewenvironment{x}{}{} \begin{x} $a$ % \end{x} $b$", "b"),
        (r"\newenvironment{x}{\comment}{\endcomment} \begin{x}$a$\end{x} $b$", "b"),
        (r"\begin{quote}\comment{$a$}\end{quote}", "a"),
        (r"\begin{tikzpicture}\draw ($(a)$) node{\[b\]};\end{tikzpicture} $c$", "b c"),
        (r"\[ a \intertext{$b$} \]", r"a\intertext{$b$} b"),
        # Packages
        (
            r"\usepackage{physics} $\dv[2]{f}{x}$ $\pdv{x}(y)$",
            r"\frac{d^{2}f}{dx^{2}} \frac{\partial}{\partialx}(y)",
        ),
        (r"\usepackage{physics} $\qty\big(a)\qty{b}\sin[2](x)\vb*{v}$", r"(a)\{b\}\sin^{2}(x)\mathbf{v}"),
        (
            r"\begin{empheq}[left={f=\empheqlbrace}]{align}1&a\end{empheq}",
            r"\begin{equation}f=\begin{cases}1&a\end{cases}\end{equation}",
        ),
        (r"$\IEEEeqnarraymulticol{3}{l}{a}\IEEEyesnumber*\MoveEqLeft[2]$", "a"),
        (r"$a\only<2->{b}\only<3->{c}\color<2>{red}$", r"abc\color{red}"),
        (r"\newcommand<>{\x}[1]{\only#2{#1}} $\x<1>{a}\x{b}<2>$", "a b"),
    ],
)
def test_formulas_that_are_read(tmp_path, text, expected):
    assert expand_text(tmp_path, text) == expected.split()


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (r"\ifpdf\def\x{2}\else\def\x{3}\fi $\x$", r"the definition of \x depends on the condition \ifpdf"),
        (r"\ifpdf\def\alpha{2}\fi $\alpha$", r"the definition of \alpha depends"),
        (r"\ifpdf\def\x{2}\else\def\x{3}\fi \edef\y{\x} $\y$", r"the definition of \y depends"),
        (r"\only<1>{\gdef\x{2}}\only<2>{\gdef\x{3}} $\x$", r"the definition of \x depends"),
        (r"\def\x{1}\IfStrEq{a}{b}{\def\x{2}}{} $\x$", r"the definition of \x depends"),
        (r"\def\x{1}\patchcmd\x{1}{2}{}{} $\x$", "the effect of a patch"),
        (r"$\ifpdf a\else b\fi$", "cannot be decided"),
        (r"\NewDocumentCommand\x{>{\SplitList{,}}m}{} $\x{a}$", "not supported"),
        (r"\input{absent}", "there is no TeX file absent.tex"),
        (r"\import{absent/}{one}", "there is no directory absent/"),
        (r"\usepackage{../macros}", "outside"),
        (r"\begin{quote}\[ a \end{quote}", "never closed"),
        ("$a\n\n", "never closed"),
        (r"\catcode`\!=14 ", "not followed"),
        (r"\def\x{\x\x}\x", "still expands"),
        (r"\def\x#1{#1#1}\x\x", "still expands"),
        (r"\def\x#1{\x{#1y}}\x{}", "still expands"),
        (r"\def\x{\csname\x}\x", "nested too deeply"),
        (r"\ifpdf" * 41, "nested more than 40 deep"),
        (r"\loop\ifdim\textwidth>1pt\repeat", "still expands"),
    ],
)
def test_unreadable_input_is_reported_and_reading_continues(tmp_path, text, cause):
    first, last = expand_text(tmp_path, text + " $z$")
    assert first.startswith("unreadable") and cause in first
    assert last == "z"


@pytest.mark.parametrize("text", [r"\iffalse", r"\def\x{ab}" + r"\edef\x{\x\x\x\x\x\x\x\x}" * 30], ids=["open", "huge"])
def test_an_unread_remainder_is_reported(tmp_path, monkeypatch, text):
    monkeypatch.setattr("learnbound_derivations.parser.tex.stream.BASE_TOKEN_BUDGET", 10_000)
    first, last = expand_text(tmp_path, f"$a$ {text} $z$")
    assert first == "a" and "is not read" in last


def test_a_class_cannot_hide_the_text(tmp_path):
    local_class = r"""\def\section#1{\@startsection{}}\def\equation{$$\@eqnnum}\def\small{\@setfontsize\small}
        \begingroup\makeatother\endgroup\def\@stored{}\def\summary#1{\gdef\@stored{#1}}\def\maketitle{\@stored}"""
    text = r"\documentclass{local}\summary{$a$}\maketitle\small\section{$b$}\begin{equation}c\end{equation}"
    path = write_files(tmp_path, {"main.tex": text, "local.cls": local_class})
    assert expand_file(path) == ["a", "b", r"\begin{equation}c\end{equation}"]


def test_a_file_is_read_again_but_equal_formulas_are_reported_once(tmp_path):
    text = r"\def\x{1}\input{part}\def\x{2}\input{part}"
    assert expand_text(tmp_path, text, {"part.tex": r"$\x$ $a$"}) == ["1", "a", "2"]


@pytest.mark.parametrize(
    "texts",
    [
        {"main.tex": r"\documentclass{article}\import{chapters/}{one}", "chapters/one.tex": "Expanding," + CORRECT},
        {
            "main.tex": r"\documentclass{thesis}\begin{document}Expanding, \[ \sq{a+b} = a^2 + 2ab + b^2 \]",
            "thesis.cls": r"\newcommand{\sq}[1]{(#1)^2}",
        },
    ],
    ids=["import", "class-file-macro"],
)
def test_steps_that_depend_on_other_files(tmp_path, texts):
    assert [step.verdict for step in check_file(write_files(tmp_path, texts))] == ["proved"]


def test_a_stored_environment_body_keeps_its_lines():
    (step,) = check_text(f"\\NewEnviron{{x}}{{\\BODY}}\n\\begin{{x}}\nExpanding,\n{INCORRECT}\n\\end{{x}}", "notes.tex")
    assert (step.line, step.verdict) == (4, "refuted")


def test_markdown_definitions_are_global():
    text = r"""$$\begin{align}\def\x{2}\end{align}$$ \newcommand{\be}{\begin{equation}}\newcommand{\ee}{\end{equation}}
Use \def here. \be 1 + 1 = \x \ee"""
    assert [step.verdict for step in check_text(text)] == ["proved"]


@pytest.mark.parametrize(
    "names", [("main", "part"), ("part", "main"), ("main", "main"), ("inner", "part"), ("part", "inner", "part")]
)
def test_a_file_named_twice_is_read_once(tmp_path, names):
    texts = {"main.tex": r"\documentclass{book}\input{part}", "part.tex": r"\input{inner}", "inner.tex": CORRECT}
    write_files(tmp_path, texts)
    documents = read_documents([load_sources(tmp_path / f"{name}.tex") for name in names])
    assert [len(formulas) for formulas, _ in documents] == [1]


def test_a_named_file_that_the_main_file_skips_is_read(tmp_path):
    write_files(tmp_path, {"main.tex": r"\documentclass{book}\includeonly{}\include{part}", "part.tex": CORRECT})
    documents = read_documents([load_sources(tmp_path / "main.tex"), load_sources(tmp_path / "part.tex")])
    assert [len(formulas) for formulas, _ in documents] == [0, 1]


def test_fragments_share_one_scan_of_their_directory(tmp_path, monkeypatch):
    fragments = {f"part{index}.tex": "$a$" for index in range(30)}
    write_files(tmp_path, fragments)
    loaded_paths = []
    monkeypatch.setattr(files, "load_sources", lambda path: loaded_paths.append(path) or load_sources(path))
    assert len(read_documents([load_sources(tmp_path / name) for name in fragments])) == 30
    assert len(loaded_paths) == 30
