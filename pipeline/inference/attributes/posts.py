"""Attribute extraction from the stored posts.

A model trained only on a catalogue returns predictions for any input. A post is therefore used only
if it mentions something similar to the catalogue's items and contains no negation or hedging.
"""

import logging
import re
from collections import Counter
from collections.abc import Collection, Iterator
from functools import lru_cache
from itertools import batched
from pathlib import Path

from openie.lexicon import get_word_categories, get_word_list
from pipeline import models
from pipeline.inference.attributes.encoding import Float32Array, ItemEncoder
from pipeline.inference.attributes.image_download import download_image, is_url_allowed
from pipeline.inference.attributes.model import AttributeExtractor, ValuePrediction
from pipeline.pretrained.image_encoder import InvalidImageError, read_image
from pipeline.schema.mentions import MentionSpan
from pipeline.schema.stored_analysis import decode_analysis
from pipeline.store.database import write_transaction

# A value that does not appear in the text needs a higher confidence.
MIN_STATED_CONFIDENCE, MIN_INFERRED_CONFIDENCE = 0.5, 0.9
_NON_ITEM_TYPES = ("person", "place", "account")
_NEGATION_AND_HEDGE_CUES = frozenset().union(
    *map(get_word_list, ("negators", "conditions", "false_verdicts", "unsure_verdicts")),
    get_word_categories("modals"),
    ("no", "none", "without", "instead", "wish", "?"),
)
_WORD_PATTERN = re.compile(r"n['’]t\b|(?:(?!n['’]t\b)\w)+|\?")

log = logging.getLogger(__name__)


def _compute_span_distance(mention: MentionSpan, span: tuple[int, int]) -> int:
    return max(0, mention.start - span[1], span[0] - mention.end)


class PostAttributeExtractor:
    def __init__(self, model: AttributeExtractor, allowed_hosts: Collection[str] = ()) -> None:
        self._model, self._allowed_hosts, self._encoder = model, allowed_hosts, ItemEncoder()
        self._get_text_similarity = lru_cache(200_000)(self._compute_text_similarity)
        self._get_image_vector = lru_cache(10_000)(self._embed_image)
        self.counts: Counter[str] = Counter()

    def _compute_text_similarity(self, text: str) -> float:
        return float(self._model.text_similarity(self._encoder.sentence_encoder([text])[0]))

    def _embed_image(self, image_location: str) -> Float32Array | None:
        """Return the embedding of the image at the path or URL `image_location`.

        Return None if it is disallowed, invalid or unlike the catalogue's images.
        """
        is_remote = "://" in image_location
        if is_remote and not is_url_allowed(image_location, self._allowed_hosts):
            self.counts["remote_pictures_not_fetched"] += 1
            return None
        try:
            pixels = (
                download_image(image_location, self._allowed_hosts)
                if is_remote
                else read_image(Path(image_location))
            )
        except InvalidImageError as error:
            log.warning(f"skipped image {image_location!r}: {error}")
            self.counts["refused_pictures"] += 1
            return None
        vector = self._encoder.image_encoder(pixels)
        if self._model.image_similarity(vector) < self._model.image_similarity.threshold:
            self.counts["pictures_unlike_the_catalogue"] += 1
            return None
        return vector

    def _select_item_mentions(
        self, mentions: dict[int, MentionSpan], has_image: bool
    ) -> dict[int, MentionSpan]:
        """Return the `mentions` that may refer to catalogue items, most similar first."""
        if has_image and len(mentions) == 1 and next(iter(mentions.values())).form != "noun":
            return mentions
        similarities = {
            index: self._get_text_similarity(mention.surface_form)
            for index, mention in mentions.items()
        }
        sorted_indices = sorted(mentions, key=lambda index: -similarities[index])
        return {
            mention_index: mentions[mention_index]
            for mention_index in sorted_indices
            if similarities[mention_index] >= self._model.text_similarity.threshold
        }

    def extract_attributes(self, post: models.Post) -> Iterator[models.Attribute]:
        """Yield an unsaved Attribute row for each value that `post` supports."""
        text, analysis = post.text.cleaned, decode_analysis(post.text.serialized_analysis)
        stances = {statement.stance.reading for statement in analysis.statements}
        if stances & {"denied", "hedged"} or not _NEGATION_AND_HEDGE_CUES.isdisjoint(
            _WORD_PATTERN.findall(text.lower())
        ):
            self.counts["posts_that_deny_or_doubt"] += 1
            return
        candidate_mentions = {
            index: mention
            for index, mention in enumerate(analysis.mentions)
            if mention.type not in _NON_ITEM_TYPES
        }
        image_locations = (
            post.images
            if candidate_mentions and len(self._model.image_similarity.reference_vectors)
            else ()
        )
        image_vectors = {
            name: vector
            for name in image_locations
            if (vector := self._get_image_vector(name)) is not None
        }
        if not (
            item_mentions := self._select_item_mentions(candidate_mentions, bool(image_vectors))
        ):
            return
        [answers] = self._model.rank_values([self._encoder(text, list(image_vectors.values()))])
        for name, (top_answer, *_) in answers.items():
            if (
                top_answer.value
                and (
                    mention_index := _assign_to_mention(
                        top_answer, item_mentions, bool(image_vectors)
                    )
                )
                is not None
            ):
                yield models.Attribute(
                    post_id=post.id,
                    mention_index=mention_index,
                    name=name,
                    value=top_answer.value,
                    confidence=round(top_answer.confidence, 3),
                    images=list(image_vectors),
                    span=top_answer.span,
                )


def _assign_to_mention(
    prediction: ValuePrediction, item_mentions: dict[int, MentionSpan], has_image: bool
) -> int | None:
    """Return the index of the mention that `prediction` confidently describes, or None.

    A value stated in the text belongs to the nearest item. An inferred value requires an image and
    a single item.
    """
    if span := prediction.span:
        nearest_index = min(
            item_mentions, key=lambda index: _compute_span_distance(item_mentions[index], span)
        )
        return nearest_index if prediction.confidence >= MIN_STATED_CONFIDENCE else None
    first_index, *other_indices = item_mentions
    is_single_item = all(
        item_mentions[first_index].overlaps(item_mentions[other_index])
        for other_index in other_indices
    )
    return (
        first_index
        if has_image and is_single_item and prediction.confidence >= MIN_INFERRED_CONFIDENCE
        else None
    )


def extract_post_attributes(
    model: AttributeExtractor, allowed_hosts: Collection[str] = ()
) -> Iterator[Counter[str]]:
    """Replace the stored values of the attributes of `model` for all posts.

    Yield cumulative counts after each batch.
    """
    extractor = PostAttributeExtractor(model, allowed_hosts)
    extractor.counts.update(posts=0, posts_with_values=0, values=0)
    posts = models.Post.objects.select_related("text").only("images", "text")
    all_post_ids = list(models.Post.objects.values_list("id", flat=True))
    for post_ids in batched(all_post_ids, 500, strict=False):
        batch = list(posts.filter(pk__in=post_ids))
        attributes = [
            attribute for post in batch for attribute in extractor.extract_attributes(post)
        ]
        with write_transaction():
            # A concurrent process may have edited or deleted a post since the batch was read.
            current_rows = models.Post.objects.filter(pk__in=post_ids).values_list("id", "text")
            unchanged_ids = {
                post_id
                for post_id, _ in {(post.id, post.text_id) for post in batch}.intersection(
                    current_rows
                )
            }
            attributes = [
                attribute for attribute in attributes if attribute.post_id in unchanged_ids
            ]
            models.Attribute.objects.filter(post__in=post_ids, name__in=list(model.values)).delete()
            models.Attribute.objects.bulk_create(attributes)
        posts_with_values = len({attribute.post_id for attribute in attributes})
        extractor.counts.update(
            posts=len(batch), posts_with_values=posts_with_values, values=len(attributes)
        )
        yield extractor.counts
