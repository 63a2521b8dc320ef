"""Masks a Markdown text block by block. markdown-it finds the structure, and calls the rules defined here."""

import re
from functools import cache

from markdown_it import MarkdownIt, rules_block
from markdown_it.rules_block import StateBlock

from learnbound_derivations.parser.markdown.captions import read_captions
from learnbound_derivations.parser.markdown.inline import InlineScanner, contains_math, remove_markup
from learnbound_derivations.parser.markdown.masked_text import ERROR_PLACEHOLDER, Embedding, MaskedText
from learnbound_derivations.parser.markdown.math_delimiters import Dialect

PANDOC_SUFFIXES = (".qmd", ".rmd", ".rmarkdown")
SUFFIXES_WITHOUT_INDENTED_CODE = (".txt", ".html", ".htm")
TEX_FORMATS = ("latex", "tex", "beamer")
MAX_NESTING = 60

# A directive, a role or a target
MYST_SYNTAX = re.compile(
    r"^ *(?:`{3,}|:{3,})\{[a-z][\w:-]+\}|(?<![\w{}])\{[a-z:]{2,20}\}`|^\([\w:-]+\)=$", re.MULTILINE
)
# Fences that CommonMark lacks: colons, and a knitr chunk with a backtick in its options
EXTENDED_FENCE = re.compile(r":{3,}|`{3,}(?=\{[a-z]+[ ,].*\}[ \t]*$)", re.MULTILINE)
DIRECTIVE = re.compile(r"\{([A-Za-z][\w:-]*)")
# In MyST a directive is prose unless listed; in Quarto and R Markdown a chunk is code unless listed.
CODE_DIRECTIVE = re.compile(
    r"code.*|(?:source|test)code|literal.*|parsed-literal|doctest|jupyter-execute|ipython3?|r|python3?|julia|ojs|bash|sh"
    r"|sql|mermaid|dot|graphviz|tikz"
)
PROSE_CHUNK = re.compile(
    r"theorem|lemma|corollary|proposition|conjecture|definition|example|exercise|hypothesis|proof|remark|solution"
    r"|block2?|asis"
)
RAW_FORMAT = re.compile(r"\{=(\w+)\}|\{raw\}\s*(\w+)|\{eval-(rst)\}")
MATH_FENCE = re.compile(r"\{?\.?(?:math|katex)(?![\w-])(?:[^{}]*\})?")
DIRECTIVE_OPTIONS = re.compile(r"\n[ \t]*---(?:\n.*)*?\n[ \t]*---|(?:\n[ \t]*:[\w-]+:.*)+")
CHILD_OPTION = re.compile(r".*[ ,]child *=(.*)|.*(?:\n *#\|.*)*\n *#\| *child *[:=](.*)")
EQUATION_SEPARATOR = re.compile(r"(?<=\S)[ \t]*\n[ \t]*\n(?=\s*\S)")
# The lines indented under these are not code.
CONTAINER_OPENER = re.compile(
    r"""(?:!!!|\?\?\?\+?) *[\w"]|===[!+]{0,2} +["']"""  # MkDocs admonitions and tabs
    r"|\[\^[^\]\s]+\]:|:[ \t]+\S"  # Footnotes and definition lists
    r"|(?:\(?(?:[A-Za-z#]|[ivx]{2,4})[.)]|\((?:\d+|@\w*)\))[ \t]+\S"  # Pandoc's list markers, such as "a." and "(ii)"
)
FRONT_MATTER = re.compile(r"---[ \t]*\n(?=[\w#])(?:.*\n)*?(?:---|\.\.\.)[ \t]*$", re.MULTILINE)
HEADER_FILE = re.compile(
    r"""^[ -]*(?:include-(?:in-header|\w+-body)|in_header|\w+_body|file):[\s-]+["']?([\w./-]+\.tex)\b""", re.MULTILINE
)
# MyST's macros in the front matter. An entry is `'\name': body`, or has the body under the key `macro`.
MATH_SECTION = re.compile(r"^math:[ \t]*(?:\n(?:[ \t#].*)?$)+", re.MULTILINE)
MATH_MACRO = re.compile(
    r"""^ +["']?\\{1,2}(?P<name>[A-Za-z]+)["']?:(?:(?: *\n +(?:title|description):.*)* *\n +macro:)? +"""
    r"""(?:'(?P<single>(?:[^'\n]|'')*)'|"(?P<double>[^"\n]*)"|(?P<plain>[^\s'"|>].*?))(?: +#.*| *)$""",
    re.MULTILINE,
)
DISPLAY_LINE = re.compile(r"^[ \t]*(?:\$\$|\\begin\{|\\\[)", re.MULTILINE)


def mask_markdown(text: str, suffix: str) -> MaskedText:
    """Return `text` with all but its prose and mathematics erased. The file name's `suffix` selects the dialect."""
    # A text that is indented throughout is a string literal from a program.
    has_indented_code = suffix not in SUFFIXES_WITHOUT_INDENTED_CODE and bool(re.search(r"(?m)^ {0,3}\S", text))
    parser, reader = _create_parser(has_indented_code), _BlockReader(text, _detect_dialect(text, suffix))
    parser.block.parse(text, parser, {"reader": reader}, [])
    return _finish_masking(reader.masked)


def mask_code_cell(text: str) -> MaskedText:
    """Return the notebook code cell `text` with all but the captions in its options erased."""
    masked = MaskedText(text)
    masked.erase_range(0, len(text))
    read_captions(InlineScanner(masked, Dialect.PANDOC), 0, 0, len(text))
    return _finish_masking(masked)


def _finish_masking(masked: MaskedText) -> MaskedText:
    """Return `masked` after removing its HTML markup and writing a placeholder for each error."""
    masked.write_text(0, remove_markup(masked.get_text()))
    for offset in masked.errors:
        masked.write_text(offset, ERROR_PLACEHOLDER)
    return masked


def _detect_dialect(text: str, suffix: str) -> Dialect:
    if suffix in PANDOC_SUFFIXES:
        return Dialect.PANDOC
    return Dialect.MYST if MYST_SYNTAX.search(text) else Dialect.GENERIC


class _BlockReader:
    """Each `read_*` method is a markdown-it block rule: it returns whether it consumed a block at `line`."""

    def __init__(self, text: str, dialect: Dialect) -> None:
        self.text, self.is_pandoc = text, dialect is Dialect.PANDOC
        self.masked = MaskedText(text)
        self.inline = InlineScanner(self.masked, dialect)

    def read_excess_nesting(self, state: StateBlock, line: int, end_line: int) -> bool:
        """Report `line` as unreadable if it is at the nesting limit, and return whether it is."""
        if state.level < MAX_NESTING:
            return False
        state.line = line + 1
        self.masked.report_unreadable(
            _get_start(state, line), state.eMarks[line], f"nested more than {MAX_NESTING} deep"
        )
        return True

    def read_front_matter(self, state: StateBlock, line: int, end_line: int) -> bool:
        """Read YAML metadata as prose, since it may hold macros and an abstract."""
        if line > 0 or not (front_matter := FRONT_MATTER.match(self.text)):
            return False
        state.line = front_matter[0].count("\n") + 1
        self.scan_text(state, line)
        for header_file in HEADER_FILE.finditer(front_matter[0]):
            self.inline.add_embedding(*header_file.span(1), header_file[1])
        for section in MATH_SECTION.finditer(front_matter[0]):
            if definitions := "".join(map(_format_definition, MATH_MACRO.finditer(section[0]))):
                self.masked.embeddings.append(Embedding(*section.span(), tex_code=definitions))
        return True

    def read_paragraph(self, state: StateBlock, line: int, end_line: int) -> bool:
        """Consume the heading or paragraph that starts at `line`, scan its inline content, and return True."""
        if not rules_block.heading(state, line, end_line, False):
            rules_block.paragraph(state, line, end_line, False)
        self.scan_text(state, line)
        return True

    def scan_text(self, state: StateBlock, line: int) -> None:
        """Scan the lines from `line` to `state.line`, which advances if an inline construct continues past it."""
        offset = _get_start(state, line)
        self.erase_quote_markers(state, line, state.line)
        while (offset := self.inline.scan_block(offset, state.eMarks[state.line - 1])) > state.eMarks[state.line - 1]:
            line = state.line
            while state.eMarks[state.line] < offset:
                state.line += 1
            rules_block.paragraph(state, state.line, state.lineMax, False)
            self.erase_quote_markers(state, line, state.line)
        self.inline.resolve_dollars()

    def erase_quote_markers(self, state: StateBlock, first_line: int, end_line: int) -> None:
        """Blank the block quote markers of the lines from `first_line` up to `end_line`."""
        for line in range(first_line, end_line):
            start = state.eMarks[line - 1] + 1 if line else 0
            if ">" in (prefix := self.text[start : _get_start(state, line)]):
                self.masked.write_text(start, prefix.replace(">", " "))

    def read_indented_code(self, state: StateBlock, line: int, end_line: int) -> bool:
        """Mask an indented code block at `line`, reporting any display math in it; return whether there is one."""
        if not rules_block.code(state, line, end_line, False):
            return False
        start, end = _get_start(state, line), state.eMarks[state.line - 1]
        self.masked.erase_range(start, end)
        if display := DISPLAY_LINE.search(self.text[start:end]):
            reason = "the formula is indented by four spaces, which makes it a code block"
            self.masked.report_unreadable(start + display.end() - 1, end, reason)
        return True

    def read_container(self, state: StateBlock, line: int, end_line: int) -> bool:
        """Read a container with an indented body, such as an admonition, at `line`; return whether there is one."""
        if not CONTAINER_OPENER.match(self.text, _get_start(state, line)):
            return False
        outer_indent = state.blkIndent
        state.blkIndent = state.sCount[line] + 4
        self.read_paragraph(state, line, end_line)
        _tokenize_nested(state, state.line, end_line, state.lineMax)
        state.blkIndent = outer_indent
        return True

    def read_fence(self, state: StateBlock, line: int, end_line: int) -> bool:
        """Mask a fenced block that starts at `line`, and return whether there is one."""
        if not rules_block.fence(state, line, end_line, False):
            return False
        self.mask_fence(state, line, state.tokens[-1].markup)
        return True

    def read_extended_fence(self, state: StateBlock, line: int, end_line: int) -> bool:
        """Read an `EXTENDED_FENCE`. The markers of a Pandoc div or of a prose directive are lines of their own."""
        marker = EXTENDED_FENCE.match(self.text, _get_start(state, line))
        if not marker:
            return False
        info = self.text[marker.end() : state.eMarks[line]].strip()
        name = _get_directive_name(info)
        state.line = line + 1
        is_verbatim = name in ("math", "include") or CODE_DIRECTIVE.fullmatch(name) or RAW_FORMAT.match(info)
        if is_verbatim or marker[0].startswith("`"):
            closers = (index for index in range(line + 1, end_line) if _is_closing_fence(state, index, marker[0]))
            state.line = next(closers, end_line - 1) + 1
            self.mask_fence(state, line, marker[0])
        else:
            self.scan_text(state, line)
        return True

    def mask_fence(self, state: StateBlock, line: int, marker: str) -> None:
        """Mask the fenced block that `marker` opens at `line` and that ends before `state.line`."""
        end_line = state.line
        is_closed = end_line > line + 1 and _is_closing_fence(state, end_line - 1, marker)
        start, end = _get_start(state, line), state.eMarks[end_line - 1]
        body_start, body_end = state.eMarks[line], _get_start(state, end_line - 1) if is_closed else end
        self.erase_quote_markers(state, line, end_line)
        info, body = self.text[start + len(marker) : body_start].strip(), self.masked.get_text(body_start, body_end)
        name, math = _get_directive_name(info), MATH_FENCE.match(info)
        raw_format = raw[raw.lastindex or 0] if (raw := RAW_FORMAT.match(info)) else ""
        is_prose = PROSE_CHUNK.fullmatch(name) if self.is_pandoc else name and not CODE_DIRECTIVE.fullmatch(name)
        if math and is_closed and not re.search(r"\$\$|^\s*\\\[", body):
            self.inline.delimit_math(start, self.text.index(math[0], start) + math.end(), body_end, end, "$$")
            if name:
                self.mask_math_directive_body(body_start, body_end)
        elif math and not is_closed:
            self.masked.report_unreadable(start, end, f"'{marker}' is never closed")
        elif name == "include":
            self.include_directive_target(start, end, info.partition("}")[2].strip(), body)
        elif name == "r" and (child := CHILD_OPTION.match(info + body)):
            self.include_child_documents(start, end, child[1] or child[2] or "")
        elif raw_format in TEX_FORMATS and body == self.text[body_start:body_end]:  # No quote marker was erased.
            self.masked.erase_range(start, body_start)
            self.masked.erase_range(body_end, end)
            self.inline.add_embedding(body_start, body_end)
        elif math or raw_format in ("html", "markdown", *TEX_FORMATS) or (is_prose and not raw_format):
            self.inline.scan_block(start + len(marker), body_start)
            self.inline.resolve_dollars()
            _tokenize_nested(state, line + 1, end_line - is_closed, end_line - is_closed)
            state.line = max(state.line, end_line)
        elif raw_format and contains_math(body):
            self.masked.report_unreadable(start, end, f"mathematics in a raw {raw_format} block is not read")
        elif not is_closed and contains_math(body):
            self.masked.report_unreadable(start, end, f"'{marker}' is never closed, so the formulas after it are code")
        else:
            self.masked.erase_range(start, end)
            read_captions(self.inline, start, body_start, body_end)

    def mask_math_directive_body(self, start: int, end: int) -> None:
        """Erase the options of MyST's math directive, and make a row break of each blank line between equations."""
        if options := DIRECTIVE_OPTIONS.match(self.masked.get_text(start, end)):
            self.masked.erase_range(start, start + options.end())
        for separator in EQUATION_SEPARATOR.finditer(self.masked.get_text(start, end)):
            self.masked.write_text(start + separator.end() - 2, r"\\")

    def include_directive_target(self, start: int, end: int, file_name: str, options: str) -> None:
        """Embed `file_name` at the directive from `start` to `end`, unless `options` select code or only a part."""
        if re.search(r"\b(?:literal|code):", options):
            self.masked.erase_range(start, end)
        elif re.search(r"\b(?:(?:start|end)-\w+|lines):", options):
            self.masked.report_unreadable(start, end, f"the inclusion of a part of {file_name} is not followed")
        else:
            self.inline.add_embedding(start, end, file_name)

    def include_child_documents(self, start: int, end: int, value: str) -> None:
        """Follow knitr's `child` option, if its `value` lists the file names literally."""
        file_names = re.findall(r"(?i)[\w./-]+\.(?:[rq]?md|tex)\b", value)
        if file_names and not re.search(r"\b(?!c\()[\w.]+ ?\(", value):
            self.inline.add_embedding(start, end, *file_names)
        else:
            self.masked.report_unreadable(start, end, "a child document that R code selects is not followed")


def _format_definition(macro: re.Match[str]) -> str:
    """Return the TeX definition for `macro`, a match of `MATH_MACRO`."""
    body = macro["plain"] or (macro["single"] or "").replace("''", "'") or (macro["double"] or "").replace(r"\\", "\\")
    parameter_count = max(re.findall(r"#([1-9])", body), default="0")
    return rf"\renewcommand\{macro['name']}[{parameter_count}]{{{body}}}"


def _get_start(state: StateBlock, line: int) -> int:
    """Return the offset of the content of `line`, after its indentation and its container markers."""
    return state.bMarks[line] + state.tShift[line]


def _get_directive_name(info: str) -> str:
    directive = DIRECTIVE.match(info)
    return directive[1].lower() if directive else ""


def _is_closing_fence(state: StateBlock, line: int, marker: str) -> bool:
    content = state.src[_get_start(state, line) : state.eMarks[line]].strip()
    return content.startswith(marker) and not content.strip(marker[0])


def _tokenize_nested(state: StateBlock, line: int, end_line: int, line_limit: int) -> None:
    """Read the blocks from `line` to `end_line` one level deeper. No paragraph continues past `line_limit`."""
    outer_limit, state.lineMax = state.lineMax, line_limit
    state.level += 1
    state.md.block.tokenize(state, line, end_line)
    state.level -= 1
    state.lineMax = outer_limit


@cache
def _create_parser(has_indented_code: bool) -> MarkdownIt:
    parser = MarkdownIt("commonmark", {"maxNesting": 2 * MAX_NESTING}).disable(["html_block", "reference", "lheading"])

    def add_rule(name: str, before: str, opener: re.Pattern[str] | None = None) -> None:
        """Register `_BlockReader.read_<name>`. A line that matches `opener` also ends a paragraph."""

        def apply_rule(state: StateBlock, line: int, end_line: int, is_lookahead: bool) -> bool:
            if is_lookahead:
                return bool(opener and opener.match(state.src, _get_start(state, line)))
            return bool(getattr(state.env["reader"], f"read_{name}")(state, line, end_line))

        parser.block.ruler.before(before, f"read_{name}", apply_rule, {"alt": ["paragraph"] if opener else []})

    add_rule("excess_nesting", "code")
    add_rule("front_matter", "code")
    add_rule("indented_code", "code")
    add_rule("fence", "code")
    add_rule("extended_fence", "code", EXTENDED_FENCE)
    add_rule("container", "code", CONTAINER_OPENER)
    add_rule("paragraph", "heading")
    return parser if has_indented_code else parser.disable("code")
