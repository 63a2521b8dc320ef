"""Upper bounds on E_out, from a count of errors or a mean loss. Numbers and arrays are taken as in `bounds`."""

from collections.abc import Mapping
from functools import lru_cache
from math import isnan
from typing import Any, overload

import numpy as np
from numpy.typing import NDArray

from learnbound.api.bounds import ArrayArgument, ScalarArgument, resolve_growth, validate_selector_types
from learnbound_derivations.catalogue import risks
from learnbound_derivations.catalogue.growth import Growth
from learnbound_derivations.errors import InputError
from learnbound_numeric.inputs.digits import PreciseFloat
from learnbound_numeric.inputs.values import FloatArray
from learnbound_numeric.risk.compiled import CompiledRisk


@overload
def risk(bound: str, *, digits: None = None, **parameters: ScalarArgument) -> float: ...  # type: ignore[overload-overlap]
@overload
def risk(bound: str, *, digits: None = None, **parameters: ArrayArgument) -> FloatArray: ...
@overload
def risk(bound: str, *, digits: int, **parameters: ScalarArgument) -> PreciseFloat: ...
@overload
def risk(bound: str, *, digits: int, **parameters: ArrayArgument) -> NDArray[np.object_]: ...
def risk(
    bound: str,
    *,
    errors: ArrayArgument = None,
    loss: ArrayArgument = None,
    n: ArrayArgument = None,
    delta: ArrayArgument = None,
    d: ArrayArgument = None,
    growth: Any = None,
    one_sided: Any = False,
    digits: int | None = None,
    **parameters: ArrayArgument,
) -> Any:
    """Return a bound on E_out at confidence 1 - `delta`, from a count of `errors` or a mean `loss` on `n` examples.

    A float is never below the bound's true value, and within 1e-13 of it. Some bounds take `hypotheses`,
    `variance` (of the losses, with n - 1) or `kl`. "hypergeometric" takes `ghost`, or else chooses it with
    `ghost_size`, for the error rate `anticipated`.
    """
    keywords = {"errors": errors, "loss": loss, "n": n, "delta": delta, "d": d, **parameters}
    compiled = resolve_risk(bound, growth, one_sided, keywords)
    if digits is None and not isnan(value := compiled.quantity.evaluate_fast_path(keywords)):
        return value
    return compiled.quantity(compiled.bind_keywords(keywords), digits)


@overload
def ghost_size(**parameters: ScalarArgument) -> int: ...  # type: ignore[overload-overlap]
@overload
def ghost_size(**parameters: ArrayArgument) -> NDArray[np.int64]: ...
def ghost_size(
    *,
    n: ArrayArgument = None,
    d: ArrayArgument = None,
    delta: ArrayArgument = None,
    growth: Any = None,
    anticipated: ArrayArgument = None,
    **parameters: ArrayArgument,
) -> Any:
    """Return the ghost sample size that minimizes the hypergeometric bound at error rate `anticipated` (default 0)."""
    compiled = resolve_risk("hypergeometric", growth, False, {"errors": 0})
    return compiled.tune_ghost_size({"n": n, "d": d, "delta": delta, "anticipated": anticipated, **parameters})


def resolve_risk(
    bound: str, growth: str | Growth | None, one_sided: bool, keywords: Mapping[str, object]
) -> CompiledRisk:
    """Return the cached, compiled risk bound `bound`, for whichever of errors, loss and variance `keywords` has."""
    has_errors = keywords.get("errors") is not None
    has_loss = keywords.get("loss") is not None
    has_variance = keywords.get("variance") is not None
    try:
        return _resolve_risk_cached(bound, growth, one_sided, has_errors, has_loss, has_variance)
    except TypeError:  # Validating only on failure keeps the cached path fast.
        validate_selector_types(bound, growth, one_sided)
        raise


@lru_cache(maxsize=256)
def _resolve_risk_cached(
    name: str, growth: str | Growth | None, one_sided: bool, has_errors: bool, has_loss: bool, has_variance: bool
) -> CompiledRisk:
    """Validate the options against the risk bound `name`, and return it compiled for the observed quantities."""
    if one_sided not in (True, False):
        raise InputError(f"one_sided = {one_sided!r} must be True or False")
    if not isinstance(name, str):
        raise InputError("risk takes a bound by its name; for a declared bound, add E_in to its epsilon")
    bound = risks.find_risk_bound(name, one_sided)
    if has_errors == has_loss:
        if bound.accepts_loss:
            raise InputError(f"{name} needs either errors (a count) or loss (a mean in [0, 1])")
        raise InputError(f"{name} needs errors (a count), and takes no loss")
    if growth is not None and not bound.has_growth:
        raise InputError(f"{name} has no growth function, so it takes no growth")
    observed_symbols = [risks.loss if has_loss else risks.errors]
    if has_variance and risks.variance in bound.symbols:
        observed_symbols.append(risks.variance)
    return CompiledRisk(bound, resolve_growth(growth).growth if bound.has_growth else None, tuple(observed_symbols))
