"""SPARQL client that batches queries and detects truncated results."""

import json
import time
from collections import defaultdict
from collections.abc import Iterator, Sequence
from http.client import HTTPException
from urllib.error import HTTPError
from urllib.parse import unquote, urlsplit

from SPARQLWrapper import JSON, SPARQLWrapper
from SPARQLWrapper.SPARQLExceptions import EndPointInternalError, SPARQLWrapperException, URITooLong

from pipeline.utils.errors import ClaimgraphError
from pipeline.utils.hashing import compute_id, to_public_id
from pipeline.utils.urls import is_http_url

BATCH_SIZE = 20
# In seconds.
REQUEST_INTERVAL, RETRY_DELAYS, REQUEST_TIMEOUT = 0.1, (1.0, 4.0), 60
_MAX_ROWS = 10_000
_MAX_RETRY_DELAY = 60
_MAX_CONSECUTIVE_TRUNCATIONS = 12

ResultRow = dict[str, str]


class EndpointUnavailableError(Exception):
    """The endpoint returns no usable results. The message states the cause."""


def validate_endpoint_url(url: str) -> str:
    if not is_http_url(url):
        raise ClaimgraphError("--sparql requires a URL such as https://dbpedia.org/sparql")
    return url


def _describe_error(error: Exception) -> str:
    """Describe `error` without SPARQLWrapper's message, which can contain the queried names."""
    http_error = error if isinstance(error, HTTPError) else error.__context__
    if isinstance(http_error, HTTPError):
        return f"HTTP {http_error.code}"
    if isinstance(error, ValueError | KeyError | TypeError | AttributeError):
        return "the response is not a complete SPARQL result"
    return str(getattr(error, "reason", error)) or type(error).__name__


class SparqlClient:
    """Rate-limited client for one SPARQL endpoint."""

    def __init__(self, url: str) -> None:
        parts = urlsplit(validate_endpoint_url(url))
        # Omit the credentials and the query parameters, which may contain an API key.
        self.display_url = f"{parts.scheme}://{parts.netloc.rpartition('@')[2]}{parts.path}"
        # A different graph or account at the same URL can return different results.
        self.cache_key = to_public_id(compute_id(self.display_url, parts.query, parts.username))
        self._client = SPARQLWrapper(self.display_url, returnFormat=JSON, agent="claimgraph")
        self._client.setTimeout(REQUEST_TIMEOUT)
        self._client.setOnlyConneg(True)
        for parameter in filter(None, parts.query.split("&")):
            name, _, value = parameter.partition("=")
            self._client.addParameter(unquote(name), unquote(value))
        if parts.username:
            self._client.setCredentials(unquote(parts.username), unquote(parts.password or ""))
        self._next_request_time, self._consecutive_truncations = 0.0, 0
        # Number of patterns whose result was truncated even when queried alone.
        self.truncated_pattern_count = 0

    def _send_query(self, query: str) -> list[ResultRow] | None:
        time.sleep(max(self._next_request_time - time.monotonic(), 0))
        self._next_request_time = time.monotonic() + REQUEST_INTERVAL
        self._client.setQuery(query)
        with self._client.query().response as response:
            # Virtuoso returns a success status for a result that reached its row or time limit.
            if (
                response.status == 206
                or response.headers["X-SQL-State"]
                or response.headers["X-SPARQL-MaxRows"]
            ):
                return None
            bindings = json.load(response)["results"]["bindings"]
        rows = [{name: cell["value"] for name, cell in row.items()} for row in bindings]
        return rows if len(rows) < _MAX_ROWS else None

    def _query_with_retries(self, query: str) -> list[ResultRow] | None:
        """Return the rows of `query`, or None if they are truncated. Retry transient errors."""
        for delay in (*RETRY_DELAYS, None):
            try:
                return self._send_query(query)
            except URITooLong:
                return None
            except (
                SPARQLWrapperException, OSError, HTTPException,
                ValueError, KeyError, TypeError, AttributeError,
            ) as error:  # fmt: skip
                is_permanent = isinstance(error, SPARQLWrapperException) and not isinstance(
                    error, EndPointInternalError
                )
                if isinstance(error, HTTPError):
                    is_permanent = error.code < 500 and error.code not in (408, 429)
                    retry_after = error.headers.get("Retry-After", "")
                    if delay is not None and retry_after.isdecimal():
                        delay = min(int(retry_after), _MAX_RETRY_DELAY)
                if is_permanent or delay is None:
                    raise EndpointUnavailableError(_describe_error(error)) from error
                time.sleep(delay)
        raise AssertionError

    def query_patterns(
        self, patterns: Sequence[str], condition: str = ""
    ) -> Iterator[dict[int, list[ResultRow]]]:
        """Query `patterns` in batches and yield the complete results, keyed by pattern index.

        Each pattern must already be escaped, and binds ?o and optionally ?p. An empty result means
        that nothing matches. `condition` is appended to the WHERE clause of each query.
        """
        indices = range(len(patterns))
        batches = [indices[i : i + BATCH_SIZE] for i in reversed(indices[::BATCH_SIZE])]
        while batches:
            batch = batches.pop()
            # Use UNION, because with VALUES Virtuoso 7.2 can fail to match language-tagged
            # literals.
            union = " UNION ".join(f"{{ {patterns[i]} BIND({i} AS ?index) }}" for i in batch)
            rows = self._query_with_retries(
                f"SELECT DISTINCT ?index ?p ?o WHERE {{ {union} {condition} }} LIMIT {_MAX_ROWS}"
            )
            self._consecutive_truncations = self._consecutive_truncations + 1 if rows is None else 0
            if rows is not None:
                yield _group_by_pattern(rows, batch)
            elif self._consecutive_truncations >= _MAX_CONSECUTIVE_TRUNCATIONS:
                raise EndpointUnavailableError("every result is truncated")
            elif len(batch) > 1:
                batches += batch[len(batch) // 2 :], batch[: len(batch) // 2]
            else:
                self.truncated_pattern_count += 1


def _group_by_pattern(rows: list[ResultRow], batch: range) -> dict[int, list[ResultRow]]:
    rows_by_index = defaultdict(list)
    for row in rows:
        rows_by_index[row.get("index") if "o" in row else None].append(row)
    if not rows_by_index.keys() <= set(map(str, batch)):
        raise EndpointUnavailableError("the result does not match the query")
    return {index: rows_by_index[str(index)] for index in batch}
