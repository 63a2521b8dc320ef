"""Bias and variance in closed form, where the fit is a polynomial in the data or the model is a constant."""

import math
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import lru_cache

import sympy as sp
from sympy.polys.matrices import DomainMatrix
from sympy.polys.polyerrors import BasePolynomialError

from learnbound_derivations import worker_pool
from learnbound_derivations.catalogue import decomposition
from learnbound_derivations.catalogue.symbols import D
from learnbound_derivations.expressions.errors import UnsupportedError
from learnbound_derivations.expressions.sympy_conversion import to_sympy
from learnbound_derivations.intervals import use_precision
from learnbound_numeric.bias_variance.distributions import Distribution
from learnbound_numeric.bias_variance.evaluation import X, evaluate_constant
from learnbound_numeric.bias_variance.expressions import MAX_DEGREE, compute_degree_bound
from learnbound_numeric.bias_variance.methods.orthonormal_frame import OrthonormalFrame
from learnbound_numeric.bias_variance.problem import Problem

N = sp.Symbol("n", positive=True, integer=True)
TIMEOUT_SECONDS = 2
MAX_TERMS = 150  # Of a fit that is a polynomial in the data
# SymPy's integrator has no error class of its own.
INTEGRATION_ERRORS = (
    ArithmeticError,
    AttributeError,
    NotImplementedError,
    RecursionError,
    TypeError,
    ValueError,
    BasePolynomialError,
)


@dataclass(frozen=True)
class ClosedForm:
    """The mean hypothesis, the pointwise terms and their means, as exact expressions."""

    mean: sp.Expr
    bias_at: sp.Expr
    variance_at: sp.Expr
    bias: sp.Expr
    variance: sp.Expr
    in_sample_error: sp.Expr
    formulas_in_n: dict[str, sp.Expr] = field(default_factory=dict)


def build_integrand(name: str, target: sp.Expr, mean: sp.Expr, fit: sp.Expr = sp.S.Zero) -> sp.Expr:
    """Return the derived integrand of the term `name` ("bias" or "variance") for `target`, `mean` and `fit`.

    These are expressions in x: the target, the mean hypothesis, and the fit to one data set.
    """
    x = decomposition.x
    values = {decomposition.f(x): target, decomposition.gbar(x): mean, decomposition.g(D, x): fit}
    return to_sympy(decomposition.INTEGRANDS[name]).xreplace({to_sympy(call): v for call, v in values.items()})


def find_closed_form(frame: OrthonormalFrame) -> ClosedForm | None:
    """Return the exact terms of the problem of `frame`, or None if no closed-form method applies."""
    problem = frame.problem
    if problem.is_constant:
        return _solve_constant_model(frame)
    if problem.noise or problem.ridge:
        return None
    if frame.analysis.is_target_in_span:
        return ClosedForm(problem.target, *[sp.S.Zero] * 5)
    degree_bound = compute_degree_bound(problem.target) + compute_degree_bound(problem.offset)
    is_rational = problem.inputs.centre.is_Rational and problem.inputs.scale.is_Rational
    if problem.n == problem.p <= 4 and problem.is_polynomial and is_rational and degree_bound < MAX_DEGREE:
        return _solve_interpolation(problem) if math.comb(int(degree_bound) + 1, problem.n) <= MAX_TERMS else None
    return None


def _solve_constant_model(frame: OrthonormalFrame) -> ClosedForm | None:
    """Return the exact terms for the constant model of `frame`, or None without verified integrals of the target.

    The fit is the sum of the labels over n + ridge, in units of the constant.
    """
    problem = frame.problem
    means = _compute_exact_moments(problem.columns[-1], problem.inputs)
    if means is None or not _matches_quadrature(frame, *means):
        return None
    target_mean, target_variance = means[0], sp.expand(means[1] - means[0] ** 2)
    shrinkage = N / (N + problem.ridge / problem.basis[0] ** 2)
    label_variance = target_variance + problem.noise**2
    bias, variance = target_variance + (target_mean * (1 - shrinkage)) ** 2, shrinkage**2 * label_variance / N
    formulas_in_n = {"bias": bias, "variance": variance, "expected_error": bias + variance + problem.noise**2}
    in_sample = formulas_in_n["expected_error"] - 2 * shrinkage * label_variance / N
    mean, *terms = (
        form.subs(N, problem.n)
        for form in (problem.offset + shrinkage * target_mean, variance, bias, variance, in_sample)
    )
    return ClosedForm(mean, build_integrand("bias", problem.target, mean), *terms, formulas_in_n=formulas_in_n)  # type: ignore[misc]


@lru_cache(maxsize=64)
def _compute_exact_moments(function: sp.Expr, inputs: Distribution) -> tuple[sp.Expr, sp.Expr] | None:
    """Return the exact means of `function` and of its square under `inputs`, or None if SymPy fails or times out."""
    if compute_degree_bound(function) <= MAX_DEGREE // 4:
        return _average_polynomial(function, (X,), inputs), _average_polynomial(function**2, (X,), inputs)
    try:
        return worker_pool.run_in_worker(_integrate_moments, function, inputs, seconds=TIMEOUT_SECONDS)
    except worker_pool.ResourceLimitError:
        return None


def _integrate_moments(function: sp.Expr, inputs: Distribution) -> tuple[sp.Expr, sp.Expr] | None:
    """Return the means of `function` and of its square under `inputs` by symbolic integration, or None on failure."""
    radius = sp.oo if inputs.is_normal else inputs.scale
    limits = (X, inputs.centre - radius, inputs.centre + radius)
    integrands = [function**k * inputs.density_formula for k in (1, 2)]
    try:
        integrals = [sp.integrate(integrand, limits) for integrand in integrands]
    except INTEGRATION_ERRORS:  # The caller falls back to quadrature.
        return None
    first, second = (sp.expand(integral.rewrite(sp.erf)) for integral in integrals)
    return first, second


def _matches_quadrature(frame: OrthonormalFrame, first: sp.Expr, second: sp.Expr) -> bool:
    """Return whether the symbolic moments `first` and `second` agree with the projection in `frame`.

    SymPy's integrals are sometimes wrong.
    """
    projection = frame.projection
    with use_precision(frame.bits):
        try:
            mean, square = evaluate_constant(first), evaluate_constant(second)
        except UnsupportedError:
            return False
        numerical_mean = (
            projection.best_coordinates[0] * projection.transform[0, 0] * evaluate_constant(frame.problem.basis[0])
        )
        tolerance = max(1e-13, 10 * projection.relative_error)
        return bool(
            abs(mean - numerical_mean) <= tolerance * (square + 1e-300).sqrt()
            and abs(square - mean * mean - projection.approximation_error)
            <= tolerance * projection.approximation_error + 1e-300
        )


def _solve_interpolation(problem: Problem) -> ClosedForm:
    """Return the exact terms of `problem`, in which a polynomial with n parameters interpolates a polynomial."""
    points = sp.symbols(f"x1:{problem.n + 1}", cls=sp.Dummy)
    fit = _build_interpolant(problem, points)

    def make_averager(*variables: sp.Symbol) -> Callable[[sp.Expr], sp.Expr]:
        return lambda expr: _average_polynomial(expr, variables, problem.inputs)

    mean = make_averager(*points)(fit)
    bias_at = build_integrand("bias", problem.target, mean)
    variance_at = make_averager(*points)(build_integrand("variance", problem.target, mean, fit))
    return ClosedForm(mean, bias_at, variance_at, make_averager(X)(bias_at), make_averager(X)(variance_at), sp.S.Zero)


def _build_interpolant(problem: Problem, points: tuple[sp.Symbol, ...]) -> sp.Expr:
    """Return the model of `problem` fitted to the symbolic inputs `points`.

    With as many points as parameters, the normal equations state that every residual is 0.
    """
    residuals = [(problem.model - problem.target).subs(X, point) for point in points]
    matrix, right_side = DomainMatrix.unify(
        *map(DomainMatrix.from_Matrix, sp.linear_eq_to_matrix(residuals, problem.parameters))
    )
    solution = matrix.to_field().lu_solve(right_side.to_field()).to_Matrix()
    return problem.model.xreplace(dict(zip(problem.parameters, solution, strict=True)))


def _average_polynomial(polynomial: sp.Expr, variables: tuple[sp.Symbol, ...], inputs: Distribution) -> sp.Expr:
    """Return the exact mean of `polynomial` if its `variables` are independent with the distribution `inputs`."""
    terms = sp.poly(polynomial, *variables).terms() if polynomial.has(*variables) else [((), polynomial)]
    moments = {k: inputs.compute_moment(k) for k in {k for powers, _ in terms for k in powers}}
    return sp.expand(sp.Add(*(factor * math.prod(moments[k] for k in powers) for powers, factor in terms)))
