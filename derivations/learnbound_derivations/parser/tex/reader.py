"""Runs the engine on a TeX source, on single commands in Markdown, or on one formula."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from functools import cache
from pathlib import Path

from learnbound_derivations.errors import InputError
from learnbound_derivations.parser.lexer.tokens import ParseError, Token, tokenize
from learnbound_derivations.parser.sources import Source
from learnbound_derivations.parser.tex import boxes, command_tables, definitions, loops, modes, overlays
from learnbound_derivations.parser.tex.conditionals import close_conditionals
from learnbound_derivations.parser.tex.engine import Engine
from learnbound_derivations.parser.tex.files import COMMENT, FileState, Package
from learnbound_derivations.parser.tex.inclusion import (
    load_package_data,
    read_definitions,
    read_file,
    read_preamble,
    read_source,
)
from learnbound_derivations.parser.tex.meanings import PRIMITIVES, Macro, Meaning
from learnbound_derivations.parser.tex.output import Math, Prose
from learnbound_derivations.parser.tex.stream import BudgetExceededError, insert_spaces

PRIMITIVE_MODULES = (boxes, definitions, loops, modes, overlays)  # Importing a module registers its primitives.
BUDGET_MESSAGE = "macro expansion exceeds the limit for the document, so the rest of it is not read"


@cache
def _load_initial_meanings() -> tuple[Mapping[str, Meaning], Mapping[str, Meaning]]:
    """Return the meanings that LaTeX defines, and the defaults for commands that a document leaves undefined."""
    engine = Engine(PRIMITIVES, {}, FileState())
    engine.scopes.extra_letters = "@"
    read_source(engine, load_package_data()["kernel.tex"])
    kernel = {name: meaning for name, meaning in engine.scopes.meanings.items() if meaning}
    read_source(engine, load_package_data()["defaults.tex"])
    defaults = {name: meaning for name, meaning in engine.scopes.meanings.items() if meaning and name not in kernel}
    for names, body in command_tables.DEFAULT_NOTATION.items():
        defaults |= {f"\\{name}": Macro(tuple(tokenize(body)), is_protected=True) for name in names.split()}
    return kernel, defaults


class TexReader:
    """Reads the sources of one document, which share their definitions."""

    def __init__(self, files: FileState | None = None) -> None:
        self.engine = Engine(*_load_initial_meanings(), files or FileState())

    def read_source(self, source: Source, is_whole_file: bool) -> list[Prose | Math]:
        """Return the content of the TeX `source` and of the files that it includes."""
        engine = self.engine
        engine.has_local_definitions = source.cell is None
        engine.last_position = engine.stream.register_source(source)
        try:
            if is_whole_file and r"\documentclass" not in COMMENT.sub("", source.original_text):
                self._read_context(Path(source.file))
            if is_whole_file:
                read_file(engine, Path(source.file), source)
            else:
                read_source(engine, source)
        except BudgetExceededError:
            self._report_exceeded_budget()
        return self._collect_output()

    def _read_context(self, fragment: Path) -> None:
        """Take the definitions of the .sty files beside `fragment`, and of the preamble of a file that includes it."""
        engine, files = self.engine, self.engine.files
        directory = fragment.parent.resolve()
        for path in files.cache.list_files(directory, ".sty"):
            with suppress(InputError, OSError), read_definitions(engine, Package([])):
                if path != fragment.resolve() and files.find_file(str(path), ".sty"):
                    read_file(engine, path)
        for parent in (directory, *directory.parents[:2]):
            for path in files.cache.find_main_files(parent, fragment.stem, files.allowed_directories):
                if path.resolve() != fragment.resolve():
                    read_preamble(engine, path)
                    files.included_only = None
                    return
        files.has_unread_packages = True
        with read_definitions(engine), engine.stream.redirect_input(engine.hooks.pop("begindocument", ())):
            engine.process_input()

    def is_active(self, command: str) -> bool:
        """Return whether `command` in Markdown prose may define something or open a formula."""
        meaning = self.engine.scopes.meanings.get(command)
        if meaning is _load_initial_meanings()[0].get(command):
            return command in definitions.DEFINERS
        return isinstance(meaning, Macro) and not {r"\[", r"\begin", "$"}.isdisjoint(meaning.body_texts)

    def run_command(self, source: Source, offset: int) -> tuple[list[Math], int]:
        """Run the command at `offset` in the Markdown `source`. Return its formulas and the offset after it."""
        engine, stream = self.engine, self.engine.stream
        engine.has_local_definitions = False
        with stream.redirect_input(text=source.text, base=stream.register_source(source)):
            stream.offset = offset
            try:
                stream.push_tokens(list(filter(None, [stream.read_token()])))
                while (stream.pending or engine.formula) and engine.process_next_command():
                    pass
            except BudgetExceededError:
                self._report_exceeded_budget()
            end = stream.offset
        return [item for item in self._collect_output() if isinstance(item, Math)], end

    def expand_formula(self, source: Source, tokens: Sequence[Token], is_display: bool) -> list[Math]:
        """Return the formula `tokens` of `source` with its macros expanded; more than one if it has overlays."""
        engine = self.engine
        engine.has_local_definitions = False
        base = engine.stream.register_source(source)
        engine.open_formula(Token(modes.EXTERNAL_OPENER, base + (tokens[0].offset if tokens else 0)), is_display)
        try:
            with engine.stream.redirect_input(
                insert_spaces([Token(t.text, base + t.offset, t.is_spaced) for t in tokens])
            ):
                engine.process_input()
                engine.close_formula()
                engine.process_input()
        except BudgetExceededError:
            self._report_exceeded_budget()
        return [item for item in self._collect_output() if isinstance(item, Math)]

    def _report_exceeded_budget(self) -> None:
        engine = self.engine
        engine.formula, engine.is_silent = None, False
        engine.conditionals.clear()
        engine.undecided.clear()
        engine.emit_error(ParseError(BUDGET_MESSAGE, engine.last_position))

    def _collect_output(self) -> list[Prose | Math]:
        engine = self.engine
        engine.stream.token_budget = max(engine.stream.token_budget, 0)
        with suppress(BudgetExceededError), engine.stream.redirect_input():
            engine.abandon_formula()
            close_conditionals(engine, 0)
        output, engine.output, engine.is_finished = engine.output, [], False
        engine.files.document_depths.clear()
        return output


def expand_text(text: str) -> list[Token]:
    """Return the tokens of the single formula `text`, with the default macros expanded."""
    tokens = tokenize(text)
    if "\\" not in text:
        return tokens
    formula, *others = TexReader().expand_formula(Source("<formula>", text, is_tex=True), tokens, is_display=True)
    if formula.error or others:
        raise formula.error or ParseError("expected one formula")
    return formula.tokens
