"""Cites steps that follow from standard theorems. The theorems are assumed, and the kernel proves the remainder."""

from collections import Counter, deque
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import lru_cache, partial

from learnbound_derivations.checker.goals.goal import Goal, UnfoldDepth, build_goals
from learnbound_derivations.checker.goals.repairs import find_solution_edit
from learnbound_derivations.checker.goals.report_policy import is_domain_stated
from learnbound_derivations.checker.model.obligation import Fact, Obligation
from learnbound_derivations.checker.model.results import CheckResult, Theorem, Verdict
from learnbound_derivations.checker.model.roles import CONSTANT_NAMES, get_base_names
from learnbound_derivations.checker.prose.flags import CITATION_FLAGS, ProseFlag
from learnbound_derivations.checker.semantics.conventions import MIRRORED_INEQUALITIES
from learnbound_derivations.checker.semantics.display import format_tree
from learnbound_derivations.checker.semantics.polarity import (
    MonotoneSite,
    expand_summands,
    find_monotone_sites,
    is_free,
    rewrite_bottom_up,
)
from learnbound_derivations.checker.semantics.unfolding import get_bound_variables
from learnbound_derivations.checker.strategies.citing.events import (
    EVENT_VARIABLE,
    THRESHOLD_NAMES,
    is_measure,
    normalize_notation,
    normalize_probability,
)
from learnbound_derivations.checker.strategies.citing.hypotheses import (
    find_possibly_negative,
    has_conflicting_dimension,
)
from learnbound_derivations.checker.strategies.citing.means import (
    assume_uniform_input,
    rewrite_as_expectation,
    swap_series_and_expectation,
)
from learnbound_derivations.checker.strategies.citing.reordering import FUBINI, reorder_expectations
from learnbound_derivations.checker.strategies.citing.rules import EQUATION_RULES, UNION_BOUND, generate_upper_bounds
from learnbound_derivations.checker.strategies.citing.suprema import (
    factor_out_constants,
    find_extremum_bounds,
    instantiate_at_optimum,
    reduce_to_pointwise,
    unify_extremum_range,
)
from learnbound_derivations.checker.strategies.citing.symmetry import (
    has_ghost_sample,
    has_rademacher_signs,
    normalize_by_symmetry,
    reindex_to_first_member,
)
from learnbound_derivations.checker.strategies.proving.rearrangement import prove_consequence
from learnbound_derivations.expressions.terms import RANGE_BINDERS
from learnbound_derivations.parser.syntax import Node, get_operands, make_name, make_node, make_number, make_relation

MAX_PROOFS = 4  # Kernel calls per step
MAX_REWRITES = 30
MAX_THEOREMS = 4
EVENTS, EXTREMES = Theorem("the algebra of events"), Theorem("the rules for a supremum")
OPERATOR_CATEGORIES = {
    "probability": "probability",
    "expectation": "mean",
    "variance": "mean",
    "extreme": "extreme",
    "norm": "norm",
}
PARAMETER_NAMES = THRESHOLD_NAMES | {"lambda", "s", "b"}
MISQUOTE_EXEMPT_FLAGS = {
    ProseFlag.POSSIBLY_NEGATED,
    ProseFlag.PREMISE,
    ProseFlag.THEOREM_VARIANT,
    ProseFlag.INEXACT,
    ProseFlag.RESCALED,
}

Rewrite = tuple[tuple[Theorem, ...], Obligation]  # The theorems used, and the residual obligation


def cite_lemma(interpretations: Sequence[Obligation]) -> CheckResult | None:
    """Return a cited result if standard theorems imply the first of `interpretations`; otherwise None."""
    obligation = interpretations[0]
    if has_conflicting_dimension(obligation):
        return None
    has_stale_definitions = not all(
        definition.is_in_scope for definition in build_goals(obligation)[0].used_definitions
    )  # Stale definitions were unfolded.
    return (
        _cite_theorems(obligation)
        or (_cite_theorems(obligation.with_scoped_definitions) if has_stale_definitions else None)
        or _cite_with_uniform_input(obligation)
    )


def _cite_with_uniform_input(obligation: Obligation) -> CheckResult | None:
    """Return a cited result if the equation `obligation` is provable for a uniformly distributed x; otherwise None."""
    attempts = (build_goals(variant)[-1] for variant in assume_uniform_input(obligation) if variant.sign == "eq")
    proof = next(filter(None, (goal.find_proof() for goal in attempts)), None)
    return replace(proof, verdict=Verdict.CITED) if proof else None


@lru_cache(maxsize=4)
def _cite_theorems(obligation: Obligation) -> CheckResult | None:
    """Return a cited result if rewriting `obligation` with theorems leaves a provable residual; otherwise None."""
    goal = build_goals(obligation)[0]
    measures = {part.args[0] for part in goal.statement.walk() if is_measure(part)}
    if obligation.sign in ("ne", "approx") or len(measures) > 1:
        return None
    is_concrete = not (goal.proof_model.term_builder.opaque or goal.statement.has_kind("call") or goal.has_averages)
    has_unknown = any(
        is_free(symbol, goal.statement) for symbol in goal.statement.names if symbol.text not in CONSTANT_NAMES
    )
    if is_concrete and (is_domain_stated(goal) or not has_unknown) and not goal.is_supported:
        return None  # The document claims the step outside the theorem's hypotheses.
    normalized = _normalize_goal(goal)
    result = _search_rewrites(normalized, goal)
    if result or normalized.sign != "eq" or not normalized.statement.has_kind("extreme"):
        return result
    forward = _search_rewrites(replace(normalized, sign="le"), goal)
    converse = replace(normalized, left=normalized.right, sign="le", right=normalized.left)
    return forward if forward and _search_rewrites(converse, goal) else None


def _normalize_goal(goal: Goal) -> Obligation:
    """Return `goal` as an obligation in rule notation, with the smaller side left and thresholds fixed and positive."""
    obligation = replace(goal.obligation, definitions=(), alternative_left_sides=())
    obligation = obligation.map_trees(lambda expression: normalize_notation(goal.unfold_expression(expression)))
    if goal.sign in ("ge", "gt"):
        obligation = replace(
            obligation, left=obligation.right, sign=MIRRORED_INEQUALITIES[goal.sign], right=obligation.left
        )
    earlier = [fact for fact in obligation.previous_statements if fact.statement.has_kind("probability")]
    obligation = replace(
        obligation,
        previous_statements=tuple(earlier[:2]),
        facts=tuple(fact for fact in obligation.facts if fact.is_in_scope),
    )
    events = [part.args[0] for part in obligation.statement.walk() if part.kind == "probability"]
    if not events:
        return replace(obligation, previous_statements=())
    tails = [part for event in events for part in event.walk() if part.kind == "chain"]
    deviations, thresholds = (get_base_names(*(tail.args[side] for tail in tails)) for side in (0, 2))
    fixed_names = (
        (thresholds - deviations) & {"epsilon", "gamma", "alpha", "a", "t"} | thresholds & {"lambda", "s"}
    ) - obligation.attributes.random
    positive = [
        make_name(symbol)
        for symbol in sorted(fixed_names - {"epsilon"})
        if make_name(symbol) not in find_possibly_negative(obligation)
    ]
    positive_symbols = positive if obligation.statement.has_kind("exp", "pow", "abs") else []
    facts = (
        *obligation.facts,
        *(Fact(make_relation(symbol, "gt", make_number(0)), "as the theorem needs") for symbol in positive_symbols),
    )
    attributes = replace(obligation.attributes, constant=obligation.attributes.constant | fixed_names)
    return replace(obligation, facts=facts, attributes=attributes)


def _search_rewrites(obligation: Obligation, goal: Goal) -> CheckResult | None:
    """Return a cited result for the first provable rewrite of `obligation`, the normalized `goal`; otherwise None."""
    is_normalized = obligation.statement.has_kind("probability", "extreme") and not (
        obligation.is_first and ProseFlag.PREMISE in obligation.flags
    )
    candidates = [
        rewrite
        for rewrite in _generate_rewrites(obligation)
        if (rewrite[0] or is_normalized) and _may_be_provable(rewrite[1])
    ]
    for theorems, residual in sorted(candidates, key=_compute_rewrite_cost)[:MAX_PROOFS]:
        is_unchanged = {residual.left, residual.right} == {
            goal.left,
            goal.right,
        } and residual.facts == goal.obligation.facts
        if proof := None if is_unchanged and not residual.previous_statements else _prove_residual(residual):
            is_union = obligation.sign == "le" and obligation.left.has_kind("or")
            default_theorem = (
                UNION_BOUND if is_union else EVENTS if obligation.statement.has_kind("probability") else EXTREMES
            )
            return _build_cited_result(proof, theorems or (default_theorem,))
    return None


def _build_cited_result(proof: CheckResult, theorems: Sequence[Theorem]) -> CheckResult:
    """Return the result for a step that `theorems` reduced to the goal that `proof` proves."""
    # WITNESS is an internal symbol, which the document does not contain.
    dependencies = tuple(item for item in proof.dependencies if EVENT_VARIABLE.text not in item.base_names)
    descriptions = (*(theorem.name for theorem in theorems), *(item.description for item in dependencies))
    return CheckResult(
        Verdict.CITED,
        "; ".join(dict.fromkeys(descriptions)),
        conditions=proof.conditions,
        premise_origin=proof.premise_origin,
        dependencies=dependencies,
        used_theorems=tuple(theorems),
        condition_symbols=proof.condition_symbols,
    )


def _compute_rewrite_cost(rewrite: Rewrite) -> int:
    """Return the number of unshared subexpressions after `rewrite` plus 2 per theorem, or 0 if it uses no theorem."""
    theorems, residual = rewrite
    return len(set(residual.left.walk()) ^ set(residual.right.walk())) + 2 * len(theorems) if theorems else 0


def _prove_residual(residual: Obligation) -> CheckResult | None:
    """Return a proof of `residual`, directly or from its previous statements, or None."""
    if residual.left == residual.right and residual.sign != "lt":
        return CheckResult(Verdict.PROVED, "")
    for sign in ("eq", "le") if residual.sign == "le" else (residual.sign,):
        for goal in build_goals(replace(residual, sign=sign)):
            if (goal.is_supported or not goal.points) and (proof := goal.find_proof()):
                return proof
    return prove_consequence(residual, thorough=False) if residual.previous_statements else None


def _generate_rewrites(obligation: Obligation) -> Iterator[Rewrite]:
    """Yield the rewrites of `obligation`, those with the fewest theorems first.

    A second inequality is applied only where the first is clearly insufficient.
    """
    pending, seen = deque[Rewrite]([((), _normalize_sides(obligation))]), set[Node]()
    while pending and len(seen) < MAX_REWRITES:
        theorems, residual = pending.popleft()
        if residual.statement not in seen:
            seen.add(residual.statement)
            yield theorems, residual
            allows_bound = (
                not theorems
                or not _may_be_provable(residual)
                or residual.statement.has_kind("extreme")
                or theorems[-1] == EXTREMES
            )
            successors = [
                *_apply_equation_rules(residual),
                *(_apply_inequality_rules(residual) if allows_bound and residual.sign != "eq" else ()),
            ]
            pending.extend(
                ((*theorems, *new_theorems), _normalize_sides(new))
                for new_theorems, new in successors
                if len(theorems) < MAX_THEOREMS
            )


def _normalize_sides(obligation: Obligation) -> Obligation:
    """Return `obligation` with canonical probabilities and a common range for its suprema."""
    return _rewrite_sides(
        obligation, lambda part: normalize_probability(unify_extremum_range(part, obligation.statement))
    )


def _rewrite_sides(obligation: Obligation, rewrite: Callable[[Node], Node]) -> Obligation:
    """Return `obligation` with `rewrite` applied bottom-up to both sides."""
    return replace(
        obligation, left=rewrite_bottom_up(obligation.left, rewrite), right=rewrite_bottom_up(obligation.right, rewrite)
    )


@lru_cache(maxsize=256)
def _collect_opaque_quantities(expression: Node) -> frozenset[tuple[str, str]]:
    """Return what algebra cannot eliminate from `expression`: ("call", function) and (operator, base name) pairs."""
    quantities = {quantity for arg in expression.args for quantity in _collect_opaque_quantities(arg)}
    if expression.kind in OPERATOR_CATEGORIES:
        body = expression.args[2 if expression.kind == "extreme" else 0]
        indices = get_base_names(
            *(index for part in body.names for index in part.args), *get_bound_variables(expression)
        )
        indices |= get_base_names(
            *(index for part in body.walk() if part.kind in RANGE_BINDERS for index in get_bound_variables(part))
        )
        quantities |= {
            (OPERATOR_CATEGORIES[expression.kind], base_name)
            for base_name in get_base_names(body) - indices - PARAMETER_NAMES
        }
    return frozenset(quantities | {("call", expression.args[0].text)} if expression.kind == "call" else quantities)


def _may_be_provable(residual: Obligation) -> bool:
    """Return whether each opaque quantity of `residual` occurs at least twice, as a kernel proof requires."""
    statements = [fact.statement for fact in (*residual.facts, *residual.previous_statements)]
    terms = [*expand_summands(residual.left), *expand_summands(residual.right), *statements]
    terms = [part for term in terms for part in get_operands(term, "div")]
    counts = Counter(quantity for term in terms for quantity in _collect_opaque_quantities(term))
    has_conjunction = residual.statement.has_kind("and")  # A further condition may be dropped.
    return all(
        counts[kind, base_name] > 1 or (has_conjunction and kind == "probability")
        for kind, base_name in _collect_opaque_quantities(residual.statement)
    )


def _apply_equation_rules(obligation: Obligation) -> Iterator[Rewrite]:
    """Yield one rewrite of `obligation` that applies all matching equation rules, or nothing if none matches."""
    rewrites: list[tuple[Theorem, Callable[[Node], Node]]] = [(EXTREMES, factor_out_constants)]
    rewrites += [
        (rule.theorem, partial(rule.rewrite_part, obligation=obligation))
        for rule in EQUATION_RULES
        if rule.may_match(obligation.statement)
    ]
    rewrites += [
        (Theorem("the definition of a mean"), partial(rewrite_as_expectation, obligation=obligation)),
        (Theorem("Fubini's theorem, for a series"), swap_series_and_expectation),
    ]
    if has_rademacher_signs(obligation) or has_ghost_sample(obligation):
        rewrites.append((Theorem("the symmetry of signs and samples"), normalize_by_symmetry))
    theorems, residual = list[Theorem](), obligation
    for theorem, rewrite in rewrites:
        if (new := _rewrite_sides(residual, rewrite)).statement != residual.statement:
            theorems, residual = [*theorems, theorem], new
    identical_members = (
        residual.map_trees(partial(rewrite_bottom_up, rewrite=reindex_to_first_member))
        if ProseFlag.IDENTICALLY_DISTRIBUTED in obligation.flags
        else residual
    )
    if identical_members.statement != residual.statement:
        theorems, residual = [*theorems, Theorem("the common law of the sample")], identical_members
    if (ordered := reorder_expectations(residual)) != residual:
        theorems, residual = [*theorems, FUBINI], ordered
    if theorems:
        yield tuple(theorems), residual


def _apply_inequality_rules(obligation: Obligation) -> Iterator[Rewrite]:
    """Yield each rewrite of `obligation` that increases its left side, or decreases its right side, by one theorem."""
    possibly_negative = find_possibly_negative(obligation)
    left_sites, right_sites = (
        list(find_monotone_sites(obligation.left, possibly_negative)),
        list(find_monotone_sites(obligation.right, possibly_negative, is_increasing=False)),
    )
    increasing_parts = _find_increasing_parts(obligation.left, left_sites)
    if values := {
        part: value
        for part, value in find_extremum_bounds([*left_sites, *right_sites]).items()
        if part in increasing_parts
    }:
        yield (
            (Theorem("one value is at most the supremum"),),
            replace(obligation, left=obligation.left.replace_subtrees(values)),
        )
    for parts, target in (
        (increasing_parts, obligation.right),
        (_find_increasing_parts(obligation.right, right_sites), obligation.left),
    ):
        for part in (part for part in parts if not target.has_subtree(part)):
            yield from (
                ((EVENTS,), _substitute_part(obligation, part, larger))
                for larger in _find_larger_probabilities(part, obligation)
            )
            for theorem, bound in generate_upper_bounds(part, obligation, target):
                is_tail = part.kind == "probability" and theorem != UNION_BOUND  # Tails are quoted with < too.
                yield (
                    (theorem,),
                    _substitute_part(replace(obligation, sign="le") if is_tail else obligation, part, bound),
                )
    if obligation.sign == "le":
        yield from (
            ((EXTREMES,), residual)
            for residual in (
                *instantiate_at_optimum(obligation, [*left_sites, *right_sites]),
                *reduce_to_pointwise(obligation),
            )
        )


def _find_increasing_parts(side: Node, monotone_sites: Sequence[MonotoneSite]) -> list[Node]:
    """Return the subexpressions of `side` whose every occurrence is increasing in `monotone_sites`."""
    other_occurrences = Counter(side.walk()) - Counter(site.subtree for site in monotone_sites if site.is_increasing)
    return [part for part in dict.fromkeys(site.subtree for site in monotone_sites) if part not in other_occurrences]


def _substitute_part(obligation: Obligation, part: Node, value: Node) -> Obligation:
    """Return `obligation` with `part` replaced by `value` on both sides."""
    return replace(
        obligation,
        left=obligation.left.replace_subtrees({part: value}),
        right=obligation.right.replace_subtrees({part: value}),
    )


def _find_larger_probabilities(part: Node, obligation: Obligation) -> Iterator[Node]:
    """Yield the probabilities in the facts and previous statements of `obligation` that provably bound `part` above."""
    candidates = (
        candidate
        for item in (*obligation.previous_statements, *obligation.facts)
        for candidate in item.statement.walk()
    )
    for larger in dict.fromkeys(candidates) if part.kind == "probability" else ():
        if (
            larger.kind == "probability"
            and larger != part
            and _collect_opaque_quantities(larger) == _collect_opaque_quantities(part)
        ):
            inclusion = replace(obligation, left=part, sign="le", right=larger, facts=(), previous_statements=())
            if Goal(inclusion, UnfoldDepth.NONE).find_proof():
                yield larger


def detect_misquoted_lemma(interpretations: Sequence[Obligation]) -> CheckResult | None:
    """Return a misquoted result if the first of `interpretations` misstates a theorem that its sentence names.

    The inequality must be reversed, or its bound one edit from the theorem's; otherwise return None.
    """
    obligation, goal = interpretations[0], build_goals(interpretations[0])[-1]
    citations = obligation.flags.intersection(CITATION_FLAGS.values())
    is_asserted = len(obligation.chain) == 2 and not obligation.flags & MISQUOTE_EXEMPT_FLAGS
    if not (citations and is_asserted and obligation.sign in ("le", "ge")) or goal.is_supported:
        return None
    reversed_result = cite_lemma([replace(obligation, sign=MIRRORED_INEQUALITIES[obligation.sign])])
    if reversed_result and any(theorem.citation_flag in citations for theorem in reversed_result.used_theorems):
        return CheckResult(Verdict.MISQUOTED, f"{reversed_result.reason} has the inequality the other way round")
    normalized = replace(_normalize_goal(goal), flags=obligation.flags | {ProseFlag.ASSUME_ZERO_MEAN})
    for theorem, bound in generate_upper_bounds(normalized.left, normalized, normalized.right):
        residual = replace(
            normalized, left=bound, facts=(*normalized.facts, Fact(make_relation(bound, "gt", make_number(0)), ""))
        )
        is_named = theorem.citation_flag in citations
        is_stronger = is_named and not Goal(residual, UnfoldDepth.NONE).is_supported
        if is_stronger and (edit_hint := find_solution_edit(residual, partial(_has_bound_on_right, bound))):
            return CheckResult(Verdict.MISQUOTED, f"{theorem.name} has {format_tree(bound, obligation)}; {edit_hint}")
    if (
        ProseFlag.CITES_UNION_BOUND in obligation.flags
        and normalized.right.kind in ("mul", "product")
        and normalized.right.has_kind("probability")
    ):
        summation = make_node("add" if normalized.right.kind == "mul" else "sum", *normalized.right.args)
        is_sum = all(term.kind == "probability" for term in get_operands(summation, "add")) or summation.kind == "sum"
        is_sum = is_sum and any(
            bound == summation for _, bound in generate_upper_bounds(normalized.left, normalized, summation)
        )
        return (
            CheckResult(Verdict.MISQUOTED, f"{UNION_BOUND.name} has a sum where this has a product") if is_sum else None
        )
    return None


def _has_bound_on_right(bound: Node, edited: Obligation) -> bool:
    """Return whether `edited` has `bound` on the left and a numerically equal expression on the right."""
    return edited.left == bound and Goal(replace(edited, sign="eq", facts=()), UnfoldDepth.NONE).is_supported
