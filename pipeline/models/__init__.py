"""Django models of the store. Ids are content hashes, independent of ingestion order."""

from pipeline.models import lookups  # noqa: F401
from pipeline.models.briefs import BriefItem, BriefPost, Watch
from pipeline.models.graph import (
    Alias,
    Claim,
    Evidence,
    Mention,
    Node,
    PairScore,
    StaleBlock,
    Term,
    Variant,
)
from pipeline.models.metadata import AnalyzerVersion, Correction, Run, Setting, Tombstone
from pipeline.models.names import NameCount
from pipeline.models.posts import (
    Post,
    PostMetadata,
    RejectedRecord,
    Reply,
    Source,
    SourcePost,
    Text,
)
from pipeline.models.predictions import Attribute, Suggestion
from pipeline.models.prototypes import Prototype, PrototypeMember
from pipeline.models.stories import (
    Story,
    StoryAssignment,
    StoryGroup,
    StoryGroupKey,
    StoryPost,
    StoryRedirect,
)

__all__ = [
    "Alias",
    "AnalyzerVersion",
    "Attribute",
    "BriefItem",
    "BriefPost",
    "Claim",
    "Correction",
    "Evidence",
    "Mention",
    "NameCount",
    "Node",
    "PairScore",
    "Post",
    "PostMetadata",
    "Prototype",
    "PrototypeMember",
    "RejectedRecord",
    "Reply",
    "Run",
    "Setting",
    "Source",
    "SourcePost",
    "StaleBlock",
    "Story",
    "StoryAssignment",
    "StoryGroup",
    "StoryGroupKey",
    "StoryPost",
    "StoryRedirect",
    "Suggestion",
    "Term",
    "Text",
    "Tombstone",
    "Variant",
    "Watch",
]
