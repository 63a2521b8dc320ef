"""Constructors for every kind of term that Python has no operator for."""

from collections.abc import Callable, Sequence

from learnbound_derivations.expressions.domains import Domain
from learnbound_derivations.expressions.terms import Op, Operand, Symbol, Term, as_term


def op(kind: str, *args: Operand, style: str = "") -> Term:
    """Return the operation `kind` on `args`, with numbers converted to terms. `style` affects printing only."""
    return Op(kind, tuple(map(as_term, args)), style)


def _make_constructor(kind: str) -> Callable[..., Term]:
    """Return a function that builds an operation of this `kind` from its arguments."""
    return lambda *args: op(kind, *args)


pi, e, infinity = Op("pi"), Op("e"), Op("infinity")

sqrt, exp, ln = map(_make_constructor, ("sqrt", "exp", "ln"))
sin, cos, tan, arctan, sinh, cosh, tanh = map(
    _make_constructor, ("sin", "cos", "tan", "arctan", "sinh", "cosh", "tanh")
)
floor, ceiling, sign, factorial = map(_make_constructor, ("floor", "ceiling", "sign", "factorial"))
minimum, maximum = map(_make_constructor, ("min", "max"))
log = _make_constructor("log")  # log(x, base)
binomial = _make_constructor("binomial")  # n(n-1)...(n-k+1)/k! for integer k >= 0, and 0 for k < 0
lambert = _make_constructor("lambert")  # Branch -1 of Lambert's W: the w <= -1 with w e^w = z, for -1/e <= z < 0
indicator = _make_constructor("indicator")
cases = _make_constructor("cases")  # cases(value, condition, value, condition, ..., value otherwise)
group = _make_constructor("group")  # Parentheses that are always printed
label = _make_constructor("label")  # label(term, name): the term over a brace; the name asserts nothing

eq, ne = map(_make_constructor, ("eq", "ne"))
all_of, any_of, negation, implies, iff = map(_make_constructor, ("and", "or", "not", "implies", "iff"))
whole = _make_constructor("whole")  # The statement that a value is an integer
finite = _make_constructor("finite")  # The statement that an expectation or integral exists


def quotient(top: Sequence[Term], bottom: Sequence[Term] = ()) -> Term:
    """Return the product of the factors in `top`, divided by the product of those in `bottom` if there are any."""
    numerator = op("mul", *top) if len(top) > 1 else top[0] if top else as_term(1)
    return numerator / quotient(bottom) if bottom else numerator


def summation(body: Operand, index: Symbol, low: Operand, high: Operand) -> Term:
    """Return the sum of `body` over the integers `index` from `low` to `high`; it is 0 where high < low."""
    return op("sum", body, index, low, high)


def product(body: Operand, index: Symbol, low: Operand, high: Operand) -> Term:
    """Return the product of `body` over the integers `index` from `low` to `high`; it is 1 where high < low."""
    return op("product", body, index, low, high)


def integral(body: Operand, variable: Symbol, low: Operand, high: Operand) -> Term:
    """Return the integral of `body` over `variable` from `low` to `high`."""
    return op("integral", body, variable, low, high)


def derivative(body: Operand, variable: Symbol, at: Operand | None = None) -> Term:
    """Return the partial derivative of `body` in `variable`, at the point `at` if given. Other symbols are constant."""
    return op("derivative", body, variable, variable if at is None else at)


def forall(statement: Term, variable: Symbol, *limits: Operand) -> Term:
    """Return the claim that `statement` holds for every `variable` in its domain, between two `limits` if given."""
    return op("forall", statement, variable, *limits)


def expectation(body: Operand, *over: Symbol, bare: bool = False) -> Term:
    """Return the mean of `body` over the joint distribution of `over`, which no other symbol affects.

    `bare` omits the subscript in print.
    """
    return op("expectation", body, *over, style="bare" if bare else "")


def variance(body: Operand, *over: Symbol, bare: bool = False) -> Term:
    """Return the variance of `body` over the random variables `over`. `bare` omits the subscript in print."""
    return op("variance", body, *over, style="bare" if bare else "")


def probability(event: Term, *over: Symbol, bare: bool = False) -> Term:
    """Return the probability of `event` over the random variables `over`. `bare` omits the subscript in print."""
    return op("probability", event, *over, style="bare" if bare else "")


def membership(value: Term, domain: Domain) -> list[Term]:
    """Return the statements that together say that `value` is in `domain`."""
    bounds = (("gt", "ge", domain.low), ("lt", "le", domain.high))
    inequalities = [
        op(strict if domain.strict else weak, value, end) for strict, weak, end in bounds if end is not None
    ]
    return [whole(value), *inequalities] if domain.whole else inequalities
