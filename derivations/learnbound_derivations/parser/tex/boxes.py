"""Boxes that put their content in math mode, or that do not show it."""

import re

from learnbound_derivations.parser.lexer.tokens import Token
from learnbound_derivations.parser.tex.arguments import read_argument, split_list
from learnbound_derivations.parser.tex.engine import Engine
from learnbound_derivations.parser.tex.meanings import Macro, register_primitive
from learnbound_derivations.parser.tex.stream import add_braces, join_text, make_tokens

TCOLORBOX_MATH_OPTION = re.compile(r"(?:ams (equation|align|gather)\*?|math)(?: (upper|lower))?")


@register_primitive(r"\boxed")
def read_boxed_math(engine: Engine, call: Token) -> None:
    r"""Pass on \boxed in a formula. In text, push its argument as an inline formula."""
    if engine.formula:
        engine.emit_token(call)
    else:
        argument = add_braces(read_argument(engine.stream), call.offset)
        engine.stream.push_tokens([Token("$", call.offset), call, *argument, Token("$", call.offset)])


@register_primitive(r"\phantom \hphantom \vphantom")
def skip_phantom(engine: Engine, call: Token) -> None:
    """Pass on `call` in a formula. In text, discard its argument, which is not printed."""
    if engine.formula:
        engine.emit_token(call)
    else:
        read_argument(engine.stream)


@register_primitive(r"\tcb@options")
def apply_tcolorbox_options(engine: Engine, call: Token) -> None:
    """Consume the options of a tcolorbox. Push its title, and open a display in each part that the options select."""
    options = split_list(read_argument(engine.stream))
    upper = lower = ""
    for option in options:
        if match := TCOLORBOX_MATH_OPTION.fullmatch(join_text(option)):
            environment = match[1] or "equation"
            upper, lower = upper if match[2] == "lower" else environment, lower if match[2] == "upper" else environment

    def build_command(prefix: str, environment: str) -> list[Token]:
        return make_tokens(call.offset, f"\\{prefix}{environment}" if environment else r"\relax")

    redefinition = [*make_tokens(call.offset, r"\let", r"\tcb@end"), *build_command("end", lower)]
    engine.define_command(r"\tcb@end", Macro(tuple(build_command("end", upper))))
    engine.define_command(r"\tcblower", Macro((*build_command("end", upper), *redefinition, *build_command("", lower))))
    titles = [option for option in options if re.search(r"^[\w ]*title *=|\$.+\$|\\\(.+\\\)", join_text(option))]
    engine.stream.push_tokens(
        [*(token for title in titles for token in (*title, Token(" ", call.offset))), *build_command("", upper)]
    )
