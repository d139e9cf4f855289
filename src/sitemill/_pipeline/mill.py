"""The one pipeline behind build, split and merge."""

import contextlib
from collections import Counter
from pathlib import Path
from typing import TYPE_CHECKING

from .._clean.urls import origins_of
from .._formats.choice import format_for
from .._formats.index import Child
from .._io.store import Store
from .._model.errors import OptionError, RefusedError
from .._model.report import Report
from .._rows.run import Run
from . import verdicts
from .changes import Changes, excessive_losses
from .intake import Intake, Supply
from .pack import Room, clamped_bytes
from .parts import Parts, host_folder
from .place import Load, Placer
from .previous import Previous
from .publish import Publication
from .recall import recall
from .render import Renderer
from .sets import open_sets
from .staging import Stage, Staged, contents

if TYPE_CHECKING:
    from .._io.robots import Robots


class Mill:
    def __init__(
        self, run: Run, job: str, supplies: list[Supply], store: Store, robots: "Robots | None" = None
    ) -> None:
        self.intake = Intake(run, job, robots)
        self._run, self._options, self._job, self._supplies, self._store = run, run.options, job, supplies, store
        self._format = format_for(run.options)
        self._parts = Parts(run.options, self._format, supplies)
        self._sets: dict[str, Publication] = {}
        self._changes: Changes | None = None
        self._one_feed = self._format.is_feed and (job != "split" or run.options.no_index)
        clamped_bytes(run.options)
        run.notes += verdicts.clamp_notes(supplies)
        addressed = run.options.public_url or all("/" in (supply.options.pattern or "") for supply in supplies)
        if getattr(store, "has_prefix", False) and not addressed:
            raise OptionError(f"give --public-url, the address at which {store.location} answers")

    def produce(self, outside: list[Child]) -> Report:
        """`outside` holds other people's sitemaps for the index to list."""
        self.intake.take(self._supplies)
        try:
            with contextlib.nullcontext(None) if self._options.dry_run else self._store.writing() as folder:
                self._stage(Stage(folder), outside)
                self.intake.tally.write_rejects()
                if folder:
                    if self._changes and self._options.changes:
                        self._changes.append_to(Path(self._options.changes))
                    for each in self._sets.values():
                        each.commit()
        except RefusedError as error:
            self.intake.tally.write_rejects()
            error.report = self._report(published=False, refused=True)
            raise
        return self._report(published=not self._options.dry_run)

    def _stage(self, stage: Stage, outside: list[Child]) -> None:
        run, options, spool = self._run, self._options, self.intake.spool
        self._open_sets()
        previous = self._previous()
        if self._job == "build" and (previous.files or not self._format.is_feed):
            self._changes = Changes(run)
        spool.defer(Renderer(self.intake, self._format, self._parts))
        recall(spool, self._format, self._parts, previous)
        for supply in (supply for supply in self._supplies if supply.options.news):  # It has a file on a quiet day too.
            for host in self._sets:
                if not options.section_by or supply not in self.intake.supply_of_batch:
                    self._parts.get_or_add(supply, host)
        afresh = options.repack or self._format.is_feed or (len(previous.files) > 1 and self._fits_one_file())
        placer = Placer(self.intake, self._format, self._parts, previous, self._changes)
        loads = placer.loads(afresh, one_feed=self._one_feed)
        staged: dict[str, list[Staged]] = {}
        for key, files in run.map(lambda load: (load.part.key, self._files(stage, load)), loads, Load.size):
            staged.setdefault(key, []).extend(files)
        self._judge_and_plan(stage, staged, previous, self._changes, outside)

    def _previous(self) -> Previous:
        return Previous(self._run, {host: each.previous for host, each in self._sets.items() if each.previous})

    def _judge_and_plan(
        self,
        stage: Stage,
        staged: dict[str, list[Staged]],
        previous: Previous,
        changes: Changes | None,
        outside: list[Child],
    ) -> None:
        """`staged` holds the files by part."""
        for part in self._parts.in_order():
            self._sets[part.host].files += sorted(staged.get(part.key, []), key=lambda file: file.child.number)
        written = Counter({key: sum(file.child.urls for file in files) for key, files in staged.items()})
        verdicts.refuse_bad_input(self.intake, self._job, written.total(), bool(staged))
        if changes:
            changes.net()
            losses = excessive_losses(previous, changes, written, self._options.allow_shrink)
            verdicts.refuse_losses(list(losses), self._options)
        for host, each in self._sets.items():
            each.plan(stage, self._parts.first_locs.get(host), outside, overwrite=self._job == "merge")

    def _fits_one_file(self) -> bool:
        """With --no-index, that counts for more than keeping URLs in their files."""
        options, spool = self._options, self.intake.spool
        if not options.no_index or options.section_by or options.by_host or self._supplies[1:]:
            return False
        spool.settle("Placing")
        size = sum(spool.map(lambda _, rows: int(rows["size"].sum()), "Placing", keep=True))
        room = Room(self._format, self._parts.get_or_add(self._supplies[0]))
        return sum(batch.rows for batch in spool.batches) <= room.max_urls and size <= room.bytes(())

    def _open_sets(self) -> None:
        options, first_locs = self._options, self._parts.first_locs
        if options.by_host:
            spool = self.intake.spool
            for origins in self._run.map(lambda n: origins_of(spool.stored(n)["loc"]), range(len(spool.batches))):
                for origin in origins.unique(maintain_order=True):
                    first_locs.setdefault(host_folder(origin), origin + "/")
            verdicts.refuse_many_hosts(len(first_locs))
        elif self.intake.first_loc:
            first_locs[""] = self.intake.first_loc
        self._sets = open_sets(self._run, self._store, self._parts, continuing=self._job == "build")

    def _files(self, stage: Stage, load: Load) -> list[Staged]:
        part, present = load.part, self._sets[load.part.host].present
        # A feed names its own address, so whether it stands alone must be known now.
        lone = self._one_feed and self._options.no_index and len(self._parts) == 1 and not self._options.also_index
        named = [(span, n, part.naming.lone_name if lone else part.naming.file_name(n)) for span, n in load.files]
        files = []
        for child, pieces in contents(self._format, part, load.rows, named):
            needed = self._options.no_index or present.digest(child.name) != child.sha256
            files.append(Staged(child, sum(map(len, pieces)), stage.write(child.name, pieces) if needed else None))
        return files

    def _report(self, published: bool, refused: bool = False) -> Report:
        run, report = self._run, self.intake.tally.report()
        report.published, report.complete = published, not run.gaps
        for host, each in () if refused else self._sets.items():
            for file in (*each.report.files, *each.report.indexes):
                file.name = f"{host}/{file.name}" if host else file.name
            report.files += each.report.files
            report.indexes += each.report.indexes
            report.retired += [f"{host}/{name}" if host else name for name in each.report.retired]
            run.notes += verdicts.layout_notes(each, self._options, self._job)
        if self._changes and not self._format.is_feed:
            report.changes = self._changes.counts
        report.findings, report.notes = run.findings.listed(), list(dict.fromkeys(run.notes))
        return report
