"""A declared bound on E_out, compiled for a growth function and a kind of observation."""

from collections.abc import Mapping

from learnbound_derivations.catalogue import risks
from learnbound_derivations.catalogue.growth import Growth
from learnbound_derivations.catalogue.risks import Condition, RiskBound, errors, ghost, kl, loss, variance
from learnbound_derivations.catalogue.symbols import M, N, d, delta, epsilon
from learnbound_derivations.errors import InputError
from learnbound_derivations.expressions.notation import cases
from learnbound_derivations.expressions.terms import Symbol, Term, is_op
from learnbound_numeric.bounds.compiled import compile_bound
from learnbound_numeric.inputs.arguments import bind_arguments
from learnbound_numeric.inputs.lazy import lazy_property
from learnbound_numeric.inputs.values import Argument
from learnbound_numeric.risk.binomial import BinomialInversion
from learnbound_numeric.risk.divergence import DivergenceInversion
from learnbound_numeric.risk.ghost_sample import anticipated, tune_ghost_sizes
from learnbound_numeric.risk.guarantee import ClosedFormGuarantee, Guarantee
from learnbound_numeric.risk.hypergeometric import HypergeometricInversion

PARAMETER_ORDER = (errors, loss, variance, kl, N, d, M, delta, ghost)


class CompiledRisk:
    """A risk `bound` compiled for `growth` and the `observed` symbols.

    `observed` holds either errors or loss, and with errors optionally the variance that they imply.
    """

    def __init__(self, bound: RiskBound, growth: Growth | None, observed: tuple[Symbol, ...]) -> None:
        if loss in observed and not bound.accepts_loss:
            supporting_bounds = ", ".join(other.name for other in risks.RISK_BOUNDS.values() if other.accepts_loss)
            raise InputError(
                f"{bound.name} holds only for the 0-1 loss, so pass errors; "
                f"the bounds that accept loss are {supporting_bounds}"
            )
        if growth and not growth.is_bound:
            raise InputError(f"a risk is a guarantee, but growth {growth.name} is {growth.description}; use sauer")
        self.bound, self.growth, self.observed = bound, growth, observed
        self.name = bound.name + (f" with growth {growth.name}" if growth and not growth.needs_d else "")
        symbols = {
            N,
            *observed,
            *(bound.symbols - risks.ERROR_COUNT_SUBSTITUTIONS.keys() if errors in observed else bound.symbols),
        }
        self.parameters = tuple(x for x in PARAMETER_ORDER if x in symbols or (x == d and growth and growth.needs_d))

    def expand_term(self, term: Term) -> Term:
        """Return `term` in `parameters` alone, by substituting m(N) and the statistics that errors determine."""
        term = term.substitute(risks.ERROR_COUNT_SUBSTITUTIONS) if errors in self.observed else term
        return self.growth.substitute_into(term) if self.growth else term

    @lazy_property
    def formula(self) -> Term:
        """Return the bound's declared formula, with the derived closed form substituted for epsilon."""
        if self.bound.gap_bound is None:
            return self.bound.formula
        closed_form = compile_bound(self.bound.gap_bound, self.growth).derive_closed_form(epsilon)
        assert closed_form is not None
        if not is_op(closed_form, "cases"):
            return self.bound.formula.substitute({epsilon: closed_form})
        value, condition, infinity = closed_form.args
        return cases(self.bound.formula.substitute({epsilon: value}), condition, infinity)

    @lazy_property
    def quantity(self) -> Guarantee:
        """Return the evaluator of the bound: a closed form, or the inversion of a divergence or of a tail."""
        common_arguments, inversion = (self.bound.name, self.parameters, self._list_conditions()), self.bound.inversion
        if inversion is None:
            return ClosedFormGuarantee(*common_arguments, self.expand_term(self.formula))
        if inversion.function is risks.DIVERGENCE:
            return DivergenceInversion(*common_arguments, inversion.target)
        if inversion.function is risks.BINOMIAL_TAIL:
            return BinomialInversion(*common_arguments)
        assert self.growth is not None
        return HypergeometricInversion(*common_arguments, self.formula, self.expand_term(inversion.target))

    def _list_conditions(self) -> list[Condition]:
        """Return the bound's own conditions, followed by the validity conditions on errors and variance."""
        conditions = list(self.bound.conditions)
        if errors in self.observed:
            conditions.append(risks.ERROR_COUNT_CONDITION)
        if variance in self.parameters:
            conditions.append(
                risks.VARIANCE_MATCH_CONDITION if errors in self.observed else risks.VARIANCE_RANGE_CONDITION
            )
        return conditions

    def bind_keywords(self, keywords: Mapping[str, object]) -> dict[Symbol, Argument]:
        """Return the validated argument in `keywords` for each parameter. An omitted ghost size is tuned."""
        for symbol in (variance, kl, ghost):
            if keywords.get(symbol.name) is not None and symbol not in self.parameters:
                supporting_bounds = " and ".join(
                    other.name for other in risks.RISK_BOUNDS.values() if symbol in other.symbols
                )
                raise InputError(f"{self.name} takes no {symbol.name}; it is a parameter of {supporting_bounds}")
        if ghost in self.parameters and keywords.get("ghost") is None:
            data_independent_keywords = {name: value for name, value in keywords.items() if name != "errors"}
            keywords = {**keywords, "ghost": self.tune_ghost_size(data_independent_keywords), "anticipated": None}
        elif keywords.get("anticipated") is not None:
            raise InputError("anticipated serves only to tune the ghost size of hypergeometric when ghost is omitted")
        return bind_arguments(self.name, self.parameters, keywords)

    def tune_ghost_size(self, keywords: Mapping[str, object]) -> object:
        """Return the ghost size that minimizes the bound for `keywords`, at their `anticipated` error rate or 0."""
        assert isinstance(self.quantity, HypergeometricInversion)
        error_rate = keywords.get("anticipated")
        required_symbols = [*(symbol for symbol in self.parameters if symbol not in (errors, ghost)), anticipated]
        return tune_ghost_sizes(
            self.quantity,
            bind_arguments(
                self.name, required_symbols, {**keywords, "anticipated": 0 if error_rate is None else error_rate}
            ),
        )
