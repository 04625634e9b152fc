"""Export of a TensorFlow function to an int8 ONNX file."""

import json
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import onnx
import tensorflow as tf
import tf2onnx
from onnxruntime.quantization import QuantType, quantize_dynamic

from nre.static_quantization import ONNX_RUNTIME_DOMAIN, ModelInputs, quantize_matmuls


def _fuse_gelu(graph: onnx.GraphProto) -> None:
    """Replace the five nodes of each x * (erf(x * c) + 1) * 0.5 in `graph` with one node.

    FastGelu approximates it to within 0.001, which is less than the quantisation step.
    """
    producers = {name: node for node in graph.node for name in node.output}
    consumers = {name: node for node in graph.node for name in node.input}
    for erf in [node for node in graph.node if node.op_type == "Erf"]:
        chain = [producers[erf.input[0]], erf]
        for _ in range(3):
            chain.append(consumers[chain[-1].output[0]])
        fused = onnx.helper.make_node(
            "FastGelu", chain[0].input[:1], chain[-1].output, domain=ONNX_RUNTIME_DOMAIN
        )
        chain.pop().CopyFrom(fused)
        for node in chain:
            graph.node.remove(node)


def export_onnx(
    function: Callable[..., Any],
    inputs: Sequence[tf.TensorSpec],
    path: Path,
    metadata: dict[str, Any],
    samples: Sequence[ModelInputs] = (),
) -> None:
    """Write `function` to `path` as an int8 ONNX model, with `metadata` for `OnnxModel.metadata`.

    With calibration `samples`, the scales are static, so one batch can mix rows of different posts.
    """
    model, _ = tf2onnx.convert.from_function(tf.function(function), list(inputs), opset=17)
    path.parent.mkdir(parents=True, exist_ok=True)
    if samples:
        model.opset_import.append(onnx.helper.make_opsetid(ONNX_RUNTIME_DOMAIN, 1))
        _fuse_gelu(model.graph)
        quantize_matmuls(model, samples)
    quantize_dynamic(
        model,
        path,
        op_types_to_quantize=["MatMul", "Gather"],
        per_channel=True,
        reduce_range=True,
        weight_type=QuantType.QInt8,
        extra_options={"DefaultTensorType": onnx.TensorProto.FLOAT},
    )
    write_metadata(path, metadata)


def write_metadata(path: Path, metadata: dict[str, Any]) -> None:
    model = onnx.load(path)
    onnx.helper.set_model_props(model, {"claimgraph": json.dumps(metadata)})
    onnx.save(model, path)
