"""Reads post_labels.tsv: model-labelled pairs of names in posts, by post id and offsets.

They are the pairs for which an earlier extractor predicted a relation, correctly or not.
"""

from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

from nre.schema import NO_RELATION, RELATIONS
from pipeline.text.cleaning import clean
from pipeline.training.corpora import read_labelled_posts
from pipeline.training.relations.cache import EncodedText, Span, encode_texts
from pipeline.training.relations.labels import ArgumentPair

LABEL_PATH = Path(__file__).with_name("post_labels.tsv")

_CLASS_BY_LABEL = {"none": NO_RELATION} | {r.property: index for index, r in enumerate(RELATIONS)}


def _parse_span(value: str) -> Span:
    start, end = value.split("-")
    return int(start), int(end)


def read_labelled_pairs(
    data_directory: Path, cache_directory: Path
) -> Iterator[tuple[EncodedText, dict[ArgumentPair, int]]]:
    """Yield each labelled post, with offsets into its original text, and the class of its pairs."""
    posts = [
        (text, clean(text), rows) for text, rows in read_labelled_posts(LABEL_PATH, data_directory)
    ]
    encoded_texts = encode_texts([cleaned.text for _, cleaned, _ in posts], cache_directory)
    for (text, cleaned, rows), encoded in zip(posts, encoded_texts, strict=True):
        word_spans = [cleaned.offsets.to_original_span(*span) for span in encoded.word_spans]
        post = replace(encoded, text=text, word_spans=word_spans)
        class_by_pair = {}
        for row in rows:
            head, tail = (post.align_span(_parse_span(row[end])) for end in ("head", "tail"))
            class_by_pair[head, tail] = _CLASS_BY_LABEL[row["model_label"]]
        yield post, class_by_pair
