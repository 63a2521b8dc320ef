r"""Reads the arguments of a macro call, for the parameter kinds of \def, \newcommand and xparse."""

import re
from collections.abc import Sequence

from learnbound_derivations.parser.lexer.tokens import MAX_DEPTH, ParseError, Token
from learnbound_derivations.parser.tex.meanings import Macro, Parameter
from learnbound_derivations.parser.tex.stream import PARAGRAPH, SPACE, TokenStream, join_text, make_tokens

NO_VALUE, TRUE, FALSE = r"\NoValue", r"\BooleanTrue", r"\BooleanFalse"
MANDATORY = Parameter("mandatory")


def read_argument(stream: TokenStream) -> list[Token]:
    """Return the next token, or the content of the next brace group; an empty list if the group or input ends."""
    token = stream.read_nonspace()
    if token is None:
        return []
    if token.text == "}":
        stream.push_tokens([token])
        return []
    return read_until(stream, ("}",), token) if token.text == "{" else [token]


def read_optional_argument(stream: TokenStream, delimiters: str = "[]") -> list[Token] | None:
    """Consume and return the argument between the two `delimiters`, or None if `stream` has none next."""
    opener = stream.accept(delimiters[0])
    return strip_braces(read_until(stream, (delimiters[1],), opener)) if opener else None


def read_until(
    stream: TokenStream, delimiter: tuple[str, ...], opener: Token, is_nesting: bool = False, is_long: bool = True
) -> list[Token]:
    """Return the tokens before `delimiter` outside braces, and consume it. On failure, consume nothing.

    With `is_nesting`, each further `opener` takes its own `delimiter`. Unless `is_long`, a blank line ends the search.
    """
    tokens: list[Token] = []
    brace_depth = nesting_depth = 0
    while 0 <= brace_depth <= MAX_DEPTH and (token := stream.read_token()):
        tokens.append(token)
        text = token.text
        if not brace_depth:
            if text == delimiter[-1] and tuple(item.text for item in tokens[-len(delimiter) :]) == delimiter:
                if not nesting_depth:
                    return tokens[: -len(delimiter)]
                nesting_depth -= 1
            elif is_nesting and text == opener.text:
                nesting_depth += 1
            elif not is_long and text == PARAGRAPH:
                break
        brace_depth += (text == "{") - (text == "}")
    stream.push_tokens(tokens)
    if brace_depth > MAX_DEPTH:
        raise ParseError(f"nested more than {MAX_DEPTH} deep", opener.offset)
    raise ParseError(f"'{opener.text}' is never closed by '{''.join(delimiter)}'", opener.offset)


def strip_braces(tokens: list[Token]) -> list[Token]:
    """Return `tokens` without their outer braces if they are one brace group."""
    depth = 0
    for index, token in enumerate(tokens):
        depth += (token.text == "{") - (token.text == "}")
        if not depth:
            return tokens[1:-1] if 0 < index == len(tokens) - 1 else tokens
    return tokens


def strip_spaces(tokens: Sequence[Token]) -> list[Token]:
    """Return `tokens` without leading and trailing spaces and paragraph breaks."""
    indices = [index for index, token in enumerate(tokens) if token.text not in (SPACE, PARAGRAPH)]
    return list(tokens[indices[0] : indices[-1] + 1]) if indices else []


def split_list(tokens: Sequence[Token], separator: str = ",") -> list[list[Token]]:
    """Return the items of `tokens` between the `separator` tokens outside braces, without outer spaces and braces."""
    items: list[list[Token]] = [[]]
    depth = 0
    for token in tokens:
        depth += (token.text == "{") - (token.text == "}")
        if token.text == separator and not depth:
            items.append([])
        else:
            items[-1].append(token)
    return [strip_braces(strip_spaces(item)) for item in items]


def read_environment_body(stream: TokenStream, call: Token) -> list[Token]:
    r"""Return the tokens before the \end of the current environment, which stays in the input."""
    body = read_until(stream, (r"\end",), call._replace(text=r"\begin"), is_nesting=True)
    stream.push_tokens([Token(r"\end", body[-1].offset if body else call.offset)])
    return strip_spaces(body)


def skip_verbatim_argument(stream: TokenStream, call: Token) -> None:
    """Skip text in braces, or between two copies of any other character, without tokenizing it if possible."""
    if stream.pending:
        opener = stream.pending.pop()
        read_until(stream, ("}" if opener.text == "{" else opener.text,), opener)
    elif not stream.skip_source(r"[ \t]*(?:\{(?:[^{}]|\{[^{}]*\})*+\}|(\S)[^\n]*?\1)"):
        raise ParseError(f"the argument of {call.text} is never closed", call.offset)


def skip_to_environment(stream: TokenStream, command: str, name: str, call: Token) -> None:
    r"""Skip the input before `command`{`name`}, where `command` is \begin or \end."""
    marker = f"{command}{{{name}}}"
    while stream.pending:
        if stream.pending[-1].text == command and join_text(stream.pending[: -len(name) - 4 : -1]) == marker:
            return
        stream.pending.pop()
    if not stream.skip_source(rf"(?s).*?(?={re.escape(command)} *\{{{re.escape(name)}\}})"):
        raise ParseError(f"'{call.text}' is never closed by '{marker}'", call.offset)


def read_arguments(stream: TokenStream, macro: Macro, call: Token) -> list[Sequence[Token]]:
    """Consume and return one argument for each parameter of `macro`. Errors are reported at the token `call`."""
    if not macro.parameters and not macro.prefix:
        return []
    for text in macro.prefix:
        token = stream.read_token()
        if token is None or token.text != text:
            stream.push_tokens([token] if token else [])
            raise ParseError(f"{call.text} must be followed by '{''.join(macro.prefix)}'", call.offset)
    arguments: list[Sequence[Token]] = []
    is_long = macro.is_long and "@" not in call.text
    overlay: Sequence[Token] = ()  # The last argument, which beamer accepts before any other too
    while len(arguments) < len(macro.parameters):
        remaining = macro.parameters[len(arguments) :]
        if remaining[-1].kind == "overlay" and not overlay:
            overlay = _read_parameter(stream, remaining[-1], call, is_long)
        if remaining[0].kind == "overlay":
            arguments.append(overlay)
        elif remaining[0].kind == "embellishment":
            arguments += _read_embellishments(stream, remaining, call)
        else:
            arguments.append(_read_parameter(stream, remaining[0], call, is_long))
    return arguments


def _read_parameter(stream: TokenStream, parameter: Parameter, call: Token, is_long: bool) -> Sequence[Token]:
    match parameter.kind:
        case "mandatory":
            return read_argument(stream)
        case "delimited":
            argument = strip_braces(read_until(stream, parameter.delimiter, call, is_long=is_long))
            if parameter.delimiter[-1] == "{":
                stream.push_tokens(make_tokens(call.offset, "{"))
            return argument
        case "flag":
            return make_tokens(call.offset, TRUE if stream.accept(parameter.opener) else FALSE)
        case "verbatim":
            skip_verbatim_argument(stream, call)
            return []
        case "body":
            return read_environment_body(stream, call)
    if not (opener := stream.accept(parameter.opener)):
        return _get_default(parameter, call)
    argument = read_until(stream, parameter.delimiter, opener, parameter.is_nesting)
    if parameter.kind == "overlay":
        return [opener, *argument, Token(">", opener.offset)]
    return argument if opener.text == "{" else strip_braces(argument)


def _read_embellishments(stream: TokenStream, parameters: Sequence[Parameter], call: Token) -> list[Sequence[Token]]:
    """Return the arguments of the leading embellishments in `parameters`, which the call may give in any order."""
    count = next((index for index, item in enumerate(parameters) if item.kind != "embellishment"), len(parameters))
    missing = {parameter.opener for parameter in parameters[:count]}
    arguments_by_opener = {}
    while (opener := stream.peek_text()) in missing:
        stream.read_nonspace()
        missing.remove(opener)
        arguments_by_opener[opener] = read_argument(stream)
    return [
        arguments_by_opener.get(parameter.opener, _get_default(parameter, call)) for parameter in parameters[:count]
    ]


def _get_default(parameter: Parameter, call: Token) -> list[Token]:
    return [token._replace(offset=call.offset) for token in parameter.default]


def parse_argument_specification(stream: TokenStream, position: int) -> tuple[Parameter, ...]:
    """Return the parameters that the xparse specification in `stream` declares. `position` is for errors."""
    parameters: list[Parameter] = []
    no_value = (Token(NO_VALUE, position),)
    while token := stream.read_nonspace():
        match letter := token.text:
            case "+" | "!" | r"\par":
                pass
            case "m" | "v" | "b":
                parameters.append({"m": MANDATORY, "v": Parameter("verbatim"), "b": Parameter("body")}[letter])
            case "s" | "t":
                parameters.append(Parameter("flag", "*" if letter == "s" else join_text(read_argument(stream))))
            case "l" | "u":
                delimiter = ("{",) if letter == "l" else tuple(item.text for item in read_argument(stream))
                parameters.append(Parameter("delimited", delimiter=delimiter) if delimiter else MANDATORY)
            case "o" | "O" | "g" | "G" | "d" | "D" | "r" | "R":
                opener, closer = {"o": ("[", "]"), "g": ("{", "}")}.get(letter.lower()) or (
                    join_text(read_argument(stream)) for _ in range(2)
                )
                default = tuple(read_argument(stream)) if letter.isupper() else no_value
                parameters.append(Parameter("optional", opener, (closer,), default, is_nesting=opener != "{"))
            case "e" | "E":
                openers = [item.text for item in read_argument(stream) if item.text != SPACE]
                with stream.redirect_input(read_argument(stream) if letter == "E" else ()):
                    for opener in openers:
                        default = tuple(read_argument(stream)) if stream.peek_text() else no_value
                        parameters.append(Parameter("embellishment", opener, default=default))
            case _:
                raise ParseError(f"the xparse argument type '{letter}' is not supported", position)
    return tuple(parameters)
