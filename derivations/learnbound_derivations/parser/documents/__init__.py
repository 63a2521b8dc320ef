"""Splits a document into prose and formulas, and each formula into clauses."""
