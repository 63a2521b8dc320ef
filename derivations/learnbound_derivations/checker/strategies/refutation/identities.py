"""Refutes a step that was intended to hold unconditionally and fails under every interpretation."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import product

from learnbound_derivations.checker.counterexamples.sampling import UNUSUAL_REGIMES
from learnbound_derivations.checker.counterexamples.search import CounterexampleSearch, SamplePoint
from learnbound_derivations.checker.goals import repairs
from learnbound_derivations.checker.goals.goal import Goal, UnfoldDepth, build_goals
from learnbound_derivations.checker.goals.report_policy import (
    POINT_COUNT,
    ReportPolicy,
    is_domain_stated,
    is_operator_evaluation,
    select_report_policy,
)
from learnbound_derivations.checker.goals.rounding import check_rounded_value
from learnbound_derivations.checker.model.obligation import Fact, Obligation
from learnbound_derivations.checker.model.results import CheckResult, Verdict
from learnbound_derivations.checker.model.roles import get_base_names, is_constant_expression
from learnbound_derivations.checker.model.unsupported import skip_if_unsupported
from learnbound_derivations.checker.prose.flags import ProseFlag
from learnbound_derivations.checker.semantics.conditioning import get_average_body
from learnbound_derivations.parser.syntax import NOTHING, Node, make_node, make_number

MAX_LABELS = 3
MAX_CANDIDATE_FAILURES = 8  # The one with the shortest text is reported.


def refute_identity(interpretations: Sequence[Obligation]) -> CheckResult | None:
    """Return a refuted result if the step with these `interpretations` has a reportable counterexample, or None."""
    obligation = interpretations[0]
    if ProseFlag.POSSIBLY_NEGATED in obligation.flags or obligation.sign == "ne" or obligation.is_premise:
        return None
    for goal in reversed(build_goals(obligation)):
        if (policy := select_report_policy(goal)) is ReportPolicy.NEVER:
            continue
        policy = ReportPolicy.IF_SINGLE_EDIT if _may_be_misinterpreted(interpretations) else policy
        search = goal.refutation_search
        if not search.sample_points(1) and obligation.with_scoped_context != obligation:
            # No point satisfies all stale facts. An equation may depend on some, so require a single edit.
            goal, policy = (
                Goal(obligation.with_scoped_context, goal.depth),
                ReportPolicy.IF_SINGLE_EDIT if goal.sign == "eq" else policy,
            )
            search = goal.refutation_search
        if not (failures := find_reportable_failures(goal, search)) or any(
            map(are_all_plausible, _generate_all_alternatives(interpretations, goal))
        ):
            continue
        edit_hint = _find_edit_hint(goal, policy) if goal.sign == "eq" and failures[0].values else ""
        if policy is ReportPolicy.ALWAYS or edit_hint:
            return build_refuted_result(
                search, failures, "; ".join(filter(None, (edit_hint, *goal.definition_descriptions)))
            )
    return None


def _may_be_misinterpreted(interpretations: Sequence[Obligation]) -> bool:
    """Return whether `interpretations` have an ellipsis or a matrix, and no prose says what is being computed.

    An ellipsis may continue in another way, and a column may be a vector.
    """
    obligation = interpretations[0]
    is_bare = (
        obligation.sign == "eq"
        and obligation.is_first
        and not obligation.flags & {ProseFlag.COMPUTATION, ProseFlag.UNIVERSAL}
    )
    return is_bare and any(interpretation.statement.has_kind("dots", "matrix") for interpretation in interpretations)


def _find_edit_hint(goal: Goal, policy: ReportPolicy) -> str:
    """Return a description of an edit or false rule that explains why `goal` fails, as `policy` allows, or ""."""
    if edit_hint := repairs.find_equation_edit(
        goal, include_left=policy is not ReportPolicy.ALWAYS, include_omissions=is_operator_evaluation(goal)
    ):
        return edit_hint
    # A cross term may vanish for some reason, but no reason makes a logarithm linear.
    may_vanish = goal.obligation.flags & {
        ProseFlag.JUSTIFIED_IN_PROSE,
        ProseFlag.INDEPENDENCE,
    } and not goal.statement.has_kind("ln", "exp")
    has_arrays = goal.base_names & goal.obligation.attributes.arrays
    return (
        ""
        if may_vanish or goal.has_averages or has_arrays or goal.refutation_model.term_builder.opaque
        else repairs.find_false_rule(goal)
    )


def build_refuted_result(search: CounterexampleSearch, failures: Sequence[SamplePoint], hint: str) -> CheckResult:
    """Return a refuted result for the shortest of the first `failures` of `search`, with `hint` after its reason."""
    point = min(
        failures[:MAX_CANDIDATE_FAILURES],
        key=lambda point: len("".join((*search.format_sides(point), *map(str, point.values.values())))),
    )
    left, right = search.format_sides(point)
    reason = f"the left side is {left} and the right side is {right}"
    if hint:
        reason += f"; {hint}"
    return CheckResult(Verdict.REFUTED, reason, counterexample=search.format_point(point))


def find_reportable_failures(goal: Goal, search: CounterexampleSearch) -> list[SamplePoint]:
    """Return the points of `search` that refute `goal`, or [] if it may rely on an unstated domain.

    If the document states the full domain, one failure suffices. Otherwise the goal must fail almost everywhere.
    """
    points = search.sample_points(POINT_COUNT)
    failures = [point for point in points if not point.holds and (point.difference_sign or not point.values)]
    if is_domain_stated(goal):
        should_optimize = not failures and goal.sign != "eq" and len(search.symbols) <= 2
        return (
            [point for point in search.find_tightest_points() if point.difference_sign and not point.holds]
            if should_optimize
            else failures
        )
    usual_points = [point for point in points if point.regime not in UNUSUAL_REGIMES] or points
    success_count = sum(point.holds for point in usual_points if point.difference_sign or goal.sign == "eq")
    is_coincidence = goal.sign == "eq" and 5 * success_count < len(usual_points) and not goal.has_branches
    return (
        sorted(failures, key=lambda point: point.regime in UNUSUAL_REGIMES)
        if (not success_count and 2 * len(failures) > len(points)) or is_coincidence
        else []
    )


def _generate_all_alternatives(interpretations: Sequence[Obligation], goal: Goal) -> Iterator[list[Goal]]:
    """Yield the alternatives to `goal`, then `interpretations` with every stale value that may still apply."""
    yield from generate_alternative_goals(interpretations, goal)
    yield from (
        [Goal(interpretation, UnfoldDepth.ALL_VALUES)]
        for interpretation in interpretations
        if interpretation.left != interpretation.right
    )


def generate_alternative_goals(interpretations: Sequence[Obligation], goal: Goal) -> Iterator[list[Goal]]:
    """Yield what the author may have meant instead of `goal`, including the other `interpretations`.

    Each alternative is a list of cases that must all hold.
    """
    obligation = goal.obligation
    yield from (
        [Goal(interpretation, goal.depth)]
        for interpretation in interpretations[1:]
        if interpretation.left != interpretation.right
    )
    for left in obligation.alternative_left_sides:
        yield [Goal(replace(obligation, left=left), UnfoldDepth.DEFINITIONS)]
    means = {part: get_average_body(part) for part in goal.statement.walk() if part.kind == "expectation"}
    if means and get_base_names(*means.values()) <= get_base_names(
        goal.statement.replace_subtrees(dict.fromkeys(means, NOTHING))
    ):
        yield [
            Goal(obligation.replace_statement(Fact(goal.statement.replace_subtrees(means), "")), UnfoldDepth.NONE)
        ]  # Nothing is random.
    labels = find_label_symbols(goal.statement)[:MAX_LABELS]
    for values in (
        ((make_number(1), make_node("neg", make_number(1))), (make_number(1), make_number(0))) if labels else ()
    ):
        cases = product(values, repeat=len(labels))
        yield [_build_substituted_goal(obligation, dict(zip(labels, case, strict=True))) for case in cases]
    for weights in _find_weight_groups(goal.statement):
        rest = (make_node("neg", weight) for weight in weights[:-1])
        yield [_build_substituted_goal(obligation, {weights[-1]: make_node("add", make_number(1), *rest)})]


def _find_weight_groups(statement: Node) -> list[list[Node]]:
    """Return the groups of symbols in `statement` that may sum to 1: p and q, or p_1, p_2 and p_3."""
    names = list(dict.fromkeys(statement.names))
    groups = [[symbol for symbol in names if symbol.text in ("p", "q")]]
    groups += ([symbol for symbol in names if symbol.text == f"{stem}_#"] for stem in ("p", "pi", "alpha", "lambda"))
    return [group for group in groups if len(group) > 1]


def find_label_symbols(statement: Node) -> list[Node]:
    """Return the symbols in `statement` that may be only 0 or 1, or a sign: labels, predictions and projections."""
    names = list(dict.fromkeys(statement.names))
    indexed = [symbol for symbol in names if any(arg.kind == "name" for arg in symbol.args)]
    label_stems = (
        ("y",) if statement.has_kind("expectation", "variance") else ("y", "yhat")
    )  # A fixed prediction has no variance.
    labels = [symbol for symbol in names if symbol.stem in label_stems or symbol.text in ("H", "P")]
    prediction_stems = ("z", "t", "sigma") if labels else ("t", "sigma")
    return labels + [symbol for symbol in indexed if symbol.stem in prediction_stems]


def _build_substituted_goal(obligation: Obligation, values: dict[Node, Node]) -> Goal:
    """Return the goal for `obligation` after substituting `values`."""
    return Goal(obligation.map_trees(lambda expression: expression.replace_subtrees(values)), UnfoldDepth.DEFINITIONS)


def are_all_plausible(cases: Sequence[Goal]) -> bool:
    """Return whether every goal in `cases` is plausible; False if one uses an unsupported operation."""
    with skip_if_unsupported("another interpretation"):
        return all(map(_is_plausible, cases))
    return False


def _is_plausible(goal: Goal) -> bool:
    """Return whether `goal` is ambiguous, is correctly rounded, or holds at enough sampled points."""
    if goal.refutation_model.term_builder.is_vague or check_rounded_value(goal):
        return True
    search = goal.refutation_search
    if (
        goal.depth is UnfoldDepth.ALL_VALUES
        and goal.sign != "eq"
        and not all(k.is_in_scope for k in goal.used_definitions if is_constant_expression(k.body))
    ):
        return False
    points = search.sample_points(POINT_COUNT)
    if goal.sign == "eq" and not goal.has_branches:
        return 2 * sum(point.holds for point in points) > len(points)
    return bool(points) and not find_reportable_failures(goal, search)
