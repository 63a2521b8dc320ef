"""The registry of built-in derivations, by name."""

from collections.abc import Callable
from dataclasses import replace

from learnbound_derivations.catalogue import decomposition, hoeffding, inversions, least_squares, sauer, vc
from learnbound_derivations.catalogue.bounds import BOUNDS, Bound, find_bound
from learnbound_derivations.catalogue.growth import Growth, find_growth
from learnbound_derivations.catalogue.symbols import d
from learnbound_derivations.errors import InputError, make_unknown_name_error
from learnbound_derivations.proofs.derivation import Derivation
from learnbound_derivations.proofs.equation_solver import NoClosedFormError

PROOF_BUILDERS: dict[str, Callable[[], Derivation]] = {
    "bias-variance": decomposition.derive_bias_variance,
    "bias-variance-noise": decomposition.derive_bias_variance_with_noise,
    "zero-one-loss": decomposition.derive_zero_one_loss,
    "least-squares": least_squares.derive_least_squares,
    "hoeffding": hoeffding.derive_hoeffding_inequality,
    "union": hoeffding.derive_union_bound,
    "sauer": sauer.derive_sauer_lemma,
    "sauer-poly": sauer.derive_polynomial_bound,
    "sauer-exp": sauer.derive_exponential_bound,
    "vc": vc.derive_vc_inequality,
}
QUANTITIES = ("epsilon", "delta", "sample-size")
INVERSIONS = {f"{bound}-{quantity}": (bound, quantity) for bound in (*BOUNDS, "consistent") for quantity in QUANTITIES}
WITHOUT_CLOSED_FORM = ("rademacher-sample-size",)  # Listed because detection takes seconds; a test verifies it.
DERIVATION_NAMES = [
    *PROOF_BUILDERS,
    "growth-polynomial",
    *(name for name in INVERSIONS if name not in WITHOUT_CLOSED_FORM),
]


def derive_by_name(
    name: str, vc_dimension: int | None = None, growth: str | None = None, one_sided: bool = False
) -> Derivation:
    """Return the built-in derivation `name`.

    `growth` and `one_sided` apply to inversions, and `vc_dimension` also to "growth-polynomial". An option that does
    not apply raises `InputError`.
    """
    if name in INVERSIONS:
        bound, quantity = INVERSIONS[name]
        return derive_inversion(find_bound(bound, one_sided), quantity, vc_dimension, growth)
    if name not in DERIVATION_NAMES:
        raise make_unknown_name_error("derivation", name, DERIVATION_NAMES)
    reject_options(name, growth=growth, one_sided=one_sided or None, d=vc_dimension if name in PROOF_BUILDERS else None)
    return PROOF_BUILDERS[name]() if name in PROOF_BUILDERS else sauer.derive_growth_polynomial(vc_dimension)


def derive_inversion(bound: Bound, quantity: str, vc_dimension: int | None, growth: str | None) -> Derivation:
    """Return the derivation that solves `bound` for `quantity`, one of `QUANTITIES`.

    `growth` names the formula to substitute for m, and `vc_dimension` is the value of d in it.
    """
    if quantity not in QUANTITIES:
        raise make_unknown_name_error("quantity", quantity, QUANTITIES)
    if not bound.has_growth:
        reject_options(bound.name, growth=growth, d=vc_dimension)
    if quantity == "sample-size":
        try:
            return inversions.derive_sample_size(
                bound, specialize_growth(growth or "exp", vc_dimension) if bound.has_growth else None
            )
        except NoClosedFormError as error:
            message = str(error)
            if growth not in (None, "exp", "power"):
                message += "; the growths exp and power may have one"
            raise NoClosedFormError(f"{message}; sample-size computes N numerically") from error
    derivation = (
        inversions.derive_error_bar(bound) if quantity == "epsilon" else inversions.derive_failure_probability(bound)
    )
    if growth is None and vc_dimension is None:
        return derivation
    return inversions.derive_growth_substitution(derivation, specialize_growth(growth or "sauer", vc_dimension))


def specialize_growth(name: str, vc_dimension: int | None) -> Growth:
    """Return the growth formula `name`, with `vc_dimension` substituted for d unless it is None."""
    growth = find_growth(name)
    if not growth.needs_d:
        reject_options(f"the class {name}", d=vc_dimension)
    return growth if vc_dimension is None else replace(growth, formula=growth.formula.substitute({d: vc_dimension}))


def reject_options(subject: str, **options: object) -> None:
    """Raise `InputError`, saying that `subject` takes no such option, if any of `options` is not None."""
    for option, value in options.items():
        if value is not None:
            raise InputError(f"{subject} takes no {option}")
