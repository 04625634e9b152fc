"""Model files: arrays and JSON metadata in one .npz archive.

They contain no pickle, so they are safe to share.
"""

import json
import zipfile
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from pipeline.utils.atomic_write import open_atomic_writer
from pipeline.utils.errors import ClaimgraphError

ArrayGroups = Mapping[str, Sequence[NDArray[Any]]]


def check_model_path(path: Path) -> None:
    """Raise an error if saving a model to `path` would replace a file that is not a model."""
    if not path.is_file() or not path.stat().st_size:
        return
    if not (zipfile.is_zipfile(path) and zipfile.Path(path, "header.npy").exists()):
        raise ClaimgraphError(
            f"cannot write {path}: it exists and is not a model; delete it, or choose another name"
        )


def save_model_file(path: Path, metadata: dict[str, Any], arrays: ArrayGroups) -> None:
    """Write `metadata` and the named groups of `arrays` to `path` atomically."""
    arrays_by_key: dict[str, Any] = {
        f"{group}/{i}": array for group in arrays for i, array in enumerate(arrays[group])
    }
    header = json.dumps([metadata, {group: len(arrays[group]) for group in arrays}])
    path.parent.mkdir(parents=True, exist_ok=True, mode=0o700)
    with open_atomic_writer(path, binary=True, mode=0o600) as file:
        np.savez(file, header=np.frombuffer(header.encode(), np.uint8), **arrays_by_key)


def require_replaceable(path: Path, metadata_key: str) -> None:
    """Raise if `path` exists and is not a model whose metadata has `metadata_key`."""
    hint = "training would replace it, so delete it or give another --model"
    if path.exists():
        load_model_file(path, metadata_key, hint=hint)


def load_model_file(
    path: Path, metadata_key: str, *, hint: str
) -> tuple[dict[str, Any], ArrayGroups]:
    """Return the metadata and array groups in `path`.

    `metadata_key` identifies the type of model. `hint` is appended to the error if the file is
    missing, corrupt or lacks that key.
    """
    if not path.exists():
        raise ClaimgraphError(f"no model file at {path}: {hint}")
    if not path.is_file():
        raise ClaimgraphError(f"{path} is not a regular file: {hint}")
    try:
        with np.load(path) as file:
            metadata, group_sizes = json.loads(file["header"].tobytes())
            if metadata_key not in metadata:
                raise ClaimgraphError(f"{path} is another command's model: {hint}")
            return metadata, {
                group: [file[f"{group}/{i}"] for i in range(size)]
                for group, size in group_sizes.items()
            }
    except (ValueError, KeyError, TypeError, EOFError, zipfile.BadZipFile) as error:
        raise ClaimgraphError(f"{path} is corrupt or is not a model file: {hint}") from error
