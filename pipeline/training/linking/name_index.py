"""Builder of the bundled name index, from tables of DBpedia titles, redirects, anchors and
abstracts.
"""

import json
import math
import re
from collections import Counter, defaultdict
from collections.abc import Iterator
from pathlib import Path

from lemminflect import getAllLemmas
from marisa_trie import RecordTrie

from pipeline.kb import name_index
from pipeline.kb.index_writer import (
    encode_context,
    generate_title_aliases,
    strip_title_qualifier,
    write_index,
)
from pipeline.kb.name_index import Candidate, NameEvidence, extract_context_words
from pipeline.text.normalization import normalize_name
from pipeline.training.linking.dbpedia_tables import DBpediaTables
from pipeline.training.linking.entity_types import build_class_type_map, infer_entity_types

_SIGNAL_WEIGHTS = {
    "sources": 1.2,
    "links": 0.5,
    "links in prose": 0.6,
    "indegree": 0.2,
    "redirects": 0.5,
    "inlinks": 0.15,
    "vital": 0.8,
    "views": 0.4,
    "freebase": 0.3,
    "brand": 2.0,
    "congress": 2.5,
    "much read": 1.5,
}
_MIN_POPULARITY = 0.6
_MIN_POPULARITY_FOR_CONTEXT = 2.5
_MULTIWORD_TITLE = re.compile(r"[A-Z][^_]*(?:_[^_(),]+){1,3}")
_TWO_LOWERCASE_WORDS = re.compile(r"[a-z]{3,} (?!mc|mac)[a-z]{3,}")
_PARENTHESIZED_ACRONYM = re.compile(r"^[^(.]{3,80}\((?:[^()]*[ ;])?([A-Z][A-Z.&]{1,6})[);, ]")
_ALIAS_DEFINITION = re.compile(
    r"^.{3,90}?(?:known|referred to|abbreviated|shortened|called)(?: simply| colloquially)?"
    r"(?: as| to)?(?: simply)?(?: the)? ([A-Z][\w.&'-]*(?: [A-Z][\w.&'-]*)*)(?=,| or | is | was )"
)


def _compute_popularity_signals(tables: DBpediaTables) -> dict[str, dict[str, float]]:
    """Return the value of each popularity signal for each resource."""
    signals: dict[str, dict[str, float]] = defaultdict(dict)
    for entity, sources, links, indegree, redirects, inlinks, vital, _ in tables.entities:
        signals["sources"][entity] = math.log(int(sources))
        for name, count in (
            ("links", links), ("indegree", indegree), ("redirects", redirects), ("inlinks", inlinks)
        ):  # fmt: skip
            if count and count != "0":
                signals[name][entity] = math.log1p(int(count))
        if vital:
            signals["vital"][entity] = 2 - 0.2 * int(vital)
    signals["views"] = {
        row[0]: math.log1p(int(row[2] or 0) / 2000) for row in tables("popularity.wikitrivia")
    }
    signals["views"] |= {
        row[0].replace(" ", "_"): math.log1p(float(row[3]) / 200_000)
        for row in tables("popularity.pantheon")
    }
    prose_link_counts: Counter[str] = Counter()
    for row in tables("anchors.wikipages"):
        prose_link_counts[row[0]] += int(row[3])
    signals["links in prose"] = {
        entity: math.log1p(count) for entity, count in prose_link_counts.items()
    }
    signals["freebase"] = {row[0]: 1.0 for row in tables("descriptions.fb15k")}
    signals["brand"] = {row[1]: 1.0 for row in tables("handles.brands")}
    signals["congress"] = {row[1]: 1.0 for row in tables("handles.congress")}
    popular_name_keys = {normalize_name(row[0]) for row in tables("popular-names.compromise")}
    signals["much read"] = {
        e: 1.0 for e in signals["sources"] if normalize_name(e) in popular_name_keys
    }
    return signals


def _compute_popularity(tables: DBpediaTables) -> dict[str, float]:
    """Return each resource's popularity on an approximate log scale.

    A redirect's signals count for its target.
    """
    signals, popularity = _compute_popularity_signals(tables), defaultdict[str, float](float)
    for name, values in signals.items():
        max_values: dict[str, float] = {}
        for entity, value in values.items():
            if entity in signals["sources"]:
                target = tables.current_titles.get(entity, entity)
                max_values[target] = max(max_values.get(target, 0), value)
        for entity, value in max_values.items():
            popularity[entity] += _SIGNAL_WEIGHTS[name] * value
    # Keep an unpopular title only if it is long enough to make accidental matches unlikely.
    return {
        entity: score
        for entity, score in popularity.items()
        if score >= _MIN_POPULARITY or _MULTIWORD_TITLE.fullmatch(entity)
    }


def _find_missing_people(tables: DBpediaTables, entity_types: dict[str, str]) -> set[str]:
    """Return the titles of people who are in the lower-case list of popular articles but not in the
    older tables.
    """
    people = [
        entity.split("_") for entity, entity_type in entity_types.items() if entity_type == "person"
    ]
    given_names, existing_keys = (
        Counter(words[0] for words in people),
        set(map(normalize_name, entity_types)),
    )
    return {
        title
        for (name,) in tables("popular-names.compromise")
        if _TWO_LOWERCASE_WORDS.fullmatch(name) and normalize_name(name) not in existing_keys
        if given_names[(title := name.title().replace(" ", "_")).partition("_")[0]] >= 10
        if not any(tables.word_counts[word] for word in name.split())
    }


def _iter_aliases(tables: DBpediaTables) -> Iterator[tuple[str, str, int, int]]:
    """Yield (resource, name, `NameEvidence` flags, anchor count) for each alias in `tables`."""
    for entity, alias in tables("redirects"):
        yield entity, alias, NameEvidence.REDIRECT, 0
    for old_title, entity in tables.current_titles.items():
        yield entity, old_title, NameEvidence.REDIRECT, 0
        yield entity, strip_title_qualifier(old_title), NameEvidence.ALIAS, 0
    for entity, surface, _, prose_link_count, _ in tables("anchors.wikipages"):
        yield (
            entity,
            surface,
            0 if int(prose_link_count) else NameEvidence.LISTED,
            int(prose_link_count),
        )
    for entity, alias in tables("aliases.aida-candidates"):
        yield entity, alias, NameEvidence.LISTED, 0
    for entity, _, alias in tables("aliases.dbpedia2014"):
        yield entity, alias, NameEvidence.ALIAS, 0
    for entity, _, label, _, aliases in tables("descriptions.fb15k"):
        distinct_aliases = {label, *aliases.split("|")} - {entity.replace("_", " ")}
        yield from ((entity, alias, NameEvidence.ALIAS, 0) for alias in distinct_aliases)
    for source in ("handles.brands", "handles.congress"):
        yield from ((row[1], row[0], NameEvidence.HANDLE, 0) for row in tables(source))
    yield from ((row[1], row[3], NameEvidence.ALIAS, 0) for row in tables("handles.brands"))
    for entity, text in tables.abstracts.items():
        for pattern in (_PARENTHESIZED_ACRONYM, _ALIAS_DEFINITION):
            if match := pattern.match(text):
                yield entity, match[1], NameEvidence.DEFINED, 0


def _build_candidates(
    tables: DBpediaTables, popularity: dict[str, float], entity_types: dict[str, str]
) -> Iterator[tuple[str, list[Candidate]]]:
    unresolved_redirects = {row[0] for row in tables.entities if row[7] == "1" and not row[6]}
    entries_by_key: dict[str, dict[str, tuple[int, int]]] = defaultdict(dict)

    def add_candidate(entity: str, name: str, evidence: int, anchor_count: int = 0) -> None:
        entity = tables.current_titles.get(entity, entity)
        # Table cells are numerous and weak evidence, so they require a higher popularity.
        if popularity.get(entity, -1) >= (3 if evidence == NameEvidence.LISTED else 0):
            entries = entries_by_key[normalize_name(name)]
            flags, count = entries.get(
                entity, (NameEvidence.DOUBTFUL * (entity in unresolved_redirects), 0)
            )
            entries[entity] = flags | evidence, count + anchor_count

    for entity, score in popularity.items():
        for name, evidence in generate_title_aliases(entity, entity_types[entity], score):
            add_candidate(entity, name, evidence)
    for row in _iter_aliases(tables):
        add_candidate(*row)
    for key, entries in entries_by_key.items():
        yield (
            key,
            [
                Candidate(e, *counts, popularity[e], entity_types[e])
                for e, counts in entries.items()
            ],
        )


def _build_contexts(
    tables: DBpediaTables, popularity: dict[str, float]
) -> Iterator[tuple[str, bytes]]:
    """Yield each resource's encoded context.

    The number of words and neighbours in it grows with `popularity`.
    """
    words_by_entity = {
        e: dict.fromkeys(extract_context_words(text[:700])) for e, text in tables.abstracts.items()
    }
    document_frequencies = Counter(
        word for abstract_words in words_by_entity.values() for word in abstract_words
    )
    informative_words = {
        word
        for word, count in document_frequencies.items()
        if 10 <= count <= len(words_by_entity) // 25
    }
    for entity, score in popularity.items():
        max_terms = round(2.5 * score) if score >= _MIN_POPULARITY_FOR_CONTEXT else 0
        title_words = extract_context_words(entity)
        selected_words = [
            word
            for word in words_by_entity.get(entity, ())
            if word in informative_words and word not in title_words
        ]
        neighbors = {
            tables.current_titles.get(neighbor, neighbor)
            for _, neighbor in tables.facts.get(entity, ())
        }
        ranked_neighbors = sorted(
            neighbors, key=lambda neighbor: (-popularity.get(neighbor, 0), neighbor)
        )
        yield (
            entity,
            encode_context(entity, selected_words[:max_terms], ranked_neighbors[: max_terms // 2]),
        )


def _write_word_stats(
    tables: DBpediaTables, popularity: dict[str, float], entity_types: dict[str, str]
) -> None:
    counts_by_word: dict[str, list[int]] = defaultdict(lambda: [0, 0, 0, 0])
    for word, count in tables.word_counts.items():
        counts_by_word[normalize_name(word)][not word.islower()] += count
    for entity in popularity:
        if entity_types[entity] == "person" and len(
            words := strip_title_qualifier(entity).split("_")
        ) in (2, 3):
            counts_by_word[normalize_name(words[0])][2] += 1
            counts_by_word[normalize_name(words[-1])][3] += 1
    # The abstracts lack many common words, so give each dictionary word a minimum count.
    for word in {
        *(row[1] for row in tables("redirects")),
        *(strip_title_qualifier(e).lower() for e in popularity),
    }:
        if word.isalpha() and word.isascii() and getAllLemmas(word):
            counts_by_word[word][0] = max(counts_by_word[word][0], 2)
    records = (
        (key, [min(n, 0xFFFF) for n in counts])
        for key, counts in counts_by_word.items()
        if sum(counts) > 1
    )
    RecordTrie(name_index.WORD_RECORD_FORMAT, records).save(str(name_index.WORD_STATS_PATH))


def build_name_index(directory: Path) -> None:
    tables = DBpediaTables(directory)
    popularity = _compute_popularity(tables)
    entity_types = infer_entity_types(tables, popularity)
    for person in sorted(_find_missing_people(tables, entity_types)):
        popularity[person], entity_types[person] = 2 * _SIGNAL_WEIGHTS["much read"], "person"
    name_index.CLASS_TYPES_PATH.write_text(
        json.dumps(build_class_type_map(tables), indent=0) + "\n", encoding="utf-8"
    )
    _write_word_stats(tables, popularity, entity_types)
    candidates = _build_candidates(tables, popularity, entity_types)
    write_index(
        name_index.BUNDLED_INDEX_DIRECTORY,
        popularity,
        candidates,
        _build_contexts(tables, popularity),
    )
