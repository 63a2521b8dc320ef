"""The bounds, growth functions and derivations that are built in and looked up by name."""
