"""The sets that symbols range over. One declaration feeds proofs, input checks and help text."""

from dataclasses import dataclass
from fractions import Fraction


@dataclass(frozen=True)
class Domain:
    """An interval of the reals, or of the integers if `whole`.

    An endpoint of None is infinite. `strict` excludes both endpoints.
    """

    low: int | None = None
    high: int | None = None
    strict: bool = False
    whole: bool = False

    def __contains__(self, value: Fraction | int) -> bool:
        if self.whole and value.denominator != 1:
            return False
        if self.strict and value in (self.low, self.high):
            return False
        return (self.low is None or value >= self.low) and (self.high is None or value <= self.high)

    def __str__(self) -> str:
        equals_sign = "" if self.strict else "="
        bounds = [f"{sign}{equals_sign} {end}" for sign, end in ((">", self.low), ("<", self.high)) if end is not None]
        return f"a {'whole' if self.whole else 'real'} number {' and '.join(bounds)}".strip()


REAL = Domain()
POSITIVE = Domain(0, strict=True)
NONNEGATIVE = Domain(0)
AT_LEAST_ONE = Domain(1)
UNIT = Domain(0, 1)
OPEN_UNIT = Domain(0, 1, strict=True)
INTEGER = Domain(whole=True)
NATURAL = Domain(0, whole=True)
COUNT = Domain(1, whole=True)
