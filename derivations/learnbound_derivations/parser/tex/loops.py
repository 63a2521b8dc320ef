r"""Loops over comma-separated lists: LaTeX's \@for and pgffor's \foreach."""

import re

from learnbound_derivations.parser.lexer.tokens import Token
from learnbound_derivations.parser.tex.arguments import read_argument, split_list
from learnbound_derivations.parser.tex.engine import PICTURE_FLAG, Engine
from learnbound_derivations.parser.tex.meanings import register_primitive
from learnbound_derivations.parser.tex.stream import add_braces, is_command, join_text, make_tokens

MAX_ITERATIONS = 1000
INTEGER_RANGE = re.compile(r"(-?\d{1,9})(?:,(-?\d{1,9}))?,\.\.\.,(-?\d{1,9})")


def _push_iterations(
    engine: Engine, variable: Token, items: list[list[Token]], body: list[Token], position: int
) -> None:
    for item in reversed(items):
        engine.stream.push_tokens([Token(r"\def", position), variable, *add_braces(item, position), *body])


@register_primitive(r"\@forlist")
def iterate_list(engine: Engine, call: Token) -> None:
    """Consume a variable, a comma-separated list and a body, and push the body once for each item."""
    variable, items, body = (read_argument(engine.stream) for _ in range(3))
    if variable and items:
        _push_iterations(engine, variable[0], split_list(items), body, call.offset)


@register_primitive(r"\foreach")
def iterate_foreach(engine: Engine, call: Token) -> None:
    r"""Run \foreach \name in {list} {body}. In any other form, the body is read once with \name unknown."""
    stream = engine.stream
    if not is_command(stream.peek_text()) or not (variable := stream.read_nonspace()):
        return
    items = None
    if not engine.scopes.meanings.get(PICTURE_FLAG) and stream.accept("i") and stream.accept("n"):
        items = _expand_range(split_list(engine.expand_tokens(read_argument(stream))), call.offset)
    if items is None or stream.peek_text() != "{":
        return
    body = [*read_argument(stream), Token(r"\endgroup", call.offset)]
    for item in reversed(items):
        _push_iterations(engine, variable, [item], body, call.offset)
        stream.push_tokens([Token(r"\begingroup", call.offset)])


def _expand_range(items: list[list[Token]], position: int) -> list[list[Token]] | None:
    """Return `items` with an integer range such as 1,...,5 expanded; None for another kind of range."""
    text = ",".join(map(join_text, items))
    if not (match := INTEGER_RANGE.fullmatch(text)):
        return None if "..." in text else items
    first, last = int(match[1]), int(match[3])
    step = int(match[2]) - first if match[2] else 1 if last >= first else -1
    values = range(first, last + (1 if step > 0 else -1), step or 1)
    return [make_tokens(position, *str(value)) for value in values] if len(values) <= MAX_ITERATIONS else None
