"""The notification options of `report` and `ingest`."""

from argparse import ArgumentParser

from pipeline.monitoring.notification import parse_command, parse_webhook_url


def add_notification_options(parser: ArgumentParser) -> None:
    parser.add_argument(
        "--notify-command",
        type=parse_command,
        metavar="COMMAND",
        help="if the brief has items, run this, without a shell, with it as Markdown on stdin",
    )
    parser.add_argument(
        "--notify-url",
        type=parse_webhook_url,
        metavar="URL",
        help="if the brief has items, POST it to this webhook as JSON",
    )
