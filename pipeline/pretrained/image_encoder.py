"""Image embeddings from a pretrained ResNet-18 (He et al., 2016), run in ONNX Runtime."""

import warnings
from pathlib import Path
from typing import IO, Any

import numpy as np
from numpy.typing import NDArray
from onnx import TensorProto, helper, numpy_helper
from PIL import Image, ImageOps
from safetensors.numpy import load_file

from nre.onnx_model import create_session
from pipeline.pretrained.downloads import IMAGE_MODEL
from pipeline.utils.errors import ClaimgraphError

MAX_IMAGE_BYTES = 20_000_000
MAX_PIXELS = 40_000_000
IMAGE_FORMATS = ("JPEG", "PNG", "WEBP", "GIF", "BMP")
IMAGE_SUFFIXES = (".jpg", ".jpeg", ".png", ".webp", ".gif", ".bmp")
_IMAGE_SIZE = 128
_BINS_PER_CHANNEL = 5
IMAGE_EMBEDDING_DIM = 64 + 128 + 256 + 512 + _BINS_PER_CHANNEL**3
_IMAGENET_MEAN, _IMAGENET_STD = np.array([[0.485, 0.456, 0.406], [0.229, 0.224, 0.225]], np.float32)

Pixels = NDArray[np.uint8]


class InvalidImageError(ClaimgraphError):
    """An image cannot be read, downloaded or decoded. Callers skip it and continue."""


def read_image(path: Path) -> Pixels:
    try:
        if not path.is_file():
            raise InvalidImageError("no such file")
        if path.stat().st_size > MAX_IMAGE_BYTES:
            raise InvalidImageError(f"file exceeds {MAX_IMAGE_BYTES // 10**6} MB")
        with path.open("rb") as file:
            return decode_image(file)
    except OSError as error:
        raise InvalidImageError(error.strerror) from error


def decode_image(file: IO[bytes]) -> Pixels:
    """Decode `file` to a square RGB array of `_IMAGE_SIZE` pixels a side, composited over white."""
    size_error = InvalidImageError(f"image exceeds {MAX_PIXELS // 10**6} million pixels")
    try:
        with (
            warnings.catch_warnings(action="ignore"),
            Image.open(file, formats=IMAGE_FORMATS) as image,
        ):
            if image.width * image.height > MAX_PIXELS:
                raise size_error
            image.draft("RGB", (_IMAGE_SIZE, _IMAGE_SIZE))
            resized_image = (
                ImageOps.exif_transpose(image).convert("RGBA").resize((_IMAGE_SIZE, _IMAGE_SIZE))
            )
    except Image.DecompressionBombError as error:
        raise size_error from error
    except (OSError, ValueError, SyntaxError, EOFError) as error:
        raise InvalidImageError(f"corrupt, or not one of {', '.join(IMAGE_FORMATS)}") from error
    background = Image.new("RGBA", resized_image.size, "white")
    return np.asarray(Image.alpha_composite(background, resized_image).convert("RGB"))


def _build_resnet(weights: dict[str, NDArray[Any]]) -> bytes:
    """Build a serialized ONNX ResNet-18 from timm `weights`.

    It outputs the global average pool of each of its four stages.
    """
    nodes: list[Any] = []

    def add_node(operator: str, *inputs: str, **attributes: Any) -> str:
        name = f"value{len(nodes)}"
        nodes.append(helper.make_node(operator, inputs, [name], **attributes))
        return name

    def add_conv_block(tensor_name: str, conv_name: str, norm_name: str, stride: int = 1) -> str:
        pads = [weights[f"{conv_name}.weight"].shape[-1] // 2] * 4
        tensor_name = add_node(
            "Conv", tensor_name, f"{conv_name}.weight", strides=[stride] * 2, pads=pads
        )
        parameter_names = ("weight", "bias", "running_mean", "running_var")
        return add_node(
            "BatchNormalization",
            tensor_name,
            *(f"{norm_name}.{parameter}" for parameter in parameter_names),
        )

    activation = add_node("Relu", add_conv_block("pixels", "conv1", "bn1", 2))
    activation = add_node("MaxPool", activation, kernel_shape=[3, 3], strides=[2, 2], pads=[1] * 4)
    pooled_outputs = []
    for stage in range(1, 5):
        for block in (f"layer{stage}.0", f"layer{stage}.1"):
            stride = 2 if f"{block}.downsample.0.weight" in weights else 1
            residual = add_node(
                "Relu", add_conv_block(activation, f"{block}.conv1", f"{block}.bn1", stride)
            )
            residual = add_conv_block(residual, f"{block}.conv2", f"{block}.bn2")
            if stride == 2:
                activation = add_conv_block(
                    activation, f"{block}.downsample.0", f"{block}.downsample.1", stride
                )
            activation = add_node("Relu", add_node("Add", activation, residual))
        pooled_outputs.append(add_node("GlobalAveragePool", activation))
    input_names = {name for node in nodes for name in node.input}
    graph = helper.make_graph(
        nodes,
        "resnet18",
        [
            helper.make_tensor_value_info(
                "pixels", TensorProto.FLOAT, (1, 3, _IMAGE_SIZE, _IMAGE_SIZE)
            )
        ],
        [helper.make_tensor_value_info(name, TensorProto.FLOAT, None) for name in pooled_outputs],
        [
            numpy_helper.from_array(array, name)
            for name, array in weights.items()
            if name in input_names
        ],
    )
    model = helper.make_model_gen_version(graph, opset_imports=[helper.make_opsetid("", 17)])
    return bytes(model.SerializeToString())


def _compute_color_histogram(pixels: Pixels) -> NDArray[np.float32]:
    """Return the square root of the RGB histogram of the centre crop of `pixels`.

    The features of an object classifier retain little colour information.
    """
    center_crop = pixels[
        _IMAGE_SIZE // 4 : -_IMAGE_SIZE // 4, _IMAGE_SIZE // 4 : -_IMAGE_SIZE // 4
    ].reshape(-1, 3)
    bins = (
        center_crop.astype(np.int64) * _BINS_PER_CHANNEL // 256
    ) @ _BINS_PER_CHANNEL ** np.arange(3)
    return np.sqrt(np.bincount(bins, minlength=_BINS_PER_CHANNEL**3)).astype(np.float32)


class ImageEncoder:
    def __init__(self) -> None:
        [weights_path] = IMAGE_MODEL.fetch_files()
        self._session = create_session(_build_resnet(load_file(weights_path)))

    def __call__(self, pixels: Pixels) -> NDArray[np.float32]:
        """Return the unit-length embedding of `pixels`.

        Each ResNet stage and the colour histogram have equal weight.
        """
        normalized_pixels = (pixels.astype(np.float32) / 255 - _IMAGENET_MEAN) / _IMAGENET_STD
        stage_outputs = self._session.run(
            None, {"pixels": normalized_pixels.transpose(2, 0, 1)[None]}
        )
        feature_blocks = [
            *(stage.ravel() for stage in stage_outputs),
            _compute_color_histogram(pixels),
        ]
        embedding = np.concatenate(
            [block / (np.linalg.norm(block) + 1e-9) for block in feature_blocks]
        )
        return np.asarray(embedding / np.linalg.norm(embedding), np.float32)
