"""Generalization bounds and growth functions, compiled from the catalogue."""
