"""Groups, environments, verbatim text, and the commands that open and close a formula."""

import re

from learnbound_derivations.parser.lexer import vocabulary
from learnbound_derivations.parser.lexer.tokens import Token, tokenize
from learnbound_derivations.parser.tex import command_tables
from learnbound_derivations.parser.tex.arguments import (
    read_argument,
    read_environment_body,
    read_optional_argument,
    read_until,
    skip_to_environment,
    skip_verbatim_argument,
    split_list,
)
from learnbound_derivations.parser.tex.engine import PICTURE_FLAG, Engine
from learnbound_derivations.parser.tex.meanings import (
    MAX_GROUP_DEPTH,
    PRIMITIVES,
    Alias,
    Ambiguous,
    Constant,
    Macro,
    Primitive,
    register_primitive,
)
from learnbound_derivations.parser.tex.stream import add_braces, insert_spaces, join_text, make_tokens
from learnbound_derivations.parser.tex.tables import TABLE_ENVIRONMENTS, apply_column_specification

EXTERNAL_OPENER = ""  # Of a formula whose extent the caller knows; no token closes it.
MATH_ESCAPE_FLAG = "has mathescape"  # A key in the table of meanings
PROSE_START = re.compile(r"(?:[^\W\d_]{2,}[ ,.]+){3}|\\(?:sub)*section|\\chapter|\\item\b")


@register_primitive("{")
def open_brace(engine: Engine, call: Token) -> None:
    """Open a brace group, and emit the brace `call`."""
    engine.scopes.open_group("{")
    if engine.formula:
        engine.formula.open_brace()
    engine.emit_token(call)


@register_primitive("}")
def close_brace(engine: Engine, call: Token) -> None:
    """Close a brace group, and emit the brace `call`. An unclosed $ formula inside the group ends too."""
    if (formula := engine.formula) and len(formula.math_modes) > 1:
        formula.math_modes.pop()
    elif formula and formula.opener.text == "$":  # As in the column type >{$}c<{$}
        engine.close_formula()
    engine.scopes.close_group("{")
    engine.emit_token(call)


@register_primitive(r"\begingroup")
def open_group(engine: Engine, call: Token) -> None:
    """Open the group of a \\begingroup."""
    engine.scopes.open_group(call.text)


@register_primitive(r"\endgroup")
def close_group(engine: Engine, call: Token) -> None:
    """Close the group of the matching \\begingroup."""
    engine.scopes.close_group(r"\begingroup")


@register_primitive(r"\par")
def end_paragraph(engine: Engine, call: Token) -> None:
    """A blank line in a formula is an error in TeX. It is tolerated in a display unless prose follows."""
    stream, formula = engine.stream, engine.formula
    if formula and formula.opener.text != EXTERNAL_OPENER:
        precedes_prose = not stream.pending and PROSE_START.match(stream.text, stream.offset)
        if not formula.is_display or (precedes_prose and len(formula.math_modes) == 1):
            engine.abandon_formula()
    engine.emit_token(call._replace(text=" ") if engine.formula else call)


@register_primitive("$")
def switch_math_mode(engine: Engine, call: Token) -> None:
    """Open or close a formula at the dollar sign `call`; inside a nested group, toggle math mode instead."""
    formula = engine.formula
    if formula is None:
        is_display = _accept_dollar(engine)
        engine.open_formula(call._replace(text="$$" if is_display else "$"), is_display)
    elif len(formula.math_modes) > 1:
        formula.math_modes[-1] = not formula.math_modes[-1]
        engine.emit_token(call)
    elif formula.opener.text in ("$", r"\(") or (formula.opener.text in ("$$", r"\[") and _accept_dollar(engine)):
        engine.close_formula()
    else:
        engine.emit_token(call)


def _accept_dollar(engine: Engine) -> bool:
    token = engine.stream.read_token()
    if token and token.text != "$":
        engine.stream.push_tokens([token])
    return token is not None and token.text == "$"


def _is_outermost(engine: Engine) -> bool:
    """Return whether a formula is open, a token may close it, and no brace is open inside it."""
    formula = engine.formula
    if formula is None or formula.opener.text == EXTERNAL_OPENER or len(formula.math_modes) > 1:
        return False
    return not formula.tokens or formula.tokens[-1].text not in vocabulary.SIZE_COMMANDS


@register_primitive(r"\( \[")
def open_math(engine: Engine, call: Token) -> None:
    """Open a formula at `call`, which is \\( or \\[; inside a formula, return to math mode instead."""
    if engine.formula and _is_outermost(engine) and call.text in (engine.formula.opener.text, r"\["):
        engine.abandon_formula()
    if engine.formula:
        engine.formula.math_modes[-1] = True
        engine.emit_token(call)
    else:
        engine.open_formula(call, is_display=call.text == r"\[")


@register_primitive(r"\) \]")
def close_math(engine: Engine, call: Token) -> None:
    """Close the open formula if `call`, which is \\) or \\], matches it; otherwise emit `call`."""
    if engine.formula and _is_outermost(engine) and engine.formula.is_display == (call.text == r"\]"):
        engine.close_formula()
    else:
        engine.emit_token(call)


@register_primitive(r"\ensuremath")
def ensure_math(engine: Engine, call: Token) -> None:
    """Push the argument of \\ensuremath, between dollar signs unless the engine is in math mode."""
    argument = read_argument(engine.stream)
    if engine.is_math_mode:
        is_script = engine.formula and engine.formula.tokens and engine.formula.tokens[-1].text in ("^", "_")
        engine.stream.push_tokens(add_braces(argument, call.offset) if is_script else argument)
    else:
        engine.stream.push_tokens([*make_tokens(call.offset, "$", r"\relax"), *argument, Token("$", call.offset)])


def _emit_environment(engine: Engine, command: str, name: str, position: int) -> None:
    texts = [command, "{", *name, "}"] if engine.formula else [f"{command}{{{name}}}"]
    for token in make_tokens(position, *texts):
        engine.emit_token(token)


def _is_runnable(engine: Engine, name: str) -> bool:
    """Return whether the environment `name` has code to run. A default macro of the same name is unrelated."""
    meaning = engine.get_meaning(f"\\{name}")
    if isinstance(meaning, Macro) and engine.formula and engine.is_opaque(meaning):
        return False
    is_defined = engine.scopes.meanings.get(f"\\{name}") or engine.get_meaning(rf"\end{name}")
    return bool(is_defined) and meaning is not None and not isinstance(meaning, Alias)


@register_primitive(r"\begin")
def begin_environment(engine: Engine, call: Token) -> None:
    """Open the group of the environment named after \\begin, and push its begin code and hooks."""
    name = engine.read_text_argument()
    if name in TABLE_ENVIRONMENTS and (formula := engine.formula) and not formula.tokens:  # It only centres the table.
        argument = add_braces(make_tokens(call.offset, *name), call.offset)
        body = read_environment_body(engine.stream, call)
        end = read_argument(engine.stream)
        read_argument(engine.stream)
        formula.deferred_text += [call, *argument, *body, *end, *argument]
        return
    if name in command_tables.OUTER_DISPLAYS and _is_outermost(engine):
        engine.abandon_formula()
    if name != "document":
        engine.scopes.open_group(name, call.offset)
    if name == "minipage":  # Running text, even in a picture
        engine.scopes.assign_meaning(PICTURE_FLAG, None, is_global=False)
    is_runnable = _is_runnable(engine, name)
    if not is_runnable or not (engine.formula or name in command_tables.DISPLAYS):
        _emit_environment(engine, call.text, name, call.offset)
    if is_runnable:
        engine.stream.push_tokens([Token(f"\\{name}", call.offset)])
    elif name in TABLE_ENVIRONMENTS and not engine.formula:
        apply_column_specification(engine, name, call.offset)
    engine.stream.push_tokens(
        [token._replace(offset=call.offset) for token in engine.hooks.get(f"env/{name}/begin", ())]
    )


@register_primitive(r"\end")
def end_environment(engine: Engine, call: Token) -> None:
    """Push the end code of the environment named after \\end, and the command that closes its group."""
    name = engine.read_text_argument()
    is_runnable = _is_runnable(engine, name)
    closing = [Token(rf"\end{name}", call.offset)] if is_runnable and engine.get_meaning(rf"\end{name}") else []
    is_emitted = not is_runnable or not (engine.formula or name in command_tables.DISPLAYS)
    finisher = r"\@endemitted" if is_emitted else r"\@endenvironment"
    engine.stream.push_tokens([*closing, Token(finisher, call.offset, annotation=name)])


@register_primitive(r"\@endenvironment \@endemitted")
def finish_environment(engine: Engine, call: Token) -> None:
    """Close the group of the environment that `call.annotation` names, after its closing code has run."""
    name, formula = call.annotation, engine.formula
    if formula and formula.opener.text != EXTERNAL_OPENER:
        inner_groups = engine.scopes.groups[formula.group_depth :][-MAX_GROUP_DEPTH:]
        outer_groups = engine.scopes.groups[: formula.group_depth][-1:]
        if all(group.opener != name for group in inner_groups) and any(group.opener == name for group in outer_groups):
            engine.abandon_formula()
    if call.text == r"\@endemitted":
        _emit_environment(engine, r"\end", name, call.offset)
    engine.scopes.close_through(name)


@register_primitive(" ".join(f"\\{name}" for name in command_tables.DISPLAYS))
def begin_display(engine: Engine, call: Token) -> None:
    """Start the math environment `call`, opening a formula if none is open."""
    name = call.text[1:]
    formula = engine.formula or engine.open_formula(Token(rf"\begin{{{name}}}", call.offset), name != "math")
    formula.environment_depth += 1
    if name.startswith(("dmath", "IEEE")):
        read_optional_argument(engine.stream)
    _emit_environment(engine, r"\begin", name, call.offset)


@register_primitive(" ".join(rf"\end{name}" for name in command_tables.DISPLAYS))
def end_display(engine: Engine, call: Token) -> None:
    """End the math environment of `call`, and close the formula if that environment opened it."""
    if not (formula := engine.formula):
        return
    if formula.environment_depth or formula.opener.text == EXTERNAL_OPENER:
        _emit_environment(engine, r"\end", call.text.removeprefix(r"\end"), call.offset)
    formula.environment_depth -= 1
    if formula.opener.text != EXTERNAL_OPENER and formula.environment_depth < formula.opener.text.startswith(r"\begin"):
        engine.close_formula()


@register_primitive(r"\empheq")
def begin_empheq(engine: Engine, call: Token) -> None:
    """Read the rows as an alignment, or as cases if the option `left` holds the start of a formula."""
    options = split_list(read_optional_argument(engine.stream) or [])
    read_argument(engine.stream)
    values = [option[len("left") :] for option in options if re.match(r"left\s*=", join_text(option))]
    left = [part for value in values for part in value[join_text(value).index("=") + 1 :]]
    left = [token for token in split_list(left)[0] if not token.text.startswith(r"\empheq")]
    is_cases = any(token.text not in (" ", *vocabulary.SPACES) for token in left)
    opening = [Token(r"\numcases", call.offset), *add_braces(left, call.offset)] if is_cases else None
    engine.define_command(r"\endempheq", Macro((Token(r"\endnumcases" if is_cases else r"\endalign", call.offset),)))
    engine.stream.push_tokens(opening or [Token(r"\align", call.offset)])


@register_primitive(" ".join(command_tables.ARGUMENT_COUNTS))
def group_arguments(engine: Engine, call: Token) -> None:
    r"""Pass on a command such as \frac, with braces around each argument that is a single macro."""
    engine.emit_token(call)
    if not engine.formula:
        return
    tokens: list[Token] = []
    for remaining_count in reversed(range(command_tables.ARGUMENT_COUNTS[call.text])):
        text = engine.stream.peek_text()
        if text in ("", "}", "$", "[", "<") or (text == "{" and not remaining_count):
            break
        if token := engine.stream.read_nonspace():
            meaning = engine.scopes.meanings.get(text)
            if text == "{":
                tokens += [token, *read_until(engine.stream, ("}",), token), Token("}", token.offset)]
            elif isinstance(meaning, Macro | Ambiguous) and not getattr(meaning, "parameters", ()):
                tokens += add_braces([token], token.offset)
            else:
                tokens.append(token._replace(is_spaced=True))
                if len(text) > 1 and text not in vocabulary.LETTERS:
                    break
    engine.stream.push_tokens(tokens)


@register_primitive(r"\intertext \shortintertext \footnote")
def defer_text(engine: Engine, call: Token) -> None:
    """Pass on text inside a formula. If it holds formulas of its own, read it again after the enclosing one."""
    engine.emit_token(call._replace(text=call.text.replace("short", "")))
    if engine.formula:
        text = add_braces(read_argument(engine.stream), call.offset)
        if any(token.text in command_tables.CONTENT_COMMANDS for token in text):
            engine.formula.deferred_text += text
        engine.stream.push_tokens(text)


@register_primitive(r"\tikzpicture")
def begin_picture(engine: Engine, call: Token) -> None:
    """Mark the current group as a picture, whose inline formulas are labels. In a formula, defer the picture."""
    if engine.formula:
        engine.formula.deferred_text += _wrap_in_picture(read_environment_body(engine.stream, call), call.offset)
    elif engine.scopes.groups:
        engine.scopes.assign_meaning(PICTURE_FLAG, Constant(1), is_global=False)


def _wrap_in_picture(tokens: list[Token], position: int) -> list[Token]:
    return [*make_tokens(position, r"\begingroup", r"\tikzpicture"), *tokens, Token(r"\endgroup", position)]


@register_primitive(r"\lst@set")
def set_listing_options(engine: Engine, call: Token) -> None:
    """Record the value of `mathescape`, if the listings options in the next argument set it."""
    _apply_math_escape(engine, join_text(read_argument(engine.stream)))


def _apply_math_escape(engine: Engine, options: str) -> None:
    if option := re.search(r"\bmathescape\b( *= *false)?", options):
        engine.define_command(MATH_ESCAPE_FLAG, None if option[1] else Constant(1))


@register_primitive(r"\lst@listing")
def skip_listing(engine: Engine, call: Token) -> None:
    """Skip the listing that `call` begins. Under `mathescape`, push its formulas as labels."""
    stream, start = engine.stream, engine.stream.offset
    skip_verbatim_environment(engine, call)
    if options := re.compile(r"[ \t]*\[[^\]]*").match(stream.text, start, stream.offset):
        _apply_math_escape(engine, options[0])
    if engine.scopes.meanings.get(MATH_ESCAPE_FLAG):
        formulas = re.compile(r"\$[^$]+\$").finditer(stream.text, start, stream.offset)
        tokens = [token for match in formulas for token in tokenize(match[0], stream.base + match.start())]
        stream.push_tokens(_wrap_in_picture(insert_spaces(tokens), call.offset))


@register_primitive(r"\verbatim")
def skip_verbatim_environment(engine: Engine, call: Token) -> None:
    """Skip to the \\end of the environment that `call` begins, or emit `call` if it begins none."""
    if name := engine.scopes.find_environment(call.offset):
        skip_to_environment(engine.stream, r"\end", name, call._replace(text=rf"\begin{{{name}}}"))
    else:
        engine.emit_token(call)


@register_primitive(r"\verb \Verb \lstinline \mintinline \mint \url \nolinkurl \href")
def skip_inline_verbatim(engine: Engine, call: Token) -> None:
    """Skip the verbatim argument of `call`, a command such as \\verb or \\url, and emit a space."""
    engine.stream.accept("*")
    if call.text != r"\verb":
        read_optional_argument(engine.stream)
    if call.text.startswith(r"\mint"):
        read_argument(engine.stream)
    if "url" not in call.text or engine.stream.peek_text() != "}":
        skip_verbatim_argument(engine.stream, call)
    engine.emit_token(call._replace(text=" "))


@register_primitive(r"\MakeShortVerb \DefineShortVerb \lstMakeShortInline \DeleteShortVerb \UndefineShortVerb")
def switch_short_verbatim(engine: Engine, call: Token) -> None:
    """Enable or disable, according to `call`, the character in its argument as a verbatim delimiter."""
    engine.stream.accept("*")
    read_optional_argument(engine.stream)
    character = join_text(read_argument(engine.stream))[-1:]
    if character and character not in PRIMITIVES:
        is_enabled = not call.text.startswith((r"\Delete", r"\Undefine"))
        engine.stream.active_characters = "".join(sorted({*engine.stream.active_characters, character}))
        engine.define_command(
            character, Primitive(character, _skip_short_verbatim) if is_enabled else None, is_global=True
        )


def _skip_short_verbatim(engine: Engine, call: Token) -> None:
    pattern = rf"[^\n]*?{re.escape(call.text)}"
    if engine.formula or engine.stream.pending or not engine.stream.skip_source(pattern):
        engine.emit_token(call)
