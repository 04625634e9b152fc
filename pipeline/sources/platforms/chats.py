"""Record formats of Discord and WhatsApp messages."""

import re

from pipeline.sources.archive import Archive
from pipeline.sources.field_paths import Record, find_first_scalar, find_objects
from pipeline.sources.platforms.base import DELETED, NO_POST, Draft, RecordFormat, SkipError

# The API's numbers and DiscordChatExporter's names for messages that are not system notices.
_DISCORD_USER_TYPES = ("None", "0", "19", "20", "23", "Default", "Reply", "ChatInputCommand")
_WHATSAPP_DELETION = re.compile(r"\u200e?(?:This message was deleted|You deleted this message)\.?")
# iOS starts its own words, in any language, with U+200E. Android puts them in angle brackets.
_WHATSAPP_NOTICE = re.compile(
    r"""\u200e .* | ^<[^<>\n]+>$ | <This[ ]message[ ]was[ ]edited> | \Anull\Z
    | \A .+ \(file[ ]attached\) $""",
    re.VERBOSE | re.MULTILINE,
)


def _complete_discord(message: Record, draft: Draft, archive: Archive) -> None:
    if str(find_first_scalar(message, "type")) not in _DISCORD_USER_TYPES:
        raise SkipError(NO_POST)
    forwarded_text = find_first_scalar(
        message, "forwardedMessage.content", "message_snapshots.message.content"
    )
    if forwarded_text and "text" not in draft:
        draft.update(text=forwarded_text, is_repost=True)
    draft["is_private"] = archive.is_private
    if attachments := find_objects(message, "attachments"):
        urls = (str(attachment.get("url")) for attachment in attachments)
        draft["pictures"] = [url for url in urls if re.search(r"\.(jpe?g|png|webp)(\?|$)", url)]


def _complete_whatsapp(message: Record, draft: Draft, _: Archive) -> None:
    text = str(draft.get("text", ""))
    if "author" not in draft:
        raise SkipError(NO_POST)
    if _WHATSAPP_DELETION.fullmatch(text):
        raise SkipError(DELETED)
    draft["text"] = _WHATSAPP_NOTICE.sub("", text).strip()


_DISCORD_PATHS = {
    "text": "content contents",
    "id": "id",
    "unique_id": "id",
    "created_at": "timestamp date",
    "edited_at": "timestampEdited edited_timestamp",
    "author": "author.username author.name author",
    "account_id": "author.id author_id",
    "reply_to": "reference.messageId message_reference.message_id",
}
_DISCORD_SIGNATURES = (
    "content author timestampEdited isPinned",  # DiscordChatExporter's JSON
    "AuthorID Author Date Content Attachments Reactions",  # and its CSV
    "content author channel_id mention_everyone",  # the API
    "ID Timestamp Contents Attachments",  # an account's data package
)
_WHATSAPP_PATHS = {"text": "text", "created_at": "whatsapp_time", "author": "sender"}

RECORD_FORMATS = (
    RecordFormat(
        "Discord",
        _DISCORD_SIGNATURES,
        _DISCORD_PATHS,
        _complete_discord,
        "discord",
        supports_tables=True,
        was_generic=True,
    ),
    RecordFormat("WhatsApp", ("whatsapp_time",), _WHATSAPP_PATHS, _complete_whatsapp, "whatsapp"),
)
