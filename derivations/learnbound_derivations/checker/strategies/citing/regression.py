"""The standard setting of the bias-variance decomposition, which documents rarely repeat at each step.

The input is fixed. The label is the target plus noise, which has mean zero and is independent of the fit.
"""

import re
from collections.abc import Iterator, Sequence

from learnbound_derivations.checker.goals.goal import Goal, UnfoldDepth
from learnbound_derivations.checker.goals.repairs import find_solution_edit
from learnbound_derivations.checker.model.obligation import Fact, Obligation
from learnbound_derivations.checker.model.results import CheckResult, Theorem, Verdict
from learnbound_derivations.checker.model.roles import get_base_names, is_moment
from learnbound_derivations.checker.model.symbol_attributes import SymbolAttributes
from learnbound_derivations.checker.prose.flags import ProseFlag
from learnbound_derivations.checker.semantics.conditioning import get_average_body
from learnbound_derivations.checker.semantics.dependence import NOISE_NAME
from learnbound_derivations.checker.semantics.polarity import rewrite_bottom_up
from learnbound_derivations.checker.semantics.unfolding import Unfolder, get_bound_variables
from learnbound_derivations.expressions.terms import RANGE_BINDERS
from learnbound_derivations.parser.names import strip_fonts
from learnbound_derivations.parser.syntax import (
    AVERAGES_AND_COVARIANCE,
    NOTHING,
    Node,
    make_name,
    make_node,
    make_number,
    make_relation,
)
from learnbound_derivations.parser.translation import flatten_name, get_head

SETTING_DESCRIPTION = "the usual setting: a fixed input, and noise with mean zero that is independent of the fit"
TWO = make_number(2)
# Matched against the name of a symbol or function, including its subscripts and superscripts
ROLE_PATTERNS = {
    "fit": r"[fghy]hat.*|[fgh][_^]\(?(D|S|T|thetahat)\)?",
    "mean fit": r"[fgh](bar|_avg)",
    "target": r"[fght]\*?|f_(0|theta|true)",
    "label": r"[yY](_0)?",
    "bias": r"(?i)bias",
    "variance": r"(?i)var(iance)?",
    "noise level": r"(?i)noise|irreducible( error)?",
}
DECOMPOSITION_ROLES = ("bias", "variance", "noise level")
FIT, TARGET, DEFAULT_NOISE = make_name("the fit"), make_name("the target"), make_name("epsilon")


def cite_bias_variance_setting(interpretations: Sequence[Obligation]) -> CheckResult | None:
    """Return a cited result if one of `interpretations` is provable in the standard setting; otherwise None."""
    for obligation in filter(None, map(_translate_to_setting, interpretations)):
        goal = Goal(obligation, UnfoldDepth.NONE)
        if goal.left != goal.right and goal.is_supported and goal.find_proof():
            return CheckResult(Verdict.CITED, SETTING_DESCRIPTION, used_theorems=(Theorem(SETTING_DESCRIPTION),))
    return None


def detect_misquoted_decomposition(interpretations: Sequence[Obligation]) -> CheckResult | None:
    """Return a misquoted result for an expansion of a squared error that is one edit from true, or None.

    All `interpretations` must fail in the standard setting. Premises, possibly negated statements and statements
    with named terms such as bias are skipped.
    """
    obligation = interpretations[0]
    has_named_terms = any(
        role in DECOMPOSITION_ROLES for _, role in _find_roles(obligation.statement)
    )  # Authors define these in several ways.
    is_squared_error = obligation.left.kind == "expectation" and get_average_body(obligation.left).kind == "pow"
    is_squared_error = is_squared_error and get_average_body(obligation.left).args[0].kind == "add"
    if (
        ProseFlag.POSSIBLY_NEGATED in obligation.flags
        or obligation.is_premise
        or has_named_terms
        or not is_squared_error
    ):
        return None
    if any(
        not translated or Goal(translated, UnfoldDepth.NONE).is_supported
        for translated in map(_translate_to_setting, interpretations)
    ):
        return None
    edit_hint = find_solution_edit(obligation, lambda edited: bool(cite_bias_variance_setting([edited])))
    return (
        CheckResult(Verdict.MISQUOTED, f"this is not so in {SETTING_DESCRIPTION}; {edit_hint}") if edit_hint else None
    )


def _translate_to_setting(obligation: Obligation) -> Obligation | None:
    """Return `obligation` in terms of one fit, one target and one noise, or None if it has other quantities."""
    is_on_topic = obligation.flags & {ProseFlag.BIAS_VARIANCE, ProseFlag.IN_SAMPLE} == {ProseFlag.BIAS_VARIANCE}
    if obligation.sign != "eq" or not is_on_topic or not obligation.statement.has_kind(*AVERAGES_AND_COVARIANCE):
        return None
    usable = (
        definition
        for definition in obligation.definitions
        if definition.is_in_scope or definition.body.has_kind(*AVERAGES_AND_COVARIANCE)
    )
    statement = Unfolder(
        [definition for definition in usable if not _is_example_definition(definition)], []
    ).unfold_definitions(obligation.statement)
    roles_by_node = dict(_find_roles(statement))
    noise, *other_noises = {symbol for symbol in statement.names if NOISE_NAME.fullmatch(symbol.text)} or {
        DEFAULT_NOISE
    }
    if other_noises or not _are_roles_consistent(statement, roles_by_node, obligation):
        return None
    noise_facts = (
        fact
        for fact in obligation.facts
        if fact.is_in_scope and any(NOISE_NAME.fullmatch(n.text) for n in fact.head.names)
    )
    if not all(map(_is_standard_noise_fact, noise_facts)):
        return None
    left, _, right = rewrite_bottom_up(
        statement.replace_subtrees(_build_role_substitution(statement, roles_by_node, noise)), _strip_average_subscript
    ).args
    random = frozenset(get_base_names(FIT, noise))
    attributes = SymbolAttributes(random=random, independent=random, constant=frozenset(get_base_names(TARGET)))
    zero_mean_fact = Fact(make_relation(_create_expectation(noise), "eq", make_number(0)), SETTING_DESCRIPTION)
    is_closed = get_base_names(left, right) <= get_base_names(FIT, TARGET, noise)
    return Obligation(left, "eq", right, facts=(zero_mean_fact,), attributes=attributes) if is_closed else None


def _are_roles_consistent(statement: Node, roles_by_node: dict[Node, str], obligation: Obligation) -> bool:
    """Return whether `roles_by_node` is reliable for `statement`: there is a fit, and each role has one symbol."""
    nodes_by_role = {role: [part for part in roles_by_node if roles_by_node[part] == role] for role in ROLE_PATTERNS}
    initials = {role: {get_head(part).text[0] for part in parts} for role, parts in nodes_by_role.items()}
    targets, attributes = {get_head(part).text for part in nodes_by_role["target"]}, obligation.attributes
    averages = (part for part in statement.walk() if part.kind in AVERAGES_AND_COVARIANCE)
    return all((
        nodes_by_role["fit"],
        initials["mean fit"] <= initials["fit"],
        all(map(_are_same_quantity, nodes_by_role.values())),
        not targets & (attributes.random | attributes.implicit_functions),
        all(_is_standard_bias(part, statement, obligation) for part in nodes_by_role["bias"]),
        not statement.has_kind(*RANGE_BINDERS, "probability"),
        all(map(_is_full_average, averages)),
    ))  # fmt: skip


def _is_standard_bias(bias: Node, statement: Node, obligation: Obligation) -> bool:
    """Return whether `bias` is that of the fit, and is squared in `statement` unless written as in "bias + var"."""
    word = get_head(bias).text
    is_of_fit = all(role == "fit" for argument in bias.args[1:] for _, role in _find_roles(argument))
    is_bare = word == "bias" and all(get_head(definition.head).text != word for definition in obligation.definitions)
    return is_of_fit and (is_bare or statement.has_subtree(make_node("pow", bias, TWO)))


def _find_roles(expression: Node) -> Iterator[tuple[Node, str]]:
    """Yield each symbol or call in `expression` whose name matches a role, with that role."""
    if expression.kind in ("name", "call"):
        symbol_text = strip_fonts(flatten_name(get_head(expression)))
        yield from ((expression, role) for role, pattern in ROLE_PATTERNS.items() if re.fullmatch(pattern, symbol_text))
    else:
        for arg in [get_average_body(expression)] if expression.kind in AVERAGES_AND_COVARIANCE else expression.args:
            yield from _find_roles(arg)


def _are_same_quantity(parts: Sequence[Node]) -> bool:
    """Return whether `parts` are one function at one input, which may be omitted or capitalized."""
    inputs = {strip_fonts(flatten_name(part.args[1])).lower() for part in parts if part.kind == "call"}
    return len({strip_fonts(flatten_name(get_head(part))) for part in parts}) <= 1 and len(inputs) <= 1


def _is_example_definition(definition: Fact) -> bool:
    """Return whether `definition` gives a formula for the fit or the target, which the decomposition does not need."""
    is_explicit = (
        not definition.body.has_kind(*AVERAGES_AND_COVARIANCE)
        and "label" not in dict(_find_roles(definition.body)).values()
    )
    return is_explicit and any(role in ("fit", "target") for _, role in _find_roles(definition.head))


def _is_full_average(average: Node) -> bool:
    """Return whether `average` is not over the input or the noise alone, and is conditioned at most on the input."""
    body, subscript = average.args
    condition_names = get_base_names(body.args[1]) if body.kind == "given" else set()
    is_partial = re.fullmatch(f"[yY]|{NOISE_NAME.pattern}", strip_fonts(subscript.text))
    is_over_input = any(strip_fonts(variable.text) in "xX" for variable in get_bound_variables(average))
    return all(base_name[0] in "xX" for base_name in condition_names) and not (is_partial or is_over_input)


def _is_standard_noise_fact(fact: Fact) -> bool:
    """Return whether `fact` says that the noise has mean 0, or that its variance is a sigma squared."""
    is_mean = fact.head.kind == "expectation" and fact.head.args[0].kind == "name"
    is_square = fact.body.kind == "pow" and fact.body.args[0].stem == "sigma"
    return is_moment(fact.head) and (fact.body == make_number(0) if is_mean else is_square)


def _build_role_substitution(statement: Node, roles_by_node: dict[Node, str], noise: Node) -> dict[Node, Node]:
    """Return the canonical expression for each node of `roles_by_node` and each squared sigma in `statement`.

    The word "bias" denotes the squared bias, with or without a square.
    """
    canonical_nodes = {
        "fit": FIT,
        "mean fit": _create_expectation(FIT),
        "target": TARGET,
        "label": make_node("add", TARGET, noise),
        "bias": make_node("pow", make_node("add", _create_expectation(FIT), make_node("neg", TARGET)), TWO),
        "variance": make_node("variance", FIT, NOTHING),
        "noise level": make_node("variance", noise, NOTHING),
    }
    deviations = {symbol for symbol in statement.names if symbol.stem == "sigma"}
    squares = {part: "bias" for part in roles_by_node if roles_by_node[part] == "bias"}
    squares |= dict.fromkeys(deviations if len(deviations) == 1 else (), "noise level")
    roles = roles_by_node | {make_node("pow", part, TWO): role for part, role in squares.items()}
    return {part: canonical_nodes[role] for part, role in roles.items()}


def _create_expectation(body: Node) -> Node:
    return make_node("expectation", body, NOTHING)


def _strip_average_subscript(part: Node) -> Node:
    """Return `part` without its subscript and condition if it is an average; otherwise unchanged."""
    return make_node(part.kind, get_average_body(part), NOTHING) if part.kind in AVERAGES_AND_COVARIANCE else part
