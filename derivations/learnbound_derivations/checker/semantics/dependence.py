"""Infers the dependencies that notation omits: in E[(y - g(x))^2], whether g and y are random.

In the proof model, a name varies unless the step or the prose shows that it is fixed. In the refutation model, a name
is fixed, and independent of the others, unless it evidently is not.
"""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence

from learnbound_derivations.checker.model.symbol_attributes import SymbolAttributes
from learnbound_derivations.checker.semantics.conditioning import get_conditioning_levels, get_conditioning_names
from learnbound_derivations.checker.semantics.unfolding import get_bound_variables
from learnbound_derivations.parser.names import strip_fonts
from learnbound_derivations.parser.syntax import AVERAGES_AND_COVARIANCE, NOTHING, Node, make_name

IMPLICIT_OUTCOME = make_name("omega'")  # The variable that an E without a subscript averages over
MAX_SOURCES = 4  # Of independent randomness
RANDOM_NAME = re.compile(r"[XYZUVW](bar)?|.*hat.*")
CONSTANT_NAME = re.compile(r"mu|sigma|lambda|[Nnm]|e|pi|delta")
NONRANDOM_NAME = re.compile(rf"f\*?|theta\*?|{CONSTANT_NAME.pattern}")
INPUT_NAMES, SAMPLE_NAMES = frozenset("xX"), frozenset("DST")
DISTRIBUTION_NAME = re.compile(r"[pqPQ]|pi|rho")
NOISE_NAME = re.compile(r"epsilon|eta|xi")
FUNCTION_VALUE_NAME = re.compile(r"[fghuvFL]|.*hat.*")


class DependenceAnalysis:
    """The variables of integration, differentiation and averaging on which each name in a step implicitly depends."""

    def __init__(
        self, nodes: Sequence[Node], attributes: SymbolAttributes, is_refutation_model: bool, assume_independence: bool
    ) -> None:
        """Analyze `nodes`. In the refutation model, `assume_independence` makes all random names independent."""
        self.attributes, self.is_refutation_model = attributes, is_refutation_model
        self.subtrees = [subtree for tree in nodes for subtree in tree.walk()]
        self.averages = list(
            dict.fromkeys(subtree for subtree in self.subtrees if subtree.kind in AVERAGES_AND_COVARIANCE)
        )
        is_on_event = any(get_conditioning_names(average) & attributes.events for average in self.averages)
        self.levels = [] if is_on_event else get_conditioning_levels(self.averages)
        self.independent_names: set[str] = set()  # Assumed to be independent
        self.has_guessed_subscript = False
        self.guessed_subscripts: dict[Node, int] = {}  # A serial number for each
        self.parameters = {
            variable for average in self.averages for variable in get_bound_variables(average)
            if any(_occurs_free(variable, tree) for tree in nodes)
        }  # fmt: skip
        self.subscript_variables = {
            variable for average in self.averages for variable in get_bound_variables(average)
        } - self.parameters
        self.distribution_variables: set[Node] = set()  # Each denotes a distribution, of which any name may be a draw.
        self.names_outside_distributions: set[str] = set()  # Also occur outside every mean over those variables
        self.names_inside: dict[Node, set[str]] = defaultdict(set)
        self.names_outside: dict[Node, set[str]] = defaultdict(set)
        self.variables = list(dict.fromkeys(v for subtree in self.subtrees for v in self.get_variables(subtree)))
        self.random_variables = {v for average in self.averages for v in self.get_variables(average)}
        for tree in nodes:
            self.record_occurrences(tree, frozenset())
        self.implicit_arguments: dict[str, list[Node]] = defaultdict(list)
        for variable in self.variables:
            for base_name in self.find_dependent_names(variable):
                self.implicit_arguments[base_name].append(variable)
        self.sources = [IMPLICIT_OUTCOME]
        if self.levels:
            self.assign_conditional_sources()
        else:
            self.assign_independent_sources(assume_independence)

    def get_variables(self, tree: Node) -> list[Node]:
        """Return the variables that `tree` averages over, integrates over or differentiates by."""
        if tree.kind in ("derivative", "integral"):
            return [tree.args[1]] if tree.args[1].kind == "name" else []
        if tree.kind not in AVERAGES_AND_COVARIANCE:
            return []
        if self.levels:
            return [IMPLICIT_OUTCOME]
        subscript, variables = tree.args[1], get_bound_variables(tree)
        if (
            subscript == NOTHING
            and len(body_names := set(tree.args[0].names)) == 1
            and body_names <= self.subscript_variables
        ):
            return list(body_names)  # Beside E_{D, epsilon}, the mean of epsilon
        if subscript == NOTHING:
            subscripts = {average.args[1] for average in self.averages} - {NOTHING}
            self.has_guessed_subscript |= len(subscripts) > 0
            is_inherited = len(subscripts) == 1 and not any(
                inner.kind in AVERAGES_AND_COVARIANCE and inner.args[1] != outer.args[1]
                for outer in self.averages for inner in outer.args[0].walk()
            )  # fmt: skip
            return self.get_variables(Node(tree.kind, (NOTHING, *subscripts))) if is_inherited else [IMPLICIT_OUTCOME]
        distributions = {
            a.args[1]
            for a in self.averages
            if a.args[1].kind == "chain" and set(get_bound_variables(a)) & set(variables)
        }
        if (
            variables
            and len(distributions) <= 1
            and not subscript.has_kind("given", "dots")
            and not self.parameters & set(variables)
        ):
            self.distribution_variables |= {
                symbol for symbol in variables if DISTRIBUTION_NAME.fullmatch(strip_fonts(symbol.text))
            }
            return variables
        self.has_guessed_subscript = True
        outcome = make_name(
            "omega'" + "'" * self.guessed_subscripts.setdefault(subscript, 1 + len(self.guessed_subscripts))
        )
        if len(distributions) > 1:
            self.distribution_variables.add(outcome)
        return [outcome]

    def record_occurrences(self, tree: Node, enclosing: frozenset[Node], is_argument: bool = False) -> None:
        """Record whether each name in `tree` occurs inside or outside the scope of each variable.

        `enclosing` holds the variables in scope at `tree`, and `is_argument` is set within the arguments of a call.
        """
        if tree.kind == "name":
            if not enclosing & self.distribution_variables:
                self.names_outside_distributions.add(tree.text)
            for variable in self.variables:
                if variable not in enclosing:
                    self.names_outside[variable].add(tree.text)
                elif not is_argument or self.is_random(tree.text) or variable in self.distribution_variables:
                    self.names_inside[variable].add(tree.text)
        elif tree.kind == "call":
            self.record_occurrences(tree.args[0], enclosing)
            for arg in tree.args[1:]:
                self.record_occurrences(arg, enclosing, is_argument=True)
        elif tree.kind in (*AVERAGES_AND_COVARIANCE, "derivative", "integral", "sum", "product"):
            self.record_occurrences(tree.args[0], enclosing.union(self.get_variables(tree)), is_argument)
        else:
            for arg in tree.args:
                self.record_occurrences(arg, enclosing, is_argument)

    def is_random(self, base_name: str) -> bool:
        """Return whether `base_name` is random by description or by convention, and not described as constant."""
        is_declared = base_name in self.attributes.random or RANDOM_NAME.fullmatch(
            strip_fonts(make_name(base_name).stem)
        )
        return bool(is_declared) and base_name not in self.attributes.constant

    def find_dependent_names(self, variable: Node) -> set[str]:
        """Return the base names that depend on `variable` without showing it as an argument or an index."""
        explicit = {
            (subtree.args[0] if subtree.kind == "call" else subtree).text
            for subtree in self.subtrees
            if subtree.kind in ("name", "call") and subtree.has_subtree(variable)
        }
        is_explicit = variable.text in self.names_inside[variable] or len(explicit) > 1
        is_random_variable = variable in self.random_variables
        bound = {v.text for subtree in self.subtrees for v in get_bound_variables(subtree) if subtree.kind != "extreme"}
        bound -= {v.text for average in self.averages for v in get_bound_variables(average) if v not in self.variables}
        candidates = self.names_inside[variable] - explicit - bound - self.attributes.constant - {"pi"}
        only_inside = candidates - self.names_outside[variable]
        # In E_Q[R(f)] and E_P[R(f)], f is a draw from each in turn.
        if variable in self.distribution_variables and not self.is_refutation_model:
            draws = candidates - self.names_outside_distributions
            if draws := {base_name for base_name in draws if not CONSTANT_NAME.fullmatch(base_name)}:
                return draws | set(filter(self.is_random, candidates))
        bodies = [subtree.args[0] for subtree in self.subtrees if variable in self.get_variables(subtree)]
        declared = candidates & self.attributes.implicit_functions
        if not is_random_variable:
            calls = {subtree.args[0].text for subtree in self.subtrees if subtree.kind == "call"}
            direct = {(body.args[0] if body.kind == "call" else body).text for body in bodies}
            values = {base_name for base_name in candidates - calls if FUNCTION_VALUE_NAME.fullmatch(base_name)}
            return (
                declared
                | (candidates & direct)
                | (only_inside & calls)
                | (values if is_explicit else set()) & only_inside
            )
        sole_names = {
            next(iter(leaves)) for body in bodies if len(leaves := set(_iterate_leaf_names(body)) & candidates) == 1
        }
        sole_names -= {
            base_name for body in bodies if body.has_subtree(variable) for base_name in _iterate_leaf_names(body)
        }
        certain = declared | set(filter(self.is_random, only_inside if is_explicit else candidates))
        certain -= {
            base_name
            for base_name in self.names_outside[variable] - declared
            if self.is_refutation_model and base_name in tuple("abck")
        }
        certain |= {
            base_name
            for base_name in only_inside
            if base_name in sole_names or NOISE_NAME.fullmatch(make_name(base_name).stem)
        }
        certain |= {body.args[0].text for body in bodies if body.kind == "given" and body.args[0].kind == "name"}
        possible = {base_name for base_name in only_inside if not NONRANDOM_NAME.fullmatch(base_name)}
        if any(base_name[0].isupper() for base_name in certain):  # As in aX + b
            possible = {base_name for base_name in possible if not re.fullmatch("[a-dkt](_#)?|alpha|beta", base_name)}
        varying = certain if self.is_refutation_model else certain | possible
        if varying or is_explicit:
            return varying
        self.has_guessed_subscript = True  # Otherwise nothing would be random, and the average would have no effect.
        return {base_name for base_name in candidates if not re.fullmatch("[abcf]", base_name)}

    def assign_independent_sources(self, all_independent: bool) -> None:
        """Give each independent name its own source of randomness.

        In the refutation model, `all_independent` treats every random name as independent.
        """
        random = sorted(
            base_name for base_name, variables in self.implicit_arguments.items() if IMPLICIT_OUTCOME in variables
        )
        noises = [base_name for base_name in random if NOISE_NAME.fullmatch(make_name(base_name).stem)]
        independent = [
            base_name for base_name in random if base_name in self.attributes.independent and "#" not in base_name
        ]
        if self.is_refutation_model:
            independent = random if all_independent else sorted({*independent, *noises})
        elif len(independent) == 1 and independent != noises:
            independent = []
        if len(random) < 2 or len(independent) > MAX_SOURCES:
            return
        self.sources += [make_name(f"omega'{count}") for count in range(len(independent))]
        self.independent_names |= set(independent)
        for base_name in random:
            is_fitted = len(independent) == 1 and re.match(r".*hat|[gh]\b|[gh]_", base_name)
            sources = [self.sources[1 + independent.index(base_name)]] if base_name in independent else self.sources
            self.implicit_arguments[base_name].remove(IMPLICIT_OUTCOME)
            self.implicit_arguments[base_name] += (
                [IMPLICIT_OUTCOME]
                if base_name not in independent and (is_fitted or self.is_refutation_model)
                else sources
            )
        if independent == random and not any(average.has_kind("call") for average in self.averages):
            self.sources.remove(IMPLICIT_OUTCOME)  # No name depends on it any more.

    def are_independent(self, variables: Sequence[Node]) -> bool:
        """Return whether `variables` are a data set and a noise described as independent, and record it if so."""
        noises = [
            symbol
            for symbol in variables
            if NOISE_NAME.fullmatch(symbol.text) and symbol.text in self.attributes.independent
        ]
        is_independent = (
            len(variables) == 2
            and bool(noises)
            and any(strip_fonts(symbol.text) in SAMPLE_NAMES for symbol in variables)
        )
        self.independent_names |= {symbol.text for symbol in noises if is_independent}
        return is_independent

    def assign_conditional_sources(self) -> None:
        """Give each conditioning level one more source of randomness than the previous one.

        A name outside every level depends on all sources.
        """
        self.sources += [make_name(f"omega'{count}") for count in range(len(self.levels))]
        sources, own_source, conditioning_names = list(self.sources), make_name("omega'g"), self.levels[-1]
        functions = {subtree.args[0].text for subtree in self.subtrees if subtree.kind == "call"}
        functions -= self.attributes.implicit_functions | (self.attributes.not_means - self.attributes.arbitrary)
        subscripts = (variable.text for average in self.averages for variable in get_bound_variables(average))
        for base_name in sorted(
            {
                *subscripts,
                *conditioning_names,
                *(
                    base_name
                    for base_name, dependencies in self.implicit_arguments.items()
                    if IMPLICIT_OUTCOME in dependencies
                ),
            }
        ):
            count = next((count for count, level in enumerate(self.levels, 1) if base_name in level), len(sources))
            dependencies = sources[:count]
            if conditioning_names <= INPUT_NAMES and base_name in functions and not self.is_random(base_name):
                dependencies, self.sources = [own_source], [*sources, own_source]  # It may be learned, from other data.
                self.independent_names.add(base_name)
            self.implicit_arguments[base_name] = [
                *(variable for variable in self.implicit_arguments[base_name] if variable != IMPLICIT_OUTCOME),
                *dependencies,
            ]

    def get_free_sources(self, average: Node) -> list[Node]:
        """Return the sources of randomness that the condition of `average` does not fix."""
        conditioning_names = get_conditioning_names(average)
        return (
            self.sources[self.levels.index(conditioning_names) + 1 :]
            if conditioning_names in self.levels
            else self.sources
        )


def _iterate_leaf_names(tree: Node) -> Iterator[str]:
    """Yield the base name of each symbol and each called function in `tree` that is outside every average."""
    if tree.kind in ("name", "call"):
        yield tree.text or tree.args[0].text
    elif tree.kind not in AVERAGES_AND_COVARIANCE:
        for arg in tree.args:
            yield from _iterate_leaf_names(arg)


def _occurs_free(variable: Node, tree: Node) -> bool:
    """Return whether `variable` occurs in `tree` outside every average over it, and not as an index or an argument."""
    if tree.kind in ("name", "call") or variable in get_bound_variables(tree):
        return tree == variable
    is_own_mean = tree.kind in AVERAGES_AND_COVARIANCE and tree.args[1] == NOTHING and set(tree.names) == {variable}
    return not is_own_mean and any(_occurs_free(variable, arg) for arg in tree.args)
