"""The least-squares derivation."""

import numpy as np
import pytest
import sympy as sp

from learnbound_derivations.catalogue.least_squares import a, b, build_normal_equations, derive_least_squares
from learnbound_derivations.expressions.sympy_conversion import to_sympy
from learnbound_numeric.bias_variance.fitting import LeastSquaresFits


def test_every_step_is_proved():
    assert {step.verdict for step in derive_least_squares().steps} == {"proved"}
    assert derive_least_squares().cites == []


DATA = {"x": [1, -2, 4], "y": [3, 1, -5]}


def evaluate_on_data(expr):
    """Return the SymPy expression `expr` with its sums expanded for N = 3 and `DATA` substituted."""
    (n,) = (symbol for symbol in expr.free_symbols if symbol.name == "N")
    expanded = expr.subs(n, 3).doit()
    calls = expanded.atoms(sp.core.function.AppliedUndef)
    return expanded.subs({call: DATA[call.name][call.args[0] - 1] for call in calls})


def test_slope_matches_numpy_lstsq():
    slope = evaluate_on_data(derive_least_squares().result.rhs)
    assert float(slope) == pytest.approx(np.linalg.lstsq(np.c_[DATA["x"]], DATA["y"])[0][0])


def test_the_numerical_fit_solves_the_derived_normal_equations():
    solution = sp.solve([evaluate_on_data(to_sympy(equation)) for equation in build_normal_equations(a, b)])
    fit = LeastSquaresFits(np.array([DATA["x"], [1, 1, 1], DATA["y"]], dtype=float)[..., None]).solve_parameters()
    assert fit[:, 0] == pytest.approx([float(solution[to_sympy(name)]) for name in (a, b)])
