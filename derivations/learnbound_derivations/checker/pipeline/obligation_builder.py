"""Builds an obligation for each relation of a chain, checks it, and records the result."""

from collections.abc import Callable, Sequence
from dataclasses import replace

from learnbound_derivations.checker.model import roles
from learnbound_derivations.checker.model.obligation import Obligation
from learnbound_derivations.checker.model.origins import Origin, SourceLocation
from learnbound_derivations.checker.model.results import FLAGGED, CheckResult, Verdict
from learnbound_derivations.checker.model.roles import CHECKED_RELATIONS, get_base_names, is_reference
from learnbound_derivations.checker.prose import analysis, keywords
from learnbound_derivations.checker.prose.flags import ProseFlag
from learnbound_derivations.checker.report.step import Step
from learnbound_derivations.checker.semantics.distributions import UNIFORM_INPUT_RANGE
from learnbound_derivations.checker.symbol_table.chains import Chain, ChainHistory
from learnbound_derivations.checker.symbol_table.table import FactStatus, SymbolTable
from learnbound_derivations.parser.documents.clauses import Clause
from learnbound_derivations.parser.documents.scanner import Formula
from learnbound_derivations.parser.names import GROWTH_FUNCTION_NAME
from learnbound_derivations.parser.syntax import NOTHING, Node, make_name, make_relation
from learnbound_derivations.parser.translation import get_head

BOUND_PARAMETERS = tuple(map(make_name, ("N", "delta", "d_VC", "M")))  # A quoted bound may use their values implicitly.
MAX_SIMPLE_CONDITION_SIZE = 5  # The size of x > -1

Checker = Callable[[Obligation], CheckResult]


class ObligationBuilder:
    """Builds obligations from clauses and `symbol_table`, passes them to `checker`, and collects the steps."""

    def __init__(self, checker: Checker, symbol_table: SymbolTable) -> None:
        self.checker, self.symbol_table = checker, symbol_table
        self.history = ChainHistory(symbol_table)
        self.steps: list[Step] = []
        self.internal_errors: list[str] = []  # For each step that a bug left unchecked, its location and the error
        self.premise_step_indices: dict[Origin | None, int] = {}  # Undecided steps that may prove to be premises

    def check_clause(self, formula: Formula, clause: Clause, flags: frozenset[ProseFlag]) -> None:
        """Check `clause` of `formula` under the prose `flags`, as a new chain or a continuation of the last one."""
        chains = self.history.chains
        if clause.sides[0] != NOTHING:
            chain = Chain(
                [clause.sides[0]],
                is_goal=ProseFlag.GOAL in flags,
                is_in_system=clause.is_secondary and not clause.arrow,
            )
            chain.is_marked_incorrect = ProseFlag.MARKED_INCORRECT in flags and ProseFlag.PREMISE not in flags
            self.extend_chain(chain, formula, clause, flags, [])
        elif formula.is_display and chains:
            alternative_lefts = [other.sides[-1] for other in chains[-4:-1]]
            if clause is formula.clauses[0] and len(chains[-1].sides) > 1:
                alternative_lefts.append(chains[-1].sides[0])
            self.extend_chain(chains[-1], formula, clause, flags, alternative_lefts)

    def extend_chain(
        self, chain: Chain, formula: Formula, clause: Clause, flags: frozenset[ProseFlag], alternative_lefts: list[Node]
    ) -> None:
        """Check each relation of `clause`, append it to `chain`, and record what it establishes.

        `alternative_lefts` are the other expressions that the clause may have been intended to continue.
        """
        flags |= self.history.detect_position_flags(chain, flags)
        chain.is_requirement |= bool(flags & {ProseFlag.REQUIREMENT, ProseFlag.MEETS_REQUIREMENT})
        all_sides = (*chain.sides[-4:], *clause.sides[1:])
        for index, (sign, right) in enumerate(zip(clause.signs, clause.sides[1:], strict=True)):
            left, origin, verdict = chain.sides[-1], get_origin(formula, sign), None
            alternative_lefts = (
                [chain.sides[-2]] if chain.is_last_side_unreliable else [] if index else alternative_lefts
            )
            if (
                sign.text in CHECKED_RELATIONS
                and NOTHING not in (left, right)
                and not roles.is_prose_comparison(left, sign.text)
            ):
                nearby_sides = (*all_sides[:1], *all_sides[max(index - 3, 1) : index + 9], left, right)
                step_flags = (
                    flags
                    | analysis.detect_annotation_flags(clause.annotations[index])
                    | ({ProseFlag.JUSTIFIED_IN_PROSE} if _is_annotated(left) else set())
                )
                obligation = self.build_obligation(
                    chain, sign.text, right, nearby_sides, clause.arrow, step_flags, alternative_lefts
                )
                chain.assumptions |= _collect_simple_conditions(obligation)
                verdict = self.check_step(obligation, formula, sign)
            is_new = verdict not in (*FLAGGED, Verdict.UNREADABLE) and not (chain.signs and verdict == Verdict.PROVED)
            if is_new and NOTHING not in (left, right):
                is_assumed = ProseFlag.PREMISE in flags or not formula.is_display or roles.is_moment(left)
                is_stated = not verdict or (verdict == Verdict.ASSUMED and is_assumed and ProseFlag.GOAL not in flags)
                self.record_relation(
                    chain, sign.text, right, origin, verdict, FactStatus.STATED if is_stated else chain.status
                )
            chain.append_relation(sign.text, right, verdict, origin)
        for statement in chain.statements[:1] if len(chain.signs) > 1 and chain.verdict not in FLAGGED else ():
            self.symbol_table.add_facts(statement, chain.origin, chain.status)
        if formula.is_display or len(chain.signs) > 1 or not is_reference(chain.sides[0]):
            self.history.add_chain(chain)

    def check_step(self, obligation: Obligation, formula: Formula, sign: Node) -> Verdict:
        """Check `obligation`, record a step at `sign` in `formula`, and return its verdict."""
        unreadable_node = next(
            (side for side in (obligation.right, obligation.left) if side.kind == "unreadable"), None
        )
        result = (
            CheckResult(Verdict.UNREADABLE, _format_parse_error(formula, unreadable_node))
            if unreadable_node
            else self.checker(obligation)
        )
        origin = get_origin(formula, sign)
        if (index := self.premise_step_indices.pop(result.premise_origin, None)) is not None:
            self.steps[index] = replace(
                self.steps[index], verdict=Verdict.ASSUMED.value, reason=f"the premise of {origin}"
            )
        if result.may_be_premise:
            self.premise_step_indices[origin] = len(self.steps)
        self.steps.append(_build_step(formula, sign, result))
        if result.is_internal_error:
            self.internal_errors.append(f"{formula.source.file}, {origin}: {result.reason}")
        return result.verdict

    def record_relation(
        self, chain: Chain, sign: str, right: Node, origin: Origin, verdict: Verdict | None, standing: FactStatus
    ) -> None:
        """Record for later steps that the last side of `chain` has the relation `sign` to `right`.

        An identity, as shown by `verdict`, is skipped unless one of its sides is a symbol or a call.
        """
        left = chain.sides[-1]
        is_identity = verdict == Verdict.PROVED or (verdict, sign) == (Verdict.CITED, "eq")
        if is_identity and not (is_reference(left) or is_reference(right)):
            return
        if chain.signs and is_reference(left) and not is_reference(right) and self.symbol_table.is_defined(left):
            self.symbol_table.add_facts(make_relation(left, sign, right), origin, chain.status)
        else:
            self.symbol_table.add_relation(left, sign, right, origin, standing)
        if not is_reference(left) and self.symbol_table.are_all_valid([premise := make_relation(left, sign, right)]):
            chain.assumptions.add(premise)

    def build_obligation(
        self, chain: Chain, sign: str, right: Node, sides: tuple[Node, ...], arrow: str,
        flags: frozenset[ProseFlag], alternative_lefts: Sequence[Node],
    ) -> Obligation:  # fmt: skip
        """Return the obligation that the last side of `chain` has the relation `sign` to `right`.

        The obligation carries the definitions, facts and earlier statements that are relevant to it.
        """
        left, is_first = chain.sides[-1], not chain.signs
        previous = self.history.find_premises(chain, make_relation(left, sign, right))
        nodes = [left, right, *alternative_lefts, *(fact.statement for fact in previous)]
        lookup_nodes = list(nodes)
        if get_base_names(left) & {"E_out", GROWTH_FUNCTION_NAME}:
            lookup_nodes += BOUND_PARAMETERS
        if left.has_kind("expectation"):
            lookup_nodes.append(UNIFORM_INPUT_RANGE)
        definitions = self.symbol_table.find_definitions(lookup_nodes)
        if ProseFlag.SOLVING in flags and is_first and not any(fact.is_in_scope for fact in previous):
            previous[:0] = [fact for fact in definitions if fact.is_in_scope and fact.body.has_subtree(left)][:1]
        nodes += [fact.statement for fact in definitions]
        facts = self.symbol_table.find_facts(nodes)
        return Obligation(
            left,
            sign,
            right,
            chain=tuple(dict.fromkeys(side for side in sides if side.kind not in ("unreadable", "nothing"))),
            is_first=is_first,
            arrow=arrow if is_first else "",
            flags=flags,
            definitions=definitions,
            facts=facts,
            previous_statements=tuple(previous[:4]),
            alternative_left_sides=tuple(other for other in alternative_lefts if other.kind != "unreadable"),
            attributes=self.symbol_table.attribute_collector.get_attributes(
                get_base_names(*nodes, *sides, *(fact.statement for fact in facts))
            ),
        )


def _collect_simple_conditions(obligation: Obligation) -> set[Node]:
    """Return the in-scope values and simple conditions of single symbols of `obligation`."""
    names = get_base_names(obligation.statement)
    scoped_statements = (fact.statement for fact in (*obligation.definitions, *obligation.facts) if fact.is_in_scope)
    return {
        statement
        for statement in scoped_statements
        if len(statement_names := get_base_names(statement)) == 1
        and statement_names <= names
        and statement.size <= MAX_SIMPLE_CONDITION_SIZE
    }


def _is_annotated(side: Node) -> bool:
    """Return whether `side` has a term that is struck out or labelled "= 0", which the author is about to drop."""
    labels = [part.args[1] for part in side.walk() if part.kind == "label"]
    return any(not is_reference(label) or keywords.INEXACT.search(get_head(label).text) for label in labels)


def get_origin(formula: Formula, expression: Node) -> SourceLocation:
    """Return the source location of `expression` in `formula`."""
    return SourceLocation(formula.source.get_line_number(expression.offset), formula.source.cell)


def _format_parse_error(formula: Formula, unreadable_node: Node) -> str:
    """Return the error message of `unreadable_node`, with its line and column in the source of `formula`."""
    source, offset = formula.source, unreadable_node.offset
    return f"{unreadable_node.text} (line {source.get_line_number(offset)}, column {source.get_column(offset)})"


def _build_step(formula: Formula, sign: Node, result: CheckResult) -> Step:
    """Return the report entry for the relation at `sign` in `formula`, with its `result`."""
    source = formula.source
    line = source.get_line_number(sign.offset)
    return Step(
        source.file, line, source.cell, source.get_excerpt(sign.offset), result.verdict.value, result.reason,
        result.read_as, list(result.conditions), result.counterexample, formula.is_display, result.latex,
    )  # fmt: skip
