"""The bias-variance decomposition of the squared error, and the out-of-sample error under the 0-1 loss."""

from functools import cache

from learnbound_derivations.catalogue.symbols import D
from learnbound_derivations.expressions.domains import NONNEGATIVE
from learnbound_derivations.expressions.notation import eq, forall, group, indicator, label, ne, probability
from learnbound_derivations.expressions.notation import expectation as E
from learnbound_derivations.expressions.terms import Function, Operand, Symbol, Term
from learnbound_derivations.kernel import Theorem
from learnbound_derivations.proofs.citations import cite
from learnbound_derivations.proofs.derivation import Derivation

x, y, eta, sigma = Symbol("x"), Symbol("y"), Symbol("eta"), Symbol("sigma", NONNEGATIVE)
f = Function("f")
g = Function("g", latex="g^{(#1)}(#2)", text="g_#1(#2)")
gbar = Function("gbar", latex=r"\bar{g}(#1)")
E_out = Function("E_out", latex=r"E_{\mathrm{out}}\left(g^{(#1)}\right)", text="E_out(g_#1)")(D)
bias_at_x, variance_at_x = Function("bias")(x), Function("var")(x)
bias, variance = Symbol("bias"), Symbol("variance")

deviation, offset = g(D, x) - gbar(x), gbar(x) - f(x)
INTEGRANDS = {"error": (g(D, x) - f(x)) ** 2, "bias": offset**2, "variance": deviation**2}
POINTWISE_DEFINITIONS: dict[Term, Operand] = {
    gbar(x): E(g(D, x), D),
    bias_at_x: INTEGRANDS["bias"],
    variance_at_x: E(INTEGRANDS["variance"], D),
}
AVERAGED_DEFINITIONS = POINTWISE_DEFINITIONS | {bias: E(bias_at_x, x), variance: E(variance_at_x, x)}


def cite_tonelli(integrand: Term) -> Theorem:
    """Return the cited theorem that swaps the expectations over x and D of a nonnegative `integrand`."""
    return cite(
        "Tonelli's theorem",
        eq(E(E(integrand, x), D), E(E(integrand, D), x)),
        given=[forall(forall(integrand >= 0, x), D)],
        meaning="expectations over independent variables can be swapped, where the integrand is not negative",
    )


@cache
def derive_cross_term() -> Derivation:
    """Return the proof that E_D[(g_D(x) - gbar(x)) (gbar(x) - f(x))] = 0."""
    about = (
        "A learner turns a random data set",
        D,
        "into a hypothesis, which is tested at an independent point",
        x,
        ".",
    )
    return (
        Derivation(E(deviation * offset, D), "the cross term vanishes", about=about, let=POINTWISE_DEFINITIONS)
        .eq(E(deviation, D) * offset, by=("the second factor is free of", D))
        .eq((E(g(D, x), D) - gbar(x)) * offset, by="linearity")
        .eq(0, by=("definition of", gbar(x)))
    )


@cache
def derive_by_adding_and_subtracting() -> Derivation:
    """Return the proof of E_D[(g_D(x) - f(x))^2] = var(x) + bias(x) that adds and subtracts gbar(x)."""
    return (
        Derivation(
            E(INTEGRANDS["error"], D), "first route: add and subtract the mean hypothesis", let=POINTWISE_DEFINITIONS
        )
        .eq(E((g(D, x) - gbar(x) + gbar(x) - f(x)) ** 2, D), by=("add and subtract", gbar(x)))
        .eq(E(deviation**2 + 2 * group(deviation) * offset + offset**2, D), by="expand")
        .eq(E(deviation**2, D) + 2 * E(deviation * offset, D) + offset**2, by="linearity")
        .eq(E(deviation**2, D) + offset**2, by=derive_cross_term())
        .eq(variance_at_x + bias_at_x, by="definitions")
    )


@cache
def derive_by_expanding() -> Derivation:
    """Return the proof of E_D[(g_D(x) - f(x))^2] = var(x) + bias(x) that expands the square."""
    second_moment = E(g(D, x) ** 2, D)
    return (
        Derivation(E(INTEGRANDS["error"], D), "second route: expand the square", let=POINTWISE_DEFINITIONS)
        .eq(E(g(D, x) ** 2 - 2 * g(D, x) * f(x) + f(x) ** 2, D), by="expand")
        .eq(second_moment - 2 * gbar(x) * f(x) + f(x) ** 2, by="linearity")
        .eq(
            second_moment - gbar(x) ** 2 + gbar(x) ** 2 - 2 * gbar(x) * f(x) + f(x) ** 2,
            by=("add and subtract", gbar(x) ** 2),
        )
        .eq(label(E(deviation**2, D), variance_at_x) + label(offset**2, bias_at_x), by="collect two squares")
    )


@cache
def derive_bias_variance() -> Derivation:
    """Return the proof that E_D[E_out] = bias + variance for the squared error."""
    error = INTEGRANDS["error"]
    return (
        Derivation(E(E_out, D), "the bias-variance decomposition", let=AVERAGED_DEFINITIONS | {E_out: E(error, x)})
        .eq(E(E(error, x), D), by="definition")
        .eq(E(E(error, D), x), by=cite_tonelli(error))
        .eq(E(bias_at_x + variance_at_x, x), by="either route")
        .eq(bias + variance, by="linearity")
        .prepend_derivations(derive_by_adding_and_subtracting(), derive_by_expanding())
    )


@cache
def derive_bias_variance_with_noise() -> Derivation:
    """Return the proof that the expected squared error is bias + variance + sigma^2 under label noise of mean 0."""
    residual = g(D, x) - f(x)
    return (
        Derivation(
            E(E(E((g(D, x) - y) ** 2, eta), x), D),
            "the decomposition with noise",
            about=("The test label carries noise", eta, ", which is independent of", x, "and", D, "."),
            given=[eq(E(eta, eta), 0), eq(E(eta**2, eta), sigma**2)],
            let=AVERAGED_DEFINITIONS | {y: f(x) + eta},
        )
        .eq(E(E(E(residual**2 - 2 * eta * residual + eta**2, eta), x), D), by="expand")
        .eq(E(E(residual**2 - 2 * E(eta, eta) * residual + E(eta**2, eta), x), D), by="linearity")
        .eq(E(E(residual**2, x), D) + sigma**2, by="the moments of the noise")
        .eq(bias + variance + sigma**2, by=derive_bias_variance())
    )


@cache
def derive_zero_one_loss() -> Derivation:
    """Return the proof that E_out = P[g(x) != f(x)] is the expectation of the 0-1 loss."""
    hypothesis, error = Function("g")(x), Function("E_out", latex=r"E_{\mathrm{out}}(g)", text="E_out(g)")()
    p_error, p_correct = probability(ne(hypothesis, f(x)), x), probability(eq(hypothesis, f(x)), x)
    return (
        Derivation(error, "the 0-1 loss", let={error: p_error})
        .eq(p_error, by="definition")
        .eq(1 * p_error + 0 * p_correct, by="weigh each outcome by its loss")
        .eq(E(indicator(ne(hypothesis, f(x))), x), by="the mean of a variable with two values")
    )
