"""Paths and loading of the bundled model files."""

from pathlib import Path

from nre.onnx_model import OnnxModel
from pipeline.utils.errors import ClaimgraphError

MODEL_DIRECTORY = Path(__file__).parents[1] / "trained"
ENCODER_PATH = MODEL_DIRECTORY / "encoder.onnx"
ARC_LABELS_PATH = MODEL_DIRECTORY / "arc_labels.onnx"
TOKENIZER_PATH = MODEL_DIRECTORY / "tokenizer.json"
VERIFIER_PATH = MODEL_DIRECTORY / "verifier.npz"
STANCE_PATH = MODEL_DIRECTORY / "stance.npz"
THREAD_STANCE_PATH = MODEL_DIRECTORY / "thread_stance.npz"
FRAMES_PATH = MODEL_DIRECTORY / "frames.onnx"


def read_encoder_fingerprint() -> str:
    """Return the encoder's fingerprint, from the smallest model file that contains it."""
    return str(OnnxModel(ARC_LABELS_PATH).metadata["encoder"])


def load_head_model(path: Path, encoder_fingerprint: str) -> OnnxModel:
    """Load a model that takes the encoder's vectors.

    Raise unless it was trained for `encoder_fingerprint`.
    """
    model = OnnxModel(path)
    check_encoder_fingerprint(path, model.metadata["encoder"], encoder_fingerprint)
    return model


def check_encoder_fingerprint(path: Path, actual: str, expected: str) -> None:
    """Raise unless `actual`, the encoder that the model at `path` was trained on, is `expected`."""
    if actual != expected:
        raise ClaimgraphError(
            f"{path.name} was trained on another encoder than the installed one;"
            " reinstall claimgraph, or finish the rebuild with `claimgraph train all`"
        )
