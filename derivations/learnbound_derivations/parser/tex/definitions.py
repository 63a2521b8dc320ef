r"""Commands that define commands and environments, and the primitives that control expansion."""

from collections.abc import Sequence

from learnbound_derivations.parser.lexer.tokens import ParseError, Token
from learnbound_derivations.parser.tex import command_tables
from learnbound_derivations.parser.tex.arguments import (
    MANDATORY,
    parse_argument_specification,
    read_argument,
    read_optional_argument,
    read_until,
    strip_spaces,
)
from learnbound_derivations.parser.tex.conditionals import CONSTRUCTED, read_command_name
from learnbound_derivations.parser.tex.engine import Engine
from learnbound_derivations.parser.tex.meanings import (
    PRIMITIVES,
    Alias,
    Ambiguous,
    Macro,
    Meaning,
    Parameter,
    Primitive,
    compile_body,
    register_primitive,
)
from learnbound_derivations.parser.tex.numbers import accept_expanded, read_integer
from learnbound_derivations.parser.tex.stream import SPACE, add_braces, is_command, is_control_word, make_tokens

XPARSE_VERBS = ("New", "Renew", "Provide", "Declare")
COMMAND_DEFINERS = (
    r"\newcommand \renewcommand \providecommand \DeclareRobustCommand \newrobustcmd \renewrobustcmd \providerobustcmd "
    + " ".join(rf"\{verb}DocumentCommand \{verb}ExpandableDocumentCommand" for verb in XPARSE_VERBS)
)
ENVIRONMENT_DEFINERS = r"\newenvironment \renewenvironment \NewEnviron \RenewEnviron " + " ".join(
    rf"\{verb}DocumentEnvironment" for verb in XPARSE_VERBS
)
DEFINERS = frozenset(
    rf"{COMMAND_DEFINERS} {ENVIRONMENT_DEFINERS} \def \gdef \edef \xdef \let \DeclareMathOperator "
    r"\DeclarePairedDelimiter \DeclarePairedDelimiterX \DeclarePairedDelimiterXPP".split()
)


def define_command(engine: Engine, name: str, meaning: Meaning | None, is_global: bool = False) -> None:
    """Give `name` the `meaning`, unless that would only change how a command that the reader knows is typeset."""
    is_global = is_global or r"\global" in engine.prefixes
    engine.prefixes.clear()
    is_known = name in command_tables.KNOWN_COMMANDS or name in PRIMITIVES or name in engine.defaults
    is_restyled = is_known and isinstance(meaning, Macro) and engine.is_opaque(meaning)
    is_fixed = name in command_tables.FIXED_COMMANDS or (
        engine.files.is_in_local_package and (name in command_tables.STRUCTURE_COMMANDS or name in PRIMITIVES)
    )
    if is_command(name) and not is_restyled and not (is_fixed and name not in command_tables.REUSED_NAMES):
        engine.define_command(name, meaning, is_global)


def _is_available(engine: Engine, name: str) -> bool:
    meaning = engine.scopes.meanings.get(name)
    return meaning is PRIMITIVES[r"\relax"] or (meaning is None and name not in command_tables.KNOWN_COMMANDS)


def _read_name(engine: Engine) -> str:
    tokens = strip_spaces(read_argument(engine.stream))
    return tokens[0].text if len(tokens) == 1 else ""


@register_primitive(r"\global \long \protected \outer")
def add_prefix(engine: Engine, call: Token) -> None:
    """Record the prefix `call`, such as \\global, for the next definition or assignment."""
    engine.prefixes.add(call.text)
    accept_expanded(engine)
    name = engine.stream.peek_text()
    if engine.get_meaning(name) is None:  # An assignment that is not modelled
        engine.prefixes.clear()


@register_primitive(r"\def \gdef \edef \xdef")
def define_macro(engine: Engine, call: Token) -> None:
    """Consume the name, parameter text and body after `call`, a \\def or one of its variants, and define the macro."""
    name = engine.stream.read_nonspace()
    if name is None or not (is_command(name.text) or engine.has_local_definitions):  # Markdown prose may mention \def.
        return
    prefixes = set(engine.prefixes)
    texts = [token.text for token in read_until(engine.stream, ("{",), call, is_long=False)]
    body = read_until(engine.stream, ("}",), Token("{", call.offset))
    segments: list[list[str]] = [[]]  # The prefix, then the delimiter of each parameter
    for previous, text in zip(["", *texts], texts, strict=False):
        if text == "#":
            segments.append([])
        elif previous != "#":
            segments[-1].append(text)
    if texts[-1:] == ["#"] and len(segments) > 2:
        segments[-2:] = [[*segments[-2], "{"]]
    elif texts[-1:] == ["#"]:
        segments.pop()
    parameters = tuple(Parameter("delimited", delimiter=tuple(item)) if item else MANDATORY for item in segments[1:])
    uncertainty_count = len(engine.uncertainties)
    if call.text in (r"\edef", r"\xdef"):
        body = engine.expand_tokens(body)
    flags = r"\protected" in prefixes, r"\long" in prefixes
    meaning: Meaning = Macro(compile_body(body, len(parameters)), parameters, tuple(segments[0]), *flags)
    if len(engine.uncertainties) > uncertainty_count:
        meaning = Ambiguous((Alias(name.text), meaning), f"a value in {call.text}")
    define_command(engine, name.text, meaning, call.text in (r"\gdef", r"\xdef"))


def _copy_meaning(engine: Engine, name: str) -> Meaning | None:
    if name in command_tables.UNDEFINED_COMMANDS:
        return None
    meaning = engine.get_meaning(name)
    if meaning is None and name.startswith(r"\if") and name != r"\iff":
        return PRIMITIVES[r"\if@undecided"]
    return meaning or Alias(name)


@register_primitive(r"\let")
def copy_command(engine: Engine, call: Token) -> None:
    """Give the command after \\let the current meaning of the token that follows it."""
    name = engine.stream.read_nonspace()
    original = engine.stream.read_nonspace()
    if original and original.text == "=" and (original := engine.stream.read_token()) and original.text == SPACE:
        original = engine.stream.read_token()
    if name and original:
        define_command(engine, name.text, _copy_meaning(engine, original.text))


@register_primitive(r"\futurelet")
def copy_future_command(engine: Engine, call: Token) -> None:
    """Give the command after \\futurelet the meaning of the second token after it, leaving both tokens unread."""
    name, first, second = (engine.stream.read_token() for _ in range(3))
    engine.stream.push_tokens([token for token in (first, second) if token])
    if name and second:
        define_command(engine, name.text, _copy_meaning(engine, second.text))


def _read_latex_parameters(engine: Engine, has_overlay: bool) -> tuple[Parameter, ...]:
    r"""Return the parameters that [count][default] declares after \newcommand or \newenvironment."""
    with engine.stream.redirect_input(read_optional_argument(engine.stream) or ()):
        parameters = [MANDATORY] * min(read_integer(engine) or 0, 9)
    if parameters and (default := read_optional_argument(engine.stream)) is not None:
        parameters[0] = Parameter("optional", "[", ("]",), tuple(default))
    return (*parameters, Parameter("overlay", "<", (">",))) if has_overlay else tuple(parameters)


def _read_xparse_parameters(engine: Engine, call: Token) -> tuple[Parameter, ...] | ParseError:
    with engine.stream.redirect_input(read_argument(engine.stream)):
        try:
            return parse_argument_specification(engine.stream, call.offset)
        except ParseError as error:
            return error


def _build_macro(
    name: str, parameters: tuple[Parameter, ...] | ParseError, body: Sequence[Token], is_protected: bool, is_long: bool
) -> Meaning:
    """Return the macro `name`, or a primitive that raises the error in `parameters` where it is used."""
    if not isinstance(parameters, ParseError):
        return Macro(compile_body(body, len(parameters)), parameters, (), is_protected, is_long)

    def raise_error(engine: Engine, call: Token) -> None:
        raise ParseError(f"{name} cannot be expanded: {parameters}", call.offset)

    return Primitive(name, raise_error)


@register_primitive(COMMAND_DEFINERS)
def define_latex_command(engine: Engine, call: Token) -> None:
    """Consume the arguments of `call`, a \\newcommand or one of its variants, and define the macro."""
    has_overlay = read_optional_argument(engine.stream, "<>") is not None
    is_long = not engine.stream.accept("*")
    name = _read_name(engine)
    is_xparse = "Document" in call.text
    parameters = _read_xparse_parameters(engine, call) if is_xparse else _read_latex_parameters(engine, has_overlay)
    body = read_argument(engine.stream)
    is_protected = "robust" in call.text.lower() or (is_xparse and "Expandable" not in call.text)
    if not call.text.lower().startswith(r"\provide") or _is_available(engine, name):
        define_command(engine, name, _build_macro(name, parameters, body, is_protected, is_long))


@register_primitive(ENVIRONMENT_DEFINERS)
def define_environment(engine: Engine, call: Token) -> None:
    """Consume the arguments of `call`, a \\newenvironment or a variant, and define the begin and end macros."""
    has_overlay = read_optional_argument(engine.stream, "<>") is not None
    engine.stream.accept("*")
    name = engine.read_text_argument()
    is_xparse = "Document" in call.text
    parameters = _read_xparse_parameters(engine, call) if is_xparse else _read_latex_parameters(engine, has_overlay)
    opening = read_argument(engine.stream)
    if isinstance(parameters, tuple) and call.text.endswith("Environ"):
        closing = read_optional_argument(engine.stream) or []
        parameters = (*parameters, Parameter("body"))
        opening = [*make_tokens(call.offset, r"\@storebody", "{", "#", str(len(parameters)), "}"), *opening]
    else:
        closing = read_argument(engine.stream)
    if is_xparse and any(token.text == "#" for token in closing):  # The closing code can use the arguments.
        opening = [*make_tokens(call.offset, r"\def", rf"\end{name}"), *add_braces(closing, call.offset), *opening]
    if call.text.startswith(r"\Provide") and not _is_available(engine, f"\\{name}"):
        return
    previous = engine.scopes.meanings.get(f"\\{name}")
    define_command(engine, f"\\{name}", _build_macro(name, parameters, opening, is_xparse, is_long=True))
    if engine.scopes.meanings.get(f"\\{name}") is not previous:
        engine.define_command(rf"\end{name}", Macro(compile_body(closing, 0)))


@register_primitive(r"\@invalidate")
def invalidate_macro(engine: Engine, call: Token) -> None:
    """Mark the macro that comes next as changed in an unknown way."""
    name = _read_name(engine)
    if isinstance(meaning := engine.scopes.meanings.get(name), Macro):
        engine.define_command(name, Ambiguous((Alias(name), meaning), "the effect of a patch"))


@register_primitive(r"\@storebody")
def store_environment_body(engine: Engine, call: Token) -> None:
    """Define \\BODY as the next argument, keeping the source positions of its tokens."""
    engine.define_command(r"\BODY", Macro(tuple(read_argument(engine.stream)), keeps_positions=True))


@register_primitive(r"\expandafter", is_expandable=True)
def expand_after(engine: Engine, call: Token) -> None:
    """Expand the second token after \\expandafter once, and push the first back in front of the result."""
    first, second = engine.stream.read_token(), engine.stream.read_token()
    if second and not engine.expand_token(second, engine.resolve_meaning(second)):
        engine.stream.push_tokens([second])
    engine.stream.push_tokens([first] if first else [])


@register_primitive(r"\csname", is_expandable=True)
def construct_command(engine: Engine, call: Token) -> None:
    """Push the command whose name is the expanded text between \\csname and \\endcsname."""
    name = read_command_name(engine)
    engine.stream.push_tokens(
        [Token(name if name != "\\" else r"\relax", call.offset, call.is_spaced, annotation=CONSTRUCTED)]
    )


@register_primitive(r"\string \detokenize", is_expandable=True)
def convert_to_characters(engine: Engine, call: Token) -> None:
    """Push the token after \\string, or the argument of \\detokenize, as characters with no special meaning."""
    if call.text == r"\string":
        text = token.text if (token := engine.stream.read_token()) else ""
    else:
        accept_expanded(engine)
        tokens = read_argument(engine.stream)
        text = "".join(f"{token.text} " if is_control_word(token.text) else token.text for token in tokens)
    # Braces and dollar signs lose their category, so their full-width forms stand for them.
    inert_text = text.translate({ord(character): ord(character) + 0xFEE0 for character in "{}$"})
    engine.stream.push_tokens(make_tokens(call.offset, *inert_text))


@register_primitive(r"\expanded", is_expandable=True)
def expand_argument(engine: Engine, call: Token) -> None:
    """Push the full expansion of the argument of \\expanded."""
    engine.stream.push_tokens(engine.expand_tokens(read_argument(engine.stream)))


@register_primitive(r"\unexpanded")
def unwrap_argument(engine: Engine, call: Token) -> None:
    """Push the argument of \\unexpanded without its braces."""
    engine.stream.push_tokens(read_argument(engine.stream))


@register_primitive(r"\relax \noexpand \endcsname \protect \ignorespaces")
def skip_command(engine: Engine, call: Token) -> None:
    """Ignore `call`, a command such as \\relax. In a formula it counts as a space."""
    if engine.formula:
        engine.formula.has_pending_space = True


@register_primitive(r"\@ifnextchar")
def select_by_next_token(engine: Engine, call: Token) -> None:
    """Push the second argument of \\@ifnextchar if the next token equals the first, and otherwise the third."""
    expected, if_equal, if_different = (read_argument(engine.stream) for _ in range(3))
    following = engine.stream.peek_text()
    is_equal = bool(expected) and _copy_meaning(engine, expected[0].text) == _copy_meaning(engine, following)
    if is_equal and (token := engine.stream.read_nonspace()):
        engine.stream.push_tokens([token])
    engine.stream.push_tokens(if_equal if is_equal else if_different)


@register_primitive(r"\makeatletter \makeatother \ExplSyntaxOn \ExplSyntaxOff \ProvidesExplPackage \ProvidesExplClass")
def switch_letters(engine: Engine, call: Token) -> None:
    """Set whether command names can contain @ (\\makeatletter) or _ and : (\\ExplSyntaxOn), according to `call`."""
    _set_letters(engine, "@" if "makeat" in call.text else "_:", not call.text.endswith(("other", "Off")))


def _set_letters(engine: Engine, characters: str, are_letters: bool) -> None:
    others = set(engine.scopes.extra_letters) - set(characters)
    engine.scopes.extra_letters = "".join(sorted(others.union(characters) if are_letters else others))


@register_primitive(r"\catcode")
def set_category(engine: Engine, call: Token) -> None:
    """Apply a \\catcode assignment to @; raise `ParseError` for one that changes TeX's special characters."""
    code, has_equals_sign = read_integer(engine), accept_expanded(engine, "=")
    category = read_integer(engine) if has_equals_sign or engine.stream.peek_text().isdigit() else None
    if code == ord("@"):
        _set_letters(engine, "@", category == 11)
    elif category is not None and (code in [*map(ord, "\\{}$%")] or category in (0, 1, 2, 3, 14)):
        raise ParseError(r"this \catcode assignment is not followed, so later text may be misread", call.offset)
