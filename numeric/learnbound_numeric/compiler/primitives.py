"""The SymPy functions that log-space forms consist of, with their Arb enclosures.

`rewrite("definition")` expands each into standard functions. `_imp_` is the implementation for SymPy's `lambdify`.
"""

import math
from typing import Any

import sympy as sp
from flint import arb, ctx

from learnbound_derivations.errors import InputError
from learnbound_derivations.intervals import UNDEFINED, enclose, use_precision
from learnbound_numeric.compiler import float_primitives
from learnbound_numeric.inputs.deadline import check_deadline

MAX_TERMS = 10**6  # The limit on the significant terms of one binomial sum


class Primitive(sp.Function):
    """A real SymPy function with a definition in standard functions, and a static `enclose` method for Arb."""

    is_real = True

    @staticmethod
    def build_definition(*args: Any) -> sp.Expr:
        """Return the function of `args`, expressed in standard SymPy functions."""
        raise NotImplementedError

    def _eval_rewrite_as_definition(self, *args: sp.Expr, **_: object) -> sp.Expr:
        return self.build_definition(*args)

    def _eval_evalf(self, bits: int) -> sp.Expr | None:
        """Return the value with `bits` correct bits; None if it has free symbols or Arb cannot reach that accuracy."""
        for working_bits in (2 * bits + 64, 16 * bits + 8192) if self.is_number else ():
            with use_precision(working_bits):
                ball = enclose(self.xreplace({x: sp.Rational(x) for x in self.atoms(sp.Float)}), {})
                if ball.is_finite() and ball.rel_accuracy_bits() >= bits:
                    return sp.Float(ball.mid()._mpf_, precision=bits)
        return None

    def fdiff(self, argindex: int = 1) -> sp.Expr:
        """Return the partial derivative with respect to argument number `argindex`, counted from 1."""
        dummies = [sp.Dummy() for _ in self.args]
        derivative = self.build_definition(*dummies).diff(dummies[argindex - 1])
        return derivative.xreplace(dict(zip(dummies, self.args, strict=True)))


class DeadlineCheck(Primitive):
    """The identity. Enclosing it raises `EvaluationTimeout` once the deadline has passed."""

    build_definition = staticmethod(lambda x: x)

    @staticmethod
    def enclose(x: arb) -> arb:
        """Return `x`, or raise `EvaluationTimeout` if the deadline has passed."""
        check_deadline()
        return x


class log1p(Primitive):
    """ln(1 + x), accurate for small x."""

    build_definition = staticmethod(lambda x: sp.log(1 + x))
    enclose = staticmethod(arb.log1p)


class expm1(Primitive):
    """e^x - 1, accurate for small x."""

    build_definition = staticmethod(lambda x: sp.exp(x) - 1)
    enclose = staticmethod(arb.expm1)


class LogAddExp(Primitive):
    """ln(e^a + e^b), without overflow."""

    _imp_ = staticmethod(float_primitives.log_add_exp)
    build_definition = staticmethod(lambda a, b: sp.log(sp.exp(a) + sp.exp(b)))

    @staticmethod
    def enclose(a: arb, b: arb) -> arb:
        """Return a ball that contains ln(e^`a` + e^`b`)."""
        return a.max(b) + _enclose_exp_of_negative(-abs(a - b)).log1p()


class LambertFromLog(Primitive):
    """-W(-e^-u) on branch -1, which is the w >= 1 with w - ln w = u."""

    _imp_ = staticmethod(float_primitives.lambert_from_log)
    build_definition = staticmethod(lambda u: -sp.LambertW(-sp.exp(-u), -1))

    @staticmethod
    def enclose(u: arb) -> arb:
        """Return a ball that contains -W(-e^-`u`) on branch -1."""
        return -(-(-u).exp()).lambertw(-1)

    def fdiff(self, argindex: int = 1) -> sp.Expr:
        """Return the derivative w/(w - 1), where w is this function's value."""
        return self / (self - 1)


class LogBinomial(Primitive):
    """ln C(n, k), for integers 0 <= k <= n."""

    _imp_ = staticmethod(float_primitives.log_binomial)
    build_definition = staticmethod(lambda n, k: sp.log(sp.binomial(n, k)))

    @staticmethod
    def enclose(n: arb, k: arb) -> arb:
        """Return a ball that contains ln C(`n`, `k`); `UNDEFINED` unless `k` <= `n` is certain."""
        if k.is_zero() or (n - k).is_zero():
            return arb(0)
        if k < 2**62 and k.is_integer() and 2 * k < n:
            return n.bin(int(k.unique_fmpz())).log()
        return (n + 1).lgamma() - (k + 1).lgamma() - (n - k + 1).lgamma() if k < n else UNDEFINED


class BinomialSum(Primitive):
    """The sum of C(n, i) for i = 0..k, for integers n, k >= 0."""

    is_positive = is_integer = True

    @staticmethod
    def build_definition(n: sp.Expr, k: sp.Expr) -> sp.Expr:
        """Return the sum of C(`n`, i) for i = 0..`k` as a SymPy `Sum`."""
        index = sp.Dummy("i", integer=True)
        return sp.Sum(sp.binomial(n, index), (index, 0, k))

    @staticmethod
    def enclose(n: arb, k: arb) -> arb:
        """Return a ball that contains the sum of C(`n`, i) for i = 0..`k`."""
        return LogBinomialSum.enclose(n, k).exp()


class LogBinomialSum(Primitive):
    """The logarithm of `BinomialSum`."""

    _imp_ = staticmethod(float_primitives.log_binomial_sum)
    build_definition = staticmethod(lambda n, k: sp.log(BinomialSum.build_definition(n, k)))

    @staticmethod
    def enclose(n: arb, k: arb) -> arb:
        """Return a ball that contains the logarithm of the sum of C(`n`, i) for i = 0..`k`."""
        log_full_sum = n * arb.const_log2()
        if k >= n:
            return log_full_sum
        if 2 * k < n:
            return LogBinomial.enclose(n, k) + _enclose_sum_over_last_term(n, k).log()
        if 2 * k >= n and k < n:
            omitted_fraction = _enclose_exp_of_negative(LogBinomialSum.enclose(n, n - k - 1) - log_full_sum)
            return log_full_sum + (-omitted_fraction).log1p()
        return UNDEFINED


def _enclose_exp_of_negative(x: arb) -> arb:
    """Return a ball that contains e^`x`; a ball around 0 if that is negligible at the working precision."""
    return arb(0, arb(2) ** (-2 * ctx.prec)) if x < -2 * ctx.prec else x.exp()


def _enclose_sum_over_last_term(n: arb, k: arb) -> arb:
    """Return a ball that contains the sum of C(`n`, i) for i = 0..`k`, divided by C(`n`, `k`), where 2k < n."""
    term_count = _count_significant_terms(float(((n - k + 1) / (k + 1)).log()), float(k), ctx.prec)
    total = term = arb(1)
    for j in range(term_count):
        if j % 1024 == 1023:
            check_deadline()
        term = term * (k - j) / (n - k + (j + 1))
        total += term
    # The ratio of one term to the previous one decreases, so a geometric series bounds the remainder.
    remainder = term * (k - term_count) / (n - 2 * k + (2 * term_count + 1))
    return total + arb(0, remainder.abs_upper())


def _count_significant_terms(decay: float, k: float, bits: int) -> int:
    """Return how many terms below C(n, `k`) to sum for `bits` correct bits; raise `InputError` above `MAX_TERMS`.

    `decay` is the decrease of the terms' logarithm at the first step.
    """
    required_decay = bits * math.log(2) + 20
    # After j steps the logarithm has decreased by more than j decay + j^2 / 2k.
    count = min(k, 1 + 2 * required_decay / (decay + math.sqrt(decay**2 + 2 * required_decay / min(k + 1, 1e300))))
    if count > MAX_TERMS:
        raise InputError(
            f"the sum of C(n, i) has more than {MAX_TERMS} terms that matter, as d is so large and near n/2; "
            "use the growth exp"
        )
    return math.ceil(count)
