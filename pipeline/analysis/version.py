"""The analysis version: a hash of the code, models and libraries that determine an analysis."""

import unicodedata
from functools import cache
from importlib.metadata import distributions, version
from pathlib import Path

from pipeline.kb.paths import CONTENTS_FILE
from pipeline.schema.analysis_config import AnalysisConfig
from pipeline.utils.hashing import TEXT_SUFFIXES, compute_id, hash_files, to_public_id

ROOT_DIRECTORY = Path(__file__).parents[2]
# Files and directories, relative to ROOT_DIRECTORY. A change in one outdates all stored analyses.
INCLUDED_PATHS = (
    "nre/demonyms.tsv",
    "nre/extractor.py",
    "nre/onnx_model.py",
    "nre/relations.tsv",
    "nre/schema.py",
    "nre/scoring.py",
    "nre/sentences.py",
    "nre/settings.py",
    "openie",
    "pipeline/analysis",
    "pipeline/frames",
    "pipeline/kb/candidates.py",
    "pipeline/kb/index_writer.py",
    "pipeline/kb/name_index.py",
    "pipeline/linking",
    "pipeline/parsers",
    "pipeline/schema",
    "pipeline/text",
    "pipeline/trained",
    "pipeline/utils/model_files.py",
)
# Files in those directories, or imported by the analyzer, that cannot change a result.
EXCLUDED_PATHS = (
    "nre/__init__.py",
    "pipeline/__init__.py",
    "pipeline/analysis/dask_executor.py",
    "pipeline/analysis/executors.py",
    "pipeline/analysis/serializers.py",
    "pipeline/analysis/version.py",
    "pipeline/kb/__init__.py",
    "pipeline/kb/paths.py",
    "pipeline/text/component.py",
    "pipeline/trained/commonsense.npz",
    "pipeline/trained/frame_relations.tsv",
    # These are in the merging version, whose change needs no new analysis.
    "pipeline/trained/merging_lexicon.npz",
    "pipeline/trained/merging_forest.npz",
    # It reads stored analyses.
    "pipeline/trained/thread_stance.npz",
    # A store compares the metadata of the one relation model that it uses.
    "pipeline/trained/relations.onnx",
    "pipeline/trained/relations_rnn.onnx",
    "pipeline/utils/__init__.py",
    "pipeline/utils/batching.py",
    "pipeline/utils/errors.py",
    "pipeline/utils/optional_dependencies.py",
)
# Their dictionaries and language profiles determine results.
_LIBRARIES = ("ftfy", "lemminflect", "py3langid")
_BINARY_SUFFIXES = {".marisa", ".npz", ".onnx"}


def list_versioned_files(root_directory: Path = ROOT_DIRECTORY) -> list[Path]:
    """Return the files that the analysis version covers, in the same order on every platform."""
    included_paths = [root_directory / name for name in INCLUDED_PATHS]
    paths = {
        path
        for included_path in included_paths
        for path in (included_path, *included_path.rglob("*"))
        if path.suffix in TEXT_SUFFIXES | _BINARY_SUFFIXES and not path.name.startswith(".")
    }
    paths.difference_update(root_directory / name for name in EXCLUDED_PATHS)
    return sorted(paths, key=Path.as_posix)


@cache
def _hash_installation() -> int:
    """Hash once per process, because a process keeps the code that it has imported."""
    library_versions = [version(name) for name in _LIBRARIES]
    return compute_id(
        hash_files(list_versioned_files()), library_versions, unicodedata.unidata_version
    )


def compute_analysis_version(config: AnalysisConfig) -> str:
    """Return the version of the installed analysis with the parser `config.parser`."""
    package_names = config.parser.split(":", 1)  # "spacy:MODEL" depends on both packages
    parser_versions = [
        sorted({package.version for package in distributions(name=name)})
        for name in package_names
        if name
    ]
    return to_public_id(compute_id(_hash_installation(), config.parser, parser_versions))


def hash_custom_files(config: AnalysisConfig) -> str:
    """Return a hash of the user's own relation model and name index."""
    model_path = Path(config.nre)
    paths = [model_path, *model_path.glob("model.onnx")] if model_path.is_absolute() else []
    paths += [config.index_directory / CONTENTS_FILE] if config.index_directory else []
    return hash_files(filter(Path.is_file, paths))
