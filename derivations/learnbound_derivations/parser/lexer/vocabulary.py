"""Tables of LaTeX commands and Unicode symbols, with the canonical forms that the grammar uses."""

from learnbound_derivations.expressions.functions import NAMED_FUNCTIONS


def build_command_set(names: str) -> frozenset[str]:
    """Return the whitespace-separated `names`, each with a leading backslash."""
    return frozenset("\\" + name for name in names.split())


def build_alias_table(aliases_by_key: dict[str, str]) -> dict[str, str]:
    """Return a mapping from each whitespace-separated alias in `aliases_by_key` to its key."""
    return {alias: key for key, aliases in aliases_by_key.items() for alias in aliases.split()}


GREEK_NAMES = (
    "alpha beta gamma delta epsilon zeta eta theta iota kappa lambda mu nu xi pi rho sigma tau upsilon phi "
    "chi psi omega Gamma Delta Theta Lambda Xi Pi Sigma Upsilon Phi Psi Omega ell"
)
VARIANTS = {r"\varepsilon": r"\epsilon", r"\vartheta": r"\theta", r"\varrho": r"\rho"}  # Often interchanged
LETTERS = build_command_set(GREEK_NAMES + " varphi varsigma varpi varkappa").union(VARIANTS)

SYNONYMS = build_alias_table({
    r"\le": r"\leq \leqslant \leqq ≤ ⩽ ≦ <=", r"\ge": r"\geq \geqslant \geqq ≥ ⩾ ≧ >=",
    r"\ne": r"\neq ≠", "<": r"\lt", ">": r"\gt", "=": "==",
    r"\approx": r"\simeq \cong \approxeq \thickapprox \fallingdotseq ≈ ≃ ≅ ≒",
    ":=": r"\coloneqq \coloneq \triangleq \defeq \eqdef \doteq ≔ ≜ ≝", "=:": r"\eqqcolon ≕", r"\equiv": "≡",
    r"\implies": r"\Rightarrow \Longrightarrow ⇒ ⟹ => ==>", r"\therefore": "∴", r"\because": "∵",
    r"\iff": r"\Leftrightarrow \Longleftrightarrow \leftrightarrow \longleftrightarrow ⇔ ⟺ <=>",
    r"\impliedby": r"\Leftarrow \Longleftarrow ⇐ ⟸",
    r"\to": r"\rightarrow \longrightarrow \mapsto \longmapsto \rarr \uparrow \downarrow → ⟶ ↦ ->",
    r"\gets": r"\leftarrow \longleftarrow ←", r"\sim": r"\thicksim \backsim",
    r"\in": r"\isin ∈", r"\notin": "∉", r"\propto": r"\varpropto ∝", r"\ll": "≪ <<", r"\gg": "≫ >>",
    r"\lesssim": r"\lessapprox ≲", r"\gtrsim": r"\gtrapprox ≳",
    r"\subset": r"\subseteq \subsetneq ⊂ ⊆", r"\supset": r"\supseteq ⊃ ⊇",
    r"\cdot": "* \\ast \\cdotp \\centerdot \\bullet · ⋅ • \N{ASTERISK OPERATOR}",
    r"\times": "\N{MULTIPLICATION SIGN}", "/": r"\div ÷",
    "-": "\N{MINUS SIGN} \N{EN DASH} \N{HYPHEN}", "^": "**",
    r"\pm": "±", "'": "\\prime \N{PRIME} \N{RIGHT SINGLE QUOTATION MARK}",
    r"\dots": r"\ldots \cdots \dotsc \dotsb \dotsm \vdots \ddots \hdots … ⋯ ... ..",
    r"\frac": r"\dfrac \tfrac \cfrac", r"\binom": r"\dbinom \tbinom", r"\sqrt": "√",
    r"\sum": "∑", r"\prod": "∏", r"\int": r"\intop ∫", r"\infty": r"\infin ∞", r"\partial": "∂",
    r"\nabla": r"\triangledown \bigtriangledown ∇", r"\triangle": r"\vartriangle \bigtriangleup △",
    r"\forall": "∀", r"\exists": r"\exist ∃", r"\cup": "\\bigcup \N{UNION} \N{N-ARY UNION}", r"\cap": r"\bigcap ∩ ⋂",
    r"\neg": r"\lnot ¬",
    r"\land": r"\wedge \and \& ∧", r"\lor": "\\vee \\or \N{LOGICAL OR}", r"\setminus": r"\backslash \smallsetminus",
    r"\emptyset": r"\varnothing ∅", r"\top": r"\intercal \T \transpose", r"\circ": "∘",
    "|": r"\vert", r"\|": r"\Vert \parallel \mid\mid ‖ ∥", r"\mid": "\N{DIVIDES}", ":": r"\colon",
    r"\{": r"\lbrace", r"\}": r"\rbrace", "[": r"\lbrack \[ ⟦ \llbracket", "]": r"\rbrack \] ⟧ \rrbracket",
    "(": r"\lparen \lgroup", ")": r"\rparen \rgroup", r"\langle": r"\lang ⟨", r"\rangle": r"\rang ⟩", "_": r"\_",
    r"\lceil": "⌈", r"\rceil": "⌉", r"\lfloor": "⌊", r"\rfloor": "⌋", r"\%": "%", ".": "。",
    r"\quad": r"\qquad \hfill \eqno \leqno", "\\\\": r"\cr \newline",
    r"\epsilon": "ϵ", r"\varepsilon": "ε", r"\vartheta": "ϑ", r"\varphi": "φ",
    r"\varrho": "\N{GREEK RHO SYMBOL}", r"\ell": "\N{SCRIPT SMALL L}",
}) | {"\N{TILDE OPERATOR}": r"\sim"}  # fmt: skip

SPACES = build_command_set(
    ", ; : ! > / enspace thinspace medspace thickspace space displaystyle textstyle scriptstyle limits nolimits"
    " nonumber notag allowbreak displaybreak qed qedhere checkmark small large Large"
    " LARGE huge Huge tiny normalsize footnotesize scriptsize strut mathstrut hline it"
    " boldmath nobreak centering noindent"
) | {"~", "\\ ", "\\\n", "\\\t", "$"}
QED_MARKS = build_command_set("blacksquare square Box")  # End-of-proof marks, unless they are scripts
# Commands that are removed with their argument
IGNORED_COMMANDS = build_command_set(
    "label tag vspace phantom hphantom vphantom color textcolor colorbox ref eqref cref cite footnote"
    " mspace class require tikzmark"
)
# Commands that are replaced by their argument
WRAPPERS = build_command_set(
    "boxed underline smash mathclap mathrlap mathllap lefteqn fbox mathop mathrel mathbin mathord"
)
CANCEL_COMMANDS = build_command_set("cancel bcancel xcancel cancelto")
SIZE_COMMANDS = build_command_set("left right middle") | {
    f"\\{size}{side}" for size in ("big", "Big", "bigg", "Bigg") for side in ("", "l", "r", "m")
}
TEXT_COMMANDS = build_command_set(
    "text textrm textit textbf textsf texttt textsc textnormal textup mbox hbox emph intertext"
)
UPRIGHT_COMMANDS = build_command_set("mathrm operatorname operatornamewithlimits mathit mathsf mathtt mathnormal")
FONTS = build_alias_table({
    "BOLD": r"\mathbf \boldsymbol \bm \pmb \bold \vec \overrightarrow \mathbfit \symbf",
    "SCRIPT": r"\mathcal \mathscr",
    "DOUBLE-STRUCK": r"\mathbb \Bbb \mathbbm \mathds \mathbbold",
    "FRAKTUR": r"\mathfrak",
})  # fmt: skip
FONT_SWITCHES = {r"\rm": r"\mathrm", r"\sf": r"\mathrm", r"\bf": r"\mathbf", r"\cal": r"\mathcal"}
ACCENTS = build_alias_table({
    "bar": r"\bar \overline \overbar \widebar", "hat": r"\hat \widehat", "tilde": r"\tilde \widetilde",
    "under": r"\underline", "dot": r"\dot", "ddot": r"\ddot", "check": r"\check",
})  # fmt: skip

RELATIONS = {
    "=": "eq", "<": "lt", ">": "gt", r"\le": "le", r"\ge": "ge", r"\ne": "ne", r"\approx": "approx",
    ":=": "defines", "=:": "defined", r"\equiv": "equiv",
} | {"\\" + name: name for name in (
    "in", "notin", "ni", "sim", "to", "gets", "propto", "ll", "gg", "subset", "supset", "lesssim", "gtrsim",
    "asymp", "perp", "prec", "succ", "preceq", "succeq", "nleq", "ngeq", "nless", "ngtr", "nsim", "ncong",
    "nsubseteq", "gtrless", "lessgtr",
)}  # fmt: skip
ARROWS = {r"\implies": "implies", r"\therefore": "implies", r"\iff": "iff", r"\impliedby": "impliedby"}
BRACKETS = {
    "(": ")", "[": "]", "{": "}", r"\{": r"\}", r"\lvert": r"\rvert", r"\lVert": r"\rVert",
    r"\langle": r"\rangle", r"\lfloor": r"\rfloor", r"\lceil": r"\rceil", r"\begin": r"\end",
}  # fmt: skip
CLOSERS = frozenset(BRACKETS.values())
SET_OPERATORS = build_command_set("cup cap sqcup setminus oplus bmod mod pmod triangle")  # Lower precedence than +
PRODUCT_OPERATORS = build_command_set("otimes odot circ star")

# Maps a function name to its Term kind. These names are also recognized without a backslash.
FUNCTIONS = {name: function.kind for function in NAMED_FUNCTIONS for name in (function.kind, *function.aliases)}
EXTREMUM_NAMES = frozenset(("max", "min", "sup", "inf", "lim", "limsup", "liminf", "argmax", "argmin", "arg"))
BIG_OPERATORS = build_command_set("bigvee bigwedge bigoplus iint iiint oint nabla")
AVERAGE_WORDS = build_alias_table({
    "expectation": "E 𝔼 𝐄",  # noqa: RUF001
    "variance": "Var var VAR 𝕍",  # noqa: RUF001
    "covariance": "Cov cov",
    "probability": "P Pr Prob ℙ 𝐏",  # noqa: RUF001
})  # fmt: skip
# Functions with no Term kind
OTHER_FUNCTIONS = frozenset(
    ("lg", "arcsin", "arccos", "cot", "sec", "csc", "coth", "det", "dim", "deg", "rank", "tr", "Tr")
)
INDICATORS = frozenset("𝟙𝟏𝕀𝐈")  # noqa: RUF001
# Letter sequences that are one name even in italics
MULTILETTER_NAMES = frozenset(
    ("Var", "var", "Cov", "cov", "Pr", "Prob", "bias", "Bias", "MSE", "RSS", "SSE", "KL", "err", "Err", "dvc",
     "VCdim", "VCD", "VC", "Ein", "Eout", "tr", "Tr", "det", "lg", "rank", "span", "Rad", "LHS", "RHS")
)  # fmt: skip
