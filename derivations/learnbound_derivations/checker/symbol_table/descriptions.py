"""Records what prose states about an inline formula: "a fixed $t$", "$X$ and $Y$ have mean $0$"."""

import re

from learnbound_derivations.checker.model.origins import Origin
from learnbound_derivations.checker.prose import analysis, keywords
from learnbound_derivations.checker.prose.traits import SymbolTrait
from learnbound_derivations.checker.semantics.distributions import parse_distribution
from learnbound_derivations.checker.symbol_table.table import SymbolTable
from learnbound_derivations.parser.syntax import NOTHING, Node, make_name, make_node, make_number, make_relation
from learnbound_derivations.parser.translation import get_head

MAX_SUBJECT_COUNT = 4


class DescriptionRecorder:
    """Tracks the subjects of the current sentence, and records their descriptions in a symbol table."""

    def __init__(self, symbol_table: SymbolTable) -> None:
        self.symbol_table = symbol_table
        self.subjects: list[Node] = []  # The symbols that the prose described last
        self.is_in_formula = False  # No prose has followed the last subject yet.

    def process_prose(self, text: str) -> None:
        """Apply "and independent" in `text` to the current subjects.

        The subjects are cleared if `text` ends their sentence and no pronoun follows.
        """
        self.is_in_formula = False
        if keywords.ALSO_INDEPENDENT.match(text):
            self.symbol_table.attribute_collector.names_by_trait[SymbolTrait.INDEPENDENT] |= {
                subject.text for subject in self.subjects
            }
        if (end := analysis.SENTENCE_END.search(text)) and not keywords.PRONOUN.search(text[end.end() :][:20]):
            self.subjects = []

    def record_description(self, tree: Node, before: str, after: str, origin: Origin) -> None:
        """Record the moment, distribution or traits that the prose `before` and `after` the formula `tree` states."""
        sentence = analysis.get_last_sentence(before)
        if "not assume" in sentence:
            return
        is_interval = (tree.kind, tree.text) == ("list", "[]")
        if is_interval and keywords.UNIFORM.search(sentence[-60:] + after[:20]):
            self.symbol_table.add_uniform_input(tree, origin)
        if (moment := keywords.MOMENT.search(before)) and self.subjects:
            if not keywords.NEW_SUBJECT.search(sentence):
                for subject in self.subjects:
                    self.add_moment(subject, "expectation" if moment[1] else "variance", tree, origin)
        elif distribution := _parse_prose_distribution(tree, before.rpartition("$")[2], is_interval):
            for subject in (candidate for candidate in self.subjects if candidate.text[:1].isupper()):
                self.symbol_table.add_facts(make_relation(subject, "sim", distribution), origin)
        elif (get_head(tree) if tree.kind == "apply" else tree).kind == "name":
            self.record_symbol_description(tree, before, after, origin)

    def record_symbol_description(self, tree: Node, before: str, after: str, origin: Origin) -> None:
        """Make the symbol `tree` a current subject, and record what the prose `before` and `after` it states."""
        subject, collector = get_head(tree), self.symbol_table.attribute_collector
        continues_list = self.is_in_formula or keywords.LIST_CONTINUATION.search(before)
        subjects = [*self.subjects, tree] if continues_list else [tree]
        self.subjects, self.is_in_formula = subjects[-MAX_SUBJECT_COUNT:], True
        adjectives, predicate = analysis.extract_description(before, after)
        collector.record_description(subject.text, adjectives, predicate)
        context = f"{analysis.get_last_sentence(before)[-60:]} {re.split('[,;.]', after)[0]}"
        if subject.stem.endswith("bar") and keywords.OTHER_MEAN.search(context):
            collector.names_by_trait[SymbolTrait.NOT_A_MEAN].add(subject.text)
        if keywords.AVERAGED_OVER.search(before):
            collector.names_by_trait[SymbolTrait.CONSTANT].discard(subject.text)
        description = f"{adjectives} | {predicate}"
        if keywords.ARBITRARY.search(description) or (
            keywords.SUPPOSITION.search(before) and keywords.CURVATURE.search(description)
        ):
            self.symbol_table.invalidate_statements(subject.text)
        if keywords.NONNEGATIVE.search(description):
            self.symbol_table.add_facts(make_relation(tree, "ge", make_number(0)), origin)
        if keywords.CENTRED.search(description) and not keywords.NEGATION.search(description):
            self.add_moment(tree, "expectation", make_number(0), origin)

    def add_moment(self, subject: Node, kind: str, value: Node, origin: Origin) -> None:
        """Add the fact that the "expectation" or "variance" (`kind`) of `subject` equals `value`."""
        self.symbol_table.add_facts(make_relation(make_node(kind, subject, NOTHING), "eq", value), origin)


def _parse_prose_distribution(tree: Node, connecting_text: str, is_interval: bool) -> Node | None:
    """Return the distribution that the prose states, in the form that would follow a tilde, or None.

    `connecting_text` is all prose between the subject and the formula `tree`, as in " is uniform on ".
    """
    if not (match := keywords.DISTRIBUTED.fullmatch(connecting_text)):
        return None
    if match["uniform"]:
        return make_node("apply", make_name("U"), *tree.args) if is_interval else None
    if match["distribution"]:
        return make_node("apply", make_name(match["distribution"]), tree)
    return tree if parse_distribution(tree) else None
