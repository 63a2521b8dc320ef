"""Determines the scope of a sum, a product or a supremum whose body has no brackets."""

from collections.abc import Iterator, Sequence

from learnbound_derivations.expressions.terms import RANGE_BINDERS
from learnbound_derivations.parser.syntax import NOTHING, Node, get_operands, join_operands, make_node

# For each kind that can end a term, the index of the argument that comes last in the source
LAST_ARGUMENT_INDICES = {"neg": 0, "mul": -1, "expectation": 0, "sum": 0, "product": 0, "extreme": 2}
# No delimiter ends the body of these, as a differential ends that of an integral.
UNDELIMITED_BINDERS = (*(kind for kind in RANGE_BINDERS if kind != "integral"), "extreme")
MAX_SCOPE_TERMS = 100


class Scopes:
    """Records which nodes of a formula are bracketed, and extends the scopes of the other binders."""

    def __init__(self) -> None:
        self.closed_nodes: dict[int, Node] = {}  # Bracketed nodes by `id`; no scope extends out of them.

    def mark_closed(self, content: Node) -> None:
        """Record that `content` is enclosed in brackets."""
        self.closed_nodes[id(content)] = content

    def is_closed(self, tree: Node) -> bool:
        """Return whether the node object `tree` is enclosed in brackets."""
        return id(tree) in self.closed_nodes

    def build_sum(self, terms: Sequence[Node]) -> Node:
        """Return the sum of `terms`, as an `either` node if the scope of a binder in them is ambiguous.

        A binder's scope covers the later terms that use its variable, and possibly all later terms.
        """
        scoped_terms = self.merge_scoped_terms(terms)
        likely = join_operands("add", scoped_terms)
        if len(scoped_terms) < len(terms):
            has_only_summations = all(
                binder.kind == "sum" for term in terms for binder in self.iterate_open_binders(term)
            )
            return (
                likely
                if has_only_summations
                else make_node("either", likely, make_node("unlikely", make_node("add", *terms)))
            )
        last = max((index for index, term in enumerate(terms) if term.has_kind("sum", "derivative")), default=-1)
        if not 0 <= last < len(terms) - 1:
            return likely
        term, later_terms = terms[last], terms[last + 1 :]
        if term.kind == "derivative" and not last:
            wide = make_node("derivative", make_node("add", term.args[0], *later_terms), term.args[1])
        elif any(binder.kind == "sum" for binder in self.iterate_open_binders(term)) and not any(
            t.has_kind("either") for t in later_terms
        ):
            wide = join_operands("add", [*terms[:last], self.extend_scope(term, later_terms)])
        else:
            return likely
        return make_node("either", likely, make_node("unlikely", wide))

    def merge_scoped_terms(self, terms: Sequence[Node]) -> list[Node]:
        """Return `terms` with each binder's body extended through the last later term that uses its variable."""
        terms, free_names = list(terms), list(map(_find_free_names, terms))
        for index in reversed(range(len(terms) - 1)):
            binders = list(self.iterate_open_binders(terms[index]))
            if any(
                binder.kind == "extreme" and terms[index + 1] == make_node("neg", binder.args[2]) for binder in binders
            ):
                continue  # In max_a Q(a) - Q(a), the second a is free.
            bound_names = {variable for binder in binders for variable in _get_bound_variables(binder)}
            later_indices = range(index + 1, min(index + MAX_SCOPE_TERMS, len(terms)) if bound_names else 0)
            if end := max(
                (later_index + 1 for later_index in later_indices if bound_names & free_names[later_index]), default=0
            ):
                terms[index:end] = [self.extend_scope(terms[index], terms[index + 1 : end])]
                free_names[index:end] = [_find_free_names(terms[index])]
        return terms

    def iterate_open_binders(self, term: Node) -> Iterator[Node]:
        """Yield the binders whose scope is still open at the end of `term`, outermost first."""
        while term.kind in LAST_ARGUMENT_INDICES and not self.is_closed(term):
            if term.kind in UNDELIMITED_BINDERS:
                yield term
            term = term.args[LAST_ARGUMENT_INDICES[term.kind]]

    def extend_scope(self, term: Node, later_terms: Sequence[Node]) -> Node:
        """Return `term` with `later_terms` added to the body of its outermost open binder."""
        args, last_index = list(term.args), LAST_ARGUMENT_INDICES[term.kind]
        is_binder = term.kind in UNDELIMITED_BINDERS
        args[last_index] = (
            join_operands("add", self.merge_scoped_terms([args[last_index], *later_terms]))
            if is_binder
            else self.extend_scope(args[last_index], later_terms)
        )
        return make_node(term.kind, *args, text=term.text)


def build_indexed_product(body: Node, index: Node, low: Node, high: Node, has_open_slash: bool) -> Node:
    """Return the product of `body` for `index` from `low` to `high`, as an `either` node if its scope is ambiguous.

    Trailing factors that do not use `index` can be outside the scope, and so can such a divisor if `has_open_slash` is
    set. A second product that does not use `index` is always outside.
    """
    factors = get_operands(body, "mul")
    wide = make_node("product", body, index, low, high)
    if body.kind == "div" and has_open_slash and index not in _find_free_names(body.args[1]):
        return make_node(
            "either", wide, make_node("div", make_node("product", body.args[0], index, low, high), body.args[1])
        )
    end = max((position for position, factor in enumerate(factors, 1) if index in _find_free_names(factor)), default=0)
    if not 0 < end < len(factors):
        return wide
    narrow = make_node(
        "mul", make_node("product", join_operands("mul", factors[:end]), index, low, high), *factors[end:]
    )
    return narrow if factors[end].kind == "product" else make_node("either", wide, make_node("unlikely", narrow))


def _get_bound_variables(binder: Node) -> set[Node]:
    """Return the variables that `binder` binds with a subscript such as "i", "w, b", "h in H" or "1 <= i <= n".

    "i = 1, ..., n" binds only i, and a derivative binds nothing.
    """
    variables: set[Node] = set()
    has_range = False
    for item in get_operands(binder.args[1], "list") if binder.text not in ("nabla", "partial") else ():
        if item.kind == "chain":
            variables.update(get_operands(item.args[2 if len(item.args) == 5 else 0], "list"))
            has_range = True
        elif not has_range:
            variables.add(item)
    return variables


def _find_free_names(tree: Node) -> set[Node]:
    """Return the name nodes that occur free in `tree`."""
    if tree.kind in ("sum", "product") and tree.args[1] == NOTHING:
        return set()  # With no explicit index, it can bind any name.
    names = {tree} if tree.kind == "name" else set()
    names.update(*map(_find_free_names, tree.args))
    return (
        names - _get_bound_variables(tree) if tree.kind in (*UNDELIMITED_BINDERS, "integral", "expectation") else names
    )
