import gzip
from random import Random

import pytest
from hypothesis import given
from hypothesis import strategies as st

from pipeline.training import corpora
from pipeline.training.text.augmentation import Augmenter, copy_example, rewrite_as_headline

CONLLU = """1 The the DET DT _ 2 det _ _
2 mayor mayor NOUN NN _ 4 nsubj _ _
3 has have AUX VBZ _ 4 aux _ _
4 closed close VERB VBN _ 0 root _ _
5 a a DET DT _ 6 det _ _
6 park park NOUN NN _ 4 obj _ SpaceAfter=No
7 . . PUNCT . _ 4 punct _ _

1 Holm Holm PROPN NNP _ 4 nsubj _ _
2-3 didn't _ _ _ _ _ _ _ _
2 did do AUX VBD _ 4 aux _ _
3 n't not PART RB _ 4 advmod _ _
4 park park VERB VB _ 0 root _ _

1 Holm Holm PROPN NNP _ 2 nsubj _ _
2 parked park VERB VBD _ 0 root _ _
3 cars car NOUN NNS _ 2 obj _ _
""".replace(" ", "\t")


@pytest.fixture(scope="module")
def treebank(tmp_path_factory):
    path = tmp_path_factory.mktemp("data") / "train.conllu.gz"
    path.write_bytes(gzip.compress(CONLLU.encode()))
    return corpora.read_treebank(path)


def test_rewrite_as_headline_drops_articles_and_auxiliaries(treebank):
    words = rewrite_as_headline(copy_example(treebank[0]).words, Random(1))
    assert [(w.text, w.tag, w.dep) for w in words] == [
        ("Mayor", "NOUN NN", "nsubj"),
        ("closes", "VERB VBZ", "root"),
        ("park", "NOUN NN", "obj"),
    ]


@given(seed=st.integers(0, 10_000))
def test_augmenter_any_seed_preserves_trees_negation_and_input(treebank, seed):
    augmenter = Augmenter(treebank, Random(seed))
    for example, expected_root_count in (
        (augmenter.generate_post(treebank), 3),
        (augmenter.generate_headline(treebank[1], title_probability=0.5), 1),
    ):
        assert sum(word.head is None for word in example.words) == expected_root_count
        assert all(word.head in example.words for word in example.words if word.head)
        assert any(word.lemma == "not" for word in example.words)
    assert [word.text for word in treebank[1].words] == ["Holm", "did", "n't", "park"]
