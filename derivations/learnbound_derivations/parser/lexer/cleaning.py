"""Removes presentation markup from tokens: spacing, sizes, colours and fonts."""

import re
import unicodedata
from collections.abc import Collection, Iterator, Sequence
from contextlib import suppress
from functools import cache
from itertools import accumulate

from learnbound_derivations.parser.lexer import vocabulary
from learnbound_derivations.parser.lexer.normalization import normalize_tokens
from learnbound_derivations.parser.lexer.tokens import (
    MAX_DEPTH,
    NESTING_MESSAGE,
    ParseError,
    Token,
    extract_argument,
    extract_optional_argument,
    get_brace_depth_change,
    get_token_text,
    join_tokens,
)

SIDED_DELIMITERS = {("l", "|"): r"\lvert", ("r", "|"): r"\rvert", ("l", r"\|"): r"\lVert", ("r", r"\|"): r"\rVert"}
SIDED_DELIMITERS |= {("l", "<"): r"\langle", ("r", ">"): r"\rangle", ("l", r"\("): "(", ("r", r"\)"): ")"}
PLAIN_BARS = {r"\lvert": "|", r"\rvert": "|", r"\lVert": r"\|", r"\rVert": r"\|"}
LETTERLIKE_FONT_NAMES = {"SCRIPT": "SCRIPT", "DOUBLE-STRUCK": "DOUBLE-STRUCK", "FRAKTUR": "BLACK-LETTER"}
NARROW_WIDTH = re.compile(r"-|0?\.\d+ ?e[mx]|\d(\.\d*)? ?(pt|mu)")  # Too narrow to separate two expressions
BRACEABLE_SIGNS = frozenset(
    (*"|+-()[]", r"\|", r"\times", *vocabulary.RELATIONS, *vocabulary.BRACKETS, *vocabulary.CLOSERS)
) - {"{", "}"}
PASSTHROUGH_TOKENS = vocabulary.LETTERS.union("()[]}_^+-,|")
WIDE_SPACES = ("~", "\\ ", r"\;", r"\space", r"\enspace")  # Two in a row separate expressions, as \quad does.


def clean_tokens(tokens: Sequence[Token], distinct_variants: Collection[str]) -> list[Token]:
    """Return `tokens` normalized and without presentation markup.

    The variant letters in `distinct_variants` are not replaced by their standard letters.
    """
    return _replace_unpaired_bars(list(_strip_markup(normalize_tokens(tokens, distinct_variants), 0)))


@cache
def get_styled_letter(letter: str, font: str) -> str:
    """Return the Unicode character for `letter` in `font`, or `letter` if there is none.

    Bold x and plain x are different names, so they are different characters.
    """
    if letter in vocabulary.LETTERS:
        name = letter[1:].upper().replace("LAMBDA", "LAMDA")
        name = f"{'CAPITAL' if letter[1].isupper() else 'SMALL'} {name}"
    else:
        name = unicodedata.name(letter[0], "").removeprefix("LATIN ").replace("LETTER ", "")
    for candidate in (f"MATHEMATICAL {font} {name}", f"{LETTERLIKE_FONT_NAMES.get(font)} {name}"):
        with suppress(KeyError):
            return unicodedata.lookup(candidate)
    return letter


def _replace_unpaired_bars(tokens: list[Token]) -> list[Token]:
    """Return `tokens` with each unpaired left or right bar replaced by a plain bar.

    Such a bar denotes conditioning, or its side is a typing error.
    """
    if not any(token.text in PLAIN_BARS for token in tokens):
        return tokens
    opener_indices: list[int] = []
    paired_indices = set()
    for index, token in enumerate(tokens):
        if token.text in vocabulary.BRACKETS:
            opener_indices.append(index)
        elif token.text in PLAIN_BARS:
            if opener_indices and vocabulary.BRACKETS[tokens[opener_indices[-1]].text] == token.text:
                paired_indices |= {opener_indices.pop(), index}
        elif token.text in vocabulary.CLOSERS:
            while opener_indices and tokens[opener_indices.pop()].text in PLAIN_BARS:
                pass
    return [
        token._replace(text=PLAIN_BARS[token.text])
        if token.text in PLAIN_BARS and index not in paired_indices
        else token
        for index, token in enumerate(tokens)
    ]


def _strip_markup(tokens: Sequence[Token], depth: int) -> Iterator[Token]:
    """Yield `tokens` without presentation markup; raise `ParseError` if the recursion `depth` is over the limit."""
    if depth > MAX_DEPTH:
        raise ParseError(NESTING_MESSAGE, tokens[0].offset if tokens else 0)
    index, has_pending_space = 0, False
    while index < len(tokens):
        token = tokens[index]
        if token.text.isalnum() or token.text in PASSTHROUGH_TOKENS:  # Fast path for most tokens
            yield token._replace(is_spaced=True) if has_pending_space and not token.is_spaced else token
            index, has_pending_space = index + 1, False
            continue
        is_script = get_token_text(tokens, index - 1) in ("^", "_")
        replacement, index = _rewrite_command(tokens, index, depth + 1)
        if is_script and len(replacement) > 1:
            replacement = _wrap_in_braces(replacement, token)
        has_pending_space = has_pending_space or token.is_spaced or token.text in vocabulary.SPACES
        for part in replacement:
            yield part._replace(is_spaced=True) if has_pending_space and not part.is_spaced else part
            has_pending_space = False


def _wrap_in_braces(tokens: Sequence[Token], origin: Token) -> list[Token]:
    """Return `tokens` between a pair of braces that have the offset of `origin`."""
    return [Token("{", origin.offset), *tokens, Token("}", origin.offset)]


def _rewrite_command(tokens: Sequence[Token], start: int, depth: int) -> tuple[list[Token], int]:
    """Return the tokens that replace the command at `start`, and the index after its arguments.

    `depth` is the recursion depth.
    """
    token, next_index = tokens[start], start + 1
    text, following = token.text, get_token_text(tokens, next_index)
    if text == r"\hspace" or (text in WIDE_SPACES and following in WIDE_SPACES):
        width, end = extract_argument(tokens, next_index)
        return [] if NARROW_WIDTH.match(join_tokens(width)) else [token._replace(text=r"\quad")], end
    if text in vocabulary.RELATIONS and following == "^":
        annotation, end = extract_argument(tokens, next_index + 1)
        return [token._replace(annotation=join_tokens(annotation))], end
    if text in vocabulary.SPACES or (
        text in vocabulary.QED_MARKS and get_token_text(tokens, start - 1) not in ("^", "_")
    ):
        return [], next_index
    if text == "{":
        return _strip_redundant_braces(tokens, start, depth)
    if text in vocabulary.SIZE_COMMANDS:
        side = "l" if text == r"\left" else "r" if text == r"\right" else text[-1]
        if following == "." or (side, following) in SIDED_DELIMITERS:
            return [token._replace(text=SIDED_DELIMITERS[side, following])] if following != "." else [], next_index + 1
        return [], next_index
    if text == "\\\\" and re.match(r"\[-?[\d.]+ ?[a-z]{2}\]", join_tokens(tokens[next_index : next_index + 10])):
        return [token], extract_optional_argument(tokens, next_index)[1]
    if text == r"\not":
        return [token._replace(text=r"\ne" if following == "=" else r"\notin")], next_index + 1
    if text in vocabulary.FONT_SWITCHES:
        end = next((i for i in range(next_index, len(tokens)) if tokens[i].text in "}_^(["), len(tokens))
        return _apply_font(
            vocabulary.FONT_SWITCHES[text], list(_strip_markup(tokens[next_index:end], depth)), token
        ), end
    if text in (r"\begin", r"\end"):
        return _rewrite_environment(tokens, start)
    if text in (r"\stackrel", r"\overset", r"\underset"):
        return _rewrite_stacked_command(tokens, start, depth)
    if text in (r"\xrightarrow", r"\xlongequal"):
        sign = token._replace(text=r"\to" if "arrow" in text else "=")
        return [sign], extract_argument(tokens, extract_optional_argument(tokens, next_index)[1])[1]
    if text in vocabulary.CANCEL_COMMANDS:  # A cancelled term becomes an underbrace with the label 0.
        content, end = extract_argument(
            tokens, extract_argument(tokens, next_index)[1] if text == r"\cancelto" else next_index
        )
        cancelled = _wrap_in_braces(list(_strip_markup(content, depth)), token)
        return [
            token._replace(text=r"\underbrace"),
            *cancelled,
            token._replace(text="_"),
            token._replace(text="0"),
        ], end
    if text in vocabulary.IGNORED_COMMANDS:
        return [], extract_argument(tokens, extract_optional_argument(tokens, next_index)[1])[1]
    if text in vocabulary.TEXT_COMMANDS:
        content, end = extract_argument(tokens, next_index)
        return list(_tokenize_text_argument(content, text, depth)), end
    if text in vocabulary.WRAPPERS or text in vocabulary.UPRIGHT_COMMANDS or text in vocabulary.FONTS:
        content, end = extract_argument(tokens, next_index)
        if text == r"\underline" and len(content) == 1:  # Under one token, it is an accent and not emphasis.
            return [token], next_index
        if following in vocabulary.ACCENTS or following in vocabulary.FONTS or following in vocabulary.UPRIGHT_COMMANDS:
            end = extract_argument(tokens, end)[1]
            content = list(tokens[next_index:end])
        return _apply_font(text, list(_strip_markup(content, depth)), token), end
    return [token], next_index


def _apply_font(command: str, content: list[Token], origin: Token) -> list[Token]:
    """Return the argument `content` of the font `command` as styled letters, or as one word at `origin`."""
    word = "".join(token.text for token in content)
    if command not in vocabulary.WRAPPERS and _is_word(content, command):
        return [Token(r"\bmod", origin.offset) if word == "mod" else Token(word, origin.offset, is_word=True)]
    if command not in vocabulary.FONTS:
        return [token._replace(is_spaced=True) for token in content[:1]] + content[1:]
    font, result = vocabulary.FONTS[command], []
    for index, token in enumerate(content):
        is_letter = token.text in vocabulary.LETTERS or (token.text.isalpha() and not token.is_word) or word == "1"
        is_script = "_" in (get_token_text(content, index - 1), get_token_text(content, index - 2))
        result.append(
            token._replace(text=get_styled_letter(token.text, font)) if is_letter and not is_script else token
        )
    return result


def _is_word(content: Sequence[Token], command: str) -> bool:
    """Return whether the argument `content` of `command` is a word, and not a bold product Xw, a dx or a difference."""
    word = "".join(token.text for token in content)
    if len(content) < 2 or not re.fullmatch(r"[A-Za-z]+(-[A-Za-z]{2,})*", word) or " -" in join_tokens(content):
        return False
    if (
        vocabulary.FONTS.get(command) == "BOLD"
        and word not in vocabulary.MULTILETTER_NAMES
        and word not in vocabulary.FUNCTIONS
    ):
        return len(word) > 2 and " " not in join_tokens(content)
    return not re.fullmatch("d[r-z]", word)


def _tokenize_text_argument(content: Sequence[Token], command: str, depth: int) -> Iterator[Token]:
    """Yield the word tokens and the embedded mathematics of `content`, the argument of a `command` such as \\text."""
    brace_depths = accumulate(map(get_brace_depth_change, content))
    delimiter_indices = [
        index for index, level in enumerate(brace_depths) if not level and content[index].text in ("$", r"\(", r"\)")
    ]
    if command == r"\intertext" and content:  # A prose row; its formulas are not part of the enclosing chain.
        prose = join_tokens([token for token in content if token.text.isalpha()])
        yield from (Token(text, content[0].offset, True, text != "\\\\") for text in ("\\\\", prose + ":", "\\\\"))
        return
    for segment_index, (previous_end, end) in enumerate(
        zip([-1, *delimiter_indices], [*delimiter_indices, len(content)], strict=True)
    ):
        segment = content[previous_end + 1 : end]
        words = join_tokens([token for token in segment if token.text not in "{}" and token.text[0] != "\\"])
        if segment_index % 2 or not re.search(r"[^\W\d_]", words):
            yield from _strip_markup(segment, depth)
        elif re.fullmatch(r"\w+( ?\+ ?\w+)+", words):  # \text{bias + variance}
            yield from (Token(part, segment[0].offset, is_word=part != "+") for part in re.findall(r"\w+|\+", words))
        elif words == "mod":
            yield Token(r"\bmod", segment[0].offset)
        elif len(words) == 1 and words.isascii() and not segment[0].is_spaced:
            yield Token(get_styled_letter(words, "BOLD") if command == r"\textbf" else words, segment[0].offset, True)
        else:
            bracket_balance = words.count("(") - words.count(")")  # Unmatched brackets enclose adjacent mathematics.
            for _ in range(bracket_balance):
                yield Token("(", segment[0].offset, True)
            if bracket_balance:
                words = re.sub("[()]", "", words).strip() + " "  # The space keeps it from parsing as a name.
            yield Token(words, segment[0].offset, segment[0].is_spaced or bool(bracket_balance), is_word=True)
            for _ in range(-bracket_balance):
                yield Token(")", segment[-1].offset)


def _rewrite_environment(tokens: Sequence[Token], start: int) -> tuple[list[Token], int]:
    """Return the \\begin or \\end at `start` with the environment name as a word token, and the index after them.

    Column and position arguments are skipped.
    """
    content, end = extract_argument(tokens, start + 1)
    token = tokens[start]
    name = re.sub("[^A-Za-z]", "", join_tokens([part for part in content if len(part.text) == 1]))
    if token.text == r"\begin" and name in ("array", "alignat", "alignedat", "subarray", "IEEEeqnarray"):
        end = extract_argument(tokens, extract_optional_argument(tokens, end)[1])[1]
    elif token.text == r"\begin" and join_tokens(tokens[end : end + 3]) in ("[t]", "[b]", "[c]"):
        end += 3
    return [token, Token(name or "nameless", token.offset, is_word=True)], end


def _rewrite_stacked_command(tokens: Sequence[Token], start: int, depth: int) -> tuple[list[Token], int]:
    """Return the tokens that replace the \\stackrel, \\overset or \\underset at `start`, and the index after it.

    Text on a relation sign becomes its annotation; text on an operator becomes its script.
    """
    command = tokens[start]
    annotation, index = extract_argument(tokens, start + 1)
    base, end = extract_argument(tokens, index)
    base = list(_strip_markup(base, depth))
    if any(token.text in vocabulary.RELATIONS or token.text in vocabulary.ARROWS for token in base):
        annotation_text = join_tokens(annotation)
        if get_token_text(base, 0) == "=" and re.fullmatch(
            r"(\\\w+ ?)?\{? ?(d|D|law|dist|distr)\.?\}?", annotation_text
        ):
            return [base[0]._replace(text=r"\sim")], end  # Equal in distribution
        if re.search(r"\?", annotation_text) or (
            get_token_text(base, 0) == "=" and re.search(r"def|\\Delta|\\triangle|!|set", annotation_text)
        ):
            return [base[0]._replace(text=":=")], end
        return [base[0]._replace(annotation=annotation_text), *base[1:]], end
    script = Token("_" if command.text == r"\underset" else "^", command.offset)
    return [*base, script, *_wrap_in_braces(list(_strip_markup(annotation, depth)), command)], end


def _strip_redundant_braces(tokens: Sequence[Token], start: int, depth: int) -> tuple[list[Token], int]:
    """Return the tokens that replace the brace at `start`, and the index of the next token to process.

    Braces around one sign or operator are removed, so that {\\min} and {\\text{sign}} still take an argument.
    """
    is_script = get_token_text(tokens, start - 1) in ("^", "_")
    if (
        get_token_text(tokens, start + 1) in BRACEABLE_SIGNS
        and get_token_text(tokens, start + 2) == "}"
        and not is_script
    ):
        return [tokens[start + 1]], start + 3  # These braces only suppress the spacing around a sign.
    closer_index = next((i for i in range(start, min(start + 24, len(tokens))) if tokens[i].text == "}"), start)
    is_command = get_token_text(tokens, start + 1)[:1] == "\\" or get_token_text(tokens, start + 1) == "'"
    has_inner_group = any(token.text == "{" for token in tokens[start + 1 : closer_index])
    end = closer_index + 2 if has_inner_group else closer_index + 1
    texts = [token.text for token in tokens[start:end]]
    if is_command and texts.count("{") == texts.count("}") and texts[-1] == "}":
        content = list(_strip_markup(tokens[start + 1 : end - 1], depth))
        word = content[0].text.lstrip("\\") if len(content) == 1 else ""
        if word in (
            *vocabulary.FUNCTIONS,
            *vocabulary.EXTREMUM_NAMES,
            *vocabulary.AVERAGE_WORDS,
            "sum",
            "prod",
            "int",
            "'",
        ):
            return content, end
    return [tokens[start]], start + 1
