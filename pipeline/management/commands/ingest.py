import os
import time
from argparse import ArgumentParser, ArgumentTypeError, BooleanOptionalAction
from collections.abc import Mapping
from dataclasses import fields
from pathlib import Path
from typing import TYPE_CHECKING, Any

from django.conf import settings
from django.core.management import call_command
from django.db import DatabaseError

from pipeline.graph.filter_parsing import parse_duration, parse_positive_int, parse_timestamp
from pipeline.management import base
from pipeline.management.config_file import read_configuration
from pipeline.management.notification_options import add_notification_options
from pipeline.sources.options import ReadingOptions, add_reading_options, build_reading_options
from pipeline.utils.errors import ClaimgraphError
from pipeline.utils.paths import CONFIG_FILE_NAME

if TYPE_CHECKING:
    from pipeline.ingestion.source_jobs import SourceJob
    from pipeline.monitoring.publishing import Destinations

Options = dict[str, Any]
# Each source's location, or a data frame's JSON Lines, with its options.
SourceSpecs = list[tuple[str | bytes, Options]]

_PER_SOURCE_OPTIONS = {"since", "until", "prune", *(field.name for field in fields(ReadingOptions))}


def _parse_sample(text: str) -> int | float:
    if text.isdecimal():
        return parse_positive_int(text)
    try:
        fraction = float(text.removesuffix("%")) / (100 if text.endswith("%") else 1)
    except ValueError:
        fraction = 0
    if not 0 < fraction <= 1:
        raise ArgumentTypeError(f"{text!r} is neither a number of posts nor a fraction such as 5%")
    return fraction


def _build_jobs(
    source_specs: SourceSpecs, sample: int | float | None, open_errors: list[str] | None = None
) -> list[SourceJob]:
    """Open `source_specs`. Errors are appended to `open_errors` if it is given, else raised."""
    from pipeline.ingestion.source_jobs import SourceJob, sample_posts
    from pipeline.sources.factory import open_sources
    from pipeline.sources.files.source import group_field_validation

    jobs, fraction = [], sample if isinstance(sample, float) else 1.0
    for location, source_options in source_specs:
        if (
            source_options["since"]
            and source_options["until"]
            and source_options["since"] >= source_options["until"]
        ):
            raise ClaimgraphError("--since must be earlier than --until")
        parser_options = build_reading_options(source_options)
        try:
            sources = open_sources(location, parser_options)
        except ClaimgraphError as error:
            if open_errors is None:
                raise
            open_errors.append(str(error))
            continue
        directory = (
            Path(location).resolve()
            if isinstance(location, str) and os.path.isdir(location)
            else None
        )
        jobs += [
            SourceJob(
                source,
                parser_options,
                source_options["since"],
                source_options["until"],
                fraction,
                source_options["prune"],
                directory,
            )
            for source in sources
        ]
    group_field_validation(job.source for job in jobs)
    return sample_posts(jobs, sample) if isinstance(sample, int) else jobs


class Command(base.Command):
    help = f"""Add the posts that are new to the graph.

With no SOURCE, it reads the sources and settings in {CONFIG_FILE_NAME}, in the data directory.

examples:
  claimgraph ingest posts.csv --dry-run
  claimgraph ingest archive.zip --since 2020-03-01 --keep-field party,country
  claimgraph ingest http://localhost:9200/tweets --prune --every 15m --export graph.gexf"""

    # The last run's counts by outcome, which the Python API returns.
    counts: Mapping[str, int] = {}

    def add_arguments(self, parser: ArgumentParser) -> None:
        add = parser.add_argument
        add(
            "sources",
            nargs="*",
            metavar="SOURCE",
            help="a file, a directory, - or http(s)://host:port/index",
        )
        add("--config", type=Path, metavar="FILE", help="another TOML file to read")
        add(
            "--dry-run",
            action="store_true",
            help="show the field mapping, the count, and the time and disk needed",
        )
        add(
            "--sample",
            type=_parse_sample,
            metavar="N",
            help="only a random N posts, or a fraction: 5%%",
        )
        add(
            "--since",
            type=parse_timestamp,
            metavar="TIME",
            help="only posts from this time on",
        )
        add("--until", type=parse_timestamp, metavar="TIME", help="only posts before this time")
        add("--prune", action="store_true", help="remove the posts that the source has deleted")
        add(
            "--first-person",
            action=BooleanOptionalAction,
            help='read "I" and "we" as the author, in the whole store from now on',
        )
        add("--every", type=parse_duration, metavar="TIME", help="repeat at this interval: 15m")
        add(
            "--export",
            type=lambda text: Path(text).expanduser().absolute(),
            metavar="OUT",
            help="refresh this export after each run",
        )
        add(
            "--report",
            type=lambda text: Path(text).expanduser().absolute(),
            metavar="OUT",
            help="after a run that finds items, write a brief: .html or .md, {time} is replaced",
        )
        add_notification_options(parser)
        add_reading_options(parser)
        base.add_analysis_options(parser)
        base.add_sparql_option(parser)
        # With a default of None, an explicit --workers overrides the TOML file even if it equals
        # the default.
        self._default_workers = parser.get_default("workers")
        parser.set_defaults(workers=None)

    def _resolve_options(self, cli_options: Options) -> tuple[Options, SourceSpecs]:
        if cli_options["sources"] and cli_options["config"]:
            raise ClaimgraphError("give either SOURCE or --config")
        if cli_options["sources"]:
            return cli_options, [(location, cli_options) for location in cli_options["sources"]]
        parser = Command().create_parser("claimgraph", "ingest")
        path = cli_options["config"] or settings.DATA_HOME / CONFIG_FILE_NAME
        global_options, source_specs = read_configuration(path, parser, _PER_SOURCE_OPTIONS)
        defaults = vars(parser.parse_args([]))
        explicit_options = {
            name: value for name, value in cli_options.items() if value != defaults.get(name)
        }
        return cli_options | global_options | explicit_options, [
            (source_location, cli_options | global_options | source_options | explicit_options)
            for source_location, source_options in source_specs
        ]

    def handle(self, **cli_options: Any) -> None:
        options, source_specs = self._resolve_options(cli_options)
        options["workers"] = options["workers"] or self._default_workers
        if any(
            location == "-" and (source_options["prune"] or options["every"])
            for location, source_options in source_specs
        ):
            raise ClaimgraphError("standard input can be read only once: drop --prune and --every")
        if options["export"]:
            from pipeline.export.registry import detect_export_format

            # Validate the format before a run that may take hours.
            detect_export_format(options["export"])
        if options["dry_run"]:
            return self._print_dry_run(options, source_specs)
        if not options["every"]:
            return self._run_ingestion(options, source_specs)
        while True:
            next_run_time = time.monotonic() + options["every"].total_seconds()
            try:
                self._run_ingestion(options, source_specs)
            except (ClaimgraphError, DatabaseError) as error:
                self.stderr.write(base.format_error(error))
            self.stdout.flush()
            time.sleep(max(next_run_time - time.monotonic(), 0))

    def _print_dry_run(self, options: Options, source_specs: SourceSpecs) -> None:
        from pipeline.ingestion.analysis_options import build_analysis_config
        from pipeline.ingestion.dry_run import estimate_ingestion
        from pipeline.management.reports import format_dry_run_summary

        jobs, worker_count = _build_jobs(source_specs, options["sample"]), options["workers"]
        estimate = estimate_ingestion(jobs, build_analysis_config(options), worker_count)
        self.stdout.write(format_dry_run_summary(estimate, worker_count))

    def _run_ingestion(self, options: Options, source_specs: SourceSpecs) -> None:
        from pipeline.analysis.executors import ExecutorConfig
        from pipeline.ingestion import analyzer_versions
        from pipeline.ingestion.analysis_options import build_analysis_config
        from pipeline.ingestion.ingest import ingest_sources
        from pipeline.ingestion.run_history import record_run
        from pipeline.management.progress import ProgressReporter
        from pipeline.management.reports import format_run_summary
        from pipeline.monitoring.publishing import Destinations
        from pipeline.store.database import open_store
        from pipeline.store.derivation import set_first_person_resolution
        from pipeline.store.output_paths import check_output_path

        start_time = time.monotonic()
        open_store(create=True)
        input_paths = [
            *(location for location, _ in source_specs if isinstance(location, str)),
            *filter(None, [options["config"]]),
        ]
        if options["export"]:
            check_output_path(options["export"], input_paths)
        destinations = Destinations(
            options["report"], options["notify_command"], options["notify_url"]
        )
        destinations.check_path(input_paths)
        open_errors: list[str] = []
        try:
            # A mistyped source is refused at once. A configured one must not stop the schedule.
            jobs = _build_jobs(
                source_specs, options["sample"], None if options["sources"] else open_errors
            )
        except ClaimgraphError:
            with record_run("ingest"):  # so that `status` shows why a scheduled run failed
                raise
        if options["first_person"] is not None:
            set_first_person_resolution(options["first_person"])
        with ProgressReporter() as progress:
            self.counts = counts = ingest_sources(
                jobs,
                build_analysis_config(options, analyzer_versions.get_current_version()),
                ExecutorConfig(options["workers"], options["cluster"]),
                open_errors=open_errors,
                sparql_url=options["sparql"],
                on_batch=progress.add_records,
                on_reanalysis_progress=progress.add_texts,
                # The next repetition reads the new posts, and then continues the re-analysis.
                reanalysis_seconds=options["every"] and options["every"].total_seconds(),
            )
        self.stdout.write(format_run_summary(counts, time.monotonic() - start_time))
        try:
            if options["export"]:
                call_command("export", str(options["export"]), stdout=self.stdout)
        finally:
            if destinations != Destinations():
                self._publish_brief(destinations)

    def _publish_brief(self, destinations: Destinations) -> None:
        from pipeline.ingestion.run_history import record_run
        from pipeline.management.reports import format_brief_summary
        from pipeline.monitoring.publishing import publish_next_brief

        try:
            brief, path = publish_next_brief(destinations, skip_empty=True)
        except ClaimgraphError:
            with record_run("report"):  # so that `status` shows why no brief arrived
                raise
        if brief.sections:
            self.stdout.write(format_brief_summary(brief, path))
