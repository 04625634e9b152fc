"""The stance of a post towards the rumour of its thread."""

import math
from functools import cache
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from nre.scoring import softmax
from pipeline.schema.stance import STANCES, PostStance
from pipeline.stance.stories import StoryContext
from pipeline.stance.texts import ScoredText
from pipeline.utils.model_files import THREAD_STANCE_PATH

# The probability at which a reply gets each stance. The first that is reached applies.
THRESHOLDS = {"deny": 0.18, "query": 0.22, "support": 0.3}
_PARENT_DENIAL_SCORE = 600
_CERTAIN_DENIAL = 0.7
_MIN_COPIED_FRACTION = 0.7
_MIN_SHARED_LEMMAS = 2
_ROOT_COMMENT_THRESHOLD = 0.9


class ReplyContext(NamedTuple):
    """A reply with its parent and its thread's first post, which are None if they are missing."""

    reply: ScoredText
    parent: ScoredText | None
    root: ScoredText | None
    answers_root: bool


def _compute_copied_fraction(reply: ScoredText, original: ScoredText | None) -> float:
    """Return the fraction of the lemmas of `original` that `reply` repeats."""
    return len(reply.lemmas & original.lemmas) / max(len(original.lemmas), 4) if original else 0


def _is_copy(reply: ScoredText, original: ScoredText) -> bool:
    has_same_negations = reply.negated_lemmas.keys() == original.negated_lemmas.keys()
    return bool(reply.lemmas) and reply.lemmas == original.lemmas and has_same_negations


def build_reply_features(context: ReplyContext) -> list[float]:
    """Return the inputs of the thread model, which ends with a constant."""
    reply, parent, root, answers_root = context
    scores = (*reply.stance.reply_scores, *reply.stance.post_scores)
    copied_fraction = _compute_copied_fraction(reply, root)
    return [
        *(math.log((score + 5) / 1000) for score in scores),
        answers_root,
        copied_fraction,
        copied_fraction >= _MIN_COPIED_FRACTION,
        not answers_root and _compute_copied_fraction(reply, parent),
        math.log1p(len(reply.lemmas)),
        not reply.lemmas,
        bool(root and not reply.negated_lemmas.keys().isdisjoint(root.lemmas)),
        answers_root * math.log((reply.stance.reply_scores[STANCES.index("deny")] + 5) / 1000),
        answers_root * math.log1p(len(reply.lemmas)),
        reply.text.startswith("@"),
        len(reply.text) > 300,
        root.get_probability("query") if root else 0,
        1,
    ]


@cache
def _load_weights() -> NDArray[np.float64]:
    with np.load(THREAD_STANCE_PATH) as arrays:
        return np.asarray(arrays["weights"])


def decide_root_stance(root: ScoredText) -> PostStance:
    """Return the stance of a thread's first post to what it reports."""
    stance = StoryContext([root]).decide_stance(root)
    is_report = root.get_probability("comment") < _ROOT_COMMENT_THRESHOLD
    is_doubtful = root.get_probability("deny") > root.get_probability("support")
    return (
        PostStance("support")
        if stance.stance == "comment" and is_report and not is_doubtful
        else stance
    )


def _classify_reply(context: ReplyContext) -> PostStance:
    """Return the stance of a reply, assuming that its thread spreads the rumour."""
    logits = np.array(build_reply_features(context)) @ _load_weights()
    probabilities = dict(zip(STANCES, softmax(logits).tolist(), strict=True))
    # RumourEval labels many insults as denials, so a denial also needs words that can deny.
    if not (context.reply.has_verdict or context.reply.has_negation):
        probabilities["deny"] = 0
    stance = next(
        (name for name, threshold in THRESHOLDS.items() if probabilities[name] >= threshold),
        "comment",
    )
    scores = context.reply.stance
    spans = {"deny": scores.denial_span, "query": scores.query_span}
    return PostStance(stance, spans.get(stance, scores.agreement_span))


def decide_reply_stance(context: ReplyContext, root_stance: str) -> PostStance:
    """Return the stance of a reply, in a thread whose first post has `root_stance`."""
    reply, parent, root, answers_root = context
    if not reply.is_classified:
        return PostStance("comment")
    stance = _classify_reply(context)
    if answers_root and root and stance.stance != "query" and _is_copy(reply, root):
        return PostStance(root_stance, reply.stance.denial_span)
    parent_denies = (
        root_stance == "deny"
        if answers_root
        else parent and parent.stance.reply_scores[STANCES.index("deny")] >= _PARENT_DENIAL_SCORE
    )
    debunk = parent if parent_denies else root if root_stance == "deny" else None
    if not debunk or stance.stance == "query":
        return stance
    # "That is false" under a debunk may dispute either side, so only clear agreement counts.
    if parent_denies and reply.stance.agreement_span:
        return PostStance("deny", reply.stance.agreement_span)
    if (
        reply.get_probability("deny") >= _CERTAIN_DENIAL
        and len(reply.lemmas & debunk.lemmas) >= _MIN_SHARED_LEMMAS
    ):
        return PostStance("deny", reply.stance.denial_span)
    return PostStance("comment")
