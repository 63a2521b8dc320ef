"""Soundness of the kernel: known unsound inferences, and random claims checked by exact evaluation."""

import math
import operator
import random
from fractions import Fraction

import mpmath
import pytest
import sympy as sp

from learnbound_derivations.errors import InputError
from learnbound_derivations.expressions.domains import COUNT, INTEGER, NATURAL, NONNEGATIVE
from learnbound_derivations.expressions.notation import (
    all_of,
    any_of,
    binomial,
    cases,
    cos,
    derivative,
    eq,
    exp,
    expectation,
    factorial,
    floor,
    forall,
    implies,
    indicator,
    infinity,
    integral,
    ln,
    minimum,
    ne,
    op,
    product,
    sin,
    sqrt,
    summation,
)
from learnbound_derivations.expressions.sympy_conversion import to_sympy
from learnbound_derivations.expressions.terms import (
    QUANTIFIERS,
    RELATIONS,
    Call,
    Function,
    Number,
    Symbol,
    as_term,
    is_op,
)
from learnbound_derivations.kernel import Context, compute_residue, find_domain_conditions, prove
from learnbound_derivations.kernel.monotonicity import build_sufficient_condition
from learnbound_derivations.proofs.chain import StepError
from learnbound_derivations.proofs.citations import cite
from learnbound_derivations.proofs.derivation import Derivation

x, y, t = map(Symbol, "xyt")
a, b = Symbol("a", NONNEGATIVE), Symbol("b", NONNEGATIVE)
i, j, n, N = Symbol("i", INTEGER), Symbol("j", INTEGER), Symbol("n", NATURAL), Symbol("N", COUNT)
f = Function("f")
S = summation

DOUBLING = Derivation(x + x).eq(2 * x)
NOT_GEOMETRIC = (-exp(i)) ** i * exp(-i * (i - 1) / 2)


@pytest.mark.parametrize(
    "lemma",
    [
        lambda: Derivation(y > 1).implies(ln(y) > 0),
        lambda: Derivation(ln(y)),
        lambda: DOUBLING.at({x: sqrt(y)}),
        lambda: Derivation(f(y) + f(y)).eq(2 * f(y)).theorem.of(f(x), sqrt(x)),
    ],
    ids=["implication", "no link", "at", "of"],
)
def test_lemma_domain_conditions_are_not_assumed(lemma):
    theorem = lemma()
    with pytest.raises(StepError):
        Derivation(abs(y)).eq(y, by=theorem)


def test_definition_domain_conditions_are_not_assumed():
    with pytest.raises(StepError):
        Derivation(abs(y), let={x: sqrt(y)}).eq(y, by=DOUBLING)


def test_a_cited_theorem_keeps_the_domain_of_a_defined_symbol():
    with pytest.raises(StepError):
        Derivation(x, let={N: x}).ge(1, by=cite("counts are positive", N >= 1))


def test_theorem_keeps_the_domain_conditions_of_its_assumptions():
    with pytest.raises(StepError):
        Derivation(b, given=[b <= 1]).gt(0, by=Derivation(b, given=[b**a <= 1]).gt(0).at({a: 1}))
    with pytest.raises(StepError):
        Derivation(abs(x)).eq(x, by=Derivation(abs(x), given=[implies(x > 0, ln(x) <= x)]).eq(x))


def test_lemma_does_not_silently_restrict_the_domain_of_the_claim():
    assumptions = [y >= N, y <= N]
    renaming = Derivation(N, given=assumptions).eq(y)
    with pytest.raises(StepError):
        Derivation(abs(x) + 0 * x**N, given=assumptions).eq(x, by=renaming)


def test_quantified_lemma_domain_conditions_are_not_assumed():
    assumptions = [x <= 1, x >= 1]
    lemmas = cite("order", forall(eq(t * f(i), f(i) * t), i)).at({t: sqrt(y)}), Derivation(x, given=assumptions).eq(1)
    with pytest.raises(StepError):
        Derivation(S(abs(y) * f(i), i, 1, N) + x, given=assumptions).eq(S(y * f(i), i, 1, N) + 1, by=lemmas)


def test_conditions_of_all_steps_must_be_consistent():
    for_positive_x = Derivation(1).eq(1 + 0 * ln(x)).eq(abs(x) / x)
    with pytest.raises(StepError):
        for_positive_x.eq(-1 + 0 * ln(-x))


@pytest.mark.parametrize(
    "claim",
    [
        eq(S(binomial(N, i) * NOT_GEOMETRIC, i, 0, N), 0),
        eq(S(NOT_GEOMETRIC / 2**i, i, 0, infinity), Fraction(2, 3)),
        any_of(n > 0, eq(S(S(f(j, i) / (j + n), j, 0, N), i, 1, n) - S(S(f(j, i) / (j + n), j, 1, N), i, 1, n), 7)),
        any_of(n > 0, eq(S((-1 / sqrt(n)) ** i, i, 1, n), 7)),
        # These are defined nowhere.
        eq(S(i / i, i, -N, N), 2 * N + 1),
        eq(S(N / N, N, -1, 1), 3),
        forall(eq(sqrt(x) ** 2, abs(x)), x),
        all_of(implies(x > 0, sqrt(y - 1) >= 0), implies(x > 0, sqrt(-y) >= 0)),
        eq(0 * ln(x - exp(x)) + x, 5),
        eq(0 / (sin(2 * x) - 2 * sin(x) * cos(x)), 0),
        eq(derivative(S(i, i, N, N), N), 1),
        eq(integral(S(i, i, 1, N), N, 1, 2), Fraction(23, 12)),
    ],
    ids=str,
)
def test_does_not_prove_false_or_undefined_claim(claim):
    assert prove(claim) is None


def test_chain_rule_requires_a_differentiable_outer_function():
    # For the cube root, f(x^3) has slope 1 at 0.
    (condition,) = prove(eq(derivative(f(x**3), x, at=0), 0)).conditions
    assert condition == op("finite", derivative(f(t), t, at=as_term(0) ** 3))


@pytest.mark.parametrize(
    ("left", "right"),
    [
        (sp.Float("1e-400"), 0),
        (sp.Float("0.10000000000000000001", 30), sp.Rational(1, 10)),
        (sp.Symbol("x") - sp.Dummy("x"), 0),
        (sp.Symbol("x", imaginary=True), sp.Symbol("x")),
        (sp.Mul(*sp.symbols("A B", commutative=False)), sp.Mul(*sp.symbols("B A", commutative=False))),
        (math.nan, 0),
    ],
    ids=["tiny", "long", "dummy", "imaginary", "order", "nan"],
)
def test_sympy_input_conversion_does_not_equate_distinct_values(left, right):
    with pytest.raises(InputError):
        Derivation(left).eq(right)


# An evaluator in exact fractions that shares no code with the kernel. Where a term is undefined it raises
# ZeroDivisionError or ValueError, and where it has no small exact value, OverflowError.


def to_small_integer(value):
    """Return `value` as an int, or raise OverflowError unless it is an integer from -30 to 30."""
    if value.denominator != 1 or abs(value) > 30:
        raise OverflowError
    return int(value)


def compute_exact_sqrt(value):
    """Return the square root of the fraction `value`, or raise OverflowError if it is irrational."""
    result = Fraction(math.isqrt(value.numerator), math.isqrt(value.denominator))
    if result**2 != value:
        raise OverflowError
    return result


def compute_binomial(n, k):
    product_value = math.prod((n - step) / (step + 1) for step in range(to_small_integer(k)))
    return product_value if k >= 0 else 0


OPERATIONS = {relation: getattr(operator, relation) for relation in RELATIONS} | {
    "add": lambda *values: sum(values),
    "mul": lambda *values: math.prod(values),
    "neg": operator.neg,
    "div": operator.truediv,
    "abs": abs,
    "min": min,
    "floor": math.floor,
    "sqrt": compute_exact_sqrt,
    "pow": lambda base, exponent: base ** to_small_integer(exponent),
    "factorial": lambda value: math.factorial(to_small_integer(value)),
    "binomial": compute_binomial,
    "indicator": int,
    "and": lambda *truths: all(truths),
    "or": max,
    "not": operator.not_,
    "finite": lambda _: True,
}
DISTRIBUTION = {Fraction(0): Fraction(1, 2), Fraction(1): Fraction(1, 3), Fraction(4): Fraction(1, 6)}


def evaluate_exactly(term, point):
    """Return the exact value of `term` at `point`, with f(x) = x^2 - 1 and expectations over DISTRIBUTION."""
    if isinstance(term, Number | Symbol):
        return term.value if isinstance(term, Number) else point[term]
    first, *rest = term.args
    if isinstance(term, Call):
        return evaluate_exactly(first, point) ** 2 - 1
    if term.kind == "cases":
        return evaluate_exactly(first if evaluate_exactly(rest[0], point) else rest[1], point)
    if term.kind == "implies":
        return not evaluate_exactly(first, point) or evaluate_exactly(rest[0], point)
    if term.kind == "expectation":
        return sum(weight * evaluate_exactly(first, point | {rest[0]: value}) for value, weight in DISTRIBUTION.items())
    if term.kind in ("sum", "product", *QUANTIFIERS):
        limits = [to_small_integer(evaluate_exactly(limit, point)) for limit in rest[1:]]
        indices = map(Fraction, range(limits[0], limits[1] + 1)) if limits else DISTRIBUTION
        fold = {"sum": sum, "product": math.prod}.get(term.kind, all)
        return Fraction(fold(evaluate_exactly(first, point | {rest[0]: index}) for index in indices))
    if term.kind not in OPERATIONS:
        raise OverflowError
    return Fraction(OPERATIONS[term.kind](*(evaluate_exactly(arg, point) for arg in term.args)))


def are_all_true(statements, point):
    """Return whether all `statements` can be evaluated at `point` and are true there."""
    try:
        return all(evaluate_exactly(statement, point) for statement in statements)
    except (ArithmeticError, ValueError):
        return False


def build_random_term(rng, depth, indices=()):
    """Return a random term, nested `depth` deep, which may contain the bound `indices`."""

    def build_integer():
        symbol = rng.choice([n, j, *indices, *indices])
        return rng.choice([symbol, symbol, symbol + 1, symbol - 1, -symbol, 2 * symbol, as_term(rng.randint(0, 1))])

    def build_subterm(*extra_indices):
        return build_random_term(rng, depth - 1, (*indices, *extra_indices))

    def build_relation():
        return op(rng.choice(RELATIONS), build_subterm(), build_integer())

    if depth == 0:
        return rng.choice([x, x, a, build_integer(), build_integer(), *indices])
    builders = [
        lambda: op(rng.choice(["add", "mul", "mul", "div"]), build_subterm(), build_subterm()),
        lambda: op(rng.choice(["neg", "abs", "sqrt"]), build_subterm()),
        lambda: build_subterm() ** rng.choice([build_integer(), build_integer(), 2, -1]),
        lambda: rng.choice([S, S, product])(build_subterm(i), i, rng.choice([0, 1, build_integer()]), build_integer()),
        lambda: rng.choice(
            [
                binomial(build_subterm(), build_integer()),
                binomial(build_integer(), build_integer()),
                factorial(build_integer()),
            ]
        ),
        lambda: rng.choice(
            [
                cases(build_subterm(), build_relation(), build_subterm()),
                indicator(build_relation()),
                minimum(build_subterm(), build_subterm()),
            ]
        ),
        lambda: rng.choice([floor(build_subterm()), f(build_subterm()), expectation(build_subterm(), x)]),
    ]
    return rng.choices(builders, [3, 2, 2, 3, 1, 1, 1])[0]()


def generate_samples(seed, count):
    """Yield each of `count` random terms that the kernel supports, with (point, value) pairs where it is defined."""
    rng = random.Random(seed)
    edge_values = [Fraction(value) for value in (0, 0, 1, -1, 2, -2, 4, "1/4", "-1/2")]
    for _ in range(count):
        term = build_random_term(rng, rng.choice([2, 3]))
        if (conditions := find_domain_conditions(term)) is None:
            continue
        values = []
        for _ in range(12):
            point = {s: rng.choice([edge for edge in edge_values if edge in s.domain]) for s in (x, a, n, j)}
            if are_all_true(conditions, point):
                try:
                    values.append((point, evaluate_exactly(term, point)))
                except OverflowError:
                    continue
                except (ZeroDivisionError, ValueError):
                    pytest.fail(f"{term} is undefined at {point}, though {conditions} hold")
        if values:
            yield term, values


def test_normal_forms_keep_their_values():
    comparison_count = 0
    for term, values in generate_samples(seed=1, count=200):
        normal_form = compute_residue(term, as_term(0))
        for point, value in () if isinstance(normal_form, str) else values:
            assert not are_all_true([ne(normal_form, value)], point), (
                f"{term} became {normal_form}, which differs at {point}"
            )
            comparison_count += are_all_true([eq(normal_form, value)], point)
    assert comparison_count > 1000


def mutate_term(term, rng):
    """Return `term` with one small random change."""
    indices = [index for index, arg in enumerate(term.args) if arg != i and not (index and is_op(term, "expectation"))]
    if not indices or rng.random() < 0.2:
        return rng.choice([term + 1, term + 1, term + a, abs(term), 2 * term])
    index = rng.choice(indices)
    if is_op(term.args[index], *RELATIONS):
        return term + 1
    return term.with_args(*term.args[:index], mutate_term(term.args[index], rng), *term.args[index + 1 :])


def test_sufficient_condition_implies_the_inequality():
    rng, comparison_count = random.Random(3), 0
    for term, values in generate_samples(seed=3, count=150):
        mutated = mutate_term(term, rng)
        for left, right in ((term, mutated), (mutated, term)):
            condition = build_sufficient_condition(left, right)
            for point, _ in values:
                if condition != (left <= right) and are_all_true([condition], point):
                    assert not are_all_true([left > right], point), (
                        f"{condition} does not imply {left <= right} at {point}"
                    )
                    comparison_count += 1
    assert comparison_count > 200


@pytest.mark.parametrize("low", [-2, 0, 3])
def test_improper_integrals_and_series_match_numeric_values(low):
    for k in range(4):
        closed_form = compute_residue(
            integral(x**k * exp(x - 2 * x**2 / 3) + x**k * exp(-2 * x), x, low, infinity), as_term(0)
        )
        integrand = lambda v, k=k: v**k * (mpmath.exp(v - 2 * v**2 / 3) + mpmath.exp(-2 * v))  # noqa: E731
        assert float(to_sympy(closed_form).evalf(10)) == pytest.approx(mpmath.quad(integrand, [low, 5, mpmath.inf]))
        terms = [i**k * Fraction(-1, 3) ** i]
        if low >= 0:
            terms += [i**k * (-2) ** i / factorial(i), 3**i / factorial(2 * i)]
        for term in terms:
            total = compute_residue(S(term, i, abs(low), infinity), as_term(0))
            expected = sum(evaluate_exactly(term, {i: Fraction(index)}) for index in range(abs(low), 16))
            assert float(to_sympy(total)) == pytest.approx(expected, abs=1e-3)


def test_a_claim_that_fails_at_one_point_alone_is_not_proved():
    sample_count = proved_count = 0
    for term, [(point, value), *_] in generate_samples(seed=2, count=80):
        disequalities = [ne(symbol, point[symbol]) for symbol in sorted(term.free_symbols, key=str)]
        proof = prove(any_of(*disequalities, ne(term, value)))
        assert proof is None or not are_all_true(proof.conditions, point), f"{term} is {value} at {point}"
        # The true claim shows that the kernel can evaluate the term at this point.
        proved_count += prove(eq(term, value), Context(tuple(eq(*other.args) for other in disequalities))) is not None
        sample_count += 1
    assert proved_count > sample_count / 2 > 20
