"""The merging version: a hash of the code and models that derive the graph from analyses."""

from functools import cache
from pathlib import Path

from pipeline.utils.hashing import hash_files
from pipeline.utils.model_files import MODEL_DIRECTORY


@cache
def compute_merging_version() -> str:
    patterns = ("*.py", "*.toml", "*.tsv")
    paths = [path for pattern in patterns for path in Path(__file__).parent.glob(pattern)]
    return hash_files(sorted([*paths, *MODEL_DIRECTORY.glob("merging_*")], key=Path.as_posix))
