"""The syntax tree that the grammar builds, before name resolution.

In addition to the kinds of a Term, a node can be:

    name      `text` is a template such as "x_#" or "g^(#)", with one of `args` for each #
    apply     a name and the bracket content after it, not yet resolved as a call or a product
    call      an `apply` node that is resolved as a call
    either    the interpretations of ambiguous notation, the most likely first
    unlikely  inside `either`: an interpretation that can prevent a step's refutation, but cannot prove it
    chain     expressions with a `relator` node, the relation sign, between each adjacent pair
    other     notation that a Term cannot express; `text` is a template
"""

from __future__ import annotations

import operator
import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field

from learnbound_derivations.expressions.terms import AVERAGES

AVERAGES_AND_COVARIANCE = (*AVERAGES, "covariance")  # A Node has a kind for covariance, and a Term has none.


@dataclass(frozen=True)
class Node:
    """An immutable syntax tree node. Equality ignores `offset`, its position in the source."""

    kind: str
    args: tuple[Node, ...] = ()
    text: str = ""
    offset: int = field(default=0, compare=False)
    size: int = field(default=1, init=False, compare=False, repr=False)  # Node count of the tree
    height: int = field(default=1, init=False, compare=False, repr=False)
    _hash: int = field(default=0, init=False, compare=False, repr=False)
    _subtree_nodes: tuple[Node, ...] = field(default=(), init=False, compare=False, repr=False)

    def __post_init__(self) -> None:
        object.__setattr__(self, "_hash", hash((self.kind, self.args, self.text)))
        if self.args:
            object.__setattr__(self, "size", 1 + sum([arg.size for arg in self.args]))
            object.__setattr__(self, "height", 1 + max([arg.height for arg in self.args]))

    def __hash__(self) -> int:
        return self._hash

    def __reduce__(self) -> tuple[type[Node], tuple[object, ...]]:
        return Node, (self.kind, self.args, self.text, self.offset)  # Another process hashes strings differently.

    def walk(self) -> tuple[Node, ...]:
        """Return this node and all its descendants in preorder. The result is cached, since most queries use it."""
        if not self._subtree_nodes:
            nodes, pending = [], [self]
            while pending:
                nodes.append(current := pending.pop())
                pending.extend(reversed(current.args))
            object.__setattr__(self, "_subtree_nodes", tuple(nodes))
        return self._subtree_nodes

    def map_args(self, transform: Callable[[Node], Node]) -> Node:
        """Return this node with `transform` applied to each argument; the same object if none changes."""
        args = tuple(map(transform, self.args))
        return self if all(map(operator.is_, args, self.args)) else Node(self.kind, args, self.text, self.offset)

    def has_kind(self, *kinds: str) -> bool:
        """Return whether this node or a descendant has one of `kinds`."""
        return any(part.kind in kinds for part in self.walk())

    def has_subtree(self, subtree: Node) -> bool:
        """Return whether this node or a descendant equals `subtree`."""
        return subtree in self.walk()

    def replace_subtrees(self, replacements: dict[Node, Node]) -> Node:
        """Return this tree with each outermost subtree that is a key of `replacements` replaced by its value."""
        return replacements.get(self) or self.map_args(lambda arg: arg.replace_subtrees(replacements))

    @property
    def names(self) -> list[Node]:
        """The `name` nodes of this tree, in preorder."""
        return [part for part in self.walk() if part.kind == "name"]

    @property
    def stem(self) -> str:
        """The text of a name without its scripts and primes."""
        return re.split(r"[_^']", self.text)[0]


NOTHING = Node("nothing")
PLUS_MINUS = Node("other", text="±")  # A sign factor, with one value throughout a step


def make_node(kind: str, *args: Node, text: str = "") -> Node:
    """Return a node of `kind` with `args` and `text`, at the offset of its first argument."""
    return Node(kind, args, text, args[0].offset if args else 0)


def make_number(value: int | str) -> Node:
    """Return a `number` node whose text is `value`."""
    return Node("number", text=str(value))


def make_name(text: str) -> Node:
    """Return a `name` node for `text`, with no indices."""
    return Node("name", text=text)


def make_other_node(template: str, *args: Node) -> Node:
    """Return an `other` node, for notation that a Term cannot express; each # in `template` is one of `args`."""
    return make_node("other", *args, text=template)


def join_operands(kind: str, operands: Sequence[Node]) -> Node:
    """Return a node of `kind` over `operands`, or the operand itself if there is only one."""
    return operands[0] if len(operands) == 1 else make_node(kind, *operands)


def get_operands(tree: Node, kind: str) -> tuple[Node, ...]:
    """Return the arguments of `tree` if its kind is `kind`, and `(tree,)` otherwise."""
    return tree.args if tree.kind == kind else (tree,)


def make_relation(left: Node, sign: str, right: Node) -> Node:
    """Return the `chain` node that relates `left` to `right` by `sign`, a relation kind such as "le"."""
    return make_node("chain", left, Node("relator", text=sign), right)


def iterate_relations(chain: Node) -> Iterator[tuple[Node, str, Node]]:
    """Yield `(left, sign, right)` for each pair of adjacent sides of the `chain` node."""
    for index in range(1, len(chain.args), 2):
        yield chain.args[index - 1], chain.args[index].text, chain.args[index + 1]
