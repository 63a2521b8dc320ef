"""Regular expressions for the words that mark the role of a formula or the type of a symbol. English is covered best.

In the prose that they are matched against, "$" stands for an inline formula, "$=" for an inline relation, and "$*" for
a multiple of a sample size or of delta.
"""

import re

from learnbound_derivations.checker.prose.flags import ProseFlag
from learnbound_derivations.checker.prose.traits import SymbolTrait


def _compile_keywords(prefixes: str, substrings: str = "") -> re.Pattern[str]:
    """Return a case-insensitive pattern that matches `prefixes` at the start of a word, or `substrings` anywhere.

    `substrings` is for scripts that do not mark word boundaries.
    """
    pattern = rf"(?i)\b(?:{prefixes})"
    return re.compile(f"{pattern}|{substrings}" if substrings else pattern)


REQUIREMENT_VERBS = (
    r"(want|need|requir|wish)(?!ed (is|are)\b|s (its|their)\b)|veut|voulons|fordern|verlang|queremos|треб"
)
PREMISE = _compile_keywords(
    r"suppos|(?<!by )(?<!the )assum|let\b(?! us\b|\Ws)|if\b|iff\b|when(ever)?\b|unless|such that|s\.t"
    rf"|so (large|small) that|provided|(?<!\ba )given\b(?! the above| this| by| as)|subject to|{REQUIREMENT_VERBS}"
    r"|(^\W*|(we|and|now|to|us|then|just|simply) )set\b|setting\b|equat(e|ing)|choos|pick(?!ed)|impos(?!sib)|constrain"
    r"|condition(?!al|ed|ing)|(?<!by )(?<!from the )(?<!by the )(?<!using the )(re-?)?defin(?!ite)|denot|consider"
    r"|satisf|(?<!we )find\b|until|whether|solve\b(?! for)|the equation|demand|case (where|that|of|\d)|goal|balanc"
    r"|(start|begin)\w* (with|from)|together with|(at|for) which|is where|in the sense"
    r"|soit\b|si\b|sei\b|wenn|falls(?= *\$|\W*$| d(er|ie|as)\b)|angenommen|sea\b|supong|seja|suponha"
    r"|если|пусть|предполож",
    "假设|假定|如果|若|令|设|定义|要使|使得|满足|求解|とする|仮定|가정|정의|ถ้า|ให้",
)
PROSE_PREMISE = re.compile(r"(?i)\b(if|when) (?![^,]*\$=)[^,]*\b(is|are|has|have)\b[^,]*,\s*$")  # A premise in words
# The rows after such a premise follow from it.
DERIVATION_START = _compile_keywords(r"want|need|requir|wish|start|begin", "要使|需要")
# Matched against the sentence that precedes a formula
LEADING_FLAG_PATTERNS = {
    ProseFlag.COMPUTATION: _compile_keywords(
        r"expand|expansion|simplif|split|multiply(ing)? out|factor(ing|is|iz)|differentiat|integrating"
        r"|linear|shift|collect|cancel|complet\w+ the square|identity|comput|evaluat|calculat|rewrit|telescop"
        r"|(chain|product|quotient|pascal's) rule|(law|rule|propertie)s of|\w*(gesetz|regel)"
        r"|binomial (theorem|formula)|algebra|substitut|plug"
        r"|re-?index|développ|ausmultipli|vereinfach|desarroll|раскр|упрост",
        "展开|化简|求导|展開|전개",
    ),
    ProseFlag.CONSEQUENCE: _compile_keywords(
        r"solv|rearrang|invert|isolat|equivalent|express|divid|take log|multipl[yi]|i\.e|that is|so\b|hence|thus"
        r"|therefore|gives|yields|implies|then\b"
        r"|follows|means|we (get|obtain)|taking|squar(ing|e\W*$|e both)|becomes|donc|d'où|daraus|folgt|somit"
        r"|umstell|auflös|despej|entonces|por lo tanto|portanto|отсюда|следовательно"
        r"|on obtient|c'est-à-dire|par conséquent|erhalten|ergibt|damit|obtenemos|obtemos|получ",
        "所以|因此|从而|可得|解得|得到|即|よって|したがって|따라서|ดังนั้น",
    ),
    ProseFlag.SOLVING: _compile_keywords(
        r"solv(?!\w* (the|this|these) (\w+ )?(system|equations))|rearrang|invert|isolat|equivalent|root is"
        r"|solution is|in terms of"
        r"|express\b|moving\b.{0,40}\b(across|to the other side)"
        r"|umstell|auflös|aufgelöst|despej|résol",
        "解得|移项",
    ),
    ProseFlag.SUFFICIENT: _compile_keywords(
        r"suffi[ct]|enough|ensur|guarante|as long as|provided|holds (if|when)|whenever|take\b|choos|achiev"
        r"|genügt|reicht|basta|достаточ",
        "只需|只要|即可|충분",
    ),
    ProseFlag.GOAL: _compile_keywords(
        r"(show|prove|verify|check|claim) that|to (show|prove)|either\W*$|montrer|zu zeigen|доказать",
        "要证|证明|需证|欲证",
    ),
    ProseFlag.EQUIVALENT: _compile_keywords(
        r"equivalent|if and only if\W*$|iff\W*$|äquivalent|équivau|равносильн", "等价"
    ),
    ProseFlag.RESTATEMENT: _compile_keywords(r"that is\W*$|i\.e|which means|in other words|c'est-à-dire|d\.h\.", "即"),
    ProseFlag.EXISTENTIAL: _compile_keywords(
        r"at (the|this|that|a|some|which)\b|for (some|which)|exists?\b|such that|fixed point|roots?\b|solutions?\b",
        "存在|不动点",
    ),
    ProseFlag.SIDE_CONDITION: re.compile(r"(?i)\b(with|where|avec|mit|con)\s*(\$=\s*(,|and)?\s*)*$"),
    ProseFlag.WITH_PROBABILITY: _compile_keywords(r"with (high )?prob|w\.(h\.)?p\b", "的概率"),
    ProseFlag.VECTORS: _compile_keywords("ve[ck]t(o|eu)r|column|вектор", "向量|ベクトル|벡터"),
    ProseFlag.REQUIREMENT: _compile_keywords(rf"{REQUIREMENT_VERBS}|ask\b|pedi[rm]", "要使|需要"),
    ProseFlag.VAGUE_DOMAIN: _compile_keywords(r"small|large|big|enough|sufficiently|near|close to|approx", "充分|足够"),
    ProseFlag.CONDITIONAL: re.compile(r"(?i)\b(for|if|when(ever)?|pour|für|para)\s+\$"),
    ProseFlag.THEOREM_VARIANT: _compile_keywords(
        r"replac|attempt|multiplicative|relative|gaussian|normal|double sample|lower bound|improv|tight|sharp"
        r"|reduces|single|absorb|realizable|reverse|symmetr(ic|y)"
        r"|converse|other direction|less than|break ?point|loss(es)? in\b|disjoint|exclusive",
        "下界|反向",
    ),
}
# Numbers in the prose may have replaced the values that formulas stated.
PROSE_NUMBER = re.compile(r"(?<![(\w.])\d(?!\d* (decimal|digit|signif|places))")
RESCALING = _compile_keywords(r"twice|doubl|halv|half|times|respectively")
UNIVERSAL = _compile_keywords(
    r"for (all|any|every|each|arbitrary)|at (all|every)(?= real)|always|in general|pour tou\w*|für (alle|jede\w*)"
    r"|para (tod\w+|cada)|для (всех|люб\w+)",
    "任意|所有|すべての|모든",
)
# Words that add no constraint on a symbol beyond those that the checker models
NEUTRAL_WORDS = re.compile(
    r"(?i)reals?|numbers?|positive|integers?|whole|natural|and|with|all|any|every|we|one|have|has|get|obtain|it"
    r"|holds?|that|therefore|then|thus|also|the|following|inequality|is|true|gilt|ist|on|et|und|se|tiene"
    r"|non-?negative|let|be|an|random|variables?|functions?|constants?|fixed"
)
NEUTRAL_PROBABILITY_WORDS = re.compile(
    rf"{NEUTRAL_WORDS.pattern}|its|their|each|every|for|so|hence|now|by|of|to|as|are|they|them|this|if|put|define"
    r"|iid|independent(ly)?|identically|distributed|common|same|sample|samples|draws?|drawn|mean|average|variance"
    r"|expectation|expected|value|second|third|fourth|moments?|generating|gives?|given|equals?|follows?"
    r"|compute|computing|linearity|definition|recall|note|in|particular|find|see|times|donc|alors|dann|entonces|allora"
)
# Introduces a justification that exists only in prose, unless an inline relation states it
JUSTIFICATION = _compile_keywords(
    r"since|because|as\b(?!\W*$| before| above| follows| usual| claimed| required| desired| well)|due to|thanks"
    r"|using(?! the above)|uses?\b(?! that,? for (all|every))|used"
    r"|(?<!given )by (?!\s*\$|linearity|definition|(the )?\S+ (rule|inequ)"
    r"|the (law of (total|iterated)|tower)|jensen|cauchy|markov|cheb|hoeff|sauer|the union|\w+ing\b)"
    r"|\w[^,]*, (and |et |und |y |e )?(so|hence|thus|therefore|donc|also|daher|luego|por lo tanto|logo|поэтому)\b"
    r"|for an? \w+ variable|da\b|weil|wegen|car\b|puisque|comme|como|pois"
    r"|ya que|так как|поскольку|в силу",
    "因为|由于|根据|利用|なので|より|때문|이므로|เนื่องจาก",
)
# The step is not exact, or depends on more than algebra.
INEXACT = _compile_keywords(
    r"drop|ignor|neglect|negligib|(?<!add )(?<!adds )(?<!sum )(?<!sums )up to|first.order|leading.order|omit"
    r"|vanish|symmetr|exchangeab|minimi[sz]|maximi[sz]|optim|best|^\W*(holds )?(only (if|when)|if and only|iff\b)"
    r"|round(ed|ing| up| down| off)|replac|whereas|while|instead|one-sided"
    r"|alternativ|plus\b|forces|disregard|without (\w+ )?constant"
    r"|independen|uncorrel|orthogon|may change|at\s+\$|valid",
    "忽略|对称|独立",
)
# These restrict the domain even if they occur in the previous sentence.
DOMAIN_RESTRICTION = _compile_keywords(
    r"(is|are) (\w+ )?(cent(e?red)|binary|ortho|standardi|normali[sz]ed)|biased coin|an? bernoulli"
)
# Introduces a setting other than that of the theorem named in the previous sentence
OTHER_SETTING = re.compile(r"\W*((For|With) (an?|the)\b|By [A-Z])(?!.*(\$|hypothes|sample|fixed|bin\b|set\b|class))")
# In the sentence after a formula, these refer to its steps.
BACK_REFERENCE = _compile_keywords(
    r"(first|second|third|fourth|last|final|penultimate) (step|line|(in)?equality)", "等号|不等号"
)
MARKED_INCORRECT = _compile_keywords(
    r"counter.?example|disprove|contradict|absurd|false(?! (pos|neg|alarm|disc))|wrong|incorrect|erroneous"
    r"|(?<!every )(?<!each )(?<!of )mistak(?!e bound)|impossib|fails|tempting|typo"
    r"|not (true|hold|valid|the case|correct|quite)|n[o']t (hold|work)|believe|hope|first attempt|naive|is it\b|no\."
    r"|(common|find the|spot the) error|flaw|fallac|bugs?\b|errat|misprint|should (\w+ ){0,2}read|which of|[wv]arning"
    r"|widerspruch|falsch|faux|fausse|fals[oa]|erron|errad|sbagliat|fout|fel\b|противореч|неверн|нельзя",
    "矛盾|不成立|错误|不可能|間違|誤り|모순|틀린",
)
OTHER_ARITHMETIC = _compile_keywords(
    r"modul[oa]|boolean alg|xor\b|numeral|floating.point arith|(double|single) precision"
)
# In the formula's own sentence
NEGATED_CLAIM = _compile_keywords(r"(does|do|need|is)\s?n[o']t(?! depend| take| matter| chang)|cannot")
NEGATION = re.compile(r"(?i)\b(not(?! depend)|non(?!-?(negative|random))|never|or\b)|n't|非|不")
UNCHECKABLE_CONTEXT = _compile_keywords(
    r"true or false|which (of the following|one|is correct)|exactly one of|quiz|multiple.choice|QCM|vrai ou faux"
    r"|finite field|field (with|of) \w+ elements|element field|characteristic (2|two)|GF\b|semiring",
    "单选|选择题|判断题",
)
# Matched against all prose of the section so far
SECTION_FLAG_PATTERNS = {
    ProseFlag.INDEPENDENCE: _compile_keywords(
        r"independ|indépend|indipend|unabh|i\.?i\.?d|uncorrel|orthogon|независ", "独立|獨立|不相关|독립|อิสระ"
    ),
    ProseFlag.INDEPENDENT_SAMPLE: _compile_keywords(
        r"(?<!not )(?<!ally )(?<!wise )(independen(t(?! of)|ce)|indépend|unabh|независ)|i\.?i\.?d", "(?<!不)独立|독립"
    ),
    ProseFlag.IDENTICALLY_DISTRIBUTED: _compile_keywords(
        r"i\.?i\.?d|(?<!not )(?<!necessarily )identically|same distribution", "(?<!不)同分布"
    ),
    ProseFlag.UNBIASED: _compile_keywords(
        "unbiased|no bias|bias is zero|sans biais|erwartungstreu|insesgad|несмещ", "无偏|不偏"
    ),
    ProseFlag.KNOWN_DISTRIBUTION: _compile_keywords(
        r"uniform(ly)? (on|over|in|distr)|gaussian|normal|bernoulli|rademacher|zero.mean|mean.zero|cent(e?red)"
        r"|symmetric|standardi|unbiased|indi[ck]at[or]|binary|poisson|binomial distr",
        "均匀|正态|高斯",
    ),
    ProseFlag.CONFIDENCE: _compile_keywords(
        r"confiden|confia|konfidenz|probab|wahrschein|PAC\b|bound|вероятн", "概率|置信|確率|확률"
    ),
    ProseFlag.HELD_OUT_DATA: _compile_keywords(
        r"test(ing)? (set|data|sample|point|error)|validation|h[oe]ld.?out", "测试集|验证集"
    ),
    ProseFlag.BIAS_VARIANCE: re.compile(
        r"(?i)\b(bias|biais|sesgo|verzerrung)\b.{0,40}varian|смещени.{0,40}(дисперс|разброс)|偏差.{0,12}方差"
    ),
    ProseFlag.NORMALIZED_WEIGHTS: _compile_keywords(r"(sum|add)s? (up )?to\b|normali[sz]ed|density|residuals", "归一"),
    **dict.fromkeys((ProseFlag.POSSIBLY_NEGATED, ProseFlag.MARKED_INCORRECT), UNCHECKABLE_CONTEXT),
    ProseFlag.CURVATURE_OF_FORMULA: re.compile(
        r"(?i)^\s*(is|be|are) (\w+ ){0,2}con(vex|cave)|con(vex|cave)( function)?\s*$"
    ),
    ProseFlag.BASE_2: _compile_keywords(r"base[- ](2|two)\b|binary logarithm", "以2为底"),
}
# After these, the conditions and values stated so far are invalid.
SCOPE_RESET = _compile_keywords(
    r"anew\b|otherwise\s*,|in general|conversely|in (both|all) cases|sinon|sonst|иначе"
    r"|(case|cas|caso|fall|случай) \(?([2-9]|ii+|[b-d])\b|(second|other|remaining) case",
    "否则|一般地",
)
# Around an inline relation, these show that it is not asserted.
NON_ASSERTION_BEFORE = re.compile(
    r"(?i)\b(not true that|either|or|event( that)?|whether|unless|(show|prove|not assume) that"
    r"|approximately|asymptotically)\W*$"
)
CASE_START = re.compile(r"(?i)\b(if|when(ever)?|iff|case( of| where)?)\s*$")
CASE_END = re.compile(r"[^.$?]{15,}\.|\s*for all\s*\$\s*\.")  # Its sentence ends with no formula.
NON_ASSERTION_AFTER = re.compile(r"(?i)\s*(or\b|with prob|w\.p|for some|if\b|otherwise|at the point)")
THEOREM_PATTERNS = {
    ProseFlag.HOEFFDING: _compile_keywords("hoeff?ding|хёфдинг", "霍夫丁|ヘフディング|호에프딩"),
    ProseFlag.VC: _compile_keywords(r"vapnik|VC[- ](generali|bound|inequ|theorem)", "VC ?不等式"),
    ProseFlag.UNION_BOUND: _compile_keywords("union bound|boole", "联合界|并集界"),
    ProseFlag.CONVEX: _compile_keywords(
        "(?<!not )(?<!-)(?<!longer )convex(?! (set|hull|comb|domain))|konvex|выпукл", "凸|볼록"
    ),
    ProseFlag.CONCAVE: _compile_keywords("(?<!not )(?<!-)concav|konkav|вогнут", "凹|오목"),
    ProseFlag.SAUER: _compile_keywords("sauer"),
    ProseFlag.CHEBYSHEV: _compile_keywords("(ch|tch|tsch)eb[yi]s?c?h|чебыш", "切比雪夫|체비셰프"),
    ProseFlag.MARKOV: _compile_keywords(r"markov('s)? ineq", "马尔可夫不等式"),
    ProseFlag.MCDIARMID: _compile_keywords("mcdiarmid|bounded.differences?"),
    ProseFlag.CAUCHY_SCHWARZ: _compile_keywords(r"cauchy\W+schwar", "柯西"),
    ProseFlag.TRIANGLE: _compile_keywords("triangle ineq", "三角不等式"),
    ProseFlag.JENSEN: _compile_keywords("jensen|йенсен", "琴生|詹森|イェンセン|젠센"),
    ProseFlag.RADEMACHER: _compile_keywords("rademacher|радемахер", "拉德马赫|ラデマッハ|라데마허"),
    ProseFlag.GAUSSIAN: _compile_keywords(r"(sub)?gaussian|normal(ly)?\b", "正态|高斯"),
    ProseFlag.BREAK_POINT: _compile_keywords("break(ing)? ?point", "断点|突破点"),
    ProseFlag.IN_SAMPLE: _compile_keywords(
        r"training (point|error)|in.sample|optimism|not independent|residual|depends? on the label"
    ),
    ProseFlag.SIGNED_VARIABLE: _compile_keywords("zero.mean|mean.zero|cent(e?red)|symmetric|either sign"),
}
# Matched against the words that describe a symbol
TRAIT_PATTERNS = {
    SymbolTrait.ARRAY: _compile_keywords(
        "matri[xcz]|ve[ck]t(o|eu)r|operator|tensor|матриц|вектор", "矩阵|向量|行列|ベクトル|행렬|벡터"
    ),
    SymbolTrait.UNSUPPORTED_TYPE: _compile_keywords(r"complex\b|imaginary|sets\W*$|komplex", "复数"),
    SymbolTrait.RANDOM: _compile_keywords(
        r"random|noise|estimator|drawn|sampled|aléatoire|zuf[aä]ll|aleatori|случайн", "随机|噪声|確率変数|확률 ?변수"
    ),
    SymbolTrait.IMPLICIT_FUNCTION: _compile_keywords(
        r"(?<!not )depend(s|ing)\b|(is|be) a function$|(computed|estimated|obtained) from|learn(ed|t)|fit(ted)?\b"
        r"|trained|chosen|final hypothesis|geschätzt|estimé|estimad"
    ),
    SymbolTrait.CONSTANT: _compile_keywords(
        r"constant|fixed|deterministic|non-?random|not depend|konstant", "常数|定数|상수"
    ),
    SymbolTrait.REAL: _compile_keywords(
        r"reals?\b|réel|reell|bounded by"
        # Whatever its letter, such a quantity is not a count, a tolerance or a confidence level.
        r"|slope|intercept|noise|residual|offset|perturbation|increment|temporal.difference|gradient|steigung|pente",
        "实数|斜率|残差",
    ),
    SymbolTrait.NOT_A_MEAN: re.compile(
        r"(?i)^\W*(be|is|denotes?) (an?|the|some|any|another) (?!.*(mean|averag|expect))"
    ),
    SymbolTrait.INTEGER: _compile_keywords(r"integers?\b|whole|natural number|entier|ganze", "整数"),
    SymbolTrait.POSITIVE: _compile_keywords(
        r"positi(ve|f)\b(?! (semi|def|ray|interval|label|class|example))", "正数|正整数"
    ),
    SymbolTrait.INDEPENDENT: _compile_keywords(
        r"(?<!ally )(?<!wise )(ind[eé]pend(?!ent (across|given))|unabh)", "独立"
    ),
    SymbolTrait.EVENT: _compile_keywords(r"events?\b|ereignis|événement", "事件"),
    SymbolTrait.ARBITRARY: _compile_keywords(r"any\b|arbitrary|every"),
    SymbolTrait.SPECIFIC: _compile_keywords(r"(this|some|particular|specific|certain)\b", "某"),
    SymbolTrait.NOT_A_SIGN: _compile_keywords(
        "noise|deviation|variance|(?<!symmetric )bernoulli|sigmoid|activation", "标准差|方差"
    ),
    SymbolTrait.CONVEX: THEOREM_PATTERNS[ProseFlag.CONVEX],
    SymbolTrait.CONCAVE: THEOREM_PATTERNS[ProseFlag.CONCAVE],
}
OTHER_MEAN = _compile_keywords(
    "another|other|different|separate|second|weighted|population|previous|earlier|test", "另|加权"
)
LET = re.compile(r"(?i)\b(soi(en)?t|sei(en)?|sean?|sejam?|siano?|пусть)\s*$")  # No verb follows the name.
AVERAGED_OVER = re.compile(r"(?i)\b(averag|expect|integrat)\w*( \w+){0,2} (over|with respect to|w\.r\.t\.?)\s*$")
NON_COLUMN_ARRAY = _compile_keywords("matri[xcz]|row vector|operator", "矩阵|行向量")
DEPENDENT = _compile_keywords(r"dependent|correlated|not independent")
ARBITRARY = _compile_keywords(r"any\b|all\b|every|arbitrary|general\b|negative")
NONNEGATIVE = _compile_keywords("non-?negative", "非负")
CENTRED = _compile_keywords(r"zero.mean|mean.(zero|0(?![.,]\d))|cent(e?red)(?! (at|on|around))", "均值为(零|0)")
UNIFORM = _compile_keywords("(?<!non-)uniform(?!ly bounded| conver)|gleichverteil|равномерн", "均匀|均勻|一様")
MOMENT = re.compile(
    r"(?i)\b(?:has|have|with|and|con|avec|mit|com|et|und|y) (?:common |the same |equal |finite )?"
    r"(?:(mean|media|moyenne|erwartungswert)|varian(?:ce|za?))\s*$"
)
NEW_SUBJECT = re.compile(r"(?i)\b(of|whose)\b|\bthe \w+( \w+)? (has|have|is|are)\b[^$]*$")
DISTRIBUTED = re.compile(
    r"(?i)\W*(is|are|be|follows?) ((an?|i\.?i\.?d\.?|independent|distributed as),? )*"
    r"(?:(?P<uniform>uniform(ly distributed)? (on|over|in)( the interval)?)"
    r"|(?P<distribution>bernoulli|poisson|exponential)( random)?( variables?)?"
    r" with (parameter|rate|success probability))?\s*"
)
NOT_INDEPENDENT = _compile_keywords(
    r"(not|longer) (\w+ )?independent|(drop|without|no)\b.{0,25}independence|(perfectly|positively|are) correlated"
    r"|without replacement"
)
ALSO_INDEPENDENT = re.compile(r"(?i)\W*((has|have|with) [\w -]{0,20})?and (is |are )?independent")
SUPPOSITION = re.compile(r"(?i)\b(if|let|suppose|for an?)( \w+){0,2}\s*$")
CURVATURE = _compile_keywords("con(vex|cave)")
PRONOUN = _compile_keywords(r"they\b|each\b|these\b")  # The new sentence describes the same symbol.
RECALLED_FACT = re.compile(r"(?i)^ the fact that\b")  # What follows is claimed, not supposed.
THEOREM_TITLE = re.compile(r"(?i)\W*((theorem|lemma|proposition)[\W\d]*)?(the )?[\w']+ (inequality|bound|lemma)\W*")
LEADING_CONSEQUENCE = re.compile(r"(?i)^\W*(and )?(so(?! long| far)|hence|thus|therefore)\b")
QUALIFIER = _compile_keywords(
    r"where|with\b|for\b|if\b|when|since|as\b|because|provided|given|assuming|using|où|avec|wobei|für|donde|где",
    "其中|这里|여기서|ここで|เมื่อ",
)
AND = r"(?:and|et|und|y|和|与|且)"
LIST_SEPARATOR = re.compile(rf"\s*+(,|,?\s*+{AND})\s*+")  # Between two names
LIST_CONTINUATION = re.compile(rf"\$\s*+(,|,?\s*+{AND})\s*$")  # Before a name that is not the first of a list
THEN = re.compile(r"(?i)\b(?=then\b|we (?:have|get|obtain)|it follows|alors|dann|entonces)|(?=那么|则)")
