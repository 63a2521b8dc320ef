"""Chains of relations, and the history of recent chains from which a step may follow."""

from dataclasses import dataclass, field

from learnbound_derivations.checker.model.obligation import Fact, make_exact
from learnbound_derivations.checker.model.origins import Origin
from learnbound_derivations.checker.model.results import FLAGGED, Verdict
from learnbound_derivations.checker.model.roles import (
    CHECKED_RELATIONS,
    EQUALITIES,
    get_base_names,
    is_constant_expression,
)
from learnbound_derivations.checker.prose.flags import ProseFlag
from learnbound_derivations.checker.symbol_table.table import FORMULA_LENGTH, FactStatus, SymbolTable
from learnbound_derivations.parser.syntax import NOTHING, Node, make_relation

MAX_HISTORY_LENGTH = 8  # In chains
MAX_PREMISE_DISTANCE = 400  # Characters of prose, across which one formula may follow from another
MAX_NEXT_ROW_DISTANCE = FORMULA_LENGTH + 4


@dataclass(eq=False)
class Chain:
    """A sequence of relations such as a = b <= c, as parsed so far. A later formula may continue it."""

    sides: list[Node]
    signs: list[str] = field(default_factory=list)
    verdict: Verdict | None = None  # Of the last relation, if that was checked
    origin: Origin = ""
    position: int = 0
    section: int = 0
    is_requirement: bool = False  # Introduced by "we need", or a rearrangement of such a chain
    is_goal: bool = False  # The document has yet to prove it.
    is_marked_incorrect: bool = False  # Presented as wrong or as a question
    is_in_system: bool = False  # On the same row as the previous relation
    assumptions: set[Node] = field(default_factory=set)  # The conditions and values under which it was stated

    def append_relation(self, sign: str, side: Node, verdict: Verdict | None, origin: Origin) -> None:
        """Append `sign` and the new last `side`, and record the `verdict` and the `origin` of that relation."""
        self.sides.append(side)
        self.signs.append("eq" if sign in EQUALITIES else sign)
        self.verdict, self.origin = verdict, origin

    @property
    def statements(self) -> list[Node]:
        """Return the relation between the first and the last side, and the last relation unless that was proved.

        The list is empty if the signs do not compose, as in a < b > c.
        """
        signs = set(self.signs)
        overall_signs = sorted(signs - {"eq"}) or ["eq"]
        if not signs or not signs <= set(CHECKED_RELATIONS) or len({sign[0] for sign in overall_signs}) > 1:
            return []
        statements = [make_relation(self.sides[0], overall_signs[-1], self.sides[-1])]
        if len(self.signs) > 1 and self.verdict != Verdict.PROVED:
            statements.append(make_relation(self.sides[-2], self.signs[-1], self.sides[-1]))
        return [
            statement
            for statement in statements
            if not statement.has_kind("unreadable") and NOTHING not in statement.args
        ]

    @property
    def status(self) -> FactStatus:
        """Return the status with which the statements of the chain are recorded, unless they are conditions."""
        return FactStatus.INVALIDATED if self.is_goal or self.is_marked_incorrect else FactStatus.MENTIONED

    @property
    def is_last_side_unreliable(self) -> bool:
        """Return whether the last side was wrong or rounded, so that the next relation may continue the one before."""
        is_rounded = (
            len(self.sides) > 1 and self.verdict != Verdict.PROVED and all(map(is_constant_expression, self.sides[-2:]))
        )
        return self.verdict in FLAGGED or is_rounded


class ChainHistory:
    """The most recent chains that were displayed formulas or steps."""

    def __init__(self, symbol_table: SymbolTable) -> None:
        self.symbol_table = symbol_table
        self.chains: list[Chain] = []

    def add_chain(self, chain: Chain) -> None:
        """Record `chain` as the latest one, at the current position, and drop the oldest if the history is full."""
        chain.position, chain.section = self.symbol_table.position, self.symbol_table.section
        self.chains = [*self.get_earlier_chains(chain), chain][-MAX_HISTORY_LENGTH:]

    def get_earlier_chains(self, chain: Chain) -> list[Chain]:
        """Return the recorded chains other than `chain`, the oldest first."""
        return [other for other in self.chains if other is not chain]

    def is_within_distance(self, chain: Chain, distance: int) -> bool:
        """Return whether `chain` is in the current section, at most `distance` characters back."""
        return chain.section == self.symbol_table.section and self.symbol_table.position - chain.position <= distance

    def detect_position_flags(self, chain: Chain, prose_flags: frozenset[ProseFlag]) -> set[ProseFlag]:
        """Return the flags that relate `chain`, whose prose gave `prose_flags`, to the previous chain."""
        if not (earlier := self.get_earlier_chains(chain)):
            return set()
        last = earlier[-1]
        is_next_row = self.is_within_distance(last, MAX_NEXT_ROW_DISTANCE)
        conditions = {
            ProseFlag.NEXT_ROW: is_next_row,
            ProseFlag.IN_SYSTEM: last.is_in_system,
            ProseFlag.AFTER_PROVED_STEP: last.verdict == Verdict.PROVED,
            ProseFlag.CONSEQUENCE: is_next_row and last.verdict == Verdict.PROVED and len(last.signs) == 1,
            ProseFlag.MEETS_REQUIREMENT: last.is_requirement
            and self.is_within_distance(last, MAX_PREMISE_DISTANCE)
            and ProseFlag.SHORT_SENTENCE in prose_flags,
        }
        return {flag for flag, applies in conditions.items() if applies}

    def find_premises(self, chain: Chain, step: Node) -> list[Fact]:
        """Return the earlier statements from which `step`, a relation of `chain`, may follow, the latest first."""
        left, sign, _ = step.args
        return [
            Fact(
                make_exact(statement), other.origin,
                is_in_scope=not rank and self.is_within_distance(other, MAX_PREMISE_DISTANCE),
                is_goal=other.is_goal,
                is_invalidated=other.status is FactStatus.INVALIDATED,
                is_from_earlier_section=other.section != self.symbol_table.section,
            )
            for rank, other in enumerate(reversed(self.get_earlier_chains(chain)))
            for statement in other.statements
            if other.verdict != Verdict.MISQUOTED
            and (statement.args[1].text != "approx" or sign.text == "approx")
            and get_base_names(statement) & get_base_names(step)
            and (rank < 2 or statement.args[0] == left)
            and self.symbol_table.are_all_valid(other.assumptions)
            and all(self.symbol_table.redefined_at.get(name, 0) <= other.position for name in get_base_names(statement))
        ]  # fmt: skip
