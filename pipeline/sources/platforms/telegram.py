"""Telegram Desktop's JSON export, of one chat or of a whole account."""

from collections.abc import Iterator
from string import ascii_lowercase
from typing import Any

from pipeline.sources.archive import Archive
from pipeline.sources.field_paths import Record, find_first_scalar, find_objects
from pipeline.sources.platforms.base import (
    NO_POST,
    Draft,
    RecordFormat,
    SkipError,
    format_blockquote,
)

_CHAT_TYPES = ("_chat", "group", "_channel", "saved_messages", "replies", "verification_codes")


_BLOCK_KEYS = ("title", "block", "blocks", "items", "rows", "cells", "caption")


def is_chat(record: Record) -> bool:
    return "messages" in record and str(record.get("type")).endswith(_CHAT_TYPES)


def is_private_chat(record: Record) -> bool:
    return is_chat(record) and not str(record["type"]).startswith("public_")


def is_account(record: Record) -> bool:
    return bool(find_objects(record, "chats.list"))


def iterate_chat_messages(chat: Record, *, is_single_export: bool) -> Iterator[Record]:
    """Yield the messages of `chat` with its metadata.

    If `is_single_export`, the user selected the chat, so it is not private.
    """
    chat_metadata = {name: chat.get(name) for name in ("id", "name", "type")}
    chat_metadata["is_private"] = not is_single_export and is_private_chat(chat)
    return (
        message | {"telegram_chat": chat_metadata} for message in find_objects(chat, "messages")
    )


def _format_text_entity(entity: Any) -> str:
    if not isinstance(entity, dict):
        return str(entity or "")
    text = str(entity.get("text", ""))
    return format_blockquote(text) if entity.get("type") == "blockquote" else text


def _format_rich_text(node: Any) -> str:
    """Return the text of a node of `rich_message`, with each block on its own line."""
    if isinstance(node, list):
        return "".join(map(_format_rich_text, node))
    if not isinstance(node, dict):
        return node if isinstance(node, str) else ""
    if node.get("type") in ("strikethrough", "related_articles", "embed_post", "button_row"):
        return ""
    blocks = (
        _format_rich_text(block).strip()
        for name in _BLOCK_KEYS
        for block in find_objects(node, name)
    )
    text = "\n".join(filter(None, [_format_rich_text(node.get("text")), *blocks]))
    return format_blockquote(text) if node.get("type") == "quote" else text


def _complete_message(message: Record, draft: Draft, archive: Archive) -> None:
    if message.get("type") == "service":
        raise SkipError(NO_POST)
    entities = message.get("text")
    draft["text"] = "".join(
        map(_format_text_entity, entities if isinstance(entities, list) else [entities])
    )
    draft["text"] = draft["text"] or _format_rich_text(message.get("rich_message"))
    if (chat := find_first_scalar(message, "telegram_chat.id")) and "id" in draft:
        draft["unique_id"] = f"{chat}/{draft['id']}"
    # A reply to another chat names it by type and id: "channel123".
    other_chat = find_first_scalar(message, "reply_to_peer_id")
    draft["parent_chat_id"] = str(other_chat).lstrip(ascii_lowercase) if other_chat else chat
    draft["is_repost"] = "forwarded_from" in message


_PATHS = {
    "text": "text text.text",
    "id": "id",
    "created_at": "date_unixtime date",
    "edited_at": "edited_unixtime edited",
    "author": "from from_id telegram_chat.name",
    "account_id": "from_id",
    "original_author": "forwarded_from",
    "is_private": "telegram_chat.is_private",
    "pictures": "photo",
    "reply_to": "reply_to_message_id",
}

RECORD_FORMATS = (
    RecordFormat(
        "Telegram",
        ("telegram_chat", "text text_entities", "rich_message date_unixtime"),
        _PATHS,
        _complete_message,
        "telegram",
    ),
)
