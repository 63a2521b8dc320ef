"""Importance sampling of data sets in the unit cube.

Most of a variance can come from rare data sets in which all points, or all but a few outliers, form one cluster. These
are oversampled, and their weights are reduced to compensate.
"""

import math
from dataclasses import dataclass

import numpy as np

from learnbound_numeric.bias_variance.evaluation import Array

EXTRA_COORDINATES = 2
MAX_OUTLIERS = 4


@dataclass(frozen=True)
class ClusterProposal:
    """A proposal distribution that is an equal mixture of clustered data sets.

    In component j, all points but j outliers have a range that is Beta(`shapes[j]`, 2). For comparison, m independent
    uniform points have a range that is Beta(m - 1, 2).
    """

    shapes: tuple[float, ...]

    @classmethod
    def for_polynomial_fit(cls, n: int, p: int, shape_factor: float) -> "ClusterProposal":
        """Return the proposal for `n` points and `p` parameters, with its Beta shapes scaled by `shape_factor`.

        At a `shape_factor` of 1, the weights just cancel the growth of a squared polynomial fit.
        """
        outlier_counts = range(min(p - 2, MAX_OUTLIERS, n - 3) + 1)
        return cls(tuple(max(0.5, shape_factor * (n - 1 - 2 * (p - 1) + j)) for j in outlier_counts))

    def draw_data_sets(self, u: Array) -> tuple[Array, Array]:
        """Return data sets and their importance weights, one for each column of the uniform variates `u`.

        The rows of `u` determine the range (two rows), its position, the mixture component, and the other points.
        """
        outlier_counts = (u[3] * len(self.shapes)).astype(int)
        shape = np.array(self.shapes)[outlier_counts]
        width = np.maximum(u[0] ** (1 / shape) * u[1] ** (1 / (shape + 1)), 1e-12)  # Keeps the points distinct.
        low = u[2] * (1 - width)
        is_outlier = np.arange(len(u) - 4)[:, None] < outlier_counts
        points = np.concatenate([[low, low + width], np.where(is_outlier, u[4:], low + width * u[4:])])
        return np.clip(points, 2.0**-53, 1 - 2.0**-53), 1 / self._compute_density(np.sort(points, axis=0))

    def _compute_density(self, sorted_points: Array) -> Array:
        """Return the proposal density of each column of `sorted_points`.

        Any j points could be the outliers, so the sum is over how many of them lie below and above the cluster.
        """
        n, total = len(sorted_points), np.zeros(sorted_points.shape[1])
        for below in range(len(self.shapes)):
            for above in range(len(self.shapes) - below):
                log_width = np.log(sorted_points[n - 1 - above] - sorted_points[below])
                for j in range(below + above, len(self.shapes)):
                    m, shape = n - j, self.shapes[j]
                    fraction = math.comb(n - below - above - 2, m - 2) / math.comb(n, j)
                    total += fraction * shape * (shape + 1) / (m * (m - 1)) * np.exp((shape - (m - 1)) * log_width)
        return total / len(self.shapes)


def compute_weighted_tail_index(n: int, p: int) -> float:
    """Return the order below which a polynomial fit to bounded labels effectively has moments under the proposal.

    The fit has `n` points and `p` parameters. The limit comes from data sets with two clusters, or with more outliers
    than any mixture component has.
    """
    if n < 2 * p:
        return 0
    excess_outliers = p - 2 - MAX_OUTLIERS
    return (
        math.inf
        if p == 2
        else min(2 * (n - 2) / (p - 1), 1 + (n - p) / excess_outliers if excess_outliers > 0 else math.inf)
    )
