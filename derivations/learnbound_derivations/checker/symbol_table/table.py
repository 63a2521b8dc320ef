"""The symbol table: the definitions, facts and symbol attributes that a document has stated so far."""

import re
import unicodedata
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from enum import Enum, auto

from learnbound_derivations.checker.model.obligation import Fact
from learnbound_derivations.checker.model.origins import Origin
from learnbound_derivations.checker.model.roles import (
    EQUALITIES,
    can_define,
    get_base_names,
    is_complement,
    is_constant_expression,
    is_general_call,
    is_reference,
)
from learnbound_derivations.checker.model.symbol_attributes import AttributeCollector
from learnbound_derivations.checker.prose import analysis, keywords
from learnbound_derivations.checker.prose.flags import ProseFlag
from learnbound_derivations.checker.prose.traits import SymbolTrait
from learnbound_derivations.checker.semantics import distributions
from learnbound_derivations.checker.semantics.conventions import MIRRORED_INEQUALITIES
from learnbound_derivations.parser.names import add_mark, strip_fonts
from learnbound_derivations.parser.syntax import (
    PLUS_MINUS,
    Node,
    get_operands,
    iterate_relations,
    join_operands,
    make_node,
    make_number,
    make_relation,
)
from learnbound_derivations.parser.translation import get_head

SCOPE_DISTANCE = 1200  # Characters of prose for which a condition or a value stays in scope
RECENT_DISTANCE = 200  # The same, for a value that is substituted into a step that has other symbols
FORMULA_LENGTH = 60  # The number of characters that a displayed formula counts as
SAME_SENTENCE_DISTANCE = 25  # Characters, within which two inline formulas belong together
MAX_FACTS_PER_STEP = 12  # Definitions, or facts, that one step may use
MAX_STORED_FACTS = 60
COMPARISONS = ("eq", "ne", "lt", "le", "gt", "ge")


class FactStatus(Enum):
    """The extent to which later steps may rely on a recorded statement."""

    STATED = auto()  # A condition or a value that is still valid
    MENTIONED = auto()  # A result, or an incidental statement
    INVALIDATED = auto()  # Assumed in another case, marked incorrect, or not yet proved


@dataclass(frozen=True)
class _Entry:
    """A recorded statement, with its position in the document."""

    statement: Node
    origin: Origin
    position: int
    section: int
    status: FactStatus = FactStatus.STATED
    is_general: bool = True  # See `Fact.is_general`.

    @property
    def is_stated(self) -> bool:
        """Return whether the entry is a condition or a value that is still valid."""
        return self.status is FactStatus.STATED

    @property
    def is_constant_definition(self) -> bool:
        """Return whether the entry defines a number. Such a definition has the short scope of a condition."""
        return is_constant_expression(self.statement.args[2])


class SymbolTable:
    """The definitions, facts and symbol traits at the current `position`, which counts characters of prose."""

    def __init__(self) -> None:
        self.position = 0
        self.section = 0
        self.last_step_position = -1
        self.section_flags: set[ProseFlag] = set()
        self._definitions: dict[str, list[_Entry]] = {}
        self._facts: list[_Entry] = []
        self._assumptions: list[Fact] = []
        self.redefined_at: dict[str, int] = {}  # The position of each function's last redefinition
        self.attribute_collector = AttributeCollector()
        self._neutral_prose_start = 0  # All prose after this position has only neutral words.
        self._sentence_start = 0

    def process_prose(self, prose_before: str, section: int) -> None:
        """Advance the position over `prose_before`, which is in `section`, and update the flags and scopes."""
        if section != self.section:
            self.section = section
            self.section_flags &= {
                ProseFlag.INDEPENDENCE,
                ProseFlag.INDEPENDENT_SAMPLE,
                ProseFlag.BASE_2,
                ProseFlag.BIAS_VARIANCE,
            }
            self.attribute_collector.start_section()
        self.position += len(prose_before)
        self._neutral_prose_start = (
            self._neutral_prose_start
            if analysis.has_only_neutral_words(prose_before, keywords.NEUTRAL_PROBABILITY_WORDS)
            else self.position
        )
        if ends := list(analysis.SENTENCE_END.finditer(prose_before)):
            self._sentence_start = self.position - len(prose_before) + ends[-1].end()
        self.section_flags |= {
            flag for flag, pattern in keywords.SECTION_FLAG_PATTERNS.items() if pattern.search(prose_before)
        }
        if keywords.NOT_INDEPENDENT.search(prose_before):
            self.section_flags.discard(ProseFlag.INDEPENDENT_SAMPLE)
        if keywords.SCOPE_RESET.search(prose_before):
            self.invalidate_statements(None)

    def invalidate_statements(self, base_name: str | None) -> None:
        """Invalidate what earlier sentences stated about `base_name`, or all conditions and values if it is None."""

        def invalidate_entry(entry: _Entry, applies: bool) -> _Entry:
            is_invalidated = applies and entry.is_stated and entry.position < self._sentence_start
            return replace(entry, status=FactStatus.INVALIDATED) if is_invalidated else entry

        self._facts = [
            invalidate_entry(entry, base_name in (None, *get_base_names(entry.statement))) for entry in self._facts
        ]
        for head in [base_name] if base_name else list(self._definitions):
            entries = (
                invalidate_entry(entry, bool(base_name) or entry.is_constant_definition)
                for entry in self._definitions.get(head, [])
            )
            self._definitions[head] = list(entries)

    def are_all_valid(self, statements: Iterable[Node]) -> bool:
        """Return whether each of `statements` is a global assumption, or was stated and not invalidated since."""
        entries = (*self._facts, *(entry for group in self._definitions.values() for entry in group))
        stated = {entry.statement for entry in entries if entry.is_stated} | {
            fact.statement for fact in self._assumptions
        }
        return stated.issuperset(statements)

    def advance_past_display(self) -> None:
        """Advance the position over one displayed formula, and start a new sentence."""
        self.position += FORMULA_LENGTH
        self._sentence_start = self.position

    def add_assumption(self, statement: Node) -> None:
        """Add the conditions in `statement` as assumptions that hold in the entire document."""
        self._assumptions += [Fact(fact, "--assume") for fact in self._extract_conditions(statement)]

    def add_uniform_input(self, interval: Node, origin: Origin) -> None:
        """Record that the input x is uniform on `interval`, if both endpoints are numbers."""
        if len(interval.args) == 2 and all(map(is_constant_expression, interval.args)):
            self._definitions[distributions.UNIFORM_INPUT_RANGE.text] = [
                self._make_entry(make_relation(distributions.UNIFORM_INPUT_RANGE, "eq", interval), origin)
            ]

    def add_relation(self, left: Node, sign: str, right: Node, origin: Origin, status: FactStatus) -> None:
        """Record `left sign right` as a definition if it can be one, and otherwise as a fact with `status`."""
        # E[X] = mu defines mu; 2 exp(-N) = delta is an equation.
        can_define_right = not is_reference(left) and (
            sign == "defines" or left.kind in ("expectation", "sum", "integral")
        )
        can_define_right &= not (left.kind == "expectation" and left.args[0].text.endswith("#"))  # E[X_i] for each i
        is_new = (
            sign in EQUALITIES
            and can_define_right
            and is_reference(right)
            and not self.is_defined(right, in_scope_only=True)
        )
        if sign == "defined" or is_new or (sign == "eq" and right.kind == "name" and is_constant_expression(left)):
            left, right = right, left
        elif sign == "eq" and is_complement(left, right):
            left, right = left.names[0], make_node("add", left.args[0], make_node("neg", right))
        if (
            left.kind == "name"
            and sign in MIRRORED_INEQUALITIES
            and is_constant_expression(right)
            and status is FactStatus.STATED
        ):
            self._invalidate_distant_definitions(left)
        if sign in EQUALITIES and can_define(left, right):
            if status is FactStatus.STATED:
                self.remove_function(left)
            self.add_definition(left, right, origin)
        else:
            self.add_facts(make_relation(left, "eq" if sign in EQUALITIES else sign, right), origin, status)

    def add_definition(self, head: Node, body: Node, origin: Origin) -> None:
        """Record `head = body`, and remove any earlier definition of `head` or one that would form a cycle with it."""
        base_name, body_names = get_head(head).text, get_base_names(body)
        self.attribute_collector.infer_from_definition(head, body)
        entries = [
            entry
            for entry in self._definitions.get(base_name, [])
            if _are_distinct_heads(entry.statement.args[0], head)
        ]
        status = (
            FactStatus.MENTIONED
            if is_constant_expression(body) and self._get_unused_values(head) - {body}
            else FactStatus.STATED
        )
        self._definitions[base_name] = [
            *entries[-5:],
            self._make_entry(make_relation(head, "eq", body), origin, status),
        ]
        for other in body_names - {base_name}:
            self._definitions[other] = [
                entry
                for entry in self._definitions.get(other, [])
                if base_name not in get_base_names(entry.statement.args[2])
            ]
        if head.kind == "name":  # An earlier distribution belonged to another variable with the same name.
            self._definitions[base_name] = [
                e for e in self._definitions[base_name] if e.statement.args[0].kind != "law"
            ]
        if is_constant_expression(body):
            self._facts = [entry for entry in self._facts if get_base_names(entry.statement) != {base_name}]

    def _get_unused_values(self, head: Node) -> set[Node]:
        """Return the numbers that were recently assigned to `head` with no step after them.

        Consecutive values are a list of cases: a later step may be about any of them.
        """
        start = max(self.last_step_position, self.position - RECENT_DISTANCE)
        entries = (e for e in self._definitions.get(head.text, []) if e.section == self.section and e.position > start)
        return {e.statement.args[2] for e in entries if e.statement.args[0] == head and e.is_constant_definition}

    def _invalidate_distant_definitions(self, symbol: Node) -> None:
        """Invalidate the distant definitions of `symbol`: "for t > 0", long after t was defined, introduces a new t."""
        self._definitions[symbol.text] = [
            replace(entry, status=FactStatus.INVALIDATED) if self.position - entry.position > SCOPE_DISTANCE else entry
            for entry in self._definitions.get(symbol.text, [])
        ]

    def remove_function(self, head: Node) -> None:
        """Remove the definitions and facts of the function `head` and of its derivative, before it is redefined."""
        if is_general_call(head) and self.is_defined(head):
            for base_name in (get_head(head).text, add_mark(get_head(head), "'").text):
                self.redefined_at[base_name] = self.position
                entries = self._definitions.get(base_name, [])
                self._definitions[base_name] = [entry for entry in entries if entry.statement.args[0].kind != head.kind]
                self._facts = [entry for entry in self._facts if base_name not in get_base_names(entry.statement)]

    def restrict_definition(self, head: Node, conditions: Sequence[Node]) -> None:
        """Mark the latest definition of `head` as not general if `conditions` mention one of its arguments.

        After "f(x) = x for x > 0", or "at the fixed point", f is not defined for every argument.
        """
        entries = self._definitions.get(get_head(head).text, [])
        if entries and get_base_names(*head.args[1:]) & get_base_names(*conditions):
            entries[-1] = replace(entries[-1], is_general=False)

    def close_case(self) -> None:
        """Invalidate the statements at the current position, as after "If d = 1, the claim is trivial."."""

        def invalidate_current(entries: list[_Entry]) -> list[_Entry]:
            return [replace(e, status=FactStatus.INVALIDATED) if e.position == self.position else e for e in entries]

        self._facts = invalidate_current(self._facts)
        self._definitions = {base_name: invalidate_current(entries) for base_name, entries in self._definitions.items()}

    def is_defined(self, head: Node, in_scope_only: bool = False) -> bool:
        """Return whether `head` has a definition. With `in_scope_only`, ignore definitions that are out of scope."""
        definitions = map(self._make_definition_fact, self._definitions.get(get_head(head).text, []))
        return any(
            not _are_distinct_heads(fact.head, head) and (fact.is_in_scope or not in_scope_only) for fact in definitions
        )

    def add_facts(self, chain: Node, origin: Origin, status: FactStatus = FactStatus.STATED) -> None:
        """Record the conditions and distributions in the relation `chain`, with `origin` and `status`.

        A condition replaces an earlier one on the same names, unless both are in one sentence.
        """
        status = FactStatus.MENTIONED if status is FactStatus.STATED and chain.args[-1].has_kind("dots") else status
        for subjects, sign, right in iterate_relations(chain):
            for subject in get_operands(subjects, "list") if sign == "sim" else ():
                self._set_distribution(
                    subject, distributions.parse_distribution(right) if status is FactStatus.STATED else None, origin
                )
        for fact in self._extract_conditions(chain):
            sides = {side for side in fact.args[::2] if side.names}
            self._facts = [
                entry
                for entry in self._facts[-MAX_STORED_FACTS:]
                if entry.statement != fact
                and not (
                    sides == {s for s in entry.statement.args[::2] if s.names}
                    and (self.position - entry.position > SAME_SENTENCE_DISTANCE or len(sides) > 1)
                )
            ]
            self._facts.append(self._make_entry(fact, origin, status))

    def _set_distribution(self, subject: Node, distribution: Node | None, origin: Origin) -> None:
        """Replace the distribution of `subject` by `distribution`, or only remove it if that is None or ambiguous.

        Two distributions in one sentence belong to two cases, so neither is kept.
        """
        entries = self._definitions.get(subject.text, [])
        old_entries = [entry for entry in entries if entry.statement.args[0].kind == "law"]
        self._definitions[subject.text] = [entry for entry in entries if entry not in old_entries]
        if not distribution or any(
            entry.position >= self._sentence_start and entry.statement.args[2] != distribution for entry in old_entries
        ):
            return
        if (subject.text, distribution.text) == ("x", "uniform"):
            self.add_uniform_input(make_node("list", *distribution.args), origin)
        elif (
            subject.kind == "name"
            and distributions.has_unambiguous_parameters(distribution)
            and get_base_names(distribution).isdisjoint(self.attribute_collector.names_by_trait[SymbolTrait.RANDOM])
        ):
            self.add_definition(make_node("law", subject), distribution, origin)

    def _extract_conditions(self, chain: Node) -> Iterator[Node]:
        """Yield the comparisons that `chain` implies, and record the traits and flags that it declares."""
        for left, sign, right in iterate_relations(chain):
            for subject in get_operands(left, "list"):
                if sign in COMPARISONS and right.kind != "list":
                    yield make_relation(subject, sign, right)
                elif sign == "eq" and right.args[1:] == (Node("dots"),) and subject.text in tuple("Nnmdk"):
                    yield make_relation(subject, sign, right.args[0])  # One of the values in "N = 1, 2"
                elif sign == "perp":
                    self.section_flags.add(ProseFlag.INDEPENDENCE)
                elif sign == "in":
                    yield from self._extract_membership_conditions(subject, right)
                elif sign == "sim":
                    yield from self._extract_normal_moments(subject, right)

    def _extract_membership_conditions(self, subject: Node, superset: Node) -> Iterator[Node]:
        """Yield the conditions that follow from `subject` being in `superset`, and record the type of `subject`."""
        base = superset.args[0] if superset.kind == "pow" else superset
        letter = (
            strip_fonts(base.stem[:1]) if base.kind == "name" and (not base.text.isascii() or base.stem == "R") else ""
        )
        if superset.kind == "list" and len(superset.args) == 2 and superset.text:
            for end, sign, is_open in zip(
                superset.args, "gl", (superset.text[0] == "(", superset.text[1] == ")"), strict=True
            ):
                if not end.has_kind("infinity"):
                    yield make_relation(subject, sign + ("t" if is_open else "e"), end)
            self.attribute_collector.names_by_trait[SymbolTrait.REAL] |= {subject.text} - {"delta", "epsilon"}
        elif superset.kind == "set" and superset.args and not superset.has_kind("dots", "given", "other"):
            values = [make_relation(subject, "eq", value) for value in get_operands(superset.args[0], "list")]
            is_sign = superset.has_subtree(PLUS_MINUS)
            yield (
                make_relation(make_node("pow", subject, make_number(2)), "eq", make_number(1))
                if is_sign
                else join_operands("or", values)
            )
        elif letter == "R" and superset.kind == "pow":
            self.attribute_collector.names_by_trait[SymbolTrait.ARRAY].add(subject.text)
            if superset.args[1].kind == "mul":
                self.attribute_collector.record_matrix(subject.text)
        elif letter == "C" and "DOUBLE" in unicodedata.name(base.text[0]):
            self.attribute_collector.names_by_trait[SymbolTrait.UNSUPPORTED_TYPE].add(subject.text)
        elif letter in ("R", "N", "Z"):
            self.attribute_collector.names_by_trait[SymbolTrait.REAL if letter == "R" else SymbolTrait.INTEGER].add(
                subject.text
            )
            self.invalidate_statements(subject.text)
            if letter == "N" or "+" in base.text:
                yield make_relation(subject, "ge", make_number(0))

    def _extract_normal_moments(self, subject: Node, tree: Node) -> Iterator[Node]:
        """Mark `subject` as random, and yield its unambiguous moments if `tree` is a normal distribution."""
        self.attribute_collector.names_by_trait[SymbolTrait.RANDOM].add(subject.text)
        self.section_flags.add(ProseFlag.KNOWN_DISTRIBUTION)
        distribution = distributions.parse_distribution(tree)
        if distribution and distribution.text == "normal":  # Noise is used long after its distribution is stated.
            yield from distributions.make_moment_equations(subject, distribution)[
                : 2 if distributions.has_unambiguous_parameters(distribution) else 1
            ]

    def _make_entry(self, statement: Node, origin: Origin, status: FactStatus = FactStatus.STATED) -> _Entry:
        """Return an entry for `statement` at the current position and section."""
        return _Entry(statement, origin, self.position, self.section, status)

    def _make_fact(self, entry: _Entry, scope_distance: int = SCOPE_DISTANCE) -> Fact:
        """Return `entry` as a `Fact`, which is in scope if it was stated within `scope_distance` in this section."""
        distance, is_from_earlier_section = self.position - entry.position, entry.section != self.section
        return Fact(
            entry.statement, entry.origin,
            is_in_scope=entry.is_stated and not is_from_earlier_section and distance <= scope_distance,
            is_recent=distance <= RECENT_DISTANCE,
            is_general=entry.is_general,
            is_invalidated=entry.status is FactStatus.INVALIDATED,
            is_from_earlier_section=is_from_earlier_section,
            is_unqualified=entry.position >= self._neutral_prose_start,
        )  # fmt: skip

    def _make_definition_fact(self, entry: _Entry) -> Fact:
        """Return the definition `entry` as a `Fact`. A formula stays in scope three times as long as a number."""
        fact = self._make_fact(entry, SCOPE_DISTANCE if entry.is_constant_definition else 3 * SCOPE_DISTANCE)
        if fact.head.kind == "law":  # Unrecognized prose may have truncated the distribution or changed the subject.
            return replace(fact, is_in_scope=fact.is_in_scope and fact.is_unqualified)
        return fact

    def find_definitions(self, nodes: Iterable[Node]) -> tuple[Fact, ...]:
        """Return the definitions that `nodes` use directly or transitively, up to about `MAX_FACTS_PER_STEP`."""
        definitions: list[Fact] = []
        pending = sorted(seen := {name.rstrip("'") for name in get_base_names(*nodes)} | get_base_names(*nodes))
        while pending and len(definitions) < MAX_FACTS_PER_STEP:
            for entry in reversed(self._definitions.get(pending.pop(0), [])):
                body = entry.statement.args[2]
                definitions.append(self._make_definition_fact(entry))
                pending += sorted(get_base_names(body) - seen)
                seen |= get_base_names(body)
        return tuple(definitions)

    def find_facts(self, nodes: Sequence[Node]) -> tuple[Fact, ...]:
        """Return the assumptions, recent facts and distribution moments that share a name with `nodes`."""
        names = get_base_names(*nodes)
        names |= {re.sub("bar.*", "_#", base_name) for base_name in names}  # The terms of a sample mean
        fact_subtrees = (
            subtree for e in self._facts if get_base_names(e.statement) & names for subtree in e.statement.walk()
        )
        # It may hold for some X only.
        names |= get_base_names(*(subtree.args[1] for subtree in fact_subtrees if subtree.kind == "given"))
        related = [entry for entry in self._facts if get_base_names(entry.statement) & names]
        related.sort(key=lambda entry: get_base_names(entry.statement) <= names)
        assumptions = [fact for fact in self._assumptions if get_base_names(fact.statement) & names]
        definitions = (
            self._make_definition_fact(entry)
            for base_name in sorted(names)
            for entry in self._definitions.get(base_name, [])
        )
        implied = [
            fact
            for definition in definitions
            if definition.head.kind == "law" and definition.is_in_scope
            for fact in distributions.derive_distribution_facts(definition)
        ]
        all_facts = (*assumptions, *map(self._make_fact, related[-MAX_FACTS_PER_STEP:]), *implied)
        return tuple({fact: fact for fact in all_facts}.values())  # Of equal facts, keep the one from a distribution.


def _are_distinct_heads(first: Node, second: Node) -> bool:
    """Return whether `first` and `second`, of one base name, define different things: f and f(x), or m(2) and m(3)."""

    def get_shape(head: Node) -> list[str]:
        return [subtree.text if subtree.kind == "number" else subtree.kind for subtree in head.walk()]

    return get_shape(first) != get_shape(second) or (get_head(first).args != get_head(second).args)
