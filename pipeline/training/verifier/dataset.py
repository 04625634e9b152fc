"""The committed labels, joined with an analysis of the posts that they name."""

import csv
import hashlib
import json
from collections.abc import Iterator, Sequence
from pathlib import Path

from msgspec import Struct

from pipeline.analysis.analyzer import Analyzer
from pipeline.analysis.verifier_features import VerifierInput
from pipeline.schema.analysis import Analysis, ResolvedStance
from pipeline.schema.analysis_config import AnalysisConfig
from pipeline.text.cleaning import clean
from pipeline.text.language_detection import is_english
from pipeline.training.corpora import read_json_lines
from pipeline.utils.batching import iter_text_batches
from pipeline.utils.errors import ClaimgraphError

LABEL_DIRECTORY = Path(__file__).parent


class CandidateClaim(Struct, frozen=True):
    """A claim of one post before verification."""

    collection: str
    post_id: str
    claim_hash: str
    negated: bool
    # None for a claim of the relation extractor, which has its own threshold.
    verifier_input: VerifierInput | None
    # None if the claim has no label.
    is_faithful: bool | None


def compute_claim_hash(
    subject: str, predicate: str, object_label: str | None, stance: ResolvedStance
) -> str:
    """Hash what a label depends on, so that the label file contains none of a post's words."""
    key = json.dumps([subject, predicate, object_label, stance.reading, stance.negated])
    return hashlib.sha256(key.encode()).hexdigest()[:8]


def _read_table(name: str) -> list[dict[str, str]]:
    with (LABEL_DIRECTORY / name).open(encoding="utf-8", newline="") as lines:
        return list(csv.DictReader(lines, delimiter="\t"))


def read_labelled_posts(data_directory: Path, split: str) -> list[tuple[str, str, str]]:
    """Return the collection, id and text of each labelled post in `split`, `dev` or `test`."""
    posts = []
    for row in _read_table("posts.tsv"):
        if row["split"] == split:
            path = data_directory / "posts" / f"{row['collection']}.jsonl.gz"
            texts = {post["id"]: post["text"] for post in read_json_lines(path)}
            for post_id in row["post_ids"].split():
                if post_id not in texts:
                    raise ClaimgraphError(f"{path} lacks the labelled post {post_id}")
                posts.append((row["collection"], post_id, texts[post_id]))
    return posts


def _iter_claims(
    analysis: Analysis, inputs: Sequence[VerifierInput]
) -> Iterator[tuple[str, bool, VerifierInput | None]]:
    """Yield the hash, negation and verifier input of each claim that a store would accept."""
    statements: list[tuple[int, str, int | None, ResolvedStance, VerifierInput | None]] = [
        (claim.subject, claim.predicate, claim.object, triple.statement.stance, item)
        for triple, item in zip(analysis.triples, inputs, strict=True)
        if (claim := triple.claim)
    ]
    statements += [
        (pair.head, pair.relation.property, pair.tail, pair.stance, None)
        for pair in analysis.pairs
        if pair.relation and pair.relation.meets_threshold
    ]
    for subject_index, predicate, object_index, stance, verifier_input in statements:
        subject = analysis.node_references[subject_index]
        object_node = None if object_index is None else analysis.node_references[object_index]
        if object_node is None or object_node.key != subject.key:
            object_label = object_node.label if object_node else None
            claim_hash = compute_claim_hash(subject.label, predicate, object_label, stance)
            yield claim_hash, stance.negated, verifier_input


def build_candidate_claims(posts: Sequence[tuple[str, str, str]]) -> list[CandidateClaim]:
    """Analyse `posts` without the verifier, and return their distinct claims with the labels."""
    labels = {
        (row["collection"], row["post_id"], row["claim_hash"]): row["model_label"] == "faithful"
        for row in _read_table("labels.tsv")
    }
    analyzer = Analyzer(AnalysisConfig(), verify=False)
    texts = [clean(text).text for *_, text in posts]
    claims_by_text = {
        text: list(_iter_claims(*candidate))
        for batch in iter_text_batches(
            [text for text in texts if text.strip() and is_english(text)]
        )
        for text, candidate in zip(batch, analyzer.analyze_candidates(batch), strict=True)
    }
    claims = {}
    for (collection, post_id, _), text in zip(posts, texts, strict=True):
        for claim_hash, negated, verifier_input in claims_by_text.get(text, ()):
            key = collection, post_id, claim_hash
            claims[key] = CandidateClaim(*key, negated, verifier_input, labels.get(key))
    return list(claims.values())
