"""Standard results, quoted in full or applied to a subexpression of a step."""
