"""Masks the inline syntax of Markdown: code spans, comments, HTML, template tags and math delimiters.

markdown-it keeps no offsets for inline tokens, so this is a left-to-right scanner of its own.
"""

import re

from learnbound_derivations.parser.markdown.dollars import Plausibility, rate_dollar_delimiters
from learnbound_derivations.parser.markdown.masked_text import Embedding, blank_text
from learnbound_derivations.parser.markdown.math_delimiters import Dialect, MathScanner

ATTRIBUTE = r"""\s+[\w:-]+\s*=\s*(?:"[^"]{0,2000}"|'[^']{0,2000}')"""
# In order of precedence. The match of the group NAME is handled by `InlineScanner.read_NAME`.
SYNTAX = {
    "quoted_math": r"\$`[^`\n]+`\$|\{math\}`[^`]+`|`\#!math [^`]+`",
    "raw_span": r"`[^`\n]+`\{=(?:latex|tex|html)\}",
    "code_span": r"(?<!`)`{1,10}(?!`)",
    "html_comment": r"<!--",
    "hidden_text": r"^\[(?://|comment)\]: .*|(?<!\S)~~(?![\s~])[^~\n$]*\$[^~\n]*(?<!\s)~~",
    "percent_line": r"^%",
    "html_element": r"<(?:code|pre|kbd|samp|style|script|textarea|math|d-math)(?=[\s>])[^<>]*>",
    "html_tag": rf"<[a-z][\w-]*(?:{ATTRIBUTE})+\s*/?>",
    "url": r"https?://[\w./?&=%#$~+:@-]+",
    "template_tag": r"(?<!\{)\{\{[<%]|\{%-?(?= *[a-z])",
    "snippet": r"(?<!-)-+8<-+(?:[ \t]+[\"'][^\"'\n]+[\"']|(?:\n.+){1,100}?\n[ \t]*-+8<-+$)|\{! ?[\w./-]+ ?!\}",
    "tex_inclusion": r"\\(?:input|include|subfile|usepackage|(?:sub)?import\{[^{}\n]*\})\{[^{}\n]+\}",
    "tex_verbatim": r"\\begin\{(?:verbatim|lstlisting|minted|comment)\}",
    "tex_picture": r"\\begin\{tikzpicture\}",
    "environment": r"\\begin\{(?:equation|(?:fl)?align(?:at|ed)?|gather(?:ed)?|multline|eqnarray|displaymath)\*?\}",
    "bracket": r"\\\\?[(\[](?![\d.]+(?:pt|mm|cm|em|ex)\])",
    "escape": r"\\.",
    "dollars": r"\$\$?",
}
INLINE_TOKEN = re.compile(
    r"(?=[$`{<\[~h%\\-])(?:" + "|".join(f"(?P<{name}>{pattern})" for name, pattern in SYNTAX.items()) + ")",
    re.MULTILINE | re.ASCII,
)
MATH_TAGS = ("math", "m", "katex", "mathjax", "latex", "tex", "equation")
CODE_TAGS = ("highlight", "comment", "code", "codeblock", "mermaid")
INCLUDE_TAGS = ("include", "include_relative", "include_cached", "include-markdown", "readfile")

BLANK_LINE = r"\n[ \t>]*\n"
MATH_OPENER = re.compile(r"(?<!\\)\$|\\[(\[]|\\begin\{")
ENTITIES = {"&lt;": "<", "&gt;": ">", "&amp;": "&", "&nbsp;": " "}
MARKUP = re.compile(
    r"</?(?:br|div|span|center|font|img|sub|sup|td|tr)\b[^<>$]*>|\(\\#eq:[^()]*\)|\{%-? *(?:end)?raw *-?%\}"
    r"|(?P<entity>&(?:lt|gt|amp|nbsp);)|(?P<escaped>\\\\[{}]|\\\*)"
)


def contains_math(text: str) -> bool:
    """Return whether `text`, in a format that is not read, has a math delimiter, role or directive."""
    return bool(re.search(r"\$[^$]+\$|\\[(\[]|\\begin\{|:math:|\.\. (?:math|include)::", text))


def remove_markup(text: str) -> str:
    """Return `text`, at the same length, without the HTML and the escapes that may also occur inside a formula."""

    def replace_markup(match: re.Match[str]) -> str:
        if match["entity"]:
            return ENTITIES[match[0]].ljust(len(match[0]))
        if not match["escaped"]:
            return blank_text(match[0])
        # Markdown removes one backslash of \\{, but a row of a formula may also start with a group.
        is_row_break = match[0].endswith("{") and text.find("\\\\}", match.end(), match.end() + 2000) < 0
        return match[0] if is_row_break else " " + match[0][1:]

    return MARKUP.sub(replace_markup, text)


class InlineScanner(MathScanner):
    """Adds the constructs that hide text or include files, and dispatches on `SYNTAX`."""

    def scan_block(self, offset: int, block_end: int) -> int:
        """Mask the constructs that open between `offset` and `block_end`, and return the offset after the last.

        It exceeds `block_end` if a formula or a comment continues over lines that resemble other blocks.
        """
        self.block_end = block_end
        self.has_odd_display_count = self.text.count("$$", offset, block_end) % 2 == 1
        while token := INLINE_TOKEN.search(self.text, offset, max(offset, block_end)):
            offset = getattr(self, f"read_{token.lastgroup}")(token)
        if offset <= block_end and len(self.dollar_offsets) % 2 == 1:
            closer = self.masked.find_offset(r"(?<!\\)\$", block_end)
            is_in_paragraph = closer < self.masked.find_offset(rf"{BLANK_LINE}|```|\$\$", block_end)
            if (
                is_in_paragraph
                and rate_dollar_delimiters(self.text, self.dollar_offsets[-1], closer) >= Plausibility.MEDIUM
            ):
                self.dollar_offsets.append(closer)
                return closer + 1
        return max(offset, block_end)

    def erase_through(self, token: re.Match[str], closer_pattern: str) -> int:
        """Erase from `token` through its closer, or `token` alone if there is none, and return the offset after."""
        end = (self.masked.find_next(closer_pattern, token.end()) or token).end()
        self.masked.erase_range(token.start(), end)
        return end

    def read_escape(self, token: re.Match[str]) -> int:
        """Return the offset after the backslash escape `token`, which stays unchanged."""
        return token.end()

    read_hidden_text = read_html_tag = MathScanner.erase_token

    def read_url(self, token: re.Match[str]) -> int:
        """Blank the dollar signs in the URL `token`, and return the offset after it."""
        self.masked.write_text(token.start(), token[0].replace("$", " "))
        return token.end()

    def read_percent_line(self, token: re.Match[str]) -> int:
        """Blank the comment line that `token` starts if the dialect is MyST; return the offset to resume at."""
        return self.erase_through(token, r"(?m)$") if self.dialect is Dialect.MYST else token.end()

    def read_html_comment(self, token: re.Match[str]) -> int:
        """Blank the HTML comment that `token` opens, and return the offset to resume at."""
        return self.erase_through(token, "-->")

    def read_tex_verbatim(self, token: re.Match[str]) -> int:
        """Blank the verbatim environment that `token` opens, and return the offset to resume at."""
        return self.erase_through(token, re.escape(token[0].replace("begin", "end")))

    def read_tex_picture(self, token: re.Match[str]) -> int:
        """Mark the picture that `token` opens as raw TeX, and return the offset to resume at."""
        closer = self.masked.find_next(r"\\end\{tikzpicture\}", token.end())
        if closer is None:
            return self.erase_token(token)
        self.add_embedding(token.start(), closer.end())
        return closer.end()

    def read_code_span(self, token: re.Match[str]) -> int:
        """Blank the code span that `token` opens, if it closes in this block; return the offset to resume at."""
        closer = self.masked.find_next(f"(?<!`){token[0]}(?!`)", token.end())
        if closer is None or closer.end() > self.block_end:
            return token.end()
        self.masked.erase_range(token.start(), closer.end())
        return closer.end()

    def read_raw_span(self, token: re.Match[str]) -> int:
        """Blank the delimiters of the raw span `token`, and return the offset of its content."""
        self.masked.erase_range(token.start(), token.start() + 1)
        self.masked.erase_range(token.start() + token[0].rindex("`"), token.end())
        return token.start() + 1

    def read_html_element(self, token: re.Match[str]) -> int:
        """Read the element that `token` opens as math, or else report or blank it; return the offset to resume at."""
        name = re.split(r"[\s>]", token[0][1:])[0]
        closer = self.masked.find_next(f"</{name}>", token.end())
        if closer and (name == "d-math" or "math/tex" in token[0]):
            return self.read_math_element(token.start(), token.end(), closer)
        if closer and name == "math":
            self.masked.report_unreadable(token.start(), closer.end(), "a <math> element is not read")
            return closer.end()
        return self.erase_through(token, f"</{name}>")

    def read_template_tag(self, token: re.Match[str]) -> int:
        """Mask a Liquid tag, a Hugo shortcode or a Quarto shortcode."""
        is_shortcode = token[0].startswith("{{")
        tag_end = self.masked.find_next(r"[>%]\}\}" if is_shortcode else r"-?%\}", token.end())
        if tag_end is None or tag_end.start() > self.masked.find_offset(r"\{\{[<%]|\{%", token.end()):
            return token.end()
        start, end = token.start(), tag_end.end()
        name, arguments = [*self.text[token.end() : tag_end.start()].split(maxsplit=1), "", ""][:2]
        if name in MATH_TAGS or name in CODE_TAGS:
            closer_name = "em" if name == "m" else f"end{name}"
            pattern = rf"\{{\{{[<%] */ *{name} *[>%]\}}\}}" if is_shortcode else rf"\{{%-? *{closer_name} *-?%\}}"
            closer = self.masked.find_next(pattern, end)
            if closer and closer.start() < self.masked.find_offset(rf"\{{\{{?[<%]-? *{name}\b", end):
                if name in MATH_TAGS:
                    return self.read_math_element(start, end, closer)
                end = closer.end()
            elif name in MATH_TAGS and (arguments.strip("/ ") or not is_shortcode):  # A bare one only loads KaTeX.
                self.masked.report_unreadable(start, end, f"the tag '{name}' is never closed")
                return end
        elif name in INCLUDE_TAGS and not re.match(r"\S+\.(?:html|liquid)\s+\w+ ?=", arguments):  # Not a layout call
            self.include_tag_target(start, end, arguments)
            return end
        elif MATH_OPENER.search(arguments):  # A caption or a margin note
            end = token.end()
        self.masked.erase_range(start, end)
        return end

    def include_tag_target(self, start: int, end: int, arguments: str) -> None:
        """Embed the file that `arguments` names at the tag from `start` to `end`; report a tag with options."""
        target = re.fullmatch(r"""(?:\w+=)?(?:"([^"]+)"|'([^']+)'|(\S+))\s*""", arguments)
        if target:
            self.add_embedding(start, end, target[1] or target[2] or target[3])
        else:
            self.masked.report_unreadable(start, end, "an include tag with options is not followed")

    def read_snippet(self, token: re.Match[str]) -> int:
        """Embed the files that the snippet directive `token` names, and return the offset after it."""
        lines = re.sub(r"-+8<-+|^\{!|!\}$", "", token[0]).splitlines()
        names = [name for line in lines if (name := line.strip(" \t\"'")) and not name.startswith(";")]
        if names:
            self.add_embedding(*token.span(), *names)
        return token.end()

    def read_tex_inclusion(self, token: re.Match[str]) -> int:
        """Mark the inclusion command `token` as raw TeX, and return the offset after it."""
        self.add_embedding(*token.span())
        return token.end()

    def add_embedding(self, start: int, end: int, *file_names: str) -> None:
        """Record that the text from `start` to `end` includes `file_names`, or is raw TeX if there are none."""
        self.resolve_dollars()
        self.masked.embeddings.append(Embedding(start, end, file_names))
