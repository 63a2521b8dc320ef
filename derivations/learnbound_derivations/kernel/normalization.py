"""Conversion of a term to normal form, with the conditions under which it is defined.

Every rewrite is valid wherever those conditions hold, so each is required before the rewrite that needs it.
"""

from __future__ import annotations

from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import replace

import sympy as sp

from learnbound_derivations.expressions import notation, sympy_conversion
from learnbound_derivations.expressions.domains import INTEGER
from learnbound_derivations.expressions.errors import UnsupportedError
from learnbound_derivations.expressions.notation import ne, op
from learnbound_derivations.expressions.terms import (
    AVERAGES,
    QUANTIFIERS,
    Call,
    Number,
    Op,
    Symbol,
    Term,
    as_term,
    get_bound_symbols,
    get_kind,
    is_op,
)
from learnbound_derivations.kernel import atoms, binders
from learnbound_derivations.kernel.atoms import And, Equal, Exp, Less, Log, Not, Variable
from learnbound_derivations.kernel.hypotheses import Hypotheses, build_range_constraints
from learnbound_derivations.kernel.logic import (
    build_disjunction,
    build_equivalence,
    build_implication,
    build_indicator,
    build_less_equal,
    build_minimum,
)
from learnbound_derivations.kernel.polynomials import expand_polynomial, factor_magnitude
from learnbound_derivations.kernel.relations import generate_equivalent_forms
from learnbound_derivations.kernel.signs import is_integer

ONE = as_term(1)
RELATION_BUILDERS: dict[str, Callable[..., sp.Expr]] = {
    "eq": Equal,
    "ne": lambda a, b: Not(Equal(a, b)),
    "lt": Less,
    "le": build_less_equal,
    "gt": lambda a, b: Less(b, a),
    "ge": lambda a, b: build_less_equal(b, a),
    "whole": lambda x: Equal(atoms.Floor(x), x),
}
CONNECTIVE_BUILDERS: dict[str, Callable[..., sp.Expr]] = {
    "and": And,
    "or": build_disjunction,
    "not": Not,
    "implies": build_implication,
    "iff": build_equivalence,
}
# Operations that are defined for all real arguments.
TOTAL_OPERATIONS: dict[str, Callable[..., sp.Expr]] = {
    "add": sp.Add,
    "mul": sp.Mul,
    "neg": lambda x: -x,
    "group": lambda x: x,
    "pi": lambda: sp.pi,
    "e": lambda: Exp(1),
    "sin": atoms.Sin,
    "cos": atoms.Cos,
    "arctan": atoms.Arctan,
    "sinh": lambda x: (Exp(x) - Exp(-x)) / 2,
    "cosh": lambda x: (Exp(x) + Exp(-x)) / 2,
    "tanh": lambda x: (Exp(2 * x) - 1) / (Exp(2 * x) + 1),
    "floor": lambda x: atoms.Floor(expand_polynomial(x)),
    "ceiling": lambda x: -atoms.Floor(expand_polynomial(-x)),
    "sign": lambda x: Less(0, x) - Less(x, 0),
    "min": build_minimum,
    "max": lambda *xs: -build_minimum(*(-x for x in xs)),
}
BinderRule = Callable[["Normalizer", Term], sp.Expr]  # Returns the normal form of a sum, an integral or the like


class Normalizer:
    """A converter of terms to normal form, with the bound variables, hypotheses and conditions of one scope.

    A normalizer that is built from an `outer` one starts with a copy of its state, but with no conditions.
    """

    def __init__(self, outer: Normalizer | None = None, binder_rules: Mapping[str, BinderRule] | None = None) -> None:
        self.binder_rules: Mapping[str, BinderRule] = outer.binder_rules if outer else binder_rules or {}
        self.hypotheses: Hypotheses = outer.hypotheses.copy_with() if outer else Hypotheses()
        self.variables: dict[Symbol, sp.Expr] = dict(outer.variables) if outer else {}
        # The values that assumed equations give to atoms
        self.substitutions: dict[sp.Expr, sp.Expr] = dict(outer.substitutions) if outer else {}
        self.differentiation_variables: tuple[Variable, ...] = outer.differentiation_variables if outer else ()
        self.quantified_assumptions: list[Term] = list(outer.quantified_assumptions) if outer else []
        # A term is normalized once, so that hypotheses added later do not give it a second normal form.
        self.cache: dict[Term, sp.Expr] = dict(outer.cache) if outer else {}
        self.conditions: list[Term] = []

    def copy(self) -> Normalizer:
        """Return a copy with an empty list of conditions. Changes to it do not affect this normalizer."""
        return Normalizer(self)

    def assume(self, statement: Term) -> None:
        """Add `statement` to the hypotheses. An equation with an atom alone on one side also becomes a substitution."""
        for part in statement.args if is_op(statement, "and") else ():
            self.assume(part)
        if is_op(statement, "forall", "almost surely"):
            self.quantified_assumptions.append(statement)
        if is_op(statement, "eq") and is_op(event := statement.args[0], "probability") and statement.args[1] == ONE:
            self.quantified_assumptions.append(op("almost surely", *event.args))
        if is_op(statement, "and", "finite", *QUANTIFIERS):
            return
        self.hypotheses.statements.append(self.normalize_statement(statement))
        if is_op(statement, "eq"):
            sides = [self.normalize_term(side) for side in statement.args]
            for name, value in (sides, sides[::-1]):
                if isinstance(name, Variable | atoms.Applied | binders.Binder) and not value.has(name):
                    self.substitutions[name], self.cache = value, {}
                    break

    def require_condition(self, condition: Term) -> None:
        """Assume `condition`, and add it to `conditions` unless evident. Raise `UnsupportedError` if it is false."""
        if self.is_assumed(condition):
            return
        if not is_op(condition, "finite", *QUANTIFIERS):
            statement = self.normalize_statement(condition)
            if self.hypotheses.is_evident(statement):
                return
            if self.hypotheses.is_provable(Not(statement)) or self.hypotheses.holds_by_cancellation(Not(statement)):
                raise UnsupportedError(f"the expression is undefined: it requires {condition}, which is false")
            self.hypotheses.statements.append(statement)
        elif not is_finiteness_condition(condition):
            self.quantified_assumptions.append(condition)
        self.conditions.append(condition)

    def is_assumed(self, statement: Term) -> bool:
        """Return whether `statement` is a quantified assumption, or the almost sure form of one."""
        is_weaker = is_op(statement, "almost surely") and op("forall", *statement.args) in self.quantified_assumptions
        return is_weaker or statement in self.quantified_assumptions

    def normalize_statement(self, term: Term) -> sp.Expr:
        """Return the normal form of the quantifier-free statement `term`, and record its domain conditions."""
        kind = get_kind(term)
        if kind in RELATION_BUILDERS:
            for side in term.args:  # A product needs positive factors, which the other side may require.
                if not any(is_op(part, "product") for part in side.walk()):
                    self.normalize_term(side)
            return RELATION_BUILDERS[kind](*map(self.normalize_term, term.args))
        if kind in CONNECTIVE_BUILDERS:
            return CONNECTIVE_BUILDERS[kind](*map(self.normalize_statement, term.args))
        if kind == "group":
            return self.normalize_statement(term.args[0])
        raise UnsupportedError(f"{term} is not a statement that is supported here")

    def normalize_term(self, term: Term) -> sp.Expr:
        """Return the cached normal form of the real-valued `term`. The first call records its domain conditions."""
        if term not in self.cache:
            self.cache[term] = self.compute_normal_form(term)
        return self.cache[term]

    def compute_normal_form(self, term: Term) -> sp.Expr:
        """Return the normal form of `term`, uncached. Raise `UnsupportedError` if it is not a real number."""
        match term:
            case Number(value):
                return sp.Rational(value.numerator, value.denominator)
            case Symbol():
                return self.apply_substitution(self.variables.get(term, Variable(term)))
            case Call(function, args):
                return self.apply_substitution(
                    atoms.Applied(Variable(function), *(expand_polynomial(self.normalize_term(a)) for a in args))
                )
            case Op(kind, args) if kind in TOTAL_OPERATIONS:
                return TOTAL_OPERATIONS[kind](*map(self.normalize_term, args))
            case Op(kind) if kind in self.binder_rules:
                return self.binder_rules[kind](self, term)
            case Op(kind, args) if converter := getattr(self, f"convert_{kind}", None):
                return converter(*args)
        raise UnsupportedError(f"{term} is not a real number")

    def apply_substitution(self, atom: sp.Expr) -> sp.Expr:
        """Return the value that an assumed equation gives `atom`, or `atom` itself."""
        return self.substitutions.get(atom, atom)

    def varies_under_derivative(self, value: sp.Expr) -> bool:
        """Return whether `value` depends on the variable of an enclosing derivative."""
        return bool(value.has(*self.differentiation_variables))

    # Partial operations. `compute_normal_form` calls `convert_<kind>` with the arguments of a term of that kind.

    def convert_div(self, numerator: Term, denominator: Term) -> sp.Expr:
        """Return the normal form of the quotient, and require `denominator != 0`."""
        self.require_condition(ne(denominator, 0))
        return self.normalize_term(numerator) * build_reciprocal(self.normalize_term(denominator))

    def convert_exp(self, exponent: Term) -> sp.Expr:
        """Return the normal form of exp(`exponent`), and record it as a point for the lemmas about ln."""
        self.hypotheses.log_points.append(Exp(self.normalize_term(exponent)))
        return self.hypotheses.log_points[-1]

    def convert_ln(self, argument: Term) -> sp.Expr:
        """Return the normal form of ln(`argument`), and require `argument > 0`."""
        self.require_condition(argument > 0)
        self.hypotheses.log_points.append(self.normalize_term(argument))
        return Log(self.hypotheses.log_points[-1])

    def convert_log(self, argument: Term, base: Term) -> sp.Expr:
        """Return the normal form of ln(`argument`)/ln(`base`)."""
        return self.convert_div(notation.ln(argument), notation.ln(base))

    def convert_tan(self, angle: Term) -> sp.Expr:
        """Return the normal form of sin(`angle`)/cos(`angle`)."""
        return self.convert_div(notation.sin(angle), notation.cos(angle))

    def convert_abs(self, argument: Term) -> sp.Expr:
        """Return the normal form of |`argument`|. Require `argument != 0` if it is being differentiated."""
        if self.varies_under_derivative(self.normalize_term(argument)):
            self.require_condition(ne(argument, 0))
        return self.build_abs_power(self.normalize_term(argument))

    def convert_sqrt(self, argument: Term) -> sp.Expr:
        """Return the normal form of `argument ** (1/2)`."""
        return self.convert_pow(argument, op("div", 1, 2))

    def convert_pow(self, base: Term, exponent: Term) -> sp.Expr:
        """Return the normal form of `base ** exponent`, and require the sign of `base` that makes it defined."""
        if is_op(base, "e"):
            return self.convert_exp(exponent)
        b, k = self.normalize_term(base), expand_polynomial(self.normalize_term(exponent))
        if is_integer(k):
            if not self.hypotheses.is_provable(build_less_equal(0, k)):
                self.require_condition(ne(base, 0) if k.is_Integer else notation.any_of(ne(base, 0), exponent >= 0))
        else:
            is_differentiated = self.varies_under_derivative(b) or self.varies_under_derivative(k)
            may_be_zero = not is_differentiated and self.hypotheses.is_provable(Less(0, k))
            self.require_condition(base >= 0 if may_be_zero else base > 0)
        if k.is_Integer:
            return (
                sympy_conversion.build_power(b, k) if k >= 0 else sympy_conversion.build_power(build_reciprocal(b), -k)
            )
        if k.is_Rational:
            return self.build_abs_power(b, k)
        if not self.hypotheses.is_provable(Less(0, b)):
            return atoms.Power(b, k)
        self.hypotheses.log_points.append(b)
        offset, rest = k.as_coeff_Add()
        return Exp(rest * Log(b)) * (self.build_abs_power(b, offset) if offset else 1)

    def build_abs_power(self, value: sp.Expr, exponent: sp.Rational = sp.S.One) -> sp.Expr:
        """Return |`value`|^`exponent`, with `Abs` only around the factors of unknown sign."""
        powers = []
        for base, power in factor_magnitude(value):
            nonnegative_forms = (
                signed for signed in (base, -base) if self.hypotheses.is_evident(build_less_equal(0, signed))
            )
            powers.append(atoms.raise_to_power(next(nonnegative_forms, atoms.Abs(base)), power * exponent))
        return sp.Mul(*powers)

    def convert_factorial(self, n: Term) -> sp.Expr:
        """Return the normal form of n!, and require `n >= 0`."""
        self.require_condition(n >= 0)
        return 1 / atoms.InverseFactorial(expand_polynomial(self.normalize_term(n)))

    def convert_binomial(self, n: Term, k: Term) -> sp.Expr:
        """Return the normal form of C(n, k), where `k` must be an integer by its domain."""
        return atoms.Binomial(expand_polynomial(self.normalize_term(n)), self.normalize_integer(k))

    def convert_lambert(self, z: Term) -> sp.Expr:
        """Return the normal form of branch -1 of Lambert's W at `z`, and require -1/e <= z < 0."""
        self.require_condition(z < 0)
        self.require_condition(notation.ln(-z) <= -1)
        w = atoms.Lambert(self.normalize_term(z))
        self.hypotheses.statements.append(build_less_equal(w, -1))
        return w

    def convert_indicator(self, event: Term) -> sp.Expr:
        """Return the indicator of `event` as a polynomial in its relations."""
        statement = self.normalize_statement(event)
        if self.varies_under_derivative(statement):
            raise UnsupportedError("the derivative of an indicator is not supported")
        # Of the event's equivalent forms, one without exponentials or bars is the likeliest to match another.
        forms = generate_equivalent_forms(statement, self.hypotheses.is_provable)
        return build_indicator(min(forms, key=lambda form: (form.has(Exp), form.has(atoms.Abs))))

    def convert_cases(self, value: Term, *rest: Term) -> sp.Expr:
        """Return the normal form of `cases(value, *rest)`. A branch's conditions apply only under its test."""
        if not rest:
            return self.normalize_term(value)
        if len(rest) % 2:
            raise UnsupportedError("the cases have no default value")
        branches = {rest[0]: value, notation.negation(rest[0]): notation.cases(*rest[1:])}
        branch_scopes = []
        for test, branch in branches.items():
            statement = self.normalize_statement(test)
            if self.varies_under_derivative(statement):
                raise UnsupportedError("the derivative of a piecewise function is not supported")
            if self.hypotheses.is_provable(statement):
                return self.normalize_term(branch)
            inner = Normalizer(self)
            inner.hypotheses.statements.append(statement)
            branch_scopes.append((inner, test, branch))
        results = [inner.normalize_term(branch) for inner, _, branch in branch_scopes]
        for inner, test, _ in branch_scopes:
            self.conditions += [notation.implies(test, condition) for condition in inner.conditions]
        return atoms.IfThenElse(self.normalize_statement(rest[0]), *results)

    def normalize_integer(self, term: Term) -> sp.Expr:
        """Return the expanded normal form of `term`. Raise `UnsupportedError` unless the domains make it an integer."""
        value = expand_polynomial(self.normalize_term(term))
        if not (
            is_integer(value) or (isinstance(term, Symbol) and is_integer(self.variables.get(term, Variable(term))))
        ):
            raise UnsupportedError(f"{term} is not known to be whole; give it a domain among the symbols")
        return value

    # Entering and leaving a binder

    def enter_binder(self, binder: Term, *variables: Variable) -> Normalizer:
        """Return a normalizer for the body of `binder`, in which `variables` represent its bound symbols."""
        inner = Normalizer(self)
        inner.quantified_assumptions = [
            assumption
            for assumption in self.quantified_assumptions
            if assumption.free_symbols.isdisjoint(get_bound_symbols(binder))
        ]
        inner.cache = {}
        inner.variables.update(zip(get_bound_symbols(binder), variables, strict=True))
        return inner

    def leave_binder(self, inner: Normalizer, binder: Term) -> None:
        """Require the conditions that `inner` collected under `binder`, for every value of its variables.

        Under an average that means almost surely: x > 0 is then a condition on the distribution of x, and says nothing
        of any other number.
        """
        variables = get_bound_symbols(binder)
        limits = binder.args[1 + len(variables) :]
        for condition in inner.conditions:
            for variable in condition.free_symbols.intersection(variables):
                has_other_unknowns = condition.free_symbols != {variable} or any(
                    isinstance(p, Call) for p in condition.walk()
                )
                if not (has_other_unknowns or is_op(binder, *AVERAGES)):  # No free symbol or function can make it true.
                    raise UnsupportedError(f"the expression is undefined: it requires {condition} for all {variable}")
                for point in (*limits, *self.find_inner_points(condition, binder)):
                    Normalizer(self).require_condition(condition.substitute({variable: point}))
                quantified_variable = replace(variable, domain=INTEGER) if is_op(binder, "sum", "product") else variable
                quantifier = "almost surely" if is_op(binder, *AVERAGES) else "forall"
                condition = op(
                    quantifier, condition.substitute({variable: quantified_variable}), quantified_variable, *limits
                )
            self.require_condition(condition)

    def find_inner_points(self, condition: Term, binder: Term) -> list[Term]:
        """Return those of 0 and the integer symbols in `condition` that are known to be indices of a finite sum or
        product `binder`. A condition that fails for some index is likely to fail at one of them."""
        if not is_op(binder, "sum", "product") or is_op(binder.args[3], "infinity"):
            return []
        symbols = sorted(condition.free_symbols.difference(get_bound_symbols(binder)), key=str)
        low, high = map(self.normalize_term, binder.args[2:])
        candidates = [as_term(0), *(symbol for symbol in symbols if symbol.domain.whole)]
        return [
            point
            for point in candidates
            if self.hypotheses.is_provable(And(*build_range_constraints(self.normalize_term(point), low, high)))
        ]

    def restrict_index(self, index: Variable, low: sp.Expr, high: sp.Expr) -> Normalizer:
        """Return a copy that assumes `low <= index <= high`, and the "for all" assumptions instantiated at `index`."""
        inner = Normalizer(self)
        inner.hypotheses.statements += build_range_constraints(index, low, high)
        for assumption in (statement for statement in inner.quantified_assumptions if is_op(statement, "forall")):
            with suppress(UnsupportedError):
                (variable,), candidate = get_bound_symbols(assumption), inner.enter_binder(assumption, index)
                in_domain = map(candidate.normalize_statement, notation.membership(variable, variable.domain))
                if inner.hypotheses.is_provable(
                    And(*in_domain, *build_range_constraints(index, *map(inner.normalize_term, assumption.args[2:])))
                ):
                    candidate.assume(assumption.args[0])
                    if all(is_finiteness_condition(condition) for condition in candidate.conditions):
                        inner.hypotheses, inner.substitutions = candidate.hypotheses, candidate.substitutions
        return inner


def is_finiteness_condition(condition: Term) -> bool:
    """Return whether `condition` is a "finite" statement, possibly under quantifiers."""
    return is_finiteness_condition(condition.args[0]) if is_op(condition, *QUANTIFIERS) else is_op(condition, "finite")


def build_reciprocal(value: sp.Expr) -> sp.Expr:
    """Return 1/`value` with its constant factors separated, so that they can move out of a binder."""
    if value == 0:
        raise UnsupportedError("division by zero")
    return 1 / sp.factor_terms(value, radical=False) if value.is_Add else 1 / value
