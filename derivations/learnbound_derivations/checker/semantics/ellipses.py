"""Interprets a sum or a product with an ellipsis: 1 + r + ... + r^n, or N(N - 1)...(N - k + 1).

A pattern is one of the explicit terms, with the index substituted for a subtree. The ellipsis stands for the pattern
that matches the most terms. If two patterns tie and continue differently, as in 1 + 2 + ... + 2^n, the ellipsis is
kept.
"""

from collections.abc import Iterator, Sequence
from fractions import Fraction
from functools import lru_cache
from hashlib import sha256
from math import factorial, prod

from learnbound_derivations.checker.semantics.unfolding import count_nodes
from learnbound_derivations.parser.syntax import Node, join_operands, make_name, make_node, make_number

DOTS, INDEX = Node("dots"), make_name("j'")
MAX_EXPLICIT_TERMS, MAX_TERM_SIZE = 5, 40  # Terms are counted on each side of the ellipsis.
PRIME, MAX_LITERAL = 2**127 - 1, 2**32  # A residue below `MAX_LITERAL` is treated as a literal integer.

SeriesMatch = tuple[int, tuple[int, ...], Node]  # The matched term count, the continuation, and the rewritten tree


@lru_cache(maxsize=256)
def expand_ellipsis(tree: Node) -> Node:
    """Return the sum or product `tree` with a binder for its ellipsis, or unchanged if no unique pattern matches."""
    if tree.kind not in ("add", "mul") or tree.args.count(DOTS) != 1 or tree.has_subtree(INDEX):
        return tree
    ellipsis_index = tree.args.index(DOTS)
    explicit_terms = [
        term
        for term in tree.args[max(ellipsis_index - MAX_EXPLICIT_TERMS, 0) : ellipsis_index + MAX_EXPLICIT_TERMS + 1]
        if term != DOTS
    ]
    if not ellipsis_index or max(map(count_nodes, explicit_terms)) > MAX_TERM_SIZE:
        return tree
    patterns = dict.fromkeys(
        term.replace_subtrees({subtree: INDEX})
        for term in reversed(explicit_terms)
        for subtree in _get_index_candidates(term)
    )
    find_matches = _match_finite_series if tree.args[ellipsis_index + 1 :] else _match_infinite_series
    matches = [match for pattern in patterns for match in find_matches(tree, pattern)]
    max_count = max((count for count, _, _ in matches), default=0)
    best = [(continuation, rewritten) for count, continuation, rewritten in matches if count == max_count]
    return min((rewritten for _, rewritten in best), key=_count_limit_nodes) if len(dict(best)) == 1 else tree


def _match_finite_series(tree: Node, pattern: Node) -> Iterator[SeriesMatch]:
    """Yield each way in which `pattern` generates the terms on both sides of the ellipsis in `tree`."""
    ellipsis_index = tree.args.index(DOTS)
    before, after = tree.args[:ellipsis_index], tree.args[ellipsis_index + 1 :]
    earlier, later = _find_indices(pattern, before[::-1]), _find_indices(pattern, after)
    if not (earlier and later):
        return
    indices = list(map(_compute_fingerprint, (*earlier[::-1], *later)))
    start, end = indices[len(earlier) - 1 : len(earlier) + 1]
    if len(indices) == 2 and not (_has_subscript(pattern) and min(start, end) < MAX_LITERAL):
        return
    for step in (1,) if tree.kind == "mul" and _has_subscript(pattern) else (1, -1):  # They may be matrices.
        expected = [start + step * k for k in range(1 - len(earlier), 1)] + [end + step * k for k in range(len(later))]
        low, high = (start, end)[::step]
        is_backwards = (low + 1 - high) % PRIME < MAX_LITERAL or high < MAX_LITERAL <= low
        if indices == expected and not is_backwards:
            kind = "sum" if tree.kind == "add" else "product"
            series = make_node(kind, pattern, INDEX, *(earlier[-1], later[-1])[::step])
            continuation = ((high - low) % PRIME, *(_compute_fingerprint(pattern, start + step * k) for k in (1, 2, 3)))
            yield (
                len(indices),
                continuation,
                join_operands(tree.kind, [*before[: -len(earlier)], series, *after[len(later) :]]),
            )


def _match_infinite_series(tree: Node, pattern: Node) -> Iterator[SeriesMatch]:
    """Yield each way in which `pattern` generates the terms before the final ellipsis in `tree`.

    At least three terms must match. Subscripted terms never do, because x_1 + x_2 + x_3 + ... may be finite.
    """
    if tree.kind != "add" or _has_subscript(pattern):
        return
    even = make_node("mul", make_number(2), INDEX)
    for index in (INDEX, even, make_node("add", even, make_number(1))):
        strided_pattern = pattern.replace_subtrees({INDEX: index})
        index_trees = _find_indices(strided_pattern, tree.args[-2::-1])[::-1]
        indices = list(map(_compute_fingerprint, index_trees))
        if (
            len(index_trees) > 2
            and indices[0] < MAX_LITERAL
            and indices == [indices[0] + k for k in range(len(index_trees))]
        ):
            series = make_node("sum", strided_pattern, INDEX, index_trees[0], Node("infinity"))
            continuation = tuple(_compute_fingerprint(strided_pattern, indices[-1] + k) for k in (1, 2, 3))
            yield len(index_trees), continuation, join_operands("add", [*tree.args[: -1 - len(index_trees)], series])


def _has_subscript(pattern: Node) -> bool:
    """Return whether the index occurs in a subscript, a function argument or a binomial coefficient of `pattern`."""
    indexable = (
        subtree for subtree in pattern.walk() if subtree.kind in ("name", "call", "binomial") and subtree != INDEX
    )
    return any(subtree.has_subtree(INDEX) for subtree in indexable)


def _find_indices(pattern: Node, terms: Sequence[Node]) -> list[Node]:
    """Return the index at which `pattern` equals each of `terms`, up to the first term that it never equals."""
    indices: list[Node] = []
    for term in terms[:MAX_EXPLICIT_TERMS]:
        candidates = (*map(make_number, range(MAX_EXPLICIT_TERMS + 2)), *_get_index_candidates(term))
        index = next(
            (
                candidate
                for candidate in candidates
                if _compute_fingerprint(pattern, _compute_fingerprint(candidate)) == _compute_fingerprint(term)
            ),
            None,
        )
        if index is None:
            break
        indices.append(index)
    return indices


def _get_index_candidates(term: Node) -> list[Node]:
    """Return the subtrees of `term` that the index may replace: all except the names of called functions."""
    heads = {subtree.args[0] for subtree in term.walk() if subtree.kind == "call"}
    return [subtree for subtree in term.walk() if subtree not in heads]


@lru_cache(maxsize=1024)
def _compute_fingerprint(tree: Node, index: int = 0) -> int:
    """Return `tree` modulo `PRIME`, with `index` for the index and a hash for each name.

    Equal terms have equal fingerprints: r^0 and 1, or N - 2 + 1 and N - 1.
    """
    if tree == INDEX:
        return index
    values = [_compute_fingerprint(arg, index) for arg in tree.args]
    match tree.kind, values:
        case "number", _ if (exact := Fraction(tree.text)).denominator == 1:
            result = exact.numerator
        case "add", _:
            result = sum(values)
        case "mul", _:
            result = prod(values)
        case "neg", [value]:
            result = -value
        case "div", [numerator, denominator] if denominator:
            result = numerator * pow(denominator, -1, PRIME)
        case "pow", [base, power] if power < MAX_LITERAL:
            result = pow(base, power, PRIME)
        case "factorial", [k] if k <= MAX_TERM_SIZE:
            result = factorial(k)
        case "binomial", [n, k] if k <= MAX_TERM_SIZE:
            result = prod(range(n, n - k, -1)) // factorial(k)
        case _:
            result = int.from_bytes(sha256(repr((tree.kind, tree.text, values)).encode()).digest())
    return result % PRIME


def _count_limit_nodes(tree: Node) -> int:
    """Return the size of the limits of all sums and products in `tree`.

    Of two indexings of one series, the one with smaller limits is preferred: it shows which names are integers.
    """
    return sum(count_nodes(*subtree.args[2:]) for subtree in tree.walk() if subtree.kind in ("sum", "product"))
