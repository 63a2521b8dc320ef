"""Finds the prose and the mathematics in Markdown dialects and in notebooks."""
