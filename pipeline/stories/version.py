"""Hashes of the code and models that group posts, and of those that describe their stories."""

from functools import cache
from pathlib import Path

from pipeline.utils.hashing import hash_files
from pipeline.utils.model_files import MODEL_DIRECTORY, THREAD_STANCE_PATH

_DIRECTORY = Path(__file__).parent
_DESCRIPTIONS_PATH = _DIRECTORY / "descriptions.py"
_QUERY_TIME_PATHS = {_DIRECTORY / "events.py", _DIRECTORY / "matching.py"}


@cache
def compute_grouping_version() -> str:
    paths = {*_DIRECTORY.glob("*.py"), *_DIRECTORY.glob("*.toml"), *MODEL_DIRECTORY.glob("story_*")}
    paths = paths - {_DESCRIPTIONS_PATH, *_QUERY_TIME_PATHS} | {
        MODEL_DIRECTORY / "merging_lexicon.npz"
    }
    return hash_files(sorted(paths, key=Path.as_posix))


@cache
def compute_summary_version() -> str:
    paths = [_DESCRIPTIONS_PATH, *_DIRECTORY.with_name("stance").glob("*.py"), THREAD_STANCE_PATH]
    return hash_files(sorted(paths, key=Path.as_posix))
