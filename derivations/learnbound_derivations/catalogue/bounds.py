"""The generalization bounds. Each is one statement; its inversions and its routines are derived from it."""

from dataclasses import dataclass

from learnbound_derivations.catalogue.symbols import M, N, d, delta, epsilon, m
from learnbound_derivations.errors import InputError, make_unknown_name_error
from learnbound_derivations.expressions.notation import eq, exp, ln, log, maximum, sqrt
from learnbound_derivations.expressions.terms import Call, Term


@dataclass(frozen=True)
class Event:
    """The failure event `deviation > epsilon` of a declared bound, or with the `relation` "ge", `>=`."""

    deviation: Term
    relation: str = "gt"
    description: tuple[str | Term, ...] = ()  # Prose that relates the event to the declared statement


@dataclass(frozen=True)
class Bound:
    """With probability >= 1 - delta, E_in and E_out differ by at most the epsilon that solves `statement`.

    The statement is an equation whose left side is delta (a tail probability), epsilon or N. A larger left side
    is also valid; if `is_strict`, a sample size must make it larger. `event` replaces the gap between E_in and
    E_out by the deviation that the user declared.
    """

    name: str
    statement: Term
    theorem: str
    source: str = ""
    two_sided: bool = True
    event: Event | None = None
    is_strict: bool = False

    @property
    def is_catalogued(self) -> bool:
        """Return whether this is a built-in bound, as opposed to one that a user declared."""
        return self in (*BOUNDS_BY_NAME.values(), *ONE_SIDED_BOUNDS.values())

    @property
    def has_growth(self) -> bool:
        """Return whether the statement contains the growth function m."""
        return any(isinstance(part, Call) and part.function == m for part in self.statement.walk())


TEXTBOOK_SOURCE = "Abu-Mostafa, Magdon-Ismail and Lin, Learning From Data (2012)"

BOUNDS = {
    bound.name: bound
    for bound in (
        Bound(
            "hoeffding",
            eq(delta, 2 * exp(-2 * epsilon**2 * N)),
            "Hoeffding's inequality",
            "Hoeffding (1963)",
        ),
        Bound(
            "union",
            eq(delta, 2 * M * exp(-2 * epsilon**2 * N)),
            "Hoeffding's inequality with the union bound",
            TEXTBOOK_SOURCE,
        ),
        Bound(
            "vc",
            eq(delta, 4 * m(2 * N) * exp(-(epsilon**2) * N / 8)),
            "the Vapnik-Chervonenkis inequality",
            "Vapnik and Chervonenkis (1971)",
        ),
        Bound(
            "rademacher",
            eq(epsilon, sqrt(2 * ln(2 * N * m(N)) / N) + sqrt(2 / N * ln(1 / delta)) + 1 / N),
            "the Rademacher penalty bound",
            "Caltech CS156, homework 4",
        ),
        Bound(
            "parrondo",
            eq(epsilon, sqrt((2 * epsilon + ln(6 * m(2 * N) / delta)) / N)),
            "the bound of Parrondo and Van den Broeck",
            "Parrondo and Van den Broeck (1993)",
        ),
        Bound(
            "devroye",
            eq(epsilon, sqrt((4 * epsilon * (1 + epsilon) + ln(4 * m(N**2) / delta)) / (2 * N))),
            "Devroye's bound",
            "Devroye (1982)",
        ),
    )
}

ONE_SIDED_BOUNDS = {
    "hoeffding": Bound(
        "hoeffding",
        eq(delta, exp(-2 * epsilon**2 * N)),
        "Hoeffding's one-sided inequality",
        "Hoeffding (1963)",
        two_sided=False,
    ),
    "union": Bound(
        "union",
        eq(delta, M * exp(-2 * epsilon**2 * N)),
        "Hoeffding's one-sided inequality with the union bound",
        TEXTBOOK_SOURCE,
        two_sided=False,
    ),
}

# These bound E_out for a hypothesis with E_in = 0, so they are not comparable with the others.
CONSISTENT_LEARNER_BOUNDS = {
    "consistent": Bound(
        "consistent",
        eq(delta, M * exp(-epsilon * N)),
        "the bound for a consistent learner of a finite class",
        "Haussler, as public notes on Georgia Tech's CS7641 state it",
        two_sided=False,
    ),
    "blumer": Bound(
        "blumer",
        eq(N, maximum(4 / epsilon * log(2 / delta, 2), 8 * d / epsilon * log(13 / epsilon, 2))),
        "the bound of Blumer et al. for a consistent learner",
        "Blumer, Ehrenfeucht, Haussler and Warmuth (1989), as Prove2me's vc_sample_bound states it",
        two_sided=False,
    ),
}
BOUNDS_BY_NAME = BOUNDS | CONSISTENT_LEARNER_BOUNDS


def find_bound(name: str, one_sided: bool = False) -> Bound:
    """Return the built-in bound `name`, or its one-sided form if `one_sided`; raise `InputError` if there is none."""
    if name not in BOUNDS_BY_NAME:
        raise make_unknown_name_error("bound", name, BOUNDS_BY_NAME)
    if one_sided and name not in ONE_SIDED_BOUNDS:
        raise InputError(f"{name} has no one-sided form; only {' and '.join(ONE_SIDED_BOUNDS)} do")
    return (ONE_SIDED_BOUNDS if one_sided else BOUNDS_BY_NAME)[name]
