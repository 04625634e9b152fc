"""Predictions of link completion and attribute extraction. They do not count as claims."""

from django.db import models

from pipeline.models.graph import Node
from pipeline.models.posts import Post


class Suggestion(models.Model):
    """A predicted link that has no evidence in any post."""

    subject = models.ForeignKey(Node, models.CASCADE, related_name="suggested_out")
    predicate = models.TextField()
    object = models.ForeignKey(Node, models.CASCADE, related_name="suggested_in")
    probability = models.FloatField()


class Attribute(models.Model):
    """An attribute value for a mention's node, extracted from the post's text or images."""

    post = models.ForeignKey(Post, models.CASCADE, related_name="attributes")
    # With `post`, this identifies a Mention, so the value follows merges and splits.
    mention_index = models.IntegerField()
    name = models.TextField()
    value = models.TextField()
    confidence = models.FloatField()
    images = models.JSONField(default=list)  # the images that the model received
    # [start, end] of the value's words in the cleaned text. Null where the model inferred it.
    span = models.JSONField(null=True)
