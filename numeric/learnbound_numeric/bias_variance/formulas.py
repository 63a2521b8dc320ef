"""The decomposition of a problem stated in formulas: determine which terms exist, then select a method for them."""

import math

import numpy as np
import sympy as sp
from flint import arb

from learnbound_derivations.intervals import use_precision
from learnbound_numeric.bias_variance.analysis.finiteness import ProblemTails, compute_tail_bounds
from learnbound_numeric.bias_variance.analysis.verdict import classify_terms
from learnbound_numeric.bias_variance.evaluation import evaluate_constant
from learnbound_numeric.bias_variance.methods import curves, quadrature, sampling, separable
from learnbound_numeric.bias_variance.methods.closed_form import ClosedForm, find_closed_form
from learnbound_numeric.bias_variance.methods.estimate import Estimate
from learnbound_numeric.bias_variance.methods.orthonormal_frame import OrthonormalFrame
from learnbound_numeric.bias_variance.problem import Problem
from learnbound_numeric.bias_variance.result import (
    DEFAULT_DIGITS,
    NO_FINITE_CURVE,
    NOT_CONVERGED,
    UNDECIDED,
    Curve,
    Decomposition,
    ReportedValue,
    count_reliable_digits,
)
from learnbound_numeric.inputs.digits import convert_digits_to_bits

MAX_DIGITS = 100  # Of a quadrature
SAMPLING_RELATIVE_ERROR = 1e-4  # Sampling is seldom more accurate than this.


def decompose_formulas(
    problem: Problem, digits: int | None = None, seed: int | None = 0, work_factor: float = 1
) -> Decomposition:
    """Return the decomposition of `problem`, to `digits` significant digits where possible.

    `seed` applies if the result is sampled. A `work_factor` below 1 trades digits for time, as is useful for plots.
    """
    tails = compute_tail_bounds(problem)
    verdict = classify_terms(problem, tails)
    analytic_terms = verdict.reported_values | {"noise": _report_exact_value(problem.noise**2, digits)}
    is_integrable = bool(tails.target.has_moment(2))
    if not verdict.has_mean or (not is_integrable and "variance" in analytic_terms):
        in_sample = 0 if problem.n == problem.p and not problem.ridge else math.nan
        return Decomposition(
            analytic_terms, "analysis of singularities", problem.n, verdict.notes, in_sample_error=in_sample
        )
    target_digits = min(digits or DEFAULT_DIGITS, MAX_DIGITS)
    frame = OrthonormalFrame(problem, target_digits, is_integrable, "variance" not in analytic_terms)
    if not verdict.reported_values and (form := find_closed_form(frame)):
        return _build_closed_form_result(problem, form, analytic_terms, digits)
    estimate = _compute_best_estimate(frame, tails, target_digits, seed, work_factor)
    return _build_estimated_result(estimate, analytic_terms, verdict.notes, digits)


def _compute_best_estimate(
    frame: OrthonormalFrame, tails: ProblemTails, digits: int, seed: int | None, work_factor: float
) -> Estimate:
    """Return an estimate by quadrature to `digits` digits, or by sampling with `seed` if that is more accurate."""
    problem, estimate = frame.problem, None
    if problem.is_constant:
        return separable.estimate_constant_model(frame)
    if problem.n == 1 or (problem.p == 1 and problem.n > 2):
        estimate = separable.integrate_separable(frame)
    elif problem.n <= quadrature.MAX_POINTS:
        estimate = quadrature.integrate_over_data_sets(frame, digits, work_factor)
    if estimate is None or estimate.relative_error > SAMPLING_RELATIVE_ERROR / work_factor**2:
        sampled = sampling.sample_moments(frame, tails, seed, work_factor)
        return sampled if estimate is None or sampled.relative_error < estimate.relative_error else estimate
    return estimate


def _report_exact_value(expr: sp.Expr, digits: int | None) -> ReportedValue:
    """Return the constant `expr` as a reported value with `digits` significant digits and no error."""
    bits = convert_digits_to_bits(digits or DEFAULT_DIGITS)
    for extra_bits in (0, 1024, 16384):  # A closed form can lose digits to cancellation.
        with use_precision(bits + extra_bits):
            value = evaluate_constant(expr)
        if value.rel_accuracy_bits() >= bits - 32:
            break
    return ReportedValue.from_ball(value if expr != 0 else arb(0), digits=digits, exact=expr)


def _build_closed_form_result(
    problem: Problem, form: ClosedForm, analytic_terms: dict[str, ReportedValue], digits: int | None
) -> Decomposition:
    """Return the decomposition of `problem` with the terms of `form` and `analytic_terms`, to `digits` digits."""
    forms = {
        "bias": form.bias,
        "variance": form.variance,
        "expected_error": form.bias + form.variance + problem.noise**2,
    }
    return Decomposition(
        {name: _report_exact_value(value, digits) for name, value in forms.items()} | analytic_terms,
        "closed form",
        problem.n,
        in_sample_error=_report_exact_value(form.in_sample_error, None).value,
        mean_hypothesis=form.mean,
        mean_at=Curve(curves.evaluate_formula, form.mean),
        bias_at=Curve(curves.evaluate_formula, form.bias_at),
        variance_at=Curve(curves.evaluate_formula, form.variance_at),
        details={"in_n": form.formulas_in_n} if form.formulas_in_n else {},
    )


def _build_estimated_result(
    estimate: Estimate, analytic_terms: dict[str, ReportedValue], notes: tuple[str, ...], digits: int | None
) -> Decomposition:
    """Return the decomposition that takes from `estimate` each term not in `analytic_terms`.

    `notes` is extended if a term has not converged or has fewer than `digits` reliable digits.
    """
    frame, errors = estimate.frame, estimate.errors
    with use_precision(frame.bits):
        values = {"bias": estimate.bias, "variance": estimate.variance}
        values["expected_error"] = estimate.bias + estimate.variance + frame.noise_variance
    estimated_names = [name for name in values if name not in analytic_terms]
    reported_values = {
        name: ReportedValue.from_ball(values[name], errors[name].margin, errors[name].reported, digits)
        for name in estimated_names
    }
    reported_values = {
        name: UNDECIDED if reported.text == NOT_CONVERGED else reported for name, reported in reported_values.items()
    }
    if unconverged_names := [
        name for name in ("bias", "variance") if name in estimated_names and not reported_values[name].converged
    ]:
        subject = " and the ".join(unconverged_names) + (" is" if len(unconverged_names) == 1 else " are")
        notes += (f"Not converged: the {subject} finite, but rare data sets weigh too much for an error estimate.",)
    elif digits and any(count_reliable_digits(values[name], errors[name].margin) < digits for name in estimated_names):
        notes += (f"Only the digits shown are known, of the {digits} asked for.",)
    first, second = (moment.astype(float) for moment in (estimate.moments.first, estimate.moments.second))
    reported_values |= analytic_terms
    has_mean = "bias" in analytic_terms or not math.isnan(reported_values["bias"].value)
    variance_at = Curve(curves.evaluate_variance, frame, second - np.outer(first, first))
    if not math.isfinite(reported_values["variance"].value):
        variance_at = Curve(curves.fill_constant, reported_values["variance"].value)
    return Decomposition(
        reported_values,
        estimate.method,
        frame.problem.n,
        notes,
        is_sampled=estimate.method != "quadrature",
        in_sample_error=max(0.0, float(estimate.moments.in_sample_error))
        if frame.label_mean_square.is_finite()
        else math.nan,
        mean_hypothesis=_build_mean_hypothesis(estimate, digits or DEFAULT_DIGITS) if has_mean else None,
        mean_at=Curve(curves.evaluate_mean_hypothesis, frame, first) if has_mean else NO_FINITE_CURVE,
        bias_at=Curve(curves.evaluate_bias, frame, first) if has_mean else NO_FINITE_CURVE,
        variance_at=variance_at,
        details={"parameters": _report_mean_parameters(estimate, digits)} if has_mean else {},
    )


def _report_mean_parameters(estimate: Estimate, digits: int | None) -> dict[str, object]:
    """Return the parameters of the mean hypothesis in `estimate` by name, with at most `digits` digits."""
    pairs = zip(estimate.frame.problem.parameters, estimate.mean_parameters, strict=True)
    return {
        symbol.name: ReportedValue.from_ball(value, margin, digits=digits).value for symbol, (value, margin) in pairs
    }


def _build_mean_hypothesis(estimate: Estimate, digits: int) -> sp.Expr:
    """Return the model with the mean parameters of `estimate`, each rounded to at most `digits` reliable digits.

    A parameter that is indistinguishable from 0 is omitted.
    """
    problem, values = estimate.frame.problem, []
    for value, margin in estimate.mean_parameters:
        digit_count = (
            min(digits, count_reliable_digits(value, margin)) if value.is_finite() and not value.is_zero() else 0
        )
        values.append(sp.Float(value.mid().str(digit_count, radius=False), digit_count) if digit_count else sp.S.Zero)
    return problem.model.xreplace(dict(zip(problem.parameters, values, strict=True)))
