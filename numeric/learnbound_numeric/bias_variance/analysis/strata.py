"""The strata of singular data sets, each represented by an arc that converges to it."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import islice, pairwise

import numpy as np
import sympy as sp
from flint import arb, arb_mat

from learnbound_numeric.bias_variance.analysis.arcs import (
    Arc,
    Cluster,
    Exponent,
    Site,
    measure_fit_growth,
    measure_function_growth,
)
from learnbound_numeric.bias_variance.analysis.singularities import (
    SingularityAnalysis,
    are_parallel,
    generate_generic_points,
)
from learnbound_numeric.bias_variance.analysis.zeros import BITS, is_same_point
from learnbound_numeric.bias_variance.evaluation import Array, X, evaluate_functions, make_ball_array
from learnbound_numeric.inputs.lazy import lazy_property

MAX_EQUIVALENT_INPUTS = 4  # A periodic basis has infinitely many, all with the same growth.


class Strata:
    """The sites at which the fit for one basis and target can be singular, and the arcs that approach them."""

    def __init__(self, analysis: SingularityAnalysis) -> None:
        self.analysis, self.p = analysis, analysis.p
        self._without_target = replace(analysis, target=sp.S.Zero)
        self._orders: dict[Site, Exponent] = {}

    def build_sites(self, points: list[arb]) -> list[Site]:
        """Return both sides of each of `points`, most central first, and then the ends of a bounded support."""
        centre = self.analysis.inputs.convert_from_standard(0)
        sites = [Site(x, side) for x in sorted(points, key=lambda x: abs(x - centre).mid()) for side in (-1, 1)]
        if not self.analysis.inputs.is_normal:
            low, high = self.analysis.inputs.compute_limits(1)
            sites += [Site(low, 1), Site(high, -1)]
        return sites

    @lazy_property
    def tail_sites(self) -> list[Site]:
        """The tails of a normal distribution, if some function changes there as fast as the density does."""
        is_fast_varying = self.has_fast_varying_tails(self.analysis.target, *self.analysis.basis)
        return [Site(None, -1), Site(None, 1)] if is_fast_varying else []

    def has_fast_varying_tails(self, *functions: sp.Expr) -> bool:
        """Return whether one of `functions` has an exponent of order |x|^1.5 or more in a tail of normal inputs."""
        expressions = sp.Tuple(*functions)
        exponents = [node.args[0] for node in expressions.atoms(sp.exp, sp.sinh, sp.cosh, sp.tanh)]
        exponents += [node.exp for node in expressions.atoms(sp.Pow) if node.exp.has(X)]
        if not (exponents and self.analysis.inputs.is_normal):
            return False
        z = 2.0**60
        tail_points = make_ball_array(self.analysis.inputs.convert_from_standard(side * z).mid() for side in (-1, 1))
        return not all(abs(value) < z**1.5 for value in evaluate_functions(exponents, tail_points).flat)

    @lazy_property
    def sites(self) -> list[Site]:
        """The sites of all singular points and tails."""
        return self.build_sites(self.analysis.singular_points) + self.tail_sites

    @lazy_property
    def growth_by_site(self) -> dict[Site, list[Exponent]]:
        """The growth exponents of the basis and of the target at each site that can be a pole."""
        sites = self.build_sites(self.analysis.breakpoints) + self.tail_sites
        return {site: measure_function_growth(self.analysis, site) for site in sites}

    def compute_max_zero_order(self, site: Site) -> Exponent:
        """Return the highest order to which a hypothesis can vanish at `site`."""
        if self.analysis.is_polynomial:
            return Exponent(0 if site.x is None else self.p - 1)
        if site not in self._orders:
            self._orders[site] = measure_fit_growth(self._without_target, Arc((Cluster(site, self.p),), 0, ""))[1]
        return self._orders[site]

    def compute_common_zero_order(self, site: Site) -> float:
        """Return the order to which all hypotheses vanish at `site`."""
        return 0 if self.analysis.is_polynomial else -measure_function_growth(self.analysis, site)[0].value

    def generate_arcs(self, n: int) -> Iterator[Arc]:
        """Yield the arcs of data sets with `n` points.

        Those likeliest to be singular come first, since the search ends once the mean is known not to exist.
        """
        if self.p > 1:
            x = self._generate_regular_points([])[0]
            yield Arc((Cluster(Site(x, 1), n),), 0, "the points nearly coincide", dimension=1)
        for site in self.sites:
            yield from self._generate_single_site_arcs(site, n)
        if self.p > 1:
            yield from self._generate_fold_arcs(n)
            for first, second in self._equivalent_site_pairs:
                yield from self._generate_two_site_arcs(first, second, n)
        if not self.analysis.is_chebyshev_like and (dependent := self._find_dependent_points()) is not None:
            clusters = (Cluster(Site(x, 1), n - self.p + 1 if k == 0 else 1) for k, x in enumerate(dependent))
            coordinates = ", ".join(f"{float(x):.3g}" for x in dependent)
            yield Arc(tuple(clusters), 0, f"the points are near a set such as x = {coordinates}", dimension=self.p - 1)

    def _generate_single_site_arcs(self, site: Site, n: int) -> Iterator[Arc]:
        """Yield the arcs on which some of the `n` points converge to `site` and the others stay in general position."""
        # The critical moment is monotone in the number of free points, unless the orders at the site have gaps.
        free_counts = (0, self.p - 1) if self.analysis.is_polynomial else range(self.p)
        for free_count in dict.fromkeys([*free_counts, n - 1]):
            yield Arc(
                (Cluster(site, n - free_count),),
                free_count,
                f"{_format_point_count(n - free_count, n)} near x = {site}",
            )

    def _generate_fold_arcs(self, n: int) -> Iterator[Arc]:
        """Yield the arcs on which `n` points converge to two regular inputs with parallel basis vectors."""
        for x in self._generate_regular_points(
            [site.x for pair in self._equivalent_site_pairs for site in pair if site.x is not None]
        ):
            for equivalent in self._find_nearest_equivalents(x):
                first, second = Site(x, 1), Site(equivalent, 1)
                description = f"the points are near two that are alike to the model, such as x = {first} and {second}"
                yield Arc((Cluster(first, n - 1), Cluster(second, 1)), 0, description, dimension=1)

    def _generate_two_site_arcs(self, first: Site, second: Site, n: int) -> Iterator[Arc]:
        """Yield the arcs on which `n` points converge to the sites `first` and `second`.

        The two clusters shrink at rates that equalise either their widths in the space of basis directions, or the
        values of the hypotheses that vanish to the highest order.
        """
        max_orders = [self.compute_max_zero_order(site).value for site in (first, second)]
        widths = [
            max_order - self.compute_common_zero_order(site)
            for max_order, site in zip(max_orders, (first, second), strict=True)
        ]
        description = f"the points are near x = {' and '.join(dict.fromkeys(map(str, (first, second))))}"
        for ratio in {a / b for a, b in (max_orders, widths) if min(a, b) > 0.1}:
            rates = 1 / max(1, ratio), min(1, ratio)
            for count in {1, self.p - 1}:
                yield Arc((Cluster(first, n - count, rates[0]), Cluster(second, count, rates[1])), 0, description)

    @lazy_property
    def _equivalent_site_pairs(self) -> list[tuple[Site, Site]]:
        """The pairs of sites at which the basis vectors are parallel."""
        points = {site: self._compute_adjacent_point(site) for site in self.sites if site.x is not None}
        if self.analysis.is_polynomial:
            return [(site, Site(site.x, -site.side)) for site in points if Site(site.x, -site.side) in points]
        directions = {site: self.analysis.compute_basis_direction(x) for site, x in points.items()}
        pairs = []
        for site, x in points.items():
            nearest = sorted(
                (other for other in points if other != site), key=lambda other: abs(points[other] - x).mid()
            )
            parallel_sites = (other for other in nearest if are_parallel(directions[site], directions[other]))
            regular_inputs = (
                y
                for y in self._find_nearest_equivalents(x)
                if not any(is_same_point(y, point) for point in points.values())
            )
            pairs += [
                (site, other)
                for other in (*islice(parallel_sites, 2 * MAX_EQUIVALENT_INPUTS), *(Site(y, 1) for y in regular_inputs))
            ]
        return pairs

    def _compute_adjacent_point(self, site: Site) -> arb:
        """Return an input on the side of `site`, at a relative distance of 2^-(BITS/2)."""
        return site.generate_points(self.analysis, BITS // 2, make_ball_array([1]))[0]

    def _find_nearest_equivalents(self, x: arb) -> list[arb]:
        """Return up to MAX_EQUIVALENT_INPUTS inputs with a basis vector parallel to that at `x`, nearest first."""
        return sorted(self.analysis.find_equivalent_inputs(x), key=lambda y: abs(y - x).mid())[:MAX_EQUIVALENT_INPUTS]

    def _generate_regular_points(self, extra_cuts: list[arb]) -> list[arb]:
        """Return one input in each interval between the singular points and `extra_cuts`, most central first."""
        if self.analysis.is_polynomial:
            return list(self.analysis.generate_samples([], 1))
        points = self.analysis.generate_samples(
            self.analysis.filter_interior_points([*self.analysis.singular_points, *extra_cuts]), 1
        )
        return sorted(points, key=lambda x: abs(x - self.analysis.inputs.convert_from_standard(0)).mid())

    def _find_dependent_points(self) -> Array | None:
        """Return p distinct inputs at which the basis is linearly dependent, or None if the search finds none.

        The search bisects between two ordered sets whose determinants have opposite signs.
        """

        def compute_determinant(x: Array) -> arb:
            return arb_mat(evaluate_functions(self.analysis.basis, x).tolist()).det()

        candidates = np.sort(
            generate_generic_points(*self.analysis.inputs.compute_limits(4), 100 * self.p).reshape(-1, self.p)
        )
        for start, end in pairwise(candidates):
            if (sign := compute_determinant(start)) * compute_determinant(end) < 0:
                for _ in range(BITS // 2):
                    middle = make_ball_array(x.mid() for x in (start + end) / 2)
                    start, end = (middle, end) if compute_determinant(middle) * sign > 0 else (start, middle)
                return np.asarray(start)
        return None


def _format_point_count(count: int, n: int) -> str:
    """Return the subject and verb of a sentence about `count` of `n` points, such as "2 of the points are"."""
    return "a point is" if count == 1 else "all the points are" if count == n else f"{count} of the points are"
