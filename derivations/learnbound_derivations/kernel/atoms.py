"""The real functions that normal forms are polynomials in. Each normalizes itself on construction.

They replace SymPy's own, which are complex-valued and decide signs by floating-point evaluation.
Each is total: outside its domain it has some value, about which nothing is known.

Neither they nor the variables declare any SymPy assumption, so SymPy's automatic evaluation does only what is valid
for all complex numbers. Every rewrite that needs a sign gets it from `signs`.
"""

import operator
from collections.abc import Mapping
from itertools import count
from typing import Any

import sympy as sp
from flint import arb

from learnbound_derivations import intervals
from learnbound_derivations.expressions import sympy_conversion
from learnbound_derivations.expressions.domains import Domain
from learnbound_derivations.expressions.errors import UnsupportedError
from learnbound_derivations.expressions.terms import Function, Symbol
from learnbound_derivations.kernel.constants import compute_constant_sign, enclose_constant
from learnbound_derivations.kernel.polynomials import expand_polynomial, factor_magnitude
from learnbound_derivations.kernel.signs import (
    NONNEGATIVE_LINE,
    POSITIVE_LINE,
    UNIT_INTERVAL,
    HasRange,
    Interval,
    is_integer,
    is_natural,
    is_nonnegative,
    is_nonzero,
    is_positive,
)

MAX_UNROLLED, MAX_FACTORS = 2000, 250  # The terms of a sum, and the factors of a product, that are unrolled
TRUE, FALSE = sp.S.One, sp.S.Zero
_fresh_counter = count()
# The order of atoms in printed sums and products, by class name
PRINT_ORDER = (
    "And", "Applied", "Arctan", "Integral", "Binomial", "IfThenElse", "Cos", "ImproperIntegral", "InfiniteSeries",
    "Equal", "Exp", "Floor", "InverseFactorial", "Lambert", "Less", "Log", "Abs", "Expectation", "Not", "Power",
    "Product", "Series", "Sin",
)  # fmt: skip


class Variable(HasRange, sp.Symbol):
    """A symbol or a function's name, with its domain. `tag` distinguishes bound copies from the free one."""

    def __new__(cls, source: Symbol | Function, tag: str = "") -> "Variable":
        kind = f"symbol {source.copy}" if isinstance(source, Symbol) else "function"
        name = f"{source.name}|{kind}|{source.domain}|{tag}"
        variable: Variable = sp.Symbol.__xnew__(cls, name)
        variable.source = source
        return variable

    def __getnewargs_ex__(self) -> tuple[tuple[Any, ...], dict[str, Any]]:
        return (self.source, self.name.rpartition("|")[2]), {}

    def get_range(self) -> Interval:
        return Interval.from_domain(self.source.domain)

    def has_integer_values(self) -> bool:
        return bool(self.source.domain.whole)


def make_fresh_variable(symbol: Symbol, domain: Domain | None = None) -> Variable:
    """Return a new variable named like `symbol`, which occurs in no hypothesis. `domain` overrides its domain."""
    return Variable(Symbol(symbol.name, domain or symbol.domain, symbol.latex), f"fresh {next(_fresh_counter)}")


class Atom(HasRange, sp.Function):
    """A real function that normal forms treat as an indeterminate."""

    is_commutative = True
    is_number = False  # Prevents floating-point evaluation by SymPy.
    kind = ""  # The `Op.kind` of the equivalent term

    @classmethod
    def class_key(cls) -> tuple[int, int, str]:
        """Return SymPy's sort key, with the index in PRINT_ORDER instead of the class name."""
        category, rank, name = super().class_key()
        return category, rank, f"{PRINT_ORDER.index(name):02}"

    def _sympystr(self, printer: Any) -> str:
        """Return the atom as a plain call. By its class name, SymPy would print `Integral` as its own class."""
        return f"{type(self).__name__}({printer.stringify(self.args, ', ')})"

    def fdiff(self, argindex: int = 1) -> sp.Expr:
        raise UnsupportedError(f"the derivative of {self.kind} is not supported")


class Applied(Atom):
    """Applied(name, *arguments): the value of an arbitrary function."""

    def get_range(self) -> Interval:
        return Interval.from_domain(get_domain(self))

    def has_integer_values(self) -> bool:
        return get_domain(self).whole

    def fdiff(self, argindex: int = 1) -> sp.Expr:
        name = self.args[0].source.name + ("'" if len(self.args) == 2 else f"'{argindex - 1}")
        return Applied(Variable(Function(name), f"slope of {self.args[0].name!a}".replace("|", "/")), *self.args[1:])


def get_domain(value: Variable | Applied) -> Domain:
    """Return the declared domain of the variable, or of the function's values."""
    domain: Domain = (value.args[0] if isinstance(value, Applied) else value).source.domain
    return domain


class Abs(Atom):
    kind = "abs"
    enclose = staticmethod(abs)

    @classmethod
    def eval(cls, x: sp.Expr) -> sp.Expr | None:
        for signed in (x, -x):
            if is_nonnegative(signed) or compute_constant_sign(signed) == 1:
                return signed
        if factor_magnitude(x) != ((x, 1),):
            return sp.Mul(*(raise_to_power(cls(base), exponent) for base, exponent in factor_magnitude(x)))
        return None

    def get_range(self) -> Interval:
        return NONNEGATIVE_LINE

    def has_integer_values(self) -> bool:
        return is_integer(self.args[0])

    def _eval_power(self, exponent: sp.Expr) -> sp.Expr | None:
        return self.args[0] ** exponent if is_integer(exponent / 2) else None

    def fdiff(self, argindex: int = 1) -> sp.Expr:
        return self / self.args[0]


class Log(Atom):
    """ln|x|. Unlike ln x, it splits over any product that is not zero, whatever the signs of the factors."""

    kind = "ln"
    enclose = staticmethod(lambda x: abs(x).log())

    @classmethod
    def eval(cls, x: sp.Expr) -> sp.Expr | None:
        if x == 0:
            raise UnsupportedError("the logarithm of zero is undefined")
        if factor_magnitude(x) != ((x, 1),):
            return sp.Add(*(exponent * cls(base) for base, exponent in factor_magnitude(x)))
        if isinstance(x, Abs):
            return cls(x.args[0])
        if isinstance(x, Lambert):
            return cls(x.args[0]) - x
        return x.args[0] if isinstance(x, Exp) else None

    def fdiff(self, argindex: int = 1) -> sp.Expr:
        return 1 / self.args[0]


class Exp(Atom):
    kind = "exp"
    enclose = staticmethod(arb.exp)

    @classmethod
    def eval(cls, x: sp.Expr) -> sp.Expr | None:
        if isinstance(x, Log):
            return Abs(x.args[0])
        summands = [summand.as_coeff_Mul() for summand in sp.Add.make_args(expand_polynomial(x))]
        if summands != [(1, x)]:
            return sp.Mul(*(raise_to_power(cls(rest), coefficient) for coefficient, rest in summands))
        return None

    def get_range(self) -> Interval:
        return POSITIVE_LINE

    def fdiff(self, argindex: int = 1) -> sp.Expr:
        return self


class Power(Atom):
    """A power with a symbolic exponent, of a base that may not be positive. 0^0 is 1."""

    kind = "pow"

    @classmethod
    def eval(cls, base: sp.Expr, exponent: sp.Expr) -> sp.Expr | None:
        if exponent.is_Integer:
            return sympy_conversion.build_power(base, exponent)
        if is_positive(base):
            return Exp(exponent * Log(base))
        if not is_integer(exponent):
            return None
        if base == -1 and (is_integer(exponent / 2) or is_integer((exponent + 1) / 2)):
            return sp.Integer(1 if is_integer(exponent / 2) else -1)
        if base.is_Mul and is_nonnegative(exponent):
            return sp.Mul(*(cls(factor, exponent) for factor in base.args))
        if base.is_Pow and base.exp.is_Integer and base.exp > 0:
            return cls(base.base, base.exp * exponent)
        if exponent.is_Add and all(map(is_natural, exponent.args)):
            return sp.Mul(*(cls(base, part) for part in exponent.args))
        coefficient, factor_exponent = exponent.as_coeff_Mul()
        if coefficient.is_Integer and coefficient > 1 and is_integer(factor_exponent):
            return cls(base, factor_exponent) ** coefficient
        offset, rest = exponent.as_coeff_Add()
        if offset.is_Integer and offset != 0 and (is_nonzero(base) or (offset > 0 and is_nonnegative(rest))):
            return sympy_conversion.build_power(base, offset) * cls(base, rest)
        return base * cls(base, exponent - 1) if not is_nonzero(base) and is_positive(exponent) else None

    def fdiff(self, argindex: int = 1) -> sp.Expr:
        base, exponent = self.args
        return exponent * Power(base, exponent - 1) if argindex == 1 else super().fdiff(argindex)


class Binomial(Atom):
    kind = "binomial"

    @classmethod
    def eval(cls, n: sp.Expr, k: sp.Expr) -> sp.Expr | None:
        if n.is_Rational and k.is_Integer:
            return sympy_conversion.build_binomial(n, k)
        if is_natural(n) and (n - k).is_Integer:
            k = n - k
        if k.is_Integer and k <= MAX_FACTORS:
            return sp.Mul(*(n - j for j in range(k))) / sp.factorial(k) if k >= 0 else sp.S.Zero
        return None

    def has_integer_values(self) -> bool:
        return is_integer(self.args[0])


class InverseFactorial(Atom):
    """1/Gamma(x + 1). It is defined everywhere, and so is its recurrence."""

    kind = "factorial"
    enclose = staticmethod(lambda x: (x + 1).rgamma())

    @classmethod
    def eval(cls, x: sp.Expr) -> sp.Expr | None:
        return 1 / sympy_conversion.build_factorial(x) if x.is_Integer else None


class Floor(Atom):
    kind = "floor"

    def has_integer_values(self) -> bool:
        return True

    @classmethod
    def eval(cls, x: sp.Expr) -> sp.Expr | None:
        if is_integer(x) or x.is_Rational:
            return x if is_integer(x) else sp.Integer(x.p // x.q)
        if (ball := enclose_constant(x, bits=1024)) is not None:
            with intervals.use_precision(1024):
                if abs(ball) < 2**1000 and (rounded := ball.floor().unique_fmpz()) is not None:
                    return sp.Integer(int(rounded))
        return None


class Lambert(Atom):
    """Branch -1 of Lambert's W, whose values are at most -1. Outside its domain its value is taken to be 0."""

    kind = "lambert"
    enclose = staticmethod(lambda z: z.lambertw(-1))


class Trigonometric(Atom):
    """A wrapper of `sympy_function` that accepts only its exact values in radicals, and no other simplification."""

    sympy_function: type[sp.Function]

    @classmethod
    def eval(cls, x: sp.Expr) -> sp.Expr | None:
        if x.has(Atom, Variable):
            return None
        value = cls.sympy_function(x)
        is_radical = all(power.exp.is_Rational for power in value.atoms(sp.Pow)) and not value.has(sp.Function)
        return value if is_radical else None


class Sinusoid(Trigonometric):
    """A function f with f(x + k pi) = (-1)^k f(x) for every integer k."""

    @classmethod
    def eval(cls, x: sp.Expr) -> sp.Expr | None:
        multiples = sp.Add.make_args(expand_polynomial(x / sp.pi)) if x.has(sp.pi) else ()
        half_periods = sp.Add(*filter(is_integer, multiples))
        if half_periods == 0:
            return super().eval(x)
        return Power(-1, half_periods) * cls(expand_polynomial(x - half_periods * sp.pi))


class Sin(Sinusoid):
    kind, sympy_function = "sin", sp.sin
    enclose = staticmethod(arb.sin)

    def fdiff(self, argindex: int = 1) -> sp.Expr:
        return Cos(*self.args)


class Cos(Sinusoid):
    kind, sympy_function = "cos", sp.cos
    enclose = staticmethod(arb.cos)

    def fdiff(self, argindex: int = 1) -> sp.Expr:
        return -Sin(*self.args)


class Arctan(Trigonometric):
    kind, sympy_function = "arctan", sp.atan
    enclose = staticmethod(arb.atan)

    def fdiff(self, argindex: int = 1) -> sp.Expr:
        return 1 / (1 + self.args[0] ** 2)


class IfThenElse(Atom):
    """IfThenElse(statement, value if it is true, value otherwise)."""

    kind = "cases"

    @classmethod
    def eval(cls, statement: sp.Expr, value: sp.Expr, otherwise: sp.Expr) -> sp.Expr | None:
        return value if statement == TRUE else otherwise if statement == FALSE else None


class Statement(Atom):
    """A statement is its own indicator: 1 where it is true, and 0 elsewhere."""

    def get_range(self) -> Interval:
        return UNIT_INTERVAL

    def has_integer_values(self) -> bool:
        return True

    def _eval_power(self, exponent: sp.Expr) -> sp.Expr | None:
        return self if is_positive(exponent) else None


class Less(Statement):
    kind = "lt"

    @classmethod
    def eval(cls, left: sp.Expr, right: sp.Expr) -> sp.Expr | None:
        sign = compute_constant_sign(right - left)
        return None if sign is None else sp.Integer(sign > 0)


class Equal(Statement):
    kind = "eq"

    @classmethod
    def eval(cls, left: sp.Expr, right: sp.Expr) -> sp.Expr | None:
        sign = compute_constant_sign(right - left)
        if sign is not None:
            return sp.Integer(sign == 0)
        return cls(right, left) if left.compare(right) > 0 else None


class Not(Statement):
    kind = "not"

    @classmethod
    def eval(cls, statement: sp.Expr) -> sp.Expr | None:
        return 1 - statement if statement.is_Integer else statement.args[0] if isinstance(statement, Not) else None


class And(Statement):
    kind = "and"

    @classmethod
    def eval(cls, *statements: sp.Expr) -> sp.Expr | None:
        if FALSE in statements:
            return FALSE
        if TRUE in statements:
            return cls(*(statement for statement in statements if statement != TRUE))
        return None if len(statements) > 1 else statements[0] if statements else TRUE


def raise_to_power(base: sp.Expr, exponent: sp.Rational) -> sp.Expr:
    """Return `base ** exponent`, with a root distributed over the factors of `base` that are not negative."""
    if not exponent.is_Integer and base.is_Mul:
        nonnegative, others = sp.sift(base.args, is_nonnegative, binary=True)
        roots = (raise_to_power(factor, exponent) for factor in nonnegative)
        return sp.Mul(*roots, sympy_conversion.build_power(sp.Mul(*others), exponent))
    if not exponent.is_Integer and base.is_Pow and is_nonnegative(base.base):
        return raise_to_power(base.base, base.exp * exponent)
    return sympy_conversion.build_power(base, exponent)


def substitute(expr: sp.Basic, values: Mapping[sp.Expr, sp.Expr]) -> sp.Basic:
    """Return `expr` in normal form again, with each outermost part that is a key of `values` replaced."""
    if expr in values:
        return values[expr]
    args = [substitute(arg, values) for arg in expr.args] if values else ()
    if all(map(operator.is_, args, expr.args)):
        return expr
    return raise_to_power(*args) if expr.is_Pow else expr.func(*args)


def find_outer_atoms(expr: sp.Expr) -> list[sp.Expr]:
    """Return the distinct atoms that `expr` is built from by arithmetic and logic alone."""
    if isinstance(expr, Atom) and not isinstance(expr, Statement):
        return [expr]
    return list(dict.fromkeys(atom for arg in expr.args for atom in find_outer_atoms(arg)))
