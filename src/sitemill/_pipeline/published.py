"""What is already in a place: which files are this set's own, and what its index records."""

import json
import re
from functools import cache

from .._formats.index import TAIL, Child, read_index
from .._formats.markup import FORMAT_VERSION, read_comment
from .._io.recognise import kind_of
from .._io.store import ReadableStore
from .._model.errors import PublishError
from .._rows.findings import Findings
from .naming import is_plain_name, is_text_name
from .parts import Parts


class Published:
    """The journal names files that are ours though no index says so. It outlives a run only if that was cut short,
    or if the set has no index to keep the names in.
    """

    def __init__(self, store: ReadableStore, parts: Parts, set_name: str) -> None:
        self.store = store
        self.names = store.names()
        self.children: list[Child] = []
        self.indexes: list[str] = []
        self.retired: dict[str, str] = {}
        self.journal_name = f".sitemill-{set_name}.json"
        self.journal: dict[str, str] = {}  # Each name with the day it was retired, if it was.
        self.digests: dict[str, str | None] = {}
        self.damage: str | None = None
        self.head = cache(lambda name: store.head(name) if self.has(name) else b"")
        self._parts, self._naming, self._set_name = parts, parts.naming(), set_name
        if self.names and self.journal_name in self.names:
            self._read_journal()
        if not self._read_indexes():
            self._recover()
        self.child = {child.name: child for child in self.children}.get

    @property
    def address(self) -> str | None:
        """The first that the set names, which shows its origin."""
        first = re.search(rb"<loc>(https?://[^<]*)<", self.head(self._naming.index_name()))
        return first[1].decode(errors="replace") if first and self.children else None

    def has(self, name: str) -> bool:
        return self.names is None or name in self.names

    def digest(self, name: str) -> str | None:
        if name not in self.digests:
            self.digests[name] = self.store.digest(name) if self.has(name) else None
        return self.digests[name]

    def _marker(self, name: str) -> dict[str, str]:
        facts = read_comment(self.head(name)[:1000].decode(errors="replace"))
        if facts.get("set") != self._set_name:
            return {}
        if facts.get("version", "").isdecimal() and int(facts["version"]) > FORMAT_VERSION:
            raise PublishError(f"{self.store.location}/{name} was written by a newer sitemill; upgrade this one")
        return facts

    def is_stub(self, name: str) -> bool:
        return "retired" in self._marker(name) or (name in self.retired and self.has(name) and not self.head(name))

    def is_marked(self, name: str) -> bool:
        return bool(self._marker(name))

    def recorded(self) -> set[str]:
        unretired = (name for name, day in self.journal.items() if not day)
        return {*(child.name for child in self.children), *self.indexes, *unretired}

    def is_foreign_sitemap(self, name: str) -> bool:
        return not self.is_marked(name) and bool(kind_of(self.head(name)))

    def _read_journal(self) -> None:
        try:
            entries = dict(json.loads(self.store.read(self.journal_name) or b""))
        except (ValueError, TypeError):
            return
        self.journal = {name: str(day) for name, day in entries.items() if is_plain_name(name)}
        self.retired = {name: day for name, day in self.journal.items() if day}

    def _read_indexes(self) -> bool:
        """Returns whether they were there and whole."""
        main = self._naming.index_name()
        facts = self._marker(main)
        if not facts or kind_of(self.head(main)) in ("urlset", "feed"):
            return False
        count = int(facts["indexes"]) if facts.get("indexes", "").isdecimal() else 1
        for name in map(self._naming.index_name, range(1, count + 1)):
            self.indexes.append(name)
            text = (self.store.read(name) or b"").decode(errors="replace")
            try:
                children, retired = read_index(text)
            except ValueError:
                children, retired, text = [], {}, ""
            self.children += [child for child in children if is_plain_name(child.name)]
            self.retired |= {name: day for name, day in retired.items() if is_plain_name(name)}
            if not text.rstrip().endswith(TAIL.rstrip()):
                self.damage = name
        return not self.damage

    def _recover(self) -> None:
        """With no whole index, the files speak for themselves."""
        known, main = {child.name for child in self.children}, self._naming.index_name()

        def is_live(name: str) -> bool:
            # Text has no marker. A site is only read, so there nothing depends on whose file it is.
            vouched = self.journal.get(name) == "" if self.names is not None else name == self._naming.lone_name
            is_text = is_text_name(name)
            ours = self.is_marked(name) or (is_text and vouched and (self.names is not None or bool(self.head(name))))
            return ours and name not in known and name not in self.indexes and not self.is_stub(name)

        lone = next(filter(is_live, dict.fromkeys([self._naming.lone_name, *self._naming.lone_names])), None)
        if lone:
            self.children.append(Child("", name=lone, number=1))
            return
        for name in sorted(self.names or ()):
            if (place := self._parts.parse(name)) and is_live(name):
                self.children.append(Child("", name=name, section=place[0], number=place[1]))
        self.children.sort(key=lambda child: (child.section, child.number))
        if self.children and not self.damage and not self.is_foreign_sitemap(main):
            self.indexes = [main] if self.has(main) else []
            self.damage = main

    def report_damage(self, findings: Findings, name: str, what: str) -> None:
        findings.add("previous-set-damaged", None, None, f"{self.store.location}/{name} {what}")
