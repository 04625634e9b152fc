"""Download of a post's images, restricted to an allowlist of hosts."""

import io
import time
from collections.abc import Collection
from http.client import HTTPException
from typing import Any
from urllib.parse import urlsplit
from urllib.request import HTTPRedirectHandler, build_opener

from pipeline.pretrained.image_encoder import (
    MAX_IMAGE_BYTES,
    InvalidImageError,
    Pixels,
    decode_image,
)

_TIMEOUT_SECONDS = 30


def is_url_allowed(url: str, allowed_hosts: Collection[str]) -> bool:
    """Return whether `url` is http(s), has no username, and has a host in `allowed_hosts`."""
    try:
        url_parts = urlsplit(url)
    except ValueError:
        return False
    return (
        url_parts.scheme in ("http", "https")
        and url_parts.hostname in allowed_hosts
        and not url_parts.username
    )


class _AllowlistRedirectHandler(HTTPRedirectHandler):
    def __init__(self, allowed_hosts: Collection[str]) -> None:
        self._allowed_hosts = allowed_hosts

    def redirect_request(self, *args: Any, **kwargs: Any) -> Any:
        if not is_url_allowed(args[-1], self._allowed_hosts):
            raise InvalidImageError("the URL redirects to a host not listed in --fetch-from")
        return super().redirect_request(*args, **kwargs)


def download_image(url: str, allowed_hosts: Collection[str]) -> Pixels:
    """Download and decode the image at `url`, following redirects only to `allowed_hosts`.

    The caller must check `url` itself with `is_url_allowed`.
    """
    buffer, deadline = io.BytesIO(), time.monotonic() + _TIMEOUT_SECONDS
    try:
        with build_opener(_AllowlistRedirectHandler(allowed_hosts)).open(
            url, timeout=_TIMEOUT_SECONDS
        ) as response:
            while buffer.write(response.read1(1 << 16)):
                if buffer.tell() > MAX_IMAGE_BYTES or time.monotonic() > deadline:
                    raise InvalidImageError(
                        f"download exceeds {MAX_IMAGE_BYTES // 10**6} MB"
                        f" or {_TIMEOUT_SECONDS} seconds"
                    )
    except (OSError, HTTPException, ValueError) as error:
        raise InvalidImageError(f"download failed ({error})") from error
    buffer.seek(0)
    return decode_image(buffer)
