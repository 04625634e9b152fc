"""Evaluation of the frame and role classifiers on FrameNet's full-text documents."""

from pathlib import Path

from pipeline.frames.frame_classifier import FrameClassifier
from pipeline.frames.role_classifier import RoleClassifier
from pipeline.text.model import TextModel
from pipeline.training.frames.examples import encode_frame_examples
from pipeline.training.frames.framenet import FrameNet


def _compute_accuracy(results: list[bool]) -> float:
    return round(100 * sum(results) / max(len(results), 1), 1)


def evaluate_frame_models(
    data_directory: Path, framenet_directory: Path, split: str
) -> dict[str, float]:
    """Return frame accuracy with gold targets and lexical units, and role accuracy with gold frames
    and argument spans too.
    """
    model = TextModel()
    frame_classifier, role_classifier = (
        FrameClassifier(model.fingerprint),
        RoleClassifier(model.fingerprint),
    )
    frame_results, role_results, verb_role_results, joint_results = [], [], [], []
    for sentence in encode_frame_examples(
        FrameNet(framenet_directory, data_directory).read_full_text(split), model
    ):
        words = [
            (target.lexical_unit, sentence.vectors[target.word_index])
            for target in sentence.targets
        ]
        predictions = dict(
            zip(sentence.targets, frame_classifier.predict_frames(words), strict=True)
        )
        correct_targets = {
            t for t, prediction in predictions.items() if prediction and prediction.frame == t.frame
        }
        frame_results += [target in correct_targets for target in sentence.targets]
        arguments = list(sentence.iter_arguments())
        role_predictions = role_classifier(
            [(role_query, sentence.vectors) for role_query, _ in arguments]
        )
        for ((frame, word, _), role), (predicted_role, _) in zip(
            arguments, role_predictions, strict=True
        ):
            role_results.append(predicted_role == role)
            verb_role_results += [predicted_role == role] * (word.pos == "VERB")
            joint_results.append(
                predicted_role == role
                and any((t.frame, t.word_index) == (frame, word.i) for t in correct_targets)
            )
    return {
        "frame_accuracy": _compute_accuracy(frame_results),
        "role_accuracy": _compute_accuracy(role_results),
        "role_accuracy_of_verbs": _compute_accuracy(verb_role_results),
        "frame_and_role_accuracy": _compute_accuracy(joint_results),
    }
