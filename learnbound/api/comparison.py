"""The comparison of all bounds that apply to one set of parameters."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from fractions import Fraction
from itertools import chain
from typing import TYPE_CHECKING, Any

from learnbound.api import bounds, observations
from learnbound.api.risks import resolve_risk
from learnbound.formatting.tables import LEGEND_TEMPLATE, Cell, Table, TabularResult
from learnbound_derivations.catalogue import risks
from learnbound_derivations.catalogue.bounds import ONE_SIDED_BOUNDS
from learnbound_derivations.catalogue.risks import RISK_BOUNDS, RiskBound, Scope, find_risk_bound
from learnbound_derivations.catalogue.symbols import M, N, epsilon
from learnbound_derivations.errors import InputError, make_unknown_name_error
from learnbound_derivations.expressions.domains import COUNT, UNIT
from learnbound_numeric.inputs.arguments import bind_arguments, get_parameter_keyword
from learnbound_numeric.inputs.digits import parse_digit_count
from learnbound_numeric.inputs.number_parser import format_exact_number
from learnbound_numeric.inputs.values import Point, get_point_at
from learnbound_numeric.risk.upper_bound import UpperBound, flag_minima

if TYPE_CHECKING:
    from matplotlib.axes import Axes

DEFAULT_SAMPLE_SIZES = (5, 10, 50, 100, 500, 1000, 5000, 10_000)
GROWTH_KEYWORDS = ("d", "break_point", "growth")
SELECTION_BIAS_NOTE = "choose the bound before you see the errors: the least of several does not keep the same delta"


@dataclass(frozen=True)
class ComparisonEntry:
    """The value of one bound at one n. `upper` is None if n is below the bound's minimum."""

    bound: RiskBound
    point: Point
    upper: UpperBound | None
    is_tightest: bool

    @property
    def label(self) -> str:
        """The bound's name, with the suffix "-one-sided" for the one-sided variant of a two-sided bound."""
        if self.bound.two_sided != RISK_BOUNDS[self.bound.name].two_sided:
            return f"{self.bound.name}-one-sided"
        return self.bound.name

    @property
    def sides(self) -> str:
        return "two-sided" if self.bound.two_sided else "one-sided"

    @property
    def is_vacuous(self) -> bool:
        return self.upper is not None and self.upper.is_vacuous


@dataclass(frozen=True, repr=False)
class Comparison(TabularResult):
    """A table with a row for each of `sizes`. Its values are epsilon or, if errors were observed, bounds on E_out."""

    quantity: str
    parameter_summary: str
    row_inputs: list[dict[str, Fraction]]  # For each row: "n", and "errors" or "loss" if observed
    rows: list[list[ComparisonEntry]]
    notes: list[str]
    digits: int | None

    @property
    def sizes(self) -> list[int]:
        return [int(row_input["n"]) for row_input in self.row_inputs]

    @property
    def values(self) -> dict[str, list[float | None]]:
        """The values of each bound at each of `sizes`, by label; None where the bound does not apply."""
        columns = zip(*self.rows, strict=True)
        return {
            column[0].label: [entry.upper.to_float() if entry.upper else None for entry in column] for column in columns
        }

    @property
    def tightest(self) -> list[list[str]]:
        """For each of `sizes`, the label of the smallest bound, or several labels in a tie."""
        return [[entry.label for entry in row if entry.is_tightest] for row in self.rows]

    def to_table(self) -> Table:
        """Return a `Table` with a row for each sample size and a column for each bound."""
        formatted_inputs = self._format_row_inputs()
        names = [*formatted_inputs[0], *(entry.bound.name for entry in self.rows[0])]
        sides = [*[""] * len(formatted_inputs[0]), *(entry.sides for entry in self.rows[0])]
        rows = [
            [*map(Cell, inputs.values())]
            + [
                Cell(self._format_entry(entry, observations.TEXT_DIGITS) or "", entry.is_tightest, entry.is_vacuous)
                for entry in row
            ]
            for inputs, row in zip(formatted_inputs, self.rows, strict=True)
        ]
        quantity_label = "epsilon" if self.quantity == "epsilon" else "Bounds on E_out"
        return Table(
            f"{quantity_label} at {self.parameter_summary}",
            [names, sides],
            rows,
            [LEGEND_TEMPLATE.format("tightest"), *self.notes],
        )

    def to_records(self) -> list[dict[str, Any]]:
        """Return one CSV record for each pair of sample size and bound."""
        return [
            inputs
            | {
                "bound": entry.label,
                "sides": entry.sides,
                self.quantity: self._format_entry(entry, observations.DATA_DIGITS),
            }
            | {"tightest": entry.is_tightest, "vacuous": entry.is_vacuous}
            for inputs, row in zip(self._format_row_inputs(), self.rows, strict=True)
            for entry in row
        ]

    def to_json_dict(self) -> dict[str, Any]:
        """Return the `--json` output: the bounds, a row for each sample size, and the notes."""
        rows = [
            inputs
            | {
                "values": {entry.label: self._format_entry(entry, observations.DATA_DIGITS) for entry in row},
                "tightest": tightest,
            }
            | {"vacuous": [entry.label for entry in row if entry.is_vacuous]}
            for inputs, row, tightest in zip(self._format_row_inputs(), self.rows, self.tightest, strict=True)
        ]
        sides = {entry.label: entry.sides for entry in self.rows[0]}
        return {"quantity": self.quantity, "bounds": list(sides), "sides": sides, "rows": rows, "notes": self.notes}

    def plot(self, ax: Axes | None = None) -> Axes:
        """Plot each bound against n with logarithmic scales, on `ax` or new axes, and return the axes."""
        from learnbound.formatting.charts import Series, draw_comparison

        series = [
            Series(f"{entry.bound.name} ({entry.sides})", values, "-" if entry.bound.two_sided else "--")
            for entry, values in zip(self.rows[0], self.values.values(), strict=True)
        ]
        y_label = r"tolerance $\epsilon$" if self.quantity == "epsilon" else r"bound on $E_\mathrm{out}$"
        has_vacuous_value = any(entry.is_vacuous for row in self.rows for entry in row)
        return draw_comparison(self.sizes, series, self.parameter_summary, y_label, has_vacuous_value, ax)

    def _format_row_inputs(self) -> list[dict[str, Any]]:
        """Return each row's n, and its errors or loss, as strings by column name."""
        return [
            {name: format_exact_number(value) for name, value in row_input.items()} for row_input in self.row_inputs
        ]

    def _format_entry(self, entry: ComparisonEntry, default_digits: int) -> str | None:
        """Return the value of `entry` as text, or None if it has none. A bound on E_out is rounded up."""
        if entry.upper is None:
            return None
        digits = self.digits or default_digits
        return (
            str(entry.upper.to_precise(digits)) if self.quantity == "epsilon" else entry.upper.format_rounded_up(digits)
        )


def compare(
    *, n: object = DEFAULT_SAMPLE_SIZES, errors: object = None, error_rate: object = None, loss: object = None,
    digits: object = None, **parameters: Any,
) -> Comparison:  # fmt: skip
    """Return a table of every applicable bound at each `n`.

    The values are epsilon or, with `errors`, `error_rate` or `loss`, bounds on E_out. `parameters` are the keywords
    of `risk` and select the bounds: `d`, `growth` or `hypotheses` those for a class, `kl` the PAC-Bayes bounds, and
    none of these the bounds for one hypothesis on a test set.
    """
    parameters = {name: value for name, value in parameters.items() if value is not None}
    observations.require_scalars(parameters)
    sizes = observations.parse_number_list("n", n, COUNT)
    digit_count = None if digits is None else parse_digit_count(digits)
    row_inputs = _build_row_inputs(sizes, observations.parse_error_counts(errors, error_rate, sizes), loss)
    observation_kind = next((name for name in ("errors", "loss") if name in row_inputs[0]), None)
    selected_bounds = select_applicable_bounds(parameters, observation_kind)
    rows = [
        _evaluate_row(
            selected_bounds, parameters, row_input, observations.compute_ranking_bits(digit_count, row_input["n"])
        )
        for row_input in row_inputs
    ]
    if not any(entry.upper for row in rows for entry in row):
        raise InputError(f"{selected_bounds[0].name} needs {selected_bounds[0].conditions[0].requirement}")
    growth = (
        bounds.resolve_growth(parameters.get("growth")).growth
        if any(bound.has_growth for bound in selected_bounds)
        else None
    )
    title = observations.format_parameter_summary(_find_constant_parameters(rows, error_rate), growth)
    notes = [
        f"these bounds hold for {selected_bounds[0].scope}",
        *_generate_notes(selected_bounds, observation_kind, parameters),
        SELECTION_BIAS_NOTE,
    ]
    return Comparison("risk" if observation_kind else "epsilon", title, row_inputs, rows, notes, digit_count)


def _build_row_inputs(
    sizes: list[Fraction], error_counts: list[Fraction] | None, loss: object
) -> list[dict[str, Fraction]]:
    """Return a dictionary for each of `sizes`, with "n" and, if observed, "errors" or "loss"."""
    if loss is not None:
        if error_counts:
            raise InputError("pass either errors (a count) or loss (a mean in [0, 1]), not both")
        losses = observations.parse_number_list("loss", loss, UNIT, len(sizes))
        return [{"n": n, "loss": mean_loss} for n, mean_loss in zip(sizes, losses, strict=True)]
    if error_counts:
        return [{"n": n, "errors": k} for n, k in zip(sizes, error_counts, strict=True)]
    return [{"n": n} for n in sizes]


def _evaluate_row(
    selected_bounds: list[RiskBound], parameters: Mapping[str, Any], row_input: Mapping[str, Fraction], bits: int
) -> list[ComparisonEntry]:
    """Return an entry for each of `selected_bounds` at `row_input`, with the tightest marked at precision `bits`."""
    upper_values, points = zip(
        *(_evaluate_bound(bound, parameters, row_input, bits) for bound in selected_bounds), strict=True
    )
    return list(
        map(
            ComparisonEntry,
            selected_bounds,
            points,
            upper_values,
            flag_minima([upper or UpperBound(None) for upper in upper_values], bits),
        )
    )


def _find_constant_parameters(rows: list[list[ComparisonEntry]], error_rate: object) -> dict[str, Fraction]:
    """Return the parameters, other than n, that have the same value in all `rows`."""
    values = defaultdict(set)
    for entry in chain(*rows):
        for symbol, value in entry.point.items():
            values[get_parameter_keyword(symbol)].add(value)
    if error_rate is not None:
        values["error rate"] = set(observations.parse_number_list("error_rate", error_rate, UNIT))
    return {
        name: min(distinct_values)
        for name, distinct_values in values.items()
        if len(distinct_values) == 1 and name != "n"
    }


def select_applicable_bounds(parameters: Mapping[str, object], observation_kind: str | None = None) -> list[RiskBound]:
    """Return the bounds of the scope (class, posterior or single hypothesis) that the keys of `parameters` select.

    `observation_kind` is "errors", "loss" or None. Raise InputError for a parameter that no selected bound takes.
    """
    has_growth, is_finite_class = any(name in parameters for name in GROWTH_KEYWORDS), "hypotheses" in parameters
    if has_growth or is_finite_class:
        scope = Scope.uniform
    elif "kl" in parameters:
        scope = Scope.posterior
    else:
        scope = Scope.single
    if "kl" in parameters and (scope != Scope.posterior or observation_kind is None):
        raise InputError("kl needs errors or a loss, and no class: a PAC-Bayes bound applies to a posterior")
    if has_growth and observation_kind == "loss":
        raise InputError(
            "the bounds for a VC class hold only for the 0-1 loss, so pass errors or error_rate instead of loss"
        )
    selected_bounds = []
    for bound in RISK_BOUNDS.values():
        has_class_parameters = (has_growth or not bound.has_growth) and (is_finite_class or M not in bound.symbols)
        accepts_loss = bound.accepts_loss and ("variance" in parameters or risks.variance not in bound.symbols)
        accepts_observation = {None: bound.gap_bound, "errors": True, "loss": accepts_loss}[observation_kind]
        if bound.scope == scope and has_class_parameters and accepts_observation:
            selected_bounds.append(bound)
            if bound.name in ONE_SIDED_BOUNDS:
                selected_bounds.append(find_risk_bound(bound.name, one_sided=True))
    valid_keywords = {name for bound in RISK_BOUNDS.values() for name in _get_accepted_keywords(bound)} - {
        "n",
        "errors",
        "loss",
    }
    for name in parameters.keys() - {name for bound in selected_bounds for name in _get_accepted_keywords(bound)}:
        if name not in valid_keywords:
            raise make_unknown_name_error("parameter", name, sorted(valid_keywords))
        bound_names = ", ".join(dict.fromkeys(bound.name for bound in selected_bounds))
        raise InputError(f"none of the applicable bounds ({bound_names}) takes {name}")
    return selected_bounds


def _get_accepted_keywords(bound: RiskBound) -> set[str]:
    """Return the names of the keyword arguments that `bound` accepts."""
    names = {"confidence", *map(get_parameter_keyword, bound.symbols)}
    if bound.has_growth:
        names.update(GROWTH_KEYWORDS)
    if risks.ghost in bound.symbols:
        names.add("anticipated")
    return names


def _evaluate_bound(
    bound: RiskBound, parameters: Mapping[str, Any], row_input: Mapping[str, Fraction], bits: int
) -> tuple[UpperBound | None, Point]:
    """Return the value of `bound` at `row_input` and `parameters`, and the point at which it was evaluated.

    The value is epsilon if `row_input` has only n, otherwise the bound on E_out; None if a side condition fails.
    """
    parameters = {name: value for name, value in parameters.items() if name in _get_accepted_keywords(bound)}
    growth, one_sided = parameters.pop("growth", None), not bound.two_sided
    if row_input.keys() == {get_parameter_keyword(N)}:
        gap_bound = bounds.resolve_bound(bound.name, growth, one_sided)
        point = get_point_at(
            bind_arguments(gap_bound.name, gap_bound.get_input_parameters(epsilon), {**row_input, **parameters})
        )
        return UpperBound.from_ball(gap_bound.epsilon.compute_ball(point, bits), bits), point
    risk = resolve_risk(bound.name, growth, one_sided, {**row_input, **parameters})
    point = get_point_at(risk.bind_keywords({**row_input, **parameters}))
    if risk.quantity.find_violated_condition(point) in bound.conditions:
        return None, point
    return risk.quantity.compute_exact_upper_bound(point, bits), point


def _generate_notes(
    selected_bounds: list[RiskBound], observation_kind: str | None, parameters: Mapping[str, Any]
) -> Iterator[str]:
    """Yield table notes: caveats about `selected_bounds`, and the bounds that more input would add."""
    if not (growth := bounds.resolve_growth(parameters.get("growth")).growth).is_bound:
        yield f"growth {growth.name} is {growth.description}"
    if len({bound.two_sided for bound in selected_bounds}) > 1:
        yield "a two-sided bound also limits E_out from below, within the same delta"
    if observation_kind is None and any(bound.has_growth for bound in selected_bounds):
        yield "given the errors, relative-deviation and hypergeometric apply as well"
    if observation_kind == "loss" and selected_bounds[0].scope == Scope.single and "variance" not in parameters:
        yield "given the variance, empirical-bernstein applies as well"
