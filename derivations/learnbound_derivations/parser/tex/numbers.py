r"""Integers: literals, count registers (which also hold LaTeX's counters) and \numexpr."""

from string import digits, hexdigits, octdigits

from learnbound_derivations.parser.lexer.tokens import Token
from learnbound_derivations.parser.tex.engine import Engine
from learnbound_derivations.parser.tex.meanings import PRIMITIVES, Constant, Register, register_primitive
from learnbound_derivations.parser.tex.stream import SPACE, is_command, make_tokens

MAX_INTEGER = 2**31 - 1
ROMAN_NUMERALS = {
    "m": 1000, "cm": 900, "d": 500, "cd": 400, "c": 100, "xc": 90, "l": 50, "xl": 40, "x": 10, "ix": 9, "v": 5,
    "iv": 4, "i": 1,
}  # fmt: skip


def accept_expanded(engine: Engine, *texts: str) -> str:
    """Consume and return the next unexpandable token that is not a space if it is in `texts`; else return ""."""
    while (token := engine.read_expanded()) and token.text == SPACE:
        pass
    if token and token.text not in texts:
        engine.stream.push_tokens([token])
    return token.text if token and token.text in texts else ""


def read_integer(engine: Engine) -> int | None:
    """Return the integer that comes next, or None if its value is not known."""
    uncertainty_count, sign = len(engine.uncertainties), 1
    while text := accept_expanded(engine, "+", "-"):
        sign = -sign if text == "-" else sign
    value = _read_unsigned(engine)
    if value is None or abs(value) > MAX_INTEGER or len(engine.uncertainties) > uncertainty_count:
        return None
    return sign * value


def _read_unsigned(engine: Engine) -> int | None:
    if not (token := engine.stream.read_token()):
        return None
    meaning = engine.get_meaning(token.text)
    if meaning is PRIMITIVES[r"\numexpr"]:
        value = _read_expression(engine)
        accept_expanded(engine, r"\relax")
        return value
    if isinstance(meaning, Register):
        meaning = engine.get_meaning(meaning.key)
    if is_command(token.text):
        return meaning.value if isinstance(meaning, Constant) else None
    if token.text == "`":
        character = engine.stream.read_token()
        if (following := engine.read_expanded()) and following.text != SPACE:
            engine.stream.push_tokens([following])
        return ord(character.text[-1]) if character else None
    alphabet, radix = {"'": (octdigits, 8), '"': (hexdigits, 16)}.get(token.text, (digits, 10))
    if radix == 10:
        engine.stream.push_tokens([token])
    literal = ""
    while (digit := engine.read_expanded()) and digit.text in alphabet:
        literal += digit.text
    if digit and digit.text != SPACE:
        engine.stream.push_tokens([digit])
    return int(literal, radix) if 0 < len(literal) < 20 else None


def _read_expression(engine: Engine, operators: str = "+-") -> int | None:
    def read_operand() -> int | None:
        if operators == "+-":
            return _read_expression(engine, "*/")
        if not accept_expanded(engine, "("):
            return read_integer(engine)
        operand = _read_expression(engine)
        accept_expanded(engine, ")")
        return operand

    value = read_operand()
    while operator := accept_expanded(engine, *operators):
        value = _apply_operator(operator, value, read_operand())
    return value


def _apply_operator(operator: str, left: int | None, right: int | None) -> int | None:
    r"""Return `left` `operator` `right`. "/" rounds half away from zero, as \numexpr does; "//" truncates."""
    if left is None or right is None or max(abs(left), abs(right)) > MAX_INTEGER or ("/" in operator and not right):
        return None
    if "/" not in operator:
        return {"+": left + right, "-": left - right, "*": left * right}[operator]
    quotient = (2 * abs(left) + (abs(right) if operator == "/" else 0)) // (2 * abs(right))
    return quotient if left * right >= 0 else -quotient


@register_primitive(r"\newcount")
def declare_register(engine: Engine, call: Token) -> None:
    """Define the command after \\newcount as an integer register with the value 0."""
    if name := engine.stream.read_nonspace():
        engine.define_command(name.text, Register(f"{name.text} value"), is_global=True)
        engine.define_command(f"{name.text} value", Constant(0), is_global=True)


@register_primitive(r"\chardef")
def define_constant(engine: Engine, call: Token) -> None:
    """Define the command after \\chardef as the integer constant that follows it."""
    if name := engine.stream.read_nonspace():
        engine.stream.accept("=")
        engine.define_command(name.text, Constant(read_integer(engine)), r"\global" in engine.prefixes)
    engine.prefixes.clear()


@register_primitive(r"\@assign \advance \multiply \divide")
def update_register(engine: Engine, call: Token) -> None:
    """Consume a register and an integer, and apply the assignment or arithmetic command `call` to them."""
    is_global = r"\global" in engine.prefixes
    engine.prefixes.clear()
    accept_expanded(engine)
    target = engine.stream.read_token()
    register = engine.resolve_meaning(target) if target else None
    if accept_expanded(engine, "=", "b") == "b":
        accept_expanded(engine, "y")
    value = read_integer(engine)
    if isinstance(register, Register):
        if operator := {r"\advance": "+", r"\multiply": "*", r"\divide": "//"}.get(call.text):
            current = engine.get_meaning(register.key)
            value = _apply_operator(operator, current.value if isinstance(current, Constant) else None, value)
        engine.define_command(register.key, Constant(value), is_global)


@register_primitive(r"\the \number \romannumeral", is_expandable=True)
def expand_integer(engine: Engine, call: Token) -> None:
    """Push the next integer as digits or Roman numerals, or record an uncertainty if its value is unknown."""
    value = read_integer(engine)
    if value is None:
        engine.record_uncertainty(f"the value after {call.text} is not known", call.offset)
        return
    text = str(value)
    if call.text == r"\romannumeral":
        text, remainder = "", max(value, 0)
        engine.stream.charge_budget(remainder // 1000)
        for numeral, weight in ROMAN_NUMERALS.items():
            count, remainder = divmod(remainder, weight)
            text += numeral * count
    engine.stream.push_tokens(make_tokens(call.offset, *text))


@register_primitive(r"\numexpr")
def emit_numexpr(engine: Engine, call: Token) -> None:
    """Emit the \\numexpr `call` unchanged; it is evaluated only where an integer is read."""
    engine.emit_token(call)
