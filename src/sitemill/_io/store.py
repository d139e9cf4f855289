"""Where a published set lives."""

import hashlib
import re
from abc import ABC, abstractmethod
from collections.abc import Iterator
from contextlib import AbstractContextManager
from pathlib import Path
from typing import TYPE_CHECKING

from .._model.errors import SourceError
from .._model.text import redact
from .streams import Unpacked

if TYPE_CHECKING:
    from .http import Client

BUCKET_URL = re.compile(r"(?i)(s3a?|gs|az|azure|abfss?|adl)://")
HTTP_URL = re.compile(r"(?i)https?://")


class ReadableStore(ABC):
    location: str
    costly_to_read = False

    @abstractmethod
    def names(self) -> set[str] | None:
        """The files present, or None where that cannot be asked."""

    @abstractmethod
    def open(self, name: str, head_only: bool = False) -> Iterator[bytes]:
        """A file's stored bytes. Raises FileNotFoundError."""

    def read(self, name: str) -> bytes | None:
        """A file's unpacked bytes, or None if it is missing or cannot be unpacked."""
        try:
            return b"".join(Unpacked(self.open(name)))
        except (FileNotFoundError, SourceError):
            return None

    def head(self, name: str) -> bytes:
        try:
            return Unpacked(self.open(name, head_only=True)).head
        except (FileNotFoundError, SourceError):
            return b""

    def digest(self, name: str) -> str | None:
        content = self.read(name)
        return None if content is None else hashlib.sha256(content).hexdigest()


class Store(ReadableStore):
    @abstractmethod
    def writing(self) -> AbstractContextManager[Path]:
        """Become the one writer, and get an empty folder to stage files in."""

    @abstractmethod
    def put(self, files: dict[str, tuple[Path, str]]) -> None:
        """Move staged files, given with their digests, into place. Each appears whole or not at all."""

    @abstractmethod
    def copy(self, name: str, to: str) -> None: ...

    @abstractmethod
    def delete(self, name: str) -> None: ...

    @abstractmethod
    def below(self, folder: str) -> "Store": ...

    @abstractmethod
    def folders(self) -> list[str]: ...


class Site(ReadableStore):
    """A set at its public address. Only a 404 means that a file is absent; any other failure stops the job."""

    def __init__(self, url: str, client: "Client") -> None:
        self._url = re.sub(r"/[^/]*\.(xml|gz)$", "", client.trust(url)).rstrip("/")
        self.location = redact(self._url)
        self._client = client

    def names(self) -> None:
        return None

    def open(self, name: str, head_only: bool = False) -> Iterator[bytes]:
        try:
            response = self._client.get(f"{self._url}/{name}", headers={"Cache-Control": "no-cache"})
        except SourceError as error:
            raise OSError(f"cannot read the previous set at {self.location}/{name}: {error}") from None
        if response.status == 404:
            raise FileNotFoundError(name)
        if not response.ok:
            raise OSError(f"cannot read the previous set at {self.location}/{name}: HTTP {response.status}")
        return iter([response.body.read()])
