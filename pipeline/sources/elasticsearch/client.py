"""Requests to a search server, with retries and checks for partial responses."""

import json
import time
import warnings
from typing import Any, cast

from elastic_transport import ApiResponseMeta, TlsError, TransportError
from elasticsearch import ApiError, Elasticsearch, ElasticsearchWarning

from pipeline.sources.elasticsearch.connection import SearchNode, parse_index_url, resolve_cloud_url
from pipeline.sources.elasticsearch.credentials import CREDENTIAL_VARIABLES, load_credentials
from pipeline.utils.errors import ClaimgraphError
from pipeline.utils.terminal import strip_unprintable

# In total, long enough for a server to restart.
RETRY_DELAYS = (0.5, 1.0, 2.0, 4.0, 8.0, 15.0, 30.0)
# If the server has never responded, a mistyped URL is more likely than overload.
_INITIAL_RETRY_COUNT = 3
TIMEOUT_SECONDS = 60.0
_RETRYABLE_STATUSES = (408, 429, 500, 502, 503, 504)

JsonObject = dict[str, Any]


class RequestRejectedError(ClaimgraphError):
    """A request that the server does not support, or does not permit for this account."""


class SearchClient:
    def __init__(self, url: str) -> None:
        self.name = resolve_cloud_url(url)
        node_config, self.index = parse_index_url(self.name)
        self._credentials = load_credentials()
        self._has_responded = False
        # `send_request` retries instead of the client, which accepts partial responses.
        self._elasticsearch = Elasticsearch(
            [node_config],
            node_class=SearchNode,
            headers={"content-type": "application/json", "accept-encoding": "gzip"},
            request_timeout=TIMEOUT_SECONDS,
            max_retries=0,
            retry_on_status=(),
        )
        self._node = cast(SearchNode, self._elasticsearch.transport.node_pool.get())

    def send_request(
        self, method: str, path: str, body: Any = None, *, retry: bool = True
    ) -> JsonObject:
        delays = (
            RETRY_DELAYS[: None if self._has_responded else _INITIAL_RETRY_COUNT] if retry else ()
        )
        for delay in (*delays, None):
            result = self._try_request(method, path, body)
            if isinstance(result, dict):
                self._has_responded = True
                return result
            error_message, retry_after = result
            if delay is not None:
                time.sleep(min(max(delay, retry_after), RETRY_DELAYS[-1]))
        raise ClaimgraphError(error_message)

    def _perform_request(self, method: str, path: str, body: Any) -> tuple[ApiResponseMeta, Any]:
        """Return the metadata and body of the response, whatever its status."""
        encoded_body = None if body is None else json.dumps(body).encode()
        headers = self._credentials.build_headers(method, self._node.base_url + path, encoded_body)
        try:
            # Elasticsearch 7 without authentication warns about that in every response.
            with warnings.catch_warnings(action="ignore", category=ElasticsearchWarning):
                response = self._elasticsearch.perform_request(
                    method, path, headers=headers, body=encoded_body
                )
        except ApiError as error:  # Also raised for a successful response from OpenSearch.
            return error.meta, error.body
        return response.meta, response.body

    def _try_request(self, method: str, path: str, body: Any) -> JsonObject | tuple[str, float]:
        """Return the response, or a transient error's message and its Retry-After seconds."""
        try:
            meta, response = self._perform_request(method, path, body)
        except TransportError as error:
            proxy_address = self._node.proxy_address
            route = f" through the proxy {proxy_address}" if proxy_address else ""
            cause = self._sanitize_message(_describe_root_cause(error))
            error_message = f"cannot reach {self.name}{route}: {cause}"
            if isinstance(error, TlsError) and not self._has_responded:
                hint = "; set CLAIMGRAPH_ES_CA to its CA certificate"
                raise ClaimgraphError(
                    error_message + hint * ("certificate" in cause.lower())
                ) from None
            return error_message, 0
        if meta.status == 200 and isinstance(response, dict):
            partial_reason = _find_partial_reason(response)
            return (
                (f"{self.name} {partial_reason} and returned a partial response; run again", 0)
                if partial_reason
                else response
            )
        if meta.status == 401:
            raise ClaimgraphError(
                f"{self.name} returned HTTP 401: access denied; check {CREDENTIAL_VARIABLES}"
            )
        reason = (
            "a redirect, which is not followed; pass the server's own URL"
            if 300 <= meta.status < 400
            else self._sanitize_message(_get_error_reason(response))
        )
        error_message = f"{self.name} returned HTTP {meta.status}: {reason}"
        if meta.status not in _RETRYABLE_STATUSES:
            raise RequestRejectedError(error_message)
        retry_after = meta.headers.get("retry-after") or ""
        return error_message, int(retry_after) if retry_after.isdecimal() else 0

    def _sanitize_message(self, message: str) -> str:
        """Return a server's `message` as one short, printable line without secrets."""
        return strip_unprintable(" ".join(self._credentials.redact_secrets(message).split()))[:300]


def _find_partial_reason(response: JsonObject) -> str | None:
    """Return why a 200 `response` is partial, or None.

    An unassigned shard is missing without being counted as failed.
    """
    shards, clusters = response.get("_shards", {}), response.get("_clusters", {})
    if response.get("timed_out"):
        return "timed out"
    if shards.get("failed") or shards.get("successful", 0) < shards.get("total", 0):
        return "has an unavailable shard"
    is_incomplete = any(clusters.get(state) for state in ("skipped", "partial", "failed"))
    return "has an unavailable cluster" if is_incomplete else None


def _describe_root_cause(error: BaseException) -> str:
    """Return the message of the innermost cause of `error`, such as "Connection refused"."""
    while inner := next(iter(getattr(error, "errors", ())), None) or error.__cause__:
        error = inner
    return getattr(error, "strerror", None) or str(error) or type(error).__name__


def _get_error_reason(response: Any) -> str:
    error = (
        response.get("error", response)
        if isinstance(response, dict)
        else "not a search server's response"
    )
    if isinstance(error, dict):
        cause = next(iter(error.get("root_cause") or ()), error)
        if cause.get("type") == "index_closed_exception":
            return f"the index {cause.get('index')} is closed"
        error = cause.get("reason") or json.dumps(error)
    return str(error)
