"""Proof strategies other than a direct identity. The kernel verifies each proof."""
