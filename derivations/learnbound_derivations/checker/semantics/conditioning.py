"""Conditional expectations, as plain expectations over some of several independent sources of randomness.

Any random variables can be written as functions of such sources, in a way that makes X a function of the first alone.
E[U | X] is then the mean of U over the others. The same holds for a chain of conditions, such as X and then X, Z.
"""

import re
from collections.abc import Callable, Iterator, Sequence
from itertools import pairwise

from learnbound_derivations.checker.semantics.unfolding import get_bound_variables
from learnbound_derivations.parser.names import strip_fonts
from learnbound_derivations.parser.syntax import (
    AVERAGES_AND_COVARIANCE,
    NOTHING,
    Node,
    get_operands,
    make_node,
    make_number,
    make_relation,
)

MAX_LEVELS = 2
CONDITIONING_VARIABLE = re.compile(r"[DFGSTUVWXYZxyz]|[tT]heta")  # Other letters may be events.
DATA_POINT_NAMES = frozenset("xyXY")

ConditioningLevel = frozenset[str]  # The names that an expectation is conditioned on


def get_conditioning_levels(averages: Sequence[Node]) -> list[ConditioningLevel]:
    """Return the sets of names that `averages` condition on, each a subset of the next, or [] if unsupported."""
    conditions = [item for average in averages for item in _iterate_conditions(average)]
    levels = sorted({get_conditioning_names(average) for average in averages} - {frozenset()}, key=len)
    is_chain = len(levels) <= MAX_LEVELS and all(first < second for first, second in pairwise(levels))
    are_variables = all(
        item.kind == "name" and CONDITIONING_VARIABLE.fullmatch(strip_fonts(item.text)) for item in conditions
    )
    return levels if is_chain and are_variables and _are_subscripts_redundant(averages) else []


def get_conditioning_names(average: Node) -> ConditioningLevel:
    """Return the names that the expectation, variance or covariance `average` is conditioned on."""
    return frozenset(item.text for item in _iterate_conditions(average))


def get_average_body(average: Node) -> Node:
    """Return the operand of `average` without its condition: U for E[U | X]."""
    body = average.args[0]
    return body.args[0] if body.kind == "given" else body


def make_expectation_like(average: Node, body: Node) -> Node:
    """Return the expectation of `body`, with the subscript and the condition of `average`."""
    old_body, subscript = average.args
    return make_node(
        "expectation", make_node("given", body, old_body.args[1]) if old_body.kind == "given" else body, subscript
    )


def expand_variance(make_mean: Callable[[Node], Node], body: Node) -> Node:
    """Return E[`body`^2] - E[`body`]^2, where `make_mean` builds each expectation."""
    return make_node(
        "add",
        make_mean(make_node("pow", body, make_number(2))),
        make_node("neg", make_node("pow", make_mean(body), make_number(2))),
    )


def _iterate_conditions(average: Node) -> Iterator[Node]:
    """Yield the conditions in the body or the subscript of `average`.

    X = X, which results from substituting X for x in X = x, yields X.
    """
    for subtree in average.args if average.kind != "probability" else ():
        for item in get_operands(subtree.args[1], "list") if subtree.kind == "given" else ():
            yield (
                item.args[0]
                if item.kind == "chain" and item == make_relation(item.args[0], "eq", item.args[0])
                else item
            )


def _are_subscripts_redundant(averages: Sequence[Node]) -> bool:
    """Return whether each of `averages` is over all the variables that its condition does not fix."""
    subscript_names = {variable.text for average in averages for variable in get_bound_variables(average)}
    conditioning_names = {base_name for average in averages for base_name in get_conditioning_names(average)}
    if not subscript_names <= DATA_POINT_NAMES or (subscript_names and not conditioning_names <= subscript_names):
        return False
    return all(_covers_random_names(average, subscript_names) for average in averages if average.args[1] != NOTHING)


def _covers_random_names(average: Node, random_names: set[str]) -> bool:
    """Return whether the subscript and the condition of `average` include all the `random_names` that it needs."""
    subscript_names = {variable.text for variable in get_bound_variables(average)}
    covered = subscript_names | get_conditioning_names(average)
    return bool(subscript_names) and (
        random_names <= covered or _find_random_names(get_average_body(average), random_names) <= covered
    )


def _find_random_names(tree: Node, random_names: set[str]) -> set[str]:
    """Return the names that are still random in `tree`: `random_names`, estimates, and conditions of inner means."""
    if tree.kind in AVERAGES_AND_COVARIANCE:
        return set(get_conditioning_names(tree))
    is_random = tree.kind == "name" and (tree.text in random_names or tree.stem.endswith("hat"))
    names = {tree.text} if is_random else set()
    return names.union(*(_find_random_names(arg, random_names) for arg in tree.args))
