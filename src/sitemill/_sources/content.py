"""Tells what a stream holds by its content, never by its name."""

import codecs
import re
import tempfile
from collections.abc import Iterable, Iterator
from pathlib import Path

from .._io.streams import HEAD_BYTES, Unpacked, codec_name, dropped, peek, utf8_lines
from .._model.errors import OptionError, SourceError
from .._rows.batch import Task
from .delimited import delimited_tasks, sniff
from .document import Document, Reading
from .lines import line_tasks
from .records import WRAPPED, array_tasks, demand_columns, lenient_json
from .tables import from_records
from .xml_scanner import SITEMAP_TAG, Scanner

SQLITE_MAGIC = b"SQLite format 3\0"
_WORKBOOK_MAGIC = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")
_OTHER_PACKERS = {b"BZh9": "bzip2", b"\xfd7zXZ": "xz", b"\x28\xb5\x2f\xfd": "zstd"}
_HTML = re.compile(rb"(?i)<(?:!doctype\s+html|html|head|body|title|h1|br|div|script|meta)[\s>/]")
# An array may stand below a code fence or comments.
_JSON_ARRAY = re.compile(rb"(?:\s*+(?:```|//|#)[^\n]*\n)*+\s*\[(?![A-Za-z0-9])")
_DECLARED_ENCODING = re.compile(rb"""\s*<\?xml[^>]*encoding\s*=\s*["']([\w.-]+)""")


class NotASitemapError(SourceError):
    pass


def content_tasks(stream: Unpacked, document: Document, reading: Reading) -> Iterator[Task]:
    document.gzip_layers = stream.layers
    try:
        if stream.head.startswith((b"PAR1", SQLITE_MAGIC, *_WORKBOOK_MAGIC)) and not document.parent:
            yield from _binary_tasks(stream, document, reading)
        else:
            yield from _text_tasks(stream, document, reading)
    finally:
        document.size = stream.bytes


def _binary_tasks(stream: Unpacked, document: Document, reading: Reading) -> Iterator[Task]:
    if stream.head.startswith(SQLITE_MAGIC) and document.url:  # Its views would run.
        raise SourceError("it is a database, which is read only from a local file")
    with tempfile.TemporaryDirectory(prefix="sitemill-", dir=reading.options.spill_dir) as folder:
        path = document.path
        if not path or stream.layers or not path.is_file():
            path = Path(folder, "input")
            with path.open("wb") as file:
                file.writelines(stream)
        if stream.head.startswith(SQLITE_MAGIC):
            from .sql import sql_tasks

            yield from sql_tasks(path, document, reading)
        else:
            from . import frames

            read = frames.parquet_tasks if stream.head.startswith(b"PAR1") else frames.workbook_tasks
            yield from read(path, document, reading)


def _codec(head: bytes, document: Document, reading: Reading) -> str:
    codec = codec_name(head, None if head.startswith(codecs.BOM_UTF8) else reading.options.encoding)
    declared = _DECLARED_ENCODING.match(head)
    name = declared[1].decode() if declared else codec
    if name.lower() not in ("utf-8", "utf8", "utf-8-sig"):
        reading.run.findings.add("xml-not-utf8", document.source, 1, name)
    if declared and not reading.options.encoding and not name.lower().startswith("utf"):
        try:
            return codec_name(head, name)
        except OptionError:
            raise SourceError(f'it declares the unknown encoding "{name}"') from None
    return codec


def _text_tasks(stream: Unpacked, document: Document, reading: Reading) -> Iterator[Task]:
    for magic, packer in _OTHER_PACKERS.items():
        if stream.head.startswith(magic):
            raise SourceError(f"it is packed with {packer}; unpack it first, or use gzip")
    head, chunks = peek(utf8_lines(stream, _codec(stream.head, document, reading)))
    start = head.lstrip()
    if head[:2000].count(b"\0") > 20 or len(re.findall(rb"[\x01-\x08]", head[:2000])) > 20:
        raise SourceError("it is not text")
    if array := _JSON_ARRAY.match(head):
        return _json_tasks(b"[", dropped(chunks, array.end() - 1), document, reading)
    if start.startswith(b"{"):
        return _json_tasks(start, chunks, document, reading)
    is_markup = start.startswith(b"<")
    first_tag = SITEMAP_TAG.search(head)
    if is_markup and not first_tag and _HTML.search(head):
        title = re.search(rb"(?is)<title[^<>]*>([^<]{1,200})<", head)
        named = f' ("{" ".join(title[1].decode(errors="replace").split())}")' if title else ""
        raise NotASitemapError(f"it is an HTML page{named}, not a sitemap")
    if not is_markup and not document.parent:
        text = (head if len(head) < HEAD_BYTES else head[: head.rfind(b"\n") + 1] or head).decode(errors="replace")
        dialect = sniff(text, document.name, reading.options)
        if dialect and (dialect.header.rows or not first_tag):
            if reading.audit:
                reading.run.findings.add("text-not-plain", document.source, 1, "a table")
            return delimited_tasks(chunks, dialect, document, reading)
    if is_markup or first_tag:
        document.kind = "urlset"
        return Scanner(document, reading).tasks(chunks)
    document.kind = "text"
    return line_tasks(chunks, document, reading)


def _json_tasks(start: bytes, chunks: Iterable[bytes], document: Document, reading: Reading) -> Iterator[Task]:
    if document.parent:
        raise NotASitemapError("it is JSON, not a sitemap")
    lines = start.split(b"\n", 50)[:50]
    records = [record for line in lines if line.startswith(b"{") and (record := lenient_json(line.rstrip(b", ")))]
    is_one_object = not records and lines[0].strip() == b"{"
    if start.startswith(b"[") or is_one_object or (WRAPPED.search(lines[0]) and not any(lines[1:])):
        return array_tasks(iter(chunks), document, reading)
    if records:
        demand_columns(from_records(records), reading)
    return line_tasks(iter(chunks), document, reading)
