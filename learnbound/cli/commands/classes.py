"""The commands `break-point` and `growth-table`."""

from typing import Annotated

import typer

from learnbound.cli.output import AsJson, print_json

app = typer.Typer()
RULED_OUT_LABELS = {True: "Ruled out", False: "Not ruled out", None: "Undecided"}


@app.command("break-point")
def run_break_point(
    subject: Annotated[str, typer.Argument(metavar="CLASS|FORMULA", help="Such as intervals, or '1 + N + N^2'.")],
    as_json: AsJson = False,
) -> None:
    """Find a break point, and test a formula by Sauer's lemma."""
    from learnbound.api.hypothesis_classes import growth_function

    result = growth_function(subject)
    numbers = {"break_point": result.break_point, "vc_dimension": result.vc_dimension}
    if as_json:
        fields = {key: None if value is None else str(value) for key, value in numbers.items()}
        verdict = {"ruled_out": result.ruled_out, "reason": result.reason}
        print_json({"formula": str(result.formula), "latex": result.latex(), **fields, **verdict})
        return
    print(f"m(N) = {result.formula}")
    for name, value in zip(("break point", "VC dimension"), numbers.values(), strict=True):
        if value is not None:
            print(f"{name}: {value}")
    print(f"{RULED_OUT_LABELS[result.ruled_out]}: {result.reason}.")


@app.command("growth-table")
def run_growth_table(
    n: Annotated[str, typer.Option("--n", metavar="N", help="Maximum number of points (rows).")] = "8",
    k: Annotated[str, typer.Option("--k", metavar="K", help="Maximum break point (columns).")] = "6",
    as_json: AsJson = False,
) -> None:
    """Print B(N, k), the maximum number of dichotomies."""
    from learnbound.api import hypothesis_classes

    table = [list(map(str, row)) for row in hypothesis_classes.growth_table(n, k)]
    if as_json:
        print_json({"table": table})
        return
    rows = [["N \\ k", *map(str, range(1, len(table[0]) + 1))], *([str(n), *row] for n, row in enumerate(table, 1))]
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    for row in rows:
        print("  ".join(cell.rjust(width) for cell, width in zip(row, widths, strict=True)))
