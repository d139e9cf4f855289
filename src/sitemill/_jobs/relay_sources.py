"""How each kind of source reaches a job in another process. The caller's side must run no Polars query."""

import copy
import dataclasses
import io
import itertools
import os
import pickle
from collections.abc import Callable, Iterable, Iterator, Mapping
from types import BuiltinFunctionType, FunctionType, SimpleNamespace
from typing import TYPE_CHECKING, Any, NamedTuple

import polars as pl

from .._model.errors import OptionError, require
from .._model.options import OPTIONS, Section, Sources
from .._model.page import Page
from .._rows.batch import BATCH_ROWS, Task, places, ready
from .._sources.document import Document, Reading
from .._sources.layout import Layout
from .._sources.reader import Tasks
from .._sources.records import snapshots
from .._sources.tables import Columns, as_dict, value_text

if TYPE_CHECKING:
    from .relay_process import Link

_CHUNK = 10_000


class _Loan(NamedTuple):
    """Turned into a stand-in by `make(link, *facts)` on the job's side."""

    make: Callable[..., Any]
    facts: tuple[Any, ...]


def lent_option(name: str, value: Any, link: "Link") -> Any:
    if name == "progress" and value:
        return _Loan(_callback, (link.lend(value),))
    return value if name in OPTIONS else lent(value, link)


def lent(source: Any, link: "Link") -> Any:
    def loan(make: Callable[..., Any], value: Any, *facts: Any) -> _Loan:
        return _Loan(make, (link.lend(value), *facts))

    if isinstance(source, os.PathLike):
        return source if type(source).__module__.startswith("pathlib") else os.fspath(source)
    if isinstance(source, str | bytes | dict | Section | Sources):
        return _each(source, lambda part: lent(part, link))
    if isinstance(source, list | tuple) and source and all(isinstance(item, os.PathLike) for item in source):
        return lent(Sources(source), link)
    if isinstance(source, pl.LazyFrame):
        if "DF [" in source.explain(optimized=False):
            raise OptionError("a forked process cannot run a LazyFrame over data in memory; give the DataFrame itself")
        return source
    if isinstance(source, pl.DataFrame | pl.Series):  # Pickling one is a query, while listing its values is not.
        columns = source.get_columns() if isinstance(source, pl.DataFrame) else [source.alias("loc")]
        return loan(_table, columns, [column.name for column in columns], len(source))
    if hasattr(source, "__arrow_c_stream__") and not hasattr(source, "iloc") and hasattr(source, "schema"):
        batches = require("pyarrow", "spark", "Reading Arrow after a fork").RecordBatchReader.from_stream(source)
        return loan(_arrow, batches, batches.schema)
    if hasattr(source, "iloc") or hasattr(source, "__arrow_c_stream__"):
        return source
    if hasattr(source, "readinto") or (hasattr(source, "read") and hasattr(source, "encoding")):
        kind = "readinto" if hasattr(source, "readinto") else "encoding"
        return loan(_file, source.read, kind, str(getattr(source, "name", None) or ""))
    return loan(_Pages, source) if hasattr(source, "__iter__") else source


def borrowed(value: Any, link: "Link") -> Any:
    if isinstance(value, _Loan):
        return value.make(link, *value.facts)
    return _each(value, lambda part: borrowed(part, link))


def _each(value: Any, change: Callable[[Any], Any]) -> Any:
    """With each of the sources in it changed."""
    if isinstance(value, Sources):
        return Sources(map(change, value))
    if isinstance(value, dict):
        return {name: change(part) for name, part in value.items()}
    if isinstance(value, Section):
        return Section(change(value.source), **value.options)
    return str.__str__(value) if isinstance(value, str) else value


def _call(_: "Link", function: Callable[..., Any], *arguments: Any) -> Any:
    return function(*arguments)


def _notify(_: "Link", function: Callable[..., Any], *arguments: Any) -> None:
    function(*arguments)


def _callback(link: "Link", number: int) -> Callable[..., None]:
    return lambda *arguments: link.ask(number, _notify, *arguments)


def _file(link: "Link", number: int, kind: str, name: str) -> Any:
    """The reader tells bytes from text by the attribute that `kind` names."""
    return SimpleNamespace(read=lambda size=-1: link.ask(number, _call, size), name=name, **{kind: None})


def _next_batch(_: "Link", batches: Iterator[Any]) -> Any:
    return next(batches, None)


def _arrow(link: "Link", number: int, schema: Any) -> Any:
    import pyarrow

    return pyarrow.RecordBatchReader.from_batches(schema, iter(lambda: link.ask(number, _next_batch), None))


def _cells(_: "Link", columns: list[pl.Series], position: int, start: int) -> bytes:
    return _plainly(columns[position].slice(start, BATCH_ROWS).to_list())


def _table(link: "Link", number: int, names: list[str], height: int) -> Tasks:
    def tasks(document: Document, reading: Reading) -> Iterator[Task]:
        layout = Layout(names, reading.options)
        for start in range(0, height, BATCH_ROWS):

            def column(name: str, start: int = start) -> Any:
                return pickle.loads(link.ask(number, _cells, names.index(name), start))

            lines = range(start + 1, min(start + BATCH_ROWS, height) + 1)
            yield ready(layout.batch(Columns(names, column), places(document.source, lines)))

    return Tasks("pages", tasks)


def _begin(link: "Link", pages: Iterable[Any]) -> int:
    return link.lend(snapshots(iter(pages)))


def _next_pages(_: "Link", pages: Iterator[Any]) -> bytes:
    return _plainly(list(itertools.islice(pages, _CHUNK)))


class _Pages:
    def __init__(self, link: "Link", number: int) -> None:
        self._link, self._number = link, number

    def __iter__(self) -> Iterator[Any]:
        number = self._link.ask(self._number, _begin)
        while pages := pickle.loads(self._link.ask(number, _next_pages)):
            yield from pages


def _plainly(values: list[Any]) -> bytes:
    buffer = io.BytesIO()
    _PlainPickler(buffer, pickle.HIGHEST_PROTOCOL).dump(values)
    return buffer.getvalue()


class _PlainPickler(pickle.Pickler):
    """The other process cannot import the caller's classes, so their objects become what the reader would see."""

    def reducer_override(self, value: Any) -> Any:
        kind = type(value)
        if isinstance(value, type | FunctionType | BuiltinFunctionType) or kind.__module__ == Page.__module__:
            return NotImplemented
        if isinstance(value, Mapping) or dataclasses.is_dataclass(value) or hasattr(value, "_asdict"):
            return dict, (), None, None, iter(as_dict(value).items())
        if hasattr(value, "keys"):
            return dict, (dict(value),)
        has_own_text = any("__str__" in vars(base) for base in kind.__mro__[:-1])  # As a lazy translation has.
        if hasattr(value, "__iter__") and (not has_own_text or kind.__name__ == "ndarray"):
            return list, (), None, iter(value)
        return copy.copy, (float(value) if isinstance(value, float) else value_text(value, False),)
