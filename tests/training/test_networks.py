"""Tests of short training runs, and of parity between the ONNX export and Keras."""

from importlib.util import find_spec

import numpy as np
import pytest

from pipeline.utils import model_files


@pytest.fixture(autouse=True)
def _require_tensorflow(skip_or_fail):
    if not find_spec("tensorflow"):
        skip_or_fail("run `pip install -e '.[train]'` to test training")


def test_text_model_resumed_and_distilled_export_matches_keras(tmp_path, monkeypatch):
    from pipeline.text.model import TextModel
    from pipeline.training.examples import AnnotatedWord, Example, FrameTarget, RelationPair
    from pipeline.training.text import checkpoints, distillation, onnx_export, train, training_data
    from pipeline.training.text.network import LayerSize

    def build_example(*texts):
        tags = ("PROPN NNP", "VERB VBZ", "NOUN NNS")
        words = [
            AnnotatedWord(t, lemma="park", tag=tag, dep=dep)
            for t, tag, dep in zip(texts, tags, ("nsubj", "root", "obj"), strict=True)
        ]
        words[0].head = words[2].head = words[1]
        return Example(words)

    for name in (
        "_NER_POSTS_PER_EPOCH",
        "_RELATION_SENTENCES_PER_EPOCH",
        "_FRAME_SENTENCES_PER_EPOCH",
        "_STANCE_POSTS_PER_EPOCH",
    ):
        monkeypatch.setattr(training_data, name, 4)
    monkeypatch.setattr(train, "_UNLABELED_POSTS_PER_EPOCH", 4)
    monkeypatch.setattr(training_data, "Augmenter", _IdentityAugmenter)
    monkeypatch.setattr(train, "PRETRAINED_LAYER_SIZES", [LayerSize(12, 256)] * 2)
    trees = [
        build_example("Holm", "parks", "cars"),
        build_example("Lopez", "sells", "unicycles"),
    ] * 400
    task_examples = [
        Example(
            [AnnotatedWord("Holm"), AnnotatedWord("parks")],
            [RelationPair((0, 1), (1, 2), 0)],
            [FrameTarget(1, "park.v", "Placing")],
            "deny",
        )
    ]
    corpora = training_data.TrainingData(
        trees,
        trees[:2],
        task_examples,
        task_examples,
        task_examples,
        task_examples,
        {"park.v": ["Placing"]},
        trees[:2],
    )
    for epochs in (1, 4):
        train.train_text_model(corpora, ["Holm parks the cars"], tmp_path, epochs=epochs, seed=0)
    # test_stages.py covers the intermediate step.
    student_directory = checkpoints.get_student_directory(tmp_path)
    sizes = [LayerSize(3, 64), LayerSize(2, 96)]
    for epochs in (1, 2):
        distillation.distill_network(
            corpora,
            ["Holm sells the cars"],
            tmp_path,
            student_directory,
            sizes,
            epochs=epochs,
            seed=0,
        )
    for name in ("ENCODER_PATH", "ARC_LABELS_PATH", "TOKENIZER_PATH"):
        monkeypatch.setattr(model_files, name, tmp_path / getattr(model_files, name).name)
    onnx_export.export_text_model(
        student_directory, [trees[0].to_surface_tokens(), trees[1].to_surface_tokens() * 9]
    )

    model, network = TextModel(), checkpoints.load_checkpoint(student_directory)[0]
    (annotation,) = model.annotate([trees[1].to_surface_tokens()])
    assert (annotation.heads, annotation.deps) == ([1, 1, 1], ["nsubj", "root", "obj"])
    for words in (trees[0].to_surface_tokens(), trees[1].to_surface_tokens() * 15):
        wordpieces, word_starts = (
            np.array(part, np.int32) for part in model._wordpiece_encoder.encode_words(words)
        )
        keras_vectors = network.encoder(
            np.pad(wordpieces, ((0, 6), (0, 0)))[None], word_starts[None]
        )[0].numpy()
        (onnx_annotation,) = model.annotate([words])
        assert np.corrcoef(keras_vectors.ravel(), onnx_annotation.vectors.ravel())[0, 1] > 0.99

    train.train_text_model(corpora, [], tmp_path, epochs=5, seed=0)
    assert not student_directory.exists()


def test_select_columns_redundant_inputs_refits_predictive_group():
    from pipeline.training.text.pruning import select_columns

    inputs = np.random.default_rng(0).normal(size=(500, 8)).astype(np.float32)
    inputs[:, 7] = 2 * inputs[:, 2]  # column 7 is redundant given column 2
    targets = inputs[:, [2, 3]] * [3, 5] + inputs[:, [7]] + 0.01 * inputs[:, [0]] + 1
    columns, (kernel, bias) = select_columns(inputs, targets, group_count=1, group_size=2)
    assert columns.tolist() == [2, 3]
    assert np.allclose(kernel, [[5, 2], [0, 5]], atol=0.05)
    assert np.allclose(bias, 1, atol=0.05)


class _IdentityAugmenter:
    """A no-op augmenter, since the test treebank lacks the classes that augmentation adds."""

    def __init__(self, *_):
        pass

    def generate_headline(self, example, title_probability):
        return example

    def add_repost_prefix(self, example):
        return example

    def generate_post(self, sentences):
        return sentences[0]
