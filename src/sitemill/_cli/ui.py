"""`sitemill ui`."""

import click

from .terminal import say


@click.command("ui")
@click.option("--port", type=click.IntRange(0, 65535), default=0, metavar="N", help="The port. Default: any free one.")
@click.option("--no-browser", is_flag=True, help="Print the address and open no browser.")
def ui_command(port: int, no_browser: bool) -> None:
    """Split, merge, check and compare sitemaps in a local web page."""
    import webbrowser

    from .._web.ui import run

    def announce(url: str) -> None:
        say(f"The page is at {url}", "Press Ctrl+C to stop.")
        if not no_browser:
            webbrowser.open(url)

    run(port, announce)
