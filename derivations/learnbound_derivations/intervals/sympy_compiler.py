"""The evaluator's front end for SymPy expressions.

A SymPy function of this project is supported if it has a static method `enclose(*balls) -> arb`.
"""

from collections.abc import Mapping
from functools import lru_cache
from typing import Any

import sympy as sp
from flint import arb

from learnbound_derivations.expressions.errors import UnsupportedError
from learnbound_derivations.expressions.sympy_conversion import SYMPY_CLASSES
from learnbound_derivations.intervals.evaluator import (
    Compiled,
    Environment,
    compile_call,
    compile_cases,
    compile_fold,
    compile_operation,
    compile_rational,
)
from learnbound_derivations.intervals.operations import ARB_FUNCTIONS, FALSE, TRUE, UNDEFINED, as_ball, use_precision

Values = Mapping[sp.Symbol, Any]  # Each an int, a Fraction or a ball

OPERATION_NAMES: dict[type, str] = {sympy_class: name for name, sympy_class in SYMPY_CLASSES.items()} | {
    sp.Pow: "pow", sp.LambertW: "lambertw", sp.gamma: "gamma", sp.erf: "erf", sp.pi.func: "pi", sp.E.func: "e",
}  # fmt: skip
ARB_FUNCTIONS_BY_SYMPY_CLASS = {
    sympy_class: ARB_FUNCTIONS[name] for sympy_class, name in OPERATION_NAMES.items() if name in ARB_FUNCTIONS
}
CONSTANTS = {sp.true: TRUE, sp.false: FALSE, sp.nan: UNDEFINED}


def enclose(expr: sp.Expr, values: Values) -> arb:
    """Return a ball that contains the value of `expr` at `values`, at the working precision."""
    return compile_sympy(expr)(values)


def evaluate_truth_value(statement: sp.Basic, values: Values) -> bool | None:
    """Return whether `statement` is true at `values`, or None if the balls do not decide it."""
    truth = enclose(statement, values)
    return bool(truth == TRUE) if truth.is_finite() else None


def compute_certified_sign(expr: sp.Expr, values: Values | None = None, max_bits: int = 4096) -> int | None:
    """Return the sign of `expr` at `values`, or None if no precision up to `max_bits` determines it."""
    compiled, bits = compile_sympy(expr), 64
    while bits <= max_bits:
        with use_precision(bits):
            ball = compiled(values or {})
            if ball.is_finite() and (ball > 0 or ball < 0 or ball.is_zero()):
                return int(ball > 0) - int(ball < 0)
        bits *= 2
    return None


@lru_cache(maxsize=4096)
def compile_sympy(expr: sp.Basic) -> Compiled:
    """Return `expr` as a function of its `Values`.

    An unsupported part raises `UnsupportedError` only when it is evaluated, so an untaken branch may hold one.
    """
    if expr.is_Rational:
        return compile_rational(expr.p, expr.q)
    if expr in CONSTANTS:
        return lambda values: CONSTANTS[expr]
    if isinstance(expr, sp.Piecewise):
        return compile_cases([(compile_sympy(value), compile_sympy(condition)) for value, condition in expr.args])
    if isinstance(expr, sp.Sum | sp.Product):
        name, body = "sum" if isinstance(expr, sp.Sum) else "product", compile_sympy(expr.function)
        for index, *limits in expr.limits:
            body = compile_fold(name, body, index, list(map(compile_sympy, limits)))
        return body
    if isinstance(expr, sp.Implies | sp.Equivalent | sp.ITE):
        return compile_sympy(expr.to_nnf(simplify=False))
    if expr.func in OPERATION_NAMES:
        return compile_operation(OPERATION_NAMES[expr.func], list(map(compile_sympy, expr.args)))
    if hasattr(expr.func, "enclose"):
        return compile_call(expr.func.enclose, list(map(compile_sympy, expr.args)))

    def look_up_value(values: Environment) -> arb:
        if (value := values.get(expr)) is None:
            raise UnsupportedError(expr.func.__name__)
        return as_ball(value)

    return look_up_value
