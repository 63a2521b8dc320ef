"""Classifies a step that is neither proved nor refuted as a definition, a premise or unknown, with a reason."""

from collections.abc import Sequence
from dataclasses import replace

from learnbound_derivations.checker.goals.goal import Goal, UnfoldDepth, build_goals
from learnbound_derivations.checker.model.obligation import Fact, Obligation
from learnbound_derivations.checker.model.results import CheckResult, Verdict
from learnbound_derivations.checker.model.roles import (
    CONSTANT_NAMES,
    get_base_names,
    is_constant_expression,
    is_general_call,
    is_moment,
    is_reference,
)
from learnbound_derivations.checker.model.unsupported import skip_if_unsupported
from learnbound_derivations.checker.pipeline.differences import find_differences, find_unshared_operands
from learnbound_derivations.checker.prose.flags import ProseFlag
from learnbound_derivations.checker.semantics.display import format_tree
from learnbound_derivations.checker.semantics.unfolding import count_nodes
from learnbound_derivations.parser.names import is_letter
from learnbound_derivations.parser.syntax import (
    AVERAGES_AND_COVARIANCE,
    Node,
    join_operands,
    make_number,
    make_relation,
)
from learnbound_derivations.parser.translation import get_head

MOMENT_NAMES = ("mu", "sigma")


def classify_undecided(interpretations: Sequence[Obligation]) -> CheckResult:
    """Return the assumed, supported or unknown result for a step with `interpretations` that no strategy decided."""
    obligation = interpretations[0]
    left, right, flags = obligation.left, obligation.right, obligation.flags
    goal = build_goals(obligation)[-1]
    is_equation = obligation.sign in ("eq", "equiv")
    scoped_statements = [fact for fact in obligation.previous_statements if fact.is_in_scope]
    is_redefined = ProseFlag.PREMISE in flags and is_equation and obligation.is_first and is_general_call(left)
    is_derived = bool(obligation.arrow) or (
        not is_redefined and any(_is_derived_from(fact, obligation) for fact in scoped_statements)
    )
    if earlier := next(
        (fact for fact in obligation.previous_statements if fact.statement == obligation.statement), None
    ):
        return CheckResult(Verdict.ASSUMED, f"repeats {earlier.origin}")
    is_new = (
        is_equation
        and _is_symbol_or_simple_call(right)
        and not any(fact.head == right for fact in obligation.definitions)
    )
    if is_equation and not is_derived and obligation.is_first and _is_symbol_or_simple_call(left):
        return CheckResult(Verdict.ASSUMED, "a definition")
    if is_new and not is_derived and not get_base_names(right) <= get_base_names(left):
        return CheckResult(Verdict.ASSUMED, "a definition")
    if goal.is_supported and not goal.statement.has_kind("probability"):  # The sampled distribution is arbitrary.
        return CheckResult(Verdict.SUPPORTED, "held at every point tried, but no proof was found")
    if is_equation and (new_symbols := _find_introduced_symbols(obligation)):
        return CheckResult(
            Verdict.ASSUMED, f"defines {' and '.join(format_tree(part, obligation) for part in new_symbols)}"
        )
    is_stationary = any(side.kind == "derivative" or side.text == "nabla" for side in obligation.chain[:1])
    is_goal = (
        is_equation
        and right == make_number(0)
        and (ProseFlag.IN_PREMISE_SENTENCE in flags or (is_stationary and not obligation.is_first))
    )
    if is_goal or (
        obligation.is_first and not is_derived and flags & {ProseFlag.IN_PREMISE_SENTENCE, ProseFlag.PREMISE}
    ):
        return CheckResult(Verdict.ASSUMED, "a premise or a goal")
    if (
        ProseFlag.SIDE_CONDITION in flags
        and obligation.is_first
        and is_moment(left)
        and not right.has_kind(*AVERAGES_AND_COVARIANCE)
    ):
        return CheckResult(Verdict.ASSUMED, "a condition")
    is_simple_condition = (
        left.kind == "name" and obligation.sign != "approx" and not right.has_kind("call", "sqrt", "expectation")
    )
    if obligation.is_first and not is_derived and is_simple_condition:
        return CheckResult(Verdict.ASSUMED, "a condition")
    return CheckResult(
        Verdict.UNKNOWN,
        _explain_undecided(interpretations, goal),
        may_be_premise=obligation.is_first and not is_derived,
    )


def _find_introduced_symbols(obligation: Obligation) -> list[Node]:
    """Return the new symbols if `obligation` only abbreviates subexpressions, as in "... = bias + var"; else []."""
    defined = get_base_names(*(definition.head for definition in obligation.definitions if definition.is_in_scope))
    defined |= get_base_names(*(fact.body for fact in obligation.facts if fact.is_in_scope and is_moment(fact.head)))
    new_symbols = []
    for pair in find_differences(obligation.left, obligation.right):
        part, body = sorted(pair, key=count_nodes)
        label = part.args[0] if part.kind == "pow" and part.args[1] == make_number(2) else part
        head = get_head(label)
        is_descriptive = (
            label.kind == "call"
            or not is_letter(head.stem)
            or (head.stem in MOMENT_NAMES and body.has_kind(*AVERAGES_AND_COVARIANCE))
        )
        if (
            not (_is_symbol_or_simple_call(label) and is_descriptive)
            or _is_symbol_or_simple_call(body)
            or head.text in defined | get_base_names(body)
        ):
            return []
        new_symbols.append(part)
    return new_symbols


def _is_derived_from(fact: Fact, obligation: Obligation) -> bool:
    """Return whether `obligation` appears to be derived from `fact`, rather than to redefine its symbol."""
    before, after = (get_base_names(statement) - CONSTANT_NAMES for statement in (fact.statement, obligation.statement))
    is_same_name = _is_symbol_or_simple_call(fact.head) and get_base_names(fact.head) == get_base_names(obligation.left)
    return not is_same_name and (before == after or (ProseFlag.SOLVING in obligation.flags and after < before))


def _is_symbol_or_simple_call(side: Node) -> bool:
    return is_reference(side) or (side.kind == "call" and all(arg.kind in ("name", "number") for arg in side.args))


def _explain_undecided(interpretations: Sequence[Obligation], goal: Goal) -> str:
    """Return the printed reason why `goal`, built from the first of `interpretations`, is undecided."""
    obligation, term_builder = goal.obligation, goal.proof_model.term_builder
    if obligation.sign == "approx":
        return "an approximation, with no stated error"
    if term_builder.is_vague:
        return "its notation (dots or O(...)) has no single value"
    with skip_if_unsupported("the diagnosis of an undecided step"):
        if any(Goal(interpretation, goal.depth).is_supported for interpretation in interpretations[1:]):
            return "holds only under an unusual reading of its notation"
        if any(
            Goal(replace(obligation, left=left), UnfoldDepth.DEFINITIONS).is_supported
            for left in obligation.alternative_left_sides
        ):
            return "does not continue the expression just before it, but agrees with an earlier one"
        points = goal.refutation_search.sample_points(8) if goal.has_averages else []
        if points and all(point.holds for point in points):
            return "needs an assumption that was not found: independence, a zero mean, or that a name is constant"
        failure = next((point for point in goal.points if not point.holds), None)
        if failure and not term_builder.opaque and goal.points[0].holds and goal.sign == "eq" and not goal.has_averages:
            values = ", ".join(
                f"{symbol} = {value}" for symbol, value in failure.values.items() if " " not in symbol.name
            )
            return f"needs a condition that was not found: it fails at {values}"
    if sufficient_relations := _find_sufficient_relations(obligation):
        requirements = " and ".join(format_tree(statement, obligation) for statement in sufficient_relations)
        return f"needs {requirements}, which was not found in the text"
    if term_builder.opaque:
        return "rests on notation that the checker reads but cannot reason about"
    return "does not hold by algebra alone; it may rest on the text" if goal.points else "no proof was found"


def _find_sufficient_relations(obligation: Obligation) -> list[Node]:
    """Return relations that would imply `obligation`, if they are much smaller than it; otherwise []."""
    left, sign, right = obligation.exact_statement.args
    pairs = find_differences(left, right) if sign.text == "eq" else []
    if (
        sign.text != "eq"
        and left.kind == right.kind == "add"
        and all(unshared_terms := find_unshared_operands(left, right))
    ):
        pairs = [(join_operands("add", unshared_terms[0]), join_operands("add", unshared_terms[1]))]
    is_smaller = (
        len(pairs) <= 2 and count_nodes(*(part for pair in pairs for part in pair)) < count_nodes(left, right) - 3
    )
    is_possible = not any(
        all(map(is_constant_expression, pair)) or "given" in (part.kind for part in pair) for pair in pairs
    )
    return [make_relation(first, sign.text, second) for first, second in pairs if is_smaller and is_possible]
