"""Builds the obligations of a document in order, and dispatches each to the strategies."""
