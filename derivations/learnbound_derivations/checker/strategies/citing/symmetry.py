"""Expectations that are equal by symmetry: over Rademacher signs, a sample, and its ghost sample (primed names)."""

from learnbound_derivations.checker.model.obligation import Obligation
from learnbound_derivations.checker.model.roles import get_base_names
from learnbound_derivations.checker.prose.flags import ProseFlag
from learnbound_derivations.checker.semantics.polarity import (
    expand_summands,
    get_factors,
    is_difference,
    rewrite_bottom_up,
)
from learnbound_derivations.checker.semantics.unfolding import get_bound_variables
from learnbound_derivations.checker.strategies.citing.events import THRESHOLD_NAMES
from learnbound_derivations.expressions.terms import RANGE_BINDERS
from learnbound_derivations.parser.names import strip_fonts
from learnbound_derivations.parser.syntax import (
    AVERAGES_AND_COVARIANCE,
    NOTHING,
    Node,
    join_operands,
    make_name,
    make_node,
    make_number,
)

SIGNS, SAMPLE, GHOST = SOURCES = make_name("sigma"), make_name("S"), make_name("S'")  # The sources of randomness
ONE = make_number(1)

Sources = set[Node | None]


def is_sigma_symbol(expression: Node) -> bool:
    """Return whether `expression` is a symbol named sigma, with or without an index."""
    return expression.kind == "name" and strip_fonts(expression.stem) in ("sigma", "\N{GREEK SMALL LETTER SIGMA}")


def has_rademacher_signs(obligation: Obligation) -> bool:
    """Return whether sigma_i in `obligation` denotes a Rademacher sign rather than a standard deviation."""
    labels = [fact.statement for fact in obligation.facts if fact.statement.kind == "or"]
    if any(
        statement.has_subtree(make_number(0)) and get_base_names(statement) & {"sigma_#", "y_#"} for statement in labels
    ):
        return False  # A factor that may be 0 is not a sign.
    if obligation.attributes.not_signs & {"sigma", "sigma_#"}:
        return False
    parts = [part for side in (obligation.statement, *obligation.chain) for part in side.walk()]
    is_under_extremum = any("sigma_#" in get_base_names(part) for part in parts if part.kind == "extreme")
    is_averaged = any(
        is_sigma_symbol(v) for part in parts if part.kind == "expectation" for v in get_bound_variables(part)
    )
    return (
        is_under_extremum
        or is_averaged
        or (ProseFlag.RADEMACHER in obligation.flags and make_name("sigma") not in obligation.statement.names)
    )


def has_ghost_sample(obligation: Obligation) -> bool:
    """Return whether `obligation` mentions a ghost sample and no Rademacher signs."""
    sources = set(map(_get_randomness_source, obligation.statement.names))
    return GHOST in sources and SIGNS not in sources


def _has_fitted_symbol(expression: Node) -> bool:
    """Return whether `expression` has a symbol with a hat, which depends implicitly on the sample or the signs."""
    return any(symbol.stem.endswith("hat") for symbol in expression.names)


def _get_randomness_source(expression: Node) -> Node | None:
    """Return `SIGNS`, `SAMPLE` or `GHOST` according to the name of the symbol `expression`, or None."""
    if strip_fonts(expression.stem) not in tuple("SDZXYzxy"):
        return SIGNS if is_sigma_symbol(expression) else None
    return GHOST if "'" in expression.text else SAMPLE


def _collect_free_sources(expression: Node) -> Sources:
    """Return the sources of randomness that `expression` still depends on.

    An expectation over an unindexed z is over a fresh point, not over the sample.
    """
    if expression.kind != "expectation":
        direct_sources = {_get_randomness_source(expression)} if expression.kind == "name" else set()
        return direct_sources.union(*map(_collect_free_sources, expression.args)) - {None}
    points = {variable: ONE for variable in get_bound_variables(expression) if variable.text in tuple("xyz")}
    return _collect_free_sources(expression.args[0].replace_subtrees(points)) - {
        _get_randomness_source(v) for v in get_bound_variables(expression) if v not in points
    }


def reindex_to_first_member(mean: Node) -> Node:
    """Return `mean` with the index 1 if it averages one member of a sample; otherwise unchanged.

    The rewrite is valid if the members are identically distributed.
    """
    indexed = [symbol for symbol in mean.names if symbol.args] if mean.kind in AVERAGES_AND_COVARIANCE else []
    indices = {index for symbol in indexed for index in symbol.args}
    is_member = indices in ({make_name("i")}, {make_name("j")}) and all(
        symbol.stem in tuple("SXYZxyz") for symbol in indexed
    )
    if not is_member or mean.has_kind(*RANGE_BINDERS, "extreme") or _has_fitted_symbol(mean):
        return mean
    rest = mean.replace_subtrees(dict.fromkeys(indexed, NOTHING))
    return mean if any(map(rest.has_subtree, indices)) else mean.replace_subtrees(dict.fromkeys(indices, ONE))


def normalize_by_symmetry(mean: Node) -> Node:
    """Return `mean` in a canonical form shared by all expectations of a supremum with the same distribution."""
    body, averaged_sources = mean, Sources()
    while body.kind == "expectation":
        averaged_sources |= (
            set(map(_get_randomness_source, get_bound_variables(body))) if body.args[1] != NOTHING else set(SOURCES)
        )
        body = body.args[0]
    if not averaged_sources or None in averaged_sources or not (SIGNS in averaged_sources or body.has_kind("extreme")):
        return mean
    return join_operands("add", [_average_term(term, averaged_sources) for term in expand_summands(body)])


def _average_term(term: Node, averaged_sources: Sources) -> Node:
    """Return the canonical expectation of `term` over `averaged_sources`."""
    if get_base_names(term) <= THRESHOLD_NAMES:
        return term
    if SIGNS in averaged_sources and len(signs := list(filter(is_sigma_symbol, term.names))) == 1:
        if signs[0] in get_factors(term, through=("sum",)) and not _has_fitted_symbol(term):
            return make_number(0)
        term = rewrite_bottom_up(term, lambda part: _absorb_into_sign(part, signs[0], averaged_sources))
    if GHOST in averaged_sources and SAMPLE not in _collect_free_sources(term):
        term, averaged_sources = _remove_primes(term), averaged_sources | {SAMPLE}
    return make_node(
        "expectation",
        term,
        join_operands("list", [s for s in SOURCES if s in averaged_sources or s not in _collect_free_sources(term)]),
    )


def _absorb_into_sign(part: Node, sign: Node, averaged_sources: Sources) -> Node:
    """Return `part` without the negations and labels that multiply `sign`, and without `sign` if it swaps samples."""
    if sign not in get_factors(part, through=("sum",)):
        return part
    random_factors = [factor for factor in get_factors(part) if factor != sign and _collect_free_sources(factor)]
    is_swap = (
        {SAMPLE, GHOST} <= averaged_sources and len(random_factors) == 1 and _is_ghost_difference(random_factors[0])
    )
    return _remove_sign_factors(part.replace_subtrees({sign: ONE}) if is_swap else part, sign)


def _remove_sign_factors(term: Node, sign: Node) -> Node:
    """Return `term` without its negations and the labels y that have the index of `sign`."""
    if term.kind == "neg":
        return _remove_sign_factors(term.args[0], sign)
    if term.kind in ("mul", "div"):
        return term.map_args(lambda factor: _remove_sign_factors(factor, sign))
    return ONE if term.stem == "y" and term.args == sign.args else term


def _is_ghost_difference(deviation: Node) -> bool:
    """Return whether `deviation` is one function's difference between the two samples, as in f(z'_i) - f(z_i)."""
    terms = [factor for term in deviation.args for factor in get_factors(term)] if is_difference(deviation) else []
    return (
        len(terms) == 2
        and _remove_primes(terms[0]) == _remove_primes(terms[1])
        and all(len(_collect_free_sources(t)) == 1 for t in terms)
    )


def _remove_primes(expression: Node) -> Node:
    """Return `expression` with each ghost sample symbol replaced by its counterpart in the sample."""
    text = (
        expression.text.replace("'", "")
        if expression.kind == "name" and _get_randomness_source(expression)
        else expression.text
    )
    return Node(expression.kind, tuple(map(_remove_primes, expression.args)), text)
