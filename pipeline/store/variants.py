"""Creation, deletion and listing of variants and their evidence."""

from collections import defaultdict
from collections.abc import Collection, Mapping, Sequence
from typing import NamedTuple

from django.db.models import Count, Min, QuerySet

from pipeline.merging.context import compute_day, is_other_time, is_provisional_denial, list_places
from pipeline.models import Claim, Evidence, Node, Variant
from pipeline.schema.mentions import NodeReference
from pipeline.schema.stored_analysis import StoredAnalysis, StoredStatement
from pipeline.store import bulk
from pipeline.store.aggregation import FRAME_FIELDS
from pipeline.store.categories import classify_statement
from pipeline.store.correction_intents import LinkedMention
from pipeline.store.correction_rules import Rules, is_hidden
from pipeline.utils.hashing import (
    compute_author_hash,
    compute_claim_id,
    compute_id,
    compute_node_id,
    compute_normalized_text_hash,
)

OCCURRENCE_COLUMNS = ("post", "timestamp", "author_hash", "normalized_text_hash", "is_repost")
_VARIANT_COLUMNS = (
    *("id", "wording_id", "subject", "predicate", "object", "extractor"),
    *("day", "places", "is_other_time", "is_separated", "joins", "uncorrected_id"),
    "is_provisional",
)
_EVIDENCE_COLUMNS = (
    *OCCURRENCE_COLUMNS,
    *("statement_index", "variant", "linker_wording_id", "reading", "confidence"),
    *FRAME_FIELDS,
    *("category", "quantity"),
)


def build_occurrence(
    post_id: int, timestamp: int | None, author: str | None, text: str, is_repost: bool
) -> bulk.Row:
    """Return the values of OCCURRENCE_COLUMNS for a post whose cleaned text is `text`."""
    author_hash = author and compute_author_hash(author)
    return post_id, timestamp, author_hash, compute_normalized_text_hash(text), is_repost


def _compute_wording_id(
    subject: NodeReference, predicate: str, object_: NodeReference | None
) -> int:
    object_id = compute_node_id(object_.key) if object_ else None
    return compute_claim_id(compute_node_id(subject.key), predicate, object_id)


def _compute_linker_wording_id(
    statement: StoredStatement, analysis: StoredAnalysis, referents: Mapping[int, NodeReference]
) -> int | None:
    """Return the id of `statement` under the linker's nodes, or None if `referents` are those."""
    subject = analysis.node_references[statement.subject]
    object_, is_changed = None, subject.key != referents[statement.subject].key
    if statement.object is not None:
        object_ = analysis.node_references[statement.object]
        is_changed |= object_.key != referents[statement.object].key
    return _compute_wording_id(subject, statement.predicate, object_) if is_changed else None


class VariantRows:
    """A buffer of the variant and evidence rows for a batch of posts."""

    def __init__(self, rules: Rules) -> None:
        self._rules = rules
        self._variants: dict[int, bulk.Row] = {}
        self._evidence: list[bulk.Row] = []

    def add_post(
        self,
        occurrence: bulk.Row,
        text: str,
        analysis: StoredAnalysis,
        referents: Mapping[int, NodeReference],
        linked_mentions: Sequence[LinkedMention],
    ) -> None:
        """Add the statements of one post, whose cleaned text is `text`.

        `occurrence` has the OCCURRENCE_COLUMNS. `referents` has the final node of each stored
        mention, by index. `linked_mentions` is needed only if there are corrections.
        """
        if not analysis.statements:
            return
        rules, timestamp, seen_keys = self._rules, occurrence[1], set()
        visible_referents = [item for item in referents.values() if not is_hidden(item)]
        for index, statement in enumerate(analysis.statements):
            subject = referents.get(statement.subject)
            object_ = None if statement.object is None else referents.get(statement.object)
            if not subject or (statement.object is not None and not object_):
                continue
            triple = (linked_mentions, statement.subject, statement.predicate, statement.object)
            if (object_ and subject.key == object_.key) or (
                rules and rules.is_statement_hidden(*triple)
            ):
                continue
            subject_id = compute_node_id(subject.key)
            object_id = compute_node_id(object_.key) if object_ else None
            wording_id = compute_claim_id(subject_id, statement.predicate, object_id)
            if (key := (wording_id, statement.stance.reading)) in seen_keys:
                continue
            seen_keys.add(key)
            day, places = None, []
            if statement.extractor != "nre":
                day = compute_day(timestamp)
                places = list_places(subject, object_, visible_referents)
            is_separated, joins = rules.find_merge_rules(*triple, day) if rules else (False, [])
            context = (day, places, is_other_time(statement, text))
            is_provisional = is_provisional_denial(statement, text)
            variant_id = compute_id(wording_id, *context)
            if is_provisional:
                variant_id = compute_id(variant_id, "provisional")
            corrections = (is_separated, joins or None)
            uncorrected_id = variant_id if any(corrections) else None
            variant_id = compute_id(variant_id, *corrections) if any(corrections) else variant_id
            wording = (subject_id, statement.predicate, object_id, statement.extractor)
            self._variants[variant_id] = (
                *(variant_id, wording_id, *wording, *context),
                *(*corrections, uncorrected_id, is_provisional),
            )
            self._evidence.append(
                (
                    *(*occurrence, index, variant_id),
                    _compute_linker_wording_id(statement, analysis, referents),
                    *(statement.stance.reading, statement.confidence, statement.frame),
                    *(statement.roles.get("subject"), statement.roles.get("object")),
                    *(classify_statement(statement, analysis, text).value, statement.quantity),
                )
            )

    def write_rows(self) -> None:
        variants = self._variants.values()
        bulk.insert_rows(Variant, _VARIANT_COLUMNS, variants, replace_fields=["is_stale"])
        bulk.insert_rows(Evidence, _EVIDENCE_COLUMNS, self._evidence)


def delete_evidence(post_ids: Collection[int]) -> None:
    """Delete the evidence of `post_ids`, and mark its variants and claims as stale."""
    evidence = Evidence.all_rows.filter(post__among=post_ids)
    Variant.objects.filter(pk__in=evidence.values("variant")).update(is_stale=True)
    Claim.objects.filter(pk__in=evidence.values("claim")).update(is_stale=True)
    evidence.delete()


class Wording(NamedTuple):
    """One wording of a claim. `variant_id` is that of one of its variants in the claim."""

    variant_id: int
    subject: Node
    predicate: str
    object: Node | None
    post_count: int


def list_wordings(
    claim_ids: Collection[int], evidence: QuerySet[Evidence] | None = None
) -> dict[int, list[Wording]]:
    """Return the wordings of each claim in `evidence` (default: all), the most frequent first."""
    rows = list(
        (Evidence.all_rows.all() if evidence is None else evidence)
        .filter(variant__claim__among=claim_ids)
        .values_list("variant__claim", "variant__wording_id")
        .annotate(variant_id_=Min("variant"), post_count=Count("post", distinct=True))
        .order_by("-post_count", "variant__wording_id")
    )
    variants = Variant.objects.filter(pk__among=[row[2] for row in rows])
    variants_by_id = {row.id: row for row in variants.select_related("subject", "object")}
    wordings = defaultdict(list)
    for claim_id, _, variant_id, post_count in rows:
        if variant := variants_by_id.get(variant_id):  # A concurrent run may have deleted it.
            wordings[claim_id].append(
                Wording(variant_id, variant.subject, variant.predicate, variant.object, post_count)
            )
    return dict(wordings)
