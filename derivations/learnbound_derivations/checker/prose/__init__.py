"""The keywords that mark the role of a formula or the type of a symbol."""
