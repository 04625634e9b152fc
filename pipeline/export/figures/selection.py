"""Selection of a figure's claims and stories: strong, distinct, and with the disputed ones."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from pipeline.export.records import ExportOptions
from pipeline.export.story_tables import get_exported_label
from pipeline.graph.filters import Selection
from pipeline.graph.querysets import select_claims
from pipeline.graph.stories import select_stories
from pipeline.graph.styles import DISPUTED_READINGS
from pipeline.models import Claim, Story
from pipeline.store.texts import extract_terms

DEFAULT_FIGURE_CLAIMS, MAX_FIGURE_CLAIMS = 14, 100
_CANDIDATE_COUNT = 300
# Without --top, a claim is omitted from this similarity to a selected claim.
_MAX_SIMILARITY = 0.6
# Without --top, weak claims are selected only to reach _MIN_CLAIM_COUNT. A claim is weak if its
# score is under 2, or under this fraction of the highest score.
_MIN_CLAIM_COUNT, _MIN_SCORE_FRACTION = 5, 0.05
# Claims with more content words than this are often misparsed, and are hard to read.
_MAX_CONCISE_WORDS = 5
_SAME_VERB_SIMILARITY = 0.4
_DISPUTE_BOOST, _CONNECTIVITY_BOOST, _NON_NEWS_WEIGHT = 4, 1.5, 0.2
_STORY_COUNT, _CONTESTED_STORY_COUNT = 10, 4
# Contested stories are looked for among this many, so that a marginal one displaces none.
_STORY_CANDIDATE_COUNT = 60
# A story is omitted if the selected stories' labels have this fraction of its label's words.
_MAX_REPEATED_FRACTION = 0.75
_FUNCTION_WORDS = frozenset(
    "a an and at be by for from have in into of on or out the to with".split()
)


@dataclass(frozen=True)
class _Candidate:
    claim: Claim
    node_ids: frozenset[int]
    stems: frozenset[str]
    verb: str | None  # the predicate's first content word
    is_disputed: bool
    score: float  # the support, discounted for background and sentiment


def _extract_stems(text: str) -> list[str]:
    return [word[:5] for word in extract_terms(text) if word not in _FUNCTION_WORDS]


def _build_candidate(claim: Claim) -> _Candidate:
    nodes = [claim.subject, *([claim.object] if claim.object else [])]
    predicate_stems = _extract_stems(claim.predicate)
    return _Candidate(
        claim,
        frozenset(node.id for node in nodes),
        frozenset(predicate_stems).union(*(_extract_stems(node.label) for node in nodes)),
        next(iter(predicate_stems), None),
        claim.reading in DISPUTED_READINGS,
        claim.support * (_NON_NEWS_WEIGHT if claim.category else 1),
    )


def _compute_similarity(candidate: _Candidate, selected: _Candidate) -> float:
    """Return the overlap of two claims' words, from 0 to 1. No assertion repeats a denial."""
    if candidate.is_disputed and not selected.is_disputed:
        return 0
    word_count = max(min(len(candidate.stems), len(selected.stems)), 1)
    overlap = len(candidate.stems & selected.stems) / word_count
    if candidate.verb and candidate.verb == selected.verb:
        return overlap + (1 - overlap) * _SAME_VERB_SIMILARITY
    # Two claims with one long subject and different verbs are still different claims.
    return overlap * (0.7 if candidate.verb and candidate.verb not in selected.stems else 1)


def _load_candidates(selection: Selection) -> list[_Candidate]:
    claims = {claim.id: claim for claim in select_claims(replace(selection, top=_CANDIDATE_COUNT))}
    if len(claims) == _CANDIDATE_COUNT and not selection.reading:
        disputed_selection = replace(selection, reading=DISPUTED_READINGS, top=MAX_FIGURE_CLAIMS)
        claims |= {claim.id: claim for claim in select_claims(disputed_selection)}
    return list(map(_build_candidate, claims.values()))


def _select_greedily(candidates: Sequence[_Candidate], top: int | None) -> list[Claim]:
    limit = top or DEFAULT_FIGURE_CLAIMS
    selected: list[_Candidate] = []
    similarities = dict.fromkeys(candidates, 0.0)
    max_score = max((candidate.score for candidate in candidates), default=0)
    min_score = max(2, _MIN_SCORE_FRACTION * max_score)

    def has_dispute_boost(candidate: _Candidate) -> bool:
        """Up to a third of the claims get the boost. Only the first can be very weak."""
        max_count = limit / 3 if candidate.score >= max(2, min_score / 2) else 1
        return candidate.is_disputed and sum(item.is_disputed for item in selected) < max_count

    def is_eligible(candidate: _Candidate) -> bool:
        return top is not None or (
            similarities[candidate] < _MAX_SIMILARITY
            and (
                candidate.score >= min_score
                or len(selected) < _MIN_CLAIM_COUNT
                or has_dispute_boost(candidate)
            )
        )

    def compute_gain(candidate: _Candidate) -> float:
        is_connected = any(candidate.node_ids & item.node_ids for item in selected)
        return (
            candidate.score
            * (1.01 - similarities[candidate])
            * min(1, _MAX_CONCISE_WORDS / max(len(candidate.stems), 1)) ** 2
            * (_DISPUTE_BOOST if has_dispute_boost(candidate) else 1)
            * (_CONNECTIVITY_BOOST if is_connected else 1)
        )

    while len(selected) < limit and (eligible := list(filter(is_eligible, similarities))):
        selected.append(best := max(eligible, key=compute_gain))
        similarities = {
            candidate: max(similarity, _compute_similarity(candidate, best))
            for candidate, similarity in similarities.items()
            if candidate is not best
        }
    return [candidate.claim for candidate in selected]


def select_figure_claims(selection: Selection) -> Selection:
    """Return `selection` restricted to `selection.top` claims, or to a default without repeats."""
    claims = _select_greedily(_load_candidates(selection), selection.top)
    return replace(selection.extract_post_filters(), claim_ids=tuple(claim.id for claim in claims))


def select_figure_stories(selection: Selection, options: ExportOptions) -> list[tuple[str, Story]]:
    """Return the leading stories with support above 1, each with its label, oldest first."""
    candidates = list(
        select_stories(
            replace(selection, top=_STORY_CANDIDATE_COUNT, support=max(selection.support, 2))
        )
    )
    contested = [story for story in candidates if story.is_contested]
    labels: dict[Story, str] = {}
    shown_stems: set[str] = set()
    for stories, limit in ((contested, _CONTESTED_STORY_COUNT), (candidates, _STORY_COUNT)):
        for story in stories:
            stems = set(_extract_stems(label := get_exported_label(story, options)))
            is_repeated = len(stems & shown_stems) >= _MAX_REPEATED_FRACTION * max(len(stems), 1)
            if len(labels) < limit and not is_repeated:
                labels[story] = label
                shown_stems |= stems
    ordered = sorted(labels, key=lambda story: (not story.first_seen, story.first_seen, story.id))
    return [(labels[story], story) for story in ordered]
