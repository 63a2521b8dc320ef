"""The log-space rewrite, which gives an equal expression whose subexpressions stay within float range.

Never simplify the result: SymPy would turn it back into the form that overflows.
"""

from collections import defaultdict
from collections.abc import Callable
from functools import reduce
from typing import Any

import sympy as sp

from learnbound_numeric.compiler.primitives import (
    BinomialSum,
    LambertFromLog,
    LogAddExp,
    LogBinomial,
    LogBinomialSum,
    expm1,
    log1p,
)
from learnbound_numeric.compiler.ranges import RangeEvaluator


class LogSpaceRewriter:
    """The rewrite rules, with `ranges` to decide the signs that they depend on."""

    def __init__(self, ranges: RangeEvaluator) -> None:
        self.ranges = ranges

    def replace_binomial_sums(self, expr: sp.Basic) -> sp.Basic:
        """Return `expr` with each sum of C(n, i) for i = 0..k replaced by `BinomialSum(n, k)`."""
        replacements = {}
        for total in expr.atoms(sp.Sum):
            (index, low, k), *outer_limits = total.limits
            if not outer_limits and low == 0 and total.function.func is sp.binomial:
                n, lower = total.function.args
                if (
                    lower == index
                    and not n.has(index)
                    and self.is_nonnegative_integer(n)
                    and self.is_nonnegative_integer(k)
                ):
                    replacements[total] = BinomialSum(n, k)
        return expr.xreplace(replacements)

    def stabilize_expression(self, expr: sp.Basic) -> sp.Basic:
        """Return an expression equal to `expr` that avoids intermediate overflow and cancellation."""
        if expr.is_Atom or isinstance(expr, sp.Sum | sp.Product):
            return expr
        if isinstance(expr, sp.Piecewise):
            return self.rewrite_branches(expr, LogSpaceRewriter.stabilize_expression)
        if isinstance(expr, sp.ITE):  # SymPy's form of a comparison with a piecewise expression
            condition, if_true, if_false = expr.args
            return sp.ITE(
                self.stabilize_expression(condition),
                LogSpaceRewriter(self.ranges.restrict_to_condition(condition)).stabilize_expression(if_true),
                self.stabilize_expression(if_false),
            )
        if isinstance(expr, sp.log):
            return self.expand_log(expr.args[0])
        if isinstance(expr, BinomialSum) or (expr.is_Mul and self.has_intermediate_overflow(expr)):
            return sp.exp(self.expand_log(expr), evaluate=False)
        if isinstance(expr, sp.LambertW) and expr.args[1:] == (-1,):
            return -LambertFromLog(-self.expand_log(-expr.args[0]))
        if is_small_binomial(expr):
            return self.stabilize_expression(sp.expand_func(expr))
        if expr.is_Add and len(expr.args) == 2:
            constant, rest = expr.as_coeff_Add()
            if constant and isinstance(power := -rest / constant, sp.exp):
                return -constant * expm1(self.stabilize_expression(power.exp))
        args = [self.stabilize_expression(arg) for arg in expr.args]
        if expr.is_Pow and args[0].is_Add and args[1].is_Rational and not args[1].is_Integer:
            return self.factor_root(*args)
        return expr.func(*args)

    def expand_log(self, x: sp.Expr) -> sp.Expr:
        """Return the stable form of ln `x`, where `x` > 0."""
        if isinstance(x, sp.exp):
            return self.stabilize_expression(x.exp)
        if isinstance(x, sp.Piecewise):
            return self.rewrite_branches(x, LogSpaceRewriter.expand_log)
        if isinstance(x, sp.cosh | sp.sinh):
            return self.expand_log_of_sum(2 * x.rewrite(x.func, sp.exp, deep=False)) - sp.log(2)
        if isinstance(x, BinomialSum):
            return LogBinomialSum(*map(self.stabilize_expression, x.args))
        if x.is_Pow and self.is_positive(x.base):
            return self.stabilize_expression(x.exp) * self.expand_log(x.base)
        if x.is_Mul and (nonnegative_factors := [y for y in x.args if self.is_nonnegative(y) or self.is_positive(y)]):
            rest = sp.Mul(*(factor for factor in x.args if factor not in nonnegative_factors))
            return collect_logarithms([self.expand_log(factor) for factor in (*nonnegative_factors, rest)])
        if x.is_Add:
            return self.expand_log_of_sum(x)
        if is_small_binomial(x):
            return self.expand_log(sp.expand_func(x))
        if (
            isinstance(x, sp.binomial)
            and all(arg.is_integer for arg in x.args)
            and self.is_nonnegative_integer(x.args[0])
        ):
            return LogBinomial(*map(self.stabilize_expression, x.args))
        return sp.log(self.stabilize_expression(x))

    def rewrite_branches(self, cases: sp.Piecewise, rewrite: Callable[[Any, sp.Expr], sp.Expr]) -> sp.Expr:
        """Return `cases` with the method `rewrite` applied to each branch, under the condition of that branch."""
        return sp.Piecewise(
            *(
                (
                    rewrite(LogSpaceRewriter(self.ranges.restrict_to_condition(condition)), value),
                    self.stabilize_expression(condition),
                )
                for value, condition in cases.args
            )
        )

    def expand_log_of_sum(self, x: sp.Add) -> sp.Expr:
        """Return the stable form of ln `x` for a sum `x`, with `LogAddExp`, `expm1` or `log1p` where they apply."""
        if any(map(can_overflow, x.args)) and all(self.is_positive(arg) or is_real_power(arg) for arg in x.args):
            logarithms = (
                self.stabilize_expression(arg.exp) * sp.log(arg.base) if is_real_power(arg) else self.expand_log(arg)
                for arg in x.args
            )
            return reduce(LogAddExp, logarithms)
        for minuend in filter(grows_exponentially, x.args):
            if self.is_positive(minuend) and self.is_positive(subtrahend := minuend - x):
                log_minuend = self.expand_log(minuend)
                return log_minuend + sp.log(-expm1(self.expand_log(subtrahend) - log_minuend))
        if sp.S.One in x.args:
            return log1p(self.stabilize_expression(x - 1))
        return sp.log(self.stabilize_expression(x))

    def factor_root(self, radicand: sp.Add, exponent: sp.Rational) -> sp.Expr:
        """Return `radicand ** exponent` with the leading power of each positive integer symbol factored out.

        Terms such as N^2 and N ln m(N) overflow before their roots do.
        """
        outer_factor = sp.S.One
        for symbol in sorted(radicand.free_symbols, key=str):
            if symbol.is_integer and symbol.is_positive:
                degree, radicand = split_leading_power(radicand, symbol)
                outer_factor *= symbol ** (degree * exponent)
        return outer_factor * radicand**exponent

    def has_intermediate_overflow(self, product: sp.Mul) -> bool:
        """Return whether the factors of `product` are all positive and several are exponential, so may overflow."""
        return sum(map(grows_exponentially, product.args)) > 1 and all(map(self.is_positive, product.args))

    def is_positive(self, x: sp.Expr) -> bool:
        """Return whether `x` is provably positive throughout the box."""
        if isinstance(x, sp.exp | sp.cosh) or self.ranges(x).low > 0 or (x.is_Atom and x.is_extended_positive):
            return True
        if x.is_Mul or x.is_Add:
            return all(map(self.is_positive, x.args))
        return bool(x.is_Pow) and self.is_positive(x.base)

    def is_nonnegative(self, x: sp.Expr) -> bool:
        """Return whether `x` is provably nonnegative throughout the box."""
        return self.ranges(x).low >= 0

    def is_nonnegative_integer(self, x: sp.Expr) -> bool:
        """Return whether `x` is provably a nonnegative integer throughout the box."""
        return bool(x.is_integer) and self.ranges(x).low >= 0


def is_real_power(x: sp.Expr) -> bool:
    """Return whether `x` is a symbol to a variable real exponent, which is defined only for a positive base."""
    return bool(x.is_Pow and x.base.is_Symbol and not x.exp.is_number and not x.exp.is_integer)


def is_small_binomial(x: sp.Expr) -> bool:
    """Return whether `x` is C(n, k) with a constant integer k < 10, which expands to a polynomial."""
    return isinstance(x, sp.binomial) and bool(x.args[1].is_Integer and x.args[1] < 10)


def is_exponential(x: sp.Expr) -> bool:
    """Return whether `x` is exp, cosh, sinh, a power with a variable exponent, a binomial or a `BinomialSum`."""
    return isinstance(x, sp.exp | sp.cosh | sp.sinh | BinomialSum | sp.binomial) or (x.is_Pow and not x.exp.is_number)


def grows_exponentially(x: sp.Expr) -> bool:
    """Return whether `x` is a non-constant exponential, or a sum, product or power with such an operand."""
    if x.is_number:
        return False
    return is_exponential(x) or (isinstance(x, sp.Add | sp.Mul | sp.Pow) and any(map(grows_exponentially, x.args)))


def can_overflow(x: sp.Expr) -> bool:
    """Return whether `x` may exceed float range: whether it has an exponential or a power > 1 of an integer."""
    if x.is_Pow and x.exp.is_number:
        return bool(x.base.is_integer and x.exp > 1) or can_overflow(x.base)
    return any(map(can_overflow, x.args)) if x.is_Mul or x.is_Add else is_exponential(x)


def collect_logarithms(logarithms: list[sp.Expr]) -> sp.Expr:
    """Return the sum of `logarithms` with common factors collected: d ln 2 + d ln N becomes d (ln 2 + ln N).

    This undoes SymPy's automatic expansion of (2N)^d.
    """
    terms_by_factor = defaultdict(list)
    for term in sp.Add.make_args(sp.Add(*logarithms)):
        factor, logarithm = term.as_independent(sp.log, as_Add=False)
        coefficient, factor = factor.as_coeff_Mul()
        terms_by_factor[factor].append(coefficient * logarithm)
    return sp.Add(*(factor * sp.Add(*terms) for factor, terms in terms_by_factor.items()))


def split_leading_power(x: sp.Expr, symbol: sp.Symbol) -> tuple[sp.Rational, sp.Expr]:
    """Return (k, y) with `x` = `symbol`^k y, where y grows more slowly than any power of `symbol`."""
    if x == symbol:
        return sp.S.One, sp.S.One
    if x.is_Pow and x.exp.is_Rational:
        degree, cofactor = split_leading_power(x.base, symbol)
        return degree * x.exp, cofactor**x.exp
    if not (x.is_Add or x.is_Mul):
        return sp.S.Zero, x
    degrees, cofactors = zip(*(split_leading_power(arg, symbol) for arg in x.args), strict=True)
    if x.is_Mul:
        return sum(degrees), sp.Mul(*cofactors)
    max_degree = max(degrees)
    return max_degree, sp.Add(
        *(symbol ** (degree - max_degree) * cofactor for degree, cofactor in zip(degrees, cofactors, strict=True))
    )
