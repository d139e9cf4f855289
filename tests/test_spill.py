"""The group-by-key on disk gives each bucket its own rows, in order, whether or not buckets share a block."""

import contextlib
import random

import polars as pl
import pytest

from sitemill._rows import spill


@pytest.mark.parametrize("in_memory", [0, 100_000, 10**9])
def test_large_and_small_buckets_keep_their_rows_and_order(monkeypatch, in_memory):
    monkeypatch.setattr(spill, "IN_MEMORY_BYTES", in_memory)
    monkeypatch.setattr(spill, "GROUP_BYTES", 300_000)
    chance = random.Random(1)
    names = [chance.choice(["large", f"small-{chance.randrange(300)}"]) for _ in range(30_000)]
    rows = pl.DataFrame({"name": names, "text": [f"a row with the number {number}" for number in range(len(names))]})
    with contextlib.closing(spill.Shelf(None)) as shelf:
        streamed, grouped = spill.Buckets(shelf, pl.col("name")), spill.Buckets(shelf, pl.col("name"))
        for some in rows.iter_slices(1000):
            streamed.add(some)
            grouped.add(some)
        for (name,), own in rows.partition_by("name", as_dict=True).items():
            assert streamed.get(name).equals(own)
            assert pl.concat(streamed.stream(name)).equals(own)
        groups = [shelf.gather(group) for group in grouped.groups()]
    assert pl.concat(groups).equals(rows.sort("name", maintain_order=True))
    assert sum(group["name"].n_unique() for group in groups) == rows["name"].n_unique()
