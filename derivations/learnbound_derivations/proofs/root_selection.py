"""Lemmas that select one of two solutions, for the quadratic and logarithmic equations that inverting a bound gives."""

from functools import cache

from learnbound_derivations.expressions.domains import AT_LEAST_ONE, POSITIVE
from learnbound_derivations.expressions.notation import exp, lambert, ln, op, sqrt
from learnbound_derivations.expressions.terms import Symbol
from learnbound_derivations.proofs.derivation import Derivation

LEMMA_SYMBOLS = x, a, b, c = Symbol("x", POSITIVE), Symbol("a", POSITIVE), Symbol("b"), Symbol("c", POSITIVE)


@cache
def derive_positive_root(relation: str) -> Derivation:
    """Return the derivation that solves `a x^2 - 2b x relation c` for x, where x, a and c are positive."""
    about = "The product of the two roots is negative, so just one of them is positive."
    return (
        Derivation(op(relation, a * x**2 - 2 * b * x, c), "the positive root", about=about)
        .iff(op(relation, (a * x - b) ** 2, b**2 + a * c), by=("multiply by", a, "and complete the square"))
        .iff(op(relation, a * x - b, sqrt(b**2 + a * c)), by=("the other root would make", x, "negative"))
        .iff(op(relation, x, (b + sqrt(b**2 + a * c)) / a), by=("isolate", x))
    )


@cache
def derive_last_crossing(relation: str) -> Derivation:
    """Return the derivation that solves `x relation a ln(cx) + b` for x >= a, on branch -1 of Lambert's W."""
    u, v = Symbol("u", AT_LEAST_ONE), Symbol("v", AT_LEAST_ONE)
    monotonicity = Derivation(
        op(relation, u - ln(u), v - ln(v)),
        "choosing a branch of Lambert's function",
        about=(
            *("The function", u - ln(u), "falls until", op("eq", u, 1), "and then rises, so it takes each value"),
            "above 1 twice, once for each real branch of Lambert's function. Only from the second place on does",
            *("it stay above that value, and that place is on the branch", lambert(Symbol("z")) <= -1, "."),
        ),
    ).iff(op(relation, u, v), by="the logarithm lies below its tangents")
    w = lambert(-exp(-b / a) / (c * a))
    return (
        Derivation(op(relation, x, a * ln(c * x) + b), "the last crossing", given=[a * ln(c * a) + b >= a, x >= a])
        .iff(op(relation, x / a - ln(x / a), b / a + ln(c * a)), by=("divide by", a, "and split the logarithm"))
        .iff(op(relation, x / a - ln(x / a), -w - ln(-w)), by="the definition of Lambert's function")
        .iff(op(relation, x / a, -w), by=("both lie on the rising branch", monotonicity.at({u: x / a, v: -w})))
        .iff(op(relation, x, -a * w), by=("multiply by", a))
    )
