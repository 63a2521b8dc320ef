"""Splits a formula into rows, and removes the environments and braces that only affect layout."""

import re
from collections.abc import Iterable, Iterator, Sequence

from learnbound_derivations.parser.lexer import vocabulary
from learnbound_derivations.parser.lexer.tokens import Token, get_token_text

ROW_BREAK = "\\\\"
COLUMN_SEPARATORS = ("&", r"\quad")
OPERATORS = frozenset(("+", "-", "/", r"\pm", r"\mp", r"\cdot", r"\times"))
INFIX_SIGNS = OPERATORS.union(vocabulary.RELATIONS)


def iterate_bracket_depths(tokens: Iterable[Token]) -> Iterator[tuple[Token, int]]:
    """Yield each of `tokens` with the number of brackets that enclose it."""
    depth = 0
    for token in tokens:
        if depth and token.text in vocabulary.CLOSERS:
            depth -= 1
        yield token, depth
        if token.text in vocabulary.BRACKETS:
            depth += 1


def get_adjacent_text(tokens: Sequence[Token], index: int, direction: int) -> str:
    """Return the text of the nearest token before (`direction` -1) or after (1) `index`, skipping layout tokens."""
    texts = (get_token_text(tokens, index + direction * distance) for distance in range(1, 9))
    return next((text for text in texts if text not in (*COLUMN_SEPARATORS, ROW_BREAK)), "")


def is_next_to_infix_sign(tokens: Sequence[Token], index: int) -> bool:
    """Return whether an operator or a relation sign is adjacent to `tokens[index]`, ignoring layout tokens."""
    return get_adjacent_text(tokens, index, -1) in INFIX_SIGNS or get_adjacent_text(tokens, index, 1) in INFIX_SIGNS


def split_rows(tokens: Sequence[Token]) -> Iterator[list[Token]]:
    """Yield the tokens of each top-level row of the formula `tokens`, without the tokens that only lay it out."""
    tokens = _remove_layout_groups(tokens)
    row: list[Token] = []
    bracket_stack: list[bool] = []  # For each open bracket, whether it or an enclosing one has its own rows
    for index, token in enumerate(tokens):
        is_in_nested_rows = bool(bracket_stack) and bracket_stack[-1]
        is_layout = token.text in (ROW_BREAK, "&") and not is_in_nested_rows
        if is_layout and token.text == ROW_BREAK:
            # If the next row starts with a relation sign, an open bracket is a typing error.
            if not bracket_stack or get_adjacent_text(tokens, index, 1) in vocabulary.RELATIONS:
                yield row
                row, bracket_stack = [], []
        elif not bracket_stack or not (is_layout or (token.text == r"\quad" and is_next_to_infix_sign(tokens, index))):
            row.append(token)
        if token.text in vocabulary.BRACKETS:
            bracket_stack.append(token.text in ("{", r"\begin") or is_in_nested_rows)
        elif token.text in vocabulary.CLOSERS and bracket_stack:
            bracket_stack.pop()
    yield row


def _remove_layout_groups(tokens: Sequence[Token]) -> list[Token]:
    """Return `tokens` without the delimiters of the environments and brace groups that only affect layout."""
    tokens, removed_indices = list(tokens), set()
    if not any(token.text == r"\begin" or token.text in vocabulary.RELATIONS for token in tokens):
        return tokens
    opener_indices: list[int] = []
    relation_groups: set[int] = set()
    texts = [token.text for token in tokens]
    unclosed_brace_count = texts.count(r"\{") - texts.count(r"\}")
    for index, token in enumerate(tokens):
        if token.text == r"\{" and get_token_text(tokens, index + 1) == r"\begin" and unclosed_brace_count > 0:
            removed_indices.add(index)
            tokens[index + 2] = tokens[index + 2]._replace(text="cases")
        elif token.text in ("{", r"\begin"):
            opener_indices.append(index)
        elif token.text in vocabulary.RELATIONS and opener_indices:
            relation_groups.add(opener_indices[-1])
        elif token.text in ("}", r"\end") and opener_indices:
            start = opener_indices.pop()
            outer_start = start - 1 if start - 1 in removed_indices else start
            is_standalone = start in relation_groups and _is_standalone_group(tokens, outer_start)
            first_text = tokens[start + 1].text
            is_continuation = (
                start in relation_groups
                and first_text in INFIX_SIGNS
                and get_token_text(tokens, start - 1) not in ("_", "^")
            )
            if token.text == "}" and (is_standalone or is_continuation):
                removed_indices |= {start, index}
                relation_groups.update(opener_indices[-1:])
            elif token.text == r"\end" and (is_standalone or not re.search("matrix|(?<!eqn)array|cases", first_text)):
                removed_indices |= {start, start + 1, index, index + 1}
    return [token for index, token in enumerate(tokens) if index not in removed_indices]


def _is_standalone_group(tokens: Sequence[Token], start: int) -> bool:
    """Return whether the group at index `start` begins a row, a column or a statement, and so is not an operand."""
    is_first = (
        get_token_text(tokens, start - 1) in ("", *COLUMN_SEPARATORS, ROW_BREAK, ",", *vocabulary.ARROWS)
        or get_token_text(tokens, start - 2) == r"\begin"
    )
    return is_first and get_adjacent_text(tokens, start, -1) not in INFIX_SIGNS
