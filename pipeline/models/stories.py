"""Story tables. Groups hold the automatic clustering, and stories add threads and corrections."""

from django.db import models

from pipeline.models.graph import PostOccurrence, build_flag_index
from pipeline.models.posts import Post


class StoryGroup(models.Model):
    """Posts that were clustered together, or that share a core. See pipeline/stories/."""

    id = models.BigIntegerField(primary_key=True)
    profile = models.BinaryField()  # a Profile
    core = models.JSONField(null=True)  # a Core
    # The group with a core whose story includes this group's posts, as it is too small for its own.
    parent_id = models.BigIntegerField(null=True)
    is_stale = models.BooleanField(db_default=False)  # it has lost posts

    class Meta:
        indexes = (build_flag_index("is_stale", "stale_story_groups"),)


class StoryGroupKey(models.Model):
    """An entry of the inverted index through which new posts find similar groups."""

    key = models.BigIntegerField()
    last_timestamp = models.BigIntegerField()  # UNDATED for a group without dates
    group_id = models.BigIntegerField(db_index=True)

    class Meta:
        indexes = (
            models.Index(fields=("key", "last_timestamp", "group_id"), name="story_groups_by_key"),
        )


class StoryAssignment(models.Model):
    """A post's groups. It also queues the post."""

    id = models.BigIntegerField(primary_key=True)  # the post's
    timestamp = models.BigIntegerField()  # UNDATED for a post without a date
    # While the post is queued, its previous group, whose id its next group may inherit.
    group_id = models.BigIntegerField(null=True, db_index=True)
    core_group_id = models.BigIntegerField(null=True)
    is_queued = models.BooleanField(db_default=True)  # for grouping
    is_stale = models.BooleanField(db_default=True)  # its StoryPost rows

    class Meta:
        indexes = (
            models.Index(fields=("is_queued", "timestamp", "id"), name="story_queue"),
            models.Index(
                "core_group_id",
                condition=models.Q(core_group_id__isnull=False),
                name="assignments_by_core",
            ),
            build_flag_index("is_stale", "stale_story_assignments"),
        )


class Story(models.Model):
    """The posts about one report or rumour."""

    id = models.BigIntegerField(primary_key=True)
    label = models.TextField(db_default="")  # a sentence of a typical post, or the user's name
    summary = models.TextField(db_default="")  # the words of its main claim, or its keywords
    label_post_id = models.BigIntegerField(null=True)
    claim_id = models.BigIntegerField(null=True)  # `find_claim` resolves it if it has changed
    # Its most frequent terms, each with the fraction of its texts that have it.
    terms = models.JSONField(null=True)
    first_seen = models.DateTimeField(null=True)
    last_seen = models.DateTimeField(null=True)
    post_count = models.IntegerField(db_default=0)
    author_count = models.IntegerField(db_default=0)
    support = models.IntegerField(db_default=0)  # as for a claim
    counts = models.JSONField(null=True)  # posts by stance
    is_contested = models.BooleanField(db_default=False)
    # How much it resembles one report, as opposed to talk on a topic, from 0 to 1.
    salience = models.FloatField(db_default=0)
    score = models.FloatField(db_default=0)  # support times salience
    hidden = models.BooleanField(db_default=False)
    is_stale = models.BooleanField(db_default=True)

    class Meta:
        indexes = (
            build_flag_index("is_stale", "stale_stories"),
            models.Index(fields=("-score", "id"), name="leading_stories"),
        )


class StoryPost(PostOccurrence):
    """A post's membership of a story."""

    story = models.ForeignKey(Story, models.DO_NOTHING, related_name="members")
    post = models.ForeignKey(Post, models.CASCADE, related_name="story_links")
    is_inherited = models.BooleanField()  # only its thread puts it in the story
    stance = models.TextField(db_default="comment")
    span = models.JSONField(null=True)  # [start, end] of the stance's words in the cleaned text
    similarity = models.FloatField(db_default=0)  # to the story's terms, from 0 to 1
    is_stale = models.BooleanField(db_default=True)  # its stance and similarity

    class Meta:
        indexes = (models.Index(fields=("timestamp",), name="story_posts_by_time"),)


class StoryRedirect(models.Model):
    """The story that received the posts of the story `id`. It applies once that story is gone."""

    id = models.BigIntegerField(primary_key=True)
    target_id = models.BigIntegerField()
