"""The formula grammar, from tokens to a syntax tree. `formula_parser` is its entry point."""
