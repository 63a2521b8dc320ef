"""Decides which single dollar signs of a Markdown paragraph delimit mathematics.

Pandoc, GitHub and MkDocs allow no space inside the delimiters; Jupyter and MyST do, and a .md file may be any of them.
Signs are paired from left to right, except that one is skipped where the text shows it to be a price or a variable.
"""

import re
from collections.abc import Iterator, Sequence
from enum import IntEnum
from itertools import pairwise

TEXT_GROUP = r"\\(?:text[a-z]{0,6}|[mhf]box|mathrm|operatorname|tag)\*? ?\{(?:[^{}]|\{[^{}]*\})*\}"
TEX_MARKUP = re.compile(rf"{TEXT_GROUP}|\\[A-Za-z]+|\\.", re.DOTALL)
# Two words, the end of a sentence, or Chinese, Japanese or Korean script
PROSE = re.compile(r"(?<![\w{^])[^\W\d_]{2,}+[,.:;]?\s+[^\W\d_]{2}|[.!?]\s+[A-Z][a-z]|[\u3000-\ud7af]")
MATH_SIGN = re.compile(r"[\\=<>^_+\u2200-\u22ff]")
RELATION = re.compile(r"[=<>\u2248\u2260\u2264\u2265]|\\(?:[lg]eq?|[lg]t|neq?|approx)(?![A-Za-z])")


class Plausibility(IntEnum):
    """How much the text between two dollar signs resembles a formula."""

    NONE = 0
    LOW = 1
    MEDIUM = 2
    HIGH = 3


def contains_prose(content: str) -> bool:
    """Return whether `content` has running text outside TeX commands and their text arguments."""
    return bool(PROSE.search(TEX_MARKUP.sub("#", content)))


def rate_dollar_delimiters(text: str, opener: int, closer: int) -> Plausibility:
    """Return the plausibility that the dollar signs at the offsets `opener` and `closer` enclose a formula."""
    content, following = text[opener + 1 : closer], text[closer + 1 : closer + 2]
    if not content.strip():
        return Plausibility.NONE
    has_math_sign, is_prose = bool(MATH_SIGN.search(content)), contains_prose(content)
    is_padded = content != content.strip()
    closer_could_open = content[-1].isspace() or content[-1] in '("*~-'
    if closer_could_open and (following.isdigit() or (is_prose and following.isalpha())):
        return Plausibility.MEDIUM if has_math_sign and not is_prose and "\\" in content else Plausibility.NONE
    if is_prose:
        return Plausibility.NONE if is_padded and not has_math_sign else Plausibility.LOW
    if closer_could_open or is_padded:
        return Plausibility.MEDIUM if has_math_sign else Plausibility.LOW
    if not re.search(r"\w", content):
        return Plausibility.LOW
    return Plausibility.HIGH if has_math_sign else Plausibility.MEDIUM


def pair_dollars(text: str, offsets: Sequence[int]) -> Iterator[tuple[int, int]]:
    """Yield the (opener, closer) pairs among the dollar signs at `offsets` in `text`."""
    ratings = [*(rate_dollar_delimiters(text, *pair) for pair in pairwise(offsets)), Plausibility.NONE]
    index = 0
    while index < len(offsets) - 1:
        rating, next_rating = ratings[index : index + 2]
        has_unpaired_sign = (len(offsets) - index) % 2 == 1
        if rating == Plausibility.NONE or (next_rating > rating and (has_unpaired_sign or rating == Plausibility.LOW)):
            index += 1
        else:
            yield offsets[index], offsets[index + 1]
            index += 2


def starts_relation(text: str) -> bool:
    """Return whether `text`, which follows an unpaired dollar sign, starts with a relation and not with words."""
    relation = RELATION.search(text)
    left_side = TEX_MARKUP.sub("0", text[: relation.start()]) if relation else ""
    return bool(re.search(r"[^\W_]", left_side)) and not re.search(r"[^\W\d_]{3}", left_side)
