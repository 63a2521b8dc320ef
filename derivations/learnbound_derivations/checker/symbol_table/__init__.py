"""The definitions, facts and symbol descriptions that a document has stated so far."""
