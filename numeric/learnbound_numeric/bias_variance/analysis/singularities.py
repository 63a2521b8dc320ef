"""The inputs at which a fit can be singular: breakpoints of a function, and degeneracies and folds of the basis."""

import math
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import lru_cache
from itertools import pairwise

import numpy as np
import sympy as sp
from flint import arb

from learnbound_derivations.errors import InputError
from learnbound_derivations.intervals import use_precision
from learnbound_numeric.bias_variance.analysis import zeros
from learnbound_numeric.bias_variance.analysis.zeros import (
    BITS,
    GOLDEN_FRACTION,
    Jet,
    ZeroIsolationError,
    is_same_point,
    sort_distinct_points,
)
from learnbound_numeric.bias_variance.distributions import Distribution
from learnbound_numeric.bias_variance.evaluation import (
    Array,
    X,
    compute_taylor_coefficients,
    evaluate_constant,
    evaluate_functions,
    make_ball_array,
)
from learnbound_numeric.inputs.lazy import lazy_property

SEARCH_RADIUS = 14  # Of the dense search for zeros under a normal distribution, in standard deviations
MAX_DECIMAL_RANGE = 300  # Of the constants in the formulas, in orders of magnitude
RANK_BITS = 6000


@dataclass(frozen=True)
class SingularityAnalysis:
    """The singular points of a basis and a target under an input distribution. Use at the precision `zeros.BITS`."""

    basis: tuple[sp.Expr, ...]
    target: sp.Expr
    inputs: Distribution
    is_polynomial: bool

    @lazy_property
    def basis_breakpoints(self) -> list[arb]:
        return self.find_breakpoints(self.basis, [])

    @lazy_property
    def breakpoints(self) -> list[arb]:
        """The kinks, jumps, poles and branch points. Between them, the basis and the target are analytic."""
        return self.find_breakpoints([self.target], self.basis_breakpoints)

    @lazy_property
    def degeneracies(self) -> list[arb]:
        """The zeros of the Wronskian, where some hypothesis has a zero of higher order than elsewhere."""
        if self.is_polynomial:
            return []
        return self.find_zeros(zeros.build_wronskian(self.basis), self.basis_breakpoints)

    @lazy_property
    def singular_points(self) -> list[arb]:
        """The breakpoints and the degeneracies, in ascending order."""
        return sort_distinct_points([*self.breakpoints, *self.degeneracies])

    @lazy_property
    def quadrature_cuts(self) -> list[arb]:
        """The points at which a quadrature splits. Degeneracies too many to find are omitted, which a ridge permits."""
        with use_precision(BITS):
            try:
                return self.singular_points
            except ZeroIsolationError:
                return self.breakpoints

    @lazy_property
    def narrow_features(self) -> list[arb]:
        """The points where a smooth function may have a peak or a step so narrow that a rule would miss it."""
        functions = sp.Tuple(self.target, *self.basis)
        arguments = [node.args[0] for node in functions.atoms(sp.exp, sp.tanh, sp.atan, sp.cosh, sp.Pow)]
        saturation_guards = [
            node.args[0] + level for node in functions.atoms(sp.exp, sp.tanh, sp.cosh) for level in (-40, 40)
        ]
        centres = [node.args[0] for node in functions.atoms(sp.tanh, sp.atan, sp.cosh)]
        guards = (*(u.diff(X) for u in arguments), *saturation_guards, *centres)
        with use_precision(BITS):
            return self.filter_interior_points(
                [zero for guard in guards for zero in zeros.find_polynomial_zeros(guard) or []]
            )

    @lazy_property
    def is_target_in_span(self) -> bool:
        """Whether the target is a linear combination of the basis."""
        points = [*self.breakpoints, *self.narrow_features]
        return are_rows_dependent(
            lambda: evaluate_functions([*self.basis, self.target], self.generate_samples(points, self.p + 1))
        )

    @lazy_property
    def dynamic_range_bits(self) -> int:
        """The base-2 logarithm of the ratio of the largest to the smallest constant in the formulas."""
        nodes = sp.preorder_traversal(sp.Tuple(*self.basis, self.target, self.inputs.scale))
        with use_precision(BITS):
            magnitudes = [
                abs(evaluate_constant(node)) for node in nodes if isinstance(node, sp.Expr) and node.is_number
            ]
            bits = [0, *(float(magnitude.log()) / math.log(2) for magnitude in magnitudes if magnitude > 0)]
        return math.ceil(min(max(bits) - min(bits), 1e6))

    @property
    def is_entire(self) -> bool:
        """Whether the target has only operations that are analytic everywhere, even at an end of the range."""
        return not any(guard.has(X) for node in sp.preorder_traversal(self.target) for guard in _generate_guards(node))

    @property
    def p(self) -> int:
        """The number of basis functions."""
        return len(self.basis)

    def build_partition(self, points: Iterable[arb]) -> list[arb]:
        """Return the distinct `points` in ascending order, between the two ends of the search range."""
        low, high = self.inputs.compute_limits(SEARCH_RADIUS)
        inner = sort_distinct_points(points)
        if self.inputs.is_normal and inner:
            step = (high - low) / SEARCH_RADIUS
            return sort_distinct_points(
                [(inner[0] - step).mid().min(low), *inner, (inner[-1] + step).mid().max(high), low, high]
            )
        return [low, *inner, high]

    def generate_samples(self, points: Iterable[arb], count: int) -> Array:
        """Return `count` inputs in general position in each interval into which `points` split the search range."""
        return np.concatenate(
            [generate_generic_points(*interval, count) for interval in pairwise(self.build_partition(points))]
        )

    def filter_interior_points(self, points: list[arb]) -> list[arb]:
        """Return the distinct `points` that lie strictly inside the support, in ascending order."""
        low, high = self.inputs.compute_limits(SEARCH_RADIUS)
        inner = (x for x in points if low < x < high and not (is_same_point(x, low) or is_same_point(x, high)))
        return sort_distinct_points(points if self.inputs.is_normal else inner)

    def find_zeros(self, jet: Jet, breakpoints: Sequence[arb]) -> list[arb]:
        """Return the sorted zeros of the function `jet`, which is analytic between `breakpoints`."""
        cuts = self.build_partition(breakpoints)
        roots = [zero for interval in pairwise(cuts) for zero in zeros.find_zeros_between(jet, *interval)]
        if self.inputs.is_normal:
            for end, side in ((cuts[0], -1), (cuts[-1], 1)):
                outward = ((end + side * self.inputs.centre_and_scale[1] * (1.2**k - 1)).mid() for k in range(40))
                roots += zeros.find_bracketed_zeros(jet, outward, max_count=1)
        return sort_distinct_points(roots)

    def find_breakpoints(self, functions: Iterable[sp.Expr], breakpoints: list[arb]) -> list[arb]:
        """Return the sorted union of `breakpoints` and the inputs at which one of `functions` is not analytic."""
        # Post-order, so that each guard is analytic between the breakpoints found before it
        nodes = (node for function in functions for node in sp.postorder_traversal(function))
        for guard in dict.fromkeys(guard for node in nodes for guard in _generate_guards(node) if guard.has(X)):
            exact = zeros.find_polynomial_zeros(guard)
            breakpoints = self.filter_interior_points(
                [
                    *breakpoints,
                    *(self.find_zeros(zeros.build_wronskian((guard,)), breakpoints) if exact is None else exact),
                ]
            )
            if len(breakpoints) > zeros.MAX_ZEROS:
                raise ZeroIsolationError
        return breakpoints

    def compute_basis_direction(self, x: arb) -> Array:
        """Return the values of the basis at `x`, normalised to a unit vector."""
        values = evaluate_functions(self.basis, make_ball_array([x]))[:, 0]
        return np.asarray(values / arb.sqrt(values @ values))

    def find_equivalent_inputs(self, x: arb) -> list[arb]:
        """Return the other inputs at which the basis vector is parallel to that at `x`, such as -x for a x^2 + b."""
        if self.is_polynomial or self.p == 1:
            return []
        direction, generic_vector = self.compute_basis_direction(x), generate_generic_points(arb(1), arb(2), self.p)
        normal = make_ball_array(
            component.mid() for component in generic_vector - direction * (generic_vector @ direction)
        )

        def evaluate_jet(point: arb) -> tuple[arb, arb]:
            value, slope = normal @ np.array(compute_taylor_coefficients(self.basis, point, 2))
            return value, slope

        others = (zero for zero in self.find_zeros(evaluate_jet, self.basis_breakpoints) if not is_same_point(zero, x))
        return [other for other in others if are_parallel(direction, self.compute_basis_direction(other))]

    @lazy_property
    def is_chebyshev_like(self) -> bool:
        """Whether the basis behaves as the powers 1, t, t^2, ... of some t(x) do, up to a common factor."""
        if self.is_polynomial or self.p <= 2:
            return True

        def compute_products() -> Array:
            # Castelnuovo: the products span just 2p - 1 dimensions exactly if the basis is of that form.
            values = evaluate_functions(self.basis, self.generate_samples(self.basis_breakpoints, 2 * self.p))
            coefficients = generate_generic_points(arb(1), arb(2), 4 * self.p**2).reshape(2, 2 * self.p, self.p) ** 0.5
            return np.asarray((coefficients[0] @ values) * (coefficients[1] @ values))

        if are_rows_dependent(compute_products):
            return True
        ordered = tuple(sorted(self.basis, key=lambda function: (sp.count_ops(function), function.has(X))))
        leading = (zeros.build_wronskian(ordered[:k]) for k in range(1, self.p + 1))  # Polya's criterion
        return not self.basis_breakpoints and not any(self.find_zeros(jet, []) for jet in leading)


@lru_cache(maxsize=64)
def analyse_singularities(
    basis: tuple[sp.Expr, ...], target: sp.Expr, inputs: Distribution, is_polynomial: bool
) -> SingularityAnalysis:
    """Return the cached analysis of `basis` and `target` under the distribution `inputs`.

    Raises InputError if a function has no real value on part of the support, or exceeds the limits of the analysis.
    """
    analysis = SingularityAnalysis(basis, target, inputs, is_polynomial)
    if analysis.dynamic_range_bits > MAX_DECIMAL_RANGE * math.log2(10):
        raise InputError(f"the numbers in the formulas are past the limit: they span more than 1e{MAX_DECIMAL_RANGE}")
    with use_precision(BITS):
        try:
            x = analysis.generate_samples(analysis.breakpoints, 3)
        except ZeroIsolationError:
            raise InputError(
                f"the formulas have too many kinks, jumps or poles: the limit is {zeros.MAX_ZEROS}"
            ) from None
        for function in (target, *basis):
            for point, value in zip(x, evaluate_functions([function], x)[0], strict=True):
                if not value.is_finite():
                    raise InputError(
                        f"{function} has no finite real value at x = {float(point):.3g}, where x is {inputs}"
                    )
    return analysis


def _generate_guards(node: sp.Basic) -> Iterator[sp.Expr]:
    """Yield the expressions at whose zeros the top-level operation of `node` is not analytic."""
    if node.is_Relational:
        yield node.lhs - node.rhs
    elif isinstance(node, sp.Min | sp.Max):
        yield from (first - second for k, first in enumerate(node.args) for second in node.args[:k])
    elif isinstance(node, sp.floor | sp.ceiling):
        yield sp.sin(sp.pi * node.args[0], evaluate=False)
    elif isinstance(node, sp.tan):
        yield sp.cos(node.args[0], evaluate=False)
    elif isinstance(node, sp.Abs | sp.sign | sp.log) or (node.is_Pow and not (node.exp.is_Integer and node.exp > 0)):
        yield from (factor.as_base_exp()[0] for factor in sp.Mul.make_args(node.args[0]))


def generate_generic_points(low: arb, high: arb, count: int) -> Array:
    """Return `count` points between `low` and `high` in general position: no symmetry or period relates two of them."""
    return make_ball_array(
        (low + (high - low) * (0.02 + 0.96 * (GOLDEN_FRACTION * (k + 1) ** 1.1 % 1))).mid() for k in range(count)
    )


def are_parallel(first: Array, second: Array) -> bool:
    """Return whether the vector `second` is a multiple of `first`, to within the tolerance of `is_same_point`."""
    pivot = int(np.argmax([abs(component).mid() for component in first]))
    ratio = second[pivot] / first[pivot]
    return all(is_same_point(a * ratio, b) for a, b in zip(first, second, strict=True))


def are_rows_dependent(compute_rows: Callable[[], Array]) -> bool:
    """Return whether the rows from `compute_rows`, at RANK_BITS of precision, may be linearly dependent."""
    with use_precision(RANK_BITS):
        remaining = list(compute_rows())
        while remaining:
            row, *remaining = remaining
            pivot = int(np.argmax([value.abs_lower() for value in row]))
            if row[pivot].contains(0):
                return True
            remaining = [other - row * (other[pivot] / row[pivot]) for other in remaining]
    return False
