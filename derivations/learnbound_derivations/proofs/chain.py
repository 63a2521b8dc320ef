"""Chains of checked steps, and their conclusions."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Literal

import sympy as sp

from learnbound_derivations.errors import InputError
from learnbound_derivations.expressions.notation import op
from learnbound_derivations.expressions.sympy_conversion import export_to_sympy
from learnbound_derivations.expressions.terms import (
    RELATIONS,
    STATEMENTS,
    Operand,
    Prose,
    Symbol,
    Term,
    get_kind,
    is_op,
)
from learnbound_derivations.kernel.context import Context
from learnbound_derivations.kernel.theorems import Citation, Theorem
from learnbound_derivations.printing import join_prose

# The relation between the ends of a chain, keyed by its relations other than "=" and "<=>". No other set is valid.
COMBINED_RELATIONS = {
    frozenset(kinds.split()): kinds.split()[-1] for kinds in ("le", "lt", "le lt", "ge", "gt", "ge gt", "implies")
}


class StepError(InputError):
    """A step that the kernel could not prove."""


@dataclass(frozen=True)
class Step:
    """One checked relation `left relation right`, with the `theorems` and the `conditions` that its proof needs."""

    left: Term
    relation: str
    right: Term
    reason_prose: Prose
    theorems: tuple[Theorem, ...]
    conditions: tuple[Term, ...]

    @property
    def statement(self) -> Term:
        """Return the step as one term, `left relation right`."""
        return op(self.relation, self.left, self.right)

    @property
    def reason(self) -> str:
        """Return the justification of the step as plain text."""
        return join_prose(map(str, self.reason_prose))

    @property
    def verdict(self) -> Literal["proved", "cited"]:
        """Return "cited" if the step depends on a citation, directly or through a lemma, and otherwise "proved"."""
        return "cited" if any(theorem.cites for theorem in self.theorems) else "proved"


class Chain:
    """The read-only part of a `Derivation`: its steps from `start`, and the chains printed before and after it."""

    start: Term
    title: str
    about: Prose
    context: Context
    own_steps: tuple[Step, ...] = ()
    preceding_theorems: tuple[Theorem, ...] = ()
    following_chains: tuple[Chain, ...] = ()

    @property
    def end(self) -> Term:
        """Return the right side of this chain's last step, or `start` if there are no steps."""
        return self.own_steps[-1].right if self.own_steps else self.start

    @property
    def conclusion(self) -> Term:
        """Return the relation between `start` and `end` that the steps prove."""
        return op(self._combine_relations(), self.start, self.end)

    @property
    def conditions(self) -> tuple[Term, ...]:
        """Return the conditions, beyond the assumptions, under which every step of this chain is defined."""
        return tuple(dict.fromkeys(condition for step in self.own_steps for condition in step.conditions))

    @cached_property
    def theorem(self) -> Theorem:
        """Return the conclusion as a theorem, with the assumptions and conditions as its premises."""
        premises = (*map(self.context.unfold_definitions, self.context.assumptions), *self.conditions)
        cites = dict.fromkeys(
            citation for step in self.own_steps for lemma in step.theorems for citation in lemma.cites
        )
        return Theorem(
            self.context.unfold_definitions(self.conclusion), premises, self.title or "the above", tuple(cites), (self,)
        )

    def at(self, values: Mapping[Symbol, Operand]) -> Theorem:
        """Return this chain's theorem with `values` substituted for its symbols."""
        return self.theorem.at(values)

    @property
    def parts(self) -> tuple[Chain, ...]:
        """Return this chain, the proofs of its lemmas and its attached chains, once each and in printing order."""
        theorems = (*self.preceding_theorems, *(theorem for step in self.own_steps for theorem in step.theorems))
        chains = (proof for theorem in theorems for proof in theorem.proofs if isinstance(proof, Chain))
        preceding_parts = (part for chain in chains for part in chain.parts)
        parts = (*preceding_parts, self, *(part for other in self.following_chains for part in other.parts))
        return tuple({(part.start, part.own_steps): part for part in parts}.values())

    @property
    def steps(self) -> list[Step]:
        """Return the steps of this chain and of all chains printed with it, in printing order."""
        return [step for part in self.parts for step in part.own_steps]

    @property
    def citations(self) -> list[Citation]:
        """Return the distinct citations that this chain and the chains printed with it depend on."""
        return list(dict.fromkeys(citation for part in self.parts for citation in part.theorem.cites))

    @property
    def cites(self) -> list[str]:
        """Return the names of the theorems that are cited without proof."""
        return list(dict.fromkeys(citation.name for citation in self.citations))

    @property
    def shown(self) -> Term:
        """Return the final statement: `end` for a chain of statements, and otherwise `conclusion`."""
        return self.end if is_op(self.start, *STATEMENTS) else self.conclusion

    @property
    def result(self) -> Any:
        """Return the final statement, `shown`, in SymPy with definitions unfolded."""
        statement = self.context.unfold_definitions(self.shown)
        if is_op(statement, *RELATIONS):  # By default, SymPy would evaluate an evident relation to True.
            return sp.Rel(*map(export_to_sympy, statement.args), get_kind(statement), evaluate=False)
        return export_to_sympy(statement)

    def _combine_relations(self, *next_relations: str) -> str:
        """Return the kind of relation between the ends of the chain, after further steps with `next_relations`.

        Raise `StepError` if the relations do not combine, as with "le" and "ge".
        """
        identity = "iff" if is_op(self.start, *STATEMENTS) else "eq"
        kinds = frozenset((*(step.relation for step in self.own_steps), *next_relations)) - {identity}
        if kinds and kinds not in COMBINED_RELATIONS:
            raise StepError(
                f"step {len(self.own_steps) + 1}: the relations {' and '.join(sorted(kinds))} cannot be chained"
            )
        return COMBINED_RELATIONS.get(kinds, identity)
