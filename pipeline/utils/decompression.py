"""Streaming decompression with a limit on the compression ratio."""

import bz2
import gzip
import io
import lzma
import zipfile
import zlib
from collections.abc import Callable, Iterator
from compression import zstd
from contextlib import contextmanager
from pathlib import Path
from typing import IO, Any

# Posts compress at ratios from 5 to 50.
MAX_RATIO, RATIO_CHECK_MIN_BYTES = 200, 50_000_000
SUFFIXES = (".gz", ".bz2", ".xz", ".zst")
ZIP_MAGIC = b"PK\x03\x04"
# The exceptions raised for corrupt data.
ERRORS = (OSError, EOFError, zlib.error, lzma.LZMAError, zstd.ZstdError, zipfile.BadZipFile)
_BUFFER_BYTES = 1 << 16
# Reddit's dumps need the maximum window size.
_ZSTD_OPTIONS: dict[int, int] = {zstd.DecompressionParameter.window_log_max: 31}
_OPENERS: dict[bytes, Callable[[IO[bytes]], Any]] = {
    b"\x1f\x8b": gzip.open,
    b"\xfd7zXZ": lzma.open,
    b"\x28\xb5\x2f\xfd": lambda stream: zstd.open(stream, options=_ZSTD_OPTIONS),
    # The first block, or the end marker of an empty stream.
    **{
        b"BZh%d%b" % (level, tag): bz2.open for level in range(1, 10) for tag in (b"1AY", b"\x17rE")
    },
}


def check_ratio(decompressed_size: int, compressed_size: int) -> None:
    if decompressed_size > max(RATIO_CHECK_MIN_BYTES, MAX_RATIO * compressed_size):
        raise OSError(f"it expands to over {MAX_RATIO} times its size; extract it if you trust it")


class ByteCountingReader(io.RawIOBase):
    """A reader that counts bytes and limits them to a multiple of `get_compressed_size()`."""

    def __init__(self, stream: Any, get_compressed_size: Callable[[], int] | None = None) -> None:
        self._stream, self._get_compressed_size, self.byte_count = stream, get_compressed_size, 0
        self.last_bytes = b""

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        data = self._stream.read1(len(buffer))
        buffer[: len(data)] = data
        self.byte_count += len(data)
        self.last_bytes = data[-4:] or self.last_bytes
        if self._get_compressed_size:
            check_ratio(self.byte_count, self._get_compressed_size())
        return len(data)


def decompress_stream(
    byte_counter: ByteCountingReader, get_compressed_size: Callable[[], int] | None = None
) -> io.BufferedReader[ByteCountingReader]:
    stream = io.BufferedReader(byte_counter, _BUFFER_BYTES)
    for magic, opener in _OPENERS.items():
        if stream.peek(len(magic)).startswith(magic):
            return io.BufferedReader(
                ByteCountingReader(opener(stream), get_compressed_size), _BUFFER_BYTES
            )
    return stream


@contextmanager
def open_decompressed(path: Path) -> Iterator[io.BufferedReader[ByteCountingReader]]:
    """Open `path`, decompressing it if its content is compressed. The ratio is not limited."""
    with path.open("rb") as file:
        yield decompress_stream(ByteCountingReader(file))


def describe_error(error: Exception) -> str:
    """Return the message of one of `ERRORS`, without the file name that an OSError adds."""
    return getattr(error, "strerror", None) or str(error)


def open_zip(stream: IO[bytes], compressed_size: int) -> zipfile.ZipFile:
    """Open a zip file after checking its declared sizes, which zipfile enforces on reading."""
    archive = zipfile.ZipFile(stream)
    check_ratio(sum(member.file_size for member in archive.infolist()), compressed_size)
    if any(member.flag_bits & 1 for member in archive.infolist()):
        raise OSError("it is password-protected; extract it first")
    return archive
