"""The part of node resolution that depends on other posts: links, short names and abbreviations.

The target of a name is a pure function of the mention counts on the days around it.
"""

import re
from bisect import bisect_left, bisect_right
from collections import Counter, defaultdict
from collections.abc import Iterable
from functools import lru_cache
from operator import itemgetter
from typing import Literal, NamedTuple

from pipeline.kb.name_index import get_word_stats
from pipeline.merging.node_words import (
    GENERATION_SUFFIXES,
    GIVEN_NAMES,
    REGION_CODES,
    STORM_TITLES,
)
from pipeline.merging.noun_phrases import Resolution, replace_synonyms
from pipeline.schema.mentions import MentionSpan, NodeReference, compute_name_key
from pipeline.text.hashtags import segment_hashtag

WINDOW_DAYS, _NEAR_DAYS = 30, 3
# A target needs this many times the mentions of all its competitors.
_MIN_DOMINANCE = 8
# The greatest number of mentions that each mention of a target can resolve. The last is for towns
# and storms in the news, whose full names are rare but reliable.
_MAX_LINK_RATIO, _MAX_SHORT_NAME_RATIO, _MAX_REPORTED_RATIO = 2, 8, 32
# A rare link is often an error, most of all if the name is not the entity's title.
_MIN_TITLE_LINKS, _MIN_ALIAS_LINKS = 2, 4
_MIN_BEARER_MENTIONS, _MIN_COMMON_SURNAME_MENTIONS = 2, 4
_COMMON_SURNAME_COUNT = 100  # people in Wikipedia
_TITLE_QUALIFIER = re.compile(r"(, | \()")
_MAX_NOUN_WORDS = 3
_MIN_INITIALS = 3
_NUMBERED_ACRONYM = re.compile(r"([A-Z]{4,})-\d+")

Form = Literal["name", "hashtag", "handle", "noun"]
BearerType = Literal["person", "storm", "region", "acronym"]


class Spelling(NamedTuple):
    """A name as it is written and tagged, with the linker's choice for it."""

    label: str
    form: Form
    referent: NodeReference

    @property
    def name(self) -> str:
        return compute_name_key(self.label)


class ShortName(NamedTuple):
    """The short form of a full name."""

    key: str
    type: BearerType
    bearer: str  # equal for the full names that may be one bearer's; it determines `key`
    rank: int = 0  # Of those names, the lowest is the target.
    middle_names: tuple[str, ...] = ()


class _Bearer(NamedTuple):
    resolution: Resolution
    type: BearerType
    mention_count: int
    has_competitors: bool


def _has_only_common_words(label: str) -> bool:
    return all(get_word_stats(word).is_common for word in label.split())


def get_spelling(mention: MentionSpan, referent: NodeReference) -> Spelling | None:
    """Return the spelling to count for `mention`, or None if other posts are irrelevant to it."""
    # A surname that its post resolves must follow the full name.
    label = mention.label if referent.entity else referent.label
    form: Form = "noun" if mention.form == "noun" else "name"
    if mention.form == "author" or (form == "noun" and label.count(" ") >= _MAX_NOUN_WORDS):
        return None
    if mention.surface_form[0] in "#@" and " " not in mention.surface_form:
        form = "hashtag" if mention.surface_form[0] == "#" else "handle"
        label = label if " " in label else segment_hashtag(f"#{label}")
    if form == "noun" and not referent.entity:
        label = replace_synonyms(label)
    is_plain_noun = label == mention.label and label.isalpha() and label.islower()
    if form == "noun" and is_plain_noun and not referent.entity and get_word_stats(label).is_common:
        return None
    return Spelling(label, form, referent)


def _shorten_person_name(words: list[str]) -> ShortName | None:
    words = [compute_name_key(word) for word in words]
    suffix = words.pop() if words[-1] in GENERATION_SUFFIXES else ""
    if not suffix and (len(words) < 2 or words[:-1] == ["mr"]):
        return None
    given_name, middle_names = GIVEN_NAMES.get(words[0], words[0]), tuple(words[1:-1])
    rank = 2 * len(middle_names) + (given_name != words[0])
    return ShortName(words[-1], "person", f"{given_name} {words[-1]} {suffix}", rank, middle_names)


@lru_cache(maxsize=100_000)
def find_short_name(spelling: Spelling) -> ShortName | None:
    """Return the surname, storm name or abbreviation that `spelling` can be shortened to."""
    label, form, referent = spelling
    words = label.split()
    if form == "handle" or not words:
        return None
    if code := REGION_CODES.get(referent.entity or ""):
        return ShortName(code.lower(), "region", referent.key)
    title = " ".join(words[:-1]).lower()
    word_stats = get_word_stats(words[-1])
    if title in STORM_TITLES and (word_stats.is_proper_noun or word_stats.given_name_count > 2):
        key = compute_name_key(words[-1])
        return ShortName(key, "storm", f"storm {key}", STORM_TITLES.index(title))
    if match := _NUMBERED_ACRONYM.fullmatch(label):
        return ShortName(match[1].lower(), "acronym", label)
    if referent.type == "person":
        return _shorten_person_name(words) if len(words) > 1 else None
    initials = compute_name_key("".join(word[0] for word in words if word.istitle()))
    if referent.type == "organisation" and len(initials) >= _MIN_INITIALS:
        return ShortName(initials, "acronym", f"{initials} {spelling.name}")
    return None


def _round_count(counts: Iterable[int]) -> int:
    """Return the sum of `counts`, rounded down to a power of two.

    A decision then changes only when a count doubles, so new posts seldom make old ones stale.
    """
    return 1 << sum(counts).bit_length() >> 1


def _sum_counts(counts: Counter[Spelling]) -> int:
    return _round_count(counts.values())


def _find_dominant_entity(counts: Counter[Spelling]) -> tuple[NodeReference, int] | None:
    """Return the entity that has nearly all the links in `counts`, and its rounded count."""
    entities: dict[str, Counter[NodeReference]] = defaultdict(Counter)
    for spelling, count in counts.items():
        if spelling.referent.entity:
            entities[spelling.referent.key][spelling.referent] += count
    if not entities:
        return None
    *competitors, referents = sorted(entities.values(), key=Counter.total)
    count = _round_count(referents.values())
    if count < _MIN_DOMINANCE * _round_count(map(Counter.total, competitors)):
        return None
    return min(referents, key=lambda item: (-_round_count([referents[item]]), item.type)), count


def _is_link_compatible(spelling: Spelling, target: NodeReference) -> bool:
    """Return whether the form and type of the unlinked `spelling` allow it to be `target`."""
    label, form, referent = spelling
    is_word = " " not in label
    if is_word and (form == "handle" or target.type == "person"):
        return False
    if referent.type == target.type:
        return True
    if is_word and form == "noun" and label.islower() and not get_word_stats(label).is_proper_noun:
        return False
    if _has_only_common_words(label):  # "apple" and "west" are not names, but "LAX" is.
        return referent.type in ("concept", "other") and not label.islower()
    if referent.type == "person" and form != "hashtag":  # a person named Paris
        return not all(get_word_stats(word).is_person_name for word in label.split())
    return len(spelling.name) > 2 or label.isupper()


def _find_link(spelling: Spelling, namesakes: Counter[Spelling]) -> NodeReference | None:
    """Return the entity that other mentions of the name of `spelling` are linked to."""
    if not (dominant_entity := _find_dominant_entity(namesakes)):
        return None
    target, linked_count = dominant_entity
    if not _is_link_compatible(spelling, target):
        return None
    unlinked_count = _round_count(
        count for namesake, count in namesakes.items() if not namesake.referent.entity
    )
    title, separator, *_ = [*_TITLE_QUALIFIER.split(target.label), ""]
    is_title = compute_name_key(title) == spelling.name
    is_common_phrase = spelling.form == "noun" and " " in spelling.label
    if is_title and not separator:
        if target.type == "concept":
            return target
        # Works and events borrow their titles from ordinary phrases.
        min_count = _MIN_TITLE_LINKS if target.type == "other" else 1
    elif is_common_phrase and not is_title:  # "FBI agent" redirects to the bureau.
        return None
    else:
        min_count = _MIN_TITLE_LINKS if is_title else _MIN_ALIAS_LINKS
    is_town = separator == ", " and target.type == "place" and linked_count >= _MIN_ALIAS_LINKS
    max_ratio = _MAX_REPORTED_RATIO if is_town else _MAX_LINK_RATIO
    return target if linked_count >= max(min_count, unlinked_count / max_ratio) else None


def _get_short_name(full_name: Spelling) -> ShortName:
    short_name = find_short_name(full_name)
    assert short_name
    return short_name


def _select_full_name(full_names: Counter[Spelling]) -> Resolution | None:
    """Return the node of the one bearer of `full_names`, or None if they may have several."""
    middle_names = {_get_short_name(spelling).middle_names for spelling in full_names} - {()}
    entities = {spelling.referent.entity for spelling in full_names} - {None}
    if len(middle_names) > 1 or len(entities) > 1:
        return None
    leader = min(
        full_names,
        key=lambda spelling: (
            _get_short_name(spelling).rank,
            not spelling.label.istitle(),
            spelling.label,
        ),
    )
    entity, linked_count = _find_dominant_entity(full_names) or (None, 0)
    unlinked_count = _round_count(
        count for spelling, count in full_names.items() if not spelling.referent.entity
    )
    if entity and unlinked_count <= _MAX_LINK_RATIO * linked_count:
        return Resolution(entity, leader.name)
    node_types = {"person": "person", "storm": "other"}
    node_type = node_types.get(_get_short_name(leader).type) or min(
        spelling.referent.type for spelling in full_names
    )
    return Resolution(NodeReference(leader.name, leader.label, node_type), leader.name)


def _can_be_surname(spelling: Spelling, namesakes: Counter[Spelling]) -> bool:
    """Return whether `spelling`, and at least half of `namesakes`, are tagged as a person."""
    word_stats = get_word_stats(spelling.label)
    person_count = _round_count(
        count for namesake, count in namesakes.items() if namesake.referent.type == "person"
    )
    return (
        (spelling.referent.type == "person" or not any(word_stats))
        and len(spelling.name) > 2
        and word_stats.given_name_count <= word_stats.surname_count
        and not (spelling.label.islower() and any(word_stats))
        and _sum_counts(namesakes) <= 2 * person_count
    )


def _is_personal_name(referent: NodeReference) -> bool:
    """Return whether `referent` is linked or starts with a given name, unlike `Justice Brandt`."""
    return bool(referent.entity or get_word_stats(referent.label.split()[0]).given_name_count)


def _can_abbreviate(spelling: Spelling, bearer_type: BearerType) -> bool:
    if bearer_type == "storm":
        is_common_word = spelling.label.islower() and get_word_stats(spelling.label).is_common
        return spelling.form == "hashtag" or not is_common_word
    if bearer_type == "region":
        return spelling.referent.type == "place" and spelling.label.isupper()
    return spelling.label.isupper() or not any(get_word_stats(spelling.label))


class NameResolver:
    """Resolves spellings, given the counts of related spellings within WINDOW_DAYS.

    Spellings are related if they share a name or a short name, or one's name is the other's short
    name.
    """

    def __init__(self, counts: Iterable[tuple[int, Spelling, int]]) -> None:
        """`counts` has (day, spelling, mention count)."""
        self._rows: dict[tuple[str, str], list[tuple[int, Spelling, int]]] = defaultdict(list)
        self._linked_names: set[str] = set()
        for row in sorted(counts, key=itemgetter(0)):
            self._rows["name", name := row[1].name].append(row)
            if row[1].referent.entity:
                self._linked_names.add(name)
            if short_name := find_short_name(row[1]):
                self._rows["short_name", short_name.key].append(row)
                self._rows["bearer", short_name.bearer].append(row)
        self._count_spellings = lru_cache(maxsize=1000)(self._count_window)

    def _count_window(self, index: str, key: str, day: int, radius: int) -> Counter[Spelling]:
        rows, counts = self._rows.get((index, key), []), Counter[Spelling]()
        start = bisect_left(rows, day - radius, key=itemgetter(0))
        for _, spelling, count in rows[start : bisect_right(rows, day + radius, key=itemgetter(0))]:
            counts[spelling] += count
        return counts

    def _resolve_bearer(self, short_name: ShortName, day: int) -> Resolution | None:
        """Return the node of the full names that have the bearer of `short_name`."""
        full_names = self._count_spellings("bearer", short_name.bearer, day, WINDOW_DAYS)
        if short_name.type == "person":  # Weeks apart, Bob Lee and Robert Lee may be two people.
            near_names = self._count_spellings("bearer", short_name.bearer, day, _NEAR_DAYS)
            names = {spelling.name for spelling in near_names}
            full_names = Counter({key: full_names[key] for key in full_names if key.name in names})
        return _select_full_name(full_names) if full_names else None

    def _find_bearer(self, name: str, day: int, radius: int) -> _Bearer | None:
        """Return the bearer of the short name `name` that has nearly all the mentions."""
        counts, short_names = Counter[str](), dict[str, ShortName]()
        for spelling, count in self._count_spellings("short_name", name, day, radius).items():
            short_name = _get_short_name(spelling)
            counts[short_name.bearer] += count
            short_names[short_name.bearer] = short_name
        if not counts:
            return None
        (bearer, count), *competitors = counts.most_common()
        if not (resolution := self._resolve_bearer(short_names[bearer], day)):
            return None
        competitor_counts = [competitor_count for _, competitor_count in competitors] + [
            linked_count
            for spelling, linked_count in self._count_spellings("name", name, day, radius).items()
            if spelling.referent.entity not in (None, resolution.referent.entity)
        ]
        count, competitor_count = _round_count([count]), _round_count(competitor_counts)
        if count < _MIN_DOMINANCE * competitor_count:
            return None
        return _Bearer(resolution, short_names[bearer].type, count, competitor_count > 0)

    def _expand_short_name(self, spelling: Spelling, day: int, radius: int) -> Resolution | None:
        if not (bearer := self._find_bearer(spelling.name, day, radius)):
            return None
        namesakes = self._count_spellings("name", spelling.name, day, radius)
        max_ratio = _MAX_REPORTED_RATIO if bearer.type == "storm" else _MAX_SHORT_NAME_RATIO
        min_count = max(_MIN_BEARER_MENTIONS, _sum_counts(namesakes) / max_ratio)
        if bearer.type == "person":
            if get_word_stats(spelling.label).surname_count > _COMMON_SURNAME_COUNT:
                min_count = max(min_count, _MIN_COMMON_SURNAME_MENTIONS)
            usual_bearer = self._find_bearer(spelling.name, day, WINDOW_DAYS)
            # Two people must not merge, so one near mention of another bearer suffices to abstain.
            is_accepted = (
                radius == _NEAR_DAYS
                and not bearer.has_competitors
                and usual_bearer is not None
                and usual_bearer.resolution == bearer.resolution
                and _can_be_surname(spelling, namesakes)
                and _is_personal_name(bearer.resolution.referent)
            )
        else:
            is_accepted = _can_abbreviate(spelling, bearer.type)
            if bearer.type == "acronym" and len(spelling.name) > _MIN_INITIALS:
                min_count = 1  # Four initials seldom match by chance.
        return bearer.resolution if is_accepted and bearer.mention_count >= min_count else None

    def resolve_spelling(self, spelling: Spelling, day: int) -> Resolution | None:
        """Return the node that `spelling` refers to on `day`, or None if that is its own."""
        if spelling.referent.entity:
            return None
        name = spelling.name
        for radius in (_NEAR_DAYS, WINDOW_DAYS) if name in self._linked_names else ():
            namesakes = self._count_spellings("name", name, day, radius)
            if target := _find_link(spelling, namesakes):
                return Resolution(target, name)
        resolution = None
        if short_name := find_short_name(spelling):
            if short_name.type != "person" or _is_personal_name(spelling.referent):
                resolution = self._resolve_bearer(short_name, day)
        elif (
            ("short_name", name) in self._rows
            and spelling.form != "handle"
            and " " not in spelling.label
        ):
            resolution = self._expand_short_name(spelling, day, _NEAR_DAYS)
            resolution = resolution or self._expand_short_name(spelling, day, WINDOW_DAYS)
        return resolution if resolution and resolution.referent.key != name else None
