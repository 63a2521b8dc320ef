"""Inversions, checked against mpmath's own root finding on the statements as the literature gives them."""

import mpmath
import pytest
import sympy as sp

import learnbound as lb
from learnbound_derivations.catalogue import registry
from learnbound_derivations.catalogue.bounds import BOUNDS_BY_NAME
from learnbound_derivations.catalogue.inversions import invert_bound
from learnbound_derivations.catalogue.symbols import N, delta, epsilon
from learnbound_derivations.proofs.equation_solver import NoClosedFormError

ln, sqrt = mpmath.log, mpmath.sqrt
POINT = {"N": 10_000, "d": 50, "M": 7, "epsilon": sp.Rational(7, 10), "delta": sp.Rational(1, 20)}
# Zero where the bound holds with equality, for m(n) = n^50 and M = 7
EQUATIONS = {
    "hoeffding": lambda n, e, log_delta: ln(2) - 2 * e**2 * n - log_delta,
    "union": lambda n, e, log_delta: ln(14) - 2 * e**2 * n - log_delta,
    "consistent": lambda n, e, log_delta: ln(7) - e * n - log_delta,
    "vc": lambda n, e, log_delta: ln(4) + 50 * ln(2 * n) - e**2 * n / 8 - log_delta,
    "rademacher": lambda n, e, log_delta: sqrt(2 * ln(2 * n**51) / n) + sqrt(-2 / n * log_delta) + 1 / n - e,
    "parrondo": lambda n, e, log_delta: sqrt((2 * e + ln(6 * (2 * n) ** 50) - log_delta) / n) - e,
    "devroye": lambda n, e, log_delta: sqrt((4 * e * (1 + e) + ln(4 * n**100) - log_delta) / (2 * n)) - e,
}


def evaluate_solution(derivation, **point):
    """Return the right side of the result of `derivation` to 40 digits, at `POINT` overridden by `point`."""
    side = derivation.result.rhs
    return side.subs({symbol: (POINT | point)[symbol.name] for symbol in side.free_symbols}).evalf(40)


@pytest.mark.parametrize("name", sorted(set(registry.INVERSIONS) - set(registry.WITHOUT_CLOSED_FORM)))
def test_the_result_solves_the_statement(name):
    bound, quantity = registry.INVERSIONS[name]
    derivation = lb.derive(name, growth="power" if BOUNDS_BY_NAME[bound].has_growth else None)
    with mpmath.workdps(40):
        solution = mpmath.mpf(evaluate_solution(derivation))
        point = {"n": mpmath.mpf(10_000), "e": mpmath.mpf("0.7"), "log_delta": ln("0.05")}
        point |= {"epsilon": {"e": solution}, "delta": {"log_delta": ln(solution)}, "sample-size": {"n": solution}}[
            quantity
        ]
        assert solution > 0
        assert abs(EQUATIONS[bound](**point)) < 1e-30


def test_the_sample_size_is_on_the_lambert_branch_that_sympy_misses():
    root = evaluate_solution(lb.derive("vc-sample-size", growth="power", d=10), epsilon=sp.Rational(1, 20))
    assert abs(root - sp.Float("452956.8647230992321955", 30)) < 1e-15


@pytest.mark.parametrize(("name", "expected"), [("parrondo", "0.2236982936807856"), ("devroye", "0.21522804980824667")])
def test_positive_root_is_selected(name, expected):
    assert abs(evaluate_solution(lb.derive(f"{name}-epsilon", growth="power")) - sp.Float(expected, 30)) < 1e-16


def test_vc_bound_is_printed_in_textbook_form():
    derivation = lb.derive("vc-epsilon")
    assert "epsilon = sqrt(8/N ln(4 m_H(2N)/delta))" in derivation.text()
    assert r"\sqrt{\frac{8}{N} \ln \frac{4 m_{\mathcal{H}}(2 N)}{\delta}}" in derivation.latex()
    assert "E_out(g) <= E_in(g) + Omega" in derivation.text()


def test_side_conditions_are_kept():
    assert list(map(str, invert_bound(BOUNDS_BY_NAME["devroye"], epsilon).side_conditions)) == ["2N - 4 > 0"]
    assert list(map(str, invert_bound(BOUNDS_BY_NAME["rademacher"], delta).side_conditions)) == [
        "epsilon - sqrt(2 ln(2N m_H(N))/N) - 1/N > 0"
    ]
    assert invert_bound(BOUNDS_BY_NAME["vc"], epsilon).side_conditions == ()


@pytest.mark.parametrize("name", registry.WITHOUT_CLOSED_FORM)
def test_unlisted_inversion_has_no_closed_form(name):
    with pytest.raises(NoClosedFormError, match="no closed form for N"):
        lb.derive(name)


def test_division_by_a_negative_factor_reverses_the_inequality():
    assert str(invert_bound(BOUNDS_BY_NAME["union"], N).derivation.end) == "N >= 1/(2 epsilon^2) ln(2M/delta)"


@pytest.mark.parametrize(
    ("relation", "expected"),
    [
        ("3x + 1 = 7 - x", "x = 3/2"),
        ("5 - 2x < 1", "x > 2"),
        ("2^x = 8", None),
        ("x^3 = 8", None),
        ("1/x <= 1/3", "x >= 3"),
        ("x^2 - x = 6", None),
        ("ln(x + 1) = 2", "x = exp(2) - 1"),
        (r"\exp(-x^2/(2 + x)) = 1/3", None),
    ],
)
def test_solver_isolates_the_unknown_in_general_relations(relation, expected):
    x = lb.Symbol("x", lb.maths.POSITIVE)
    start = lb.Derivation(relation, symbols=[x])
    solved = lb.solve(start, "x")
    assert solved.end.args[0] == x
    assert abs((start.result.lhs - start.result.rhs).subs(solved.result.lhs, solved.result.rhs).evalf(30)) < 1e-25
    assert expected in (None, str(solved.end))
