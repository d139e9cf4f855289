"""Rebuilding old files from the new rows, so that an unchanged file in a bucket need not be downloaded.

The index records each file's first URL and count. If that stretch of the input has the file's hash, it is the file.
"""

from collections import defaultdict

import polars as pl

from .._formats.format import Format
from .._model.limits import MAX_BYTES
from .._rows.batch import stacked
from .._rows.spill import Buckets
from .pack import Ruler
from .parts import Parts
from .previous import OldFile, Previous
from .spool import Spool
from .staging import contents


def recall(spool: Spool, chosen: Format, parts: Parts, previous: Previous) -> None:
    """The spool must hold rendered rows, or have rendering deferred."""
    wanted: dict[str, dict[str, OldFile]] = defaultdict(dict)
    for file in previous.files:
        if file.origin.store.costly_to_read and file.child.first:
            wanted[file.part][file.child.first] = file
    if not wanted:
        return
    spool.settle("Comparing")
    by_part = Buckets(spool.run.shelf, pl.col("part"))
    for rows in spool.map(lambda _, rows: rows, "Comparing", keep=True):
        by_part.add(rows)

    def attempt(file: OldFile, rows: pl.DataFrame) -> None:
        old = file.child
        [(child, pieces)] = contents(chosen, parts[file.part], rows, [(Ruler(rows).span(0, rows.height), 0, old.name)])
        if child.sha256 == old.sha256 == file.origin.digest(old.name):
            previous.recalled[file] = spool.run.shelf.put(pl.DataFrame({"content": [b"".join(pieces)]}))

    for key, by_first in wanted.items():
        firsts = pl.Series(list(by_first)).implode()
        begun: list[tuple[OldFile, pl.DataFrame]] = []  # At most one: files do not overlap.
        for rows in by_part.stream(key):
            starts = rows["loc"].is_in(firsts).arg_true().to_list()
            stretches = [(file, stacked([held, rows])) for file, held in begun]
            stretches += [(by_first[rows["loc"][start]], rows.slice(start)) for start in starts]
            for file, stretch in stretches:
                if stretch.height >= file.child.urls:
                    attempt(file, stretch.head(file.child.urls))
            begun = [(f, s) for f, s in stretches[-1:] if s.height < f.child.urls and s["size"].sum() < MAX_BYTES]
