"""SQLite cache of SPARQL results for names and resources, so that no query is repeated.

Only complete results are cached. A missing row means no result yet; an empty row means no match.
"""

import json
import sqlite3
from collections.abc import Collection, Iterable, Iterator
from contextlib import closing, contextmanager
from pathlib import Path

from pipeline.kb import iris
from pipeline.kb.facts import CREATE_FACTS_TABLE_SQL
from pipeline.kb.index_writer import MAX_KEY_LENGTH, NON_ENTITY_TITLE
from pipeline.kb.name_index import RESOURCE_TYPES, Candidate, NameEvidence, load_class_types
from pipeline.kb.paths import SPARQL_CACHE_FILE
from pipeline.kb.sparql_client import ResultRow, SparqlClient
from pipeline.text.hashtags import segment_hashtag
from pipeline.text.normalization import normalize_name

REDIRECT_PROPERTY = "dbo:wikiPageRedirects"
_SCHEMA_SQL = f"""
    PRAGMA secure_delete = ON;
    {CREATE_FACTS_TABLE_SQL};
    CREATE TABLE IF NOT EXISTS names (spelling TEXT PRIMARY KEY, entity, kind) WITHOUT ROWID;
    CREATE TABLE IF NOT EXISTS endpoint (name TEXT);
"""
_TYPES_AND_FACTS_FILTER = (
    f"FILTER(isIRI(?o) && ?p != <{iris.WIKI_LINK}>) FILTER("
    f'(?p = <{iris.RDF_TYPE}> && STRSTARTS(STR(?o), "{iris.ONTOLOGY_PREFIX}")) ||'
    f' (STRSTARTS(STR(?p), "{iris.ONTOLOGY_PREFIX}") &&'
    f' STRSTARTS(STR(?o), "{iris.RESOURCE_PREFIX}")))'
)
MAX_REDIRECTS = 3


def generate_title_variants(label: str) -> list[str]:
    """Return the possible Wikipedia titles for `label`, such as `Zentra Labs` for `zentraLabs`."""
    if (
        not 2 <= len(normalize_name(label)) <= len(label) <= 2 * MAX_KEY_LENGTH
        or not label.isprintable()
    ):
        return []
    segmented_label = label if " " in label else segment_hashtag(f"#{label}")
    variants = [
        label,
        segmented_label,
        *(
            [segmented_label.title()]
            if segmented_label.islower() or segmented_label.isupper()
            else []
        ),
    ]
    return [*dict.fromkeys(variant[0].upper() + variant[1:] for variant in variants)]


def format_sparql_literal(text: str) -> str:
    """Return `text` as an English SPARQL literal, using JSON escapes, which are valid in SPARQL.

    Backslashes become spaces: some servers expand \\u0022 before parsing, even after a backslash,
    and no title contains one.
    """
    return json.dumps(text.replace("\\", " "), ensure_ascii=False) + "@en"


def _get_objects(rows: list[ResultRow], predicate: str) -> list[str]:
    return sorted(row["o"] for row in rows if row.get("p") == predicate)


class SparqlCache:
    """Cached name resolutions and facts from a SPARQL endpoint."""

    def __init__(self, database: sqlite3.Connection) -> None:
        self._database = database

    def get_candidate(self, label: str) -> Candidate | None:
        for title in generate_title_variants(label):
            query = "SELECT entity, kind FROM names WHERE spelling = ? AND entity IS NOT NULL"
            for entity, entity_type in self._database.execute(query, [title]):
                return Candidate(entity, NameEvidence.TITLE, 0, 0.0, entity_type)
        return None

    def switch_endpoint(self, endpoint: SparqlClient) -> None:
        """Record `endpoint` as current. If it changed, delete the cached negative results."""
        if self._database.execute("SELECT * FROM endpoint").fetchall() != [(endpoint.cache_key,)]:
            with self._database as database:
                database.execute("DELETE FROM names WHERE entity IS NULL")
                database.execute("DELETE FROM facts WHERE lines = ''")
                database.execute("DELETE FROM endpoint")
                database.execute("INSERT INTO endpoint VALUES (?)", [endpoint.cache_key])

    def fetch_facts(
        self, endpoint: SparqlClient, entities: Collection[str]
    ) -> dict[str, list[ResultRow]]:
        """Fetch and cache the facts of `entities`.

        Return the complete result rows, including types.
        """
        requested_entities, rows_by_entity = sorted(entities), {}
        patterns = [f"<{iris.build_resource_iri(entity)}> ?p ?o" for entity in requested_entities]
        for results in endpoint.query_patterns(patterns, _TYPES_AND_FACTS_FILTER):
            with self._database as database:
                for index, rows in results.items():
                    rows_by_entity[requested_entities[index]] = rows
                    row = requested_entities[index], "\n".join(sorted(_iter_fact_lines(rows)))
                    database.execute("INSERT OR REPLACE INTO facts VALUES (?, ?)", row)
        return rows_by_entity

    def resolve_labels(self, endpoint: SparqlClient, labels: Iterable[str]) -> None:
        """Query `endpoint` for the uncached title variants of `labels`, and cache the results."""
        query = "SELECT 1 FROM names WHERE spelling = ?"
        titles = {variant for label in labels for variant in generate_title_variants(label)}
        uncached_titles = sorted(
            title for title in titles if not self._database.execute(query, [title]).fetchall()
        )
        for results in endpoint.query_patterns(
            [f"?o <{iris.RDFS_LABEL}> {format_sparql_literal(name)}" for name in uncached_titles]
        ):
            pages = {
                uncached_titles[index]: _get_article_names(rows) for index, rows in results.items()
            }
            self._cache_names(endpoint, pages)

    def _cache_names(self, endpoint: SparqlClient, pages: dict[str, list[str]]) -> None:
        """Follow the redirects of `pages` and cache each name's entity.

        A name is not cached if the result for its page was truncated.
        """
        resolved_rows: list[tuple[str, str | None, str | None]] = []
        for _ in range(MAX_REDIRECTS + 1):
            resolved_rows += [
                (name, None, None) for name, matches in pages.items() if len(matches) != 1
            ]
            unambiguous_pages = {
                name: matches[0] for name, matches in pages.items() if len(matches) == 1
            }
            rows_by_page, pages = self.fetch_facts(endpoint, set(unambiguous_pages.values())), {}
            for name, page in unambiguous_pages.items():
                if (rows := rows_by_page.get(page)) is None:
                    continue
                if _get_objects(rows, iris.REDIRECTS):
                    pages[name] = _get_article_names(
                        [row for row in rows if row.get("p") == iris.REDIRECTS]
                    )
                elif _get_objects(rows, iris.DISAMBIGUATES):
                    resolved_rows.append((name, None, None))
                else:
                    resolved_rows.append((name, page, _get_entity_type(rows)))
        resolved_rows += [(name, None, None) for name in pages]
        with self._database as database:
            database.executemany("INSERT OR REPLACE INTO names VALUES (?, ?, ?)", resolved_rows)

    def prune_entries(self, labels: Iterable[str], entities: Iterable[str]) -> None:
        """Delete the names not derived from `labels` and the facts not reachable from `entities`.

        Novelty classification needs the facts of transitively referenced resources.
        """
        retained_titles = {title for label in labels for title in generate_title_variants(label)}
        with self._database as database:
            names = dict(database.execute("SELECT spelling, entity FROM names"))
            obsolete_rows = ([name] for name in names.keys() - retained_titles)
            database.executemany("DELETE FROM names WHERE spelling = ?", obsolete_rows)
            facts = dict(database.execute("SELECT subject, lines FROM facts"))
            reachable_entities = [*entities]
            for entity in reachable_entities:
                reachable_entities += [
                    line.partition(" ")[2] for line in facts.pop(entity, "").splitlines()
                ]
            database.executemany(
                "DELETE FROM facts WHERE subject = ?", ([subject] for subject in facts)
            )


def _get_article_names(rows: list[ResultRow]) -> list[str]:
    resource_names = filter(None, (iris.parse_resource_name(row["o"]) for row in rows))
    return sorted({page for page in resource_names if not NON_ENTITY_TITLE.match(page)})


def _get_entity_type(rows: list[ResultRow]) -> str:
    classes = (iri.removeprefix(iris.ONTOLOGY_PREFIX) for iri in _get_objects(rows, iris.RDF_TYPE))
    return min(
        filter(None, map(load_class_types().get, classes)),
        key=RESOURCE_TYPES.index,
        default="unknown",
    )


def _iter_fact_lines(rows: list[ResultRow]) -> Iterator[str]:
    for row in rows:
        predicate = row.get("p", "")
        relation = (
            REDIRECT_PROPERTY
            if predicate == iris.REDIRECTS
            else iris.parse_fact_property(predicate)
        )
        if (
            relation
            and (object_entity := iris.parse_resource_name(row["o"]))
            and "__" not in object_entity
        ):
            yield f"{relation} {object_entity}"


@contextmanager
def open_sparql_cache(data_directory: Path, *, create: bool = False) -> Iterator[SparqlCache]:
    path = data_directory / SPARQL_CACHE_FILE
    if create and not path.exists():
        path.touch(0o600)  # It contains names from posts.
    database_path = path if path.exists() else ":memory:"
    with closing(sqlite3.connect(database_path, timeout=600)) as database:
        database.executescript(_SCHEMA_SQL)
        yield SparqlCache(database)
