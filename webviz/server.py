"""The HTTP server. It requires a login unless it is reachable only on loopback."""

import logging
import os
import secrets
import socket
import sys
from dataclasses import dataclass
from ipaddress import IPv4Address, IPv6Address
from typing import Any
from urllib.parse import SplitResult

from django.conf import settings
from django.core.wsgi import get_wsgi_application
from django.db import connection
from django.http.request import split_domain_port
from django.urls import resolve
from waitress import create_server

from pipeline.models import Post
from pipeline.store.database import PASSWORD_FILE, is_sqlite
from pipeline.utils.errors import ClaimgraphError
from webviz.login import MIN_PASSWORD_LENGTH, get_password
from webviz.preloading import start_preloading
from webviz.query_pool import query_pool

# Enough that a quick request does not queue behind slow ones.
_THREAD_COUNT = 12
# With fewer posts, a second process is not worth its memory.
_MIN_POSTS_FOR_PROCESSES = 50_000


@dataclass(frozen=True)
class ServerAddress:
    host: IPv4Address | IPv6Address
    port: int
    # The public URL, if it differs from `host` and `port`.
    url: SplitResult | None = None
    proxy: IPv4Address | IPv6Address | None = None

    @property
    def is_private(self) -> bool:
        return self.host.is_loopback and not self.url

    @property
    def proxy_address(self) -> str:
        """The trusted proxy's IP address.

        A local proxy connects from the address that it connects to.
        """
        if self.proxy or not (self.host.is_unspecified or self.host.is_loopback):
            return str(self.proxy or self.host)
        return "::1" if self.host.version == 6 else "127.0.0.1"

    @property
    def host_in_url(self) -> str:
        if self.host.is_unspecified:
            return "localhost"
        return f"[{self.host}]" if self.host.version == 6 else str(self.host)


def _load_password() -> str:
    password_source, password = "CLAIMGRAPH_PASSWORD", os.environ.get("CLAIMGRAPH_PASSWORD")
    if password is None:
        path = settings.DATA_HOME / PASSWORD_FILE
        if not path.exists():
            path.touch(0o600)
            path.write_text(secrets.token_urlsafe(18) + "\n", encoding="utf-8")
        settings.PASSWORD_PATH = path
        password_source, password = str(path), get_password()
    if len(password) < MIN_PASSWORD_LENGTH:
        raise ClaimgraphError(
            f"the password in {password_source} needs {MIN_PASSWORD_LENGTH} characters"
        )
    print(f"Visitors must log in. The password is in {password_source}.")
    return password


def _configure_server(address: ServerAddress) -> dict[str, Any]:
    """Adjust Django's settings for `address`, and return the options for waitress."""
    settings.ALLOWED_HOSTS = [*settings.ALLOWED_HOSTS, address.host_in_url]
    if address.is_private:
        # Keep the forwarding headers, which the middleware needs to reject proxied requests.
        return {"clear_untrusted_proxy_headers": False}
    settings.PASSWORD = _load_password()
    settings.ALLOWED_HOSTS += [socket.gethostname(), *["0.0.0.0"] * address.host.is_unspecified]
    url = address.url
    is_secure = bool(url and url.scheme == "https")
    settings.SESSION_COOKIE_SECURE = settings.CSRF_COOKIE_SECURE = is_secure
    if not is_secure:
        print("Without an https --url, the password and the posts cross the network unencrypted.")
    if not url:
        return {}
    settings.ALLOWED_HOSTS.append(split_domain_port(url.netloc)[0])
    settings.CSRF_TRUSTED_ORIGINS = [f"{url.scheme}://{url.netloc}"]
    return {
        "url_scheme": url.scheme,
        "trusted_proxy": address.proxy_address,
        "trusted_proxy_headers": {"x-forwarded-for"},
    }


def prepare_process() -> None:
    """Prepare the server's process, or a query process, to answer requests."""
    # Fetching a row releases the GIL, and reacquiring it takes up to this interval.
    sys.setswitchinterval(0.0005)
    resolve("/")  # Imports the views now, and not during the first visit.
    start_preloading()


def _get_default_process_count() -> int:
    is_large = Post.objects.all()[_MIN_POSTS_FOR_PROCESSES:].exists()
    return min(os.process_cpu_count() or 1, 2) if is_large else 1


def run_server(address: ServerAddress, process_count: int | None = None) -> None:
    if not 0 <= address.port <= 65535:
        raise ClaimgraphError(f"{address.port} is not a port: choose one from 0 to 65535")
    if address.proxy and not address.url:
        raise ClaimgraphError("--proxy needs --url, the public URL")
    options = _configure_server(address)
    # A page load queues a few requests, which needs no warning.
    logging.getLogger("waitress.queue").setLevel(logging.ERROR)
    # Each thread keeps its connection, and mmap shares database pages among them.
    connection.settings_dict["CONN_MAX_AGE"] = None
    if is_sqlite():
        connection.settings_dict["OPTIONS"]["init_command"] += f";PRAGMA mmap_size={2**31}"
    application = get_wsgi_application()
    try:
        server = create_server(
            application,
            host=str(address.host),
            port=address.port,
            threads=_THREAD_COUNT,
            max_request_body_size=settings.DATA_UPLOAD_MAX_MEMORY_SIZE,
            **options,
        )
    except OSError as error:
        raise ClaimgraphError(
            f"cannot listen on {address.host}, port {address.port}: {error.strerror};"
            " choose another --port or --host"
        ) from error
    for _ in range((process_count or _get_default_process_count()) - 1):
        query_pool.start_worker(connection.settings_dict, settings.DATA_HOME)
    prepare_process()
    local_url = f"http://{address.host_in_url}:{server.effective_port}/"
    url_description = (
        f"{address.url.geturl()}, which must lead to {local_url}" if address.url else local_url
    )
    print(f"Browse the graph at {url_description} (Ctrl-C stops)", flush=True)
    server.run()
