"""The errors that operations on terms raise."""

from learnbound_derivations.errors import InputError


class TermError(InputError):
    """A term is malformed or too large, or does not meet the requirement of the rule that it was given to."""


class UnsupportedError(Exception):
    """An expression is undefined, too large, or outside what the kernel or the evaluator can handle.

    It is the only error that may be turned into "no answer". Any other error is a bug.
    """
