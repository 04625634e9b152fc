"""Self-training: the network pseudo-labels well-formed posts, and is then trained on augmented
copies.

A sentence-case post with articles is parsed accurately. Rewritten as a Title Case headline, it
supplies what the treebank lacks: news vocabulary in headline grammar.
"""

from collections.abc import Iterator
from pathlib import Path
from random import Random

import numpy as np
import tensorflow as tf
from numpy.typing import NDArray

from pipeline.text.cleaning import clean
from pipeline.text.decoding import decode_projective_trees
from pipeline.text.labels import ENTITY_TAGS
from pipeline.text.lemmatizer import lemmatize_word
from pipeline.text.tokenizer import WordTokenizer
from pipeline.training.corpora import read_json_lines
from pipeline.training.examples import ALL_ENTITY_TAGS, Example, TokenizedText
from pipeline.training.text.batching import Batcher
from pipeline.training.text.network import MASKED_LOGIT, LabelSets, TextNetwork

_POSTS_PER_FILE = {
    "health_news": 30000,
    "reddit_titles": 16000,
    "crisislex_t26": 6000,
    "crisislex_t6": 5000,
    "pheme_rumours": 1500,
    "pheme_threads": 3000,
    "hacker_news_titles": 2000,
    "stocknet": 2500,
    "us_governors_covid": 1000,
}
_MIN_WORDS, _MAX_WORDS = 4, 28
_MIN_ARC_CONFIDENCE, _MIN_TAG_CONFIDENCE, _MIN_ENTITY_CONFIDENCE = 0.5, 0.65, 0.9


def sample_well_formed_texts(data_directory: Path) -> list[str]:
    """Return a sample of distinct sentence-case posts from `data_directory`."""
    rng, texts = Random(0), list[str]()
    for name, count in _POSTS_PER_FILE.items():
        cleaned = {
            clean(post["text"]).text
            for post in read_json_lines(data_directory / f"posts/{name}.jsonl.gz")
        }
        well_formed = sorted(filter(_is_well_formed, cleaned))
        texts += rng.sample(well_formed, min(count, len(well_formed)))
    rng.shuffle(texts)
    return texts


def _is_well_formed(text: str) -> bool:
    words = text.split()
    capitalized_count = sum(not word.islower() for word in words[1:])
    has_valid_length = _MIN_WORDS <= len(words) <= _MAX_WORDS and not text.endswith(("…", "..."))
    return has_valid_length and text[0].isupper() and capitalized_count <= 0.4 * len(words)


def generate_pseudo_labels(
    texts: list[str],
    tokenizer: WordTokenizer,
    network: TextNetwork,
    label_sets: LabelSets,
    batcher: Batcher,
) -> Iterator[Example]:
    """Yield the sentences of `texts` in which `network` predicts every arc and tag with high
    confidence.
    """

    def predict_probabilities(
        wordpieces: tf.Tensor, word_starts: tf.Tensor, word_mask: tf.Tensor
    ) -> list[tf.Tensor]:
        vectors = network.encoder(wordpieces, word_starts)
        arcs = network.parser.score_arcs(vectors) + (1 - word_mask[:, None]) * MASKED_LOGIT
        deps = network.parser.score_labels(vectors, tf.argmax(arcs, -1, tf.int32))
        return [
            tf.nn.softmax(x) for x in (arcs, deps, network.tags(vectors), network.entities(vectors))
        ]

    compiled_predict, rng = tf.function(predict_probabilities, reduce_retracing=True), Random(0)
    for group in batcher.group_by_length(
        [Example(TokenizedText(tokenizer(text)).words) for text in texts], rng
    ):
        batch = batcher.build_batch(group, rng)
        probabilities = [
            x.numpy() for x in compiled_predict(batch["pieces"], batch["firsts"], batch["present"])
        ]
        for row, example in enumerate(group):
            word_count = len(example.words)
            arcs, deps, tags, entities = (x[row, :word_count] for x in probabilities)
            yield from _select_confident_sentences(
                example, label_sets, arcs[:, :word_count], deps, tags, entities
            )


def _select_confident_sentences(
    example: Example, label_sets: LabelSets, *probabilities: NDArray[np.float32]
) -> Iterator[Example]:
    arcs, deps, tags, entities = probabilities
    words, heads = example.words, decode_projective_trees([arcs])[0]
    roots = []
    for i, word in enumerate(words):
        word.head = words[heads[i]] if heads[i] != i else None
        word.dep = label_sets.deps[deps[i].argmax()] if word.head else "root"
        word.tag = label_sets.tags[tags[i].argmax()]
        word.lemma = lemmatize_word(word.text, *word.tag.split())
        is_confident = entities[i].max() >= _MIN_ENTITY_CONFIDENCE
        word.entity_tags = (
            frozenset({ENTITY_TAGS[entities[i].argmax()]}) if is_confident else ALL_ENTITY_TAGS
        )
        root = i
        while heads[root] != root:
            root = heads[root]
        roots.append(root)
    for root in sorted(set(roots)):
        sentence_indices = [i for i in range(len(words)) if roots[i] == root]
        content_indices = [i for i in sentence_indices if words[i].dep != "punct"]
        is_complete = (
            sentence_indices[-1] - sentence_indices[0] + 1 == len(sentence_indices)
            and len(content_indices) >= _MIN_WORDS
        )
        if is_complete and all(
            arcs[i, heads[i]] >= _MIN_ARC_CONFIDENCE and tags[i].max() >= _MIN_TAG_CONFIDENCE
            for i in content_indices
        ):
            yield Example([words[i] for i in sentence_indices])
