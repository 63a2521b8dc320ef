"""Conversion of terms to SymPy and back. No text is parsed, so nothing is ever executed."""

from collections.abc import Callable
from dataclasses import replace
from fractions import Fraction
from typing import Any

import sympy as sp

from learnbound_derivations.expressions import notation
from learnbound_derivations.expressions.domains import INTEGER, REAL, Domain
from learnbound_derivations.expressions.errors import TermError
from learnbound_derivations.expressions.functions import NAMED_FUNCTIONS
from learnbound_derivations.expressions.notation import op
from learnbound_derivations.expressions.terms import Call, Function, Number, Op, Symbol, Term, as_term, is_op

MAX_BITS = 2**20  # Of an exact power, factorial or binomial coefficient


class NumberTooLargeError(TermError):
    """An exact value would have more than MAX_BITS bits."""


class Expectation(sp.Function):
    """Expectation(body, *variables): the mean over those variables alone, which sympy.stats lacks."""

    is_real = True

    @property
    def free_symbols(self) -> set[sp.Symbol]:
        return set(self.args[0].free_symbols) - set(self.args[1:])


def build_power(base: sp.Expr, exponent: sp.Expr) -> sp.Expr:
    """Return `base ** exponent`, or raise `NumberTooLargeError` if that would compute too large a number."""
    if exponent.is_Rational:
        numbers = [part for factor in sp.Mul.make_args(base) for part in factor.as_base_exp()[:1] if part.is_Rational]
        check_bit_count(abs(exponent) * sum(max(abs(n.p), n.q).bit_length() - 1 for n in numbers))
    return base**exponent


def build_factorial(n: sp.Expr) -> sp.Expr:
    """Return n!, or raise `NumberTooLargeError` if that would compute too large a number."""
    if n.is_Integer:
        check_bit_count(n * n.p.bit_length())
    return sp.factorial(n)


def build_binomial(n: sp.Expr, k: sp.Expr) -> sp.Expr:
    """Return C(n, k), or raise `NumberTooLargeError` if that would compute too large a number."""
    if n.is_Rational and k.is_Integer:
        factor_count = min(k, n - k) if n.is_Integer and n >= 0 else k
        check_bit_count(factor_count * max(abs(n.p), n.q).bit_length())
    return sp.binomial(n, k)


def check_bit_count(bit_count: sp.Expr) -> None:
    """Raise `NumberTooLargeError` if `bit_count` exceeds MAX_BITS."""
    if bit_count > MAX_BITS:
        raise NumberTooLargeError(f"a number in the formula has more than {MAX_BITS} bits")


def clamp_upper_limit(low: sp.Expr, high: sp.Expr) -> sp.Expr:
    """Return `high`, or `low - 1` where that is greater. A range with high < low is empty, but SymPy reverses it."""
    return high if sp.oo in (high, -low) else sp.Max(high, low - 1)


def build_piecewise(*args: sp.Basic) -> sp.Expr:
    """Return the `Piecewise` for `args`, which are value, condition, value, condition, ..., default value."""
    return sp.Piecewise(*zip(args[::2], (*args[1::2], True), strict=True))


# The kinds that have an equivalent SymPy class.
SYMPY_CLASSES = {
    **{function.kind: getattr(sp, function.sympy_class) for function in NAMED_FUNCTIONS if function.sympy_class},
    "add": sp.Add, "mul": sp.Mul, "min": sp.Min, "max": sp.Max,
    "eq": sp.Eq, "ne": sp.Ne, "lt": sp.Lt, "le": sp.Le, "gt": sp.Gt, "ge": sp.Ge,
    "and": sp.And, "or": sp.Or, "not": sp.Not, "implies": sp.Implies, "iff": sp.Equivalent,
}  # fmt: skip
CONSTANTS = {"pi": sp.pi, "e": sp.E, "infinity": sp.oo}
SYMPY_CONSTRUCTORS: dict[str, Callable[..., Any]] = SYMPY_CLASSES | {
    "neg": lambda x: -x,
    "div": lambda numerator, denominator: numerator / denominator,
    "pow": build_power,
    "sqrt": sp.sqrt,
    "log": sp.log,
    "factorial": build_factorial,
    "binomial": build_binomial,
    "lambert": lambda z: sp.LambertW(z, -1),
    "group": lambda x: x,
    "label": lambda x, _name: x,
    "cases": build_piecewise,
    "indicator": lambda event: build_piecewise(1, event, 0),
    "whole": lambda x: sp.Eq(sp.floor(x), x),
    "sum": lambda body, index, low, high: sp.Sum(body, (index, low, clamp_upper_limit(low, high))),
    "product": lambda body, index, low, high: sp.Product(body, (index, low, clamp_upper_limit(low, high))),
    "integral": lambda body, *limits: sp.Integral(body, limits),
    "derivative": lambda body, x, at: sp.Derivative(body, x) if at == x else sp.Subs(sp.Derivative(body, x), x, at),
    "expectation": Expectation,
    "variance": lambda body, *over: Expectation((body - Expectation(body, *over)) ** 2, *over),
    "probability": lambda event, *over: Expectation(build_piecewise(1, event, 0), *over),
}


def get_assumptions(domain: Domain) -> dict[str, bool]:
    """Return the SymPy assumptions that `domain` implies: integer or real, and positive or nonnegative."""
    assumptions = {"integer" if domain.whole else "real": True}
    if domain.low is not None and domain.low >= 0:
        assumptions["nonnegative" if 0 in domain else "positive"] = True
    return assumptions


def to_sympy(term: Term) -> Any:
    """Return `term` as an automatically evaluated SymPy expression. Raise `TermError` if it has no equivalent."""
    match term:
        case Number(value):
            return sp.Rational(value.numerator, value.denominator)
        case Symbol(name, domain, copy=copy):
            return sp.Symbol(name + "'" * copy, **get_assumptions(domain))
        case Call(function, args):
            return sp.Function(function.name, **get_assumptions(function.domain))(*map(to_sympy, args))
        case Op(kind) if kind in CONSTANTS:
            return CONSTANTS[kind]
        case Op(kind, (body, Symbol() as variable, *limits)) if (wider := _widen_variable(kind, variable)) != variable:
            return to_sympy(op(kind, body.substitute({variable: wider}), wider, *limits))
        case Op(kind, args) if kind in SYMPY_CONSTRUCTORS:
            return SYMPY_CONSTRUCTORS[kind](*map(to_sympy, args))
    raise TermError(f"{term} has no SymPy equivalent")


def _widen_variable(kind: str, variable: Symbol) -> Symbol:
    """Return `variable` with the domain that a binder of this `kind` makes it range over."""
    if kind in ("sum", "product"):
        return replace(variable, domain=INTEGER)
    is_continuous = kind == "integral" or (kind == "derivative" and variable.domain.whole)
    return replace(variable, domain=REAL) if is_continuous else variable


def relax_integers(term: Term) -> dict[Symbol, Symbol]:
    """Return a real symbol of the same name and bounds for each free symbol of `term`.

    SymPy misjudges signs of expressions in several integer symbols: it evaluates |1/(n m) - 1/2| to 1/(n m) - 1/2.
    It makes no such mistake with real ones.
    """
    return {symbol: replace(symbol, domain=replace(symbol.domain, whole=False)) for symbol in term.free_symbols}


def export_to_sympy(term: Term) -> Any:
    """Return `to_sympy(term)`, left unevaluated wherever SymPy would rewrite it by the signs of integer symbols."""
    evaluated, reals = to_sympy(term), relax_integers(term)
    pairs = [(to_sympy(symbol), to_sympy(real)) for symbol, real in reals.items() if symbol != real]
    if len(pairs) < 2 or evaluated.xreplace(dict(pairs)) == (relaxed := to_sympy(term.substitute(reals))):
        return evaluated
    with sp.evaluate(False):
        return relaxed.xreplace({real: symbol for symbol, real in pairs})


def from_sympy(expr: sp.Basic, *declarations: Symbol | Function) -> Term:
    """Return `expr` as a term. A name among `declarations` keeps its domain and its LaTeX."""
    return SympyToTermConverter({item.name: item for item in declarations}).convert_expression(expr)


class SympyToTermConverter:
    """A converter of SymPy expressions to terms, which takes symbols and functions from `declarations` by name."""

    def __init__(self, declarations: dict[str, Symbol | Function]) -> None:
        self.declarations = declarations

    def convert_expression(self, expr: sp.Basic) -> Term:
        """Return `expr` as a term, or raise `TermError` if it is not real or not supported."""
        if expr.is_Rational:
            return as_term(Fraction(expr.p, expr.q))
        if expr.is_Float:
            check_bit_count(abs(expr._mpf_[2]))
            literal = sp.sstr(expr, full_prec=False)
            magnitude = Number(abs(Fraction(literal)), literal.lstrip("-"))
            return -magnitude if expr < 0 else magnitude
        if isinstance(expr, sp.Dummy) or (isinstance(expr, sp.Expr) and expr.is_commutative is False):
            raise TermError(f"{expr} is a dummy or does not commute; use plain real symbols")
        if isinstance(expr, sp.Symbol | sp.core.function.AppliedUndef) and expr.is_real is False:
            raise TermError(f"{expr} is not real")
        if isinstance(expr, sp.Symbol):
            symbol = self.declarations.get(expr.name)
            return symbol if isinstance(symbol, Symbol) else Symbol(expr.name, infer_domain(expr))
        if isinstance(expr, sp.core.function.AppliedUndef):
            function = self.declarations.get(expr.name)
            function = function if isinstance(function, Function) else Function(expr.name, infer_domain(expr))
            return function(*map(self.convert_expression, expr.args))
        if expr is -sp.oo:
            return -notation.infinity
        if expr.is_Add:
            summands = [self.convert_expression(summand) for summand in expr.as_ordered_terms()]
            first = next((summand for summand in summands if not is_op(summand, "neg")), summands[0])
            return op("add", first, *(summand for summand in summands if summand is not first))
        if expr.is_Mul or expr.is_Pow:
            return self.convert_product(expr)
        return self.convert_operation(expr)

    def convert_product(self, expr: sp.Expr) -> Term:
        """Return the product or power `expr` as a term, with negative rational powers in a denominator."""
        coefficient, factors = expr.as_coeff_mul(rational=True)
        numerator = [as_term(abs(coefficient.p))] if abs(coefficient.p) != 1 else []
        denominator = [as_term(coefficient.q)] if coefficient.q != 1 else []
        for factor in sorted(factors, key=sp.default_sort_key):
            base, exponent = factor.args if factor.is_Pow else (factor, sp.S.One)
            destination, exponent = (
                (denominator, -exponent) if exponent.is_Rational and exponent < 0 else (numerator, exponent)
            )
            term = self.convert_expression(base)
            if exponent != 1:
                term = notation.sqrt(term) if exponent == sp.S.Half else term ** self.convert_expression(exponent)
            destination.append(term)
        quotient = notation.quotient(numerator, denominator)
        return -quotient if coefficient < 0 else quotient

    def convert_operation(self, expr: sp.Basic) -> Term:
        """Return the constant, function, relation or binder `expr` as a term. Raise `TermError` if unsupported."""
        for kind, sympy_object in (SYMPY_CLASSES | CONSTANTS | {"expectation": Expectation}).items():
            if expr.func is sympy_object or expr is sympy_object:
                return op(kind, *map(self.convert_expression, expr.args))
        term = self.convert_expression(expr.args[0]) if expr.args and isinstance(expr.args[0], sp.Expr) else None
        binder = {sp.Sum: "sum", sp.Product: "product", sp.Integral: "integral"}.get(expr.func)
        if term is not None and binder and all(len(limits) == 3 for limits in expr.limits):
            for limits in expr.limits:
                if binder != "integral" and (count := limits[2] - limits[1] + 1).is_Integer and count < 0:
                    raise TermError(f"the limits of {expr} are reversed, which is not an empty range in SymPy")
                term = op(binder, term, *map(self.convert_expression, limits))
            return term
        if term is not None and isinstance(expr, sp.Derivative) and expr.derivative_count.is_Integer:
            for variable in map(self.convert_expression, expr.variables):
                term = op("derivative", term, variable, variable)
            return term
        if term is not None and isinstance(expr, sp.LambertW) and expr.args[1:] == (-1,):
            return notation.lambert(term)
        if isinstance(expr, sp.Piecewise) and expr.args[-1].cond is sp.true:
            return notation.cases(*map(self.convert_expression, [part for pair in expr.args for part in pair][:-1]))
        raise TermError(f"SymPy's {expr.func.__name__} is not supported")


def infer_domain(expr: sp.Expr) -> Domain:
    """Return the domain that the SymPy assumptions of `expr` imply."""
    is_integer = bool(expr.is_integer)
    if expr.is_positive:
        return Domain(1, whole=True) if is_integer else Domain(0, strict=True)
    if expr.is_nonpositive:
        return Domain(high=0, strict=bool(expr.is_negative), whole=is_integer)
    return Domain(0 if expr.is_nonnegative else None, whole=is_integer)
