"""Growth functions, break points and shattering for built-in classes, user-defined classes and formulas."""

import re
from collections.abc import Iterable
from itertools import accumulate
from math import comb
from typing import Any

import numpy as np
from numpy.typing import NDArray

from learnbound_derivations import worker_pool
from learnbound_derivations.catalogue import break_points
from learnbound_derivations.catalogue.break_points import GrowthFunction
from learnbound_derivations.catalogue.declaration import convert_to_catalogue_formula
from learnbound_derivations.catalogue.growth import GROWTH_FORMULAS, find_growth
from learnbound_derivations.errors import InputError
from learnbound_derivations.expressions.domains import Domain
from learnbound_numeric.bounds import shattering
from learnbound_numeric.bounds.shattering import Shattering
from learnbound_numeric.inputs.values import parse_scalar_argument

TABLE_SIZE_DOMAIN = Domain(1, 1000, whole=True)


def growth_function(subject: object) -> GrowthFunction:
    """Return the formula, break point and VC dimension of `subject`, a class name or a formula in N.

    For a formula, the result also states whether Sauer's lemma rules it out as a growth function.
    """
    if isinstance(subject, str):
        if subject in GROWTH_FORMULAS:
            raise InputError(f"{subject} is a bound on growth functions; expected a class name or a formula in N")
        if re.fullmatch("[a-z-]{5,}(:.*)?", subject):  # A class name: a formula would have digits or operators.
            return break_points.analyze_class_growth(find_growth(subject))
    return worker_pool.run_in_worker(
        break_points.analyze_growth_formula, convert_to_catalogue_formula(subject), seconds=30
    )


def growth_table(n: int | str = 8, k: int | str = 6) -> list[list[int]]:
    """Return B(N, k), the maximum number of dichotomies on N points with break point k: rows 1..`n`, columns 1..`k`."""
    row_count, column_count = (
        int(parse_scalar_argument(name, size, TABLE_SIZE_DOMAIN)) for name, size in (("n", n), ("k", k))
    )
    return [
        list(accumulate(comb(point_count, j) for j in range(column_count))) for point_count in range(1, row_count + 1)
    ]


def dichotomies(hypotheses: Any, points: Iterable[Any] | None = None) -> int:
    """Return the number of distinct labellings that `hypotheses` give. The arguments are those of `shatter`."""
    return len(
        shattering.find_distinct_rows(shattering.encode_predictions(_build_prediction_matrix(hypotheses, points)))
    )


def shatter(hypotheses: Any, points: Iterable[Any] | None = None) -> Shattering:
    """Return the largest subset of the points that `hypotheses` shatter; its size is a lower bound on the VC dimension.

    `hypotheses` is a prediction matrix with a row for each hypothesis or, with `points`, functions of one point.
    """
    return shattering.find_shattered_set(_build_prediction_matrix(hypotheses, points))


def _build_prediction_matrix(hypotheses: Any, points: Iterable[Any] | None) -> NDArray[Any]:
    """Return an array with a row for each of `hypotheses`: its predictions at `points`, or the row itself if None."""
    if points is not None:
        functions = list(hypotheses)
        if not all(map(callable, functions)):
            raise InputError("with points, each hypothesis must be a function of one point")
        point_list = list(np.asarray(points) if hasattr(points, "__array__") else points)  # Rows of a DataFrame
        hypotheses = [[function(point) for point in point_list] for function in functions]
    try:
        return np.asarray(hypotheses)
    except ValueError:
        raise InputError("predictions must be a matrix, but its rows differ in length") from None
