"""The accepted forms of commonly quoted bounds: those of the catalogue, and other published ones."""

import re
from dataclasses import dataclass
from enum import Enum, auto
from functools import cache

from learnbound_derivations.catalogue.bounds import BOUNDS, ONE_SIDED_BOUNDS
from learnbound_derivations.catalogue.symbols import M, N, d, delta, epsilon, m
from learnbound_derivations.checker.prose.flags import ProseFlag
from learnbound_derivations.expressions.terms import Call, Symbol, Term
from learnbound_derivations.parser import parse_formula
from learnbound_derivations.parser.names import GROWTH_FUNCTION_NAME, strip_fonts

# The role of each parameter of a form, and the names that documents use for it
ROLE_PATTERNS = {
    "delta": "delta", "n": r"[NnmLKTQ]|ell|[Nn]_.*|\|[SD]\|", "d": r"d|d_VC|h|v|V|VC.*", "M": r"M|k|\|[HFCAG]\|",
    "a": "a", "b": "b", "c": "[cBRr]", "sigma": "sigma.*", "S": "S", "t": "epsilon|gamma|t", "KL": "KL",
}  # fmt: skip
ROLE_SYMBOLS = {"n": N, "t": epsilon, "delta": delta, "d": d, "M": M}
ROLE_SYMBOLS |= {role: Symbol(role) for role in ROLE_PATTERNS.keys() - ROLE_SYMBOLS.keys()}
Grid = dict[str, tuple[float | str, ...]]
GRID: Grid = {
    "n": (30, 1000, 10**5, 10**8), "t": (0.01, 0.1, 0.5), "delta": (1e-6, 0.05), "d": (1, 3, 20), "M": (2, 1000),
    "a": (-1, 0.25), "b": (0.5, 3), "c": (0.3, 4), "sigma": (0.05, 0.5, 3), "S": (0.001, 0.2, 5), "KL": (0, 3, 500),
}  # fmt: skip
# These values are far enough apart to distinguish a missing factor from a constant.
ORDER_GRID: Grid = {
    "n": (10**9, 10**30), "t": (0.01, 1e-12), "delta": (0.05, "1e-100000"), "d": (3, 10**6), "M": (2, "1e100000"),
}  # fmt: skip
GROWTH_GRID: Grid = {"n": (6, 11, 40, 300), "d": (1, 2, 3, 5), "M": (2, 3, 4, 6)}


class Variant(Enum):
    """The quantity that a form bounds or uses, where that differs from the standard statement."""

    STANDARD = auto()
    SUM = auto()  # The form bounds a sum, not a mean.
    EMPIRICAL = auto()  # The form uses the empirical complexity, not its expectation.


@dataclass(frozen=True)
class Form:
    """One published statement of a bound. `shape` is its category, such as "tail", and `term` is the bound."""

    shape: str
    name: str
    flag: ProseFlag | None  # Set on a step whose prose mentions the theorem
    term: Term
    side_count: int = 0  # 1 or 2 if the form is only one-sided or only two-sided
    variant: Variant = Variant.STANDARD

    @property
    def roles(self) -> set[str]:
        """The roles of the parameters of the bound. The growth function counts as the role "d"."""
        has_growth = any(isinstance(part, Call) for part in self.term.walk())
        roles = {role for role, symbol in ROLE_SYMBOLS.items() if symbol in self.term.free_symbols}
        return roles | {"d"} if has_growth else roles

    def instantiate_bound(self, role_terms: dict[str, Term]) -> Term:
        """Return the bound with each parameter replaced by its entry in `role_terms`."""
        return self.term.substitute({ROLE_SYMBOLS[role]: term for role, term in role_terms.items()})


def get_parameter_role(symbol_text: str) -> str:
    """Return the role, such as "n" or "delta", that `symbol_text` conventionally denotes, or ""."""
    return next(
        (role for role, pattern in ROLE_PATTERNS.items() if re.fullmatch(pattern, strip_fonts(symbol_text))), ""
    )


def assign_roles(bound: Term, threshold: Term | None, shape: str) -> dict[str, Term] | None:
    """Return the term for each role in a quoted `bound` with `threshold` and `shape`.

    Return None if the bound has a function or symbol that no form has, or two symbols with one role.
    """
    if any(isinstance(part, Call) and not part.function.name.startswith(GROWTH_FUNCTION_NAME) for part in bound.walk()):
        return None
    role_terms = {} if threshold is None else {"n" if shape == "growth" else "t": threshold}
    for symbol in sorted(
        bound.free_symbols | (frozenset() if threshold is None else threshold.free_symbols),
        key=lambda symbol: symbol.name,
    ):
        role = get_parameter_role(symbol.name)
        if threshold is not None and symbol in threshold.free_symbols and role not in ("n", "sigma"):
            continue
        if not role or role_terms.setdefault(role, symbol) != symbol:
            return None
    return role_terms


def find_matching_forms(shape: str, roles: set[str], is_two_sided: bool) -> list[Form]:
    """Return the forms with this `shape`, `roles` and sidedness. The role "delta" is optional in a quotation."""
    return [
        form
        for form in _build_all_forms()
        if form.shape == shape.removeprefix("loose ")
        and form.roles - {"delta"} == roles - {"delta"}
        and form.side_count in (0, 2 if is_two_sided else 1)
    ]


_FormRow = tuple[str, str, ProseFlag | None, str]  # The shape, name, flag and formula of a `Form`


@cache
def _build_all_forms() -> list[Form]:
    hoeffding, union, vc = (BOUNDS[name].theorem for name in ("hoeffding", "union", "vc"))
    catalogue_forms = [
        Form(
            "tail",
            bound.theorem,
            ProseFlag.VC if bound.has_growth else ProseFlag.HOEFFDING,
            bound.statement.args[1],
            side_count,
        )
        for bounds, side_count in ((ONE_SIDED_BOUNDS, 1), (BOUNDS, 0))
        for bound in bounds.values()
        if bound.statement.args[0] == delta
    ]
    # K is the number of sides.
    rows: list[_FormRow | tuple[*_FormRow, Variant]] = [
        ("tail", f"{hoeffding} for a range", ProseFlag.HOEFFDING, "K exp(-2 N epsilon^2/(b - a)^2)"),
        ("tail", f"{hoeffding} for a sum", ProseFlag.HOEFFDING, "K exp(-2 epsilon^2/(N (b - a)^2))", Variant.SUM),
        ("tail", f"{hoeffding} for a sum", ProseFlag.HOEFFDING, "K exp(-2 epsilon^2/N)", Variant.SUM),
        ("tail", f"{hoeffding} for a range", ProseFlag.HOEFFDING, "K exp(-2 N epsilon^2/c^2)"),
        ("tail", f"{hoeffding} for a sum", ProseFlag.MCDIARMID, "K exp(-2 epsilon^2/(N c^2))", Variant.SUM),
        ("tail", f"{hoeffding} for unequal ranges", ProseFlag.HOEFFDING, "K exp(-2 N^2 epsilon^2/S)"),
        ("tail", "the Hoeffding-McDiarmid inequality", ProseFlag.MCDIARMID, "K exp(-2 epsilon^2/S)"),
        ("tail", f"{union}, for a range", ProseFlag.HOEFFDING, "K M exp(-2 N epsilon^2/(b - a)^2)"),
        ("tail", "Chebyshev's inequality", ProseFlag.CHEBYSHEV, "sigma^2/epsilon^2"),
        ("tail", "Chebyshev's inequality", ProseFlag.CHEBYSHEV, "sigma^2/(N epsilon^2)"),
        ("tail", "Chebyshev's inequality for a sum", ProseFlag.CHEBYSHEV, "N sigma^2/epsilon^2", Variant.SUM),
        ("tail", "Cantelli's inequality", ProseFlag.CHEBYSHEV, "K sigma^2/(sigma^2 + epsilon^2)"),
        ("tail", "the sub-Gaussian tail bound", None, "K exp(-epsilon^2/(2 sigma^2))"),
        ("tail", "the sub-Gaussian tail bound", None, "K exp(-N epsilon^2/(2 sigma^2))"),
        ("tail", "the sub-Gaussian tail bound for a sum", None, "K exp(-epsilon^2/(2 N sigma^2))", Variant.SUM),
        ("tail", "Bernstein's inequality", None, "K exp(-N epsilon^2/(2 sigma^2 + 2 c epsilon/3))"),
        ("tail", "Bernstein's inequality", None, "K exp(-epsilon^2/(2 sigma^2 + 2 c epsilon/3))"),
        (
            "tail",
            "Bernstein's inequality for a sum",
            None,
            "K exp(-epsilon^2/(2 N sigma^2 + 2 c epsilon/3))",
            Variant.SUM,
        ),
        ("failure", "the bound for a consistent learner", None, "M (1 - epsilon)^N"),
        ("risk", "the bound for a consistent learner", None, "ln(M/delta)/N"),
        ("tail", f"{vc} in Devroye's form", ProseFlag.VC, "8 m(N) exp(-N epsilon^2/32)"),
        ("tail", f"{vc} in Vapnik's later form", ProseFlag.VC, "4 m(2N) exp(-N epsilon^2)"),
        ("tail", BOUNDS["parrondo"].theorem, ProseFlag.VC, "6 m(2N) exp(2 epsilon - epsilon^2 N)"),
        ("tail", BOUNDS["devroye"].theorem, ProseFlag.VC, "4 m(N^2) exp(4 epsilon (1 + epsilon) - 2 epsilon^2 N)"),
        ("tail", BOUNDS["rademacher"].theorem, ProseFlag.VC, "exp(-(N/2) (epsilon - sqrt(2 ln(2N m(N))/N) - 1/N)^2)"),
        ("deviation", hoeffding, ProseFlag.HOEFFDING, "sqrt(1/(2N) ln(K/delta))"),
        ("deviation", f"{hoeffding} for a range", ProseFlag.HOEFFDING, "(b - a) sqrt(1/(2N) ln(K/delta))"),
        ("deviation", union, ProseFlag.HOEFFDING, "sqrt(1/(2N) ln(K M/delta))"),
        ("deviation", "the VC bound", ProseFlag.VC, "sqrt(8/N ln(4 m(2N)/delta))"),
        ("deviation", "the VC bound", ProseFlag.VC, "sqrt(8/N ln(4((2N)^d + 1)/delta))"),
        ("deviation", "the VC bound", ProseFlag.VC, "sqrt(8 (d ln(2 e N/d) + ln(4/delta))/N)"),
        ("deviation", "the VC bound in Vapnik's later form", ProseFlag.VC, "sqrt(ln(4 m(2N)/delta)/N)"),
        ("deviation", "the VC bound in Vapnik's later form", ProseFlag.VC, "sqrt((d (ln(2N/d) + 1) + ln(4/delta))/N)"),
        ("deviation", "the growth function bound", ProseFlag.VC, "sqrt(2 ln(m(N))/N) + sqrt(ln(1/delta)/(2N))"),
        ("deviation", "the VC-dimension bound", ProseFlag.VC, "sqrt(2 d ln(e N/d)/N) + sqrt(ln(1/delta)/(2N))"),
        ("deviation", "the uniform convergence bound", ProseFlag.VC, "(4 + sqrt(ln(m(2N))))/(delta sqrt(2N))"),
        ("deviation", "McAllester's PAC-Bayes bound", None, "sqrt((KL + ln(N/delta))/(2 (N - 1)))"),
        ("deviation", "the PAC-Bayes bound in Maurer's form", None, "sqrt((KL + ln(2 sqrt(N)/delta))/(2N))"),
        ("deviation order", "the VC bound, up to a constant", None, "sqrt((d + ln(1/delta))/N)"),
        ("deviation order", f"{union}, up to a constant", None, "sqrt(ln(M/delta)/N)"),
        ("deviation order", f"{hoeffding}, up to a constant", None, "sqrt(ln(1/delta)/N)"),
        ("rademacher order", "the Rademacher bound, up to a constant", None, "sqrt(ln(1/delta)/N)"),
        ("complexity order", "the VC bound on the complexity, up to a constant", None, "sqrt(d/N)"),
        ("complexity order", "Massart's lemma, up to a constant", None, "sqrt(ln(M)/N)"),
        ("sample order", "the sample size for a VC class", None, "(d + ln(1/delta))/epsilon^2"),
        ("sample order", "the sample size for a VC class, in the realizable case", None, "(d + ln(1/delta))/epsilon"),
        ("sample order", "the sample size for a finite class, in the realizable case", None, "ln(M/delta)/epsilon"),
        ("rademacher", "the Rademacher bound", None, "sqrt(ln(K/delta)/(2N))"),
        (
            "rademacher",
            "the Rademacher bound, with the empirical complexity",
            None,
            "3 sqrt(ln(2/delta)/(2N))",
            Variant.EMPIRICAL,
        ),
        (
            "rademacher",
            "the Rademacher bound, with the empirical complexity",
            None,
            "sqrt(2 ln(2/delta)/N)",
            Variant.EMPIRICAL,
        ),
        ("complexity", "Massart's lemma", None, "sqrt(2 ln(M)/N)"),
        ("complexity", "Massart's lemma", None, "c sqrt(2 ln(M)/N)"),
        ("complexity", "Massart's lemma", None, "c sqrt(2 ln(M))/N"),
        ("complexity", "Massart's lemma for a sum", None, "c sqrt(2 ln(M))", Variant.SUM),
        ("complexity", "Massart's lemma for a sum", None, "c sqrt(2 N ln(M))", Variant.SUM),
        ("complexity", "Massart's lemma, with the growth function", None, "sqrt(2 ln(m(N))/N)"),
        ("complexity", "Massart's lemma, with Sauer's", None, "sqrt(2 d ln(e N/d)/N)"),
        ("sample", f"the sample size from {hoeffding}", None, "ln(2/delta)/(2 epsilon^2)"),
        ("sample", f"the sample size from {hoeffding}", None, "ln(1/delta)/(2 epsilon^2)"),
        ("sample", "the sample size for a finite class", None, "ln(2M/delta)/(2 epsilon^2)"),
        ("sample", "the sample size for a finite class", None, "2 ln(2M/delta)/epsilon^2"),
        ("sample", "the sample size for a finite class", None, "(b - a)^2 ln(2M/delta)/(2 epsilon^2)"),
        ("sample", "the sample size for a finite class", None, "2 (b - a)^2 ln(2M/delta)/epsilon^2"),
        ("sample", "the sample size for a consistent learner", None, "ln(M/delta)/epsilon"),
        ("sample", "the sample size from the VC bound", None, "8/epsilon^2 ln(4 m(2N)/delta)"),
        ("growth", "Sauer's lemma", ProseFlag.SAUER, r"\sum_{i=0}^{d} \binom{N}{i}"),
        ("growth", "Sauer's lemma, for a break point", ProseFlag.SAUER, r"\sum_{i=0}^{M-1} \binom{N}{i}"),
        ("growth", "the count of all dichotomies", None, "2^N"),
    ]
    for row in rows:
        shape, name, flag, text = row[:4]
        variant = row[4] if len(row) == 5 else Variant.STANDARD
        for side_count in (1, 2) if "K" in text else (0,):
            formula_text = text.replace("K/", f"{side_count}/").replace("K ", "2 " if side_count == 2 else "")
            catalogue_forms.append(
                Form(shape, name, flag, parse_formula(formula_text, (*ROLE_SYMBOLS.values(), m)), side_count, variant)
            )
    solved = (bound for bound in BOUNDS.values() if bound.statement.args[0] == epsilon)
    return [
        *catalogue_forms,
        *(Form("deviation", bound.theorem, ProseFlag.VC, bound.statement.args[1]) for bound in solved),
    ]
