"""The options that the numerical commands share. Numbers are passed as strings, so that they can be parsed exactly."""

from enum import StrEnum
from typing import Annotated, Any

import typer


class OutputFormat(StrEnum):
    """The values of `--format` for derivations and calculation steps."""

    text = "text"
    latex = "latex"
    markdown = "markdown"


def create_string_option(flag: str, metavar: str, description: str) -> Any:
    """Return a Typer option `flag` with the help text `description`, and no default value in its help."""
    return typer.Option(flag, metavar=metavar, help=description, show_default=False)


SampleSize = Annotated[str | None, create_string_option("--n", "N", "Sample size: 1000, 1e18 or 10^300.")]
VcDimension = Annotated[str | None, create_string_option("--d", "D", "VC dimension.")]
BreakPoint = Annotated[str | None, create_string_option("--break-point", "K", "Break point d + 1, instead of --d.")]
HypothesisCount = Annotated[
    str | None, create_string_option("--hypotheses", "M", "Number of hypotheses, for a union bound.")
]
Epsilon = Annotated[str | None, create_string_option("--epsilon", "X", "Tolerance: 0.05, 5% or 1/20.")]
Delta = Annotated[str | None, create_string_option("--delta", "X", "Failure probability: 0.05, 5% or 1e-400.")]
Confidence = Annotated[str | None, create_string_option("--confidence", "X", "1 - delta, instead of --delta.")]
GrowthName = Annotated[
    str | None,
    create_string_option("--growth", "G", "sauer (the default), poly, exp, power, or a class such as perceptron:2."),
]
Digits = Annotated[str | None, create_string_option("--digits", "K", "Print K correct digits, up to 10,000.")]
OneSided = Annotated[bool, typer.Option("--one-sided", help="Bound only E_out - E_in (hoeffding, union).")]
ShowSteps = Annotated[bool, typer.Option("--steps", help="Show the formula, the substituted values and the result.")]
StepFormat = Annotated[OutputFormat, typer.Option("--format", help="Output format of the steps; implies --steps.")]
BoundName = Annotated[
    str | None,
    typer.Argument(
        metavar="BOUND",
        help="hoeffding, union, vc, rademacher, parrondo, devroye, consistent or blumer.",
        show_default=False,
    ),
]
CustomFormula = Annotated[
    str | None,
    create_string_option(
        "--formula", "TEX", "A custom bound, instead of BOUND: 'delta = ...', 'epsilon = ...' or 'N >= ...'."
    ),
]
Assignments = Annotated[
    list[str] | None, create_string_option("--set", "NAME=X", "An additional parameter of --formula; repeatable.")
]
