"""What a crawler's export says about whether a page belongs in a sitemap."""

import polars as pl

from .._io.media import ASSET_TYPES

COLUMNS = ("status", "content_type", "indexability", "indexability_status", "noindex", "meta_robots", "robots_tag")


def unfit(cells: dict[str, pl.Series], status_is_http: bool) -> pl.DataFrame:
    """`skip` and `detail`. A column may be about something else, as "status" often is, so only known values count."""

    def cell(name: str) -> pl.Expr:
        return pl.col(name).str.strip_chars() if name in cells else pl.lit(None, pl.String)

    status, why = cell("status"), cell("indexability_status")
    refused = cell("indexability").str.contains(r"(?i)^(?:no[nt][- ]?indexable|noindex|no|n|false|f|0)$")
    noindex = r"(?i)\b(?:noindex|(?:^|[, ])none)\b"
    tests = [
        ("page-redirects", status.str.contains(r"^30[0-35-9]\b"), status),
        ("page-error", status.str.contains(r"^[45][0-9]{2}\b"), status),
        ("page-blocked", refused & why.str.contains("(?i)block"), why),
        ("page-error", (status == "0") & status_is_http, status),
        ("page-canonical-elsewhere", refused & why.str.contains("(?i)canonical"), why),
        ("page-redirects", refused & why.str.contains("(?i)redirect"), why),
        ("page-noindex", refused, why.fill_null(cell("indexability"))),
        ("page-noindex", cell("noindex").str.contains("(?i)^(?:yes|y|true|t|1|noindex)$"), pl.lit("noindex")),
        *(("page-noindex", cell(name).str.contains(noindex), cell(name)) for name in ("meta_robots", "robots_tag")),
        ("page-not-a-document", cell("content_type").str.contains(ASSET_TYPES), cell("content_type")),
    ]
    verdicts = pl.DataFrame(cells).with_columns(
        skip=pl.coalesce(pl.when(test).then(pl.lit(rule)) for rule, test, _ in tests),
        detail=pl.coalesce(pl.when(test).then(shown) for _, test, shown in tests),
    )
    return verdicts.select("skip", "detail")
