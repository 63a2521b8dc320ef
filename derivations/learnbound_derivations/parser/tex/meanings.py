"""The meanings of commands, in the sense of TeX's \\meaning, and their table with TeX's group scoping."""

import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, Literal

from learnbound_derivations.parser.lexer.tokens import Token

Handler = Callable[[Any, Token], None]  # Takes the `Engine`, which is defined above this module, and the command.

INTERNAL_NAME = re.compile(r"\\(?=..).*[@:].*")
BOX_COMMANDS = frozenset((r"\mathchoice", r"\mathpalette", r"\kern", r"\mkern", r"\ooalign", r"\setbox", r"\halign"))
MAX_GROUP_DEPTH = 255  # TeX's own limit


@dataclass(frozen=True)
class Parameter:
    """One parameter of a macro. `opener` and `delimiter` are token texts."""

    kind: Literal["mandatory", "delimited", "optional", "flag", "embellishment", "verbatim", "body", "overlay"]
    opener: str = ""
    delimiter: tuple[str, ...] = ()
    default: tuple[Token, ...] = ()
    is_nesting: bool = False  # Whether `opener` and `delimiter` pair up inside the argument


@dataclass(frozen=True, eq=False)
class Macro:
    """A command that expands to `body`, with its arguments substituted."""

    body: tuple[Token | int, ...]  # An int is the index of a parameter.
    parameters: tuple[Parameter, ...] = ()
    prefix: tuple[str, ...] = ()  # Token texts that must follow the macro's name
    is_protected: bool = False  # Not expanded by \edef
    is_long: bool = False
    keeps_positions: bool = False  # Otherwise the tokens of the body take the position of the call.

    @cached_property
    def body_texts(self) -> tuple[str | int, ...]:
        return tuple(item if isinstance(item, int) else item.text for item in self.body)

    @cached_property
    def low_level_commands(self) -> frozenset[str]:
        """The package-internal and box-building commands in the body."""
        texts = (text for text in self.body_texts if isinstance(text, str))
        return frozenset(text for text in texts if text in BOX_COMMANDS or INTERNAL_NAME.fullmatch(text))

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Macro) and self._get_key() == other._get_key()

    def __hash__(self) -> int:
        return hash(self._get_key())

    def _get_key(self) -> tuple[object, ...]:
        parameters = tuple((item.kind, item.delimiter, *(t.text for t in item.default)) for item in self.parameters)
        return self.body_texts, parameters, self.prefix, self.is_protected, self.is_long and bool(parameters)


@dataclass(frozen=True)
class Primitive:
    """A built-in command, which `handler` implements."""

    name: str
    handler: Handler
    is_expandable: bool = False
    is_conditional: bool = False  # Whether a \fi closes it


@dataclass(frozen=True)
class Alias:
    """A character, or a command that the engine passes on unexpanded."""

    text: str


@dataclass(frozen=True)
class Register:
    """An integer register. Its value is the Constant that the table holds under `key`."""

    key: str


@dataclass(frozen=True)
class Constant:
    """An integer constant; `value` is None if it is unknown."""

    value: int | None


@dataclass(frozen=True)
class Ambiguous:
    """The meanings that the branches of an undecided `condition` left. None stands for undefined."""

    alternatives: tuple["Meaning | None", ...]
    condition: str


Meaning = Macro | Primitive | Alias | Register | Constant | Ambiguous


def is_conditional(meaning: Meaning | None) -> bool:
    """Return whether `meaning`, or any of its alternatives, is a conditional primitive."""
    if isinstance(meaning, Ambiguous):
        return any(map(is_conditional, meaning.alternatives))
    return isinstance(meaning, Primitive) and meaning.is_conditional


def compile_body(tokens: Sequence[Token], parameter_count: int) -> tuple[Token | int, ...]:
    """Return `tokens` with #1, #2, ... replaced by parameter indices and ## by #."""
    body: list[Token | int] = []
    references = ["#", *map(str, range(1, parameter_count + 1))]
    follows_hash = False
    for token in tokens:
        if follows_hash and token.text in references:
            body[-1] = token if token.text == "#" else int(token.text) - 1
        else:
            body.append(token)
        follows_hash = token.text == "#" and not follows_hash
    return tuple(body)


def merge_meanings(meanings: Iterable[Meaning | None], condition: str) -> Meaning | None:
    """Return the common value of `meanings`, or an Ambiguous that lists them."""
    nested = (item.alternatives if isinstance(item, Ambiguous) else (item,) for item in meanings)
    alternatives = tuple(dict.fromkeys(item for group in nested for item in group))
    return alternatives[0] if len(alternatives) == 1 else Ambiguous(alternatives, condition)


@dataclass
class Group:
    """An open TeX group, with the state to restore when it closes."""

    opener: str  # "{", "\begingroup", "$" or the name of an environment
    extra_letters: str  # Outside the group
    position: int = -1  # Of an environment's \begin
    saved: dict[str, Meaning | None] = field(default_factory=dict)


class Scopes:
    """The current meaning of each command, and the stack of open groups."""

    def __init__(self, meanings: Mapping[str, Meaning]) -> None:
        self.meanings: dict[str, Meaning | None] = dict(meanings)
        self.groups: list[Group] = []
        self.extra_letters = ""  # Characters that count as letters in a command's name

    def assign_meaning(self, name: str, meaning: Meaning | None, is_global: bool) -> None:
        """Set the `meaning` of the command `name`, until the innermost group closes unless `is_global` is set."""
        if is_global:
            for group in self.groups[-MAX_GROUP_DEPTH:]:
                group.saved.pop(name, None)
        elif self.groups:
            self.groups[-1].saved.setdefault(name, self.meanings.get(name))
        self.meanings[name] = meaning

    def open_group(self, opener: str, position: int = -1) -> None:
        """Push a group that the text `opener` starts at `position`."""
        self.groups.append(Group(opener, self.extra_letters, position))

    def close_group(self, opener: str) -> None:
        """Close the innermost group if `opener` opened it."""
        if self.groups and self.groups[-1].opener == opener:
            self.unwind_groups(len(self.groups) - 1)

    def close_through(self, opener: str) -> None:
        """Close the innermost group that `opener` opened, if any, and the groups left open inside it."""
        for depth in reversed(range(len(self.groups))[-MAX_GROUP_DEPTH:]):
            if self.groups[depth].opener == opener:
                self.unwind_groups(depth)
                return

    def unwind_groups(self, depth: int) -> None:
        """Close groups until `depth` remain, and restore the meanings that they saved."""
        while len(self.groups) > depth:
            group = self.groups.pop()
            self.meanings.update(group.saved)
            self.extra_letters = group.extra_letters

    def find_environment(self, position: int) -> str:
        """Return the name of the outermost open environment that begins at `position`, or ""."""
        return next((group.opener for group in self.groups[-MAX_GROUP_DEPTH:] if group.position == position), "")


PRIMITIVES: dict[str, Meaning] = {}


def register_primitive(names: str, is_expandable: bool = False) -> Callable[[Handler], Handler]:
    """Return a decorator that makes a function the handler of the space-separated commands in `names`.

    The handler receives the calling token, with the primitive's own name as its text.
    """

    def register(handler: Handler) -> Handler:
        PRIMITIVES.update({name: Primitive(name, handler, is_expandable) for name in names.split()})
        return handler

    return register
