"""Generalization bounds and growth functions, as numbers.

Each number may be an int, a float, a Fraction, a Decimal, text such as "1e-400", or an array of these;
arrays broadcast. `break_point` may be passed instead of d, and `confidence` instead of delta.
"""

from collections.abc import Mapping
from decimal import Decimal
from fractions import Fraction
from functools import lru_cache
from math import isnan
from typing import Any, TypeAlias, overload

import numpy as np
from numpy.typing import NDArray

from learnbound_derivations.catalogue import symbols
from learnbound_derivations.catalogue.bounds import Bound, find_bound
from learnbound_derivations.catalogue.growth import Growth, find_growth
from learnbound_derivations.errors import InputError
from learnbound_numeric.bounds import cross_checks
from learnbound_numeric.bounds.compiled import CompiledBound, compile_bound
from learnbound_numeric.bounds.cross_checks import CrossCheck as CrossCheck
from learnbound_numeric.bounds.growth import CompiledGrowth
from learnbound_numeric.compiler.quantity import Quantity, map_points
from learnbound_numeric.inputs.arguments import bind_arguments
from learnbound_numeric.inputs.digits import PreciseFloat
from learnbound_numeric.inputs.values import FloatArray
from learnbound_numeric.solvers import sample_size as sample_size_solver

# The overloads distinguish scalar from array arguments; the implementation's signature lists the keywords.
ScalarArgument: TypeAlias = float | str | Fraction | Decimal | np.number[Any] | Growth | None
ArrayArgument: TypeAlias = object
BoundOrName: TypeAlias = str | Bound


@overload
def epsilon(bound: BoundOrName, *, digits: None = None, **parameters: ScalarArgument) -> float: ...  # type: ignore[overload-overlap]
@overload
def epsilon(bound: BoundOrName, *, digits: None = None, **parameters: ArrayArgument) -> FloatArray: ...
@overload
def epsilon(bound: BoundOrName, *, digits: int, **parameters: ScalarArgument) -> PreciseFloat: ...
@overload
def epsilon(bound: BoundOrName, *, digits: int, **parameters: ArrayArgument) -> NDArray[np.object_]: ...
def epsilon(
    bound: BoundOrName,
    *,
    n: ArrayArgument = None,
    d: ArrayArgument = None,
    delta: ArrayArgument = None,
    growth: Any = None,
    one_sided: Any = False,
    digits: int | None = None,
    **parameters: ArrayArgument,
) -> Any:
    """Return the limit on |E_out - E_in| that `bound` gives for `n` examples, with probability at least 1 - `delta`.

    The result is a float with relative error below 1e-13, or an mpmath number with `digits` correct digits.
    """
    compiled = resolve_bound(bound, growth, one_sided)
    return _evaluate_quantity(compiled.epsilon, compiled, {"n": n, "d": d, "delta": delta, **parameters}, digits)


@overload
def delta(bound: BoundOrName, *, digits: None = None, **parameters: ScalarArgument) -> float: ...  # type: ignore[overload-overlap]
@overload
def delta(bound: BoundOrName, *, digits: None = None, **parameters: ArrayArgument) -> FloatArray: ...
@overload
def delta(bound: BoundOrName, *, digits: int, **parameters: ScalarArgument) -> PreciseFloat: ...
@overload
def delta(bound: BoundOrName, *, digits: int, **parameters: ArrayArgument) -> NDArray[np.object_]: ...
def delta(
    bound: BoundOrName,
    *,
    n: ArrayArgument = None,
    d: ArrayArgument = None,
    epsilon: ArrayArgument = None,
    growth: Any = None,
    one_sided: Any = False,
    digits: int | None = None,
    **parameters: ArrayArgument,
) -> Any:
    """Return the limit that `bound` gives on P[|E_out - E_in| > `epsilon`] for `n` examples. It may exceed 1.

    A result that underflows float64 is rounded up, never to 0; `log_delta` and `digits` have no such limit.
    """
    compiled = resolve_bound(bound, growth, one_sided)
    return _evaluate_quantity(compiled.delta, compiled, {"n": n, "d": d, "epsilon": epsilon, **parameters}, digits)


@overload
def log_delta(bound: BoundOrName, *, digits: None = None, **parameters: ScalarArgument) -> float: ...  # type: ignore[overload-overlap]
@overload
def log_delta(bound: BoundOrName, *, digits: None = None, **parameters: ArrayArgument) -> FloatArray: ...
@overload
def log_delta(bound: BoundOrName, *, digits: int, **parameters: ScalarArgument) -> PreciseFloat: ...
@overload
def log_delta(bound: BoundOrName, *, digits: int, **parameters: ArrayArgument) -> NDArray[np.object_]: ...
def log_delta(
    bound: BoundOrName,
    *,
    n: ArrayArgument = None,
    d: ArrayArgument = None,
    epsilon: ArrayArgument = None,
    growth: Any = None,
    one_sided: Any = False,
    digits: int | None = None,
    **parameters: ArrayArgument,
) -> Any:
    """Return the natural logarithm of `delta` for the same arguments."""
    compiled = resolve_bound(bound, growth, one_sided)
    return _evaluate_quantity(compiled.log_delta, compiled, {"n": n, "d": d, "epsilon": epsilon, **parameters}, digits)


@overload
def sample_size(bound: BoundOrName, **parameters: ScalarArgument) -> int: ...  # type: ignore[overload-overlap]
@overload
def sample_size(bound: BoundOrName, **parameters: ArrayArgument) -> NDArray[np.int64]: ...
def sample_size(
    bound: BoundOrName,
    *,
    epsilon: ArrayArgument = None,
    delta: ArrayArgument = None,
    d: ArrayArgument = None,
    growth: Any = None,
    one_sided: Any = False,
    **parameters: ArrayArgument,
) -> Any:
    """Return the exact minimum n such that `bound` guarantees `epsilon` and `delta` for all sample sizes >= n.

    An array result has dtype int64, or holds Python integers if a value overflows int64.
    """
    compiled = resolve_bound(bound, growth, one_sided)
    criterion, keywords = compiled.criterion, {"epsilon": epsilon, "delta": delta, "d": d, **parameters}
    return sample_size_solver.compute_scalar_sample_size(criterion, keywords) or sample_size_solver.compute_sample_size(
        criterion, bind_arguments(compiled.name, compiled.get_input_parameters(symbols.N), keywords)
    )


@overload
def growth(*, digits: None = None, **parameters: ScalarArgument) -> int: ...  # type: ignore[overload-overlap]
@overload
def growth(*, digits: int, **parameters: ScalarArgument) -> PreciseFloat: ...
@overload
def growth(*, digits: int | None = None, **parameters: ArrayArgument) -> NDArray[Any]: ...
def growth(
    *,
    n: ArrayArgument = None,
    d: ArrayArgument = None,
    growth: Any = None,
    digits: int | None = None,
    **parameters: ArrayArgument,
) -> Any:
    """Return the growth function m(`n`) as an exact integer. For growth "exp" and 1 <= d <= n, return a float."""
    compiled = resolve_growth(growth)
    return compiled(bind_arguments(compiled.name, compiled.parameters, {"n": n, "d": d, **parameters}), digits)


@overload
def log_growth(*, digits: None = None, **parameters: ScalarArgument) -> float: ...  # type: ignore[overload-overlap]
@overload
def log_growth(*, digits: None = None, **parameters: ArrayArgument) -> FloatArray: ...
@overload
def log_growth(*, digits: int, **parameters: ScalarArgument) -> PreciseFloat: ...
@overload
def log_growth(*, digits: int, **parameters: ArrayArgument) -> NDArray[np.object_]: ...
def log_growth(
    *,
    n: ArrayArgument = None,
    d: ArrayArgument = None,
    growth: Any = None,
    digits: int | None = None,
    **parameters: ArrayArgument,
) -> Any:
    """Return the natural logarithm of `growth` for the same arguments."""
    compiled = resolve_growth(growth)
    return _evaluate_quantity(compiled.log, compiled, {"n": n, "d": d, **parameters}, digits)


@overload
def cross_check(bound: BoundOrName, **parameters: ScalarArgument) -> CrossCheck: ...  # type: ignore[overload-overlap]
@overload
def cross_check(bound: BoundOrName, **parameters: ArrayArgument) -> NDArray[np.object_]: ...
def cross_check(bound: BoundOrName, *, growth: Any = None, one_sided: Any = False, **parameters: ArrayArgument) -> Any:
    """Return the omitted one of n, epsilon and delta for `bound`, verified against an mpmath reference.

    The result has `.value`, `.reference`, and the `.digits` that agree. A disagreement beyond the accuracy
    contract raises an ArithmeticError.
    """
    compiled = resolve_bound(bound, growth, one_sided)
    passed_names = {
        keyword.replace("confidence", "delta") for keyword, value in parameters.items() if value is not None
    }
    missing = [keyword for keyword in ("n", "epsilon", "delta") if keyword not in passed_names]
    if len(missing) != 1:
        raise InputError("cross_check takes exactly two of n, epsilon and delta, and checks the third")
    unknown = symbols.PARAMETERS[missing[0]]
    arguments = bind_arguments(compiled.name, compiled.get_input_parameters(unknown), parameters)
    return map_points(arguments, lambda point: cross_checks.check_bound(compiled, unknown, point))


def resolve_bound(bound: BoundOrName, growth: str | Growth | None = None, one_sided: bool = False) -> CompiledBound:
    """Return the cached, compiled form of `bound` with the growth function `growth`, one-sided if `one_sided`."""
    try:
        return _resolve_bound_cached(bound, growth, one_sided)
    except TypeError:  # Validating only on failure keeps the cached path fast.
        validate_selector_types(bound, growth, one_sided)
        raise


def validate_selector_types(bound: object, growth: object, one_sided: object) -> None:
    """Raise InputError if `bound`, `growth` or `one_sided` has the wrong type, such as a list."""
    if not (isinstance(bound, str | Bound) and isinstance(growth, str | Growth | None) and isinstance(one_sided, bool)):
        raise InputError("expected one bound name, at most one growth name, and one_sided = True or False") from None


@lru_cache(maxsize=256)
def _resolve_bound_cached(bound: BoundOrName, growth: str | Growth | None, one_sided: bool) -> CompiledBound:
    """Validate `growth` and `one_sided` against `bound`, and return the compiled bound."""
    if one_sided not in (True, False):
        raise InputError(f"one_sided = {one_sided!r} must be True or False")
    if one_sided and isinstance(bound, Bound):
        raise InputError(f"{bound.name} has no one-sided form")
    definition = bound if isinstance(bound, Bound) else find_bound(bound, one_sided)
    if not definition.has_growth and growth is not None:
        raise InputError(f"{definition.name} has no growth function, so it takes no growth")
    return compile_bound(definition, resolve_growth(growth).growth if definition.has_growth else None)


def resolve_growth(growth: str | Growth | None) -> CompiledGrowth:
    """Return the cached, compiled growth function for `growth`: a name, a `Growth`, or None for "sauer"."""
    return _resolve_growth_cached(growth if growth is None or isinstance(growth, Growth) else str(growth))


@lru_cache(maxsize=256)
def _resolve_growth_cached(growth: str | Growth | None) -> CompiledGrowth:
    """Look up `growth` if it is a name or None, and return its compiled form."""
    return CompiledGrowth(growth if isinstance(growth, Growth) else find_growth("sauer" if growth is None else growth))


def _evaluate_quantity(
    quantity: Quantity,
    compiled: CompiledBound | CompiledGrowth,
    keywords: Mapping[str, object],
    digits: int | None,
) -> Any:
    """Return `quantity` at `keywords`, by the scalar float64 fast path if that applies and `digits` is None.

    `compiled` supplies the name for error messages.
    """
    if digits is None and not isnan(value := quantity.evaluate_fast_path(keywords)):
        return value
    return quantity(bind_arguments(compiled.name, quantity.parameters, keywords), digits)
