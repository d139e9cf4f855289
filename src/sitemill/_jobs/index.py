"""An index over sitemaps that already exist."""

import os
from dataclasses import replace
from pathlib import Path
from typing import IO, Any

from .._clean.rows import Cleaner
from .._formats.index import Child, render_indexes
from .._io.folder import replace_file
from .._model import limits
from .._model.errors import OptionError, RefusedError
from .._model.options import JOB_GROUPS, Options
from .._model.report import Report, SitemapFile
from .._pipeline.naming import Naming
from .._pipeline.staging import packed_for
from .._pipeline.tally import DUPLICATE, Tally
from .._pipeline.verdicts import refuse_if_strict
from .._rows.batch import optional, stacked
from .._rows.run import Run
from .._sources.document import Reading
from .._sources.reader import Reader
from .read import save_report
from .writing import writing_run


def index(sitemaps: Any, out: str | os.PathLike[str] | IO[bytes], **options: Any) -> Report:
    """Write an index that lists `sitemaps`: their URLs, dicts or `Page`s with dates, or a file of those."""
    settings = Options(options, JOB_GROUPS["index"])
    with writing_run(settings, sitemaps, Path(out) if isinstance(out, str) else out) as run:
        tally = Tally(run)
        children = _children(run, sitemaps, tally)
        report = replace(tally.report(), findings=run.findings.listed())
        try:
            if run.gaps:
                raise RefusedError(f"the input is incomplete: {run.gaps[0]}")
            refuse_if_strict(run.findings, settings)
            if not children:
                raise RefusedError("there is no sitemap to list; give their full URLs, or paths and --base-url")
        except RefusedError as error:
            error.report = report
            raise
        _write(render_indexes(children, settings, "", {}), out, children[0].url, settings, report)
    save_report(report, settings)
    return report


def _children(run: Run, sitemaps: Any, tally: Tally) -> list[Child]:
    reader = Reader(Reading(run, run.options), follow=False)
    cleaner = Cleaner(run, run.options.but(by_host=True))  # An index may list files on other hosts.
    batches = []
    for task in reader.tasks(sitemaps):
        batches.append(task())
        if pages := next((each for each in reader.documents if each.kind in ("urlset", "feed")), None):
            raise OptionError(f"{pages.name} is itself a sitemap; give the URL at which it answers")
        tally.read += batches[-1].rows.height
        if tally.read > limits.MAX_CHILDREN:
            raise OptionError(f"there are over {limits.MAX_CHILDREN:,} sitemaps to list")
    for document in (each for each in reader.documents if each.children):
        batches.append(document.children_as_rows())
        tally.read += len(document.children)
    cleaned = [cleaner.clean(batch) for batch in batches if batch.rows.height]
    if not cleaned:
        return []
    for batch in cleaned:
        tally.leave_out(batch.skipped)
    cleaner.finish()
    rows = stacked([batch.rows for batch in cleaned]).sort("source", "line", maintain_order=True)
    rows = cleaner.settle_dates(rows) if "unsettled" in rows.columns else rows
    rows = rows.with_columns(optional(rows, "lastmod"))
    if not (firsts := rows["loc"].is_first_distinct()).all():
        rows = rows.with_columns(optional(rows, "lastmod").first(ignore_nulls=True).over("loc"))
        rows = tally.without(rows, ~firsts, DUPLICATE)
    return list(map(Child, rows["loc"].to_list(), rows["lastmod"].to_list()))


def _write(indexes: list[tuple[bytes, int]], out: Any, first_loc: str, options: Options, report: Report) -> None:
    named = isinstance(out, str | os.PathLike)
    if not named and indexes[1:]:
        raise RefusedError(f"one index holds {limits.MAX_URLS:,} sitemaps; give --out FILE to get several")
    naming = Naming(options.but(index_name=Path(out).name) if named else options, ".xml")
    for number, (content, count) in enumerate(indexes, 1):
        name = Path(out).name if named and number == 1 else naming.index_name(number)
        report.indexes.append(SitemapFile(name, naming.url(name, first_loc), count, len(content)))
        if named:
            with replace_file(Path(out).with_name(name)) as file:
                file.writelines(packed_for(name, [content]))
        else:
            out.write(content)
            out.flush()
    report.published = True
