"""The evaluator: combinators that build a compiled expression from its compiled operands.

A compiled expression is a function from an environment to a ball. It computes at the precision of each call.
"""

import math
from collections.abc import Callable, Hashable, Mapping, Sequence
from functools import reduce
from typing import Any

from flint import arb, fmpq

from learnbound_derivations.expressions.errors import UnsupportedError
from learnbound_derivations.intervals.operations import ARB_FUNCTIONS, ASSOCIATIVE, CONNECTIVES, TRUE, UNDEFINED

Environment = Mapping[Any, Any]  # The value of each variable, under a key that the front end chooses
Compiled = Callable[[Environment], arb]
LimitCheck = Callable[[arb, arb], bool]  # Whether to evaluate a sum or product with these integer limits

MAX_TERMS = 100_000  # Of one sum or product


def compile_rational(numerator: int, denominator: int) -> Compiled:
    """Return the compiled constant `numerator / denominator`."""
    exact = fmpq(numerator, denominator)
    return lambda environment: arb(exact)


def compile_operation(name: str, operands: Sequence[Compiled]) -> Compiled:
    """Return the operation `name` applied to `operands`, or raise `UnsupportedError` if there is no such operation."""
    if connective := CONNECTIVES.get(name):
        return lambda environment: connective(*[operand(environment) for operand in operands])
    if name not in ARB_FUNCTIONS:
        raise UnsupportedError(name)
    function = ARB_FUNCTIONS[name]
    if name not in ASSOCIATIVE or len(operands) == 2:
        return compile_call(function, operands)

    def reduce_operands(environment: Environment) -> arb:
        balls = [operand(environment) for operand in operands]
        return reduce(function, balls) if all(map(arb.is_finite, balls)) else UNDEFINED

    return reduce_operands


def compile_call(function: Callable[..., arb], operands: Sequence[Compiled]) -> Compiled:
    """Return `function` applied to `operands`. The result is undefined where an operand is not finite."""
    match operands:  # Most calls are unary or binary, and these run about twice as fast without a list.
        case [only_operand]:
            return lambda environment: function(ball) if (ball := only_operand(environment)).is_finite() else UNDEFINED
        case [first, second]:

            def call_binary(environment: Environment) -> arb:
                left, right = first(environment), second(environment)
                return function(left, right) if left.is_finite() and right.is_finite() else UNDEFINED

            return call_binary

    def call_variadic(environment: Environment) -> arb:
        balls = [operand(environment) for operand in operands]
        return function(*balls) if all(map(arb.is_finite, balls)) else UNDEFINED

    return call_variadic


def compile_cases(branches: Sequence[tuple[Compiled, Compiled]]) -> Compiled:
    """Return the value of the first (value, condition) pair in `branches` whose condition is true.

    The result is undefined if no condition is true, or if an earlier one is undecided.
    """

    def select_branch(environment: Environment) -> arb:
        for value, condition in branches:
            truth = condition(environment)
            if not truth.is_zero():
                return value(environment) if truth == TRUE else UNDEFINED
        return UNDEFINED

    return select_branch


def check_term_count(low: arb, high: arb) -> bool:
    """Return True, or raise `UnsupportedError` if there are more than MAX_TERMS integers from `low` to `high`."""
    if high - low >= MAX_TERMS:
        raise UnsupportedError(f"more than {MAX_TERMS} terms")
    return True


def compile_fold(
    name: str,
    body: Compiled,
    index_key: Hashable,
    limits: Sequence[Compiled],
    check_limits: LimitCheck = check_term_count,
) -> Compiled:
    """Return the "sum" or "product" (`name`) of `body`, with `index_key` bound to each integer within `limits`.

    The range is empty if the upper limit is below the lower. The result is undefined if a limit is not an integer,
    or if `check_limits(low, high)` returns False.
    """

    def fold_terms(environment: Environment) -> arb:
        low, high = (limit(environment) for limit in limits)
        if not (low.is_integer() and high.is_integer() and check_limits(low, high)):
            return UNDEFINED
        indices = range(int(low.unique_fmpz()), int(high.unique_fmpz()) + 1)
        terms = (body({**environment, index_key: arb(index)}) for index in indices)
        return sum(terms, arb(0)) if name == "sum" else math.prod(terms, start=arb(1))

    return fold_terms
