"""The output of the commands `risk`, `compare` and `trade-off`."""

import sys
from fractions import Fraction
from pathlib import Path
from typing import Any

from learnbound.api.risks import resolve_risk
from learnbound.cli.bound_output import NumericResult, OutputOptions
from learnbound.cli.output import print_json
from learnbound.formatting import calculation_steps
from learnbound.formatting.calculation_steps import CalculationStep
from learnbound.formatting.tables import TabularResult
from learnbound_derivations.catalogue.risks import DIVERGENCE, K, Scope, errors, ghost, loss
from learnbound_derivations.catalogue.symbols import E_out, N
from learnbound_derivations.errors import InputError
from learnbound_derivations.expressions.terms import Term
from learnbound_numeric.inputs.digits import convert_digits_to_bits, parse_digit_count
from learnbound_numeric.inputs.number_parser import format_exact_number, truncate_middle
from learnbound_numeric.inputs.values import Point, get_point_at
from learnbound_numeric.risk.compiled import CompiledRisk
from learnbound_numeric.risk.cross_check import check_risk
from learnbound_numeric.risk.hypergeometric import HypergeometricInversion

SUBSTITUTION_REASON = "numbers substituted"


def compute_risk_result(
    output_options: OutputOptions, bound: str, growth: str | None, one_sided: bool, **parameters: Any
) -> NumericResult:
    """Return the upper bound on E_out that the risk bound named `bound` gives for `parameters`, with its notes."""
    risk = resolve_risk(bound, growth, one_sided, parameters)
    point = get_point_at(risk.bind_keywords(parameters))
    default_digits = 17 if output_options.as_json else 15
    digits = default_digits if output_options.digits is None else parse_digit_count(output_options.digits)
    upper = risk.quantity.compute_exact_upper_bound(point, convert_digits_to_bits(digits))
    value = upper.format_rounded_up(digits) if output_options.digits is None else str(upper.to_precise(digits))
    json_fields: dict[str, object] = {"bound": bound, "vacuous": upper.is_vacuous, "two_sided": risk.bound.two_sided}
    notes = []
    if upper.is_vacuous:
        notes.append("the bound is vacuous: E_out never exceeds 1")
    if risk.bound.scope != Scope.uniform:
        notes.append(f"it holds for {risk.bound.scope}")
    if isinstance(risk.quantity, HypergeometricInversion):
        json_fields["ghost"] = format_exact_number(point[ghost])
        if parameters["ghost"] is None:
            rate = parameters["anticipated"] or 0
            notes.append(
                f"ghost = {truncate_middle(format_exact_number(point[ghost]))}, "
                f"tuned for an anticipated error rate of {rate}"
            )
    if output_options.digits is not None:
        notes.append("the last digit is the nearest one; without --digits it is rounded up")
    return NumericResult(
        "E_out", value, lambda: _build_risk_steps(risk, point, value), lambda: check_risk(risk, point), risk.growth,
        notes=notes, json_fields=json_fields, relation="<=",
    )  # fmt: skip


def _build_risk_steps(risk: CompiledRisk, point: Point, value: str) -> list[CalculationStep]:
    """Return the calculation steps of `risk` at `point`, ending in `value`."""
    result_step, inversion = (
        CalculationStep(None, "le", calculation_steps.build_display_literal(value), "result"),
        risk.bound.inversion,
    )
    formula_step = CalculationStep(E_out, "le", calculation_steps.select_cases(risk.formula, point), risk.bound.theorem)
    if inversion is None:
        expanded = calculation_steps.select_cases(risk.expand_term(risk.formula), point)
        expansion_steps = (
            [CalculationStep(None, "eq", expanded, _describe_expansion(risk))] if expanded != formula_step.right else []
        )
        if not expanded.free_symbols:
            return [
                CalculationStep(E_out, "le", risk.formula, formula_step.reason),
                CalculationStep(None, "eq", expanded, "the condition fails"),
            ]
        return [
            formula_step,
            *expansion_steps,
            CalculationStep(None, "eq", calculation_steps.substitute_values(expanded, point), SUBSTITUTION_REASON),
            result_step,
        ]
    if point.get(loss) == 1 or point.get(errors) == point[N]:
        return [CalculationStep(E_out, "le", result_step.right, "every example is an error")]
    if isinstance(risk.quantity, HypergeometricInversion):
        minimum_k = Fraction(risk.quantity.find_critical_count(point))
        k_step = CalculationStep(K, "eq", calculation_steps.substitute_values(K, {K: minimum_k}), "found exactly")
        substitution_step = CalculationStep(
            None,
            "eq",
            calculation_steps.substitute_values(formula_step.right, {**point, K: minimum_k}),
            SUBSTITUTION_REASON,
        )
        return [*_build_inversion_steps(risk, point, "le"), k_step, formula_step, substitution_step, result_step]
    return [*_build_inversion_steps(risk, point, "eq"), formula_step, result_step]


def _build_inversion_steps(risk: CompiledRisk, point: Point, relation: str) -> list[CalculationStep]:
    """Return the `relation` that implicitly defines p or K for `risk`: symbolic, then with `point` substituted."""
    inversion = risk.bound.inversion
    assert inversion is not None

    def expand_and_substitute(term: Term) -> Term:
        return calculation_steps.substitute_values(calculation_steps.select_cases(risk.expand_term(term), point), point)

    measure = inversion.function
    if measure is DIVERGENCE:
        measure = calculation_steps.select_cases(
            measure, {loss: point[loss] if loss in point else point[errors] / point[N]}
        )
    return [
        CalculationStep(measure, relation, inversion.target, inversion.description),
        CalculationStep(
            expand_and_substitute(inversion.function),
            relation,
            expand_and_substitute(inversion.target),
            SUBSTITUTION_REASON,
        ),
    ]


def _describe_expansion(risk: CompiledRisk) -> str:
    """Return the reason for the step that expands the error count and the growth function of `risk`."""
    reasons = []
    if errors in risk.observed:
        reasons.append("from the count of errors")
    if risk.growth:
        reasons.append(f"growth {risk.growth.name}")
    return ", ".join(reasons)


def print_table(result: TabularResult, output_format: str, standalone: bool, plot_path: Path | None) -> None:
    """Print `result` in `output_format`, or as a LaTeX document if `standalone`. Plot it to `plot_path`, if set."""
    if standalone and output_format not in ("text", "latex"):
        raise InputError(
            f"--standalone prints a LaTeX document, so it cannot be combined with the format {output_format}"
        )
    if plot_path is not None:
        from learnbound.formatting.canvas import save_figure

        save_figure(result.plot(), plot_path)
    if output_format == "json":
        print_json(result.to_json_dict())
    elif output_format == "csv":
        print(result.csv(), end="")
        print(*(f"note: {note}" for note in result.notes), sep="\n", file=sys.stderr)
    elif standalone or output_format == "latex":
        print(result.latex(standalone))
    else:
        print(result.markdown() if output_format == "markdown" else result)
