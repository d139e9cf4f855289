"""A stream of lines, with JSON records among them or XML after them if need be."""

import re
from collections.abc import Iterator
from dataclasses import dataclass

import polars as pl

from .._io.streams import whole_lines
from .._rows.batch import Batch, Part, Task, joined, numbered_lines
from .document import Document, Reading
from .line_rows import line_rows
from .records import json_lines
from .xml_scanner import SITEMAP_TAG, Scanner

_MARKUP_LINE = re.compile(rb"(?m)^[ \t]*(?:<[?!]|" + SITEMAP_TAG.pattern + b")")


@dataclass(frozen=True)
class _Parse:
    reading: Reading

    def __call__(self, parts: list[Part]) -> Batch:
        lines = numbered_lines(parts)
        if self.reading.audit:
            odd = lines.filter(pl.col("text").str.contains(r"^\s*[#{]|\S\t+\S| \| "))
            self.reading.run.findings.add_rows("text-not-plain", odd, "text")
        if not any(b"{" in part.text for part in parts):
            return Batch(line_rows(lines))
        is_json = lines["text"].str.contains(r"^[\s\x{feff}]*\{")
        plain = Batch(line_rows(lines.filter(~is_json)))
        return joined([plain, *json_lines(lines.filter(is_json), self.reading)]) if is_json.any() else plain


def line_tasks(chunks: Iterator[bytes], document: Document, reading: Reading, line: int = 1) -> Iterator[Task]:
    blocks = whole_lines(chunks)
    for block in blocks:
        markup = _MARKUP_LINE.search(block) if b"<" in block else None
        text = block[: markup.start()] if markup else block
        yield Task(_Parse(reading), [Part(text, document.source, line)], len(text))
        line += text.count(b"\n")
        if markup:
            yield from Scanner(document, reading, line).tasks(blocks, block[markup.start() :])
