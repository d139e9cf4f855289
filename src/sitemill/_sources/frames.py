"""Data frames, Parquet files and workbooks."""

import zipfile
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

import polars as pl

from .._model import limits
from .._model.errors import SourceError, require
from .._rows.batch import BATCH_ROWS, Task, places, ready
from .delimited import filled_rows
from .document import Document, Reading
from .headers import Header, distinct, guessed_header, named_header
from .layout import Layout
from .tables import Columns, Frame

_FIRST_PARQUET_ROWS = 2_000
_PARQUET_BYTES = 12 * limits.MEBIBYTE  # Each read opens whole row groups, so much smaller ones would be slow.


def is_frame(source: Any) -> bool:
    return isinstance(source, pl.LazyFrame) or hasattr(source, "__arrow_c_stream__") or hasattr(source, "iloc")


def frame_tasks(source: Any, document: Document, reading: Reading) -> Iterator[Task]:
    if hasattr(source, "iloc"):
        return _pandas_tasks(source.to_frame("loc") if source.ndim == 1 else source, document, reading)
    if isinstance(source, pl.LazyFrame):
        return _tasks(_used(source, reading).collect_batches(chunk_size=BATCH_ROWS), document, reading)
    if isinstance(source, pl.Series) or not hasattr(source, "schema"):
        source = pl.Series(source).to_frame("loc")
    if hasattr(source, "read_next_batch"):
        return _tasks(map(pl.DataFrame, source), document, reading)
    return _tasks([pl.DataFrame(source)], document, reading)


def _used(table: pl.LazyFrame, reading: Reading) -> pl.LazyFrame:
    return table.select(pl.selectors.by_name(Layout(table.collect_schema().names(), reading.options).used))


def _tasks(frames: Iterable[pl.DataFrame], document: Document, reading: Reading) -> Iterator[Task]:
    line = 1
    for frame in frames:
        layout = Layout(frame.columns, reading.options)
        for rows in frame.iter_slices(BATCH_ROWS):
            where = places(document.source, range(line, line + rows.height))
            yield Task(lambda _, layout=layout, rows=rows, where=where: layout.batch(Frame(rows.rechunk()), where), [])  # type: ignore[misc]
            line += rows.height


def _pandas_tasks(frame: Any, document: Document, reading: Reading) -> Iterator[Task]:
    """Through Python values, since a pandas column may mix types, and converting it needs pyarrow."""
    names = distinct([str(name) for name in frame.columns])
    layout = Layout(names, reading.options)
    for start in range(0, len(frame), BATCH_ROWS):
        rows = frame.iloc[start : start + BATCH_ROWS]

        def column(name: str, rows: Any = rows) -> Any:
            values = rows.iloc[:, names.index(name)]
            return values.array.to_pydatetime().tolist() if values.dtype.kind == "M" else values.tolist()

        yield ready(
            layout.batch(Columns(names, column), places(document.source, range(start + 1, start + 1 + len(rows))))
        )


def _slices(scan: pl.LazyFrame) -> Iterator[pl.DataFrame]:
    """Of about equal size in memory. Polars' own batches run far ahead of a slow consumer."""
    start, length = 0, _FIRST_PARQUET_ROWS
    while (rows := scan.slice(start, length).collect()).height:
        start += rows.height
        length = min(2 * BATCH_ROWS, 1 + _PARQUET_BYTES * rows.height // max(1, int(rows.estimated_size())))
        yield rows


def parquet_tasks(path: Path, document: Document, reading: Reading) -> Iterator[Task]:
    try:
        scan = pl.scan_parquet(path, glob=False, hive_partitioning=False)
        yield from _tasks(_slices(_used(scan, reading)), document, reading)
    except (pl.exceptions.PolarsError, pl.exceptions.PanicException) as error:
        raise SourceError(f"it is a damaged Parquet file ({str(error).splitlines()[0]})") from None


def workbook_tasks(path: Path, document: Document, reading: Reading) -> Iterator[Task]:
    fastexcel = require("fastexcel", "excel", "Reading a workbook")
    try:
        if zipfile.is_zipfile(path):
            with zipfile.ZipFile(path) as archive:
                unpacked = sum(member.file_size for member in archive.infolist())
            if unpacked > max(limits.GZIP_RATIO_FLOOR, min(limits.MAX_DOWNLOAD_BYTES, path.stat().st_size * 100)):
                raise SourceError("it unpacks to more than any workbook of pages would")
        book = fastexcel.read_excel(path.read_bytes())
        wanted = reading.options.sheet
        if wanted and wanted not in book.sheet_names:
            raise SourceError(f'there is no sheet "{wanted}" (it has {", ".join(book.sheet_names)})')
        sheets = {
            name: pl.DataFrame(book.load_sheet(name, header_row=None, skip_rows=0, dtypes="string"))
            for name in ([wanted] if wanted else book.sheet_names)
        }
    except (fastexcel.FastExcelError, zipfile.BadZipFile):
        raise SourceError("it is an archive or a damaged workbook, not a list of pages") from None
    samples = {name: cells.head(60).fill_null("").rows() for name, cells in sheets.items() if cells.height}
    headers = {name: header for name, rows in samples.items() if (header := _sheet_header(rows, reading))}
    if len(headers) > 1:
        raise SourceError(f"several sheets hold addresses ({', '.join(headers)}); choose one with --sheet")
    for name, header in (headers or {n: Header(distinct(rows[0]), 1) for n, rows in samples.items()}).items():
        cells = sheets[name].slice(header.rows)
        cells = cells.select(pl.col(old).alias(new) for old, new in zip(cells.columns, header.names, strict=False))
        # A date cell has no time, but is given out with one.
        cells = cells.select(pl.all().str.replace(r"^([0-9-]{10}) 00:00:00$", "${1}"))
        layout, line = Layout(header.names, reading.options), header.rows + 1
        for rows in cells.iter_slices(BATCH_ROWS):
            yield ready(filled_rows(layout, rows, places(document.source, range(line, line + rows.height))))
            line += rows.height


def _sheet_header(rows: list[tuple[str, ...]], reading: Reading) -> Header | None:
    return named_header(rows, reading.options) or guessed_header(rows, reading.options)
