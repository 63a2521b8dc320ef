"""Parsing and validation of numbers, arrays and keyword arguments, and formatting of multiprecision results."""
