"""Finds the TeX files that a document names, inside the directories that may be read."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from learnbound_derivations.errors import InputError
from learnbound_derivations.parser.sources import TEX_SUFFIXES, Source, load_sources

MAX_INPUTS = 1000  # Distinct files that one document reads
COMMENT = re.compile(r"(?<!\\)%.*")
INCLUDED_NAME = re.compile(
    r"\\(?:input|include|subfile|(?:sub)?(?:import|inputfrom|includefrom)\*?\s*\{[^{}]*\})"
    r"\s*\{(?:[^{}]*/)?([^{}/]*?)(?:\.tex)?\}"
)


class SourceCache:
    """The files and directory listings that the documents of one run share, so that each is read once."""

    def __init__(self) -> None:
        self._sources: dict[Path, Source] = {}
        self._listings: dict[tuple[Path, str], list[Path]] = {}
        self._main_files: dict[Path, dict[str, list[Path]]] = {}

    def load_source(self, path: Path) -> Source:
        """Return the source of the TeX file at `path`, which is read only once."""
        if path not in self._sources:
            self._sources[path] = load_sources(path)[0]
        return self._sources[path]

    def list_files(self, directory: Path, suffix: str) -> list[Path]:
        """Return the sorted paths in `directory` that end with `suffix`. The listing is cached."""
        if (directory, suffix) not in self._listings:
            self._listings[directory, suffix] = sorted(directory.glob(f"*{suffix}"))
        return self._listings[directory, suffix]

    def find_main_files(self, directory: Path, stem: str, allowed_directories: Sequence[Path]) -> list[Path]:
        r"""Return the files in `directory` that have a \begin{document} and include a file named `stem`."""
        if not _is_allowed(directory, allowed_directories):
            return []
        if directory not in self._main_files:
            index = self._main_files[directory] = defaultdict(list)
            for path in self.list_files(directory, ".tex"):
                try:
                    is_readable = _is_allowed(path, allowed_directories)
                    text = COMMENT.sub("", self.load_source(path).original_text) if is_readable else ""
                except (InputError, OSError):
                    continue  # An unrelated file
                if r"\begin{document}" in text:
                    for name in set(INCLUDED_NAME.findall(text)):
                        index[name].append(path)
        return [path for path in self._main_files[directory].get(stem, []) if _is_allowed(path, allowed_directories)]


def _is_allowed(path: Path, allowed_directories: Sequence[Path]) -> bool:
    return any(map(path.resolve().is_relative_to, allowed_directories))


@dataclass
class Package:
    """A class or package that is being read."""

    options: list[str]
    is_local: bool = True  # As opposed to built in
    option_macros: dict[str, str] = field(default_factory=dict)  # From a declared option to the macro with its code


class FileState:
    """The search directories, open files and loaded packages of one document."""

    def __init__(self, directory: Path | None = None, cache: SourceCache | None = None) -> None:
        """`directory` holds the document; with None, no file may be read."""
        self.cache = cache or SourceCache()
        self.allowed_directories = () if directory is None else (directory.resolve(), Path.cwd().resolve())
        self.root_directories = [] if directory is None else [directory]
        self.import_directories: list[Path] = []
        self.open_paths: list[Path] = []  # Innermost last
        self.input_paths: set[Path] = set()  # Resolved
        self.reported_paths: set[Path] = set()  # Resolved; the files whose formulas are in the output
        self.loaded_packages: set[str] = set()
        self.package_stack: list[Package] = []
        self.passed_options: dict[str, list[str]] = defaultdict(list)
        self.class_options: list[str] = []
        self.included_only: set[str] | None = None
        self.has_unread_packages = False
        self.document_depths: list[int] = []  # For each open document environment, the length of `open_paths`
        self.stops_at_document = False  # True while another file's preamble is read

    @property
    def is_in_local_package(self) -> bool:
        return any(package.is_local for package in self.package_stack[-1:])

    def find_file(self, name: str, suffix: str, extra_directories: Sequence[str] = ()) -> Path | None:
        """Return the TeX file `name`, with `suffix` added unless it has one; None if there is none.

        Raise InputError if it is outside the allowed directories or the document reads too many files.
        """
        if not self.allowed_directories:
            raise InputError("reading a file is not supported in a single formula")
        if len(self.input_paths) > MAX_INPUTS:
            raise InputError(f"the document has more than {MAX_INPUTS} files")
        name = name if name.endswith(TEX_SUFFIXES) else name + suffix
        candidates = [directory / name for directory in self._iterate_directories(extra_directories)]
        allowed = [path for path in candidates if _is_allowed(path, self.allowed_directories)]
        for path in allowed:
            if path.is_file() and path.resolve().suffix in TEX_SUFFIXES:
                return path
        if not allowed or any(path.is_file() for path in candidates):
            raise InputError(f"{name} is outside the document's directory and the working directory")
        return None

    def _iterate_directories(self, extra_directories: Sequence[str]) -> Iterator[Path]:
        yield from reversed(self.import_directories)
        yield from self.root_directories
        yield from (root / extra for root in self.root_directories for extra in extra_directories)
        yield from (path.parent for path in self.open_paths[-1:])
        yield Path()
