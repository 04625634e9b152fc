"""Pretrained models that are not bundled: loaded from the Hugging Face Hub or a local directory."""

import os
from dataclasses import dataclass
from pathlib import Path

from pipeline.utils.errors import ClaimgraphError

MODELS_ENV_VAR = "CLAIMGRAPH_MODELS"


@dataclass(frozen=True)
class PretrainedModel:
    repository: str
    revision: str  # pinned, for reproducible embeddings and offline use of the cache
    files: tuple[str, ...]

    def fetch_files(self) -> list[Path]:
        """Return the paths of `files` in $CLAIMGRAPH_MODELS, or download them to the Hub cache."""
        if directory := os.environ.get(MODELS_ENV_VAR):
            paths = [Path(directory).expanduser() / self.repository / name for name in self.files]
            if missing_paths := [path for path in paths if not path.is_file()]:
                raise ClaimgraphError(f"{MODELS_ENV_VAR} is set, but {missing_paths[0]} is missing")
            return paths
        from huggingface_hub import hf_hub_download

        try:
            return [
                Path(hf_hub_download(self.repository, name, revision=self.revision))
                for name in self.files
            ]
        except OSError as error:
            raise ClaimgraphError(
                f"cannot download {self.repository} from the Hugging Face hub"
                f" ({type(error).__name__}); retry online, or copy {' and '.join(self.files)}"
                f" into DIR/{self.repository} and set {MODELS_ENV_VAR}=DIR"
            ) from error


SENTENCE_MODEL = PretrainedModel(
    "Xenova/all-MiniLM-L6-v2",
    "751bff37182d3f1213fa05d7196b954e230abad9",
    ("onnx/model_quantized.onnx", "tokenizer.json"),
)
IMAGE_MODEL = PretrainedModel(
    "timm/resnet18.a1_in1k", "491b427b45c94c7fb0e78b5474cc919aff584bbf", ("model.safetensors",)
)
