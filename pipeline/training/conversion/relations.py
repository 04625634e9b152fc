"""Converters for relation corpora. A row is one sentence with one ordered entity pair."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import permutations, product
from pathlib import Path

from nre.datasets import NO_LABEL, Span
from pipeline.training.conversion.files import (
    OutputFiles,
    Row,
    find_file,
    find_files,
    format_json_rows,
    read_json,
    read_json_rows,
)

_LITERAL_TYPES = ("TIME", "NUM")


def _create_row(text: str, head: Span, tail: Span, relation: str) -> Row:
    head_entity, tail_entity = (
        {"name": text[start:end], "start": start, "end": end} for start, end in (head, tail)
    )
    return {"text": text, "head": head_entity, "tail": tail_entity, "relation": relation}


def _create_token_row(tokens: Sequence[str], head: Span, tail: Span, relation: str) -> Row:
    """`head` and `tail` are half-open token ranges."""
    head, tail = (
        (len(" ".join([*tokens[:start], ""])), len(" ".join(tokens[:end])))
        for start, end in (head, tail)
    )
    return _create_row(" ".join(tokens), head, tail, relation)


def _split_document(document: Row) -> Iterator[Row]:
    """Yield a fact in each evidence sentence that mentions both entities.

    A fact without evidence is kept if exactly one sentence does. Pairs without a fact are negative.
    """
    facts = defaultdict(list)
    for fact in document["labels"]:
        facts[fact["h"], fact["t"]].append(fact)
    spans: dict[int, dict[int, list[Span]]] = defaultdict(lambda: defaultdict(list))
    for entity, mentions in enumerate(document["vertexSet"]):
        for mention in mentions:
            spans[mention["sent_id"]][entity].append(tuple(mention["pos"]))
    for sentence, entities in sorted(spans.items()):
        for head, tail in permutations(entities, 2):
            shared = [index for index in spans if {head, tail} <= spans[index].keys()]
            relations = [
                fact["r"]
                for fact in facts[head, tail]
                if sentence in fact["evidence"] or (not fact["evidence"] and len(shared) == 1)
            ]
            is_literal = document["vertexSet"][head][0]["type"] in _LITERAL_TYPES
            if not facts[head, tail] and not is_literal:
                relations = [NO_LABEL]
            head_span, tail_span = min(
                product(entities[head], entities[tail]),
                key=lambda pair: abs(pair[0][0] - pair[1][0]),
            )
            for relation in relations:
                yield _create_token_row(document["sents"][sentence], head_span, tail_span, relation)


def convert_docred(source: Path, *, file_pattern: str, corpus: str) -> OutputFiles:
    documents = read_json(find_file(source, file_pattern))
    rows = (row for document in documents for row in _split_document(document))
    return {f"relations/{corpus}.jsonl.gz": format_json_rows(rows)}


def convert_wiki80(source: Path) -> OutputFiles:
    """`source` contains OpenNRE's two files, and FewRel's pid2name.json."""
    names = read_json(find_file(source, "pid2name.json"))
    property_ids = {name: property_id for property_id, (name, *_) in names.items()}
    return {
        f"relations/wiki80/{split}.jsonl.gz": format_json_rows(
            _create_token_row(
                row["token"], row["h"]["pos"], row["t"]["pos"], property_ids[row["relation"]]
            )
            for row in read_json_rows(find_file(source, f"wiki80_{split}.txt"))
        )
        for split in ("train", "val")
    }


def _read_passage_facts(passage: Row) -> Iterator[Row]:
    text, offset = passage["passageText"], passage["passageStart"]
    properties = passage["exhaustivelyAnnotatedProperties"]
    names = {entry["propertyId"]: entry["propertyName"] for entry in properties}
    for fact in passage["facts"]:
        head, tail = (
            (fact[f"{role}Start"] - offset, fact[f"{role}End"] - offset)
            for role in ("subject", "object")
        )
        if min(*head, *tail) >= 0 and max(*head, *tail) <= len(text):
            yield _create_row(text, head, tail, names[fact["propertyId"]])


def convert_knowledgenet(source: Path) -> OutputFiles:
    """Folds 1 to 3 are the training split, and fold 4 is the dev split."""
    rows: dict[str, list[Row]] = {"train": [], "dev": []}
    for document in read_json_rows(find_file(source, "train.json")):
        for passage in document["passages"]:
            rows["dev" if document["fold"] == 4 else "train"] += _read_passage_facts(passage)
    return {f"relations/knowledgenet/{s}.jsonl.gz": format_json_rows(rows[s]) for s in rows}


def _read_tekgen_facts(source: Path, split: str) -> Iterator[Row]:
    """Yield the facts whose subject and object both occur literally in the sentence."""
    for path in find_files(source, f"wikidata_tekgen/{split}/*.jsonl"):
        for row in read_json_rows(path):
            text, names = row["sent"], (row["sub_label"], row["obj_label"])
            if all(name and name in text for name in names):
                head, tail = ((text.index(name), text.index(name) + len(name)) for name in names)
                yield _create_row(text, head, tail, row["rel"])


def convert_tekgen(source: Path) -> OutputFiles:
    return {
        f"relations/tekgen/{split}.jsonl.gz": format_json_rows(_read_tekgen_facts(source, name))
        for split, name in (("train", "train"), ("val", "validation"))
    }
