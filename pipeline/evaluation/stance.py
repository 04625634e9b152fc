"""Stance of replies on RumourEval 2019, and of headlines in the gold stories of Emergent."""

from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from sklearn.metrics import f1_score, precision_recall_fscore_support

from pipeline.analysis.analyzer import analyze_texts
from pipeline.schema.analysis_config import AnalysisConfig
from pipeline.schema.stance import STANCES
from pipeline.schema.stored_analysis import build_stored_analysis
from pipeline.stance.stories import StoryContext
from pipeline.stance.texts import ScoredText
from pipeline.stance.threads import decide_reply_stance, decide_root_stance
from pipeline.text.cleaning import clean
from pipeline.training.corpora import read_json_lines
from pipeline.training.stance.dataset import read_threads
from pipeline.training.stance.train import build_reply_contexts

Rows = Sequence[Mapping[str, Any]]


def _to_percentages(metrics: Mapping[str, float]) -> dict[str, float]:
    return {name: round(100 * float(value), 1) for name, value in metrics.items()}


def compute_reply_metrics(rows: Rows, texts: Sequence[ScoredText]) -> dict[str, float]:
    texts_by_id = {row["id"]: text for row, text in zip(rows, texts, strict=True)}
    contexts = build_reply_contexts(rows, texts_by_id)
    predicted = []
    for row in rows:
        stance = decide_root_stance(texts_by_id[row["thread"]]).stance
        context = contexts.get(row["id"])
        predicted.append(decide_reply_stance(context, stance).stance if context else stance)
    scores = f1_score([row["label"] for row in rows], predicted, labels=STANCES, average=None)
    return _to_percentages({"macro_f1": scores.mean(), **dict(zip(STANCES, scores, strict=True))})


def compute_denial_metrics(rows: Rows, texts: Sequence[ScoredText]) -> dict[str, float]:
    stories = defaultdict(list)
    for row, text in zip(rows, texts, strict=True):
        stories[row["claim_id"]].append((row["label"], text))
    pairs = []
    for members in stories.values():
        context = StoryContext(text for _, text in members)
        pairs += [(label, context.decide_stance(text).stance) for label, text in members]
    precision, recall, f1, _ = precision_recall_fscore_support(
        [label == "against" for label, _ in pairs],
        [stance == "deny" for _, stance in pairs],
        average="binary",
    )
    label_counts = Counter(label for label, _ in pairs)
    support_fractions = {
        name: pairs.count((label, "support")) / label_counts[label]
        for name, label in (("counted_as_support", "against"), ("support_recall", "for"))
    }
    metrics = {"precision": precision, "recall": recall, "f1": f1}
    return _to_percentages(metrics | support_fractions)


def _score_texts(rows: Rows) -> list[ScoredText]:
    texts = [clean(row["text"]).text for row in rows]
    analyses = analyze_texts(texts, AnalysisConfig(nre="off"))
    return list(
        map(ScoredText.from_analysis, texts, map(build_stored_analysis, analyses), strict=True)
    )


def evaluate_stance(data_directory: Path) -> dict[str, dict[str, float]]:
    replies = read_threads(data_directory, "dev")
    headlines = list(read_json_lines(data_directory / "stance/emergent/train.jsonl.gz"))
    return {
        "replies": compute_reply_metrics(replies, _score_texts(replies)),
        "denials": compute_denial_metrics(headlines, _score_texts(headlines)),
    }
