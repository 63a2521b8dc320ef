"""Derivations as documents: plain text, Markdown and LaTeX."""

from __future__ import annotations

import re
import textwrap
from collections.abc import Iterable, Iterator, Sequence

from learnbound_derivations.expressions.domains import REAL
from learnbound_derivations.expressions.notation import op
from learnbound_derivations.expressions.terms import (
    AVERAGES,
    QUANTIFIERS,
    STATEMENTS,
    Call,
    Function,
    Op,
    Prose,
    Symbol,
    Term,
    get_bound_symbols,
    get_kind,
    is_op,
    split_operands,
)
from learnbound_derivations.kernel.theorems import Citation
from learnbound_derivations.printing import (
    INFIX_SIGNS,
    UNSAFE_IN_TEXT,
    escape_latex_text,
    format_as_latex,
    format_as_text,
    join_prose,
)
from learnbound_derivations.proofs.chain import Chain, Step

PAGE_WIDTH = 100  # In characters
ROW_WIDTH = 88  # Maximum width of a row of mathematics, in characters of plain text
MAX_INLINE_START_WIDTH = 26  # Maximum width of a chain's start that shares a row with the first step


class TextRenderer:
    """Renderer of derivations as plain text. It also defines the document structure for its subclasses."""

    chain_separator = "\n\n"

    def render_document(self, derivation: Chain) -> str:
        """Return the complete document for `derivation`."""
        return "\n\n".join(block for block in self.generate_blocks(derivation) if block)

    def generate_blocks(self, derivation: Chain) -> Iterator[str]:
        """Yield the headings, paragraphs and chains of `derivation` in order, then its citations. Some may be empty."""
        already_printed: set[object] = set()  # Each domain and definition is printed once.
        if derivation.parts[0].own_steps != derivation.own_steps:
            yield self.render_heading("The aim")
            yield self.render_paragraph(("We work towards", derivation.shown, "."))
        for part in derivation.parts:
            if part.title:
                yield self.render_heading(capitalize_first_letter(part.title))
            introduction = self.render_paragraph((*part.about, *describe_context(part, already_printed)))
            if introduction:
                introduction += self.chain_separator
            yield introduction + self.render_chain(part)
            conditions = ((condition,) for condition in part.conditions if not find_existence_requirements(condition))
            yield self.render_paragraph(tuple(build_list_sentence("This holds where", conditions)))
        yield self.render_heading("Taken on trust")
        for citation in derivation.citations:
            yield self.render_paragraph(describe_citation(citation))
        kinds = sorted(
            {kind for step in derivation.steps for c in step.conditions for kind in find_existence_requirements(c)}
        )
        closing = "The rest is proved" if derivation.cites else "Nothing: every step is proved"
        yield self.render_paragraph((closing + "".join(f", where each {kind} exists" for kind in kinds) + ".",))

    def render_prose(self, prose: Prose) -> str:
        """Return `prose` on one line, with its text escaped and its terms as inline mathematics."""
        return join_prose(
            self.escape_text(piece) if isinstance(piece, str) else self.render_inline_math(piece) for piece in prose
        )

    def render_paragraph(self, prose: Prose) -> str:
        # A formula is not broken across lines: its spaces are replaced by NUL during wrapping.
        """Return `prose` as a paragraph, wrapped at `PAGE_WIDTH`."""
        unbreakable = tuple(
            piece if isinstance(piece, str) else format_as_text(piece).replace(" ", "\0") for piece in prose
        )
        lines = textwrap.fill(
            self.render_prose(unbreakable), PAGE_WIDTH, break_long_words=False, break_on_hyphens=False
        )
        return lines.replace("\0", " ")

    def escape_text(self, raw_text: str) -> str:
        """Return `raw_text` escaped for the output format; plain text needs no escaping."""
        return raw_text

    def render_inline_math(self, term: Term) -> str:
        """Return `term` as mathematics inside a sentence."""
        return format_as_text(term)

    def render_heading(self, title: str) -> str:
        """Return `title` as an underlined heading."""
        return f"{title}\n{'-' * len(title)}"

    def render_chain(self, part: Chain) -> str:
        """Return the start and the steps of `part`, one per line, with the reasons in a column where they fit."""
        rows = [
            (f"{INFIX_SIGNS[step.relation][0]:>5} {format_as_text(step.right)}", self.render_reason(step))
            for step in part.own_steps
        ]
        column_width = max((len(row) for row, reason in rows if len(row + reason) < PAGE_WIDTH - 5), default=20)
        lines = [
            f"{row:{column_width}}   [{reason}]"
            if max(len(row), column_width) + len(reason) < PAGE_WIDTH + 15 and len(row) <= column_width
            else f"{row}\n{'':10}[{reason}]"
            for row, reason in rows
        ]
        return "\n".join([f"{'':6}{format_as_text(part.start)}", *lines])

    def render_reason(self, step: Step) -> str:
        """Return the justification that is printed beside `step`."""
        return self.render_prose(build_reason_prose(step))


class LatexRenderer(TextRenderer):
    """Renderer of derivations as LaTeX, for the amsmath package."""

    chain_separator = "\n"

    def render_paragraph(self, prose: Prose) -> str:
        """Return `prose` as a paragraph on one line."""
        return self.render_prose(prose)

    def escape_text(self, raw_text: str) -> str:
        """Return `raw_text` with LaTeX's special characters escaped."""
        return escape_latex_text(raw_text)

    def render_inline_math(self, term: Term) -> str:
        """Return the LaTeX of `term` between dollar signs."""
        return f"${format_as_latex(term)}$"

    def render_heading(self, title: str) -> str:
        """Return `title` as an unnumbered subsection heading."""
        return rf"\subsection*{{{escape_latex_text(title)}}}"

    def render_chain(self, part: Chain) -> str:
        """Return the steps of `part` as an `align*` environment."""
        return "\\begin{align*}\n" + " \\\\\n".join(self.generate_rows(part)) + "\n\\end{align*}"

    def generate_rows(self, part: Chain) -> Iterator[str]:
        """Yield the LaTeX rows of `part`: one per step, and one for the start unless it is a short expression."""
        is_short = (
            part.own_steps
            and len(format_as_text(part.start)) <= MAX_INLINE_START_WIDTH
            and not is_op(part.start, *STATEMENTS)
        )
        left = format_as_latex(part.start) + " " if is_short else ""
        if not is_short:
            prefix = r"&\qquad " if is_op(part.start, *STATEMENTS) else "&"
            yield prefix + r" \\ &\qquad {}".join(split_latex_rows(part.start))
        for step in part.own_steps:
            right = r" \\ &\qquad {}".join(split_latex_rows(step.right))
            yield f"{left}&{INFIX_SIGNS[step.relation][1]} {right} {self.render_reason(step)}"
            left = ""

    def render_reason(self, step: Step) -> str:
        """Return the justification of `step` as an equation tag."""
        # amsmath moves a tag to the next line if the row is too wide.
        return rf"\tag*{{[{self.render_prose(build_reason_prose(step))}]}}"


class MarkdownRenderer(LatexRenderer):
    """Renderer of derivations as Markdown, with LaTeX mathematics for MathJax."""

    chain_separator = "\n\n"

    def escape_text(self, raw_text: str) -> str:
        """Return `raw_text` on one line, with Markdown's special characters escaped."""
        return re.sub(r"([\\`*_\[\]<>#$&|~])", r"\\\1", " ".join(raw_text.split()))

    def render_heading(self, title: str) -> str:
        """Return `title` as a level-3 heading."""
        return f"### {self.escape_text(title)}"

    def render_chain(self, part: Chain) -> str:
        """Return the steps of `part` as an `aligned` environment in a `$$` block."""
        return "$$\n\\begin{aligned}\n" + " \\\\\n".join(self.generate_rows(part)) + "\n\\end{aligned}\n$$"

    def render_reason(self, step: Step) -> str:
        # MathJax prints LaTeX escapes literally inside \text, so the characters that need one are omitted.
        """Return the justification of `step` as an extra column of its row."""
        fragments = (
            rf"\text{{{re.sub(UNSAFE_IN_TEXT, ' ', piece)}}}" if isinstance(piece, str) else format_as_latex(piece)
            for piece in build_reason_prose(step)
        )
        return r"&& " + r"\ ".join(fragments).replace(r"\ \text{,", r"\text{,")


def describe_citation(citation: Citation) -> Prose:
    """Return the name of `citation`, the cited statement with its premises, and its explanation."""
    terms = (citation.statement, *citation.premises)
    symbols = sorted(frozenset().union(*(term.free_symbols for term in terms)), key=str)
    quantifier = list(build_list_sentence("for all", ((symbol,) for symbol in symbols)))
    prose: list[str | Term] = [capitalize_first_letter(citation.name), ":"]
    if symbols:
        prose += [*quantifier[:-1], ","]
    prose.append(citation.statement)
    domains = [describe_domain(value) for value in find_restricted_values(terms).values()]
    prose += list(build_list_sentence(", if", [*((premise,) for premise in citation.premises), *domains])) or ["."]
    if citation.meaning:
        first, *rest = citation.meaning
        prose += [capitalize_first_letter(first) if isinstance(first, str) else first, *rest, "."]
    return tuple(prose)


def build_reason_prose(step: Step) -> Prose:
    """Return the justification of `step`, followed by ", cited" if the step uses a citation directly."""
    cites_directly = any(theorem.cites and not theorem.proofs for theorem in step.theorems)
    return (*step.reason_prose, ", cited") if cites_directly else step.reason_prose


def split_latex_rows(term: Term) -> Iterator[str]:
    """Yield the LaTeX of `term` in rows, splitting a sum that is wider than `ROW_WIDTH` between summands."""
    first, *summands = split_operands(term, "add")
    row, width = format_as_latex(first), len(format_as_text(first))
    for summand in summands:
        if width + len(format_as_text(summand)) > ROW_WIDTH:
            yield row
            row, width = "", 0
        row += format_as_latex(op("add", 0, summand)).removeprefix("0")
        width += len(format_as_text(summand)) + 3
    yield row


def describe_context(part: Chain, already_printed: set[object]) -> Iterator[str | Term]:
    """Yield the prose that states the domains, definitions and assumptions of `part`.

    Domains and definitions in `already_printed` are skipped, and the others are added to that set.
    """
    definitions = [Op("defines", (definition.name, definition.body)) for definition in part.context.definitions]
    defined_names = {definition.name for definition in part.context.definitions}
    terms = (part.start, *(step.right for step in part.own_steps), *definitions, *part.context.assumptions)
    values = {name: value for name, value in find_restricted_values(terms).items() if value not in defined_names}
    yield from build_list_sentence(
        "Here", (describe_domain(value) for name, value in values.items() if name not in already_printed)
    )
    yield from build_list_sentence(
        "Let", ((definition,) for definition in definitions if definition not in already_printed)
    )
    yield from build_list_sentence("Suppose that", ((assumption,) for assumption in part.context.assumptions))
    already_printed.update(values, definitions)


def find_restricted_values(terms: Sequence[Term]) -> dict[Symbol | Function, Symbol | Call]:
    """Return the free symbols, random variables and functions in `terms` whose domain is not the whole real line.

    A symbol maps to itself, and a function to its first call.
    """
    parts = [part for term in terms for part in term.walk()]
    variables = set().union(*(term.free_symbols for term in terms))
    variables.update(
        symbol for part in parts if is_op(part, *AVERAGES, *QUANTIFIERS) for symbol in get_bound_symbols(part)
    )
    values: dict[Symbol | Function, Symbol | Call] = {}
    for part in parts:
        if isinstance(part, Call) or (isinstance(part, Symbol) and part in variables):
            values.setdefault(part.function if isinstance(part, Call) else part, part)
    return {name: value for name, value in values.items() if name.domain != REAL}


def describe_domain(symbol: Symbol | Call) -> Prose:
    """Return prose that states the domain of `symbol`, such as "0 < delta < 1"."""
    declared_domain = symbol.function.domain if isinstance(symbol, Call) else symbol.domain
    low, high, strict = declared_domain.low, declared_domain.high, declared_domain.strict
    if low is not None and high is not None:
        constraint = op("inside" if strict else "between", low, symbol, high)
    elif low is not None:
        constraint = symbol > low if strict else symbol >= low
    elif high is not None:
        constraint = symbol < high if strict else symbol <= high
    else:
        constraint = symbol
    return (constraint, "is whole") if declared_domain.whole else (constraint,)


def find_existence_requirements(condition: Term) -> set[str]:
    """Return which of "derivative", "integral" and "expectation" `condition` requires to be finite."""
    kinds = {get_kind(subterm.args[0]) for subterm in condition.walk() if is_op(subterm, "finite")}
    return {kind if kind in ("derivative", "integral") else "expectation" for kind in kinds}


def capitalize_first_letter(phrase: str) -> str:
    """Return `phrase` with its first letter in upper case, and the rest unchanged."""
    return phrase[:1].upper() + phrase[1:]


def build_list_sentence(opening: str, clauses: Iterable[Prose]) -> Iterator[str | Term]:
    """Yield the prose "`opening` A, B and C." for `clauses`, or nothing if there are none."""
    clause_list = list(clauses)
    for index, clause in enumerate(clause_list):
        if index == 0:
            yield opening
        else:
            yield "and" if index == len(clause_list) - 1 else ","
        yield from clause
    if clause_list:
        yield "."
