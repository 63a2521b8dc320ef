"""Decides whether a step was intended to hold unconditionally, so that a counterexample shows a mistake.

Most relations in a document are false somewhere: they are premises, or they depend on the prose.
"""

import re
from enum import Enum

from learnbound_derivations.checker.counterexamples.sampling import UNUSUAL_REGIMES
from learnbound_derivations.checker.goals.goal import Goal
from learnbound_derivations.checker.goals.rounding import parse_literal
from learnbound_derivations.checker.model.obligation import Obligation
from learnbound_derivations.checker.model.roles import (
    CONSTANT_NAMES,
    get_base_names,
    is_constant_expression,
    is_general_call,
    is_moment,
    is_reference,
)
from learnbound_derivations.checker.prose.flags import ProseFlag
from learnbound_derivations.checker.semantics.conventions import CONVENTIONAL_DOMAINS
from learnbound_derivations.checker.semantics.term_builder import TermBuilder
from learnbound_derivations.expressions.terms import (
    AVERAGES,
    RANGE_BINDERS,
    Call,
    Symbol,
    Term,
    get_bound_symbols,
    is_op,
)
from learnbound_derivations.parser.names import is_letter, strip_fonts
from learnbound_derivations.parser.syntax import Node, make_number
from learnbound_derivations.parser.translation import get_head

POINT_COUNT = 30
# Flags that show that an inequality is asserted, not assumed
ASSERTION_FLAGS = {ProseFlag.COMPUTATION, ProseFlag.CONSEQUENCE, ProseFlag.UNIVERSAL, ProseFlag.CONDITIONAL}
# Under a sum or a mean, these symbols often depend on the others in ways that only the prose states.
DERIVED_NAME_PATTERN = re.compile(
    r".*(bar|tilde|\*).*|mu.*|sigma.*|[pqP](_.*)?|pi_.*|alpha_.*|[A-Za-z][a-z]{2,}(?<!ta)(?<!hat)"
)
GREEK_LETTER_NAMES = ("lambda", "alpha", "gamma", "epsilon", "rho", "tau", "phi", "psi", "omega", "kappa", "ell")
OPERATORS = (*RANGE_BINDERS, "derivative", "binomial", "expectation", "variance")

Atoms = set[object]


class ReportPolicy(Enum):
    """When a counterexample to a step is reported as a mistake."""

    NEVER = 0
    IF_SINGLE_EDIT = 1  # Only if a single edit makes the step an identity
    ALWAYS = 2


def collect_atoms(term: Term, bound: frozenset[Symbol] = frozenset()) -> Atoms:
    """Return the independent quantities in `term`, excluding the `bound` variables.

    x_i under one sum and x_j under another are the same atom.
    """
    if isinstance(term, Symbol):
        return set() if term in bound else {term}
    if isinstance(term, Call):
        explicit_args = [arg for position, arg in enumerate(term.args, 1) if f"#{position}" in term.function.text]
        return {
            (
                term.function,
                *(frozenset(collect_atoms(a, bound)) if a.free_symbols & bound else a for a in explicit_args),
            )
        }
    variables = get_bound_symbols(term)
    distribution_atoms: Atoms = set()
    if is_op(term, *AVERAGES):  # A mean of x itself depends on the distribution of x.
        distribution_atoms = {
            ("law", variable) for variable in variables if variable in collect_atoms(term.args[0], bound - {variable})
        }
    inner_bound = bound if is_op(term, "derivative") else bound.union(variables)
    return distribution_atoms.union(*(collect_atoms(arg, inner_bound) for arg in term.args))


def _get_restricted_names(goal: Goal) -> set[str]:
    """Return the base names whose domain the document states for `goal`."""
    attributes = goal.obligation.attributes
    return (
        get_base_names(*(f.statement for f in goal.facts if f.is_in_scope))
        | attributes.real
        | attributes.integer
        | attributes.positive
    )


def is_domain_stated(goal: Goal) -> bool:
    """Return whether the document states the full domain on which `goal` is claimed to hold."""
    obligation, restricted_names = goal.obligation, _get_restricted_names(goal)
    unrestricted_names = goal.base_names - restricted_names - _get_bound_stems(goal.statement) - CONSTANT_NAMES
    if ProseFlag.VAGUE_DOMAIN in obligation.flags or not all(fact.is_in_scope for fact in goal.facts):
        return False
    if ProseFlag.UNIVERSAL in obligation.flags:
        return unrestricted_names <= set(CONVENTIONAL_DOMAINS) or not restricted_names
    return ProseFlag.CONDITIONAL in obligation.flags and bool(restricted_names) and not unrestricted_names


def select_report_policy(goal: Goal) -> ReportPolicy:
    """Return the condition under which a counterexample to `goal` is reported, based on its form and prose flags."""
    obligation, term_builder = goal.obligation, goal.refutation_model.term_builder
    if _is_exempt_from_refutation(goal):
        return ReportPolicy.NEVER
    left, right = (collect_atoms(term_builder.translate_node(side)) for side in (goal.left, goal.right))
    is_in_scope = all(definition.is_in_scope for definition in goal.used_definitions)
    if not left and not right:
        return ReportPolicy.ALWAYS if is_in_scope and _is_arithmetic_assertion(goal) else ReportPolicy.NEVER
    if obligation.sign == "approx" or goal.has_stale_values:
        return ReportPolicy.NEVER
    if goal.uses_distribution and not goal.has_averages and right <= left and goal.sign == "eq":
        return (
            ReportPolicy.ALWAYS
            if is_in_scope and ProseFlag.INEXACT not in obligation.flags
            else ReportPolicy.IF_SINGLE_EDIT
        )
    if obligation.is_first and _may_be_redefinition(obligation):
        is_computation = ProseFlag.COMPUTATION in obligation.flags and goal.sign == "eq" and left == right
        return ReportPolicy.IF_SINGLE_EDIT if is_computation else ReportPolicy.NEVER
    if _may_be_definition(goal, left, right):
        return ReportPolicy.NEVER
    is_closed = left == right or _is_asserted_on_stated_domain(goal, left, right)
    is_unconditional = (
        is_closed
        and is_in_scope
        and ProseFlag.JUSTIFIED_IN_PROSE not in obligation.flags
        and not _may_have_hidden_dependence(goal, term_builder)
    )
    if goal.sign != "eq":
        is_asserted = not obligation.is_first or bool(obligation.flags & ASSERTION_FLAGS) or goal.has_averages
        return ReportPolicy.ALWAYS if is_unconditional and is_asserted else ReportPolicy.NEVER
    if is_unconditional and _is_intended_as_identity(goal, len(left)):
        return ReportPolicy.ALWAYS
    is_exercise = obligation.is_first and len(left) == 1 and is_linear(goal.statement)  # As 2x + 3 = 5x - 1
    return (
        ReportPolicy.IF_SINGLE_EDIT
        if _have_similar_atoms(goal, left, right) and not is_exercise
        else ReportPolicy.NEVER
    )


def _is_exempt_from_refutation(goal: Goal) -> bool:
    """Return whether `goal` may depend on context that the counterexample search cannot model."""
    obligation, flags = goal.obligation, goal.obligation.flags
    matrices = {
        base_name for base_name in goal.base_names & obligation.attributes.arrays if strip_fonts(base_name)[0].isupper()
    }
    return any((
        goal.refutation_model.term_builder.is_vague,
        goal.statement.has_kind("probability"),  # The formula rarely specifies the distribution.
        goal.has_unmodelled_conditions,
        goal.has_variable_copies,
        obligation.statement.has_kind("sign", "dots") and not obligation.statement.names,  # sign(0), or 1 + ... + 64
        is_reference(obligation.left) and is_reference(obligation.right),
        goal.base_names == {"C"},  # A constant that may change from line to line
        goal.has_discrete_labels and ProseFlag.UNIVERSAL not in flags,  # Other symbols may be labels too.
        goal.has_bounded_random_variable and goal.sign != "eq",
        goal.has_averages and goal.statement.has_kind("transpose", "inner"),  # A random vector may be centred.
        # A matrix may be a projection.
        matrices and (not obligation.is_first or ProseFlag.JUSTIFIED_IN_PROSE in flags),
        any(map(_is_word, get_base_names(goal.left) ^ get_base_names(goal.right))),
    ))  # fmt: skip


def _may_be_redefinition(obligation: Obligation) -> bool:
    """Return whether the left side of `obligation` is a symbol or function that already has a definition."""
    left, heads = obligation.left, [definition.head for definition in obligation.definitions]
    return left in heads or (is_general_call(left) and any(head.args[:1] == left.args[:1] for head in heads))


def _may_be_definition(goal: Goal, left: Atoms, right: Atoms) -> bool:
    """Return whether `goal`, whose sides have the atoms `left` and `right`, may define a symbol, value or moment."""
    obligation = goal.obligation
    is_named = obligation.is_first and (is_reference(obligation.left) or obligation.left.kind == "call")
    return any((
        is_named and (not goal.used_definitions or ProseFlag.INEXACT in obligation.flags),
        obligation.is_first and obligation.right in (definition.head for definition in obligation.definitions),
        is_reference(obligation.right) and goal.right == obligation.right and not goal.left.has_subtree(goal.right),
        obligation.is_first and goal.has_averages and not right,
        is_moment(obligation.left) and len(obligation.right.names) == 1 and not obligation.right.has_kind(*OPERATORS),
        not (left and right) and any(fact.statement.args[1].text == "eq" for fact in goal.facts),
    ))  # fmt: skip


def _is_asserted_on_stated_domain(goal: Goal, left: Atoms, right: Atoms) -> bool:
    """Return whether `goal` is like "for all p in [0, 1], p(1 - p) <= 1/4". The atoms of its sides may differ."""
    flags = goal.obligation.flags
    is_elementary = not (
        goal.refutation_model.term_builder.opaque
        or goal.statement.has_kind("call")
        or any(n.args for n in goal.statement.names)
    )
    is_universal = (ProseFlag.UNIVERSAL in flags and ProseFlag.EXISTENTIAL not in flags) or (
        ProseFlag.SHORT_SENTENCE in flags and len(left | right) == 1
    )
    return (
        (_is_fully_quantified(goal) or not (left and right))
        and is_elementary
        and is_universal
        and is_domain_stated(goal)
    )


def _is_fully_quantified(goal: Goal) -> bool:
    """Return whether the document asserts `goal` for all values of each of its symbols."""
    flags, random = goal.obligation.flags, goal.obligation.attributes.random
    covers_all = goal.base_names - CONSTANT_NAMES <= (random if goal.has_averages else _get_restricted_names(goal))
    is_elementary = not goal.statement.has_kind("call") and not (
        goal.has_averages and flags & {ProseFlag.INDEPENDENCE, ProseFlag.KNOWN_DISTRIBUTION}
    )
    return (
        covers_all
        and is_elementary
        and flags & {ProseFlag.UNIVERSAL, ProseFlag.VAGUE_DOMAIN, ProseFlag.EXISTENTIAL, ProseFlag.INEXACT}
        == {ProseFlag.UNIVERSAL}
    )


def _have_similar_atoms(goal: Goal, left: Atoms, right: Atoms) -> bool:
    """Return whether the sides of `goal`, with the atoms `left` and `right`, differ in at most one quantity."""
    constrained_atoms = {
        atom for fact in goal.refutation_model.facts if goal.has_averages for atom in collect_atoms(fact)
    }
    stems = [
        {symbol.stem for symbol in side.names} - CONSTANT_NAMES - _get_bound_stems(side)
        for side in (goal.left, goal.right)
    ]
    return min(len((left ^ right) - constrained_atoms), len(stems[0] ^ stems[1])) <= 1 and goal.right != make_number(0)


def is_linear(statement: Node) -> bool:
    """Return whether `statement` has no power, root, logarithm, exponential, division or operator such as a sum."""
    return not statement.has_kind("pow", "ln", "log", "exp", "sqrt", "div", *OPERATORS)


def _is_word(base_name: str) -> bool:
    """Return whether `base_name` is a word or a macro. Without a definition, it may be prose typed as mathematics."""
    return not is_letter(base_name) or base_name.startswith("\\")


def _get_bound_stems(expression: Node) -> set[str]:
    """Return the stems of the variables that range binders, such as sums, bind in `expression`."""
    return {part.args[1].stem for part in expression.walk() if part.kind in RANGE_BINDERS}


def is_operator_evaluation(goal: Goal) -> bool:
    """Return whether `goal` evaluates a sum, a mean or a logarithm, with no reason in prose for a term to vanish."""
    left = goal.obligation.left
    return (
        left.has_kind(*OPERATORS) or left.kind == "ln"
    ) and ProseFlag.JUSTIFIED_IN_PROSE not in goal.obligation.flags


def _is_intended_as_identity(goal: Goal, unknown_count: int) -> bool:
    """Return whether the equation `goal`, in `unknown_count` atoms, is asserted rather than posed to be solved.

    An equation that has no solution was not posed to be solved.
    """
    flags = goal.obligation.flags
    if not goal.obligation.is_first or goal.has_averages or ProseFlag.UNIVERSAL in flags:
        return True
    is_expansion = goal.left.kind in ("mul", "pow") and goal.left.has_kind("add")
    if ProseFlag.COMPUTATION in flags and (
        unknown_count > 1 or is_expansion or goal.statement.has_kind("ln", *OPERATORS)
    ):
        return True
    has_source = goal.obligation.previous_statements or any(fact.statement.args[1].text == "eq" for fact in goal.facts)
    if (
        ProseFlag.CONSEQUENCE in flags
        and unknown_count > 1
        and not has_source
        and (ProseFlag.SHORT_SENTENCE in flags or goal.used_definitions)
    ):
        return True  # No earlier equation could imply this one.
    points = goal.refutation_search.sample_points(POINT_COUNT) if ProseFlag.SOLVING not in flags else []
    if goal.left.has_kind(*RANGE_BINDERS):  # A sum and a wrong closed form may agree at 0 or 1.
        points = [point for point in points if point.regime not in UNUSUAL_REGIMES]
    return {point.difference_sign for point in points if all(value >= 0 for value in point.values.values())} in (
        {1},
        {-1},
    )


def _is_arithmetic_assertion(goal: Goal) -> bool:
    """Return whether `goal`, whose sides are both numeric, asserts the result of a computation.

    With values substituted from the document, an inequality is more often a requirement than a result.
    """
    obligation, flags = goal.obligation, goal.obligation.flags
    stated = parse_literal(goal.right)  # "23 is about sqrt(365)" is not a computation.
    if (
        goal.has_averages
        or goal.refutation_model.term_builder.opaque
        or (obligation.sign == "approx" and not (stated and stated.value))
    ):
        return False
    if not goal.used_definitions:
        return not (parse_literal(goal.left) and parse_literal(goal.right) and obligation.is_first)
    if (
        goal.sign != "eq"
        or obligation.arrow
        or flags & {ProseFlag.SOLVING, ProseFlag.NUMBERS_IN_PROSE}
        or is_reference(obligation.right)
    ):
        return False
    is_computation = (
        ProseFlag.COMPUTATION in flags or not obligation.is_first or not obligation.left.has_kind("integral")
    )
    if obligation.right == make_number(0) and not (
        is_computation and all(definition.is_recent for definition in goal.used_definitions)
    ):
        return False  # A condition on some new function
    if ProseFlag.NEW_PARAGRAPH in flags and len(goal.used_definitions) == 1:
        return False  # The step may assign a new value.
    if any(
        definition.head == obligation.left and is_constant_expression(definition.body)
        for definition in obligation.previous_statements
    ):
        return False  # The left side was evaluated before, so the prose must have changed the values.
    if not is_reference(obligation.left):
        return True
    # An equation between a symbol and a number may be an assignment, unless it evaluates a recent formula.
    left_definitions = [
        definition
        for definition in goal.used_definitions
        if get_head(definition.head).text == get_head(obligation.left).text
    ]
    has_formula = (
        bool(left_definitions)
        and not is_constant_expression(left_definitions[0].body)
        and len(goal.used_definitions) + len(obligation.left.args) > 1
    )
    return (
        obligation.is_first
        and has_formula
        and ProseFlag.CONSEQUENCE in flags
        and (obligation.sign == "approx" or ProseFlag.JUSTIFIED_IN_PROSE not in flags)
    )


def _may_have_hidden_dependence(goal: Goal, term_builder: TermBuilder) -> bool:
    """Return whether the quantities of `goal`, as `term_builder` models them, may be related in an unparsed way."""
    if goal.base_names & goal.obligation.attributes.arrays or goal.statement.has_kind("transpose", "norm", "inner"):
        return True  # The arrays may be orthogonal, or have norm 1.
    if term_builder.dependence.levels and (goal.facts or not _is_fully_quantified(goal)):
        return True  # A variable may be independent of the condition, or determined by it.
    calls = {part for part in goal.statement.walk() if part.kind == "call"}
    if len(term_builder.opaque) > 1 or len({call.args[0] for call in calls}) < len(calls):
        return True
    if any(
        not fact.is_in_scope and not goal.is_constrained_by(fact.statement) and fact.statement.args[1].text == "eq"
        for fact in goal.facts
    ):
        return True
    if not goal.has_averages and not goal.statement.has_kind(*RANGE_BINDERS):
        return False
    distributions = (
        definition.body
        for definition in goal.obligation.definitions
        if definition.head.kind == "law" and definition.is_in_scope
    )
    explained = get_base_names(
        *goal.infer_implicit_facts([]), *distributions, *(fact.statement for fact in goal.facts if fact.is_in_scope)
    )
    if any(
        DERIVED_NAME_PATTERN.fullmatch(base_name) and base_name not in GREEK_LETTER_NAMES
        for base_name in goal.base_names - explained
    ):
        return True
    if ProseFlag.NORMALIZED_WEIGHTS in goal.obligation.flags:
        return True
    hidden = term_builder.dependence.implicit_arguments
    return bool(term_builder.opaque) or (goal.has_averages and (
        term_builder.dependence.has_guessed_subscript
        or ProseFlag.KNOWN_DISTRIBUTION in goal.obligation.flags
        or any("#" in base_name for base_name in hidden)
        or (len({call.args[0].stem for call in calls}) > 1 and bool(goal.base_names & {"y", "Y", "t"}))
    ))  # fmt: skip
