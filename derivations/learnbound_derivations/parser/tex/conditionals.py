"""TeX's conditionals and ifthen's tests.

Every branch of a conditional that cannot be decided is read. A command that the branches define differently
becomes Ambiguous.
"""

from collections.abc import Callable, Sequence
from typing import TypeVar

from learnbound_derivations.parser.lexer.tokens import MAX_DEPTH, ParseError, Token
from learnbound_derivations.parser.tex import command_tables
from learnbound_derivations.parser.tex.arguments import read_argument
from learnbound_derivations.parser.tex.engine import Engine, OpenConditional
from learnbound_derivations.parser.tex.meanings import (
    PRIMITIVES,
    Alias,
    Ambiguous,
    Macro,
    Meaning,
    Primitive,
    is_conditional,
    merge_meanings,
    register_primitive,
)
from learnbound_derivations.parser.tex.numbers import accept_expanded, read_integer
from learnbound_derivations.parser.tex.stream import SPACE, add_braces, is_command, join_text, make_tokens

# A test returns a truth value, a case number, or None if it is undecided.
Test = TypeVar("Test", bound=Callable[[Engine], int | None])

CONSTRUCTED = "csname"  # The remark of a token that \csname made; TeX gives an undefined one the meaning \relax.
NEGATED = "unless"  # The remark of a conditional that follows \unless
DELAYED = "delayed"  # The remark of an \else or \fi that has ended the operands of a test
NAMING_COMMANDS = (r"\newif", r"\let", r"\def", r"\ifx", r"\ifdefined")  # A conditional after these is not run.


def register_conditional(name: str) -> Callable[[Test], Test]:
    """Return a decorator that registers a test function as the conditional primitive `name`."""

    def register(test: Test) -> Test:
        def handle(engine: Engine, call: Token) -> None:
            _begin_conditional(engine, call, test)

        PRIMITIVES[name] = Primitive(name, handle, is_expandable=True, is_conditional=True)
        return test

    return register


def _begin_conditional(engine: Engine, call: Token, test: Callable[[Engine], int | None]) -> None:
    conditional, uncertainty_count = OpenConditional(call), len(engine.uncertainties)
    engine.conditionals.append(conditional)
    result = test(engine)
    conditional.is_evaluating = False
    if call.annotation == NEGATED and result is not None:
        result = not result
    if result is None or len(engine.uncertainties) > uncertainty_count:
        if len(engine.undecided) >= MAX_DEPTH:
            raise engine.abort_expansion(call, f"undecided conditions are nested more than {MAX_DEPTH} deep")
        conditional.is_undecided = True
        engine.undecided.append(conditional)
        engine.record_uncertainty(f"{_describe_conditional(conditional)} cannot be decided", call.offset)
    elif result is False:
        _skip_branches(engine, conditional, stops_at_else=True)
    elif result is not True and result != 0:
        _skip_branches(engine, conditional, stops_at_else=True, case_number=result)


def _describe_conditional(conditional: OpenConditional) -> str:
    return "a condition" if conditional.call.text == r"\if@undecided" else f"the condition {conditional.call.text}"


def _skip_branches(engine: Engine, conditional: OpenConditional, stops_at_else: bool, case_number: int = -1) -> None:
    r"""Skip to the \fi of `conditional`, to its \else if `stops_at_else`, or past `case_number` of its \or tokens."""
    depth, previous_text = 0, ""
    while token := engine.stream.read_token():
        meaning = engine.get_meaning(token.text)
        if meaning is None:
            depth += previous_text not in NAMING_COMMANDS and engine.is_unknown_conditional(token.text)
        elif is_conditional(meaning):
            depth += 1
        elif meaning is PRIMITIVES[r"\fi"]:
            if depth:
                depth -= 1
            elif not engine.conditionals or _close_conditional(engine) is conditional:
                return
        elif not depth and engine.conditionals and engine.conditionals[-1] is conditional:
            case_number -= meaning is PRIMITIVES[r"\or"]
            if case_number == 0 or (stops_at_else and meaning is PRIMITIVES[r"\else"]):
                return
        previous_text = token.text
        engine.stream.read_plain_text()
    if engine.conditionals:
        _close_conditional(engine)
    call = conditional.call
    raise ParseError(rf"'{call.text}' is never closed by '\fi', so the rest of the file is not read", call.offset)


@register_primitive(r"\else \or \fi", is_expandable=True)
def end_branch(engine: Engine, call: Token) -> None:
    """End the current branch of the innermost conditional at `call`, which is \\else, \\or or \\fi."""
    if not engine.conditionals:
        if engine.formula:  # MathJax has \or as a logical operator.
            engine.emit_token(call)
        return
    conditional = engine.conditionals[-1]
    if conditional.is_evaluating:
        if call.annotation == DELAYED:
            raise ParseError(f"{_describe_conditional(conditional)} is incomplete at {call.text}", call.offset)
        engine.stream.push_tokens([Token(r"\relax", call.offset), call._replace(annotation=DELAYED)])
    elif call.text == r"\fi":
        _close_conditional(engine)
    elif conditional.is_undecided:
        conditional.has_else = call.text == r"\else"
        _save_branch(engine, conditional)
    else:
        _skip_branches(engine, conditional, stops_at_else=False)


def _save_branch(engine: Engine, conditional: OpenConditional) -> None:
    """Record the meanings that the current branch of `conditional` left, and restore the initial ones."""
    engine.stream.charge_budget(len(conditional.initial_meanings))
    meanings = {name: engine.scopes.meanings.get(name) for name in conditional.initial_meanings}
    conditional.branch_meanings.append(meanings)
    for name, initial in conditional.initial_meanings.items():
        engine.scopes.assign_meaning(name, initial, name in conditional.global_names)


def _close_conditional(engine: Engine) -> OpenConditional:
    conditional = engine.conditionals.pop()
    if conditional.is_undecided:
        engine.undecided.pop()
        _save_branch(engine, conditional)
        branches = conditional.branch_meanings if conditional.has_else else [{}, *conditional.branch_meanings]
        for name, initial in conditional.initial_meanings.items():
            meaning = merge_meanings(
                (branch.get(name, initial) for branch in branches), _describe_conditional(conditional)
            )
            engine.define_command(name, meaning, name in conditional.global_names)
    return conditional


def close_conditionals(engine: Engine, depth: int) -> None:
    """Close the open conditionals beyond the first `depth`."""
    while len(engine.conditionals) > depth:
        _close_conditional(engine)


register_conditional(r"\iftrue")(lambda engine: True)
register_conditional(r"\iffalse")(lambda engine: False)
register_conditional(r"\if@undecided")(lambda engine: None)
register_conditional(r"\ifmmode")(lambda engine: engine.is_math_mode)
register_conditional(r"\ifcase")(read_integer)


@register_primitive(r"\unless", is_expandable=True)
def negate_conditional(engine: Engine, call: Token) -> None:
    """Mark the conditional after \\unless as negated."""
    if conditional := engine.stream.read_token():
        engine.stream.push_tokens([conditional._replace(annotation=NEGATED)])


@register_conditional(r"\ifnum")
def compare_integers(engine: Engine) -> bool | None:
    """Consume and return the comparison after \\ifnum; None if an operand is unknown."""
    left, relation, right = read_integer(engine), accept_expanded(engine, "<", "=", ">"), read_integer(engine)
    if left is None or right is None:
        return None
    return {"<": left < right, "=": left == right, ">": left > right}.get(relation)


@register_conditional(r"\ifodd")
def is_odd(engine: Engine) -> bool | None:
    """Consume an integer and return whether it is odd; None if its value is unknown."""
    value = read_integer(engine)
    return None if value is None else value % 2 == 1


def _read_character(engine: Engine) -> str:
    r"""Return the character that \if and \ifcat compare next, or "" for a command."""
    token = engine.read_expanded()
    if token and token.text == r"\noexpand":
        token = engine.stream.read_token()
    meaning = engine.get_meaning(token.text) if token else None
    text = meaning.text if isinstance(meaning, Alias) else token.text if token else ""
    return "" if is_command(text) else text


@register_conditional(r"\if")
def compare_characters(engine: Engine) -> bool:
    """Consume two expanded tokens and return whether they are the same character, as \\if does."""
    return _read_character(engine) == _read_character(engine)


@register_conditional(r"\ifcat")
def compare_categories(engine: Engine) -> bool:
    """Consume two expanded tokens and return whether they have the same category code, as \\ifcat does."""
    first, second = (
        "a" if character.isalpha() else character if character in "{}$&#^_~ " else "."
        for character in (_read_character(engine), _read_character(engine))
    )
    return first == second


@register_conditional(r"\ifdefined")
def is_next_defined(engine: Engine) -> bool | None:
    """Consume a command and return whether it is defined; None if that is unknown."""
    token = engine.stream.read_nonspace()
    return engine.is_defined(token.text) if token else None


@register_conditional(r"\ifcsname")
def is_name_defined(engine: Engine) -> bool | None:
    """Consume a name up to \\endcsname and return whether that command is defined; None if that is unknown."""
    return engine.is_defined(read_command_name(engine))


def read_command_name(engine: Engine) -> str:
    r"""Return the command whose name is the expanded characters before the next \endcsname."""
    name = "\\"
    while (token := engine.read_expanded()) and token.text != r"\endcsname":
        if is_command(token.text):
            engine.record_uncertainty(rf"the value of {token.text} in \csname is not known", token.offset)
        if token.text in (r"\par", r"\relax", "$"):
            engine.stream.push_tokens([token])
            break
        name += token.text
    return name


@register_conditional(r"\ifx")
def compare_meanings(engine: Engine) -> bool | None:
    """Consume two tokens and return whether their meanings are equal, as \\ifx does; None if that is unknown."""
    first, second = engine.stream.read_token(), engine.stream.read_token()
    if first is None or second is None:
        return None
    if first.text == second.text:
        return True
    results = {left == right for left in _list_meanings(engine, first) for right in _list_meanings(engine, second)}
    return results.pop() if len(results) == 1 else None


def _list_meanings(engine: Engine, token: Token) -> list[Meaning | None]:
    """Return the meanings that `token` may have. None stands for undefined."""
    meaning = engine.scopes.meanings.get(token.text)
    undefined = PRIMITIVES[r"\relax"] if token.annotation == CONSTRUCTED else None
    if isinstance(meaning, Ambiguous):
        return [item or undefined for item in meaning.alternatives]
    is_defined = False if token.text in command_tables.UNDEFINED_COMMANDS else engine.is_defined(token.text)
    if is_defined is None:  # A package that is not read may have given it any meaning.
        return [undefined, Alias(token.text), *([Macro(())] if "@" in token.text else [])]
    return [meaning or Alias(token.text)] if is_defined else [undefined]


@register_conditional(r"\if@same")
def compare_arguments(engine: Engine) -> bool:
    """Consume two arguments and return whether their unexpanded texts are equal."""
    return join_text(read_argument(engine.stream)) == join_text(read_argument(engine.stream))


@register_conditional(r"\if@blank")
def is_argument_blank(engine: Engine) -> bool:
    """Consume an argument and return whether it contains only spaces."""
    return all(token.text == SPACE for token in read_argument(engine.stream))


@register_conditional(r"\if@loaded")
def is_package_loaded(engine: Engine) -> bool | None:
    """Consume a package name and return whether it is loaded; None if an unread package may have loaded it."""
    is_loaded = engine.read_text_argument() in engine.files.loaded_packages
    return None if not is_loaded and engine.files.has_unread_packages else is_loaded


def push_branches(engine: Engine, call: Token, result: bool | None, *branches: Sequence[Token]) -> None:
    """Push the first of two `branches` if `result` is True, the second if it is False, and all if it is None."""
    engine.stream.push_tokens(join_undecided(call, *branches) if result is None else branches[not result])


def join_undecided(call: Token, *branches: Sequence[Token]) -> list[Token]:
    """Return an undecided conditional with these `branches`, at the position of `call`."""
    tokens = [Token(r"\if@undecided", call.offset)]
    for branch in branches:
        tokens += [*branch, Token(r"\else", call.offset)]
    return [*tokens[:-1], Token(r"\fi", call.offset)]


def _read_unknown_test(engine: Engine, call: Token) -> None:
    r"""Read the brace groups after an undefined command such as \IfStrEq as the branches of an undecided test."""
    branches = []
    while engine.stream.peek_text() == "{":
        branches.append(read_argument(engine.stream))
    if len(branches) == 1 and call.text.startswith(r"\if"):  # A TeX conditional whose first branch starts with a group
        engine.stream.push_tokens([Token(r"\if@undecided", call.offset), *add_braces(branches[0], call.offset)])
    else:
        push_branches(engine, call, None, *branches)


PRIMITIVES[r"\@unknowntest"] = Primitive(r"\@unknowntest", _read_unknown_test, is_expandable=True, is_conditional=True)


@register_primitive(r"\@branch", is_expandable=True)
def select_by_conditional(engine: Engine, call: Token) -> None:
    """Read {conditional}{if true}{if false}, and push the branches that the conditional selects."""
    test, if_true, if_false = (read_argument(engine.stream) for _ in range(3))
    selected = join_text(engine.expand_tokens([*test, *make_tokens(call.offset, "T", r"\else", "F", r"\fi")]))
    push_branches(engine, call, {"T": True, "F": False}.get(selected), if_true, if_false)


@register_primitive(r"\ifthenelse \ifboolexpr")
def select_branch(engine: Engine, call: Token) -> None:
    """Evaluate the test of \\ifthenelse or \\ifboolexpr, and push the selected branch, or both if it is undecided."""
    test, if_true, if_false = (read_argument(engine.stream) for _ in range(3))
    uncertainty_count = len(engine.uncertainties)
    if call.text == r"\ifboolexpr":
        test = _translate_boolexpr(test)
    with engine.stream.redirect_input(test):
        result = _evaluate_test(engine)
        is_complete = not engine.stream.peek_text()
    if result is None or not is_complete or len(engine.uncertainties) > uncertainty_count:
        result = None
    push_branches(engine, call, result, if_true, if_false)


def _translate_boolexpr(tokens: list[Token]) -> list[Token]:
    """Return the etoolbox expression `tokens` in the syntax of ifthen."""
    result: list[Token] = []
    depth = 0
    for token in tokens:
        depth += (token.text == "{") - (token.text == "}")
        result.append(token._replace(text="\\" + token.text) if not depth and token.text in "()" else token)
        for word in ("not", "and", "or", "bool", "togl"):
            if not depth and join_text(result[-len(word) :]) == word:
                result[-len(word) :] = [token._replace(text=r"\boolean" if word == "bool" else "\\" + word)]
    return result


def _evaluate_test(engine: Engine) -> bool | None:
    """Return the value of the ifthen test in the input. Its connectives apply from left to right."""
    value = _evaluate_operand(engine)
    while (connective := engine.stream.peek_text().lower()) in (r"\and", r"\or"):
        engine.stream.read_nonspace()
        operands, dominant = (value, _evaluate_operand(engine)), connective == r"\or"
        value = dominant if dominant in operands else None if None in operands else not dominant
    return value


def _evaluate_operand(engine: Engine) -> bool | None:
    stream = engine.stream
    if not (token := stream.read_nonspace()):
        return None
    match token.text:
        case r"\not" | r"\NOT":
            value = _evaluate_operand(engine)
            return None if value is None else not value
        case r"\(":
            value = _evaluate_test(engine)
            return value if stream.accept(r"\)") else None
        case r"\equal":
            first, second = (join_text(engine.expand_tokens(read_argument(stream))) for _ in range(2))
            has_unknown_command = "\\" in first + second and "" not in (first, second)
            return None if first != second and has_unknown_command else first == second
        case r"\boolean" | r"\togl":
            prefix = r"\if" if token.text == r"\boolean" else r"\iftoggle@"
            name = engine.read_text_argument()
            meaning = engine.get_meaning(prefix + name)
            return {PRIMITIVES[r"\iftrue"]: True, PRIMITIVES[r"\iffalse"]: False, None: None}.get(meaning)
        case r"\isundefined":
            is_defined = engine.is_defined(join_text(read_argument(stream)).strip())
            return None if is_defined is None else not is_defined
        case r"\isempty":
            return is_argument_blank(engine)
        case r"\isodd":
            with stream.redirect_input(read_argument(stream)):
                return is_odd(engine)
    if isinstance(meaning := engine.get_meaning(token.text), Macro):
        engine.expand_token(token, meaning)
        return _evaluate_operand(engine)
    comparison = [token]
    while stream.peek_text().lower() not in ("", r"\and", r"\or", r"\)"):
        comparison += filter(None, [stream.read_token()])
    with stream.redirect_input(comparison):
        value = compare_integers(engine)
        return None if stream.peek_text() else value
