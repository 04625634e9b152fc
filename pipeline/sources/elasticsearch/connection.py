"""The connection to a search server: its URL or Cloud id, certificates and proxy."""

import logging
import os
import ssl
from typing import Any
from urllib.parse import quote, unquote, urlsplit

import truststore
import urllib3
from elastic_transport import HttpHeaders, NodeConfig, Urllib3HttpNode
from elastic_transport.client_utils import parse_cloud_id
from requests import utils as requests_utils

from pipeline.sources.elasticsearch import CLOUD_SCHEME
from pipeline.sources.elasticsearch.credentials import CREDENTIAL_VARIABLES
from pipeline.utils.errors import ClaimgraphError

# Its debug messages contain whole requests and responses, with posts and session tokens.
logging.getLogger("elastic_transport.node").setLevel(logging.INFO)


def resolve_cloud_url(url: str) -> str:
    """Return the HTTPS URL for `elastic-cloud://INDEX`, or any other `url` unchanged."""
    if not url.lower().startswith(CLOUD_SCHEME):
        return url
    try:
        address = parse_cloud_id(os.environ.get("CLAIMGRAPH_ES_CLOUD_ID", "")).es_address
    except ValueError:
        address = None
    if not address:
        raise ClaimgraphError(
            f"{CLOUD_SCHEME} needs a deployment's Cloud id (name:base64) in CLAIMGRAPH_ES_CLOUD_ID"
        )
    return f"https://{address[0]}:{address[1]}/{url[len(CLOUD_SCHEME) :]}"


def _create_ssl_context() -> ssl.SSLContext:
    """Return a context for CLAIMGRAPH_ES_CA, or else for the system's certificates.

    The transport adds certifi's public authorities to either.
    """
    if not (ca_path := os.environ.get("CLAIMGRAPH_ES_CA")):
        return truststore.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
    if not os.path.isfile(ca_path):
        raise ClaimgraphError(f"CLAIMGRAPH_ES_CA is not a file: {ca_path}")
    try:
        context = ssl.create_default_context(cafile=ca_path)
    except OSError as error:
        raise ClaimgraphError(f"CLAIMGRAPH_ES_CA is not a PEM certificate: {error}") from error
    # Elasticsearch 8's generated CA has no key usage extension. Other checks still apply.
    context.verify_flags &= ~ssl.VERIFY_X509_STRICT
    return context


def parse_index_url(url: str) -> tuple[NodeConfig, str]:
    """Return the node configuration and index expression of `url`.

    Errors omit `url`, which may contain a secret.
    """
    if "@" in url:
        raise ClaimgraphError(f"the URL must not contain credentials; set {CREDENTIAL_VARIABLES}")
    format_error = ClaimgraphError(
        f"an index URL must have the form http(s)://host:port/index or {CLOUD_SCHEME}index"
    )
    try:
        parts = urlsplit(url)
        port = parts.port or (443 if parts.scheme == "https" else 80)
    except ValueError:
        raise format_error from None
    prefix, _, index = parts.path.rstrip("/").removesuffix("/_search").rpartition("/")
    if not index or not parts.hostname or parts.query or parts.fragment:
        raise format_error
    ssl_context = _create_ssl_context() if parts.scheme == "https" else None
    node = NodeConfig(parts.scheme, parts.hostname, port, prefix, ssl_context=ssl_context)
    return node, quote(unquote(index), safe="*,:")


class SearchNode(Urllib3HttpNode):
    """A node that sends plain JSON, and tunnels through HTTPS_PROXY unless NO_PROXY matches.

    The transport's `requests` node supports proxies, but it follows redirects, lets ~/.netrc
    replace the credentials, and ignores the SSL context behind a proxy.
    """

    def __init__(self, config: NodeConfig) -> None:
        super().__init__(config)
        self.proxy_address: str | None = None
        # A proxy could read the credentials and posts of an unencrypted request.
        if config.scheme == "https" and (
            proxy_url := requests_utils.get_environ_proxies(self.base_url).get("https")
        ):
            self._open_proxy_pool(proxy_url if "://" in proxy_url else f"http://{proxy_url}")

    def _open_proxy_pool(self, proxy_url: str) -> None:
        assert isinstance(self.pool, urllib3.HTTPSConnectionPool)
        try:
            proxy = urllib3.util.parse_url(proxy_url)
            # An unescaped "/", "?" or "#" in the password would make the username the host.
            if proxy.request_uri != "/" or proxy.fragment:
                raise ValueError
            proxy_credentials = unquote(proxy.auth) if proxy.auth else None
            manager = urllib3.ProxyManager(
                proxy_url,
                proxy_headers=urllib3.make_headers(proxy_basic_auth=proxy_credentials),
                ssl_context=self.config.ssl_context,
                proxy_ssl_context=self.config.ssl_context,
                ca_certs=self.pool.ca_certs,
            )
        except ValueError:  # Its message may contain the proxy's password.
            raise ClaimgraphError(
                "HTTPS_PROXY must have the form http(s)://[user:password@]host:port,"
                " with a percent-encoded password"
            ) from None
        self.pool, self.proxy_address = manager.connection_from_url(self.base_url), proxy.netloc

    def perform_request(
        self,
        method: str,
        target: str,
        body: bytes | None = None,
        headers: HttpHeaders | None = None,
        request_timeout: Any = None,
    ) -> Any:
        # Elasticsearch 7 and 8 and OpenSearch reject the client's "compatible-with=9" media type.
        headers = HttpHeaders({**(headers or {}), "content-type": "application/json"})
        return super().perform_request(method, target, body, headers, request_timeout)
