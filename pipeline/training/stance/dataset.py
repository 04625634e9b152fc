"""The labelled posts and replies that the stance models learn from."""

import random
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from openie.extraction import extract_triples
from pipeline.analysis.stance_features import StanceInput, build_stance_input
from pipeline.parsers.document import ParsedDocument
from pipeline.parsers.factory import DependencyParser
from pipeline.text.cleaning import clean
from pipeline.training.corpora import read_json_lines, read_labelled_posts
from pipeline.utils.batching import iter_text_batches

_DIRECTORY = Path(__file__).parent
# The features read only the start of a text.
_MAX_CHARACTERS = 700
# covid_rumor is large and noisy, so a sample that favours the rare labels is used.
_COVID_COUNTS = {"deny": 1000, "query": 400, "support": 400, "comment": 1600}


class Example(NamedTuple):
    text: str
    label: str
    # The example's weight in the model of free-standing posts, and in the model of replies.
    post_weight: float
    reply_weight: float


def _build_own_example(text: str, label: str, *, is_reply: bool, post_weight: float) -> Example:
    """A report supports its story, but says nothing about replies, where it may be a comment."""
    if is_reply and label != "negation":
        return Example(text, label, 0.4 * post_weight, 0.6)
    return Example(text, label, post_weight, 0.2 * (label not in ("support", "negation")))


def read_invented_examples() -> Iterator[Example]:
    for line in (_DIRECTORY / "invented_posts.txt").read_text(encoding="utf-8").splitlines():
        if line.startswith("["):
            context, label = line.strip("[]").split()
        elif line and not line.startswith("# "):
            yield _build_own_example(line, label, is_reply=context == "reply", post_weight=2)


def read_labelled_examples(data_directory: Path, *, require_all: bool = True) -> Iterator[Example]:
    label_path = _DIRECTORY / "labels.tsv"
    for text, (row,) in read_labelled_posts(label_path, data_directory, require_all=require_all):
        is_reply = row["collection"] == "pheme_threads"
        yield _build_own_example(text, row["model_label"], is_reply=is_reply, post_weight=1)


def read_covid_examples(data_directory: Path) -> Iterator[Example]:
    rows = list(read_json_lines(data_directory / "stance/covid_rumor/all.jsonl.gz"))
    random.Random(0).shuffle(rows)
    for label, count in _COVID_COUNTS.items():
        for row in [row for row in rows if row["label"] == label][:count]:
            yield Example(row["text"], label, 0, 0.3)


def read_threads(data_directory: Path, split: str) -> list[dict[str, Any]]:
    """Return the rows of RumourEval 2019, with a Reddit submission's body appended to its title."""
    rows = read_json_lines(data_directory / f"stance/rumoureval2019/{split}.jsonl.gz")
    return [
        row | {"text": "\n".join(filter(None, (row["text"], row.get("selftext"))))} for row in rows
    ]


def build_thread_example(row: dict[str, Any]) -> Example:
    if not row["reply_to"]:
        return Example(row["text"], row["label"], 0.5, 0)
    return Example(row["text"], row["label"], 0.1 * (row["label"] != "support"), 1)


def encode_texts(texts: Sequence[str]) -> list[tuple[StanceInput, ParsedDocument]]:
    """Return the classifier's input for each of `texts`, and its parse without the vectors."""
    parser = DependencyParser("default")
    cleaned_texts = [clean(text).text[:_MAX_CHARACTERS].strip() or "." for text in texts]
    return [
        (
            build_stance_input(document, extract_triples(document.tokens, document.text)),
            ParsedDocument(document.text, document.tokens, document.vectors[:0].copy()),
        )
        for batch in iter_text_batches(cleaned_texts)
        for document in parser(batch)
    ]
