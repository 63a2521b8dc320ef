"""The rules that resolve a name before a bracket as a call or a product."""

import pytest

from learnbound_derivations.parser import calls
from learnbound_derivations.parser.grammar.formula_parser import parse_tokens
from learnbound_derivations.parser.lexer.tokens import tokenize

UNKNOWN_LETTER = {
    "can_be_undeclared_function": True,
    "is_function": False,
    "is_variable": False,
    "is_letter": True,
    "factor_kinds": ("add",),
}


@pytest.mark.parametrize(
    ("text", "attributes", "expected"),
    [
        ("a(x + y)", {}, calls.PROBABLE_PRODUCT),
        ("a(x / y)", {}, calls.PROBABLE_CALL),
        ("a(x)", {}, calls.CALL),
        ("a(x + y)", {"is_letter": False}, calls.CALL),
        ("a(x + y)", {"is_function": True}, calls.CALL),
        ("a(x + y)", {"is_function": True, "is_variable": True}, calls.PRODUCT),
        ("a(x + y, z)", {"is_variable": True}, calls.CALL),
        ("a(x)", {"is_variable": True}, calls.PROBABLE_CALL),
        ("a(x)", {"is_variable": True, "can_be_undeclared_function": False}, calls.PRODUCT),
        ("w(t + 1)", {"is_variable": True}, calls.PROBABLE_CALL),
        ("w(t + 1)", {"can_be_undeclared_function": False}, calls.PROBABLE_PRODUCT),
        ("e(x / y)", {}, calls.PRODUCT),
        ("f(x + y)", {"is_function_letter": True}, calls.CALL),
        ("f(x + y)", {"is_function_letter": True, "is_variable": True}, (False, calls.Alternative.LIKELY)),
    ],
)
def test_resolution_depends_on_name_and_bracket_content(text, attributes, expected):
    info = calls.NameInfo(**UNKNOWN_LETTER | attributes)
    assert calls.resolve_application(parse_tokens(tokenize(text)), info) == expected
