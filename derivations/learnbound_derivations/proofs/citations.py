"""Citations: statements that are assumed without proof."""

from collections.abc import Iterable

from learnbound_derivations.expressions.terms import Function, Prose, Symbol
from learnbound_derivations.kernel import Context, prove
from learnbound_derivations.kernel.theorems import Citation, Theorem
from learnbound_derivations.proofs.coercion import FormulaReader, TermLike, convert_to_prose
from learnbound_derivations.proofs.dependence import DependenceCheck, HiddenDependenceError, reject_constant_binders


def cite(
    name: str,
    statement: TermLike,
    *,
    given: str | Iterable[TermLike] = (),
    meaning: str | Prose = (),
    symbols: Iterable[Symbol | Function] = (),
) -> Theorem:
    """Return a theorem called `name` that assumes `statement` for all values of its symbols that satisfy `given`.

    Every derivation that uses the theorem lists it, with the explanation `meaning`. In text, a name is a real symbol
    unless it is among `symbols`.
    """
    reader = FormulaReader(tuple(symbols))
    citation = Citation(name, convert_to_prose(meaning), reader.read_term(statement), reader.read_statements(given))
    dependence = DependenceCheck(Context(citation.premises), constants=reader.declared_names)
    reader.call_kernel(dependence.check_terms, [citation.statement, *citation.premises])
    try:
        reject_constant_binders([citation.statement, *citation.premises])
    except HiddenDependenceError:
        if reader.call_kernel(prove, citation.statement) is None:  # E_x[c] = c does mean a constant.
            raise
    return Theorem(citation.statement, citation.premises, name, (citation,))
