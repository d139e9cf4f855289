"""A set in object storage: S3, Google Cloud Storage or Azure."""

import contextlib
import re
import tempfile
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta
from pathlib import Path
from typing import Any

from .._model.errors import OptionError, PublishError, require
from .._model.text import redact
from .media import CACHE_CONTROL, content_type
from .store import Store

_DIGEST = "sitemillsha256"  # Azure allows no punctuation in the names of metadata.
_UPLOADS_AT_ONCE = 4


class Bucket(Store):
    costly_to_read = True

    def __init__(self, url: str, spill_dir: str | None) -> None:
        if re.match(r"\w+://[^/]*:.*@", url):
            raise OptionError(
                "a bucket's keys go in the environment, such as AWS_SECRET_ACCESS_KEY, not in its address"
            )
        if not re.match(r"\w+://\w", url):
            raise OptionError(f'"{url}" names no bucket')
        self.location = url.rstrip("/")
        self._spill_dir = spill_dir
        self._errors = require("obstore.exceptions", "cloud", "Object storage")
        with self._explained():
            self._store: Any = require("obstore.store", "cloud", "Object storage").from_url(
                self.location, retry_config={"max_retries": 4, "retry_timeout": timedelta(seconds=60)}
            )

    @property
    def has_prefix(self) -> bool:
        return self._store.prefix is not None

    @contextlib.contextmanager
    def _explained(self) -> Iterator[None]:
        try:
            yield
        except self._errors.BaseError as error:
            text = str(error).partition("\n\nDebug source")[0]
            said = re.search(r"<Code>(.*?)</Code>.*?<Message>(.*?)</Message>", text, re.S)  # The rest echoes keys.
            cause = ": ".join(said.groups()) if said else text.splitlines()[0]
            if "builder error" in cause and " http://" in cause:
                cause = "its endpoint is plain HTTP; set AWS_ALLOW_HTTP=true (or AZURE_ALLOW_HTTP) if that is meant"
            raise PublishError(f"{self.location}: {redact(cause)}") from None

    def names(self) -> set[str]:
        with self._explained():
            return {item["path"] for item in self._store.list_with_delimiter()["objects"]}

    def folders(self) -> list[str]:
        with self._explained():
            return sorted(self._store.list_with_delimiter()["common_prefixes"])

    def below(self, folder: str) -> "Bucket":
        return Bucket(f"{self.location}/{folder}", self._spill_dir)

    def open(self, name: str, head_only: bool = False) -> Iterator[bytes]:
        with self._explained():
            if head_only and not self._store.head(name)["size"]:  # A range of an empty object is an error.
                return iter([])
            return iter([bytes(self._store.get(name, options={"range": (0, 4096)} if head_only else {}).bytes())])

    def digest(self, name: str) -> str | None:
        try:
            with self._explained():
                recorded = self._store.get(name, options={"head": True}).attributes.get(_DIGEST)
        except FileNotFoundError:
            return None
        return str(recorded) if recorded else super().digest(name)

    @contextlib.contextmanager
    def writing(self) -> Iterator[Path]:
        with tempfile.TemporaryDirectory(prefix="sitemill-", dir=self._spill_dir) as staging:
            yield Path(staging)

    def put(self, files: dict[str, tuple[Path, str]]) -> None:
        def upload(name: str) -> None:
            staged, digest = files[name]
            labels = {"Content-Type": content_type(name), "Cache-Control": CACHE_CONTROL, _DIGEST: digest}
            # In one request: a killed multipart upload would leave parts that are billed.
            self._store.put(name, staged, attributes=labels, use_multipart=False)

        with self._explained(), ThreadPoolExecutor(_UPLOADS_AT_ONCE) as pool:
            list(pool.map(upload, files))

    def copy(self, name: str, to: str) -> None:
        with self._explained():
            self._store.copy(name, to)

    def delete(self, name: str) -> None:
        with self._explained(), contextlib.suppress(FileNotFoundError):
            self._store.delete(name)
