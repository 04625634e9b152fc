"""The `evaluate` command, which reports a model's metrics on gold data."""

import json
from argparse import ArgumentParser
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

from pipeline.management import base
from pipeline.management.wordnet_options import add_wordnet_option
from pipeline.utils import optional_dependencies

_MODELS = (
    "text",
    "claims",
    "stance",
    "frames",
    "linking",
    "relations",
    "completion",
    "attributes",
    "commonsense",
)


def _evaluate_model(
    model: str, data_directory: Path, split: str, options: Mapping[str, Any]
) -> Mapping[str, Any]:
    from pipeline.inference import require_inference_extra

    match model:
        case "text":
            from pipeline.evaluation.text_model import evaluate_text_model

            return evaluate_text_model(data_directory, split)
        case "claims":
            optional_dependencies.require_extra("train", ["sklearn"], needed_by="evaluate claims")
            from pipeline.evaluation.claims import evaluate_claims

            return evaluate_claims(data_directory, split)
        case "stance":
            optional_dependencies.require_extra("train", ["sklearn"], needed_by="evaluate stance")
            from pipeline.evaluation.stance import evaluate_stance

            return evaluate_stance(data_directory)
        case "frames":
            from pipeline.evaluation.frames import evaluate_frame_models

            return evaluate_frame_models(data_directory, options["framenet"], split)
        case "linking":
            from pipeline.evaluation.linking import evaluate_linker

            return evaluate_linker(data_directory, split)
        case "relations":
            from pipeline.evaluation.relations import evaluate_relation_model

            return evaluate_relation_model(data_directory, options["nre"])
        case "completion":
            require_inference_extra()
            from pipeline.evaluation.completion import evaluate_completion

            return evaluate_completion(data_directory, split)
        case "attributes":
            require_inference_extra()
            from pipeline.evaluation.attributes import evaluate_attributes

            return evaluate_attributes(data_directory, split)
        case "commonsense":
            from pipeline.evaluation.commonsense import evaluate_commonsense

            return evaluate_commonsense(data_directory, split, options["wordnet"])
    raise ValueError(f"unknown model {model!r}")


def _format_metrics(metrics: Mapping[str, Any], prefix: str = "") -> Iterator[str]:
    for name, value in metrics.items():
        if isinstance(value, Mapping):
            yield from _format_metrics(value, f"{prefix}{name}: ")
        else:
            yield f"{value!s:>7}  {prefix}{name}"


class Command(base.Command):
    help = """Score a model on gold data.

example:
  claimgraph evaluate text --data DATA --json"""

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("model", choices=_MODELS)
        base.add_data_options(parser)
        parser.add_argument(
            "--split",
            choices=("dev", "test"),
            default="test",
            help="default: test; relations and stance have only dev",
        )
        parser.add_argument(
            "--nre", choices=("cnn", "rnn"), default="cnn", help="for relations (default: cnn)"
        )
        add_wordnet_option(parser)
        base.add_json_option(parser)

    def handle(self, *, model: str, data: Path, split: str, as_json: bool, **options: Any) -> str:
        metrics = _evaluate_model(model, data, split, options)
        return json.dumps(metrics) if as_json else "\n".join(_format_metrics(metrics))
