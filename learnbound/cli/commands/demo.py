"""The `demo` command, which runs a fixed list of other commands."""

import shlex

import typer

from learnbound.cli.output import AsJson, print_json

app = typer.Typer()
DEMO_COMMANDS = (
    "derive vc-epsilon",
    "derive vc-epsilon --format latex",
    "sample-size vc --epsilon 0.05 --delta 0.05 --d 10 --growth power --steps",
)


@app.command("demo")
def run_demo(context: typer.Context, as_json: AsJson = False) -> None:
    """Run examples: the VC bound, its LaTeX and a sample size."""
    if as_json:
        print_json({"commands": [f"learnbound {command}" for command in DEMO_COMMANDS]})
        return
    for command in DEMO_COMMANDS:
        print(f"$ learnbound {command}\n")
        context.find_root().command.main(shlex.split(command), standalone_mode=False)
        print()
