"""The VC inequality, from symmetrization, a union bound over dichotomies and Hoeffding's inequalities."""

from functools import cache

from learnbound_derivations.catalogue.hoeffding import MEAN_DEFINITIONS, P, derive_hoeffding_inequality, h, mu, nu
from learnbound_derivations.catalogue.symbols import D, N, epsilon, m
from learnbound_derivations.expressions.domains import POSITIVE
from learnbound_derivations.expressions.notation import eq, exp, expectation, forall, probability
from learnbound_derivations.expressions.terms import Function, Symbol, as_term
from learnbound_derivations.proofs.citations import cite
from learnbound_derivations.proofs.derivation import Derivation

S, split = Symbol("S"), Symbol("sigma")  # 2N examples, and their random partition into two samples
ghost_sample = Symbol("D'", latex=r"\mathcal{D}'")
q, r, t = Symbol("q"), Symbol("r"), Symbol("t", POSITIVE)
E_in = Function("first half", latex=r"E_{\mathrm{in}}(#1)", text="E_in(#1)")(h, S, split)
E_ghost = Function("second half", latex=r"E'_{\mathrm{in}}(#1)", text="E'_in(#1)")(h, S, split)
max_deviation = Function(
    "worst",
    latex=r"\sup_{h} \left|E_{\mathrm{in}}(h) - E_{\mathrm{out}}(h)\right|",
    text="sup_h |E_in(h) - E_out(h)|",
)(D)
GAP_NOTATION = {
    "latex": r"\sup_{h} \left|E_{\mathrm{in}}(h) - E'_{\mathrm{in}}(h)\right|",
    "text": "sup_h |E_in(h) - E'_in(h)|",
}
gap = Function("gap", latex=GAP_NOTATION["latex"], text=GAP_NOTATION["text"])(D, ghost_sample)
split_gap = Function("gap of a split", latex=GAP_NOTATION["latex"], text=GAP_NOTATION["text"])(S, split)

p_sample_gap = probability(gap > epsilon / 2, D, ghost_sample, bare=True)
p_split_gap = probability(split_gap > epsilon / 2, split)
p_hypothesis_gap = probability(abs(E_in - E_ghost) > epsilon / 2, split)
pooled_error = (E_in + E_ghost) / 2

SYMMETRIZATION = cite(
    "symmetrization",
    (1 - q) * P(max_deviation > epsilon) <= p_sample_gap,
    given=[forall(P(abs(nu - mu) > epsilon / 2) <= q, h)],
    meaning=(
        *("if the sample errs by more than", epsilon, "on some hypothesis, and an independent ghost sample errs by"),
        *("at most", epsilon / 2, "on that one, the two differ by more than", epsilon / 2),
        "; the suprema must be measurable",
    ),
)
EXCHANGEABILITY = cite(
    "exchangeability",
    eq(p_sample_gap, expectation(p_split_gap, S)),
    meaning=("two independent samples of size", N, "are distributed as one of size", 2 * N, "halved at random"),
)
DICHOTOMIES = cite(
    "the union bound over dichotomies",
    p_split_gap <= m(2 * N) * r,
    given=[forall(p_hypothesis_gap <= r, h)],
    meaning=("under the 0-1 loss there are at most", m(2 * N), "patterns of errors on", 2 * N, "fixed examples"),
)
WITHOUT_REPLACEMENT = cite(
    "Hoeffding's inequality without replacement",
    probability(abs(E_in - pooled_error) > t, split) <= 2 * exp(-2 * t**2 * N),
    meaning="the bound for independent draws also holds for draws without replacement from values in [0, 1]",
)


@cache
def derive_vc_inequality() -> Derivation:
    """Return the proof that P[sup_h |E_in(h) - E_out(h)| > epsilon] <= 4 m(2N) exp(-epsilon^2 N/8)."""
    tail, bound = 2 * exp(-(epsilon**2) * N / 8), 4 * m(2 * N) * exp(-(epsilon**2) * N / 8)
    ghost_tail, half = 2 * exp(-(epsilon**2) * N / 2), as_term(1) / 2
    about = (
        *("Fix a set", S, "of", 2 * N, "examples. A random split", split, "halves it into a sample, with error"),
        *(E_in, ", and a ghost sample, with error", E_ghost, "."),
    )
    single_hypothesis = (
        Derivation(p_hypothesis_gap, "one hypothesis, two halves", about=about)
        .eq(probability(abs(E_in - pooled_error) > epsilon / 4, split), by="the mean lies halfway")
        .le(2 * exp(-2 * (epsilon / 4) ** 2 * N), by=WITHOUT_REPLACEMENT.at({t: epsilon / 4}))
        .eq(tail)
    )
    all_hypotheses = Derivation(p_split_gap, "every hypothesis, two halves").le(
        m(2 * N) * tail, by=(DICHOTOMIES.name, single_hypothesis, DICHOTOMIES.at({r: tail}))
    )
    symmetrized = derive_hoeffding_inequality().at({epsilon: epsilon / 2}), SYMMETRIZATION.at({q: ghost_tail})
    ghost_description = (
        *("By Hoeffding's inequality, a ghost sample errs by more than", epsilon / 2, "on a given hypothesis with"),
        *("probability at most", ghost_tail, "."),
    )
    large_sample = (
        Derivation(
            P(max_deviation > epsilon),
            "a large sample",
            about=ghost_description,
            given=[ghost_tail <= half],
            let=MEAN_DEFINITIONS,
        )
        .le(2 * (1 - ghost_tail) * P(max_deviation > epsilon), by="the factor is at least 1")
        .le(2 * p_sample_gap, by=(SYMMETRIZATION.name, *symmetrized))
        .eq(2 * expectation(p_split_gap, S), by=EXCHANGEABILITY)
        .le(2 * m(2 * N) * tail, by=("the bound for two halves", all_hypotheses.theorem.averaged(S)))
        .eq(bound)
    )
    small_sample = (
        Derivation(P(max_deviation > epsilon), "a small sample", given=[ghost_tail > half])
        .le(1, by="a probability")
        .le(2 * ghost_tail, by="the assumption")
        .le(2 * tail, by="a larger exponent")
        .le(bound, by=(m(2 * N) >= 1,))
    )
    return (
        Derivation(P(max_deviation > epsilon), "the VC inequality")
        .le(bound, by=("in either case", large_sample, small_sample))
        .prepend_derivations(derive_hoeffding_inequality())
    )
