from argparse import ArgumentParser
from typing import Any

from pipeline.management import base


class Command(base.Command):
    help = """Link every stored post again, and check its claims against DBpedia.

Run it after `kb build` or an upgrade. It parses nothing, and keeps your corrections.

examples:
  claimgraph relink
  claimgraph relink --sparql https://dbpedia.org/sparql"""

    def add_arguments(self, parser: ArgumentParser) -> None:
        base.add_sparql_option(parser)
        parser.add_argument(
            "--fresh",
            action="store_true",
            help="first clear the cache of SPARQL responses",
        )

    def handle(self, *, sparql: str | None, fresh: bool, **_: Any) -> str:
        from django.db.models import Count

        from pipeline.graph.filters import NOVELTY_VALUES
        from pipeline.management.progress import ProgressReporter
        from pipeline.models import Claim, Node
        from pipeline.store.kb_enrichment import relink_store
        from pipeline.store.refresh import open_graph

        open_graph()
        linked_nodes = Node.objects.filter(entity__isnull=False, weight__gt=0)
        previous_count = linked_nodes.count()
        with ProgressReporter(unit="texts") as progress:
            relink_store(sparql, clear_cache=fresh, on_progress=progress.add_texts)
        linked_claims = Claim.objects.filter(
            subject__in=linked_nodes, object__in=linked_nodes, weight__gt=0
        )
        counts = dict(linked_claims.values_list("novelty").annotate(Count("id")))
        novelty_summary = ", ".join(f"{counts.get(name, 0):,} {name}" for name in NOVELTY_VALUES)
        return (
            f"Linked nodes: {linked_nodes.count():,}, from {previous_count:,}."
            f" Claims between them: {novelty_summary}."
        )
