"""The space of data sets, cut into cells on which the fit is smooth, and product rules on them.

The least and the greatest of the n points range over a triangle, and the others lie between them. Fits are singular
where all points coincide, which is the triangle's long side, and where all are singular points. The triangle is cut
into smaller ones that have at most one such point each, at the apex, and Duffy's map blows that apex up.
"""

import math
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from functools import lru_cache
from itertools import combinations_with_replacement, pairwise, product
from typing import TypeAlias

import numpy as np
from flint import arb, ctx

from learnbound_derivations.intervals import use_precision
from learnbound_numeric.bias_variance.evaluation import Array, make_ball_array

Corner: TypeAlias = tuple[arb, arb]  # The least point and the greatest
BATCH_POINT_COUNT = 2**16  # Points of all the data sets in one batch


@dataclass(frozen=True)
class GaussRule:
    """A Gauss-Legendre rule.

    A `grade` k above 1 concentrates the nodes at both ends, as t^k, for singularities there.
    """

    order: int
    grade: int = 1
    is_precise: bool = False

    def compute_nodes(self, extra_order: int = 0) -> tuple[Array, Array, Array]:
        """Return the nodes t on the unit interval, 1 - t, and the weights, with the order raised by `extra_order`."""
        return _compute_gauss_nodes(self.order + extra_order, self.grade, ctx.prec if self.is_precise else None)


@lru_cache(maxsize=256)
def _compute_gauss_nodes(order: int, grade: int, bits: int | None) -> tuple[Array, Array, Array]:
    """Return t, 1 - t and the weights of the rule of `order` and `grade`, as balls of `bits` bits or floats if None."""
    with use_precision(bits or 128):
        roots, weights = map(
            make_ball_array, zip(*(arb.legendre_p_root(order, k, weight=True) for k in range(order)), strict=True)
        )
        s, complement = (1 - roots) / 2, (1 + roots) / 2
        degree = 2 * grade - 1
        t = sum(s**k * complement ** (degree - k) * math.comb(degree, k) for k in range(grade, degree + 1)) + 0 * s
        weights = weights / 2 * (s * complement) ** (grade - 1) * (grade * math.comb(degree, grade))
        t, weights = (
            make_ball_array(value.mid() for value in array) if bits else array.astype(float) for array in (t, weights)
        )
    return t, t[::-1], weights


@dataclass(frozen=True)
class Batch:
    """A batch of data sets for a product rule.

    Data set (k, c) has the points `x[row_indices[:, c], k]`. Its weight is `multiplicities[c]` times the product of
    their `weights`.
    """

    x: Array
    weights: Array
    row_indices: Array
    multiplicities: Array


@dataclass(frozen=True)
class Cell:
    """A triangle of (least point, greatest point) pairs, on whose interior the fit is smooth."""

    corners: tuple[Corner, Corner, Corner]  # The apex first
    inner_cuts: tuple[arb, ...] = ()  # The cuts between the least point and the greatest

    def estimate_data_set_count(self, n: int, rule: GaussRule, is_staggered: bool) -> int:
        """Return about how many data sets `generate_batches` yields for `n`, `rule` and `is_staggered`."""
        inner_node_count = rule.order * (len(self.inner_cuts) + 1)
        return rule.order**2 * (
            (inner_node_count + n) ** (n - 2) if is_staggered else math.comb(inner_node_count + n - 3, n - 2)
        )

    def generate_batches(self, n: int, rule: GaussRule, is_staggered: bool) -> Iterator[Batch]:
        """Yield the weighted data sets of `n` points that the product of `rule` places in this cell.

        If `is_staggered`, each inner point has a rule of a different order, so that the points are distinct.
        """
        dtype = object if rule.is_precise else float
        (r, r_complement, r_weights), (s, s_complement, s_weights) = rule.compute_nodes(), rule.compute_nodes()
        apex, first, second = np.array(self.corners, dtype=dtype)
        ends = [
            (apex[k] * r_complement[:, None] + r[:, None] * (s_complement * first[k] + s * second[k])).ravel()
            for k in (0, 1)
        ]
        (a, b), (c, d) = np.array(self.corners[1:]) - np.array(self.corners[0])
        area = abs(a * d - b * c) * (n * (n - 1))  # Any two of the points may be the outer ones.
        outer_weights = np.outer(r * r_weights, s_weights).ravel() * (area if rule.is_precise else float(area))
        inner_rules = [rule.compute_nodes(2 * k) for k in range(n - 2 if is_staggered else min(n - 2, 1))]
        row_indices, multiplicities = _enumerate_row_indices(
            n, tuple(len(t) * (len(self.inner_cuts) + 1) for t, _, _ in inner_rules)
        )
        step = max(1, BATCH_POINT_COUNT // (row_indices.size * (16 if rule.is_precise else 1)))
        for start in range(0, len(outer_weights), step):
            low, high, weight = (array[start : start + step] for array in (*ends, outer_weights))
            x, weights = [low[None], high[None]], [weight[None], np.ones_like(weight)[None]]
            cuts = [low, *(np.full(len(low), cut, dtype=dtype) for cut in self.inner_cuts), high]
            for (t, t_complement, t_weights), (left, right) in product(inner_rules, pairwise(cuts)):
                x.append(np.outer(t_complement, left) + np.outer(t, right))
                weights.append(np.outer(t_weights, right - left))
            yield Batch(np.concatenate(x), np.concatenate(weights), row_indices, multiplicities)


@lru_cache(maxsize=16)
def _enumerate_row_indices(n: int, node_counts: tuple[int, ...]) -> tuple[Array, Array]:
    """Return the batch rows that form each data set of `n` points, and the number of orderings of each.

    `node_counts` has the size of each inner rule, or one entry if all inner points share a rule.
    """
    if len(node_counts) == 1:
        rows = list(combinations_with_replacement(range(2, 2 + node_counts[0]), n - 2))
        multiplicities = [
            math.factorial(n - 2) // math.prod(map(math.factorial, Counter(row).values())) for row in rows
        ]
    else:
        rows = list(
            product(*(range(2 + sum(node_counts[:k]), 2 + sum(node_counts[: k + 1])) for k in range(len(node_counts))))
        )
        multiplicities = [1] * len(rows)
    return np.array([(0, 1, *row) for row in rows]).T, np.array(multiplicities)


def generate_cells(cuts: list[arb], singular_cuts: list[arb], can_fold: bool) -> Iterator[Cell]:
    """Yield the cells that cover all data sets between the first and the last of `cuts`.

    Only corners at `singular_cuts` need a triangle of their own. Unless the basis `can_fold`, a fit through points at
    two different cuts is regular.
    """

    def is_singular(corner: Corner) -> bool:
        return (can_fold or corner[0] is corner[1]) and all(any(x is cut for cut in singular_cuts) for x in corner)

    intervals = list(pairwise(cuts))
    for i, (a, b) in enumerate(intervals):
        m = ((a + b) / 2).mid()
        if is_singular((a, a)) and is_singular((b, b)):
            yield from map(Cell, (((a, a), (m, m), (a, m)), ((b, b), (m, m), (m, b))))
            yield from map(Cell, (((m, m), (a, m), (m, b)), ((a, b), (a, m), (m, b))))
        else:
            yield Cell(((b, b), (a, a), (a, b)) if is_singular((b, b)) else ((a, a), (b, b), (a, b)))
        for j, (c, d) in enumerate(intervals[i + 1 :], i + 1):
            inner_cuts, k = tuple(cuts[i + 1 : j + 1]), ((c + d) / 2).mid()
            if any(map(is_singular, ((a, c), (b, d), (a, d)))):
                for x, y in product((a, b), (c, d)):
                    yield Cell(((x, y), (m, y), (x, k)), inner_cuts)
                for x in (a, b):
                    yield Cell(((x, k), (m, c), (m, d)), inner_cuts)
            else:
                yield from (Cell(((b, c), side, (a, d)), inner_cuts) for side in ((a, c), (b, d)))
