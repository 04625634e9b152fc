"""Builder of a custom name index from DBpedia dumps. It sorts on disk to limit memory use."""

import json
import logging
import math
import sqlite3
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing
from itertools import groupby
from operator import itemgetter
from pathlib import Path
from typing import Any

from pipeline.kb import index_writer
from pipeline.kb.dump_parser import DumpReader
from pipeline.kb.facts import CREATE_FACTS_TABLE_SQL
from pipeline.kb.index_directory import STAGING_FILE, replace_index
from pipeline.kb.name_index import (
    RESOURCE_TYPES,
    Candidate,
    NameEvidence,
    extract_context_words,
    get_word_stats,
)
from pipeline.kb.paths import CONTENTS_FILE, FACTS_FILE
from pipeline.text.normalization import normalize_name
from pipeline.utils.errors import ClaimgraphError

_log = logging.getLogger(__name__)
_STAGING_SCHEMA_SQL = """
    PRAGMA journal_mode = OFF; PRAGMA synchronous = OFF; PRAGMA cache_size = -200000;
    CREATE TABLE entity_rows (entity, links, type_index);
    CREATE TABLE names (entity, key, evidence, anchors);
    CREATE TABLE redirects (source, target);
    CREATE TABLE disambiguations (page, entity);
    CREATE TABLE statements (subject, property, object);
    CREATE TABLE abstracts (entity, text);
"""
# Three pointer-jumping passes resolve chains of eight redirects. Longer ones count as cycles.
_FOLLOW_REDIRECTS_SQL = (
    "UPDATE targets SET target = next.target FROM targets AS next"
    " WHERE next.source = targets.target;"
)
# To estimate popularity without anchors or page links, a redirect counts as 10 links, a fact as 5.
_AGGREGATION_SQL = f"""
    CREATE TABLE targets (source PRIMARY KEY, target) WITHOUT ROWID;
    INSERT INTO targets SELECT source, min(target) FROM redirects GROUP BY source;
    {_FOLLOW_REDIRECTS_SQL * 3}
    DELETE FROM targets WHERE target IN (SELECT source FROM targets);

    CREATE TABLE entities (entity PRIMARY KEY, links, type_index) WITHOUT ROWID;
    INSERT INTO entities
    SELECT coalesce(target, entity) AS resolved_entity, sum(links), coalesce(min(type_index), 0)
    FROM (
        SELECT entity, sum(links) AS links, min(type_index) AS type_index FROM (
            SELECT * FROM entity_rows
            UNION ALL SELECT entity, anchors, NULL FROM names
            UNION ALL SELECT target, 10, NULL FROM targets
            UNION ALL SELECT subject, 0, NULL FROM statements
            UNION ALL SELECT object, 5, NULL FROM statements
        ) GROUP BY entity
    ) LEFT JOIN targets ON source = entity
    GROUP BY resolved_entity
    HAVING is_entity(resolved_entity) AND resolved_entity NOT IN (SELECT page FROM disambiguations);

    INSERT INTO names SELECT target, normalize_name(source), {NameEvidence.REDIRECT}, 0
    FROM targets;
    INSERT INTO names SELECT entity, normalize_name(strip_qualifier(page)), {NameEvidence.LISTED}, 0
    FROM disambiguations;

    INSERT INTO output.facts
    SELECT subject, group_concat(line, char(10)) FROM (
        SELECT DISTINCT subject, property || ' ' || coalesce(target, object) AS line
        FROM statements LEFT JOIN targets ON source = object
        WHERE is_entity(subject) AND instr(object, '__') = 0
    ) GROUP BY subject;

    CREATE INDEX abstracts_by_entity ON abstracts (entity);
"""
_CANDIDATES_SQL = """
    SELECT key, entities.entity, evidence, anchors, links, type_index
    FROM names LEFT JOIN targets ON source = names.entity
    CROSS JOIN entities ON entities.entity = coalesce(target, names.entity)
    ORDER BY key
"""
_CONTEXTS_SQL = """
    SELECT entity, links, (SELECT min(text) FROM abstracts WHERE entity = entities.entity), lines
    FROM entities LEFT JOIN output.facts ON subject = entity
"""
_MIN_LINKS_FOR_CONTEXT = 20
_MAX_CONTEXT_WORDS, _MAX_CONTEXT_NEIGHBORS = 16, 8
_MAX_WORD_FREQUENCY = 2500


def _compute_popularity(link_count: int) -> float:
    """Convert `link_count` to the popularity scale on which the ranker was trained."""
    return 1.2 * math.log1p(link_count / 3)


def _is_entity(entity: str) -> bool:
    """Return whether `entity` is an article, and not a synthetic DBpedia node or another page type.

    `Ida_Brandt__CareerStation__1` is an example of a synthetic node.
    """
    return "__" not in entity and not index_writer.NON_ENTITY_TITLE.match(entity)


def _stage_dump(
    database: sqlite3.Connection, dump: DumpReader, on_progress: Callable[[int], object]
) -> None:
    row_count = reported_lines = 0
    for rows in dump:
        rows_by_table = defaultdict(list)
        for table, values in rows:
            rows_by_table[table].append(values)
        for table, table_rows in rows_by_table.items():
            placeholders = ", ".join("?" * len(table_rows[0]))
            database.executemany(f"INSERT INTO {table} VALUES ({placeholders})", table_rows)
        on_progress(dump.line_count - reported_lines)
        row_count, reported_lines = row_count + len(rows), dump.line_count
    if dump.invalid_line_count:
        _log.warning(
            f"{dump.path}: skipped {dump.invalid_line_count:,} lines that could not be parsed"
        )
    if dump.lacks_anchor_counts:
        _log.warning(
            f"{dump.path} lists each anchor text once, so it cannot rank the meanings of a name;"
            " use Spotlight's pairCounts instead"
        )
    if not row_count:
        _log.warning(f"{dump.path} has no names, types or facts of English DBpedia")


def _iter_title_names(database: sqlite3.Connection) -> Iterator[tuple[str, str, int]]:
    for entity, link_count, type_index in database.execute("SELECT * FROM entities"):
        for name, evidence in index_writer.generate_title_aliases(
            entity, RESOURCE_TYPES[type_index], _compute_popularity(link_count)
        ):
            yield entity, normalize_name(name), evidence.value


def _iter_candidates(database: sqlite3.Connection) -> Iterator[tuple[str, list[Candidate]]]:
    for key, rows in groupby(database.execute(_CANDIDATES_SQL), itemgetter(0)):
        stats_by_entity: dict[str, tuple[int, int, int, int]] = {}
        for _, entity, evidence, anchor_count, link_count, type_index in rows:
            evidence_flags, anchor_total, *_ = stats_by_entity.get(entity, (0, 0))
            stats_by_entity[entity] = (
                evidence_flags | evidence,
                anchor_total + anchor_count,
                link_count,
                type_index,
            )
        entity_stats = stats_by_entity.items()
        name_total = sum(stats[1] for _, stats in entity_stats)
        # Scale counts down to the bundled index's range, which the ranker expects. Ratios are
        # preserved.
        scale = min(2 * math.log1p(name_total) / name_total, 1) if name_total else 1
        yield (
            key,
            [
                Candidate(
                    entity,
                    evidence_flags,
                    round(anchor_total * scale),
                    _compute_popularity(link_count),
                    RESOURCE_TYPES[type_index],
                )
                for entity, (evidence_flags, anchor_total, link_count, type_index) in entity_stats
                if evidence_flags or (anchor_total > 1 and anchor_total * scale >= 0.5)
            ],
        )


def _iter_contexts(database: sqlite3.Connection) -> Iterator[tuple[str, bytes]]:
    for entity, link_count, abstract, facts in database.execute(_CONTEXTS_SQL):
        if link_count < _MIN_LINKS_FOR_CONTEXT:
            abstract = facts = None
        title_words = extract_context_words(entity)
        words = [
            word
            for word in extract_context_words(abstract or "")
            if word not in title_words
            and get_word_stats(word).lowercase_count < _MAX_WORD_FREQUENCY
        ]
        neighbors = [line.partition(" ")[2] for line in sorted((facts or "").splitlines())]
        yield (
            entity,
            index_writer.encode_context(
                entity, words[:_MAX_CONTEXT_WORDS], neighbors[:_MAX_CONTEXT_NEIGHBORS]
            ),
        )


def _write_index_files(
    files: Sequence[Path], output_directory: Path, on_progress: Callable[[int], object]
) -> dict[str, Any]:
    with closing(sqlite3.connect(output_directory / FACTS_FILE)) as facts_database:
        facts_database.execute(CREATE_FACTS_TABLE_SQL)
    staging_path, dumps = output_directory / STAGING_FILE, [DumpReader(path) for path in files]
    with closing(sqlite3.connect(staging_path)) as database:
        database.executescript(_STAGING_SCHEMA_SQL)
        database.execute("ATTACH ? AS output", [str(output_directory / FACTS_FILE)])
        database.create_function("is_entity", 1, _is_entity, deterministic=True)
        database.create_function("normalize_name", 1, normalize_name, deterministic=True)
        database.create_function(
            "strip_qualifier", 1, index_writer.strip_title_qualifier, deterministic=True
        )
        for dump in dumps:
            _stage_dump(database, dump, on_progress)
        _log.info("sorting, and writing the index")
        database.executescript(_AGGREGATION_SQL)
        counts = {
            name: database.execute(f"SELECT count(*) FROM {table}").fetchone()[0]
            for name, table in (("resources", "entities"), ("resources_with_facts", "output.facts"))
        }
        if not counts["resources"]:
            raise ClaimgraphError("the dump files contain no English DBpedia resources")
        database.executemany("INSERT INTO names VALUES (?, ?, ?, 0)", _iter_title_names(database))
        database.commit()
        entities = (entity for (entity,) in database.execute("SELECT entity FROM entities"))
        index_writer.write_index(
            output_directory, entities, _iter_candidates(database), _iter_contexts(database)
        )
    staging_path.unlink()
    contents = counts | {"files": {str(dump.path.resolve()): dump.line_count for dump in dumps}}
    (output_directory / CONTENTS_FILE).write_text(json.dumps(contents), encoding="utf-8")
    return contents


def build_index(
    files: Sequence[Path],
    data_directory: Path,
    on_progress: Callable[[int], object] = lambda _: None,
) -> dict[str, Any]:
    """Build an index from `files` in `data_directory`, replacing the existing one only on success.

    `on_progress` is called with the number of lines read since its previous call.
    """
    data_directory.mkdir(parents=True, exist_ok=True, mode=0o700)
    try:
        with replace_index(data_directory) as directory:
            contents = _write_index_files(files, directory, on_progress)
    except sqlite3.OperationalError as error:
        raise ClaimgraphError(f"cannot build the index in {data_directory}: {error}") from error
    return contents
