"""The `train` command, which rebuilds the bundled models."""

from argparse import ArgumentParser
from pathlib import Path
from typing import Any

from pipeline.graph.filter_parsing import parse_positive_int
from pipeline.management import base
from pipeline.management.wordnet_options import add_wordnet_option
from pipeline.utils import optional_dependencies

STAGES = (
    "text",
    "student",
    "relations",
    "frames",
    "names",
    "linker",
    "confidence",
    "verifier",
    "stance",
    "commonsense",
    "merging",
    "stories",
)


class Command(base.Command):
    help = """Rebuild the bundled models, in place.

The stages run in the order text, student, relations, frames, names, linker, confidence, verifier,
stance, commonsense, merging, stories. `student` distills and exports the bundled text model, which
then needs all but `names`, `commonsense`, `merging` and `stories` after it.
docs/training.md lists the data.

example:
  claimgraph train all --data DATA"""

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("stage", choices=("all", *STAGES))
        base.add_data_options(parser)
        add_wordnet_option(parser)
        parser.add_argument(
            "--checkpoints",
            type=Path,
            default=Path("checkpoints"),
            metavar="DIRECTORY",
            help="where the text model is saved, and resumed from (default: checkpoints)",
        )
        parser.add_argument(
            "--rounds",
            type=parse_positive_int,
            metavar="N",
            help="the number of epochs (default: 12 for text, 3 for each student step)",
        )
        parser.add_argument("--seed", type=int, default=0, metavar="N", help="default: 0")

    def handle(
        self,
        *,
        stage: str,
        data: Path,
        framenet: Path,
        checkpoints: Path,
        rounds: int | None,
        seed: int,
        **options: Any,
    ) -> None:
        optional_dependencies.require_extra(
            "train", ("tensorflow", "tf2onnx", "sklearn"), needed_by="training"
        )
        from pipeline.training import confidence
        from pipeline.training.frames import train_frames
        from pipeline.training.frames.framenet import FrameNet
        from pipeline.training.linking import name_index, train
        from pipeline.training.relations import train as relation_model
        from pipeline.training.text import distillation, onnx_export, pseudo_labels
        from pipeline.training.text import train as text_model
        from pipeline.training.text.checkpoints import get_student_directory
        from pipeline.training.text.training_data import TrainingData

        stages = STAGES if stage == "all" else (stage,)
        if "text" in stages or "student" in stages:
            training_data = TrainingData.from_directory(data, FrameNet(framenet, data))
        if "text" in stages:
            texts = pseudo_labels.sample_well_formed_texts(data)
            text_model.train_text_model(
                training_data, texts, checkpoints, epochs=rounds or 12, seed=seed
            )
        if "student" in stages:
            distillation.train_student(
                training_data, data, checkpoints, epochs=rounds or 3, seed=seed
            )
            calibration_texts = [
                example.to_surface_tokens()
                for example in (*training_data.ner_examples[::20], *training_data.dev_treebank)
            ]
            onnx_export.export_text_model(get_student_directory(checkpoints), calibration_texts)
        if "relations" in stages:
            relation_model.train_relation_model(data, checkpoints, seed=seed)
        if "frames" in stages:
            train_frames.train_frame_model(FrameNet(framenet, data), checkpoints, seed=seed)
        if "names" in stages:
            name_index.build_name_index(data / "dbpedia")
        if "linker" in stages:
            train.fit_linker(data)
        if "confidence" in stages:
            confidence.fit_confidence_models(data)
        if "verifier" in stages:
            from pipeline.training.verifier.train import train_verifier

            train_verifier(data)
        if "stance" in stages:
            from pipeline.training.stance.train import train_stance_models

            train_stance_models(data)
        if "commonsense" in stages:
            from pipeline.training.commonsense import train_commonsense_model

            train_commonsense_model(data, options["wordnet"])
        if "merging" in stages:
            from pipeline.training.merging.train import train_merging_model

            train_merging_model(data, options["wordnet"])
        if "stories" in stages:
            from pipeline.training.stories.term_weights import train_term_weights

            train_term_weights(data)
