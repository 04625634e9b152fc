"""Store metadata: analyzer versions, settings, runs, corrections and tombstones."""

from django.db import models


class AnalyzerVersion(models.Model):
    """A version of the analysis models. The row with the highest id is current."""

    version = models.TextField()
    parser = models.TextField()
    nre = models.TextField()
    relation_metadata = models.JSONField()


class Setting(models.Model):
    name = models.TextField(primary_key=True)
    value = models.JSONField()


class Run(models.Model):
    command = models.TextField()
    sources = models.JSONField()  # their names
    started_at = models.DateTimeField()
    # Null while the run is in progress, and permanently if it was killed.
    finished_at = models.DateTimeField(null=True)
    counts = models.JSONField(default=dict)
    error = models.TextField(null=True)


class Correction(models.Model):
    """A user's correction of the graph. Corrections apply in order of id; see `Rules`."""

    kind = models.TextField()
    description = models.TextField()
    created_at = models.DateTimeField(auto_now_add=True)
    intent = models.JSONField()  # a serialized `Intent`
    # An undone correction keeps its row, and so its id and its position if it is redone.
    undone_at = models.DateTimeField(null=True)


class Tombstone(models.Model):
    """The hash of an erased post id or author, which excludes matching posts from later runs."""

    id = models.BigIntegerField(primary_key=True)
