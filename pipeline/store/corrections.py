"""Records, undoes and redoes corrections, and updates the part of the graph that each changes."""

import logging
from collections import Counter
from collections.abc import Collection, Iterable, Sequence
from itertools import batched

from django.conf import settings
from django.db.models import Q, QuerySet
from django.utils import timezone
from msgspec import convert, json

from pipeline.kb import titles
from pipeline.models import Alias, Correction, Mention, Node, Text
from pipeline.schema.mentions import compute_name_key, create_linked_reference
from pipeline.schema.stored_analysis import decode_analysis
from pipeline.store import bulk
from pipeline.store.correction_intents import (
    ClaimIntent,
    HideNode,
    Intent,
    Link,
    Merge,
    NodeSelector,
    Split,
    StoryIntent,
    Unlink,
)
from pipeline.store.correction_rules import Rules, load_rules
from pipeline.store.database import write_transaction
from pipeline.store.derivation import read_linked_mention
from pipeline.store.kb_enrichment import enrich_from_dbpedia
from pipeline.store.refresh import refresh_stale_rows
from pipeline.store.story_queue import mark_corrected_stories_stale
from pipeline.utils.batching import QUERY_BATCH_SIZE
from pipeline.utils.errors import ClaimgraphError
from pipeline.utils.hashing import compute_node_id

_log = logging.getLogger(__name__)


class UnknownResourceError(ClaimgraphError):
    """A link's resource is in no local index, and the user has not confirmed it."""


def _require_visible_node(node: Node) -> None:
    if node.hidden:
        raise ClaimgraphError(f"{node.label} is hidden; undo the correction that hid it first")


def build_selector(node: Node) -> NodeSelector:
    """Return a selector for `node`. Its sample is an uncorrected mention, if there is one."""
    _require_visible_node(node)
    canonical_name = compute_name_key(node.entity) if node.entity else node.key
    alias = min(
        node.aliases.all(),
        key=lambda alias: (
            alias.linker_key is not None,
            alias.original_node_id is not None,
            alias.name != canonical_name,
            -len(alias.name),
            alias.name,
            -alias.mention_count,
            alias.id,
        ),
        default=None,
    )
    if not alias:
        raise ClaimgraphError(f"another run has just removed the node {node.label}")
    sample = read_linked_mention(
        node.mentions.filter(alias=alias.id).earliest("post", "mention_index")
    )
    homonym_keys = Alias.objects.filter(name=alias.name).values_list("linker_key", "node__key")
    key_pairs = {(linker_key or key, key) for linker_key, key in homonym_keys}
    is_ambiguous = any(
        linker_key == sample.node.key and key != node.key for linker_key, key in key_pairs
    )
    if not alias.linker_key and node.entity and titles.is_bundled_title(node.entity):
        # No change of index removes this entity, so a homonym is always another entity.
        return NodeSelector(node.key, sample, is_ambiguous=is_ambiguous)
    excluded_keys = {linker_key for linker_key, _ in key_pairs}
    # After a split or an unlink, the linker's node holds other names, which were not selected.
    if node.entity or not alias.linker_key:
        excluded_keys.discard(sample.node.key)
    return NodeSelector(node.key, sample, alias.name, tuple(sorted(excluded_keys)), is_ambiguous)


def _find_text_ids(keys: Collection[str]) -> set[int]:
    """Return the ids of texts with a mention that has or had a name or node key in `keys`."""
    text_ids: set[int] = set()
    for batch in batched(keys, QUERY_BATCH_SIZE, strict=False):
        node_ids = [*map(compute_node_id, batch)]
        has_key = Q(name__in=batch) | Q(linker_key__in=batch) | Q(resolved_name__in=batch)
        has_key |= Q(node__among=node_ids) | Q(original_node_id__among=node_ids)
        aliases = Alias.objects.filter(has_key)
        mentions = Mention.objects.filter(
            node__in=aliases.values("node"), alias__in=aliases.values("id")
        )
        text_ids.update(mentions.values_list("post__text", flat=True))
    return text_ids


def _filter_texts_by_predicate(text_ids: Iterable[int], predicates: set[str]) -> list[int]:
    rows = Text.objects.filter(pk__among=text_ids).values_list("id", "serialized_analysis")
    return [
        text_id
        for text_id, serialized_analysis in rows.iterator()
        if any(
            statement.predicate in predicates
            for statement in decode_analysis(serialized_analysis).statements
        )
    ]


def _mark_stale_rows(intent: Intent | StoryIntent, previous_rules: Rules) -> None:
    if isinstance(intent, StoryIntent):
        mark_corrected_stories_stale()
        return
    text_ids: Iterable[int] = _find_text_ids(load_rules().find_changed_keys(previous_rules))
    if isinstance(intent, ClaimIntent):
        predicates = {wording.predicate for wording in intent.wordings}
        text_ids = _filter_texts_by_predicate(text_ids, predicates)
    bulk.mark_rows_stale(Text, text_ids)


def _update_graph() -> None:
    refresh_stale_rows()
    enrich_from_dbpedia(None)


def record_correction(
    correction_type: str, description: str, intent: Intent | StoryIntent
) -> Correction:
    with write_transaction():
        previous_rules = load_rules()
        correction = Correction.objects.create(
            kind=correction_type, description=description, intent=json.decode(json.encode(intent))
        )
        _mark_stale_rows(intent, previous_rules)
    _update_graph()
    return correction


def _get_active_corrections() -> QuerySet[Correction]:
    return Correction.objects.filter(undone_at=None).order_by("id")


def find_active_correction(description: str) -> Correction | None:
    """Return the correction that a repeated command would duplicate."""
    return _get_active_corrections().filter(description=description).last()


def merge_nodes(node: Node, into: Node) -> Correction:
    if node == into:
        raise ClaimgraphError(f"these are one node already: {node.label}")
    intent = Merge(build_selector(node), build_selector(into))
    return record_correction("merge", f"merged {node.label} into {into.label}", intent)


def split_name(node: Node, name: str) -> Correction:
    """Move the mentions of `node` that have `name` to a separate unlinked node."""
    key, selector = compute_name_key(name), build_selector(node)
    if not node.aliases.filter(name=key).exists():
        raise ClaimgraphError(f"no post calls {node.label} {name!r}")
    if key == node.key:
        raise ClaimgraphError(f"{name!r} is this node's own name; split off its other names")
    return record_correction("split", f"split {name} from {node.label}", Split(selector, key))


def _check_resource(resource: str, is_confirmed: bool | None) -> str:
    """Return the title in `resource`. Raise UnknownResourceError unless known or confirmed.

    If `is_confirmed` is None, the caller cannot prompt, and a URL or an exact spelling confirms it.
    """
    title = titles.parse_title(resource)
    similar_titles = titles.find_similar_titles(title, settings.DATA_HOME)
    is_stored = Node.objects.filter(
        pk=compute_node_id(create_linked_reference(title, "").key)
    ).exists()
    if is_confirmed or is_stored or title in similar_titles:
        return title
    message = f"the local DBpedia index has no resource {title}"
    if similar_titles:
        message += f" (similar: {', '.join(similar_titles[:3])})"
    if is_confirmed is None and titles.is_canonical_resource(resource):
        _log.warning("%s; linking to it as given", message)
        return title
    raise UnknownResourceError(message)


def link_node(node: Node, resource: str, *, is_confirmed: bool | None = None) -> Correction:
    """Link `node` to `resource`. Other nodes that share one of its names are unchanged."""
    title = _check_resource(resource, is_confirmed)
    return record_correction(
        "link", f"linked {node.label} to {title}", Link(title, (build_selector(node),))
    )


def _require_full_name(name: str) -> None:
    """Raise an error if no link of `name` could apply, as for a surname of a fuller name."""
    key = compute_name_key(name)
    aliases = Alias.objects.filter(name=key)
    if not aliases.exists():
        raise ClaimgraphError(f"no post has the name {name!r}")
    if aliases.filter(node=compute_node_id(key)).exists():
        return
    mentions = Mention.objects.filter(node__in=aliases.values("node"), alias__in=aliases)
    labels: Counter[str] = Counter()
    for row in mentions.select_related("post__text").iterator():
        mention = read_linked_mention(row)
        if mention.full_name == key:
            return
        labels[mention.referent.label] += 1
    label = labels.most_common(1)[0][0]
    raise ClaimgraphError(f"posts use {name!r} only as short for {label}; link its full name")


def link_names(
    names: Sequence[str], resource: str, *, is_confirmed: bool | None = None
) -> Correction:
    """Link every mention of `names` to `resource`, and the nodes merged into theirs."""
    for name in names:
        _require_full_name(name)
    title, keys = _check_resource(resource, is_confirmed), tuple(map(compute_name_key, names))
    description = f"linked {', '.join(names)} to {title}"
    is_applied = not Alias.objects.filter(name__in=keys).exclude(node__entity=title).exists()
    if is_applied and (correction := find_active_correction(description)):
        return correction
    return record_correction("link", description, Link(title, tuple(map(NodeSelector, keys)), keys))


def unlink_node(node: Node) -> Correction:
    """Give each name of `node` an unlinked node, including the names in later posts."""
    _require_visible_node(node)
    if not node.entity:
        raise ClaimgraphError(f"{node.label} is not linked")
    return record_correction("unlink", f"unlinked {node.label}", Unlink(node.key))


def hide_node(node: Node) -> Correction:
    description = f"hid {node.label}"
    if node.hidden and (correction := find_active_correction(description)):
        return correction
    return record_correction("hide", description, HideNode(build_selector(node)))


def delete_undone_corrections() -> None:
    """Delete the corrections that are kept only for redo. Their ids are not used again."""
    Correction.objects.exclude(undone_at=None).delete()


def set_correction_undone(correction_id: int | str, is_undone: bool) -> bool:
    """Undo or redo correction `correction_id`. Return False if it was in that state already."""
    with write_transaction():
        correction = (
            str(correction_id).isdecimal() and Correction.objects.filter(pk=correction_id).first()
        )
        if not correction:
            raise ClaimgraphError(f"there is no correction {correction_id}")
        if is_changed := is_undone != bool(correction.undone_at):
            previous_rules = load_rules()
            correction.undone_at = timezone.now() if is_undone else None
            correction.save(update_fields=["undone_at"])
            _mark_stale_rows(convert(correction.intent, Intent | StoryIntent), previous_rules)
    _update_graph()
    return is_changed
