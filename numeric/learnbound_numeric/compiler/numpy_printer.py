"""Printing of SymPy expressions as NumPy source. Variable names are generated, so no user text is compiled."""

import math
from collections import Counter
from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import reduce
from typing import Any

import sympy as sp

from learnbound_derivations.expressions.functions import NAMED_FUNCTIONS, Family
from learnbound_derivations.expressions.sympy_conversion import SYMPY_CLASSES
from learnbound_derivations.intervals import enclose, use_precision
from learnbound_numeric.compiler import primitives
from learnbound_numeric.compiler.roundoff import fabs, fmax, fmin

# The name in NumPy of each named function, by its SymPy class
NUMPY_NAMES = {
    SYMPY_CLASSES[function.kind]: function.numpy_function for function in NAMED_FUNCTIONS if function.numpy_function
}
STEP_FUNCTIONS = {SYMPY_CLASSES[function.kind] for function in NAMED_FUNCTIONS if function.family is Family.STEP}
FUNCTION_NAMES = {cls: f"np.{name}" for cls, name in NUMPY_NAMES.items() if cls not in STEP_FUNCTIONS} | {
    primitives.log1p: "np.log1p", primitives.expm1: "np.expm1",
    sp.Abs: "abs", fabs: "abs", primitives.LogAddExp: "log_add_exp", primitives.LogBinomial: "log_binomial",
    primitives.LambertFromLog: "lambert_from_log", sp.ITE: "np.where", sp.Not: "np.logical_not",
}  # fmt: skip
VARIADIC_FUNCTION_NAMES = {
    sp.Min: "np.minimum", fmin: "np.minimum", sp.Max: "np.maximum", fmax: "np.maximum",
    sp.And: "np.logical_and", sp.Or: "np.logical_or",
}  # fmt: skip


class UnsupportedInFloatError(Exception):
    """The expression has a subexpression that cannot be evaluated reliably in float64. The message names it."""


class NumpyPrinter:
    """A printer of NumPy source, with `names` for symbols and a variable for each of `common_subexpressions`."""

    def __init__(self, names: Mapping[sp.Symbol, str], common_subexpressions: Iterable[sp.Basic] = ()) -> None:
        self.names: dict[sp.Basic, str] = dict(names)
        self.common_subexpressions = set(common_subexpressions)

    def __call__(self, expr: sp.Basic) -> str:
        """Return the source of `expr`. A common subexpression is assigned at its first use, and referenced later."""
        if expr in self.names:
            return self.names[expr]
        if expr.is_number:
            return self.format_constant(expr)
        code = self.format_operation(expr)
        if expr in self.common_subexpressions:
            self.names[expr] = f"t{len(self.names)}"
            return f"({self.names[expr]} := {code})"
        return code

    def format_constant(self, expr: sp.Expr) -> str:
        """Return the source of the float nearest to `expr`; raise `UnsupportedInFloatError` if it is out of range."""
        if expr is sp.oo:
            return "np.inf"
        if not expr.is_extended_real:
            return "np.nan"
        if expr.is_Number:
            value = float(expr)
        else:
            with use_precision(256):
                ball = enclose(expr.xreplace({x: sp.Rational(x) for x in expr.atoms(sp.Float)}), {})
                value = float(ball) if ball.rel_accuracy_bits() > 60 else math.nan
        if expr != 0 and not 1e-300 < abs(value) < 1e305:
            raise UnsupportedInFloatError(f"the constant {sp.N(expr, 3)}")
        return repr(value) if value >= 0 else f"({value!r})"

    def format_operation(self, expr: sp.Basic) -> str:
        """Return the source of the outermost operation of `expr`; raise `UnsupportedInFloatError` if there is none."""
        if expr.is_Add:
            return self.format_sum(expr)
        if expr.is_Mul or (expr.is_Pow and expr.exp.is_Rational and expr.exp.q <= 2):
            return self.format_product(expr)
        if expr.is_Pow:
            return f"np.power({self(expr.base)}, {self(expr.exp)})"
        if expr.is_Relational:
            return f"({self(expr.lhs)} {expr.rel_op} {self(expr.rhs)})"
        if isinstance(expr, sp.Piecewise):
            *cases, (default, _) = expr.args
            prefix = "".join(f"np.where({self(condition)}, {self(value)}, " for value, condition in cases)
            return prefix + self(default) + ")" * len(cases)
        if isinstance(expr, primitives.LogBinomialSum):
            n, k = expr.args
            base, power = n.args if n.is_Pow and n.exp.is_Integer else (n, 1)
            return f"log_binomial_sum({self(base)}, {self(k)}, {power})"
        if expr.func in VARIADIC_FUNCTION_NAMES:
            return reduce(lambda a, b: f"{VARIADIC_FUNCTION_NAMES[expr.func]}({a}, {b})", map(self, expr.args))
        if expr.func in FUNCTION_NAMES:
            return f"{FUNCTION_NAMES[expr.func]}({', '.join(map(self, expr.args))})"
        raise UnsupportedInFloatError(expr.func.__name__)

    def format_sum(self, expr: sp.Add) -> str:
        """Return the source of the sum `expr`, with its constants combined and its negative terms subtracted."""
        constant = sp.Add(*(term for term in expr.args if term.is_number))
        terms = sorted((term for term in expr.args if not term.is_number), key=_has_negative_coefficient)
        code = self(constant) if constant else self(terms.pop(0))
        for term in terms:
            code += f" - {self(-term)}" if _has_negative_coefficient(term) else f" + {self(term)}"
        return f"({code})"

    def format_product(self, expr: sp.Expr) -> str:
        """Return the source of the product or power `expr`, with its constants combined and negative powers divided."""
        factors = sp.Mul.make_args(expr)
        constant = sp.Mul(*(factor for factor in factors if factor.is_number))
        powers = sorted((_split_power(x) for x in factors if not x.is_number), key=lambda power: bool(power[1] < 0))
        code = self(constant) if constant != 1 else ""
        if [exponent for _, exponent in powers] == [sp.S.Half, -sp.S.Half]:  # One root is faster than two.
            return f"({code or 1.0} * np.sqrt({self(powers[0][0])} / {self(powers[1][0])}))"
        for base, exponent in powers:
            power = self.format_power(base, abs(exponent))
            if exponent < 0:
                code = f"{code or 1.0} / {power}"
            elif code:
                code = f"{code} * {power}"
            else:
                code = power
        return f"({code})"

    def format_power(self, base: sp.Expr, exponent: sp.Rational) -> str:
        """Return the source of `base` raised to `exponent`, a positive integer or half-integer."""
        if exponent == sp.S.Half:
            return f"np.sqrt({self(base)})"
        return (
            self(base) if exponent == 1 else f"{self(base)} ** {exponent if exponent.is_Integer else float(exponent)}"
        )


def _has_negative_coefficient(term: sp.Expr) -> bool:
    return bool(term.as_coeff_Mul()[0] < 0)


def _split_power(factor: sp.Expr) -> tuple[sp.Expr, sp.Rational]:
    """Return (base, exponent) if `factor` is an integer or half-integer power, and (`factor`, 1) otherwise."""
    return factor.args if factor.is_Pow and factor.exp.is_Rational and factor.exp.q <= 2 else (factor, sp.S.One)


def find_common_subexpressions(exprs: Iterable[sp.Basic]) -> list[sp.Basic]:
    """Return the subexpressions that occur more than once in `exprs`."""
    use_counts, stack = Counter[sp.Basic](), list(exprs)
    while stack:
        part = stack.pop()
        use_counts[part] += 1
        if use_counts[part] == 1:
            stack += part.args
    return [part for part, count in use_counts.items() if count > 1]


def compile_float_function(library: object, symbols: Sequence[sp.Symbol], *exprs: sp.Expr) -> Callable[..., Any]:
    """Return a function that takes one float64 argument for each of `symbols` and returns the values of `exprs`.

    The attributes of `library` are the global names of the generated source, such as `np`.
    """
    names = {symbol: f"x{index}" for index, symbol in enumerate(symbols)}
    code = "".join(f"{part}, " for part in map(NumpyPrinter(names, find_common_subexpressions(exprs)), exprs))
    function: Callable[..., Any] = sp.lambdify(
        list(names.values()), sp.Tuple(*exprs), [vars(library)], lambda _: f"({code})",
        use_imps=False, docstring_limit=0,
    )  # fmt: skip
    return function
