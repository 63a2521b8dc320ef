"""Mutations: single edits to one subexpression, each of which undoes a common mistake."""

import re
from collections.abc import Callable, Iterable, Iterator

from learnbound_derivations.checker.goals.goal import Goal
from learnbound_derivations.checker.model.obligation import Obligation
from learnbound_derivations.checker.model.roles import is_constant_expression, is_moment
from learnbound_derivations.checker.prose.flags import ProseFlag
from learnbound_derivations.checker.semantics.dependence import NOISE_NAME
from learnbound_derivations.checker.semantics.polarity import strip_negation
from learnbound_derivations.checker.semantics.shorthand import SAMPLE_SIZE_NAMES
from learnbound_derivations.checker.semantics.unfolding import get_bound_variables
from learnbound_derivations.expressions.terms import RANGE_BINDERS
from learnbound_derivations.parser.names import GROWTH_FUNCTION_NAME
from learnbound_derivations.parser.syntax import (
    AVERAGES_AND_COVARIANCE,
    Node,
    get_operands,
    join_operands,
    make_name,
    make_node,
    make_number,
)

MAX_REPLACEMENT_SYMBOLS = 6
MEAN_NAME_PATTERN = re.compile("^mu|bar")  # A mean may legitimately replace the variable that it averages.
ONE, TWO = make_number(1), make_number(2)
# The operand indices of each operation that is often mistaken for linear
OPERAND_INDICES = {kind: [0] for kind in ("ln", "log", "exp", "sqrt", "abs", "expectation", "variance", "sum")}
OPERAND_INDICES |= {"pow": [0, 1], "div": [1]}

Mutation = Callable[[Node, str], Iterable[Node]]  # Maps a subexpression and its parent's kind to replacements


def mutate_basic(expression: Node, parent_kind: str) -> Iterator[Node]:
    """Yield variants of `expression` with one constant, sign, square or limit changed, as `parent_kind` allows."""
    if parent_kind in ("add", "exp"):
        yield strip_negation(expression) if expression.kind == "neg" else make_node("neg", expression)
    if expression.kind == "number" and expression.text.isdigit() and len(expression.text) < 4:
        value, excluded_values = int(expression.text), {-1, 1} if parent_kind == "pow" else {-1}
        nearby_values = (
            {value + 1, value - 1, 2 * value, value // 2}
            - {value, *excluded_values}
            - ({0} if parent_kind != "sum" else set())
        )
        yield from map(make_number, sorted(nearby_values))
    if expression.kind == "add" or (expression.kind, parent_kind) == ("expectation", "neg"):
        yield make_node("pow", expression, TWO)
    if (
        expression.kind == "add"
        and parent_kind in ("sum", "binomial", "factorial")
        and is_constant_expression(expression.args[-1])
    ):
        yield join_operands("add", expression.args[:-1])
    if expression.kind == "name" and parent_kind in ("sum", "binomial") and not expression.args:
        yield from (make_node("add", expression, shift) for shift in (ONE, make_node("neg", ONE)))
    if parent_kind in ("add", "exp") and not is_constant_expression(expression):
        yield make_node("mul", TWO, expression)
        yield make_node("div", expression, TWO)


def mutate_digit(expression: Node, parent_kind: str) -> Iterator[Node]:
    """Yield the digits that differ by more than 1 from the integer `expression`, if `parent_kind` is arithmetic."""
    if expression.kind == "number" and expression.text.isdigit() and parent_kind in ("mul", "div", "add"):
        yield from (make_number(digit) for digit in range(1, 10) if abs(digit - int(expression.text)) > 1)


def mutate_reciprocal(expression: Node, parent_kind: str) -> Iterator[Node]:
    """Yield the reciprocal of `expression` if `parent_kind` makes it a factor of a product or a quotient."""
    if expression.kind in ("name", "number", "ln") and parent_kind in ("mul", "div") and expression != ONE:
        yield make_node("div", ONE, expression)


def create_square_mutation(obligation: Obligation) -> Mutation:
    """Return a mutation that squares a factor on the right side of `obligation`, or removes its square.

    Only factors that are not averaged or summed over qualify, because those are unlikely to be only 0 or 1.
    """
    bound_bodies = [
        part.args[0] for part in obligation.right.walk() if part.kind in (*AVERAGES_AND_COVARIANCE, *RANGE_BINDERS)
    ]
    factors = {
        symbol for symbol in obligation.right.names if not any(body.has_subtree(symbol) for body in bound_bodies)
    }
    squares = {factor: make_node("pow", factor, TWO) for factor in factors}
    swaps = squares | {square: factor for factor, square in squares.items() if factor.text in SAMPLE_SIZE_NAMES}
    return lambda expression, parent_kind: (
        [swaps[expression]] if expression in swaps and parent_kind in ("mul", "div") else []
    )


def mutate_parentheses(expression: Node, parent_kind: str) -> Iterator[Node]:
    """Yield `expression` with a constant moved across a parenthesis: 2^(n - 1) to 2^n - 1, 1 - ln(p) to ln(1 - p)."""
    if (
        expression.kind == "pow"
        and expression.args[1].kind == "add"
        and is_constant_expression(expression.args[1].args[-1])
    ):
        *rest, constant = expression.args[1].args
        yield make_node("add", make_node("pow", expression.args[0], join_operands("add", rest)), constant)
    if expression.kind == "add" and len(expression.args) == 2 and expression.args[0] == ONE:
        term = expression.args[1]
        if strip_negation(term).kind == "ln":
            yield make_node(
                "ln", make_node("add", ONE, term.replace_subtrees({strip_negation(term): strip_negation(term).args[0]}))
            )


def create_symbol_mutation(obligation: Obligation) -> Mutation:
    """Return a mutation that replaces one symbol of `obligation` with another.

    Averaged symbols are skipped, because two of them may have the same distribution.
    """
    sources = [
        *obligation.left.names,
        *(symbol for definition in obligation.definitions for symbol in definition.body.names),
    ]
    shared = [symbol for symbol in dict.fromkeys(sources) if obligation.right.has_subtree(symbol)]
    bound = {variable for part in obligation.statement.walk() for variable in get_bound_variables(part)}
    heads = {part.args[0] for part in obligation.statement.walk() if part.kind == "call"}
    symbols = [
        symbol
        for symbol in shared
        if symbol not in {*bound, *heads, make_name("e")} and not MEAN_NAME_PATTERN.search(symbol.text)
    ]
    averaged_ids = {
        id(symbol)
        for part in obligation.statement.walk()
        if part.kind in AVERAGES_AND_COVARIANCE
        for symbol in part.names
    }
    return lambda expression, parent_kind: (
        symbols[:MAX_REPLACEMENT_SYMBOLS] if expression in symbols and id(expression) not in averaged_ids else []
    )


def create_term_count_mutation(obligation: Obligation) -> Mutation:
    """Return a mutation that multiplies a term by the upper limit N of a sum in `obligation`: c sums to N c."""
    upper_limits = {
        part.args[3] for part in obligation.left.walk() if part.kind == "sum" and part.args[3].kind == "name"
    }
    return lambda expression, parent_kind: (
        make_node("mul", upper_limit, expression) for upper_limit in upper_limits if parent_kind == "add"
    )


def mutate_solution(expression: Node, parent_kind: str) -> Iterator[Node]:
    """Yield variants of `expression` that undo mistakes in solving: the basic ones, powers, roots and reciprocals."""
    yield from mutate_basic(expression, parent_kind)
    if expression.kind == "pow":
        yield expression.args[0]
    if expression.kind == "div":
        yield make_node("div", *reversed(expression.args))
    if expression.kind == "call" and expression.args[0].text == GROWTH_FUNCTION_NAME:
        yield from (
            make_node("call", expression.args[0], make_node(kind, expression.args[1], TWO)) for kind in ("mul", "div")
        )
    yield from mutate_reciprocal(expression, parent_kind)
    if expression.kind in ("name", "add") or (parent_kind == "add" and expression.kind != "neg"):
        yield make_node("pow", expression, TWO)
        yield make_node("sqrt", expression)


def create_omission_mutation(goal: Goal) -> Mutation:
    """Return a mutation that adds or removes a factor, a square, a term or an index shift in `goal`."""
    source_nodes = (
        *goal.obligation.left.walk(),
        *(part for definition in goal.used_definitions for part in definition.body.walk()),
    )
    factors = [part for part in dict.fromkeys(source_nodes) if part.kind == "name" and part.text != "e"][:8]
    limits = {limit for part in goal.obligation.left.walk() if part.kind == "sum" for limit in part.args[2:]}
    moments = [
        fact.body
        for fact in goal.facts
        if fact.is_in_scope and is_moment(fact.head) and not is_constant_expression(fact.body)
    ]
    for mean in (part for part in goal.left.walk() if part.kind == "expectation"):
        noises = (symbol for symbol in dict.fromkeys(mean.args[0].names) if NOISE_NAME.fullmatch(symbol.text))
        moments += [make_node("expectation", make_node("pow", noise, TWO), mean.args[1]) for noise in noises]

    def mutate_expression(expression: Node, parent_kind: str) -> Iterator[Node]:
        if expression.kind == "name" and expression.args and not goal.has_averages:
            index = expression.args[0]
            shifts = mutate_basic(index, "sum") if index.kind == "number" or index in limits else ()
            yield from (expression.replace_subtrees({index: new}) for new in shifts)
        if expression == ONE and parent_kind in ("neg", "add", "sum"):
            yield make_number(0)
        if expression.kind == "name":
            yield make_node("pow", expression, TWO)
        if parent_kind == "add" and expression.kind != "add":
            yield from (make_node(kind, expression, factor) for factor in factors for kind in ("mul", "div"))
        if expression is goal.obligation.right:
            yield from (make_node("add", *get_operands(expression, "add"), moment) for moment in moments)

    return mutate_expression


def create_role_mutation(goal: Goal) -> Mutation:
    """Return a mutation that swaps the mean hypothesis with the target or the fit in a bias-variance `goal`."""
    nodes = (*goal.obligation.chain, *(definition.statement for definition in goal.used_definitions))
    # A mean that the document has evaluated may have turned out to equal the target.
    is_mean_evaluated = any(
        _get_bias_variance_role(fact.head) == "mean" and not fact.body.has_kind("expectation")
        for fact in goal.obligation.facts
    )
    are_roles_distinct = goal.has_averages and ProseFlag.UNBIASED not in goal.obligation.flags and not is_mean_evaluated
    candidates = list(
        dict.fromkeys(
            part
            for expression in nodes
            for part in expression.walk()
            if are_roles_distinct and _get_bias_variance_role(part)
        )
    )

    def mutate_expression(expression: Node, parent_kind: str) -> Iterator[Node]:
        """Yield the other roles for `expression`. A standalone statement may assert that a fit is constant."""
        if expression in candidates and (
            parent_kind in ("add", "neg")
            or _get_bias_variance_role(expression) != "fit"
            or not goal.obligation.is_first
        ):
            yield from (
                other
                for other in candidates
                if (_get_bias_variance_role(other) == "mean") != (_get_bias_variance_role(expression) == "mean")
            )

    return mutate_expression


def _get_bias_variance_role(expression: Node) -> str:
    """Return "target", "fit" or "mean" according to the name of `expression`, or "" if it has no such role."""
    if expression.kind == "expectation":
        return "mean" if _get_bias_variance_role(expression.args[0]) == "fit" else ""
    head = expression.args[0] if expression.kind == "call" else expression
    if head.kind != "name" or (expression is head and not head.text.startswith(("theta", "y"))):
        return ""
    if head.text in ("f", "theta", "y"):
        return "target"
    is_fitted = (head.args and head.stem.islower()) or head.stem.endswith("hat")
    return "mean" if head.stem.endswith("bar") else "fit" if is_fitted else ""


def mutate_by_false_linearity(outer: Node, parent_kind: str) -> Iterator[Node]:
    """Yield `outer` with its operation applied to all parts of its operand, or to one part, as if it were linear."""
    for index in OPERAND_INDICES.get(outer.kind, ()):
        inner = outer.args[index]

        def apply_operation(part: Node, index: int = index) -> Node:
            if part.kind == "neg":
                return make_node("neg", apply_operation(part.args[0]))
            return Node(outer.kind, (*outer.args[:index], part, *outer.args[index + 1 :]), outer.text)

        if inner.kind in ("add", "mul", "div"):
            yield inner.map_args(apply_operation)
            for position, part in enumerate(inner.args):
                yield make_node(inner.kind, *inner.args[:position], apply_operation(part), *inner.args[position + 1 :])
        elif inner.kind in (*OPERAND_INDICES, "product"):
            yield Node(inner.kind, (apply_operation(inner.args[0]), *inner.args[1:]), inner.text)
