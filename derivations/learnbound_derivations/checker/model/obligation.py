"""A proof obligation: one step of a document, with the definitions, facts and flags that apply to it."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, field, replace

from learnbound_derivations.checker.model.origins import Origin
from learnbound_derivations.checker.model.symbol_attributes import SymbolAttributes
from learnbound_derivations.checker.prose.flags import ProseFlag
from learnbound_derivations.parser.syntax import Node, get_operands, make_number, make_relation


@dataclass(frozen=True)
class Fact:
    """A relation from the document, with its scope.

    A fact without `is_near` can suppress a refutation, but cannot prove or refute a step.
    """

    statement: Node
    origin: Origin
    is_in_scope: bool = True
    is_recent: bool = True  # Stated within the last `RECENT_DISTANCE` characters
    is_general: bool = True  # For a definition: valid for all values of its arguments
    is_goal: bool = False  # The document has yet to prove it.
    is_invalidated: bool = False  # Assumed in another case, marked incorrect, or not yet proved
    is_unqualified: bool = False  # No later prose can have changed what it states about a random variable.
    is_from_earlier_section: bool = False  # Its symbols may denote something else in the current section.
    is_from_distribution: bool = field(default=False, compare=False)  # Computed from a named distribution

    @property
    def head(self) -> Node:
        """Return the left side: for a definition, the name or call that is defined."""
        return self.statement.args[0]

    @property
    def body(self) -> Node:
        """Return the right side: for a definition, the defining expression."""
        return self.statement.args[2]


@dataclass(frozen=True)
class Obligation:
    """The relation `left sign right` that is to be checked, and its context in the document."""

    left: Node
    sign: str
    right: Node
    chain: tuple[Node, ...] = ()  # All sides of the step's chain, including `left` and `right`
    is_first: bool = True  # The step is the first relation of its chain.
    arrow: str = ""
    flags: frozenset[ProseFlag] = frozenset()
    definitions: tuple[Fact, ...] = ()
    facts: tuple[Fact, ...] = ()
    previous_statements: tuple[Fact, ...] = ()  # Possible premises of the step, the latest first
    alternative_left_sides: tuple[Node, ...] = ()  # Other expressions that the step may continue
    attributes: SymbolAttributes = field(default_factory=SymbolAttributes)

    @property
    def statement(self) -> Node:
        """Return the relation `left sign right` as one syntax tree."""
        return make_relation(self.left, self.sign, self.right)

    @property
    def exact_statement(self) -> Node:
        """Return `statement` with an approximation or equivalence sign replaced by an equals sign."""
        return make_exact(self.statement)

    @property
    def with_scoped_definitions(self) -> Obligation:
        """Return a copy without the definitions that are out of scope."""
        return replace(self, definitions=tuple(fact for fact in self.definitions if fact.is_in_scope))

    @property
    def with_scoped_context(self) -> Obligation:
        """Return a copy without the definitions and facts that are out of scope.

        Simple bounds, the other equations of a system, and facts about a subexpression of `left` are always kept.
        """
        system = [
            previous.statement for previous in self.previous_statements[:2] if previous.statement.args[1].text == "eq"
        ]
        system += [
            fact.statement
            for fact in self.facts
            if fact.head.args and self.left.has_subtree(fact.head) and fact.head != self.left
        ]
        kept_facts = (
            fact
            for fact in self.facts
            if fact.is_in_scope or fact.statement in system or _is_simple_bound(fact.statement)
        )
        return replace(self.with_scoped_definitions, facts=tuple(kept_facts))

    @property
    def is_premise(self) -> bool:
        """Return whether the prose assumes this step instead of claiming it.

        In "setting the derivative to zero", only the relation that ends in 0 is the premise. A numeric computation is
        never one.
        """
        is_derivative = self.left.kind == "derivative" and make_number(0) in self.chain[2:]
        is_computed = self.sign == "approx" or (self.sign == "eq" and not self.statement.names)
        return (
            self.is_first
            and bool(self.flags & {ProseFlag.PREMISE, ProseFlag.REQUIREMENT})
            and not is_derivative
            and not is_computed
        )

    def replace_statement(self, fact: Fact) -> Obligation:
        """Return an obligation to check the statement of `fact` in the same context."""
        return replace(self, left=fact.head, sign=fact.statement.args[1].text, right=fact.body)

    def remove_definitions_in(self, premise: Node) -> Obligation:
        """Return a copy without the definitions that `premise` made, so that `premise` is not unfolded into itself."""
        heads = {
            side
            for subtree in get_operands(premise, "and")
            if subtree.args[1].text == "eq"
            for side in subtree.args[::2]
        }
        return replace(self, definitions=tuple(fact for fact in self.definitions if fact.head not in heads))

    def map_trees(self, transform: Callable[[Node], Node]) -> Obligation:
        """Return a copy with `transform` applied to both sides, the chain and every statement of the context."""

        def transform_facts(facts: tuple[Fact, ...]) -> tuple[Fact, ...]:
            return tuple(replace(fact, statement=transform(fact.statement)) for fact in facts)

        return replace(
            self,
            left=transform(self.left),
            right=transform(self.right),
            chain=tuple(map(transform, self.chain)),
            definitions=transform_facts(self.definitions),
            facts=transform_facts(self.facts),
            previous_statements=transform_facts(self.previous_statements),
            alternative_left_sides=tuple(map(transform, self.alternative_left_sides)),
        )


def _is_simple_bound(statement: Node) -> bool:
    """Return whether `statement` is an inequality between two names or numbers, each possibly negated."""
    sides = [side.args[0] if side.kind == "neg" else side for side in statement.args[::2]]
    return statement.args[1].text[:1] in ("l", "g") and all(side.kind in ("name", "number") for side in sides)


def make_exact(statement: Node) -> Node:
    """Return `statement` with an approximation or equivalence sign replaced by an equals sign."""
    left, sign, right = statement.args
    return make_relation(left, "eq", right) if sign.text in ("approx", "equiv") else statement
