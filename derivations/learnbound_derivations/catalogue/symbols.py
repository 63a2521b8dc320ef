"""The symbols that the catalogue shares, with the field's conventions for their domains."""

from learnbound_derivations.expressions.domains import AT_LEAST_ONE, COUNT, INTEGER, NATURAL, OPEN_UNIT, POSITIVE
from learnbound_derivations.expressions.terms import Function, Symbol

N = Symbol("N", COUNT)
d = Symbol("d", NATURAL)
M = Symbol("M", COUNT)
epsilon = Symbol("epsilon", POSITIVE)
delta = Symbol("delta", OPEN_UNIT)
i = Symbol("i", INTEGER)
m = Function("m_H", AT_LEAST_ONE, latex=r"m_{\mathcal{H}}(#1)")

D = Symbol("D", latex=r"\mathcal{D}")  # The data set, which the final hypothesis g and both its errors depend on
E_in = Function("E_in", latex=r"E_{\mathrm{in}}(g)", text="E_in(g)")(D)
E_out = Function("E_out", latex=r"E_{\mathrm{out}}(g)", text="E_out(g)")(D)

# The symbol of each parameter, by its keyword in the public functions.
PARAMETERS = {"n": N, "d": d, "hypotheses": M, "epsilon": epsilon, "delta": delta}
