"""The properties that prose or notation can give to a symbol."""

from enum import Enum, auto


class SymbolTrait(Enum):
    """A property of a symbol. `SymbolAttributes` has one field for each member."""

    ARRAY = auto()  # A vector or a matrix
    UNSUPPORTED_TYPE = auto()  # A complex number or a set, which the kernel cannot represent
    RANDOM = auto()  # A random variable
    IMPLICIT_FUNCTION = auto()  # A function of arguments that the notation omits
    CONSTANT = auto()  # Described as fixed or deterministic
    REAL = auto()  # Any real number, whatever the convention for its letter
    INTEGER = auto()  # Declared to be an integer
    COUNT = auto()  # The upper limit of a sum from 0, or the size of a subset
    NOT_A_MEAN = auto()  # Described as something other than a mean
    POSITIVE = auto()  # Described as greater than 0
    INDEPENDENT = auto()  # Independent of the other random variables
    EVENT = auto()  # An event, not a number
    ARBITRARY = auto()  # Introduced by "any" or "every"
    SPECIFIC = auto()  # One value that the text has chosen
    NOT_A_SIGN = auto()  # Described as something other than a Rademacher sign
    CONVEX = auto()  # A convex function
    CONCAVE = auto()  # A concave function
