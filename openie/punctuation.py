"""Analysis of a post's punctuation: labels, trailing attributions, quotations and truncation."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import pairwise

from openie.boundaries import detach_tokens, repair_boundaries
from openie.content_nouns import find_noun_verdicts
from openie.head_words import is_cashtag
from openie.lexicon import get_word_list
from openie.stance import Stance, Verdict, find_negators, is_question
from openie.tree import SUBJECT_DEPS, Token
from openie.verdicts import find_verdicts

_SEPARATORS = {":", "-", "--", "–", "—", "|", "~"}
_SENTENCE_ENDS = {".", "!", "?"}
QUOTES = {'"': '"', "“": '”"', "``": "''", "'": "'", "‘": "’'"}
_SPEAKER_TYPES_BY_SEPARATOR: dict[str, tuple[str, ...]] = {":": ("person", "organisation"), "|": ()}
_MAX_LABEL_WORDS = 6
_MIN_TRUNCATED_LENGTH = 100
_HEADINGS = get_word_list("headings")
_SOURCE_NOUNS = get_word_list("sources") | get_word_list("roles")
_FALSE_LABELS = get_word_list("false_verdicts")
_UNVERIFIED_LABELS = get_word_list("unsure_verdicts")
_LABELS = _FALSE_LABELS | _UNVERIFIED_LABELS | _HEADINGS


@dataclass
class PunctuationAnalysis:
    """The initial stance of each sentence (by root), the quotations and the truncated token."""

    stances: dict[Token, Stance] = field(default_factory=dict)
    quotes: list[tuple[Token, Token]] = field(default_factory=list)
    truncated_token: Token | None = None
    verdicts: dict[Token, Verdict] = field(default_factory=dict)  # by clause head

    def find_enclosing_quote(self, *words: Token) -> Token | None:
        """Return the opening mark of the quotation that contains all of `words`, or None."""
        for opening, closing in self.quotes:
            if all(opening.i < word.i <= closing.i for word in words):
                return opening
        return None


def analyze_punctuation(tokens: Sequence[Token], text: str) -> PunctuationAnalysis:
    """Return the sentence stances, quotations and truncation that the punctuation of `text` marks.

    Also detach labels from the trees in `tokens`, since a parser may attach them as arguments.
    """
    quotes = _find_quotations(tokens, text)
    repair_boundaries(tokens, text, quotes)
    labels = _find_labels(tokens, text, quotes)
    for label, _, _ in labels:
        detach_tokens(label)
        _reattach_question_marks(label, tokens)
    verdicts = find_noun_verdicts(tokens) | find_verdicts(tokens, text)
    roots = [token for token in tokens if token.head is None]
    stances = {root: Stance(modality="question" if is_question(root) else "fact") for root in roots}
    for label, separator, scope in labels:
        for root in roots:
            if root.i in scope:
                stances[root] = _apply_label(stances[root], root, label, separator)
    for opening, closing in quotes:
        if "?" in tokens[closing.i - 1].text:
            verdicts |= {
                word: Verdict(modality="question")
                for word in tokens[opening.i + 1 : closing.i]
                if word.head and not opening.i < word.head.i < closing.i and word not in verdicts
            }
    return PunctuationAnalysis(stances, quotes, _find_truncated_token(tokens, text), verdicts)


def _reattach_question_marks(label: list[Token], tokens: Sequence[Token]) -> None:
    """Move the question marks that depend on `label` to the sentence that they end.

    The label is the parser's root in "Study: Coffee causes cancer?".
    """
    for mark in [child for word in label for child in word.children if "?" in child.text]:
        preceding_words = (word for word in reversed(tokens[: mark.i]) if word.pos != "PUNCT")
        word = next(preceding_words, None)
        if word and word not in label and mark not in label:
            mark.set_head([word, *word.iter_ancestors()][-1], "punct")


def _is_separator(mark: Token, text: str) -> bool:
    adjacent_characters = text[mark.start - 1 : mark.start], text[mark.end : mark.end + 1]
    is_hyphen = mark.text == "-" and mark.tag == "HYPH"
    joins_words = is_hyphen and mark.head and mark.head.dep in ("compound", "amod")
    return (mark.text == ":" or all(map(str.isspace, adjacent_characters))) and not joins_words


def _split_segments(tokens: Sequence[Token], text: str) -> list[tuple[list[Token], Token | None]]:
    """Split `tokens` into segments, each with its closing separator, or None at a sentence end."""
    segments: list[tuple[list[Token], Token | None]] = []
    segment_tokens: list[Token] = []
    for token in tokens:
        if token.text in _SEPARATORS and _is_separator(token, text):
            segments.append((segment_tokens, token))
            segment_tokens = []
            continue
        segment_tokens.append(token)
        if token.text in _SENTENCE_ENDS or text.startswith("\n", token.end) or token is tokens[-1]:
            segments.append((segment_tokens, None))
            segment_tokens = []
    return [segment for segment in segments if segment[0]]


def _is_handle(words: list[Token]) -> bool:
    return words[-1].text[0] == "@" and all(word.text in QUOTES for word in words[:-1])


def _is_label(words: list[Token]) -> bool:
    if _normalize_label(words) in _LABELS or _is_handle(words):
        return True
    has_verb = any(
        word.pos in ("VERB", "AUX") and word.dep not in ("amod", "compound") for word in words
    )
    has_noun = any(word.pos in ("NOUN", "PROPN") for word in words)
    return len(words) <= _MAX_LABEL_WORDS and has_noun and not has_verb


def _find_scope(
    separator: Token, tokens: Sequence[Token], quotes: Sequence[tuple[Token, Token]]
) -> range:
    """Return the token indices that the label before `separator` applies to."""
    for opening, closing in quotes:
        if opening.i < separator.i < closing.i:  # a manual repost: "@ana: ..." and a comment
            return range(separator.i, closing.i + 1)
    return range(separator.i, len(tokens))


def _find_labels(
    tokens: Sequence[Token], text: str, quotes: Sequence[tuple[Token, Token]]
) -> list[tuple[list[Token], Token, range]]:
    """Return each label's tokens, separator and scope: `Police: ...`, `... - BBC News`."""
    if _SEPARATORS.isdisjoint([token.text for token in tokens]):
        return []
    labels: list[tuple[list[Token], Token, range]] = []
    segments = _split_segments(tokens, text)
    is_sentence_start = True
    for index, (words, separator) in enumerate(segments):
        previous_segment = segments[index - 1] if index else ([], None)
        is_last = index == len(segments) - 1
        is_label = bool(separator or previous_segment[1]) and _is_label(words)
        is_detached = separator and (separator.text == ":" or not _is_subject(words))
        if is_label and is_sentence_start and separator and is_detached and not is_last:
            # A label that starts a new sentence ends the scope of the labels before it.
            if previous_segment[1] is None:
                labels = [
                    (label, mark, range(scope.start, min(scope.stop, words[0].i)))
                    for label, mark, scope in labels
                ]
            labels.append((words, separator, _find_scope(separator, tokens, quotes)))
            continue
        if (
            is_label
            and previous_segment[1]
            and (is_last or not separator)
            and not is_sentence_start
            and _is_trailing_label(words, previous_segment[1])
        ):
            labels.append((words, previous_segment[1], range(previous_segment[1].i)))
        is_sentence_start = separator is None
    return labels


def _is_subject(words: list[Token]) -> bool:
    return any(word.dep in SUBJECT_DEPS for word in words)


def _is_trailing_label(words: list[Token], separator: Token) -> bool:
    """Return whether `words`, which follow `separator`, are a label and not part of the sentence.

    They are part of it in `the winner is: Ana` and `a two - year deal`.
    """
    label_tokens = set(words)
    deps = {word.dep for word in words if word.head not in label_tokens and word.dep != "punct"}
    is_source = any(
        word.lemma in _SOURCE_NOUNS or word.is_entity_or_proper_noun() for word in words
    )
    return (
        separator.tag != "HYPH"
        and (
            deps <= {"parataxis", "root", "list", "dep"}
            or (is_source and "obj" not in deps and "case" not in {token.dep for token in words})
        )
    ) or _normalize_label(words) in _FALSE_LABELS


def _normalize_label(tokens: Sequence[Token]) -> str:
    return " ".join([token.lower_text.lstrip("#") for token in tokens if token.text[-1].isalnum()])


def _apply_label(stance: Stance, root: Token, label: list[Token], separator: Token) -> Stance:
    """Return `stance`, of the sentence at `root`, with the hedge or speaker that `label` gives."""
    label_text = _normalize_label(label)
    head = next(word for word in reversed(label) if word.head not in label)
    if _is_handle(label) and separator.text == ":" and separator.i > label[-1].i:
        return Stance(stance.negated, stance.modality, label[-1])
    if label_text in _FALSE_LABELS:  # handled as a verdict, whose scope is one sentence
        return stance
    # A negative sentence after "Fact check:" or "Moon hoax:" is the author's own conclusion.
    is_conclusion = label_text.replace(" ", "") == "factcheck" or head.lemma in _FALSE_LABELS
    if is_conclusion and find_negators(root):
        return stance
    if head.lemma == "myth":
        return Stance(True, stance.modality)
    if (
        is_conclusion
        or label_text in _UNVERIFIED_LABELS
        or head.lemma in _UNVERIFIED_LABELS
        or any(word.lemma in _UNVERIFIED_LABELS for word in head.get_children("amod"))
    ):
        return stance.apply_modality("possible")
    # After a dash, an organisation is the post's publisher rather than its speaker.
    speaker_types = _SPEAKER_TYPES_BY_SEPARATOR.get(separator.text, ("person",))
    is_speaker_entity = head.entity is not None and head.entity.type in speaker_types
    if (
        label_text not in _HEADINGS
        and not is_cashtag(head)
        and (head.lemma in _SOURCE_NOUNS or (is_speaker_entity and head.lemma not in _HEADINGS))
    ):
        return Stance(stance.negated, stance.modality, head)
    return stance


def _find_quotations(tokens: Sequence[Token], text: str) -> list[tuple[Token, Token]]:
    quotes, opening = [], None
    for token in tokens:
        if opening and token.text in QUOTES[opening.text] and token.tag != "POS":
            if text[token.start - 1] == " " and text[token.end : token.end + 1].isalnum():
                continue  # the opening mark of a nested quotation
            quotes.append((opening, token))
            opening = None
        elif (
            not opening
            and token.text in QUOTES
            and not text[token.start - 1 : token.start].isalnum()
        ):
            opening = token
    if opening and opening.text not in "'‘":
        quotes.append((opening, tokens[-1]))
    return quotes


def _find_truncated_token(tokens: Sequence[Token], text: str) -> Token | None:
    """Return the last word if the platform truncated `text`, since it may be incomplete."""
    if "…" not in text and "..." not in text:
        return None
    # A publishing tool may append tags or a credit after it has truncated the text.
    for word, ellipsis in reversed([*pairwise(tokens)]):
        if ellipsis.text in ("…", "..."):
            is_long = ellipsis.end >= _MIN_TRUNCATED_LENGTH
            # An arrow points to the link that follows a shortened headline.
            is_marked = ellipsis.text == "…" or text.endswith("->")
            is_cut = is_long or (is_marked and word.end == ellipsis.start)
            return word if is_cut and word.pos != "PUNCT" else None
        is_credit = "via" in (word.text, ellipsis.text) or ellipsis.text in (":", "->", "-", ">")
        if not is_credit and ellipsis.text[0] not in "#$@":
            break
    return None
