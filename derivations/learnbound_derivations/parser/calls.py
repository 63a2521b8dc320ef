"""Decides whether a name before a bracket, as in a(x + y), is a call or a product.

The caller supplies what it knows about the name as a `NameInfo`; the rules that combine it with the content of the
bracket are here.
"""

from collections.abc import Collection
from dataclasses import dataclass
from enum import Enum, auto
from typing import NamedTuple

from learnbound_derivations.parser.names import strip_fonts
from learnbound_derivations.parser.syntax import Node
from learnbound_derivations.parser.translation import get_head

CONSTANT_NAMES = ("e", "pi")
NON_NUMERIC_KINDS = ("given", "chain", "set", "list", "operator")
SEQUENCE_LETTERS = ("w", "x", "y", "z")


@dataclass(frozen=True, kw_only=True)
class NameInfo:
    """What a caller knows about a name that precedes a bracket."""

    can_be_undeclared_function: bool  # True in a document; in a single formula, every function is declared or built in.
    is_function: bool  # Declared or defined as a function
    is_variable: bool  # Declared or defined as a value, or also used without a bracket
    is_letter: bool  # A single letter, which can be a variable without being known as one
    factor_kinds: Collection[str]  # The kinds of bracket content that the letter multiplies by convention
    is_function_letter: bool = False  # A function by convention, such as f or phi
    is_used_as_scalar: bool = False  # The context overrides `is_function_letter`.


class Alternative(Enum):
    """How plausible the interpretation is that was not chosen."""

    IMPOSSIBLE = auto()
    UNLIKELY = auto()
    LIKELY = auto()


class Resolution(NamedTuple):
    """The default interpretation of a name before a bracket, and the plausibility of the other one."""

    is_product: bool
    alternative: Alternative


CALL = Resolution(False, Alternative.IMPOSSIBLE)
PRODUCT = Resolution(True, Alternative.IMPOSSIBLE)
PROBABLE_CALL = Resolution(False, Alternative.UNLIKELY)
PROBABLE_PRODUCT = Resolution(True, Alternative.UNLIKELY)


def resolve_application(application: Node, info: NameInfo) -> Resolution:
    """Return whether the `apply` node `application` is a call or a product, given `info` about its name."""
    head, content = get_head(application), application.args[1]
    if info.is_function and not (info.is_variable and content.kind == "add"):
        return CALL
    if _has_argument_list(application) and (info.can_be_undeclared_function or application.args[2:]):
        return CALL
    is_iterate = (
        info.can_be_undeclared_function and strip_fonts(head.stem) in SEQUENCE_LETTERS and _is_shifted_index(content)
    )
    if is_iterate and content.args[0].text == "t":  # w(t + 1), even if w is also a variable
        return PROBABLE_CALL
    is_atomic = content.kind in ("name", "number")
    if info.is_function_letter:
        return CALL if is_atomic else _resolve_function_letter(info)
    if info.is_variable or head.text in CONSTANT_NAMES:
        return PROBABLE_CALL if is_atomic and info.can_be_undeclared_function else PRODUCT
    if not info.is_letter or is_atomic:
        return CALL
    return PROBABLE_PRODUCT if content.kind in info.factor_kinds and not is_iterate else PROBABLE_CALL


def _resolve_function_letter(info: NameInfo) -> Resolution:
    """Return the resolution of a letter such as f, described by `info`, before a compound expression."""
    if not info.is_variable:
        return PRODUCT if info.is_used_as_scalar else CALL
    return PROBABLE_PRODUCT if info.is_used_as_scalar else Resolution(False, Alternative.LIKELY)


def _has_argument_list(application: Node) -> bool:
    """Return whether the bracket of `application` holds several arguments, a condition, a relation or a set."""
    _, content, *other_arguments = application.args
    has_semicolon = content.kind == "other" and ";" in content.text
    return bool(other_arguments) or content.kind in NON_NUMERIC_KINDS or has_semicolon


def _is_shifted_index(content: Node) -> bool:
    """Return whether `content` is an index plus an offset, such as t + 1 or n - 2."""
    return content.kind == "add" and content.args[-1].has_kind("number") and content.args[0].text in ("t", "n", "k")
