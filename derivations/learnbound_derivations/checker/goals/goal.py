"""One interpretation of an obligation, with its definitions unfolded to a given depth, ready to prove or to sample."""

import re
from collections.abc import Iterable, Sequence
from enum import Enum
from fractions import Fraction
from functools import cached_property, lru_cache
from typing import NamedTuple

from learnbound_derivations import kernel, printing
from learnbound_derivations.checker.counterexamples.search import CounterexampleSearch, SamplePoint
from learnbound_derivations.checker.model.obligation import Fact, Obligation
from learnbound_derivations.checker.model.results import CheckResult, Dependency, DependencyKind, Verdict
from learnbound_derivations.checker.model.roles import CONSTANT_NAMES, get_base_names, is_constant_expression, is_moment
from learnbound_derivations.checker.model.unsupported import skip_if_unsupported
from learnbound_derivations.checker.prose.flags import ProseFlag
from learnbound_derivations.checker.semantics.conventions import override_conventions
from learnbound_derivations.checker.semantics.decimals import parse_precision
from learnbound_derivations.checker.semantics.dependence import NOISE_NAME
from learnbound_derivations.checker.semantics.display import format_tree
from learnbound_derivations.checker.semantics.distributions import define_moments_by_distribution, define_uniform_means
from learnbound_derivations.checker.semantics.shorthand import (
    define_barred_means,
    define_overall_means,
    define_sample_means,
    define_stated_moments,
    expand_shorthand,
)
from learnbound_derivations.checker.semantics.term_builder import TermBuilder
from learnbound_derivations.checker.semantics.unfolding import Unfolder, count_nodes, get_bound_variables
from learnbound_derivations.expressions.terms import Number, Symbol, Term
from learnbound_derivations.kernel.prover import can_hold
from learnbound_derivations.parser.syntax import (
    AVERAGES_AND_COVARIANCE,
    NOTHING,
    Node,
    make_name,
    make_node,
    make_number,
    make_relation,
)
from learnbound_derivations.parser.translation import get_head

INEQUALITY_POINT_COUNT = 40
EQUATION_POINT_COUNT = 10
# A larger goal is not passed to the kernel if no point could be sampled for it.
MAX_UNSAMPLED_INEQUALITY_SIZE = 40
MAX_UNSAMPLED_EQUATION_SIZE = 400
MAX_THOROUGH_SYMBOL_COUNT = 4  # The limit for a thorough proof search
MAX_FACT_SIZE = 80  # A larger fact slows a proof more than it is likely to help.
COPY_SUFFIX = re.compile(r"'+|\^\(.*\)")


class UnfoldDepth(Enum):
    """Which definitions are substituted into a goal."""

    NONE = 0
    ONE_SIDED = 1  # The definitions of symbols that occur on one side only
    DEFINITIONS = 2  # All definitions, and the values that the step itself substitutes
    ALL_VALUES = 3  # Also stale values. "For N = 1" must not prove a step about all N.


SHALLOW_DEPTHS = (UnfoldDepth.NONE, UnfoldDepth.ONE_SIDED)


class ProofModel(NamedTuple):
    """The term that a proof must establish, and the facts that the proof may assume."""

    term_builder: TermBuilder
    term: Term
    facts: list[tuple[Term, Fact]]


class RefutationModel(NamedTuple):
    """The term that a counterexample must violate, and the facts and premise that it must satisfy."""

    term_builder: TermBuilder
    term: Term
    facts: list[Term]
    premise: Term | None


class Goal:
    """The relation of `obligation`, optionally under `premise`, with definitions substituted to `depth`."""

    def __init__(self, obligation: Obligation, depth: UnfoldDepth, premise: Node | None = None) -> None:
        self.obligation, self.depth = obligation, depth
        expressions = [obligation.left, obligation.right, *([premise] if premise else [])]
        self.unfolder = Unfolder(self.select_definitions(expressions, premise), [*expressions, *obligation.chain])
        self.left, self.right, *premises = map(self.unfold_expression, expressions)
        self.premise = premises[0] if premises else None
        self.used_definitions = list(self.unfolder.used_definitions)
        self.sign = obligation.exact_statement.args[1].text
        self.statement = make_relation(self.left, self.sign, self.right)
        self.nodes = [self.left, self.right, *premises]
        self.base_names = get_base_names(*self.nodes)

    def select_definitions(self, expressions: Sequence[Node], premise: Node | None) -> list[Fact]:
        """Return the stated and implicit definitions to unfold in `expressions` at this depth, except `premise`."""
        if self.depth is UnfoldDepth.NONE:
            return []
        obligation = self.obligation
        nodes = [*expressions, *obligation.chain, *(item.body for item in obligation.definitions)]
        mean_definitions = (*define_barred_means(nodes, obligation), *define_sample_means(expressions, obligation))
        implicit = [item for item in mean_definitions if item.head != obligation.left]
        implicit += define_stated_moments([*expressions, *(item.body for item in implicit)], obligation.facts)
        implicit += [
            *define_overall_means(expressions, obligation),
            *define_moments_by_distribution(expressions, obligation),
        ]
        if not any(
            _is_relation_between_inputs(item.statement)
            for item in (*obligation.definitions, *obligation.facts)
            if item.is_in_scope
        ):
            implicit += define_uniform_means(expressions, obligation.definitions)
        candidates = [item for item in (*obligation.definitions, *implicit) if item.statement != premise]
        if self.depth is UnfoldDepth.ALL_VALUES:
            return candidates
        candidates = [item for item in candidates if not item.is_invalidated]
        # A symbol on both sides stays folded, unless a binder needs to see its dependencies.
        has_binder = _has_binder(expressions)
        always_unfolded = [
            item
            for item in candidates
            if not is_constant_expression(item.body) and (item.is_in_scope or has_binder or item.head.kind == "call")
        ]
        sides = (obligation.statement, premise) if premise else (obligation.left, obligation.right)
        folded_names = set.intersection(
            *(get_base_names(Unfolder(always_unfolded, expressions).unfold_definitions(side)) for side in sides)
        )
        if self.depth is UnfoldDepth.ONE_SIDED:
            direct = get_base_names(*sides)
            indirect = get_base_names(*(item.body for item in always_unfolded if get_head(item.head).text in direct))
            always_unfolded = []
            folded_names |= set.intersection(*map(get_base_names, sides)) | (direct & indirect)
        usable = [item for item in candidates if item.is_in_scope or self.depth is not UnfoldDepth.ONE_SIDED]
        needed = [item for item in usable if get_head(item.head).text not in folded_names]
        return [
            item
            for item in candidates
            if item in always_unfolded
            or (item in needed and (item.is_in_scope or not is_constant_expression(item.body)))
        ]

    def unfold_expression(self, expression: Node) -> Node:
        """Return `expression` with the selected definitions substituted and its ellipses expanded."""
        return expand_shorthand(self.unfolder.unfold_definitions(expression))

    @property
    def has_averages(self) -> bool:
        """Whether the goal contains an expectation, a variance or a similar operator."""
        return any(expression.has_kind(*AVERAGES_AND_COVARIANCE) for expression in self.nodes)

    @property
    def has_unmodelled_conditions(self) -> bool:
        """Whether the goal conditions on something that the counterexample search cannot model."""
        is_modelled = (
            self.refutation_model.term_builder.dependence.levels and ProseFlag.INDEPENDENCE not in self.obligation.flags
        )
        return self.statement.has_kind("given") and not is_modelled

    @property
    def uses_distribution(self) -> bool:
        """Whether a mean was expanded using a distribution that the document names."""
        return any(definition.is_from_distribution for definition in self.used_definitions)

    @property
    def has_discrete_labels(self) -> bool:
        """Whether the document restricts a symbol to a finite set of values."""
        return any(fact.statement.kind == "or" for fact in self.facts)

    @property
    def has_bounded_random_variable(self) -> bool:
        """Whether the document bounds an averaged quantity. Sampling would enforce that bound at one outcome only."""
        random_names = self.refutation_model.term_builder.dependence.implicit_arguments.keys()
        bounded = (fact.statement for fact in self.facts if not fact.statement.has_kind(*AVERAGES_AND_COVARIANCE))
        return self.has_averages and any(
            get_base_names(fact) & random_names or fact.has_kind("call") for fact in bounded
        )

    @property
    def has_variable_copies(self) -> bool:
        """Whether the goal averages over symbols such as S' or S^(i), which may have the distribution of S."""
        functions = {part.args[0].text for part in self.obligation.statement.walk() if part.kind == "call"}
        variables = get_base_names(self.obligation.statement) - functions
        return self.has_averages and len({COPY_SUFFIX.sub("", base_name) for base_name in variables}) < len(variables)

    @property
    def has_stale_values(self) -> bool:
        """Whether a substituted value is old, so that prose may have changed it or it belongs to another step."""
        return any(
            is_constant_expression(definition.body) and not definition.is_recent for definition in self.used_definitions
        )

    @property
    def has_branches(self) -> bool:
        """Whether the statement contains a piecewise or multivalued function, such as abs or sqrt."""
        return self.statement.has_kind("abs", "sqrt", "min", "max", "sign", "floor", "ceiling", "indicator")

    @cached_property
    def facts(self) -> list[Fact]:
        """The unfolded facts of the obligation that are relevant to this goal."""
        return self.select_related_facts(self.obligation.facts)

    def select_related_facts(self, facts: Iterable[Fact]) -> list[Fact]:
        """Return the nontrivial `facts` that share a symbol with the goal, unfolded."""
        unfolded_facts = (Fact(self.unfold_expression(fact.statement), fact.origin, fact.is_in_scope) for fact in facts)
        related = [fact for fact in unfolded_facts if get_base_names(fact.statement) & self.base_names]
        related = [fact for fact in related if self.has_averages or not is_moment(fact.head)]
        return [
            f
            for f in related
            if f.statement not in (self.statement, self.premise) and not _is_trivial_fact(f.statement)
        ]

    def create_term_builder(self, facts: Sequence[Node], for_refutation: bool) -> TermBuilder:
        """Return a `TermBuilder` for the goal and the moments among `facts`.

        With `for_refutation`, the builder also applies the assumptions that documents usually leave implicit.
        """
        moments = [fact for fact in facts if fact.has_kind(*AVERAGES_AND_COVARIANCE) and self.has_averages]
        nodes = [*self.nodes, *map(self.unfold_expression, self.obligation.chain), *moments]
        return TermBuilder(
            nodes,
            override_conventions(self.obligation),
            for_refutation,
            ProseFlag.INDEPENDENCE in self.obligation.flags,
        )

    @cached_property
    def proof_model(self) -> ProofModel:
        """The term to prove, with the in-scope facts that a proof may assume."""
        scoped_facts = self.select_related_facts(fact for fact in self.obligation.facts if fact.is_in_scope)
        scoped_facts = [fact for fact in scoped_facts if not fact.statement.has_kind("dots", "operator")]
        scoped_facts = [fact for fact in scoped_facts if fact.statement.size <= MAX_FACT_SIZE]
        term_builder = self.create_term_builder([fact.statement for fact in scoped_facts], for_refutation=False)
        goal_term = term_builder.translate_node(
            make_node("implies", self.premise, self.statement) if self.premise else self.statement
        )
        is_vague = term_builder.is_vague
        facts = [(term_builder.translate_node(fact.statement), fact) for fact in scoped_facts]
        term_builder.is_vague = is_vague
        return ProofModel(term_builder, goal_term, facts)

    def sample_points(self, facts: Sequence[tuple[Term, Fact]]) -> list[SamplePoint]:
        """Return sample points that satisfy `facts` and the premise, up to the first at which the goal fails."""
        goal_term = self.proof_model.term
        premises = [goal_term.args[0]] if self.premise else []
        premises += [term for term, _ in facts]
        is_smooth_equation = self.sign == "eq" and not self.has_branches
        point_count = EQUATION_POINT_COUNT if is_smooth_equation else INEQUALITY_POINT_COUNT
        with skip_if_unsupported("sampling the goal"):
            search = CounterexampleSearch(goal_term.args[1] if self.premise else goal_term, premises)
            return search.sample_points(point_count, until_failure=True)
        return []

    @cached_property
    def points(self) -> list[SamplePoint]:
        """The points sampled under the facts of the proof model, or under no facts if none satisfies them."""
        return self.sample_points(self.proof_model.facts) or (self.sample_points([]) if self.proof_model.facts else [])

    @property
    def is_supported(self) -> bool:
        """Whether the goal is unambiguous and holds at every sampled point, of which there is at least one."""
        return bool(self.points) and self.points[-1].holds and not self.proof_model.term_builder.is_vague

    def find_proof(self, target: Term | None = None, thorough: bool = False) -> CheckResult | None:
        """Return the result of a kernel proof of `target` (by default the goal itself), or None if there is none.

        Sampling runs first, because it rejects a false goal faster than the kernel does. `thorough` enables the
        kernel's slow searches.
        """
        term_builder, goal_term, facts = self.proof_model
        is_default_target = target is None
        if self.base_names - CONSTANT_NAMES and self.has_stale_values:
            return None
        is_false = is_default_target and self.points and not self.points[-1].holds
        # If no point satisfied the facts, only facts about moments justify a kernel call.
        if term_builder.is_vague or (
            is_false and (not any(is_moment(f.head) for _, f in facts) or self.sample_points(facts))
        ):
            return None
        if thorough and not self.allows_thorough_search:
            return None
        max_size = MAX_UNSAMPLED_EQUATION_SIZE if self.sign == "eq" else MAX_UNSAMPLED_INEQUALITY_SIZE
        if not self.points and is_default_target and count_nodes(*self.nodes) > max_size:
            return None
        required_facts = list(facts)
        for fact in facts if is_default_target and self.is_supported and not thorough else ():
            remaining_facts = [other for other in required_facts if other is not fact]
            if (points := self.sample_points(remaining_facts)) and points[-1].holds:
                required_facts = remaining_facts
        for assumed_facts in [required_facts] if len(required_facts) == len(facts) else [required_facts, facts]:
            context = kernel.Context(tuple(term for term, _ in assumed_facts))
            if proof := kernel.prove(goal_term if target is None else target, context, thorough=thorough):
                if proof.conditions and not can_hold(proof.conditions, self.active_context):
                    return None  # The document contradicts the conditions under which the goal is defined.
                return self._build_proved_result(proof.conditions, assumed_facts if is_default_target else [])
        return None

    def _build_proved_result(self, conditions: Sequence[Term], facts: Sequence[tuple[Term, Fact]]) -> CheckResult:
        """Return the result of a kernel proof that assumed `facts` and is defined where `conditions` hold."""
        dependencies = self.list_definition_dependencies()
        for term, fact in facts:
            description = f"given {printing.format_as_text(term)} ({fact.origin})"
            dependencies.append(Dependency(DependencyKind.FACT, description, frozenset(get_base_names(fact.statement))))
        if independent := self.proof_model.term_builder.dependence.independent_names:
            description = f"given the independence of {', '.join(sorted(independent))}"
            dependencies.append(Dependency(DependencyKind.FACT, description, frozenset(independent)))
        symbols = (part for condition in conditions for part in condition.walk() if isinstance(part, Symbol))
        return CheckResult(
            Verdict.PROVED,
            "; ".join(dependency.description for dependency in dependencies),
            conditions=_format_unique_terms(conditions),
            dependencies=tuple(dependencies),
            condition_symbols=frozenset(symbol.name for symbol in symbols),
        )

    @property
    def allows_thorough_search(self) -> bool:
        """Whether to run the kernel's slow searches, which need few symbols and rarely succeed on unknown functions."""
        return (
            bool(self.points)
            and not self.proof_model.term_builder.opaque
            and len(self.proof_model.term.free_symbols) <= MAX_THOROUGH_SYMBOL_COUNT
        )

    @property
    def active_context(self) -> kernel.Context:
        """The kernel context of the facts, and of the fresh definitions of symbols that were not unfolded."""
        term_builder, _, facts = self.proof_model
        fresh_definitions = [
            definition for definition in self.obligation.definitions if definition.is_in_scope and definition.is_recent
        ]
        equations = [
            definition.statement
            for definition in fresh_definitions
            if get_base_names(definition.statement) <= self.base_names
        ]
        return kernel.Context((*(term for term, _ in facts), *map(term_builder.translate_node, equations)))

    def list_definition_dependencies(self) -> list[Dependency]:
        """Return one dependency for each definition that was substituted into the goal."""
        return [
            Dependency(
                DependencyKind.DEFINITION,
                f"with {format_tree(definition.head, self.obligation)} from {definition.origin}",
                frozenset(get_base_names(definition.head)),
            )
            for definition in self.used_definitions
        ]

    @property
    def definition_descriptions(self) -> list[str]:
        """The printed description of each substituted definition."""
        return [dependency.description for dependency in self.list_definition_dependencies()]

    @cached_property
    def refutation_search(self) -> CounterexampleSearch:
        """The counterexample search over the refutation model."""
        _, goal_term, facts, premise = self.refutation_model
        return CounterexampleSearch(goal_term, facts, premise, _find_rounded_decimals(goal_term))

    @cached_property
    def refutation_model(self) -> RefutationModel:
        """The term to refute, with all stated and conventionally implicit facts that a counterexample must satisfy."""
        stated = [fact.statement for fact in self.facts if self.is_constrained_by(fact.statement)]
        facts = [*stated, *self.infer_implicit_facts(stated)]
        term_builder = self.create_term_builder(facts, for_refutation=True)
        goal_term = term_builder.translate_node(self.statement)
        premise = term_builder.translate_node(self.premise) if self.premise else None
        opaque = set(term_builder.opaque)
        terms = [term_builder.translate_node(fact) for fact in facts]
        term_builder.opaque = opaque
        return RefutationModel(term_builder, goal_term, terms, premise)

    def is_constrained_by(self, fact: Node) -> bool:
        """Return whether `fact` constrains the goal's symbols.

        A fact that also has other symbols can be satisfied through those, unless it specifies a moment.
        """
        other_names = (
            get_base_names(fact)
            - self.base_names
            - CONSTANT_NAMES
            - {v.text for p in fact.walk() for v in get_bound_variables(p)}
        )
        return not other_names or (self.has_averages and is_moment(fact.args[0]) and len(other_names) == 1)

    def infer_implicit_facts(self, stated_facts: Sequence[Node]) -> list[Node]:
        """Return the conventions that `stated_facts` do not override: noise has mean 0, E[X] = mu, Var[X] = sigma^2."""
        averages = [
            part for expression in self.nodes for part in expression.walk() if part.kind in AVERAGES_AND_COVARIANCE
        ]
        averaged_symbols = {symbol for average in averages for symbol in average.args[0].names}
        facts = []
        noises = [symbol for symbol in averaged_symbols if NOISE_NAME.fullmatch(symbol.stem) and not symbol.args]
        for noise in sorted(noises, key=repr):
            noise_averages = [average for average in averages if noise in get_bound_variables(average)] or averages
            facts.append(
                make_relation(make_node("expectation", noise, noise_averages[0].args[1]), "eq", make_number(0))
            )
        random_symbols = noises or [symbol for symbol in averaged_symbols if symbol.text in ("X", "Y", "Z", "x")]
        if len(random_symbols) == 1 and len({average.args[1] for average in averages}) == 1:
            for kind, value in (
                ("expectation", make_name("mu")),
                ("variance", make_node("pow", make_name("sigma"), make_number(2))),
            ):
                if get_base_names(value) <= self.base_names - get_base_names(*stated_facts):
                    facts.append(make_relation(make_node(kind, random_symbols[0], averages[0].args[1]), "eq", value))
        return [fact for fact in facts if fact.args[0] not in (other.args[0] for other in stated_facts)]


@lru_cache(maxsize=64)
def build_goals(obligation: Obligation, premise: Node | None = None) -> list[Goal]:
    """Return the goals whose proof would establish `obligation` under `premise`, the least unfolded first."""
    unfolded_goal = Goal(obligation, UnfoldDepth.DEFINITIONS, premise)
    expressions = (obligation.left, obligation.right, *([premise] if premise else []))
    # A defined symbol hides its dependencies, so a binder needs the definition.
    required_definitions = [
        definition
        for definition in unfolded_goal.used_definitions
        if not is_constant_expression(definition.body) and definition.head.kind not in AVERAGES_AND_COVARIANCE
    ]
    required_definitions = [
        definition
        for definition in required_definitions
        if _has_binder(expressions) or _has_hidden_index(definition, expressions)
    ]
    shallow_goals = (
        []
        if required_definitions or not unfolded_goal.used_definitions
        else [Goal(obligation, depth, premise) for depth in SHALLOW_DEPTHS]
    )
    if (
        not all(definition.is_in_scope for definition in unfolded_goal.used_definitions)
        and obligation.with_scoped_definitions != obligation
    ):
        # A stale definition may be of a different object with the same name. Omit it unless it changes the result.
        is_decisive = (
            not all(definition.is_in_scope for definition in required_definitions)
            and unfolded_goal.points
            and not unfolded_goal.points[-1].holds
        )
        if not is_decisive:
            shallow_goals = [*build_goals(obligation.with_scoped_definitions, premise), *shallow_goals]
    return list({tuple(goal.nodes): goal for goal in (*shallow_goals, unfolded_goal)}.values())


def _is_relation_between_inputs(statement: Node) -> bool:
    """Return whether `statement` is like x_1 < x_2, after which the two inputs are neither uniform nor independent."""
    return all(side.text == "x_#" for side in statement.args[::2])


def _has_hidden_index(definition: Fact, nodes: Sequence[Node]) -> bool:
    """Return whether the body of `definition`, but not its head, has a free variable that a binder in `nodes` binds."""
    indices = {variable for expression in nodes for part in expression.walk() for variable in get_bound_variables(part)}
    local_variables = {variable for part in definition.body.walk() for variable in get_bound_variables(part)}
    return bool(indices & set(definition.body.names) - local_variables - set(definition.head.names))


def _has_binder(nodes: Sequence[Node]) -> bool:
    """Return whether any of `nodes` contains an average, a derivative, an integral or an evaluation bar."""
    return any(
        expression.has_kind(*AVERAGES_AND_COVARIANCE, "derivative", "integral", "evaluated") for expression in nodes
    )


def _format_unique_terms(terms: Sequence[Term]) -> tuple[str, ...]:
    return tuple(dict.fromkeys(map(printing.format_as_text, terms)))


def _is_trivial_fact(fact: Node) -> bool:
    """Return whether the relation `fact` has a missing side, no symbols, or identical sides."""
    return fact.kind == "chain" and (NOTHING in fact.args or not get_base_names(fact) or fact.args[0] == fact.args[2])


def _find_rounded_decimals(goal_term: Term) -> dict[Number, Fraction]:
    """Return the decimals in `goal_term` that may be rounded, each mapped to just under one unit in its last place."""
    left, right = ({p for p in side.walk() if isinstance(p, Number) and "." in p.literal} for side in goal_term.args)
    uncertainties = {}
    for decimal in left ^ right:
        precision = parse_precision(decimal.literal)
        digits = precision.digits
        if len(digits) > 2 or (digits[-1:] != "5" and (len(digits) == 2 or decimal in right)):
            uncertainties[decimal] = Fraction(999, 1000) * precision.unit
    return uncertainties
