"""Evaluation of the bundled text model on gold data. Does not require TensorFlow."""

from pathlib import Path

from pipeline.text.cleaning import clean
from pipeline.text.component import load
from pipeline.text.model import TextModel
from pipeline.text.tokenizer import WordTokenizer
from pipeline.training import corpora
from pipeline.training.examples import Example
from pipeline.training.text import post_labels

Metrics = dict[str, float]


def _compute_percentage(count: int, total: int) -> float:
    return round(100 * count / max(total, 1), 1)


def _compute_las(model: TextModel, examples: list[Example]) -> float:
    """Return the labelled attachment score on gold tokens, ignoring label subtypes and PUNCT, SYM
    and X words.
    """
    correct = total = 0
    annotations = model.annotate([example.to_surface_tokens() for example in examples])
    for example, annotation in zip(examples, annotations, strict=True):
        for word, head, dep in zip(example.words, annotation.heads, annotation.deps, strict=True):
            if word.dep and word.tag.split()[0] not in ("PUNCT", "SYM", "X"):
                same_label = dep.split(":")[0] == word.dep.split(":")[0]
                correct += same_label and example.words[head] is (word.head or word)
                total += 1
    return _compute_percentage(correct, total)


def _compute_ner_f1(path: Path) -> float:
    """Return the exact span and type F1 for people, places and organisations, predicted from raw
    text.

    Predicted handles are ignored, because WNUT17 does not label handles.
    """
    nlp, correct, total = load(), 0, 0
    for text, entities in corpora.read_ner_posts(path):
        cleaned = clean(text)
        gold = {entity for entity in entities if entity[2] != "other"}
        predicted = {
            (*cleaned.offsets.to_original_span(entity.start_char, entity.end_char), entity.label_)
            for entity in nlp(cleaned.text).ents
            if entity.label_ != "other" and not entity.text.startswith("@")
        }
        correct, total = correct + len(gold & predicted), total + len(gold) + len(predicted)
    return _compute_percentage(2 * correct, total)


def evaluate_text_model(data_directory: Path, split: str) -> Metrics:
    model = TextModel()
    treebanks = ("ewt", "pud", "tweebank") if split == "test" else ("ewt", "tweebank")
    metrics = {
        f"las_{name}": _compute_las(
            model, corpora.read_treebank(data_directory / f"syntax/{name}/{split}.conllu.gz")
        )
        for name in treebanks
    }
    if split == "dev":
        posts = post_labels.read_parsed_posts(data_directory, WordTokenizer(), split)
        metrics["las_doubted_posts"] = _compute_las(model, posts)
    return metrics | {"f1_wnut17": _compute_ner_f1(data_directory / f"ner/wnut17/{split}.conll.gz")}
