import json
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from pipeline.analysis import version
from pipeline.analysis.version import (
    EXCLUDED_PATHS,
    INCLUDED_PATHS,
    ROOT_DIRECTORY,
    hash_files,
    list_versioned_files,
)

# Prints every file that the analysis imports or opens, and every model that it loads.
TRACING_SCRIPT = """
import json, sys
import onnxruntime

paths = set()
sys.addaudithook(lambda event, arguments: event == "open" and paths.add(str(arguments[0])))
create_session = onnxruntime.InferenceSession
onnxruntime.InferenceSession = lambda *a: paths.add(str(a[0])) or create_session(*a)

from pipeline.analysis.analyzer import analyze_texts
from pipeline.schema.analysis_config import AnalysisConfig
from pipeline.schema.stored_analysis import build_stored_analysis
from pipeline.text.cleaning import clean

text = clean("Peruvian poet Maria Lopez was born in Lima, and did not buy #BigBank.").text
assert build_stored_analysis(analyze_texts([text], AnalysisConfig())[0]).statements
paths.update(getattr(module, "__file__", None) or "" for module in list(sys.modules.values()))
print(json.dumps(list(paths)))
"""


def test_version_covers_every_file_that_analyzer_uses():
    output = subprocess.check_output([sys.executable, "-c", TRACING_SCRIPT], cwd=ROOT_DIRECTORY)
    package_directories = [ROOT_DIRECTORY / name for name in ("pipeline", "openie", "nre")]
    used_paths = {
        path
        for path in map(Path, json.loads(output))
        if "__pycache__" not in path.parts and any(map(path.is_relative_to, package_directories))
    }
    assert {path.suffix for path in used_paths} >= {".py", ".toml", ".onnx"}
    excluded_paths = {ROOT_DIRECTORY / name for name in EXCLUDED_PATHS}
    assert used_paths - set(list_versioned_files()) - excluded_paths == set()


def test_version_paths_all_exist():
    names = (*INCLUDED_PATHS, *EXCLUDED_PATHS)
    assert [name for name in names if not (ROOT_DIRECTORY / name).exists()] == []


@pytest.fixture(scope="module")
def installation(tmp_path_factory):
    """A copy of the packages at another path."""
    directory = tmp_path_factory.mktemp("installation")
    for name in ("pipeline", "openie", "nre", "webviz"):
        shutil.copytree(ROOT_DIRECTORY / name, directory / name)
    return directory


@pytest.mark.parametrize(
    ("pattern", "is_covered"),
    [
        ("verb_rules.py", True),
        ("confidence.json", True),
        ("frames.onnx", True),
        ("link_weights.json", True),
        ("names.marisa", True),
        ("cleaning.py", True),
        ("commonsense.npz", False),
        ("webviz/urls.py", False),
        ("nre/training.py", False),
    ],
)
def test_version_changes_only_with_analysis_files(installation, pattern, is_covered):
    (path,) = installation.rglob(pattern)
    content = path.read_bytes()
    path.write_bytes(content + b" ")
    changed_hash = hash_files(list_versioned_files(installation))
    path.write_bytes(content)
    assert (changed_hash != hash_files(list_versioned_files())) == is_covered


def test_version_ignores_location_line_endings_and_editor_files(installation):
    for path in installation.glob("openie/*.*"):
        path.write_bytes(path.read_bytes().replace(b"\r\n", b"\n").replace(b"\n", b"\r\n"))
    for name in ("._tree.py", "tree.py~"):
        (installation / "openie" / name).write_text("backup")
    assert hash_files(list_versioned_files(installation)) == hash_files(list_versioned_files())


def test_version_changes_with_lemmatizer_release(monkeypatch):
    hash_installation = version._hash_installation.__wrapped__
    installed_hash, get_version = hash_installation(), version.version
    monkeypatch.setattr(
        version,
        "version",
        lambda name: "99" if name == "lemminflect" else get_version(name),
    )
    assert hash_installation() != installed_hash
