"""Analysis of which terms are finite, from the formulas and before any integration.

`singularities` finds the inputs at which a fit can be singular, as the `zeros` of certain functions. `strata`
enumerates the singular data sets that they form, and `arcs` measures the growth rate of the fit towards each. From
those rates `finiteness` determines which moments exist, and `verdict` reports the consequences for each term.
"""
