"""Read-only sessions on SQLite, PostgreSQL and MySQL or MariaDB, behind one interface.

Dates arrive as the server's text. That is faster than objects, and "infinity" or "0000-00-00" costs one date only.
"""

import math
import os
import re
import sqlite3
from abc import ABC, abstractmethod
from collections.abc import Sequence
from itertools import islice
from pathlib import Path
from typing import Any
from urllib.parse import unquote

import orjson

from .._model.errors import SourceError, require, suggestion

Rows = Sequence[Sequence[Any]]

_URL = re.compile(r"[^/]*//(?:(?P<login>[^/?#]*)@)?(?P<host>[^/?#@]*)(?P<path>/[^?@]*)?(?:\?(?P<settings>[^@]*))?")


class Database(ABC):
    """Connects on entering. One statement runs at a time."""

    errors: type[Exception] | tuple[type[Exception], ...]
    placeholder = "%s"
    quote = '"'
    _connection: Any
    _cursor: Any

    @abstractmethod
    def __enter__(self) -> None: ...

    def __exit__(self, *_: object) -> None:
        self._connection.close()

    def default_query(self) -> str:
        raise SourceError('say which rows are pages, as in --query "select slug, updated_at from products"')

    def execute(self, query: str, *values: Any) -> list[str]:
        """The names of the columns."""
        self._cursor.execute(query, *([values] if values else []))
        return [column[0] for column in self._cursor.description or ()]

    def fetch(self, count: int) -> Rows:
        rows: Rows = self._cursor.fetchmany(count)
        return rows

    def end(self) -> None:
        """Let go of the snapshot and the locks of a statement that has been read to its end."""
        self._connection.rollback()

    def quoted(self, name: str) -> str:
        return self.quote + name.replace(self.quote, self.quote * 2) + self.quote

    def literally(self, sql: str) -> str:
        """Text in which the driver finds no placeholder."""
        return sql.replace("%", "%%")

    def explain(self, error: Exception) -> str:
        return " ".join(str(error).split())


def database_at(target: str | Path, timeout: float) -> Database:
    if isinstance(target, Path):
        return _SQLite(target, timeout)
    scheme, _, rest = target.partition("://")
    if scheme.lower().startswith("sqlite"):  # Three slashes start a relative path, and four an absolute one.
        return _SQLite(Path(unquote(rest.partition("?")[0].removeprefix("/"))), timeout)
    # The password is taken out here, as drivers quote an address that they cannot parse.
    if not (url := _URL.fullmatch(target)):
        raise SourceError("its address is ambiguous; in a name or password, write @ / ? # as %40 %2F %3F %23")
    pairs = [setting.partition("=")[::2] for setting in (url["settings"] or "").split("&")]
    pairs += zip(("user", "password"), (url["login"] or "").split(":", 1), strict=False)
    settings = {name: unquote(value) for name, value in pairs if value}
    driver = _PostgreSQL if scheme.lower().startswith("postgres") else _MySQL
    return driver(url["host"], url["path"] or "", settings, timeout)


class _SQLite(Database):
    errors = (sqlite3.Error, sqlite3.Warning)
    placeholder = "?"
    quote = "`"  # In double quotes, an unknown name would be taken for text.

    def __init__(self, path: Path, timeout: float) -> None:
        if not path.is_file():
            raise SourceError("there is no such file")
        self._uri, self._timeout = path.resolve().as_uri() + "?mode=ro", timeout

    def __enter__(self) -> None:
        # A reader may be resumed or closed on another thread, though never on two at once.
        self._connection = sqlite3.connect(self._uri, timeout=self._timeout, uri=True, check_same_thread=False)
        self._connection.setlimit(sqlite3.SQLITE_LIMIT_ATTACHED, 0)  # ATTACH and VACUUM INTO would create files.
        self._connection.set_progress_handler(lambda: None, 1_000_000)  # Lets Python notice Ctrl-C in a long sort.
        self._cursor = self._connection.cursor()

    def __exit__(self, *failure: object) -> None:
        super().__exit__()
        if getattr(failure[1], "sqlite_errorcode", None) == sqlite3.SQLITE_INTERRUPT:
            raise KeyboardInterrupt

    def default_query(self) -> str:
        self.execute("SELECT name FROM sqlite_master WHERE type = 'table' AND name NOT GLOB 'sqlite_*' ORDER BY name")
        tables = [name for (name,) in self.fetch(30)]
        if len(tables) != 1:
            raise SourceError(f"say which rows are pages with --query (its tables: {', '.join(tables) or 'none'})")
        return f"SELECT * FROM {self.quoted(tables[0])}"

    def fetch(self, count: int) -> Rows:
        rows: list[Any] = []
        try:
            rows.extend(islice(self._cursor, count))
        except sqlite3.OperationalError as error:
            if not str(error).startswith("Could not decode"):
                raise
            # SQLite stores any bytes as text. The cursor is still on that row, which cleaning will report.
            self._connection.text_factory = lambda data: data.decode(errors="replace")
            rows.extend(islice(self._cursor, count - len(rows)))
        return rows

    def literally(self, sql: str) -> str:
        return sql


class _PostgreSQL(Database):
    def __init__(self, host: str, path: str, settings: dict[str, str], timeout: float) -> None:
        self._psycopg = require("psycopg", "postgres", "Reading PostgreSQL")
        self.errors = self._psycopg.Error
        self._url = f"postgresql://{host}{path}"
        seconds = math.ceil(timeout)
        usual = {"connect_timeout": seconds, "keepalives_idle": seconds, "fallback_application_name": "sitemill"}
        self._settings = usual | settings | {"client_encoding": "utf8"}

    def __enter__(self) -> None:
        self._connection = self._psycopg.connect(self._psycopg.conninfo.make_conninfo(self._url, **self._settings))
        self._connection.read_only = True
        adapters = self._connection.adapters
        text = adapters.get_loader(adapters.types["text"].oid, self._psycopg.pq.Format.TEXT)
        for name in ("date", "timestamp", "timestamptz", "time", "timetz", "interval", "uuid", "numeric"):
            adapters.register_loader(name, text)
        self._psycopg.types.json.set_json_loads(orjson.loads, self._connection)
        self._cursor = self._connection.cursor("sitemill")

    def __exit__(self, *_: object) -> None:
        super().__exit__()
        self._cursor.close()

    def execute(self, query: str, *values: Any) -> list[str]:
        # LOCAL, as a pooler may pass the session on. Unless told, the planner expects a cursor to be left early.
        self._connection.execute("SET LOCAL DateStyle = ISO; SET LOCAL cursor_tuple_fraction = 1")
        return super().execute(query, *values)

    def end(self) -> None:
        self._cursor.close()
        super().end()
        self._cursor = self._connection.cursor("sitemill")

    def explain(self, error: Any) -> str:
        """Without the lines that quote the statement, which has more in it than the user wrote."""
        told = "; ".join(filter(None, (error.diag.message_primary, error.diag.message_hint)))
        return told or super().explain(error)


class _MySQL(Database):
    quote = "`"
    _TEXTS = ("user", "password", "unix_socket", "charset", "read_default_file", "ssl_ca", "ssl_cert", "ssl_key")
    _FLAGS = ("ssl_verify_cert", "ssl_verify_identity", "ssl_disabled")

    def __init__(self, host: str, path: str, settings: dict[str, str], timeout: float) -> None:
        self._pymysql = require("pymysql", "mysql", "Reading MySQL or MariaDB")
        self.errors = (self._pymysql.MySQLError, OSError)
        known = [*self._TEXTS, *self._FLAGS]
        for name in settings.keys() - known:
            raise SourceError(f'its address has the unknown setting "{name}"{suggestion(name, known)}')
        if not (place := re.fullmatch(r"(?:\[(.+)\]|([^:]*))(?::([0-9]{1,5}))?", host)):
            raise SourceError("its port is not a number")
        self._settings: dict[str, Any] = {
            "host": place[1] or place[2] or None,
            "port": int(place[3] or 0),
            "database": unquote(path[1:]) or None,
            "connect_timeout": timeout,
            "read_timeout": timeout,
            **settings,
            # As bytes, since the driver would encode text as Latin-1.
            "password": settings.get("password", os.environ.get("MYSQL_PWD", "")).encode(),
            **({"ssl_verify_cert": True, "ssl_verify_identity": True} if "ssl_ca" in settings else {}),
            **{name: settings[name].lower() not in ("0", "false", "no") for name in self._FLAGS if name in settings},
        }

    def __enter__(self) -> None:
        kinds = self._pymysql.FIELD_TYPE
        as_text = (kinds.DATE, kinds.DATETIME, kinds.TIMESTAMP, kinds.TIME)
        converters = {kind: each for kind, each in self._pymysql.converters.conversions.items() if kind not in as_text}
        self._connection = self._pymysql.connect(
            **self._settings,
            conv=converters,
            cursorclass=self._pymysql.cursors.SSCursor,
            # A server drops a client that pauses for a minute, as one may while a slow pipe is full.
            init_command="SET SESSION net_write_timeout = 3600",
        )
        self._cursor = self._connection.cursor()
        self._cursor.execute("SET SESSION TRANSACTION READ ONLY")
        self._connection._read_timeout = None  # It was for the greeting; a query may take long to start.

    def __exit__(self, *_: object) -> None:
        if self._cursor._result:  # Otherwise the driver reads all the remaining rows before it lets go.
            self._cursor._result.unbuffered_active = False
        self._cursor.connection = None
        super().__exit__()

    def explain(self, error: Exception) -> str:
        return " ".join(str(error.args[-1]).split()) or "the connection is closed"
