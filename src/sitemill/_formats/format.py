"""What every output format offers."""

from abc import ABC, abstractmethod
from collections.abc import Collection
from typing import NamedTuple

import polars as pl

from .._model.options import Options


class FileFacts(NamedTuple):
    """What the start of a file may depend on."""

    set_name: str
    url: str
    extensions: Collection[str] = ()
    newest: str | None = None


class Format(ABC):
    suffix = ".xml"
    tail = ""
    carries: frozenset[str]  # The columns that it has a place for.
    is_feed = False

    def __init__(self, options: Options) -> None:
        self.options = options

    @abstractmethod
    def entries(self, rows: pl.DataFrame) -> pl.Series:
        """Each cleaned row as text, without its final line feed. Null where the format cannot hold the row."""

    @abstractmethod
    def head(self, facts: FileFacts) -> str: ...
