"""Removal of URLs, emoji and markup from a post, with an offset map to the original text."""

import html
import re
from bisect import bisect_right
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

from openie.lexicon import get_word_list
from pipeline.text.repair import repair_text

# (start, end, new length): the original characters start..end were replaced by that many.
Edit = tuple[int, int, int]

_BOUNDARY_MARKUP = re.compile(
    r"""
    (?= [hwprmv@(.>& \t] ) (?:                         # fast check of the first character
      (?: https?:/ | \bwww\. | \bpic\.twitter\.com/ ) (?: [^\s"“”<>]* [^\s"“”<>?!,)] )?
    | \b(?: https?:?|htt?|h ) (?: …|\.\.\. ) \s*$     # a URL that the platform truncated
    | \b(?:RT|MT) \s+ @\w+ :?
    | (?<![\w@]) (?<=["“]) @\w+ :                      # a retweet typed as "@name: ...
    | \(? \bvia \s+ @\w+ \)?
    | (?<![\w.]) \. (?=@)                              # .@name, which avoids making a reply
    | (?m:^) [ \t]{0,3} (?:>|&gt;) (?! [ ]? (?:[\d$=>.<_]|&[gl]t;) ) [^\n]*   # a quoted line
    )
    """,
    re.VERBOSE | re.IGNORECASE,
)
_MARKDOWN_LINK = re.compile(r"\[([^][\n]{1,300})\]\(https?://(?:[^\s()]|\([^\s()]*\)){1,2000}\)")
_NON_TEXT_CHARACTERS = re.compile(
    "[\x00-\x08\x0e-\x1f\x7f-\x84\x86-\x9f\u200e\u200f\u202a-\u202e\u2060-\u206f\u20e3"
    "\u2190-\u21ff\u2300-\u23ff\u2500-\u27bf\u2900-\u297f\u2b00-\u2bff\ud800-\uf8ff"
    "\ufe00-\ufe0f\ufeff\ufffc-\uffff\U0001f000-\U0001faff\U000e0000-\U000e007f]+"
)
_EMOJI_PUNCTUATION = str.maketrans("❓❔❗❕", "??!!")
_NONSTANDARD_APOSTROPHE = re.compile(r"[´ʼ‘`′](?<=\w.)(?=\w)")
# No word is this long, and the tokenizer takes quadratic time over such runs.
_OVERLONG_TOKEN = re.compile(r"(?<!\S)(\S{120})\S+")
_WORD = re.compile(r"\S+")
_TAG = re.compile(r"[#@]\d*[^\W\d][\w#@]*[,…]?|\$[A-Z][A-Z.]{0,5}[,…]?|[#@$]…")
_WHITESPACE_OR_HTML_ENTITY = re.compile(
    r"""
    (?= [\s&\xad\u200b-\u200d\ufdd0] | . \ufdd0 )      # fast check of the first character
    (?: (?! (?<=[\w!-~]) [ ] [\w!-~] )                 # skip spaces that need no change
      (?P<space> [\u200b-\u200d]* \s [\s\u200b-\u200d\ufdd0]* )
    | (?P<invisible> [\xad\u200b-\u200d\ufdd0]+ )
    | (?P<repaired> . ) \ufdd0+
    | & (?:amp;){0,3} (?: \#\d{1,7} | \#[xX][0-9a-fA-F]{1,6} | \w{2,8} );
    )
    """,
    re.VERBOSE,
)
# The stance rules need these: the author of a manual repost, and a hashtag such as #hoax.
_REPOSTED_AUTHOR = re.compile(r"""(?:(?<=["“])|\b(?:RT|MT)\s+)(@\w+:)(\s?)""")
_VERDICT_HASHTAG = re.compile(
    rf"#(?:{'|'.join(sorted(get_word_list('verdict_hashtags')))})\b", re.IGNORECASE
)
_CLOSING_PUNCTUATION = tuple('.!?:|…"”)-–—')
_MAX_INLINE_TRAILING_TAGS = 2


@dataclass(frozen=True)
class OffsetMap:
    """A mapping from character offsets in the cleaned text to offsets in the original post."""

    edits: Sequence[Edit]

    @cached_property
    def _cleaned_starts(self) -> list[int]:
        starts, removed_count = [], 0
        for start, end, length in self.edits:
            starts.append(start - removed_count)
            removed_count += end - start - length
        return starts

    def _map_offset(self, offset: int) -> tuple[int, int]:
        index = bisect_right(self._cleaned_starts, offset) - 1
        if index < 0:
            return offset, offset + 1
        start, end, length = self.edits[index]
        distance_after_edit = offset - self._cleaned_starts[index] - length
        return (
            (start, end)
            if distance_after_edit < 0
            else (end + distance_after_edit, end + distance_after_edit + 1)
        )

    def to_original_span(self, start: int, end: int) -> tuple[int, int]:
        """Return the span in the post of the non-empty cleaned span from `start` to `end`."""
        return self._map_offset(start)[0], self._map_offset(end - 1)[1]

    def to_original_spans(
        self, spans: Mapping[str, Sequence[Sequence[int]]]
    ) -> dict[str, list[list[int]]]:
        return {
            role: [[*self.to_original_span(*span)] for span in role_spans]
            for role, role_spans in spans.items()
        }


@dataclass(frozen=True)
class CleanedText:
    text: str
    offsets: OffsetMap


def clean(post: str) -> CleanedText:
    """Return the cleaned text of `post` with its offset map.

    Words are separated by one space, or by one line break where a URL or similar markup was
    removed.
    """
    # Every substitution before `_compact_text` preserves the length, so offsets stay valid.
    repaired = repair_text(post)
    masked = _mask_markup(repaired)
    tags_start = _find_trailing_tags_start(masked)
    content = masked[:tags_start].ljust(len(post))
    retained = [*_iter_retained_markup(repaired, masked, tags_start)]
    if retained:
        characters = list(content)
        for start, markup in retained:
            characters[start : start + len(markup)] = markup
        content = "".join(characters)
    return _compact_text(content)


def _iter_retained_markup(text: str, masked: str, tags_start: int) -> Iterator[tuple[int, str]]:
    """Yield the offset and text of each reposted author and verdict hashtag that is masked."""
    content_start = len(masked) - len(masked.lstrip())
    # A leading "RT @name:" marks a plain repost, which has no words of its own.
    if text.find("@", content_start) > 0:
        for match in _REPOSTED_AUTHOR.finditer(text, content_start, tags_start):
            if match.start() > content_start:
                yield match.start(1), match[1] + "\n" * len(match[2])
    for match in _VERDICT_HASHTAG.finditer(masked, tags_start) if tags_start else ():
        yield match.start() - 1, f"\n{match[0]}"


def normalize_for_hashing(post: str) -> str:
    """Return `post` without markup and trailing tags, for hashes that a store keeps.

    The tombstones of forgotten posts contain such hashes and cannot be recomputed, so the result
    for a given `post` must never change. Add new cleaning rules to `clean` or `repair_text`.
    """
    masked = _mask_markup(post)
    return _compact_text(masked[: _find_trailing_tags_start(masked)]).text


def _mask_markup(text: str) -> str:
    masked = _NONSTANDARD_APOSTROPHE.sub("'", text)
    if not masked.isascii():
        masked = masked.translate(_EMOJI_PUNCTUATION)
    masked = _MARKDOWN_LINK.sub(
        lambda match: f"\u200b{match[1]}".ljust(len(match[0]), "\u200b"), masked
    )
    masked = _BOUNDARY_MARKUP.sub(lambda match: "\n" * len(match[0]), masked)
    masked = _NON_TEXT_CHARACTERS.sub(lambda match: " " * len(match[0]), masked)
    return _OVERLONG_TOKEN.sub(lambda match: match[1].ljust(len(match[0])), masked)


def _compact_text(masked: str) -> CleanedText:
    """Collapse the whitespace and padding in `masked`, and decode its HTML entities."""
    edits: list[Edit] = []

    def replace_match(match: re.Match[str]) -> str:
        if match["space"]:
            at_edge = match.start() == 0 or match.end() == len(masked)
            replacement = "" if at_edge else "\n" if "\n" in match[0] else " "
        elif match["invisible"] or match["repaired"]:
            replacement = match["repaired"] or ""
        else:
            replacement = _NON_TEXT_CHARACTERS.sub(
                " ", html.unescape(re.sub("(?:amp;)+(?=.)", "", match[0]))
            )
        if len(replacement) != len(match[0]):
            edits.append((match.start(), match.end(), len(replacement)))
        return replacement

    return CleanedText(_WHITESPACE_OR_HTML_ENTITY.sub(replace_match, masked), OffsetMap(edits))


def _find_trailing_tags_start(text: str) -> int:
    """Return the offset in `text` at which the trailing list of hashtags and handles starts."""
    content = text.rstrip()
    if content and not _TAG.fullmatch(content.rsplit(maxsplit=1)[-1]):
        return len(content)
    words = list(_WORD.finditer(text))
    first_tag_index = len(words)
    while first_tag_index and _TAG.fullmatch(words[first_tag_index - 1][0]):
        first_tag_index -= 1
    if first_tag_index == 0 or (
        first_tag_index < len(words)
        and words[first_tag_index - 1][0].endswith(_CLOSING_PUNCTUATION)
    ):
        return words[first_tag_index].start() if words else 0
    # In "water on #Mars #space #news", the list continues the sentence, so its first tag is kept.
    end_index = first_tag_index
    while (
        end_index < len(words)
        and "\n" not in text[words[end_index - 1].end() : words[end_index].start()]
    ):
        end_index += 1
    is_enumeration = end_index > first_tag_index and words[first_tag_index][0].endswith(
        ","
    )  # "sued @a, @b, @c"
    if end_index - first_tag_index > _MAX_INLINE_TRAILING_TAGS and not is_enumeration:
        end_index = first_tag_index + 1
    return words[end_index - 1].end()
