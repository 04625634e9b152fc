"""The pretrained network, and checkpoints of the text network."""

import json
from collections.abc import Sequence
from pathlib import Path

from huggingface_hub import hf_hub_download
from safetensors.numpy import load_file

from pipeline.training.text.network import LabelSets, LayerSize, TextNetwork
from pipeline.utils.atomic_write import open_atomic_writer
from pipeline.utils.errors import ClaimgraphError

BASE_MODEL = "sentence-transformers/all-MiniLM-L6-v2"


def download_tokenizer() -> Path:
    return Path(hf_hub_download(BASE_MODEL, "tokenizer.json"))


def load_checkpoint(directory: Path) -> tuple[TextNetwork, LabelSets]:
    if not (directory / "state.json").exists():
        raise ClaimgraphError(f"{directory} has no checkpoint: run `claimgraph train all` first")
    state = json.loads((directory / "state.json").read_text(encoding="utf-8"))
    label_sets = LabelSets(**state["classes"])
    network = load_pretrained_network(label_sets, [LayerSize(*size) for size in state["sizes"]])
    network.load_weights(directory / "text.weights.h5")
    return network, label_sets


def save_checkpoint(
    directory: Path, network: TextNetwork, label_sets: LabelSets, completed_epochs: int
) -> None:
    directory.mkdir(parents=True, exist_ok=True)
    network.save_weights(directory / "next.weights.h5")
    (directory / "next.weights.h5").replace(directory / "text.weights.h5")
    sizes = [block.size for block in network.encoder.blocks]
    state = {"rounds_done": completed_epochs, "sizes": sizes, "classes": vars(label_sets)}
    with open_atomic_writer(directory / "state.json") as file:
        json.dump(state, file)


def get_student_directory(checkpoint_directory: Path) -> Path:
    return checkpoint_directory / "student"


def read_completed_epochs(directory: Path) -> int:
    state_path = directory / "state.json"
    return (
        json.loads(state_path.read_text(encoding="utf-8"))["rounds_done"]
        if state_path.exists()
        else 0
    )


def load_pretrained_network(label_sets: LabelSets, sizes: Sequence[LayerSize]) -> TextNetwork:
    return TextNetwork(
        load_file(hf_hub_download(BASE_MODEL, "model.safetensors")), label_sets, sizes
    )
