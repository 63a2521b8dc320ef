"""Statements over the reals, decided by z3 with each atom as an unknown that obeys true lemmas.

Only `unsat` is trusted: the lemmas leave atoms free to take values that they cannot have.
"""

import threading
from collections.abc import Iterable
from contextlib import suppress
from functools import cached_property, lru_cache
from itertools import combinations

import sympy as sp
import z3

from learnbound_derivations import intervals
from learnbound_derivations.expressions.errors import UnsupportedError
from learnbound_derivations.kernel import atoms
from learnbound_derivations.kernel.atoms import And, Applied, Exp, Less, Log, Not, Statement, Variable
from learnbound_derivations.kernel.binders import Binder, Expectation
from learnbound_derivations.kernel.constants import enclose_constant
from learnbound_derivations.kernel.signs import Interval, compute_range, is_integer, is_positive

# Limits are in z3's own count of steps, so that a busy machine reaches the same verdict as an idle one.
QUICK_STEP_LIMIT, THOROUGH_STEP_LIMIT = 20_000, 400_000
MAX_MILLISECONDS = 1000  # For the searches whose steps z3 undercounts
MAX_DEGREE = 8  # A higher power is an unknown of its own, known through its logarithm.
MAX_POINTS, MAX_UNKNOWNS = 14, 150
MAX_CONSTANT = 10**30

# The lemmas about each atom, in SMT-LIB. {v} is its value, and {0}, {1} are its arguments.
LEMMAS = {
    atoms.Exp: "(> {v} 0)",
    atoms.Abs: "(= {v} (ite (< {0} 0) (- {0}) {0}))",
    atoms.Floor: "(and (<= {v} {0}) (< {0} (+ {v} 1)))",
    atoms.IfThenElse: "(= {v} (ite (= {0} 1) {1} {2}))",
    atoms.InverseFactorial: "(=> (>= {0} 0) (> {v} 0))",
    atoms.Power: "(and (=> (> {0} 0) (> {v} 0)) (=> (= {1} 0) (= {v} 1)) (=> (= {1} 1) (= {v} {0}))"
    " (=> (and (= {0} 0) (> {1} 0)) (= {v} 0)))",
    atoms.Binomial: "(and (=> (< {1} 0) (= {v} 0)) (=> (= {1} 0) (= {v} 1)) (=> (= {1} 1) (= {v} {0}))"
    " (=> (<= 0 {1} {0}) (>= {v} 1)) (=> (and (<= 0 {1}) (= {0} {1})) (= {v} 1)))",
    atoms.Sin: "(<= (- 1) {v} 1)",
    atoms.Cos: "(<= (- 1) {v} 1)",
}
# The lemmas about the logarithm, at points v and w > 0 whose logarithms are l and m.
MONOTONE = "(and (= (< {v} {w}) (< {l} {m})) (= (= {v} {w}) (= {l} {m})))"
CONCAVE = "(or (= {v} {w}) (and (< (* {w} (- {l} {m})) (- {v} {w})) (> (* {v} (- {l} {m})) (- {v} {w}))))"
SECOND_ORDER = (
    "(and (= (> {l} 0) (> (* 2 {v}) (+ 2 (* 2 {l}) (* {l} {l})))) (= (> {l} 0) (> (* {l} (+ {v} 1)) (* 2 (- {v} 1)))))"
)


class ThreadState(threading.local):
    """One z3 context for each thread: contexts are slow to create, and not thread-safe."""

    @cached_property
    def context(self) -> z3.Context:
        return z3.Context()


THREAD_STATE = ThreadState()


@lru_cache(maxsize=4096)
def is_contradictory(
    statements: tuple[sp.Expr, ...], log_points: tuple[sp.Expr, ...] = (), step_limit: int = QUICK_STEP_LIMIT
) -> bool:
    """Return whether z3 shows, within `step_limit`, that `statements` cannot all hold.

    `log_points` are additional values at which to instantiate the lemmas about ln.
    """
    with suppress(UnsupportedError):
        problem = Problem()
        problem.assertions += [problem.encode_statement(statement) for statement in statements]
        for lemmas in (
            problem.build_lemma_stages(log_points, statements)
            if step_limit > QUICK_STEP_LIMIT
            else ([], problem.instantiate_pairwise(MONOTONE))
        ):
            problem.assertions += lemmas
            if problem.is_unsatisfiable(step_limit):
                return True
            if not problem.log_points:
                break
    return False


class Problem:
    """An SMT-LIB script under construction: one real unknown for each atom, and assertions about them."""

    def __init__(self) -> None:
        self.unknowns: dict[sp.Expr, str] = {}
        self.assertions: list[str] = []
        # For each point x, in SMT-LIB: the condition that ln|x| is defined, |x|, and ln|x|
        self.log_points: dict[sp.Expr, tuple[str, str, str]] = {}

    def build_lemma_stages(self, log_points: Iterable[sp.Expr], statements: Iterable[sp.Expr]) -> list[list[str]]:
        """Return successive batches of lemmas about ln, at the problem's own points and at `log_points`.

        A point is skipped if it has a symbol that `statements` lack.
        """
        free_symbols = set().union(*(statement.free_symbols for statement in statements))
        for point in log_points if self.log_points else ():
            if point != 0 and point.free_symbols <= free_symbols and len(self.log_points) < MAX_POINTS:
                self.add_log_point(point)
        at_one = self.instantiate_pairwise(CONCAVE, only_against_one=True)
        return [
            at_one,
            self.instantiate_pairwise(MONOTONE),
            self.instantiate_pairwise(CONCAVE),
            self.instantiate_second_order(),
        ]

    def is_unsatisfiable(self, step_limit: int) -> bool:
        """Return whether z3 refutes the assertions within `step_limit`. A timeout gives False."""
        script = "".join(f"(declare-const {name} Real)" for name in self.unknowns.values())
        script += "".join(f"(assert {fact})" for fact in self.assertions)
        context = THREAD_STATE.context
        for solver, steps in (
            (z3.Tactic("qfnra-nlsat", context).solver(), step_limit),
            (
                z3.SimpleSolver(context),
                min(step_limit // 2, 6 * QUICK_STEP_LIMIT),
            ),  # It succeeds early, or hardly ever.
        ):
            solver.set(rlimit=steps, timeout=MAX_MILLISECONDS, ctrl_c=False)
            solver.from_string(script)
            if (answer := solver.check()) != z3.unknown:
                return bool(answer == z3.unsat)
        return False

    def encode_statement(self, statement: sp.Expr) -> str:
        """Return `statement` as an SMT-LIB formula, and assert the lemmas about its atoms."""
        if statement.is_Integer:
            return "true" if statement else "false"
        if isinstance(statement, And | Not):
            return f"({statement.kind} {' '.join(map(self.encode_statement, statement.args))})"
        left, right = map(self.encode_expression, statement.args)
        if is_integer(statement.args[0] - statement.args[1]):
            self.assertions.append(f"(or (= {left} {right}) (<= (+ {left} 1) {right}) (<= (+ {right} 1) {left}))")
        return f"({'<' if isinstance(statement, Less) else '='} {left} {right})"

    def encode_expression(self, expr: sp.Expr) -> str:
        """Return `expr` as an SMT-LIB term. Each new atom gets an unknown, and its lemmas are asserted."""
        if expr.is_Rational:
            return format_rational(expr)
        if expr.is_Add or expr.is_Mul:
            return f"({'+' if expr.is_Add else '*'} {' '.join(map(self.encode_expression, expr.args))})"
        if isinstance(expr, Statement):
            return f"(ite {self.encode_statement(expr)} 1 0)"
        if expr.is_Pow and expr.exp.is_Integer and 0 < expr.exp <= MAX_DEGREE and not isinstance(expr.base, Exp):
            return format_power(self.encode_expression(expr.base), expr.exp)
        if expr not in self.unknowns:
            if len(self.unknowns) >= MAX_UNKNOWNS:
                raise UnsupportedError(f"the problem has more than {MAX_UNKNOWNS} unknowns for z3")
            self.unknowns[expr] = f"v{len(self.unknowns)}"
            self.assertions += list(self.generate_lemmas(expr, self.unknowns[expr]))
        return self.unknowns[expr]

    def generate_lemmas(self, expr: sp.Expr, v: str) -> Iterable[str]:
        """Yield true SMT-LIB assertions about the unknown `v`, which represents `expr`."""
        if not (expr.is_Pow or isinstance(expr, Variable | atoms.Atom) or expr == sp.pi):
            raise UnsupportedError(f"{expr} is not a real number")
        yield from format_enclosure(expr, v)
        if isinstance(expr, Variable | Applied | Expectation):
            yield from format_bounds(compute_range(expr), v)
        if isinstance(expr, Variable | Applied) and is_integer(expr):
            # z3 works over the reals; small integers are where that makes a difference.
            yield from (f"(or (<= {v} {format_rational(sp.Integer(n))}) (<= {n + 1} {v}))" for n in range(-1, 3))
        if expr.is_Pow:
            yield from self.generate_power_lemmas(expr, v)
        elif expr.args and not isinstance(expr, Binder):
            yield from self.generate_function_lemmas(expr, v)

    def generate_power_lemmas(self, power: sp.Pow, v: str) -> Iterable[str]:
        """Yield the assertions that relate the unknown `v`, which represents the rational `power`, to its base."""
        base, p, q = self.encode_expression(power.base), power.exp.p, power.exp.q
        yield f"(=> (> {base} 0) (> {v} 0))"
        if q > 1:
            yield f"(=> (>= {base} 0) (>= {v} 0))"
        if max(abs(p), q) > MAX_DEGREE or isinstance(power.base, Exp):
            self.add_log_point(power)
        if max(abs(p), q) <= MAX_DEGREE:
            left, right = format_power(v, q), format_power(base, abs(p))
            equation = f"(= {left} {right})" if p > 0 else f"(= (* {left} {right}) 1)"
            yield f"(=> {self.encode_definedness(power)} {equation})"

    def generate_function_lemmas(self, atom: sp.Expr, v: str) -> Iterable[str]:
        """Yield the lemmas about the unknown `v`, which represents `atom`, including congruence with earlier atoms."""
        args = [self.encode_expression(arg) for arg in get_operands(atom)]
        if atom.func in LEMMAS:
            yield LEMMAS[atom.func].format(*args, v=v)
        if isinstance(atom, Exp | Log):
            self.add_log_point(atom if isinstance(atom, Exp) else atom.args[0])
        elif isinstance(atom, atoms.Power) and atom.args[0] != 0:
            base, exponent = atom.args
            has_positive_base = f"(and {self.encode_definedness(base)} (> {args[0]} 0))"
            yield f"(=> {has_positive_base} (= {v} {self.encode_expression(Exp(exponent * Log(base)))}))"
        elif isinstance(atom, atoms.InverseFactorial) and is_integer(atom.args[0]):
            yield f"(<= 0 {v} 1)"
        elif isinstance(atom, atoms.Binomial) and is_integer(atom):
            yield f"(=> (and (<= 0 {args[0]}) (< {args[0]} {args[1]})) (= {v} 0))"
        for other, w in list(self.unknowns.items()):
            if other != atom and get_function_key(other) == get_function_key(atom) and not isinstance(atom, Exp | Log):
                others = map(self.encode_expression, get_operands(other))
                equalities = " ".join(f"(= {a} {b})" for a, b in zip(args, others, strict=True))
                yield f"(=> (and true {equalities}) (= {v} {w}))"

    def encode_definedness(self, expr: sp.Expr) -> str:
        """Return the SMT-LIB condition that each denominator, root and Lambert function in `expr` is defined."""
        if isinstance(expr, atoms.Lambert):
            return f"(and {self.encode_definedness(expr.args[0])} (<= {self.encode_expression(expr)} (- 1)))"
        if not (expr.is_Add or expr.is_Mul or expr.is_Pow):
            return "true"
        conditions = list(map(self.encode_definedness, expr.args))
        if expr.is_Pow and expr.exp < 0:
            conditions.append(f"(not (= {self.encode_expression(expr.base)} 0))")
        if expr.is_Pow and not expr.exp.is_Integer:
            conditions.append(f"(>= {self.encode_expression(expr.base)} 0)")
        return f"(and {' '.join(conditions)})"

    def add_log_point(self, point: sp.Expr) -> None:
        """Register `point` as a value at which the lemmas about ln are instantiated."""
        if point not in self.log_points and point not in (1, -1):
            self.log_points[point] = ("false", "1", "0")  # A placeholder, since encoding its logarithm may recurse.
            v = self.encode_expression(point)
            magnitude = v if is_positive(point) else f"(ite (< {v} 0) (- {v}) {v})"
            self.log_points[point] = (
                f"(and {self.encode_definedness(point)} (> {magnitude} 0))",
                magnitude,
                self.encode_expression(Log(point)),
            )

    def instantiate_pairwise(self, lemma: str, only_against_one: bool = False) -> list[str]:
        """Return the template `lemma` at each pair among 1 and the log points; or only at the pairs that include 1."""
        log_points = [("true", "1", "0"), *self.log_points.values()]
        pairs = list(combinations(log_points, 2))[: len(self.log_points) if only_against_one else MAX_POINTS**2]
        return [f"(=> (and {a} {b}) {lemma.format(v=v, l=l, w=w, m=m)})" for (a, v, l), (b, w, m) in pairs]  # noqa: E741

    def instantiate_second_order(self) -> list[str]:
        """Return the SECOND_ORDER bounds on ln at each log point."""
        return [f"(=> {defined} {SECOND_ORDER.format(v=v, l=log)})" for defined, v, log in self.log_points.values()]


def get_operands(atom: sp.Expr) -> tuple[sp.Expr, ...]:
    """Return the arguments of `atom`, without the function name of an `Applied`."""
    return tuple(atom.args[1:] if isinstance(atom, Applied) else atom.args)


def get_function_key(expr: sp.Expr) -> tuple[object, ...]:
    """Return a key that is equal for atoms that apply the same function to the same number of arguments."""
    return expr.func, len(expr.args), isinstance(expr, Applied) and expr.args[0]


def format_power(value: str, exponent: int) -> str:
    """Return the SMT-LIB product of `exponent` copies of `value`."""
    return f"(* 1 {' '.join([value] * exponent)})"


def format_rational(number: sp.Rational) -> str:
    """Return `number` in SMT-LIB, or raise `UnsupportedError` if it has more than 10,000 bits."""
    if max(abs(number.p), number.q).bit_length() > 10_000:
        raise UnsupportedError("a number has too many bits for z3")
    return f"(- {format_rational(-number)})" if number < 0 else f"(/ {number.p} {number.q})"


def format_bounds(interval: Interval, v: str) -> Iterable[str]:
    """Yield the SMT-LIB assertions that put the unknown `v` in `interval`."""
    if interval.low is not None:
        yield f"({'<' if interval.is_low_open else '<='} {format_rational(sp.Rational(interval.low))} {v})"
    if interval.high is not None:
        yield f"({'<' if interval.is_high_open else '<='} {v} {format_rational(sp.Rational(interval.high))})"


def format_enclosure(expr: sp.Expr, v: str) -> Iterable[str]:
    """Return an assertion that bounds the unknown `v` to about 9 decimals if `expr` is a moderate constant, else []."""
    ball = enclose_constant(expr)
    with intervals.use_precision(64):
        if ball is None or not abs(ball) < MAX_CONSTANT:
            return []
        low, high = (ball * 10**9).lower().floor(), (ball * 10**9).upper().ceil()
        low, high = (sp.Rational(int(end.mid().unique_fmpz()), 10**9) for end in (low.lower(), high.upper()))
    return [f"(<= {format_rational(low)} {v} {format_rational(high)})"]
