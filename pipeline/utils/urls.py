"""Validation and shortening of URLs."""

from urllib.parse import urlsplit


def is_http_url(url: str) -> bool:
    try:
        parts = urlsplit(url)
        is_valid = parts.scheme in ("http", "https") and parts.hostname and parts.port != 0
    except ValueError:
        return False
    return bool(is_valid) and url.isascii() and url.isprintable() and " " not in url


def is_web_link(url: str | None) -> bool:
    """Return whether a post's `url` is safe as a link, which a `javascript:` URL is not."""
    return (url or "").lower().startswith(("http://", "https://"))


def get_base_name(source_name: str) -> str:
    """Return the file or index name of `source_name`, without its directory or host."""
    return source_name.rstrip("/").rpartition("/")[2]
