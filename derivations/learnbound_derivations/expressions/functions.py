"""The table of named functions, which the parser, the printers, the evaluators and the compiler all read.

It names each library's implementation instead of importing it, so that reading a formula imports neither SymPy nor
NumPy. The mpmath reference does not use this table: its independence is its purpose.
"""

from dataclasses import dataclass
from enum import Enum, auto


class Family(Enum):
    """A group of functions that the parser, the kernel or the compiler treats alike."""

    ALGEBRAIC = auto()
    EXPONENTIAL = auto()  # And logarithms
    TRIGONOMETRIC = auto()  # And hyperbolic. Without brackets, the argument is a full monomial: sin 2 pi x.
    STEP = auto()  # Discontinuous, so a float64 routine cannot bound its error
    COMBINATORIAL = auto()


@dataclass(frozen=True)
class NamedFunction:
    """One row of the table. An empty library name means that the library has no direct equivalent.

    `kind` is the `Op.kind` of its terms. It and the `aliases` are parsed with or without a backslash. `templates` holds
    its text and LaTeX forms, with #1 and #2 for the arguments; the default is `kind(#1)` and `\\kind(#1)`.
    """

    kind: str
    family: Family
    sympy_class: str = ""
    numpy_function: str = ""
    arb_method: str = ""
    aliases: tuple[str, ...] = ()
    templates: tuple[str, str] | None = None

    @property
    def has_transcendental_family(self) -> bool:
        return self.family in (Family.EXPONENTIAL, Family.TRIGONOMETRIC)


NAMED_FUNCTIONS = (
    NamedFunction("sqrt", Family.ALGEBRAIC, templates=("sqrt(#1)", r"\sqrt{#1}")),
    NamedFunction("abs", Family.ALGEBRAIC, "Abs", "abs", "__abs__", templates=("|#1|", r"\left|#1\right|")),
    NamedFunction("exp", Family.EXPONENTIAL, "exp", "exp", "exp"),
    NamedFunction("ln", Family.EXPONENTIAL, "log", "log", "log"),
    NamedFunction("log", Family.EXPONENTIAL, templates=("log(#1, #2)", r"\log_{#2}\left(#1\right)")),
    NamedFunction("sin", Family.TRIGONOMETRIC, "sin", "sin", "sin"),
    NamedFunction("cos", Family.TRIGONOMETRIC, "cos", "cos", "cos"),
    NamedFunction("tan", Family.TRIGONOMETRIC, "tan", "tan", "tan"),
    NamedFunction("arctan", Family.TRIGONOMETRIC, "atan", "arctan", "atan", aliases=("atan",)),
    NamedFunction("sinh", Family.TRIGONOMETRIC, "sinh", "sinh", "sinh"),
    NamedFunction("cosh", Family.TRIGONOMETRIC, "cosh", "cosh", "cosh"),
    NamedFunction("tanh", Family.TRIGONOMETRIC, "tanh", "tanh", "tanh"),
    NamedFunction("sign", Family.STEP, "sign", "sign", "sgn", aliases=("sgn",)),
    NamedFunction(
        "floor", Family.STEP, "floor", "floor", "floor", templates=("floor(#1)", r"\left\lfloor #1\right\rfloor")
    ),
    NamedFunction(
        "ceiling", Family.STEP, "ceiling", "ceil", "ceil", ("ceil",), ("ceil(#1)", r"\left\lceil #1\right\rceil")
    ),
    NamedFunction("factorial", Family.COMBINATORIAL, "factorial"),
    NamedFunction(
        "binomial", Family.COMBINATORIAL, "binomial", aliases=("binom",), templates=("C(#1, #2)", r"\binom{#1}{#2}")
    ),
)
