from argparse import ArgumentParser
from typing import Any

from pipeline.management import base


class Command(base.Command):
    help = """Analyse every stored post again, after an upgrade or with other models.

It needs no source, keeps your corrections, and resumes if it was stopped.

example:
  claimgraph reprocess --nre rnn"""

    def add_arguments(self, parser: ArgumentParser) -> None:
        base.add_analysis_options(parser)
        base.add_sparql_option(parser)

    def handle(
        self, *, workers: int, cluster: str | None, sparql: str | None, **options: Any
    ) -> str:
        from pipeline.analysis.executors import ExecutorConfig
        from pipeline.ingestion import analyzer_versions
        from pipeline.ingestion.analysis_options import build_analysis_config
        from pipeline.ingestion.reprocessing import reprocess_store
        from pipeline.management.progress import ProgressReporter
        from pipeline.management.reports import format_failures
        from pipeline.store.database import open_store

        open_store()
        config = build_analysis_config(options, analyzer_versions.get_current_version())
        with ProgressReporter(unit="texts") as progress:
            counts = reprocess_store(
                config,
                ExecutorConfig(workers, cluster),
                sparql_url=sparql,
                on_progress=progress.add_texts,
            )
        return f"Analysed {counts['analysed']:,} texts again.{format_failures(counts)}"
