"""The entry point of the formula parser, from tokens to a syntax tree.

The grammar rules are functions of a `ParserState`. Each of these modules imports only those after it:
`operands`, `operators`, `calculus`, `scripts`, `groups`, `infix`, `lookahead`, `lexemes`, `state`.
"""

from collections.abc import Collection, Sequence

from learnbound_derivations.parser.grammar.infix import check_tree_size, parse_all_tokens
from learnbound_derivations.parser.grammar.lexemes import PLAIN_TEXT_NAMES, TEX_NAMES
from learnbound_derivations.parser.grammar.operands import parse_atom, parse_factor
from learnbound_derivations.parser.grammar.state import ParserSettings, ParserState
from learnbound_derivations.parser.lexer.tokens import Token
from learnbound_derivations.parser.syntax import Node, make_node


def parse_tokens(
    tokens: Sequence[Token], plain_text_names: Collection[str] | None = None, variables: Collection[Node] = ()
) -> Node:
    """Return the syntax tree of `tokens`, or raise `ParseError`.

    `plain_text_names` are the declared names of a formula in plain text; None means that the formula is TeX.
    `variables` are the names that multiply a following bracket and are never called.
    """
    is_plain_text = plain_text_names is not None
    multiletter_names = TEX_NAMES if plain_text_names is None else PLAIN_TEXT_NAMES.union(plain_text_names)
    settings = ParserSettings(parse_factor, parse_atom, is_plain_text, multiletter_names, variables)
    state = ParserState(tokens, settings)
    tree = parse_all_tokens(state)
    if state.invisible_token_ids and not is_plain_text:
        # a - {b + c} is typeset as a - b + c, though its author may have meant brackets.
        visible_tokens = [token for token in tokens if id(token) not in state.invisible_token_ids]
        tree = make_node("either", parse_all_tokens(ParserState(visible_tokens, settings)), make_node("unlikely", tree))
    return check_tree_size(state, tree)
