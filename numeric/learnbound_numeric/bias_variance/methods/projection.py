"""The best hypothesis for a target, and an orthonormal basis of the model: integrals over x alone, in Arb."""

import math
from dataclasses import dataclass
from functools import lru_cache
from itertools import pairwise

import numpy as np
import sympy as sp
from flint import arb, arb_mat

from learnbound_derivations.errors import InputError
from learnbound_derivations.intervals import use_precision
from learnbound_numeric.bias_variance.analysis.singularities import SingularityAnalysis
from learnbound_numeric.bias_variance.analysis.zeros import BITS, sort_distinct_points
from learnbound_numeric.bias_variance.distributions import Distribution
from learnbound_numeric.bias_variance.evaluation import Array, evaluate_functions, make_ball_array

BASE_STEP_COUNT = 8  # Of the coarsest rule, from the middle of an interval to either end
MAX_NODES = 60_000
MAX_RADIUS = 200  # In standard deviations


@dataclass(frozen=True)
class Projection:
    """The orthogonal projection of a target on the span of a basis.

    `transform` times the basis is orthonormal, and `best_coordinates` are the target's coordinates in that basis.
    """

    transform: Array
    best_coordinates: Array
    approximation_error: arb  # The mean squared error of the best hypothesis
    relative_error: float  # Of every integral
    radius: float  # In standard deviations of normal inputs. The integrands are negligible beyond it.
    bits: int


@lru_cache(maxsize=64)
def project_target(analysis: SingularityAnalysis, digits: int, is_integrable: bool) -> Projection:
    """Return the projection of the target of `analysis` on its basis, to `digits` digits.

    Unless `is_integrable`, the target has no finite mean square and is projected on 0.
    """
    p, is_in_span = analysis.p, analysis.is_target_in_span
    functions = (*analysis.basis, analysis.target) if is_integrable else (*analysis.basis, sp.S.Zero)
    rank = p + 1 if is_integrable and not is_in_span else p
    for bits in (1024 + 32 * digits, 8192):
        with use_precision(bits):
            radius = _compute_integration_radius(functions, analysis.inputs, digits + 4 * p)
            cuts = build_integration_cuts(analysis, [*analysis.breakpoints, *analysis.narrow_features], radius)
            gram, transform, error = _integrate_gram_matrix(
                functions, analysis.inputs, cuts, rank, 10.0 ** -(digits + 3), bits
            )
            if math.isfinite(error):
                best = transform[:p, :p] @ gram[:p, p]
                remainder = transform[p, p] ** -2 if rank > p else arb(0 if is_integrable else "inf")
                return Projection(transform[:p, :p], best, remainder, error, radius, bits)
    raise InputError("the formulas cannot be integrated over x: their values span too many orders of magnitude")


def build_integration_cuts(analysis: SingularityAnalysis, points: list[arb], radius: float) -> list[arb]:
    """Return the sorted ends of the range of x and the `points` inside it.

    For normal inputs the range is `radius` standard deviations on each side of the mean, which is also a cut.
    """
    low, high = analysis.inputs.compute_limits(radius)
    centre = [analysis.inputs.convert_from_standard(0).mid()] if analysis.inputs.is_normal else []
    return sort_distinct_points([low, *(x for x in (*points, *centre) if low < x < high), high])


def _compute_integration_radius(functions: tuple[sp.Expr, ...], inputs: Distribution, digits: int) -> float:
    """Return the number of standard deviations of `inputs` beyond which `functions` do not affect `digits` digits.

    The result is 1 for uniform inputs.
    """
    if not inputs.is_normal:
        return 1
    z = np.arange(MAX_RADIUS) + 0.31
    integrands = arb(0)
    for side in (-1, 1):
        x = make_ball_array(inputs.convert_from_standard(side * step) for step in z)
        integrands = integrands + evaluate_functions(functions, x) ** 2 * inputs.compute_density(x)
    last = max(k for row in integrands for k, value in enumerate(row) if value > row.sum() * arb(10) ** -(digits + 2))
    if last + 1 == MAX_RADIUS:
        raise InputError(f"the formulas still matter {MAX_RADIUS} standard deviations from the mean of x")
    return float(z[last + 1])


def _integrate_gram_matrix(
    functions: tuple[sp.Expr, ...], inputs: Distribution, cuts: list[arb], rank: int, tolerance: float, bits: int
) -> tuple[Array, Array, float]:
    """Return the Gram matrix of `functions` under `inputs`, its inverse Cholesky factor, and its relative error.

    The factor is that of the first `rank` functions. The tanh-sinh rule, which tolerates singularities at `cuts`, is
    refined at `bits` of precision until the change is within `tolerance`.
    """
    size, node_count, level = len(functions), 0, 0
    gram = np.full((size, size), arb(0))
    while True:
        x, weights = compute_tanh_sinh_nodes(cuts, inputs, level, bits)
        values = evaluate_functions(functions, x)
        previous, gram = gram, gram / 2 + _multiply_by_transpose(values * weights, values)
        node_count, level = node_count + len(x), level + 1
        if level == 1:  # The truncation error is about the contribution of the last nodes.
            last = slice(BASE_STEP_COUNT, None, BASE_STEP_COUNT + 1)
            truncated = _multiply_by_transpose(values[:, last] * weights[last], values[:, last])
        elif level > 3:
            transform = _compute_inverse_cholesky(gram[:rank, :rank])
            change, truncation_error = (
                _compute_transformed_norm(matrix[:rank, :rank], transform) for matrix in (gram - previous, truncated)
            )
            if (
                change <= max(tolerance, truncation_error)
                or node_count > MAX_NODES
                or (level > 6 and math.isinf(change))
            ):
                return gram, transform, change + 10 * truncation_error


def compute_tanh_sinh_nodes(cuts: list[arb], inputs: Distribution, level: int, bits: int) -> tuple[Array, Array]:
    """Return the nodes that refinement `level` adds between `cuts`, and their weights times the density of `inputs`.

    The precision is `bits`. The caller halves the weights of the previous levels.
    """
    offsets, weights = _compute_unit_nodes(level, min(bits // 4, BITS // 2), bits)
    halves = [(start, end - start) for a, b in pairwise(cuts) for start, end in ((a, b), (b, a))]
    x = np.concatenate([offsets * span + start for start, span in halves])
    return x, np.concatenate([weights * abs(span) for _, span in halves]) * inputs.compute_density(x)


@lru_cache(maxsize=64)
def _compute_unit_nodes(level: int, depth: int, bits: int) -> tuple[Array, Array]:
    """Return the tanh-sinh nodes that `level` adds on the unit interval, and their weights.

    Nodes are distances from one end, down to 2^-`depth`. `bits` is the working precision, as a cache key.
    """
    step = math.asinh(depth * math.log(2) / math.pi) / BASE_STEP_COUNT  # Times 2^-level, which is exact
    offsets, weights = [], []
    for k in range(1, BASE_STEP_COUNT * 2**level, 2) if level else range(BASE_STEP_COUNT + 1):
        t = arb(step) * k / 2**level
        offset = 1 / (1 + (arb.pi() * t.sinh()).exp())
        offsets.append(offset)
        weights.append(arb.pi() * t.cosh() * offset * (1 - offset) * step / 2**level / (1 if k else 2))
    return make_ball_array(offsets), make_ball_array(weights)


def _multiply_by_transpose(left: Array, right: Array) -> Array:
    """Return the matrix product of `left` and the transpose of `right`, in ball arithmetic."""
    return np.array((arb_mat(left.tolist()) * arb_mat(right.T.tolist())).tolist())


def _compute_transformed_norm(matrix: Array, transform: Array) -> float:
    """Return the largest absolute entry of T M T' for T = `transform` and M = `matrix`, or infinity if one is NaN."""
    magnitudes = [
        float(entry.abs_upper())
        for entry in _multiply_by_transpose(_multiply_by_transpose(transform, matrix), transform).flat
    ]
    return max(magnitudes) if all(map(math.isfinite, magnitudes)) else math.inf


def _compute_inverse_cholesky(gram: Array) -> Array:
    """Return the lower triangular T with T `gram` T' = I."""
    rows = np.eye(len(gram), dtype=int) * arb(1)
    for j in range(len(gram)):
        rows[j] = rows[j] - (rows[:j] @ gram[j]) @ rows[:j] if j else rows[j]
        rows[j] = rows[j] / (rows[j] @ gram @ rows[j]).sqrt()
    return np.asarray(rows)
