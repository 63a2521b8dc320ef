"""A guard against SymPy's sign queries, which are unsound: it takes 1/(N M) - 1/2 to be positive.

SymPy acts on those answers as it builds absolute values, maxima, comparisons and roots.
"""

from itertools import combinations

import sympy as sp

from learnbound_derivations.expressions.sympy_conversion import to_sympy
from learnbound_derivations.expressions.terms import RELATIONS, Term, is_op
from learnbound_numeric.compiler.ranges import RangeEvaluator

COMPARING = ("min", "max", *RELATIONS)
SIGN_DEPENDENT = ("abs", "sign", "sqrt", "pow", "floor", "ceiling", "binomial", *COMPARING)


def has_unconfirmed_sign(term: Term, ranges: RangeEvaluator) -> bool:
    """Return whether SymPy, in building `term`, may act on the sign of a sum that `ranges` does not confirm."""
    for part in term.walk():
        if is_op(part, *SIGN_DEPENDENT):
            operands = [to_sympy(arg) for arg in part.args]
            if is_op(part, *COMPARING, "binomial"):
                operands += [first - second for first, second in combinations(operands, 2)]
            if any(_is_sign_unconfirmed(total, ranges) for operand in operands for total in operand.atoms(sp.Add)):
                return True
    return False


def _is_sign_unconfirmed(total: sp.Add, ranges: RangeEvaluator) -> bool:
    """Return whether SymPy assigns the sum `total` a sign that its range in `ranges` does not confirm."""
    if total.is_number or {ranges(summand).sign for summand in total.args} in ({1}, {-1}):
        return False
    interval = ranges(total)
    return bool((interval.low < 0 and total.is_nonnegative) or (interval.high > 0 and total.is_nonpositive))
