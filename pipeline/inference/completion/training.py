"""Training, evaluation and saving of a completion model."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

from pipeline.inference.completion.dataset import SPLITS, TEST, build_graph
from pipeline.inference.completion.facts import ObjectType, TypedTriple
from pipeline.inference.completion.metrics import compute_link_metrics, compute_literal_metrics
from pipeline.inference.completion.model import CompletionModel, build_link_index
from pipeline.utils.errors import ClaimgraphError

MIN_LINKS = 200
MAX_FACTS = 2_000_000


def train_completion_model(
    facts: Sequence[TypedTriple],
    scorer_names: Sequence[str],
    model_path: Path,
    *,
    source: str,
    seed: int,
) -> tuple[CompletionModel | None, dict[str, Any]]:
    """Train a model on `facts` and save it to `model_path`.

    Return the model and a report of its test metrics.

    With fewer than `MIN_LINKS` links, too few to evaluate, the model is None and `model_path` is
    not modified.
    """
    link_count = sum(fact.object_type == ObjectType.ENTITY for fact in facts)
    report: dict[str, Any] = {"source": source, "facts": len(facts), "links": None, "literals": {}}
    if link_count < MIN_LINKS:
        note = f"The graph is too small: it has {link_count} usable links, and needs {MIN_LINKS}."
        return None, report | {"note": f"{note} Nothing is suggested."}
    if len(facts) > MAX_FACTS:
        raise ClaimgraphError(f"the fact count exceeds {MAX_FACTS:,}; lower --entities")
    model_path.parent.mkdir(parents=True, exist_ok=True, mode=0o700)
    graph = build_graph(facts)
    if not all(len(graph.get_links(split)) for split in SPLITS):
        raise ClaimgraphError("the split column must assign links to train, valid and test")
    model = CompletionModel.train_ensemble(graph, scorer_names, seed=seed)
    report |= {
        "entities": len(graph.entities),
        "links": compute_link_metrics(model, TEST),
        "literals": compute_literal_metrics(model, TEST),
    }
    if not report["links"]["beats_frequency"]:
        report["note"] = (
            "The graph is too small or too irregular: the model does not clearly beat"
            " the frequency baseline. Nothing is suggested."
        )
    model.links = build_link_index(graph, *SPLITS)
    model.save_to_file(model_path, {"report": report})
    return model, report
