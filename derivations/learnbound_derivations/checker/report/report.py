"""The results of checking a document, as data and as text."""

from collections import Counter
from dataclasses import asdict, dataclass

from learnbound_derivations.checker.model.results import FLAGGED, UNDECIDED, Verdict
from learnbound_derivations.checker.report.step import Step
from learnbound_derivations.errors import InternalError


@dataclass(frozen=True, repr=False)
class Report:
    """The verdicts on all steps of the checked documents."""

    steps: list[Step]

    @property
    def counts(self) -> dict[str, int]:
        """Return the number of steps with each verdict."""
        step_counts = Counter(step.verdict for step in self.steps)
        return {verdict.value: step_counts[verdict] for verdict in Verdict}

    @property
    def flagged(self) -> list[Step]:
        """Return the steps that are refuted or misquoted."""
        return [step for step in self.steps if step.verdict in FLAGGED]

    @property
    def undecided(self) -> list[Step]:
        """Return the steps that are supported, unknown or unreadable."""
        return [step for step in self.steps if step.verdict in UNDECIDED]

    @property
    def tally(self) -> str:
        """Return a one-line summary of the number of steps with each verdict."""
        if not self.steps:
            return "no steps found: nothing was checked"
        counts = self.counts
        undecided = ", ".join(f"{counts[verdict]} {verdict}" for verdict in UNDECIDED if counts[verdict])
        noun = "steps" if len(self.steps) > 1 else "step"
        summary = (
            f"{len(self.steps)} {noun}: {len(self.flagged)} wrong, "
            f"{counts[Verdict.PROVED]} proved, {counts[Verdict.CITED]} cited, {counts[Verdict.ASSUMED]} assumed, "
            f"{len(self.undecided)} not decided"
        )
        return f"{summary} ({undecided})" if undecided else summary

    def text(self, verdicts: tuple[str, ...] = FLAGGED) -> str:
        """Return the steps whose verdict is in `verdicts` as plain text, followed by `tally`."""
        return "\n".join([*(str(step) for step in self.steps if step.verdict in verdicts), self.tally])

    def as_dict(self) -> dict[str, object]:
        """Return the steps and the counts as JSON-serializable data, without the fields that are None."""
        steps = [{key: value for key, value in asdict(step).items() if value is not None} for step in self.steps]
        return {"steps": steps, "counts": self.counts}

    def html(self) -> str:
        """Return the report as an HTML page that needs no other file and no network."""
        from learnbound_derivations.checker.report.html import render_report_page

        return render_report_page(self.steps, self.tally)

    def __repr__(self) -> str:
        return self.text()


class InternalCheckError(InternalError):
    """A bug prevented a verdict on some steps. `report` has them as unknown, and all other verdicts."""

    def __init__(self, message: str, report: Report) -> None:
        super().__init__(message, report)  # Unpickling passes `args` to the constructor.
        self.report = report

    def __str__(self) -> str:
        return str(self.args[0])
