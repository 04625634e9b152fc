"""Unwrapping of records from API pages, search hits, chats and events."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from pipeline.sources.field_paths import Record, find_first_scalar, find_objects
from pipeline.sources.platforms import bluesky, generic, meta, telegram, twitter, youtube
from pipeline.sources.platforms.detection import build_mapping_plan

# Keys under which an envelope has a list of records, or a single record.
_LIST_KEY_NAMES = """data items posts tweets statuses results messages orderedItems feed hits
    records rows documents docs list children"""
_WRAPPER_KEY_NAMES = """data tweet post status record doc document payload message content body
    item hits chats left_chats result response json comment text"""
LIST_KEYS, WRAPPER_KEYS = frozenset(_LIST_KEY_NAMES.split()), frozenset(_WRAPPER_KEY_NAMES.split())
# A post may have these lists too, so they contain records only in an object without a text.
SECONDARY_LIST_KEYS = meta.LIST_KEYS | {"comments", "videos"}
_CONTAINER_KEYS = LIST_KEYS | WRAPPER_KEYS | {"_source", "thread", "meta"}
_ENVELOPE_KEYS = _CONTAINER_KEYS | SECONDARY_LIST_KEYS | {"snippet", "attachments", "media"}
_V2_PAGE_KEYS = {"includes", "__twarc", "matching_rules"}
_ACCOUNT_CHAT_KEYS = ("chats", "left_chats")


@dataclass(slots=True)
class UnwrappedRecord:
    record: Any
    # The enclosing objects, innermost first. Field options may refer to their fields.
    envelopes: tuple[Record, ...] = ()
    # A search hit's `_id`.
    default_id: Any = None


def _is_list_of_records(value: Any) -> bool:
    return isinstance(value, list) and bool(value) and isinstance(value[0], dict)


def _drop_containers(record: Record) -> Record:
    return {
        name: value
        for name, value in record.items()
        if name not in _CONTAINER_KEYS or not isinstance(value, dict | list)
    }


def _find_inner_records(record: Record, text_field: str | None) -> list[Any] | None:
    """Return the records inside `record`, or None if it is not an envelope."""
    if "text" in record and {dict, list}.isdisjoint(map(type, record.values())):
        return None
    if isinstance(record.get("_source"), dict):
        return [record["_source"]]
    if build_mapping_plan(tuple(record), False).record_format is not generic.GENERIC_FORMAT:
        return None
    if "data" in record and not _V2_PAGE_KEYS.isdisjoint(record):
        return list(twitter.iterate_page_tweets(record))
    if "text" not in record and (entry := meta.tag_download_entry(record)):
        return [entry]
    if "snippet" in record and (comments := list(youtube.iterate_api_comments(record))):
        return comments
    if youtube.is_video_info(record):
        return youtube.list_video_comments(record)
    if telegram.is_chat(record):
        return list(telegram.iterate_chat_messages(record, is_single_export=True))
    if chats := [
        chat for name in _ACCOUNT_CHAT_KEYS for chat in find_objects(record, f"{name}.list")
    ]:
        members = filter(telegram.is_chat, chats)
        return [
            member
            for chat in members
            for member in telegram.iterate_chat_messages(chat, is_single_export=False)
        ]
    if find_objects(record, "thread.post"):
        return list(bluesky.iterate_thread_posts(find_objects(record, "thread")[0]))
    text_candidates = generic.find_text_candidates(record)
    if text_candidates is None or (
        text_field and find_first_scalar(_drop_containers(record), text_field)
    ):
        return None
    # A page may have a title or a message of its own.
    if lists := [
        field_value
        for name, field_value in record.items()
        if name in LIST_KEYS and _is_list_of_records(field_value)
    ]:
        return (
            None
            if text_candidates and "id" in record
            else [member for members in lists for member in members]
        )
    if text_candidates:
        return None
    for name, value in record.items():
        if name in WRAPPER_KEYS and isinstance(value, dict):
            # Sibling fields, such as the time, belong to the same post.
            return [
                {key: sibling_value for key, sibling_value in record.items() if key != name} | value
            ]
    # A string with a space may be the text of a post, under an unknown name.
    if not any(isinstance(value, str) and " " in value for value in record.values()):
        for name, value in record.items():
            if name in SECONDARY_LIST_KEYS and (value == [] or _is_list_of_records(value)):
                return list(value)
    is_empty_page = any(record.get(name) == [] for name in LIST_KEYS)
    return [] if is_empty_page or find_objects(record, "meta") == [{"result_count": 0}] else None


def unwrap_records(
    value: Any, text_field: str | None, envelopes: tuple[Record, ...] = (), default_id: Any = None
) -> Iterator[UnwrappedRecord]:
    if _is_list_of_records(value) or (value == [] and not envelopes):
        for item in value:
            yield from unwrap_records(item, text_field, envelopes)
    elif (
        not isinstance(value, dict)
        or _ENVELOPE_KEYS.isdisjoint(value)
        or (contents := _find_inner_records(value, text_field)) is None
    ):
        yield UnwrappedRecord(value, envelopes, default_id)
    elif len(contents) == 1:
        hit_id = value.get("_id") if "_source" in value else default_id
        yield from unwrap_records(contents[0], text_field, (value, *envelopes), hit_id)
    else:
        # Drop the containers, so that a field path cannot reach the values of other posts.
        shared_fields = _drop_containers(value)
        for item in contents:
            yield from unwrap_records(item, text_field, (shared_fields,))
