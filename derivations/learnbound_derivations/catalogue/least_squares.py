"""Least squares on N points: the best slope through the origin, and the best line."""

from functools import cache

from learnbound_derivations.catalogue.symbols import N, i
from learnbound_derivations.expressions.notation import all_of, derivative, eq, summation
from learnbound_derivations.expressions.terms import Function, Operand, Symbol, Term
from learnbound_derivations.proofs.derivation import Derivation

x, y = (Function(name, latex=name + "_{#1}", text=name + "_#1")(i) for name in "xy")
a, b = Symbol("a"), Symbol("b")
a_hat, b_hat = Symbol("a_hat", latex=r"\hat{a}"), Symbol("b_hat", latex=r"\hat{b}")


def sum_over_points(body: Operand) -> Term:
    """Return the sum of `body` over i from 1 to N."""
    return summation(body, i, 1, N)


@cache
def derive_slope() -> Derivation:
    """Return the derivation of the slope a = sum(x y)/sum(x^2), at which the squared error of a x is stationary."""
    about = ("The hypothesis", a * Symbol("x"), "is fitted to", N, "points, whose inputs are not all zero.")
    return (
        Derivation(
            eq(derivative(sum_over_points((a * x - y) ** 2), a), 0),
            "the least-squares slope",
            about=about,
            given=[sum_over_points(x**2) > 0],
        )
        .iff(eq(2 * sum_over_points(x * (a * x - y)), 0), by="differentiate under the sum")
        .iff(eq(a * sum_over_points(x**2), sum_over_points(x * y)), by="linearity")
        .iff(eq(a, sum_over_points(x * y) / sum_over_points(x**2)), by=("isolate", a))
    )


@cache
def derive_slope_optimality() -> Derivation:
    """Return the proof that no slope has a smaller squared error than sum(x y)/sum(x^2)."""
    minimum_error = sum_over_points((a_hat * x - y) ** 2)
    curvature = (a - a_hat) ** 2 * sum_over_points(x**2)
    return (
        Derivation(
            sum_over_points((a * x - y) ** 2),
            "no other slope does better",
            given=[sum_over_points(x**2) > 0],
            let={a_hat: sum_over_points(x * y) / sum_over_points(x**2)},
        )
        .eq(
            minimum_error + 2 * (a - a_hat) * sum_over_points(x * (a_hat * x - y)) + curvature,
            by=("expand around", a_hat),
        )
        .eq(minimum_error + curvature, by=("definition of", a_hat))
        .ge(minimum_error, by="a square is not negative")
    )


def build_normal_equations(slope: Term, intercept: Term) -> list[Term]:
    """Return the two normal equations of the least-squares line with `slope` and `intercept`."""
    return [
        eq(slope * sum_over_points(x**2) + intercept * sum_over_points(x), sum_over_points(x * y)),
        eq(slope * sum_over_points(x) + N * intercept, sum_over_points(y)),
    ]


@cache
def derive_normal_equations() -> Derivation:
    """Return the proof that the squared error of a x + b is stationary exactly where the normal equations hold."""
    error = sum_over_points((a * x + b - y) ** 2)
    return (
        Derivation(all_of(eq(derivative(error, a), 0), eq(derivative(error, b), 0)), "the normal equations of a line")
        .iff(
            all_of(eq(2 * sum_over_points(x * (a * x + b - y)), 0), eq(2 * sum_over_points(a * x + b - y), 0)),
            by="differentiate under the sum",
        )
        .iff(all_of(*build_normal_equations(a, b)), by="linearity")
    )


@cache
def derive_line_optimality() -> Derivation:
    """Return the proof that a solution of the normal equations minimizes the squared error of a x + b."""
    residual, change = a_hat * x + b_hat - y, (a - a_hat) * x + b - b_hat
    cross_term = 2 * (a - a_hat) * sum_over_points(x * residual) + 2 * (b - b_hat) * sum_over_points(residual)
    square = Derivation(change**2, "a square is not negative").ge(0, by="algebra")
    return (
        Derivation(
            sum_over_points((a * x + b - y) ** 2),
            "no other line does better",
            given=build_normal_equations(a_hat, b_hat),
        )
        .eq(sum_over_points(residual**2) + cross_term + sum_over_points(change**2), by="expand around a solution")
        .eq(sum_over_points(residual**2) + sum_over_points(change**2), by="the normal equations")
        .ge(sum_over_points(residual**2), by=("squares are not negative", square.theorem.summed(i, 1, N)))
    )


@cache
def derive_least_squares() -> Derivation:
    """Return the derivations of the least-squares slope and line, each with its proof of optimality."""
    return derive_slope().append_derivations(
        derive_slope_optimality(), derive_normal_equations(), derive_line_optimality()
    )
