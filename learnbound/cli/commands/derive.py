"""The commands `derive` and `list`."""

from typing import Annotated

import typer

from learnbound.cli import options
from learnbound.cli.options import OutputFormat
from learnbound.cli.output import AsJson, print_json

app = typer.Typer()


@app.command("derive")
def run_derive(
    name: Annotated[str, typer.Argument(help="As in `learnbound list`; with --formula, the quantity to solve for.")],
    d: options.VcDimension = None,
    break_point: options.BreakPoint = None,
    growth: Annotated[str | None, typer.Option(metavar="G", help="Growth function to substitute for m(N).")] = None,
    one_sided: options.OneSided = False,
    formula: options.CustomFormula = None,
    output_format: Annotated[OutputFormat | None, typer.Option("--format", help="[default: text]")] = None,
    standalone: Annotated[bool, typer.Option("--standalone", help="Print a complete LaTeX document.")] = False,
    as_json: AsJson = False,
) -> None:
    """Derive a result, with every step checked, and print it."""
    import learnbound as lb
    from learnbound_derivations.printing import format_as_latex, format_as_text

    if standalone and output_format not in (None, OutputFormat.latex):
        raise lb.InputError(
            f"--standalone prints a LaTeX document, so it cannot be combined with --format {output_format}"
        )
    arguments = (name,) if formula is None else (lb.declare_bound(formula), name)
    derivation = lb.derive(*arguments, d=d, break_point=break_point, growth=growth, one_sided=one_sided)
    if as_json:
        steps = [
            {"latex": format_as_latex(step.statement), "text": format_as_text(step.statement), "reason": step.reason}
            | {"verdict": step.verdict, "conditions": list(map(format_as_text, step.conditions))}
            for step in derivation.steps
        ]
        citations = [
            {
                "name": citation.name,
                "statement": format_as_latex(citation.statement),
                "premises": list(map(format_as_latex, citation.premises)),
            }
            for citation in derivation.citations
        ]
        result = {"result": format_as_latex(derivation.shown), "latex": derivation.latex(standalone)}
        print_json({"steps": steps, "cites": derivation.cites, "citations": citations, **result})
    elif standalone or output_format == OutputFormat.latex:
        print(derivation.latex(standalone))
    else:
        print(derivation.markdown() if output_format == OutputFormat.markdown else derivation.text())


@app.command("list")
def run_list(as_json: AsJson = False) -> None:
    """List the bounds, derivations and hypothesis classes."""
    from learnbound.listing import format_catalogue, list_catalogue_names

    if as_json:
        print_json(list_catalogue_names())
    else:
        print(format_catalogue())
