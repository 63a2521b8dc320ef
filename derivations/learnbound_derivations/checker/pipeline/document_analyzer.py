"""Traverses a document in order, and classifies its relations as steps or conditions by the surrounding prose."""

import re
from collections.abc import Callable, Sequence
from itertools import takewhile, zip_longest

from learnbound_derivations import worker_pool
from learnbound_derivations.checker.model import roles
from learnbound_derivations.checker.model.obligation import Obligation
from learnbound_derivations.checker.model.origins import Origin
from learnbound_derivations.checker.model.results import CheckResult, Verdict
from learnbound_derivations.checker.model.roles import EQUALITIES, is_reference
from learnbound_derivations.checker.pipeline.obligation_builder import Checker, ObligationBuilder, get_origin
from learnbound_derivations.checker.prose import analysis, keywords
from learnbound_derivations.checker.prose.flags import ProseFlag
from learnbound_derivations.checker.report.step import Step
from learnbound_derivations.checker.symbol_table.chains import Chain
from learnbound_derivations.checker.symbol_table.descriptions import DescriptionRecorder
from learnbound_derivations.checker.symbol_table.table import FactStatus, SymbolTable
from learnbound_derivations.errors import WorkerCrashError
from learnbound_derivations.parser.documents.clauses import Clause
from learnbound_derivations.parser.documents.scanner import Formula
from learnbound_derivations.parser.syntax import NOTHING, Node, make_relation
from learnbound_derivations.parser.translation import get_head

DEFAULT_TIMEOUT_SECONDS = 5.0  # For one step
MEMORY_LIMIT_MEGABYTES = 1000
MAX_LOOKAHEAD_FORMULAS = 6  # Inline formulas after a step that may still qualify it
# Flags that hold for every row of a formula
FORMULA_WIDE_FLAGS = {ProseFlag.SUFFICIENT, ProseFlag.POSSIBLY_NEGATED, ProseFlag.MARKED_INCORRECT}

CHECKER_REFERENCE = worker_pool.FunctionReference("learnbound_derivations.checker.pipeline.dispatch:check_obligation")


def create_worker_checker(seconds: float) -> Checker:
    """Return a function that checks an obligation in a worker process.

    The result is unknown if the check exceeds `seconds` or the memory limit.
    """

    def check_in_worker(obligation: Obligation) -> CheckResult:
        try:
            return worker_pool.run_in_worker(
                CHECKER_REFERENCE, obligation, seconds=seconds, megabytes=MEMORY_LIMIT_MEGABYTES
            )
        except worker_pool.ResourceLimitError as error:
            return CheckResult(Verdict.UNKNOWN, str(error))

    return check_in_worker


class DocumentAnalyzer:
    """Checks the steps of one document with `checker`, given the user's `assumptions`."""

    def __init__(self, checker: Checker, assumptions: Sequence[Node] = ()) -> None:
        self.symbol_table = SymbolTable()
        self.descriptions = DescriptionRecorder(self.symbol_table)
        self.obligation_builder = ObligationBuilder(checker, self.symbol_table)
        self.preceding_text = ""  # The prose since the last displayed formula
        for assumption in assumptions:
            self.symbol_table.add_assumption(assumption)

    def analyze_formulas(
        self, formulas: Sequence[Formula], closing_text: str, on_formula_done: Callable[[], None]
    ) -> list[Step]:
        """Check `formulas` in order and return their steps.

        `closing_text` is the prose after the last formula. `on_formula_done` is called after each formula.
        """
        texts = [
            analysis.strip_markup(text) for text in (*(formula.preceding_prose for formula in formulas), closing_text)
        ]
        for index, formula in enumerate(formulas):
            inline_formulas = list(
                takewhile(lambda later: not later.is_display, formulas[index + 1 : index + 1 + MAX_LOOKAHEAD_FORMULAS])
            )
            following_texts = texts[index + 1 : index + 2 + len(inline_formulas)]
            self.symbol_table.process_prose(texts[index], formula.section)
            self.descriptions.process_prose(texts[index])
            self.preceding_text = (self.preceding_text + texts[index])[-600:]
            self.record_descriptions(formula, following_texts)
            conditions = self.record_trailing_conditions(inline_formulas, following_texts)
            markers = (*map(_get_placeholder, inline_formulas), "")
            try:
                self.process_formula(formula, "".join(map(str.__add__, following_texts, markers)), conditions)
            except WorkerCrashError as error:
                origin = get_origin(formula, next(sign for clause in formula.clauses for sign in clause.signs))
                raise WorkerCrashError(f"{formula.source.file}, {origin}: {error}") from None
            on_formula_done()
            self.preceding_text = "" if formula.is_display else self.preceding_text + _get_placeholder(formula)
            if formula.is_display:
                self.symbol_table.advance_past_display()
        return self.obligation_builder.steps

    def record_descriptions(self, formula: Formula, following_texts: Sequence[str]) -> None:
        """Record the attributes that the notation of `formula` and the prose in `following_texts` give its symbols.

        In "$X$ and $Y$ are independent", the prose after the list applies to each symbol in it.
        """
        after = next((text for text in following_texts if not keywords.LIST_SEPARATOR.fullmatch(text)), "")
        for clause in formula.clauses:
            for side in clause.sides:
                self.symbol_table.attribute_collector.infer_from_notation(side)
            if not formula.is_display:
                self.descriptions.record_description(
                    clause.sides[0], self.preceding_text, after, get_origin(formula, clause.sides[0])
                )

    def record_trailing_conditions(
        self, inline_formulas: Sequence[Formula], following_texts: Sequence[str]
    ) -> list[Clause]:
        """Record and return the conditions in `inline_formulas` that qualify the current one: "..., where $x > 0$".

        `following_texts` holds the prose before and after each of `inline_formulas`.
        """
        prose, conditions = "", []
        for formula, before, after in zip(inline_formulas, following_texts, following_texts[1:], strict=False):
            prose += before
            if analysis.SENTENCE_END.search(prose.strip()) or len(prose) > 150:
                break
            is_qualifier = analysis.introduces_condition(prose)
            for clause in formula.clauses:
                if is_qualifier and roles.is_condition(clause) and not keywords.NON_ASSERTION_AFTER.match(after):
                    conditions.append(clause)
                    self.record_clause(formula, clause)
                for side in clause.sides:
                    self.symbol_table.attribute_collector.infer_from_notation(side)
        return conditions

    def process_formula(self, formula: Formula, following_text: str, conditions: Sequence[Clause]) -> None:
        """Check each clause of `formula` that is a step, and record the others in the symbol table.

        `following_text` is the prose after the formula, and `conditions` are the trailing conditions in that prose.
        """
        for clause in formula.clauses:
            if (
                clause.is_secondary
                and keywords.UNIVERSAL.search(clause.preceding_text)
                and clause.sides[0].kind == "name"
            ):
                self.symbol_table.invalidate_statements(clause.sides[0].text)
        side_conditions = list(filter(roles.is_side_condition, formula.clauses))
        if any(clause.signs and not roles.is_condition(clause) for clause in formula.clauses):
            for clause in side_conditions:
                self.record_clause(formula, clause)
        ranges = [
            c.sides[0] for c in (*side_conditions, *conditions) if c.signs[0].text in ("lt", "le", "gt", "ge", "ne")
        ]
        # In "suppose $x > 0$, $y > x$", the second is a premise too.
        preceding_text = (
            self.preceding_text if formula.is_display else re.sub(r"(?<=\$=)\s*,\s*$", " and ", self.preceding_text)
        )
        is_hedged = not formula.is_display and (
            keywords.NON_ASSERTION_BEFORE.search(preceding_text) or keywords.NON_ASSERTION_AFTER.match(following_text)
        )
        for clause, next_clause in zip_longest(formula.clauses, formula.clauses[1:]):
            for label in (part for side in clause.sides for part in side.walk() if part.kind == "label"):
                self.record_label(label, get_origin(formula, label))
            if not clause.signs:
                if formula.is_display and not clause.is_secondary and clause.sides[0].kind not in ("name", "nothing"):
                    self.obligation_builder.history.add_chain(Chain([clause.sides[0]]))
                continue
            if clause in side_conditions or (not formula.is_display and _is_inline_condition(clause, preceding_text)):
                self.record_clause(formula, clause, is_stated=not is_hedged)
                if (
                    not formula.is_display
                    and keywords.CASE_START.search(preceding_text)
                    and keywords.CASE_END.match(following_text)
                ):
                    self.symbol_table.close_case()
            else:
                flags = (
                    analysis.detect_prose_flags(f"{preceding_text} {clause.preceding_text}", following_text)
                    | self.symbol_table.section_flags
                )
                self.symbol_table.last_step_position = self.symbol_table.position
                self.obligation_builder.check_clause(
                    formula, clause, frozenset(flags | self.compute_extra_flags(clause, next_clause, flags))
                )
                preceding_text = _get_next_row_text(preceding_text, flags, clause, formula)
            if clause.sides[0].kind == "apply":
                is_universal = keywords.UNIVERSAL.search(following_text[:30])
                is_particular = (
                    ProseFlag.EXISTENTIAL in analysis.detect_prose_flags(self.preceding_text) and not is_universal
                )
                self.symbol_table.restrict_definition(clause.sides[0], clause.sides[:1] if is_particular else ranges)

    def compute_extra_flags(
        self, clause: Clause, next_clause: Clause | None, existing_flags: set[ProseFlag]
    ) -> set[ProseFlag]:
        """Return the flags for `clause`, beyond `existing_flags`, from its remarks, `next_clause` and the prose."""
        flags = (
            analysis.detect_quantifier_flags(" ".join(clause.annotations))
            | analysis.detect_prose_flags(self.preceding_text) & FORMULA_WIDE_FLAGS
        )
        if next_clause and next_clause.arrow in ("iff", "impliedby"):
            flags |= {ProseFlag.INEXACT, ProseFlag.JUSTIFIED_IN_PROSE}
        is_interrupted = len(self.preceding_text.split()) > 2 and not existing_flags & {
            ProseFlag.CONSEQUENCE,
            ProseFlag.COMPUTATION,
        }
        if clause.sides[0] == NOTHING and is_interrupted:
            flags.add(ProseFlag.POSSIBLY_NEGATED)  # After "The middle term is", it may continue another chain.
        return flags

    def record_label(self, label: Node, origin: Origin) -> None:
        """Record an annotation `label`, such as an underbrace, as a definition at `origin` if it can be one."""
        body, head = label.args
        if roles.can_define(head, body) and " " not in get_head(head).text:
            self.symbol_table.add_definition(head, body, origin)

    def record_clause(self, formula: Formula, clause: Clause, is_stated: bool = True) -> None:
        """Record a `clause` of `formula` that is not a step: a value, a definition or a condition.

        Unless `is_stated`, the clause is hypothetical and is recorded as void.
        """
        if any(side.has_kind("unreadable") for side in clause.sides):
            return
        origin = get_origin(formula, clause.signs[0])
        for index, sign in enumerate(clause.signs):
            left, right = clause.sides[index : index + 2]
            if not is_stated:
                self.symbol_table.add_facts(make_relation(left, sign.text, right), origin, FactStatus.INVALIDATED)
            elif sign.text in EQUALITIES and roles.can_define(left, clause.sides[-1]):
                self.symbol_table.remove_function(left)
                self.symbol_table.add_definition(left, clause.sides[-1] if is_reference(right) else right, origin)
            else:
                self.symbol_table.add_relation(left, sign.text, right, origin, FactStatus.STATED)


def _get_placeholder(inline_formula: Formula) -> str:
    """Return the token that represents `inline_formula` in the prose."""
    if any(clause.signs for clause in inline_formula.clauses):
        return " $= "
    return " $* " if any(roles.is_scaled_parameter(clause.sides[0]) for clause in inline_formula.clauses) else " $ "


def _is_inline_condition(clause: Clause, preceding_text: str) -> bool:
    """Return whether the inline `clause` is too simple to be a step.

    The answer after "solving for" in `preceding_text` is a step.
    """
    if clause.arrow or not roles.is_condition(clause):
        return False
    return not (
        re.search(r"(?i)solving for \s*\$ [^.$]*$", preceding_text) and clause.sides[-1].has_kind("div", "sqrt")
    )


def _get_next_row_text(preceding_text: str, flags: set[ProseFlag], clause: Clause, formula: Formula) -> str:
    """Return the part of `preceding_text` that still applies to the row of `formula` after `clause`, given its `flags`.

    The rows after "suppose" are all premises; those after "we need" are derived.
    """
    if ProseFlag.CONSEQUENCE in flags and ProseFlag.JUSTIFIED_IN_PROSE not in flags:
        return " solving " if ProseFlag.SOLVING in flags and formula.is_display else " so "
    return (
        preceding_text
        if ProseFlag.PREMISE in flags and not clause.arrow and not keywords.DERIVATION_START.search(preceding_text)
        else ""
    )
