"""Orders equations so that each can be solved for one symbol, because a random point almost never satisfies one."""

from collections.abc import Sequence

from learnbound_derivations.expressions.terms import Symbol, Term, as_term, get_kind, is_op


def triangularize_equations(
    facts: Sequence[Term], fixed: set[Symbol]
) -> tuple[list[tuple[Symbol, int, Term]], list[Term]]:
    """Return the equations in `facts` that can be solved in sequence, and the remaining facts.

    Each solvable equation is a tuple (symbol, degree in that symbol, equation). No symbol in `fixed` is solved for.
    """
    facts = [fact.args[-1] if is_op(fact, "or") and is_op(fact.args[-1], "eq") else fact for fact in facts]
    equations = [fact for fact in dict.fromkeys(facts) if is_op(fact, "eq")]
    solved: list[tuple[Symbol, int, Term]] = []
    while solvable := _find_independent_equation(equations, fixed):
        solved.insert(0, solvable)
        equations.remove(solvable[2])
    return solved, [*equations, *(fact for fact in facts if not is_op(fact, "eq"))]


def _find_independent_equation(equations: Sequence[Term], fixed: set[Symbol]) -> tuple[Symbol, int, Term] | None:
    """Return (symbol, degree, equation) for one of `equations` that can be solved last, or None.

    The symbol is not in `fixed`, occurs in no other equation, and occurs only linearly or only squared.
    """
    for degree in (1, 2):
        for equation in equations:
            exclusive_symbols = equation.free_symbols.difference(
                fixed, *(e.free_symbols for e in equations if e is not equation)
            )
            for symbol in sorted(
                exclusive_symbols, key=lambda symbol: (symbol.domain.whole, symbol.domain.low or 0, symbol.name)
            ):
                if _get_degrees(equation, symbol) <= {0, degree}:
                    return symbol, degree, equation
    return None


def _get_degrees(term: Term, symbol: Symbol) -> set[int]:
    """Return the powers of `symbol` that may occur in `term`; 3 stands for any higher or non-polynomial dependence."""
    if symbol not in term.free_symbols or term == symbol:
        return {int(term == symbol)}
    kind, args = get_kind(term), term.args
    if kind in ("eq", "add", "neg"):
        return {degree for arg in args for degree in _get_degrees(arg, symbol)}
    if kind in ("div", "sum", "integral") and not any(symbol in arg.free_symbols for arg in args[1:]):
        return _get_degrees(args[0], symbol)
    if kind != "mul" and not (kind == "pow" and args[1] == as_term(2)):
        return {3}
    product_degrees = {0}
    for degrees in (
        [_get_degrees(arg, symbol) for arg in args] if kind == "mul" else [_get_degrees(args[0], symbol)] * 2
    ):
        product_degrees = {min(first + second, 3) for first in product_degrees for second in degrees}
    return product_degrees
