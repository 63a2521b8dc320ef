"""The parts of a declared statement `P[event] <= tail` or `P[event] >= 1 - tail`.

They are split as text, because the deviation in an event (a supremum, an empirical risk) need not be a term.
"""

import re
from collections.abc import Callable
from dataclasses import dataclass
from functools import reduce
from operator import truediv

from learnbound_derivations import printing
from learnbound_derivations.catalogue.bounds import Event
from learnbound_derivations.catalogue.symbols import D, E_in, E_out, N
from learnbound_derivations.errors import InputError
from learnbound_derivations.expressions.notation import sqrt
from learnbound_derivations.expressions.terms import Function, Number, Symbol, Term, as_term, is_op, split_operands
from learnbound_derivations.parser import parse_formula
from learnbound_derivations.proofs.products import build_sum, negate_term

LAYOUT_MARKUP = re.compile(
    r"\$|\\[][(),;! ]|\\(left|right|[bB]igg?[lr]?|q?quad|displaystyle)(?![A-Za-z])|[.,]\s*\$*\s*$"
)
INEQUALITY = re.compile(r"(?<![-=<])(<=|>=|[<>≤≥⩽⩾]|\\([lg]e(q|qslant)?|[lg]t)(?![A-Za-z]))")
RELATION = re.compile(INEQUALITY.pattern + "|=")
PROBABILITY = re.compile(
    r"(?s)\s*(\\[a-z]+\s*\{?\s*|\{\\[a-z]+\s+|\\)?"  # A font
    r"(Prob|Pr|P|\N{DOUBLE-STRUCK CAPITAL P})\}?(\s*[_^](\{.*\}|\\?\w+))*\s*\\?"
)
EPSILON = re.compile(r"(?<![A-Za-z])((var)?epsilon|eps)(?![A-Za-z])|[εϵ]")
DELTA = re.compile(r"(?<![A-Za-z])delta(?![A-Za-z])|δ")
# E_in(g), \hat R_n(h), mu: the quantity that an event compares against, as opposed to a part of its threshold
CENTER = re.compile(r"(?!.*(frac|sqrt|ln|log|exp|[/*]))\s*[^\d\s(].*", re.DOTALL)
POSSIBLE_CALL = re.compile(r"([^\W\d]\w*(?<!sqrt)(?<!\babs)(?<!\bN)|\}(?<!sqrt\{N\}))\s*[(\[]")
NEGATIONS = {"lt": "ge", "le": "gt", "gt": "le", "ge": "lt"}
IN_SAMPLE_ERROR, OUT_OF_SAMPLE_ERROR = Symbol("E_in"), Symbol("E_out")
ERRORS = frozenset((IN_SAMPLE_ERROR, OUT_OF_SAMPLE_ERROR))
GAP_SUMMANDS = ({OUT_OF_SAMPLE_ERROR, -IN_SAMPLE_ERROR}, {IN_SAMPLE_ERROR, -OUT_OF_SAMPLE_ERROR})
DECLARATION_HINT = "to solve for epsilon as it stands in the tail, declare 'delta = tail'"


@dataclass(frozen=True)
class ProbabilityStatement:
    """`P[event] <= value` or, if `is_lower_bound`, `P[event] >= value`."""

    event: str
    value: str
    is_lower_bound: bool


def split_statement(text: str) -> ProbabilityStatement | None:
    """Return the parts of `text`, or None if neither side of it is a probability."""
    text = LAYOUT_MARKUP.sub(" ", text).replace("\N{MINUS SIGN}", "-")
    if (relation := RELATION.search(_mask_brackets(text))) is None:
        return None
    left, right = text[: relation.start()], text[relation.end() :]
    for probability, value, lower_bound_prefix in ((left, right, "g"), (right, left, "l")):
        if (event := _extract_event(probability)) is not None:
            return ProbabilityStatement(event, value, _get_kind(relation[0]).startswith(lower_bound_prefix))
    return None


def parse_event(statement: ProbabilityStatement, read: Callable[[str], Term]) -> tuple[Event, Term | None]:
    """Return the failure event of `statement`, and its threshold as parsed by `read`; None for a label only."""
    text = statement.event
    relations = list(INEQUALITY.finditer(_mask_brackets(text)))
    if not relations:
        if EPSILON.search(text) or DELTA.search(text):
            raise InputError(f"write the event '{text}' as 'deviation > threshold'; {DECLARATION_HINT}")
        return _build_event(None, "gt"), None
    left, kind, right = text[: relations[-1].start()], _get_kind(relations[-1][0]), text[relations[-1].end() :]
    kind = NEGATIONS[kind] if statement.is_lower_bound else kind
    is_greater = kind.startswith("g")
    variable = EPSILON if EPSILON.search(text) else DELTA
    if variable.search(left):
        left, right, is_greater = right, left, not is_greater
    center, threshold = _split_center(left, right, variable)
    if variable.search(left) or threshold.startswith("-") == is_greater:
        raise InputError(
            f"the event '{text}' does not bound a deviation from above by one threshold; {DECLARATION_HINT}"
        )
    if is_greater:
        deviation = f"{left} - {center}" if center else left
    else:
        deviation = f"{center} - ({left})" if center else f"-({left})"
    term = read(threshold.removeprefix("+"))
    parsed_deviation, term = _isolate_gap(_parse_deviation(deviation), term if is_greater else negate_term(term))
    return _build_event(parsed_deviation, "g" + kind[1]), term


def _get_kind(sign: str) -> str:
    """Return the term kind, such as "le", of the relation `sign`."""
    if sign == "=":
        return "eq"
    direction = "l" if sign[0] in "<≤⩽" or sign.startswith(r"\l") else "g"
    return direction + ("t" if sign in ("<", ">", r"\lt", r"\gt") else "e")


def _mask_brackets(text: str) -> str:
    """Return `text` with a space for each character inside brackets, so that a search sees the top level only."""
    characters, depth = [], 0
    for character in text:
        depth -= character in ")]}"
        characters.append(" " if depth > 0 else character)
        depth += character in "([{"
    return "".join(characters)


def _extract_event(side: str) -> str | None:
    """Return the text between the brackets if `side` is one probability, else None."""
    brackets = re.search(r"[(\[{] *[)\]}]\s*$", _mask_brackets(side))
    if brackets is None or not PROBABILITY.fullmatch(side[: brackets.start()]):
        return None
    return " ".join(side[brackets.start() + 1 :].rstrip()[:-1].removesuffix("\\").split())


def _split_center(other_side: str, side: str, variable: re.Pattern[str]) -> tuple[str, str]:
    """Return the center and the signed threshold of `side`: "mu" and "+ eps" for the event X > mu + eps.

    `variable` matches the threshold's variable. The center is "" if there is none, or if `other_side` is already a
    difference or an absolute value.
    """
    signs = [match.start() for match in re.finditer(r"(?<=[^\s^*/])\s*[-+]", _mask_brackets(side))]
    if signs and not re.search(r"[-|]|vert", _mask_brackets(other_side)):
        head, tail = side[: signs[0]], side[signs[-1] :].strip()
        if CENTER.fullmatch(head) and not variable.search(head):
            return head, side[signs[0] :].strip()
        if tail.startswith("+") and CENTER.fullmatch(tail[1:]) and not variable.search(tail):
            return tail[1:], side[: signs[-1]].strip()
    return "", side.strip()


def _isolate_gap(deviation: Term | None, threshold: Term) -> tuple[Term | None, Term]:
    """Return the sides of an event equivalent to `deviation` > `threshold`, with E_out - E_in or its like on the left.

    A positive scale or an offset that depends on N only, or a square, moves to the threshold: 2 |E_out - E_in| > eps
    becomes |E_out - E_in| > eps/2. Raise `InputError` for any other function of the gap and N. The sides are unchanged
    if `deviation` is no such function.
    """
    if deviation is None or not (deviation.free_symbols & ERRORS and _is_function_of_gap(deviation)):
        return deviation, threshold
    inner, limit = deviation, threshold
    while not _is_gap(inner):
        operands = split_operands(inner, "add") if is_op(inner, "add") else inner.args
        variable_operands = [operand for operand in operands if operand.free_symbols & ERRORS]
        constants = [operand for operand in operands if operand not in variable_operands]
        is_scale = len(variable_operands) == 1 and all(map(_is_positive_scale, constants))
        if is_op(inner, "group"):
            inner = operands[0]
        elif is_op(inner, "add") and constants:
            inner, limit = build_sum(*variable_operands), build_sum(limit, *map(negate_term, constants))
        elif is_op(inner, "mul") and is_scale:
            inner, limit = variable_operands[0], reduce(truediv, constants, limit)
        elif is_op(inner, "div") and is_scale and operands[1] in constants:
            inner, limit = operands[0], operands[1] * limit
        elif is_op(inner, "pow") and operands[1] == as_term(2):
            inner, limit = operands[0] if is_op(operands[0], "abs") else abs(operands[0]), sqrt(limit)
        else:
            raise InputError(
                f"cannot solve the deviation {deviation} for the error bar; "
                "write E_out - E_in, E_in - E_out or |E_out - E_in| alone on one side of the event"
            )
    return inner, limit


def _is_function_of_gap(term: Term) -> bool:
    """Return whether the only symbols of `term` are N, and E_in and E_out in their difference."""
    if isinstance(term, Symbol):
        return term == N
    operands = set(split_operands(term, "add") if is_op(term, "add") else term.args)
    if is_op(term, "add"):
        operands -= next((summands for summands in GAP_SUMMANDS if summands <= operands), set())
    return all(map(_is_function_of_gap, operands))


def _is_gap(term: Term) -> bool:
    """Return whether `term` is E_out - E_in or E_in - E_out, perhaps negated or inside an absolute value."""
    if is_op(term, "abs", "group") or (is_op(term, "neg") and not is_op(term.args[0], "abs")):
        return _is_gap(term.args[0])
    return is_op(term, "add") and len(term.args) == 2 and set(term.args) in GAP_SUMMANDS


def _is_positive_scale(term: Term) -> bool:
    """Return whether `term` is built from positive numbers and N by products, quotients, powers and roots."""
    if is_op(term, "mul", "div", "pow", "sqrt", "group"):
        return all(map(_is_positive_scale, term.args))
    return term == N or (isinstance(term, Number) and term.value > 0)


def _build_event(term: Term | None, relation: str) -> Event:
    """Return the event `term relation threshold`. If `term` is None, the deviation is named Z."""
    if term is None:
        variable = Function("Z", latex="Z", text="Z")(D)
        return Event(variable, relation, (", where", variable, "is the deviation in that event"))
    if term.free_symbols <= ERRORS:
        return Event(term.substitute({IN_SAMPLE_ERROR: E_in, OUT_OF_SAMPLE_ERROR: E_out}), relation)
    return Event(Function("Z", latex=printing.format_as_latex(term), text=printing.format_as_text(term))(D), relation)


def _parse_deviation(text: str) -> Term | None:
    """Return the deviation `text` as a term, or None if it cannot be parsed unambiguously."""
    text = re.sub(r"(?<=[ntNT}])\s*\(\s*g\s*\)", "", text)
    if POSSIBLE_CALL.search(text):  # It would be printed as a product.
        return None
    try:
        return parse_formula(text, [N])
    except InputError:
        return None
