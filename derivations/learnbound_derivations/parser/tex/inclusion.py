"""Commands that read other files: text, classes and packages. Also the document environment."""

import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import cache
from importlib import resources
from pathlib import Path

from learnbound_derivations.errors import InputError
from learnbound_derivations.parser.lexer.tokens import MAX_DEPTH, ParseError, Token
from learnbound_derivations.parser.sources import Source
from learnbound_derivations.parser.tex import command_tables
from learnbound_derivations.parser.tex.arguments import read_argument, read_optional_argument, skip_to_environment
from learnbound_derivations.parser.tex.conditionals import close_conditionals, join_undecided, push_branches
from learnbound_derivations.parser.tex.engine import PICTURE_FLAG, Engine
from learnbound_derivations.parser.tex.files import Package
from learnbound_derivations.parser.tex.meanings import Macro, compile_body, register_primitive
from learnbound_derivations.parser.tex.stream import SPACE, is_command, join_text, make_tokens

INPUT_COST = 500  # What opening a file is charged to the token budget, besides its length


@cache
def load_package_data() -> dict[str, Source]:
    """Return the built-in definitions in packages/, by file name."""
    entries = resources.files(__package__).joinpath("packages").iterdir()
    return {entry.name: Source(entry.name, entry.read_text("utf-8"), is_tex=True) for entry in entries}


def read_source(engine: Engine, source: Source) -> None:
    """Process the whole of `source`."""
    base = engine.stream.register_source(source)
    engine.stream.charge_budget(len(source.original_text))
    with engine.stream.redirect_input(text=source.original_text, base=base):
        engine.process_input()


def read_file(engine: Engine, path: Path, source: Source | None = None) -> None:
    """Process the file at `path`, whose content is `source` if given, unless it is already being read."""
    files, resolved = engine.files, path.resolve()
    engine.stream.charge_budget(INPUT_COST)
    if any(resolved == open_path.resolve() for open_path in files.open_paths):
        return
    if len(files.open_paths) >= MAX_DEPTH:
        raise InputError(f"files are nested more than {MAX_DEPTH} deep")
    source = source or files.cache.load_source(path)
    files.input_paths.add(resolved)
    if not engine.is_silent:
        files.reported_paths.add(resolved)
    files.open_paths.append(path)
    try:
        read_source(engine, source)
    finally:
        files.open_paths.pop()


@contextmanager
def read_definitions(engine: Engine, package: Package | None = None) -> Iterator[None]:
    """Discard the output inside the context, and close what its input leaves open. The definitions stay."""
    saved = engine.is_silent, engine.scopes.extra_letters, engine.formula
    group_depth, conditional_depth = len(engine.scopes.groups), len(engine.conditionals)
    engine.is_silent, engine.formula = True, None
    if package:
        engine.scopes.extra_letters = "@"
        engine.files.package_stack.append(package)
    try:
        yield
    finally:
        close_conditionals(engine, conditional_depth)
        del engine.scopes.groups[group_depth:]
        engine.is_silent, engine.scopes.extra_letters, engine.formula = saved
        engine.is_finished = False
        if package:
            engine.files.package_stack.pop()


def read_preamble(engine: Engine, path: Path) -> None:
    r"""Take the definitions of the file at `path` before its \begin{document}."""
    engine.files.root_directories.append(path.parent)
    engine.files.stops_at_document = True
    try:
        with read_definitions(engine):
            read_file(engine, path)
    finally:
        engine.files.stops_at_document = False


@contextmanager
def _report_failure(call: Token) -> Iterator[None]:
    try:
        yield
    except (InputError, OSError) as error:
        raise ParseError(f"{call.text} was not followed: {error}", call.offset) from None


def _find_file(engine: Engine, name: str, suffix: str = ".tex") -> Path | None:
    search_path = engine.get_meaning(r"\input@path")
    text = "".join(map(str, search_path.body_texts)) if isinstance(search_path, Macro) else ""
    return engine.files.find_file(name.strip('"'), suffix, re.findall(r"\{([^{}]*)\}", text))


def _input_file(engine: Engine, name: str, searches_beside: bool = False) -> None:
    if not (path := _find_file(engine, name)):
        raise InputError(f"there is no TeX file {name if Path(name).suffix else f'{name}.tex'}")
    directories = engine.files.import_directories
    depth = len(directories)
    directories += [path.parent] if searches_beside else []
    try:
        read_file(engine, path)
    finally:
        del directories[depth:]


def _read_file_name(engine: Engine) -> str:
    """Return the file name that comes next: an argument in braces, or the characters up to a space."""
    uncertainty_count = len(engine.uncertainties)
    if engine.stream.peek_text() == "{":
        name = engine.read_text_argument()
    else:
        name = ""
        while (token := engine.read_expanded()) and not (token.text in (SPACE, "}") or is_command(token.text)):
            name += token.text
        engine.stream.push_tokens([token] if token else [])
    if len(engine.uncertainties) > uncertainty_count:
        raise InputError(engine.uncertainties[-1])
    return name


@register_primitive(r"\input \include \subfile \subfileinclude \includestandalone")
def include_file(engine: Engine, call: Token) -> None:
    """Process the file named after `call`, an \\input or one of its variants, unless \\includeonly excludes it."""
    read_optional_argument(engine.stream)
    with _report_failure(call):
        name, included_only = _read_file_name(engine), engine.files.included_only
        if call.text.endswith("include") and included_only is not None and _normalize_name(name) not in included_only:
            return
        is_subfile = call.text.startswith(r"\subfile")
        if is_subfile:
            engine.scopes.open_group(call.text)
        try:
            _input_file(engine, name, searches_beside=is_subfile)
        finally:
            engine.scopes.close_through(call.text)
    if call.text != r"\input":
        engine.emit_token(Token(r"\par", call.offset))


def _normalize_name(name: str) -> str:
    return Path(name.strip().removesuffix(".tex")).as_posix()


@register_primitive(r"\includeonly")
def restrict_includes(engine: Engine, call: Token) -> None:
    """Record the file list of \\includeonly, unless it depends on an undecided conditional or an unknown value."""
    uncertainty_count = len(engine.uncertainties)
    names = engine.read_text_argument().split(",")
    if not engine.undecided and len(engine.uncertainties) == uncertainty_count:
        engine.files.included_only = set(map(_normalize_name, names))


@register_primitive(r"\import \subimport \inputfrom \subinputfrom \includefrom \subincludefrom")
def import_file(engine: Engine, call: Token) -> None:
    """Process the file named by `call`, an \\import or a variant, with its directory added to the search path."""
    engine.stream.accept("*")
    files = engine.files
    with _report_failure(call):
        directory, name = _read_file_name(engine), _read_file_name(engine)
        parents = files.import_directories[-1:] if call.text.startswith(r"\sub") else []
        roots = [*parents, *files.root_directories, Path()]
        imported = next((root / directory for root in roots if (root / directory).is_dir()), None)
        if imported is None:
            raise InputError(f"there is no directory {directory}")
        files.import_directories.append(imported)
        try:
            _input_file(engine, name)
        finally:
            files.import_directories.pop()


@register_primitive(r"\IfFileExists")
def select_by_file(engine: Engine, call: Token) -> None:
    """A TeX file is looked up beside the document. Whether any other file exists cannot be decided."""
    name = engine.read_text_argument()
    if_found, if_missing = read_argument(engine.stream), read_argument(engine.stream)
    try:
        path = _find_file(engine, name)
        is_decided = path is not None or Path(name).suffix in ("", ".tex")
    except (InputError, OSError):
        path, is_decided = None, False
    push_branches(engine, call, path is not None if is_decided else None, if_found, if_missing)


@register_primitive(r"\endinput")
def end_file(engine: Engine, call: Token) -> None:
    """Discard the current file after the line of \\endinput, unless that is in an undecided conditional."""
    if not engine.undecided:
        line_end = engine.stream.text.find("\n", engine.stream.offset)
        engine.stream.text = engine.stream.text[: line_end + 1] if line_end >= 0 else engine.stream.text


def _split_options(engine: Engine, tokens: Sequence[Token] | None) -> list[str]:
    return [option.strip() for option in join_text(engine.expand_tokens(tokens or ())).split(",")]


@register_primitive(r"\documentclass")
def load_document_class(engine: Engine, call: Token) -> None:
    """Load the class named by \\documentclass. Inside a document body, skip to \\begin{document} instead."""
    if engine.files.document_depths:  # An included file that also compiles alone
        skip_to_environment(engine.stream, r"\begin", "document", call)
        return
    options, name = _split_options(engine, read_optional_argument(engine.stream)), engine.read_text_argument()
    with _report_failure(call):
        if name != "subfiles":
            engine.files.class_options = options
            _load_package(engine, name, ".cls", options)
        elif path := _find_file(engine, options[0]):
            read_preamble(engine, path)
        else:
            raise InputError(f"there is no TeX file {options[0]}")


@register_primitive(r"\usepackage \RequirePackage \RequirePackageWithOptions \LoadClass \LoadClassWithOptions")
def load_packages(engine: Engine, call: Token) -> None:
    """Load each package or class named after `call`, and report those that fail."""
    options = _split_options(engine, read_optional_argument(engine.stream))
    if call.text.endswith("WithOptions") and engine.files.package_stack:
        options = engine.files.package_stack[-1].options
    for name in _split_options(engine, read_argument(engine.stream)):
        try:
            with _report_failure(call):
                _load_package(engine, name, ".cls" if "Class" in call.text else ".sty", options)
        except ParseError as error:
            engine.report_error(error)


def _load_package(engine: Engine, name: str, suffix: str, options: list[str]) -> None:
    files = engine.files
    if name + suffix in files.loaded_packages:
        return
    files.loaded_packages.add(name + suffix)
    data = load_package_data().get(name + suffix)
    path = None if data else _find_file(engine, name, suffix)
    if not path and "/" in name:  # TeX's own packages are named without a directory.
        raise InputError(f"there is no TeX file {name}{suffix}")
    files.has_unread_packages |= not path and name not in command_tables.TRANSPARENT_PACKAGES
    with read_definitions(engine, Package([*files.passed_options[name], *options], is_local=data is None)):
        if data:  # Its commands apply even if it is uncertain whether the package is loaded.
            undecided, engine.undecided = engine.undecided, []
            read_source(engine, data)
            engine.undecided = undecided
        elif path:
            read_file(engine, path)


@register_primitive(r"\PassOptionsToPackage \PassOptionsToClass")
def pass_options(engine: Engine, call: Token) -> None:
    """Record the options that `call` passes to a package or class that is loaded later."""
    options = _split_options(engine, read_argument(engine.stream))
    engine.files.passed_options[engine.read_text_argument()] += options


@register_primitive(r"\DeclareOption")
def declare_option(engine: Engine, call: Token) -> None:
    """Store the code of a \\DeclareOption for the package that is being loaded."""
    name = "*" if engine.stream.accept("*") else engine.read_text_argument()
    code = Macro(compile_body(read_argument(engine.stream), 0))
    if engine.files.package_stack:
        engine.files.package_stack[-1].option_macros[name] = rf"\ds@{name}"
        engine.define_command(rf"\ds@{name}", code)


@register_primitive(r"\ProcessOptions \ExecuteOptions")
def process_options(engine: Engine, call: Token) -> None:
    """Push the code of the current package's selected options, or of those that \\ExecuteOptions lists."""
    engine.stream.accept("*")
    requested = _split_options(engine, read_argument(engine.stream)) if call.text == r"\ExecuteOptions" else None
    for package in engine.files.package_stack[-1:]:
        selected = {*package.options, *engine.files.class_options}
        names = requested or [name for name in package.option_macros if name in selected]
        engine.stream.push_tokens(make_tokens(call.offset, *filter(None, map(package.option_macros.get, names))))


@register_primitive(r"\AddToHook")
def add_to_hook(engine: Engine, call: Token) -> None:
    """Append the code of an \\AddToHook to its hook, or push it if `begindocument` has already run."""
    name = engine.read_text_argument()
    read_optional_argument(engine.stream)
    code = read_argument(engine.stream)
    if name == "begindocument" and engine.files.document_depths:
        engine.stream.push_tokens(code)
    else:
        engine.hooks.setdefault(name, []).extend(join_undecided(call, code) if engine.undecided else code)


@register_primitive(r"\document")
def begin_document(engine: Engine, call: Token) -> None:
    """Push the `begindocument` hook, followed by the command that starts the document body."""
    engine.stream.push_tokens([*engine.hooks.pop("begindocument", ()), Token(r"\@beginbody", call.offset)])


@register_primitive(r"\@beginbody")
def begin_body(engine: Engine, call: Token) -> None:
    """Record the start of the document body, or stop the engine if it reads only a preamble."""
    if engine.files.stops_at_document:
        engine.is_finished = True
    else:
        engine.scopes.assign_meaning(PICTURE_FLAG, None, is_global=True)  # A poster class may have opened a picture.
        engine.files.document_depths.append(len(engine.files.open_paths))


@register_primitive(r"\enddocument")
def end_document(engine: Engine, call: Token) -> None:
    """End the current file if another one includes it, or else all reading."""
    depths = engine.files.document_depths
    is_nested = len(depths) > 1
    if is_nested:
        depths.pop()
    if engine.undecided:
        return
    if is_nested or len(engine.files.open_paths) > max(depths, default=1):
        engine.stream.offset = len(engine.stream.text)
    else:
        engine.stream.push_tokens([*engine.hooks.pop("enddocument", ()), Token(r"\@endbody", call.offset)])


@register_primitive(r"\@endbody")
def end_body(engine: Engine, call: Token) -> None:
    """Stop the engine at the end of the document body."""
    engine.is_finished = True
