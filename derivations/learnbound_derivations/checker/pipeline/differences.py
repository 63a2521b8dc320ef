"""Finds the subexpressions in which the two sides of a step differ."""

from learnbound_derivations.parser.syntax import Node, join_operands

Pair = tuple[Node, Node]


def find_differences(left: Node, right: Node) -> list[Pair]:
    """Return the smallest pairs of subexpressions whose equality would make `left` and `right` identical."""
    if left == right:
        return []
    if left.kind == right.kind and left.kind in ("add", "mul"):
        left_parts, right_parts = find_unshared_operands(left, right)
        if not (left_parts and right_parts):
            return [(left, right)]
        if len(left_parts) != len(right_parts):
            return [(join_operands(left.kind, left_parts), join_operands(left.kind, right_parts))]
    elif (left.kind, left.text, len(left.args)) == (
        right.kind,
        right.text,
        len(right.args),
    ) and _should_compare_operands(left, right):
        left_parts, right_parts = list(left.args), list(right.args)
    else:
        return [(left, right)]
    return list(
        dict.fromkeys(pair for parts in zip(left_parts, right_parts, strict=True) for pair in find_differences(*parts))
    )


def find_unshared_operands(left: Node, right: Node) -> tuple[list[Node], list[Node]]:
    """Return the operands that only `left` has, and those that only `right` has."""
    left_parts, right_parts = [], list(right.args)
    for part in left.args:
        if part in right_parts:
            right_parts.remove(part)
        else:
            left_parts.append(part)
    return left_parts, right_parts


def _should_compare_operands(left: Node, right: Node) -> bool:
    """Return whether to recurse into `left` and `right`: not into names, calls, or operands that all differ."""
    if left.kind in ("name", "call", "number"):
        return False
    return len(left.args) == 1 or any(map(Node.__eq__, left.args, right.args))
