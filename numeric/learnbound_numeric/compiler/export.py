"""Export of a stable form as the source of a module that depends only on NumPy."""

import inspect
import keyword
import re

import sympy as sp

from learnbound_derivations.errors import InputError
from learnbound_derivations.expressions.errors import UnsupportedError
from learnbound_numeric.compiler import float_primitives
from learnbound_numeric.compiler.formula import Formula
from learnbound_numeric.compiler.numpy_printer import (
    NUMPY_NAMES,
    STEP_FUNCTIONS,
    NumpyPrinter,
    UnsupportedInFloatError,
    find_common_subexpressions,
)
from learnbound_numeric.inputs.arguments import get_parameter_keyword

HELPER_FUNCTIONS = {
    name: helper
    for name, helper in inspect.getmembers(float_primitives, inspect.isfunction)
    if helper.__module__ == float_primitives.__name__
}
MODULE_TEMPLATE = """{imports}import numpy as np


{helpers}@np.errstate(all="ignore")
def {name}({arguments}):
{casts}    return {code}
"""


class ExportPrinter(NumpyPrinter):
    """A printer that also supports step functions, which routines leave to Arb because rounding can move a jump."""

    def format_operation(self, expr: sp.Basic) -> str:
        """Return the source of the outermost operation of `expr`, which may be a step function."""
        if expr.func in STEP_FUNCTIONS:
            return f"np.{NUMPY_NAMES[expr.func]}({self(expr.args[0])})"
        return super().format_operation(expr)


def generate_numpy_module(name: str, formula: Formula, expr: sp.Expr) -> str:
    """Return the source of a module whose function `name` evaluates `expr` on the parameters of `formula`."""
    if not _is_available_identifier(name):
        raise InputError(f"{name!r} cannot be the function's name")
    names = [
        identifier if _is_available_identifier(identifier) else f"x{i}"
        for i, identifier in enumerate(map(get_parameter_keyword, formula.parameters))
    ]
    try:
        code = ExportPrinter(dict(zip(formula.symbols, names, strict=True)), find_common_subexpressions([expr]))(expr)
    except (UnsupportedInFloatError, UnsupportedError) as error:
        raise InputError(f"the formula contains {error}, which has no float64 form") from None
    helper_source = "".join(
        inspect.getsource(HELPER_FUNCTIONS[helper]) + "\n\n" for helper in sorted(_find_required_helpers(code))
    )
    return MODULE_TEMPLATE.format(
        imports="from typing import Any\n\n" if helper_source else "",
        helpers=helper_source,
        name=name,
        arguments=", ".join(names),
        casts="".join(f"    {identifier} = np.asarray({identifier}, dtype=np.float64)\n" for identifier in names),
        code=code,
    )


def _is_available_identifier(name: str) -> bool:
    """Return whether `name` is an ASCII identifier that is no keyword and shadows no name in the generated source."""
    is_reserved = name in ("np", "abs", "Any", "range", "int", *HELPER_FUNCTIONS) or re.fullmatch(r"[tx]\d+", name)
    return bool(re.fullmatch(r"[A-Za-z]\w*", name, re.ASCII)) and not keyword.iskeyword(name) and not is_reserved


def _find_required_helpers(code: str) -> set[str]:
    """Return the names of the `HELPER_FUNCTIONS` that `code` calls, directly or indirectly."""
    called_names = set(re.findall(r"(?<!def )\b(\w+)\(", code)).intersection(HELPER_FUNCTIONS)
    return called_names.union(
        *(_find_required_helpers(inspect.getsource(HELPER_FUNCTIONS[name])) for name in called_names)
    )
