"""The rows of a query, streamed through one cursor or paged by a key."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

from .._model.errors import DamagedError, SourceError, suggestion
from .._rows.batch import BATCH_ROWS, Task, places, ready
from .document import Document, Reading
from .headers import distinct
from .layout import Layout
from .sql_drivers import Database, Rows, database_at
from .tables import from_tuples

_FIRST_ROWS = 1_000  # Few, as nothing is known yet about their size.
_BATCH_BYTES = 16 << 20

Batches = Iterator[tuple[list[str], Rows]]


def sql_tasks(target: str | Path, document: Document, reading: Reading) -> Iterator[Task]:
    options, read = reading.options, 0
    database = database_at(target, options.timeout)
    try:
        with database:
            query = (options.query or database.default_query()).rstrip("; \t\r\n")
            batches = _by_key(database, query, options.key) if options.key else _by_cursor(database, query)
            for names, rows in batches:
                layout = Layout(names, options)
                if rows:
                    where = places(document.source, range(read + 1, read + 1 + len(rows)))
                    yield ready(layout.batch(from_tuples(names, rows), where))
                    read += len(rows)
    except database.errors as error:
        if read:
            raise DamagedError(f"the query broke off after row {read:,}: {database.explain(error)}") from error
        raise SourceError(database.explain(error)) from error


def _columns(database: Database, query: str, *values: Any) -> list[str]:
    if names := database.execute(query, *values):
        return names
    raise SourceError("the query gives no columns; it must be a SELECT")


def _rows_that_fit(rows: Rows) -> int:
    """How many such rows to fetch at once: "select *" may bring each page's whole text."""
    sample = rows[:: len(rows) // 50 + 1]
    return max(100, min(BATCH_ROWS, _BATCH_BYTES * len(sample) // len(repr(sample))))


def _by_cursor(database: Database, query: str) -> Batches:
    names, count = distinct(_columns(database, query)), _FIRST_ROWS
    while True:
        rows = database.fetch(count)
        yield names, rows
        if not rows:
            return
        count = _rows_that_fit(rows)


def _by_key(database: Database, query: str, key: str) -> Batches:
    """Each page is a short transaction. It starts at the first value left over, so a repeated value loses no row."""

    def page(clauses: str, count: int, *start: Any) -> tuple[list[str], Rows]:
        select = f"SELECT * FROM (\n{query}\n) AS pages {clauses} LIMIT {count}"
        if start:
            before, _, after = database.literally(select).rpartition(" >= ?")
            select = f"{before} >= {database.placeholder}{after}"
        names = _columns(database, select, *start)
        rows = database.fetch(count + 1)
        database.end()
        return names, rows

    names, _ = page("", 0)
    position = _position(key, names)
    column, names = database.quoted(names[position]), distinct(names)
    if page(f"WHERE {column} IS NULL", 1)[1]:
        raise SourceError(f"--key {key} is NULL in some rows, which paging would miss")
    starts: list[Any] = []
    count = _FIRST_ROWS
    while True:
        where = f"WHERE {column} >= ? " if starts else ""
        _, rows = page(f"{where}ORDER BY {column}", count + 1, *starts[-1:])
        if rows and isinstance(rows[-1][position], float):
            raise SourceError(f"--key {key} is a floating-point number, which cannot mark a place exactly")
        if len(rows) <= count:
            yield names, rows
            return
        start, end = rows[-1][position], count
        while end and rows[end - 1][position] == start:
            end -= 1
        if end and start not in starts:
            yield names, rows[:end]
            starts.append(start)
            count = _rows_that_fit(rows)
        elif count < BATCH_ROWS:
            count = BATCH_ROWS
        else:
            raise SourceError(f"--key {key} has one value in over {count:,} rows; name a unique column")


def _position(key: str, names: list[str]) -> int:
    for spell in (str, str.casefold):
        if spell(key) in (spelled := list(map(spell, names))):
            return spelled.index(spell(key))
    listed = ", ".join(names)
    raise SourceError(f'the query does not select the --key "{key}" (it has {listed}){suggestion(key, names)}')
