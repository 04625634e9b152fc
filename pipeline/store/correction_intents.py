"""Serialized corrections: the nodes that the user selected, and the operation on them.

An intent moves only the mentions that it selects, so it cannot preserve the effect of another
correction that is undone. Field names and tags are keys in stored JSON.
"""

from msgspec import Struct

from pipeline.merging.noun_phrases import Resolution
from pipeline.schema.mentions import NodeReference, compute_name_key


class LinkedMention(Struct, frozen=True, omit_defaults=True):
    """A mention with the choices of the linker and of resolution, before any correction."""

    label: str
    type: str
    # The longest name that its post gives to `referent`: `idabrandt` for `Brandt`.
    full_name: str
    referent: NodeReference
    resolution: Resolution | None = None

    @property
    def node(self) -> NodeReference:
        """The mention's node if no correction selects it."""
        return self.resolution.referent if self.resolution else self.referent

    @property
    def name(self) -> str:
        return compute_name_key(self.label)


class NodeSelector(Struct, frozen=True, omit_defaults=True):
    """The node that the user selected, in terms that outlast a change of its `key`."""

    key: str
    # One of its mentions. It identifies the node if the correction that gave it `key` is undone.
    sample: LinkedMention | None = None
    # If linking or resolution changes, uncorrected mentions with this full name still belong to
    # the node, except on `excluded_keys`: the other choices for that name at selection time.
    name: str | None = None
    excluded_keys: tuple[str, ...] = ()
    # Whether only its full name tells `sample` from mentions that were on another node.
    is_ambiguous: bool = False

    def matches_sample(self, mention: LinkedMention) -> bool:
        return (
            self.sample is not None
            and mention.node.key == self.sample.node.key
            and mention.name == self.sample.name
            and (mention.full_name == self.sample.full_name or not self.is_ambiguous)
        )


class _Intent(Struct, frozen=True, omit_defaults=True, tag_field="action"):
    pass


class Merge(_Intent, frozen=True, tag="merge"):
    node: NodeSelector
    into: NodeSelector
    # Only where `into` has no sample to resolve, as in corrections migrated from format 1.
    target: NodeReference | None = None


class Split(_Intent, frozen=True, tag="split"):
    node: NodeSelector
    name: str


class Link(_Intent, frozen=True, tag="link"):
    """Links `nodes`, and mentions on any node whose full name is in `names`."""

    entity: str
    nodes: tuple[NodeSelector, ...] = ()
    names: tuple[str, ...] = ()


class Unlink(_Intent, frozen=True, tag="unlink"):
    key: str


class HideNode(_Intent, frozen=True, tag="hide_node"):
    node: NodeSelector


class WordingSelector(Struct, frozen=True, omit_defaults=True):
    subject: NodeSelector
    predicate: str
    object: NodeSelector | None = None
    # In a join, the day that tells the selected claim from other occurrences of its wording.
    day: int | None = None


class HideClaim(_Intent, frozen=True, tag="hide_claim"):
    subject: NodeSelector
    predicate: str
    object: NodeSelector | None = None
    other_wordings: tuple[WordingSelector, ...] = ()

    @property
    def wordings(self) -> tuple[WordingSelector, ...]:
        return WordingSelector(self.subject, self.predicate, self.object), *self.other_wordings


class SeparateWording(_Intent, frozen=True, tag="separate"):
    """Keeps `wordings` from merging with any other wording."""

    wordings: tuple[WordingSelector]


class JoinClaims(_Intent, frozen=True, tag="join"):
    """Joins the claim that has the second of `wordings` to the claim that has the first."""

    wordings: tuple[WordingSelector, WordingSelector]


ClaimIntent = HideClaim | SeparateWording | JoinClaims
Intent = Merge | Split | Link | Unlink | HideNode | ClaimIntent


class MergeStories(_Intent, frozen=True, tag="merge_story"):
    story: int
    into: int


class SplitStory(_Intent, frozen=True, tag="split_story"):
    """Moves the posts of `story` that have all terms of `words` to a new story."""

    story: int
    words: str


class RenameStory(_Intent, frozen=True, tag="rename_story"):
    story: int
    label: str


class HideStory(_Intent, frozen=True, tag="hide_story"):
    story: int


StoryIntent = MergeStories | SplitStory | RenameStory | HideStory
# The values of `Correction.kind` whose intent is a StoryIntent.
STORY_CORRECTION_TYPES = ("merge-story", "split-story", "rename-story", "hide-story")
