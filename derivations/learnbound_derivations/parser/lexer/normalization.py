"""Normalizes Unicode characters, multi-character signs and command synonyms to canonical tokens."""

import re
import unicodedata
from collections.abc import Collection, Iterator, Sequence
from itertools import pairwise

from learnbound_derivations.parser.lexer import vocabulary
from learnbound_derivations.parser.lexer.tokens import Token, get_token_text, join_tokens, tokenize

COMBINING_ACCENTS = {"\u0302": r"\hat", "\u0303": r"\tilde", "\u0304": r"\bar", "\u0305": r"\bar"}
BARE_WORD = re.compile(  # Prose words that occur without \text
    r"(and|or|if|for|where|when|with|since|because|then|thus|hence|therefore|otherwise)(?![A-Za-z(_^])"
    r"|(s\.t|i\.e|e\.g|i\.i\.d|w\.p|a\.s|w\.r\.t)\."
)
COMPOUND_SIGN = re.compile(r"==>|<=>|<=|>=|==|=>|->|:=|=:|<<|>>|\*\*|\.\.\.?|(\\cdot){3,}|·{3,}|\\mid\\mid")
SEQUENCE_STARTS = frozenset((*"abeiofwsthm!<>=-:*.", r"\cdot", r"\mid"))  # ASCII tokens that can start a compound
STARRED_COMMANDS = (r"\operatorname", r"\tag", r"\hspace", "\\\\")


def normalize_tokens(tokens: Sequence[Token], distinct_variants: Collection[str]) -> list[Token]:
    """Return `tokens` in canonical form.

    A variant letter such as \\varepsilon becomes the standard letter, unless it is in `distinct_variants`.
    """
    replacements = {
        variant: letter for variant, letter in vocabulary.VARIANTS.items() if variant not in distinct_variants
    }
    is_ascii = all(token.text.isascii() for token in tokens)
    merged = _convert_angle_brackets(
        list(_merge_compound_tokens(tokens if is_ascii else list(_convert_unicode(tokens))))
    )
    return [token._replace(text=replacements[token.text]) if token.text in replacements else token for token in merged]


def find_distinct_variants(tokens: Sequence[Token]) -> frozenset[str]:
    """Return the variant letters that occur in `tokens` together with their standard letters.

    A pair does not count if only one of the two has a subscript, since that already distinguishes them.
    """
    if not any(vocabulary.SYNONYMS.get(token.text, token.text) in vocabulary.VARIANTS for token in tokens):
        return frozenset()
    uses = {
        (vocabulary.SYNONYMS.get(t.text, t.text), get_token_text(tokens, index) == "_")
        for index, t in enumerate(tokens, 1)
    }
    return frozenset(form for form, is_indexed in uses if (vocabulary.VARIANTS.get(form), is_indexed) in uses)


def _convert_unicode(tokens: Sequence[Token]) -> Iterator[Token]:
    """Yield `tokens` with Unicode letters, accents, superscripts and subscripts converted to TeX tokens."""
    open_script = ""
    for index, token in enumerate(tokens):
        character = token.text
        decomposition_tag = "" if len(character) > 1 else unicodedata.decomposition(character).partition(" ")[0]
        script_opener = {"<super>": "^{", "<sub>": "_{"}.get(decomposition_tag, "")
        prefix = ""
        if script_opener != open_script:
            prefix = "}" + script_opener if open_script else script_opener
        open_script = script_opener
        if (mark := get_token_text(tokens, index + 1)) in COMBINING_ACCENTS:
            prefix += COMBINING_ACCENTS[mark] + " "
        if not prefix and character.isascii():
            yield token
            continue
        for part_index, part in enumerate(tokenize(prefix + _convert_character_to_tex(character))):
            yield Token(part.text, token.offset, token.is_spaced and not part_index)
    if open_script:
        yield Token("}", tokens[-1].offset)


def _convert_character_to_tex(character: str) -> str:
    """Return the TeX source for `character`. Styled letters and signs with a synonym entry are unchanged."""
    if len(character) > 1 or character in vocabulary.SYNONYMS:
        return character
    if character in COMBINING_ACCENTS or unicodedata.category(character) in ("Cf", "Mn"):
        return ""
    if re.search("BOLD|SCRIPT (CAP|SM)|DOUBLE-STRUCK", name := unicodedata.name(character, "")) and not (
        name.startswith(("SUPER", "SUB", "LATIN"))
    ):
        return character
    decomposed = unicodedata.normalize("NFKD", character)
    letter, marks = decomposed[0], decomposed[1:]
    if "\N{FRACTION SLASH}" in decomposed:
        return r"\frac{" + decomposed.replace("\N{FRACTION SLASH}", "}{") + "}"
    if greek := re.fullmatch(r"GREEK (SMALL|CAPITAL) LETTER (\w+)", unicodedata.name(letter, "")):
        word = greek[2].lower().replace("lamda", "lambda")
        return "\\" + (word if greek[1] == "SMALL" else word.title())
    if marks and marks[0] in COMBINING_ACCENTS:
        return f"{COMBINING_ACCENTS[marks[0]]} {letter}"
    return unicodedata.normalize("NFKC", character)


def _merge_compound_tokens(tokens: Sequence[Token]) -> Iterator[Token]:
    """Yield `tokens` with sequences such as <= and := merged, synonyms replaced, and commands' stars removed."""
    index = 0
    while index < len(tokens):
        token, length = _match_compound_token(tokens, index)
        if token.text != "*" or get_token_text(tokens, index - 1) not in STARRED_COMMANDS:
            yield token._replace(text=vocabulary.SYNONYMS[token.text]) if token.text in vocabulary.SYNONYMS else token
        index += length


def _match_compound_token(tokens: Sequence[Token], start: int) -> tuple[Token, int]:
    """Return the sign or word that starts at index `start`, and the number of `tokens` that it spans."""
    token = tokens[start]
    if token.text.isascii() and token.text not in SEQUENCE_STARTS:
        return token, 1
    previous = get_token_text(tokens, start - 1)
    if _is_ideograph(token):  # In some writing systems, words occur in formulas without \text.
        end = next((i for i in range(start, len(tokens)) if not _is_ideograph(tokens[i])), len(tokens))
        return Token(join_tokens(tokens[start:end]), token.offset, True, is_word=True), end - start
    is_separated = token.is_spaced or previous in vocabulary.SPACES or previous in ("", "&", "\\\\")
    if (
        token.text in "abeiofwsth"
        and is_separated
        and (word := BARE_WORD.match(join_tokens(tokens[start : start + 10])))
    ):
        return Token(word[0], token.offset, True, is_word=True), len(word[0])
    if (
        token.text == "m"
        and (is_separated or previous in ")]")
        and re.match("mod(?![a-z])", join_tokens(tokens[start : start + 4]))
    ):
        return token._replace(text=r"\bmod"), 3
    if token.text == "!" and token.is_spaced and join_tokens(tokens[start : start + 3]).startswith("!= "):
        return token._replace(text=r"\ne"), 2
    if token.text in (*"<>=-:*.·", r"\cdot", r"\mid"):
        is_mark = token.text == "*" and previous in ("^", "{")
        lookahead = re.sub(r"(?<=[.·td]) ", "", join_tokens(tokens[start : start + 6]))
        if (sign := COMPOUND_SIGN.match(lookahead)) and not is_mark:
            return token._replace(text=r"\dots" if sign[0][-1] in "·t" else sign[0]), len(tokenize(sign[0]))
    return token, 1


def _convert_angle_brackets(tokens: list[Token]) -> list[Token]:
    """Return `tokens` with the signs of an inner product <x, y> replaced in place by angle brackets.

    The signs are replaced only if one of them lacks an operand, and so cannot be a relation.
    """
    operators = {"+", "=", r"\le", r"\ge", r"\cdot", r"\times", "&"}
    relation_indices = [index for index, token in enumerate(tokens) if token.text in vocabulary.RELATIONS]
    for start, end in pairwise(relation_indices):
        texts = [token.text for token in tokens[start : end + 1]]
        lacks_left = get_token_text(tokens, start - 1) in (*operators, "", "-", "(", "[")
        lacks_right = get_token_text(tokens, end + 1) in (*operators, "", "^", ")", "]", "\\\\", r"\right")
        if (texts[0], texts[-1]) == ("<", ">") and "," in texts and (lacks_left or lacks_right):
            tokens[start], tokens[end] = tokens[start]._replace(text=r"\langle"), tokens[end]._replace(text=r"\rangle")
    return tokens


def _is_ideograph(token: Token) -> bool:
    return unicodedata.category(token.text[0]) == "Lo"
