"""Models that predict facts which no post states. Their predictions never count as claims."""

from pipeline.utils import optional_dependencies

_REQUIRED_MODULES = (
    "tensorflow",
    "keras",
    "huggingface_hub",
    "onnx",
    "PIL",
    "safetensors",
    "scipy",
)


def require_inference_extra() -> None:
    """Raise ClaimgraphError unless the packages of the `inference` extra are installed."""
    optional_dependencies.require_extra("inference", _REQUIRED_MODULES, needed_by="this command")
