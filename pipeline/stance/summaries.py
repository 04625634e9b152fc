"""The description of a batch of stories, with the stance and similarity of their posts."""

from collections.abc import Collection, Mapping, Sequence
from typing import NamedTuple

from pipeline.schema.stance import Span
from pipeline.schema.stored_analysis import StoredStatement
from pipeline.stance.posts import PostSet, PostStances
from pipeline.stories import descriptions
from pipeline.stories.descriptions import SampleText
from pipeline.stories.terms import extract_story_terms
from pipeline.stories.vectors import Weights, apply_term_weights

# A claim that is less typical of its story than this gives way to keywords.
_MIN_CLAIM_TYPICALITY = 0.5


class StoryMembers(NamedTuple):
    story_id: int
    sample_ids: Sequence[int]  # one post for each text, chosen by hash
    # The posts whose stance and similarity are computed, the sample too, with their rows' ids.
    row_ids: Mapping[int, int]


class StoryBatch(NamedTuple):
    stories: Sequence[StoryMembers]
    posts: PostSet
    root_ids: Mapping[int, Collection[int]]  # the thread roots of `posts` that each story has
    # For each post, the claim of each of its news statements, by the statement's index.
    claim_ids: Mapping[int, Mapping[int, int]]


class Description(NamedTuple):
    """Fields of the Story model."""

    label: str
    summary: str
    label_post_id: int
    claim_id: int | None
    terms: dict[str, float]
    salience: float


# A post's stance, the span that shows it, its similarity, and the id of its row.
type MemberRow = tuple[str, Span | None, float, int]


def _format_statement(statement: StoredStatement, text: str) -> str:
    spans = sorted({span for part_spans in statement.spans.values() for span in part_spans})
    return " ".join(" ".join([text[start:end] for start, end in spans]).replace("#", "").split())


def _select_claim(
    label: str,
    label_text: SampleText,
    weights: Weights,
    statements: Sequence[StoredStatement],
    claim_ids: Mapping[int, int],
) -> tuple[str, int | None]:
    """Return a story's summary and claim, from the `statements` of its label's post.

    The summary replaces the label in exports, so it keeps the post's denial or hedge.
    """
    best_typicality, best_claim_id, stance, summary = _MIN_CLAIM_TYPICALITY, None, None, ""
    for index, claim_id in claim_ids.items():
        words = _format_statement(statements[index], label_text.text)
        typicality = descriptions.compute_typicality(extract_story_terms(words), weights)
        if typicality > best_typicality and "@" not in words:
            best_typicality, best_claim_id = typicality, claim_id
            summary, stance = descriptions.shorten_label(words), statements[index].stance
    if stance is None:
        summary = descriptions.format_keywords(label_text.text, weights, label)
    is_negated = bool(stance and stance.negated)
    summary = descriptions.mark_denial(summary, label_text.stance, is_negated=is_negated)
    if stance and stance.reading == "hedged" and not (is_negated or label_text.stance == "deny"):
        summary += " (hedged)"
    return summary, best_claim_id


def describe_stories(batch: StoryBatch) -> tuple[dict[int, Description], list[MemberRow]]:
    """Return the description of each story of `batch`, by its id, and the rows of its posts."""
    posts, results = PostStances(batch.posts), {}
    member_rows: list[MemberRow] = []
    for story_id, sample_ids, row_ids in batch.stories:
        stances = posts.decide_in_story(row_ids, batch.root_ids.get(story_id, ()))
        texts = {}
        for post_id in row_ids:
            text, _, body = batch.posts.contents[post_id]
            terms = extract_story_terms(text, body)
            texts[post_id] = SampleText(post_id, text, terms, stances[post_id].stance)
        sample = [texts[post_id] for post_id in sample_ids]
        story_terms = descriptions.compute_story_terms([text.terms for text in sample])
        weights = apply_term_weights(story_terms)
        label, label_text = descriptions.select_label(sample, weights)
        label_id = label_text.post_id
        summary, claim_id = _select_claim(
            *(label, label_text, weights),
            *(posts.texts[label_id].statements, batch.claim_ids.get(label_id, {})),
        )
        news_fraction = sum(map(batch.claim_ids.__contains__, sample_ids)) / len(sample)
        salience = descriptions.compute_salience(story_terms, news_fraction, 1 / len(sample))
        results[story_id] = Description(label, summary, label_id, claim_id, story_terms, salience)
        for post_id, sample_text in texts.items():
            similarity = round(descriptions.compute_typicality(sample_text.terms, weights), 3)
            member_rows.append((*stances[post_id], similarity, row_ids[post_id]))
    return results, member_rows
