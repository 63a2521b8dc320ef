"""Splits a formula into clauses: relation chains, with the arrows and words between them.

Rows, columns and punctuation are layout. Each side of a relation is parsed separately, so a syntax error
affects only that side.
"""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import pairwise

from learnbound_derivations.parser.documents.phrases import Phrase, split_phrases
from learnbound_derivations.parser.documents.rows import INFIX_SIGNS, OPERATORS, iterate_bracket_depths, split_rows
from learnbound_derivations.parser.grammar.formula_parser import parse_tokens
from learnbound_derivations.parser.lexer import vocabulary
from learnbound_derivations.parser.lexer.tokens import ParseError, Token, get_token_text, join_tokens, tokenize
from learnbound_derivations.parser.syntax import NOTHING, Node, make_node
from learnbound_derivations.parser.tex.command_tables import KNOWN_COMMANDS

CONDITION_KEYWORD = re.compile(r"(?i)\b(for|exists|if|when|where|with|given|since|because)\b")
EQUATION_NUMBER = re.compile(r"((\s*\\dots)+ ?| )\( ?\d+(\.\d+)? ?\)$")  # A possible equation number


@dataclass(frozen=True)
class Clause:
    """A chain of `sides` with relation `signs` between them. `sides[0]` is NOTHING if it continues an earlier chain."""

    sides: tuple[Node, ...]
    signs: tuple[Node, ...] = ()
    arrow: str = ""  # The kind of the arrow before the clause
    preceding_text: str = ""  # The prose before the clause
    annotations: tuple[str, ...] = ()  # For each sign, the text above it and after it on its row
    is_secondary: bool = False  # The clause is not the main one of its row.


def build_error_clause(error: ParseError) -> Clause:
    """Return a clause whose two sides are `unreadable` nodes with the message and the offset of `error`."""
    error_node = Node("unreadable", (), str(error), error.offset)
    return Clause((error_node, error_node), (Node("relator", (), "eq", error.offset),), annotations=("",))


def parse_clauses(tokens: Sequence[Token], is_display: bool = False) -> list[Clause]:
    """Return the clauses of the cleaned formula `tokens`, with relation chains joined across rows.

    If `is_display` is set, a row whose only relation is enclosed in brackets gives an unreadable clause.
    """
    phrases: list[Phrase] = []
    main_phrase: Phrase | None = None  # The phrase that a later row can continue
    arrow = pending_text = ""
    for row in split_rows(tokens):
        *row_phrases, trailer = split_phrases(row)
        if row_phrases:
            row_phrases[0].arrow, row_phrases[0].preceding_text = (
                row_phrases[0].arrow or arrow,
                f"{pending_text} {row_phrases[0].preceding_text}".strip(),
            )
        arrow, pending_text = trailer.arrow, "" if row_phrases else trailer.preceding_text
        if row_phrases and main_phrase and _is_continuation(main_phrase, row_phrases[0]):
            main_phrase.append_continuation(row_phrases.pop(0))
        elif row_phrases:
            if main_phrase and not row_phrases[0].relation_indices and not row_phrases[0].preceding_text:
                main_phrase.may_be_incomplete = True
            main_phrase = min(
                row_phrases,
                key=lambda phrase: (not phrase.relation_indices, bool(CONDITION_KEYWORD.search(phrase.preceding_text))),
            )
        for phrase in row_phrases:
            main_phrase = phrase if phrase.arrow else main_phrase
            phrase.is_secondary = phrase is not main_phrase and not phrase.arrow
        if main_phrase and (
            annotation := " ".join(
                [
                    *(_get_annotation_text(phrase) for phrase in row_phrases if phrase.is_secondary),
                    trailer.preceding_text,
                ]
            ).strip()
        ):
            main_phrase.add_annotation(annotation)
        phrases += row_phrases
    return [
        build_error_clause(error) if is_display and (error := _find_enclosed_relation(phrase)) else clause
        for phrase, clause in zip(phrases, _parse_and_distribute(phrases), strict=True)
    ]


def _find_enclosed_relation(phrase: Phrase) -> ParseError | None:
    """Return an error if `phrase` has no top-level relation, but has one that is not the operand of an operator.

    That is one after a bracket that is never closed, in parentheses around the phrase, or in an unknown command.
    """
    if phrase.relation_indices or phrase.is_secondary:
        return None
    groups: list[list[Token]] = []  # Each top-level token; after an opening bracket, the tokens directly inside it
    for token, depth in iterate_bracket_depths(phrase.tokens):
        if not depth and not (groups and token.text in vocabulary.CLOSERS):
            groups.append([token])
        elif depth <= 1:
            groups[-1].append(token)
    first = phrase.tokens[0]
    is_unknown_command = first.text[0] == "\\" and first.text not in KNOWN_COMMANDS.union(vocabulary.BRACKETS)
    is_wrapper = is_unknown_command or first.text in (r"\underbrace", r"\overbrace")
    for index, group in enumerate(groups):
        opener = group[0]
        is_wrapper = is_wrapper and (not index or opener.text in ("{", "["))
        if opener.text == r"\begin" or not any(token.text in vocabulary.RELATIONS for token in group):
            continue
        if not any(token.text in vocabulary.CLOSERS and not depth for token, depth in iterate_bracket_depths(group)):
            return ParseError(f"'{opener.text}' is never closed", opener.offset)
        if (is_wrapper and opener.text == "{") or (len(groups) == 1 and opener.text == "("):
            return ParseError(f"the relation inside '{first.text}' is not read", first.offset)
    return None


def _get_annotation_text(phrase: Phrase) -> str:
    """Return the prose before the secondary `phrase` and, unless it is a relation, the words in it."""
    words = () if phrase.relation_indices else (token.text for token in phrase.tokens if token.is_word)
    return " ".join((phrase.preceding_text, *words))


def _is_continuation(main_phrase: Phrase, first_phrase: Phrase) -> bool:
    """Return whether `first_phrase`, which starts a row, continues `main_phrase` of an earlier row."""
    first_text = first_phrase.tokens[0].text
    if first_phrase.arrow:
        return False
    if main_phrase.tokens[-1].text in INFIX_SIGNS or (first_text in INFIX_SIGNS and first_text != "-"):
        return True
    return first_text == "-" and (
        not first_phrase.relation_indices or (first_phrase.is_indented and not main_phrase.is_indented)
    )


def _parse_and_distribute(phrases: Sequence[Phrase]) -> Iterator[Clause]:
    """Yield the clause of each of `phrases`, with relations distributed over comma-separated lists.

    In "a, b > 0" the relation applies to both names. "i = 1, ..., n" assigns no value to i, and its n is not part of a
    later relation.
    """
    clauses = [_parse_phrase(phrase) for phrase in phrases]
    for index, clause in enumerate(clauses):
        end = index + 1
        while end < min(len(phrases), index + 12) and phrases[end].follows_comma and not clauses[end - 1].signs:
            end += 1
        last_clause = clauses[end - 1]
        ends_range = index > 0 and clauses[index - 1].sides == (Node("dots"),) and not clause.sides[0].args
        if (
            not (clause.signs or ends_range)
            and last_clause.signs
            and _are_independent_names(clause.sides[0], last_clause.sides[0])
        ):
            yield replace(
                last_clause, sides=(clause.sides[0], *last_clause.sides[1:]), preceding_text=clause.preceding_text
            )
        elif (
            clause.signs and phrases[end:] and phrases[end].follows_comma and _is_list_item(clauses[end], phrases[end])
        ):
            yield replace(clause, sides=(*clause.sides[:-1], make_node("list", clause.sides[-1], Node("dots"))))
        else:
            yield clause


def _are_independent_names(first: Node, second: Node) -> bool:
    """Return whether `first` and `second` are names, and `first` does not contain `second` as in "x_i, i = 1"."""
    return first.kind == second.kind == "name" and not first.has_subtree(second)


def _is_list_item(clause: Clause, phrase: Phrase) -> bool:
    """Return whether `clause`, parsed from `phrase`, is a further value of a list such as "i = 1, 2, ..."."""
    is_separated = phrase.preceding_text or phrase.tokens[0].text == "("
    return not clause.signs and not is_separated and clause.sides[0].kind in ("number", "dots", "neg")


def _parse_phrase(phrase: Phrase) -> Clause:
    """Return the clause for `phrase`. For a parenthetical, that is the first relation chain inside the brackets."""
    tokens = phrase.tokens
    if (
        phrase.is_secondary
        and tokens[0].text == "("
        and sum(not depth for _, depth in iterate_bracket_depths(tokens)) == 2
    ):
        inner_clauses = parse_clauses(tokens[1:-1]) if tokens[1].text != "(" else []
        words = " ".join(token.text for token in tokens if token.is_word)
        chains = [clause for clause in inner_clauses if clause.signs]
        return replace(chains[0] if chains else Clause((NOTHING,)), preceding_text=words, is_secondary=True)
    signs = [
        Node("relator", (), vocabulary.RELATIONS[tokens[index].text], tokens[index].offset)
        for index in phrase.relation_indices
    ]
    annotations = [tokens[index].annotation for index in phrase.relation_indices]
    sides = [
        _parse_side(tokens[start + 1 : end]) for start, end in pairwise((-1, *phrase.relation_indices, len(tokens)))
    ]
    if phrase.may_be_incomplete and sides[-1].kind != "unreadable":
        sides[-1] = make_node("either", sides[-1], make_node("unlikely", make_node("add", sides[-1], Node("dots"))))
    return Clause(
        tuple(sides), tuple(signs), phrase.arrow, phrase.preceding_text, tuple(annotations), phrase.is_secondary
    )


def _parse_side(tokens: list[Token]) -> Node:
    """Return the tree of `tokens`, one side of a relation: NOTHING if empty, an `unreadable` node on a parse error.

    A trailing "(3)" can be a factor or an equation number, so it gives an `either` node.
    """
    if not tokens:
        return NOTHING
    if tokens[-1].text in OPERATORS and get_token_text(tokens, len(tokens) - 2) not in (
        "^",
        "_",
    ):  # Continued elsewhere
        tokens = [*tokens, Token(r"\dots", tokens[-1].offset)]
    number_match = EQUATION_NUMBER.search(join_tokens(tokens[-12:]))
    unnumbered = tokens[: -len(tokenize(number_match[0]))] if number_match else []
    try:
        if not number_match or not unnumbered or unnumbered[-1].text in INFIX_SIGNS:
            return parse_tokens(tokens)
        if "dots" in number_match[0]:
            return parse_tokens(unnumbered)
        return make_node("either", parse_tokens(tokens), make_node("unlikely", parse_tokens(unnumbered)))
    except ParseError as error:
        return Node("unreadable", (), str(error), error.offset)
