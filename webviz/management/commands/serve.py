import re
from argparse import ArgumentParser, ArgumentTypeError
from ipaddress import IPv4Address, IPv6Address, ip_address
from typing import Any
from urllib.parse import SplitResult, urlsplit

from django.conf import settings

from pipeline.graph.filter_parsing import parse_positive_int
from pipeline.management import base
from pipeline.utils.paths import CONFIG_FILE_NAME

_ORIGIN_PATTERN = re.compile(
    r"https?://(?:[a-z0-9][a-z0-9.-]*|\[[0-9a-f:]+\])(?::[1-9][0-9]{0,4})?"
)
_DEFAULT_PORT_PATTERN = re.compile(r"(https://.*):443|(http://.*):80")


def _parse_ip_address(text: str) -> IPv4Address | IPv6Address:
    try:
        return ip_address("127.0.0.1" if text.lower() == "localhost" else text)
    except ValueError:
        raise ArgumentTypeError(f"{text!r} is not an IP address such as 0.0.0.0") from None


def _parse_origin(text: str) -> SplitResult:
    origin = text.lower().removesuffix("/")
    if not _ORIGIN_PATTERN.fullmatch(origin):
        raise ArgumentTypeError(f"{text!r} is not like https://graph.example.org, without a path")
    # Browsers omit the default port from the Origin header.
    match = _DEFAULT_PORT_PATTERN.fullmatch(origin)
    return urlsplit((match[1] or match[2]) if match else origin)


class Command(base.Command):
    help = """Browse the graph.

By default only this machine can connect, and there is no login. With another --host, or with
--url, visitors must give a password: CLAIMGRAPH_PASSWORD, or else the one that is generated in
the file `password` in the data directory.

examples:
  claimgraph serve --port 8080
  claimgraph serve --url https://graph.example.org     behind a TLS proxy on this machine
  claimgraph serve --host 0.0.0.0 --url http://lab-pc:8000"""

    def add_arguments(self, parser: ArgumentParser) -> None:
        base.add_port_option(parser)
        parser.add_argument(
            "--host",
            type=_parse_ip_address,
            default="127.0.0.1",
            metavar="IP",
            help="listen on this address (default: 127.0.0.1)",
        )
        parser.add_argument(
            "--url", type=_parse_origin, help="the public URL, with a host name or a proxy"
        )
        parser.add_argument(
            "--proxy",
            type=_parse_ip_address,
            metavar="IP",
            help="the proxy whose X-Forwarded-For identifies clients (default: this machine)",
        )
        parser.add_argument(
            "--processes",
            type=parse_positive_int,
            metavar="N",
            help="processes that answer queries (default: 2 above 50,000 posts, otherwise 1)",
        )

    def handle(self, **options: Any) -> None:
        from pipeline.store.refresh import open_graph
        from webviz.server import ServerAddress, run_server

        # As a service it may start before the first scheduled `ingest` has created the store.
        open_graph(create=(settings.DATA_HOME / CONFIG_FILE_NAME).exists())
        address = ServerAddress(*(options[name] for name in ("host", "port", "url", "proxy")))
        run_server(address, options["processes"])
