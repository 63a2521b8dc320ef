"""The subterms whose signs determine where a term is defined."""

from collections.abc import Iterator

from learnbound_derivations.expressions.sympy_conversion import to_sympy
from learnbound_derivations.expressions.terms import BINDERS, Term, is_op


def find_nonnegative_parts(term: Term) -> list[Term]:
    """Return the parts that make `term` undefined where they are negative: the operands of logarithms and roots."""
    return [
        part.args[0]
        for part in _walk_unconditional(term)
        if is_op(part, "ln", "log", "sqrt") or (is_op(part, "pow") and not to_sympy(part.args[1]).is_integer)
    ]


def find_denominators(term: Term) -> list[Term]:
    """Return the parts that give `term` a pole where they change sign."""
    return [
        part.args[1 if is_op(part, "div") else 0]
        for part in _walk_unconditional(term)
        if is_op(part, "div") or (is_op(part, "pow") and is_op(part.args[1], "neg"))
    ]


def _walk_unconditional(term: Term) -> Iterator[Term]:
    """Yield the parts of `term` that are evaluated at every point, so not those inside cases or sums."""
    yield term
    if not is_op(term, "cases", *BINDERS):
        for arg in term.args:
            yield from _walk_unconditional(arg)
