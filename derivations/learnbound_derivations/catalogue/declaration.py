"""Conversion of a user's formula (text, SymPy or a term) to a validated term in the catalogue's symbols."""

import math
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace
from functools import partial

import sympy as sp

from learnbound_derivations import worker_pool
from learnbound_derivations.catalogue.bounds import Bound, Event
from learnbound_derivations.catalogue.events import DECLARATION_HINT, ProbabilityStatement, parse_event, split_statement
from learnbound_derivations.catalogue.symbols import M, N, d, delta, epsilon, m
from learnbound_derivations.errors import InputError, make_unknown_name_error
from learnbound_derivations.expressions.domains import INTEGER, NATURAL, POSITIVE, REAL, Domain
from learnbound_derivations.expressions.notation import eq, membership
from learnbound_derivations.expressions.sympy_conversion import from_sympy, to_sympy
from learnbound_derivations.expressions.terms import (
    AVERAGES,
    RELATIONS,
    STATEMENTS,
    Call,
    Number,
    Symbol,
    Term,
    as_term,
    get_kind,
    is_op,
    split_operands,
)
from learnbound_derivations.parser import parse_formula
from learnbound_derivations.proofs.products import Product, build_quotient, build_sum, negate_term

THRESHOLD_TIMEOUT = 10  # Seconds, to solve a tail for the variable of its event
BUILD_TIMEOUT = 3  # Seconds, for SymPy to build a large formula
MAX_EXPONENT = 500  # Decimal exponent of a constant; SymPy evaluates constants as it builds an expression.
SYMBOL_ALIASES = {
    N: ("N", "n"),
    d: ("d", "d_vc", "d_VC", "dvc"),
    M: ("M",),
    epsilon: ("epsilon", "eps", "varepsilon", "\N{GREEK SMALL LETTER EPSILON}"),
    delta: ("delta", "\N{GREEK SMALL LETTER DELTA}"),
}
# Keywords of the calls that take a bound, which a parameter's name would collide with
RESERVED_NAMES = ("bound", "break_point", "confidence", "digits", "growth", "hypotheses", "one_sided")
STANDARD_SYMBOLS = {name: symbol for symbol, aliases in SYMBOL_ALIASES.items() for name in aliases}


def build_bound(formula: object, name: str, source: str, domains: Mapping[str, Domain]) -> Bound:
    """Return the bound `name` that `formula` states, as an equation `delta = ...`, `epsilon = ...` or `N = ...`.

    `source` is its literature reference, and `domains` gives the domains of further parameters by name.
    """
    term = None if isinstance(formula, str) else _convert_to_term(formula)
    event = None
    if parsed := split_statement(text := str(formula if term is None else term)):
        event, term = _read_probability_statement(parsed, domains, () if term is None else term.free_symbols)
        event = replace(event, description=(f"declared as {' '.join(text.split())}", *event.description))
    else:
        term = _assign_bound_domains(_convert_to_term(formula) if term is None else term, domains)
    if not is_op(term, *STATEMENTS):
        if {epsilon, delta} <= term.free_symbols:
            raise InputError("the formula has both epsilon and delta, so write it as 'epsilon = ...' or 'delta = ...'")
        term = eq(epsilon if delta in term.free_symbols else delta, term)
    sides = term.args if is_op(term, *RELATIONS) and not is_op(term, "ne") else ()
    if len(sides) != 2 or not {epsilon, delta, N}.intersection(sides):
        raise InputError("write the bound as 'delta = ...', 'epsilon = ...' or 'N >= ...'")
    is_reversed = sides[0] not in (epsilon, delta, N)
    statement = eq(*sides[::-1]) if is_reversed else eq(*sides)
    if missing := [symbol.name for symbol in (N, epsilon, delta) if symbol not in statement.free_symbols]:
        raise InputError(f"a bound relates N, epsilon and delta, but the statement has no {missing[0]}")
    if statement.args[0] == N and is_op(term, *(("gt", "ge") if is_reversed else ("lt", "le"))):
        raise InputError(f"{term} limits N from above; write the sample size that suffices as 'N >= ...'")
    return Bound(
        name,
        statement.with_args(*map(_validate_formula, statement.args)),
        name,
        source,
        two_sided=event is None or is_op(event.deviation, "abs"),
        event=event,
        is_strict=is_op(term, "lt" if is_reversed else "gt"),
    )


def convert_to_formula(formula: object, domains: Mapping[str, Domain]) -> Term:
    """Return `formula` as a validated term; of a relation or a derivation, return the last side.

    A symbol is real unless it has a domain of its own or in `domains`, or occurs where an integer is required.
    """
    term = _normalize_growth_calls(_convert_to_expression(formula))
    _check_names(term, domains, {symbol.name for symbol in term.free_symbols})
    integer_symbols, has_growth = set(_find_integer_symbols(term)), any(isinstance(part, Call) for part in term.walk())
    integer_symbols |= {
        symbol for part in term.walk() if is_op(part, "binomial") for symbol in _find_summands(part.args[0])
        if symbol.name in STANDARD_SYMBOLS
    }  # fmt: skip

    def assign_domain(symbol: Symbol) -> Symbol:
        """Return `symbol` under its standard name, with its declared or inferred domain."""
        standard = STANDARD_SYMBOLS.get(symbol.name)
        if standard == d and has_growth:
            return d
        domain = symbol.domain
        if domain == REAL and symbol in integer_symbols:
            domain = standard.domain if standard in (N, d, M) else INTEGER
        return replace(symbol if standard is None else standard, domain=domains.get(symbol.name, domain))

    return _validate_formula(term.substitute({symbol: assign_domain(symbol) for symbol in term.free_symbols}))


def convert_to_catalogue_formula(formula: object) -> Term:
    """Return `formula` as a validated term, with the domains that its symbols would have in a bound."""
    return _validate_formula(_assign_bound_domains(_convert_to_expression(formula), {}))


def _convert_to_expression(formula: object) -> Term:
    """Return `formula` as a term; of a relation or a derivation's result, return the last side."""
    term = _convert_to_term(getattr(formula, "result", formula))
    return term.args[-1] if is_op(term, *RELATIONS) else term


def _convert_to_term(formula: object, symbols: Iterable[Symbol] = ()) -> Term:
    """Return `formula`, which is text, SymPy or a term, as a term. Text may use `symbols`."""
    if isinstance(formula, str):
        return parse_formula(formula, [*(Symbol(symbol.name) for symbol in SYMBOL_ALIASES), Symbol("n"), m, *symbols])
    if isinstance(formula, sp.Basic):
        return from_sympy(formula)
    if isinstance(formula, Term):
        return formula
    raise InputError(f"expected a formula as text, SymPy or a term, not {type(formula).__name__}")


def _read_probability_statement(
    statement: ProbabilityStatement, domains: Mapping[str, Domain], symbols: Iterable[Symbol]
) -> tuple[Event, Term]:
    """Return the event of `statement`, and the equation in which epsilon is the event's whole threshold."""
    read = partial(_convert_to_term, symbols=tuple(symbols))
    event, threshold = parse_event(statement, read)
    tail = read(statement.value)
    if is_op(tail, "eq", "le") and any(str(side) == delta.name for side in tail.args):  # P[...] <= tail = delta
        tail = next(side for side in tail.args if str(side) != delta.name)
    if statement.is_lower_bound:
        first, *rest = split_operands(tail, "add")
        tail = build_sum(*map(negate_term, rest)) if first == as_term(1) else 1 - tail
    if threshold is None:
        return event, _assign_bound_domains(tail, domains)
    threshold, tail = map(_validate_formula, _assign_bound_domains(eq(threshold, tail), domains).args)
    candidates: list[Term] = [x for x in (epsilon, delta) if x in threshold.free_symbols | tail.free_symbols]
    variable, *others = candidates or list((threshold.free_symbols & tail.free_symbols) - {N, d, M}) or [threshold]
    if others or not isinstance(variable, Symbol) or variable not in threshold.free_symbols & tail.free_symbols:
        raise InputError(f"the threshold {threshold} and the tail {tail} must share one of epsilon and delta")
    if threshold != epsilon:
        event = replace(event, description=(*event.description, "; above,", epsilon, "is the whole threshold"))
    if tail == delta:
        return event, eq(epsilon, threshold)
    scale = Product.from_term(threshold) / Product.from_term(variable)
    if variable != delta and scale == Product(scale.coefficient) and scale.coefficient > 0:
        return event, eq(delta, tail.substitute({variable: build_quotient(epsilon, as_term(scale.coefficient))}))
    if variable != delta and is_op(threshold, "mul", "div") and N in tail.free_symbols:
        raise InputError(
            f"the threshold {threshold} is a multiple of epsilon, which may be a relative error; {DECLARATION_HINT}"
        )
    value = worker_pool.run_in_worker(_solve_tail, tail, variable, seconds=THRESHOLD_TIMEOUT)
    if value is None:
        raise InputError(f"cannot solve the tail {tail} for {variable}, to put it into the threshold {threshold}")
    return event, eq(epsilon, threshold.substitute({variable: value}))


def _solve_tail(tail: Term, variable: Symbol) -> Term | None:
    """Return the `variable` at which `tail` equals delta; None unless it is proved to exist for every delta."""
    from learnbound_derivations.kernel import prove
    from learnbound_derivations.proofs.derivation import Derivation
    from learnbound_derivations.proofs.equation_solver import NoClosedFormError, solve_for_unknown

    unknown = Symbol("~", variable.domain)
    try:
        solution = solve_for_unknown(Derivation(eq(delta, tail.substitute({variable: unknown}))), unknown)
    except NoClosedFormError:
        return None
    proofs = map(prove, membership(solution.formula, variable.domain))
    is_valid = not solution.side_conditions and all(proof and not proof.conditions for proof in proofs)
    return solution.formula if is_valid else None


def _assign_bound_domains(term: Term, domains: Mapping[str, Domain]) -> Term:
    """Return `term` in the catalogue's symbols.

    A further parameter without a domain of its own or in `domains` is positive, or a natural number where an integer is
    required.
    """
    term = _normalize_growth_calls(term)
    _check_names(term, domains, {symbol.name for symbol in term.free_symbols}.difference(STANDARD_SYMBOLS))
    integer_symbols = set(_find_integer_symbols(term))

    def assign_domain(symbol: Symbol) -> Symbol:
        """Return the catalogue's symbol for `symbol`, or else `symbol` with its declared or default domain."""
        default = symbol.domain
        if default == REAL:
            default = NATURAL if symbol in integer_symbols else POSITIVE
        return STANDARD_SYMBOLS.get(symbol.name, replace(symbol, domain=domains.get(symbol.name, default)))

    return term.substitute({symbol: assign_domain(symbol) for symbol in term.free_symbols})


def _check_names(term: Term, domains: Mapping[str, Domain], parameter_names: set[str]) -> None:
    """Raise `InputError` if names in `term` collide, or `domains` has a key outside `parameter_names`."""
    names = {symbol.name for symbol in term.free_symbols}
    for aliases in SYMBOL_ALIASES.values():
        if len(used_aliases := [name for name in aliases if name in names]) > 1:
            raise InputError(
                f"the formula has both {used_aliases[0]} and {used_aliases[1]}, which are aliases of one symbol"
            )
    for name, domain in domains.items():
        if name not in parameter_names:
            raise make_unknown_name_error("further parameter", name, sorted(parameter_names))
        if not isinstance(domain, Domain):
            raise InputError(f"the domain of {name} must be a Domain, not {domain!r}")
    if reserved_names := names.intersection(RESERVED_NAMES):
        raise InputError(f"the parameter name {min(reserved_names)} is reserved; rename the parameter")


def _find_integer_symbols(term: Term) -> Iterator[Symbol]:
    """Yield the symbols of `term` that must be integers: in m(...), a binomial's lower index, or a sum's limits."""
    for part in term.walk():
        first_index = 0 if isinstance(part, Call) else {"binomial": 1, "sum": 2, "product": 2}.get(get_kind(part))
        if first_index is not None:
            for argument in part.args[first_index:]:
                yield from _find_summands(argument)


def _find_summands(term: Term) -> list[Symbol]:
    """Return the symbols that `term` adds up, each perhaps with a numeric coefficient or exponent."""
    operands = [arg for arg in term.args if not isinstance(arg, Number)]
    if is_op(term, "add", "neg") or (is_op(term, "mul", "pow") and len(operands) == 1):
        return [symbol for operand in operands for symbol in _find_summands(operand)]
    return [term] if isinstance(term, Symbol) else []


def _normalize_growth_calls(term: Term) -> Term:
    """Return `term` with each one-argument call of a function named m or m_H replaced by the catalogue's m."""
    args = tuple(map(_normalize_growth_calls, term.args))
    is_growth = isinstance(term, Call) and term.function.name in ("m", m.name) and len(args) == 1
    return m(*args) if is_growth else term.with_args(*args)


def _validate_formula(term: Term) -> Term:
    """Return `term` if it can be evaluated numerically, and otherwise raise `InputError`.

    SymPy can stall on a large term, so that is validated in a worker with a timeout.
    """
    if not _is_large(term):
        return _validate_subterms(term)
    try:
        return worker_pool.run_in_worker(_validate_subterms, term, seconds=BUILD_TIMEOUT)
    except worker_pool.ResourceLimitError as error:
        raise InputError(f"the formula is too large to compile: {error}") from None


def _is_large(term: Term) -> bool:
    """Return whether `term` is long, compares many values or has a high degree; SymPy's cost grows fast with each."""
    subterms = list(term.walk())
    compared_count = sum(len(part.args) for part in subterms if is_op(part, "min", "max"))
    exponents = (part.args[1] for part in subterms if is_op(part, "pow") and part.args[0].free_symbols)
    degree = sum(exponent.value for exponent in exponents if isinstance(exponent, Number))
    return len(subterms) > 200 or compared_count > 8 or degree > 40


def _validate_subterms(term: Term) -> Term:
    """Return `term`; raise `InputError` if it is a statement, or if a subterm cannot be evaluated numerically."""
    if is_op(term, *STATEMENTS):
        raise InputError(f"expected an expression, not the statement {term}")
    for part in reversed(list(term.walk())):  # Inner parts first, so that SymPy never evaluates a huge constant
        if is_op(part, "sum", "product") and any(is_op(inner, "sum", "product") for inner in part.args[0].walk()):
            raise InputError("a formula cannot contain a sum or product inside another")
        if isinstance(part, Call) and (part.function != m or len(part.args) != 1):
            raise InputError(f"unknown function in {part}; only the growth function m(N) may be undefined")
        if isinstance(part, Call) and not to_sympy(part.args[0]).is_integer:
            raise InputError(f"the growth function is defined for whole numbers of points, unlike in {part}; use ceil")
        if is_op(part, "binomial") and _is_fractional(part.args[1]):
            raise InputError(f"the lower index of {part} must be whole; use ceil")
        if is_op(part, *AVERAGES, "integral", "derivative"):
            raise InputError(f"a formula for numeric evaluation cannot contain the {get_kind(part)} {part}")
        if not is_op(part, *STATEMENTS) and (value := to_sympy(part)).is_number:
            _check_constant(value.evalf(5), part)
    return term


def _is_fractional(term: Term) -> bool:
    """Return whether `term` must be treated as a non-integer.

    A further parameter may be given an integer value, but epsilon and delta are searched among all reals.
    """
    is_integer = to_sympy(term).is_integer
    return bool({epsilon, delta} & term.free_symbols) if is_integer is None else not is_integer


def _check_constant(value: sp.Expr, term: Term) -> None:
    """Raise `InputError` if `value`, the value of `term`, is not real or its exponent exceeds `MAX_EXPONENT`."""
    if not value.is_real:
        raise InputError(f"{term} is not a real number")
    if value and abs(sp.log(abs(value))) > (MAX_EXPONENT + 0.1) * math.log(10):
        raise InputError(f"the constants of a formula must lie between 1e-{MAX_EXPONENT} and 1e{MAX_EXPONENT}")
