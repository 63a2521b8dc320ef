"""A learning problem and its parser: a target, a model that is linear in its parameters, and the data."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from fractions import Fraction

import sympy as sp

from learnbound_derivations.errors import InputError
from learnbound_derivations.expressions.domains import NONNEGATIVE, Domain
from learnbound_derivations.parser.names import is_letter
from learnbound_numeric.bias_variance.distributions import Distribution, parse_distribution
from learnbound_numeric.bias_variance.evaluation import X
from learnbound_numeric.bias_variance.expressions import compute_degree_bound, parse_expression_in_x
from learnbound_numeric.inputs.lazy import lazy_property
from learnbound_numeric.inputs.values import parse_scalar_argument

TRAINING_SIZE_DOMAIN = Domain(1, 10**18, whole=True)
MAX_PARAMETERS = 31
MAX_MAGNITUDE = 10**50  # Of the noise and the ridge, and of their inverses


@dataclass(frozen=True)
class Problem:
    """A fit of `model` to n points (x, target(x) + noise) by least squares, with an L2 penalty of weight `ridge`."""

    target: sp.Expr
    model: sp.Expr
    parameters: tuple[sp.Symbol, ...]
    n: int
    inputs: Distribution
    noise: sp.Rational  # A standard deviation
    ridge: sp.Rational

    @property
    def p(self) -> int:
        """The number of parameters."""
        return len(self.parameters)

    @lazy_property
    def basis(self) -> tuple[sp.Expr, ...]:
        """The function of x that each parameter multiplies."""
        return tuple(self.model.diff(parameter) for parameter in self.parameters)

    @lazy_property
    def offset(self) -> sp.Expr:
        """The part of the model that has no parameter."""
        return self.model.xreplace(dict.fromkeys(self.parameters, sp.S.Zero))

    @lazy_property
    def columns(self) -> tuple[sp.Expr, ...]:
        """The basis functions, followed by the function that they fit: the target minus the offset."""
        return (*self.basis, self.target - self.offset)

    @property
    def is_polynomial(self) -> bool:
        """Whether the basis, if it is independent, spans all polynomials up to some degree."""
        return all(compute_degree_bound(function) < self.p for function in self.basis)

    @property
    def is_constant(self) -> bool:
        """Whether no basis function depends on x."""
        return not any(function.has(X) for function in self.basis)


def parse_problem(target: object, model: object, n: object, x: object, noise: object, ridge: object) -> Problem:
    """Return the validated problem of fitting `model` to `n` points of `target`, or raise InputError.

    `x` specifies the input distribution, `noise` is a standard deviation, and `ridge` is the penalty coefficient.
    """
    hypothesis = _parse_model(model)
    parameters = tuple(sorted(hypothesis.free_symbols - {X}, key=lambda symbol: (len(symbol.name), symbol.name)))
    training_size, magnitudes = (
        int(parse_scalar_argument("n", n, TRAINING_SIZE_DOMAIN)),
        (parse_magnitude("noise", noise), parse_magnitude("ridge", ridge)),
    )
    problem = Problem(parse_target(target), hypothesis, parameters, training_size, parse_distribution(x), *magnitudes)
    if not 1 <= problem.p <= MAX_PARAMETERS:
        raise InputError(f"the model has {problem.p} parameters; it needs from 1 to {MAX_PARAMETERS}, as a*x + b has")
    for parameter, function in zip(parameters, problem.basis, strict=True):
        if function.free_symbols - {X} or not _is_absent_from_conditions(parameter, hypothesis):
            raise InputError(f"the model {hypothesis} is not linear in its parameter {parameter}; its input is x")
    if problem.is_constant and not is_letter(parameters[0].name.rstrip("0123456789")):
        raise InputError(f"the model {hypothesis} is a word, not a formula; write one such as b, a*x + b or poly:2")
    if problem.n < problem.p and not problem.ridge:
        raise InputError(
            f"n = {problem.n} is fewer points than the model's {problem.p} parameters, so the fit is not unique; "
            "raise n or add a ridge penalty"
        )
    return problem


def parse_target(formula: object) -> sp.Expr:
    """Return `formula` as an expression in x, or raise InputError if it has another free symbol."""
    target = parse_expression_in_x("target", formula)
    if other_names := sorted(symbol.name for symbol in target.free_symbols - {X}):
        raise InputError(f"the target must be a function of x alone, but it contains {', '.join(other_names)}")
    return target


def parse_magnitude(name: str, value: object) -> sp.Rational:
    """Return `value`, the noise or ridge parameter called `name`, as a non-negative rational within MAX_MAGNITUDE."""
    magnitude = parse_scalar_argument(name, value, NONNEGATIVE)
    if magnitude and not Fraction(1, MAX_MAGNITUDE) <= magnitude <= MAX_MAGNITUDE:
        raise InputError(f"{name} is past the limit: it must be 0, or from {1 / MAX_MAGNITUDE:g} to {MAX_MAGNITUDE:g}")
    return sp.Rational(magnitude.numerator, magnitude.denominator)


def _parse_model(model: object) -> sp.Expr:
    """Return `model` (a formula, "poly:K" or a list of basis functions) as an expression in x and its parameters."""
    if isinstance(model, str) and (match := re.fullmatch(r"\s*poly\s*:(.*)", model, re.IGNORECASE)):
        max_degree = int(parse_scalar_argument("the degree", match[1], Domain(0, MAX_PARAMETERS - 1, whole=True)))
        return _build_linear_combination([X**k for k in range(max_degree + 1)])
    if isinstance(model, Sequence) and not isinstance(model, str | bytes):
        functions = [parse_expression_in_x("model", function) for function in model[: MAX_PARAMETERS + 1]]
        if any(function.free_symbols - {X} for function in functions):
            raise InputError("a model given as a list must contain functions of x alone, as in ['1', 'x', 'sin(x)']")
        return _build_linear_combination(functions)
    return parse_expression_in_x("model", model)


def _build_linear_combination(functions: Sequence[sp.Expr]) -> sp.Expr:
    """Return the sum of `functions`, each multiplied by a new parameter w0, w1, and so on."""
    return sp.Add(*(sp.Symbol(f"w{k}", real=True) * function for k, function in enumerate(functions)))


def _is_absent_from_conditions(parameter: sp.Symbol, model: sp.Expr) -> bool:
    """Return whether no condition in `model` contains `parameter`.

    In 1[x > c], c has the derivative 0 although the model is not linear in c.
    """
    return not any(relation.has(parameter) for relation in model.atoms(sp.core.relational.Relational))
