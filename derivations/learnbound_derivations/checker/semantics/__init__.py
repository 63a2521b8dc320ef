"""Resolves the notation of one step, infers the types of its symbols, and builds its terms."""
