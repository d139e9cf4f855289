"""sitemill robots."""

import click

from .terminal import say


@click.command("robots")
@click.argument("indexes", nargs=-1, required=True, metavar="URL_OR_FOLDER...")
@click.option("--out", metavar="FILE", help="The file to create or update. Default: robots.txt, in the folder if any.")
@click.option("--public-url", metavar="URL", help="The address at which the folder answers.")
@click.option("--remove", multiple=True, metavar="URL", help="Take this sitemap's line out. Repeatable.")
@click.option("--dry-run", is_flag=True, help="Print the result, and write nothing.")
def robots_command(
    indexes: tuple[str, ...], out: str | None, public_url: str | None, remove: tuple[str, ...], dry_run: bool
) -> None:
    """Create a robots.txt, or name the index in an existing one.

    Give the index's address, or the folder of a published set. Only Sitemap lines change.

    \b
    sitemill robots public
    sitemill robots https://example.com/sitemap.xml --out static/robots.txt
    """
    from .._jobs.robots import robots

    result = robots(indexes, out, public_url=public_url, remove=remove, dry_run=dry_run)
    if dry_run:
        click.echo(result.content, nl=False)
    outcome = "already names" if not result.changed else "would name" if dry_run else "now names"
    say(f"{result.path} {outcome} {', '.join(result.sitemaps)}", *result.notes)
