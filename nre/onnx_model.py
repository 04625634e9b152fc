"""ONNX Runtime inference, shared by every exported network in the project."""

import json
from pathlib import Path
from typing import Any

import onnxruntime
from numpy.typing import NDArray


def create_session(model: Path | bytes) -> onnxruntime.InferenceSession:
    options = onnxruntime.SessionOptions()
    # Work is parallelised across processes, so each session uses one thread.
    options.intra_op_num_threads = options.inter_op_num_threads = 1
    return onnxruntime.InferenceSession(model, options, ["CPUExecutionProvider"])


class OnnxModel:
    def __init__(self, path: Path) -> None:
        self._session = create_session(path)
        self._input_names = [model_input.name for model_input in self._session.get_inputs()]
        metadata_map = self._session.get_modelmeta().custom_metadata_map
        self.metadata: dict[str, Any] = json.loads(metadata_map["claimgraph"])

    def __call__(self, *inputs: NDArray[Any]) -> list[NDArray[Any]]:
        return list(self._session.run(None, dict(zip(self._input_names, inputs, strict=True))))
