"""sitemill submit."""

import json
from collections.abc import Callable
from dataclasses import asdict
from typing import TYPE_CHECKING, Any

import click

from .._model.text import counted, printable
from .terminal import progress_bar, say

if TYPE_CHECKING:
    from .._jobs.google import SearchConsole, SitemapStatus

_dry_run = click.option("--dry-run", is_flag=True, help="Show what would be sent, and send nothing.")
_as_json = click.option("--json", "as_json", is_flag=True, help="Print JSON Lines.")


@click.group("submit")
def submit_command() -> None:
    """Tell search engines: Google Search Console, IndexNow or a WebSub hub."""


class _SubmitsByDefault(click.Group):
    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        named = not args or args[0] in self.commands or args[0] in ctx.help_option_names
        return super().parse_args(ctx, args if named else ["submit", *args])


@submit_command.group("google", cls=_SubmitsByDefault)
def google() -> None:
    """Submit and follow sitemaps through the Search Console API.

    \b
    sitemill submit google https://example.com/sitemap.xml --credentials key.json
    sitemill submit google list --site sc-domain:example.com
    """


def _console_flags(command: Callable[..., None]) -> Callable[..., None]:
    for flag in (
        _dry_run,
        click.option("--endpoint", metavar="URL", help="Another address for the API."),
        click.option(
            "--credentials", metavar="FILE", help="A service account's key. Default: application default credentials."
        ),
        click.option(
            "--site",
            metavar="PROPERTY",
            help="https://example.com/ or sc-domain:example.com. Default: your property that covers the sitemap.",
        ),
    ):
        command = flag(command)
    return command


def _console(options: dict[str, Any]) -> "SearchConsole":
    from .._jobs.google import SearchConsole

    console = click.get_current_context().with_resource(SearchConsole(**options))
    click.get_current_context().call_on_close(lambda: say(*(f"Would send {line}" for line in console.withheld)))
    return console


def _print(record: Any, as_json: bool, line: str) -> None:
    click.echo(json.dumps(asdict(record)) if as_json else printable(line))


def _print_status(status: "SitemapStatus", as_json: bool) -> None:
    state = f"read {status.last_downloaded}" if status.last_downloaded else "not read yet"
    facts = [state, *(["pending"] if status.pending else []), f"{counted(status.urls, 'URL')} found"]
    facts += [counted(status.errors, "error"), counted(status.warnings, "warning")]
    _print(status, as_json, f"{status.url}  {', '.join(facts)}")


@google.command("submit")
@click.argument("sitemaps", nargs=-1, required=True, metavar="URL...")
@_console_flags
def google_submit(sitemaps: tuple[str, ...], **options: Any) -> None:
    """Submit an index or a sitemap. This is the default."""
    console = _console(options)
    for url in sitemaps:
        site = console.submit(url)
        if not console.dry_run:
            say(f"Submitted {url} to {site}")


@google.command("delete")
@click.argument("sitemaps", nargs=-1, required=True, metavar="URL...")
@_console_flags
def google_delete(sitemaps: tuple[str, ...], **options: Any) -> None:
    """Take a sitemap out of Search Console."""
    console = _console(options)
    for url in sitemaps:
        site = console.delete(url)
        if not console.dry_run:
            say(f"Deleted {url} from {site}")


@google.command("list")
@click.option("--index", metavar="URL", help="List the files of this index.")
@_as_json
@_console_flags
def google_list(index: str | None, as_json: bool, **options: Any) -> None:
    """List the sitemaps that Search Console knows."""
    console = _console(options)
    statuses = console.list(index)
    for status in statuses:
        _print_status(status, as_json)
    if not console.dry_run:
        say(counted(len(statuses), "sitemap"))


@google.command("status")
@click.argument("sitemap", metavar="URL")
@_as_json
@_console_flags
def google_status(sitemap: str, as_json: bool, **options: Any) -> None:
    """Show when Google read a sitemap and its files, and how many faults it found."""
    console = _console(options)
    if status := console.status(sitemap):
        statuses = [status, *(console.list(sitemap) if status.is_index else [])]
        for each in statuses:
            _print_status(each, as_json)
        if any(each.errors or each.warnings for each in statuses):
            say(f'The API gives only counts. For the causes, run "sitemill check {sitemap}".')


@google.command("inspect")
@click.argument("source")
@click.option("--sample", default=20, show_default=True, type=click.IntRange(1), help="URLs to ask about per file.")
@_as_json
@_console_flags
def google_inspect(source: str, sample: int, as_json: bool, **options: Any) -> None:
    """Estimate how much of each file Google has indexed, from a random sample.

    SOURCE is a sitemap, an index or a published folder. The sample shrinks to fit the quota of 2,000 URLs a day.
    """
    console = _console(options)
    with progress_bar() as progress:
        inspection = console.inspect(source, sample, progress=progress)
    for file in inspection.files:
        share = f" ({file.indexed / file.inspected:.0%})" if file.inspected else ""
        states = "".join(f"; {count} {state}" for state, count in file.not_indexed.items())
        line = f"{file.sitemap}  {counted(file.urls, 'URL')}, {file.indexed} of {file.inspected} sampled are indexed"
        if not console.dry_run:
            _print(file, as_json, line + share + states)
    say(*inspection.notes)
    if not inspection.complete:
        click.get_current_context().exit(1)


@submit_command.command("indexnow")
@click.option("--changes", metavar="FILE", help='The file that "build --changes" or "diff" wrote.')
@click.option("--key", metavar="KEY", envvar="INDEXNOW_KEY", help="The key. Default: $INDEXNOW_KEY.")
@click.option("--key-dir", metavar="DIR", help="The site's root folder, where the key file is found or created.")
@click.option("--key-location", metavar="URL", help="The key file's address, if it is not /KEY.txt.")
@click.option("--base-url", metavar="URL", help="Send only the URLs below this address.")
@click.option("--endpoint", metavar="URL", help="Another engine's address. One call reaches them all.")
@_dry_run
def indexnow(changes: str | None, **options: Any) -> None:
    """Send added, changed and removed URLs to Bing, Yandex and the other IndexNow engines.

    URLs leave the changes file as they are accepted, so a run that stops can be repeated.

    \b
    sitemill submit indexnow --key-dir public
    sitemill submit indexnow --key-dir public --changes changes.jsonl
    """
    from .._jobs.indexnow import submit_indexnow

    with progress_bar() as progress:
        result = submit_indexnow(changes, progress=progress, **options)
    say(*result.notes)
    if changes:
        verb = "Would send" if options["dry_run"] else "Sent"
        say(f"{verb} {counted(result.sent, 'URL')} in {counted(result.requests, 'request')}.")


@submit_command.command("websub")
@click.argument("feeds", nargs=-1, required=True, metavar="FEED_URL...")
@click.option("--endpoint", "--hub", metavar="URL", help="The hub. Default: every hub that the feed names.")
@_dry_run
def websub(feeds: tuple[str, ...], endpoint: str | None, dry_run: bool) -> None:
    """Tell a WebSub hub that an RSS or Atom feed has changed."""
    from .._jobs.websub import submit_websub

    for hub, feed in submit_websub(feeds, endpoint=endpoint, dry_run=dry_run):
        say(f"{'Would tell' if dry_run else 'Told'} {hub} about {feed}")
