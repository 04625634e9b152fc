import json
import time
from urllib.parse import unquote_plus
from urllib.request import Request, urlopen

import pytest
from django.conf import settings
from django.db import connection
from django.test.utils import CaptureQueriesContext
from hypothesis import given
from hypothesis import strategies as st
from pyoxigraph import Store

from pipeline.kb import iris, sparql_client
from pipeline.kb.facts import load_facts
from pipeline.kb.index_builder import build_index
from pipeline.kb.paths import SPARQL_CACHE_FILE
from pipeline.kb.sparql_cache import format_sparql_literal, open_sparql_cache
from pipeline.kb.sparql_client import SparqlClient
from pipeline.store import kb_enrichment
from pipeline.store.database import open_store
from pipeline.store.erasure import forget_posts
from pipeline.store.kb_enrichment import enrich_from_dbpedia, prune_sparql_cache, relink_store
from pipeline.utils.errors import ClaimgraphError

POSTS = [
    {"id": str(i), "author": f"user{i}", "text": text}
    for i, text in enumerate(
        [
            "Maria Varnesco founded Zentra Laboratories.",
            "Maria Varnesco was born in Canada.",
            "Maria Varnesco was born in Brennick Falls.",
            "Maria Varnesco sued Kelvo.",
            "Peter Quillane attacked Zentra Labs.",
        ]
    )
]
EXPECTED_NOVELTY = {
    "Maria_Varnesco found Zentra_Labs": "known",
    "Maria_Varnesco be born in Canada": "known",
    "Maria_Varnesco be born in Brennick_Falls": "conflict",
    "Maria_Varnesco sue kelvo": "unchecked",
    "Peter_Quillane attack Zentra_Labs": "new",
}
EMPTY_RESULT = json.dumps({"head": {"vars": []}, "results": {"bindings": []}}).encode()


@pytest.fixture
def sparql_proxy(start_http_server, oxigraph_url):
    """A proxy to the Oxigraph server that records queries and returns any response from `fault`."""

    class SparqlProxy:
        def __init__(self):
            self.queries, self.fault = [], lambda query: None
            self.url = f"{start_http_server(self.forward_request)}/query"

        def forward_request(self, request):
            self.queries.append(query := unquote_plus(request.path))
            if injected_response := self.fault(query):
                return injected_response
            headers = {"Accept": "application/sparql-results+json"}
            upstream_url = oxigraph_url.removesuffix("/query") + request.path
            with urlopen(Request(upstream_url, headers=headers)) as upstream_response:
                return 200, {}, upstream_response.read()

    return SparqlProxy()


@pytest.fixture
def logged_warnings(monkeypatch):
    monkeypatch.setattr(kb_enrichment._log, "warning", (messages := []).append)
    return messages


@pytest.mark.parametrize("server_fixture", ["oxigraph_url", "virtuoso_url"])
def test_enrichment_fetches_names_and_facts_from_endpoint(
    ingest_posts, get_novelty_by_claim, server_fixture, request, logged_warnings
):
    ingest_posts(POSTS, nre="off")
    enrich_from_dbpedia(request.getfixturevalue(server_fixture))
    assert not logged_warnings
    assert get_novelty_by_claim() == EXPECTED_NOVELTY


@pytest.mark.parametrize("server_fixture", ["oxigraph_url", "virtuoso_url"])
def test_resolve_labels_escapes_special_characters(tmp_path, server_fixture, request):
    labels = [
        'Émile "Ace" Dorvane',
        'x"@en) } #',
        "back\\slash \\u0022",
        "{braces} <a>",
        "東京 タワー",
    ]
    with open_sparql_cache(tmp_path, create=True) as cache:
        cache.resolve_labels(SparqlClient(request.getfixturevalue(server_fixture)), labels)
        candidates = [cache.get_candidate(label) for label in labels]
    assert [match and (match.entity, match.entity_type) for match in candidates] == [
        ('Émile_"Ace"_Dorvane', "person"),
        *[None] * 4,
    ]


@given(
    st.text(st.characters(categories=["L", "N", "P", "S"]) | st.sampled_from('"\\ <>#'), min_size=1)
)
def test_sparql_literal_and_iri_escaping_round_trips(text):
    terms = f"{format_sparql_literal(text)} <{iris.build_resource_iri(text)}>"
    (row,) = Store().query(f"SELECT ?a ?b WHERE {{ VALUES (?a ?b) {{ ({terms}) }} }}")
    assert row["a"].value == text.replace("\\", " ")
    assert iris.parse_resource_name(row["b"].value) == text.replace(" ", "_")


def test_relink_with_dump_matches_endpoint_novelty(ingest_posts, get_novelty_by_claim, sample_dump):
    ingest_posts(POSTS, nre="off")
    build_index([sample_dump], settings.DATA_HOME)
    relink_store()
    assert get_novelty_by_claim() == EXPECTED_NOVELTY


def test_enrichment_batches_and_caches_queries(ingest_posts, sparql_proxy):
    ingest_posts(POSTS, nre="off")
    assert not (settings.DATA_HOME / SPARQL_CACHE_FILE).exists()
    enrich_from_dbpedia(sparql_proxy.url)
    assert sum("#label" in query for query in sparql_proxy.queries) == 1
    query_count = len(sparql_proxy.queries)
    relink_store(sparql_proxy.url)
    with CaptureQueriesContext(connection) as queries:
        enrich_from_dbpedia(sparql_proxy.url)
    assert len(sparql_proxy.queries) == query_count
    assert len(queries) < 5


def test_enrichment_result_is_independent_of_ingest_order(
    ingest_posts, get_novelty_by_claim, sparql_proxy, tmp_path
):
    for ordered_posts in (POSTS, POSTS[::-1]):
        open_store(tmp_path / ordered_posts[0]["id"], create=True)
        for post in ordered_posts:
            ingest_posts([post], f"{post['id']}.jsonl", nre="off")
            enrich_from_dbpedia(sparql_proxy.url)
        assert get_novelty_by_claim() == EXPECTED_NOVELTY
    # A run without an endpoint uses the cached results.
    ingest_posts(["Peter Quillane is married to Maria Varnesco."], nre="off")
    assert get_novelty_by_claim() == EXPECTED_NOVELTY | {
        "Peter_Quillane be married to Maria_Varnesco": "known"
    }


@pytest.mark.parametrize("failing_substring", ["#label", "North_Tarvia"])
@pytest.mark.parametrize(
    "response",
    [
        (503, {"Retry-After": "0"}, b""),
        (404, {}, b""),
        (200, {}, b"<html>down for maintenance"),
        (200, {}, EMPTY_RESULT[:-5]),
        (200, {"Content-Length": 999}, EMPTY_RESULT[:20]),
        (200, {"X-SQL-State": "S1TAT"}, EMPTY_RESULT),
        (200, {"X-SPARQL-MaxRows": "10000"}, EMPTY_RESULT),
        (206, {}, EMPTY_RESULT),
    ],
)
def test_enrichment_failed_or_truncated_response_leaves_claims_unchecked(
    ingest_posts, get_novelty_by_claim, sparql_proxy, logged_warnings, response, failing_substring
):
    ingest_posts(POSTS[1:3], nre="off")
    sparql_proxy.fault = lambda query: failing_substring in query and response
    enrich_from_dbpedia(sparql_proxy.url)
    assert set(get_novelty_by_claim().values()) == {"unchecked"}
    assert len(logged_warnings) == 1
    assert not load_facts(["North_Tarvia"], settings.DATA_HOME)
    sparql_proxy.fault = lambda query: None
    enrich_from_dbpedia(sparql_proxy.url)
    assert sorted(get_novelty_by_claim().values()) == ["conflict", "known"]


def test_enrichment_different_graph_at_same_url_is_queried_again(
    ingest_posts, get_novelty_by_claim, sparql_proxy
):
    ingest_posts(POSTS, nre="off")
    sparql_proxy.fault = lambda query: "default-graph-uri=slip" in query and (200, {}, EMPTY_RESULT)
    enrich_from_dbpedia(f"{sparql_proxy.url}?default-graph-uri=slip")
    assert set(get_novelty_by_claim().values()) == {"unchecked"}
    enrich_from_dbpedia(sparql_proxy.url)
    assert get_novelty_by_claim() == EXPECTED_NOVELTY


def test_enrichment_retries_transient_error(
    ingest_posts, get_novelty_by_claim, sparql_proxy, logged_warnings
):
    ingest_posts(POSTS, nre="off")
    sparql_proxy.fault = lambda query: len(sparql_proxy.queries) % 2 and (429, {}, b"")
    enrich_from_dbpedia(sparql_proxy.url)
    assert not logged_warnings
    assert get_novelty_by_claim() == EXPECTED_NOVELTY


def test_sparql_client_waits_between_requests(sparql_proxy, tmp_path, monkeypatch):
    monkeypatch.setattr(sparql_client, "REQUEST_INTERVAL", 1000)
    monkeypatch.setattr(time, "sleep", (delays := []).append)
    with open_sparql_cache(tmp_path) as cache:
        cache.fetch_facts(SparqlClient(sparql_proxy.url), [f"Thing_{i}" for i in range(45)])
    assert [delay > 900 for delay in delays] == [False, True, True]


def test_sparql_client_sends_password_without_logging_it(
    ingest_posts, start_http_server, logged_warnings
):
    ingest_posts(POSTS[:1], nre="off")
    authorization_headers = []
    url = start_http_server(
        lambda request: (
            authorization_headers.append(request.headers["Authorization"]) or (401, {}, b"")
        )
    )
    enrich_from_dbpedia(url.replace("//", "//ida:secret@"))
    assert authorization_headers == ["Basic aWRhOnNlY3JldA=="]
    assert "HTTP 401" in logged_warnings[0]
    assert "secret" not in logged_warnings[0]


@pytest.mark.parametrize(
    "url", ["dbpedia", "file:///tmp/sparql", "http://", "http://[", "http://a:b"]
)
def test_validate_endpoint_url_invalid_url_raises_error(url):
    with pytest.raises(ClaimgraphError, match="requires a URL"):
        sparql_client.validate_endpoint_url(url)


def test_forget_deletes_names_from_sparql_cache(ingest_posts, get_novelty_by_claim, oxigraph_url):
    ingest_posts(POSTS, nre="off")
    enrich_from_dbpedia(oxigraph_url)
    forget_posts(authors=["user3", "user4"])
    prune_sparql_cache()
    cache_bytes = (settings.DATA_HOME / SPARQL_CACHE_FILE).read_bytes()
    assert b"Kelvo" not in cache_bytes
    assert b"Quillane" not in cache_bytes
    enrich_from_dbpedia(None)
    assert get_novelty_by_claim() == {
        claim: novelty
        for claim, novelty in EXPECTED_NOVELTY.items()
        if "Quillane" not in claim and "kelvo" not in claim
    }


def test_relink_fresh_with_unreachable_endpoint_keeps_answers(
    ingest_posts, oxigraph_url, get_novelty_by_claim, find_free_port
):
    ingest_posts(POSTS, nre="off")
    enrich_from_dbpedia(oxigraph_url)
    with pytest.raises(ClaimgraphError, match="--fresh has dropped nothing"):
        relink_store(f"http://127.0.0.1:{find_free_port()}/query", clear_cache=True)
    assert get_novelty_by_claim() == EXPECTED_NOVELTY
    relink_store(oxigraph_url, clear_cache=True)
    assert get_novelty_by_claim() == EXPECTED_NOVELTY
