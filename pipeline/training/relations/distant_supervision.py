"""Distant supervision: labels stored entity pairs with DBpedia facts (Mintz et al. 2009)."""

import json
import re
from collections import Counter, defaultdict
from collections.abc import Iterator
from itertools import permutations
from pathlib import Path
from typing import Any, NamedTuple

from tqdm import tqdm

from nre.datasets import MAX_CHARACTERS, NO_LABEL, Span, compute_split_key
from pipeline.kb.facts import load_facts
from pipeline.models import Text
from pipeline.schema.stored_analysis import decode_analysis
from pipeline.store.correction_rules import is_hidden, load_rules
from pipeline.utils.atomic_write import open_atomic_writer
from pipeline.utils.errors import ClaimgraphError

EntityPair = tuple[str, str]

_MAX_SENTENCES_PER_PAIR = 50
_MAX_ENTITIES_PER_POST = 20
_SPLITS = (("test", 0.1), ("val", 0.2), ("train", 1.0))
_SENTENCE_END = re.compile(r"\n|[.!?]\s")


class _PairOccurrence(NamedTuple):
    text: str
    head: Span
    tail: Span
    are_people: bool


def _collect_pair_occurrences() -> dict[EntityPair, list[_PairOccurrence]]:
    """Return the sentences of each ordered pair of linked entities, sampled by text hash."""
    rules, bags = load_rules(), defaultdict[EntityPair, list[_PairOccurrence]](list)
    texts = Text.objects.order_by("id").values_list("cleaned", "serialized_analysis")
    for text, serialized_analysis in tqdm(
        texts.iterator(), total=texts.count(), unit=" texts", delay=2
    ):
        analysis = decode_analysis(serialized_analysis)
        entities = [
            (reference.entity, (mention.start, mention.end), reference.type)
            for mention, reference in zip(
                analysis.mentions, rules.resolve_referents(analysis), strict=True
            )
            if mention.form == "name" and reference.entity and not is_hidden(reference)
        ]
        if len(entities) > _MAX_ENTITIES_PER_POST or len(text) > MAX_CHARACTERS:
            continue
        for (head, head_span, head_type), (tail, tail_span, tail_type) in permutations(entities, 2):
            text_between = text[min(head_span[1], tail_span[1]) : max(head_span[0], tail_span[0])]
            if head != tail and not _SENTENCE_END.search(text_between):
                bag = bags[head, tail]
                if len(bag) < _MAX_SENTENCES_PER_PAIR and not (bag and bag[-1].text == text):
                    bag.append(
                        _PairOccurrence(
                            text, head_span, tail_span, head_type == tail_type == "person"
                        )
                    )
    return bags


def _label_pairs(
    bags: dict[EntityPair, list[_PairOccurrence]],
    data_directory: Path,
    min_pairs: int,
    negative_ratio: int,
    seed: int,
) -> dict[EntityPair, list[str]]:
    facts = load_facts({head for head, _ in bags}, data_directory)
    if not facts:
        raise ClaimgraphError(
            "no DBpedia facts are available locally for the stored entity pairs:"
            " run `claimgraph kb build`, or ingest with --sparql"
        )
    properties_by_pair: dict[EntityPair, list[str]] = defaultdict(list)
    for subject, property_name, object_entity in (
        fact for subject_facts in facts.values() for fact in subject_facts
    ):
        if (subject, object_entity) in bags:
            properties_by_pair[subject, object_entity].append(property_name)
    counts = Counter(
        property_name
        for property_names in properties_by_pair.values()
        for property_name in property_names
    )
    labels = {
        pair: frequent_properties
        for pair, property_names in properties_by_pair.items()
        if (
            frequent_properties := [
                property_name
                for property_name in property_names
                if counts[property_name] >= min_pairs
            ]
        )
    }
    if not labels:
        raise ClaimgraphError(
            f"DBpedia relates {len(properties_by_pair)} of the stored entity pairs,"
            " and no relation has"
            f" {min_pairs} pairs; ingest more posts, or lower --min-pairs"
        )
    # A missing fact implies no relation only if the subject's facts are available. DBpedia also
    # often records a relation between people, such as marriage, in one direction only.
    negative_pairs = [
        pair
        for pair in bags
        if pair[0] in facts
        and pair not in properties_by_pair
        and not (pair[::-1] in properties_by_pair and bags[pair][0].are_people)
    ]
    # Use a different seed from the split's, or all sampled negatives would be in the same split.
    negative_pairs.sort(key=lambda pair: (compute_split_key(pair, seed + 1), pair))
    return labels | {pair: [NO_LABEL] for pair in negative_pairs[: negative_ratio * len(labels)]}


def _build_rows(
    pair: EntityPair, labels: list[str], bag: list[_PairOccurrence]
) -> Iterator[dict[str, Any]]:
    for text, *spans, _ in bag:
        arguments = {
            key: {"name": text[span[0] : span[1]], "id": entity, "pos": span}
            for key, entity, span in zip("ht", pair, spans, strict=True)
        }
        yield from ({"text": text, **arguments, "relation": label} for label in labels)


def prepare_dataset(
    output_directory: Path, data_directory: Path, *, min_pairs: int, negative_ratio: int, seed: int
) -> dict[str, Any]:
    """Write train, val and test files in OpenNRE format to `output_directory`, with disjoint entity
    pairs.
    """
    bags = _collect_pair_occurrences()
    labels = _label_pairs(bags, data_directory, min_pairs, negative_ratio, seed)
    splits: dict[str, list[EntityPair]] = {name: [] for name, _ in reversed(_SPLITS)}
    for pair in sorted(labels):
        splits[
            next(
                name for name, upper_bound in _SPLITS if compute_split_key(pair, seed) < upper_bound
            )
        ].append(pair)
    output_directory.mkdir(parents=True, exist_ok=True)
    for name, pairs in splits.items():
        rows = (row for pair in pairs for row in _build_rows(pair, labels[pair], bags[pair]))
        with open_atomic_writer(output_directory / f"{name}.jsonl") as file:
            file.writelines(json.dumps(row) + "\n" for row in rows)
    counts = Counter(label for pair_labels in labels.values() for label in pair_labels)
    relation_ids = {
        name: index for index, name in enumerate([NO_LABEL, *sorted(counts.keys() - {NO_LABEL})])
    }
    (output_directory / "rel2id.json").write_text(json.dumps(relation_ids), encoding="utf-8")
    return {
        "splits": {
            name: {"pairs": len(pairs), "sentences": sum(len(bags[pair]) for pair in pairs)}
            for name, pairs in splits.items()
        },
        "relations": dict(counts.most_common()),
    }
