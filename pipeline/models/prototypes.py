"""Frame instance clusters from the latest run of `prototypes`."""

from django.db import models

from pipeline.models.posts import Text


class Prototype(models.Model):
    frame = models.TextField()
    # [{"role": "Suspect", "label": "protester", "uri": ...}, ...]
    elements = models.JSONField()
    size = models.IntegerField()


class PrototypeMember(models.Model):
    prototype = models.ForeignKey(Prototype, models.CASCADE, related_name="members")
    text = models.ForeignKey(Text, models.CASCADE, related_name="prototype_members")
    # By role, in the cleaned text: {"Suspect": [[start, end]], ...}.
    spans = models.JSONField()
    # Similarity to the prototype, from 0 to 1. Examples are ranked by it.
    similarity = models.FloatField()
