"""sitemill serve."""

import click

from .terminal import say


@click.command("serve")
@click.argument("folder", metavar="DIR")
@click.option("--host", default="127.0.0.1", show_default=True, help="The address to listen on.")
@click.option("--port", default=8000, show_default=True, type=click.IntRange(0, 65535), help="0 picks a free port.")
def serve_command(folder: str, host: str, port: int) -> None:
    """Serve a published set over HTTP.

    Only sitemap files, robots.txt and an IndexNow key file can be fetched. A rebuild shows at once.
    """
    from .._web.standalone import serve

    serve(folder, host, port, lambda url: say(f"Serving the sitemaps in {folder} at {url} (Ctrl+C stops)"))
