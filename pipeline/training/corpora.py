"""Readers for the treebank, named entity and relation corpora."""

import csv
import gzip
import hashlib
import json
import logging
import re
from collections import defaultdict
from collections.abc import Iterator
from functools import cache
from itertools import batched, pairwise
from pathlib import Path
from typing import Any

from nre.schema import DEMONYM, NO_RELATION, RELATIONS, SOURCE_LABELS
from pipeline.text.tokenizer import PrecedingWhitespace, WordTokenizer
from pipeline.training.examples import (
    OUTSIDE_TAGS,
    AnnotatedWord,
    Example,
    RelationPair,
    TokenizedText,
    tag_entity,
    tag_non_entity_words,
)
from pipeline.utils.errors import ClaimgraphError

ADDED_RELATIONS_PATH = Path(__file__).parent / "relations/docred_additions.tsv"
_ENTITY_TYPE_BY_LABEL = {
    **dict.fromkeys(("PER", "person"), "person"),
    **dict.fromkeys(("LOC", "location"), "place"),
    **dict.fromkeys(("ORG", "group", "corporation"), "organisation"),
    **dict.fromkeys(("product", "creative-work", "MISC"), "other"),
}
_NO_SPACE_BEFORE = re.compile(r"[,.;:!?)\]%]+|['’](?:s|re|ve|ll|d|m)|n['’]t", re.IGNORECASE)
_FOUNDING_KEYWORDS = re.compile(
    "found|formed|establish|start|origin|creat|open|began|launch", re.IGNORECASE
)
_MAX_RELATION_WORDS = 48
# Corpus labels too ambiguous to map to one of `RELATIONS` or to `NO_RELATION`.
AMBIGUOUS_LABELS = {"EMPLOYEE_OR_MEMBER_OF", "P800", "P361", "P527", "P937", "P495", "P449"}
# Corpus labels that resemble one of `RELATIONS` but exclude it, such as "nominated for" (P1411).
NEGATIVE_LABELS = {"P206", "P364", "P407", "P460", "P674", "P710", "P921", "P1411", "P1923"}

log = logging.getLogger(__name__)


def read_gzip_lines(path: Path) -> Iterator[str]:
    if not path.is_file():
        raise ClaimgraphError(f"{path} is missing; docs/training.md lists the data needed")
    with gzip.open(path, "rt", encoding="utf-8", newline="\n") as stream:
        yield from (line.rstrip("\n") for line in stream)


def read_json_lines(path: Path) -> Iterator[dict[str, Any]]:
    return map(json.loads, read_gzip_lines(path))


def read_labelled_posts(
    label_path: Path, data_directory: Path, *, require_all: bool = False
) -> Iterator[tuple[str, list[dict[str, str]]]]:
    """Yield the text and the rows of each post of `label_path` that `data_directory` holds.

    The label file names a post by the columns `collection` and `post_id`. A missing post is an
    error with `require_all`, and otherwise a warning.
    """
    rows: dict[str, dict[str, list[dict[str, str]]]] = defaultdict(lambda: defaultdict(list))
    with label_path.open(encoding="utf-8", newline="") as lines:
        for row in csv.DictReader(lines, delimiter="\t", quoting=csv.QUOTE_NONE):
            rows[row["collection"]][row["post_id"]].append(row)
    for collection, rows_by_id in rows.items():
        path = data_directory / f"posts/{collection}.jsonl.gz"
        for post in read_json_lines(path):
            if post_rows := rows_by_id.pop(str(post["id"]), None):
                yield post["text"], post_rows
        if rows_by_id and require_all:
            raise ClaimgraphError(f"{path} lacks the labelled post {next(iter(rows_by_id))}")
        if rows_by_id:
            log.warning("%s lacks %d posts that %s labels", path, len(rows_by_id), label_path.name)


def _read_blocks(path: Path) -> Iterator[list[str]]:
    block: list[str] = []
    for line in (*read_gzip_lines(path), ""):
        if line.strip():
            block.append(line)
        elif block:
            yield block
            block = []


def read_treebank(path: Path) -> list[Example]:
    """Read a gzipped CoNLL-U file as one example per sentence."""
    examples = []
    for block in _read_blocks(path):
        words, heads, whitespace, multiword_end, next_whitespace = (
            [],
            [],
            PrecedingWhitespace.SPACE,
            0,
            PrecedingWhitespace.SPACE,
        )
        for row in (line.split("\t") for line in block if not line.startswith("#")):
            if "." in row[0]:
                continue
            if "-" in row[0] or int(row[0]) > multiword_end:
                next_whitespace = (
                    PrecedingWhitespace.NONE
                    if "SpaceAfter=No" in row[9]
                    else PrecedingWhitespace.SPACE
                )
            if "-" in row[0]:
                multiword_end = int(row[0].split("-")[1])
                continue
            words.append(
                AnnotatedWord(row[1], whitespace, row[2], f"{row[3]} {row[4]}", dep=row[7])
            )
            heads.append(int(row[6]))
            whitespace = (
                PrecedingWhitespace.NONE if int(row[0]) < multiword_end else next_whitespace
            )
        for word, head in zip(words, heads, strict=True):
            word.head = words[head - 1] if head else None
            if not word.tag.startswith(("PROPN", "X")) and (
                word.text.islower() or word is words[0]
            ):
                word.entity_tags = OUTSIDE_TAGS
        examples.append(Example(words))
    return examples


def read_ner_posts(path: Path) -> Iterator[tuple[str, list[tuple[int, int, str]]]]:
    """Yield the text and the (start, end, type) entities of each post in the token-per-line file at
    `path`.
    """
    for block in _read_blocks(path):
        text, previous_token = "", ""
        entities: list[tuple[int, int, str]] = []
        for token, tag in (line.rsplit("\t", 1) for line in block):
            follows_tag_symbol = previous_token in ("@", "#")
            if text and not follows_tag_symbol and not _NO_SPACE_BEFORE.fullmatch(token):
                text += " "
            start, text, previous_token = len(text), text + token, token
            if tag == "O":
                continue
            if entities and (tag[0] == "I" or follows_tag_symbol) and start - entities[-1][1] <= 1:
                start = entities.pop()[0]
            entities.append((start, len(text), _ENTITY_TYPE_BY_LABEL[tag[2:]]))
        yield text, entities


def read_ner_examples(
    path: Path, tokenizer: WordTokenizer, *, annotates_other: bool
) -> list[Example]:
    """Read the NER corpus at `path`.

    `annotates_other` is whether it labels products and creative works.
    """
    examples = []
    for text, gold_entities in read_ner_posts(path):
        tokens = TokenizedText.from_post(text, tokenizer)
        for word in tokens.words:
            if word.text[0] == "@":
                continue  # WNUT does not label handles; BTC's labels are applied below.
            may_be_other = (
                not annotates_other and not word.text.islower() and word.text[0].isalnum()
            )
            word.entity_tags = (
                OUTSIDE_TAGS | {"B-other", "I-other"} if may_be_other else OUTSIDE_TAGS
            )
        for start, end, entity_type in gold_entities:
            if span := tokens.find_word_span(start, end):
                tag_entity(tokens.words[span[0] : span[1]], [entity_type])
        if tokens.words:
            examples.append(Example(tokens.words))
    return examples


def read_relation_rows(path: Path) -> dict[str, list[dict[str, Any]]]:
    rows_by_text = defaultdict(list)
    for row in read_json_lines(path):
        rows_by_text[row["text"]].append(row)
    return rows_by_text


@cache
def map_relation_label(source_label: str) -> list[tuple[int, bool]]:
    """Return the (relation class, whether head and tail are swapped) pairs for a corpus's
    `source_label`.
    """
    return [
        (index, label.startswith("~"))
        for index, labels in enumerate(SOURCE_LABELS)
        for label in labels
        if label.lstrip("~") == source_label
    ]


def correct_formation_label(label: str, text: str) -> str:
    """Replace the `label` P740 (place of formation) with P159 (headquarters) if `text` mentions no
    founding.

    Wiki80 also uses P740 for sentences that only state where an organisation is based.
    """
    return "P159" if label == "P740" and not _FOUNDING_KEYWORDS.search(text) else label


def build_relation_example(
    text: str, rows: list[dict[str, Any]], tokenizer: WordTokenizer
) -> Example:
    tokens = TokenizedText(tokenizer(text))
    words = tokens.words
    _fix_punctuation_spacing(words)
    tag_non_entity_words(words)
    labels_by_pair: dict[tuple[tuple[int, int], tuple[int, int]], set[int]] = defaultdict(set)
    ambiguous_pairs = set()
    for row in rows:
        head, tail = (
            tokens.find_word_span(row[end]["start"], row[end]["end"]) for end in ("head", "tail")
        )
        if not (
            head
            and tail
            and is_proper_name(row["head"]["name"])
            and is_proper_name(row["tail"]["name"])
        ):
            continue
        if head[0] < tail[1] and tail[0] < head[1]:
            continue
        labels_by_pair[head, tail] |= set()
        labels_by_pair[tail, head] |= set()
        if row["relation"] in AMBIGUOUS_LABELS:
            ambiguous_pairs |= {(head, tail), (tail, head)}
        # DocRED often leaves "Dallas, Texas" unlabelled.
        if tail[0] == head[1] + 1 and words[head[1]].text == ",":
            ambiguous_pairs.add((head, tail))
        for label, swapped in map_relation_label(correct_formation_label(row["relation"], text)):
            subject_span, object_span = (tail, head) if swapped else (head, tail)
            labels_by_pair[subject_span, object_span].add(label)
            relation = RELATIONS[label]
            for (start, end), entity_types in (
                (subject_span, relation.head_types),
                (object_span, relation.tail_types),
            ):
                if DEMONYM not in entity_types:  # the tagger does not label demonyms as entities
                    tag_entity(words[start:end], entity_types)
    pairs = [
        RelationPair(*span_pair, label)
        for span_pair, labels in labels_by_pair.items()
        for label in sorted(labels) or ([] if span_pair in ambiguous_pairs else [NO_RELATION])
    ]
    return Example(words, pairs)


@cache
def _load_held_out_texts(data_directory: Path) -> set[str]:
    return {
        normalize_for_deduplication(row["text"])
        for corpus in ("redocred/dev", "wiki80/val", "knowledgenet/dev")
        for row in read_json_lines(data_directory / f"relations/{corpus}.jsonl.gz")
    }


def hash_sentence(text: str) -> str:
    return hashlib.sha256(text.encode()).hexdigest()[:10]


def _read_added_labels() -> dict[str, str]:
    """Return the model-labelled relations that DocRED omits, by sentence hash."""
    with ADDED_RELATIONS_PATH.open(encoding="utf-8", newline="") as lines:
        rows = csv.DictReader(lines, delimiter="\t")
        return {row["sentence_hash"]: row["model_labels"] for row in rows}


def _build_added_rows(text: str, labels: str) -> Iterator[dict[str, Any]]:
    """`labels` has an item `head start/head end/tail start/tail end/property` for each relation."""
    for *offsets, relation in (item.split("/") for item in labels.split()):
        head, tail = (
            {"name": text[start:end], "start": start, "end": end}
            for start, end in batched(map(int, offsets), 2, strict=True)
        )
        yield {"head": head, "tail": tail, "relation": relation}


def read_training_rows(data_directory: Path, corpus: str) -> dict[str, list[dict[str, Any]]]:
    """Return the rows of `corpus` grouped by text, excluding texts that occur in an evaluation
    split.
    """
    rows_by_text = read_relation_rows(data_directory / f"relations/{corpus}.jsonl.gz")
    added_labels = _read_added_labels() if corpus == "docred/train" else {}
    return {
        text: [*rows, *_build_added_rows(text, added_labels.get(hash_sentence(text), ""))]
        for text, rows in rows_by_text.items()
        if normalize_for_deduplication(text) not in _load_held_out_texts(data_directory)
    }


def read_relation_examples(data_directory: Path, tokenizer: WordTokenizer) -> list[Example]:
    """Read sentences with entity pairs from the corpora whose licences allow commercial use."""
    examples = (
        build_relation_example(text, rows, tokenizer)
        for corpus in ("docred", "wiki80", "knowledgenet")
        for text, rows in read_training_rows(data_directory, f"{corpus}/train").items()
    )
    return [
        example
        for example in examples
        if example.pairs and len(example.words) <= _MAX_RELATION_WORDS
    ]


def normalize_for_deduplication(text: str) -> str:
    """Return `text` in lower case, without punctuation or whitespace."""
    return re.sub(r"\W", "", text.lower())


def is_proper_name(text: str) -> bool:
    is_date = re.search(r"\b\d{4}$", text) and len(text) < 20 and text.count(" ") <= 3
    return text != text.lower() and not is_date and text not in ("He", "She", "It", "His", "Her")


def _fix_punctuation_spacing(words: list[AnnotatedWord]) -> None:
    """Remove the spaces that corpus tokenisation put around punctuation, since posts do not have
    them.
    """
    for previous_word, word in pairwise(words):
        if _NO_SPACE_BEFORE.fullmatch(word.text) or previous_word.text in "([-" or word.text == "-":
            word.whitespace = PrecedingWhitespace.NONE
