"""Hoeffding's inequality and the union bound, from first principles. Only independence is cited."""

from functools import cache

from learnbound_derivations.catalogue.symbols import D, M, N, epsilon, i
from learnbound_derivations.expressions.domains import COUNT, INTEGER, NONNEGATIVE, POSITIVE, UNIT, Domain
from learnbound_derivations.expressions.notation import (
    derivative,
    eq,
    exp,
    expectation,
    forall,
    indicator,
    ln,
    probability,
    summation,
)
from learnbound_derivations.expressions.terms import Call, Function, Operand, Symbol, Term, as_term
from learnbound_derivations.kernel import Theorem
from learnbound_derivations.kernel.theorems import above_tangent
from learnbound_derivations.proofs.citations import cite
from learnbound_derivations.proofs.derivation import Derivation

h, t, p = Symbol("h"), Symbol("t"), Symbol("p", UNIT)
# The loss of hypothesis h on example i. Until the union bound there is one hypothesis, so h is not printed.
X = Function("X", UNIT, latex="X_{#2}", text="X_#2")
nu = Function("nu", latex=r"\nu", text="nu")(h, D)
mu = Function("mu", latex=r"\mu", text="mu")(h)
MEAN_DEFINITIONS: dict[Term, Operand] = {
    nu: 1 / N * summation(X(h, i, D), i, 1, N),
    mu: expectation(X(h, 1, D), D, bare=True),
}


def E(value: Term) -> Term:
    """Return the expectation of `value` over the data set D."""
    return expectation(value, D, bare=True)


def P(event: Term) -> Term:
    """Return the probability of `event` over the data set D."""
    return probability(event, D, bare=True)


def build_random_variable(name: str, domain: Domain) -> Call:
    """Return a function of the data set D with values in `domain`, printed as `name`."""
    return Function(name, domain, latex=name, text=name)(D)


Y, Z = build_random_variable("Y", NONNEGATIVE), build_random_variable("Z", UNIT)
markov_threshold = Symbol("a", POSITIVE)


@cache
def derive_markov_inequality() -> Derivation:
    """Return the proof that P[Y > a] <= E[Y]/a for Y >= 0 and a > 0."""
    return (
        Derivation(P(Y > markov_threshold), "Markov's inequality", about=("Let", Y >= 0, "be a random variable."))
        .eq(E(indicator(Y > markov_threshold)), by="a probability is the mean of an indicator")
        .le(E(Y / markov_threshold), by=("the indicator is at most", Y / markov_threshold))
        .eq(E(Y) / markov_threshold, by="linearity")
    )


@cache
def derive_chord_bound() -> Derivation:
    """Return the proof that exp(t p) <= 1 - p + p exp(t) for 0 <= p <= 1."""
    u = Symbol("u")
    tangent = Derivation(1 + u, "the tangent of the exponential").le(exp(u), by="convexity")
    factor = (1 - p) * (1 - t * p) + p * (1 + t * (1 - p))
    return (
        Derivation(exp(t * p), "the exponential lies below its chord")
        .eq(exp(t * p) * factor, by="the second factor is 1")
        .le(
            exp(t * p) * ((1 - p) * exp(-t * p) + p * exp(t * (1 - p))),
            by=("the tangent, twice", tangent.at({u: -t * p}), tangent.at({u: t * (1 - p)})),
        )
        .eq(1 - p + p * exp(t), by="multiply out")
    )


@cache
def derive_cumulant_bound() -> Derivation:
    """Return the proof that ln(1 - p + p exp(t)) - p t <= t^2/8 for 0 <= p <= 1."""
    q, phi = Function("q")(t), Function("phi")(t)
    cumulant = ln(1 - p + p * exp(t)) - p * t
    definitions: dict[Term, Operand] = {phi: cumulant, q: p * exp(t) / (1 - p + p * exp(t))}
    curvature = (
        Derivation(
            derivative(derivative(t**2 / 8 - phi, t), t), "the calculus behind Hoeffding's lemma", let=definitions
        )
        .eq(derivative(t / 4 - q + p, t), by="differentiate")
        .eq(as_term(1) / 4 - q * (1 - q), by="differentiate again")
        .eq((q - as_term(1) / 2) ** 2, by="complete the square")
        .ge(0, by="a square")
    )
    at_zero = phi.function(0)
    about = "A convex function lies above its tangent at 0."
    return (
        Derivation(t**2 / 8 - phi, about=about, let=definitions)
        .ge(-at_zero - (q.function(0) - p) * t, by=above_tangent(t**2 / 8 - cumulant, t, 0, curvature))
        .eq(0, by=(eq(at_zero, 0), "and", eq(q.function(0), p)))
    )


@cache
def derive_hoeffding_lemma() -> Derivation:
    """Return the proof that E[exp(t (Z - E[Z]))] <= exp(t^2/8) for 0 <= Z <= 1."""
    mean = Symbol("mu")
    about = ("Let the random variable", Z, "lie between 0 and 1.")
    return (
        Derivation(E(exp(t * (Z - mean))), "Hoeffding's lemma", about=about, let={mean: E(Z)})
        .le(exp(-t * mean) * E(1 - Z + Z * exp(t)), by=("the chord", derive_chord_bound().at({p: Z}).averaged(D)))
        .eq(exp(ln(1 - mean + mean * exp(t)) - mean * t), by="linearity")
        .le(exp(t**2 / 8), by=("the calculus, at", eq(p, mean), derive_cumulant_bound().at({p: mean})))
    )


def cite_independence() -> Theorem:
    """Return the cited theorem that factors E[exp(t N (nu - mu))] over N i.i.d. examples."""
    return cite(
        "independence",
        eq(E(exp(t * N * (nu - mu))), E(exp(t * (X(h, 1, D) - mu))) ** N),
        meaning="the mean of a product of independent, identically distributed factors is a power of one factor's mean",
    )


@cache
def derive_moment_bound() -> Derivation:
    """Return the proof that E[exp(t N (nu - mu))] <= exp(N t^2/8) for the sample mean nu."""
    about = ("The losses", X(h, i, D), "are independent, have one distribution, and lie between 0 and 1.")
    return (
        Derivation(E(exp(t * N * (nu - mu))), "the moments of the sample mean", about=about, let=MEAN_DEFINITIONS)
        .eq(E(exp(t * (X(h, 1, D) - mu))) ** N, by=cite_independence())
        .le(exp(t**2 / 8) ** N, by=derive_hoeffding_lemma().theorem.of(Z, X(h, 1, D)))
        .eq(exp(N * t**2 / 8))
    )


s = Symbol("s", POSITIVE)
CHERNOFF_EXPONENT = N * s**2 / 8 - s * N * epsilon


@cache
def derive_chernoff_bound(is_upper: bool) -> Derivation:
    """Return the proof that a tail is at most exp(N s^2/8 - s N epsilon), for every s > 0.

    The tail is P[nu - mu > epsilon] if `is_upper`, and otherwise P[mu - nu > epsilon].
    """
    gap = nu - mu if is_upper else mu - nu
    exponential, threshold = exp(s * N * gap), exp(s * N * epsilon)
    markov_instance = derive_markov_inequality().at({markov_threshold: threshold}).of(Y, exponential)
    return (
        Derivation(
            P(gap > epsilon), f"Chernoff's trick for the {'upper' if is_upper else 'lower'} tail", let=MEAN_DEFINITIONS
        )
        .eq(P(exponential > threshold), by="the exponential is increasing")
        .le(E(exponential) / threshold, by=markov_instance)
        .le(exp(N * s**2 / 8) / threshold, by=derive_moment_bound().at({t: s if is_upper else -s}))
        .eq(exp(CHERNOFF_EXPONENT))
    )


@cache
def derive_optimal_parameter() -> Derivation:
    """Return the proof that the Chernoff exponent is at least -2 epsilon^2 N, its value at s = 4 epsilon."""
    about = ("The exponent is least at", eq(s, 4 * epsilon), ".")
    return (
        Derivation(CHERNOFF_EXPONENT, "the optimal parameter", about=about)
        .eq(N / 8 * (s - 4 * epsilon) ** 2 - 2 * epsilon**2 * N, by="complete the square")
        .ge(-2 * epsilon**2 * N, by="a square is not negative")
    )


@cache
def derive_hoeffding_inequality() -> Derivation:
    """Return the proof that P[|nu - mu| > epsilon] <= 2 exp(-2 epsilon^2 N)."""
    tails = [derive_chernoff_bound(is_upper).at({s: 4 * epsilon}) for is_upper in (True, False)]
    tail = exp(-2 * epsilon**2 * N)
    return (
        Derivation(P(abs(nu - mu) > epsilon), "Hoeffding's inequality", let=MEAN_DEFINITIONS)
        .eq(P(nu - mu > epsilon) + P(mu - nu > epsilon), by="two disjoint events")
        .le(tail + tail, by=("both tails, at", eq(s, 4 * epsilon), *tails))
        .eq(2 * tail)
        .prepend_derivations(
            derive_markov_inequality(),
            derive_chernoff_bound(True),
            derive_chernoff_bound(False),
            derive_optimal_parameter(),
        )
    )


@cache
def derive_union_bound() -> Derivation:
    """Return the proof that P[|E_in(g) - E_out(g)| > epsilon] <= 2M exp(-2 epsilon^2 N), for g among M hypotheses."""
    j, k = Symbol("j", INTEGER), Symbol("k", COUNT)
    g = Function("g", COUNT, latex="g", text="g")(D)
    E_in = Function("nu", latex=r"E_{\mathrm{in}}(#1)", text="E_in(#1)")
    E_out = Function("mu", latex=r"E_{\mathrm{out}}(#1)", text="E_out(#1)")

    def build_bad_event(hypothesis: Term) -> Term:
        """Return the event that E_in and E_out of `hypothesis` differ by more than epsilon."""
        return abs(E_in(hypothesis, D) - E_out(hypothesis)) > epsilon

    b = Function("b", NONNEGATIVE, latex="b_{#1}", text="b_#1")
    term_bound = (
        Derivation(b(k), "one term is at most the sum", about=("Let each", b(j) >= 0, "."), given=[k <= M])
        .le(summation(b(j), j, 1, k - 1) + b(k) + summation(b(j), j, k + 1, M), by="no term is negative")
        .eq(summation(b(j), j, 1, M), by="join the sums")
    )
    indicator_bound = term_bound.theorem.of(b(h), indicator(build_bad_event(h))).at({k: g}).averaged(D)
    about = (
        *("Number the hypotheses from 1 to", M, ", and write", E_in(j, D), "and", E_out(j), "for the means"),
        *(nu, "and", mu, "of the losses of hypothesis", j, ". The learner picks", g, "after seeing the data."),
    )
    return (
        Derivation(
            P(build_bad_event(g)), "the union bound", about=about, given=[forall(g <= M, D)], let=MEAN_DEFINITIONS
        )
        .le(E(summation(indicator(build_bad_event(j)), j, 1, M)), by=indicator_bound)
        .eq(summation(P(build_bad_event(j)), j, 1, M), by="linearity")
        .le(
            summation(2 * exp(-2 * epsilon**2 * N), j, 1, M),
            by=derive_hoeffding_inequality().at({h: j}).summed(j, 1, M),
        )
        .eq(2 * M * exp(-2 * epsilon**2 * N), by="equal terms")
        .prepend_derivations(derive_hoeffding_inequality())
    )
