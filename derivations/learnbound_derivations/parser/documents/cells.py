"""Joins the parts of a relation that a table spreads over several cells."""

import re
from collections.abc import Iterable
from dataclasses import replace

from learnbound_derivations.parser.lexer import vocabulary
from learnbound_derivations.parser.lexer.tokens import MAX_TOKENS
from learnbound_derivations.parser.tex.output import Math

CELL_SEPARATOR = re.compile(r"\s*[&|]\s*")
EMPTY_FIRST_CELL = re.compile(r"\s*\\\\(?:\[[^\]]*\])?\s*&\s*|\s*\|\s*\n\s*\|\s*\|\s*")


def join_cells(pairs: Iterable[tuple[str, Math]]) -> list[tuple[str, Math]]:
    """Return the (preceding prose, formula) `pairs` with the cells of each relation joined into one formula."""
    result: list[tuple[str, Math]] = []
    is_joined = expects_operand = False  # Of the last formula in `result`
    for prose, math in pairs:
        texts = [vocabulary.SYNONYMS.get(t.text, t.text) for t in math.tokens if t.text not in vocabulary.SPACES]
        is_lone_sign = len(texts) == 1 and texts[0] in vocabulary.RELATIONS
        # A cell such as "< 0.001" is a value of its own.
        is_continuation = expects_operand or is_lone_sign or texts[:1] == ["="]
        is_adjacent = CELL_SEPARATOR.fullmatch(prose) or (is_joined and EMPTY_FIRST_CELL.fullmatch(prose))
        is_joined = bool(result and is_continuation and is_adjacent and _can_join(result[-1][1], math))
        if is_joined:
            first_prose, previous = result.pop()
            prose, math = first_prose, replace(previous, tokens=[*previous.tokens, *math.tokens])
        result.append((prose, math))
        expects_operand = is_lone_sign or texts[-1:] == ["="]
    return result


def _can_join(first: Math, second: Math) -> bool:
    is_inline = not (first.is_display or second.is_display)
    return is_inline and first.source is second.source and len(first.tokens) + len(second.tokens) <= MAX_TOKENS
