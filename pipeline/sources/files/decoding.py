"""Decoding of a file's bytes as text."""

import codecs
import io
import logging
from typing import IO, Any

from charset_normalizer import from_bytes
from charset_normalizer.utils import identify_sig_or_bom

from pipeline.sources.files.lines import MAX_LINE_LENGTH
from pipeline.utils.errors import ClaimgraphError

# The defaults of spreadsheet programs. English text fits several equally, and the first one wins.
_LEGACY_ENCODINGS = ["cp1252", "mac_roman", "cp1251", "cp1256", "cp932", "gb18030", "cp949"]
_WIDE_ENCODINGS = ["utf_16_le", "utf_16_be", "utf_32_le", "utf_32_be"]
_BLOCK_BYTES = 1 << 16
_log = logging.getLogger(__name__)


def _detect_encoding(sample: bytes, encodings: list[str]) -> str | None:
    """Score all of `sample`. With `best()`, or with excerpts, cp1252 tweets are often misread."""
    ranked_encodings = [
        (match.chaos, encodings.index(encoding), encoding)
        for match in from_bytes(sample, steps=1, chunk_size=len(sample), cp_isolation=encodings)
        for encoding in match.could_be_from_charset
    ]
    return min(ranked_encodings)[2] if ranked_encodings else None


def _is_utf8(data: bytes) -> bool:
    """Return whether `data` is UTF-8. It may be cut inside a character, after its second byte."""
    try:
        data.decode()
    except UnicodeDecodeError as error:
        return error.reason == "unexpected end of data" and error.end - error.start > 1
    return True


class _Utf8Transcoder(io.RawIOBase):
    """A reader that converts the lines that are not UTF-8, and leaves the others unchanged.

    The first such line may come late, and concatenated files may differ in encoding.
    """

    def __init__(self, stream: io.BufferedReader[Any], name: str) -> None:
        self._stream, self._name = stream, name
        self._pending, self._partial_line = io.BytesIO(), b""
        self._encoding: str | None = None

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        if size := self._pending.readinto(buffer):
            return size
        block = self._read_block()
        self._pending = io.BytesIO(block if _is_utf8(block) else self._transcode(block))
        return self._pending.readinto(buffer)

    def _read_block(self) -> bytes:
        """Return bytes that end at a line break or a space, and so not inside a character."""
        block, self._partial_line = self._partial_line, b""
        while data := self._stream.read1(_BLOCK_BYTES):
            end = (data.rfind(b"\n") + 1) or (len(block) > _BLOCK_BYTES and data.rfind(b" ") + 1)
            if end or len(block) > MAX_LINE_LENGTH:
                self._partial_line = data[end:]
                return block + data[:end]
            block += data
        return block

    def _transcode(self, block: bytes) -> bytes:
        lines = block.splitlines(keepends=True)
        if not self._encoding:
            sample = b"".join(line for line in lines if not _is_utf8(line))
            if not (encoding := _detect_encoding(sample, _LEGACY_ENCODINGS)):
                return block
            self._encoding = encoding
            _log.warning(
                "%s has lines that are not UTF-8; reading them as %s (override with --encoding)",
                self._name,
                encoding,
            )
        return b"".join(
            line
            if _is_utf8(line)
            else line.decode(self._encoding, "surrogateescape").encode(errors="surrogateescape")
            for line in lines
        )


def decode_stream(stream: io.BufferedReader[Any], name: str, encoding: str | None) -> IO[str]:
    """Return `stream` as text. Undecodable bytes become surrogates, which reject their line."""
    start = stream.peek(512)[:512]
    encoding = identify_sig_or_bom(start)[0] or encoding
    if not encoding and start.count(0) > len(start) / 10:
        encoding = _detect_encoding(start, _WIDE_ENCODINGS)
        if not encoding:
            raise ClaimgraphError(f"{name} is not text; if it is, name its --encoding")
    if not encoding or start.startswith(codecs.BOM_UTF8):
        stream, encoding = io.BufferedReader(_Utf8Transcoder(stream, name)), "utf-8-sig"
    return io.TextIOWrapper(stream, encoding, "surrogateescape", newline="")
