"""Tokens, and their normalization to one canonical form for each symbol."""
