"""Rigorous evaluation in Arb ball arithmetic. The kernel trusts this package.

`operations` implements each operation on balls, and `evaluator` composes operations into compiled expressions.
`term_compiler` and `sympy_compiler` are its front ends, one for each form of input.

A ball that is not finite means "undefined here, or too wide to tell"; it compares as neither above nor below anything.
"""

from learnbound_derivations.intervals.operations import COMPARISONS, UNDEFINED, use_precision
from learnbound_derivations.intervals.sympy_compiler import (
    ARB_FUNCTIONS_BY_SYMPY_CLASS,
    compute_certified_sign,
    enclose,
    evaluate_truth_value,
)

__all__ = [
    "ARB_FUNCTIONS_BY_SYMPY_CLASS",
    "COMPARISONS",
    "UNDEFINED",
    "compute_certified_sign",
    "enclose",
    "evaluate_truth_value",
    "use_precision",
]
