"""Tests of fitting the linker's weights."""

import pytest

from pipeline.training.linking import train


def test_fit_weights_interrupted_keeps_previous_file(tmp_path, monkeypatch):
    def interrupt_fitting(examples):
        raise KeyboardInterrupt

    weights_path = tmp_path / "link_weights.json"
    weights_path.write_text('{"prior": 1}')
    monkeypatch.setattr(train, "LINK_WEIGHTS_PATH", weights_path)
    monkeypatch.setattr(train, "_fit_conditional_logit", interrupt_fitting)
    with pytest.raises(KeyboardInterrupt):
        train.fit_weights([], {})
    assert weights_path.read_text() == '{"prior": 1}'
