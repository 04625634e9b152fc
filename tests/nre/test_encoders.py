"""Contract tests for every sentence encoder and bag layer."""

import numpy as np
import pytest

from nre.extractor import RelationClassifier
from nre.onnx_model import OnnxModel
from nre.schema import Relation
from nre.scoring import pool_bag, softmax
from nre.sentences import Entity, ParsedWord, Sentence, stack_windows
from nre.settings import BAG_LAYERS, ENCODERS, ExtractorSettings

pytestmark = pytest.mark.usefixtures("require_tensorflow")
ENTITIES = Entity(0, 1, "person"), Entity(2, 3, "place")


def make_window(rng, signal, entities=ENTITIES):
    length = rng.integers(3, 9)
    vectors = rng.normal(size=(length, 8)).astype(np.float16)
    vectors[1] += 3 * signal
    return Sentence([ParsedWord("w", "X", "dep", 1)] * length, entities, vectors).build_window(
        *entities, 6
    )


def make_noisy_bags(rng, bag_count):
    """Return `bag_count` bags. In a positive bag, one of the three sentences has the signal."""
    from nre.training import Bag

    return [
        Bag([make_window(rng, signal) for signal in (i % 2, 0, 0)], 1 - i % 2)
        for i in range(bag_count)
    ]


@pytest.mark.parametrize("encoder", ENCODERS)
def test_encoder_learns_noisy_bags_ignores_padding_and_exports(encoder, tmp_path):
    from nre import training

    rng, settings = np.random.default_rng(0), ExtractorSettings(encoder=encoder, window=6, epochs=3)
    bags = make_noisy_bags(rng, 300)
    network = training.train_network(bags, 2, settings, tmp_path)
    relation = Relation("lives in", None, ("person",), ("place",))
    training.save_model(
        network, settings, [relation], "test", tmp_path / "model.onnx", calibration_bags=bags
    )
    model = RelationClassifier(OnnxModel(tmp_path / "model.onnx"))

    probabilities, attention = pool_bag(
        model([make_window(rng, sentence_signal) for sentence_signal in (0, 1, 0)]), "attention"
    )
    assert min(probabilities[0], attention[0, 1]) > 0.9
    groups = [bag.windows[: 1 + index % 3] for index, bag in enumerate(bags[:40])]
    assert np.array_equal(model.score_groups(groups), np.concatenate([*map(model, groups)]))
    # excluded by the entity types
    assert model([make_window(rng, 1, ENTITIES[::-1])]).argmax() == 1

    windows = [make_window(rng, signal) for signal in np.linspace(0, 1, 12)]
    vectors, words, pair = stack_windows(windows, 6)
    keras_probabilities = softmax(network(vectors.astype(np.float32), words, pair).numpy())
    assert np.exp(model(windows)) == pytest.approx(keras_probabilities, abs=0.06)
    vectors[words[:, :, 0] == 0] = 9
    assert softmax(network(vectors.astype(np.float32), words, pair).numpy()) == pytest.approx(
        keras_probabilities
    )


@pytest.mark.parametrize("layer", BAG_LAYERS)
def test_bag_layer_training_pooling_matches_inference(layer):
    from nre.network import pool_bag_logits

    logits = np.random.default_rng(0).normal(0, 2, (5, 4)).astype(np.float32)
    membership = np.array([[1, 1, 1, 0, 0], [0, 0, 0, 1, 1]], np.float32)
    training_probabilities = softmax(
        pool_bag_logits(layer, logits, membership, np.array([2, 0])).numpy()
    )
    log_probabilities = np.log(softmax(logits))
    expected = (
        pool_bag(log_probabilities[:3], layer)[0][2],
        pool_bag(log_probabilities[3:], layer)[0][0],
    )
    assert (training_probabilities[0, 2], training_probabilities[1, 0]) == pytest.approx(
        expected, abs=1e-5
    )


def test_train_resumed_after_interrupt_gives_same_weights(tmp_path, monkeypatch):
    from nre import training

    bags, settings = (
        make_noisy_bags(np.random.default_rng(0), 40),
        ExtractorSettings(window=6, epochs=2),
    )
    uninterrupted = training.train_network(bags, 2, settings, tmp_path / "whole")
    original_iter_batches, epoch_calls = training._iter_batches, []

    def interrupt_second_epoch(*arguments):
        epoch_calls.append(arguments)
        if len(epoch_calls) == 2:
            raise KeyboardInterrupt
        return original_iter_batches(*arguments)

    monkeypatch.setattr(training, "_iter_batches", interrupt_second_epoch)
    with pytest.raises(KeyboardInterrupt):
        training.train_network(bags, 2, settings, tmp_path / "stopped")
    resumed = training.train_network(bags, 2, settings, tmp_path / "stopped")
    assert len(epoch_calls) == 3
    for expected_weights, actual_weights in zip(
        uninterrupted.get_weights(), resumed.get_weights(), strict=True
    ):
        assert np.allclose(expected_weights, actual_weights, atol=1e-5)
