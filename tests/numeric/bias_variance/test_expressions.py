"""Parsing of targets and models in several notations, and rejection of invalid problems."""

import numpy as np
import pytest
import sympy as sp

from learnbound.api.decomposition import bias_variance
from learnbound_numeric.bias_variance.evaluation import evaluate_functions
from learnbound_numeric.bias_variance.problem import parse_target

x, a, b = sp.symbols("x a b")


@pytest.mark.parametrize(
    ("target", "model"),
    [
        (r"\sin(\pi x)", "ax+b"),
        ("f(x) = sin(pi x)", "y = w_0 + w_1 x"),
        (sp.sin(sp.pi * x), a * x + b),
        ("sin(pi*x)", ["1", "2x"]),
        ("sin(pi*x) + x^3", r"\theta_0 + \theta_1 (x - 1) + x^3"),
        ("sin(pi*x)", "d x + e"),
        ("sin(pi*x)", "poly:1"),
    ],
)
def test_equivalent_notations_give_same_variance(target, model):
    assert bias_variance(target, model, "2").variance == pytest.approx(1.67628239504504981, rel=1e-12)


@pytest.mark.parametrize(
    ("target", "function"),
    [
        ("log10(x + 2) - log2(x^2)", lambda x: np.log10(x + 2) - np.log2(x * x)),
        ("Abs(x) + 2 Max(x, 0.3) + 4 Min(x, 0)", lambda x: abs(x) + 2 * np.maximum(x, 0.3) + 4 * np.minimum(x, 0)),
        ("relu(x) + 2 Heaviside(x) + 4 sigmoid(3x)", lambda x: (x + 2) * (x > 0) + 4 / (1 + np.exp(-3 * x))),
        ("sec(x) + 2 csc(x) + 4 cot(x)", lambda x: 1 / np.cos(x) + 2 / np.sin(x) + 4 / np.tan(x)),
        ("arcsin(x) + 2 arccos(x) + cbrt(x)", lambda x: np.arcsin(x) + 2 * np.arccos(x) + np.cbrt(x)),
        (r"\sum_{i=1}^2 \sum_{j=1}^2 |1/(i*j) - 1/2| x", lambda x: (1 / 2 + 1 / 4) * x),
        (r"x + \sum_{i=5}^2 i x", lambda x: x),
        ("|max(1/(exp(x)*(x^2+1) - 2), x)|", lambda x: abs(np.maximum(1 / (np.exp(x) * (x * x + 1) - 2), x))),
        (sp.sinc(sp.asin(x)) + sp.Heaviside(x), lambda x: x / np.arcsin(x) + (x > 0)),
    ],
)
def test_derived_functions_match_numpy(target, function):
    points = np.linspace(-1, 1, 8)
    assert evaluate_functions([parse_target(target)], points)[0] == pytest.approx(function(points), rel=1e-12)


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"n": 1}, "fewer points than the model's 2 parameters"),
        ({"n": 2.5}, "n = 2.5 must be a whole number"),
        ({"n": "9^9^9"}, "past the limit"),
        ({"n": 10**6}, "past the limit of 100000 points"),
        ({"model": "poly:100000"}, "degree = 100000 must be"),
        ({"model": "sin(a x)"}, "not linear in its parameter a"),
        ({"model": "a 1[x > c]"}, "not linear"),
        ({"model": "linear"}, "a word, not a formula"),
        ({"model": "poly2"}, "a word, not a formula"),
        ({"target": "relu(x, 1)"}, "arguments that it cannot take"),
        ({"model": "x"}, "0 parameters"),
        ({"model": "a x + b x"}, "linearly dependent"),
        ({"model": "a max(x, 0) + b"}, "not unique when all points fall between -1 and 0"),
        ({"model": "a/x"}, "finite mean square"),
        ({"target": "sqrt(x)"}, "no finite real value at x = -"),
        ({"target": "ln(x)", "x": "normal(10,1)"}, "no finite real value at x = -"),
        ({"target": "t^2"}, "function of x alone"),
        ({"target": "9^9^9"}, "cannot be evaluated"),
        ({"target": "exp(exp(exp(10x)))"}, "too fast"),
        ({"target": "floor(1000x)"}, "too many kinks"),
        ({"target": "__import__('os')"}, "cannot read"),
        ({"x": "uniform(1,1)"}, "low < high"),
        ({"x": "N(0,4)"}, "ambiguous"),
        ({"x": "cauchy(0,1)"}, "must be uniform"),
        ({"noise": -1}, "noise = -1 must be"),
        ({"ridge": "1e-400"}, "past the limit"),
        ({"digits": "1e9"}, "digits = 1e9 must be"),
        ({"rounds": 10}, "rounds does not apply"),
    ],
)
def test_invalid_problem_raises_value_error(settings, message):
    with pytest.raises(ValueError, match=message):
        bias_variance(**{"target": "sin(x)", "model": "a*x + b", "n": 2} | settings)
