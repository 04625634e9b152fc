"""Runs the training stages in order, on a copy of the packages, since they overwrite models."""

import json
import os
import shutil
import subprocess
import sys
from importlib.util import find_spec
from pathlib import Path

from nre.onnx_model import OnnxModel
from pipeline.linking.linker import LINK_WEIGHTS_PATH
from pipeline.utils import model_files
from tests.training import tiny_data

ROOT = Path(__file__).parents[2]
STAGES = ("text", "student", "relations", "frames", "linker")


def test_train_stages_on_tiny_data_build_models_that_fit_it(tmp_path, skip_or_fail):
    if not find_spec("tensorflow"):
        skip_or_fail("run `pip install -e '.[train]'` to test training")
    for package in ("pipeline", "openie", "nre", "webviz"):
        shutil.copytree(ROOT / package, tmp_path / package)
    tiny_data.write_data(tmp_path / "data")
    tiny_data.write_framenet(tmp_path / "nltk/framenet")
    commands = [
        *(f"train {stage} --rounds {1 if stage == 'student' else 3}" for stage in STAGES),
        *(f"evaluate {model} --split dev --json" for model in ("text", "frames")),
    ]

    process = subprocess.run(
        [sys.executable, Path(__file__).with_name("run_small_stages.py"), *commands],
        cwd=tmp_path,
        env=os.environ | {"PYTHONPATH": str(tmp_path)},
        capture_output=True,
        text=True,
    )

    assert process.returncode == 0, process.stderr
    text_scores, frame_scores = map(json.loads, process.stdout.splitlines())
    assert min(text_scores["las_ewt"], text_scores["f1_wnut17"], frame_scores["role_accuracy"]) > 90
    model_directory = tmp_path / "pipeline/trained"
    fingerprints = {OnnxModel(path).metadata["encoder"] for path in model_directory.glob("*.onnx")}
    assert len(fingerprints) == 1
    assert fingerprints != {model_files.read_encoder_fingerprint()}
    link_weights = json.loads((model_directory / "link_weights.json").read_text())
    assert link_weights
    assert link_weights != json.loads(LINK_WEIGHTS_PATH.read_text())
