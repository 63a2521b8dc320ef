"""Extends the Arb evaluator with derivatives, integrals, infinite sums and a cost limit.

The cost is counted in operations, so that the search for a counterexample ends at the same point on every machine.
"""

import math

import sympy as sp
from flint import arb

from learnbound_derivations.checker.counterexamples.closed_forms import eliminate_calculus
from learnbound_derivations.expressions.errors import UnsupportedError
from learnbound_derivations.expressions.notation import infinity
from learnbound_derivations.expressions.sympy_conversion import relax_integers, to_sympy
from learnbound_derivations.expressions.terms import Number, Term, get_bound_symbols, get_kind
from learnbound_derivations.intervals.evaluator import Compiled, Environment, LimitCheck
from learnbound_derivations.intervals.sympy_compiler import compile_sympy
from learnbound_derivations.intervals.term_compiler import TermCompiler

MAX_DEGREE = 64  # Of a polynomial that is integrated by quadrature
MAX_INDEX = 10**18  # A point that gives a sum larger limits is skipped, and does not end the search.
CLOSED_FORM_COST = 10  # Of a node in a closed form; a node in a term costs 1.


class OperationLimitError(UnsupportedError):
    """The evaluator's `remaining_operations` are exhausted."""


class CountingEvaluator(TermCompiler):
    """A term compiler whose compiled functions raise `OperationLimitError` after a set number of operations."""

    def __init__(self) -> None:
        super().__init__()
        self.remaining_operations = 0

    def consume_operations(self, operation_count: int) -> None:
        """Subtract `operation_count` from `remaining_operations`, and raise `OperationLimitError` below zero."""
        self.remaining_operations -= operation_count
        if self.remaining_operations < 0:
            raise OperationLimitError

    def compile_with_cost(self, term: Term) -> Compiled:
        """Return `term` as a compiled function that consumes one operation per node on each call."""
        function, size = self.compile_term(term), _count_nodes(term)

        def evaluate_with_cost(environment: Environment) -> arb:
            self.consume_operations(size)
            return function(environment)

        return evaluate_with_cost

    def compile_term(self, term: Term) -> Compiled:
        """Return `term` as a function from an environment to a ball, with support for calculus and infinite sums."""
        kind = get_kind(term)
        if kind == "integral" and infinity not in term.walk() and _compute_degree_bound(*term.args[:2]) <= MAX_DEGREE:
            return self.compile_quadrature(term)
        if kind in ("derivative", "integral") or (kind == "sum" and get_kind(term.args[3]) == "infinity"):
            return self.compile_closed_form(term)
        return super().compile_term(term)

    def make_limit_check(self, body: Term) -> LimitCheck:
        """Return a function that rejects limits beyond `MAX_INDEX`, and consumes the cost of `body` for each index."""
        size = _count_nodes(body)

        def check_limits(low: arb, high: arb) -> bool:
            if not abs(low) + abs(high) < MAX_INDEX:
                return False
            self.consume_operations(size * max(int(high.unique_fmpz() - low.unique_fmpz()) + 1, 0))
            return True

        return check_limits

    def compile_quadrature(self, integral: Term) -> Compiled:
        """Return `integral` by Gauss-Legendre quadrature, with enough nodes to be exact for its polynomial body."""
        body, (x,), limits = (
            integral.args[0],
            get_bound_symbols(integral),
            list(map(self.compile_term, integral.args[2:])),
        )
        integrand, key, node_count = (
            self.compile_with_cost(body),
            self.get_key(x),
            int(_compute_degree_bound(body, x)) // 2 + 1,
        )

        def integrate(environment: Environment) -> arb:
            low, high = (limit(environment) for limit in limits)
            midpoint, radius = (low + high) / 2, (high - low) / 2
            nodes = (arb.legendre_p_root(node_count, index, weight=True) for index in range(node_count))
            terms = (weight * integrand({**environment, key: midpoint + radius * node}) for node, weight in nodes)
            return radius * sum(terms, arb(0))

        return integrate

    def compile_closed_form(self, term: Term) -> Compiled:
        """Return the derivative, integral or infinite sum `term`, evaluated through its closed form."""
        reals = relax_integers(term)
        expr = eliminate_calculus(term.substitute(reals))
        keys = {to_sympy(real): self.get_key(symbol) for symbol, real in reals.items()}
        function, cost = compile_sympy(expr), CLOSED_FORM_COST * sum(1 for _ in sp.preorder_traversal(expr))

        def evaluate_closed_form(environment: Environment) -> arb:
            self.consume_operations(cost)
            return function({symbol: environment[key] for symbol, key in keys.items()})

        return evaluate_closed_form


def _count_nodes(term: Term) -> int:
    return 1 + sum(map(_count_nodes, term.args))


def _compute_degree_bound(term: Term, x: Term) -> float:
    """Return an upper bound on the degree of `term` as a polynomial in `x`, or infinity if it is not a polynomial."""
    if term == x or x not in term.free_symbols:
        return int(term == x)
    first, *rest = (_compute_degree_bound(arg, x) for arg in term.args)
    match get_kind(term), term.args:
        case (("add" | "neg" | "group"), _):
            return max([first, *rest])
        case "mul", _:
            return first + sum(rest)
        case "pow", (_, Number(power)) if power.denominator == 1 and 0 < power <= MAX_DEGREE:
            return first * int(power)
        case (("div" | "sum" | "integral"), _) if not any(rest):
            return first
    return math.inf
