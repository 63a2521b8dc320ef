"""The search for a point at which a claim is certainly false."""
