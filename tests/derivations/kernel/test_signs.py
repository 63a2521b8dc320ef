"""The kernel's own sign analysis, and its independence from SymPy's."""

import ast
import random
from fractions import Fraction
from itertools import product
from pathlib import Path

import pytest
import sympy as sp
from sympy.core.assumptions import _assume_defined

import learnbound as lb
from learnbound.maths import M, N, cos, eq, pi, sin, sqrt
from learnbound_derivations import kernel
from learnbound_derivations.expressions.domains import INTEGER, Domain
from learnbound_derivations.kernel import atoms, binders, prove, signs
from learnbound_derivations.kernel.atoms import Variable

DOMAINS = [
    Domain(low, high, strict, whole)
    for low, high in [(None, None), (0, None), (1, None), (2, None), (None, 0), (None, -1), (0, 1), (-3, -1), (1, 4)]
    for strict, whole in product([False, True], repeat=2)
    if (low, high, strict, whole) != (0, 1, True, True) and (low, high, strict) != (None, None, True)
]
VALUES = [
    Fraction(value) for value in ("-9", "-3", "-2", "-1", "-1/4", "0", "1/100", "1/4", "1", "9/4", "2", "4", "900")
]
EXPONENTS = [sp.Rational(value) for value in ("-2", "-1", "-1/2", "1/2", "3/2", "2", "3")]


@pytest.mark.parametrize(
    ("left", "relation", "right"),
    [
        ("1/(1/(N M) - 1/2)", "gt", "0"),
        ("1/(N M) - 1/2", "gt", "0"),
        ("|1/(N+M) - 1/4|", "eq", "1/(N+M) - 1/4"),
        ("sqrt((1/(N M) - 1/2)^2)", "eq", "1/(N M) - 1/2"),
        ("max(1/(N M), 1/2)", "eq", "1/(N M)"),
        ("sign(3/(N^2 M) - 1)", "eq", "1"),
        ("(1/(N M) - 1/2)^N", "gt", "0"),
        ("E_x[1/(N M) - 1/2]", "ge", "0"),
    ],
)
def test_rejects_claims_that_hold_only_at_the_smallest_integers(left, relation, right):
    with pytest.raises(lb.StepError):
        getattr(lb.Derivation(left, symbols=[M, N]), relation)(right)


def test_a_condition_is_not_dropped_by_a_wrong_sign():
    derivation = lb.Derivation("ln(1/(N M) - 1/2)", symbols=[M, N]).eq("ln(2 - N M) - ln(2 N M)")
    assert "1/(N M) - 1/2 > 0" in map(str, derivation.conditions)


def test_the_sympy_result_keeps_an_absolute_value_that_sympy_would_drop():
    result = lb.Derivation("|1/(N+M) - 1/4|", symbols=[M, N]).ge(0).result
    assert result.lhs.xreplace(dict.fromkeys(result.free_symbols, sp.Integer(4))) == sp.Rational(1, 8)
    assert all(symbol.is_integer for symbol in result.free_symbols)


def test_the_kernel_declares_and_queries_no_sympy_assumption():
    queries = {f"is_{fact}" for fact in _assume_defined} - {"is_commutative"}
    assert Variable(N).assumptions0 == {"commutative": True}
    for cls in (*vars(atoms).values(), *vars(binders).values()):
        if isinstance(cls, type) and issubclass(cls, atoms.Atom):
            assert set(cls.default_assumptions) <= {"commutative"}, cls
    for path in Path(kernel.__file__).parent.glob("*.py"):
        nodes = list(ast.walk(ast.parse(path.read_text(encoding="utf-8"))))
        arb_methods = {id(node.func) for node in nodes if isinstance(node, ast.Call)}
        accessed_attributes = {
            node.attr for node in nodes if isinstance(node, ast.Attribute) and id(node) not in arb_methods
        }
        assert path.name == "signs.py" or not accessed_attributes & queries, path.name


k = lb.Symbol("k", INTEGER)


@pytest.mark.parametrize(
    "claim",
    [
        eq(sin(k * pi), 0),
        eq(cos(k * pi), (-1) ** k),
        eq(sin((2 * k + 1) * pi / 2), (-1) ** k),
        eq(cos(lb.Symbol("x") + 2 * k * pi), cos(lb.Symbol("x"))),
        eq((-1) ** (2 * k + 1), -1),
        eq(sqrt(N**2 * M), N * sqrt(M)),
        eq(abs(sqrt(2) - sqrt(3)), sqrt(3) - sqrt(2)),
    ],
    ids=str,
)
def test_proves_claims_that_depend_on_sign_or_integrality(claim):
    assert prove(claim).conditions == ()


def build_random_expression(rng, variables, depth):
    """Return a random sum, difference, product or power in `variables`, nested at most `depth` deep."""
    if depth == 0:
        return rng.choice([*variables, *variables, sp.Rational(rng.randint(-4, 4), rng.randint(1, 4))])
    first, second = (build_random_expression(rng, variables, rng.randrange(depth)) for _ in range(2))
    return rng.choice([first + second, first - second, first * second, first ** rng.choice(EXPONENTS)])


def test_computed_range_contains_every_value():
    rng, bounded_count = random.Random(0), 0
    for _ in range(600):
        variables = [Variable(lb.Symbol(name, rng.choice(DOMAINS))) for name in "xy"]
        expr = build_random_expression(rng, variables, depth=3)
        interval = signs.compute_range(expr)
        for _ in range(4):
            point = {v: sp.Rational(rng.choice([c for c in VALUES if c in v.source.domain])) for v in variables}
            if (value := expr.xreplace(point)).is_Rational:
                assert value.q == 1 or not signs.is_integer(expr)
                assert (
                    interval.low is None or value > interval.low or (value == interval.low and not interval.is_low_open)
                )
                assert (
                    interval.high is None
                    or value < interval.high
                    or (value == interval.high and not interval.is_high_open)
                )
                bounded_count += interval != signs.REAL_LINE
    assert bounded_count > 800
