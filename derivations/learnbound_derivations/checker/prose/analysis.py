"""Derives flags from the prose around a formula. Prose never proves or refutes a step: it determines what is claimed.

A step in a language that `keywords` does not cover is reported only on the evidence of its form.
"""

import re

from learnbound_derivations.checker.prose import keywords
from learnbound_derivations.checker.prose.flags import CITATION_FLAGS, ProseFlag

MAX_SHORT_SENTENCE_WORDS = 5
SENTENCE_END = re.compile(
    r"(?<!\bi\.e)(?<!\be\.g)(?<!\bs\.t)(?<!i\.d)[.!?](?:\s|$)|[。\uff01\uff1f]|\n\s*\n|\|\s*\n|\n *(?:[-+]|\d+\)) "
)
MARKUP = re.compile(r"\\(?:begin|end|label|(?:eq|c|C)?ref|cite[pt]?)\*?\{[^{}]*\}|\\[A-Za-z]+|[{}*_$]|\]\([^()]*\)")


def strip_markup(prose: str) -> str:
    """Return `prose` without markup. The start of a definition or theorem environment becomes a keyword."""

    def get_replacement(markup: re.Match[str]) -> str:
        if re.match(r"\\begin\{(def|assum)", markup[0]):
            return " define "
        if markup[0] == r"\item":
            return ". "
        return " anew. " if re.match(r"\\begin\{(lem|th[em]|prop|cor|exa)", markup[0]) else " "

    return MARKUP.sub(get_replacement, prose)


def get_last_sentence(prose: str) -> str:
    """Return the last non-empty sentence of `prose`, so that a period before a formula does not detach the formula."""
    return _get_last_two_sentences(prose)[1]


def detect_prose_flags(leading: str, trailing: str = "") -> set[ProseFlag]:
    """Return the flags for a formula that has the prose `leading` before it and `trailing` after it."""
    previous_sentence, sentence = _get_last_two_sentences(leading)
    # The sentence before may be only a name, as "Theorem 1 (Markov's inequality)" is.
    sentence_with_title = (
        f"{previous_sentence} {sentence}" if keywords.THEOREM_TITLE.fullmatch(previous_sentence) else sentence
    )
    # The period of an abbreviation such as "i.e." does not end a sentence.
    is_finished = bool(re.search(r"[.!?]\s*$", leading)) and not re.search(r"\b\w\.\w\.\s*$", leading)
    next_text, *later_sentences = SENTENCE_END.split(trailing.lstrip(" .\n"))
    is_continued = not trailing.lstrip().startswith(".") and not next_text.lstrip(" ,(")[:1].isupper()
    # A consequence of a universal claim does not justify that claim.
    is_consequence = keywords.UNIVERSAL.search(sentence) and keywords.LEADING_CONSEQUENCE.match(next_text)
    continuation = next_text[:200] if is_continued and not is_consequence else ""  # The rest of the formula's sentence
    flags = {flag for flag, pattern in keywords.LEADING_FLAG_PATTERNS.items() if pattern.search(sentence)}
    mentioned = {flag for flag, pattern in keywords.THEOREM_PATTERNS.items() if pattern.search(leading[-250:])}
    in_sentence = {flag for flag, pattern in keywords.THEOREM_PATTERNS.items() if pattern.search(sentence_with_title)}
    flags |= mentioned | {citation for flag, citation in CITATION_FLAGS.items() if flag in in_sentence}
    if not is_finished or re.search(r"(?i)following|follows|below|assumption|[^\x00-\u036f]", sentence):
        flags |= _detect_premise_flags(sentence)
    flags |= detect_quantifier_flags(continuation if keywords.UNIVERSAL.match(continuation.lstrip(" ,")) else sentence)
    own_sentence = "" if is_finished else sentence
    after_last_relation = leading.rpartition("$=")[2]
    is_named_earlier = bool(mentioned - in_sentence)
    conditions = {
        ProseFlag.MARKED_INCORRECT: keywords.MARKED_INCORRECT.search(f"{sentence} {next_text[:120]}")
        or keywords.OTHER_ARITHMETIC.search(leading[-250:] + next_text[:120])
        or leading.rstrip().endswith("?"),
        ProseFlag.NEW_PARAGRAPH: re.search(r"\n\s*\n", after_last_relation.strip())
        and len(sentence.split()) > MAX_SHORT_SENTENCE_WORDS,
        ProseFlag.NUMBERS_IN_PROSE: keywords.RESCALING.search(sentence)
        or keywords.PROSE_NUMBER.search(after_last_relation),
        ProseFlag.RESCALED: "$*" in sentence + continuation or keywords.RESCALING.search(sentence),
        ProseFlag.SUFFICIENT: keywords.LEADING_FLAG_PATTERNS[ProseFlag.SUFFICIENT].search(continuation[:40]),
        ProseFlag.THEOREM_VARIANT: is_named_earlier and keywords.OTHER_SETTING.match(own_sentence),
        ProseFlag.SHORT_SENTENCE: len(sentence.split()) <= MAX_SHORT_SENTENCE_WORDS,
        ProseFlag.INEXACT: keywords.INEXACT.search(own_sentence) or keywords.INEXACT.search(continuation),
    }
    conditions[ProseFlag.POSSIBLY_NEGATED] = conditions[ProseFlag.MARKED_INCORRECT] or keywords.NEGATED_CLAIM.search(
        f"{own_sentence} {continuation[:120]}"
    )
    is_referred_to = any(map(keywords.BACK_REFERENCE.search, (next_text, *later_sentences[:1])))
    is_restricted = keywords.DOMAIN_RESTRICTION.search(sentence) or _is_concluded_from_prose(
        previous_sentence, sentence
    )
    conditions[ProseFlag.JUSTIFIED_IN_PROSE] = (
        conditions[ProseFlag.INEXACT]
        or is_referred_to
        or is_restricted
        or any(map(_has_prose_justification, (own_sentence, continuation)))
    )
    return flags | {flag for flag, applies in conditions.items() if applies}


def _get_last_two_sentences(leading: str) -> list[str]:
    """Return the last two non-empty sentences of `leading`, with "" for each that is missing."""
    return ["", "", *(sentence for sentence in SENTENCE_END.split(leading) if re.search(r"\w", sentence))][-2:]


def _is_concluded_from_prose(previous_sentence: str, sentence: str) -> bool:
    """Return whether `sentence` only draws a conclusion from `previous_sentence`, which the checker cannot interpret.

    An example is "The cross term is zero. Hence".
    """
    is_conclusion = len(sentence.split()) <= 3 and keywords.LEADING_FLAG_PATTERNS[ProseFlag.CONSEQUENCE].search(
        sentence
    )
    return bool(is_conclusion) and "$=" not in previous_sentence and not has_only_neutral_words(previous_sentence)


def has_only_neutral_words(text: str, vocabulary: re.Pattern[str] = keywords.NEUTRAL_WORDS) -> bool:
    """Return whether every digit in `text`, and every word of two or more characters, matches `vocabulary`."""
    return all(map(vocabulary.fullmatch, re.findall(r"[^\W_][\w-]+|\d", text)))


def introduces_condition(trailing: str) -> bool:
    """Return whether the prose `trailing` after a formula introduces a condition on that formula.

    A capital letter starts a new sentence, except in "Where".
    """
    text = trailing.lstrip(" ,\n(\uff0c")
    is_continued = not text[:1].isupper() or text.startswith("Where")
    return is_continued and bool(keywords.QUALIFIER.match(text)) and not keywords.THEN.search(text)


def detect_annotation_flags(annotation: str) -> set[ProseFlag]:
    """Return the flags for `annotation`, the text on a step's own row or above its relation sign."""
    flags = detect_prose_flags(annotation) | (
        {ProseFlag.POSSIBLY_NEGATED, ProseFlag.MARKED_INCORRECT} if "?" in annotation else set()
    )
    is_explained = not re.search(r"\w", annotation) or bool(
        flags & {ProseFlag.COMPUTATION, ProseFlag.CONSEQUENCE, ProseFlag.UNIVERSAL}
    )
    kept_flags = flags & {
        ProseFlag.POSSIBLY_NEGATED,
        ProseFlag.MARKED_INCORRECT,
        *keywords.THEOREM_PATTERNS,
        *CITATION_FLAGS.values(),
    }
    return kept_flags if is_explained else kept_flags | {ProseFlag.JUSTIFIED_IN_PROSE}


def _detect_premise_flags(sentence: str) -> set[ProseFlag]:
    """Return the premise flags for a formula that follows `sentence`.

    In "if A, then B", "let x = 1, so B" and "when $N = 1$, B", the premise ends before B.
    """
    *before, clause = keywords.THEN.split(sentence)
    matches = list(keywords.PREMISE.finditer(clause))
    after = clause[matches[-1].end() :] if matches else ""
    is_premise_complete = "$=" in after and not re.search(rf"^\w* that\b|\b(?:{keywords.AND}|with|that)[\s,]*$", after)
    is_premise_complete |= bool(re.search(r"(?i)\blet\s*\$=\s*, so that\s*$", clause))
    if (
        not matches
        or is_premise_complete
        or keywords.PROSE_PREMISE.search(clause)
        or keywords.RECALLED_FACT.search(after)
    ):
        return set()
    has_conclusion = any(
        keywords.LEADING_FLAG_PATTERNS[flag].search(after) for flag in (ProseFlag.COMPUTATION, ProseFlag.CONSEQUENCE)
    )
    is_premise = not has_conclusion or re.search(r"(?i)so (large |small )?that\W*$|\bto zero", clause)
    return {
        flag
        for flag, applies in ((ProseFlag.PREMISE, is_premise), (ProseFlag.IN_PREMISE_SENTENCE, not before))
        if applies
    }


def detect_quantifier_flags(sentence: str) -> set[ProseFlag]:
    """Return `UNIVERSAL` if `sentence` has "for all", and also `VAGUE_DOMAIN` if unrecognized words may restrict it."""
    if not (quantifier := keywords.UNIVERSAL.search(sentence)):
        return set()
    scope = re.split(r",(?!\s*(\$|and))|\b(we|it)\b|\$=?\s+the\b", sentence[quantifier.end() :])[0]
    return (
        {ProseFlag.UNIVERSAL}
        if has_only_neutral_words(re.sub(r"\breal \w+", "real", scope))
        else {ProseFlag.UNIVERSAL, ProseFlag.VAGUE_DOMAIN}
    )


def _has_prose_justification(sentence: str) -> bool:
    """Return whether `sentence` gives a reason or a premise in words only, without an inline relation."""
    if keywords.PROSE_PREMISE.search(sentence):
        return True
    for match in keywords.JUSTIFICATION.finditer(sentence):
        justification = match[0] if "," in match[0] else re.split("[,;:]", sentence[match.start() :])[0]
        if "$=" not in justification and not keywords.LEADING_FLAG_PATTERNS[ProseFlag.COMPUTATION].search(
            justification
        ):
            return True
    return False


def extract_description(before: str, after: str) -> tuple[str, str]:
    """Return the adjectives at the end of `before` and the predicate ("is ...") at the start of `after`.

    `before` and `after` are the prose on either side of a symbol.
    """
    # The adjectives apply to each name in a list.
    before = re.sub(rf"(\$=?\s*+(,|{keywords.AND})?\s*+)++$", " ", before)
    phrase = re.split(r"\b(?:(?<!independent )of|to|than|on|in|and|(?<!bounded )by)\b", before)[-1][-60:]
    adjectives = re.findall(r"(?:[^\W\d]+[- ]){0,3}[^\W\d]*\s*$", phrase)
    after = re.sub(r"^\s*are independent of", "", after)  # This does not state mutual independence.
    verb = r"an?|is|are|be|denotes?|for the|has|have|does|depends|independent|est|sont|ist|sind|wird|werden"
    if keywords.LET.search(before):
        verb += r"|\w+"
    predicates = re.findall(rf"^\W*(?:{verb})\b[^,;.$]{{0,50}}|^\s*[^\x00-\x7f]{{1,10}}", after)
    return "".join(adjectives[:1]), re.split(" (?:of|with|and) ", "".join(predicates[:1]))[0]
