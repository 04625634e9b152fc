import json
from argparse import ArgumentParser
from collections.abc import Iterator
from typing import Any

from django.conf import settings

from pipeline.graph.filter_parsing import parse_positive_int
from pipeline.management import base
from pipeline.utils.errors import ClaimgraphError
from pipeline.utils.terminal import strip_unprintable

_ROW_TITLES = {
    "edges": "edges",
    "predicates": "distinct predicates",
    "pairs": "pairs of nodes",
    "pairs_of_names": "  of two names",
    "checked": "pairs checked in DBpedia",
    "connected": "  that it connects",
    "same_property": "  by the same property",
}
_GROUP_TITLES = {"both": "both", "only_openie": "OpenIE only", "only_nre": "NRE only"}
_MAX_TEXT_LENGTH = 160


def _sanitize_text(text: str) -> str:
    return strip_unprintable(" ".join(text.split()))[:_MAX_TEXT_LENGTH]


def _format_report(report: dict[str, Any]) -> Iterator[str]:
    openie, nre, cpu_ms = report["openie"], report["nre"], report["cpu_ms_a_post"]
    yield f"{'':<26}{'OpenIE':>10}{'NRE':>10}"
    yield from (
        f"{title:<26}{openie[key]:>10,}{nre[key]:>10,}" for key, title in _ROW_TITLES.items()
    )
    yield (
        f"{'CPU ms a post':<26}{cpu_ms['openie']:>10.2f}{cpu_ms['nre']:>10.2f}"
        f"   after {cpu_ms['parse']:.2f} for the parse that they share"
    )
    if not openie["checked"] + nre["checked"]:
        yield "No DBpedia facts about these pairs are available: see `claimgraph kb --help`."
    for group, title in _GROUP_TITLES.items():
        yield f"\nPairs found by {title}: {report['pairs'][group]:,}"
        for example in report["examples"][group]:
            for claim in example["claims"]:
                claim_text = " | ".join(claim[part] for part in ("subject", "predicate", "object"))
                extractor, post_count = claim["extractor"], claim["posts"]
                yield f"  {extractor:<7}{_sanitize_text(claim_text)}  (posts: {post_count:,})"
            yield f'         "{_sanitize_text(example["post"])}"'


class Command(base.Command):
    help = """Compare OpenIE and the neural relation extractor on the stored posts.

Shows the pairs of nodes that each finds and that both find, how many of them DBpedia has, the
best supported examples, and what each extractor costs.

example:
  claimgraph compare --examples 10"""

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument(
            "--examples",
            type=parse_positive_int,
            default=3,
            metavar="N",
            help="examples per group (default: 3)",
        )
        parser.add_argument(
            "--sample",
            type=parse_positive_int,
            default=300,
            metavar="N",
            help="posts to re-analyse for the CPU time (default: 300)",
        )
        base.add_json_option(parser)

    def handle(self, *, examples: int, sample: int, as_json: bool, **_: Any) -> str:
        from pipeline.ingestion import analyzer_versions
        from pipeline.store.refresh import open_graph

        open_graph()
        if not (analyzer_version := analyzer_versions.get_current_version()):
            raise ClaimgraphError("the store is empty: run `claimgraph ingest` first")
        if analyzer_version.nre == "off":
            raise ClaimgraphError(
                "this store was analysed with --nre off; run `claimgraph reprocess --nre cnn` first"
            )
        from pipeline.evaluation.extractor_comparison import compare_extractors

        report = compare_extractors(
            analyzer_version, settings.DATA_HOME, example_count=examples, sample_size=sample
        )
        return json.dumps(report) if as_json else "\n".join(_format_report(report))
