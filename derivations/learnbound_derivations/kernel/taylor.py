"""Inequalities that are tight at a point, by Taylor's theorem with Lagrange's remainder.

If f and its derivatives below the k-th vanish at c, then f(x) = f^(k)(t) (x - c)^k / k! for some t between c and x.
"""

from contextlib import suppress

from learnbound_derivations.expressions.domains import REAL
from learnbound_derivations.expressions.errors import UnsupportedError
from learnbound_derivations.expressions.functions import NAMED_FUNCTIONS
from learnbound_derivations.expressions.notation import derivative, forall, ln
from learnbound_derivations.expressions.terms import Call, Symbol, Term, as_term, get_bound_symbols, is_op
from learnbound_derivations.kernel.atoms import Equal, make_fresh_variable
from learnbound_derivations.kernel.hypotheses import build_segment_constraint
from learnbound_derivations.kernel.logic import build_less_equal
from learnbound_derivations.kernel.normalization import Normalizer

MAX_ORDER, MAX_VARIABLES = 4, 2
TRANSCENDENTAL_KINDS = ("e", *(function.kind for function in NAMED_FUNCTIONS if function.has_transcendental_family))


def prove_by_taylor(claim: Term, normalizer: Normalizer) -> bool:
    """Return whether the inequality `claim` follows from a Taylor expansion at 0, at 1 or at one of its variables."""
    claim = _replace_calls(claim, {})
    subterms, variables = list(claim.walk()), sorted(claim.free_symbols, key=str)
    is_elementary = not any(map(get_bound_symbols, subterms))
    is_transcendental = any(is_op(part, *TRANSCENDENTAL_KINDS) for part in subterms)
    if not (is_op(claim, "le", "ge") and is_elementary and is_transcendental and len(variables) <= MAX_VARIABLES):
        return False
    left, right = claim.args if is_op(claim, "le") else claim.args[::-1]
    return any(
        _prove_nonnegative_from_centre(difference, x, centre, normalizer)
        for difference in (right - left, ln(right) - ln(left))
        for x in variables
        for centre in (as_term(0), as_term(1), *(other for other in variables if other != x))
    )


def _replace_calls(term: Term, symbols: dict[Term, Symbol]) -> Term:
    """Return `term` with each function call replaced by a symbol, which is recorded in `symbols`.

    What holds for every number holds for the value of any function.
    """
    if isinstance(term, Call):
        return symbols.setdefault(term, Symbol(f"value {len(symbols)}", term.function.domain))
    return term.with_args(*(_replace_calls(arg, symbols) for arg in term.args))


def _prove_nonnegative_from_centre(difference: Term, x: Symbol, centre: Term, normalizer: Normalizer) -> bool:
    """Return whether `difference` is 0 at `x` = `centre`, with a nonnegative Taylor remainder and no new conditions."""
    with suppress(UnsupportedError):
        outer, t = (
            normalizer.copy(),
            Symbol("t").make_distinct_from({symbol.name for symbol in difference.free_symbols}),
        )
        endpoints, point = (outer.normalize_term(centre), outer.normalize_term(x)), make_fresh_variable(t, REAL)
        on_segment = outer.enter_binder(forall(difference >= 0, t), point)
        on_segment.hypotheses.statements.append(build_segment_constraint(point, *endpoints))
        current_derivative = difference.substitute({x: t})
        for order in range(1, MAX_ORDER + 1):
            value_at_centre = outer.normalize_term(current_derivative.substitute({t: centre}))
            if not outer.hypotheses.holds_by_cancellation(Equal(value_at_centre, 0)) or outer.conditions:
                return False
            current_derivative = derivative(current_derivative, t)
            remainder = on_segment.normalize_term(current_derivative) * (endpoints[1] - endpoints[0]) ** (order % 2)
            if on_segment.conditions:
                return False
            if on_segment.hypotheses.entails_goal(build_less_equal(0, remainder), thorough=False):
                return True
    return False
