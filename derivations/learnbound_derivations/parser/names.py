"""Builds names with scripts and accents, and maps the aliases of standard names to one canonical form."""

import re
import unicodedata

from learnbound_derivations.parser.lexer.vocabulary import LETTERS
from learnbound_derivations.parser.syntax import NOTHING, Node, get_operands, make_name

VC_DIMENSION, GROWTH_FUNCTION_NAME = "d_VC", "m_H"
GROWTH_FUNCTION_NAMES = (GROWTH_FUNCTION_NAME, "m_F", "m_C", "m_G")
STANDARD_NAMES = (VC_DIMENSION, *GROWTH_FUNCTION_NAMES, "E_in", "E_out")
LABEL_WORDS = ("min", "max", "out", "opt", "train", "test", "val", "true", "emp", "avg", "mean", "init", "old", "new")


def strip_fonts(text: str) -> str:
    """Return `text` with each styled letter, such as a bold x, replaced by its plain letter."""
    return unicodedata.normalize("NFKC", text)


def is_bold(text: str) -> bool:
    """Return whether the first character of `text` is bold."""
    return "BOLD" in unicodedata.name(text[0], "")


def is_calligraphic(text: str) -> bool:
    """Return whether `text` is a single calligraphic capital letter."""
    return len(text) == 1 and "SCRIPT CAPITAL" in unicodedata.name(text, "")


def add_accent(base: Node, accent: str) -> Node:
    """Return the name `base` with `accent`, such as "hat", appended to its stem."""
    return Node("name", base.args, base.stem + accent + base.text[len(base.stem) :], base.offset)


def add_mark(base: Node, mark: str) -> Node:
    """Return the name `base` with `mark`, a prime or a star, before its subscript, whatever the source order."""
    head, underscore, scripts = base.text.partition("_")
    return Node("name", base.args, head + mark + underscore + scripts, base.offset)


def add_script(base: Node, sign: str, script: Node) -> Node:
    """Return the name `base` with `script` as its subscript (`sign` "_") or superscript ("^").

    A script that is a word becomes part of the name; any other is an index.
    """
    indices: tuple[Node, ...] = ()
    if not (template := get_script_label(script)):
        indices = get_operands(script, "list")
        if script.kind == "mul" and all(factor.kind in ("name", "number") for factor in script.args):
            is_multiple = script.args[0].kind == "number" and script.args[0].text not in ("0", "1")  # x_{2i}
            indices = indices if is_multiple else script.args
        template = "#" if len(indices) == 1 else "{" + ",".join("#" * len(indices)) + "}"
    if sign == "^":
        return Node("name", (*base.args, *indices), f"{base.text}^({template})", base.offset)
    head, caret, superscript = base.text.partition("^(")
    return canonicalize_name(
        Node("name", (*indices, *base.args), f"{head}_{template}{caret}{superscript}", base.offset)
    )


def get_script_label(script: Node) -> str:
    """Return the word that `script` forms, such as "out" in E_out, or "" if `script` is an index."""
    if script.kind == "extreme" and set(script.args) == {NOTHING}:  # x_{\min}
        return script.text
    factors = get_operands(script, "mul")
    if not all(factor.kind == "name" and not factor.args for factor in factors):
        return ""
    word = strip_fonts("".join(factor.text for factor in factors))
    if len(factors) == 1:
        return word if script.text.isascii() and len(word) > 1 and not is_letter(word) else ""
    if not all(len(factor.text) == 1 for factor in factors):
        return ""
    return "" if re.fullmatch("[i-nt]{2,3}", word) and word not in ("in", "min", "lin") else word


def find_indices(name: str) -> frozenset[str]:
    """Return each name that the scripts of `name` may hold as an index. Of x_in those are i, n and in."""
    words = [] if name in STANDARD_NAMES else re.findall(r"[^\W_]+", name)[1:]
    labels = [word for word in words if word.lower() not in LABEL_WORDS and not is_letter(word)]
    return frozenset(words).union(*labels)


def is_letter(word: str) -> bool:
    """Return whether `word` is one letter, Latin or Greek, apart from its accents, marks and scripts."""
    stem = re.split(r"bar|hat|tilde|under|['*_^]", word)[0]
    return len(stem) == 1 or "\\" + stem in LETTERS


def canonicalize_name(name_node: Node) -> Node:
    """Return the canonical name if `name_node` is an alias of d_VC, m_H, E_in or the like; otherwise `name_node`."""
    indices = "".join(arg.text or "?" for arg in name_node.args)
    text = strip_fonts(name_node.text.replace("#", indices, 1))
    if re.fullmatch(r"(?i)d_?vc|vc-?dim|vcd", text):
        return make_name(VC_DIMENSION)
    if re.fullmatch(r"(m|Pi|tau|S|s|Delta)_[HFC]|Pi_G|m_h", text):
        return make_name("m_" + text[-1].upper())
    if error_match := re.fullmatch(r"E_?((?i:in|out))", text):
        return make_name("E_" + error_match[1].lower())
    return name_node
