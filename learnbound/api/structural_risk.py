"""Structural risk minimization: the VC dimension that minimizes E_in plus the complexity penalty."""

from __future__ import annotations

from dataclasses import dataclass
from fractions import Fraction
from itertools import compress
from typing import TYPE_CHECKING, Any

from learnbound.api import observations
from learnbound.api.risks import resolve_risk
from learnbound.formatting.tables import LEGEND_TEMPLATE, Cell, Table, TabularResult
from learnbound_derivations.catalogue import symbols
from learnbound_derivations.catalogue.risks import RISK_BOUNDS, find_risk_bound
from learnbound_derivations.errors import InputError
from learnbound_derivations.expressions.domains import NATURAL, UNIT
from learnbound_numeric.inputs.arguments import bind_arguments
from learnbound_numeric.inputs.digits import parse_digit_count
from learnbound_numeric.inputs.number_parser import format_exact_number
from learnbound_numeric.inputs.values import get_point_at
from learnbound_numeric.risk.guarantee import to_fmpq
from learnbound_numeric.risk.upper_bound import UpperBound, flag_minima

if TYPE_CHECKING:
    from matplotlib.axes import Axes


@dataclass(frozen=True)
class Candidate:
    """One VC dimension `d`, with its training error count and its bound on E_out."""

    d: int
    errors: int
    error_rate: Fraction  # E_in
    upper: UpperBound

    def compute_components(self) -> dict[str, UpperBound]:
        """Return E_in, the penalty and their sum, under the keys "e_in", "penalty" and "risk"."""
        return {
            "e_in": UpperBound(to_fmpq(self.error_rate)),
            "penalty": self.upper.subtract_amount(self.error_rate),
            "risk": self.upper,
        }


@dataclass(frozen=True, repr=False)
class TradeOff(TabularResult):
    """The result of `trade_off`. `d`, `e_in`, `penalty` and `risk` are in input order; all risks hold jointly."""

    parameter_summary: str
    candidates: list[Candidate]
    best: Candidate
    notes: list[str]
    digits: int | None

    @property
    def best_d(self) -> int:
        """The d with the minimum risk; in a tie, the smallest such d."""
        return self.best.d

    @property
    def d(self) -> list[int]:
        return [candidate.d for candidate in self.candidates]

    @property
    def e_in(self) -> list[float]:
        return [float(candidate.error_rate) for candidate in self.candidates]

    @property
    def penalty(self) -> list[float]:
        return [candidate.compute_components()["penalty"].to_float() for candidate in self.candidates]

    @property
    def risk(self) -> list[float]:
        return [candidate.upper.to_float() for candidate in self.candidates]

    def to_table(self) -> Table:
        """Return a `Table` with a row for each candidate, in which the best is marked."""
        rows = []
        for candidate in self.candidates:
            *leading_columns, risk = self._format_candidate(candidate, observations.TEXT_DIGITS).values()
            rows.append([*map(Cell, leading_columns), Cell(risk, candidate is self.best, candidate.upper.is_vacuous)])
        notes = [LEGEND_TEMPLATE.format(f"best, d = {format_exact_number(self.best_d)}"), *self.notes]
        return Table(
            f"Bounds on E_out at {self.parameter_summary}", [["d", "errors", "E_in", "penalty", "sum"]], rows, notes
        )

    def to_records(self) -> list[dict[str, Any]]:
        """Return one CSV record for each candidate."""
        return [
            self._format_candidate(candidate, observations.DATA_DIGITS)
            | {"best": candidate is self.best, "vacuous": candidate.upper.is_vacuous}
            for candidate in self.candidates
        ]

    def to_json_dict(self) -> dict[str, Any]:
        """Return the `--json` output: the best d, its risk, a row for each candidate, and the notes."""
        best = self._format_candidate(self.best, observations.DATA_DIGITS)
        return {"best_d": best["d"], "value": best["risk"], "rows": self.to_records(), "notes": self.notes}

    def plot(self, ax: Axes | None = None) -> Axes:
        """Plot E_in, the penalty and their sum against d, on `ax` or new axes, and return the axes."""
        from learnbound.formatting.charts import Series, draw_trade_off

        series = [
            Series(r"$E_\mathrm{in}$", self.e_in),
            Series("penalty", self.penalty),
            Series(r"sum: bound on $E_\mathrm{out}$", self.risk),
        ]
        return draw_trade_off(self.d, series, self.best_d, self.parameter_summary, ax)

    def _format_candidate(self, candidate: Candidate, default_digits: int) -> dict[str, Any]:
        """Return the d, errors, E_in, penalty and risk of `candidate` as strings by column name, rounded up."""
        components = {
            name: value.format_rounded_up(self.digits or default_digits)
            for name, value in candidate.compute_components().items()
        }
        return {"d": format_exact_number(candidate.d), "errors": format_exact_number(candidate.errors), **components}


def trade_off(
    bound: str = "vc",
    *,
    d: object = None,
    errors: object = None,
    error_rate: object = None,
    n: object = None,
    delta: object = None,
    confidence: object = None,
    growth: Any = None,
    digits: object = None,
    **parameters: object,
) -> TradeOff:
    """Return the bound on E_out for each VC dimension in `d`, from the training `errors` of its best hypothesis.

    Delta is divided equally among the candidates, so the best one's bound holds although it is selected on the data.
    """
    if not isinstance(bound, str):
        raise InputError("trade_off takes a built-in bound by its name, not a declared bound")
    if not find_risk_bound(bound).has_growth:
        raise InputError(
            f"{bound} has no VC dimension; choose from "
            + ", ".join(name for name in RISK_BOUNDS if RISK_BOUNDS[name].has_growth)
        )
    common_parameters = {"n": n, "delta": delta, "confidence": confidence}
    observations.require_scalars(common_parameters | parameters)
    sample_size, total_delta = get_point_at(
        bind_arguments("the trade-off", (symbols.N, symbols.delta), common_parameters)
    ).values()
    dimensions, error_counts = _parse_candidates(d, errors, error_rate, sample_size)
    digit_count, candidate_delta = None if digits is None else parse_digit_count(digits), total_delta / len(dimensions)
    bits, risk = (
        observations.compute_ranking_bits(digit_count, sample_size),
        resolve_risk(bound, growth, False, {"errors": error_counts}),
    )
    candidates = []
    for dimension, k in zip(dimensions, error_counts, strict=True):
        point = get_point_at(
            risk.bind_keywords({"errors": k, "n": sample_size, "d": dimension, "delta": candidate_delta, **parameters})
        )
        candidates.append(
            Candidate(int(dimension), int(k), k / sample_size, risk.quantity.compute_exact_upper_bound(point, bits))
        )
    is_minimal = flag_minima([candidate.upper for candidate in candidates], bits)
    tied_candidates = list(compress(candidates, is_minimal)) or candidates  # All tie if every bound is infinite.
    best = min(tied_candidates, key=lambda candidate: candidate.d)
    notes = [
        f"each of the {len(candidates)} candidates has delta = {format_exact_number(candidate_delta)}; "
        "list them before you see the data"
    ]
    if best.upper.is_vacuous:
        hint = "" if bound == "hypergeometric" else "; hypergeometric is tighter"
        notes.append(f"even the best bound is vacuous{hint}")
    summary = (
        observations.format_parameter_summary({"n": sample_size, "delta": total_delta}, risk.growth)
        + f", bound {bound}"
    )
    return TradeOff(summary, candidates, best, notes, digit_count)


def _parse_candidates(
    d: object, errors: object, error_rate: object, n: Fraction
) -> tuple[list[Fraction], list[Fraction]]:
    """Return the distinct VC dimensions in `d`, and for each its error count on `n` examples."""
    if d is None or (errors is None and error_rate is None):
        raise InputError("the trade-off needs a list d, and the training errors or error_rate for each value of d")
    dimensions = observations.parse_number_list("d", d, NATURAL)
    if len(set(dimensions)) < len(dimensions):
        raise InputError("each value of d may occur only once")
    error_counts = observations.parse_error_counts(errors, error_rate, [n] * len(dimensions))
    if error_rate is None:
        training_errors = observations.parse_number_list("errors", errors, NATURAL)
    else:
        training_errors = observations.parse_number_list("error_rate", error_rate, UNIT)
    if len(training_errors) != len(dimensions):
        raise InputError(f"there are {len(dimensions)} values of d, but only one training error; pass one for each")
    assert error_counts is not None
    return dimensions, error_counts
