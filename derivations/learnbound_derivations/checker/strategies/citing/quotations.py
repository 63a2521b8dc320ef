"""Compares a quoted bound with the accepted forms of its theorem, up to renaming.

A bound is cited if it is no stronger than one form over a grid of values, and misquoted if it has the theorem's name or
shape and is stronger than all forms.
"""

import re
from collections.abc import Sequence
from dataclasses import replace
from fractions import Fraction
from itertools import product

from flint import arb

from learnbound_derivations import printing
from learnbound_derivations.catalogue.growth import GROWTH_FORMULAS
from learnbound_derivations.catalogue.symbols import N, d
from learnbound_derivations.checker.goals.goal import Goal, UnfoldDepth
from learnbound_derivations.checker.model.obligation import Obligation
from learnbound_derivations.checker.model.results import CheckResult, Theorem, Verdict
from learnbound_derivations.checker.model.roles import get_base_names, is_constant_expression
from learnbound_derivations.checker.model.unsupported import call_sympy
from learnbound_derivations.checker.prose.flags import ProseFlag
from learnbound_derivations.checker.semantics.term_builder import TermBuilder
from learnbound_derivations.checker.strategies.citing import accepted_forms
from learnbound_derivations.checker.strategies.citing.accepted_forms import Form, Variant
from learnbound_derivations.checker.strategies.citing.hypotheses import (
    get_stated_width,
    has_conflicting_dimension,
    has_learned_hypothesis,
    is_claimed_for_all_sizes,
    is_fixed_positive_threshold,
    is_single_draw,
    is_sum_deviation,
)
from learnbound_derivations.checker.strategies.citing.quote_shapes import Quote, extract_quote
from learnbound_derivations.expressions.sympy_conversion import to_sympy
from learnbound_derivations.expressions.terms import Call, Symbol, Term, as_term
from learnbound_derivations.intervals import enclose, use_precision
from learnbound_derivations.parser.names import GROWTH_FUNCTION_NAME, strip_fonts
from learnbound_derivations.parser.syntax import NOTHING, Node, make_name, make_node, make_number
from learnbound_derivations.parser.translation import get_head

# The quantities of these shapes are at most 1 regardless of the theorem.
SHAPES_BOUNDED_BY_ONE = ("tail", "loose tail", "failure", "risk", "deviation", "rademacher")
DIVERGENCE_PATTERN = re.compile("KL|D(_KL)?")
ORDER_SLACK = 2.5  # The logarithm of the constant that O(...) may hide


def check_quoted_bound(interpretations: Sequence[Obligation]) -> CheckResult | None:
    """Return the result of comparing the bound that `interpretations` quote with its accepted forms, or None."""
    if has_conflicting_dimension(interpretations[0]) or _has_reversed_divergence(interpretations[0].statement):
        return None
    results = []
    for interpretation in interpretations:
        for goal in {
            tuple(c.nodes): c for c in (Goal(_keep_scoped_definitions(interpretation), depth) for depth in UnfoldDepth)
        }.values():
            results.append(_compare_with_forms(goal, quote) if (quote := extract_quote(goal)) else None)
            if (result := results[-1]) and result.verdict == Verdict.CITED:
                return result
        if not any(results):
            return None
    is_asserted = interpretations[0].is_first and not interpretations[0].flags & {
        ProseFlag.POSSIBLY_NEGATED,
        ProseFlag.PREMISE,
    }
    return results[0] if is_asserted else None


def _has_reversed_divergence(statement: Node) -> bool:
    """Return whether `statement` has KL(prior, posterior). PAC-Bayes bounds the posterior's risk, by the reverse."""
    for part in statement.walk():
        if part.args and DIVERGENCE_PATTERN.fullmatch(part.args[0].text) and len(distributions := part.names[1:]) == 2:
            rest = statement.replace_subtrees({part: NOTHING})
            if rest.has_subtree(distributions[1]) and not rest.has_subtree(distributions[0]):
                return True
    return False


def _keep_scoped_definitions(obligation: Obligation) -> Obligation:
    """Return `obligation` with only its in-scope definitions, except those of the growth function."""
    definitions = (
        definition
        for definition in obligation.definitions
        if definition.is_in_scope and GROWTH_FUNCTION_NAME not in get_base_names(definition.head)
    )
    return replace(obligation, definitions=tuple(definitions))


def _compare_with_forms(goal: Goal, quote: Quote) -> CheckResult | None:
    """Return a cited, misquoted or unknown result for the `quote` in `goal`, or None if no form decides it."""
    obligation, is_order = goal.obligation, quote.shape.endswith("order")
    if quote.shape == "uncounted":
        is_bare = quote.bound.has_kind("exp") and get_base_names(quote.bound) <= {"epsilon", "N", "n", "m"}
        is_named = ProseFlag.CITES_VC in obligation.flags and not obligation.flags & {
            ProseFlag.THEOREM_VARIANT,
            ProseFlag.INEXACT,
        }
        return (
            CheckResult(Verdict.MISQUOTED, "the VC inequality has the growth function as a factor")
            if is_bare and is_named
            else None
        )
    expression = _abbreviate_parameters(quote.bound, quote.bound)
    term_builder = TermBuilder([expression, quote.threshold or expression], obligation.attributes)
    bound = term_builder.translate_node(expression)
    threshold = term_builder.translate_node(quote.threshold) if quote.threshold else None
    role_terms = accepted_forms.assign_roles(bound, threshold, quote.shape)
    if role_terms is None or term_builder.is_vague:
        return None
    stated_values = (
        _get_stated_parameters(goal) if is_constant_expression(quote.bound) and quote.shape == "deviation" else {}
    )
    has_growth = any(isinstance(part, Call) for part in bound.walk())
    roles = {*role_terms, *stated_values}
    if has_growth:
        roles.add("d")
    forms = accepted_forms.find_matching_forms(quote.shape, roles, quote.is_two_sided)
    forms = [form for form in forms if _is_applicable_form(form, quote, obligation)]
    is_named = any(form.flag in obligation.flags for form in forms)
    if not forms or (quote.shape == "loose tail" and not is_named):
        return None
    role_terms |= stated_values | (
        {"delta": as_term(Fraction(1, 20))} if is_order and "delta" not in role_terms else {}
    )
    if (
        (width := get_stated_width(quote.quantity, obligation))
        and "t" in role_terms
        and forms[0].roles <= {"n", "t", "M"}
    ):
        role_terms["t"] = role_terms["t"] / term_builder.translate_node(width)
    comparisons = [
        (form, _evaluate_on_grid(bound, form.instantiate_bound(role_terms), quote.shape, role_terms)) for form in forms
    ]
    equal_forms = [
        form for form, values in comparisons if values and all(abs(_compute_log_ratio(*pair)) < 1e-9 for pair in values)
    ]
    if quote.is_reversed:
        reversed_form = next((form for form in equal_forms if form.flag in obligation.flags), None)
        return (
            CheckResult(Verdict.MISQUOTED, f"{reversed_form.name} has this bound, but with an inequality turned")
            if reversed_form
            else None
        )
    if equal_forms:
        return CheckResult(Verdict.CITED, equal_forms[0].name, used_theorems=(Theorem(equal_forms[0].name),))
    for form, values in comparisons:
        if not _is_weaker(values, quote.shape):
            continue
        if (
            quote.shape in SHAPES_BOUNDED_BY_ONE
            and not stated_values
            and all(quoted_value >= 1 for quoted_value, _ in values)
        ):
            vacuous_result = CheckResult(
                Verdict.UNKNOWN, f"it exceeds 1 at all usual values; {_describe_difference(bound, form, role_terms)}"
            )
            return vacuous_result if quote.bound.has_kind("exp", "ln") else None
        is_identified = (
            is_named or quote.is_recognised or stated_values or ("delta" in role_terms and quote.quantity != NOTHING)
        )
        if (is_identified or quote.shape not in ("deviation", "sample", "complexity")) and not {"S", "n"} <= form.roles:
            return CheckResult(Verdict.CITED, f"follows from {form.name}", used_theorems=(Theorem(form.name),))
    if stated_values or any(not values or _is_weaker(values, quote.shape) for _, values in comparisons):
        return None
    similar_forms = [
        form for form in forms if any(isinstance(part, Call) for part in form.term.walk()) == has_growth
    ] or forms
    form = next((form for form in similar_forms if form.flag in obligation.flags), similar_forms[0])
    if not _can_report_misquote(goal, quote, form, role_terms):
        return None
    return CheckResult(
        Verdict.MISQUOTED, f"{_describe_difference(bound, form, role_terms)}; this follows from no accepted form"
    )


def _is_applicable_form(form: Form, quote: Quote, obligation: Obligation) -> bool:
    """Return whether `form` bounds the same quantity as the `quote` in `obligation`."""
    is_for_sum = form.variant is Variant.SUM
    if quote.shape == "complexity":
        return quote.quantity == NOTHING or quote.quantity.has_kind("div") != is_for_sum
    if quote.shape.startswith("rademacher"):  # The empirical complexity needs a larger confidence term.
        is_empirical = quote.shape == "rademacher" and any("hat" in symbol.stem for symbol in quote.quantity.names)
        return form.variant is Variant.EMPIRICAL or not is_empirical
    if quote.shape == "growth":
        return not (is_claimed_for_all_sizes(obligation) and "e" in get_base_names(quote.bound))
    if quote.threshold and not is_fixed_positive_threshold(quote.threshold, obligation):
        return False
    if has_learned_hypothesis(obligation.statement, obligation) and not form.roles & {"M", "d"}:
        return False  # The form is for a hypothesis that was fixed before the sample was drawn.
    if ProseFlag.CITES_CHEBYSHEV in obligation.flags and form.flag != ProseFlag.CHEBYSHEV:
        return False  # A variance alone gives no sub-Gaussian tail.
    is_single = is_single_draw(quote.quantity) or (
        form.flag == ProseFlag.CHEBYSHEV and quote.quantity.args[:1] == (make_name("X"),)
    )
    if is_single and "n" in form.roles:
        return False  # Nothing shows that the quantity is a mean.
    is_mean = quote.quantity.has_kind("div") or any(
        re.search("bar|hat|nu", symbol.stem) for symbol in quote.quantity.names
    )
    is_sum = is_sum_deviation(quote.quantity) or (quote.bound.has_kind("sum") and not is_mean and "S" not in form.roles)
    return not is_sum or is_for_sum or "n" not in form.roles


def _can_report_misquote(goal: Goal, quote: Quote, form: Form, role_terms: dict[str, Term]) -> bool:
    """Return whether the `quote` in `goal`, with `role_terms`, is clearly enough meant as `form` to be reported."""
    flags, is_named = goal.obligation.flags, form.flag in goal.obligation.flags
    if (
        quote.shape == "growth" and "M" in role_terms
    ):  # Interpreted as a break point, k gives the smallest possible bound.
        return quote.bound.has_kind("sum") and is_named
    if (
        "KL" in role_terms
        or ProseFlag.RESCALED in flags
        or (ProseFlag.THEOREM_VARIANT in flags and "d_VC" not in goal.base_names)
    ):
        return False
    if quote.shape == "growth":  # N^d is a common simplification.
        is_exact = quote.bound.has_kind("sum") or "e" in get_base_names(quote.bound)
        return is_exact and "d" in role_terms and (is_named or "d_VC" in goal.base_names)
    if quote.shape == "tail":
        is_simple = quote.threshold is not None and not quote.threshold.has_kind("sqrt", "ln", "add")
        is_identified = is_named or quote.is_recognised or {"a_#", "b_#"} <= get_base_names(quote.bound)
        return quote.bound.has_kind("exp") == (form.flag != ProseFlag.CHEBYSHEV) and is_simple and is_identified
    if "d" in role_terms and not (
        is_named or goal.base_names & {"d_VC", GROWTH_FUNCTION_NAME} or quote.bound.has_kind("pow")
    ):
        return False  # A plain d may count the hypotheses.
    if quote.shape == "rademacher":
        return ProseFlag.RADEMACHER in flags and "delta" in role_terms and not quote.bound.has_kind("sqrt")
    is_penalty = ProseFlag.CITES_RADEMACHER in flags and GROWTH_FUNCTION_NAME in get_base_names(quote.bound)
    return quote.shape == "deviation" and (quote.is_recognised or is_penalty)


def _abbreviate_parameters(part: Node, bound: Node) -> Node:
    """Return `part` of `bound` with sigma^2 for a variance, S for a sum of squared ranges, and M for a set's size.

    In any other sum over ranges or variances, the terms are assumed equal.
    """
    if part.kind == "variance" and part.args[0].kind != "pow":
        return make_node("pow", make_name("sigma"), make_number(2))
    ranged = {
        candidate: make_name(candidate.stem)
        for candidate in part.names
        if candidate.args and candidate.stem in ("a", "b", "c", "sigma")
    }
    if part.kind == "sum" and (ranged or part.has_kind("variance")):
        body, size = part.args[0], make_name("n") if part.args[3] == NOTHING else part.args[3]
        if body.kind == "pow" and body.args[1] == make_number(2) and "sigma_#" not in get_base_names(body):
            return make_name("S")
        return make_node(
            "mul", size, _abbreviate_parameters(body.replace_subtrees(ranged), body.replace_subtrees(ranged))
        )
    if _is_class_cardinality(part):
        return make_name("M")
    if part.kind == "call" and (
        DIVERGENCE_PATTERN.fullmatch(part.args[0].text) and part.args[1].kind in ("other", "given", "name")
    ):
        return make_name("KL")
    is_range = part == make_name("M") and any(
        _is_class_cardinality(candidate) or candidate.stem == "sigma" for candidate in bound.walk()
    )
    if is_range or (part == make_name("b") and "a" not in {candidate.stem for candidate in bound.names}):
        return make_name("c")
    return part.map_args(lambda arg: _abbreviate_parameters(arg, bound))


def _is_class_cardinality(part: Node) -> bool:
    return part.kind == "abs" and bool(re.fullmatch(r"(\\\w*)?[HFCAGQ]", strip_fonts(get_head(part.args[0]).stem)))


def _get_stated_parameters(goal: Goal) -> dict[str, Term]:
    """Return, by role, the values that the document gives for N, delta, d and M, for a `goal` with a numeric bound."""
    definitions = (
        item for item in goal.obligation.definitions if item.is_in_scope and is_constant_expression(item.body)
    )
    values_by_role = {
        accepted_forms.get_parameter_role(item.head.text): goal.proof_model.term_builder.translate_node(item.body)
        for item in definitions
    }
    return {role: value for role, value in values_by_role.items() if role in ("n", "delta", "d", "M")}


def _evaluate_on_grid(quoted: Term, accepted: Term, shape: str, role_terms: dict[str, Term]) -> list[tuple[arb, arb]]:
    """Return the values of the `quoted` and `accepted` bounds at each point of the grid for `shape`."""
    roles = {
        s: role for role, term in role_terms.items() for s in term.free_symbols if s.name not in ("a", "b") or s == term
    }
    dimension = role_terms.get("d", Symbol("d'"))
    sides = [_substitute_growth_bound(term, dimension) for term in (quoted, accepted)]
    symbols = sorted(sides[0].free_symbols | sides[1].free_symbols, key=lambda symbol: symbol.name)
    grid = (
        accepted_forms.ORDER_GRID
        if "order" in shape
        else accepted_forms.GROWTH_GRID
        if shape == "growth"
        else accepted_forms.GRID
    )
    if "sigma" in role_terms:  # Then the threshold is no error rate, and may be large.
        grid = {**grid, "t": (*grid["t"], 10)}
    exprs, pairs = [call_sympy(to_sympy, side) for side in sides], []
    with use_precision(128):
        for values in product(*(grid.get(roles.get(symbol, symbol.name.rstrip("'")), (1,)) for symbol in symbols)):
            point = {to_sympy(symbol): Fraction(str(value)) for symbol, value in zip(symbols, values, strict=True)}
            quoted_value, accepted_value = (enclose(expr, point) for expr in exprs)
            if accepted_value > 0 and (quoted_value.is_finite() or shape.startswith("deviation")):
                pairs.append(
                    (quoted_value if symbols else quoted_value + 0.0005, accepted_value)
                )  # A number was rounded.
    return pairs


def _compute_log_ratio(quoted_value: arb, accepted_value: arb) -> arb:
    """Return ln(`quoted_value` / `accepted_value`), or -inf unless `quoted_value` is positive."""
    with use_precision(128):
        return (quoted_value / accepted_value).log() if quoted_value > 0 else arb("-inf")


def _is_weaker(values: Sequence[tuple[arb, arb]], shape: str) -> bool:
    """Return whether no (quoted, accepted) pair in `values` has a smaller quoted bound, within the slack of `shape`."""
    slack = ORDER_SLACK if "order" in shape else 1e-9
    informative_pairs = (pair for pair in values if not (shape in SHAPES_BOUNDED_BY_ONE and pair[0] >= 1))
    return bool(values) and not any(_compute_log_ratio(*pair) < -slack for pair in informative_pairs)


def _substitute_growth_bound(term: Term, dimension: Term) -> Term:
    """Return `term` with each growth function replaced by its polynomial bound for the VC `dimension`."""
    if isinstance(term, Call):
        return GROWTH_FORMULAS["poly"].formula.substitute({N: term.args[0], d: dimension})
    return term.with_args(*(_substitute_growth_bound(arg, dimension) for arg in term.args))


def _describe_difference(quoted: Term, form: Form, role_terms: dict[str, Term]) -> str:
    """Return a text with the bound of `form` and the smallest part, if any, in which `quoted` differs from it."""
    accepted = form.instantiate_bound(role_terms)
    description = f"{form.name} has {printing.format_as_text(accepted)}"
    original = quoted
    while type(quoted) is type(accepted) and len(quoted.args) == len(accepted.args) > 0:
        if quoted.with_args(*accepted.args) != accepted:
            break
        pairs = [
            pair for pair in zip(quoted.args, accepted.args, strict=True) if to_sympy(pair[0]) != to_sympy(pair[1])
        ]
        if len(pairs) != 1:
            break
        quoted, accepted = pairs[0]
    return (
        description
        if quoted is original
        else f"{description}, with {printing.format_as_text(accepted)} where this has {printing.format_as_text(quoted)}"
    )
