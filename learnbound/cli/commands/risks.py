"""The commands that bound E_out, and that compare and plot bounds."""

from enum import StrEnum
from pathlib import Path
from typing import Annotated, Any

import typer

from learnbound.cli import options
from learnbound.cli.options import OutputFormat, create_string_option
from learnbound.cli.output import AsJson

app = typer.Typer()


class TableFormat(StrEnum):
    """The values of `--format` for tables."""

    text = "text"
    csv = "csv"
    json = "json"
    latex = "latex"
    markdown = "markdown"


Variance = Annotated[str | None, create_string_option("--variance", "V", "Sample variance of the losses, with n - 1.")]
Divergence = Annotated[
    str | None, create_string_option("--kl", "KL", "KL divergence of the posterior from the prior, in nats.")
]
Ghost = Annotated[
    str | None, create_string_option("--ghost", "N2", "Ghost sample size, fixed before the data are seen.")
]
Anticipated = Annotated[
    str | None,
    create_string_option("--anticipated", "R", "Error rate to tune the ghost sample size for; 0 by default."),
]
TableFormatOption = Annotated[TableFormat, typer.Option("--format", help="Output format of the table.")]
Standalone = Annotated[bool, typer.Option("--standalone", help="Print a LaTeX document that pdflatex compiles.")]
PLOT_OPTION = create_string_option("--plot", "FILE", "Save a plot as .png, .pdf or .svg.")
BOUND_HELP = (
    "For a test set: hoeffding, binomial, kl, empirical-bernstein. For a class: union, vc, rademacher, parrondo, "
    "devroye, relative-deviation, hypergeometric. For a posterior: pac-bayes-kl, mcallester."
)


@app.command("risk")
def run_risk(
    bound: Annotated[str, typer.Argument(metavar="BOUND", help=BOUND_HELP, show_default=False)],
    errors: Annotated[
        str | None, create_string_option("--errors", "K", "Count of errors among the n examples.")
    ] = None,
    loss: Annotated[
        str | None, create_string_option("--loss", "R", "Mean of a loss in [0, 1], instead of --errors.")
    ] = None,
    n: options.SampleSize = None,
    delta: options.Delta = None,
    confidence: options.Confidence = None,
    d: options.VcDimension = None,
    break_point: options.BreakPoint = None,
    hypotheses: options.HypothesisCount = None,
    growth: options.GrowthName = None,
    ghost: Ghost = None,
    anticipated: Anticipated = None,
    variance: Variance = None,
    kl: Divergence = None,
    one_sided: options.OneSided = False,
    digits: options.Digits = None,
    show_steps: options.ShowSteps = False,
    output_format: options.StepFormat = OutputFormat.text,
    as_json: AsJson = False,
) -> None:
    """Compute an upper bound on E_out from observed errors."""
    _print_risk(**locals())


@app.command("compare")
def run_compare(
    n: Annotated[
        list[str] | None, create_string_option("--n", "N", "A sample size; repeatable. By default 5 to 10000.")
    ] = None,
    delta: options.Delta = None,
    confidence: options.Confidence = None,
    d: options.VcDimension = None,
    break_point: options.BreakPoint = None,
    hypotheses: options.HypothesisCount = None,
    growth: options.GrowthName = None,
    errors: Annotated[
        list[str] | None, create_string_option("--errors", "K", "Count of errors: one, or one for each n.")
    ] = None,
    error_rate: Annotated[
        list[str] | None, create_string_option("--error-rate", "R", "Errors as a fraction of each n.")
    ] = None,
    loss: Annotated[list[str] | None, create_string_option("--loss", "R", "Mean of a loss in [0, 1].")] = None,
    ghost: Ghost = None,
    anticipated: Anticipated = None,
    variance: Variance = None,
    kl: Divergence = None,
    digits: options.Digits = None,
    plot_path: Annotated[Path | None, PLOT_OPTION] = None,
    output_format: TableFormatOption = TableFormat.text,
    standalone: Standalone = False,
    as_json: AsJson = False,
) -> None:
    """Compare all applicable bounds in a table.

    The table lists epsilon or, if errors are specified, the bound on E_out.
    """
    _compute_and_print_table("compare", **locals())


@app.command("trade-off")
def run_trade_off(
    bound: Annotated[str, typer.Argument(metavar="BOUND", help="A bound for a VC class.")] = "vc",
    n: options.SampleSize = None,
    delta: options.Delta = None,
    confidence: options.Confidence = None,
    d: Annotated[list[str] | None, create_string_option("--d", "D", "A candidate's VC dimension; repeatable.")] = None,
    errors: Annotated[
        list[str] | None, create_string_option("--errors", "K", "A candidate's training error count; one for each d.")
    ] = None,
    error_rate: Annotated[
        list[str] | None, create_string_option("--error-rate", "R", "A candidate's E_in, instead of --errors.")
    ] = None,
    growth: options.GrowthName = None,
    ghost: Ghost = None,
    anticipated: Anticipated = None,
    digits: options.Digits = None,
    plot_path: Annotated[Path | None, PLOT_OPTION] = None,
    output_format: TableFormatOption = TableFormat.text,
    standalone: Standalone = False,
    as_json: AsJson = False,
) -> None:
    """Find the VC dimension that minimizes E_in + penalty."""
    _compute_and_print_table("trade_off", **locals())


@app.command("plot-delta")
def run_plot_delta(
    plot_path: Annotated[Path, PLOT_OPTION],
    bounds: Annotated[
        list[str] | None,
        typer.Argument(metavar="[BOUND]...", help="By default, all applicable bounds.", show_default=False),
    ] = None,
    epsilon: options.Epsilon = None,
    delta: Annotated[
        str | None, create_string_option("--delta", "X", "Target failure probability to mark; 0.05 by default.")
    ] = None,
    n: Annotated[
        list[str] | None, create_string_option("--n", "N", "Maximum n; pass twice for minimum and maximum.")
    ] = None,
    d: options.VcDimension = None,
    break_point: options.BreakPoint = None,
    hypotheses: options.HypothesisCount = None,
    growth: options.GrowthName = None,
    as_json: AsJson = False,
) -> None:
    """Plot the failure probability against n."""
    _save_plot("plot_delta", **locals())


@app.command("plot-growth")
def run_plot_growth(
    plot_path: Annotated[Path, PLOT_OPTION],
    growth: Annotated[
        str | None, create_string_option("--growth", "CLASS", "A class such as perceptron:2, instead of --d.")
    ] = None,
    d: options.VcDimension = None,
    break_point: options.BreakPoint = None,
    n: Annotated[
        list[str] | None, create_string_option("--n", "N", "Maximum n; pass twice for minimum and maximum.")
    ] = None,
    as_json: AsJson = False,
) -> None:
    """Plot a growth function and its upper bounds."""
    _save_plot("plot_growth", **locals())


def _print_risk(
    digits: str | None, show_steps: bool, output_format: OutputFormat, as_json: bool, **parameters: Any
) -> None:
    """Compute and print the risk bound for `parameters`. A format other than text implies `show_steps`."""
    from learnbound.cli.bound_output import OutputOptions, print_result
    from learnbound.cli.risk_output import compute_risk_result

    output_options = OutputOptions(digits, show_steps or output_format != OutputFormat.text, output_format, as_json)
    print_result(compute_risk_result(output_options, **parameters), output_options)


def _compute_and_print_table(
    function_name: str,
    plot_path: Path | None,
    output_format: TableFormat,
    standalone: bool,
    as_json: bool,
    **parameters: Any,
) -> None:
    """Call `function_name` ("compare" or "trade_off") with the `parameters` that are not None, and print the table."""
    from learnbound.api.comparison import compare
    from learnbound.api.structural_risk import trade_off
    from learnbound.cli.risk_output import print_table

    parameters = {name: value for name, value in parameters.items() if value is not None}
    result = compare(**parameters) if function_name == "compare" else trade_off(**parameters)
    print_table(result, "json" if as_json else output_format, standalone, plot_path)


def _save_plot(function_name: str, plot_path: Path, as_json: bool, **parameters: Any) -> None:
    """Call the plot function `function_name` with the `parameters` that are not None, and save to `plot_path`."""
    from learnbound.cli.output import print_json
    from learnbound.formatting.canvas import save_figure
    from learnbound.plots import bounds

    save_figure(
        getattr(bounds, function_name)(**{name: value for name, value in parameters.items() if value is not None}),
        plot_path,
    )
    if as_json:
        print_json({"plot": str(plot_path)})
