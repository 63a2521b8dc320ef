"""Splits a row into phrases, at punctuation, column separators, arrows and prose."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field

from learnbound_derivations.parser.documents.rows import (
    COLUMN_SEPARATORS,
    INFIX_SIGNS,
    is_next_to_infix_sign,
    iterate_bracket_depths,
)
from learnbound_derivations.parser.lexer import vocabulary
from learnbound_derivations.parser.lexer.tokens import Token, get_brace_depth_change, get_token_text, join_tokens

PUNCTUATION = (",", ";", ".", ":", "?", r"\forall", r"\exists", r"\because")
CONNECTIVES = (r"\land", r"\lor")
SYMBOL_WORDS = {r"\forall": "for all", r"\exists": "exists", r"\because": "because", r"\lor": "or"}
CONJUNCTION = re.compile(
    r"(?i)(if|iff|for|and|or|so|then|thus|hence|where|with|when|since|by|as|let|but|otherwise|s\.?t|i\.e)\W*"
)
PREFIX_OPERATORS = frozenset(
    (
        *vocabulary.FUNCTIONS,
        *vocabulary.EXTREMUM_NAMES,
        *vocabulary.AVERAGE_WORDS,
        *vocabulary.OTHER_FUNCTIONS,
        "sum",
        "prod",
    )
)
EVENT_OPERATORS = frozenset((*vocabulary.AVERAGE_WORDS, *vocabulary.INDICATORS, *vocabulary.EXTREMUM_NAMES, "I", "p"))


@dataclass
class Phrase:
    """The unparsed tokens of one clause, with their layout context."""

    tokens: list[Token] = field(default_factory=list)
    relation_indices: list[int] = field(default_factory=list)  # Indices of the relation signs in `tokens`
    arrow: str = ""
    preceding_text: str = ""  # The prose before the phrase
    follows_comma: bool = False
    is_secondary: bool = False
    is_indented: bool = False
    may_be_incomplete: bool = False  # The next row may be a continuation of this phrase.

    def append_token(self, token: Token, depth: int) -> None:
        """Append `token`, and record its index if it is a relation sign at bracket `depth` 0."""
        if token.text in vocabulary.RELATIONS and not depth and self.last_text not in ("^", "_"):
            self.relation_indices.append(len(self.tokens))
        self.tokens.append(token)

    def append_continuation(self, continuation: "Phrase") -> None:
        """Append the tokens of `continuation`, the phrase that continues this one on the next row."""
        if self.last_text == continuation.tokens[0].text:  # An operator or relation sign repeated across the line break
            self.tokens.pop()
            if self.relation_indices and self.relation_indices[-1] >= len(self.tokens):
                self.relation_indices.pop()
        self.relation_indices += [len(self.tokens) + index for index in continuation.relation_indices]
        self.tokens += continuation.tokens

    def add_annotation(self, text: str) -> None:
        """Append `text` to the annotation of the last relation sign, if there is one."""
        if self.relation_indices:
            index = self.relation_indices[-1]
            self.tokens[index] = self.tokens[index]._replace(annotation=f"{self.tokens[index].annotation} {text}")

    @property
    def last_text(self) -> str:
        """The text of the last token, or "" if there is none."""
        return get_token_text(self.tokens, len(self.tokens) - 1)


def split_phrases(row: Sequence[Token]) -> list[Phrase]:
    """Return the phrases of `row`. The last has no tokens, only the trailing prose and arrow."""
    phrases = [Phrase(is_indented=get_token_text(row, 0) in COLUMN_SEPARATORS)]
    token_depths = list(iterate_bracket_depths(row))
    top_level_indices = [
        index for index, (token, depth) in enumerate(token_depths) if not depth and token.text not in ",."
    ]
    last_relation_index = max(
        (index for index in top_level_indices if row[index].text in vocabulary.RELATIONS), default=0
    )
    for index, (token, depth) in enumerate(token_depths):
        phrase, text = phrases[-1], token.text
        if text in COLUMN_SEPARATORS and not depth and _is_alignment_only(row, index, phrase):
            continue
        # A wedge is a connective only between relations; between two numbers it is their minimum.
        is_connective = (
            text in CONNECTIVES and bool(phrase.relation_indices or not phrase.tokens) and index < last_relation_index
        )
        if not depth and (
            is_connective
            or text in COLUMN_SEPARATORS
            or text in vocabulary.ARROWS
            or _is_phrase_separator(row, index, phrase)
        ):
            if phrase.tokens:
                phrases.append(phrase := Phrase(follows_comma=text == ","))
            phrase.arrow = vocabulary.ARROWS.get(text, phrase.arrow)
            if token.is_word or text in SYMBOL_WORDS:
                phrase.preceding_text += " " + SYMBOL_WORDS.get(text, text)
            continue
        if (
            text == "("
            and top_level_indices[-2:-1] == [index]
            and phrase.relation_indices
            and _is_parenthetical(row, index, top_level_indices[-1])
        ):
            phrases.append(phrase := Phrase())
        phrase.append_token(token, depth)
    return [*phrases, Phrase()] if phrases[-1].tokens else phrases


def _is_alignment_only(row: Sequence[Token], index: int, phrase: Phrase) -> bool:
    """Return whether the column separator `row[index]` only aligns, and does not end `phrase`."""
    if row[index].text == "&" and not phrase.relation_indices:
        return True
    is_column = (
        row[index].text == get_token_text(row, index + 1) == "&"
        and get_token_text(row, index + 2) in vocabulary.RELATIONS
    )
    return not is_column and (is_next_to_infix_sign(row, index) or _ends_with_prefix_operator(phrase.tokens))


def _ends_with_prefix_operator(tokens: Sequence[Token]) -> bool:
    """Return whether `tokens` end with a function or an operator whose operand is still to come."""
    base = _get_script_base(tokens, len(tokens))
    return base in PREFIX_OPERATORS and (len(base) > 1 or not base.isascii())


def _get_script_base(tokens: Sequence[Token], end: int) -> str:
    """Return the text, without a backslash, of the last token before index `end` that is not part of a script."""
    for _ in range(2):
        start, depth = end - 1, 0
        while start > 0 and (depth := depth - get_brace_depth_change(tokens[start])) > 0:
            start -= 1
        if get_token_text(tokens, start - 1) in ("^", "_"):
            end = start - 1
    return get_token_text(tokens, end - 1).removeprefix("\\")


def _is_phrase_separator(row: Sequence[Token], index: int, phrase: Phrase) -> bool:
    """Return whether `row[index]` is punctuation or prose that ends `phrase`."""
    token, following = row[index], get_token_text(row, index + 1)
    if token.is_word:
        return _is_prose(row, index, phrase)
    if token.text == "," and following.isdigit() and not row[index + 1].is_spaced:  # 21,193 and possibly 2,5
        integer_part = re.search(r"(?<![\d._^])\d+$", join_tokens(phrase.tokens[-9:]))
        return not integer_part
    if token.text == "." and following and following not in (*COLUMN_SEPARATORS, *PUNCTUATION, *vocabulary.ARROWS):
        next_token = row[index + 1]
        is_product = bool(phrase.tokens) and token.is_spaced == next_token.is_spaced and not next_token.is_word
        is_decimal = following.isdigit() and not next_token.is_spaced
        return not (is_product or is_decimal or (phrase.last_text.isdigit() and following in vocabulary.ACCENTS))
    return token.text in PUNCTUATION


def _is_prose(row: Sequence[Token], index: int, phrase: Phrase) -> bool:
    """Return whether the word token `row[index]`, which follows `phrase`, is prose and not a name or an operator."""
    token, previous, following = row[index], phrase.last_text, get_token_text(row, index + 1)
    if (
        get_token_text(row, index - 1) in (r"\begin", r"\end")
        or previous in ("_", "^")
        or token.text in PREFIX_OPERATORS
    ):
        return False
    if CONJUNCTION.fullmatch(token.text) or token.text.endswith(":"):
        return True
    following = get_token_text(row, index + 2) if following == "&" and not previous else following
    is_operand = previous in INFIX_SIGNS or following in (*INFIX_SIGNS, "_", "^") or (not previous and not following)
    # Between two operands and before any relation sign, it is an operator such as "div".
    is_operand |= (
        bool(previous and following) and token.text.isascii() and token.text.isalpha() and not phrase.relation_indices
    )
    is_phrase = not re.fullmatch(r"[-A-Za-z]+", token.text)
    return not is_operand and (is_phrase or (token.is_spaced and following not in ("(", "[", r"\{", "{")))


def _is_parenthetical(row: Sequence[Token], start: int, end: int) -> bool:
    """Return whether the brackets at indices `start` and `end` of `row` enclose a comment and not an argument.

    Examples at the end of a row are (by Jensen), (x > 0) and (i = 1, ..., n).
    """
    content, previous = row[start + 1 : end], get_token_text(row, start - 1)
    if not content or previous in INFIX_SIGNS or _get_script_base(row, start) in EVENT_OPERATORS:
        return False
    first, top_level_texts = content[0], {token.text for token, depth in iterate_bracket_depths(content) if not depth}
    has_relation = not top_level_texts.isdisjoint(vocabulary.RELATIONS)
    is_range = has_relation and r"\dots" in top_level_texts and top_level_texts.isdisjoint(("|", r"\mid"))
    if is_range or (first.is_word and not first.text.isascii()):
        return True
    is_prose = first.text == r"\because" or (
        first.is_word and (" " in first.text or len(content) == 1 or bool(CONJUNCTION.fullmatch(first.text)))
    )
    return row[start].is_spaced and (
        is_prose or (has_relation and (previous in vocabulary.CLOSERS or previous.isdigit()))
    )
