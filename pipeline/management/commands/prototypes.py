import json
from argparse import ArgumentParser
from pathlib import Path
from typing import Any

from pipeline.graph.filter_parsing import parse_positive_int
from pipeline.management import base
from pipeline.management.wordnet_options import add_wordnet_option, parse_fraction
from pipeline.utils.terminal import join_printable_lines


def _format_prototype(prototype: dict[str, Any]) -> list[str]:
    examples = [" ".join(example["text"].split())[:120] for example in prototype["examples"][:1]]
    heading = (
        f"{prototype['size']:>6,}  {prototype['prototype']}  [{', '.join(prototype['words'])}]"
    )
    return [heading, *(f"        {text}" for text in examples)]


class Command(base.Command):
    help = """Find what typically happens in the stored posts.

It clusters the frame instances that posts assert, such as Arrest(Authorities: police, Suspect:
protester), and keeps the clusters for the browser. A size counts distinct texts. Run
`claimgraph fetch` once before.

examples:
  claimgraph prototypes
  claimgraph prototypes --similarity 0.9 --top 50 --json
  claimgraph prototypes --instances instances.nt"""

    def add_arguments(self, parser: ArgumentParser) -> None:
        add, positive = parser.add_argument, parse_positive_int
        add("--top", type=positive, default=20, metavar="N", help="clusters to show (default: 20)")
        add(
            "--min-size",
            type=positive,
            default=3,
            metavar="N",
            help="minimum cluster size (default: 3)",
        )
        add(
            "--similarity",
            type=parse_fraction,
            default=0.8,
            metavar="X",
            help="from 0 to 1; a higher one gives more and tighter clusters (default: 0.8)",
        )
        add(
            "--instances",
            type=Path,
            metavar="FILE",
            help="also write all instances, as .nt or .ttl",
        )
        add_wordnet_option(parser)
        base.add_json_option(parser)

    def handle(self, *, top: int, instances: Path | None, as_json: bool, **options: Any) -> str:
        from tqdm import tqdm

        from pipeline.inference import rdf
        from pipeline.inference.prototypes import builder
        from pipeline.inference.prototypes.instances import build_instance_triples, iter_occurrences
        from pipeline.pretrained.sense_embeddings import SenseEmbeddings
        from pipeline.store.output_paths import check_output_path
        from pipeline.store.refresh import open_graph

        if instances:
            rdf.validate_output_path(instances)
        embeddings = SenseEmbeddings(options["wordnet"])
        open_graph()
        if instances:
            check_output_path(instances)
        pattern_occurrences = list(
            tqdm(iter_occurrences(embeddings), unit=" instances", delay=2, mininterval=2)
        )
        if instances:
            rdf.write_triples(build_instance_triples(pattern_occurrences), instances)
        min_similarity, min_size = options["similarity"], options["min_size"]
        clusters = builder.find_prototypes(
            pattern_occurrences, embeddings, min_similarity=min_similarity, min_size=min_size
        )
        builder.replace_prototypes(clusters)
        summaries = [cluster.to_dict() for cluster in clusters[:top]]
        if as_json:
            return json.dumps(
                {
                    "instances": len(pattern_occurrences),
                    "clusters": len(clusters),
                    "prototypes": summaries,
                }
            )
        summary = (
            f"{len(pattern_occurrences):,} asserted instances;"
            f" clusters of {min_size} or more: {len(clusters):,}."
        )
        return join_printable_lines(
            [summary, *(line for prototype in summaries for line in _format_prototype(prototype))]
        )
