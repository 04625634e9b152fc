import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from nre.scoring import pool_bag
from nre.sentences import HEAD, TAIL, Entity, ParsedWord, Sentence
from nre.settings import BAG_LAYERS

CLASS_COUNT = 8
NO_RELATION = CLASS_COUNT - 1


def make_sentence_logits(label, probability):
    row = np.full(CLASS_COUNT, (1 - probability) / (CLASS_COUNT - 1), np.float32)
    row[label] = probability
    return np.log(row)


def test_pool_bag_single_positive_is_found_by_attention_and_max_not_mean():
    bag = np.stack([make_sentence_logits(3, 0.95), *[make_sentence_logits(NO_RELATION, 0.99)] * 9])
    for layer in ("attention", "max"):
        probabilities, weights = pool_bag(bag, layer)
        assert weights[3, 0] > 0.98
        assert probabilities[3] == pytest.approx(0.95, abs=0.01)
    assert pool_bag(bag, "mean")[0][3] < 0.1


def test_pool_bag_many_negatives_outweigh_one_weak_positive():
    bag = np.stack([make_sentence_logits(3, 0.6), *[make_sentence_logits(NO_RELATION, 0.5)] * 100])
    assert pool_bag(bag, "attention")[0][3] < 0.3


@pytest.mark.parametrize("layer", BAG_LAYERS)
def test_pool_bag_single_sentence_returns_its_probabilities(layer):
    row = make_sentence_logits(2, 0.7)
    assert pool_bag(row[None], layer)[0] == pytest.approx(np.exp(row[:-1]))


@given(st.data())
def test_build_window_arbitrary_forest_includes_both_entities(data):
    length = data.draw(st.integers(2, 60))
    words = [ParsedWord("w", "X", "dep", data.draw(st.integers(0, i))) for i in range(length)]
    boundaries = sorted(data.draw(st.lists(st.integers(0, length - 2), min_size=4, max_size=4)))
    entities = [
        Entity(boundaries[0], boundaries[1] + 1, "person"),
        Entity(boundaries[2] + 1, boundaries[3] + 2, "place"),
    ]
    head, tail = data.draw(st.permutations(entities))
    window = Sentence(words, entities, np.zeros((length, 2))).build_window(head, tail, 6)
    assert window.word_indices.tolist() == sorted(set(window.word_indices.tolist()))
    assert len(window.word_indices) <= 6
    assert {HEAD, TAIL} <= set(window.word_features[:, 1].tolist())


def test_build_window_excludes_other_sentences():
    words = [ParsedWord("w", "X", "dep", head) for head in (1, 1, 3, 3, 3, 5)]
    entities = [Entity(2, 3, "person"), Entity(4, 5, "place")]
    assert Sentence(words, entities, np.zeros((6, 2))).build_window(
        *entities, 16
    ).word_indices.tolist() == [2, 3, 4]
