"""Data augmentation that rewrites labelled encyclopaedic sentences in social media style."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from random import Random

Span = tuple[int, int]
Edit = tuple[int, int, str]

_TOKENIZATION_SPACE = re.compile(
    r" (?=[,.;:!?)\]%](?: |$)|['’]s\b|n['’]t\b)|(?<=[(\[]) |(?<=\w) (?=- \w)|(?<=\w -) (?=\w)"
)
_SPACED_QUOTATION = re.compile(r'" ([^"]+) "')
_PARENTHETICAL = re.compile(r" ?\([^()]*\)")
_DROPPED_IN_HEADLINES = re.compile(r"\b(?:[Tt]he|[Aa]n?|is|was|are|were|has been) (?=\w)|\.$")
_LOWER_CASE_WORD = re.compile(r"(?<![\w'’])(?!(?:of|in|the|and|to|a|by|at|for|on)\b)[a-z]")
_POST_PREFIXES = (
    "BREAKING: ",
    "TIL ",
    "Wow, ",
    "Did you know ",
    "UPDATE: ",
    "Report: ",
    "Fun fact: ",
)
_SYLLABLES = (
    "ba bri cor da den fi gal jo ka lin lu mar mi no pex qui ra sol ta tek ve vi xo yu".split()
)


@dataclass(frozen=True)
class LabeledText:
    """A text and its (head span, tail span, corpus label) annotations."""

    text: str
    pairs: list[tuple[Span, Span, str]]

    @property
    def spans(self) -> set[Span]:
        return {span for head, tail, _ in self.pairs for span in (head, tail)}

    def apply_edits(self, edits: Iterable[Edit]) -> LabeledText:
        """Return a copy with the sorted, non-overlapping `edits` applied.

        An insertion at a span boundary is outside the span.
        """
        edits, text = list(edits), self.text
        for start, end, replacement in reversed(edits):
            text = text[:start] + replacement + text[end:]
        shifted_spans = {
            (span_start, span_end): (
                span_start
                + sum(
                    len(replacement) - end + start
                    for start, end, replacement in edits
                    if end <= span_start
                ),
                span_end
                + sum(
                    len(replacement) - end + start
                    for start, end, replacement in edits
                    if start < span_end
                ),
            )
            for span_start, span_end in self.spans
        }
        return LabeledText(
            text, [(shifted_spans[h], shifted_spans[t], label) for h, t, label in self.pairs]
        )

    def remove_matches(self, pattern: re.Pattern[str]) -> LabeledText:
        """Return a copy without the matches of `pattern` that are outside the labelled spans."""
        spans = self.spans
        return self.apply_edits(
            (*match.span(), "")
            for match in pattern.finditer(self.text)
            if not any(start < match.end() and match.start() < end for start, end in spans)
        )


def fix_punctuation_spacing(example: LabeledText) -> LabeledText:
    """Remove the spaces that corpus tokenisation put around punctuation, since posts do not have
    them.
    """
    example = example.apply_edits(
        (*match.span(), "") for match in _TOKENIZATION_SPACE.finditer(example.text)
    )
    quoted_spans = (match.span(1) for match in _SPACED_QUOTATION.finditer(example.text))
    return example.apply_edits(
        edit for start, end in quoted_spans for edit in ((start - 1, start, ""), (end, end + 1, ""))
    )


def _replace_entity_name(example: LabeledText, rng: Random) -> LabeledText:
    """Replace one head entity in `example` with a hashtag, a handle or a synthetic name."""
    start, end = rng.choice(sorted({head for head, _, _ in example.pairs}))
    words = re.findall(r"\w+", example.text[start:end])
    is_nested = (
        sum(span_start < end and start < span_end for span_start, span_end in example.spans) > 1
    )
    if is_nested or not 0 < len(words) <= 3:
        return example
    if rng.random() < 0.5:
        return example.apply_edits([(start, end, rng.choice("##@") + "".join(words))])
    synthetic_name = "".join(rng.sample(_SYLLABLES, rng.choice((2, 2, 3)))).title()
    return example.apply_edits([(start, end, " ".join([synthetic_name, *words[1:]]))])


def _truncate_after_last_span(example: LabeledText) -> LabeledText:
    """Truncate `example` at the first comma after its last span, skipping an adjacent comma that
    may start an apposition.
    """
    last_span_end = max(end for _, end in example.spans)
    comma = re.compile(r"[,;] ").search(example.text, last_span_end + 1)
    return example.apply_edits([(comma.start(), len(example.text), ".")]) if comma else example


def add_noise(example: LabeledText, posts: Sequence[str], rng: Random) -> LabeledText:
    """Apply random social media noise to `example`.

    `posts` are short real posts to prepend or append.
    """
    if rng.random() < 0.4:
        example = example.remove_matches(_PARENTHETICAL)
    if rng.random() < 0.4:
        example = _truncate_after_last_span(example)
    if rng.random() < 0.25:
        example = _replace_entity_name(example, rng)
    if rng.random() < 0.3:
        example = example.remove_matches(_DROPPED_IN_HEADLINES)
        if rng.random() < 0.35:
            title_case_text = _LOWER_CASE_WORD.sub(lambda match: match[0].upper(), example.text)
            example = LabeledText(title_case_text, example.pairs)
    random_value, post, end = rng.random(), rng.choice(posts), len(example.text)
    if random_value < 0.18:
        return example.apply_edits([(0, 0, post + (" " if post[-1] in ".!?" else ". "))])
    if random_value < 0.24:
        return example.apply_edits([(0, 0, rng.choice(_POST_PREFIXES))])
    if random_value < 0.34:
        hashtags = "".join(f" #{word}" for word in re.findall(r"\w{5,}", post)[:2])
        return example.apply_edits([(end, end, hashtags if random_value < 0.3 else f" {post}")])
    return example
