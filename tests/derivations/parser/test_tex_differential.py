"""Generated documents, read by the expansion engine and typeset by pdflatex. Both must give the same formulas.

Each formula is a string of digits in parentheses. The prose has neither, so the glyphs in pdflatex's log identify it.
"""

import random
import re
import shutil
import subprocess
from functools import cache
from itertools import count

import pytest

from tex_helpers import expand_file

pytestmark = pytest.mark.skipif(not shutil.which("pdflatex"), reason="pdflatex is not installed")

MACROS = [r"\ma", r"\mb", r"\mc", r"\md"]  # A body uses only earlier macros, so none is recursive.
PREAMBLE = r"""
\pagestyle{empty}\showoutput \hfuzz\maxdimen \hbadness10000 % A warning would list its box a second time.
\def\ma{1}\def\mb{2}\newcommand*\mc{3}\def\md{1}
\newif\ifone \newif\iftwo \let\ifthree\iffalse \newboolean{flag} \newtoggle{switch}
\newcounter{total} \newcount\register
\def\swap#1,#2;{#2#1} \newcommand{\optional}[2][7]{#1#2#1} \newcommand{\discard}[1]{} \newcommand{\identity}[1]{#1}
\NewDocumentCommand{\starred}{s o m}{\IfBooleanTF{#1}{8}{9}\IfValueT{#2}{#2}#3}
\NewDocumentCommand{\scripted}{D<>{5} e{_^}}{#1\IfNoValueF{#2}{#2}\IfNoValueTF{#3}{0}{#3}}
\makeatletter \def\peek{\@ifnextchar[\peek@yes{4}} \def\peek@yes[#1]{#1#1} \makeatother
\newcommand{\define}[2]{\expandafter\def\csname m#1\endcsname{#2}} \newcommand{\load}[1]{\input{#1}}
\newenvironment{scoped}[1]{\def\mb{#1}}{$(\mb)$} \newenvironment{shown}{\begin{equation*}}{\end{equation*}}
\newcommand{\either}[1]{\ifmmode#1\else$(#1)$\fi} \def\open{\begin{displaymath}} \def\close{\end{displaymath}}
"""
# In a template, each <name> is replaced by the result of the method generate_name.
TERMS = r"""
\swap <number>,<macro>;
\swap{<value>},{<value>};
\optional{<value>}
\optional[{<value>}]<macro>
\starred*{<value>}
\starred[<number>]{<value>}
\scripted^{<number>}_{<macro>}
\scripted<<number>>_{<number>}
\peek[<number>]
\peek\relax
\either{<value>}
\ensuremath{<value>}
\arabic{total}
\the\numexpr(\register+<number>)*3/2\relax
\csname mb\endcsname
<condition><value>\else <value>\fi
<selector>{<value>}{<value>}
\ifcase\value{total}<number>\or <value>\or <number>\else <macro>\fi
""".strip().splitlines()
CONDITIONS = r"""
\iftrue
\iffalse
\ifone
\iftwo
\ifthree
\unless\ifone
\ifmmode
\ifx<macro><macro>
\ifx\missing\undefined
\ifdefined\extra
\ifcsname extra\endcsname
\ifnum\value{total}><digit>
\ifnum\register=\value{total}
\ifodd\register
\if<digit><digit>
""".strip().splitlines()
SELECTORS = r"""
\iftoggle{switch}
\nottoggle{switch}
\ifbool{one}
\ifdef{\extra}
\ifcsundef{extra}
\ifstrequal{<digit>}{<digit>}
\ifnumless{\register}{<digit>+1}
\ifboolexpr{togl{switch} or not bool{two}}
\ifthenelse{\boolean{flag}}
\ifthenelse{\equal{\ma}{<digit>}}
\ifthenelse{\boolean{one} \OR \value{total}><digit> \and \not\boolean{flag}}
\ifthenelse{\not\(\isodd{\value{total}} \and \boolean{two}\)}
""".strip().splitlines()
ASSIGNMENTS = r"""
\def\ma{<digit>}
\gdef\mb{<digit>\ma}
\renewcommand*{\mc}{\mb<digit>}
\renewcommand*\md{<digit>}
\edef\md{\ma\noexpand\mb}
\xdef\mc{\ma<digit>}
\let\mc\mb
\global\let\md=\ma
\providecommand{\ma}{0}
\define{a}{<digit>}
\def\extra{}
\let\extra\undefined
\onetrue
\onefalse
\global\twotrue
\twofalse
\setboolean{flag}{true}
\setboolean{flag}{false}
\toggletrue{switch}
\togglefalse{switch}
\stepcounter{total}
\setcounter{total}{<digit>}
\advance\register by <digit>
\global\register=<digit>
\RenewDocumentCommand{\starred}{s O{<digit>} m}{<digit>}
""".strip().splitlines()
FORMULAS = r"""
$(<value>)$
\((<value>)\)
\[(<value>)\]
$$(<value>)$$
$\def\ma{<digit>}(<value>)$
\begin{shown}(<value>)\end{shown}
\begin{gather*}(<value>)\end{gather*}
\open(<value>)\close
\either{<number>}
""".strip().splitlines()
BLOCKS = r"""
{<text>}
\begingroup <text>\endgroup
\begin{scoped}{<digit>}<text>\end{scoped}
<condition><text>\fi
<condition><text>\else <text>\fi
\ifcase\register <text>\or <text>\else <text>\fi
<selector>{<text>}{<text>}
\discard{<text>}
\identity{<text>}
\input{<file>}
\input <file>.tex
\load{<file>}
\InputIfFileExists{<file>}{<assignment>}{<formula>}
\InputIfFileExists{absent}{<formula>}{<formula>}
""".strip().splitlines()
# Text that is valid only at the top level of a file
RAW_TEXTS = [
    "% $(1)$ \\iffalse\n",
    r"\verb|$\iffalse %| ",
    "\\begin{verbatim}\n\\[ \\fi % \n\\end{verbatim}\n",
    r"\let\ifthree\iftrue",
    r"\let\ifthree\ifone",
    "\n\n",
]


class DocumentGenerator:
    def __init__(self, seed, directory):
        self.rng, self.directory, self.depth, self.file_numbers = random.Random(seed), directory, 0, count()

    def fill_template(self, templates):
        self.depth += 1
        text = re.sub(r"<([a-z]+)>", lambda name: getattr(self, f"generate_{name[1]}")(), self.rng.choice(templates))
        self.depth -= 1
        return text + " "

    def generate_digit(self):
        return str(self.rng.randrange(3))

    def generate_number(self):
        return str(self.rng.randrange(100))

    def generate_macro(self):
        return self.rng.choice(MACROS) + " "

    def generate_value(self):
        return self.generate_macro() + (self.fill_template(TERMS) if self.depth < 5 else "")

    def generate_condition(self):
        return self.fill_template(CONDITIONS) + r"\relax "

    def generate_selector(self):
        return self.fill_template(SELECTORS)

    def generate_assignment(self):
        return self.fill_template(ASSIGNMENTS)

    def generate_formula(self):
        return self.fill_template(FORMULAS)

    def generate_text(self):
        kinds = [ASSIGNMENTS, FORMULAS, *([BLOCKS] if self.depth < 3 else [])]
        return "word\n".join(self.fill_template(self.rng.choice(kinds)) for _ in range(3))

    def generate_file(self):
        name = f"part{next(self.file_numbers)}"
        ending = self.rng.choice(["", "\\endinput $(5)$\n$(6)$"])
        (self.directory / f"{name}.tex").write_text(f"{self.generate_text()}{self.rng.choice(RAW_TEXTS)}\n{ending}")
        return name

    def generate_body(self):
        return "".join(f"{self.generate_text()}{self.rng.choice(RAW_TEXTS)}\n\n" for _ in range(40))


@cache
def is_installed(file_name):
    return subprocess.run(["kpsewhich", file_name], capture_output=True).returncode == 0


def typeset_formulas(path):
    command = ["pdflatex", "-draftmode", "-halt-on-error", "-interaction=batchmode", "-no-shell-escape", path.name]
    status = subprocess.run(command, cwd=path.parent, capture_output=True).returncode
    log = path.with_suffix(".log").read_text(errors="replace")
    assert status == 0, log[-1500:]
    glyphs = re.findall(r"(?m)^\.+\\OT1/cm(?:r|ss)/m/n/[\d.]+ ([\d()])$", log)
    return re.findall(r"\((\d*)\)", "".join(glyphs))


def read_formulas(path):
    return [re.sub(r"\D", "", formula) or formula for formula in expand_file(path)]


@pytest.mark.parametrize("seed", range(4))
def test_generated_documents(tmp_path, seed):
    if not is_installed("etoolbox.sty"):
        pytest.skip("etoolbox is not installed")
    body = DocumentGenerator(seed, tmp_path).generate_body()
    (tmp_path / "local.cls").write_text(rf"\LoadClass{{article}}\RequirePackage{{amsmath,ifthen,etoolbox}}{PREAMBLE}")
    (path := tmp_path / "main.tex").write_text(rf"\documentclass{{local}}\begin{{document}}{body}\end{{document}}$(1)$")
    expected = typeset_formulas(path)
    assert len(expected) > 30
    assert read_formulas(path) == expected


def test_inclusion_packages(tmp_path):
    if not all(map(is_installed, ("import.sty", "subfiles.cls", "comment.sty"))):
        pytest.skip("import, subfiles or comment is not installed")
    files = {
        "main.tex": r"""\documentclass[draft]{article}\usepackage[second]{local}\usepackage{import,comment,subfiles}
            \pagestyle{empty}\showoutput\includeonly{kept}\excludecomment{hidden}\includecomment{visible}
            \begin{document}$(\early\option)$ \import{a/}{one} \input{shared} \include{kept} \include{skipped}
            \subfile{a/whole} $(\early)$
\begin{hidden}
$(90)$
\end{hidden}
\begin{visible}
$(91)$
\end{visible}
            \end{document}""",
        "local.sty": r"""\def\early{1}\AtBeginDocument{\def\early{2}}\def\option{0}\AtEndDocument{$(99)$}
            \DeclareOption{first}{\def\option{3}}\DeclareOption{second}{\edef\option{\option4}}
            \DeclareOption{draft}{\edef\option{\option5}}\ProcessOptions""",
        "shared.tex": "$(10)$",
        "kept.tex": "$(11)$",
        "skipped.tex": "$(12)$",
        "a/one.tex": r"$(20)$ \input{shared} \subimport{b/}{two}",
        "a/shared.tex": "$(21)$",
        "a/b/two.tex": r"$(30)$ \input{shared}",
        "a/b/shared.tex": "$(31)$",
        "a/whole.tex": r"""\documentclass[../main]{subfiles}\def\early{7}
            \begin{document}$(4\early)$\def\early{8}\end{document}
            $(41)$""",
    }
    (tmp_path / "a/b").mkdir(parents=True)
    for name, text in files.items():
        (tmp_path / name).write_text(text)
    assert read_formulas(tmp_path / "main.tex") == typeset_formulas(tmp_path / "main.tex")


def test_beamer_overlays(tmp_path):
    if not all(map(is_installed, ("beamer.cls", "pgfcore.sty"))):
        pytest.skip("beamer is not installed")
    formulas = [
        r"\only<1>{1}\only<2->{2}3",
        r"\alt<2>{4}{5}6",
        r"\temporal<2>{7}{8}{9}",
        r"\only<+>{10}\only<+>{11}\only<+->{12}",
        r"\only<1,3>{13}\only<2|handout:0>{14}\uncover<3>{15}",
    ]
    frames = "".join(rf"\begin{{frame}}\[({formula})\]\uncover<3>{{x}}\end{{frame}}" for formula in formulas)
    (path := tmp_path / "main.tex").write_text(
        rf"\documentclass{{beamer}}\showoutput\begin{{document}}{frames}\end{{document}}"
    )
    assert set(read_formulas(path)) == set(typeset_formulas(path))
