"""Static int8 quantisation of matrix products, with scales calibrated in advance.

A row's output is then independent of its batch, so the graph does not depend on the order of posts.
"""

from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np
import onnx
from numpy.typing import NDArray
from onnx import helper, numpy_helper

from nre.onnx_model import create_session

ModelInputs = Sequence[NDArray[Any]]

# Seven-bit weights cannot overflow on processors without VNNI, so all give the same sums.
_MAX_QUANTIZED_WEIGHT = 63
ONNX_RUNTIME_DOMAIN = "com.microsoft"  # the domain of ONNX Runtime's contrib operators


def _calibrate_ranges(
    model: onnx.ModelProto, tensor_names: list[str], samples: Iterable[ModelInputs]
) -> NDArray[Any]:
    """Return the minimum and maximum of each of `tensor_names`, as medians over `samples`."""
    calibration_model = onnx.ModelProto()
    calibration_model.CopyFrom(model)
    calibration_model.graph.output.extend(map(helper.make_empty_tensor_value_info, tensor_names))
    run_model = create_session(calibration_model.SerializeToString()).run
    input_names = [model_input.name for model_input in model.graph.input]
    results = (
        run_model(tensor_names, dict(zip(input_names, sample, strict=True))) for sample in samples
    )
    sample_ranges = [
        [(min(values.min(), 0), max(values.max(), 0)) for values in tensors] for tensors in results
    ]
    return np.asarray(np.median(sample_ranges, 0))


def quantize_matmuls(model: onnx.ModelProto, samples: Iterable[ModelInputs]) -> None:
    """Quantise the constant-weight MatMul nodes of `model` in place, calibrating on `samples`."""
    graph = model.graph
    constants = {tensor.name: numpy_helper.to_array(tensor) for tensor in graph.initializer}
    matmuls = [n for n in graph.node if n.op_type == "MatMul" and n.input[1] in constants]
    input_names = list(dict.fromkeys(matmul.input[0] for matmul in matmuls))
    ranges = dict(zip(input_names, _calibrate_ranges(model, input_names, samples), strict=True))
    bias_nodes = {
        n.input[0]: n for n in graph.node if n.op_type == "Add" and n.input[1] in constants
    }

    def add_constant(name: str, value: Any, dtype: type) -> str:
        constants[name] = np.asarray(value, dtype)
        return name

    nodes, fused_nodes = [], []
    for node in graph.node:
        if node not in matmuls:
            nodes += [] if node in fused_nodes else [node]
            continue
        input_name, weight_name = node.input
        quantized_name, scale_name, zero_point_name = (
            f"{input_name} {suffix}" for suffix in ("int8", "scale", "zero")
        )
        if scale_name not in constants:
            low, high = ranges[input_name]
            add_constant(scale_name, (high - low) / 255, np.float32)
            add_constant(zero_point_name, round(255 * low / (low - high)), np.uint8)
            nodes.append(
                helper.make_node(
                    "QuantizeLinear", [input_name, scale_name, zero_point_name], [quantized_name]
                )
            )
        weight_scales = np.abs(constants[weight_name]).max(0) / _MAX_QUANTIZED_WEIGHT + 1e-12
        operands = [
            quantized_name,
            add_constant(
                f"{weight_name} int8", np.round(constants[weight_name] / weight_scales), np.int8
            ),
            scale_name,
            add_constant(f"{weight_name} scale", weight_scales, np.float32),
            zero_point_name,
        ]
        if bias := bias_nodes.get(node.output[0]):
            fused_nodes.append(bias)
            operands += ["", bias.input[1]]
        outputs = (bias or node).output
        nodes.append(
            helper.make_node("MatMulIntegerToFloat", operands, outputs, domain=ONNX_RUNTIME_DOMAIN)
        )
    used_names = {name for node in nodes for name in node.input}
    initializers = [
        numpy_helper.from_array(array, name)
        for name, array in constants.items()
        if name in used_names
    ]
    graph.CopyFrom(helper.make_graph(nodes, graph.name, graph.input, graph.output, initializers))
