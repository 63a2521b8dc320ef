"""Names of commands, environments and packages that the engine treats specially."""

from learnbound_derivations.parser.lexer import vocabulary
from learnbound_derivations.parser.lexer.vocabulary import build_command_set


def _add_starred(names: str) -> frozenset[str]:
    return frozenset(name + star for name in names.split() for star in ("", "*"))


OUTER_DISPLAYS = _add_starred(
    "equation align alignat xalignat flalign gather multline eqnarray displaymath IEEEeqnarray"
)
DISPLAYS = OUTER_DISPLAYS | _add_starred("math dmath aligned alignedat gathered multlined split")
# A macro body with one of these holds a formula or includes a file.
CONTENT_COMMANDS = build_command_set("[ ( begin input include import subimport subfile") | {"$"}

# Commands that structure the text. A class or package only restyles them, so its definitions are ignored.
STRUCTURE_COMMANDS = build_command_set(
    "part chapter section subsection subsubsection paragraph subparagraph item label ref eqref pageref cite caption "
    "footnote footnotetext thanks title author date emph tag tableofcontents listoffigures listoftables appendix "
    "bibliography bibitem itemize enditemize enumerate endenumerate description enddescription figure endfigure "
    "table endtable tabular endtabular array endarray abstract endabstract proof endproof newtheorem \\"
)
FIXED_COMMANDS = build_command_set(
    "left right begin end par relax fi else document enddocument"
)  # No definition applies.
REUSED_NAMES = build_command_set(
    "split math gather mint Verb import empheq"
)  # Primitives here, but free names in LaTeX
BOOK_COMMANDS = build_command_set("chapter thechapter c@chapter chaptername")  # Defined by the classes book and report
UNDEFINED_COMMANDS = build_command_set("undefined @undefined undef UNDEFINED")
PACKAGE_CONDITIONALS = build_command_set(
    "ifdim ifvmode ifhmode ifinner ifvoid ifhbox ifvbox ifeof ifpdf ifxetex ifluatex"
)

# Commands that LaTeX or amsmath defines and that the engine passes on
KNOWN_COMMANDS = (STRUCTURE_COMMANDS - {r"\chapter"}).union(
    vocabulary.LETTERS,
    vocabulary.SIZE_COMMANDS,
    vocabulary.TEXT_COMMANDS,
    build_command_set(
        "sum prod int lim limsup liminf max min sup inf arg ln log exp sin cos tan sinh cosh tanh det dim deg Pr sqrt "
        "le leq ge geq ne neq in to sim approx cdot cdots ldots dots times infty partial nabla mid quad qquad "
        "mathrm mathit mathsf mathtt operatorname overset underset stackrel underbrace overbrace color textcolor "
        "maketitle newpage clearpage noindent centering hspace vspace bfseries itshape "
        "tiny scriptsize footnotesize small large Large normalsize "
        "textwidth linewidth parbox makebox marginpar newlength setlength pagestyle today LaTeX TeX"
    ),
)

# Commands that take a whole macro as one argument, with the number of their arguments
ARGUMENT_COUNTS = dict.fromkeys(build_command_set("frac dfrac tfrac binom dbinom tbinom"), 2) | dict.fromkeys(
    build_command_set("mathbf boldsymbol mathcal mathbb bar overline hat widehat tilde widetilde vec"), 1
)

# Classes and packages that are taken to define no name that a document tests with \ifdefined or \ifx
TRANSPARENT_PACKAGES = frozenset((
    "article", "report", "book", "minimal", "amsmath", "amssymb", "amsthm", "amsfonts", "mathtools", "bm", "inputenc",
    "fontenc", "lmodern", "geometry", "ifthen", "etoolbox", "xifthen", "xparse", "import", "subfiles", "comment",
    "verbatim", "environ", "physics", "empheq", "microtype", "parskip",
))  # fmt: skip

# What authors mean by the names that they most often define in a file that is not at hand
DEFAULT_NOTATION = {
    "E EE Ex Exp expect Expect": r"\mathbb{E}",
    "Pr PP Prob prob P": r"\mathbb{P}",
    "R RR Reals reals": r"\mathbb{R}",
    "N NN": r"\mathbb{N}",
    "Z ZZ": r"\mathbb{Z}",
    "V VV": r"\mathbb{V}",
    "Trace trace": r"\operatorname{tr}",
    "mb mbf": r"\mathbf",
    **{f"{x}{accent}": rf"\{accent}{{{x}}}" for x in "fgxyXY" for accent in ("bar", "hat")},
    "eps": r"\epsilon",
    "diff": "d",
    "iid": r"\sim",
    "l": r"\left",
    "r": r"\right",
    **{f"c{x} cal{x} {x}cal": rf"\mathcal{{{x}}}" for x in "ADFGHLNRSXYZ"},
    **{f"bb{x} {x}bb": rf"\mathbb{{{x}}}" for x in "EINPRVZ"},
    **{f"b{x}": rf"\mathbf{{{x}}}" for x in "uvwxyzABCHIKMUVWXY"},
    **{f"b{x}": rf"\boldsymbol{{\{x}}}" for x in ("alpha", "beta", "mu", "theta", "Sigma")},
    "half": r"\frac{1}{2}",
}
