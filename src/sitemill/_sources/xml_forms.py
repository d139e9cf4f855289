"""Entries that need lxml: those of a common form are read all at once, and the others one by one."""

from collections.abc import Callable
from typing import Any

import polars as pl

from .._clean.forms import CommonForms
from .._formats.markup import without_cdata
from .._rows.batch import Batch, joined, stacked
from .document import Reading
from .xml_context import Context
from .xml_irregular import Collector, Values

# What they show is cut from the text, so it cannot be filled in.
_DAMAGE = {"xml-malformed", "xml-stray-content", "xml-control-character", "xml-bare-ampersand"}


def read_pieces(pieces: pl.DataFrame, end: str, kind: type[Collector], reading: Reading, context: Context) -> Batch:
    """Each piece has `text`, `order`, `part`, `source`, its first `line`, and is `closed` if `end` followed it."""

    def parse(marked: str) -> Collector | None:
        collector = kind(reading, tells=False)
        collector.read(marked + end, 0, 0, context)
        is_page = len(rows := collector.rows) == 1 and (rows[0].get("loc") or rows[0].get("guid"))
        is_page = is_page and not collector.children
        return collector if is_page and not any(rule in _DAMAGE for rule, _, _ in collector.untold) else None

    texts = without_cdata(pieces.select(pl.when("closed").then("text")).to_series())
    forms = CommonForms(texts, parse, kind.telling_attributes)
    batches = [_filled(pieces[positions], model, fill, reading) for positions, model, fill in forms.found]
    rest = pieces.filter(forms.rest | ~pieces["closed"])
    if rest.height:
        batches.append(_one_by_one(rest, end, kind(reading), context))
    return joined(batches, ("order",))


def _filled(pieces: pl.DataFrame, model: Collector, fill: Callable[[str | None], pl.Series], reading: Reading) -> Batch:
    def placed(line: Any) -> pl.DataFrame:
        return pieces.select("order", "source", pl.col("line") + line)

    def columns(values: Values) -> list[pl.Series]:
        return [fill(value).alias(name) for name, value in values.items() if not isinstance(value, int)]

    for rule, line, shown in model.untold:
        reading.run.findings.add_rows(rule, placed(line), fill(shown))
    items = {
        name: stacked([pieces.select(at=pl.int_range(pl.len(), dtype=pl.UInt32)).hstack(columns(i)) for i in each])
        for name, each in model.items.items()
    }
    in_order = {name: frame.sort("at", maintain_order=True) for name, frame in items.items()}
    return Batch(placed(model.rows[0]["line"]).hstack(columns(model.rows[0])), in_order)


def _one_by_one(pieces: pl.DataFrame, end: str, collector: Collector, context: Context) -> Batch:
    # Neighbours are read together, as an unknown extension may have a url element of its own.
    run = (pl.col("order") - pl.int_range(pl.len())).alias("run")
    text = pl.when("closed").then(pl.col("text") + end).otherwise("text")
    stretches = pieces.group_by("part", run, maintain_order=True).agg(
        text.str.join("").alias("text"), pl.first("source", "line", "order")
    )
    for stretch, source, line, order in stretches.select("text", "source", "line", "order").iter_rows():
        collector.read(stretch, source, line, context, order)
    return collector.batch()
