"""Gold facts of a relation corpus, and the matching of predictions against them."""

from collections.abc import Iterable
from pathlib import Path
from typing import Any

from nre.schema import RELATIONS
from pipeline.schema.analysis import Span
from pipeline.training import corpora

SpanFact = tuple[str, Span, Span]


def _parse_facts(rows: list[dict[str, Any]]) -> set[SpanFact]:
    facts = set()
    for row in rows:
        head, tail = ((row[end]["start"], row[end]["end"]) for end in ("head", "tail"))
        for label, swapped in corpora.map_relation_label(row["relation"]):
            facts.add((RELATIONS[label].property, *((tail, head) if swapped else (head, tail))))
    return facts


def read_facts_by_text(data_directory: Path, corpus: str) -> dict[str, set[SpanFact]]:
    rows = corpora.read_relation_rows(data_directory / f"relations/{corpus}.jsonl.gz")
    return {text: _parse_facts(text_rows) for text, text_rows in rows.items()}


def split_dev_set(
    data_directory: Path,
) -> tuple[dict[str, set[SpanFact]], dict[str, set[SpanFact]]]:
    """Return the Re-DocRED dev sentences and their facts, split into two halves in document order.

    Thresholds are tuned on the first half only.
    """
    sentences = list(read_facts_by_text(data_directory, "redocred/dev").items())
    return dict(sentences[: len(sentences) // 2]), dict(sentences[len(sentences) // 2 :])


def find_matching_facts(predicted: SpanFact, gold_facts: Iterable[SpanFact]) -> set[SpanFact]:
    """Return the `gold_facts` that have the property of `predicted` and whose spans overlap its
    spans.
    """
    return {
        fact
        for fact in gold_facts
        if fact[0] == predicted[0]
        and all(a[0] < b[1] and b[0] < a[1] for a, b in zip(fact[1:], predicted[1:], strict=True))
    }
