"""The operations on Arb balls, by name, and control of Arb's precision.

A truth value is a ball too: TRUE, FALSE, or UNDEFINED where the operands do not decide it.
"""

import operator
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from fractions import Fraction

from flint import arb, ctx, fmpq

from learnbound_derivations.expressions.functions import NAMED_FUNCTIONS

TRUE, FALSE, UNDEFINED = arb(1), arb(0), arb("nan")
_lock = threading.RLock()  # Arb's precision is shared by all threads.


@contextmanager
def use_precision(bits: int) -> Iterator[None]:
    """Set Arb's working precision to `bits`. All arithmetic on balls belongs inside such a block."""
    with _lock, ctx.workprec(bits):
        yield


def as_ball(value: int | Fraction | arb) -> arb:
    """Return a ball that contains `value`, at the working precision."""
    if isinstance(value, arb):
        return value
    return arb(fmpq(value.numerator, value.denominator) if isinstance(value, Fraction) else value)


def _enclose_power(base: arb, exponent: arb) -> arb:
    """Return a ball around `base ** exponent`, or UNDEFINED where the power may not be real."""
    if exponent.is_integer() and exponent > 0 and base.contains(0):  # Where Arb's power gives NaN
        return arb(0, (base.abs_upper() ** exponent).upper())
    if exponent.is_integer() or base > 0:
        return base**exponent
    return arb(0) if base.is_zero() and exponent > 0 else UNDEFINED


def _enclose_binomial(n: arb, k: arb) -> arb:
    """Return a ball around C(n, k), or UNDEFINED unless `k` is an integer of computable size."""
    if not k.is_integer():
        return UNDEFINED
    if k < 0 or (n.is_integer() and 0 <= n < k):
        return arb(0)
    return n.bin(int(k.unique_fmpz())) if k < 2**63 else UNDEFINED


def _enclose_lambert(z: arb, branch: arb | int = 0) -> arb:
    """Return a ball around Lambert's W at `z`, or UNDEFINED unless `branch` is 0 or -1."""
    return z.lambertw(-1 if branch == -1 else 0) if branch in (0, -1) else UNDEFINED


def _make_comparison(symbol: str) -> Callable[[arb, arb], arb]:
    """Return the three-valued form of the comparison that `symbol` names in `COMPARISONS`."""
    test, opposite = COMPARISONS[symbol]
    return lambda left, right: TRUE if test(left, right) else FALSE if opposite(left, right) else UNDEFINED


def _negate_truth(truth: arb) -> arb:
    return 1 - truth


def _conjoin_truths(*truths: arb) -> arb:
    """Return the three-valued conjunction of `truths`."""
    return FALSE if any(map(arb.is_zero, truths)) else TRUE if all(map(arb.is_finite, truths)) else UNDEFINED


def _disjoin_truths(*truths: arb) -> arb:
    """Return the three-valued disjunction of `truths`."""
    return _negate_truth(_conjoin_truths(*map(_negate_truth, truths)))


# Each comparison with its opposite. Both are false for balls that overlap.
COMPARISONS = {
    "==": (operator.eq, operator.ne), "!=": (operator.ne, operator.eq),
    "<": (operator.lt, operator.ge), ">=": (operator.ge, operator.lt),
    ">": (operator.gt, operator.le), "<=": (operator.le, operator.gt),
}  # fmt: skip
# The evaluator calls these with finite balls only.
ARB_FUNCTIONS: dict[str, Callable[..., arb]] = {
    **{function.kind: getattr(arb, function.arb_method) for function in NAMED_FUNCTIONS if function.arb_method},
    "add": operator.add,
    "mul": operator.mul,
    "min": arb.min,
    "max": arb.max,
    "neg": operator.neg,
    "div": operator.truediv,
    "pow": _enclose_power,
    "sqrt": lambda x: _enclose_power(x, arb(0.5)),
    "log": lambda x, base: x.log() / base.log(),
    "erf": arb.erf,
    "gamma": arb.gamma,
    "factorial": lambda n: (n + 1).gamma(),
    "binomial": _enclose_binomial,
    "lambertw": _enclose_lambert,
    "pi": arb.pi,
    "e": arb.const_e,
    "eq": _make_comparison("=="),
    "ne": _make_comparison("!="),
    "lt": _make_comparison("<"),
    "le": _make_comparison("<="),
    "gt": _make_comparison(">"),
    "ge": _make_comparison(">="),
}
ASSOCIATIVE = ("add", "mul", "min", "max")  # Binary functions that the evaluator extends to any number of operands
# Kleene's three-valued logic: an undefined operand matters only if the others leave the result open.
CONNECTIVES: dict[str, Callable[..., arb]] = {"not": _negate_truth, "and": _conjoin_truths, "or": _disjoin_truths}
