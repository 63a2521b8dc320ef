"""The result of checking one obligation."""

from collections.abc import Mapping
from dataclasses import dataclass
from enum import Enum, StrEnum, auto

from learnbound_derivations.checker.model.origins import Origin
from learnbound_derivations.checker.prose.flags import ProseFlag


class Verdict(StrEnum):
    """The outcome for one step. `Report.counts` lists them in this order."""

    REFUTED = "refuted"  # A counterexample was confirmed in ball arithmetic.
    MISQUOTED = "misquoted"  # It has a theorem's name or shape, but follows from no accepted form.
    PROVED = "proved"  # The kernel proved it.
    CITED = "cited"  # It follows from theorems whose hypotheses are not verified.
    SUPPORTED = "supported"  # It held at every sampled point.
    UNKNOWN = "unknown"  # It was parsed, but not decided.
    UNREADABLE = "unreadable"  # It was not parsed.
    ASSUMED = "assumed"  # It is a definition, a premise or a goal.


VERDICTS = tuple(Verdict)
FLAGGED = (Verdict.REFUTED, Verdict.MISQUOTED)
UNDECIDED = (Verdict.SUPPORTED, Verdict.UNKNOWN, Verdict.UNREADABLE)


@dataclass(frozen=True)
class Theorem:
    """A standard result that a step may use without proof."""

    name: str  # Only printed
    citation_flag: ProseFlag | None = None  # Set on a step whose sentence names this theorem


class DependencyKind(Enum):
    """The way in which a proof used a statement from the document."""

    STEP = auto()  # An earlier step that implies this one, or that this one suffices for
    DEFINITION = auto()  # A definition that was substituted
    FACT = auto()  # A stated condition or independence that the kernel assumed


@dataclass(frozen=True)
class Dependency:
    """A statement from the document that a proof used."""

    kind: DependencyKind
    description: str  # Only printed
    base_names: frozenset[str] = frozenset()  # Of the symbols that `description` mentions


@dataclass(frozen=True)
class CheckResult:
    """The verdict on one obligation, with its reason and the evidence for it."""

    verdict: Verdict
    reason: str
    read_as: str = ""
    conditions: tuple[str, ...] = ()
    counterexample: Mapping[str, str] | None = None
    latex: str = ""  # `read_as`, for display
    premise_origin: Origin | None = None  # The origin of the earlier statement from which the step was derived
    may_be_premise: bool = False  # The step counts as a premise if a later step is derived from it.
    is_internal_error: bool = False  # A bug in the checker prevented a verdict.
    dependencies: tuple[Dependency, ...] = ()
    used_theorems: tuple[Theorem, ...] = ()  # In the order of their application
    condition_symbols: frozenset[str] = frozenset()  # The names of the symbols in the kernel's `conditions`

    @property
    def used_facts(self) -> list[Dependency]:
        """Return the dependencies that are stated conditions or independence assumptions."""
        return [dependency for dependency in self.dependencies if dependency.kind is DependencyKind.FACT]
