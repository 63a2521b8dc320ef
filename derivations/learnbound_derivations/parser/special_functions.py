"""Well-known function names that the grammar has no node for. None of them may be parsed as a variable."""

import re
from collections.abc import Collection, Sequence

from learnbound_derivations.expressions import notation
from learnbound_derivations.expressions.terms import Term, as_term, is_op
from learnbound_derivations.parser.lexer.tokens import ParseError
from learnbound_derivations.parser.lexer.vocabulary import FUNCTIONS
from learnbound_derivations.parser.syntax import Node, make_node, make_number
from learnbound_derivations.parser.translation import flatten_name

# Before a bracket, each of these is a function unless the formula also uses it as a variable.
FUNCTION_LETTERS = frozenset(
    ("f", "g", "h", "H", "O", "o", "Q", "W", "Gamma", "gamma", "Phi", "phi", "varphi", "Psi", "psi", "zeta", "sigma",
     "Omega", "Theta", "ell")
)  # fmt: skip
UNSUPPORTED_FUNCTIONS = re.compile(
    r"(a|ar|arc)?(cot|sec|csc|cosec)h?|(a|ar|arc)(sin|cos)h?|(a|ar|arc)tanh|(a|arc)tan2|sinc"
    r"|erf(c|i|inv|cinv)?|(l|ln|log|di|poly)gamma|gammaln|lambertw|log1p|expm1|logit|expit|logsumexp|sigmoid|softplus"
    r"|relu|cbrt|sqr|pow|mod|gcd|lcm|round|trunc|comb|lg|kl"
)
SUPPORTED_FUNCTIONS = frozenset((*FUNCTIONS, "min", "max"))
IDENTIFIER = re.compile(r"(?<![A-Za-z_])(?<!_\{)(?P<name>[A-Za-z]+(1p|m1|2)?)(?P<bracket>\}?\s*(\\left\s*)?[(\[])?")
PLAIN_TEXT_BINDER = re.compile(r"(?<!\\)[a-z]+\s*[_(\[]")
PARAMETER_NAMES = ("kl", "pow", "mod", "round", "sec")  # Without a bracket, these may be variables or plain words.


def refuse_unknown_functions(text: str, known_names: Collection[str]) -> None:
    """Raise `ParseError` at a function name in `text` that would otherwise parse as a product of letters."""
    for match in IDENTIFIER.finditer(text):
        name, lowercase = match["name"], match["name"].lower()
        if name in known_names or name in SUPPORTED_FUNCTIONS:
            continue
        if name in ("sum", "prod") and PLAIN_TEXT_BINDER.match(text, match.start()):
            raise ParseError(f"write '{name}' in LaTeX, as \\{name}_{{i=a}}^{{b}}", match.start())
        if match["bracket"] and lowercase in SUPPORTED_FUNCTIONS:
            raise ParseError(f"unknown function '{name}'; did you mean '{lowercase}'?", match.start())
        if UNSUPPORTED_FUNCTIONS.fullmatch(lowercase) and (match["bracket"] or lowercase not in PARAMETER_NAMES):
            raise ParseError(f"unknown function '{name}'", match.start())


def apply_special_function(head: Node, args: Sequence[Term]) -> Term:
    """Return the term for Gamma(x), C(n, k) or W_{-1}(z), and raise `ParseError` for any other `head`."""
    if head.text == "W_#" and head.args == (make_node("neg", make_number(1)),) and len(args) == 1:
        return notation.lambert(*args)
    match flatten_name(head), args:
        case "Gamma", [x] if is_op(x, "add") and x.args[-1] == as_term(1):
            return notation.factorial(x.with_args(*x.args[:-1]) if len(x.args) > 2 else x.args[0])
        case "Gamma", [x]:
            return notation.factorial(x - 1)
        case "C", [n, k]:
            return notation.binomial(n, k)
        case name, [_]:
            raise ParseError(f"unknown function '{name}'; for a product, write {name} * (...)", head.offset)
    raise ParseError(f"unknown function '{flatten_name(head)}'", head.offset)
