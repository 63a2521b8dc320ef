"""Parses a single formula from a command-line option or a function argument."""

import re
from collections.abc import Collection, Iterable, Iterator
from contextlib import contextmanager
from itertools import count

from learnbound_derivations.errors import InputError
from learnbound_derivations.expressions import notation
from learnbound_derivations.expressions.domains import REAL
from learnbound_derivations.expressions.terms import AVERAGES, Function, Symbol, Term, is_op
from learnbound_derivations.parser import names
from learnbound_derivations.parser.calls import NameInfo, resolve_application
from learnbound_derivations.parser.grammar.formula_parser import parse_tokens
from learnbound_derivations.parser.lexer.cleaning import clean_tokens
from learnbound_derivations.parser.lexer.normalization import find_distinct_variants
from learnbound_derivations.parser.lexer.tokens import MAX_TOKENS, ParseError
from learnbound_derivations.parser.lexer.vocabulary import FUNCTIONS
from learnbound_derivations.parser.special_functions import (
    FUNCTION_LETTERS,
    apply_special_function,
    refuse_unknown_functions,
)
from learnbound_derivations.parser.syntax import Node, get_operands
from learnbound_derivations.parser.tex.reader import expand_text
from learnbound_derivations.parser.translation import (
    Translator,
    convert_to_call,
    flatten_name,
    flatten_product,
    get_head,
)
from learnbound_derivations.printing import format_as_latex

CONSTANTS = {"pi": notation.pi, "e": notation.e}


def parse_formula(text: str, declarations: Iterable[Symbol | Function] = ()) -> Term:
    """Return the term for `text`, an expression or a relation in LaTeX or plain text. Nothing is executed.

    A name in `declarations` keeps its domain, and any other is a real symbol. A name before a bracket is a call
    if it is a declared function (`m` is an alias of `m_H`), and a factor if it is a declared symbol, also occurs
    without a bracket, or precedes a sum. Ambiguous notation raises `InputError`, which lists both interpretations.
    """
    declarations_by_name = {item.name: item for item in declarations}
    with _report_parse_errors(text):
        tree = _parse_text(text, declarations_by_name)
        refuse_unknown_functions(text, declarations_by_name)
        translator = _FormulaTranslator(declarations_by_name)
        if variables := translator.find_variables(tree):  # Now b (c + d) parses as two factors, as 2 (c + d) does.
            tree = _parse_text(text, declarations_by_name, variables)
        return translator.translate_formula(tree)


def parse_conditions(text: str) -> list[Node]:
    """Return the relation chains in `text`, such as "x > 0", "0 < p < 1, a >= b" or "x in [0, 1]"."""
    with _report_parse_errors(text):
        tree = _parse_text(re.sub(r"(?<=\s)in(?=\s)", "\N{ELEMENT OF}", text), ())
        chains = [chain for part in get_operands(tree, "list") for chain in get_operands(part, "and")]
        if any(chain.kind != "chain" for chain in chains):
            raise ParseError("expected a relation, such as x > 0")
        return chains


@contextmanager
def _report_parse_errors(text: str) -> Iterator[None]:
    """Convert a `ParseError` in the `with` block to an `InputError` that quotes `text` and gives the position.

    Also raise `InputError` if `text` is not a string.
    """
    if not isinstance(text, str):
        raise InputError(f"expected a formula as text, not {type(text).__name__}")
    try:
        yield
    except ParseError as error:
        excerpt = " ".join((text if len(text) <= 80 else text[:77] + "...").split())
        raise InputError(f"cannot read '{excerpt}' at character {error.offset + 1}: {error}") from None


def _parse_text(text: str, declared_names: Iterable[str], variables: Collection[Node] = ()) -> Node:
    """Return the syntax tree of `text`, which is LaTeX if it contains a command and plain text otherwise.

    In plain text, each of `declared_names` is one name. `variables` multiply a following bracket.
    """
    if len(text) > MAX_TOKENS:
        raise ParseError(f"the formula has more than {MAX_TOKENS} characters")
    tokens = expand_text(text)
    is_latex = re.search(r"\\[A-Za-z]", text)
    return parse_tokens(
        clean_tokens(tokens, find_distinct_variants(tokens)), None if is_latex else set(declared_names), variables
    )


class _FormulaTranslator(Translator):
    """Translates a single formula to a Term, and rejects ambiguous or unsupported notation."""

    def __init__(self, declarations: dict[str, Symbol | Function]) -> None:
        super().__init__()
        self.declarations = declarations

    def find_variables(self, tree: Node) -> set[Node]:
        """Return the names in `tree` that stand before a bracket and multiply it."""
        applications = [part for part in tree.walk() if part.kind == "apply"]
        heads = {id(get_head(part)) for part in applications}
        standalone = {name for name in _collect_default_names(tree) if id(name) not in heads}
        variables = set(map(get_head, applications))
        for application in applications:
            head = get_head(application)
            if not resolve_application(application, self.describe_name(head, head in standalone)).is_product:
                variables.discard(head)
        return variables

    def translate_formula(self, tree: Node) -> Term:
        """Return the term for `tree`, after resolving its ambiguous nodes."""
        return self.translate_node(self.resolve_ambiguities(tree))

    def format_alternative(self, alternative: Node) -> str:
        """Return one argument of an `either` node as text, with brackets around a leading fraction."""
        term = self.translate_formula(alternative.args[0] if alternative.kind == "unlikely" else alternative)
        if is_op(term, "mul") and is_op(term.args[0], "div"):
            term = term.with_args(notation.group(term.args[0]), *term.args[1:])
        return str(term)

    def resolve_ambiguities(self, tree: Node) -> Node:
        """Return `tree` with each `either` node replaced by its default, and each `apply` node by a call.

        Raise `ParseError` for an `either` node that has no default.
        """
        if tree.kind == "either":
            if tree.text:
                first, second = map(self.format_alternative, tree.args)
                raise ParseError(f"ambiguous: this can be {first} or {second}; add brackets", tree.offset)
            return self.resolve_ambiguities(tree.args[0])
        if tree.kind == "apply":
            tree = convert_to_call(tree)
        return flatten_product(tree.map_args(self.resolve_ambiguities))

    def translate_node(self, tree: Node) -> Term:
        """Return the term for `tree`; raise `ParseError` if the random variables of an average are not explicit."""
        if tree.kind not in AVERAGES:
            return super().translate_node(tree)
        body, subscript = tree.args
        variables = get_operands(subscript, "list")
        if any(variable.kind != "name" for variable in variables):
            raise ParseError(f"name the random variables of this {tree.kind}, as in E_x[...]", tree.offset)
        # g_D or X_i would be treated as a constant, and factored out of the expectation.
        variable_names = set(map(flatten_name, variables))
        for name in set(map(flatten_name, body.names)) - variable_names:
            if dependencies := variable_names.intersection(re.findall(r"[^\W_]+", name)):
                raise ParseError(f"write {name} as a function of {min(dependencies)}, as in g(D, x)", tree.offset)
        return notation.op(tree.kind, self.translate_node(body), *map(self.translate_node, variables))

    def describe_name(self, head: Node, is_standalone: bool) -> NameInfo:
        """Return what is known about the name `head`; `is_standalone` if it also occurs without a bracket."""
        declaration = self.find_declaration(head)
        is_letter = names.is_letter(head.text.rstrip("0123456789"))
        # A calligraphic letter is a covering number or a complexity.
        is_reserved = head.text in FUNCTION_LETTERS or names.is_calligraphic(head.text)
        return NameInfo(
            can_be_undeclared_function=False,
            is_function=isinstance(declaration, Function),
            is_variable=is_standalone if declaration is None else isinstance(declaration, Symbol),
            is_letter=is_letter and not is_reserved,
            factor_kinds=("add",),
        )

    def find_declaration(self, name_node: Node) -> Symbol | Function | None:
        """Return the symbol or function declared under the name `name_node` or its alias, or None."""
        text = flatten_name(name_node)
        aliases = {
            names.VC_DIMENSION: "d",
            "m": names.GROWTH_FUNCTION_NAME,
            names.GROWTH_FUNCTION_NAME: "m",
            "eps": "epsilon",
        }
        return self.declarations.get(text if text in self.declarations else aliases.get(text, ""))

    def translate_name(self, tree: Node) -> Term:
        """Return the symbol, constant or function call for `tree`, a name or a call; raise `ParseError` if invalid."""
        head, args = (tree.args[0], tree.args[1:]) if tree.kind == "call" else (tree, ())
        declaration, text = self.find_declaration(head), flatten_name(head)
        if isinstance(declaration, Function) and args:
            return declaration(*map(self.translate_node, args))
        if args:
            return apply_special_function(head, [self.translate_node(arg) for arg in args])
        if text.startswith("\\"):
            raise ParseError(f"unknown command '{text}'", head.offset)
        if isinstance(declaration, Symbol):
            return declaration
        if text in FUNCTIONS or (declaration is not None and declaration.name == text):
            raise ParseError(f"the function '{text}' needs an argument", head.offset)
        if any(name in self.bound_terms for arg in head.args for name in arg.names):
            return self.get_family(head)(*map(self.translate_node, head.args))
        if any(arg.kind not in ("name", "number") for arg in head.args):
            raise ParseError(f"the index of '{head.stem}' must be a letter or a number", head.offset)
        return CONSTANTS[text] if text in CONSTANTS else Symbol(text)

    def get_family(self, member: Node) -> Function:
        """Return the function of the indices that `member`, such as x_i or x^(t), is a value of."""
        family = re.sub(r"_(#|\{[#,]*\})", "", member.text)
        declared, positions = self.declarations.get(family), count(1)
        text = re.sub("#", lambda _: f"#{next(positions)}", member.text)
        prefix, scripts = re.split(r"(?=_[#{]|\^\([#{])", text, maxsplit=1)
        scripts = re.sub(r"\^(\([^()]*\))", r"^{\1}", re.sub(r"_(#\d)", r"_{\1}", scripts))
        typeset = format_as_latex(Symbol(prefix)) + scripts if re.fullmatch(r"[_^(){}#,\d]+", scripts) else ""
        return Function(family, declared.domain if isinstance(declared, Function) else REAL, typeset, text)

    def translate_unsupported(self, tree: Node) -> Term:
        """Raise a `ParseError` that names the unsupported notation of `tree`."""
        descriptions = {"list": "a list", "chain": "this relation", "other": "this notation", "extreme": tree.text}
        raise ParseError(f"{descriptions.get(tree.kind, tree.kind)} is not supported here", tree.offset)


def _collect_default_names(tree: Node) -> list[Node]:
    """Return the names in `tree`, from the first argument only of each `either` node."""
    branches = tree.args[:1] if tree.kind == "either" else tree.args
    inner = [name for branch in branches for name in _collect_default_names(branch)]
    return [tree, *inner] if tree.kind == "name" else inner
