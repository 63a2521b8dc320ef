"""A rule-based solver for an equation or inequality in one unknown, with steps in textbook form.

The rules only propose steps; the kernel proves each one an equivalence. SymPy's `solve` is unsuitable:
it lists the negative root first, and for N in the VC bound it misses the one root that matters.
"""

from dataclasses import dataclass

import sympy as sp

from learnbound_derivations.errors import InputError
from learnbound_derivations.expressions.notation import exp, lambert, ln, op, sqrt
from learnbound_derivations.expressions.sympy_conversion import from_sympy, to_sympy
from learnbound_derivations.expressions.terms import Number, Symbol, Term, as_term, get_kind, is_op
from learnbound_derivations.kernel import Theorem, is_evident
from learnbound_derivations.proofs.chain import StepError
from learnbound_derivations.proofs.derivation import Derivation
from learnbound_derivations.proofs.products import (
    Product,
    build_product,
    build_quotient,
    build_sum,
    expand_logarithm,
    negate_term,
)
from learnbound_derivations.proofs.root_selection import LEMMA_SYMBOLS, derive_last_crossing, derive_positive_root

REVERSED_RELATIONS = {"eq": "eq", "le": "ge", "ge": "le", "lt": "gt", "gt": "lt"}
ARITHMETIC_KINDS = ("add", "neg", "mul", "div", "group")
MAX_STEPS = 24


class NoClosedFormError(InputError):
    """No rule isolates the unknown."""


@dataclass(frozen=True)
class Solution:
    """A solved relation: under the side conditions, it is equivalent to `unknown = formula` (or >=, or <=)."""

    derivation: Derivation
    formula: Term
    side_conditions: tuple[Term, ...]


def solve_for_unknown(start: Derivation, unknown: Symbol) -> Solution:
    """Return the solution for `unknown` of the equation or inequality that the derivation `start` ends in.

    Raise `NoClosedFormError` if no rule isolates `unknown`, or if the kernel does not prove a step.
    """
    try:
        solved = EquationSolver(start, unknown).isolate_unknown()
    except StepError as error:
        raise NoClosedFormError(f"no closed form for {unknown} could be proved: {error}") from error
    final_relation, *side_conditions = map(solved.context.unfold_definitions, (solved.end, *solved.context.assumptions))
    return Solution(solved, next(side for side in final_relation.args if side != unknown), tuple(side_conditions))


class EquationSolver:
    """The state of solving for `x`: the `derivation` so far, and its last relation with `x` on the left."""

    def __init__(self, derivation: Derivation, x: Symbol) -> None:
        self.derivation, self.x = derivation, x
        self.left, self.right = derivation.end.args
        self.relation = get_kind(derivation.end)

    def isolate_unknown(self) -> Derivation:
        """Apply rules until `x` is alone on one side, and return the extended derivation."""
        for _ in range(MAX_STEPS):
            if self.contains_unknown(self.right) and (
                not self.contains_unknown(self.left) or is_op(self.right, "sqrt")
            ):
                self.left, self.relation, self.right = self.right, REVERSED_RELATIONS[self.relation], self.left
            if self.left == self.x and not self.contains_unknown(self.right):
                return self.derivation
            if is_op(self.left, "sqrt"):
                self.square_both_sides()
            elif self.contains_unknown(self.right) or not self.invert_outer_operation():
                self.solve_polynomial()
        raise self.build_no_rule_error()

    def contains_unknown(self, term: Term) -> bool:
        """Return whether the unknown `x` is free in `term`."""
        return self.x in term.free_symbols

    def build_no_rule_error(self) -> NoClosedFormError:
        """Return the error that reports that no rule applies to the current relation."""
        return NoClosedFormError(f"no closed form for {self.x}: no rule isolates it in {self.derivation.end}")

    def add_step(self, left: Term, right: Term, *by: str | Term | Theorem, reverse: bool = False) -> None:
        """Append the equivalent relation of `left` and `right`, justified by `by`; `reverse` flips its direction."""
        relation = REVERSED_RELATIONS[self.relation] if reverse else self.relation
        self.derivation = self.derivation.iff(op(relation, left, right), by)
        self.left, self.relation, self.right = left, relation, right

    def require_condition(self, statement: Term) -> None:
        """Add `statement` as a side condition, unless it is evident from the context."""
        if not is_evident(statement, self.derivation.context):
            self.derivation = self.derivation.assume(statement)

    def assume_sign(self, factor: Term) -> bool:
        """Return whether `factor` has a leading minus sign, and require the rest of `factor` to be positive."""
        is_negative = is_op(factor, "neg")
        self.require_condition((factor.args[0] if is_negative else factor) > 0)
        return is_negative

    # Rules for an unknown that occurs once

    def invert_outer_operation(self) -> bool:
        """Invert the outermost operation of the left side if just one argument contains `x`; return whether it did."""
        left, right = self.left, self.right
        if is_op(left, "neg", "mul", "div", "group"):
            return self.remove_constant_factors()
        variable_args = [arg for arg in left.args if self.contains_unknown(arg)]
        match get_kind(left) if len(variable_args) == 1 else "":
            case "add":
                negated_constants = (negate_term(arg) for arg in left.args if not self.contains_unknown(arg))
                self.add_step(variable_args[0], build_sum(right, *negated_constants), "isolate the term in", self.x)
            case "exp":
                self.require_condition(right > 0)
                self.add_step(variable_args[0], ln(right), "take logarithms")
            case "ln":
                self.add_step(variable_args[0], exp(right), "exponentiate")
            case "pow" if left.args[1] == as_term(2):
                self.take_square_root(variable_args[0])
            case "pow" if variable_args[0] == left.args[1]:
                self.require_condition(right > 0)
                self.add_step(expand_logarithm(left, self.x), ln(right), "take logarithms")
            case "pow":
                self.require_condition(right > 0)
                root = right ** build_quotient(as_term(1), left.args[1])
                self.add_step(variable_args[0], root, "take the positive root", reverse=self.assume_sign(left.args[1]))
            case _:
                return False
        return True

    def remove_constant_factors(self) -> bool:
        """Isolate the left side's only factor that contains `x`; return False if there is no single such factor."""
        variable_part, constant_part = Product.from_term(self.left).split_factors(self.x)
        if (
            len(variable_part.numerator_factors) + len(variable_part.denominator_factors) != 1
            or constant_part.coefficient == 0
        ):
            return False
        reverse = self.assume_sign(constant_part.build_term())
        if variable_part.numerator_factors:
            right = Product.from_term(self.right) / constant_part
            inverse = (Product() / constant_part).build_term()
            is_fraction = constant_part.denominator_factors or constant_part.coefficient.denominator > 1
            by = ("multiply by", inverse) if is_fraction else ("divide by", constant_part.build_term())
            self.add_step(variable_part.numerator_factors[0], right.build_term(), *by, reverse=reverse)
        else:
            self.assume_sign(self.right)
            self.add_step(
                variable_part.denominator_factors[0],
                build_quotient(constant_part.build_term(), self.right),
                "take reciprocals",
                reverse=not reverse,
            )
        return True

    def square_both_sides(self) -> None:
        """Remove the square root on the left side by squaring, and require the right side to be positive."""
        self.require_condition(self.right > 0)  # Squaring would otherwise add the solutions of the opposite sign.
        self.add_step(self.left.args[0], self.right**2, "square; both sides are positive")

    def take_square_root(self, base: Term) -> None:
        """Rewrite the relation between `base^2` and the right side as one between `base` and the nonnegative root."""
        self.require_condition(self.right >= 0)
        self.add_step(base, sqrt(self.right), "the other root would make", self.x, "negative")

    # Rules for an unknown that occurs more than once

    def solve_polynomial(self) -> None:
        """Rewrite the relation as a polynomial in x and ln(cx), and apply the rule for that polynomial's shape."""
        variable_part, _ = Product.from_term(self.left).split_factors(self.x)
        if any(is_op(factor, "exp") for factor in variable_part.numerator_factors):
            self.require_condition(self.right > 0)
            self.add_step(
                expand_logarithm(build_quotient(self.left, self.right), self.x),
                as_term(0),
                "divide and take logarithms",
            )
        polynomial = CollectedPolynomial(build_sum(self.left, negate_term(self.right)), self.x)
        if polynomial.shape is None:
            raise self.build_no_rule_error()
        reverse = polynomial.is_negated != (self.relation != "eq" and self.assume_sign(polynomial.denominator))
        a, b, c = polynomial.coefficients
        if polynomial.shape == "linear":
            self.add_step(build_product(b, self.x), negate_term(c), "collect", self.x, reverse=reverse)
        elif polynomial.shape == "square":
            self.add_step(build_product(a, self.x**2), negate_term(c), "collect", self.x**2, reverse=reverse)
        elif polynomial.shape == "quadratic":
            self.add_step(
                build_sum(build_product(a, self.x**2), build_product(b, self.x)),
                negate_term(c),
                "collect powers of",
                self.x,
                reverse=reverse,
            )
            self.solve_quadratic(a, build_quotient(negate_term(b), as_term(2)))
        else:
            self.require_condition(a > 0)
            self.solve_logarithmic(
                build_quotient(negate_term(b), a), polynomial.logarithm, build_quotient(negate_term(c), a), reverse
            )

    def solve_quadratic(self, a: Term, b: Term) -> None:
        """Append the step from `a x^2 - 2b x = c` to its one positive root, requiring `a` > 0 and c > 0."""
        c = self.right
        self.require_condition(a > 0)
        self.require_condition(c > 0)
        square = as_term(b.value**2) if isinstance(b, Number) else b**2
        lemma = derive_positive_root(self.relation).at(dict(zip(LEMMA_SYMBOLS, (self.x, a, b, c), strict=True)))
        self.add_step(
            self.x, build_sum(b, sqrt(build_sum(square, build_product(a, c)))) / a, "the positive root", lemma
        )

    def solve_logarithmic(self, slope: Term, log_term: Term, offset: Term, reverse: bool) -> None:
        """Append the steps that solve `x >= slope * log_term + offset`, where `log_term` is ln(cx).

        The relation holds from the last crossing on, which is on branch -1 of Lambert's W. `reverse` flips the
        direction of the current relation.
        """
        names = {symbol.name for symbol in self.derivation.start.free_symbols}
        a, b, c = (
            Symbol("A").make_distinct_from(names),
            Symbol("B").make_distinct_from(names),
            build_quotient(log_term.args[0], self.x),
        )
        self.derivation = self.derivation.define(a, slope).define(b, offset)
        self.add_step(self.x, a * log_term + b, "collect", self.x, "and", log_term, reverse=reverse)
        if self.relation not in ("ge", "gt", "eq"):
            raise self.build_no_rule_error()
        for condition in (a > 0, a * ln(build_product(c, a)) + b >= a, self.x >= a):
            self.require_condition(condition)
        lemma = derive_last_crossing(self.relation).at(dict(zip(LEMMA_SYMBOLS, (self.x, a, b, c), strict=True)))
        self.add_step(self.x, -a * lambert(-exp(-b / a) / build_product(c, a)), "the last crossing", lemma)
        z = build_quotient(exp(build_quotient(negate_term(offset), slope)), build_product(c, slope))
        self.add_step(self.x, -build_product(slope, lambert(-z)), "write out", a, "and", b)


class CollectedPolynomial:
    """A term as a x^2 + b x + c or as a x + b ln(kx) + c, over a denominator, with its first coefficient positive.

    `shape` is a value of `SHAPES_BY_MONOMIALS`, or None if the term has neither form.
    """

    def __init__(self, term: Term, x: Symbol) -> None:
        self.x, self.symbols, self.placeholders = x, term.free_symbols, dict[Term, Symbol]()
        numerator, denominator = sp.fraction(sp.together(to_sympy(self.mask_subterms(term))))
        variable_subterms = [part for part in self.placeholders if x in part.free_symbols]
        self.logarithm = variable_subterms[0] if variable_subterms else ln(x)
        is_logarithm = False
        if is_op(self.logarithm, "ln"):
            variable_part, _ = Product.from_term(self.logarithm.args[0]).split_factors(x)
            is_logarithm = variable_part.numerator_factors == (x,)
        polynomial = sp.Poly(numerator, to_sympy(x), to_sympy(self.get_placeholder(self.logarithm)))
        monomials = set(polynomial.monoms()) - {(0, 0)}
        self.shape = (
            SHAPES_BY_MONOMIALS.get(frozenset(monomials)) if len(variable_subterms) <= 1 and is_logarithm else None
        )
        order = [(1, 0), (0, 1), (0, 0)] if self.shape == "logarithmic" else [(2, 0), (1, 0), (0, 0)]
        self.is_negated = polynomial.LC().could_extract_minus_sign()
        sign = -1 if self.is_negated else 1
        self.coefficients = [self.unmask_expression(sign * polynomial.coeff_monomial(powers)) for powers in order]
        self.denominator = self.unmask_expression(denominator)

    def mask_subterms(self, term: Term) -> Term:
        """Return `term` with a placeholder symbol for each subterm that SymPy would rearrange, to preserve its form."""
        if (
            is_op(term, "ln")
            and self.x in term.free_symbols
            and (expanded := expand_logarithm(term.args[0], self.x)) != term
        ):
            return self.mask_subterms(expanded)
        is_power = is_op(term, "pow") and isinstance(term.args[1], Number) and term.args[1].value.denominator == 1
        if is_op(term, *ARITHMETIC_KINDS) or is_power or isinstance(term, Number | Symbol):
            return term.with_args(*map(self.mask_subterms, term.args))
        return self.get_placeholder(term)

    def get_placeholder(self, term: Term) -> Symbol:
        """Return the placeholder symbol for `term`, which is created on first use."""
        return self.placeholders.setdefault(term, Symbol(f"~{len(self.placeholders)}"))

    def unmask_expression(self, expr: sp.Expr) -> Term:
        """Return the SymPy expression `expr` as a term, with each placeholder replaced by its subterm."""
        term = from_sympy(expr, *self.symbols)
        return term.substitute({symbol: part for part, symbol in self.placeholders.items()})


SHAPES_BY_MONOMIALS = {
    frozenset([(1, 0)]): "linear",
    frozenset([(2, 0)]): "square",
    frozenset([(2, 0), (1, 0)]): "quadratic",
    frozenset([(1, 0), (0, 1)]): "logarithmic",
}
