"""What the kernel proves, and what it must not. Each false claim has a counterexample that is easy to find."""

# ruff: noqa: F403, F405
import pytest

from learnbound_derivations.catalogue.symbols import M, N, d, delta, epsilon, i, m
from learnbound_derivations.expressions.domains import COUNT, INTEGER, NONNEGATIVE, POSITIVE, UNIT
from learnbound_derivations.expressions.notation import *
from learnbound_derivations.expressions.terms import Function, Symbol, as_term
from learnbound_derivations.kernel import Context, Definition, compute_residue, prove

x, y, t, D, eta, sigma = map(Symbol, ("x", "y", "t", "D", "eta", "sigma"))
a, b = Symbol("a", NONNEGATIVE), Symbol("b", NONNEGATIVE)
u, p, j, k = Symbol("u", POSITIVE), Symbol("p", UNIT), Symbol("j", INTEGER), Symbol("k", COUNT)
f, g, gbar = map(Function, ("f", "g", "gbar"))
E, S, C = expectation, summation, binomial
MEAN_CONTEXT = Context(definitions=(Definition(gbar(x), E(g(D, x), D)),))
VC_EQUATION = eq(delta, 4 * m(2 * N) * exp(-(epsilon**2) * N / 8))

TRUE_CLAIMS = [
    eq((x + y) ** 2, x**2 + 2 * x * y + y**2),
    eq(ln(4 * (2 * N) ** d / delta), ln(4) + d * ln(2 * N) - ln(delta)),
    eq(sqrt(8 / N * ln(2 / delta)), 2 * sqrt(2) * sqrt(ln(2) - ln(delta)) / sqrt(N)),
    eq(sqrt(x**2), abs(x)),
    eq(log(8, 2), 3),
    eq(2 ** (N + 1), 2 * 2**N),
    eq(x ** (k + 1), x * x**k),
    eq((-1) ** (k + 1), -((-1) ** k)),
    eq(sin(2 * x), 2 * sin(x) * cos(x)),
    eq(cosh(x) ** 2 - sinh(x) ** 2, 1),
    eq(C(N + 1, 2) + 1, N**2 / 2 + N / 2 + 1),
    eq(C(N, k), C(N - 1, k) + C(N - 1, k - 1)),
    eq(k * C(N, k), N * C(N - 1, k - 1)),
    eq(C(N, k), C(N, N - k)),
    eq(factorial(N + 1), (N + 1) * factorial(N)),
    eq(S(i, i, 1, N), N * (N + 1) / 2),
    eq(S(2**i, i, 0, N), 2 ** (N + 1) - 1),
    eq(S(C(N, i), i, 0, N), 2**N),
    eq(S(C(N, i) * u**i, i, 0, N), (1 + u) ** N),
    eq(S(f(i), i, 1, N), S(f(j), j, 1, N)),
    eq(S(f(i - 1), i, 1, N), S(f(j), j, 0, N - 1)),
    eq(S(f(N - i), i, 0, N), S(f(i), i, 0, N)),
    eq(S(1 / i, i, 1, N + 1), S(1 / i, i, 1, N) + 1 / (N + 1)),
    eq(S(1, i, 5, 2), 0),
    eq(S(C(N, i), i, 0, k), S(C(N - 1, i), i, 0, k) + S(C(N - 1, i), i, 0, k - 1)),
    eq(S((f(i) - S(f(j), j, 1, N) / N) ** 2, i, 1, N), S(f(i) ** 2, i, 1, N) - S(f(i), i, 1, N) ** 2 / N),
    eq(derivative(S((x * f(i) - g(i)) ** 2, i, 1, N), x), 2 * S(f(i) * (x * f(i) - g(i)), i, 1, N)),
    eq(derivative(ln(1 + exp(x)), x), 1 / (1 + exp(-x))),
    eq(derivative(u**3, u, at=2), 12),
    eq(integral(sin(pi * x) ** 2, x, -1, 1) / 2, as_term(1) / 2),
    eq(integral(1 / x, x, 1, N), ln(N)),
    eq(product(exp(f(i)), i, 1, N), exp(S(f(i), i, 1, N))),
    eq(probability(x > 0, x), 1 - probability(x <= 0, x)),
    eq(floor(ln(1000)), 6),
    eq(cases(x, x >= 0, -x), abs(x)),
    sqrt(a + b) <= sqrt(a) + sqrt(b),
    C(N + 1, 2) + 1 <= N**2 + 1,
    1 + x <= exp(x),
    1 - x <= exp(-x),
    ln(1 + u) < u,
    (1 - delta) ** N <= exp(-delta * N),
    (1 + u / N) ** N <= exp(u),
    (1 + 1 / u) ** u <= e,
    (1 - 1 / (u + 1)) ** u >= 1 / e,
    N * ln(1 - delta) < -N * delta,
    p * (1 - p) <= as_term(1) / 4,
    2 * x * y <= x**2 + y**2,
    abs(x + y) <= abs(x) + abs(y),
    ln(2 / delta) > 0,
    N**d >= 1,
    maximum(x, y) >= (x + y) / 2,
    abs(sqrt(ln(40) / 400) - 0.096) <= 0.0005,
    exp(pi) > pi**e,
    probability(x >= u, x) <= E(indicator(x >= u), x),
    probability(any_of(f(x) > 0, g(x) > 0), x) <= probability(f(x) > 0, x) + probability(g(x) > 0, x),
    probability(f(x) > 1, x) <= 1,
    implies(d <= N, S(C(N, i), i, 0, d) <= 2**N),
    iff(VC_EQUATION, eq(epsilon, sqrt(8 / N * ln(4 * m(2 * N) / delta)))),
    iff(2 * M * exp(-2 * epsilon**2 * N) <= delta, 1 / (2 * epsilon**2) * ln(2 * M / delta) <= N),
    implies(N > 2, N >= 3),
    implies(x * y >= 1, ln(x * y) >= 0),
    forall(f(i) ** 2 >= 0, i),
    eq(
        S(S(f(i, j) * g(j), j, 1, d) ** 2, i, 1, N), S(S(S(g(j) * f(i, j) * f(i, k) * g(k), j, 1, d), i, 1, N), k, 1, d)
    ),
    eq(probability(abs(x) >= u, x), probability(x**2 >= u**2, x)),
    (1 - p) ** N <= exp(-p * N),
    factorial(N) >= 2 ** (N - 1),
    eq(S(C(N, i) * x**i * y ** (N - i), i, 0, N), (x + y) ** N),
    eq(S(delta / 2**i, i, 1, infinity), delta),
    eq(S(1 / (i * (i + 1)), i, 1, N), 1 - 1 / (N + 1)),
    eq(S(S(f(i, j), j, 1, M), i, 1, N), S(S(f(i, j), i, 1, N), j, 1, M)),
    S(f(i), i, 1, N) ** 2 <= N * S(f(i) ** 2, i, 1, N),
    cosh(x) <= exp(x**2 / 2),
    ln(1 + u) >= u - u**2 / 2,
    exp(-u) <= 1 - u + u**2 / 2,
    (1 + u) * ln(1 + u) - u >= u**2 / (2 + 2 * u / 3),
    sin(u) <= u,
    S(C(N, i), i, 0, d) <= 2**N,
    S(C(N, i), i, 0, d) <= S(N**i, i, 0, d),
    C(N, k) <= N**k / factorial(k),
    implies(
        epsilon < 1,
        delta * ln(delta / epsilon) + (1 - delta) * ln((1 - delta) / (1 - epsilon)) >= 2 * (delta - epsilon) ** 2,
    ),
    eq(integral(sqrt(x), x, 0, 1), as_term(2) / 3),
    eq(integral(x**N, x, 0, 1), 1 / (N + 1)),
    eq(integral(x**3 * exp(-u * x), x, 0, infinity), 6 / u**4),
    eq(integral(x * exp(-x), x, y, infinity), (1 + y) * exp(-y)),
    eq(integral(2 * exp(-2 * N * x**2), x, 0, infinity), sqrt(pi / (2 * N))),
    eq(integral(x**2 * exp(-((x - y) ** 2) / (2 * u**2)), x, -infinity, infinity), sqrt(2 * pi) * u * (y**2 + u**2)),
    eq(integral(1 / x**2, x, u, infinity), 1 / u),
    eq(S(t ** (2 * i) / (2**i * factorial(i)), i, 0, infinity), exp(t**2 / 2)),
    eq(S(i * C(N, i), i, 0, N), N * 2 ** (N - 1)),
    eq(S((i - N * delta) ** 2 * C(N, i) * delta**i * (1 - delta) ** (N - i), i, 0, N), N * delta * (1 - delta)),
    eq(product(N - i, i, 0, k - 1), factorial(k) * C(N, k)),
    eq(product(i, i, 1, d), factorial(d)),
    eq(product(1 - (1 - f(i)), i, 1, N), product(f(j), j, 1, N)),
    eq(S(1 / (1 + exp(-f(i))), i, 1, N), S(exp(f(i)) / (1 + exp(f(i))), i, 1, N)),
    product(cosh(t * f(i)), i, 1, N) <= product(exp(t**2 * f(i) ** 2 / 2), i, 1, N),
    abs(S(f(i) * g(i), i, 1, N) / N) <= S(abs(f(i)) * abs(g(i)), i, 1, N) / N,
    exp(S(2 * f(i) * g(i), i, 1, N)) <= exp(S(f(j) ** 2 + g(j) ** 2, j, 1, N)),
    S(C(N, i) * (d / N) ** i, i, 0, d) <= S(C(N, i) * (d / N) ** i, i, 0, N),
    S(d**i / factorial(i), i, 0, k) <= exp(d),
    S(x ** (2 * i) / factorial(2 * i), i, 0, infinity) <= S(x ** (2 * i) / (2**i * factorial(i)), i, 0, infinity),
    eq(S(x ** (2 * i) / factorial(2 * i), i, 0, infinity), cosh(x)),
    eq(S(x**i / factorial(i), i, 2, infinity), exp(x) - 1 - x),
    eq(S(i * delta ** (i - 1), i, 1, infinity), 1 / (1 - delta) ** 2),
    eq(S(6 * delta / (pi * i) ** 2, i, 1, infinity), delta),
    eq(S(1 / (i * (i + 1)), i, N, infinity), 1 / N),
    eq(integral(x * exp(-(x**2) / 2), x, y, infinity), exp(-(y**2) / 2)),
    integral(exp(-(x**2) / 2), x, u, infinity) <= integral(x / u * exp(-(x**2) / 2), x, u, infinity),
    eq(integral(x * exp(x), x, -infinity, 0), -1),
    eq(integral(abs(2 * x - 1), x, -1, 1), as_term(5) / 2),
    eq(integral(ln(x), x, 1, e), 1),
]
FALSE_CLAIMS = [
    eq(product(N - i, i, 0, j - 1), factorial(abs(j)) * C(N, j)),
    eq(product(f(i) + g(i), i, 1, N), product(f(i), i, 1, N) + product(g(i), i, 1, N)),
    product(f(i), i, 1, N) <= product(f(i) + 1, i, 1, N),
    product(f(i) ** 2, i, 1, N) <= product(f(i) ** 2, i, 1, N + 1),
    S(f(i), i, 1, N) <= S(f(i), i, 1, N + 1),
    S(f(i) ** 2, i, 0, N) <= S(f(i) ** 2 + 1, i, 1, N),
    S(N, N, -1, k) <= S(N**3, N, -1, k) - 1 / k,
    abs(S(f(i), i, 1, N)) <= S(f(i), i, 1, N),
    integral(f(x), x, 0, y) <= integral(f(x) + 1, x, 0, y),
    E(f(x), x) <= E(f(y) + 1, y),
    x**2 <= (x + 1) ** 2,
    u**x <= (u + 1) ** x,
    1 / (x + 1) <= 1 / x,
    x * y <= (x + 1) * y,
    S(x**i / factorial(i), i, 0, k) <= exp(x),
    S(u**i / factorial(i), i, 0, k) <= exp(u) - 1,
    eq(S(x**i / factorial(2 * i), i, 0, infinity), cosh(sqrt(abs(x)))),
    eq(S(i * p**i, i, 1, infinity), p / (1 - p) ** 2),
    eq(S(1 / (i * (i + 1)), i, -2, infinity), as_term(-1) / 2),
    eq(integral(exp(-x), x, -infinity, 0), -1),
    eq(integral(abs(x), x, -1, 1), 0),
    eq(integral(f(x), x, 0, infinity), integral(f(x), x, -infinity, infinity)),
    eq(S(f(i) + 1, i, 0, infinity), S(f(i), i, 0, infinity) + 1),
    eq(S(f(i), i, 0, infinity), integral(f(x), x, 0, infinity)),
    cosh(x) <= exp(x**2 / 3),
    exp(-x) <= 1 - x + x**2 / 2,
    ln(1 + x) >= x - x**2 / 2,
    sin(x) <= x,
    S(C(N, k), i, 0, d) <= 2**N,
    S(C(N + i, i), i, 0, d) <= 2**N,
    C(u, k) <= u**k / factorial(k),
    tan(u) >= u,
    ln(abs(1 - u)) <= -u,
    exp(floor(u)) >= 1 + u,
    eq(integral(1 / x**2, x, 0, infinity), 0),
    eq(integral(1 / x**2, x, y, infinity), 1 / y),
    eq(integral(exp(-y * x), x, 0, infinity), 1 / y),
    eq(integral(x, x, -infinity, infinity), 0),
    eq(integral(exp(-(x**2)), x, 1, infinity), sqrt(pi) / 2),
    eq(integral(exp(-(x**2) + x), x, 0, infinity), sqrt(pi) / 2),
    eq(integral(exp(-x - x**3), x, 0, infinity), 1),
    eq(S(x**i / factorial(i), i, 1, infinity), exp(x)),
    eq(sqrt(x**2), x),
    eq(sqrt((x - y) ** 2), x - y),
    eq(ln(x**2), 2 * ln(abs(x)) + 1),
    eq(4 * ((2 * N) ** 50 + 1), 4 * (2 * N) ** 50 + 1),
    eq(2 * exp(-200), 2 * exp(-50)),
    eq(ln(1 + as_term(10) ** -40), 0),
    eq(S(1, i, 5, 2), -2),
    eq(S(1, i, 5, N), N - 4),
    eq(S(i, i, 3, N), N * (N + 1) / 2 - 3),
    eq(S(C(N - 1, i - 1), i, 1, k), S(C(N - 1, i), i, 0, k + 1)),
    eq(S(f(i) * g(i), i, 1, N), S(f(i), i, 1, N) * S(g(i), i, 1, N)),
    eq(S(S(f(i, j), j, 1, N), i, 1, N), S(S(f(i, i), j, 1, N), i, 1, N)),
    eq(S(i / i, i, 0, N), N + 1),
    eq(E(f(x) * g(x), x), E(f(x), x) * E(g(x), x)),
    eq(E(f(x), x), E(f(y), y)),
    eq(E(f(x), x), f(x)),
    eq(integral(1 / x**2, x, -1, 1), -2),
    eq(derivative(sin(pi * N), N), 0),
    eq(derivative(floor(x), x), 0),
    eq(derivative(abs(x), x, at=0), 0),
    eq(0**d, 0),
    eq((-1) ** k, 1),
    eq(ln(-(x**2)), 5),
    eq(as_term(1) / 0, as_term(1) / 0),
    eq(x / (y - y), 1),
    eq(2 ** (9 ** as_term(9) ** 9), 1),
    S(C(N, i), i, 0, d) <= N**d,
    1 + x < exp(x),
    (1 + 1 / u) ** (u + 1) <= e,
    (1 - epsilon) ** N <= exp(-epsilon * N),
    N**2 <= 2**N,
    eq(S(u**i, i, 0, infinity), 1 / (1 - u)),
    eq(S(S(f(i, j), j, 1, i), i, 1, N), S(S(f(i, j), i, 1, j), j, 1, N)),
    S(f(i), i, 1, N) ** 2 <= S(f(i) ** 2, i, 1, N),
    x <= x**2,
    N < N**2,
    ln(delta) >= 0,
    integral(x**2 * f(x) ** 2, x, 0, y) >= 0,
    E(f(x), x) >= 0,
    implies(x > 0, E(x, x) > 0),
    implies(eq(x, 2), eq(E(x, x), 2)),
    implies(eq(x**2, 4), eq(x, 2)),
    implies(N < 0, eq(N, 7)),
    implies(x < y, t * x < t * y),
    implies(VC_EQUATION, eq(epsilon, 8 / N * ln(4 * m(2 * N) / delta))),
    implies(2 * exp(-2 * epsilon**2 * N) <= delta, 1 / (2 * epsilon**2) * ln(2 / delta) >= N),
    ne(cases(1 / x, ne(x, 0), 0), 0),
]


@pytest.mark.parametrize("claim", TRUE_CLAIMS, ids=str)
def test_proves_without_conditions(claim):
    assert prove(claim).conditions == ()


@pytest.mark.parametrize("claim", FALSE_CLAIMS, ids=str)
def test_does_not_prove_false_claim(claim):
    assert prove(claim) is None


@pytest.mark.parametrize(
    ("claim", "conditions"),
    [
        (eq(x / x, 1), ["x != 0"]),
        (eq(exp(ln(x)), x), ["x > 0"]),
        (eq(sqrt(x) ** 2, x), ["x >= 0"]),
        (eq(ln(x**2), 2 * ln(x)), ["x^2 > 0", "x > 0"]),
        (eq(derivative(sqrt(a), a), 1 / (2 * sqrt(a))), ["a > 0"]),
        (eq(S(f(i) / f(i), i, 1, N), N), ["f(i) != 0 for all i from 1 to N"]),
        (eq(ln(product(f(i), i, 1, N)), S(ln(f(i)), i, 1, N)), ["f(i) > 0 for all i from 1 to N"]),
        (eq(S(u * f(i), i, 1, infinity), u * S(f(j), j, 1, infinity)), ["sum[i = 1..inf] f(i) is finite"]),
        (integral(f(x), x, y, infinity) < 1 + integral(f(t), t, y, infinity), ["integral[i = y..inf] f(i) is finite"]),
        (eq(E(2 * x, x), 2 * E(x, x)), ["E_x[x] is finite"]),
        (implies(eq(t * x, y), eq(x, y / t)), ["t != 0"]),
    ],
    ids=str,
)
def test_lists_the_conditions_that_make_a_claim_defined(claim, conditions):
    assert list(map(str, prove(claim).conditions)) == conditions


def test_the_cross_term_vanishes_under_a_partial_expectation():
    assert prove(eq(E((g(D, x) - gbar(x)) * (gbar(x) - f(x)), D), 0), MEAN_CONTEXT)
    assert not prove(eq(E((g(D, x) - gbar(x)) * (gbar(x) - f(x)), x), 0), MEAN_CONTEXT)


def test_expectations_are_not_swapped_without_a_theorem():
    assert not prove(eq(E(E(g(D, x) ** 2, x), D), E(E(g(D, x) ** 2, D), x)))


def test_assumed_moments_and_definitions_are_used():
    noise = Context((eq(E(eta, eta), 0), eq(E(eta**2, eta), sigma**2)), (Definition(y, f(x) + eta),))
    claim = eq(E((y - g(x)) ** 2, eta), (f(x) - g(x)) ** 2 + sigma**2)
    assert prove(claim, noise)
    assert not prove(claim, Context(noise.assumptions[1:], noise.definitions))


def test_markov_and_variance_follow_from_monotonicity():
    assert prove(probability(a >= u, a) <= E(a, a) / u)
    assert not prove(probability(x >= u, x) <= E(x, x) / u)
    assert prove(variance(x, x) >= 0)


def test_a_definition_cannot_capture_its_argument():
    context = Context(definitions=(Definition(g(x), S(x * i, i, 1, 2)),))
    assert prove(eq(g(i), 3 * i), context)


def test_a_circular_definition_proves_nothing():
    assert not prove(eq(x, x + 1), Context(definitions=(Definition(x, x + 1),)))


def test_residue_is_the_expanded_difference():
    assert str(compute_residue((x + y) ** 2, x**2 + y**2)) == "2x y"


def test_residue_prints_atoms_in_a_fixed_order():
    term = abs(x) * cos(x) * cases(x, x > y, y) * integral(f(t), t, 0, 1)
    assert str(compute_residue(term, as_term(0))) == "(integral[i = 0..1] f(i)) (x if y < x, else y) cos(x) |x|"
