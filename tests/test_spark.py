"""On a real Spark, in one session, against what one machine makes of the same rows."""

import random
from datetime import UTC, datetime
from functools import partial
from pathlib import Path

import polars as pl
import pytest
from spark_cluster import two_workers
from support import BASE, assert_valid, content, program, set_files

import sitemill
import sitemill.spark
from sitemill.spark import driver

pytestmark = pytest.mark.filterwarnings("ignore:PySpark does not yet fully support pandas")

NOW = datetime(2025, 6, 1, tzinfo=UTC)


@pytest.fixture(scope="module")
def spark():
    program("java")
    with two_workers() as session:
        yield session


def messy_rows(count):
    rng = random.Random(1)
    for number in range(count):
        page = rng.randrange(count * 2)
        path = f"/{('shop', 'blog', 'größe')[page % 3]}/{page}" + rng.choice(["", "", "/", "#top"])
        dates = ["2024-05-01", "2024-05-02 10:00:00+02", "03/04/2024", "soon", None]
        yield {
            "id": number,
            "url": rng.choices([path, "bad", "https://other.example/a", None], [30, 1, 1, 1])[0],
            "lastmod": "25/04/2024" if number == count - 1 else rng.choice(dates),  # One row settles the order.
            "images": rng.choice([None, None, [f"/{number}.png"]]),
            "group": str(page // 4) if page % 5 == 0 or page < 400 else None,
            "lang": ("en", "de", "fr", "de")[page % 4],
        }


def files_in(folder):
    return {str(path.relative_to(folder)): content(path) for path in Path(folder).rglob("*") if path.is_file()}


def failing_once(run_step, log):
    """In every step, the first attempt at partition 1 dies after all its work, with most of its output sent."""

    def unreliable(step, *arguments):
        from pyspark import TaskContext

        yield from run_step(step, *arguments)
        task = TaskContext.get()
        if (task.partitionId(), task.attemptNumber()) == (1, 0):
            (log / step.__name__).touch()
            raise RuntimeError("made to fail")

    return unreliable


def test_failing_tasks_leave_what_one_machine_writes(spark, monkeypatch, tmp_path):
    (log := tmp_path / "failed").mkdir()
    monkeypatch.setattr(driver, "run_step", failing_once(driver.run_step, log))
    monkeypatch.setattr(driver, "_TASK_BYTES", 100_000)
    rows = pl.DataFrame(messy_rows(3_000), infer_schema_length=None)
    options = {"base_url": BASE, "now": NOW, "max_urls": 200, "gzip": True, "section_by": "segment", "exclude": "/no"}
    expected = sitemill.build(rows, "machine", rejects="machine.csv", **options)

    shuffled = spark.createDataFrame(rows.sample(fraction=1, shuffle=True, seed=1).to_arrow())
    spark.conf.set("spark.sql.shuffle.partitions", 3)
    spark.conf.set("spark.sql.adaptive.coalescePartitions.enabled", False)
    report = sitemill.spark.build(shuffled, "cluster", order_by="id", rejects="cluster.csv", **options)

    assert {path.name for path in log.iterdir()} == {"clean", "settle_dates", "dedupe", "link", "render", "pack"}
    assert min(report.duplicates, report.skipped, report.count("hreflang-conflict")) > 10
    assert files_in("cluster") == files_in("machine")
    assert Path("cluster.csv").read_text() == Path("machine.csv").read_text()
    expected.changes = None
    assert report == expected
    assert_valid(*set_files("cluster"))


def test_a_rebuild_by_host_keeps_the_guards(spark):
    hosts = "concat('https://', if(id % 2 = 0, 'example.com', 'example.de'), '/', id % 390) as loc"
    columns = [hosts, "timestamp_seconds(1714557600 + id) as updated_at", "map('fr', 'https://example.fr/') alternates"]
    pages = spark.range(-200, 400, numPartitions=3).where("id >= 0").selectExpr(*columns)  # One is empty.
    options = {"by_host": True, "now": NOW, "max_bytes": 20_000}
    expected = sitemill.build(pages.toArrow().to_pylist(maps_as_pydicts="strict"), "out", **options)
    before = files_in("out")

    report = sitemill.spark.build(pages, "out", **options)
    assert (report.written, report.duplicates, report.findings) == (390, 10, expected.findings)
    assert [file.status for file in report.files] == ["unchanged"] * len(expected.files)
    with pytest.raises(sitemill.RefusedError, match="would drop 290 of the 390 URLs"):
        sitemill.spark.build(pages.limit(100), "out", **options)
    assert files_in("out") == before


def test_mistakes_are_refused_before_any_job(spark):
    build = partial(sitemill.spark.build, spark.range(1), "out", base_url=BASE)
    with pytest.raises(sitemill.SourceError, match="no column holds addresses"):
        build()
    with pytest.raises(sitemill.OptionError, match="feed"):
        build(format="rss")
    with pytest.raises(sitemill.OptionError, match='unknown option "verify"'):
        build(verify=True)
