"""The trusted kernel: the only code that can declare a step proved.

`normalization` converts a claim to a normal form (`atoms`, `polynomials`, `binders`) and collects the conditions under
which it is defined. `prover` then proves it by cancellation, by ball arithmetic (`constants`) or by z3 (`smt_solver`).
`theorems` builds on proved claims.
"""

from learnbound_derivations.kernel.context import Context, Definition
from learnbound_derivations.kernel.prover import Proof, compute_residue, find_domain_conditions, is_evident, prove
from learnbound_derivations.kernel.theorems import Theorem

__all__ = [
    "Context",
    "Definition",
    "Proof",
    "Theorem",
    "compute_residue",
    "find_domain_conditions",
    "is_evident",
    "prove",
]
