"""The built-in proofs: their conclusions, their citations, and the rejection of mutated versions."""

import importlib
import inspect
import subprocess
import sys
from math import comb, factorial

import pytest
import sympy as sp

import learnbound as lb
from learnbound_derivations.catalogue.registry import DERIVATION_NAMES

SAUER_CITATIONS = ["the boundary values of B", "the recurrence for B", "the definition of B"]
VC_CITATIONS = ["Hoeffding's inequality without replacement", "the union bound over dichotomies", "symmetrization"]
EXPECTED_RESULTS = {
    "bias-variance": ("E_D[E_out(g_D)] = bias + variance", ["Tonelli's theorem"]),
    "bias-variance-noise": ("E_D[E_x[E_eta[(g_D(x) - y)^2]]] = bias + variance + sigma^2", ["Tonelli's theorem"]),
    "zero-one-loss": ("E_out(g) = E_x[1{g(x) != f(x)}]", []),
    "hoeffding": ("P[|nu - mu| > epsilon] <= 2 exp(-2 epsilon^2 N)", ["independence"]),
    "union": ("P[|E_in(g) - E_out(g)| > epsilon] <= 2M exp(-2 epsilon^2 N)", ["independence"]),
    "sauer": ("m_H(N) <= sum[i = 0..d] C(N, i)", SAUER_CITATIONS),
    "sauer-poly": ("sum[i = 0..d] C(N, i) <= N^d + 1", []),
    "sauer-exp": ("sum[i = 0..d] C(N, i) <= (e N/d)^d", []),
    "vc": (
        "P[sup_h |E_in(h) - E_out(h)| > epsilon] <= 4 m_H(2N) exp(-epsilon^2 N/8)",
        ["independence", *VC_CITATIONS, "exchangeability"],
    ),
    "vc-epsilon": ("epsilon = sqrt(8/N ln(4 m_H(2N)/delta))", ["the Vapnik-Chervonenkis inequality"]),
}


@pytest.mark.parametrize("name", EXPECTED_RESULTS)
def test_final_statement_and_citations(name):
    derivation = lb.derive(name)
    assert (str(derivation.shown), sorted(derivation.cites)) == (
        EXPECTED_RESULTS[name][0],
        sorted(EXPECTED_RESULTS[name][1]),
    )
    assert all(citation.meaning for citation in derivation.citations)


@pytest.mark.parametrize("name", ["hoeffding", "sauer", "sauer-poly", "vc", "bias-variance"])
def test_conclusion_has_only_finiteness_premises(name):
    assert all("is finite" in str(premise) for premise in lb.derive(name).theorem.premises)


@pytest.mark.parametrize("name", DERIVATION_NAMES)
def test_steps_have_reasons_and_verdicts_match_citations(name):
    derivation = lb.derive(name)
    assert derivation.steps
    assert all(step.reason for step in derivation.steps)
    assert any(step.verdict == "cited" for step in derivation.steps) == bool(derivation.cites)
    assert isinstance(derivation.result, sp.Rel)


def test_every_derivation_needs_at_most_half_of_the_solver_resource_limit():
    """z3's count of steps varies with what it has solved before, so a proof near the limit would fail at random."""
    program = """
import sys
import learnbound as lb
from learnbound_derivations.kernel.smt_solver import Problem
solve = Problem.is_unsatisfiable
Problem.is_unsatisfiable = lambda problem, effort: solve(problem, effort // 2)
for name in sys.argv[1:]:
    lb.derive(name)
"""
    assert (
        subprocess.run([sys.executable, "-c", program, *DERIVATION_NAMES], capture_output=True, text=True).stderr == ""
    )


@pytest.mark.parametrize("d", [0, 1, 2, 3, 7, 25])
def test_the_growth_polynomial_is_sauers_sum(d):
    result = lb.derive("growth-polynomial", break_point=d + 1).result
    polynomial = sp.Poly(result.rhs, *result.lhs.free_symbols)
    assert (polynomial.degree(), polynomial.LC()) == (d, sp.Rational(1, factorial(d)))
    assert [polynomial(n) for n in range(1, 40)] == [sum(comb(n, i) for i in range(d + 1)) for n in range(1, 40)]


# Module, function, source fragment, and a replacement with a false constant, limit, direction or condition.
MUTATIONS = [
    (
        "decomposition",
        "derive_by_expanding",
        "- 2 * gbar(x) * f(x) + f(x) ** 2, by",
        "- gbar(x) * f(x) + f(x) ** 2, by",
    ),
    ("decomposition", "derive_bias_variance", "by=cite_tonelli(error)", 'by="swap"'),
    ("decomposition", "derive_bias_variance_with_noise", "eq(E(eta, eta), 0)", "eq(E(eta, eta), 1)"),
    ("hoeffding", "derive_markov_inequality", '"Y", NONNEGATIVE', '"Y", Domain(-1)'),
    ("hoeffding", "derive_chord_bound", 'Symbol("p", UNIT)', 'Symbol("p", Domain(0, 2))'),
    ("hoeffding", "derive_cumulant_bound", "t**2 / 8 - cumulant", "t**2 / 9 - cumulant"),
    ("hoeffding", "derive_hoeffding_lemma", ".le(exp(t**2 / 8), by", ".le(exp(t**2 / 9), by"),
    ("hoeffding", "derive_hoeffding_lemma", '"Z", UNIT', '"Z", Domain(0, 2)'),
    ("hoeffding", "derive_moment_bound", '"X", UNIT', '"X", Domain(-1, 1)'),
    ("hoeffding", "derive_hoeffding_inequality", "tail = exp(-2 *", "tail = exp(-3 *"),
    ("hoeffding", "derive_hoeffding_inequality", "at({s: 4 * epsilon})", "at({s: 3 * epsilon})"),
    ("hoeffding", "derive_hoeffding_inequality", ".le(tail + tail", ".ge(tail + tail"),
    ("hoeffding", "derive_union_bound", "forall(g <= M, D)", "forall(g <= M + 1, D)"),
    (
        "hoeffding",
        "derive_union_bound",
        "indicator(build_bad_event(j)), j, 1, M)",
        "indicator(build_bad_event(j)), j, 2, M)",
    ),
    ("sauer", "derive_sauer_lemma", "eq(B(1, k), 2), given", "eq(B(1, k), 3), given"),
    ("sauer", "derive_sauer_lemma", "B(N, k) + B(N, k - 1)\n", "B(N, k) + B(N, k)\n"),
    (
        "sauer",
        "derive_sauer_lemma",
        "forall(B(N, k) <= build_binomial_sum(N, k - 1), k)",
        "forall(B(N, k) <= build_binomial_sum(N, k - 2), k)",
    ),
    ("sauer", "derive_sauer_lemma", "base=[column.at({N: 1}), row]", "base=[row]"),
    (
        "sauer",
        "derive_sauer_lemma",
        ".le(build_binomial_sum(N, d), by=bound",
        ".le(build_binomial_sum(N, d - 1), by=bound",
    ),
    ("sauer", "derive_polynomial_bound", '.le(N**d + 1, by=("by induction', '.le(N**d, by=("by induction'),
    (
        "sauer",
        "derive_polynomial_bound",
        "claim = build_binomial_sum(N, k) <= N**k + 1",
        "claim = build_binomial_sum(N, k) <= N**k",
    ),
    ("sauer", "derive_exponential_bound", 'bound", given=[d >= 1, d <= N]', 'bound", given=[d >= 1]'),
    ("sauer", "derive_exponential_bound", ".le(scale * exp(d)", ".le(scale * exp(d - 1)"),
    ("vc", "derive_vc_inequality", "> epsilon / 4, split)", "> epsilon / 3, split)"),
    ("vc", "derive_vc_inequality", "2 * exp(-(epsilon**2) * N / 2)", "2 * exp(-(epsilon**2) * N)"),
    ("vc", "derive_vc_inequality", "(1) / 2", "(3) / 4"),
    ("vc", "derive_vc_inequality", "4 * m(2 * N) * exp", "3 * m(2 * N) * exp"),
]


@pytest.mark.parametrize(("module", "function_name", "original", "mutated"), MUTATIONS, ids=[c[3] for c in MUTATIONS])
def test_mutated_proof_is_rejected(module, function_name, original, mutated):
    source = inspect.getsource(importlib.import_module(f"learnbound_derivations.catalogue.{module}"))
    assert source.count(original) == 1
    namespace = {}
    exec(source.replace(original, mutated), namespace)
    with pytest.raises(lb.InputError, match=r"is not (proved|shown)|cannot be chained"):
        namespace[function_name]()
