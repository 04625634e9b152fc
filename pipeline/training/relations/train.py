"""Bag-level training of the bundled relation extractors on the bundled encoder's word vectors."""

import logging
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path

import msgspec
import numpy as np

from nre import training
from nre.extractor import RelationClassifier
from nre.onnx_model import OnnxModel
from nre.schema import CLASS_COUNT, NO_RELATION, RELATIONS
from nre.sentences import Window
from nre.settings import ExtractorSettings
from nre.thresholds import RelationPrediction, fit_thresholds
from pipeline.analysis.relation_extraction import BUNDLED_MODELS
from pipeline.training.relations import labels
from pipeline.training.relations import texts as relation_texts
from pipeline.training.relations.cache import encode_texts
from pipeline.training.relations.metrics import (
    SpanFact,
    find_matching_facts,
    read_facts_by_text,
    split_dev_set,
)
from pipeline.training.relations.post_labels import read_labelled_pairs
from pipeline.utils import model_files

SETTINGS_BY_MODEL = {
    "cnn": ExtractorSettings(encoder="pcnn", epochs=8, dropout=0.2),
    "rnn": ExtractorSettings(encoder="rnn", epochs=4),
}
_WINDOW_SIZE = ExtractorSettings().window
_TARGET_PRECISION = 0.83
# Copies of each model-labelled pair. An epoch uses only a sample of the negatives.
_POSITIVE_REPEATS, _NEGATIVE_REPEATS = 2, 8

log = logging.getLogger(__name__)


def _build_corpus_bags(
    data_directory: Path, cache_directory: Path, posts: list[str]
) -> Iterator[training.Bag]:
    related_pairs = labels.load_related_name_pairs(data_directory)
    positive_windows: dict[tuple[str, str, int], list[Window]] = defaultdict(list)
    for corpus in relation_texts.CORPORA:
        sentences = relation_texts.load_training_sentences(data_directory, corpus, posts)
        texts = encode_texts([sentence.text for sentence in sentences], cache_directory)
        is_exhaustive, negative_windows = corpus.startswith("docred"), []
        for sentence, text in zip(sentences, texts, strict=True):
            for pair, label in labels.assign_pair_labels(
                sentence, text, related_pairs, is_exhaustive
            ):
                window = text.sentence.build_window(*pair, _WINDOW_SIZE)
                if label == NO_RELATION:
                    negative_windows.append(window)
                else:
                    head, tail = (labels.get_entity_key(text, argument) for argument in pair)
                    positive_windows[head, tail, label].append(window)
        yield training.Bag(negative_windows, NO_RELATION)
    yield from (training.Bag(windows, label) for (*_, label), windows in positive_windows.items())


def _build_post_bags(
    data_directory: Path, cache_directory: Path, posts: list[str]
) -> Iterator[training.Bag]:
    for text in encode_texts(posts, cache_directory):
        for pair in labels.find_negative_pairs(text):
            yield training.Bag([text.sentence.build_window(*pair, _WINDOW_SIZE)], NO_RELATION)
    for text, class_by_pair in read_labelled_pairs(data_directory, cache_directory):
        for pair, label in class_by_pair.items():
            bag = training.Bag([text.sentence.build_window(*pair, _WINDOW_SIZE)], label)
            yield from [bag] * (_NEGATIVE_REPEATS if label == NO_RELATION else _POSITIVE_REPEATS)


def build_training_bags(data_directory: Path, cache_directory: Path) -> list[training.Bag]:
    posts = relation_texts.sample_posts(data_directory)
    return [
        *_build_corpus_bags(data_directory, cache_directory, posts),
        *_build_post_bags(data_directory, cache_directory, posts),
    ]


def predict_relations(
    model: RelationClassifier,
    gold_facts_by_text: dict[str, set[SpanFact]],
    cache_directory: Path,
    *,
    is_exhaustive: bool = True,
) -> Iterator[RelationPrediction]:
    """Yield the top prediction for each candidate pair.

    Unless `is_exhaustive`, skip relations that the sentence has no gold fact for.
    """
    for text in encode_texts(list(gold_facts_by_text), cache_directory):
        if pairs := labels.find_candidate_pairs(text):
            batch_log_probs = model(
                [text.sentence.build_window(*pair, _WINDOW_SIZE) for pair in pairs]
            )
            for (head, tail), log_probs in zip(pairs, batch_log_probs, strict=True):
                predicted_class, gold_facts = (
                    int(log_probs[:-1].argmax()),
                    gold_facts_by_text[text.text],
                )
                fact = (
                    RELATIONS[predicted_class].property,
                    text.get_character_span(head),
                    text.get_character_span(tail),
                )
                if is_exhaustive or any(fact[0] == name for name, _, _ in gold_facts):
                    yield RelationPrediction(
                        predicted_class,
                        float(np.exp(log_probs[predicted_class])),
                        bool(find_matching_facts(fact, gold_facts)),
                    )


def tune_thresholds(model_path: Path, data_directory: Path, cache_directory: Path) -> None:
    """Tune the thresholds of the model at `model_path` on Re-DocRED, plus KnowledgeNet for company
    and biographical facts.
    """
    model = RelationClassifier(OnnxModel(model_path))
    knowledgenet_facts = {
        text: facts
        for text, facts in read_facts_by_text(data_directory, "knowledgenet/dev").items()
        if facts
    }
    predictions = [
        *predict_relations(model, split_dev_set(data_directory)[0], cache_directory),
        *predict_relations(model, knowledgenet_facts, cache_directory, is_exhaustive=False),
    ]
    training.save_thresholds(
        model_path,
        model.metadata,
        fit_thresholds(RELATIONS, predictions, target_precision=_TARGET_PRECISION),
    )


def train_relation_model(data_directory: Path, checkpoint_directory: Path, *, seed: int) -> None:
    work_directory = checkpoint_directory / "relations"
    bags = build_training_bags(data_directory, work_directory)
    log.info("%d bags, %d multi-sentence", len(bags), sum(len(bag.windows) > 1 for bag in bags))
    for name, path in BUNDLED_MODELS.items():
        settings = msgspec.structs.replace(SETTINGS_BY_MODEL[name], seed=seed)
        network = training.train_network(bags, CLASS_COUNT, settings, work_directory)
        training.save_model(
            network,
            settings,
            RELATIONS,
            model_files.read_encoder_fingerprint(),
            path,
            calibration_bags=bags,
        )
        tune_thresholds(path, data_directory, work_directory)
