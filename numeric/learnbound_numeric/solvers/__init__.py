"""Numerical solvers for the epsilon, delta or sample size of a bound that has no closed form for it."""
