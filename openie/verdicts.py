"""Verdicts: phrases that judge the truth of another clause, such as `FALSE:` or `No, it didn't.`

They are matched on the token sequence, because parsers attach such fragments inconsistently.
"""

import re
from collections.abc import Iterable, Iterator, Sequence
from itertools import pairwise

from msgspec import Struct

from openie.boundaries import detach_tokens, is_sentence_end
from openie.content_nouns import CONTENT_NOUNS, MEDIA_NOUNS, find_content_clause
from openie.lexicon import get_word_list
from openie.stance import (
    QUESTION_WORDS,
    Stance,
    Verdict,
    classify_governor,
    compute_clause_stance,
    is_negative_phrase,
    is_question,
)
from openie.tree import SUBJECT_DEPS, Token
from openie.verdict_patterns import (
    AMBIGUOUS_VERDICT,
    ANAPHORIC_DENIAL,
    CUE_WORDS,
    DOUBT,
    ELLIPTICAL_DENIAL,
    FALSE_VERDICT,
    FILLER,
    NEGATIVE_ANSWER,
    NEGATIVE_VERDICT,
    normalize_words,
)

_LABEL_SEPARATORS = {":", "-", "--", "–", "—", "|", "~", "=", "[", "]", "(", ")", ">", "×"}
_OTHER_SEPARATORS = {",", ";", "...", "..", "....", "…", '"', "“", "”"}
_VERDICT_TAGS = get_word_list("verdict_hashtags")
_FALSITY_WORDS = get_word_list("false_verdicts") - {"wrong"} | {"debunk", "fakenews"}
_UNPUNCTUATED_VERDICTS = ("FALSE", "UNTRUE", "DEBUNKED", "NOPE", "WRONG")
_SPEECH_CATEGORIES = ("reporting", "showing", "believing")
_MAX_VERDICT_WORDS = 14
_MAX_LEADING_LABELS = 3
# After these labels, a negative sentence is the correction and not the false claim.
_CORRECTION_LABEL = re.compile(r"hoax|debunk|denied|fake|busted|refuted")


class _Segment(Struct, frozen=True):
    """The words between two separators. A line break is "\\n", and the edge of the post is ""."""

    words: list[Token]
    text: str  # normalized
    opening: str
    closing: str


def _is_unpunctuated_verdict(token: Token, tokens: Sequence[Token]) -> bool:
    """Return whether `token` is a verdict without a separator: `#hoax`, `It cures flu FALSE`."""
    previous = tokens[token.i - 1] if token.i else None
    if token.text[0] == "#" and token.text[1:].lower() in _VERDICT_TAGS:
        is_argument = previous and previous.pos in ("DET", "ADP", "AUX", "ADJ", "PART", "CCONJ")
        is_last = all(word.text[0] == "#" for word in tokens[token.i : token.i + 4])
        return is_last and not is_argument if previous else token.dep not in SUBJECT_DEPS
    if token.text not in _UNPUNCTUATED_VERDICTS:
        return False
    if not previous:
        return tokens[1].text.istitle()
    is_noun = previous.pos in ("NOUN", "PROPN") and previous.lemma not in CONTENT_NOUNS
    return token is tokens[-1] and is_noun and not previous.text.isupper() and token.text != "WRONG"


def _iter_segments(tokens: Sequence[Token], text: str) -> Iterator[_Segment]:
    words: list[Token] = []
    opening = ""
    for token in tokens:
        is_hyphen = token.text == "-" and text[token.start - 1 : token.end + 1].count(" ") == 0
        is_separator = token.text in _LABEL_SEPARATORS or token.text in _OTHER_SEPARATORS
        if (is_separator and not is_hyphen) or is_sentence_end(token):
            if words:
                yield _Segment(words, normalize_words(words), opening, token.text)
            # Of consecutive separators, a sentence end takes precedence over a quotation mark.
            if words or token.text not in _OTHER_SEPARATORS or opening in ("", ","):
                opening = token.text
            words = []
            continue
        is_isolated = _is_unpunctuated_verdict(token, tokens)
        starts_line = text[token.start - 1 : token.start] == "\n"
        if words and (is_isolated or starts_line or token.lemma in ("but", "except")):
            separator = "\n" if starts_line or is_isolated else ","
            yield _Segment(words, normalize_words(words), opening, separator)
            words, opening = [], separator
        words.append(token)
        if is_isolated:
            yield _Segment(words, normalize_words(words), opening, "\n" if token.i else ":")
            words, opening = [], "\n"
    if words:
        yield _Segment(words, normalize_words(words), opening, "")


def _merge_fillers(segments: Iterable[_Segment]) -> list[_Segment]:
    """Return `segments`, with each filler joined to the verdict after it: `Actually, no`."""
    merged: list[_Segment] = []
    for segment in segments:
        if merged and merged[-1].closing == "," and FILLER.fullmatch(merged[-1].text):
            filler = merged[-1]
            words, text = filler.words + segment.words, f"{filler.text} {segment.text}"
            if _is_verdict(joined := _Segment(words, text, filler.opening, segment.closing)):
                merged[-1] = joined
                continue
        merged.append(segment)
    return merged


def _get_root(token: Token) -> Token:
    while token.head:
        token = token.head
    return token


def _find_judged_clause(root: Token) -> Token:
    """Return the clause that a verdict on the sentence at `root` refers to.

    That is the reported content, if there is any: "Holm says that it rained. False."
    """
    for word in root.get_subtree():
        if word.lemma in CONTENT_NOUNS and (clause := find_content_clause(word)):
            return clause
    head = root
    while classify_governor(head) in (*_SPEECH_CATEGORIES, "planning") or head.lemma == "have":
        complement = head.find_child("ccomp") or (
            head.find_child("xcomp", "parataxis") if head.lemma != "have" else None
        )
        is_plan = classify_governor(head) == "planning" and head.lemma not in ("promise", "hope")
        if not complement or not complement.is_predicate() or is_plan:
            break
        head = complement
    return head


def _is_negated(clause: Token) -> bool:
    return compute_clause_stance(clause, clause.find_child(*SUBJECT_DEPS), Stance()).negated or any(
        map(is_negative_phrase, clause.get_children("obj"))
    )


def _is_debunk(root: Token) -> bool:
    """Return whether the sentence at `root` itself calls something false.

    "Holm faked a diploma" does not: it reports an act.
    """
    return classify_governor(root) == "denying" or any(
        word.lemma in _FALSITY_WORDS and (word.lemma == "debunk" or not word.find_child("obj"))
        for word in root.get_subtree()
    )


def _find_previous_sentence(segments: Sequence[_Segment], index: int) -> Token | None:
    """Return the root of the last statement before the segment at `index`."""
    for segment in reversed(segments[max(index - 4, 0) : index]):
        if FILLER.fullmatch(segment.text) or _is_verdict(segment):
            detach_tokens(segment.words)
            continue
        root = _get_root(segment.words[-1])
        if root.is_predicate() or len(segment.words) > 2 or segment.closing.startswith("?"):
            return root
    return None


def _is_coreferent(word: str, clause: Token) -> bool:
    """Return whether the lower-case pronoun or name `word` can refer to the subject of `clause`."""
    subject = clause.find_child("expl", *SUBJECT_DEPS)
    if not subject:
        return False
    if subject.pos == "PRON" or word not in ("it", "he", "she", "they"):
        return any(word == part.lower_text for part in (subject, *subject.get_children("flat")))
    if subject.tag in ("NNS", "NNPS") or subject.find_child("conj"):
        return word == "they"
    return word == "it" or subject.is_entity_or_proper_noun()


def _classify_trailing_verdict(segment: _Segment, root: Token, clause: Token) -> Verdict | None:
    """Return the verdict that `segment` gives on `clause`, in the preceding sentence at `root`."""
    text, is_reported, asks = segment.text, clause is not root, is_question(root)
    is_unasserted = is_reported or asks
    negative = Verdict(negated=not _is_negated(clause))
    uncertain = None if is_unasserted else Verdict(modality="possible")
    if DOUBT.fullmatch(text):
        return uncertain
    if segment.closing.startswith("?"):
        return uncertain if text == "true" or FALSE_VERDICT.fullmatch(text) else None
    if asks and root.get_subtree()[0].lemma in QUESTION_WORDS:
        return None
    if ANAPHORIC_DENIAL.fullmatch(text):
        return uncertain
    if match := ELLIPTICAL_DENIAL.fullmatch(text):
        filler, is_same_subject = match["filler"].strip(), _is_coreferent(match["subject"], clause)
        if segment.opening == "," and filler in ("but", "and"):  # "Ana left but he didn't"
            return negative if is_reported and is_same_subject else None
        return negative if is_same_subject or ("no" in filler and is_unasserted) else None
    if NEGATIVE_ANSWER.fullmatch(text):
        # "No!" can express dismay, and "No, ..." can start an unrelated sentence.
        is_unclear = text == "no" and segment.closing.startswith(("!", ","))
        if segment.opening == "," and text in ("no", "not"):
            return None
        if is_unclear and not asks:
            return None
        return Verdict(negative.negated, "possible") if "probably" in text else negative
    is_bare = len(segment.words) == 1
    if segment.opening == "," and is_bare:
        return None
    if _is_debunk(root) and not is_reported:
        return None
    refers_to_noun = not is_reported and any(
        word.lemma in MEDIA_NOUNS or word.lemma in CONTENT_NOUNS for word in root.get_subtree()
    )
    if refers_to_noun and not asks and not is_bare:  # "Holm posted a photo. It is fake."
        return None
    if NEGATIVE_VERDICT.fullmatch(text) or segment.words[0].text[0] == "#":
        return negative
    if AMBIGUOUS_VERDICT.fullmatch(text) and not is_unasserted:
        return negative if text in ("wrong", "nonsense", "fake", "rubbish") else uncertain
    if "probably" in text or "likely" in text:
        return Verdict(negated=True, modality="possible")
    return negative if "hoax" in text else Verdict(negated=True)


def _is_verdict(segment: _Segment) -> bool:
    if segment.text.startswith("is ") and segment.opening not in ('"', "”"):
        return segment.closing.startswith("?") and DOUBT.fullmatch(segment.text) is not None
    if segment.text == "true":
        return segment.closing.startswith("?")
    return (
        len(segment.words) <= _MAX_VERDICT_WORDS
        and not CUE_WORDS.isdisjoint(segment.text.split())
        and any(
            pattern.fullmatch(segment.text)
            for pattern in (
                FALSE_VERDICT,
                AMBIGUOUS_VERDICT,
                NEGATIVE_VERDICT,
                NEGATIVE_ANSWER,
                ELLIPTICAL_DENIAL,
                ANAPHORIC_DENIAL,
                DOUBT,
            )
        )
    )


def _is_heading(segment: _Segment) -> bool:
    has_predicate = any(word.is_predicate() for word in segment.words)
    is_short_label = segment.closing == ":" and len(segment.words) <= 3 and not has_predicate
    return is_short_label or FILLER.fullmatch(segment.text) is not None


def _is_leading_label(segments: Sequence[_Segment], index: int) -> bool:
    """Return whether the verdict at `index` refers to the following segment: `Myth: ...`."""
    segment = segments[index]
    if index + 1 == len(segments) or _is_verdict(segments[index + 1]):
        return False
    is_falsity = FALSE_VERDICT.fullmatch(segment.text) or AMBIGUOUS_VERDICT.fullmatch(segment.text)
    if not is_falsity:
        return False
    is_first = index <= _MAX_LEADING_LABELS and all(map(_is_heading, segments[:index]))
    if is_first:
        is_repost = segments[index + 1].text[0] == "@" and segments[index + 1].closing == ":"
        return segment.closing in _LABEL_SEPARATORS or segment.closing == "\n" or is_repost
    # In "It cures flu. False: it does nothing", the label introduces a correction.
    is_list_item = segment.text.startswith("myth") or segments[0].closing == ":"
    return segment.closing == ":" and is_list_item and segment.opening not in _LABEL_SEPARATORS


def _find_next_sentence(segments: Sequence[_Segment], index: int) -> Token | None:
    for segment in segments[index + 1 : index + 4]:
        if segment.closing != ":" or len(segment.words) > 2:
            return _get_root(segment.words[0])
    return None


def _classify_leading_verdict(segment: _Segment, root: Token, clause: Token) -> Verdict | None:
    if is_question(root) or (_is_debunk(root) and clause is root):
        return None
    return None if _is_negated(clause) and _CORRECTION_LABEL.search(segment.text) else Verdict(True)


def _iter_implied_doubts(segments: Sequence[_Segment]) -> Iterator[Token]:
    """Yield the roots of sentences that the adjacent segment associates with a hoax.

    Example: "Ana Holm dead: singer is victim of a hoax".
    """
    for first, second in pairwise(segments):
        if "hoax" in second.text and "hoax" not in first.text:
            is_about_report = re.search(r"\b(?:death|internet|viral|online) hoax", second.text)
            if first.closing in _LABEL_SEPARATORS or is_about_report:
                detach_tokens(second.words)
                yield _get_root(first.words[-1])


def _is_independent_verdict(segments: Sequence[_Segment], index: int) -> bool:
    """Return whether the segment at `index` is a verdict, and not part of a longer clause."""
    segment = segments[index]
    if len(segments) == 1 or not _is_verdict(segment):
        return False
    if segment.opening == segment.closing == "," and not segment.text.startswith("or "):
        return False
    if segment.closing not in (",", "\n", '"', "“"):
        return True
    if not index and segment.closing == "," and segment.words[-1].lemma in ("myth", "hoax"):
        return False  # "Total myth, it cures flu" is handled as a noun with a clause
    # "Kelvo did not, police say, buy it"
    return not any(
        word.dep in ("aux", "aux:pass") and word.head and word.head.i > segment.words[-1].i
        for word in segment.words
    )


def _judge_adjacent_sentence(
    segments: Sequence[_Segment], index: int
) -> tuple[Token, Verdict] | None:
    """Detach the verdict at `index`, and return the clause that it judges with that judgement."""
    segment, is_leading = segments[index], _is_leading_label(segments, index)
    has_subject = any(word.dep in SUBJECT_DEPS for word in segment.words)
    if has_subject and not index and not is_leading:  # "The claim is false, police say"
        return None
    # In "Ana left but Bo didn't", the second clause is a statement of its own.
    if not ELLIPTICAL_DENIAL.fullmatch(segment.text) or segment.words[0].lemma != "but":
        detach_tokens(segment.words)
    find_sentence = _find_next_sentence if is_leading else _find_previous_sentence
    if not (root := find_sentence(segments, index)):
        return None
    clause = _find_judged_clause(root)
    classify_verdict = _classify_leading_verdict if is_leading else _classify_trailing_verdict
    verdict = classify_verdict(segment, root, clause)
    return (clause, verdict) if verdict else None


def _iter_crossed_out_sentences(segments: Sequence[_Segment], text: str) -> Iterator[Token]:
    """Yield the root of each line that starts or ends with a cross mark."""
    for segment in segments:
        end = segment.words[-1].end
        ends_line = text[end : end + 3].lstrip(" ") in ("×", "×\n")
        start = segment.words[0].start
        starts_line = f"\n{text[max(start - 3, 0) : start]}".endswith("\n× ")
        if starts_line or ends_line:
            yield _get_root(segment.words[-1])


def find_verdicts(tokens: Sequence[Token], text: str) -> dict[Token, Verdict]:
    """Return the verdict on each clause that another part of the post judges, by clause head.

    The verdict phrases are detached from the trees in `tokens`.
    """
    if len(tokens) < 3 or CUE_WORDS.isdisjoint(normalize_words(tokens).split()):
        return {}
    segments = _merge_fillers(_iter_segments(tokens, text))
    verdicts: dict[Token, Verdict] = {}
    for index in range(len(segments)):
        if _is_independent_verdict(segments, index) and (
            judgement := _judge_adjacent_sentence(segments, index)
        ):
            clause, verdict = judgement
            if verdict.modality == "fact" or clause not in verdicts:
                verdicts[clause] = verdict
    doubted_roots = [*_iter_crossed_out_sentences(segments, text)] if "×" in text else []
    if not verdicts and "hoax" in text.lower():
        doubted_roots += _iter_implied_doubts(segments)
    for root in doubted_roots:
        if not _is_negated(root) and not _is_debunk(root):
            verdicts.setdefault(root, Verdict(modality="possible"))
    return verdicts
