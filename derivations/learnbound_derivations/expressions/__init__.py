"""Terms, their domains and constructors, the function table, and conversion to and from SymPy."""
