"""The commands that evaluate a bound or a growth function."""

from typing import Annotated

import typer

from learnbound.cli import options
from learnbound.cli.options import OutputFormat
from learnbound.cli.output import AsJson

app = typer.Typer()


@app.command("epsilon")
def run_epsilon(
    bound: options.BoundName = None,
    n: options.SampleSize = None,
    delta: options.Delta = None,
    confidence: options.Confidence = None,
    d: options.VcDimension = None,
    break_point: options.BreakPoint = None,
    hypotheses: options.HypothesisCount = None,
    growth: options.GrowthName = None,
    one_sided: options.OneSided = False,
    formula: options.CustomFormula = None,
    assignments: options.Assignments = None,
    digits: options.Digits = None,
    show_steps: options.ShowSteps = False,
    output_format: options.StepFormat = OutputFormat.text,
    as_json: AsJson = False,
) -> None:
    """Compute the bound on |E_out - E_in| from n and delta."""
    _print_quantity("epsilon", **locals())


@app.command("delta")
def run_delta(
    bound: options.BoundName = None,
    n: options.SampleSize = None,
    epsilon: options.Epsilon = None,
    d: options.VcDimension = None,
    break_point: options.BreakPoint = None,
    hypotheses: options.HypothesisCount = None,
    growth: options.GrowthName = None,
    one_sided: options.OneSided = False,
    formula: options.CustomFormula = None,
    assignments: options.Assignments = None,
    digits: options.Digits = None,
    show_steps: options.ShowSteps = False,
    output_format: options.StepFormat = OutputFormat.text,
    as_json: AsJson = False,
) -> None:
    """Compute the failure probability from n and epsilon."""
    _print_quantity("delta", **locals())


@app.command("sample-size")
def run_sample_size(
    bound: options.BoundName = None,
    epsilon: options.Epsilon = None,
    delta: options.Delta = None,
    confidence: options.Confidence = None,
    d: options.VcDimension = None,
    break_point: options.BreakPoint = None,
    hypotheses: options.HypothesisCount = None,
    growth: options.GrowthName = None,
    one_sided: options.OneSided = False,
    formula: options.CustomFormula = None,
    assignments: options.Assignments = None,
    digits: Annotated[str | None, typer.Option(metavar="K", help="Digits of the real root in --steps.")] = None,
    show_steps: options.ShowSteps = False,
    output_format: options.StepFormat = OutputFormat.text,
    as_json: AsJson = False,
) -> None:
    """Compute the minimum n that guarantees epsilon and delta."""
    _print_quantity("n", **locals())


@app.command("growth")
def run_growth(
    n: options.SampleSize = None,
    d: options.VcDimension = None,
    break_point: options.BreakPoint = None,
    growth: options.GrowthName = None,
    is_logarithm: Annotated[bool, typer.Option("--log", help="Print the natural logarithm.")] = False,
    digits: options.Digits = None,
    show_steps: options.ShowSteps = False,
    output_format: options.StepFormat = OutputFormat.text,
    as_json: AsJson = False,
) -> None:
    """Compute the growth function m(n) exactly."""
    _print_quantity("growth", **locals())


def _print_quantity(
    quantity: str,
    digits: str | None,
    show_steps: bool,
    output_format: OutputFormat,
    as_json: bool,
    **parameters: object,
) -> None:
    """Compute and print `quantity` from a command's options. A format other than text implies `show_steps`."""
    from learnbound.cli.bound_output import OutputOptions, evaluate_and_print

    evaluate_and_print(
        quantity,
        OutputOptions(digits, show_steps or output_format != OutputFormat.text, output_format, as_json),
        parameters,
    )
