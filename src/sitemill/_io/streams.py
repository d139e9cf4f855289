"""Inputs as streams of chunks: unpacked, in UTF-8, and cut at line ends."""

import codecs
import itertools
import json
from collections.abc import Iterable, Iterator
from typing import IO, AnyStr

from isal import isal_zlib

from .._model import limits
from .._model.errors import DamagedError, OptionError, SourceError
from .._model.text import byte_size

CHUNK_BYTES = 4 * limits.MEBIBYTE
HEAD_BYTES = 64 * 1024
GZIP_MAGIC = b"\x1f\x8b"
GZIP_WINDOW = 31  # zlib's code for a gzip header and the largest window.


def chunks_of(file: IO[bytes]) -> Iterator[bytes]:
    """The head comes apart, so that the slower reading of an XML prolog is spent on little else."""
    size = HEAD_BYTES
    while chunk := file.read(size):
        yield chunk
        size = CHUNK_BYTES


def peek(chunks: Iterable[bytes]) -> tuple[bytes, Iterator[bytes]]:
    """The first bytes of a stream, and the whole stream again."""
    rest, seen, size = iter(chunks), [], 0
    try:
        while size < HEAD_BYTES and (chunk := next(rest, None)) is not None:
            seen.append(chunk)
            size += len(chunk)
    except SourceError as error:
        if not size:
            raise
        rest = _failing(error)  # What came before the damage is still worth reading.
    return b"".join(chunk[:HEAD_BYTES] for chunk in seen)[:HEAD_BYTES], itertools.chain(_drain(seen), rest)


def dropped(chunks: Iterable[bytes], count: int) -> Iterator[bytes]:
    """The stream without its first bytes."""
    for chunk in chunks:
        yield chunk[count:]
        count = max(0, count - len(chunk))


def _drain(chunks: list[bytes]) -> Iterator[bytes]:
    chunks.reverse()
    while chunks:
        yield chunks.pop()


def _failing(error: Exception) -> Iterator[bytes]:
    yield from ()
    raise error


class Unpacked:
    """A stream with every layer of gzip taken off, told by content alone. It counts what passes."""

    def __init__(self, chunks: Iterable[bytes], most: int | None = None) -> None:
        self.layers = self.packed_bytes = self.bytes = 0
        self._most = most
        head, stream = peek(chunks)
        if head.startswith(GZIP_MAGIC):  # Small steps let the ratio be judged early.
            stream = (c[at : at + HEAD_BYTES] for c in stream for at in range(0, len(c), HEAD_BYTES))
        stream = self._counted(stream)
        while head.startswith(GZIP_MAGIC):
            self.layers += 1
            if self.layers > limits.MAX_GZIP_LAYERS:
                raise SourceError(f"it has over {limits.MAX_GZIP_LAYERS} layers of gzip")
            head, stream = peek(_gunzip(stream))
        self.head, self._stream = head, stream

    def _counted(self, chunks: Iterable[bytes]) -> Iterator[bytes]:
        for chunk in chunks:
            self.packed_bytes += len(chunk)
            yield chunk

    def __iter__(self) -> Iterator[bytes]:
        for chunk in self._stream:
            self.bytes += len(chunk)
            if self.bytes > max(limits.GZIP_RATIO_FLOOR, limits.MAX_GZIP_RATIO * self.packed_bytes):
                raise SourceError(f"it unpacks to over {limits.MAX_GZIP_RATIO} times its size, like a gzip bomb")
            if self._most is not None and self.bytes > self._most:
                raise SourceError(f"it unpacks to over {byte_size(self._most)}")
            yield chunk


def _gunzip(chunks: Iterable[bytes]) -> Iterator[bytes]:
    member, gathered, size, problem = isal_zlib.decompressobj(GZIP_WINDOW), [], 0, ""
    try:
        for data in chunks:
            while True:
                if member.eof:
                    data = data.lstrip(b"\0\r\n ")  # Padding may follow a member.
                    if not data:
                        break
                    member = isal_zlib.decompressobj(GZIP_WINDOW)
                gathered.append(member.decompress(data, CHUNK_BYTES))
                size += len(gathered[-1])
                data = member.unused_data if member.eof else member.unconsumed_tail
                more = data or len(gathered[-1]) == CHUNK_BYTES
                if size >= CHUNK_BYTES:
                    yield b"".join(gathered)
                    gathered, size = [], 0
                if not more:
                    break
        problem = "" if member.eof else "its gzip data is cut off"
    except isal_zlib.error:  # type: ignore[misc]
        problem = "its gzip data is damaged"
    if size:
        yield b"".join(gathered)
    if problem:
        raise DamagedError(problem)


def unpack(data: bytes, most: int = limits.MAX_DOWNLOAD_BYTES) -> bytes:
    return b"".join(Unpacked([data], most)) if data.startswith(GZIP_MAGIC) else data


def codec_name(head: bytes, named: str | None) -> str:
    try:
        b"<".decode(named or "utf-8", "replace")  # Some codecs are not for text.
    except (LookupError, UnicodeError):
        raise OptionError(f'"{named}" is not a known text encoding') from None
    return codecs.lookup(named or json.detect_encoding(head)).name


def _recoded(chunks: Iterable[bytes], codec: str) -> Iterator[bytes]:
    try:
        for text in codecs.iterdecode(chunks, codec, "replace"):
            yield text.encode(errors="surrogatepass")
    except UnicodeError:
        raise SourceError(f"it is not {codec} text") from None


def utf8_lines(chunks: Iterable[bytes], codec: str) -> Iterator[bytes]:
    """The stream as UTF-8 with no byte-order mark, and with every line end a line feed."""
    if codec != "utf-8":
        chunks = _recoded(chunks, codec)
    after_return = False
    for chunk in chunks:
        if after_return:
            chunk = chunk.removeprefix(b"\n")
        after_return = chunk.endswith(b"\r")
        yield chunk.replace(b"\r\n", b"\n").replace(b"\r", b"\n") if b"\r" in chunk else chunk


def whole_lines(chunks: Iterable[bytes]) -> Iterator[bytes]:
    """Chunks that each end with a line feed. A line that damage cut short is never given."""
    carried = b""
    for chunk in chunks:
        end = chunk.rfind(b"\n") + 1
        if end:
            yield b"".join((carried, memoryview(chunk)[:end]))
        carried = within_limit(chunk[end:] if end else carried + chunk)
    if carried:
        yield carried + b"\n"


def within_limit(unfinished: AnyStr) -> AnyStr:
    if len(unfinished) > limits.MAX_ENTRY_BYTES:
        raise SourceError(f"one line or entry is over {limits.MAX_ENTRY_BYTES >> 20} MiB long")
    return unfinished
