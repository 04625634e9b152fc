"""Elasticsearch and OpenSearch indices as sources."""

CLOUD_SCHEME = "elastic-cloud://"
URL_SCHEMES = ("http://", "https://", CLOUD_SCHEME)
