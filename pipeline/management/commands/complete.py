import json
from argparse import ArgumentParser
from pathlib import Path
from typing import TYPE_CHECKING, Any

from django.conf import settings

from pipeline.graph.filter_parsing import parse_positive_int
from pipeline.inference import require_inference_extra
from pipeline.management import base
from pipeline.utils.errors import ClaimgraphError
from pipeline.utils.paths import COMPLETION_MODEL
from pipeline.utils.terminal import strip_unprintable

if TYPE_CHECKING:
    from pipeline.inference.completion.model import CompletionModel

SCORERS = ("complex", "distmult", "conve")
_MAX_ENTITIES = 20_000
_STORE_SOURCE = "the store"

Json = dict[str, Any]


def _format_report(report: Json) -> list[str]:
    lines = []
    if link_metrics := report["links"]:
        lines += [
            f"Trained on {report['facts']:,} facts about {report['entities']:,} entities.",
            f"On {link_metrics['held_out_links']:,} held-out links: MRR {link_metrics['mrr']:.3f}"
            f" (frequency baseline {link_metrics['frequency_mrr']:.3f}),"
            f" Hits@1 {link_metrics['hits_at_1']:.3f}, Hits@10 {link_metrics['hits_at_10']:.3f}.",
            f"Top answers had a probability of"
            f" {link_metrics['first_answer_chance']:.0%} on average,"
            f" and {link_metrics['first_answer_right']:.0%} were correct.",
        ]
    lines += [
        f"On {metrics['held_out']:,} held-out {object_type}s:"
        f" {metrics['measure']} {metrics['model']:.3g}"
        f" ({metrics['baseline_is']}: {metrics['baseline']:.3g})."
        for object_type, metrics in report["literals"].items()
    ]
    if report.get("suggestions") is not None and "note" not in report:
        lines.append(f"Stored {report['suggestions']:,} suggested links, apart from the claims.")
    return lines


def _format_answer(answer: Json) -> str:
    prefix = f"{answer['probability']:.3f}  " if "probability" in answer else ""
    return prefix + strip_unprintable(str(answer["object"]))


class Command(base.Command):
    help = """Suggest links that the graph lacks, or answer (entity, relation, ?).

It trains on the store's asserted claims and the DBpedia facts stored locally, reports metrics on
held-out links, and stores suggestions for the browser. They never count as claims. --ask uses
the model that was last trained. Needs the `inference` extra.

examples:
  claimgraph complete
  claimgraph complete --ask Ebola "spread to"
  claimgraph complete --triples facts.tsv --model facts.npz
  claimgraph complete --model facts.npz --ask Paris "born in" --inverse"""

    def add_arguments(self, parser: ArgumentParser) -> None:
        add = parser.add_argument
        add("--triples", type=Path, metavar="FILE", help="train on this table, not on the store")
        add("--ask", nargs=2, metavar=("ENTITY", "RELATION"), help="rank the missing objects")
        add("--inverse", action="store_true", help="with --ask, rank the missing subjects")
        add(
            "--top",
            type=parse_positive_int,
            default=10,
            metavar="N",
            help="number of answers (default: 10)",
        )
        add("--model", type=Path, metavar="FILE", help="default: in the data directory")
        add(
            "--scorers",
            nargs="+",
            type=str.lower,
            choices=SCORERS,
            default=SCORERS,
            metavar="NAME",
            help=f"any of {', '.join(SCORERS)} (default: all, as an ensemble)",
        )
        add(
            "--entities",
            type=parse_positive_int,
            default=5000,
            metavar="N",
            help=f"keep the N of highest degree (default: 5000; at most {_MAX_ENTITIES})",
        )
        add(
            "--seed",
            type=base.parse_seed,
            default=0,
            metavar="N",
            help="the random seed (default: 0)",
        )
        base.add_json_option(parser)

    def handle(self, *, ask: list[str] | None, as_json: bool, **options: Any) -> str:
        if options["entities"] > _MAX_ENTITIES:
            raise ClaimgraphError(f"--entities can be at most {_MAX_ENTITIES:,}")
        if options["inverse"] and not ask:
            raise ClaimgraphError("--inverse requires --ask")
        model_path = options["model"] or settings.DATA_HOME / COMPLETION_MODEL
        if options["model"] and (options["triples"] or not ask):
            from pipeline.utils.npz import require_replaceable

            require_replaceable(model_path, "scorers")
        require_inference_extra()
        from pipeline.inference.completion.model import CompletionModel

        model: CompletionModel | None
        if ask and not options["triples"]:
            model, metadata = CompletionModel.from_file(model_path)
            report, result, lines = metadata["report"], {}, []
        else:
            model, report = self._train_model(model_path, options)
            result, lines = report, _format_report(report)
        if ask and model:
            result = self._run_query(model, report, ask, options) | result
            lines += map(_format_answer, result["answers"])
        if "note" in result:
            lines.append(result["note"])
        return json.dumps(result) if as_json else "\n".join(lines)

    def _train_model(self, model_path: Path, options: Json) -> tuple[CompletionModel | None, Json]:
        from pipeline.inference.completion import suggestions
        from pipeline.inference.completion.dataset import filter_by_degree
        from pipeline.inference.completion.facts import read_facts
        from pipeline.inference.completion.training import train_completion_model
        from pipeline.store.refresh import open_graph
        from pipeline.utils.npz import check_model_path

        if options["model"]:
            check_model_path(model_path)
        scorer_names, seed = list(dict.fromkeys(options["scorers"])), options["seed"]
        if triples_path := options["triples"]:
            facts = filter_by_degree(read_facts(triples_path), options["entities"])
            return train_completion_model(
                facts, scorer_names, model_path, source=triples_path.name, seed=seed
            )
        open_graph()
        facts = suggestions.load_training_facts(options["entities"])
        model, report = train_completion_model(
            facts, scorer_names, model_path, source=_STORE_SOURCE, seed=seed
        )
        beats_baseline = model and report["links"]["beats_frequency"]
        return model, report | {
            "suggestions": suggestions.replace_suggestions(model if beats_baseline else None)
        }

    def _run_query(
        self, model: CompletionModel, report: Json, query: list[str], options: Json
    ) -> Json:
        from pipeline.inference.completion import queries, suggestions
        from pipeline.store.refresh import open_graph

        (entity, relation), top_k, inverse = query, options["top"], options["inverse"]
        if report["source"] != _STORE_SOURCE:
            return queries.answer_query(
                model, report, entity, relation, top_k=top_k, inverse=inverse
            )
        open_graph()
        return suggestions.answer_node_query(
            model, report, entity, relation, top_k=top_k, inverse=inverse
        )
