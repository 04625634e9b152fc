import json
from argparse import ArgumentParser
from typing import Any

from pipeline.management import base, confirmation


class Command(base.Command):
    help = """Print the rejected records, each with its reason, as JSON Lines.

example:
  claimgraph rejects > rejects.jsonl"""

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("--clear", action="store_true", help="delete them once printed")
        confirmation.add_yes_option(parser)

    def handle(self, *, clear: bool, yes: bool, **_: Any) -> None:
        from pipeline.models import RejectedRecord
        from pipeline.store.database import open_store, truncate_write_ahead_log
        from pipeline.store.redaction import delete_rejected_records

        open_store()
        printed_ids = []
        for row in RejectedRecord.objects.order_by("location").iterator(100):
            fields = {"place": row.location, "reason": row.reason, "record": row.record}
            self.stdout.write(json.dumps(fields))
            printed_ids.append(row.id)
        self.stdout.flush()
        if not clear:
            return
        if printed_ids and confirmation.is_interactive() and not yes:
            confirmation.require_confirmation(f"Delete {len(printed_ids):,} rejected records?")
        delete_rejected_records(printed_ids)
        truncate_write_ahead_log()
        self.stderr.write(f"Deleted {len(printed_ids):,} rejected records.", style_func=str)
