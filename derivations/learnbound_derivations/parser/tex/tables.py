"""Tables whose column specification puts mathematics in or between the cells, as `>{$}c<{$}` does."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from itertools import takewhile

from learnbound_derivations.parser.lexer.tokens import Token
from learnbound_derivations.parser.lexer.vocabulary import build_command_set
from learnbound_derivations.parser.tex.arguments import read_argument, read_environment_body, read_optional_argument
from learnbound_derivations.parser.tex.engine import Engine
from learnbound_derivations.parser.tex.numbers import read_integer
from learnbound_derivations.parser.tex.stream import PARAGRAPH, TokenStream

# For each environment, the number of mandatory arguments before its column specification
TABLE_ENVIRONMENTS = {"tabular": 0, "longtable": 0, "tabular*": 1, "tabularx": 1, "tabulary": 1, "xltabular": 1}
ROW_ENDS = ("\\\\", r"\tabularnewline")
MATH_OPENERS = ("$", r"\(")
RULES_WITH_ARGUMENT = build_command_set("cline cmidrule hhline noalign rowcolor")
ROW_PREFIXES = RULES_WITH_ARGUMENT | {PARAGRAPH} | build_command_set(
    "hline hdashline toprule midrule bottomrule addlinespace endhead endfirsthead endfoot endlastfoot"
)  # fmt: skip


@dataclass
class Column:
    """The tokens that a column adds before and after each cell, and between it and the next column."""

    prefix: list[Token] = field(default_factory=list)
    suffix: list[Token] = field(default_factory=list)
    separator: list[Token] = field(default_factory=list)


def apply_column_specification(engine: Engine, name: str, position: int) -> None:
    """Consume the arguments of the table environment `name`, and insert the mathematics of its columns in its body."""
    stream = engine.stream
    for _ in range(TABLE_ENVIRONMENTS[name]):
        read_argument(stream)
    read_optional_argument(stream)
    with stream.redirect_input(read_argument(stream)):
        columns = _read_columns(engine)
    if any(_has_math(column.prefix) or _has_math(column.separator) for column in columns):
        body = read_environment_body(stream, Token(r"\begin", position))
        result: list[Token] = []
        for row, terminator in _split_at(body, ROW_ENDS):
            with stream.redirect_input(row):
                _skip_row_prefix(stream)
                cells = list(_split_at(list(iter(stream.read_token, None)), ("&",)))
            result += [*_format_row(cells, columns), *terminator]
        stream.push_tokens(result)


def _has_math(tokens: Sequence[Token]) -> bool:
    return any(token.text in MATH_OPENERS for token in tokens)


def _read_columns(engine: Engine) -> list[Column]:
    """Return the columns of the specification that is the current input."""
    stream = engine.stream
    columns: list[Column] = []
    prefix: list[Token] = []
    while token := stream.read_nonspace():
        column_type = engine.scopes.meanings.get(rf"\NC@{token.text}")
        if engine.expand_token(token, column_type or engine.resolve_meaning(token)):
            continue
        last_column = columns[-1] if columns else Column()
        match token.text:
            case ">":
                prefix = read_argument(stream) + prefix
            case "<":
                last_column.suffix[:0] = read_argument(stream)
            case "@" | "!":
                last_column.separator += read_argument(stream)
            case "*":
                with stream.redirect_input(read_argument(stream)):
                    repeat_count = read_integer(engine) or 0
                repeated = read_argument(stream)
                for _ in range(repeat_count if repeated else 0):
                    stream.push_tokens(repeated)
            case letter if letter.isalpha():
                columns.append(Column(prefix))
                prefix = []
                read_optional_argument(stream)
                while stream.peek_text() == "{":
                    read_argument(stream)
    return columns


def _split_at(tokens: Sequence[Token], separators: Sequence[str]) -> Iterator[tuple[list[Token], list[Token]]]:
    """Yield each part of `tokens` between `separators` outside groups and environments, with its separator if any."""
    start = depth = 0
    for index, token in enumerate(tokens):
        depth += (token.text in ("{", r"\begin")) - (token.text in ("}", r"\end"))
        if not depth and token.text in separators:
            yield list(tokens[start:index]), [token]
            start = index + 1
    yield list(tokens[start:]), []


def _skip_row_prefix(stream: TokenStream) -> None:
    """Consume the spacing argument of the previous row's end, and the rules before the first cell."""
    if stream.pending and stream.pending[-1].text == "[":
        read_optional_argument(stream)
    while (command := stream.peek_text()) in ROW_PREFIXES:
        stream.read_nonspace()
        if command in RULES_WITH_ARGUMENT or command == r"\addlinespace":
            read_optional_argument(stream)
        if command in RULES_WITH_ARGUMENT:
            read_optional_argument(stream, "()")
            read_argument(stream)


def _format_row(cells: Sequence[tuple[list[Token], list[Token]]], columns: Sequence[Column]) -> Iterator[Token]:
    """Yield the tokens of `cells`, each with its ampersand, with the material of `columns` inserted."""
    index = 0
    for cell, ampersand in cells:
        column = columns[index] if index < len(columns) else Column()
        texts = [token.text for token in cell if token.text != " "]
        index += 1
        if texts[:1] in ([r"\multicolumn"], [r"\caption"]):  # It replaces the specification of its columns.
            index += max(int("".join(takewhile(str.isdecimal, texts[2:4])) or 1) - 1, 0)
            yield from cell
        elif texts and _has_math(column.prefix):
            offset = cell[0].offset
            # \relax keeps the dollar sign of the column apart from one in the cell.
            yield from (token._replace(offset=offset) for token in (*column.prefix, Token(r"\relax", offset)))
            yield from cell
            yield from (token._replace(offset=offset) for token in (Token(r"\relax", offset), *column.suffix))
        else:
            yield from cell
        yield from ampersand
        if ampersand and _has_math(column.separator):
            yield from (token._replace(offset=ampersand[0].offset) for token in (*column.separator, *ampersand))
