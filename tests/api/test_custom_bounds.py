"""User-declared bounds, stable forms and exported NumPy source."""

import math
from fractions import Fraction

import numpy as np
import pytest
import sympy as sp

import bounds_reference as reference
import learnbound as lb
from bounds_reference import is_close, mp
from learnbound_derivations.catalogue import symbols
from learnbound_derivations.expressions.notation import eq, exp

BERNSTEIN = lb.declare_bound(r"\delta = 2\exp\left(-\frac{N\epsilon^2}{2v + 2\epsilon/3}\right)", "Bernstein")
BENNETT = lb.declare_bound("2 exp(-N v ((1 + eps/v) ln(1 + eps/v) - eps/v))", "Bennett")


def compute_bennett_rate(epsilon, v):
    """Return the exponent per example in Bennett's inequality, for deviation `epsilon` and variance `v`."""
    return (v + epsilon) * mp.log1p(epsilon / v) - epsilon


def test_bernstein():
    c = mp.log(40) / 1000
    expected = c / 3 + mp.sqrt(c**2 / 9 + c / 5)
    assert is_close(lb.epsilon(BERNSTEIN, n=1000, delta=0.05, v=0.1), expected)
    assert str(lb.epsilon(BERNSTEIN, n=1000, delta=0.05, v=0.1, digits=40)) == mp.nstr(expected, 40, strip_zeros=False)
    assert lb.sample_size(BERNSTEIN, epsilon=0.05, delta=0.05, v=[0.1, 0.25]).tolist() == [345, 787]
    assert is_close(load_exported_function(BERNSTEIN, "epsilon", name="f")(n=1000, delta=0.05, v=0.1), expected)


@pytest.mark.parametrize("n", [3, 1000, 10**9, 10**30])
def test_bennett_has_a_bracketed_root(n):
    """The rate suffers cancellation as epsilon decreases, so float64 alone would be wrong at large n."""
    v = mp.mpf("0.1")
    scale = mp.sqrt(mp.log(40) / (5 * n))
    expected = scale * mp.findroot(lambda x: n * compute_bennett_rate(x * scale, v) - mp.log(40), (1, 2), tol=1e-80)
    assert is_close(lb.epsilon(BENNETT, n=[n], delta=0.05, v=0.1)[0], expected)
    assert is_close(lb.epsilon(BENNETT, n=n, delta=0.05, v=0.1, digits=30), expected, 1e-30)
    assert is_close(lb.delta(BENNETT, n=n, epsilon=mp.nstr(expected, 40), v=0.1), 0.05, 1e-12)
    assert lb.sample_size(BENNETT, epsilon=mp.nstr(expected * (1 + mp.mpf("1e-35")), 50), delta=0.05, v=0.1) == n
    assert lb.cross_check(BENNETT, n=n, delta=0.05, v=0.1).digits >= 13


def test_a_bound_with_a_growth_function():
    bound = lb.declare_bound(r"\epsilon \le \sqrt{\frac{16}{N} \ln \frac{2 m(N)}{\sqrt{\delta}}}")
    epsilon = lb.epsilon(bound, n=20000, d=50, delta=0.05, growth="power")
    assert round(epsilon, 7) == 0.6307871
    assert lb.delta(bound, n=20000, d=50, epsilon=epsilon, growth="power") == pytest.approx(0.05, rel=1e-10)
    assert lb.sample_size(bound, d=50, epsilon=0.6307871, delta=0.05, growth="power") == 20000


def test_delta_with_no_closed_form():
    bound = lb.declare_bound("eps = sqrt(ln(1/delta)/N) + ln(1/delta)^(1/3)/N + 1/N")
    for log_inverse_delta in (8, 10**9):
        epsilon = mp.nstr(
            mp.sqrt(mp.mpf(log_inverse_delta) / 100) + mp.cbrt(log_inverse_delta) / 100 + mp.mpf("0.01"), 50
        )
        assert is_close(lb.log_delta(bound, n=100, epsilon=epsilon), -log_inverse_delta)
    assert lb.delta(bound, n=100, epsilon=0.005) == 1


def test_equivalent_input_formats_give_the_same_bound():
    n, epsilon, delta = sp.symbols("n varepsilon delta")
    statements = (
        r"$\mathbb{P}[|\nu - \mu| > \epsilon] \le 2 e^{-2 \epsilon^2 N}$",
        "sqrt(ln(2/delta)/(2n))",
        sp.Eq(2 * sp.exp(-2 * n * epsilon**2), delta),
        eq(symbols.delta, 2 * exp(-2 * symbols.N * symbols.epsilon**2)),
    )
    assert {lb.sample_size(lb.declare_bound(statement), epsilon=0.01, delta=0.05) for statement in statements} == {
        18445
    }


def compute_sauer_sum(n, d):
    """Return the sum of C(`n`, i) for i = 0..`d`."""
    return sum(math.comb(n, i) for i in range(d + 1))


@pytest.mark.parametrize(
    ("statement", "parameters", "tail"),
    [
        ("delta = 2 m(2N) 2^(-eps N/2)", {"d": 3}, lambda n: 2 * compute_sauer_sum(2 * n, 3) * 2 ** (-n / 4)),
        ("delta = binom(N, d) (1 - eps)^(N - d)", {"d": 3}, lambda n: math.comb(n, 3) * 0.5 ** (n - 3)),
        (r"2 \exp(-2 \lfloor N/2 \rfloor \epsilon^2)", {}, lambda n: 2 * math.exp(-(n // 2) / 2)),
        ("N >= 8/eps^2 ln(4 m(2N)/delta)", {"d": 3}, lambda n: 4 * compute_sauer_sum(2 * n, 3) * math.exp(-n / 32)),
        (
            "4 m(N + M) exp(-eps^2 N/8)",
            {"growth": "perceptron:2", "hypotheses": 50},
            lambda n: 8 * compute_sauer_sum(n + 49, 2) * math.exp(-n / 32),
        ),
    ],
)
def test_sample_size_matches_linear_search(statement, parameters, tail):
    bound, expected = lb.declare_bound(statement), 1 + max(n for n in range(1, 3000) if tail(n) > 0.05)
    assert lb.sample_size(bound, epsilon=0.5, delta=0.05, **parameters) == expected
    assert lb.epsilon(bound, n=expected, delta=tail(expected), **parameters) == pytest.approx(0.5, rel=1e-12)


def test_a_bound_that_holds_where_its_exponent_is_zero():
    assert lb.sample_size(lb.declare_bound("delta = exp(-eps ln(N))/100"), epsilon=0.5, delta=0.05) == 1


def test_root_below_the_search_range_is_an_error():
    bound = lb.declare_bound("delta = exp(-(eps + ln(1 + eps)) 2^N)")
    with pytest.raises(lb.InputError, match="least value that is searched"):
        lb.epsilon(bound, n=10**5, delta=0.05)


def test_exact_ties_satisfy_the_bound():
    chebyshev = lb.declare_bound("delta = 1/(4 N eps^2)")
    assert lb.sample_size(chebyshev, epsilon=[0.1, 0.03, 1e-20], delta=0.05).tolist() == [500, 5556, 5 * 10**40]
    assert lb.cross_check(chebyshev, epsilon=0.1, delta=0.05).value == 500
    assert lb.sample_size(lb.declare_bound("(1 - eps)^N"), epsilon=0.1, delta=Fraction(9, 10) ** 30) == 30


def test_sample_size_accounts_for_a_local_maximum_at_large_n():
    bound = lb.declare_bound("eps = sqrt(ln(1/delta)/N) + 1/(1 + (N - 10^7)^2)")
    assert lb.sample_size(bound, epsilon=0.1, delta=0.05) == 10**7 + 4  # 1/(1 + 3^2) is 0.1.


def test_a_formula_undefined_at_small_n():
    bound = lb.declare_bound("sqrt(ln(2/delta)/N) + 1/(N - 1)")
    assert lb.sample_size(bound, epsilon=100, delta=0.05) == 2
    with pytest.raises(ValueError, match=r"undefined.* at N = 1"):
        lb.epsilon(bound, n=[2, 1], delta=0.05)


def test_domains_of_additional_parameters():
    statement = "eps = sqrt((k + ln(N/delta))/N)"
    with pytest.raises(ValueError, match="k = 0 must be a real number > 0"):
        lb.epsilon(lb.declare_bound(statement), n=9, delta=0.5, k=0)
    bound = lb.declare_bound(statement, domains={"k": lb.Domain(0)})
    assert is_close(lb.epsilon(bound, n=9, delta=0.5, k=0), mp.sqrt(mp.log(18)) / 3)


@pytest.mark.parametrize(
    ("statement", "expected_message"),
    [
        ("eps = ln(N/delta)/10^9", "does not decrease"),
        ("eps = 0.3 + sqrt(ln(1/delta)/N)", "does not decrease"),
        ("delta = exp(eps N)/100", "does not decrease"),
        ("eps = (2 + sin(N)) sqrt(ln(1/delta)/N)", "cannot show that the bound decreases"),
        ("eps = ln(1/delta)", "has no N"),
        ("N eps^2 = ln(2/delta)", "write the bound as"),
        ("m(N/2) exp(-N eps)", "whole numbers of points"),
        ("binom(N, eps N) exp(-N)", "must be whole"),
        ("eps = ln(n/delta)/N", "both N and n"),
        ("__import__('os').getcwd()", "cannot read"),
        ("exp(-N eps) ln(exp(exp(exp(exp(100)))) - 1)", "constants of a formula"),
        ("sqrt(10^9999 + 1) ln(1/delta)/N", "constants of a formula"),
        (r"\ln(1/\delta) \sum_{i=1}^{N} \sum_{j=1}^{N} \frac{1}{ijN}", "inside another"),
        ("max(1, ln(N - N)) exp(-N eps)", "not a real number"),
        (3, "expected a formula"),
    ],
)
def test_invalid_statement_is_rejected(statement, expected_message):
    with pytest.raises(ValueError, match=expected_message):
        lb.sample_size(lb.declare_bound(statement), epsilon=0.1, delta=0.05)


def load_exported_function(*args, name, **options):
    """Execute the source that `lb.numpy_source` returns for these arguments, and return its function `name`."""
    namespace = {}
    source = lb.numpy_source(*args, name=name, **options)
    assert "learnbound" not in source
    exec(source, namespace)
    return namespace[name]


@pytest.mark.parametrize("growth", reference.GROWTHS)
@pytest.mark.parametrize("bound", reference.GROWTH_BOUNDS)
def test_exported_source_is_stable_without_learnbound(bound, growth):
    n, d = [2, 1000, 10**6, 10**300], [0, 10, 1000, 10**6]
    values = load_exported_function(bound, "epsilon", growth=growth, name="f")(n=n, d=np.array(d), delta=0.05)
    expected = (reference.compute_epsilon(bound, size, 0.05, d=k, growth=growth) for size, k in zip(n, d, strict=True))
    assert all(map(is_close, values, expected))
    value = load_exported_function(bound, "log_delta", growth=growth, name="f")(n=10**9, d=1000, epsilon=0.1)
    assert is_close(value, sum(reference.compute_log_delta_terms(bound, 10**9, 0.1, d=1000, growth=growth)))


def test_exported_sample_size_evaluates_lambert_w_in_log_space():
    root = load_exported_function("vc", "sample_size", growth="power", name="root")
    assert is_close(root(d=10, epsilon=0.05, delta=0.05), mp.mpf("452956.8647230992321955"))
    assert is_close(root(1, 1e-20, 1e-300), lb.sample_size("vc", d=1, epsilon=1e-20, delta=1e-300, growth="power"))


def test_stable_form_is_ordinary_sympy():
    form = lb.stable_form("vc", "epsilon")
    n, d, delta = sorted(form.free_symbols, key=str)
    expected = reference.compute_epsilon("vc", 10**6, 0.05, d=50)
    assert is_close(mp.mpf(str(form.subs({n: 10**6, d: 50, delta: sp.Rational(1, 20)}).evalf(30))), expected, 1e-29)
    assert is_close(sp.lambdify((n, d, delta), form)(np.array([10**6]), 50, 0.05)[0], expected)
    assert form.rewrite("definition").has(sp.Sum)


def test_any_formula_has_a_stable_form():
    assert is_close(load_exported_function("ln(N^d + 2^N)", name="f")(n=5000, d=3), 5000 * math.log(2))
    assert is_close(load_exported_function("ln(1 + x)", name="f")(x=1e-30), 1e-30)
    assert not lb.stable_form(lb.derive("hoeffding-epsilon")).has(sp.Eq)


def test_user_symbol_names_are_not_emitted_as_code():
    code_symbol = sp.Symbol("print('ran')")
    assert "print" not in lb.numpy_source(sp.log(code_symbol + sp.Symbol("lambda") + sp.Symbol("np")))
    with pytest.raises(ValueError, match="cannot be the function's name"):
        lb.numpy_source("N", name="f(): pass")


def test_division_followed_by_parenthesized_factor():
    finite_class = lb.declare_bound("N >= 1/eps (ln(M) + ln(1/delta))")
    assert lb.sample_size(finite_class, hypotheses=973, epsilon=0.1, delta=0.05) == 99
    vc = lb.declare_bound("eps = sqrt(8/N (d ln(2N) + ln(4/delta)))")
    assert round(lb.epsilon(vc, d=10, n=10000, delta=0.05), 6) == 0.287634


@pytest.mark.parametrize(
    ("statement", "numerator", "offset"),
    [
        ("P[|E_out - E_in| > 2 eps] <= 2 exp(-8 N eps^2)", 2, 0),
        ("P[|E_out - E_in| <= eps/2] >= 1 - 2 exp(-N eps^2/2)", 2, 0),
        ("P[E_out > E_in + eps + 1/N] <= exp(-2 N eps^2)", 1, 0.01),
        ("P[E_out <= E_in + sqrt(ln(1/delta)/(2N))] >= 1 - 3 delta", 3, 0),
        (r"\Pr_{S \sim D^n}\left\{\bar X - \mu \le -t\right\} \le e^{-2nt^2}", 1, 0),
        ("2 exp(-2 eps^2) >= P(eps/sqrt(N) < |nu - mu|)", 2, 0),
    ],
)
def test_epsilon_is_the_entire_threshold_of_the_event(statement, numerator, offset):
    """Each is Hoeffding's bound, with `numerator` over delta in the logarithm."""
    expected = math.sqrt(math.log(numerator / 0.05) / 200) + offset
    assert is_close(lb.epsilon(lb.declare_bound(statement), n=100, delta=0.05), expected)


@pytest.mark.parametrize(
    ("statement", "expected_message"),
    [
        ("P[|X| <= eps] <= 2 exp(-2 N eps^2)", "does not bound a deviation from above"),
        ("P[|X| > eps] >= 1 - 2 exp(-2 N eps^2)", "does not bound a deviation from above"),
        ("P[X >= (1 + eps) mu] <= exp(-N eps^2/3)", "relative error"),
        ("P[|X| > 0.1] <= 2 exp(-2 N eps^2)", "must share"),
        ("N <= 1/(eps delta)", "limits N from above"),
    ],
)
def test_unsupported_event_or_direction_is_rejected(statement, expected_message):
    with pytest.raises(lb.InputError, match=expected_message):
        lb.declare_bound(statement)


@pytest.mark.parametrize(
    ("event", "expected_text", "limits_e_out"),
    [
        ("E_out - E_in > eps", "P[E_out(g) - E_in(g) > Omega]", True),
        ("E_in >= E_out + eps", "P[E_in(g) - E_out(g) >= Omega]", False),
        ("sup_h (R(h) - r(h)) > eps", "P[Z > Omega]", False),
    ],
)
def test_derivation_prints_the_declared_event(event, expected_text, limits_e_out):
    text = lb.derive(lb.declare_bound(f"P[{event}] <= exp(-2 N eps^2)")).text()
    assert expected_text in text
    assert ("E_out(g) <= E_in(g) + Omega" in text) == limits_e_out
    assert "|" not in text


def test_strict_inequality_excludes_a_tie():
    bound = lb.declare_bound("N > 1/(eps delta)")
    assert lb.sample_size(bound, epsilon=[0.1, 0.3], delta=0.05).tolist() == [201, 67]
    assert lb.cross_check(bound, epsilon=0.1, delta=0.05).value == 201
    assert lb.sample_size(lb.declare_bound("1/(4 N eps^2) < delta"), epsilon=0.1, delta=0.05) == 501


def test_root_of_a_non_monotonic_tail():
    bound = lb.declare_bound("delta = M^2 exp(-N (eps^2 - eps^3)/4)")
    expected = mp.findroot(lambda x: 125 * (x**2 - x**3) - mp.log(2 * 10**7), (0.5, 0.6), solver="anderson")
    assert is_close(lb.epsilon(bound, n=500, hypotheses=1000, delta=0.05), expected)
    assert is_close(lb.epsilon(bound, n=500, hypotheses=1000, delta=0.05, digits=20), expected, 1e-19)
    # The exponent peaks at eps = 2/3, which suffices for n >= 27 ln(2e7) = 453.9.
    narrow_interval_root, no_root = lb.epsilon(bound, n=[454, 453], hypotheses=1000, delta=0.05)
    assert is_close(
        narrow_interval_root,
        mp.findroot(lambda x: 113.5 * (x**2 - x**3) - mp.log(2 * 10**7), (0.6, 0.666), solver="anderson"),
    )
    assert no_root == lb.cross_check(bound, n=453, hypotheses=1000, delta=0.05).value == math.inf


def test_root_inside_a_bounded_domain():
    bound = lb.declare_bound("delta = exp(-N ((p+eps) ln((p+eps)/p) + (1-p-eps) ln((1-p-eps)/(1-p))))")
    values = lb.epsilon(bound, n=[1000, 100, 100], p=[0.99, 0.9, 0.99], delta=0.05)
    assert values.tolist() == pytest.approx([0.00663824865411, 0.0644678730653, math.inf], rel=1e-11)  # 0.99^100 > 0.05
    assert str(lb.epsilon(bound, n=1000, p=0.99, delta=0.05, digits=12)) == "0.00663824865411"


@pytest.mark.parametrize(
    ("statement", "expected_message"),
    [("N >= ln(2/delta)/(eps (1 - sqrt(eps)))", "nor a proof"), ("delta = exp(-N eps)/100", "least value")],
)
def test_pole_or_negative_solution_is_not_a_root(statement, expected_message):
    with pytest.raises(lb.InputError, match=expected_message):
        lb.epsilon(lb.declare_bound(statement), n=10, delta=0.05)


@pytest.mark.parametrize("population", [100, 5000, 10**12])
def test_sample_size_from_a_finite_population(population):
    expected = int(mp.ceil((population + 1) / (1 + population * 2 * mp.mpf("0.0025") / mp.log(20))))
    assert population != 5000 or expected == 536
    for statement in ("delta = exp(-2 N eps^2/(1-(N-1)/P))", "eps = sqrt((1-(N-1)/P) ln(1/delta)/(2N))"):
        assert lb.sample_size(lb.declare_bound(statement), epsilon=0.05, delta=0.05, P=population) == expected


def test_nonexistence_of_a_sample_size_is_claimed_only_with_proof():
    bound = lb.declare_bound("eps = N/10^6 + sqrt(ln(1/delta)/N)")  # It is 0.027 at N = 10^4.
    with pytest.raises(lb.InputError, match="found no sample size from which on"):
        lb.sample_size(bound, epsilon=0.05, delta=0.05)
    with pytest.raises(lb.InputError, match="no sample size suffices"):
        lb.sample_size(bound, epsilon=0.02, delta=0.05)


def test_sample_size_of_a_binomial_tail():
    bound = lb.declare_bound(r"\delta = \sum_{i=0}^{k} \binom{N}{i} \epsilon^i (1-\epsilon)^{N-i}")
    failures = [n for n in range(4, 400) if sum(math.comb(n, i) * 0.1**i * 0.9 ** (n - i) for i in range(4)) > 0.05]
    assert lb.sample_size(bound, k=3, epsilon=0.1, delta=0.05) == failures[-1] + 1


def test_evaluation_has_a_time_limit(monkeypatch):
    monkeypatch.setattr("learnbound_numeric.bounds.compiled.EVALUATION_TIMEOUT", 0.2)
    bound = lb.declare_bound(r"\delta = \sum_{i=1}^{N} e^{-N \epsilon^2 \sqrt{i}}")
    with pytest.raises(lb.InputError, match=r"time limit of 0\.2 s"):
        lb.delta(bound, n=90000, epsilon=0.01, digits=1000)


@pytest.mark.parametrize(
    ("formula", "arguments", "expected"),
    [
        ("|x|", {"x": -2}, 2),
        ("max(x, 0)", {"x": -2}, 0),
        ("floor(d)", {"d": 2.5}, 2),
        ("sqrt(N^2) + sign(eps)", {"n": -3, "epsilon": -1}, 2),
        ("ln(m(2N))", {"n": 5, "d": 2}, math.log(56)),
        (r"\Gamma(5+1)", {}, 120),
    ],
)
def test_symbols_of_a_formula_are_real(formula, arguments, expected):
    assert load_exported_function(formula, name="f")(**arguments) == pytest.approx(expected)


def test_domains_of_a_formula():
    assert str(lb.stable_form("|x| + floor(d)", domains={"x": lb.Domain(0), "d": lb.Domain(whole=True)})) == "d + x"


@pytest.mark.parametrize("part", ["|1/(N M) - 1/2|", "max(1/2, 1/(N M)) - 1/12", "sqrt((1/(N M) - 1/2)^2)"])
def test_sympy_sign_query_gives_no_wrong_number(part):
    bound = lb.declare_bound(f"eps = {part} + ln(1/delta)")
    assert is_close(lb.epsilon(bound, n=4, hypotheses=3, delta=0.5), 5 / 12 + math.log(2))


def test_exported_sample_size_at_the_edges_of_its_domain():
    for growth in ("power", "exp"):
        root = load_exported_function("vc", "sample_size", growth=growth, name="f")
        assert is_close(root(d=0, epsilon=0.05, delta=0.05), 3200 * math.log(80))
    assert np.isnan(root(d=50, epsilon=9, delta=0.05))  # Its root lies below d/2, where (2eN/d)^d does not apply.
    rays = load_exported_function("vc", "sample_size", growth="two-sided-rays", name="f")(epsilon=0.1, delta=0.05)
    assert is_close(rays, 800 * math.log(320 * rays))


def test_derive_delta_of_a_compression_bound():
    derivation = lb.derive(lb.declare_bound(r"\delta = \binom{n}{k}(1-\epsilon)^{n-k}"), "delta")
    assert "<= C(N, k) (1 - epsilon)^(N - k)" in derivation.text()


def test_solve_takes_text():
    assert str(lb.solve("2x + 3 = 7", "x").end) == "x = 2"


def test_plot_delta_of_a_declared_bound():
    bound = lb.declare_bound("delta = exp(-2 N eps^2/(1 - N/P))", "Serfling")
    axes = lb.plot_delta([bound, "hoeffding"], epsilon=0.1, P=100)
    sizes, log_deltas = axes.lines[0].get_data()
    assert axes.lines[0].get_label() == "Serfling: $n$ = 60"
    is_in_domain = sizes < 100
    assert log_deltas[is_in_domain] == pytest.approx(
        -0.02 * sizes[is_in_domain] / (1 - sizes[is_in_domain] / 100) / math.log(10)
    )
    assert np.isnan(log_deltas[~is_in_domain]).all()


@pytest.mark.parametrize(
    "specification", [".5f", "e", ".3E", "g", "#.3g", ".2%", "<12.4f", "^+15.2e", "020.3f", ",.2f", "_.1f", "z.1f"]
)
def test_digits_format_like_floats(specification):
    for evaluate, epsilon, d in ((lb.delta, 0.1, 5), (lb.delta, 1.5, 1), (lb.log_delta, 1.5, 1)):
        value = evaluate("vc", n=100, d=d, epsilon=epsilon, digits=20)
        assert format(value, specification) == format(float(value), specification)


def test_format_keeps_digits_and_exponents_beyond_floats():
    value = lb.delta("hoeffding", n=10**6, epsilon=0.1, digits=30)
    assert f"{value:.24e}" == mp.nstr(2 * mp.exp(-20000), 25, strip_zeros=False)
    assert (f"{value:.3f}", f"{value:>40}") == ("0.000", str(value).rjust(40))


def test_formula_that_exceeds_the_build_timeout_is_rejected(monkeypatch):
    monkeypatch.setattr("learnbound_derivations.catalogue.declaration.BUILD_TIMEOUT", 0.2)
    rates = ", ".join(f"eps^{i}/(N + {i}) - 1/{i + 9}" for i in range(1, 30))
    with pytest.raises(lb.InputError, match="too large to compile"):
        lb.declare_bound(f"exp(-N max({rates}))")


@pytest.mark.parametrize(
    ("statement", "offset"),
    [
        ("P[2 |E_out - E_in| > eps] <= 2 exp(-N eps^2/2)", 0),
        ("P[abs(E_out - E_in)/2 > eps] <= 2 exp(-8 N eps^2)", 0),
        ("P[(E_out - E_in)^2 > eps] <= 2 exp(-2 N eps)", 0),
        ("P[N (E_out - E_in)^2 <= t] >= 1 - 2 exp(-2 t)", 0),
        (r"P[\sqrt{N}(E_{out} - E_{in}) > t] \le 2 e^{-2t^2}", 0),
        ("P[|X| > t/sqrt(N)] <= 2 exp(-2 t^2)", 0),
        ("P[E_out - E_in - 1/N > eps] <= 2 exp(-2 N eps^2)", 1),
    ],
)
def test_rescaled_hoeffding_event_has_the_same_error_bar(statement, offset):
    expected = mp.sqrt(mp.log(40) / 2000) + mp.mpf(offset) / 1000
    assert is_close(lb.epsilon(lb.declare_bound(statement), n=1000, delta=0.05), expected)


@pytest.mark.parametrize("deviation", ["|E_out - E_in|^3", "(N - 5) |E_out - E_in|", "1/N - |E_out - E_in|"])
def test_deviation_that_cannot_be_solved_for_the_gap_is_rejected(deviation):
    with pytest.raises(ValueError, match="alone on one side"):
        lb.declare_bound(f"P[{deviation} > eps] <= exp(-N eps)")


def test_array_of_roots_of_a_tail_with_no_float64_form():
    steps = lb.declare_bound("delta = exp(-floor(N eps))")  # ceil(ln 20) = 3
    assert lb.epsilon(steps, n=[[100], [1000]], delta=0.05) == pytest.approx(np.array([[0.03], [0.003]]), rel=1e-13)
    binomial_tail = lb.declare_bound(r"\delta = \sum_{i=0}^{k} \binom{N}{i} \epsilon^i (1-\epsilon)^{N-i}")
    for k, root in enumerate(map(mp.mpf, lb.epsilon(binomial_tail, n=50, delta=0.05, k=[0, 1]))):
        assert float((1 - root) ** 50 + k * 50 * root * (1 - root) ** 49) == pytest.approx(0.05, rel=1e-12)


@pytest.mark.parametrize("options", [{"n": 20}, {"n": [100, 20]}, {"n": 20, "digits": 20}])
def test_negative_epsilon_is_an_error(options):
    with pytest.raises(ValueError, match="negative at N = 20"):
        lb.epsilon(lb.declare_bound("eps = ln(1/delta)/(N - 50)"), delta=0.05, **options)


def test_epsilon_of_a_whole_population_is_zero():
    bound = lb.declare_bound("eps = sqrt((1 - N/P) ln(1/delta)/N)")
    assert lb.epsilon(bound, n=300, delta=0.05, P=300) == 0


@pytest.mark.parametrize(
    ("formula", "compute_expected"),
    [
        ("ln(cosh(x))", lambda x: mp.log(mp.cosh(x))),
        ("ln(sinh(x))", lambda x: mp.log(mp.sinh(x))),
        ("ln(cosh(x)^2 + 1)", lambda x: mp.log(mp.cosh(x) ** 2 + 1)),
        ("cosh(x) exp(-x)", lambda x: mp.cosh(x) * mp.exp(-x)),
        ("cosh(x + 1)/cosh(x)", lambda x: mp.cosh(x + 1) / mp.cosh(x)),
        ("exp(x)/(1 + exp(x))", lambda x: 1 / (1 + mp.exp(-x))),
        ("ln(exp(x) - 1)", lambda x: mp.log(mp.expm1(x))),
        ("ln(3^x - 2^x)", lambda x: mp.log(3**x - 2**x)),
    ],
)
def test_exported_source_has_no_intermediate_overflow(formula, compute_expected):
    function = load_exported_function(formula, name="f")
    for x in (0.25, 3, 1000):
        assert function(x=x) == pytest.approx(float(compute_expected(mp.mpf(x))), rel=1e-12)


@pytest.mark.parametrize("deviation", ["E_in = 0 and E_out", "(E_out - E_in)/sqrt(E_out)", "E_out - 2 E_in"])
def test_deviation_that_is_no_function_of_the_gap_keeps_its_threshold(deviation):
    bound = lb.declare_bound(f"P[{deviation} > 2 eps] <= exp(-2 N eps)")
    assert is_close(lb.epsilon(bound, n=1000, delta=0.05), mp.log(20) / 1000)
