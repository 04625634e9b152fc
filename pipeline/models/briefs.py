"""Watches, and the history of what briefs have listed. The history holds no words of a post."""

from django.db import models

from pipeline.models.posts import Post


class Watch(models.Model):
    text = models.TextField(unique=True)  # a claim in the user's own words


class BriefItem(models.Model):
    """A stored `Finding`. Its posts identify it, because stories are regrouped as posts arrive."""

    section = models.TextField()
    watch = models.ForeignKey(Watch, models.CASCADE, null=True)
    node_id = models.BigIntegerField(null=True)
    expected_count = models.FloatField(null=True)
    previous_timestamp = models.BigIntegerField(null=True)
    end_timestamp = models.BigIntegerField(null=True)  # of the brief that found it
    # It is true until a brief that lists the item has been written and sent.
    is_pending = models.BooleanField()


class BriefPost(models.Model):
    item = models.ForeignKey(BriefItem, models.CASCADE, related_name="members")
    post = models.ForeignKey(Post, models.CASCADE, related_name="+")
    stance = models.TextField()
