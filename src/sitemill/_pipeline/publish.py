"""One set's way from staged files to published ones. Whenever it stops, the index lists only whole files."""

import html
import json
import re
from dataclasses import replace
from datetime import timedelta
from pathlib import Path
from urllib.parse import urljoin

from .._clean.dates import instant
from .._formats.index import Child, render_indexes
from .._formats.urlset import retired_stub
from .._io.recognise import kind_of, loose_address
from .._io.store import HTTP_URL, Store
from .._model import limits
from .._model.errors import OptionError, RefusedError
from .._model.report import Report, SitemapFile
from .._rows.run import Run
from .naming import Naming, is_plain_name, is_text_name
from .published import Published
from .staging import Stage, Staged, digest_of

BACKUP_FOLDER = ".sitemill-backup"
Ready = dict[str, tuple[Path | None, str]]  # By name: the staged file and its digest.


class Publication:
    """`plan` stages all that is still needed and changes nothing. `commit` then only moves and removes files."""

    def __init__(self, run: Run, store: Store, present: Published, previous: Published | None, naming: Naming) -> None:
        self.store, self.present, self.previous = store, present, previous
        self.files: list[Staged] = []
        self.report = Report()
        self._run, self._naming = run, naming
        self._new: Ready = {}
        self._changed: Ready = {}
        self._indexes: Ready = {}
        self._stubs: Ready = {}
        self._journal: Ready = {}
        self._last_journal: Ready = {}
        self._adopted: list[str] = []
        self._expired: list[str] = []
        self._folder_url = ""
        self._outside: set[str] = set()

    def plan(self, stage: Stage, first_loc: str | None, outside: list[Child], overwrite: bool) -> None:
        """`overwrite` gives up the file under the index's name, whoever wrote it."""
        options, naming = self._run.options, self._naming
        lone = options.no_index and len(self.files) == 1 and not outside
        if lone:
            child = self.files[0].child
            child.name = options.index_name if overwrite else naming.lone_name
            child.url = naming.url(child.name, first_loc)
        names = [file.child.name for file in self.files]
        if len({name.lower() for name in [*names, naming.index_name()]}) < len(names) + (not lone):
            raise OptionError("two files of the set would have one name; give each section its own pattern")
        children = [self._entry(file) for file in self.files]
        index_count = 0 if lone or not children else len(render_indexes(children + outside, options, "", {}))
        index_names = [naming.index_name(number + 1) for number in range(index_count)]
        self._folder_url, self._outside = naming.url("", first_loc), {loose_address(child.url) for child in outside}
        own = (name for name in (*names, *index_names) if loose_address(naming.url(name, first_loc)) in self._outside)
        if outside and (name := next(own, None)):
            raise OptionError(f"--also-index is for other sitemaps, and {name} is one of this set's own files")
        self._clear_the_way([*names, *index_names], {options.index_name} if overwrite else set())
        retired = self._retire(stage, {*names, *index_names})
        if index_names:
            indexes = render_indexes(children + outside, options, options.index_name, retired)
            for number, (content, count) in enumerate(indexes, 1):
                name = naming.index_name(number)
                status = self._add(stage, self._indexes, name, content)
                url = naming.url(name, first_loc)
                self.report.indexes.append(SitemapFile(name, url, count, len(content), None, status))  # type: ignore[arg-type]
        if relative := next((child.url for child in children if not HTTP_URL.match(child.url)), None):
            self._run.findings.add("index-url-relative", None, None, relative)
        unrecorded = {} if index_names else retired
        if lone and ".txt" in names[0] and not overwrite:
            unrecorded = unrecorded | {names[0]: ""}
        self._stage_journals(stage, unrecorded)

    def _add(self, stage: Stage, ready: Ready, name: str, content: bytes) -> str:
        digest = digest_of([content])
        if self.present.digest(name) == digest:
            return "unchanged"
        ready[name] = stage.write(name, [content]), digest
        return "changed" if self.present.has(name) else "new"

    def _entry(self, file: Staged) -> Child:
        """The file as the index lists it."""
        child = file.child if self.store.costly_to_read else replace(file.child, first="")
        before = self.previous or self.present
        old = before.child(child.name) if self.previous else None
        same = before.digest(child.name) == child.sha256 and (not old or old.sha256 in ("", child.sha256))
        if old and same and old.sha256:
            child.lastmod = old.lastmod
        elif old and not same:
            child.lastmod = self._later(child.lastmod, old.lastmod) if old.sha256 else self._later(None, None)
        if self.present.digest(child.name) != child.sha256:
            (self._changed if self.present.has(child.name) else self._new)[child.name] = file.path, child.sha256
        status = "unchanged" if same else "changed" if old or self.present.has(child.name) else "new"
        self.report.files.append(SitemapFile(child.name, child.url, child.urls, file.bytes, child.lastmod, status))  # type: ignore[arg-type]
        return child

    def _later(self, newest: str | None, before: str | None) -> str:
        try:
            earlier = instant(before) if before else None
        except ValueError:
            earlier = None
        if newest and (earlier is None or instant(newest) > earlier):
            return newest
        moment = max(self._run.now, earlier + timedelta(seconds=1)) if earlier else self._run.now
        return moment.replace(microsecond=0).isoformat()

    def _clear_the_way(self, wanted: list[str], given_up: set[str]) -> None:
        present, location = self.present, self.store.location
        if folders := sorted(set(wanted) & set(self.store.folders())):
            raise RefusedError(f"{location}/{folders[0]} is a folder, and a file must go there")
        to_write = {*self._new, *self._changed, *wanted[len(self.files) :]} - present.recorded() - given_up
        foreign = [
            name for name in wanted[::-1] if name in to_write and present.head(name) and not present.is_marked(name)
        ]
        if foreign and not self._run.options.adopt:
            advice = "move it" if given_up else "give --adopt to take it over, keeping a backup"
            raise RefusedError(f"{location}/{foreign[0]} is in the way and is not this set's; {advice}")
        self._adopted = list(dict.fromkeys(foreign + [child for name in foreign for child in self._listed_by(name)]))
        if self._adopted:
            self._run.notes.append(f"The files that were taken over are kept in {location}/{BACKUP_FOLDER}.")

    def _listed_by(self, name: str) -> list[str]:
        """The files here that another generator's index lists."""
        if kind_of(self.present.head(name)) != "index":
            return []
        text = (self.store.read(name) or b"").decode(errors="replace")
        locs = re.findall(r"loc>\s*(?:<!\[CDATA\[)?\s*([^<>\s\]]+)", text)
        places = [loose_address(urljoin(self._folder_url, html.unescape(loc))) for loc in locs if "[" not in loc]
        names = [each.removeprefix(loose_address(self._folder_url)) for each in places if each not in self._outside]
        return [each for each in names if is_plain_name(each) and self.present.is_foreign_sitemap(each)]

    def _retire(self, stage: Stage, wanted: set[str]) -> dict[str, str]:
        """Stage an empty file for each name that is no longer needed. Returns all retired names, with their days."""
        present, previous, today = self.present, self.previous or self.present, self._run.now.date()
        ours = {name for name in present.recorded() if present.has(name)} | set(self._adopted)
        leaving = (ours | previous.recorded() - previous.journal.keys()) - wanted
        days = dict.fromkeys(leaving, str(today)) | previous.retired | present.retired
        days |= dict.fromkeys(leaving & {child.name for child in previous.children}, str(today))
        retired = {}
        for name, day in sorted(days.items()):
            is_stub = present.is_stub(name)
            if name in wanted or (present.has(name) and not (is_stub or name in ours or present.is_marked(name))):
                continue
            if day <= str(today - timedelta(days=limits.RETIRED_DAYS)):
                self._expired += [name] * present.has(name)
                continue
            retired[name] = day
            if not is_stub:
                empty = b"" if is_text_name(name) else retired_stub(self._run.options.index_name, day)
                self._stubs[name] = stage.write(name, [empty]), digest_of([empty])
        self.report.retired = sorted(leaving & self._stubs.keys())
        return retired

    def _stage_journals(self, stage: Stage, lasting: dict[str, str]) -> None:
        def staged(entries: dict[str, str]) -> Ready:
            content = json.dumps(entries, sort_keys=True).encode()
            return {self.present.journal_name: (stage.write("the journal", [content]), digest_of([content]))}

        unfinished = dict.fromkeys([*self._new, *self._stubs, *self._adopted], "")
        unfinished |= {name: self.present.retired.get(name, "") for name in self._expired}
        if unfinished:
            self._journal = staged(self.present.journal | unfinished)
        if lasting and (unfinished or lasting != self.present.journal):
            self._last_journal = staged(lasting)
        elif not lasting and (unfinished or self.present.has(self.present.journal_name)):
            self._expired.append(self.present.journal_name)

    def commit(self) -> None:
        for name in self._adopted:
            self.store.copy(name, f"{BACKUP_FOLDER}/{self._run.now:%Y%m%dT%H%M%SZ}/{name}")
        indexes = [{name: staged} for name, staged in reversed(self._indexes.items())]  # The main one last.
        for ready in (self._journal, self._new, self._changed, *indexes, self._stubs, self._last_journal):
            if ready:
                self.store.put({name: (path, digest) for name, (path, digest) in ready.items() if path})
        for name in self._expired:
            self.store.delete(name)
