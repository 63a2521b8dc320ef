"""Numerical bias-variance decomposition.

`problem` parses the user's input. For a model that is a formula, `formulas` first uses `analysis` to determine which
terms exist, and then selects one of the `methods` for those. `estimators` handles models with `fit` and `predict`. Both
return a `result.Decomposition`.
"""
