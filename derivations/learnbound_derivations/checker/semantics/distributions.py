"""Named distributions: their first two moments, and any other mean as a sum or an integral."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cache
from itertools import product

from learnbound_derivations.checker.model.obligation import Fact, Obligation
from learnbound_derivations.checker.semantics.conditioning import expand_variance
from learnbound_derivations.checker.semantics.unfolding import get_bound_variables
from learnbound_derivations.parser.formula import parse_conditions
from learnbound_derivations.parser.names import strip_fonts
from learnbound_derivations.parser.syntax import (
    AVERAGES_AND_COVARIANCE,
    NOTHING,
    Node,
    iterate_relations,
    make_name,
    make_node,
    make_number,
    make_relation,
)

UNIFORM_INPUT_RANGE = make_name("the range of x")
# Constants, even next to a random variable
CONSTANT_NAME = re.compile(r"[a-eknNst]|pi|lambda|mu|sigma|theta|alpha|beta")
A, B, BODY, VALUE = map(make_name, "abUx")
OUTCOME = make_name("x'")
VARIANCE = make_node("pow", make_name("sigma"), make_number(2))


@dataclass(frozen=True)
class Distribution:
    """The formulas of a named distribution, in LaTeX, with a and b for its parameters.

    `expectation_template` is the mean of U, which is a formula in the value x.
    """

    name_pattern: str
    conditions: str
    mean: str
    variance: str
    expectation_template: str

    @property
    def parameters(self) -> tuple[Node, ...]:
        """Return the parameter symbols that the formulas use: a, or a and b."""
        return (A, B) if _parse_expression(self.expectation_template).has_subtree(B) else (A,)


DISTRIBUTIONS = {
    "Bernoulli": Distribution(
        "Ber(n(oulli)?)?", "0 < a < 1", "a", r"a \cdot (1 - a)",
        r"\sum_{x=0}^{1} ((a x + (1 - a) (1 - x)) U)",
    ),
    "binomial": Distribution(
        "Bin(om(ial)?)?", "0 < b < 1", "a b", r"a b \cdot (1 - b)",
        r"\sum_{x=0}^{a} (\binom{a}{x} b^x \cdot (1 - b)^{a - x} U)",
    ),
    "Poisson": Distribution(
        "Poi(s(s(on)?)?)?", "a > 0", "a", "a",
        r"\sum_{x=0}^{\infty} (\frac{a^x \exp(-a)}{x!} U)",
    ),
    "exponential": Distribution(
        "Exponential", "a > 0", r"\frac{1}{a}", r"\frac{1}{a^2}",
        r"\int_0^{\infty} a \exp(-a x) U \, dx",
    ),
    "uniform": Distribution(
        "U(ni(f(orm)?)?)?", "a < b", r"\frac{a + b}{2}", r"\frac{(b - a)^2}{12}",
        r"\frac{\int_a^b U \, dx}{b - a}",
    ),
    "normal": Distribution(
        "N(orm(al)?)?|Gauss(ian)?", "b > 0", "a", "b",
        r"\frac{\int_{-\infty}^{\infty} \exp(-\frac{(x - a)^2}{2 b}) U \, dx}{\sqrt{2 \pi b}}",
    ),
}  # fmt: skip


@cache
def _parse_relation(text: str) -> Node:
    """Return the syntax tree of the LaTeX relation `text`."""
    return parse_conditions(rf"{text}\,")[0]


def _parse_expression(formula: str) -> Node:
    """Return the syntax tree of the LaTeX expression `formula`."""
    return _parse_relation(f"{formula} = 0").args[0]


def _bind_parameters(distribution: Node) -> dict[Node, Node]:
    """Return the mapping from the parameters a and b to the arguments of the `distribution` node."""
    return dict(zip((A, B), distribution.args, strict=False))


def parse_distribution(tree: Node) -> Node | None:
    """Return the "law" node, with name and parameters, for `tree`, the right side of a tilde, or None if unknown."""
    function_name, parameters = strip_fonts(tree.args[0].text) if tree.kind == "apply" else "", tree.args[1:]
    for distribution_name, distribution in DISTRIBUTIONS.items():
        if re.fullmatch(f"(?i){distribution.name_pattern}", function_name) and len(parameters) == len(
            distribution.parameters
        ):
            return make_node("law", *parameters, text=distribution_name)
    return None


def has_unambiguous_parameters(distribution: Node) -> bool:
    """Return whether the parameters of `distribution` have only one interpretation.

    The spread of a normal distribution may be its variance or its standard deviation, and the parameter of an
    exponential distribution may be its rate or its mean.
    """
    if distribution.text == "normal":
        spread = distribution.args[1]
        return (
            spread.kind == "pow"
            or spread == make_number(1)
            or (spread.has_subtree(VARIANCE) and not spread.has_kind("sqrt"))
        )
    return distribution.text != "exponential" or distribution.args[0] in (make_name("lambda"), make_number(1))


def make_moment_equations(subject: Node, distribution: Node) -> list[Node]:
    """Return the equations for the mean and the variance of `subject`, which has `distribution`."""
    formulas = {
        "expectation": DISTRIBUTIONS[distribution.text].mean,
        "variance": DISTRIBUTIONS[distribution.text].variance,
    }
    return [
        make_relation(make_node(kind, subject, NOTHING), "eq", _instantiate_template(formula, distribution))
        for kind, formula in formulas.items()
    ]


def derive_distribution_facts(definition: Fact) -> Iterator[Fact]:
    """Yield the moments and the parameter ranges that follow from `definition`, which gives a distribution."""
    (subject,), distribution = definition.head.args, definition.body
    ranges = [
        make_relation(*link)
        for link in iterate_relations(
            _parse_relation(DISTRIBUTIONS[distribution.text].conditions).replace_subtrees(
                _bind_parameters(distribution)
            )
        )
    ]
    for statement in (
        *make_moment_equations(subject, distribution),
        *(condition for condition in ranges if condition.names),
    ):
        yield replace(definition, statement=statement, is_from_distribution=True)


def _instantiate_template(formula: str, distribution: Node, body: Node = BODY, value: Node = VALUE) -> Node:
    """Return the LaTeX `formula` as a tree with the parameters of `distribution`, `body` for U and `value` for x."""
    return _parse_expression(formula).replace_subtrees({**_bind_parameters(distribution), BODY: body, VALUE: value})


def define_moments_by_distribution(nodes: Sequence[Node], obligation: Obligation) -> Iterator[Fact]:
    """Yield a sum or an integral for each mean or variance in `nodes` over one variable of known distribution."""
    averages = (subtree for tree in nodes for subtree in tree.walk() if subtree.kind in ("expectation", "variance"))
    definitions = [
        definition for definition in obligation.definitions if definition.head.kind == "law" and definition.is_in_scope
    ]
    for average, definition in product(dict.fromkeys(averages), definitions):
        (subject,) = definition.head.args
        if draw := _find_averaged_draw(average, subject):
            distribution = definition.body.replace_subtrees(
                dict(zip(subject.args, draw.args, strict=True))
            )  # p_i for X_i
            if all(
                distribution.has_subtree(symbol) or _is_nonrandom(symbol, obligation)
                for symbol in _get_other_names(draw, average.args[0])
            ):
                yield Fact(
                    make_relation(average, "eq", _expand_average(average, draw, distribution)),
                    definition.origin,
                    is_from_distribution=True,
                )


def _find_averaged_draw(average: Node, subject: Node) -> Node | None:
    """Return `subject`, or one other member of its sample, if `average` is over that alone, and otherwise None."""
    body, subscript = average.args
    draws = {symbol for symbol in body.names if symbol.text == subject.text}
    if (
        len(draws) != 1
        or body.has_kind("given", "call", "sum", "product", "list")
        or subscript not in (NOTHING, *draws)
    ):
        return None
    return draws.pop() if subject in draws or all(index.kind == "name" for index in subject.args) else None


def _get_other_names(draw: Node, body: Node) -> list[Node]:
    """Return the names in `body` that are outside `draw` and outside every inner average."""
    return body.replace_subtrees(
        {subtree: NOTHING for subtree in body.walk() if subtree == draw or subtree.kind in AVERAGES_AND_COVARIANCE}
    ).names


def _is_nonrandom(symbol: Node, obligation: Obligation) -> bool:
    """Return whether `symbol` is a constant by convention, and `obligation` neither defines it nor makes it random."""
    has_formula = any(fact.head == symbol and fact.body.names for fact in obligation.definitions)
    return (
        bool(CONSTANT_NAME.fullmatch(symbol.text))
        and not has_formula
        and symbol.text not in obligation.attributes.random
    )


def _expand_average(average: Node, draw: Node, distribution: Node) -> Node:
    """Return the mean or variance `average` as a sum or an integral over `draw`, which has `distribution`."""

    def make_mean(body: Node) -> Node:
        return _instantiate_template(
            DISTRIBUTIONS[distribution.text].expectation_template, distribution, substitute_outcome(body), OUTCOME
        )

    def substitute_outcome(tree: Node) -> Node:
        """Return `tree` with `OUTCOME` for `draw`, except in an inner average, which binds its own outcome."""
        if tree == draw:
            return OUTCOME
        return tree if tree.kind in AVERAGES_AND_COVARIANCE else tree.map_args(substitute_outcome)

    body = average.args[0]
    return make_mean(body) if average.kind == "expectation" else expand_variance(make_mean, body)


def define_uniform_means(nodes: Sequence[Node], definitions: Sequence[Fact]) -> Iterator[Fact]:
    """Yield an integral for each mean in `nodes` over x or the points x_i, if `definitions` make x uniform."""
    input_range = next((fact for fact in definitions if fact.head == UNIFORM_INPUT_RANGE and fact.is_in_scope), None)
    if not input_range:
        return
    has_integral = any(tree.has_kind("integral") for tree in nodes)
    for mean in (subtree for tree in nodes for subtree in tree.walk() if subtree.kind == "expectation"):
        body, subscript = mean.args
        inputs = [symbol for symbol in dict.fromkeys(body.names) if re.fullmatch("x(_#)?", symbol.text)]
        variables = get_bound_variables(mean) or inputs
        if strip_fonts(subscript.text) == "D":
            variables = [symbol for symbol in inputs if symbol.args]
        is_explicit = not body.has_kind("call", "sum", *AVERAGES_AND_COVARIANCE) and not {"y", "epsilon"} & {
            n.stem for n in body.names
        }
        if (
            variables
            and all(symbol.stem == "x" for symbol in variables)
            and (is_explicit or (has_integral and get_bound_variables(mean) == variables))
        ):
            for variable in variables:
                body = _instantiate_template(
                    DISTRIBUTIONS["uniform"].expectation_template, input_range.body, body, variable
                )
            yield Fact(make_relation(mean, "eq", body), f"{input_range.origin}, where x is uniform")
