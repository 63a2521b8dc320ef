"""The calculation steps for a numerical result: the formula, the formula with values substituted, and the result."""

import re
from dataclasses import dataclass
from fractions import Fraction

from learnbound_derivations import printing
from learnbound_derivations.catalogue.symbols import N, delta, m
from learnbound_derivations.expressions.notation import indicator, infinity, ln
from learnbound_derivations.expressions.terms import Number, Symbol, Term, as_term, get_kind, is_op, split_operands
from learnbound_derivations.printing import UNSAFE_IN_TEXT
from learnbound_numeric.bounds.compiled import CompiledBound
from learnbound_numeric.bounds.growth import CompiledGrowth
from learnbound_numeric.compiler.formula import Formula, UndefinedFormulaError
from learnbound_numeric.inputs.deadline import limit_time
from learnbound_numeric.inputs.digits import MAX_DIGITS
from learnbound_numeric.inputs.number_parser import format_exact_number
from learnbound_numeric.inputs.values import Point

DISPLAY_DIGITS = 15


@dataclass(frozen=True)
class CalculationStep:
    """One line `left relation right`, with its reason. If `left` is None, it continues the previous line."""

    left: Term | None
    relation: str
    right: Term
    reason: str

    def to_text(self) -> str:
        """Return the relation as plain text, without the reason."""
        left = "" if self.left is None else printing.format_as_text(self.left)
        return f"{left} {printing.INFIX_SIGNS[self.relation][0]} {printing.format_as_text(self.right)}".strip()

    def to_latex(self, alignment_mark: str = "") -> str:
        """Return the relation as LaTeX, without the reason, and with `alignment_mark` before the relation sign."""
        left = "" if self.left is None else printing.format_as_latex(self.left)
        sign, right = printing.INFIX_SIGNS[self.relation][1], printing.format_as_latex(self.right)
        return f"{left} {alignment_mark}{sign} {right}".strip()


def format_steps(steps: list[CalculationStep], output_format: str) -> str:
    """Return `steps`, aligned and with their reasons, in `output_format`: "text", "latex" or "markdown"."""
    if output_format == "text":
        text_lines, indent = [], 0
        for step in steps:
            text = f"{step.to_text()}   [{step.reason}]"
            if step.left is None:
                text = " " * indent + text
            else:
                indent = len(printing.format_as_text(step.left)) + 1
            text_lines.append(text)
        return "\n".join(text_lines)
    if output_format == "latex":
        rows = (rf"{step.to_latex('&')} \tag*{{[{printing.escape_latex_text(step.reason)}]}}" for step in steps)
        return "\\begin{align*}\n" + " \\\\\n".join(rows) + "\n\\end{align*}"
    rows = (rf"{step.to_latex('&')} && \text{{{re.sub(UNSAFE_IN_TEXT, ' ', step.reason)}}}" for step in steps)
    return "$$\n\\begin{aligned}\n" + " \\\\\n".join(rows) + "\n\\end{aligned}\n$$"


def build_bound_steps(bound: CompiledBound, unknown: Symbol, point: Point, result: str) -> list[CalculationStep]:
    """Return the steps that compute `unknown` (epsilon or delta) of `bound` at `point`, ending in `result`."""
    if (formula := bound.get_evaluated_form(unknown)) is None:
        steps = _build_inequality_steps(bound, point)
        has_root = result != "inf" and not (unknown == delta and re.fullmatch(r"1(\.0*)?", result))
        reason = "the root, found numerically" if has_root else "no smaller value meets it"
        return [*steps, CalculationStep(unknown, "eq", build_display_literal(result), reason)]
    steps = [CalculationStep(unknown, "eq", formula, bound.bound.theorem)]
    if is_op(formula, "cases") and bound.is_catalogued:  # A side condition
        value, condition, _ = formula.args
        if not _is_condition_true(bound.substitute_growth(condition), point):
            return [
                *steps,
                CalculationStep(None, "eq", build_display_literal(result), "the condition fails: no guarantee"),
            ]
        steps = [
            *(_relation_to_step(part, "holds here") for part in split_operands(condition, "and")),
            CalculationStep(unknown, "eq", value, steps[0].reason),
        ]
    return [
        *steps,
        *_build_substitution_steps(bound, steps[-1].right, point),
        CalculationStep(None, "eq", build_display_literal(result), "result"),
    ]


def build_sample_size_steps(bound: CompiledBound, point: Point, n: int, digits: int | None) -> list[CalculationStep]:
    """Return the steps that give the sample size `n` of `bound` at `point`, with `digits` digits of the real root."""
    relation = "gt" if bound.bound.is_strict else "ge"
    steps = _build_inequality_steps(bound, point, relation)
    digits = digits or min(DISPLAY_DIGITS + n.bit_length() // 3, MAX_DIGITS)
    if (closed_form := _evaluate_sample_size_closed_form(bound, point, n, digits)) is not None:
        formula, root = closed_form
        steps += [
            CalculationStep(N, relation, formula, "solved for N"),
            CalculationStep(None, "eq", substitute_values(formula, point), "numbers substituted"),
            CalculationStep(None, "eq", build_display_literal(root), "the last crossing"),
        ]
    return [
        *steps,
        CalculationStep(N, "eq", _fraction_to_term(Fraction(n)), "the least whole number from which on it holds"),
    ]


def build_growth_steps(
    growth: CompiledGrowth, point: Point, result: str, is_logarithm: bool = False
) -> list[CalculationStep]:
    """Return the steps that compute m(N), or ln m(N) if `is_logarithm`, at `point`, ending in `result`."""
    left, formula = m(N), select_cases(growth.growth.formula, point)
    if is_logarithm:
        left, formula = ln(left), ln(formula)  # type: ignore[assignment]
    return [
        CalculationStep(left, "eq", formula, growth.growth.description),
        CalculationStep(None, "eq", substitute_values(formula, point), "numbers substituted"),
        CalculationStep(None, "eq", build_display_literal(result), "result"),
    ]


def _build_substitution_steps(bound: CompiledBound, formula: Term, point: Point) -> list[CalculationStep]:
    """Return the steps that substitute the growth function of `bound`, if any, and then `point` into `formula`."""
    expanded = select_cases(bound.substitute_growth(formula), point)
    growth_steps = [CalculationStep(None, "eq", expanded, f"growth {bound.growth.name}")] if bound.growth else []
    return [*growth_steps, CalculationStep(None, "eq", substitute_values(expanded, point), "numbers substituted")]


def _build_inequality_steps(bound: CompiledBound, point: Point, relation: str = "ge") -> list[CalculationStep]:
    """Return steps that state `bound` as the inequality for the unknown, and then substitute `point` into it."""
    left, right = bound.bound.statement.args
    steps = [CalculationStep(left, relation, right, bound.bound.theorem)]
    for step in _build_substitution_steps(bound, right, point):
        steps.append(CalculationStep(left, relation, step.right, step.reason))
    steps[-1] = CalculationStep(substitute_values(left, point), relation, steps[-1].right, steps[-1].reason)
    return steps


def _evaluate_sample_size_closed_form(
    bound: CompiledBound, point: Point, n: int, digits: int
) -> tuple[Term, str] | None:
    """Return the closed form of `bound` for N and its value at `point`, or None unless that value yields `n`."""
    if (formula := bound.derive_closed_form(N)) is None:
        return None
    try:
        with limit_time(bound.timeout):
            root = Formula(formula)(point, digits)
    except UndefinedFormulaError:
        return None
    is_crossing = n - 1 <= root < n if bound.bound.is_strict else n - 1 < root <= n
    return (formula, str(root)) if is_crossing else None


def select_cases(term: Term, point: Point) -> Term:
    """Return `term` with each case distinction that `point` fully determines replaced by its active branch."""
    if is_op(term, "cases") and len(term.args) == 3 and term.args[1].free_symbols <= point.keys():
        return select_cases(term.args[0 if _is_condition_true(term.args[1], point) else 2], point)
    return term.with_args(*(select_cases(arg, point) for arg in term.args))


def _is_condition_true(condition: Term, point: Point) -> bool:
    """Return whether `condition` is true at `point`."""
    return bool(Formula(indicator(condition))(point))


def _relation_to_step(relation: Term, reason: str) -> CalculationStep:
    """Return the binary `relation` as a step with `reason`."""
    return CalculationStep(relation.args[0], get_kind(relation), relation.args[1], reason)


def substitute_values(term: Term, point: Point) -> Term:
    """Return `term` with each symbol in `point` replaced by its value, without simplification."""
    return term.substitute({symbol: _fraction_to_term(value) for symbol, value in point.items()})


def _fraction_to_term(value: Fraction) -> Term:
    """Return a term that prints `value` as a decimal literal if possible, otherwise as a quotient."""
    if value < 0:
        return -_fraction_to_term(-value)
    text = format_exact_number(value)
    return _fraction_to_term(Fraction(value.numerator)) / value.denominator if "/" in text else Number(value, text)


def build_display_literal(result: str) -> Term:
    """Return a term that prints as the number `result`. It is for printing only: its numeric value is a placeholder.

    The exact value may have too many digits to construct.
    """
    mantissa, _, exponent = result.partition("e")
    if len(exponent) > DISPLAY_DIGITS:  # Too long to be legible in e-notation, or for int() to parse
        power = build_display_literal(exponent.removeprefix("-"))
        return build_display_literal(mantissa) * as_term(10) ** (-power if exponent.startswith("-") else power)
    return infinity if result == "inf" else Number(Fraction(0), result)
