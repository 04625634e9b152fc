"""Sentence boundaries that are certain before parsing: most line breaks, and ends of labels."""

import re
from itertools import pairwise

from openie.lexicon import get_word_list

_CONTINUATION_WORDS = get_word_list("continuation_words")
# A line with at least this many characters may have been wrapped at a fixed width.
_MIN_WRAPPED_LINE_LENGTH = 50
_MIN_CLAUSE_WORDS = 3
_LINE = re.compile(r".+")
_SENTENCE_END = re.compile(r"[.!?][\"”’)]?(?:\s|$)")
_LEADING_LABEL = re.compile(
    r"""
    (?m:^) (?:
      (?: ["“] @\w+ : \n? | @\w+ : \n )                     # the author of a manual repost
    | × [ ]?
    | (?: \#?(?:BREAKING(?![ ]BAD)|URGENT|ICYMI)(?:[ ]NEWS)? | JUST[ ]IN | \#(?i:breaking(?:news)?)
        | Breaking[ ](?i:news) ) [ ] (?=[\w\#@"“])
    # These are also ordinary subjects ("VIDEO SHOWS ..."), so the next word must be in title case.
    | (?: VIDEO|AUDIO|PHOTOS?|WATCH|LIVE|UPDATED?|EXCLUSIVE|ALERT|LATEST|DEVELOPING|NEWS|NEW|FLASH
        | CONFIRMED|OFFICIAL ) [ ] (?=[\#@]?[A-Z][a-z]|A[ ])
    | (?: (?:UPDATE|WRAPUP)[ ]\d{1,2} | BRIEF|CORRECTED|REFILE|RPT|EXCLUSIVE ) - (?=\w)  # Reuters
    )
    """,
    re.VERBOSE,
)
_MANUAL_REPOST = re.compile(r"""["“]@\w+:[^"“”]{1,1000}["”]\s(?=[\w#@])""")
# The separator in "Kelvo closes plant: is Lyon next?"
_BEFORE_QUESTION = re.compile(
    r"""(?<=\w) (?: [:;] | [ ][-–—|] ) [ ]
    (?= (?:is|are|was|were|do|does|did|will|can|could|should|what|why|how|who|where|when)
        [ ] [^.!?\n]{1,200} \? )
    """,
    re.VERBOSE | re.IGNORECASE,
)


def _is_sentence_break(line: str, next_line: str, *, is_punctuated: bool) -> bool:
    """Return whether the break between `line` and `next_line` certainly ends a sentence.

    `is_punctuated` is whether a sentence-final punctuation mark follows the break.
    """
    words, next_words = line.split(), next_line.split()
    if len(words) < _MIN_CLAUSE_WORDS or len(next_words) < 2 or not next_line[0].isalnum():
        return False
    if not line[-1].isalnum() or words[-1].lower() in _CONTINUATION_WORDS:
        return False
    is_short = len(line) < _MIN_WRAPPED_LINE_LENGTH
    if next_line[0].islower():
        is_lower_case_list = is_short and line[0].islower() and not is_punctuated
        return is_lower_case_list and next_words[0] not in _CONTINUATION_WORDS
    return is_short or not is_punctuated


def find_sentence_starts(text: str) -> list[int]:
    """Return the offsets in `text`, in order, across which no dependency or entity may extend.

    The parser decides all other sentence boundaries.
    """
    patterns = (_LEADING_LABEL, _MANUAL_REPOST, *[_BEFORE_QUESTION] * ("?" in text))
    offsets = {match.end() for pattern in patterns for match in pattern.finditer(text)}
    if "\n" in text:
        last_end = max((match.start() for match in _SENTENCE_END.finditer(text)), default=-1)
        offsets.update(
            next_line.start()
            for line, next_line in pairwise(_LINE.finditer(text))
            if _is_sentence_break(line[0], next_line[0], is_punctuated=last_end > line.end())
        )
    return sorted(offsets)
