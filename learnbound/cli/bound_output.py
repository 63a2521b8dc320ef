"""The output of the commands that evaluate a bound: the value, its steps, its cross-check and notes."""

from collections.abc import Callable
from dataclasses import dataclass, field
from fractions import Fraction
from typing import Any

from flint import fmpz

from learnbound.api import bounds
from learnbound.cli.options import OutputFormat
from learnbound.cli.output import print_json
from learnbound.formatting import calculation_steps
from learnbound_derivations.catalogue.bounds import BOUNDS_BY_NAME, CONSISTENT_LEARNER_BOUNDS
from learnbound_derivations.catalogue.growth import Growth
from learnbound_derivations.catalogue.symbols import PARAMETERS, N, delta, epsilon
from learnbound_derivations.errors import InputError
from learnbound_derivations.expressions.terms import Symbol
from learnbound_numeric.bounds import cross_checks
from learnbound_numeric.bounds.compiled import CompiledBound
from learnbound_numeric.compiler.quantity import Exponential, Quantity
from learnbound_numeric.inputs.arguments import bind_arguments
from learnbound_numeric.inputs.deadline import EvaluationTimeout
from learnbound_numeric.inputs.digits import parse_digit_count
from learnbound_numeric.inputs.values import Point, get_point_at
from learnbound_numeric.reference.mpmath_reference import MpmathUnsupportedError
from learnbound_numeric.solvers.sample_size import compute_sample_size

NOTE_PREFIXES = {OutputFormat.text: "", OutputFormat.latex: "% ", OutputFormat.markdown: "\n"}


@dataclass(frozen=True)
class OutputOptions:
    """The command-line options that control how a numerical result is printed."""

    digits: str | None
    show_steps: bool
    output_format: OutputFormat
    as_json: bool

    def format_quantity(self, quantity: Quantity, point: Point) -> str:
        """Return `quantity` at `point` as text in which every digit is correct.

        The default is the 15 digits that float64 holds or, in JSON, the 17 that identify a float64.
        """
        if self.digits is not None:
            return str(quantity(point, self.digits))
        mantissa, separator, exponent = str(quantity(point, 17 if self.as_json else 15)).partition("e")
        return (mantissa.rstrip("0").removesuffix(".") if "." in mantissa else mantissa) + separator + exponent


@dataclass
class NumericResult:
    """A formatted value with its notes, and callbacks that build its steps and run its cross-check on demand."""

    label: str
    value: str
    build_steps: Callable[[], list[calculation_steps.CalculationStep]]
    run_cross_check: Callable[[], cross_checks.CrossCheck] | None
    growth: Growth | None
    notes: list[str] = field(default_factory=list)
    json_fields: dict[str, object] = field(default_factory=dict)  # Additional keys of the JSON output
    relation: str = "="


def evaluate_and_print(quantity: str, output_options: OutputOptions, parameters: dict[str, Any]) -> None:
    """Compute `quantity` ("epsilon", "delta", "n" or "growth") from `parameters`, and print it."""
    unknown = PARAMETERS.get(quantity)
    if unknown is None:
        result = _compute_growth_result(output_options, **parameters)
    else:
        result = _compute_bound_result(output_options, unknown, **parameters)
    print_result(result, output_options)


def print_result(result: NumericResult, output_options: OutputOptions) -> None:
    """Print `result` with its cross-check and notes, in the format that `output_options` selects."""
    if result.growth and not result.growth.is_bound:
        result.notes.append(f"growth {result.growth.name} is {result.growth.description}")
    cross_check_lines = _apply_cross_check(result)
    steps = result.build_steps() if output_options.show_steps else []
    if output_options.as_json:
        json_steps = [{"text": step.to_text(), "latex": step.to_latex(), "reason": step.reason} for step in steps]
        growth = {"growth": result.growth.name} if result.growth else {}
        trailing_fields = {"notes": result.notes} | ({"steps": json_steps} if json_steps else {})
        print_json({"value": result.value, **growth, **result.json_fields, **trailing_fields})
        return
    if steps:
        print(calculation_steps.format_steps(steps, output_options.output_format))
    else:
        print(f"{result.label} {result.relation} {result.value}")
    for line in [*cross_check_lines, *(f"note: {note}" for note in result.notes)]:
        print(NOTE_PREFIXES[output_options.output_format] + line)


def _apply_cross_check(result: NumericResult) -> list[str]:
    """Run the cross-check of `result`, if any, record it in the JSON fields, and return the text lines to print."""
    if result.run_cross_check is None:
        return []
    try:
        check = result.run_cross_check()
    except (MpmathUnsupportedError, EvaluationTimeout) as error:
        return [f"cross-check: none, as {error}"]
    result.json_fields["cross_check"] = {"digits": str(check.digits), "summary": check.summary}
    return [f"cross-check: {check}"]


def _compute_bound_result(
    output_options: OutputOptions,
    unknown: Symbol,
    bound: str | None,
    formula: str | None,
    assignments: list[str] | None,
    growth: str | None,
    one_sided: bool,
    **parameters: object,
) -> NumericResult:
    """Return the result for `unknown` (epsilon, delta or N) of the built-in `bound` or the user's `formula`."""
    if (bound is None) == (formula is None):
        raise InputError(f"expected either one bound name ({', '.join(BOUNDS_BY_NAME)}) or --formula")
    if formula is not None:
        from learnbound.api.custom_bounds import declare_bound

        bound = declare_bound(formula)  # type: ignore[assignment]
    assert bound is not None
    compiled = bounds.resolve_bound(bound, growth, one_sided)
    point = get_point_at(
        bind_arguments(
            compiled.name, compiled.get_input_parameters(unknown), _add_assignments(parameters, assignments or [])
        )
    )
    result = (
        _compute_sample_size_result(output_options, compiled, point)
        if unknown == N
        else _compute_epsilon_or_delta_result(output_options, compiled, unknown, point)
    )
    result.json_fields = {"bound": compiled.bound.name, "vacuous": bool(result.notes)} | result.json_fields
    if compiled.bound in CONSISTENT_LEARNER_BOUNDS.values():
        result.notes.append("this holds only for a hypothesis with E_in = 0")
    return result


def _add_assignments(parameters: dict[str, object], assignments: list[str]) -> dict[str, object]:
    """Add the NAME=VALUE `assignments` of `--set` to `parameters`, and return `parameters`."""
    for assignment in assignments:
        name, separator, value = map(str.strip, assignment.partition("="))
        if not separator:
            raise InputError(f"--set takes NAME=VALUE, not {assignment!r}")
        if parameters.get(name) is not None:
            raise InputError(f"{name} is specified twice")
        parameters[name] = value
    return parameters


def _compute_epsilon_or_delta_result(
    output_options: OutputOptions, bound: CompiledBound, unknown: Symbol, point: Point
) -> NumericResult:
    """Return the result for `unknown`, which is epsilon or delta, of `bound` at `point`."""
    quantity = bound.epsilon if unknown == epsilon else bound.delta
    value = output_options.format_quantity(quantity, point)
    return NumericResult(
        unknown.name,
        value,
        lambda: calculation_steps.build_bound_steps(bound, unknown, point, value),
        lambda: cross_checks.check_bound(bound, unknown, point),
        bound.growth,
        _build_vacuity_notes({**point, unknown: quantity(point)}),
        {"log_delta": output_options.format_quantity(bound.log_delta, point)}
        if unknown == delta and output_options.as_json
        else {},
    )


def _compute_sample_size_result(output_options: OutputOptions, bound: CompiledBound, point: Point) -> NumericResult:
    """Return the result for the minimum sample size of `bound` at `point`."""
    digits = None if output_options.digits is None else parse_digit_count(output_options.digits)
    n = compute_sample_size(bound.criterion, point)
    return NumericResult(
        "n",
        str(fmpz(n)),  # str(int) has a digit limit.
        lambda: calculation_steps.build_sample_size_steps(bound, point, n, digits),
        lambda: cross_checks.check_sample_size(bound, point, n),
        bound.growth,
        _build_vacuity_notes(dict(point)),
    )


def _build_vacuity_notes(values: dict[Symbol, Fraction | float]) -> list[str]:
    """Return a list with one note if `values` has delta >= 1 or epsilon >= 1, otherwise an empty list."""
    if values[delta] >= 1:
        return ["the bound is vacuous: no probability exceeds 1"]
    if values[epsilon] >= 1:
        return ["the bound is vacuous: errors in [0, 1] never differ by more than 1"]
    return []


def _compute_growth_result(
    output_options: OutputOptions, growth: str | None, is_logarithm: bool, **parameters: object
) -> NumericResult:
    """Return the result for m(n), or for ln m(n) if `is_logarithm`, of the growth function named `growth`."""
    compiled = bounds.resolve_growth(growth)
    point = get_point_at(bind_arguments(compiled.name, compiled.parameters, parameters))
    quantity = compiled.log if is_logarithm else Exponential(compiled.log)
    exact_value = None if is_logarithm or output_options.digits is not None else compiled(point)
    value = str(fmpz(exact_value)) if isinstance(exact_value, int) else output_options.format_quantity(quantity, point)
    return NumericResult(
        "ln m(n)" if is_logarithm else "m(n)",
        value,
        lambda: calculation_steps.build_growth_steps(compiled, point, value, is_logarithm),
        None if isinstance(exact_value, int) else lambda: cross_checks.check_quantity(quantity, point),
        compiled.growth,
    )
