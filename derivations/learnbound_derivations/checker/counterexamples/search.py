"""Evaluates a relation at points of its domain in ball arithmetic, so that a counterexample is certain."""

import random
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from fractions import Fraction
from itertools import chain, islice, pairwise, product
from typing import Any

from flint import arb

from learnbound_derivations.checker.counterexamples.equations import triangularize_equations
from learnbound_derivations.checker.counterexamples.evaluation import CountingEvaluator, OperationLimitError
from learnbound_derivations.checker.counterexamples.models import ParametricModel
from learnbound_derivations.checker.counterexamples.sampling import (
    POSITIVE_REGIMES,
    REGIMES,
    compute_midpoint,
    find_minimizer,
    make_search_grid,
    sample_value,
)
from learnbound_derivations.expressions.errors import UnsupportedError
from learnbound_derivations.expressions.terms import (
    RELATIONS,
    Number,
    Symbol,
    Term,
    as_term,
    get_kind,
    is_op,
    split_operands,
)
from learnbound_derivations.intervals import use_precision
from learnbound_derivations.intervals.evaluator import Compiled
from learnbound_derivations.intervals.operations import as_ball

PRECISION_BITS = 1024
MAX_ATTEMPTS = 12  # For each point that must satisfy the facts
IDENTITY_TOLERANCE = 1e-40  # A fact that holds to within this is an identity, which no ball confirms exactly.
BISECTION_COUNT = 40
MAX_OPERATIONS = 60_000  # Operations on balls in one search
MAX_NUMERIC_OPERATIONS = 1_000_000  # The same for a claim about numbers alone, which needs one point
MAX_NODE_COUNT = 4000  # Of the claim and its facts, after the model is instantiated

Values = dict[Symbol, Any]  # Each a Fraction or a ball


@dataclass(frozen=True)
class SamplePoint:
    """An assignment of values to the symbols, and the truth of the claim there."""

    values: Values
    holds: bool
    difference_sign: int | None  # The sign of left minus right, if that is defined
    regime: str
    is_informative: bool  # False if the numbers are too large for a small difference to be detected


class CounterexampleSearch:
    """A search for points that satisfy a set of facts and violate a claim."""

    def __init__(
        self, claim: Term, facts: Sequence[Term] = (), premise: Term | None = None,
        uncertainties: Mapping[Number, Fraction] | None = None,
    ) -> None:  # fmt: skip
        """Compile `claim`, `facts` and the `premise` of an implication, or raise `UnsupportedError` if too large.

        `uncertainties` gives the radius of each number that may have been rounded.
        """
        self.model = ParametricModel()
        self.rounded_numbers = {
            number: (Symbol(f"rounded {number.value}"), radius) for number, radius in (uncertainties or {}).items()
        }
        self.term = self.model.instantiate_term(
            _replace_subterms(claim, {number: entry[0] for number, entry in self.rounded_numbers.items()})
        )
        fact_terms = [self.model.instantiate_term(subterm) for fact in facts for subterm in split_operands(fact, "and")]
        premises = [] if premise is None else [self.model.instantiate_term(premise)]
        terms = [self.term, *fact_terms, *premises]
        if next(islice(chain.from_iterable(term.walk() for term in terms), MAX_NODE_COUNT, None), None) is not None:
            raise UnsupportedError(f"the claim and its facts exceed {MAX_NODE_COUNT} nodes")
        self.evaluator = CountingEvaluator()
        self.claim = self.compile_statement(self.term)
        self.premise = self.compile_statement(premises[0]) if premises else None
        self.has_discontinuity = any(
            is_op(subterm, "floor", "ceiling", "sign", "indicator") for term in premises for subterm in term.walk()
        )
        free_symbols = frozenset[Symbol]().union(*(term.free_symbols for term in terms))
        self.symbols = sorted(free_symbols, key=lambda symbol: symbol.name)
        limits = [
            arg
            for term in terms
            for subterm in term.walk()
            if is_op(subterm, "sum", "product")
            for arg in subterm.args[2:]
        ]
        self.limit_symbols = {symbol for limit in limits for symbol in limit.free_symbols}
        self.fact_constants = [
            subterm.value for fact in facts for subterm in fact.walk() if isinstance(subterm, Number)
        ]
        fixed = {*(symbol for symbol, _ in self.rounded_numbers.values()), *self.model.probabilities.values()}
        solved, unsolved = triangularize_equations(fact_terms, fixed)
        self.solved_equations = [
            (symbol, degree, self.compile_statement(equation)[1]) for symbol, degree, equation in solved
        ]
        self.facts = list(map(self.compile_statement, unsolved))

    def compile_statement(self, statement: Term) -> tuple[str, Any]:
        """Return the kind of `statement` with its compiled left - right, or with its compiled operands if logical."""
        if get_kind(statement) not in RELATIONS:
            return get_kind(statement), [self.compile_statement(arg) for arg in statement.args]
        return get_kind(statement), self.evaluator.compile_with_cost(statement.args[0] - statement.args[1])

    def evaluate_ball(self, compiled: Compiled, values: Values) -> arb:
        """Return the ball that the function `compiled` evaluates to at `values`."""
        return compiled(self.evaluator.make_environment(values))

    def evaluate_statement(
        self, statement: tuple[str, Any], values: Values, require_certainty: bool = False
    ) -> bool | None:
        """Return the truth of the compiled `statement` at `values`, or None if it is undefined or undecided.

        False is always certain. Overlapping balls count as True, unless `require_certainty` is set.
        """
        kind, content = statement
        if kind not in RELATIONS:
            results = [self.evaluate_statement(operand, values, require_certainty) for operand in content]
            if None in results:
                return None
            return all(results) if kind == "and" else any(results)
        ball = self.evaluate_ball(content, values)
        if not ball.is_finite():
            return None
        if ball.contains(0):
            if ball.is_zero():
                return kind in ("eq", "le", "ge")
            is_identity = kind == "eq" and ball.rad() < IDENTITY_TOLERANCE
            return None if (require_certainty and not is_identity) or kind == "ne" else True
        return kind in (("ne", "gt", "ge") if ball > 0 else ("ne", "lt", "le"))

    def complete_assignment(self, values: Values) -> Values | None:
        """Return `values` with the solved symbols added, or None unless the point certainly satisfies every fact."""
        values = dict(values)
        for symbol, degree, difference in self.solved_equations:
            at_zero, at_one = (self.evaluate_ball(difference, values | {symbol: Fraction(k)}) for k in (0, 1))
            value, domain = at_zero / (at_zero - at_one), symbol.domain
            value = value.sqrt() if degree == 2 else value
            is_inside = (domain.low is None or value > domain.low) and (domain.high is None or value < domain.high)
            if not (value.is_finite() and is_inside) or (domain.whole and not value.is_integer()):
                return None
            values[symbol] = value
        return (
            values
            if all(self.evaluate_statement(fact, values, require_certainty=True) for fact in self.facts)
            else None
        )

    def sample_assignments(self, count: int) -> Iterator[tuple[str, Values]]:
        """Reset the operation limit, and yield up to `count` pairs of a regime and values that satisfy the facts."""
        rng = random.Random(0)
        balls = {
            symbol: _enclose_interval(number.value - radius, number.value + radius)
            for number, (symbol, radius) in self.rounded_numbers.items()
        }
        failure_count, has_symbols = 0, bool(set(self.symbols) - balls.keys())
        self.evaluator.remaining_operations = MAX_OPERATIONS if has_symbols else MAX_NUMERIC_OPERATIONS
        for index in range(count if has_symbols else 1):
            regime = REGIMES[index % len(REGIMES)]
            if failure_count > 2 + index // 2:
                return
            for attempt in range(MAX_ATTEMPTS):
                self.evaluator.consume_operations(5 * len(self.symbols))
                constants = self.fact_constants if attempt > MAX_ATTEMPTS // 3 else []
                attempt_regime = regime if attempt < MAX_ATTEMPTS // 2 else rng.choice(REGIMES)
                values = {
                    s: sample_value(
                        s, attempt_regime, rng, s in self.limit_symbols, s in self.model.parameters, constants
                    )
                    for s in self.symbols
                }
                point = self.complete_assignment(values | balls)
                if point is not None and (
                    self.premise is not None or self.evaluate_statement(self.claim, point) is not None
                ):
                    yield attempt_regime, point
                    break
            else:
                failure_count += 1

    def sample_points(self, count: int, until_failure: bool = False) -> list[SamplePoint]:
        """Return up to `count` informative random points. With `until_failure`, stop at the first counterexample."""
        points = []
        with use_precision(PRECISION_BITS), suppress(OperationLimitError):
            for regime, values in self.sample_assignments(count):
                if (point := self.evaluate_point(values, regime)).is_informative:
                    points.append(point)
                if until_failure and not point.holds:
                    break
        return points

    def evaluate_point(self, values: Values, regime: str) -> SamplePoint:
        """Return the `SamplePoint` with the truth of the claim at `values`, which were sampled in `regime`."""
        ball = self.evaluate_ball(self.claim[1], values)
        is_informative = bool(self.rounded_numbers) or not (ball.is_finite() and ball.contains(arb(0, 1)))
        return SamplePoint(
            values, bool(self.evaluate_statement(self.claim, values)), _get_sign(ball), regime, is_informative
        )

    def find_tightest_points(self) -> list[SamplePoint]:
        """Return, for each symbol of an inequality, the point on its axis where the two sides are closest or cross."""
        direction = 1 if self.claim[0] in ("ge", "gt") else -1
        points = []
        with use_precision(PRECISION_BITS // 4), suppress(OperationLimitError):
            for (regime, values), symbol in product(
                self.sample_assignments(1), (s for s in self.symbols if s not in self.limit_symbols)
            ):

                def compute_slack(value: Fraction, values: Values = values, symbol: Symbol = symbol) -> Any:
                    point = self.complete_assignment(values | {symbol: value})
                    ball = arb("nan") if point is None else self.evaluate_ball(self.claim[1], point)
                    return (direction * ball).mid() if ball.is_finite() else arb("inf")

                if point := self.complete_assignment(values | {symbol: find_minimizer(compute_slack, symbol)}):
                    points.append(self.evaluate_point(point, regime))
        return points

    def sample_lines(self, count: int, axes: Sequence[Symbol]) -> list[list[SamplePoint]]:
        """Return the points that satisfy the premise on each of up to `count` lines, each parallel to one of `axes`.

        Lines that cross the boundary of the premise are the most informative: if there are any, only they are returned.
        """
        free_axes = [
            s
            for s in axes
            if s in self.symbols
            and all(s != solved[0] for solved in self.solved_equations)
            and s not in self.limit_symbols
        ]
        lines_by_crossing: dict[bool, list[list[SamplePoint]]] = {True: [], False: []}
        with use_precision(PRECISION_BITS // 4), suppress(OperationLimitError):
            for index, (regime, values) in enumerate(self.sample_assignments(count) if free_axes else ()):
                if regime not in POSITIVE_REGIMES:
                    continue
                symbol = free_axes[index % len(free_axes)]
                grid_signs = [
                    (value, self.compute_premise_sign(values | {symbol: value})) for value in make_search_grid(symbol)
                ]
                assignments = self.find_assignments_on_line(values, symbol, grid_signs)
                if line := [
                    self.evaluate_point(assignment, regime)
                    for assignment in assignments
                    if self.evaluate_statement(self.claim, assignment) is not None
                ]:
                    lines_by_crossing[{-1, 1} <= {sign for _, sign in grid_signs}].append(line)
        return lines_by_crossing[True] or lines_by_crossing[False]

    def compute_premise_sign(self, values: Values) -> int | None:
        """Return the sign of left - right of the premise at `values`, or None if it is undefined or a fact fails."""
        assert self.premise is not None
        point = self.complete_assignment(values)
        ball = arb("nan") if point is None else self.evaluate_ball(self.premise[1], point)
        return _get_sign(ball)

    def find_assignments_on_line(
        self, values: Values, symbol: Symbol, grid_signs: Sequence[tuple[Fraction, int | None]]
    ) -> Iterator[Values]:
        """Yield the assignments that satisfy the premise and differ from `values` in `symbol`.

        `grid_signs` pairs values of `symbol` with the sign of the premise. Each sign change is refined by bisection.
        """
        assert self.premise is not None
        kind = self.premise[0]

        def compute_sign(value: Fraction) -> int | None:
            return self.compute_premise_sign(values | {symbol: value})

        candidates: list[Any] = [value for value, _ in grid_signs[::3]] if kind != "eq" else []
        candidates += [value for value, sign in grid_signs if sign == 0]
        for (low, low_sign), (high, high_sign) in pairwise(grid_signs):
            if low_sign and high_sign and low_sign != high_sign:
                for _ in range(BISECTION_COUNT if kind == "eq" else BISECTION_COUNT // 3):
                    middle = compute_midpoint(low, high, symbol)
                    low, high = (middle, high) if compute_sign(middle) == low_sign else (low, middle)
                if kind != "eq":
                    candidates += [low, high]
                elif compute_sign(high) == 0:
                    candidates.append(high)
                elif not symbol.domain.whole and compute_sign(high) == high_sign and not self.has_discontinuity:
                    # The ball contains a root, if the premise is finite on it.
                    candidates.append(_enclose_interval(low, high))
        for value in candidates:
            point = self.complete_assignment(values | {symbol: value})
            if point is not None and self.evaluate_statement(self.premise, point, require_certainty=kind != "eq"):
                yield point

    def format_point(self, point: SamplePoint) -> dict[str, str]:
        """Return the text of the value of each symbol, function and random variable at `point`, by name."""
        with use_precision(PRECISION_BITS):
            values = {symbol: _convert_to_term(value) for symbol, value in point.values.items()}
        symbol_values = {
            s.name: str(value)
            for s, value in values.items()
            if s not in self.model.parameters and "rounded " not in s.name
        }
        return symbol_values | self.model.format_instances(values)

    def format_sides(self, point: SamplePoint) -> tuple[str, str]:
        """Return the values of the claim's two sides at `point` as text, with enough digits to distinguish them."""
        self.evaluator.remaining_operations = MAX_NUMERIC_OPERATIONS
        exact = point.values | {symbol: number.value for number, (symbol, _) in self.rounded_numbers.items()}
        with use_precision(PRECISION_BITS):
            balls = [self.evaluate_ball(self.evaluator.compile_term(side), exact) for side in self.term.args]
            for digits in (6, 12, 24):
                left, right = (_format_ball(ball, digits) for ball in balls)
                if left != right:
                    return left, right
            difference = balls[1] - balls[0]
            return left, f"that {'+' if difference > 0 else '-'} {_format_ball(abs(difference), 6)}"


def _get_sign(ball: arb) -> int | None:
    """Return 1 or -1 if `ball` is certainly positive or negative, 0 if it contains zero, and None if not finite."""
    return (ball > 0) - (ball < 0) if ball.is_finite() else None


def _replace_subterms(term: Term, replacements: Mapping[Any, Symbol]) -> Term:
    """Return `term` with each subterm that is a key of `replacements` replaced by its symbol."""
    return (
        replacements[term]
        if term in replacements
        else term.with_args(*(_replace_subterms(arg, replacements) for arg in term.args))
    )


def _enclose_interval(low: Fraction, high: Fraction) -> arb:
    """Return a ball that contains the interval from `low` to `high`."""
    return as_ball(low).union(as_ball(high))


def _format_ball(ball: arb, digit_count: int) -> str:
    """Return the midpoint of `ball` with at most `digit_count` significant digits. An integer below 10^15 is exact."""
    if ball.is_integer() and abs(ball) < 10**15:
        return str(ball.unique_fmpz())
    mantissa, e, exponent = str(ball.mid().str(digit_count, radius=False)).partition("e")
    return (mantissa.rstrip("0").rstrip(".") if "." in mantissa else mantissa) + e + exponent


def _convert_to_term(value: Any) -> Term:
    """Return the `Fraction` or ball `value` as a number term for printing. A ball is rounded to 10 digits."""
    if isinstance(value, Fraction):
        is_short_decimal = value.denominator > 1 and 10**6 % value.denominator == 0
        return as_term(float(value) if is_short_decimal else value)
    text = _format_ball(abs(value), 10)
    magnitude = Number(Fraction(text), text)
    return -magnitude if value < 0 else magnitude
