from argparse import ArgumentParser, ArgumentTypeError
from datetime import UTC, datetime, timedelta
from typing import Any

from pipeline.graph.filter_parsing import parse_duration, parse_timestamp
from pipeline.management import base, confirmation
from pipeline.utils.errors import ClaimgraphError
from pipeline.utils.terminal import strip_unprintable


def _parse_age(text: str) -> timedelta:
    # Elsewhere `15m` is minutes. Here it is more likely meant as months, and a mistake is final.
    return parse_duration(text, ambiguous_units=("m", "M"))


def _parse_name(text: str) -> str:
    if not text.strip().lstrip("@"):
        raise ArgumentTypeError("the value is empty")
    return text.strip()


def _format_time(timestamp: datetime) -> str:
    return f"{timestamp.astimezone(UTC):%Y-%m-%d %H:%M:%S} UTC"


class Command(base.Command):
    help = """Remove posts, their reposts and all data derived only from them, permanently.

Later runs exclude them. This cannot be undone: try it with --dry-run. On a terminal, it shows
the count and asks first.

examples:
  claimgraph forget --post 1212345678901234567
  claimgraph forget --post https://x.com/some_handle/status/1212345678901234567
  claimgraph forget --author some_handle
  claimgraph forget --older-than 6mo"""

    def add_arguments(self, parser: ArgumentParser) -> None:
        add = parser.add_argument
        name_list: dict[str, Any] = {"nargs": "+", "action": "extend", "type": _parse_name}
        add(
            "--post",
            **name_list,
            default=[],
            metavar="ID",
            help="as in the source, or the post's URL",
        )
        add(
            "--source",
            type=_parse_name,
            metavar="NAME",
            help="the posts' source, by name or path, where several share an id",
        )
        add("--author", **name_list, default=[], metavar="NAME", help="case-insensitive")
        add_cutoff_option = parser.add_mutually_exclusive_group().add_argument
        add_cutoff_option(
            "--before",
            type=parse_timestamp,
            metavar="TIME",
            help="all posts written before this",
        )
        add_cutoff_option(
            "--older-than", type=_parse_age, metavar="AGE", help="all posts older than 90d, or 6mo"
        )
        add(
            "--clear-cutoff",
            action="store_true",
            help="clear an earlier --before or --older-than, so `ingest` adds those posts again",
        )
        add("--dry-run", action="store_true", help="only count the posts to delete")
        confirmation.add_yes_option(parser)

    def handle(
        self,
        *,
        post: list[str],
        source: str | None,
        author: list[str],
        before: datetime | None,
        older_than: timedelta | None,
        clear_cutoff: bool,
        dry_run: bool,
        yes: bool,
        **_: Any,
    ) -> str:
        from pipeline.ingestion.run_history import record_run
        from pipeline.store import erasure
        from pipeline.store.database import open_store

        now = datetime.now(UTC)
        before = now - older_than if older_than else before
        if clear_cutoff and (post or author or before):
            raise ClaimgraphError("--clear-cutoff takes no --post, --author or new cutoff")
        if not (post or author or before or clear_cutoff):
            raise ClaimgraphError("say what to forget: --post, --author, --before or --older-than")
        if source and (author or before or not post):
            raise ClaimgraphError("--source goes only with --post")
        if before and before > now:
            raise ClaimgraphError("--before is in the future, which would exclude future posts")
        open_store()
        if clear_cutoff:
            return self._clear_cutoff(dry_run=dry_run)
        for message in erasure.describe_unmatched(post, source, author):
            self._print_notice(message)
        if before:
            self._print_notice(f"Cutoff: posts written before {_format_time(before)}.")
            if (stored_cutoff := erasure.get_cutoff()) and stored_cutoff > before:
                self._print_notice(
                    f"The later cutoff {_format_time(stored_cutoff)} stays in force;"
                    " `forget --clear-cutoff` lifts it."
                )
        selection: dict[str, Any] = {"ids": post, "source": source, "authors": author}
        if dry_run or (confirmation.is_interactive() and not yes):
            post_count = erasure.forget_posts(**selection, before=before, dry_run=True)
            if dry_run:
                return f"This would forget {post_count:,} posts."
            confirmation.require_confirmation(f"Forget {post_count:,} posts?")
        with record_run("forget") as record:
            record.counts["removed"] = erasure.forget_posts(**selection, before=before)
        return f"Forgot {record.counts['removed']:,} posts."

    def _print_notice(self, message: str) -> None:
        self.stderr.write(strip_unprintable(message), style_func=str)

    def _clear_cutoff(self, *, dry_run: bool) -> str:
        from pipeline.store import erasure

        if not (cutoff := erasure.get_cutoff()):
            return "The store has no cutoff."
        if dry_run:
            return f"This would lift the cutoff {_format_time(cutoff)}."
        erasure.clear_cutoff()
        return f"Lifted the cutoff {_format_time(cutoff)}. Run `ingest` to add earlier posts again."
