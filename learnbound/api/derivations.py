"""Derivations: the built-in ones by name, and the inversions of any bound or equation."""

from fractions import Fraction

from learnbound_derivations import worker_pool
from learnbound_derivations.catalogue import registry, symbols
from learnbound_derivations.catalogue.bounds import Bound
from learnbound_derivations.errors import InputError
from learnbound_derivations.expressions.terms import RELATIONS, Symbol, is_op
from learnbound_derivations.proofs import equation_solver
from learnbound_derivations.proofs.coercion import TermLike
from learnbound_derivations.proofs.derivation import Derivation
from learnbound_numeric.inputs.arguments import bind_arguments


def derive(
    name: str | Bound,
    quantity: str | None = None,
    *,
    d: int | str | None = None,
    break_point: int | str | None = None,
    growth: str | None = None,
    one_sided: bool = False,
) -> Derivation:
    """Return the built-in derivation `name`, such as "vc-epsilon", or the bound `name` solved for `quantity`.

    `quantity` is "epsilon", "delta" or "sample-size". Every step is checked during this call.
    """
    vc_dimension = _parse_vc_dimension(d=d, break_point=break_point)
    if quantity:
        quantity = quantity.replace("_", "-")
    if isinstance(name, Bound):
        if one_sided:
            raise InputError(f"{name.name} has no one-sided form")
        return worker_pool.run_in_worker(
            registry.derive_inversion, name, quantity or "epsilon", vc_dimension, growth, seconds=60
        )
    return registry.derive_by_name(f"{name}-{quantity}" if quantity else str(name), vc_dimension, growth, one_sided)


def solve(derivation: Derivation | TermLike, unknown: TermLike) -> Derivation:
    """Return the steps that isolate `unknown` in an equation or inequality, or in the end of a derivation."""
    if not isinstance(derivation, Derivation):
        derivation = Derivation(derivation)
    symbol = derivation.reader.read_term(unknown)
    if not is_op(derivation.end, *RELATIONS) or is_op(derivation.end, "ne"):
        raise InputError(f"{derivation.end} is not an equation or inequality")
    if not isinstance(symbol, Symbol) or symbol not in derivation.end.free_symbols:
        raise InputError(f"{symbol} is not a free symbol of {derivation.end}")
    return equation_solver.solve_for_unknown(derivation, symbol).derivation


def _parse_vc_dimension(**keywords: object) -> int | None:
    """Return the VC dimension that `d` or `break_point` in `keywords` specifies, or None if both are None."""
    if all(value is None for value in keywords.values()):
        return None
    vc_dimension = bind_arguments("derive", [symbols.d], keywords)[symbols.d]
    if not isinstance(vc_dimension, Fraction):
        raise InputError("derive takes one d, not an array")
    return int(vc_dimension)
