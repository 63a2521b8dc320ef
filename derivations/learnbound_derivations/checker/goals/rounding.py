"""Checks a numeric result to the precision with which the document states it."""

from dataclasses import dataclass, replace
from fractions import Fraction

from learnbound_derivations import printing
from learnbound_derivations.checker.counterexamples.search import CounterexampleSearch
from learnbound_derivations.checker.goals.goal import Goal
from learnbound_derivations.checker.model.results import CheckResult, Verdict
from learnbound_derivations.checker.model.unsupported import call_sympy
from learnbound_derivations.checker.semantics.decimals import parse_precision
from learnbound_derivations.expressions.sympy_conversion import to_sympy
from learnbound_derivations.expressions.terms import Call, Number, Term
from learnbound_derivations.parser.syntax import Node, make_number

MAX_RELATIVE_UNIT = Fraction(1, 10)  # 29,300 is about 30,000, but 149 is not about 100.
STRICTNESS_FACTOR = Fraction(999999, 1000000)  # A ball cannot separate an error of one unit from a smaller one.
MIN_ROUNDED_INTEGER = 10  # After an equals sign, a smaller integer is exact.


@dataclass(frozen=True)
class NumericLiteral:
    """A number from the document, with the precision that its digits imply."""

    value: Fraction
    unit: Fraction  # Of its last digit
    coarsest_unit: Fraction  # The unit if trailing zeros are only placeholders
    is_integer: bool = False

    def scale_by(self, factor: Fraction) -> "NumericLiteral":
        """Return this literal with its value and units multiplied by `factor`."""
        return NumericLiteral(self.value * factor, self.unit * abs(factor), self.coarsest_unit * abs(factor))


def parse_literal(expression: Node) -> NumericLiteral | None:
    """Return `expression` as a literal if it is like 0.096, -3, 21,193, 5% or 2.1 x 10^-5; otherwise None."""
    if expression.kind == "number":
        precision = parse_precision(expression.text)
        widest_unit = precision.unit * 10**precision.placeholder_zero_count
        return NumericLiteral(Fraction(expression.text), precision.unit, widest_unit, expression.text.isdigit())
    inner = parse_literal(expression.args[0]) if expression.kind in ("neg", "percent", "mul") else None
    if inner and expression.kind == "neg":
        return replace(inner, value=-inner.value)
    if inner and expression.kind == "percent":
        return inner.scale_by(Fraction(1, 100))
    if (
        inner
        and len(expression.args) == 2
        and expression.args[1].kind == "pow"
        and expression.args[1].args[0] == make_number(10)
    ):
        power = parse_literal(expression.args[1].args[1])
        if power and power.is_integer and abs(power.value) < 10**5:
            return inner.scale_by(Fraction(10) ** int(power.value))
    return None


def is_multidigit_literal(expression: Node) -> bool:
    """Return whether `expression` is a numeric literal with at least two significant digits."""
    stated_literal = parse_literal(expression)
    return stated_literal is not None and abs(stated_literal.value) >= 10 * stated_literal.coarsest_unit


def is_closed_term(term: Term) -> bool:
    """Return whether `term` has no free symbols and no calls of unknown functions."""
    return not term.free_symbols and not any(isinstance(part, Call) for part in term.walk())


def check_rounded_value(goal: Goal) -> CheckResult | None:
    """Return the result for a `goal` that equates a closed term with a literal, or None if they disagree.

    The result is proved if the literal is rounded to nearest, and supported if it is truncated or rounded up.
    """
    goal_term = goal.proof_model.term
    if goal.sign != "eq" or goal.premise or not is_closed_term(goal_term):
        return None
    for side, expression in ((1, goal.right), (0, goal.left)):
        if (stated_literal := parse_literal(expression)) is None:
            continue
        is_approximate = goal.obligation.sign == "approx"
        if (
            stated_literal.is_integer
            and not is_approximate
            and _must_be_exact(stated_literal, goal_term.args[1 - side])
        ):
            continue
        error = abs(goal_term.args[1 - side] - goal_term.args[side])
        coarse_unit = min(stated_literal.coarsest_unit, abs(stated_literal.value) * MAX_RELATIVE_UNIT)
        for unit in dict.fromkeys(
            (stated_literal.unit, max(stated_literal.unit, coarse_unit) if is_approximate else stated_literal.unit)
        ):
            has_one_digit = abs(stated_literal.value) < 10 * unit  # 0.05 is not 0.1, though it may be rounded to that.
            bound = error <= _create_decimal(unit / 2)
            if _is_numerically_true(
                error < _create_decimal(unit / 2 * STRICTNESS_FACTOR) if has_one_digit else bound
            ) and (proof := goal.find_proof(target=bound)):
                reason = "; ".join(filter(None, ("to the precision written", proof.reason)))
                return replace(
                    proof, reason=reason, read_as=printing.format_as_text(bound), latex=printing.format_as_latex(bound)
                )
        if _is_numerically_true(error < _create_decimal(stated_literal.coarsest_unit * STRICTNESS_FACTOR)):
            return CheckResult(Verdict.SUPPORTED, "within a unit of its last digit, but not rounded to the nearest")
    return None


def _must_be_exact(stated_literal: NumericLiteral, computed: Term) -> bool:
    """Return whether the integer `stated_literal` must equal `computed`: it is small, or `computed` is an integer."""
    return abs(stated_literal.value) < MIN_ROUNDED_INTEGER or bool(
        call_sympy(call_sympy(to_sympy, computed).doit).is_Integer
    )


def _create_decimal(value: Fraction) -> Number:
    """Return `value` as a `Number` that prints as a decimal if it is in the range of a float."""
    return Number(value, f"{float(value):g}" if 1e-300 < value < 1e300 else "")


def _is_numerically_true(statement: Term) -> bool:
    return any(point.holds for point in CounterexampleSearch(statement).sample_points(1))
