"""Link prediction on the store: training facts, and filtering and storage of suggestions."""

from collections.abc import Iterable, Iterator
from typing import Any

from django.conf import settings

from pipeline.inference.completion import queries
from pipeline.inference.completion.dataset import filter_by_degree
from pipeline.inference.completion.facts import ObjectType, TypedTriple
from pipeline.inference.completion.model import CompletionModel
from pipeline.inference.completion.queries import Json
from pipeline.kb.facts import load_facts
from pipeline.models import Claim, Node, Suggestion, Variant
from pipeline.schema.mentions import create_linked_reference
from pipeline.store import bulk
from pipeline.store.database import write_transaction
from pipeline.store.lookup import find_node
from pipeline.utils.hashing import compute_claim_id, compute_node_id

MAX_CLAIMS = 1_000_000
MIN_PROBABILITY = 0.1
_ANSWERS_PER_QUERY = 3
_QUERY_BATCH_SIZE = 256
_NAME_RELATION = "has the name"
_RESOURCE_PREFIX = create_linked_reference("", "").key


def _load_dbpedia_facts(node_keys: Iterable[str]) -> list[TypedTriple]:
    resources = [
        key.removeprefix(_RESOURCE_PREFIX) for key in node_keys if key.startswith(_RESOURCE_PREFIX)
    ]
    return [
        TypedTriple(_RESOURCE_PREFIX + fact.subject, fact.property, _RESOURCE_PREFIX + fact.object)
        for resource_facts in load_facts(resources, settings.DATA_HOME).values()
        for fact in resource_facts
        if not fact.property.startswith("dbo:wikiPage")
    ]


def load_training_facts(max_entities: int) -> list[TypedTriple]:
    """Return the training facts for at most `max_entities` entities.

    They are the asserted claims, the DBpedia facts about their endpoints, and the node labels.
    """
    claims = Claim.objects.filter(reading="asserted", weight__gt=0, object__isnull=False)
    rows = claims.order_by("-support", "id").values_list("subject__key", "predicate", "object__key")
    facts = [TypedTriple(*row) for row in rows[:MAX_CLAIMS].iterator()]
    facts += _load_dbpedia_facts({key for fact in facts for key in (fact.subject, fact.object)})
    facts = filter_by_degree(facts, max_entities, min_degree=3)
    labels = _load_labels({key for fact in facts for key in (fact.subject, fact.object)})
    return facts + [
        TypedTriple(key, _NAME_RELATION, label, ObjectType.TEXT) for key, label in labels.items()
    ]


def _load_labels(node_keys: set[str]) -> dict[str, str]:
    """Return the labels of the `node_keys` that are visible nodes or resources without a node."""
    resources = (
        key.removeprefix(_RESOURCE_PREFIX) for key in node_keys if key.startswith(_RESOURCE_PREFIX)
    )
    labels = {
        reference.key: reference.label
        for reference in (create_linked_reference(resource, "") for resource in resources)
    }
    for node in Node.objects.filter(pk__among=map(compute_node_id, node_keys)):
        labels[node.key] = node.label
        if node.hidden:
            del labels[node.key]
    return labels


class _SuggestionFilter:
    """A filter that rejects a link if a post states it or denies any link between its endpoints.

    It also rejects a link whose (subject, predicate) DBpedia already answers, because a second
    party or birthplace would be incorrect.
    """

    def __init__(self, node_keys: Iterable[str]) -> None:
        self.answered_queries = {
            (compute_node_id(fact.subject), fact.relation)
            for fact in _load_dbpedia_facts(node_keys)
        }
        denied_pairs = Claim.objects.filter(counts__has_key="denied").values_list(
            "subject", "object"
        )
        self._denied_pairs = set(map(frozenset, denied_pairs.iterator()))

    def is_allowed(self, subject_id: int, predicate: str, object_id: int) -> bool:
        if subject_id == object_id or frozenset((subject_id, object_id)) in self._denied_pairs:
            return False
        existing_claims = Variant.objects.filter(
            wording_id=compute_claim_id(subject_id, predicate, object_id)
        )
        return (subject_id, predicate) not in self.answered_queries and not existing_claims.exists()


def _predict_likely_links(model: CompletionModel) -> Iterator[tuple[int, str, int, float]]:
    node_ids = [compute_node_id(key) for key in model.graph.entities]
    for relation_index, (predicate, _) in enumerate(model.graph.relations):
        subjects = model.links.find_incomplete_subjects(2 * relation_index)
        for start in range(0, len(subjects), _QUERY_BATCH_SIZE):
            batch = subjects[start : start + _QUERY_BATCH_SIZE]
            for subject_index, object_index, probability in model.predict_links(
                batch, 2 * relation_index, _ANSWERS_PER_QUERY
            ):
                if probability >= MIN_PROBABILITY:
                    yield node_ids[subject_index], predicate, node_ids[object_index], probability


def replace_suggestions(model: CompletionModel | None) -> int:
    """Replace all Suggestion rows with the predictions of `model`, or with none if it is None.

    Return the number stored.
    """
    predicted_links = list(_predict_likely_links(model)) if model else []
    with write_transaction():
        endpoint_ids = {node_id for link in predicted_links for node_id in (link[0], link[2])}
        visible_nodes = Node.objects.filter(pk__among=endpoint_ids, weight__gt=0)
        visible_node_ids = set(visible_nodes.values_list("id", flat=True))
        suggestion_filter = _SuggestionFilter(model.graph.entities if model else ())
        rows = [
            link
            for link in predicted_links
            if {link[0], link[2]} <= visible_node_ids and suggestion_filter.is_allowed(*link[:3])
        ]
        Suggestion.objects.all().delete()
        bulk.insert_rows(Suggestion, ("subject", "predicate", "object", "probability"), rows)
    return len(rows)


def answer_node_query(
    model: CompletionModel, report: Json, entity: str, relation: str, *, top_k: int, inverse: bool
) -> Json:
    """Run `answer_query` for the node that has `entity` as any of its names.

    Answers are filtered like suggestions and returned as labels.
    """
    node, suggestion_filter = find_node(entity), _SuggestionFilter(model.graph.entities)
    labels = _load_labels(set(model.graph.entities))
    predicates = {name.casefold(): name for name, _ in model.graph.relations}
    predicate = predicates.get(relation.casefold(), relation)
    if not inverse and (node.id, predicate) in suggestion_filter.answered_queries:
        dbpedia_facts = _load_dbpedia_facts([node.key])
        object_labels = _load_labels(
            {fact.object for fact in dbpedia_facts if fact.relation == predicate}
        ).values()
        return {
            "answers": [],
            "note": f"DBpedia already answers this: {', '.join(sorted(object_labels))}.",
        }

    def is_allowed(key: str) -> bool:
        subject_id, object_id = (
            (compute_node_id(key), node.id) if inverse else (node.id, compute_node_id(key))
        )
        return key in labels and suggestion_filter.is_allowed(subject_id, predicate, object_id)

    result: dict[str, Any] = queries.answer_query(
        model, report, node.key, predicate, top_k=top_k, inverse=inverse, is_allowed=is_allowed
    )
    for prediction in result["answers"]:
        prediction["object"] = labels.get(prediction["object"], prediction["object"])
    return result
