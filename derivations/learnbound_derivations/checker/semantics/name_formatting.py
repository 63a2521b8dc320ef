"""Text and LaTeX templates for names, and for notation that a term cannot express. Document text is always escaped."""

import re
import unicodedata

from learnbound_derivations.parser.names import strip_fonts
from learnbound_derivations.parser.syntax import NOTHING, Node
from learnbound_derivations.parser.translation import flatten_name
from learnbound_derivations.printing import GREEK_LETTER_NAME, escape_latex_text

RELATION_SYMBOLS = {"eq": "=", "lt": "<", "le": "<=", "gt": ">", "ge": ">=", "ne": "!=", "sim": "~", "to": "->"}
OPERATOR_TEMPLATES = {
    "given": "# | #", "norm": "||#||", "abs": "|#|", "transpose": "#^T", "pow": "#^#", "div": "#/#",
    "dots": "...", "nothing": "", "evaluated": "#|_#^#", "derivative": "d #/d #", "indicator": "1{#}",
    "implies": "# ==> #", "iff": "# <=> #", "impliedby": "# <== #",
}  # fmt: skip
AVERAGE_LABELS = {"expectation": "E", "variance": "Var", "covariance": "Cov", "probability": "P"}
FONTS = {"BOLD": "boldsymbol", "SCRIPT": "mathcal", "DOUBLE-STRUCK": "mathbb"}
STRUCTURAL_KINDS = ("chain", "list", "given", "and", "or", "implies", "iff", "impliedby", "nothing", "dots", "set")


def make_operand_template(tree: Node) -> tuple[str, list[Node]]:
    """Return a text template for `tree` with a # for each operand, and the operands. Structural nodes are inlined."""
    template, args = _get_node_template(tree)
    text, *rest = template.split("#")
    operands: list[Node] = []
    for arg, after in zip(args, rest, strict=True):
        inner, inner_operands = make_operand_template(arg) if arg.kind in STRUCTURAL_KINDS else ("#", [arg])
        binds_tightly = after[:1] in ("^", "/", "|") or text[-1:] in ("^", "/") or template.startswith("# #")
        is_compound = arg.kind in ("add", "neg", "operator") or (
            arg.kind in ("mul", "div") and not template.startswith("# #")
        )
        text += (f"({inner})" if binds_tightly and is_compound and after[:2] != "||" else inner) + after
        operands += inner_operands
    return text, operands


def _get_node_template(tree: Node) -> tuple[str, list[Node]]:
    """Return the text template for the root of `tree`, and the child that fills each #."""
    kind, args = tree.kind, list(tree.args)
    placeholders = ", ".join("#" * len(args))
    if kind == "chain":
        signs = (f" {RELATION_SYMBOLS.get(sign.text, sign.text)} #" for sign in args[1::2])
        return "#" + "".join(signs), args[::2]
    if kind in AVERAGE_LABELS:
        if args[1] == NOTHING:
            return AVERAGE_LABELS[kind] + "[#]#", args
        return AVERAGE_LABELS[kind] + "_{#}[#]", args[::-1]
    if kind == "extreme":
        above, below, body = args
        scripts = ("_{#}" if below != NOTHING else "") + ("^{#}" if above != NOTHING else "")
        return f"{tree.text.strip('#') or 'count'}{scripts}(#)", [*(s for s in (below, above) if s != NOTHING), body]
    if kind in ("sum", "product", "integral"):
        return kind + "[#: #..#](#)", [*args[1:], args[0]]
    if kind in ("and", "or", "operator"):
        return f" {tree.text or kind} ".join("#" * len(args)), args
    if kind == "other":
        return tree.text, args
    brackets = {"list": tree.text or "  ", "set": "{}", "inner": "<>"}.get(kind)
    if brackets:
        return (brackets[0] + placeholders + brackets[1]).strip(), args
    return OPERATOR_TEMPLATES.get(kind, f"{tree.text or kind}({placeholders})"), args


def make_name_templates(name: Node, flat: bool, argument_count: int = 0) -> tuple[str, str]:
    """Return text and LaTeX templates for `name`.

    #1, #2, ... stand for its indices (unless `flat` makes them part of the name), then for `argument_count` arguments.
    """
    text = (flatten_name(name) if flat else name.text) + (
        f"({', '.join('#' * argument_count)})" if argument_count else ""
    )
    counter = iter(range(1, len(text) + 1))
    text = re.sub("#", lambda _: f"#{next(counter)}", text)
    return text, convert_template_to_latex(text)


def convert_template_to_latex(text: str) -> str:
    """Return the text template `text` in LaTeX, with its placeholders #1, #2, ... unchanged."""
    text = re.sub(r"\^\(([^()]*)\)", r"^{(\1)}", text)
    tokens = re.findall(r"#\d|[_^](?:\{[^{}]*\}|#\d|[^\W_]+)|[^\W\d_]+|.", text, re.DOTALL)
    return "".join(map(_convert_token_to_latex, tokens))


def _convert_token_to_latex(token: str) -> str:
    """Return the LaTeX for `token`: a script, a placeholder, a symbol, or a word, which is escaped."""
    if len(token) > 1 and token[0] in "_^":
        return f"{token[0]}{{{convert_template_to_latex(token[1:].removeprefix('{').removesuffix('}'))}}}"
    if re.fullmatch(r"#\d|[-+=<>()\[\],;:.!|/*'\dA-Za-z]", token):
        return token
    if accented := re.fullmatch(r"(.+)(bar|hat|tilde|under)", token):
        return rf"\{accented[2].replace('under', 'underline')}{{{_convert_token_to_latex(accented[1])}}}"
    if GREEK_LETTER_NAME.fullmatch(token) or re.fullmatch("ell|var(phi|epsilon|theta|rho|sigma|pi)", token):
        return f"\\{token} "
    font = next((font for font in FONTS if font in unicodedata.name(token[0], "")), "")
    if font and len(token) == 1:
        return rf"\{FONTS[font]}{{{strip_fonts(token)}}}"
    return rf"\text{{{escape_latex_text(token)}}}"
