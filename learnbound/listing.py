"""The catalogue as text for `learnbound list` and, when run as a module, as docs/bounds.md."""

import textwrap
from collections.abc import Iterator

from learnbound_derivations.catalogue.bounds import BOUNDS_BY_NAME
from learnbound_derivations.catalogue.growth import CLASS_FAMILIES, CLASS_GROWTHS, GROWTH_FORMULAS
from learnbound_derivations.catalogue.registry import DERIVATION_NAMES
from learnbound_derivations.catalogue.risks import RISK_BOUNDS, RiskBound
from learnbound_derivations.expressions.notation import op
from learnbound_derivations.expressions.terms import Term
from learnbound_derivations.printing import format_as_latex

RISK_ONLY_BOUNDS = {name: bound for name, bound in RISK_BOUNDS.items() if name not in BOUNDS_BY_NAME}
FAMILY_EXAMPLES = {pattern: build_growth(3) for pattern, build_growth in CLASS_FAMILIES.items()}


def list_catalogue_names() -> dict[str, list[str]]:
    """Return the names of the built-in bounds, growth functions, classes and derivations, by category."""
    return {
        "bounds": [*BOUNDS_BY_NAME, *RISK_ONLY_BOUNDS],
        "risks": list(RISK_BOUNDS),
        "growths": list(GROWTH_FORMULAS),
        "classes": [*CLASS_GROWTHS, *CLASS_FAMILIES],
        "derivations": DERIVATION_NAMES,
    }


def format_catalogue() -> str:
    """Return the output of `learnbound list`: each built-in name with its statement or description."""
    sections = {
        "Bounds": {name: str(bound.statement) for name, bound in BOUNDS_BY_NAME.items()},
        "Further bounds, for risk and compare": {name: bound.theorem for name, bound in RISK_ONLY_BOUNDS.items()},
        "Growth functions, from d": {name: growth.description for name, growth in GROWTH_FORMULAS.items()},
        "Classes": {name: growth.description for name, growth in CLASS_GROWTHS.items()}
        | {pattern: f"as {growth.name}: {growth.description}" for pattern, growth in FAMILY_EXAMPLES.items()},
    }
    lines = []
    for heading, entries in sections.items():
        lines += [heading, *(f"  {name:20} {description}" for name, description in entries.items()), ""]
    derivations = textwrap.indent(textwrap.fill(", ".join(DERIVATION_NAMES), 100, break_on_hyphens=False), "  ")
    return "\n".join([*lines, "Derivations", derivations])


def generate_bounds_page() -> Iterator[str]:
    """Yield the Markdown paragraphs of docs/bounds.md."""
    yield "# The bounds"
    yield "<!-- Generated from the catalogue: python -m learnbound.listing > docs/bounds.md -->"
    yield (
        "Each holds with probability at least $1 - \\delta$ over $N$ independent examples from one distribution.\n"
        "`n` is $N$, `hypotheses` is $M$, and `growth` chooses what stands for $m_{\\mathcal{H}}$."
    )
    yield "## For `epsilon`, `delta` and `sample-size`"
    yield "These are the forms that courses teach. The original papers, whose constants may differ, were not consulted."
    for name, bound in BOUNDS_BY_NAME.items():
        yield f"`{name}`: {bound.theorem}; after {bound.source}."
        yield _format_display_math(bound.statement)
    yield "## For `risk`"
    yield "[`risk`](risk.md) offers the first six, as $E_{\\mathrm{in}} + \\epsilon$, and these; $k$ counts errors."
    for risk in RISK_ONLY_BOUNDS.values():
        yield from _describe_risk_bound(risk)
    yield "## Growth functions"
    growths = (*GROWTH_FORMULAS.values(), *CLASS_GROWTHS.values(), *FAMILY_EXAMPLES.values())
    for growth in growths:
        yield f"`{growth.name}`: {growth.description}."
        yield _format_display_math(growth.formula)


def _describe_risk_bound(bound: RiskBound) -> Iterator[str]:
    """Yield the Markdown paragraphs that state `bound`: its scope, source, formula and implicit equation."""
    loss = "any loss in [0, 1]" if bound.accepts_loss else "the 0-1 loss"
    yield f"`{bound.name}`: {bound.theorem}, under {loss}, for {bound.scope}. Checked against {bound.source}."
    yield f"$$E_{{\\mathrm{{out}}}} \\le {format_as_latex(bound.formula)}$$"
    if bound.inversion:
        relation = "le" if bound.inversion.unknown.domain.whole else "eq"
        yield f"Here {bound.inversion.description}:"
        yield _format_display_math(op(relation, bound.inversion.function, bound.inversion.target))


def _format_display_math(term: Term) -> str:
    """Return `term` as LaTeX between `$$` delimiters."""
    return f"$${format_as_latex(term)}$$"


if __name__ == "__main__":
    print(*generate_bounds_page(), sep="\n\n")
