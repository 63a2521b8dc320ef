"""The command that decomposes the expected error of a least-squares fit."""

from enum import StrEnum
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from learnbound.cli.output import AsJson, print_json

if TYPE_CHECKING:
    from matplotlib.axes import Axes

    from learnbound.api.decomposition import Decomposition

app = typer.Typer()


class PlotType(StrEnum):
    """The values of `--picture`."""

    fits = "fits"
    learning_curve = "learning-curve"
    degree = "degree"
    ridge = "ridge"


@app.command("bias-variance")
def run_bias_variance(
    target: Annotated[str, typer.Option(metavar="EXPR", help="A function of x, such as 'sin(pi*x)'.")],
    model: Annotated[str, typer.Option(metavar="EXPR", help="Linear in its parameters: 'a*x + b' or poly:5.")],
    n: Annotated[str, typer.Option("--n", metavar="N", help="Training set size.")],
    x: Annotated[
        str, typer.Option("--x", metavar="DIST", help="uniform(LOW,HIGH) or normal(MEAN,SD).")
    ] = "uniform(-1,1)",
    noise: Annotated[str, typer.Option(metavar="SD", help="Standard deviation of the noise in the labels.")] = "0",
    ridge: Annotated[
        str, typer.Option(metavar="L", help="Add L times the squared parameters to the sum of squares.")
    ] = "0",
    digits: Annotated[str | None, typer.Option(metavar="K", help="Target precision in digits; 12 by default.")] = None,
    seed: Annotated[str, typer.Option(metavar="S", help="Random seed for sampled results.")] = "0",
    plot: Annotated[Path | None, typer.Option(metavar="FILE", help="Save a plot as .png, .svg or .pdf.")] = None,
    picture: Annotated[PlotType | None, typer.Option(help="Type of plot for --plot; fits by default.")] = None,
    as_json: AsJson = False,
) -> None:
    """Compute the bias and variance of a least-squares fit."""
    from learnbound.api import decomposition
    from learnbound_derivations.errors import InputError

    if plot is not None:
        from learnbound.formatting import canvas

        canvas.get_image_format(plot)
    elif picture is not None:
        raise InputError("--picture needs --plot FILE")
    options: dict[str, Any] = {"x": x, "noise": noise, "ridge": ridge, "seed": seed}
    result = decomposition.bias_variance(target, model, n, digits=digits, **options)
    if plot is not None:
        canvas.save_figure(_draw_plot(picture or PlotType.fits, target, model, n, result, options), plot)
    if as_json:
        print_json(_build_json_fields(result))
    else:
        print(result)


def _build_json_fields(result: "Decomposition") -> dict[str, object]:
    """Return the `--json` output for `result`."""
    errors = {name: None if error is None else f"{error:.2g}" for name, error in result.errors.items()}
    return {
        **{name: result.reported_values[name].text for name in ("bias", "variance", "noise", "expected_error")},
        "training_size": str(result.training_size),
        "method": result.method,
        "converged": result.converged,
        "standard_errors" if result.is_sampled else "error_estimates": errors,
        "estimates": {
            name: value.estimate for name, value in result.reported_values.items() if result.is_sampled and value.error
        },
        "mean_hypothesis": None if result.mean_hypothesis is None else str(result.mean_hypothesis),
        "exact": {name: str(form) for name, form in result.exact.items()},
        "in_n": {name: str(form) for name, form in result.details.get("in_n", {}).items()},
        "notes": result.notes,
    }


def _draw_plot(
    plot_type: PlotType, target: str, model: str, n: str, result: "Decomposition", options: dict[str, Any]
) -> "Axes":
    """Return axes with the plot of `plot_type` for fitting `model` to `n` points of `target`."""
    import numpy as np

    from learnbound.plots import bias_variance as plots
    from learnbound_numeric.bias_variance.problem import parse_problem

    problem = parse_problem(target, model, n, options["x"], options["noise"], options["ridge"])
    match plot_type:
        case PlotType.fits:
            return plots.plot_fits(target, model, n, result=result, **options)
        case PlotType.learning_curve:
            sizes = np.geomspace(problem.p, float(max(problem.n, 10 * problem.p)), 16).round()
            return plots.plot_learning_curve(target, model, sizes, **options)
        case PlotType.degree:
            return plots.plot_bias_variance(target, n, degrees=range(min(max(problem.p, 6), problem.n)), **options)
        case PlotType.ridge:
            return plots.plot_bias_variance(target, n, model=model, ridges=np.logspace(-4, 2, 13), **options)
