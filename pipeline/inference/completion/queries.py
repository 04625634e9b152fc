"""Link prediction queries (entity, relation, ?).

No answer is returned unless the model beats its baseline.
"""

from collections.abc import Callable, Sequence
from difflib import get_close_matches
from typing import Any

import numpy as np

from pipeline.inference.completion.facts import NUMERIC_TYPES, ObjectType
from pipeline.inference.completion.model import CompletionModel
from pipeline.utils.errors import ClaimgraphError

Json = dict[str, Any]


def _find_name_index(query: str, names: Sequence[str], label: str) -> int:
    """Return the index of `query` in `names`, falling back to a unique case-insensitive match.

    `label` names its category in the error message.
    """
    if query in names:
        return names.index(query)
    matching_indices = [i for i, name in enumerate(names) if name.casefold() == query.casefold()]
    if len(matching_indices) == 1:
        return matching_indices[0]
    close_matches = get_close_matches(query, names)
    hint = f"; did you mean {' or '.join(map(repr, close_matches))}?" if close_matches else ""
    raise ClaimgraphError(f"the model has too few facts about the {label} {query!r}{hint}")


def _answer_link_query(
    model: CompletionModel,
    subject: int,
    relation: int,
    is_allowed: Callable[[str], bool],
    top_k: int,
) -> Json:
    entity_names = model.graph.entities
    predictions = model.predict_links(np.array([subject], np.int32), relation, len(entity_names))
    allowed_predictions = (
        (entity_names[object_id], probability)
        for _, object_id, probability in predictions
        if is_allowed(entity_names[object_id])
    )
    answers = [
        {"object": name, "probability": round(probability, 4)}
        for _, (name, probability) in zip(range(top_k), allowed_predictions, strict=False)
    ]
    if subject in model.links.find_incomplete_subjects(relation):
        return {"answers": answers}
    note = "These probabilities assume a missing answer, but the graph gives no sign of one."
    return {"answers": answers, "note": note}


def answer_query(
    model: CompletionModel,
    report: Json,
    entity: str,
    relation: str,
    *,
    top_k: int,
    inverse: bool = False,
    is_allowed: Callable[[str], bool] = lambda _: True,
) -> Json:
    """Return the `top_k` predicted objects of (`entity`, `relation`, ?).

    If `inverse` is true, answer (?, `relation`, `entity`) instead. `is_allowed` filters the
    candidate entities by name.
    """
    graph = model.graph
    if not report["links"]["beats_frequency"]:
        return {"answers": [], "note": "The model does not beat the frequency baseline."}
    subject = _find_name_index(entity, graph.entities, "entity")
    relation_index = _find_name_index(relation, [name for name, _ in graph.relations], "relation")
    object_type, subjects = graph.relations[relation_index][1], np.array([subject], np.int32)
    if object_type == ObjectType.ENTITY:
        return _answer_link_query(model, subject, 2 * relation_index + inverse, is_allowed, top_k)
    if inverse:
        raise ClaimgraphError(
            f"--inverse is for links; the objects of {relation!r} are {object_type}s"
        )
    mask = graph.triples[:, 1] == 2 * relation_index
    if not report["literals"].get(object_type, {}).get("beats_baseline"):
        return {"answers": [], "note": f"The model does not beat the baseline for {object_type}s."}
    if object_type in NUMERIC_TYPES:
        if not len(graph.get_training_values(2 * relation_index)):
            raise ClaimgraphError(f"no training fact has the relation {relation!r}")
        value = float(model.predict_quantities(subjects, 2 * relation_index)[0])
        return {
            "answers": [
                {"object": int(np.floor(value)) if object_type == ObjectType.DATE else value}
            ]
        }
    candidates = np.unique(graph.triples[mask, 2])
    order = np.argsort(-model.score_literals(subjects, 2 * relation_index)[0, candidates])
    return {"answers": [{"object": graph.names[object_type][i]} for i in candidates[order[:top_k]]]}
