"""Hidden dependences under sums, derivatives, integrals and expectations, and variable capture in citations."""

import pytest
import sympy as sp

import learnbound as lb
from learnbound.maths import (
    INTEGER,
    POSITIVE,
    UNIT,
    Function,
    N,
    Symbol,
    derivative,
    eq,
    expectation,
    forall,
    induction,
    integral,
    product,
    summation,
)
from learnbound_derivations.expressions.sympy_conversion import to_sympy

x, c, t, j, f = Symbol("x"), Symbol("c"), Symbol("t"), Symbol("j", INTEGER), Function("f")


@pytest.mark.parametrize(
    ("left", "right", "options", "expected_message"),
    [
        (r"\frac{d}{dw_1} \sum_{i=1}^N w_i^2", "0", {}, "w_i may be w_1"),
        (r"\frac{d}{dw_j} \sum_{i=1}^N w_i^2", "0", {}, "w_i may be w_j"),
        (r"\frac{d}{dw_1} w_N", "0", {}, "w_N may be w_1"),
        (r"\frac{d}{dw_j} w_k", "0", {}, "w_k may be w_j"),
        (r"\frac{d}{dw_1} S", "0", {"let": {"S": r"\sum_{i=1}^N w_i"}}, "w_i may be w_1"),
        (r"Var_{x_1}[\sum_{i=1}^2 x_i]", "0", {}, "x_i may be x_1"),
        (r"\int_0^1 \sum_{i=1}^N x_i \, dx_1", r"\sum_{i=1}^N x_i", {}, "x_i may be x_1"),
        (r"\sum_{n=1}^N x_{in}", "N x_{in}", {}, "x_in may vary with n"),
        (r"\prod_{n=1}^N x_{an}", "x_{an}^N", {}, "x_an may vary with n"),
        (r"\sum_{n=1}^N y", "N y", {"let": {"y": "x_n"}}, "x_n may vary with n"),
        (r"\frac{d}{dx} x^{(2)}", "0", {}, "may be a power of x"),
        (r"\frac{d}{dt} x_t", "0", {}, "x_t may vary with t"),
        (r"\frac{d}{dx} y", "0", {"given": "y = x^2"}, "y varies with x, because y = x"),
        (r"\frac{d}{dy} x", "0", {"given": "y = x^2"}, "x varies with y"),
        (r"\frac{d}{dx} z", "0", {"given": ["z = y + 1", "y = x^2"]}, "z varies with x"),
        (r"\frac{d}{dx} (x y)", "y", {"given": "x + y = 1"}, "y varies with x"),
        (r"\frac{d}{dx} y", "0", {"given": ["y <= x^2", "y >= x^2"]}, "y varies with x"),
        ("E_x[y]", "x^2", {"given": "y = x^2"}, "y varies with x"),
        (r"\int_0^1 y \, dx", "y", {"given": "y = x^2"}, "y varies with x"),
        ("d/dy x", "0", {"let": {"y": "2 x"}}, "x varies with y"),
        ("d/dx y", "0", {"given": ["t = x + y", "t = 1"]}, "y varies with x"),
        (r"\frac{d}{dw} \sum_{i=1}^3 y_i", "0", {"given": "y_i = w x_i"}, "y_i varies with w"),
        (r"\frac{d}{dw} y_1", "0", {"let": {"y_i": "w x_i"}}, "y_1 varies with w"),
        ("d/dw_1 y", "0", {"given": r"y = \sum_{i=1}^2 w_i^2"}, "y varies with w_1"),
        (r"\sum_{i=1}^N y", "N y", {"given": "y = x_i"}, "y varies with i"),
        (sp.Sum(sp.Symbol("x_i"), (sp.Symbol("i"), 1, 3)), "3 x_i", {}, "x_i may vary with i"),
        (derivative(f(x), c), "0", {"given": forall(eq(f(x), c * x), x)}, "varies with c"),
        ("d/dx c", "0", {"given": eq(f(c), x)}, "c varies with x"),
        (r"\sum_{i=1}^N (x'_i - x_i)", "0", {}, "residue"),
        (r"\sum_{i=1}^N (x^{(i)} - x_i)", "0", {}, "residue"),
        (r"E_x[\ln x] + \sum_{i=-1}^1 |i|", r"E_x[\ln x]", {}, "residue: 2"),
    ],
)
def test_rejects_a_hidden_dependence(left, right, options, expected_message):
    with pytest.raises(lb.StepError, match=expected_message):
        lb.Derivation(left, symbols=[N], **options).eq(right)


@pytest.mark.parametrize(
    ("left", "right", "options"),
    [
        (r"\frac{d}{dw_1} (w_1^2 + w_2^2)", "2 w_1", {}),
        (r"\frac{d}{dx} \sum_{i=1}^N (x - x_i)", "N", {}),
        ("d/dx (x - c)^2", "0", {"given": "x = c"}),
        ("d/dx (a x^2 + b x)", "0", {"given": ["x = -b/(2a)", "a > 0"]}),
        (r"\frac{d}{d\sigma_x} (\sigma_x \sigma_y)", r"\sigma_y", {}),
        (r"\frac{d}{dx} y", "2x", {"let": {"y": "x^2"}}),
        (r"\frac{d}{dx} (a x)", "a", {"given": ["y = a x", "x >= a"]}),
        (r"\sum_{n=1}^N (x_{min} + E_{in})", "N x_{min} + N E_{in}", {}),
        (r"\sum_{i=1}^N (x_{i+1} - x_i)", r"\sum_{i=1}^N x_{i+1} - \sum_{i=1}^N x_i", {}),
    ],
)
def test_accepts_a_true_constant(left, right, options):
    assert lb.Derivation(left, symbols=[N], **options).eq(right).conditions == ()


@pytest.mark.parametrize(
    "build",
    [
        lambda: lb.Derivation("x", given="d/dx y = 2x"),
        lambda: lb.Derivation("y", given="E_x[y] = 3"),
        lambda: lb.cite("the power rule", "d/dx y = 2x"),
        lambda: lb.cite("the power rule", "d/dx (x y) = 3x^2", given="y = x^2"),
        lambda: lb.Derivation("d/dx y").eq(0).assume("y = x^2"),
        lambda: lb.Derivation("y = x^2").implies("y >= 0").implies("d/dx y = 0"),
        lambda: lb.Derivation("x + y = 1").implies("Var_x[y] = 0"),
    ],
)
def test_a_dependence_is_detected_in_assumptions_citations_and_earlier_steps(build):
    with pytest.raises(lb.InputError, match=r"taken of a constant|y varies with x"):
        build()


@pytest.mark.parametrize(
    ("left", "right", "given"),
    [
        ("E_x[sqrt(x)^2]", "-1", ["E_x[x] = -1"]),
        ("E_x[ln(x)] + E_x[ln(-x)]", "E_x[ln(-x)] + E_x[ln(x)]", []),
        ("E_x[sqrt(x)^2]", "E_x[x]", ["P_x[x < 0] = 1"]),
        (r"\sum_{i=1}^3 sqrt(i - c)^2 + \sum_{i=1}^3 sqrt(c - i)^2", "0", []),
        (r"\sum_{i=0}^{2N} \frac{i - N}{i - N}", "2N + 1", []),
    ],
)
def test_rejects_a_step_that_is_defined_nowhere(left, right, given):
    with pytest.raises(lb.StepError):
        lb.Derivation(left, given=given, symbols=[N]).eq(right)


def test_the_domains_of_random_variables_and_functions_are_printed():
    z, u = Symbol("z", POSITIVE), Function("u", UNIT)
    assert "Here z > 0 and 0 <= u(x) <= 1." in lb.Derivation(expectation(z, z) + u(x)).gt(0).text()


def test_a_bound_variable_loses_its_declared_domain_in_sympy():
    derivative_result = lb.Derivation("d/dN sin(pi N)", symbols=[N]).eq("pi cos(pi N)").result
    p = Symbol("p", POSITIVE)
    integral_result = lb.Derivation(integral(abs(p), p, -1, 1)).eq(1).result
    assert derivative_result.doit() == integral_result.doit() == sp.true


@pytest.mark.parametrize(
    "call",
    [
        lambda: LINEARITY.at({"x": 1}),
        lambda: lb.Derivation(x + x).eq(2 * x).theorem.of(x, c),
        lambda: lb.Derivation("x", symbols=["x"]),
        lambda: induction("2^N >= 1", N, [], []),
        lambda: lb.Derivation(sp.Derivative(sp.Symbol("x") ** 3, (sp.Symbol("x"), sp.Symbol("n")))),
    ],
)
def test_an_argument_of_the_wrong_type_is_an_input_error(call):
    with pytest.raises(lb.InputError):
        call()


def test_a_declared_symbol_is_a_constant():
    assert lb.Derivation(r"\sum_{n=1}^N x_{in}", symbols=[N, Symbol("x_in")]).eq("N x_{in}").conditions == ()


def test_a_premise_may_fix_the_point_of_a_derivative_but_not_hide_a_function():
    assert lb.Derivation("x = a").iff(r"\frac{d}{dx} (x - a)^2 = 0").conditions == ()
    with pytest.raises(lb.StepError, match="y varies with x"):
        lb.Derivation("y = x^2").implies(r"\frac{d}{dx} y = 0")


def test_printing_preserves_indexed_names():
    term = lb.Derivation(r"\sum_{i=1}^N x'_i a_{i,j} w^{(i)}", symbols=[N]).start
    assert str(term) == "sum[i = 1..N] x'_i a_{i,j} w^(i)"
    assert r"x'_{i} a_{i,j} w^{(i)}" in term._repr_latex_()


def test_a_condition_under_an_expectation_is_on_the_distribution():
    def list_conditions(given):
        return list(map(str, lb.Derivation(r"E_x[2 \ln x]", given=given).eq(r"2 E_x[\ln x]").conditions))

    assert "x > 0 for almost all x" in list_conditions([])
    assert "x > 0 for almost all x" not in list_conditions("P_x[x > 0] = 1")


LINEARITY = lb.cite("linearity", eq(expectation(c * x, x), c * expectation(x, x)))


def test_a_definition_is_not_captured_inside_a_citation():
    with pytest.raises(lb.StepError):
        lb.Derivation(expectation(x**2, x), let={c: x}).eq(x * expectation(x, x), by=LINEARITY)


@pytest.mark.parametrize(
    ("theorem", "body"),
    [
        (lb.cite("no variation", eq(expectation(f(c), x), f(c))), x * t),
        (lb.cite("a bound", f(x) <= c).at({c: 0}), c - t**2),
    ],
    ids=["bound", "instantiated"],
)
def test_a_function_in_a_citation_depends_on_no_symbol_that_the_citation_fixes(theorem, body):
    with pytest.raises(lb.InputError, match="an argument of f"):
        lb.Derivation(x, let={f(t): body}).eq(x, by=theorem)


def test_a_parameter_of_a_cited_function_is_not_a_defined_symbol():
    square = lb.cite("the definition", eq(f(c), c**2))
    with pytest.raises(lb.StepError):
        lb.Derivation(c**2, let={x: 2, f(x): x**2}).eq(4, by=square)


def test_a_citation_prints_the_cited_statement():
    citation = lb.cite("Jensen's inequality", f(t) >= 1, given=[t > 0])
    derivation = lb.Derivation(f(2)).ge(1, by=citation.at({t: 2}))
    assert "Jensen's inequality: for all t, f(t) >= 1, if t > 0." in derivation.text()
    assert r"Jensen's inequality: for all $t$, $f(t) \ge 1$, if $t > 0$." in derivation.latex()


@pytest.mark.parametrize("n", range(1, 8))
def test_an_empty_range_is_empty_in_sympy(n):
    total, factorial = (
        to_sympy(build_range(j, j, 5, N)).subs(to_sympy(N), n).doit() for build_range in (summation, product)
    )
    assert (total, factorial) == (sum(range(5, n + 1)), sp.prod(range(5, n + 1)))


def test_the_result_of_an_empty_sum_is_true_in_sympy():
    assert lb.Derivation(summation(j, j, 5, 2)).eq(0).result.doit() == sp.true


def test_a_reversed_sympy_sum_is_rejected():
    index = sp.Symbol("j", integer=True)
    with pytest.raises(lb.InputError, match="reversed"):
        lb.Derivation(sp.Sum(index, (index, 5, 2)))
