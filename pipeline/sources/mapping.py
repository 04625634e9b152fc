"""Conversion of one record into a post, for files and indices."""

import json
import re
from collections.abc import Collection, Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from datetime import datetime
from typing import Any

from pipeline.sources.archive import Archive
from pipeline.sources.collisions import CollisionIndex
from pipeline.sources.envelopes import UnwrappedRecord
from pipeline.sources.field_paths import (
    NULL_MARKERS,
    Record,
    find_scalars,
    find_values,
    is_blank,
    normalize_name,
    to_string,
)
from pipeline.sources.languages import is_language, parse_language
from pipeline.sources.options import ReadingOptions
from pipeline.sources.platforms import generic, reddit, twitter
from pipeline.sources.platforms.base import (
    DELETED,
    DELETION_NOTICE,
    NO_TEXT,
    Draft,
    RecordFormat,
    SkipError,
)
from pipeline.sources.platforms.detection import MappingPlan, build_generic_plan, build_mapping_plan
from pipeline.sources.post_ids import infer_identity, is_rounded
from pipeline.sources.privacy import NOT_PUBLIC
from pipeline.sources.records import (
    PostRecord,
    SourceWideError,
    compute_unique_key,
    replace_invalid_characters,
    validate_text,
)
from pipeline.sources.reply_links import build_reply_link
from pipeline.sources.timestamps import TimestampParser

NO_TEXT_FIELD = "no text field was found"
MAX_NAME_LENGTH, MAX_METADATA_VALUES, MAX_IMAGES = 500, 100, 20
_STRING_FIELDS = (
    "id author language platform original_id original_author unique_id account_id".split()
)
_REPOST = re.compile(r"\s*RT @(\w+)")
_URL = re.compile(r"https?://[^\s\"<>|\x00-\x1f\ud800-\udfff]{1,2000}", re.IGNORECASE)
_IMAGE_SEPARATOR = re.compile(r"\s*(?:[|;]|,(?=\s|['\"]|https?:))\s*")
_NON_IMAGE_SUFFIX = re.compile(r"\.(?:mp4|m3u8|mov|webm|mp3)(?:\?|$)")
# A Windows path, which stays, or a line break as twarc-csv and database dumps write it.
_ESCAPED_LINE_BREAK = re.compile(r"(?P<path>\b[A-Z]:\\(?:n[a-z]|[^n])\S*)|(?<!\\)(?:\\r)?\\n")
_PLATFORM_ALIASES = {
    "x": "twitter",
    "x/twitter": "twitter",
    "twitter/x": "twitter",
    "bsky.app": "bluesky",
}

_FIELD_NAME = re.compile(r"(?=.{1,40}$)[@#]?[^\W\d][\w.:-]*( [\w()%#]+)?")
_POST_INDICATOR_FIELDS = frozenset(("created_at", "author"))
_TRUE_VALUES = ("true", "yes", "1", "t", "y")


def is_field_name(text: str) -> bool:
    """Return whether `text` is too short and plain to be a post, an id or a time."""
    return bool(_FIELD_NAME.fullmatch(text))


def _describe_field_names(names: Collection[str]) -> str:
    """List those of `names` that cannot be a post's text, because errors are stored."""
    if listed_names := ", ".join(list(filter(is_field_name, names))[:20]):
        return f"The record has {listed_names}"
    return f"The record has {len(names)} field(s), with names too long or irregular to list"


def _get_field_value(record: Record, field: str, path: str) -> Any:
    value = record.get(path)
    if isinstance(value, str) and field != "pictures":
        is_missing = value in NULL_MARKERS and field not in ("text", "id")
        return None if is_missing or is_blank(value) else value
    values = find_scalars(record, path)
    if field == "pictures":
        return [str(scalar) for scalar in values] or None
    if field == "text" and len(values) > 1:
        return "\n".join(map(str, values))
    return values[0] if values else None


def _unescape_line_breaks(draft: Draft) -> None:
    text = draft["text"]
    if "\\n" in text and "\n" not in text:
        draft["text"] = _ESCAPED_LINE_BREAK.sub(lambda match: match["path"] or "\n", text)
        draft.setdefault("legacy_fields", {}).setdefault("text", text)


class RecordMapper:
    """A mapper for the records of one source, which tracks the path of each field."""

    def __init__(
        self,
        options: ReadingOptions,
        archive: Archive,
        timestamp_parser: TimestampParser,
        is_collection_member: bool,
    ) -> None:
        self._is_collection_member = is_collection_member
        self._options, self._archive, self._timestamp_parser = options, archive, timestamp_parser
        self._explicit_paths = options.get_explicit_paths()
        self.origins: set[tuple[str, str]] = set()
        # The paths from field options that at least one record has.
        self.present_paths: set[str] = set()
        self.collisions = CollisionIndex()

    def map_record(
        self,
        unwrapped_record: UnwrappedRecord,
        is_row: bool,
        document: str | None,
        legacy_values: Sequence[Record] = (),
    ) -> PostRecord:
        """Return the post in `unwrapped_record`.

        Raise SkipError to skip it, or ValueError with the reason to reject it.
        """
        record = unwrapped_record.record
        if not isinstance(record, dict):
            raise SourceWideError("not a JSON object")
        twitter.check_notice(record)
        plan = build_mapping_plan(tuple(record), is_row)
        shared_key = None
        if plan.record_format is reddit.JOINED_COMMENTS and (
            text_path := self._explicit_paths.get("text")
        ):
            names = tuple(name for name in record if not normalize_name(name).startswith("comment"))
            submission_plan = build_mapping_plan(names, is_row)
            if not normalize_name(text_path).startswith("comment"):
                plan = submission_plan
            elif submission_id := self._build_draft(record, submission_plan)[0].get("unique_id"):
                shared_key = compute_unique_key("reddit", submission_id)
        draft, origins = self._build_draft(record, plan)
        if derived_fields := draft.get("derived_fields"):
            unwrapped_record.envelopes += (derived_fields,)
        self._apply_explicit_paths(draft, origins, unwrapped_record)
        if draft.get("is_private") is True and not self._options.include_private:
            raise SkipError(NOT_PUBLIC)
        metadata = self._extract_metadata(unwrapped_record) if self._options.keep_field else ()
        self._require_text(draft, unwrapped_record, plan.record_format)
        if DELETION_NOTICE.fullmatch(draft["text"]):
            raise SkipError(DELETED)
        if is_row:
            _unescape_line_breaks(draft)
        if plan.record_format is generic.GENERIC_FORMAT:
            draft["account_id"] = generic.find_account_id(record, origins.get("author", ""))
        self._normalize_draft(draft, plan.record_format, is_row)
        if not draft.get("id") and unwrapped_record.default_id is not None:
            draft["id"] = replace_invalid_characters(to_string(unwrapped_record.default_id))
            origins["id"] = "_id"
        if shared_id := draft.get("shared_id"):
            shared_key = compute_unique_key(
                draft["platform"], replace_invalid_characters(shared_id)
            )
        draft["shared_key"] = shared_key
        draft["is_id_inferred"] = is_row and bool(draft.get("unique_id"))
        literal_values = {name: draft.get(name) or None for name in ("id", "created_at", "url")}
        literal_values["platform"] = draft.get("platform") or ""
        infer_identity(draft, origins.get("id", ""))
        draft["literal_values"] = literal_values if draft["is_id_inferred"] else None
        origins["layout"] = plan.record_format.name
        self.origins.update(origins.items())
        post = self._build_post(draft, metadata, document)
        was_generic = plan.record_format.was_generic
        legacy_values = legacy_values or draft.get("legacy_values") or [record] * was_generic
        if legacy_values:
            post = replace(post, legacy_posts=tuple(self._map_legacy_values(legacy_values, is_row)))
        elif legacy_fields := draft.get("legacy_fields"):
            legacy_text = replace_invalid_characters(str(legacy_fields.get("text", post.text)))
            legacy_post = replace(post, **legacy_fields | {"text": legacy_text})
            post = replace(post, legacy_posts=(legacy_post,))
        if not document:  # An index is read in parts, so its collisions are found in the store.
            self.collisions.add_post(post)
        return self.collisions.resolve_post(post)

    def _apply_explicit_paths(
        self, draft: Draft, origins: dict[str, str], unwrapped_record: UnwrappedRecord
    ) -> None:
        for field, path in self._explicit_paths.items():
            values = (
                _get_field_value(scope, field, path)
                for scope in self._find_scopes(unwrapped_record, path)
            )
            draft[field] = (
                next((value for value in values if value is not None), None) if path else None
            )
            origins[field] = path or "(none)"
        if self._explicit_paths.get("reply_to") == "":
            draft["quoted_id"] = None

    def _map_legacy_values(self, records: Sequence[Record], is_row: bool) -> Iterator[PostRecord]:
        """Yield the posts that the generic format gives for `records`, omitting invalid ones."""
        for record in records:
            with suppress(ValueError):
                draft, origins = self._build_draft(record, build_generic_plan(tuple(record)))
                self._apply_explicit_paths(draft, origins, UnwrappedRecord(record))
                draft["text"] = validate_text(draft.get("text"))
                self._normalize_draft(draft, generic.GENERIC_FORMAT, is_row)
                infer_identity(draft, origins.get("id", ""))
                draft.update(draft.get("legacy_fields", {}))
                yield self._build_post(draft, (), None)

    def _build_draft(self, record: Record, plan: MappingPlan) -> tuple[Draft, dict[str, str]]:
        draft: Draft = {}
        origins = {}
        for field, paths in plan.paths.items():
            if field == "text" and plan.record_format is generic.GENERIC_FORMAT:
                if field in self._explicit_paths:
                    continue
                # In a dataset, a file with only a "description" is probably metadata.
                is_strict = self._is_collection_member and _POST_INDICATOR_FIELDS.isdisjoint(
                    plan.paths
                )
                paths = generic.select_text_paths(record, paths, is_strict=is_strict)
                draft["has_text_field"] = bool(paths)
            for path in paths:
                if (value := _get_field_value(record, field, path)) is not None:
                    draft[field], origins[field] = value, path
                    break
        plan.record_format.complete_draft(record, draft, self._archive)
        return draft, origins

    def _find_scopes(self, unwrapped_record: UnwrappedRecord, path: str) -> list[Record]:
        scopes = [
            scope
            for scope in (unwrapped_record.record, *unwrapped_record.envelopes)
            if [*find_values(scope, path)] or path in scope
        ]
        if scopes:
            self.present_paths.add(path)
        return scopes

    def _extract_metadata(self, unwrapped_record: UnwrappedRecord) -> tuple[tuple[str, str], ...]:
        metadata: list[tuple[str, str]] = []
        for name in self._options.keep_field:
            values = [
                field_value
                for scope in self._find_scopes(unwrapped_record, name)[:1]
                for field_value in find_values(scope, name)
            ]
            strings = (
                json.dumps(value, ensure_ascii=False)
                if isinstance(value, dict)
                else to_string(value)
                for value in values[:MAX_METADATA_VALUES]
                if not is_blank(value)
            )
            metadata += (
                (name, replace_invalid_characters(value[:MAX_NAME_LENGTH])) for value in strings
            )
        return tuple(dict.fromkeys(metadata))

    def _require_text(
        self, draft: Draft, unwrapped_record: UnwrappedRecord, record_format: RecordFormat
    ) -> None:
        if not is_blank(draft.get("text")):
            draft["text"] = validate_text(draft["text"])
            return
        description = _describe_field_names(unwrapped_record.record)
        if text_path := self._explicit_paths.get("text"):
            if not self._find_scopes(unwrapped_record, text_path):
                raise SourceWideError(
                    f'{NO_TEXT_FIELD}; check --text-field "{text_path}". {description}'
                )
        elif record_format is generic.GENERIC_FORMAT and not draft.get("has_text_field"):
            raise SourceWideError(f"{NO_TEXT_FIELD}; name one with --text-field. {description}")
        # A platform's post may have only an image.
        raise (
            ValueError("the text is empty")
            if record_format is generic.GENERIC_FORMAT
            else SkipError(NO_TEXT)
        )

    def _normalize_draft(self, draft: Draft, record_format: RecordFormat, is_row: bool) -> None:
        for field in _STRING_FIELDS:
            if (value := draft.get(field)) is not None:
                draft[field] = replace_invalid_characters(to_string(value)[:MAX_NAME_LENGTH])
        for field in ("id", "original_id") if is_row else ():
            if draft.get(field):  # Quotes keep a spreadsheet from rounding it.
                draft[field] = draft[field].removeprefix('="').strip("'\"")
        if is_row and is_rounded(draft.get("unique_id") or ""):
            draft["unique_id"] = None
        for field in ("edited_at", "created_at"):
            if value := draft.get(field):
                draft[field] = self._parse_time(value)
                if field == "created_at" and (legacy_time := self._timestamp_parser.legacy_time):
                    draft.setdefault("legacy_fields", {})["created_at"] = legacy_time
            elif field in draft:
                draft[field] = None
        if language := draft.get("language"):
            draft["language"] = parse_language(language)
            if not is_language(language):  # It is detected from the text instead.
                draft.setdefault("legacy_fields", {})["language"] = draft.pop("language")
        if platform := record_format.platform or draft.get("platform"):
            platform = platform.lower().removesuffix(".com")
            draft["platform"] = _PLATFORM_ALIASES.get(platform, platform)
        if "url" in draft:
            url_match = _URL.fullmatch(str(draft["url"]).strip())
            draft["url"] = url_match[0] if url_match else None

    def _parse_time(self, value: object) -> datetime:
        try:
            return self._timestamp_parser.parse_timestamp(str(value))
        except SourceWideError as error:
            hint = ", or name another field with --time-field" * ("--" not in str(error))
            raise type(error)(f"{error}{hint}") from None

    def _parse_images(self, values: list[Any]) -> tuple[str, ...]:
        """Return the image paths and URLs in `values`.

        A cell may list several, separated by bars or in Python list syntax.
        """
        images = []
        for value in filter(None, values[:MAX_IMAGES]):
            if local_path := "://" not in value and self._archive.resolve_image_path(value):
                images.append(local_path)
                continue
            for part in _IMAGE_SEPARATOR.split(value.replace("&amp;", "&"))[:MAX_IMAGES]:
                part = part.strip("[]'\" ")
                image = part if _URL.fullmatch(part) else self._archive.resolve_image_path(part)
                if image and not _NON_IMAGE_SUFFIX.search(image):
                    images.append(image)
        return tuple(dict.fromkeys(map(replace_invalid_characters, images)))[:MAX_IMAGES]

    def _build_post(
        self, draft: Draft, metadata: tuple[tuple[str, str], ...], document: str | None
    ) -> PostRecord:
        get, repost_match = draft.get, _REPOST.match(draft["text"])
        original_id = get("original_id") if get("original_id") != "0" else None
        original_author = get("original_author") or (repost_match[1] if repost_match else None)
        is_marked = "is_repost" in draft and to_string(draft["is_repost"]).lower() in _TRUE_VALUES
        return PostRecord(
            get("id") or None,
            draft["text"],
            get("created_at"),
            get("author") or None,
            get("language") or "",
            get("platform") or "",
            get("url"),
            get("edited_at"),
            bool(is_marked or original_id or original_author),
            original_id,
            original_author,
            self._parse_images(draft["pictures"]) if get("pictures") else (),
            metadata,
            document,
            get("unique_id"),
            get("literal_values"),
            get("account_id") or None,
            get("ambiguous_author"),
            get("shared_key"),
            # A repost's record has the links of its original.
            reply_link=None if is_marked or original_id else build_reply_link(draft),
        )
