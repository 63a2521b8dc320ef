"""Upper bounds on E_out from the observed error. Each is one formula, with the conditions under which it holds."""

from dataclasses import dataclass
from enum import StrEnum

from learnbound_derivations.catalogue.bounds import BOUNDS, Bound, find_bound
from learnbound_derivations.catalogue.symbols import M, N, delta, epsilon, i, m
from learnbound_derivations.errors import InputError, make_unknown_name_error
from learnbound_derivations.expressions.domains import COUNT, NATURAL, NONNEGATIVE, UNIT
from learnbound_derivations.expressions.notation import binomial, cases, eq, ln, maximum, sqrt, summation
from learnbound_derivations.expressions.terms import Call, Symbol, Term, as_term

# A symbol's name is its keyword in the public functions.
errors = Symbol("errors", NATURAL, latex="k")
loss = Symbol("loss", UNIT, latex=r"E_{\mathrm{in}}")
variance = Symbol("variance", NONNEGATIVE, latex="V")  # Sample variance of the losses, with divisor N - 1
kl = Symbol("kl", NONNEGATIVE, latex=r"\mathrm{KL}(Q \| P)")  # Divergence of posterior from prior, in nats
ghost = Symbol("ghost", COUNT, latex="N'")
p = Symbol("p", UNIT)
K = Symbol("K", COUNT)


class Scope(StrEnum):
    """The hypotheses that a bound applies to. Bounds of different scopes cannot be ranked."""

    single = "one hypothesis, fixed before the data are seen"
    uniform = "every hypothesis of a class"
    posterior = "a hypothesis drawn from a posterior"


@dataclass(frozen=True)
class Inversion:
    """The definition of `unknown`: the least value above the observed one at which `function` reaches `target`."""

    unknown: Symbol
    function: Term
    target: Term
    description: str


@dataclass(frozen=True)
class Condition:
    """A precondition of a bound. `relation` has the form left <= right; `requirement` completes "BOUND needs ..."."""

    relation: Term
    requirement: str


@dataclass(frozen=True)
class RiskBound:
    """With probability >= 1 - delta over N independent examples, E_out <= `formula`.

    `accepts_loss` says that it holds for any loss in [0, 1], and not only for a count of errors. A bound that is
    `two_sided` limits E_out from below as well, within the same delta. `source` is where it was checked.
    """

    name: str
    formula: Term
    theorem: str
    source: str
    scope: Scope
    inversion: Inversion | None = None  # Defines the p or K in the formula
    gap_bound: Bound | None = None  # Defines the epsilon in the formula
    accepts_loss: bool = False
    two_sided: bool = False
    conditions: tuple[Condition, ...] = ()

    @property
    def terms(self) -> tuple[Term, ...]:
        """Return the formula, and the terms that define its p, K or epsilon."""
        if self.inversion:
            return self.formula, self.inversion.function, self.inversion.target
        return (self.formula, self.gap_bound.statement) if self.gap_bound else (self.formula,)

    @property
    def symbols(self) -> frozenset[Symbol]:
        """Return the symbols whose values the caller must supply. A growth formula may add d."""
        return frozenset().union(*(term.free_symbols for term in self.terms)) - {p, K, epsilon}

    @property
    def has_growth(self) -> bool:
        """Return whether the bound contains the growth function m."""
        return any(isinstance(part, Call) and part.function == m for term in self.terms for part in term.walk())


# The two tails decrease in their unknown (p or K); the divergence increases in p.
BINOMIAL_TAIL = summation(binomial(N, i) * p**i * (1 - p) ** (N - i), i, 0, errors)
HYPERGEOMETRIC_TAIL = summation(binomial(K, i) * binomial(N + ghost - K, N - i) / binomial(N + ghost, N), i, 0, errors)
DIVERGENCE = cases(ln(1 / (1 - p)), eq(loss, 0), loss * ln(loss / p) + (1 - loss) * ln((1 - loss) / (1 - p)))

ERROR_COUNT_SUBSTITUTIONS = {
    loss: errors / N,
    variance: errors * (N - errors) / (N * (N - 1)),
}  # In terms of the error count
ERROR_COUNT_CONDITION = Condition(errors <= N, "errors <= n")
# The tolerance of 1% allows for a loss and a variance that were rounded.
VARIANCE_RANGE_CONDITION = Condition(
    100 * variance * (N - 1) <= 101 * N * loss * (1 - loss),
    "a variance that losses in [0, 1] can have: at most loss (1 - loss) n/(n - 1)",
)
VARIANCE_MATCH_CONDITION = Condition(
    100 * abs(variance * N * (N - 1) - errors * (N - errors)) <= errors * (N - errors),
    "no variance beside errors, or else theirs: errors (n - errors)/(n (n - 1))",
)

_VC_COMPLEXITY = ln(4 * m(2 * N) / delta) / N
_PAC_BAYES_COMPLEXITY = kl + ln(2 * sqrt(N) / delta)
_AT_LEAST_EIGHT = Condition(as_term(8) <= N, "n >= 8")  # Maurer's proof of the constant 2 sqrt(N) needs N >= 8.
_AUTHORS_CODE = "the code of Leboeuf, LeBlanc and Marchand for arXiv 2111.00062"
_ALQUIER = "Alquier, User-friendly introduction to PAC-Bayes bounds"


def _build_divergence_inversion(target: Term) -> Inversion:
    """Return the inversion that defines p by kl(loss, p) = `target`."""
    return Inversion(p, DIVERGENCE, target, "p is the root above the observed loss")


def _build_gap_risk_bound(bound: Bound) -> RiskBound:
    """Return the risk bound E_in + epsilon, where `bound` limits the gap epsilon between the two errors.

    A growth function counts dichotomies, so a bound with one needs the 0-1 loss.
    """
    scope = Scope.uniform if bound.has_growth or M in bound.statement.free_symbols else Scope.single
    return RiskBound(
        bound.name, loss + epsilon, bound.theorem, bound.source, scope,
        gap_bound=bound, accepts_loss=not bound.has_growth, two_sided=bound.two_sided,
    )  # fmt: skip


RISK_BOUNDS = {
    bound.name: bound
    for bound in (
        *map(_build_gap_risk_bound, BOUNDS.values()),
        RiskBound(
            "binomial",
            p,
            "the binomial tail inversion (Clopper and Pearson)",
            "SciPy, the exact one-sided interval of binomtest",
            Scope.single,
            Inversion(p, BINOMIAL_TAIL, delta, "p is the root, or 1 if every example is an error"),
        ),
        RiskBound(
            "kl",
            p,
            "Chernoff's bound, in relative entropy",
            "Wu, Zhang, Cherief-Abdellatif and Seldin, Recursive PAC-Bayes (2024), Theorem 2",
            Scope.single,
            _build_divergence_inversion(ln(1 / delta) / N),
            accepts_loss=True,
        ),
        RiskBound(
            "empirical-bernstein",
            loss + sqrt(2 * variance * ln(2 / delta) / N) + 7 * ln(2 / delta) / (3 * (N - 1)),
            "the empirical Bernstein bound of Maurer and Pontil",
            "the documentation of MAPIE, on risk control",
            Scope.single,
            accepts_loss=True,
            conditions=(Condition(as_term(2) <= N, "n >= 2"),),
        ),
        RiskBound(
            "relative-deviation",
            loss + 2 * _VC_COMPLEXITY * (1 + sqrt(1 + loss / _VC_COMPLEXITY)),
            "Vapnik's relative deviation bound",
            _AUTHORS_CODE,
            Scope.uniform,
        ),
        RiskBound(
            "hypergeometric",
            cases(1, eq(errors, N), maximum(1, K - 1 - errors) / ghost),
            "the hypergeometric tail inversion of Leboeuf, LeBlanc and Marchand",
            f"{_AUTHORS_CODE}, Theorem 5",
            Scope.uniform,
            Inversion(K, HYPERGEOMETRIC_TAIL, delta / (4 * m(N + ghost)), "K is the least whole number with this"),
        ),
        RiskBound(
            "pac-bayes-kl",
            p,
            "the PAC-Bayes bound of Seeger and Maurer",
            f"{_ALQUIER}, Theorem 3.2",
            Scope.posterior,
            _build_divergence_inversion(_PAC_BAYES_COMPLEXITY / N),
            accepts_loss=True,
            two_sided=True,
            conditions=(_AT_LEAST_EIGHT,),
        ),
        RiskBound(
            "mcallester",
            loss + sqrt(_PAC_BAYES_COMPLEXITY / (2 * N)),
            "McAllester's PAC-Bayes bound, with Maurer's constants",
            f"{_ALQUIER}, section 3.2.2",
            Scope.posterior,
            accepts_loss=True,
            two_sided=True,
            conditions=(_AT_LEAST_EIGHT,),
        ),
    )
}


def find_risk_bound(name: str, one_sided: bool = False) -> RiskBound:
    """Return the risk bound `name`, or its one-sided form if `one_sided`; raise `InputError` if there is none."""
    if name not in RISK_BOUNDS:
        raise make_unknown_name_error("bound", name, RISK_BOUNDS)
    bound = RISK_BOUNDS[name]
    if not (one_sided and bound.two_sided):
        return bound
    if bound.gap_bound is None:
        raise InputError(f"{name} has no one-sided form")
    return _build_gap_risk_bound(find_bound(name, one_sided))
