"""Compiles a term to a log-space form, float64 routines with error bounds, and NumPy source."""
