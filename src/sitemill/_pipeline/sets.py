"""The sets that a job writes: one, or one per host, each with the set that it continues."""

import os
from pathlib import Path

from .._io.folder import Folder
from .._io.store import BUCKET_URL, HTTP_URL, Site, Store
from .._model.errors import OptionError, SourceError
from .._model.text import redact
from .._rows.run import Run
from .parts import Parts
from .publish import Publication
from .published import Published


def open_store(place: str | os.PathLike[str], run: Run) -> Store:
    place = os.fspath(place)
    if BUCKET_URL.match(place):
        from .._io.bucket import Bucket

        return Bucket(place, run.options.spill_dir)
    if "://" in place or not place:
        raise OptionError(f'the output is a folder or a bucket such as s3://name/prefix, not "{redact(place)}"')
    return Folder(Path(place))


def open_sets(run: Run, out: Store, parts: Parts, continuing: bool) -> dict[str, Publication]:
    """By host. A host that has a set but no rows is among them, so that its loss is noticed."""
    options, sets = run.options, {}
    for host in _hosts(run, out, parts) if options.by_host else [""]:
        store = out.below(host) if host else out
        present = Published(store, parts, options.index_name)
        previous = _previous_set(run, parts, host, present) if continuing else None
        if not host or host in parts.first_locs or (previous and (previous.children or previous.retired)):
            sets[host] = Publication(run, store, present, previous, parts.naming(host=host))
            if previous and (address := previous.address or (host and f"https://{host}/")):
                parts.first_locs.setdefault(host, address)
    return sets


def _hosts(run: Run, out: Store, parts: Parts) -> list[str]:
    hosts, previous = {*parts.first_locs, *out.folders()}, run.options.previous
    if previous and (HTTP_URL.match(previous) or "{host}" in previous):
        run.notes.append("--previous cannot list its hosts, so a host that lost all its rows would go unnoticed.")
    elif previous:
        hosts.update(open_store(previous, run).folders())
    return sorted(host for host in hosts if not host.startswith("."))


def _previous_set(run: Run, parts: Parts, host: str, present: Published) -> Published:
    previous = present
    if place := run.options.previous:
        place = parts.naming(host=host).for_host(place, parts.first_locs.get(host))
        store = Site(place, run.client) if HTTP_URL.match(place) else open_store(place, run)
        found, index = Published(store, parts, run.options.index_name), parts.naming().index_name()
        if found.children:
            previous = found
        elif found.head(index) and not (found.is_foreign_sitemap(index) or found.is_marked(index)):
            raise SourceError(f"cannot read the previous set: {store.location}/{index} is not a sitemap")
        elif not present.children:
            run.notes.append(f"There is no set of sitemill's at {store.location}, so this is a first run.")
    if previous.damage:
        previous.report_damage(run.findings, previous.damage, "is missing or cut off")
    return previous
