"""User-declared bounds, and the numerically stable form of any formula."""

from collections.abc import Mapping
from typing import Any

import sympy as sp

from learnbound.api.bounds import resolve_bound, resolve_growth
from learnbound_derivations.catalogue.bounds import BOUNDS_BY_NAME, Bound
from learnbound_derivations.catalogue.declaration import build_bound, convert_to_formula
from learnbound_derivations.catalogue.growth import Growth
from learnbound_derivations.catalogue.symbols import PARAMETERS, N, delta, epsilon
from learnbound_derivations.errors import InputError, make_unknown_name_error
from learnbound_derivations.expressions.domains import Domain
from learnbound_numeric.compiler.export import generate_numpy_module
from learnbound_numeric.compiler.formula import Formula, Logarithm
from learnbound_numeric.inputs.arguments import get_parameter_keyword

QUANTITIES = {"epsilon": epsilon, "delta": delta, "log_delta": delta, "sample_size": N}


def declare_bound(
    statement: object,
    name: str = "the formula",
    *,
    domains: Mapping[str, Domain] | None = None,
    source: str = "",
) -> Bound:
    """Return a bound that can be passed instead of a built-in bound's name. `statement` is assumed, not proved.

    The statement is `delta = tail`, `epsilon = ...`, `N >= ...` or `P[deviation > threshold] <= tail`, as LaTeX,
    plain text, SymPy or a term. With an event, epsilon denotes its entire threshold. The statement may use N, d,
    M and the growth function m. Any other symbol is an additional keyword parameter, which is positive unless
    `domains` has an entry for it.
    """
    return build_bound(statement, name, source, domains or {})


def stable_form(
    formula: Any, quantity: str | None = None, *, growth: str | Growth | None = None, one_sided: bool = False,
    domains: Mapping[str, Domain] | None = None,
) -> sp.Expr:  # fmt: skip
    """Return the numerically stable, log-space form of `formula` as a SymPy expression.

    If `formula` is a bound, `quantity` selects "epsilon", "delta", "log_delta" or "sample_size". Otherwise `formula`
    is text, SymPy, a term or a derivation, whose symbols are real unless they have their own domain or one in
    `domains`.
    """
    return _compile_stable_form(formula, quantity, growth, one_sided, domains)[1]


def numpy_source(
    formula: Any, quantity: str | None = None, *, growth: str | Growth | None = None, one_sided: bool = False,
    domains: Mapping[str, Domain] | None = None, name: str | None = None,
) -> str:  # fmt: skip
    """Return the source of a NumPy-only module whose function `name` evaluates `stable_form` of the same arguments."""
    compiled, expression = _compile_stable_form(formula, quantity, growth, one_sided, domains)
    return generate_numpy_module(name or quantity or "formula", compiled, expression)


def _compile_stable_form(
    formula: Any, quantity: str | None, growth: Any, one_sided: bool, domains: Mapping[str, Domain] | None
) -> tuple[Formula, sp.Expr]:
    """Return the compiled `formula` (or that bound's `quantity`) and its stable SymPy form."""
    if quantity is not None:
        if domains:
            raise InputError("domains does not apply to a bound; pass domains to declare_bound")
        if quantity not in QUANTITIES:
            raise make_unknown_name_error("quantity", quantity, QUANTITIES)
        bound = resolve_bound(formula, growth, one_sided)
        if (term := bound.build_export_form(QUANTITIES[quantity])) is None:
            raise InputError(
                f"{bound.bound.name} has no closed form for {quantity}; it is computed by numerical search"
            )
        formula_class = Logarithm if QUANTITIES[quantity] == delta else Formula
        compiled = formula_class(term, bound.get_input_parameters(QUANTITIES[quantity]))
        return compiled, sp.exp(compiled.stable_form, evaluate=False) if quantity == "delta" else compiled.stable_form
    if isinstance(formula, Bound) or (isinstance(formula, str) and formula in BOUNDS_BY_NAME):
        raise InputError(f"quantity is required for a bound; choose from {', '.join(QUANTITIES)}")
    term = resolve_growth(growth).growth.substitute_into(convert_to_formula(formula, domains or {}))
    symbols_by_keyword = {get_parameter_keyword(symbol): symbol for symbol in term.free_symbols}
    compiled = Formula(term, [symbols_by_keyword[keyword] for keyword in PARAMETERS if keyword in symbols_by_keyword])
    return compiled, compiled.stable_form
