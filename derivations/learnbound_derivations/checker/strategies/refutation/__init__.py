"""Decides whether a counterexample shows a mistake, and identifies the edit that corrects it."""
