import json
from argparse import ArgumentParser
from collections.abc import Iterator
from typing import Any

from pipeline.management import base
from pipeline.sources.options import add_reading_options, build_reading_options


class Command(base.Command):
    help = """Print each post's triples as a line of JSON, without storing anything.

example:
  echo '{"text": "Fire destroys warehouse in Leeds"}' | claimgraph extract -"""

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("source", metavar="FILE", help="anything that `ingest` reads")
        add_reading_options(parser)
        base.add_analysis_options(parser)

    def handle(self, *, source: str, **options: Any) -> None:
        from pipeline.analysis.executors import BATCH_SIZE, ExecutorConfig
        from pipeline.extraction import extract_posts
        from pipeline.ingestion.analysis_options import build_analysis_config
        from pipeline.management.progress import ProgressReporter
        from pipeline.sources.batching import batch_items
        from pipeline.sources.factory import open_sources
        from pipeline.sources.records import PostRecord, Rejection

        def read_post_batches(progress: ProgressReporter) -> Iterator[list[PostRecord]]:
            for opened_source in open_sources(source, build_reading_options(options)):
                for batch in batch_items(opened_source.read_records(), BATCH_SIZE):
                    rejections = [record for record in batch if isinstance(record, Rejection)]
                    progress.add_records(
                        opened_source.name, opened_source.get_progress(), len(batch), rejections
                    )
                    yield [record for record in batch if isinstance(record, PostRecord)]

        executor_config = ExecutorConfig(options["workers"], options["cluster"])
        # Rejected records are not stored, so all are printed.
        with ProgressReporter(max_shown_rejections=None) as progress:
            for line in extract_posts(
                read_post_batches(progress), build_analysis_config(options), executor_config
            ):
                self.stdout.write(json.dumps(line))
