"""Training texts for the bundled relation extractors."""

from collections import Counter
from pathlib import Path
from random import Random
from typing import Any

from pipeline.text.cleaning import clean
from pipeline.training import corpora
from pipeline.training.relations.augmentation import LabeledText, add_noise, fix_punctuation_spacing

_POST_FILES = (
    "reddit_titles",
    "crisislex_t26",
    "health_news",
    "trump_2015_2017",
    "stocknet",
    "hacker_news_titles",
    "us_governors_covid",
)
_POSTS_PER_FILE = 1000
# Only licences that allow commercial use.
CORPORA = ("docred/train", "knowledgenet/train", "wiki80/train", "tekgen/train", "tekgen/val")
_MAX_WORDS = 50
_MAX_EXAMPLES_PER_LABEL = 350  # for corpora with one labelled pair per sentence


def build_labeled_text(text: str, rows: list[dict[str, Any]]) -> LabeledText:
    span_pairs = (((r[end]["start"], r[end]["end"]) for end in ("head", "tail")) for r in rows)
    return LabeledText(
        text, [(h, t, row["relation"]) for (h, t), row in zip(span_pairs, rows, strict=True)]
    )


def _count_capitalized_words(text: str) -> int:
    return sum(not word.islower() and word[-1].isalpha() for word in text.split())


def sample_posts(data_directory: Path) -> list[str]:
    """Return a sample of cleaned posts with enough capitalised words to contain two entities."""
    sampled_posts = []
    for name in _POST_FILES:
        texts = sorted(
            {
                row["text"]
                for row in corpora.read_json_lines(data_directory / f"posts/{name}.jsonl.gz")
            }
        )
        cleaned = (
            clean(text).text
            for text in Random(0).sample(texts, min(4 * _POSTS_PER_FILE, len(texts)))
        )
        sampled_posts += [
            text for text in cleaned if _count_capitalized_words(text) > 2 and len(text) < 160
        ][:_POSTS_PER_FILE]
    return sampled_posts


def _filter_named_entity_pairs(example: LabeledText) -> LabeledText:
    entity_spans = {
        span for span in example.spans if corpora.is_proper_name(example.text[span[0] : span[1]])
    }
    return LabeledText(
        example.text, [pair for pair in example.pairs if entity_spans.issuperset(pair[:2])]
    )


def load_training_sentences(
    data_directory: Path, corpus: str, posts: list[str]
) -> list[LabeledText]:
    """Return augmented sentences from `corpus`, excluding those in an evaluation split."""
    examples, rng = [], Random(0)
    short_posts = [post for post in posts if len(post) < 60]
    label_counts: Counter[str] = Counter()
    for text, rows in corpora.read_training_rows(data_directory, corpus).items():
        example = _filter_named_entity_pairs(
            fix_punctuation_spacing(build_labeled_text(text, rows))
        )
        if not example.pairs or len(example.text.split()) > _MAX_WORDS:
            continue
        usable_labels = [
            label
            for *_, label in example.pairs
            if corpora.map_relation_label(label) or label in corpora.NEGATIVE_LABELS
        ]
        if corpus.startswith(("wiki80", "tekgen")):
            label_counts.update(usable_labels[:1])
            if not usable_labels or label_counts[usable_labels[0]] > _MAX_EXAMPLES_PER_LABEL:
                continue
        examples.append(add_noise(example, short_posts, rng))
    return examples
