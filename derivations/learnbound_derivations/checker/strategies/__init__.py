"""The ways to reach a verdict on a goal: proof, citation and refutation."""
