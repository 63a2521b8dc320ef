"""The evaluator's front end for Terms. Nothing is simplified, so x/x is undefined at x = 0."""

from collections.abc import Mapping
from fractions import Fraction
from operator import itemgetter

from flint import arb

from learnbound_derivations.expressions.terms import Number, Symbol, Term, get_bound_symbols, get_kind
from learnbound_derivations.intervals.evaluator import (
    Compiled,
    LimitCheck,
    check_term_count,
    compile_cases,
    compile_fold,
    compile_operation,
    compile_rational,
)
from learnbound_derivations.intervals.operations import TRUE, as_ball


class TermCompiler:
    """A compiler of terms that share an environment. A subclass may add operations, and its own limit on sums."""

    def __init__(self) -> None:
        self.keys: dict[Symbol, int] = {}  # An integer is quicker to look up than a symbol.

    def get_key(self, symbol: Symbol) -> int:
        """Return the key of `symbol` in environments."""
        return self.keys.setdefault(symbol, len(self.keys))

    def make_environment(self, values: Mapping[Symbol, Fraction | arb]) -> dict[int, arb]:
        """Return the environment in which each symbol in `values` has its value, at the working precision."""
        return {self.get_key(symbol): as_ball(value) for symbol, value in values.items()}

    def compile_term(self, term: Term) -> Compiled:
        """Return `term` as a function of an environment, or raise `UnsupportedError` if a part of it is unsupported."""
        if isinstance(term, Symbol):
            return itemgetter(self.get_key(term))
        if isinstance(term, Number):
            return compile_rational(term.value.numerator, term.value.denominator)
        kind = get_kind(term)
        if kind in ("sum", "product"):
            body, *limits = map(self.compile_term, (term.args[0], *term.args[2:]))
            index_key = self.get_key(*get_bound_symbols(term))
            return compile_fold(kind, body, index_key, limits, self.make_limit_check(term.args[0]))
        operands = list(map(self.compile_term, term.args))
        if kind in ("group", "indicator"):  # A statement is already 1 or 0.
            return operands[0]
        if kind == "cases":
            return compile_cases(list(zip(operands[::2], [*operands[1::2], lambda _: TRUE], strict=True)))
        return compile_operation(kind, operands)

    def make_limit_check(self, body: Term) -> LimitCheck:
        """Return the check that runs before each evaluation of a sum or product of `body`."""
        return check_term_count
