"""Pages in; a published set out."""

import os
from collections.abc import Mapping
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any
from urllib.parse import quote

import polars as pl

from .._clean.urls import clean_urls, parse_base
from .._formats.index import Child
from .._model.errors import OptionError
from .._model.options import JOB_GROUPS, Options, Section, Sources
from .._model.report import Report
from .._model.text import redact
from .._pipeline.intake import Supply
from .._pipeline.mill import Mill
from .._pipeline.parts import slug
from .._pipeline.sets import open_store
from .._sources.reader import Tasks
from .read import save_report
from .writing import writing_run

if TYPE_CHECKING:
    from .._io.robots import Robots


def build(
    source: Any = None,
    out: str | os.PathLike[str] | None = None,
    *,
    config: str | os.PathLike[str] | None = None,
    **options: Any,
) -> Report:
    """Write the sitemaps of `source` to the folder or bucket `out`, changing only the files that differ.

    `source` is a path, URL or database address; `Sources` of several; a data frame; any iterable of strings, dicts or
    `Page`s; or a mapping of names to `Section`s. The configuration file `config` fills in whatever is not given.
    """
    if config is not None:
        from .config import configured

        source, out, options = configured(Path(config), source, out, options)
    settings = Options(options, JOB_GROUPS["build"])
    if out is None:
        raise OptionError("give --out, the folder to write the sitemaps to")
    settings = _addressed(settings, source, out)
    supplies = _supplies(source, settings)
    with writing_run(settings, *(supply.source for supply in supplies)) as run:
        report = Mill(run, "build", supplies, open_store(out, run), _robots(settings)).produce(_outside(settings))
        if settings.robots:
            _name_in_robots(Path(settings.robots), report)
    save_report(report, settings)
    return report


def _supplies(source: Any, options: Options) -> list[Supply]:
    if not isinstance(source, Mapping):
        return [_supply("", source, options)]
    if not source or "loc" in source:
        raise OptionError("a mapping holds named sections; give pages in a list")
    if len({slug(str(name)) for name in source}) < len(source):
        raise OptionError("two sections have names that would make the same file names")
    sections = {str(name): each if isinstance(each, Section) else Section(each) for name, each in source.items()}
    return [_supply(name, each.source, _layered(options, each.options)) for name, each in sections.items()]


def _layered(options: Options, own: dict[str, Any]) -> Options:
    """What any level excludes stays out."""
    return options.but(**own | {"exclude": options.exclude + own.get("exclude", ())})


def _addressed(options: Options, source: Any, out: str | os.PathLike[str]) -> Options:
    """Sitemaps written below a static site's folder answer below its address."""
    [site, *others] = source if isinstance(source, Sources) and source else [source]
    if (
        others
        or options.public_url
        or not (options.base_url and isinstance(site, str | os.PathLike) and os.path.isdir(site))
    ):
        return options
    folder, target = Path(site).resolve(), Path(out).resolve()
    if folder not in target.parents or "://" in os.fspath(out):
        return options
    return options.but(public_url=f"{parse_base(options.base_url).url}/{quote(target.relative_to(folder).as_posix())}")


def _supply(name: str, source: Any, options: Options) -> Supply:
    if options.crawl:
        from .._sources.crawl import crawl_tasks

        crawled = Tasks(options.crawl, partial(crawl_tasks, options.crawl))
        source = Sources([crawled] if source is None else [source, crawled])
    if source is None:
        raise OptionError(f'section "{name}" has no source' if name else "give a source of pages, or --crawl URL")
    return Supply(name, source, options)


def _outside(options: Options) -> list[Child]:
    if not options.also_index:
        return []
    cleaned = clean_urls(pl.Series(options.also_index), parse_base(options.base_url) if options.base_url else None)
    for typed, reason in zip(options.also_index, cleaned.reasons(), strict=True):
        if reason:
            raise OptionError(f'--also-index takes a full URL, not "{redact(typed)}" ({reason})')
    return [Child(url) for url in cleaned.values.unique(maintain_order=True)]


def _robots(options: Options) -> "Robots | None":
    if not (options.robots and os.path.exists(options.robots)):
        return None
    from .._io.robots import Robots, with_sitemaps

    content = Path(options.robots).read_bytes()
    with_sitemaps(content, [])  # A file that cannot be updated must stop the build before it publishes.
    return Robots(content)


def _name_in_robots(path: Path, report: Report) -> None:
    from .._io.robots import sub_path_note, update_robots

    urls = [file.url for file in report.to_submit if "://" in file.url]
    if not urls:
        report.notes.append(f"{path} needs the index's full address; give --public-url.")
        return
    folder = urls[0].rpartition("/")[0]
    outdated = [f"{folder}/{name}" for name in (*report.retired, *(file.name for file in report.files))]
    if report.published and update_robots(path, urls, outdated):
        report.notes.append(f"{path} now names {', '.join(urls[:3])}.")
    report.notes += sub_path_note(urls[0])
