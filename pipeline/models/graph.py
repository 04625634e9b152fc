"""Graph tables, all derived from the posts, their stored analyses and the corrections."""

from django.db import models

from pipeline.models.posts import Post, Text


def build_flag_index(field_name: str, name: str) -> models.Index:
    """Return a partial index of the rows whose boolean `field_name` is true."""
    return models.Index(field_name, condition=models.Q(**{field_name: True}), name=name)


def _build_sparse_index(field_name: str, name: str) -> models.Index:
    """Return a partial index of the rows whose `field_name` is not null."""
    condition = models.Q(**{f"{field_name}__isnull": False})
    return models.Index(fields=(field_name,), condition=condition, name=name)


class Node(models.Model):
    id = models.BigIntegerField(primary_key=True)
    key = models.TextField()  # the key of its referents; `id` is its hash
    entity = models.TextField(null=True)
    label = models.TextField()
    # All its names, case-folded for search. SQLite's case-insensitive matching covers only ASCII.
    folded_names = models.TextField(db_default="")
    type = models.TextField()
    # The total weight of its claims. A node with weight 0 is not in the graph.
    weight = models.IntegerField(db_default=0)
    # It holds only mentions that a correction hid, and has no claims.
    hidden = models.BooleanField(db_default=False)
    is_stale = models.BooleanField(db_default=True)  # its label, type and names
    is_weight_stale = models.BooleanField(db_default=False)

    class Meta:
        indexes = (
            build_flag_index("is_stale", "stale_nodes"),
            build_flag_index("is_weight_stale", "stale_node_weights"),
        )


class Alias(models.Model):
    """A surface form of a node. The most frequent aliases determine the node's label and type."""

    id = models.BigIntegerField(primary_key=True)
    node = models.ForeignKey(Node, models.DO_NOTHING, related_name="aliases")
    name = models.TextField()  # letters and digits only, as in MentionSpan.name_key
    surface_form = models.TextField()
    label = models.TextField()
    type = models.TextField()
    mention_count = models.IntegerField()
    # The key of the node that the linker and resolution chose, if corrections chose another.
    linker_key = models.TextField(null=True)
    # The id of the node that the linker alone chose, if it is another. It keeps old ids valid.
    original_node_id = models.BigIntegerField(null=True)
    resolved_name = models.TextField(null=True)  # Resolution.name

    class Meta:
        indexes = (
            models.Index(fields=("name",), name="aliases_by_name"),
            _build_sparse_index("linker_key", "aliases_by_linker_key"),
            _build_sparse_index("original_node_id", "aliases_by_original_node"),
            _build_sparse_index("resolved_name", "aliases_by_resolved_name"),
        )


class Claim(models.Model):
    """A proposition in all its variants. Its endpoints and predicate are those of one variant."""

    id = models.BigIntegerField(primary_key=True)
    subject = models.ForeignKey(Node, models.DO_NOTHING, related_name="claims_out", db_index=False)
    predicate = models.TextField()
    object = models.ForeignKey(Node, models.DO_NOTHING, null=True, related_name="claims_in")
    extractor = models.TextField()
    frame = models.TextField(null=True)
    subject_role = models.TextField(null=True)
    object_role = models.TextField(null=True)
    confidence = models.FloatField(db_default=0)
    # The number of evidence rows. It is 0, which excludes the claim from queries, if its bag's
    # probability is below the threshold.
    weight = models.IntegerField(db_default=0)
    distinct_texts = models.IntegerField(db_default=0)
    # The minimum of distinct authors and distinct texts, so that neither one prolific account nor
    # one duplicated text inflates it. A text without an author counts as one author.
    support = models.IntegerField(db_default=0)
    # For each reading that it has: {"posts": ..., "reposts": ..., "authors": ...}.
    counts = models.JSONField(null=True)
    # The overall stance, which can be "contested".
    reading = models.TextField(db_default="")
    category = models.SmallIntegerField(db_default=0)  # a Category, over all its evidence
    first_seen = models.DateTimeField(null=True)
    last_seen = models.DateTimeField(null=True)
    # The result of the DBpedia check: known, new, conflict or unchecked.
    novelty = models.TextField(db_default="unchecked")
    # The dbo: property that the predicate maps to.
    dbpedia_property = models.TextField(null=True)
    is_stale = models.BooleanField(db_default=True)
    is_novelty_stale = models.BooleanField(db_default=False)

    class Meta:
        indexes = (
            build_flag_index("is_stale", "stale_claims"),
            build_flag_index("is_novelty_stale", "stale_novelties"),
            models.Index(fields=("subject", "object"), name="claims_between"),
            # The columns after `id` make this a covering index for the claim filters.
            models.Index(
                fields=(
                    *("category", "-support", "-distinct_texts", "-weight", "id"),
                    *("subject", "object", "extractor", "reading", "novelty", "confidence"),
                    "frame",
                ),
                name="strongest_claims",
            ),
        )


class Variant(models.Model):
    """One wording of a claim on one day and at the same places: the unit of claim merging."""

    id = models.BigIntegerField(primary_key=True)
    wording_id = models.BigIntegerField(db_index=True)  # from compute_claim_id
    subject = models.ForeignKey(Node, models.DO_NOTHING, related_name="variants_out")
    predicate = models.TextField()
    object = models.ForeignKey(Node, models.DO_NOTHING, null=True, related_name="variants_in")
    extractor = models.TextField()
    day = models.IntegerField(null=True)  # days since 1970
    places = models.JSONField()  # node keys
    is_other_time = models.BooleanField()  # negated by "no longer" or "not yet"
    is_provisional = models.BooleanField(db_default=False)  # a denial such as "has not resigned"
    # Corrections: whether it merges with no other wording, and the result of `find_merge_rules`.
    is_separated = models.BooleanField()
    joins = models.JSONField(null=True)
    uncorrected_id = models.BigIntegerField(null=True)  # its id without those corrections
    support = models.IntegerField(db_default=0)
    is_denied = models.BooleanField(db_default=False)  # by all its evidence
    first_timestamp = models.BigIntegerField(null=True)  # of its affirming evidence
    last_timestamp = models.BigIntegerField(null=True)
    # See pipeline/store/claim_merging.py. These are null for a relation, which is never merged.
    block = models.BigIntegerField(null=True)
    sub_block = models.BigIntegerField(null=True)
    block_depth = models.IntegerField(null=True)
    cluster_id = models.BigIntegerField(null=True)  # its claim's id before join corrections
    claim = models.ForeignKey(Claim, models.DO_NOTHING, null=True, related_name="variants")
    is_stale = models.BooleanField(db_default=True)
    is_assignment_stale = models.BooleanField(db_default=False)

    class Meta:
        indexes = (
            build_flag_index("is_stale", "stale_variants"),
            build_flag_index("is_assignment_stale", "stale_assignments"),
            models.Index(fields=("block", "sub_block"), name="variants_by_block"),
            models.Index(
                "uncorrected_id",
                condition=models.Q(uncorrected_id__isnull=False),
                name="corrected_variants",
            ),
        )


class StaleBlock(models.Model):
    """A queue entry: the variants with these keys must be clustered again."""

    id = models.BigIntegerField(primary_key=True)
    block = models.BigIntegerField()
    sub_block = models.BigIntegerField()

    class Meta:
        indexes = (models.Index(fields=("block", "sub_block"), name="stale_blocks"),)


class PostOccurrence(models.Model):
    """Denormalized post columns, so that aggregation needs no join."""

    timestamp = models.BigIntegerField(null=True)  # seconds since 1970
    author_hash = models.BigIntegerField(null=True)  # see compute_author_hash
    normalized_text_hash = models.BigIntegerField()  # equal for copies of a text
    is_repost = models.BooleanField()

    class Meta:
        abstract = True


class Mention(PostOccurrence):
    """An occurrence of a node in a post."""

    post = models.ForeignKey(Post, models.CASCADE, related_name="mentions")
    mention_index = models.IntegerField()  # index into the text's mentions
    node = models.ForeignKey(Node, models.DO_NOTHING, related_name="mentions", db_index=False)
    alias = models.BigIntegerField()
    name_count = models.BigIntegerField(null=True)  # the id of the NameCount that counts it

    class Meta:
        indexes = (
            models.Index(fields=("node", "timestamp"), name="mentions_by_node"),
            models.Index(fields=("timestamp",), name="mentions_by_time"),
            _build_sparse_index("name_count", "mentions_by_name_count"),
        )


class _CountedEvidenceManager(models.Manager["Evidence"]):
    def get_queryset(self) -> models.QuerySet[Evidence]:
        return super().get_queryset().filter(claim__isnull=False)


class Evidence(PostOccurrence):
    """A post's statement of a claim, with one row for each stance."""

    post = models.ForeignKey(Post, models.CASCADE, related_name="evidence")
    statement_index = models.IntegerField()  # index into the text's statements
    variant = models.ForeignKey(Variant, models.DO_NOTHING, related_name="evidence")
    # Null until its variant is merged, and if an earlier row has its post, claim and reading.
    claim = models.ForeignKey(
        Claim, models.DO_NOTHING, null=True, related_name="evidence", db_index=False
    )
    # Its wording id under the linker's nodes, if that differs. It keeps old claim ids valid.
    linker_wording_id = models.BigIntegerField(null=True)
    reading = models.TextField()
    confidence = models.FloatField()
    frame = models.TextField(null=True)
    subject_role = models.TextField(null=True)
    object_role = models.TextField(null=True)
    category = models.SmallIntegerField(db_default=0)  # a Category
    quantity = models.TextField(null=True)

    objects = _CountedEvidenceManager()  # the rows that have a claim
    all_rows = models.Manager["Evidence"]()

    class Meta:
        indexes = (
            models.Index(
                fields=("linker_wording_id",),
                condition=models.Q(linker_wording_id__isnull=False),
                name="evidence_by_linker_wording",
            ),
            models.Index(fields=("claim", "timestamp"), name="evidence_by_claim"),
            models.Index(
                fields=("timestamp", "claim", "author_hash", "normalized_text_hash", "reading"),
                name="evidence_by_time",
            ),
            models.Index(fields=("author_hash",), name="evidence_by_author"),
        )


class PairScore(models.Model):
    """The relation extractor's logits for two names in one sentence: one member of their bag."""

    text = models.ForeignKey(Text, models.CASCADE, related_name="pairs")
    analyzer_version_id = models.IntegerField()  # equal to the text's analyzer version
    head_mention_index = models.IntegerField()  # index into the text's mentions
    tail_mention_index = models.IntegerField()
    head = models.BigIntegerField()  # node ids
    tail = models.BigIntegerField()
    logits = models.BinaryField()

    class Meta:
        indexes = (models.Index(fields=("head", "tail", "text"), name="bags"),)


class Term(models.Model):
    """The document frequency of a word. The row for the empty word counts all texts."""

    word = models.TextField(primary_key=True)
    document_count = models.IntegerField()
