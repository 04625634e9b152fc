"""Ingested posts, their sources and their stored analyses."""

from django.db import models

NOT_ANALYZED = 0


class Source(models.Model):
    id = models.BigIntegerField(primary_key=True)
    name = models.TextField()
    uri = models.TextField()
    # The resume position, valid only for a run whose reading options have the stored hash.
    checkpoint = models.JSONField(null=True)
    options_hash = models.BigIntegerField(null=True)


class Text(models.Model):
    """A distinct cleaned text, analysed once for all posts that contain it."""

    id = models.BigIntegerField(primary_key=True)
    cleaned = models.TextField()
    is_english = models.BooleanField()
    # The id of the AnalyzerVersion that analysed it, or NOT_ANALYZED.
    analyzer_version_id = models.IntegerField()
    serialized_analysis = models.BinaryField()  # a StoredAnalysis
    # Its posts' mentions and evidence must be derived again.
    is_stale = models.BooleanField(default=False)

    class Meta:
        indexes = (
            models.Index("is_stale", condition=models.Q(is_stale=True), name="stale_texts"),
            models.Index(
                "id", condition=models.Q(analyzer_version_id=NOT_ANALYZED), name="unread_texts"
            ),
        )


class Post(models.Model):
    id = models.BigIntegerField(primary_key=True)
    # A content hash that distinguishes versions of the post.
    content_hash = models.BigIntegerField()
    platform = models.TextField()
    external_id = models.TextField(null=True)
    url = models.TextField(null=True)
    author = models.TextField(null=True)
    created_at = models.DateTimeField(null=True)
    edited_at = models.DateTimeField(null=True)
    is_repost = models.BooleanField()
    original_id = models.TextField(null=True)
    original_author = models.TextField(null=True)
    text = models.ForeignKey(Text, models.DO_NOTHING, related_name="posts")
    body = models.TextField()
    # The edits that map offsets in the cleaned text to offsets in `body`.
    offsets = models.JSONField()
    images = models.JSONField()

    class Meta:
        indexes = (
            models.Index(fields=("created_at",), name="posts_by_time"),
            models.Index(fields=("external_id",), name="posts_by_external_id"),
        )


class Reply(models.Model):
    """The link from a post to the post that it replies to or quotes. See ReplyLink."""

    id = models.BigIntegerField(primary_key=True)  # equal to the post's
    post = models.OneToOneField(Post, models.CASCADE, related_name="reply")
    # The parent's id in the source. It is empty, and `parent_key` null, if that was forgotten.
    reply_to = models.TextField()
    parent_key = models.BigIntegerField(null=True)
    is_quote = models.BooleanField()
    is_scoped = models.BooleanField()
    # The primary keys of the stored parent, and of the thread's first stored post.
    parent_id = models.BigIntegerField(null=True)
    root_id = models.BigIntegerField()
    is_parent_stale = models.BooleanField()
    is_root_stale = models.BooleanField()

    class Meta:
        indexes = (
            *(
                models.Index(fields=(name,), name=f"replies_by_{name}")
                for name in ("reply_to", "parent_key", "parent_id", "root_id")
            ),
            models.Index("id", condition=models.Q(is_parent_stale=True), name="stale_parents"),
            models.Index("id", condition=models.Q(is_root_stale=True), name="stale_roots"),
        )


class SourcePost(models.Model):
    """A link between a source and a post. A post is deleted with its last link."""

    id = models.BigIntegerField(primary_key=True)
    source = models.ForeignKey(Source, models.CASCADE, related_name="source_links", db_index=False)
    post = models.ForeignKey(Post, models.CASCADE, related_name="source_links")
    # A hash of the source's latest record, including metadata fields.
    content_hash = models.BigIntegerField()

    class Meta:
        indexes = (models.Index(fields=("source", "post"), name="holdings_by_source"),)


class PostMetadata(models.Model):
    """One value of a metadata field selected with `--keep-field`."""

    id = models.BigIntegerField(primary_key=True)
    post = models.ForeignKey(Post, models.CASCADE, related_name="metadata")
    name = models.TextField()
    value = models.TextField()

    class Meta:
        indexes = (models.Index(fields=("name", "value", "post"), name="fields_by_value"),)


class RejectedRecord(models.Model):
    id = models.BigIntegerField(primary_key=True)
    location = models.TextField()
    reason = models.TextField()
    record = models.TextField()
