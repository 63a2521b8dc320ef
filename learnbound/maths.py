"""The public names for writing a derivation as terms: symbols, domains, notation and proof rules."""

# ruff: noqa: F401, F403
from learnbound_derivations.catalogue.symbols import M, N, d, delta, epsilon, m
from learnbound_derivations.errors import InputError
from learnbound_derivations.expressions.domains import *
from learnbound_derivations.expressions.notation import *
from learnbound_derivations.expressions.terms import Function, Symbol
from learnbound_derivations.kernel.theorems import above_tangent, induction, instance
from learnbound_derivations.proofs.chain import StepError
from learnbound_derivations.proofs.citations import cite
from learnbound_derivations.proofs.derivation import Derivation
