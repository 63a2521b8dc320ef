"""Conversion of users' formulas, as text or SymPy, to SymPy expressions in x that `evaluation` supports."""

import re
from collections.abc import Callable
from numbers import Real

import sympy as sp

from learnbound_derivations import worker_pool
from learnbound_derivations.errors import InputError
from learnbound_derivations.expressions import notation
from learnbound_derivations.expressions.sympy_conversion import from_sympy, to_sympy
from learnbound_derivations.expressions.terms import STATEMENTS, Function, Number, Op, Symbol, Term, is_op
from learnbound_derivations.parser import parse_formula
from learnbound_numeric.bias_variance.evaluation import FLOAT_OPERATIONS, X, find_unsupported_operation

TIMEOUT_SECONDS = 5
MAX_DEGREE = 200  # The highest degree at which a polynomial is expanded
MAX_EXPANDED_TERMS = 1000
LEFT_HAND_SIDE_PATTERN = re.compile(r"\s*(y|[fgh]\s*\(\s*x\s*\))\s*=(?!=)")


def _build_heaviside(u: sp.Expr, _at_zero: sp.Expr | None = None) -> sp.Expr:
    """Return the expression that is 1 for `u` > 0 and otherwise 0. SymPy's argument `_at_zero` is ignored."""
    return sp.Piecewise((1, u > 0), (0, True))


def _build_arcsin(u: sp.Expr) -> sp.Expr:
    """Return arcsin(`u`) in terms of arctan."""
    return 2 * sp.atan(u / (1 + sp.sqrt(1 - u**2)))


def _build_arccos(u: sp.Expr) -> sp.Expr:
    """Return arccos(`u`) in terms of arctan."""
    return sp.pi / 2 - _build_arcsin(u)


# Additional functions, defined in terms of those that `evaluation` supports
DERIVED_FUNCTIONS: dict[str, Callable[..., sp.Expr]] = {
    "Abs": sp.Abs, "Max": sp.Max, "Min": sp.Min, "Heaviside": _build_heaviside, "heaviside": _build_heaviside,
    "relu": lambda u: sp.Max(u, 0), "sigmoid": lambda u: (1 + sp.tanh(u / 2)) / 2,
    "cbrt": lambda u: sp.sign(u) * abs(u) ** sp.Rational(1, 3),
    "sec": lambda u: 1 / sp.cos(u), "csc": lambda u: 1 / sp.sin(u), "cot": lambda u: sp.cos(u) / sp.sin(u),
    "arcsin": _build_arcsin, "arccos": _build_arccos,
}  # fmt: skip
# As text these are ambiguous: asin(x) may be a sin(x), and NumPy's sinc is not SymPy's.
DERIVED_SYMPY_FUNCTIONS = DERIVED_FUNCTIONS | {
    "asin": _build_arcsin,
    "acos": _build_arccos,
    "sinc": lambda u: sp.sin(u) / u,
}


def parse_expression_in_x(name: str, formula: object) -> sp.Expr:
    """Return `formula` (text, a number or SymPy) as a supported SymPy expression, or raise InputError.

    `name` is the parameter name for error messages.
    """
    term = _convert_to_term(name, formula)
    if is_op(term, *STATEMENTS):
        raise InputError(f"{name} = {term} is a statement, not a value; write an indicator as 1[x > 0]")
    if Symbol("d") in term.free_symbols:
        term = _replace_euler_with_symbol(term)
    # SymPy evaluates on construction, which may not terminate for a tower of powers.
    expr = (
        _convert_to_sympy(name, term)
        if _is_cheap_to_evaluate(term)
        else worker_pool.run_in_worker(_convert_to_sympy, name, term, seconds=TIMEOUT_SECONDS)
    )
    if expr.has(sp.I, sp.nan, sp.zoo, sp.oo, -sp.oo):
        raise InputError(f"{name} = {term} has no finite real value")
    if operation := find_unsupported_operation(expr):
        raise InputError(f"{name} = {term} contains {operation}, which is not supported here")
    return expr


def _convert_to_term(name: str, formula: object) -> Term:
    """Return `formula` as a term, ignoring a prefix such as "y =". `name` is the parameter name for error messages."""
    if isinstance(formula, sp.Basic):
        return from_sympy(_expand_derived_functions(formula), Symbol("x"))
    if isinstance(formula, str | Real) and not isinstance(formula, bool):
        text = str(formula)
        right_side = " " * match.end() + text[match.end() :] if (match := LEFT_HAND_SIDE_PATTERN.match(text)) else text
        try:
            return parse_formula(right_side, [Symbol("x"), *map(Function, DERIVED_FUNCTIONS)])
        except InputError as error:
            raise InputError(f"{name}: {error}") from None
    raise InputError(f"{name} must be a formula, as text or in SymPy, not {type(formula).__name__}")


def _expand_derived_functions(expr: sp.Basic) -> sp.Basic:
    """Return `expr` with each call of one of DERIVED_SYMPY_FUNCTIONS replaced by its definition."""

    def is_derived(node: sp.Basic) -> bool:
        return node.func.__name__ in DERIVED_SYMPY_FUNCTIONS and node.func not in FLOAT_OPERATIONS

    return expr.replace(is_derived, lambda node: DERIVED_SYMPY_FUNCTIONS[node.func.__name__](*node.args))


def _replace_euler_with_symbol(term: Term) -> Term:
    """Return `term` with Euler's number replaced by a parameter e, as in a x^4 + b x^3 + c x^2 + d x + e."""
    return Symbol("e") if term == notation.e else term.with_args(*map(_replace_euler_with_symbol, term.args))


def _convert_to_sympy(name: str, term: Term) -> sp.Expr:
    """Return `term` in SymPy, with sums, products and derivatives evaluated. `name` labels error messages."""
    try:
        expr = _expand_derived_functions(to_sympy(_expand_sums(term)))
    except (TypeError, AttributeError, ValueError) as error:
        cause = error if isinstance(error, InputError) else "a function has arguments that it cannot take"
        raise InputError(f"{name} = {term} cannot be evaluated: {cause}") from None
    if expr.has(sp.Sum, sp.Product, sp.Derivative):
        expr = expr.doit()
    # SymPy writes |u| as sqrt(u conjugate(u)) if it cannot tell that u is real.
    return expr.replace(sp.conjugate, lambda value: value)


def _expand_sums(term: Term) -> Term:
    """Return `term` with sums and products written out, since SymPy misjudges the signs of terms in two indices.

    One with more than MAX_EXPANDED_TERMS terms is left to SymPy, and must not contain another.
    """
    if not is_op(term, "sum", "product"):
        return term.with_args(*map(_expand_sums, term.args))
    body, index, *limits = term.args
    assert isinstance(index, Symbol)
    low, high = (to_sympy(_expand_sums(limit)) for limit in limits)
    if low.is_Integer and high.is_Integer and 0 <= high - low < MAX_EXPANDED_TERMS:
        terms = (_expand_sums(body.substitute({index: value})) for value in range(int(low), int(high) + 1))
        return Op("add" if is_op(term, "sum") else "mul", tuple(terms))
    if not ((high - low).is_Integer and high < low) and any(is_op(node, "sum", "product") for node in body.walk()):
        raise InputError(f"the outer of two nested sums or products may have at most {MAX_EXPANDED_TERMS} terms")
    return term


def _is_cheap_to_evaluate(term: Term, power_depth: int = 0) -> bool:
    """Return whether `term` can be converted to SymPy without a timeout.

    `power_depth` is the weighted count of the powers and exponentials that enclose `term`.
    """
    if is_op(term, "sum", "product", "integral", "derivative", "factorial", "binomial"):
        return False
    if isinstance(term, Number):
        return max(term.value.numerator, term.value.denominator) < 10**20
    if is_op(term, "pow") and isinstance(term.args[1], Number) and term.args[1].value <= 50:
        power_depth += 1
    elif is_op(term, "pow", "exp", "sinh", "cosh"):
        power_depth += 2 if Symbol("x") in term.free_symbols else 3
    return (
        power_depth <= 4
        and all(_is_cheap_to_evaluate(arg, power_depth) for arg in term.args)
        and not _may_exceed_exponent_limit(term)
    )


def _may_exceed_exponent_limit(term: Term) -> bool:
    """Return whether `term` is a constant power, exp, sinh or cosh whose last argument is not a literal <= 50."""
    is_power = is_op(term, "pow", "exp", "sinh", "cosh") and not term.free_symbols
    return is_power and not (isinstance(term.args[-1], Number) and term.args[-1].value <= 50)


def compute_degree_bound(expr: sp.Expr) -> float:
    """Return an upper bound on the degree of `expr` in x, without expanding, or infinity for a non-polynomial."""
    if not expr.has(X):
        return 0
    if expr.is_Add or expr.is_Mul:
        return (max if expr.is_Add else sum)(map(compute_degree_bound, expr.args))
    if expr.is_Pow and expr.exp.is_Integer and 0 < expr.exp <= MAX_DEGREE:
        return compute_degree_bound(expr.base) * int(expr.exp)
    return 1 if expr == X else float("inf")
