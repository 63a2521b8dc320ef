"""What the prose around a step says about it. A flag never proves or refutes a step: it records what was claimed."""

from enum import Enum, auto


class ProseFlag(Enum):
    """A property of a step, set by `prose.analysis` and `symbol_table` from the patterns in `prose.keywords`."""

    # The role of the step
    PREMISE = auto()  # The step is supposed, not claimed.
    IN_PREMISE_SENTENCE = auto()  # Its sentence supposes something.
    REQUIREMENT = auto()  # "We need", "we require"
    GOAL = auto()  # "Show that": the step is yet to be proved.
    SIDE_CONDITION = auto()  # It directly follows "with" or "where".
    COMPUTATION = auto()  # "Expanding", "simplifying"
    CONSEQUENCE = auto()  # "Hence", or the row after a proved relation
    SOLVING = auto()  # "Solving for", "rearranging"
    SUFFICIENT = auto()  # "It suffices that"
    EQUIVALENT = auto()  # "Equivalently", "if and only if"
    RESTATEMENT = auto()  # "That is", "in other words"

    # The domain on which the step is claimed
    UNIVERSAL = auto()  # "For all"
    EXISTENTIAL = auto()  # "For some", "at the fixed point"
    CONDITIONAL = auto()  # "For", "if" or "when" precedes an inline formula.
    VAGUE_DOMAIN = auto()  # Words such as "large enough" may restrict the domain.
    WITH_PROBABILITY = auto()  # "With high probability"

    # Limits on reporting a counterexample
    JUSTIFIED_IN_PROSE = auto()  # The prose gives a reason, so only a single-edit error is reported.
    INEXACT = auto()  # "Dropping", "up to": the step may not be meant exactly.
    MARKED_INCORRECT = auto()  # The step is shown as wrong or as a question, so it is never reported.
    POSSIBLY_NEGATED = auto()  # MARKED_INCORRECT, or near a "not": only a misprint is reported.
    NUMBERS_IN_PROSE = auto()  # Numbers in the prose may have replaced the known values.
    RESCALED = auto()  # A multiple may have replaced a parameter of the theorem.
    THEOREM_VARIANT = auto()  # The prose may refer to another version of the theorem.

    # The position of the step
    SHORT_SENTENCE = auto()  # Few words precede the formula in its sentence.
    NEW_PARAGRAPH = auto()  # A paragraph has begun since the last inline relation.
    NEXT_ROW = auto()  # No prose separates the step from the previous chain.
    IN_SYSTEM = auto()  # The previous chain shares its row with another relation.
    AFTER_PROVED_STEP = auto()  # The last step of the previous chain was proved.
    MEETS_REQUIREMENT = auto()  # The step directly follows a REQUIREMENT.

    # The setting, from the sentence or the section
    VECTORS = auto()  # The sentence mentions vectors or columns.
    INDEPENDENCE = auto()  # Some variables are independent, uncorrelated or orthogonal.
    INDEPENDENT_SAMPLE = auto()  # The members of the sample are mutually independent.
    IDENTICALLY_DISTRIBUTED = auto()  # The members of the sample have one distribution.
    UNBIASED = auto()  # An estimator is unbiased.
    KNOWN_DISTRIBUTION = auto()  # A distribution, or a property of one, is named.
    CONFIDENCE = auto()  # The section mentions confidence, probability or a bound.
    HELD_OUT_DATA = auto()  # The section mentions a test set or a validation set.
    BIAS_VARIANCE = auto()  # The section mentions bias together with variance.
    NORMALIZED_WEIGHTS = auto()  # Some quantities may have a fixed sum.
    CURVATURE_OF_FORMULA = auto()  # "Convex" or "concave" is said of a specific formula.
    BASE_2 = auto()  # Logarithms are to base 2.
    ASSUME_ZERO_MEAN = auto()  # Set by the checker, to test a quoted bound under its usual hypothesis.

    # A theorem or a topic that the last 250 characters of prose mention
    HOEFFDING = auto()  # Hoeffding's inequality or lemma
    VC = auto()  # The Vapnik-Chervonenkis inequality
    UNION_BOUND = auto()  # The union bound, or Boole's inequality
    CONVEX = auto()  # A convex function
    CONCAVE = auto()  # A concave function
    SAUER = auto()  # Sauer's lemma
    CHEBYSHEV = auto()  # Chebyshev's inequality
    MARKOV = auto()  # Markov's inequality
    MCDIARMID = auto()  # McDiarmid's inequality, or bounded differences
    CAUCHY_SCHWARZ = auto()  # The Cauchy-Schwarz inequality
    TRIANGLE = auto()  # The triangle inequality
    JENSEN = auto()  # Jensen's inequality
    RADEMACHER = auto()  # Rademacher signs or complexity
    GAUSSIAN = auto()  # A Gaussian or sub-Gaussian variable
    BREAK_POINT = auto()  # A break point of a hypothesis class
    IN_SAMPLE = auto()  # An error that is measured on the training points
    SIGNED_VARIABLE = auto()  # A centred or symmetric variable

    # A theorem that the step's own sentence names
    CITES_HOEFFDING = auto()  # Hoeffding's inequality or lemma
    CITES_VC = auto()  # The Vapnik-Chervonenkis inequality
    CITES_UNION_BOUND = auto()  # The union bound, or Boole's inequality
    CITES_CONVEX = auto()  # Convexity
    CITES_SAUER = auto()  # Sauer's lemma
    CITES_CHEBYSHEV = auto()  # Chebyshev's inequality
    CITES_MARKOV = auto()  # Markov's inequality
    CITES_CAUCHY_SCHWARZ = auto()  # The Cauchy-Schwarz inequality
    CITES_TRIANGLE = auto()  # The triangle inequality
    CITES_JENSEN = auto()  # Jensen's inequality
    CITES_RADEMACHER = auto()  # Rademacher signs or complexity
    CITES_BREAK_POINT = auto()  # A break point of a hypothesis class


# For each mention of a theorem, the flag that is also set if the mention is in the step's own sentence
CITATION_FLAGS = {
    ProseFlag.HOEFFDING: ProseFlag.CITES_HOEFFDING,
    ProseFlag.VC: ProseFlag.CITES_VC,
    ProseFlag.UNION_BOUND: ProseFlag.CITES_UNION_BOUND,
    ProseFlag.CONVEX: ProseFlag.CITES_CONVEX,
    ProseFlag.SAUER: ProseFlag.CITES_SAUER,
    ProseFlag.CHEBYSHEV: ProseFlag.CITES_CHEBYSHEV,
    ProseFlag.MARKOV: ProseFlag.CITES_MARKOV,
    ProseFlag.CAUCHY_SCHWARZ: ProseFlag.CITES_CAUCHY_SCHWARZ,
    ProseFlag.TRIANGLE: ProseFlag.CITES_TRIANGLE,
    ProseFlag.JENSEN: ProseFlag.CITES_JENSEN,
    ProseFlag.RADEMACHER: ProseFlag.CITES_RADEMACHER,
    ProseFlag.BREAK_POINT: ProseFlag.CITES_BREAK_POINT,
}
