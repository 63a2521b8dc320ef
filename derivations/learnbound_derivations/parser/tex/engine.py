"""The expansion loop. It runs a document's macros as TeX would, and typesets nothing.

A command that has no meaning here is passed on unexpanded, and its arguments are read as ordinary input.
"""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

from learnbound_derivations.parser.lexer.tokens import MAX_TOKENS, ParseError, Token
from learnbound_derivations.parser.markdown.dollars import RELATION
from learnbound_derivations.parser.tex import command_tables
from learnbound_derivations.parser.tex.arguments import read_argument, read_arguments
from learnbound_derivations.parser.tex.meanings import (
    BOX_COMMANDS,
    PRIMITIVES,
    Alias,
    Ambiguous,
    Macro,
    Meaning,
    Primitive,
    Register,
    Scopes,
    is_conditional,
)
from learnbound_derivations.parser.tex.output import Math, OpenFormula, Prose
from learnbound_derivations.parser.tex.stream import PARAGRAPH, TokenStream, is_control_word, join_text

if TYPE_CHECKING:
    from learnbound_derivations.parser.tex.files import FileState

MAX_EXPANSIONS = 5000  # That one command in the source may cause
MAX_RECURSIVE_TOKENS = 200_000  # That they may produce, once there are more than RECURSION_THRESHOLD of them
RECURSION_THRESHOLD = 100
PICTURE_FLAG = "is picture"  # A key in the table of meanings


@dataclass(eq=False)
class OpenConditional:
    """A conditional whose \\fi is not reached yet, with the definitions of its branches if it is undecided."""

    call: Token
    is_evaluating: bool = True
    is_undecided: bool = False
    has_else: bool = False
    # For an undecided conditional: what its branches assigned
    initial_meanings: dict[str, Meaning | None] = field(default_factory=dict)
    global_names: set[str] = field(default_factory=set)
    branch_meanings: list[dict[str, Meaning | None]] = field(default_factory=list)


class Engine:
    """The TeX macro expander, which converts a token stream to prose and expanded formulas."""

    def __init__(self, meanings: Mapping[str, Meaning], defaults: Mapping[str, Meaning], files: "FileState") -> None:
        """`defaults` are the meanings of commands that `meanings` and the document leave undefined."""
        self.scopes = Scopes(meanings)
        self.stream = TokenStream(self.scopes)
        self.defaults = defaults
        self.files = files
        self.conditionals: list[OpenConditional] = []
        self.undecided: list[OpenConditional] = []
        self.uncertainties: list[str] = []  # One cause for each value that could not be determined
        self.prefixes: set[str] = set()  # \global, \long and \protected, before a definition
        self.hooks: dict[str, list[Token]] = {}  # The code that \AddToHook collected
        self.formula: OpenFormula | None = None
        self.output: list[Prose | Math] = []
        self.has_local_definitions = True  # False under MathJax's rules
        self.is_silent = False  # True while a file is read for its definitions alone
        self.is_finished = False
        self.pause_count = 1  # Beamer's slide counter
        self.last_position = 0
        self._expansion_counts: Counter[int] = Counter()
        self._produced_counts: Counter[int] = Counter()
        self._emitted: set[object] = set()

    def get_meaning(self, name: str) -> Meaning | None:
        """Return the current or else the default meaning of the command `name`; None if it has neither."""
        return self.scopes.meanings.get(name) or self.defaults.get(name)

    def define_command(self, name: str, meaning: Meaning | None, is_global: bool = False) -> None:
        """Assign `meaning` to the command `name`, in the current group unless `is_global` is set."""
        is_global = is_global or not self.has_local_definitions
        if self.undecided:
            initial = self.scopes.meanings.get(name) or (Alias(name) if name in command_tables.KNOWN_COMMANDS else None)
            self.undecided[-1].initial_meanings.setdefault(name, initial)
            if is_global:
                self.undecided[-1].global_names.add(name)
        self.scopes.assign_meaning(name, meaning, is_global)

    def is_defined(self, name: str) -> bool | None:
        """Return whether the command `name` is defined, or None if that depends on something that is not read."""
        meaning = self.scopes.meanings.get(name)
        if isinstance(meaning, Ambiguous):
            return None if None in meaning.alternatives else True
        if meaning or name in command_tables.KNOWN_COMMANDS or not is_control_word(name):
            return True
        if name in command_tables.BOOK_COMMANDS and not self.files.loaded_packages.isdisjoint(
            ("book.cls", "report.cls")
        ):
            return True
        may_be_external = self.files.has_unread_packages or name in self.defaults
        return None if "@" in name or (may_be_external and not self.stream.has_definition(name)) else False

    def is_opaque(self, macro: Macro) -> bool:
        """Return whether `macro` builds boxes or calls undefined internals, so that its body says nothing useful."""
        names, visited = list(macro.low_level_commands), set()
        while names:
            if (name := names.pop()) not in visited:
                visited.add(name)
                meaning = self.get_meaning(name)
                if name in BOX_COMMANDS or (meaning is None and not name.startswith((r"\@temp", r"\reserved@"))):
                    return True
                names += meaning.low_level_commands if isinstance(meaning, Macro) else ()
        return False

    @property
    def is_math_mode(self) -> bool:
        return self.formula is not None and self.formula.math_modes[-1]

    def process_input(self) -> None:
        """Process the current input to its end."""
        while not self.is_finished and self.process_next_command():
            pass

    def process_next_command(self) -> bool:
        """Process the next command or special character, and the plain text before it. Return False at the end."""
        stream, meanings = self.stream, self.scopes.meanings
        if not self.formula and (text := stream.read_plain_text()):
            self.emit_token(text)
        token = stream.read_token()
        while self.formula and token and len(token.text) == 1 and token.text not in meanings:
            self.formula.append_token(token)
            token = stream.read_token()
        if not token:
            return False
        self.last_position = token.offset
        try:
            meaning = self.resolve_meaning(token)
            if meaning is None:
                self.emit_token(token)
            elif not self.expand_token(token, meaning):
                self._execute_command(token, meaning)
        except ParseError as error:
            self._recover_from(error)
        except RecursionError:
            self._recover_from(self.abort_expansion(token, f"the expansion of {token.text} is nested too deeply"))
        return True

    def _recover_from(self, error: ParseError) -> None:
        self.prefixes.clear()
        self.conditionals[:] = [item for item in self.conditionals if not item.is_evaluating]
        self.stream.charge_budget(len(self.conditionals))
        self.report_error(error)

    def resolve_meaning(self, token: Token) -> Meaning | None:
        """Return the one meaning with which `token`, just read, is processed."""
        meaning = self.get_meaning(token.text)
        if isinstance(meaning, Primitive):
            return meaning
        if isinstance(meaning, Ambiguous):
            meaning = self._choose_alternative(token, meaning)
        if meaning is None:
            if self.is_unknown_conditional(token.text):
                return PRIMITIVES[r"\if@undecided"]
            is_test = token.text.startswith((r"\if", r"\If", r"\@if")) and token.text != r"\iff"
            return PRIMITIVES[r"\@unknowntest"] if is_test and self.stream.peek_text() == "{" else None
        if isinstance(meaning, Macro) and meaning.low_level_commands:
            # In text, an opaque macro still runs, unless it passes its own name to an internal that is not run.
            is_risky = self.formula is not None or token.text in meaning.body_texts
            if is_risky and self.is_opaque(meaning):
                return self.defaults.get(token.text)
        return meaning

    def is_unknown_conditional(self, name: str) -> bool:
        r"""Return whether the undefined command `name`, just read, is a package's conditional that \fi closes."""
        if not name.startswith(r"\if") or name == r"\iff":
            return False
        return "@" in name or name in command_tables.PACKAGE_CONDITIONALS or self.stream.peek_text() != "{"

    def _choose_alternative(self, token: Token, ambiguous: Ambiguous) -> Meaning:
        """Return the alternative that keeps the most input, and record what the choice leaves uncertain."""
        alternatives = [item for item in ambiguous.alternatives if item is not None]
        if len(alternatives) == 1:
            return alternatives[0]
        if is_conditional(ambiguous):
            return PRIMITIVES[r"\if@undecided"]
        *others, chosen = sorted(alternatives, key=_rank_alternative)
        cause = f"the definition of {token.text} depends on {ambiguous.condition}, which cannot be decided"
        self.record_uncertainty(cause, token.offset)
        if any(
            isinstance(item, Macro) and command_tables.CONTENT_COMMANDS.intersection(item.body_texts) for item in others
        ):
            self.report_error(ParseError(cause, token.offset))
        return chosen

    def record_uncertainty(self, cause: str, position: int) -> None:
        """Record that the value being computed is unknown. An open formula becomes unreadable."""
        self.uncertainties.append(cause)
        if self.formula:
            self.formula.record_error(ParseError(cause, position))

    def expand_token(self, token: Token, meaning: Meaning | None) -> bool:
        """Replace `token`, just read, by its expansion. Return False if `meaning` is not expandable."""
        if isinstance(meaning, Macro):
            self._expand_macro(token, meaning)
            return True
        if not (isinstance(meaning, Primitive) and meaning.is_expandable):
            return False
        meaning.handler(self, token if meaning.is_conditional else token._replace(text=meaning.name))
        return True

    def _expand_macro(self, call: Token, macro: Macro) -> None:
        position = call.offset
        try:
            arguments = read_arguments(self.stream, macro, call)
        except ParseError:
            if self.formula or "@" not in call.text:
                raise
            return  # An internal macro expects input from code that is not run. The input stays unconsumed.
        copied_count = sum(len(arguments[item]) for item in macro.body if isinstance(item, int)) if arguments else 0
        self._expansion_counts[position] += 1
        self._produced_counts[position] += len(macro.body) + copied_count
        count = self._expansion_counts[position]
        if count > MAX_EXPANSIONS or (
            count > RECURSION_THRESHOLD and self._produced_counts[position] > MAX_RECURSIVE_TOKENS
        ):
            raise self.abort_expansion(call, f"the macro {call.text} still expands after {count - 1} steps")
        if copied_count - sum(map(len, arguments)) > MAX_TOKENS:
            raise self.abort_expansion(call, f"the macro {call.text} expands to more than {MAX_TOKENS} symbols")
        result: list[Token] = []
        for item in macro.body:
            if isinstance(item, int):
                result += arguments[item]
            else:
                result.append(
                    item if macro.keeps_positions else Token(item.text, position, item.is_spaced or not result)
                )
        self.stream.push_tokens(result)

    def abort_expansion(self, call: Token, cause: str) -> ParseError:
        """Discard the pending tokens that stem from `call`, and return the error to raise."""
        self.stream.charge_budget(len(self.stream.pending))
        self.stream.pending[:] = [token for token in self.stream.pending if token.offset != call.offset]
        self.conditionals[:] = [item for item in self.conditionals if item.call.offset != call.offset]
        self.undecided[:] = [item for item in self.undecided if item.call.offset != call.offset]
        return ParseError(cause, call.offset)

    def read_expanded(self) -> Token | None:
        """Return the next token that is not expandable."""
        while (token := self.stream.read_token()) and self.expand_token(token, self.resolve_meaning(token)):
            pass
        return token

    def expand_tokens(self, tokens: Sequence[Token]) -> list[Token]:
        r"""Return `tokens` expanded as in the body of \edef."""
        result: list[Token] = []
        with self.stream.redirect_input(tokens):
            while token := self.stream.read_token():
                meaning = self.resolve_meaning(token)
                if meaning is PRIMITIVES[r"\noexpand"]:
                    result += filter(None, [self.stream.read_token()])
                elif meaning is PRIMITIVES[r"\unexpanded"]:
                    self.stream.push_tokens(list(filter(None, [self.read_expanded()])))
                    result += read_argument(self.stream)
                elif (isinstance(meaning, Macro) and meaning.is_protected) or not self.expand_token(token, meaning):
                    result.append(token)
        return result

    def read_text_argument(self) -> str:
        """Return the next argument, expanded, as a string without outer spaces."""
        return join_text(self.expand_tokens(read_argument(self.stream))).strip()

    def _execute_command(self, token: Token, meaning: Meaning) -> None:
        if isinstance(meaning, Primitive):
            meaning.handler(self, token if token.text == meaning.name else token._replace(text=meaning.name))
        elif isinstance(meaning, Alias):
            self.emit_token(token._replace(text=meaning.text))
        elif isinstance(meaning, Register):
            self.stream.push_tokens([Token(r"\@assign", token.offset), token])
        else:
            self.emit_token(token)

    def emit_token(self, token: Token) -> None:
        """Append `token` to the open formula, or else to the prose."""
        if self.formula:
            self.formula.append_token(token)
        elif not self.is_silent and not self.scopes.meanings.get(PICTURE_FLAG):
            text = "\n\n" if token.text == PARAGRAPH else token.text
            previous = self.output[-1] if self.output else None
            if text[0].isalpha() and isinstance(previous, Prose) and previous.text[0] == "\\":
                text = f" {text}" if previous.text[1:].isalpha() else text
            self.output.append(Prose(*self.stream.resolve_position(token.offset), text))

    def report_error(self, error: ParseError) -> None:
        """Record `error` in the open formula, or else emit it unless the engine is inside a picture."""
        if self.formula:
            self.formula.record_error(error)
        elif not self.scopes.meanings.get(PICTURE_FLAG):
            self.emit_error(error)

    def emit_error(self, error: ParseError, is_label: bool = False) -> None:
        """Append `error` to the output as an unreadable formula, unless it is a duplicate."""
        if self._is_new_output((error.offset, str(error))):
            source, offset = self.stream.resolve_position(error.offset)
            self.output.append(Math(source, [], True, ParseError(str(error), offset), is_label=is_label))

    def open_formula(self, opener: Token, is_display: bool) -> OpenFormula:
        """Start and return a formula at the delimiter `opener`; `is_display` is False for inline math."""
        self.formula = OpenFormula(opener, is_display, len(self.scopes.groups))
        self.scopes.open_group("$")
        return self.formula

    def close_formula(self) -> None:
        """End the open formula, if any, and append it or its error to the output."""
        formula, self.formula = self.formula, None
        if formula is None:
            return
        self.scopes.unwind_groups(formula.group_depth)
        self.stream.push_tokens(formula.deferred_text)
        is_label = not formula.is_display and bool(self.scopes.meanings.get(PICTURE_FLAG))
        if is_label and not RELATION.search(" ".join(token.text for token in formula.tokens)):
            return  # A name, or a coordinate calculation
        if formula.error:
            self.emit_error(formula.error, is_label)
            return
        source, opener_offset = self.stream.resolve_position(formula.opener.offset)
        base = formula.opener.offset - opener_offset
        positions = range(base, base + len(source.original_text))
        for index, variant in enumerate(formula.iterate_variants()):
            if self._is_new_output((formula.opener.offset, *variant)):
                tokens = [
                    Token(text, position - base if position in positions else opener_offset, is_spaced)
                    for text, position, is_spaced, _, _ in variant
                ]
                self.output.append(Math(source, tokens, formula.is_display, is_variant=index > 0, is_label=is_label))

    def abandon_formula(self) -> None:
        """Report the open formula, if there is one, as never closed."""
        if formula := self.formula:
            formula.record_error(ParseError(f"'{formula.opener.text}' is never closed", formula.opener.offset))
            self.close_formula()

    def _is_new_output(self, key: object) -> bool:
        """Return whether to emit the formula or error `key`. A macro or a file may repeat the same input."""
        if self.is_silent or key in self._emitted:
            return False
        self._emitted.add(key)
        return True


def _rank_alternative(meaning: Meaning) -> tuple[int, int]:
    """Return a sort key that is highest for the `meaning` that discards the least input."""
    if not isinstance(meaning, Macro):
        return -2 if meaning is PRIMITIVES[r"\verbatim"] else 0, 0
    used_count = len({item for item in meaning.body if isinstance(item, int)})
    skips_body = not {r"\comment", r"\verbatim", r"\iffalse"}.isdisjoint(meaning.body_texts)
    return -2 if skips_body else max(used_count - len(meaning.parameters), -1), len(meaning.body)
