"""Cites a step that instantiates a general statement of the document: a particular h for all h, or N - 1 for N."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import islice

from learnbound_derivations.checker.goals.goal import Goal, UnfoldDepth
from learnbound_derivations.checker.model.obligation import Fact, Obligation
from learnbound_derivations.checker.model.results import CheckResult, Verdict
from learnbound_derivations.checker.model.roles import get_base_names
from learnbound_derivations.checker.semantics.display import format_tree
from learnbound_derivations.checker.semantics.unfolding import get_bound_variables
from learnbound_derivations.parser.names import strip_fonts
from learnbound_derivations.parser.syntax import Node, join_operands, make_node, make_number, make_relation

MAX_INSTANCES = 4
MAX_STATEMENT_SIZE = 60
REPLACEMENT_PATTERNS = {
    "h": "[hg](hat|\\*)?",
    "f": "f(hat|\\*)?",
    "theta": "theta.*",
    "w": "w.*",
}  # The symbols that may be substituted for each variable

Substitution = dict[Node, Node]


def cite_instance(interpretations: Sequence[Obligation]) -> CheckResult | None:
    """Return a cited result if the first of `interpretations` follows from instances of an earlier fact, or None.

    The verdict is not "proved", because the domain of the earlier fact is assumed.
    """
    obligation = interpretations[0]
    if obligation.sign in ("ne", "approx") or obligation.is_premise:
        return None
    target_calls = _collect_calls(obligation.statement)
    optima = list(_derive_optimality_facts(obligation))
    for fact in (*optima, *reversed(obligation.facts)):
        if not _can_instantiate(fact, target_calls) or fact.statement == obligation.exact_statement:
            continue
        fixed_names = frozenset() if fact in optima else obligation.attributes.specific
        candidates = (
            substitution
            for substitution in _generate_substitutions(fact.statement, target_calls)
            if get_base_names(*substitution).isdisjoint(fixed_names)
        )
        substitutions = list(islice(candidates, MAX_INSTANCES))
        premise = (
            join_operands("and", [fact.statement.replace_subtrees(substitution) for substitution in substitutions])
            if substitutions
            else None
        )
        if premise and target_calls & _collect_calls(premise) >= _collect_calls(obligation.left) ^ _collect_calls(
            obligation.right
        ):
            goal = Goal(obligation.with_scoped_context, UnfoldDepth.NONE, premise)
            if proof := goal.find_proof() if goal.is_supported or not goal.points else None:
                pairs = (pair for substitution in substitutions for pair in substitution.items())
                description = ", ".join(
                    f"{format_tree(new, obligation)} for {format_tree(old, obligation)}" for old, new in pairs
                )
                return (
                    replace(proof, verdict=Verdict.CITED, reason=f"{fact.origin}, with {description}")
                    if description
                    else None
                )
    return None


def _can_instantiate(fact: Fact, target_calls: set[Node]) -> bool:
    """Return whether `fact` is a small deterministic relation that shares a function with `target_calls`."""
    statement = fact.statement
    shared_functions = {call.args[0] for call in _collect_calls(statement)} & {call.args[0] for call in target_calls}
    is_relation = statement.kind == "chain" and statement.args[1].text != "ne"
    is_deterministic = not statement.has_kind(
        "probability", "expectation"
    )  # For a fixed h, these say nothing of a learned one.
    return is_relation and is_deterministic and bool(shared_functions) and statement.size <= MAX_STATEMENT_SIZE


def _derive_optimality_facts(obligation: Obligation) -> Iterator[Fact]:
    """Yield L(g) <= L(h) for each definition g = argmin_h L(h) in `obligation`, and the reverse for argmax."""
    for definition in obligation.definitions:
        body = definition.body
        if (
            body.kind == "extreme"
            and body.text in ("argmin", "argmax")
            and len(variables := get_bound_variables(body)) == 1
        ):
            loss = body.args[2]
            sign = "le" if body.text == "argmin" else "ge"
            yield Fact(
                make_relation(loss.replace_subtrees({variables[0]: definition.head}), sign, loss), definition.origin
            )


def _generate_substitutions(statement: Node, target_calls: set[Node]) -> Iterator[Substitution]:
    """Yield each substitution of variables that turns a call in `statement` into one of `target_calls`."""
    bound = {variable for part in statement.walk() for variable in get_bound_variables(part)}
    seen = []
    for general_call in sorted(_collect_calls(statement), key=repr):
        for call in sorted(target_calls, key=repr):
            values = dict(zip(general_call.args, call.args, strict=False))
            changed = {old: new for old, new in values.items() if old != new}
            is_compatible = general_call.args[0] not in changed and all(
                _can_substitute(*pair) for pair in changed.items()
            )
            is_free = not bound & {symbol for pair in changed.items() for part in pair for symbol in part.names}
            if is_compatible and is_free and general_call.replace_subtrees(changed) == call and changed not in seen:
                seen.append(changed)
                yield changed


def _can_substitute(variable: Node, value: Node) -> bool:
    """Return whether `value` is a symbol of the same kind as `variable`, or is that size minus 1, as in induction."""
    if variable.text in REPLACEMENT_PATTERNS:
        return value.kind == "name" and bool(re.fullmatch(REPLACEMENT_PATTERNS[variable.text], strip_fonts(value.stem)))
    return (
        variable.text in tuple("Nnmkd")
        and value.kind == "add"
        and value.args == (variable, make_node("neg", make_number(1)))
    )


def _collect_calls(expression: Node) -> set[Node]:
    return {part for part in expression.walk() if part.kind == "call"}
