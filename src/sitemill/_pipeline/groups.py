"""hreflang links from `group` and `lang`: every member gets the whole set, so that all links are returned."""

import polars as pl

from .._formats.items import item_markup
from .._model.extensions import ALTERNATES
from .._rows.batch import optional
from .._rows.spill import Ticket, by_key
from .spool import Spool, numbered

X_DEFAULT = "x-default"
_CODE = pl.col("lang").str.to_lowercase()


def link_groups(spool: Spool, sections: list[str], x_default: str | None) -> None:
    """`sections` names each batch's section. Two sections may use one group number for different things."""
    run = spool.run
    spool.settle("Grouping translations")
    members, links = by_key(run.shelf, "group"), spool.by_batch()

    def members_of(number: int) -> pl.DataFrame:
        rows = spool.stored(number)
        group = f"{sections[number]}/" + optional(rows, "group")
        found = rows.select("at", "source", "line", "loc", optional(rows, "lang").str.split(" "), group=group)
        found = found.explode("lang")
        return numbered(found.drop_nulls(["group", "lang"]), number)

    def sets_of(group: list[Ticket]) -> pl.DataFrame:
        rows = run.shelf.gather(group).sort("batch", "at")
        rows = rows.filter(pl.struct("batch", "at", _CODE).is_first_distinct())
        first = rows.select(pl.struct("group", _CODE).is_first_distinct()).to_series()
        run.findings.add_rows("hreflang-conflict", rows.filter(~first))
        rows = rows.filter(first)
        return rows.select("batch", "at", "group").unique().join(_links(rows, x_default), on="group").drop("group")

    for found in run.map(members_of, range(len(spool.batches))):
        members.add(found)
    for found in run.map(sets_of, members.groups()):
        links.add(found)

    def with_links(number: int, rows: pl.DataFrame) -> pl.DataFrame:
        if (found := links.take(number)) is None:
            return rows
        rows = rows.join(found.select("at", "links"), on="at", how="left", maintain_order="left")
        return rows.with_columns(alternates=_beside_own(rows)).drop("links")

    spool.defer(with_links)


def _links(members: pl.DataFrame, x_default: str | None) -> pl.DataFrame:
    """The default is the member marked so, else the language asked for, else the shortest address."""
    asked = (x_default or "").lower().replace("_", "-")
    preferred = members.sort(_CODE != X_DEFAULT, _CODE.ne(asked), pl.col("loc").str.len_bytes(), "loc")
    defaults = preferred.unique("group", keep="first").with_columns(lang=pl.lit(X_DEFAULT))
    # Sorted, so that a page's entry does not change with the order of the input.
    links = pl.concat([members.filter(_CODE != X_DEFAULT).sort(_CODE), defaults])
    links = links.select("group", rel=pl.lit("alternate"), hreflang="lang", href="loc")
    markup = links.select("group", links=item_markup(ALTERNATES, links))
    return markup.group_by("group").agg("links").with_columns(pl.col("links").list.join(""))


def _beside_own(rows: pl.DataFrame) -> pl.Expr:
    """The group's links, then those of the row's own that name no code which the group has."""
    if "alternates" not in rows.columns:
        return pl.col("links")
    both = rows.select("links", own=pl.col("alternates").str.extract_all("<[^>]*>")).with_row_index().explode("own")
    code = pl.col("own").str.to_lowercase().str.extract('( hreflang="[^"]*")')
    taken = pl.col("links").str.to_lowercase().str.contains(code, literal=True).fill_null(False)
    own = both.group_by("index", maintain_order=True).agg(pl.col("own").filter(~taken).str.join(""))["own"]
    return pl.concat_str("links", pl.lit(own), ignore_nulls=True).replace("", None)
