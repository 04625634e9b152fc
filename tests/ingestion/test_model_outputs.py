"""Training commands replace their own earlier output, and no other file."""

import json
import shutil

import numpy as np
import pytest

from pipeline.analysis.relation_extraction import BUNDLED_MODELS
from pipeline.training.relations.output_directories import (
    check_dataset_directory,
    check_model_directory,
)
from pipeline.utils import npz
from pipeline.utils.errors import ClaimgraphError

ENDPOINTS = {end: {"name": "Ida", "id": "Ida", "pos": [0, 3]} for end in "ht"}


def format_row(relation):
    return json.dumps({"text": "Ida", **ENDPOINTS, "relation": relation}) + "\n"


@pytest.mark.parametrize(
    ("arguments", "name", "content"),
    [
        ("nre prepare {directory}", "train.jsonl", format_row("likes")),
        ("nre prepare {directory}", "test.jsonl", '{"text": "The dam collapsed."}\n'),
        ("nre prepare {directory}", "rel2id.json", '{"likes": 0}'),
        ("nre train rows.jsonl --out {directory}", "model.onnx", "another network"),
        ("nre train rows.jsonl --out {directory}", "report.json", '{"title": "Mine"}'),
        ("complete --triples {path} --model {path}", "facts.tsv", "Ida\tlikes\tOslo\n"),
        ("attributes train {path} --model {path}", "items.csv", "title,colour\nTote,red\n"),
    ],
)
def test_training_command_keeps_file_of_user(
    ingest_posts, run_command, tmp_path, arguments, name, content
):
    path = tmp_path / name
    path.write_text(content)
    with pytest.raises(ClaimgraphError, match=f"{name} (exists, and|is corrupt or is not a)"):
        run_command(*(word.format(directory=tmp_path, path=path) for word in arguments.split()))
    assert path.read_text() == content


def test_output_checks_accept_only_own_earlier_output(tmp_path):
    shutil.copy(BUNDLED_MODELS["cnn"], tmp_path / "model.onnx")
    (tmp_path / "train.jsonl").write_text(format_row("dbo:spouse"))
    (tmp_path / "val.jsonl").touch()
    check_model_directory(tmp_path)
    check_dataset_directory(tmp_path)
    path = tmp_path / "completion.npz"
    npz.save_model_file(path, {"scorers": []}, {"weights": [np.zeros(1)]})
    npz.require_replaceable(path, "scorers")
    with pytest.raises(ClaimgraphError, match="another command's model"):
        npz.require_replaceable(path, "thresholds")
