"""Derivations: chains in which every step is checked as it is added."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from copy import copy
from dataclasses import replace
from typing import Any, TypeAlias

from learnbound_derivations.errors import InputError
from learnbound_derivations.expressions.notation import op
from learnbound_derivations.expressions.terms import RELATIONS, Function, Prose, Symbol, Term, is_op
from learnbound_derivations.kernel.context import Context, Definition
from learnbound_derivations.kernel.prover import can_hold, compute_residue, prove
from learnbound_derivations.kernel.theorems import Theorem
from learnbound_derivations.printing import build_latex_document as build_standalone_document
from learnbound_derivations.proofs import rendering
from learnbound_derivations.proofs.chain import Chain, Step, StepError
from learnbound_derivations.proofs.coercion import FormulaReader, TermLike, convert_to_prose
from learnbound_derivations.proofs.dependence import DependenceCheck, reject_constant_binders

Justification: TypeAlias = "str | Term | Theorem | Derivation"
Reason: TypeAlias = "Justification | tuple[Justification, ...]"


class Derivation(Chain):
    """A chain from `start`: of expressions (`eq`, `le`, `lt`, `ge`, `gt`) or of statements (`iff`, `implies`).

    Each method returns a longer derivation or raises StepError. `by` gives the reason: text, which is only
    printed, and theorems or earlier derivations, which the proof may use. Mathematics may be a term, SymPy,
    LaTeX or plain text; in text, a name is a real symbol unless it is among `symbols`.
    """

    def __init__(
        self,
        start: TermLike,
        title: str = "",
        *,
        about: str | Prose = (),
        given: str | Iterable[TermLike] = (),
        let: Mapping[Any, TermLike] | None = None,
        symbols: Iterable[Symbol | Function] = (),
    ) -> None:
        """Start a chain at `start`, with assumptions `given`, definitions `let` and the introduction `about`."""
        self.reader = FormulaReader(tuple(symbols))
        definitions = (
            Definition(self.reader.read_definition_name(name), self.reader.read_term(body))
            for name, body in (let or {}).items()
        )
        self.context = Context(definitions=tuple(definitions))
        self.start, self.title = self.reader.read_term(start), title
        self.about = convert_to_prose(about)
        self.context = Context(self.reader.read_statements(given), self.context.definitions)
        self._check_assumptions()

    def eq(self, right: TermLike, by: Reason = "algebra") -> Derivation:
        """Return this derivation extended by the step `end = right`, justified by `by`."""
        return self.add_step("eq", right, by)

    def le(self, right: TermLike, by: Reason = "algebra") -> Derivation:
        """Return this derivation extended by the step `end <= right`, justified by `by`."""
        return self.add_step("le", right, by)

    def lt(self, right: TermLike, by: Reason = "algebra") -> Derivation:
        """Return this derivation extended by the step `end < right`, justified by `by`."""
        return self.add_step("lt", right, by)

    def ge(self, right: TermLike, by: Reason = "algebra") -> Derivation:
        """Return this derivation extended by the step `end >= right`, justified by `by`."""
        return self.add_step("ge", right, by)

    def gt(self, right: TermLike, by: Reason = "algebra") -> Derivation:
        """Return this derivation extended by the step `end > right`, justified by `by`."""
        return self.add_step("gt", right, by)

    def iff(self, statement: TermLike, by: Reason = "algebra") -> Derivation:
        """Return this derivation extended by the step `end <=> statement`, justified by `by`."""
        return self.add_step("iff", statement, by)

    def implies(self, statement: TermLike, by: Reason = "algebra") -> Derivation:
        """Return this derivation extended by the step `end => statement`, justified by `by`."""
        return self.add_step("implies", statement, by)

    def add_step(self, relation: str, right: TermLike, by: Reason) -> Derivation:
        """Return this derivation extended by the step `end relation right`, justified by `by`.

        `relation` is a term kind such as "le". Raise `StepError` unless the kernel proves the step.
        """
        justifications = by if isinstance(by, tuple) else (by,)
        theorems = tuple(item.theorem for item in justifications if isinstance(item, Theorem | Derivation))
        reason_prose = tuple(item for item in justifications if isinstance(item, str | Term))
        claim = op(relation, self.end, self.reader.read_term(right))
        self._combine_relations(relation)
        statements = (self.start, *(step.right for step in self.own_steps), claim.args[1])
        dependence = DependenceCheck(self.context, statements, self.reader.declared_names)
        try:
            lemmas = [theorem.unfold_definitions(self.context).lemma for theorem in theorems]
            self.reader.call_kernel(dependence.check_terms, [claim, *(lemma.statement for lemma in lemmas)])
        except InputError as error:
            raise StepError(f"step {len(self.own_steps) + 1} is not proved: {claim}; {error}") from None
        proof = self.reader.call_kernel(prove, claim, self.context, lemmas)
        if proof is None:
            raise self._build_step_error(claim)
        conditions = (*self.conditions, *proof.conditions)
        if conditions and not self.reader.call_kernel(can_hold, conditions, self.context):
            raise StepError(
                f"step {len(self.own_steps) + 1} is not proved: it is defined nowhere that the earlier ones are"
            )
        reason_prose = reason_prose or (", ".join(dict.fromkeys(theorem.name for theorem in theorems)),)
        step = Step(self.end, relation, claim.args[1], reason_prose, theorems, proof.conditions)
        extended = self._copy_with()
        extended.own_steps = (*self.own_steps, step)
        return extended

    def assume(self, *statements: TermLike) -> Derivation:
        """Return a copy of this derivation with `statements` added to its assumptions."""
        assumptions = (*self.context.assumptions, *map(self.reader.read_term, statements))
        extended = self._copy_with(context=Context(assumptions, self.context.definitions))
        extended._check_assumptions()
        return extended

    def define(self, name: Term, body: Term) -> Derivation:
        """Return a copy of this derivation in which `name`, which must be unused so far, is defined as `body`."""
        definition = Definition(name, body)
        definition_terms = (part for existing in self.context.definitions for part in (existing.name, existing.body))
        used_terms = (
            self.start,
            *(step.right for step in self.own_steps),
            *self.context.assumptions,
            *definition_terms,
        )
        if any(definition.defines_term(part) for term in used_terms for part in term.walk()):
            raise InputError(f"cannot define {name}: the derivation already uses that name")
        return self._copy_with(context=Context(self.context.assumptions, (*self.context.definitions, definition)))

    def prepend_derivations(self, *others: Derivation | Theorem) -> Derivation:
        """Return a copy that prints `others` before this chain. Lemmas that a step uses are printed in any case."""
        return self._copy_with(preceding_theorems=(*self.preceding_theorems, *(other.theorem for other in others)))

    def append_derivations(self, *others: Derivation) -> Derivation:
        """Return a copy that prints `others` after this chain."""
        return self._copy_with(following_chains=(*self.following_chains, *others))

    def text(self) -> str:
        """Return the derivation as plain text."""
        return rendering.TextRenderer().render_document(self)

    def markdown(self) -> str:
        """Return the derivation as Markdown, with each chain in a `$$` block."""
        return rendering.MarkdownRenderer().render_document(self)

    def latex(self, standalone: bool = False) -> str:
        """Return the derivation as a LaTeX fragment or, if `standalone`, as a complete document."""
        body = rendering.LatexRenderer().render_document(self)
        return build_standalone_document(body) if standalone else body

    __repr__ = text
    _repr_markdown_ = markdown

    def _copy_with(self, **changes: object) -> Derivation:
        """Return a shallow copy with the attributes in `changes` replaced, and without the cached `theorem`."""
        duplicate = copy(self)
        vars(duplicate).pop("theorem", None)
        vars(duplicate).update(changes)
        return duplicate

    def _check_assumptions(self) -> None:
        """Raise `InputError` if a binder in the assumptions, or in a step under them, hides a dependence."""
        if assumptions := self.context.assumptions:
            reject_constant_binders(map(self.context.unfold_definitions, assumptions))
            dependence = DependenceCheck(self.context, constants=self.reader.declared_names)
            self.reader.call_kernel(
                dependence.check_terms, [*assumptions, *(step.statement for step in self.own_steps)]
            )

    def _build_step_error(self, claim: Term) -> StepError:
        """Return the error for the unproved `claim`, with its residue or the reason that the kernel stopped."""
        left, right = claim.args
        if is_op(left, *RELATIONS) and is_op(right, *RELATIONS):
            remainder = self.reader.call_kernel(
                compute_residue, *right.args, replace(self.context, assumptions=(*self.context.assumptions, left))
            )
        else:
            remainder = self.reader.call_kernel(compute_residue, left, right, self.context)
        step_label = f"step {len(self.own_steps) + 1}"
        if self.title:
            step_label += f" of {self.title!r}"
        cause = f"the kernel cannot process it: {remainder}" if isinstance(remainder, str) else f"residue: {remainder}"
        return StepError(f"{step_label} is not proved: {claim}; {cause}")
