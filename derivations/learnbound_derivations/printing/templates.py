"""The precedence of each kind of term, and its templates in plain text and in LaTeX."""

import re
from collections.abc import Sequence

from learnbound_derivations.expressions.functions import NAMED_FUNCTIONS
from learnbound_derivations.expressions.terms import (
    CONNECTIVES,
    QUANTIFIERS,
    RELATIONS,
)

# Precedence levels, lowest first. A subterm is bracketed if its level is below the minimum for its position.
LOGIC, RELATION, SUM, BINDER, PRODUCT, POWER, ATOM = range(7)
PRECEDENCES = {
    **dict.fromkeys((*CONNECTIVES, *QUANTIFIERS), LOGIC),
    **dict.fromkeys((*RELATIONS, "whole", "finite"), RELATION),
    **dict.fromkeys(("add", "neg"), SUM),
    **dict.fromkeys(("sum", "product", "integral", "derivative"), BINDER),
    **dict.fromkeys(("mul", "div"), PRODUCT),
    **dict.fromkeys(("pow", "factorial"), POWER),
}

# Each table maps a kind to its (plain text, LaTeX) forms. In a template, #1, #2, ... are the arguments.
INFIX_SIGNS = {
    "eq": ("=", "="),
    "ne": ("!=", r"\ne"),
    "lt": ("<", "<"),
    "le": ("<=", r"\le"),
    "gt": (">", ">"),
    "ge": (">=", r"\ge"),
    "and": ("and", r"\text{ and }"),
    "or": ("or", r"\text{ or }"),
    "implies": ("==>", r"\implies"),
    "iff": ("<=>", r"\iff"),
}
TEMPLATES = {
    "pi": ("pi", r"\pi"),
    "e": ("e", "e"),
    "infinity": ("inf", r"\infty"),
    **{function.kind: function.templates for function in NAMED_FUNCTIONS if function.templates},
    "indicator": ("1{#1}", r"\mathbf{1}\left\{#1\right\}"),
    "label": ("#1", r"\underbrace{#1}_{#2}"),
    "not": ("not (#1)", r"\neg\left(#1\right)"),
    "whole": ("#1 is whole", r"#1 \in \mathbb{Z}"),
    "finite": ("#1 is finite", r"#1 \text{ is finite}"),
    "defines": ("#1 := #2", "#1 := #2"),
    "inside": ("#1 < #2 < #3", "#1 < #2 < #3"),
    "between": ("#1 <= #2 <= #3", r"#1 \le #2 \le #3"),
    "sum": ("sum[#2 = #3..#4] #1", r"\sum_{#2=#3}^{#4} #1"),
    "product": ("prod[#2 = #3..#4] #1", r"\prod_{#2=#3}^{#4} #1"),
    "integral": ("integral[#2 = #3..#4] #1", r"\int_{#3}^{#4} #1 \, d#2"),
    "derivative": ("d/d#2 #1", r"\frac{\partial}{\partial #2} #1"),
    "derivative at": ("(d/d#2 #1 at #2 = #3)", r"\left.\frac{\partial}{\partial #2} #1\right|_{#2=#3}"),
    "forall": ("#1 for all #2", r"#1 \text{ for all } #2"),
    "almost surely": ("#1 for almost all #2", r"#1 \text{ for almost all } #2"),
    "forall between": ("#1 for all #2 from #3 to #4", r"#1 \text{ for all } #3 \le #2 \le #4"),
}
OPERATORS = {
    "expectation": ("E", r"\mathbb{E}"),
    "variance": ("Var", r"\operatorname{Var}"),
    "probability": ("P", r"\mathbb{P}"),
    "lambert": ("W_{-1}", "W_{-1}"),
    "sign": ("sign", r"\operatorname{sign}"),
}


def fill_template(template: str, args: Sequence[str]) -> str:
    """Return `template` with each unescaped #1, #2, ... replaced by that element of `args`."""
    return re.sub(r"(?<!\\)#(\d)", lambda match: args[int(match[1]) - 1], template)
