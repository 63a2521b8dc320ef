"""Runs the TeX expansion engine alone, without parsing its formulas."""

from learnbound_derivations.parser.sources import load_sources
from learnbound_derivations.parser.tex.files import FileState
from learnbound_derivations.parser.tex.output import Math
from learnbound_derivations.parser.tex.reader import TexReader


def expand_file(path):
    """Return each formula of the file at `path` without spaces, or "unreadable: " and the cause."""
    content = TexReader(FileState(path.parent)).read_source(load_sources(path)[0], is_whole_file=True)
    return [
        f"unreadable: {item.error}" if item.error else "".join(token.text for token in item.tokens)
        for item in content
        if isinstance(item, Math)
    ]
