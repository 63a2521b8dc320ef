"""Expands conventional shorthand: a bar for a mean, an ellipsis, and [F(x)]_a^b."""

from collections.abc import Iterator, Sequence

from learnbound_derivations.checker.model.obligation import Fact, Obligation
from learnbound_derivations.checker.model.roles import get_base_names, is_moment
from learnbound_derivations.checker.semantics.conditioning import (
    get_average_body,
    get_conditioning_levels,
    get_conditioning_names,
)
from learnbound_derivations.checker.semantics.ellipses import DOTS, expand_ellipsis
from learnbound_derivations.parser.names import add_accent, add_script, is_letter
from learnbound_derivations.parser.syntax import (
    AVERAGES_AND_COVARIANCE,
    NOTHING,
    Node,
    get_operands,
    make_name,
    make_node,
    make_number,
    make_relation,
)
from learnbound_derivations.parser.translation import get_head

SAMPLE_SIZE_NAMES = ("N", "n", "m", "M", "K", "T", "B", "ell")
CONVENTION_ORIGIN = "the usual convention"


def define_barred_means(nodes: Sequence[Node], obligation: Obligation) -> Iterator[Fact]:
    """Yield a definition for each undefined barred name in `nodes`, from a matching expectation or sum there.

    The bar is a mean over data sets for a hypothesis, and over the sample for an indexed name.
    """
    subtrees = [subtree for tree in nodes for subtree in tree.walk()]
    defined = {get_head(fact.head).text for fact in obligation.definitions} | obligation.attributes.not_means
    barred = {subtree.text for subtree in subtrees if subtree.kind == "name" and subtree.text.endswith("bar")} - defined
    for subtree in subtrees if barred else ():
        if subtree.kind == "expectation" and subtree.args[1].kind == "name":
            for call in (candidate for candidate in subtree.args[0].walk() if candidate.kind == "call"):
                mean = Node("name", text=call.args[0].stem + "bar")
                if mean.text in barred and call.args[0].args == (subtree.args[1],):
                    barred.remove(mean.text)
                    average = make_node("expectation", call, subtree.args[1])
                    yield Fact(make_relation(make_node("call", mean, *call.args[1:]), "eq", average), CONVENTION_ORIGIN)
        elif subtree.kind == "sum" and subtree.args[2] == make_number(1) and subtree.args[3].stem in SAMPLE_SIZE_NAMES:
            for item in subtree.args[0].names:
                mean = add_accent(Node("name", text=item.stem), "bar")
                if mean.text in barred and item.args == (subtree.args[1],):
                    barred.remove(mean.text)
                    total = make_node("sum", item, *subtree.args[1:])
                    yield Fact(make_relation(mean, "eq", make_node("div", total, subtree.args[3])), CONVENTION_ORIGIN)


def define_sample_means(nodes: Sequence[Node], obligation: Obligation) -> Iterator[Fact]:
    """Yield the definition of each sample mean under E or Var in `nodes`, if the moments of the X_i are stated."""
    averaged = {
        symbol
        for tree in nodes
        for subtree in tree.walk()
        if subtree.kind in AVERAGES_AND_COVARIANCE
        for symbol in subtree.names
    }
    sizes = {symbol for symbol in obligation.statement.names if symbol.text in ("n", "N")}
    moments = [fact for fact in obligation.facts if is_moment(fact.head) and fact.head.args[0].args]
    is_unambiguous = all(
        fact.is_unqualified and set(fact.head.args[0].args) <= {*sizes, make_number(1), make_name("i")}
        for fact in moments
    )
    members = {fact.head.args[0].stem for fact in moments if is_unambiguous}
    defined = get_base_names(*(fact.head for fact in obligation.definitions)) | obligation.attributes.not_means
    for mean in sorted(averaged, key=repr) if not any(tree.has_kind("sum") for tree in nodes) else ():
        stem, size = mean.stem.removesuffix("bar"), set(mean.args) or sizes
        if stem != mean.stem and stem in members and mean.text not in defined and len(size) == 1 and size <= sizes:
            total = make_node(
                "sum", add_script(make_name(stem), "_", make_name("i")), make_name("i"), make_number(1), *size
            )
            yield Fact(make_relation(mean, "eq", make_node("div", total, *size)), CONVENTION_ORIGIN)


def define_stated_moments(nodes: Sequence[Node], facts: Sequence[Fact]) -> Iterator[Fact]:
    """Yield as definitions the moments in `facts` that hold for every index or condition in `nodes`.

    E[X_i] = mu holds for each i of a sum, and E[U | X] = V for each X; as a fact, it would hold for only one. If the
    mean does not occur literally in the step, U is defined as U - E[U | X] + V.
    """
    subtrees = [subtree for tree in nodes for subtree in tree.walk()]
    averages, sums = (
        [subtree for subtree in subtrees if subtree.kind in kinds] for kinds in (AVERAGES_AND_COVARIANCE, ("sum",))
    )
    upper_limits = {total.args[3] for total in sums}
    scoped_facts = [fact for fact in facts if fact.is_in_scope and fact.statement.kind == "chain"]
    # As in "for i <= k" or "for X > 0"
    restricted = {
        fact.head
        for fact in scoped_facts
        if fact.body != make_number(1) and (fact.statement.args[1].text != "le" or fact.body not in upper_limits)
    }
    for fact in (fact for fact in scoped_facts if fact.statement.args[1].text == "eq" and averages):
        moment = fact.head
        indices = {index for symbol in moment.names for index in symbol.args if index.kind == "name"}
        is_listed = any(
            other.head == moment.replace_subtrees(dict.fromkeys(indices, make_number(1))) for other in scoped_facts
        )
        is_common = is_moment(moment) and bool(indices) and (is_listed or not indices & (restricted | upper_limits))
        if is_common and any(total.has_kind(moment.kind) for total in sums):
            yield fact
        elif moment.kind == "expectation" and (subject := get_average_body(moment)).kind == "name":
            is_summed = is_common and fact.is_unqualified and sums and {a.kind for a in averages} == {"expectation"}
            is_conditional = get_conditioning_names(moment) and not get_conditioning_names(moment) & {
                symbol.text for symbol in restricted
            }
            if (
                is_summed or (is_conditional and get_conditioning_levels([*averages, moment]))
            ) and not fact.body.has_subtree(subject):
                shifted = make_node("add", subject, make_node("neg", moment), fact.body)
                yield Fact(make_relation(subject, "eq", shifted), fact.origin)


def define_overall_means(nodes: Sequence[Node], obligation: Obligation) -> Iterator[Fact]:
    """Yield the definition bias = E_x[bias(x)] for each undefined word, such as "bias", whose mean is in `nodes`."""
    means = [subtree for tree in nodes for subtree in tree.walk() if subtree.kind == "expectation"]
    summands = [subtree for tree in nodes for subtree in get_operands(tree, "add") if subtree.kind == "name"]
    for word in summands:
        if not is_letter(word.stem) and word not in (obligation.left, *(fact.head for fact in obligation.definitions)):
            pointwise = ((subtree, mean.args[1]) for mean in means for subtree in get_operands(mean.args[0], "add"))
            for call, variable in pointwise:
                if call.kind == "call" and call.args[0] == word:
                    yield Fact(make_relation(word, "eq", make_node("expectation", call, variable)), CONVENTION_ORIGIN)


def expand_shorthand(tree: Node) -> Node:
    """Return `tree` with x_1 + ... + x_n as a sum, and [F(x)]_a^b as a difference."""
    tree = tree.map_args(expand_shorthand)
    if DOTS in tree.args:
        return expand_ellipsis(tree)
    if tree.kind == "evaluated" and NOTHING not in tree.args:
        body, low, high = tree.args
        names = {symbol for symbol in body.names if symbol.text not in ("e", "pi")}
        if low.kind == "chain":
            names, low, high = {low.args[0]}, low.args[2], high.args[2] if high.kind == "chain" else high
        if len(names) == 1 and not high.has_kind("infinity") and not low.has_kind("infinity"):
            (variable,) = names
            return make_node(
                "add", body.replace_subtrees({variable: high}), make_node("neg", body.replace_subtrees({variable: low}))
            )
    return tree
