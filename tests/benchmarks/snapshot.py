"""Print verdicts and derivations, to compare two commits with `diff`.

    python tests/benchmarks/snapshot.py [--cases] [--derivations] [DOCUMENT ...]

A refactoring may change the lines that start with "message:", and no other.
"""

import argparse
import tempfile
import tomllib
from pathlib import Path

import learnbound as lb
from learnbound_derivations.catalogue.registry import DERIVATION_NAMES

STEP_TIMEOUT_SECONDS = 60  # Long enough that the load of the machine does not change a verdict


def print_verdicts(label, document):
    """Check the file `document`, and print each step's verdict, prefixed by `label`, and its message."""
    for step in lb.check(document, seconds=STEP_TIMEOUT_SECONDS).steps:
        print(f"{label}:{step.line}: {step.verdict} | {step.read_as} | {step.conditions} | {step.counterexample}")
        print(f"message: {step.reason}".replace(str(document.parent), ""))


def print_case_verdicts():
    """Print the verdicts for every case in the checking_cases/*.toml files."""
    for case_file in sorted(Path(__file__).parents[1].rglob("checking_cases/*.toml")):
        for case in tomllib.loads(case_file.read_text(encoding="utf-8"))["case"]:
            with tempfile.TemporaryDirectory() as directory:
                document = Path(directory, "notes" + case.get("suffix", ".md"))
                document.write_text(case["text"].replace(" @@", ""), encoding="utf-8")
                print_verdicts(f"{case_file.stem}/{case['id']}", document)


def print_derivations():
    """Print every built-in derivation as text, Markdown and LaTeX."""
    for name in DERIVATION_NAMES:
        derivation = lb.derive(name)
        print(name, derivation.text(), derivation.markdown(), derivation.latex(), derivation.result, sep="\n")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--cases", action="store_true", help="check the labelled test cases")
    parser.add_argument("--derivations", action="store_true", help="print every built-in derivation")
    parser.add_argument("documents", nargs="*", type=Path)
    options = parser.parse_args()
    if options.cases:
        print_case_verdicts()
    if options.derivations:
        print_derivations()
    for document in options.documents:
        print_verdicts(document.name, document)


if __name__ == "__main__":
    main()
