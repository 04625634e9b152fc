"""Enriches the stored graph from DBpedia: links from a SPARQL endpoint, and each claim's novelty.

The result depends only on the posts, the index and the SPARQL cache, not on the order of runs.
"""

import logging
from collections.abc import Callable
from itertools import batched

from django.conf import settings
from django.db.models import Max, QuerySet
from msgspec import Struct, convert, to_builtins

from pipeline.kb import iris
from pipeline.kb.novelty import NoveltyClassifier
from pipeline.kb.paths import SPARQL_CACHE_FILE, find_fact_files
from pipeline.kb.sparql_cache import SparqlCache, format_sparql_literal, open_sparql_cache
from pipeline.kb.sparql_client import EndpointUnavailableError, SparqlClient
from pipeline.models import Alias, Claim, Mention, Node, Text
from pipeline.store import bulk
from pipeline.store.database import acquire_lock, get_setting, set_setting, write_transaction
from pipeline.store.relinking import relink_texts
from pipeline.utils.batching import QUERY_BATCH_SIZE
from pipeline.utils.errors import ClaimgraphError

_log = logging.getLogger(__name__)
_ENRICHMENT_KEY = "dbpedia"


class _EnrichmentCheckpoint(Struct):
    """The last mention id that was enriched.

    Ids increase monotonically, and a row that is derived again gets a new id.
    """

    knowledge: list[list[int]] = []
    mention: int = 0
    # The key of the endpoint that answered every query up to that id.
    endpoint: str | None = None


def _compute_kb_fingerprint() -> list[list[int]]:
    """Return the sizes and modification times of the index's fact file and the SPARQL cache."""
    stats = (path.stat() for path in find_fact_files(settings.DATA_HOME))
    return [[stat.st_size, stat.st_mtime_ns] for stat in stats]


def _get_last_mention_id() -> int:
    return Mention.objects.aggregate(max_id=Max("id"))["max_id"] or 0


class _Enricher:
    def __init__(self, sparql_cache: SparqlCache, endpoint: SparqlClient | None) -> None:
        self._sparql_cache, self.endpoint = sparql_cache, endpoint

    def _query_endpoint(self, send_queries: Callable[[SparqlClient], object]) -> None:
        try:
            if self.endpoint:
                send_queries(self.endpoint)
        except EndpointUnavailableError as error:
            assert self.endpoint
            _log.warning(
                f"cannot use {self.endpoint.display_url}: {error}. What it did not answer stays"
                " unchecked, and the next run with --sparql asks again."
            )
            self.endpoint = None

    def link_names(self, last_mention_id: int) -> None:
        unlinked_aliases = Alias.objects.filter(node__entity=None)
        recent_aliases = unlinked_aliases.filter(
            pk__in=Mention.objects.filter(pk__gt=last_mention_id).values("alias")
        )
        recent_aliases = recent_aliases if last_mention_id else unlinked_aliases
        if self.endpoint:
            # Names that are in no claim are not sent to the endpoint.
            queried_aliases = recent_aliases.filter(node__weight__gt=0).exclude(type="concept")
            if last_mention_id:  # A new claim makes a node's older surface forms eligible.
                queried_aliases = unlinked_aliases.filter(
                    node__in=queried_aliases.values("node")
                ).exclude(type="concept")
            labels = set(queried_aliases.values_list("surface_form", flat=True))
            self._query_endpoint(
                lambda endpoint: self._sparql_cache.resolve_labels(endpoint, labels)
            )
        name_label_pairs = recent_aliases.values_list("name", "surface_form").distinct()
        names = {
            name
            for name, label in name_label_pairs.iterator()
            if self._sparql_cache.get_candidate(label)
        }
        text_ids: set[int] = set()
        for batch in batched(names, QUERY_BATCH_SIZE, strict=False):
            mentions = Mention.objects.filter(
                node__in=unlinked_aliases.filter(name__in=batch).values("node")
            )
            text_ids.update(mentions.values_list("post__text", flat=True))
        if text_ids:
            relink_texts(text_ids, self._sparql_cache)

    def classify_claims(self, *, only_new: bool) -> None:
        claims = Claim.objects.filter(subject__entity__isnull=False, object__entity__isnull=False)
        if only_new:
            claims = Claim.objects.filter(is_novelty_stale=True)
        for batch in batched(
            list(claims.values_list("id", flat=True)), QUERY_BATCH_SIZE, strict=False
        ):
            self._classify_batch(Claim.objects.filter(pk__among=batch))

    def _classify_batch(self, claims: QuerySet[Claim]) -> None:
        triple_columns = ("subject__entity", "predicate", "object__entity")
        rows = list(claims.values_list("id", *triple_columns, "novelty", "dbpedia_property"))
        queried_entities: set[str] = set()
        # A result can require more resources, such as a redirect's target or a town's region.
        while True:
            classifier = NoveltyClassifier(
                settings.DATA_HOME, (row[column_index] for row in rows for column_index in (1, 3))
            )
            results = [classifier(*row[1:4]) for row in rows]
            missing_entities = classifier.missing_entities - queried_entities
            if not (self.endpoint and missing_entities):
                break
            queried_entities |= missing_entities
            self._query_endpoint(
                lambda endpoint: self._sparql_cache.fetch_facts(endpoint, missing_entities)  # noqa: B023
            )
        changed_rows = [
            (*result, row[0])
            for row, result in zip(rows, results, strict=True)
            if result != row[4:]
        ]
        with write_transaction():
            bulk.update_rows(Claim, ("novelty", "dbpedia_property"), changed_rows)
            claims.filter(is_novelty_stale=True).update(is_novelty_stale=False)


def enrich_from_dbpedia(sparql_url: str | None) -> None:
    """Link new names and classify the novelty of new claims, querying `sparql_url` if given."""
    endpoint, data_directory = SparqlClient(sparql_url) if sparql_url else None, settings.DATA_HOME
    with (
        acquire_lock(_ENRICHMENT_KEY),
        open_sparql_cache(data_directory, create=bool(endpoint)) as sparql_cache,
    ):
        if endpoint:
            sparql_cache.switch_endpoint(endpoint)
        checkpoint = convert(get_setting(_ENRICHMENT_KEY) or {}, _EnrichmentCheckpoint)
        if checkpoint.knowledge != _compute_kb_fingerprint() or (
            endpoint and endpoint.cache_key != checkpoint.endpoint
        ):
            checkpoint = _EnrichmentCheckpoint()
        elif checkpoint.mention == _get_last_mention_id() and not (
            Claim.objects.filter(is_novelty_stale=True).exists()
        ):
            return
        enricher, last_mention_id = _Enricher(sparql_cache, endpoint), _get_last_mention_id()
        if (data_directory / SPARQL_CACHE_FILE).exists():
            enricher.link_names(checkpoint.mention)
        enricher.classify_claims(only_new=checkpoint.mention > 0)
        if endpoint and endpoint.truncated_pattern_count:
            _log.warning(
                f"{endpoint.display_url} cut {endpoint.truncated_pattern_count:,} answers short;"
                " those stay unchecked"
            )
        endpoint_key = (
            endpoint.cache_key
            if endpoint and enricher.endpoint and not endpoint.truncated_pattern_count
            else None
        )
        with write_transaction():
            checkpoint = _EnrichmentCheckpoint(
                _compute_kb_fingerprint(), last_mention_id, endpoint_key
            )
            set_setting(_ENRICHMENT_KEY, to_builtins(checkpoint))


def _require_reachable_endpoint(endpoint: SparqlClient) -> None:
    try:
        list(
            endpoint.query_patterns([f"?o <{iris.RDFS_LABEL}> {format_sparql_literal('DBpedia')}"])
        )
    except EndpointUnavailableError as error:
        raise ClaimgraphError(
            f"cannot use {endpoint.display_url}: {error}; --fresh has dropped nothing"
        ) from error


def relink_store(
    sparql_url: str | None = None,
    *,
    clear_cache: bool = False,
    on_progress: Callable[[int, int], object] = lambda *_: None,
) -> int:
    """Link every stored text again, and return the number of texts that changed.

    `clear_cache` first deletes the SPARQL cache.
    """
    if clear_cache and sparql_url:
        _require_reachable_endpoint(SparqlClient(sparql_url))
    text_ids = list(Text.objects.order_by("id").values_list("id", flat=True))
    with acquire_lock(_ENRICHMENT_KEY):
        if clear_cache:
            (settings.DATA_HOME / SPARQL_CACHE_FILE).unlink(missing_ok=True)
        with write_transaction():
            set_setting(_ENRICHMENT_KEY, {})
        with open_sparql_cache(settings.DATA_HOME) as sparql_cache:
            changed_count = relink_texts(
                text_ids, sparql_cache, lambda batch_size: on_progress(batch_size, len(text_ids))
            )
    enrich_from_dbpedia(sparql_url)
    return changed_count


def prune_sparql_cache() -> None:
    """Delete the cached SPARQL results for names and resources that no stored post mentions."""
    if (settings.DATA_HOME / SPARQL_CACHE_FILE).exists():
        with acquire_lock(_ENRICHMENT_KEY), open_sparql_cache(settings.DATA_HOME) as sparql_cache:
            labels = Alias.objects.values_list("surface_form", flat=True)
            entities = Node.objects.values_list("entity", flat=True)
            sparql_cache.prune_entries(labels.iterator(), filter(None, entities.iterator()))
