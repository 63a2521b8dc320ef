"""The dichotomies of a finite hypothesis class on a set of points, and the largest subset that it shatters."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from learnbound_derivations.errors import InputError

MAX_WORK = 60_000_000  # Cell operations, weighted by mask length in units of 4096 hypotheses; a few seconds


@dataclass(frozen=True)
class Shattering:
    """A shattered set: `points` are its indices, and `witness` maps each labelling to a hypothesis index.

    `is_largest` is False if the search reached `MAX_WORK` before it had excluded a larger set.
    """

    dichotomies: int
    points: tuple[int, ...]
    witness: dict[tuple[Any, ...], int]
    is_largest: bool

    @property
    def vc_lower_bound(self) -> int:
        """Return the size of the shattered set, which is a lower bound on the VC dimension."""
        return len(self.points)

    def __repr__(self) -> str:
        search_outcome = "no more of these points are" if self.is_largest else "the search for more was cut short"
        return (
            f"{self.dichotomies} dichotomies. Points {list(self.points)} are shattered, and {search_outcome}.\n"
            f"So the VC dimension is at least {self.vc_lower_bound}: a lower bound, as other points may give more."
        )


def encode_predictions(predictions: NDArray[Any]) -> NDArray[np.bool_]:
    """Return a Boolean matrix that is True where an entry of `predictions` differs from the first entry.

    Raise `InputError` unless `predictions` is a nonempty matrix of at most two labels, with none missing.
    """
    if predictions.ndim != 2 or not predictions.size:
        raise InputError("predictions must be a matrix, with a row for each hypothesis and a column for each point")
    labels = set(predictions.ravel().tolist() if predictions.dtype == object else np.unique(predictions).tolist())
    if any(label is None or (label == label) is not True for label in map(to_python_scalar, labels)):
        raise InputError("a prediction is missing or NaN")
    if len(labels) > 2:
        examples = ", ".join(sorted(map(str, labels))[:3])
        raise InputError(f"predictions must take two values, but take {len(labels)}, such as {examples}")
    return np.asarray(predictions != predictions[0, 0], dtype=bool)


def to_python_scalar(label: Any) -> Any:
    """Return `label` as a built-in Python value if it is a NumPy scalar, and otherwise unchanged."""
    return label.item() if isinstance(label, np.generic) else label


def find_distinct_rows(signs: NDArray[np.bool_]) -> NDArray[np.intp]:
    """Return the index of the first occurrence of each distinct row (dichotomy) of `signs`."""
    first_indices: dict[bytes, int] = {}
    for index, row in enumerate(np.packbits(signs, axis=1)):
        first_indices.setdefault(row.tobytes(), index)
    return np.array(list(first_indices.values()))


def find_shattered_set(predictions: NDArray[Any]) -> Shattering:
    """Return the largest shattered set found in `predictions`: a row per hypothesis, a column per point."""
    signs = encode_predictions(predictions)
    rows = find_distinct_rows(signs)
    search = ShatteredSetSearch(signs[rows])
    points = tuple(search.best_points)
    witness_rows = rows[find_distinct_rows(signs[rows][:, points])]
    witness = {tuple(map(to_python_scalar, predictions[row, points])): int(row) for row in witness_rows}
    return Shattering(len(rows), points, witness, search.work <= MAX_WORK)


class ShatteredSetSearch:
    """A depth-first search for the largest set of columns that the rows of `signs` shatter.

    A shattered set partitions the hypotheses into cells, stored as bit masks. A further point must split every cell.
    """

    def __init__(self, signs: NDArray[np.bool_]) -> None:
        self.masks = [int.from_bytes(column.tobytes(), "little") for column in np.packbits(signs.T, 1, "little")]
        self.cost_per_cell = 1 + len(signs) // 4096
        self.work = 0
        self.best_points: list[int] = []
        self.extend_set([], [2 ** len(signs) - 1], list(map(int, find_distinct_rows(signs.T))))

    def extend_set(self, points: list[int], cells: list[int], candidates: list[int]) -> None:
        """Extend the shattered set `points`, whose partition is `cells`, by `candidates`; update `best_points`."""
        if len(points) > len(self.best_points):
            self.best_points = points
        # r more points need 2^r hypotheses in each cell.
        max_additions = min(map(int.bit_count, cells)).bit_length() - 1
        if len(points) + max_additions <= len(self.best_points):
            return
        self.work += len(candidates) * len(cells) * self.cost_per_cell
        candidates = [p for p in candidates if all(0 != cell & self.masks[p] != cell for cell in cells)]
        for index, point in enumerate(candidates):
            if (
                len(points) + min(max_additions, len(candidates) - index) <= len(self.best_points)
                or self.work > MAX_WORK
            ):
                return
            halves = [half for cell in cells for half in (cell & self.masks[point], cell & ~self.masks[point])]
            self.work += len(halves) * self.cost_per_cell
            self.extend_set([*points, point], halves, candidates[index + 1 :])
