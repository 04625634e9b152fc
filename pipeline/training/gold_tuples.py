"""Matching of extracted tuples against gold tuples, to label training data for the confidence
model.
"""

from collections import Counter
from collections.abc import Sequence

from openie.full_clauses import FullClause


def _get_slot_texts(extraction: FullClause) -> list[str]:
    return [
        extraction.subject.text,
        extraction.relation.text,
        extraction.object.text if extraction.object else "",
    ]


def compute_best_overlaps(
    clauses: Sequence[FullClause], gold_tuples: Sequence[Sequence[str]]
) -> list[float]:
    """Return the fraction of each clause's words that are in its gold tuple, using greedy
    one-to-one matching.
    """

    def compute_overlap(predicted_slots: Sequence[str], gold_entry: Sequence[str]) -> float:
        shared_counts = [
            (Counter(a.split()) & Counter(b.split())).total()
            for a, b in zip(predicted_slots, gold_entry, strict=True)
        ]
        return (
            sum(shared_counts) / len(" ".join(predicted_slots).split()) if shared_counts[1] else 0.0
        )

    scored_pairs = [
        (compute_overlap(_get_slot_texts(c), g), i, j)
        for i, c in enumerate(clauses)
        for j, g in enumerate(gold_tuples)
    ]
    best_scores: dict[int, float] = {}
    matched_gold = set()
    for score, clause_index, gold_entry in sorted(scored_pairs, reverse=True):
        if clause_index not in best_scores and gold_entry not in matched_gold:
            best_scores[clause_index] = score
            matched_gold.add(gold_entry)
    return [best_scores.get(clause_index, 0.0) for clause_index in range(len(clauses))]
