import json
import subprocess
import threading
from pathlib import Path

import pytest
from engines import IndexNow, answer, offline_and_quick  # noqa: F401
from support import COMMAND, run, serving

import sitemill
from sitemill._io import guard
from sitemill._jobs import indexnow

KEY = "a1b2c3d4e5f6a7b8"
CHANGES = Path("changes.jsonl")


@pytest.fixture
def engine(site):
    site.routes[f"/{KEY}.txt"] = KEY + "\n"
    with serving() as server:
        yield IndexNow(server, site)


@pytest.fixture
def small_batches(monkeypatch):
    monkeypatch.setattr(indexnow, "BATCH_URLS", 2)


def pages(site, count):
    return [f"{site.url}/{number}" for number in range(count)]


def record(urls, change="added"):
    with CHANGES.open("a") as file:
        file.writelines(json.dumps({"change": change, "loc": url}) + "\n" for url in urls)


def waiting():
    return [json.loads(line)["loc"] for line in CHANGES.read_text().splitlines()]


def arguments(engine, site):
    scope = ["--base-url", site.url] if site else []
    return ["submit", "indexnow", "--changes", str(CHANGES), "--endpoint", engine.url, "--key", KEY, *scope]


def submit(engine, site, *more):
    result = run(*arguments(engine, site), *more)
    assert KEY not in result.output
    assert not list(Path().glob(".changes*"))
    return result


def test_sends_each_url_once_in_batches_of_ten_thousand(engine, site):
    urls = pages(site, 20_001)
    record(urls)
    record(urls[:5], "removed")
    assert "Sent 20,001 URLs in 3 requests." in submit(engine, site).stderr
    assert ([len(batch) for batch in engine.batches], engine.received, waiting()) == ([10_000, 10_000, 1], urls, [])
    assert (submit(engine, site).exit_code, len(engine.batches), len(site.requests)) == (0, 3, 1)


def test_only_what_a_rebuild_changed_is_sent(engine, site):
    def build(*found):
        sitemill.build([sitemill.Page(*page) for page in found], "out", base_url=site.url, changes=CHANGES)

    same = [(f"/same/{number}",) for number in range(9)]
    build(*same, ("/edited", "2026-01-01"), ("/gone",))
    submit(engine, site)
    engine.batches.clear()
    build(*same, ("/edited", "2026-02-02"), ("/new",))
    submit(engine, site)
    assert sorted(engine.received) == [f"{site.url}/{name}" for name in ("edited", "gone", "new")]


def test_a_key_is_created_once_and_never_shown(engine, site):
    first, second = (run("submit", "indexnow", "--key-dir", "public") for _ in range(2))
    (file,) = Path("public").iterdir()
    assert (file.read_text(), len(file.stem), file.stat().st_mode & 0o044) == (file.stem, 32, 0o044)
    assert ("Created" in first.stderr, "already" in second.stderr, file.stem in first.output) == (True, True, False)
    site.routes[f"/{file.name}"] = file.read_text()
    record(pages(site, 1))
    assert sitemill.submit_indexnow(CHANGES, key_dir="public", base_url=site.url, endpoint=engine.url).sent == 1


@pytest.mark.parametrize("served", [(404, {}, "no"), "<html>" + "Welcome " * 1000, (500, {}, "")], ids=range(3))
def test_nothing_is_sent_until_the_key_file_is_in_place(engine, site, served):
    site.routes[f"/{KEY}.txt"] = served
    engine.before = lambda: pytest.fail("it was called")
    record(pages(site, 3))
    result = submit(engine, site)
    assert (result.exit_code, "/<key>.txt is not in place" in result.stderr, waiting()) == (2, True, pages(site, 3))


def test_the_changes_file_alone_cannot_lead_to_a_private_host(engine, site):
    record(pages(site, 1))
    assert (guard.REFUSAL in submit(engine, None).stderr, site.requests) == (True, [])


def test_a_key_location_covers_only_its_folder(engine, site):
    site.routes["/docs/key.txt"] = KEY
    others = [f"{site.url}/docs2/a", "https://other.example/docs/a"]
    record([f"{site.url}/docs/a", *others])
    result = submit(engine, None, "--key-location", f"{site.url}/docs/key.txt")
    assert (engine.received, waiting(), "2 URLs outside" in result.stderr) == ([f"{site.url}/docs/a"], others, True)
    assert submit(engine, None, "--key-location", f"{site.url}/docs/key.txt").exit_code == 2


def test_hosts_go_in_separate_requests_and_one_failure_holds_up_no_other(engine, site, monkeypatch):
    monkeypatch.setattr(guard, "is_public", lambda address: address == "127.0.0.1")
    with serving() as keyless, serving() as second:
        second.routes[f"/{KEY}.txt"] = KEY
        engine.sites[second.url.removeprefix("http://")] = second
        record(url for urls in zip(*(pages(each, 2) for each in (keyless, site, second)), strict=True) for url in urls)
        assert submit(engine, None).exit_code == 2
    assert (sorted(engine.batches), waiting()) == (sorted([pages(site, 2), pages(second, 2)]), pages(keyless, 2))


def test_backs_off_and_honours_retry_after(engine, site):
    failures = [answer(500), (429, {"Retry-After": "0"}, ""), answer(503)]
    engine.before = lambda: failures and failures.pop()
    record(pages(site, 2))
    assert (submit(engine, site).exit_code, engine.received) == (0, pages(site, 2))


@pytest.mark.usefixtures("small_batches")
@pytest.mark.parametrize(
    ("status", "advice"),
    [(400, "malformed"), (403, "key file"), (422, "host"), (429, "later"), (503, "later"), (404, "--endpoint")],
)
def test_an_error_gives_advice_and_the_next_run_resumes(engine, site, status, advice):
    urls = pages(site, 5)
    record(urls)
    engine.before = lambda: engine.batches and answer(status, {"message": f"Trouble with {KEY}"})
    result = submit(engine, site)
    assert (result.exit_code, result.stderr.count("\n"), advice in result.stderr, waiting()) == (2, 1, True, urls[2:])
    assert "2 URLs sent; the other 3 stay" in result.stderr
    engine.before = lambda: None
    submit(engine, site)
    assert (engine.received, waiting()) == (urls, [])


@pytest.mark.usefixtures("small_batches")
def test_a_build_may_append_while_urls_are_being_sent(engine, site):
    def build(day):
        sitemill.build([sitemill.Page(url, day) for url in pages(site, 3)], "out", changes=CHANGES)

    build("2026-01-01")
    engine.before = lambda: engine.batches and build("2026-02-02")
    submit(engine, site)
    # The first two changed again after they were sent.
    assert (sorted(engine.received), sorted(waiting())) == (pages(site, 3), pages(site, 3))


def test_after_a_kill_nothing_is_lost_or_repeated(engine, site):
    urls = pages(site, 10_003)
    record(urls)

    def kill_at_second_batch():
        if engine.batches:
            process.kill()
            return answer(503)
        return None

    engine.before = kill_at_second_batch
    with subprocess.Popen([*COMMAND, *arguments(engine, site)]) as process:
        assert process.wait(60) == -9
    engine.before = lambda: None
    record(urls[:1], "changed")
    assert "Would send 4 URLs" in run(*arguments(engine, site), "--dry-run").stderr
    submit(engine, site)
    assert (engine.received, waiting()) == (urls + urls[:1], [])


@pytest.mark.usefixtures("small_batches")
def test_two_submitters_at_once_send_each_url_once(engine, site):
    record(pages(site, 9))
    options = {"key": KEY, "base_url": site.url, "endpoint": engine.url}
    threads = [threading.Thread(target=sitemill.submit_indexnow, args=[CHANGES], kwargs=options) for _ in range(2)]
    for step in (threading.Thread.start, threading.Thread.join):
        for thread in threads:
            step(thread)
    assert (engine.received, waiting()) == (pages(site, 9), [])


def test_a_damaged_journal_is_dropped(engine, site):
    record(pages(site, 2))
    Path(".changes.jsonl.sent").write_text("not a database" * 100)
    assert (submit(engine, site).exit_code, engine.received) == (0, pages(site, 2))


def test_unreadable_lines_are_reported_and_kept(engine, site):
    bad = '{"change":"added","loc":"/relative"}\n[1]\n{"loc":7}\n{"change":"add\n'
    CHANGES.write_text(f'\ufeff{{"loc":"{site.url}/a"}}\r\n\n{bad}{{"loc":"{site.url}/b"}}')
    result = submit(engine, site)
    assert (engine.received, CHANGES.read_text()) == ([f"{site.url}/a", f"{site.url}/b"], bad)
    assert "4 lines of changes.jsonl, from line 3" in result.stderr
    assert submit(engine, site).exit_code == 2


def test_a_dry_run_touches_nothing(engine, site):
    record(pages(site, 3))
    result = submit(engine, site, "--dry-run", "--key-dir", "public")
    assert "Would send 3 URLs in 1 request." in result.stderr
    assert (site.requests, engine.batches, waiting(), Path("public").exists()) == ([], [], pages(site, 3), False)


@pytest.mark.parametrize(
    "flags",
    [[], ["--changes", "absent", "--key", KEY], ["--changes", CHANGES], ["--key-dir", "a", "--key", "../../short"]],
)
def test_wrong_use_gets_one_line(flags):
    result = run("submit", "indexnow", *flags)
    assert (result.exit_code, result.stderr.count("\n"), list(Path().iterdir())) == (2, 1, [])
