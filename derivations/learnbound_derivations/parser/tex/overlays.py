"""Beamer's overlays: the parts of a formula that exist on some slides only."""

import re

from learnbound_derivations.parser.lexer.tokens import ParseError, Token
from learnbound_derivations.parser.tex.arguments import read_argument
from learnbound_derivations.parser.tex.conditionals import push_branches
from learnbound_derivations.parser.tex.engine import Engine
from learnbound_derivations.parser.tex.meanings import register_primitive
from learnbound_derivations.parser.tex.output import Overlay
from learnbound_derivations.parser.tex.stream import join_text

HANDOUT_SLIDE = 10**6  # Stands for the other modes, where every open-ended overlay is visible
MAX_OVERLAYS = 100  # In one formula
SLIDE_RANGE = re.compile(r"(\d{0,5})(-?)(\d{0,5})")
RELATIVE_SLIDE = re.compile(r"([+.])(?:\((-?\d{1,5})\))?")


def _read_slides(engine: Engine) -> list[range] | None:
    """Return the slides that the overlay specification in the next argument selects; None if it is not understood."""
    text = engine.read_text_argument().replace(" ", "")
    current = engine.pause_count
    engine.pause_count += "+" in text
    text = RELATIVE_SLIDE.sub(lambda match: str(max(current - (match[1] == ".") + int(match[2] or 0), 0)), text)
    entries = [entry for entry in text.split("|") if "@" not in entry]
    for entry in entries or ["all"]:
        mode, _, ranges = (f"{entry}:1-" if entry.isalpha() else entry or "1-").rpartition(":")
        if mode in ("", "beamer", "presentation", "all"):
            matches = [SLIDE_RANGE.fullmatch(part) for part in ranges.split(",")]
            stop = HANDOUT_SLIDE if mode == "beamer" else HANDOUT_SLIDE + 2
            slides = [
                range(int(m[1] or 1), stop if m[2] and not m[3] else int(m[3] or m[1] or 0) + 1) for m in matches if m
            ]
            return slides if all(matches) else None
    return (
        [range(HANDOUT_SLIDE, HANDOUT_SLIDE + 1)] if any(map(str.isalpha, entries)) else [range(1, HANDOUT_SLIDE + 2)]
    )


def _complement_slides(slides: list[range]) -> list[range]:
    result, start = [], 1
    for item in sorted(slides, key=lambda item: item.start):
        result.append(range(start, item.start))
        start = max(start, item.stop)
    return [*result, range(start, HANDOUT_SLIDE + 2)]


@register_primitive(r"\beamer@temporal")
def select_by_slide(engine: Engine, call: Token) -> None:
    """Read {specification}{before}{during}{after}. `before` applies up to the first selected slide."""
    slides = _read_slides(engine)
    parts = [read_argument(engine.stream) for _ in range(3)]
    formula = engine.formula
    if formula is None:
        push_branches(engine, call, None, *parts)
        return
    if slides is None:
        raise ParseError("the overlay specification is not understood", call.offset)
    if len(formula.overlays) >= MAX_OVERLAYS:
        raise ParseError(f"the formula has more than {MAX_OVERLAYS} overlays", call.offset)
    before, *after = _complement_slides(slides)
    selections = [[before], slides, after]
    if parts[0] and parts[0] == parts[2]:  # As from \alt
        parts[0], selections[2] = [], [before, *after]
    tokens: list[Token] = []
    for part, selection in zip(parts, selections, strict=True):
        if part:
            marker = Token(r"\beamer@mark", call.offset, annotation=str(len(formula.overlays)))
            formula.overlays.append(Overlay(selection))
            tokens += [marker, *part, marker]
    engine.stream.push_tokens(tokens)


@register_primitive(r"\beamer@mark")
def mark_overlay(engine: Engine, call: Token) -> None:
    """Record where the overlay with the index `call.annotation` starts or ends."""
    if engine.formula and call.annotation.isdigit() and int(call.annotation) < len(engine.formula.overlays):
        engine.formula.overlays[int(call.annotation)].bounds.append(len(engine.formula.tokens))


@register_primitive(r"\beamer@step")
def count_overlay(engine: Engine, call: Token) -> None:
    """Read an overlay specification that hides nothing, for its effect on the slide counter."""
    _read_slides(engine)


@register_primitive(r"\beamer@newframe")
def begin_frame(engine: Engine, call: Token) -> None:
    r"""Read {specification}{options} and reset the pause counter. Skip a frame that has no slide and no label.

    \againframe can show a frame that has a label.
    """
    engine.pause_count = 1
    specification, options = (join_text(read_argument(engine.stream)) for _ in range(2))
    if re.fullmatch(r"(?:presentation:|all:)?0", specification.strip()) and "label" not in options:
        engine.stream.push_tokens([Token(r"\verbatim", call.offset)])
