"""Mathematics in boxes, tables, pictures, pseudocode and captions. The expected values are model-labelled."""

import json

import pytest

from learnbound_derivations.checker.pipeline.dispatch import compute_result
from learnbound_derivations.checker.pipeline.document_analyzer import DocumentAnalyzer
from learnbound_derivations.parser.documents.scanner import read_documents
from learnbound_derivations.parser.sources import read_text_sources

INCORRECT = "(a+b)^2 = a^2 + 3ab + b^2"  # Replaces ? in the templates below


def get_verdicts(template, file="notes.tex"):
    documents = read_documents([read_text_sources(template.replace("?", INCORRECT), file)])
    analyses = (DocumentAnalyzer(compute_result).analyze_formulas(*document, lambda: None) for document in documents)
    return [step.verdict for steps in analyses for step in steps]


@pytest.mark.parametrize(
    "template",
    [
        r"So \boxed{?}.",
        r"\[ \resizebox{0.9\hsize}{!}{$?$} \]",
        r"\[ \makebox[0pt][l]{$?$} \]",
        r"\[ \textcolor[rgb]{1,0,0}{?} \]",
        r"\[ \tcbhighmath[colback=red]{?} \]",
        r"\begin{tcolorbox}[colback=red, ams align*] ? \end{tcolorbox}",
        r"\begin{tcolorbox}[title={So $?$}] Text \end{tcolorbox}",
        r"\newtcolorbox{x}[1][]{ams equation lower,#1} \begin{x} Text \tcblower ? \end{x}",
        r"\begin{tabular}{l>{$}c<{$}} \hline A & ? \\[2pt] \cline{1-2} \multicolumn{2}{c}{1 = 2} \end{tabular}",
        r"\newcolumntype{C}{>{\(}c<{\)}} \begin{tabularx}{5cm}{*{3}{C}} (a+b)^2 &=& a^2+3ab+b^2 \end{tabularx}",
        r"\begin{tabular}{r@{$\;=\;$}l} $(a+b)^2$ & $a^2+3ab+b^2$ \end{tabular}",
        r"\[ \begin{tabular}{ll} A & $?$ \end{tabular} \]",
        r"\begin{tikzpicture} \draw ($(a)+(b)$) node {$?$}; \end{tikzpicture}",
        r"\[ \begin{tikzpicture} \node {$?$}; \end{tikzpicture} \]",
        r"\begin{lstlisting}[mathescape] return $?$ \end{lstlisting}",
        r"\lstset{mathescape=true} \begin{lstlisting} return $?$ \end{lstlisting}",
        r"\documentclass[answers]{exam} \begin{solution}[1in] $?$ \end{solution}",
        r"\documentclass{exam} \ifpdf\printanswers\fi \begin{solution} $?$ \end{solution}",
        r"\documentclass{beamer} \begin{frame}<0>[label=a] $?$ \end{frame} \againframe{a}",
    ],
)
def test_typeset_formula_is_refuted(template):
    assert get_verdicts(template) == ["refuted"]


@pytest.mark.parametrize(
    "template",
    [
        r"\phantom{$?$}",
        r"\documentclass{exam} \begin{solutionorbox}[1in] $?$ \end{solutionorbox}",
        r"\documentclass{beamer} \begin{frame}<0>[plain] $?$ \end{frame}",
        r"\lstset{mathescape} \begin{lstlisting}[mathescape=false] $?$ \end{lstlisting}",
        r"\begin{tabular}{ll} $0.93$ & $<0.001$ \end{tabular}",
        r"\[ \Pr(X > t) \] \[ \bigcup_{i=1}^n \{X_i > t\} \] \[ \{x : x > 0\} \] $\unknown{X > t}$",
    ],
)
def test_text_without_a_printed_claim_has_no_steps(template):
    assert get_verdicts(template) == []


@pytest.mark.parametrize(
    "template",
    [
        r"\[ \unknown[red]{x}{?} \]",
        r"\[ (? \]",
        r"\[ \left( ? \right) \]",
        r"\[ \underbrace{?}_{\text{key}} \]",
        r"Let $A$ and $B$ be matrices. \begin{tikzpicture} \node {$AB = BA$}; \end{tikzpicture}",
        r"Let $A$ and $B$ be matrices. \begin{tikzpicture} \node {$A(B+B) = 2BA$}; \end{tikzpicture}",
    ],
)
def test_unchecked_relation_is_unreadable(template):
    assert get_verdicts(template) == ["unreadable"]


def test_label_is_not_a_premise():
    picture = r"\begin{tikzpicture} \node {$x = 0$}; \node {$x = 1$}; \end{tikzpicture}"
    assert get_verdicts(picture + r"Expanding, \[ (x+1)^2 = x^2 + 3x + 1 \]") == ["refuted"]


def test_loop_header_is_not_a_premise():
    assert "refuted" not in get_verdicts(r"\For{$i = 1$ \KwTo $n$}{$s = s + i$\;}")


def test_chain_continues_on_the_next_table_row():
    rows = r"$(a+b)^2$ & $=$ & $(a+b)(a+b)$ \\ & $=$ & $a^2+3ab+b^2$"
    assert get_verdicts(rf"\begin{{tabular}}{{rcl}} {rows} \end{{tabular}}") == ["proved", "refuted"]


CAPTION_CELL = {"cell_type": "code", "source": '#| fig-cap: "So $?$"\nprint("$1 + 1 = 3$")'}


@pytest.mark.parametrize(
    ("template", "file"),
    [
        ('```{r a, fig.cap="So $?$", eval=df$a==df$b}\n"$1 + 1 = 3$"\n```', "a.Rmd"),
        ("```{r, fig.cap=c('One', 'So $?$')}\n```", "a.Rmd"),
        ('```{r}\n#| fig-cap: "So $\\\\frac{1}{2} + \\\\frac{1}{3} = \\\\frac{2}{5}$"\n```', "a.qmd"),
        ("```{r}\n#| fig-subcap:\n#|   - One\n#|   - 'So $?$'\n#| eval: !expr df$a == df$b\n```", "a.qmd"),
        ("```{code-block} python\n:caption: So $?$\n'$1 + 1 = 3$'\n```", "a.md"),
        (json.dumps({"cells": [CAPTION_CELL]}), "a.ipynb"),
        (r"\begin{tikzpicture} \node {$?$}; \end{tikzpicture}", "a.Rmd"),
        ("| a | | b |\n|---|---|---|\n| $(a+b)^2$ | $=$ | $a^2+3ab+b^2$ |", "a.md"),
        ("---\nmath:\n  '\\sq': '{#1}^2'\n  \\cc:\n    macro: 3\n---\n$$\\sq{(a+b)} = a^2 + \\cc ab + b^2$$", "a.md"),
        ('---\nmath:\n  "\\\\cc": "\\\\frac{6}{2}"\ntitle: A\n---\n$$(a+b)^2 = a^2 + \\cc ab + b^2$$', "a.md"),
    ],
)
def test_markdown_formula_is_refuted(template, file):
    assert get_verdicts(template, file) == ["refuted"]
