"""CSV and its relatives."""

import csv
import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

import polars as pl

from .._io.streams import whole_lines, within_limit
from .._model.errors import SourceError
from .._model.options import Options
from .._rows.batch import Batch, Part, Task, as_text, joined, left_out, places, ready, stacked
from .document import Document, Reading
from .headers import ADDRESS, Header, distinct, guessed_header, is_comment, named_header
from .layout import Layout, named_columns
from .tables import Frame

_SEPARATORS = "\t,;|"
_NO_SEPARATOR = "\x1f"  # For a single column, in which a comma is part of the address.
_SAMPLE_LINES = 60


class Dialect(NamedTuple):
    separator: str
    header: Header


def _cells(line: str, separator: str) -> list[str]:
    return next(csv.reader([line], delimiter=separator, skipinitialspace=True), [])


def sniff(head: str, name: str, options: Options) -> Dialect | None:
    """None if the text is a list of addresses rather than a table."""
    lines = head.replace("\0", "").split("\n", _SAMPLE_LINES)[:_SAMPLE_LINES]
    separators = [lines[0][4]] if re.fullmatch("sep=.", lines[0]) else [s for s in _SEPARATORS if s in "".join(lines)]
    samples = {s: [_cells(line, s) for line in lines] for s in (_NO_SEPARATOR, *separators)}
    named = [Dialect(s, header) for s, rows in samples.items() if (header := named_header(rows, options))]
    if named:
        return max(named, key=lambda dialect: len(dialect.header.names))
    del samples[_NO_SEPARATOR]
    for separator, all_rows in samples.items():
        rows = [row for row in all_rows if any(row) and not is_comment(row)]
        wide = [row for row in rows if len(row) > 1]
        if len(wide) * 10 < len(rows) * 3 or not wide:
            continue
        header = guessed_header(rows, options)
        numbered = header and "loc" not in header.names
        is_data = any(map(ADDRESS.match, rows[0])) or (header and any(re.search(r"\d{4}", cell) for cell in rows[0]))
        if not numbered and not is_data and len(rows[0]) > 1 and rows[1:] and len(rows[1]) > 1:
            return Dialect(separator, Header(distinct(rows[0]), all_rows.index(rows[0]) + 1))
        if header and separator != "|" and (numbered or _surely_columns(header.names, separator, lines)):
            return Dialect(separator, header) if separator != "\t" or header.names not in _LINE_FORMS else None
        if header and separator in ",;" and len(wide) == len(rows) and ".csv" in name.lower():
            raise SourceError(
                f'it has no header, so "{separator}" may divide columns or belong to the addresses; add a header line '
                'such as "url", or give --loc-column 1'
            )
    if (options.template or named_columns(options)) and (first := next(filter(None, lines), None)):
        separator = max(_SEPARATORS, key=first.count) if separators else _NO_SEPARATOR
        header = guessed_header([_cells(first, separator)], options)
        if not header or "loc" in header.names:  # The layout will say which column is missing.
            header = Header(distinct(_cells(first, separator)), lines.index(first) + 1)
        return Dialect(separator, header)
    return None


_LINE_FORMS = (["loc"], ["loc", "lastmod"])


def _surely_columns(names: list[str], separator: str, lines: list[str]) -> bool:
    if separator == "\t" or names[0] != "loc" or "lastmod" in names or "changefreq" in names:
        return True
    filled = [line for line in lines if line and not line.startswith("#")]
    return all(line.endswith(separator) or f'"{separator}' in line or f'{separator}"' in line for line in filled)


@dataclass(frozen=True)
class _Parse:
    reading: Reading
    separator: str
    names: tuple[str, ...]

    def layout(self) -> Layout:
        return Layout(list(self.names), self.reading.options, guarded=True)

    def __call__(self, parts: list[Part]) -> Batch:
        """Each line is one record here."""
        heading = (self.separator * (len(self.names) - 1) or "-").encode() + b"\n"
        try:
            cells = pl.read_csv(
                b"".join([heading, *(part.text for part in parts)]),
                has_header=False,
                raise_if_empty=False,  # Its test would copy the text.
                separator=self.separator,
                schema=dict.fromkeys(self.names, pl.String),
            ).slice(1)
            where = stacked([places(part.source, range(part.line, part.line + part.context)) for part in parts])
            if cells.height == where.height:
                return self._batch(cells.rechunk(), where)
        except pl.exceptions.PolarsError:
            pass  # A row has too many cells, or bytes that are not UTF-8.
        return joined([self.record_by_record(part)[0] for part in parts])

    def record_by_record(self, part: Part, more_follows: bool = False) -> tuple[Batch, bytes]:
        """The rows, and the lines of a record that is still open at the end. A broken record costs one line."""
        lines = [line + "\n" for line in part.text.decode(errors="replace").split("\n")[:-1]]
        width, rows, numbers, broken, at = len(self.names), [], [], {}, 0
        while at < len(lines):
            start = at
            reader = csv.reader(
                map(lines.__getitem__, range(at, len(lines))),
                delimiter=self.separator,
                skipinitialspace=True,
                strict=True,
            )
            try:
                for row in reader:
                    if not any(row[width:]):
                        rows.append(row[:width] + [""] * (width - len(row)))
                        numbers.append(part.line + at)
                    elif not is_comment(row):
                        broken[part.line + at] = lines[at].rstrip()
                    at = start + reader.line_num
            except csv.Error as error:
                if more_follows and "end of data" in str(error):
                    break
                broken[part.line + at] = lines[at].rstrip()
                at += 1
        cells = pl.DataFrame(rows, dict.fromkeys(self.names, pl.String), orient="row").select(
            pl.all().replace("", None)
        )
        good = self._batch(cells, places(part.source, numbers))
        return joined([good, left_out(part.source, "row-malformed", broken)]), "".join(lines[at:]).encode()

    def _batch(self, cells: pl.DataFrame, where: pl.DataFrame) -> Batch:
        return filled_rows(self.layout(), cells, where)


def filled_rows(layout: Layout, cells: pl.DataFrame, where: pl.DataFrame) -> Batch:
    """Blank rows and comments are not rows."""
    first = cells.to_series()
    if first.null_count() or first.str.contains(r"^(?:[#\s]|$)").any():
        blank = pl.all_horizontal(pl.all().str.strip_chars().fill_null("") == "")
        comment = pl.first().str.starts_with("#") & ~pl.any_horizontal(
            pl.all().str.contains("^(?:https?://|/)").fill_null(False)
        )
        if "loc" not in layout.fields:  # With a template, "#1" may be a value.
            comment = pl.first().str.starts_with("# ")
        kept = cells.select(~blank & ~comment.fill_null(False)).to_series()
        cells, where = cells.filter(kept), where.filter(kept)
    return layout.batch(Frame(cells), where)


def delimited_tasks(chunks: Iterator[bytes], dialect: Dialect, document: Document, reading: Reading) -> Iterator[Task]:
    parse = _Parse(reading, dialect.separator, tuple(dialect.header.names))
    parse.layout()
    separator = f"\\x{{{ord(dialect.separator):x}}}"
    cell = rf'(?:"(?:[^"\n]|"")*"|[^"\n{separator}]*)'
    one_record_a_line = rf"\A(?:{cell}[{separator}\n])*\z"
    line, skip, carried = 1 + dialect.header.rows, dialect.header.rows, b""
    for block in whole_lines(chunks):
        while skip and block:
            block, skip = block.partition(b"\n")[2], skip - 1
        block, carried = within_limit(carried) + block, b""
        part = Part(block, document.source, line, block.count(b"\n"))
        if b'"' not in block or as_text([block]).str.contains(one_record_a_line).item():
            yield Task(parse, [part], len(block))
        else:
            batch, carried = parse.record_by_record(part, more_follows=True)
            yield ready(batch)
        line += part.context - carried.count(b"\n")
    if carried:
        yield ready(parse.record_by_record(Part(carried, document.source, line))[0])
