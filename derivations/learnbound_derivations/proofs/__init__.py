"""Derivations and equation solving. Nothing here is trusted: the kernel checks every step."""
