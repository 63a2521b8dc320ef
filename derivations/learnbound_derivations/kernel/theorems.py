"""Theorems, and the rules that make new ones from old."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from typing import Protocol

from learnbound_derivations.expressions.domains import INTEGER, REAL
from learnbound_derivations.expressions.errors import TermError
from learnbound_derivations.expressions.notation import derivative, expectation, forall, membership, summation
from learnbound_derivations.expressions.terms import (
    Call,
    Operand,
    Prose,
    Symbol,
    Term,
    as_term,
    get_bound_symbols,
    is_op,
)
from learnbound_derivations.kernel.context import Context, Definition
from learnbound_derivations.kernel.prover import Lemma, prove


class TheoremSource(Protocol):
    """A theorem, or a derivation of one."""

    @property
    def theorem(self) -> Theorem: ...


@dataclass(frozen=True)
class Citation:
    """A statement that is taken on trust wherever `premises` hold, as its author wrote it. `meaning` explains it."""

    name: str
    meaning: Prose
    statement: Term
    premises: tuple[Term, ...]


@dataclass(frozen=True)
class Theorem:
    """For all values of its free symbols, the statement holds if the premises do."""

    statement: Term
    premises: tuple[Term, ...]
    name: str
    cites: tuple[Citation, ...] = ()
    proofs: tuple[TheoremSource, ...] = ()  # Its derivations, to print before any step that uses it
    instantiated: frozenset[Symbol] = frozenset()  # The symbols that `at` has replaced

    @property
    def theorem(self) -> Theorem:
        return self

    @property
    def lemma(self) -> Lemma:
        return Lemma(self.statement, self.premises)

    def at(self, values: Mapping[Symbol, Operand]) -> Theorem:
        """Return the theorem with `values` substituted, and the premises that they lie in their symbols' domains."""
        if not all(isinstance(symbol, Symbol) for symbol in values):
            raise TermError(f"each key of values must be a learnbound Symbol, not {list(values)!r}")
        in_domain = [
            condition for symbol, value in values.items() for condition in membership(as_term(value), symbol.domain)
        ]
        premises = (*in_domain, *(premise.substitute(values) for premise in self.premises))
        instantiated = self.instantiated.union(symbol for symbol, value in values.items() if value != symbol)
        return replace(self, statement=self.statement.substitute(values), premises=premises, instantiated=instantiated)

    def of(self, call: Call, body: Operand) -> Theorem:
        """Return the theorem for a particular function: `body` replaces `call`, whatever its arguments."""
        if not isinstance(call, Call):
            raise TermError(f"expected a call such as f(x), not {call!r}")
        definition = Definition(call, as_term(body))
        is_partial = any(parameter.domain != REAL for parameter in definition.parameters)
        if self.cites or is_partial:
            raise TermError(f"{self.name} does not hold for every function substituted for {call}")
        return self._unfold_function(definition)

    def unfold_definitions(self, context: Context) -> Theorem:
        """Return the theorem with the names that `context` defines unfolded, none of them captured by a binder.

        A function in a citation is the one that `context` defines. In a proved theorem it is arbitrary.
        """
        symbols = frozenset().union(*(term.free_symbols for term in (self.statement, *self.premises)))
        values = {
            symbol: context.unfold_definitions(symbol)
            for symbol in symbols
            if context.unfold_definitions(symbol) != symbol
        }
        captured = (symbol for symbol, value in values.items() if self._is_captured(symbol, value))
        if self.cites and (symbol := min(captured, key=str, default=None)) is not None:
            raise TermError(
                f"{self.name} treats {symbol} as a constant, so it does not apply to {symbol} = {values[symbol]}"
            )
        theorem = self
        for definition in context.definitions:
            if isinstance(definition.name, Call) and self._uses_definition(definition):
                body = context.unfold_definitions(definition.name, bound_variables=definition.parameters)
                if self.cites and not self.proofs:
                    theorem = theorem._unfold_function(Definition(definition.name, body), self.instantiated)
                else:
                    theorem = theorem.of(definition.name, body)
        return theorem.at(values)

    def summed(self, index: Symbol, low: Operand, high: Operand) -> Theorem:
        """Return this equation or inequality with both sides summed over `index` from `low` to `high`."""
        if index.domain != INTEGER:
            raise TermError(f"the index {index} must range over all integers")
        sides = (summation(side, index, low, high) for side in self._get_sides())
        return self._quantify_premises(self.statement.with_args(*sides), index, low, high)

    def averaged(self, over: Symbol) -> Theorem:
        """Return this equation or inequality between the expectations of its sides over the random variable `over`."""
        return self._quantify_premises(
            self.statement.with_args(*(expectation(side, over) for side in self._get_sides())), over
        )

    @property
    def _subterms(self) -> list[Term]:
        return [part for term in (self.statement, *self.premises) for part in term.walk()]

    @property
    def _bound_symbols(self) -> set[Symbol]:
        return {symbol for part in self._subterms for symbol in get_bound_symbols(part)}

    def _is_captured(self, symbol: Symbol, value: Term) -> bool:
        """Return whether `symbol` stands under a binder of a variable that `value` mentions."""
        binders = (part for part in self._subterms if not value.free_symbols.isdisjoint(get_bound_symbols(part)))
        return any(symbol in binder.args[0].free_symbols for binder in binders)

    def _uses_definition(self, definition: Definition) -> bool:
        """Return whether the name that `definition` defines occurs in the statement or a premise."""
        return any(map(definition.defines_term, self._subterms))

    def _unfold_function(self, definition: Definition, fixed: frozenset[Symbol] = frozenset()) -> Theorem:
        """Return the theorem with `definition` unfolded, and the premise that its values lie in the function's domain.

        Beside its parameters, the function must depend on no symbol that the theorem binds, and on none in `fixed`.
        """
        call, body = definition.name, definition.body
        assert isinstance(call, Call)
        if forbidden_symbols := body.free_symbols.difference(definition.parameters) & {*self._bound_symbols, *fixed}:
            symbol = min(forbidden_symbols, key=str)
            raise TermError(
                f"{self.name} does not hold for {call} = {body}, which depends on {symbol}; "
                f"make {symbol} an argument of {call.function.name}"
            )
        in_domain = membership(body, call.function.domain)
        for parameter in sorted(body.free_symbols.intersection(definition.parameters), key=str):
            in_domain = [forall(condition, parameter) for condition in in_domain]
        context = Context(definitions=(definition,))
        premises = (*in_domain, *map(context.unfold_definitions, self.premises))
        return replace(self, statement=context.unfold_definitions(self.statement), premises=premises)

    def _get_sides(self) -> tuple[Term, ...]:
        """Return the two sides of the statement. Raise `TermError` unless its relation is =, <= or >=."""
        if not is_op(self.statement, "eq", "le", "ge"):
            raise TermError(f"{self.name} is not an equation or an inequality with <= or >=")
        return self.statement.args

    def _quantify_premises(self, statement: Term, variable: Symbol, *limits: Operand) -> Theorem:
        """Return the theorem with `statement`, and its premises required for every `variable` within `limits`."""
        premises = (forall(p, variable, *limits) if variable in p.free_symbols else p for p in self.premises)
        return replace(self, statement=statement, premises=tuple(premises))


def instance(assumption: Term, value: Operand, name: str) -> Theorem:
    """Return the theorem, called `name`, that the "for all" `assumption` holds at `value`."""
    if not is_op(assumption, "forall") or len(assumption.args) > 2:
        raise TermError(f"{assumption} is not a forall statement without limits")
    (variable,) = get_bound_symbols(assumption)
    premises = (assumption, *membership(as_term(value), variable.domain))
    return Theorem(assumption.args[0].substitute({variable: value}), premises, name)


def induction(hypothesis: Term, n: Symbol, base: Iterable[TheoremSource], step: Iterable[TheoremSource]) -> Theorem:
    """Return the theorem that `hypothesis` holds for every `n`, or raise `TermError` if a case is not proved.

    `base` must prove it at the least `n`, and `step` must prove it at n + 1 from the hypothesis at `n`.
    """
    if not (isinstance(hypothesis, Term) and isinstance(n, Symbol)):
        raise TermError(f"induction takes a term and a Symbol of learnbound.maths, not {hypothesis!r} and {n!r}")
    if not n.domain.whole or n.domain.low is None or n.domain.high is not None or n.domain.strict:
        raise TermError(f"induction needs {n} to be an integer with a minimum and no maximum")
    base, step = tuple(base), tuple(step)
    _require_proof(hypothesis.substitute({n: n.domain.low}), (), base, "the base case")
    _require_proof(hypothesis.substitute({n: n + 1}), (hypothesis,), step, "the inductive step")
    is_general = is_op(hypothesis, "forall") and len(hypothesis.args) == 2
    return _create_theorem(hypothesis.args[0] if is_general else hypothesis, f"induction on {n}", (*base, *step))


def above_tangent(function: Term, x: Symbol, at: Operand, curvature: TheoremSource) -> Theorem:
    """Return the theorem that `function` of `x` lies above its tangent at `at`, by Taylor's theorem.

    `curvature` must prove that the second derivative is >= 0 everywhere.
    """
    if x.domain != REAL:
        raise TermError(f"{x} must range over all real numbers")
    _require_proof(forall(derivative(derivative(function, x), x) >= 0, x), (), (curvature,), "convexity")
    tangent = function.substitute({x: at}) + derivative(function, x, at) * (x - at)
    return _create_theorem(function >= tangent, "Taylor's theorem", (curvature,))


def _require_proof(
    claim: Term, assumptions: tuple[Term, ...], proofs: tuple[TheoremSource, ...], description: str
) -> None:
    """Raise `TermError` about `description` unless `assumptions` and `proofs` prove `claim` with no conditions."""
    proof = prove(claim, Context(assumptions), [proof.theorem.lemma for proof in proofs])
    if proof is None or proof.conditions:
        raise TermError(f"{description} is not shown: {claim}")


def _create_theorem(statement: Term, name: str, proofs: tuple[TheoremSource, ...]) -> Theorem:
    """Return the theorem `statement`, without premises, which inherits the citations and derivations of `proofs`."""
    citations = dict.fromkeys(citation for proof in proofs for citation in proof.theorem.cites)
    derivations = tuple(derivation for proof in proofs for derivation in proof.theorem.proofs)
    instantiated = frozenset().union(*(proof.theorem.instantiated for proof in proofs))
    return Theorem(statement, (), name, tuple(citations), derivations, instantiated)
