"""Regular expressions for verdict phrases. They match the output of `normalize_words`."""

import re
from collections.abc import Sequence

from openie.lexicon import get_word_list
from openie.tree import Token

_EXPANSIONS = {"n't": "not", "n’t": "not", "nt": "not", "'s": "is", "’s": "is", "s": "is"}
_EXPANSIONS |= {"its": "it is", "thats": "that is", "'re": "are", "’re": "are", "wo": "will"}
_EXPANSIONS |= {"fakenews": "fake news", "nottrue": "not true", "factcheck": "fact check"}


def normalize_words(words: Sequence[Token]) -> str:
    """Return `words` in lower case, without `#` and hyphens, and with contractions expanded."""
    texts = (word.lower_text.lstrip("#") for word in words if word.text != "-")
    return " ".join([_EXPANSIONS.get(text, text) for text in texts if text]) or "-"


def _join_alternatives(list_name: str) -> str:
    return f"(?:{'|'.join(map(re.escape, sorted(get_word_list(list_name))))})"


_FILLER = _join_alternatives("verdict_fillers")
_FILLERS = f"(?:{_FILLER} )*"
_DEGREE = f"(?:{_join_alternatives('verdict_modifiers')} )*"
_REPORT = f"(?:{_join_alternatives('content_nouns')}s?|stories)"
_ANAPHOR = (
    f"(?:(?:all (?:of )?)?(?:this|that|it)|(?:(?:the|this|that|these|those) )?(?:viral )?{_REPORT})"
)
_COPULA = (
    r"(?:(?:is|are|was|were|has|have|had|remains?|turn(?:s|ed) out|prove[dns]?|been|to be|rated"
    r"|later|since|now|already|found|shown|confirmed|declared|as) )"
)
_PREFIX = f"{_FILLERS}(?:{_ANAPHOR} {_COPULA}*|is |we rate {_ANAPHOR} |rated |what )?{_DEGREE}"
_SUFFIX = r"(?: (?:at all|though|of course|again|alert|lol|folks|people|\d+|by(?: \S+){1,4}))*"
_TRUE = "(?:true|correct|accurate|the case|real|factual)"
_FALSE = f"(?:{_join_alternatives('false_predicates')}|not {_DEGREE}{_TRUE})"
_AMBIGUOUS = _join_alternatives("disapproving_predicates")

FILLER = re.compile(f"{_FILLERS}{_FILLER}")
# "False", "That is not true", "Rumor debunked", "None of this is true"
FALSE_VERDICT = re.compile(
    f"{_PREFIX}{_FALSE}{_SUFFIX}|{_FILLERS}none of {_ANAPHOR} (?:is|was) true"
    f"|{_FILLERS}(?:there is )?no truth (?:to|in) {_ANAPHOR}{_SUFFIX}"
    f"|{_REPORT} (?:denied|dismissed|false)"
)
# "That is wrong" may only disapprove of an event.
AMBIGUOUS_VERDICT = re.compile(f"{_PREFIX}{_AMBIGUOUS}{_SUFFIX}")
# The next three agree with a negative sentence instead of inverting it.
NEGATIVE_VERDICT = re.compile(
    f"{_FILLERS}(?:{_ANAPHOR} )?(?:never happened|did not (?:really |actually )?happen){_SUFFIX}"
    f"|said (?:no one|nobody) ever"
)
NEGATIVE_ANSWER = re.compile(
    f"{_FILLERS}(?:no|no way|not|nope|nah|not (?:really|so|quite|exactly|at all|a chance)"
    "|(?:absolutely|of course|certainly|definitely|probably|apparently) not)"
)
ELLIPTICAL_DENIAL = re.compile(
    f"(?P<filler>{_FILLERS})(?P<subject>\\S+) (?:really |actually )?"
    "(?:(?:do|does|did|is|are|was|were|has|have|will) not|never (?:did|was|were|has|have))"
    f"{_SUFFIX}"
)
# Somebody else disputes the sentence: "Kelvo denies it", "Police say that is false".
ANAPHORIC_DENIAL = re.compile(
    rf"(?:\S+ ){{1,6}}(?:(?:den(?:y|ies|ied)|(?:refute|dispute)[sd]?|debunk(?:s|ed)?) {_ANAPHOR}"
    rf"|(?:says?|said) (?:that )?(?:{_ANAPHOR} {_COPULA}+{_DEGREE}{_FALSE}|otherwise|no)"
    rf"|call(?:s|ed)? {_ANAPHOR} {_DEGREE}{_FALSE})"
)
DOUBT = re.compile(
    f"{_PREFIX}{_join_alternatives('doubting_predicates')}{_SUFFIX}"
    rf"|or (?:not|so \S+(?: \S+){{1,3}}|(?:maybe|perhaps) (?:not|it (?:is|was) .+))"
    "|or (?:was|did|is) (?:it|he|she|they).*|i do not think so"
    f"|{_FILLERS}(?:is {_ANAPHOR} (?:really |even )?{_TRUE}|true or (?:false|not)|fact or \\w+)"
    f"|{_FILLERS}(?:there is )?no (?:evidence|proof)(?: (?:for|of) {_ANAPHOR})?"
)
# The end of "Reports that it broke are false".
REFUTATION = re.compile(
    f"{_COPULA}*{_DEGREE}(?:{_FALSE}|{_AMBIGUOUS}|denied|dismissed|rejected|quashed)(?= |$)"
)
# A verdict contains at least one of these words, which is faster to check than the patterns.
CUE_WORDS = frozenset(
    entry.split()[-1]
    for name in ("false_predicates", "disapproving_predicates", "doubting_predicates")
    for entry in get_word_list(name)
) | get_word_list("verdict_cues")
