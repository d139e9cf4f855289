from argparse import ArgumentParser
from collections.abc import Mapping
from typing import Any

from django.core.management.base import BaseCommand, CommandError
from django.utils.module_loading import import_string

from ...._cli.summary import findings_lines, summary_lines
from ...._cli.terminal import progress_bar
from ...._model.errors import OptionError, SitemillError, StrictError
from ...._model.options import JOB_GROUPS, OPTIONS, flag, names_in
from ...._model.text import printable, redact
from ...sitemaps import build

_OF_OTHER_SOURCES = names_in(("Input", "Database", "Static site", "Crawl", "crawl"))
_NAMES = [name for name in names_in(JOB_GROUPS["build"]) if name not in _OF_OTHER_SOURCES]
_HOW: dict[str, dict[str, Any]] = {
    "flag": {"action": "store_true"},
    "texts": {"action": "append"},
    "integer": {"type": int},
    "number": {"type": lambda text: float(text.removesuffix("%"))},
}


class Command(BaseCommand):  # type: ignore[misc]
    help = "Writes the project's Sitemap classes as static files under one index."
    stealth_options = tuple(name for name in _NAMES if OPTIONS[name].kind == "python")

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("--out", required=True, metavar="DIR", help="The folder or bucket to publish to.")
        parser.add_argument(
            "--sitemaps", metavar="DOTTED.PATH", help="The dict of sitemaps; by default, those in the URLconf."
        )
        groups = {
            title: parser.add_argument_group(title) for title in dict.fromkeys(OPTIONS[name].group for name in _NAMES)
        }
        for name in _NAMES:
            if (option := OPTIONS[name]).kind != "python":
                how = dict(_HOW.get(option.kind, {}))
                how |= {"metavar": option.metavar.strip("[]")} if option.metavar else {}
                how |= {"nargs": "?", "const": 100} if name == "allow_shrink" else {}
                groups[option.group].add_argument(flag(name), default=None, help=option.help.replace("%", "%%"), **how)

    def handle(self, *, out: str, sitemaps: Any, verbosity: int, **given: Any) -> None:
        options = {name: given[name] for name in _NAMES if given.get(name) is not None}
        try:
            with progress_bar() as progress:
                report = build(_imported(sitemaps), out=out, **{"progress": progress if verbosity else None} | options)
        except SitemillError as error:
            if refused := getattr(error, "report", None):
                self._say(findings_lines(refused))
            status = 1 if isinstance(error, StrictError) else 2
            raise CommandError(printable(redact(str(error))), returncode=status) from error
        if verbosity:
            self._say(summary_lines(report, str(out)))

    def _say(self, lines: list[str]) -> None:
        for line in lines:
            self.stderr.write(printable(line), style_func=str)


def _imported(sitemaps: Any) -> Mapping[str, Any] | None:
    try:
        found = import_string(sitemaps) if isinstance(sitemaps, str) else sitemaps
    except ImportError as error:
        raise OptionError(f"cannot import --sitemaps {sitemaps}: {error}") from error
    if found is not None and not isinstance(found, Mapping):
        raise OptionError(f'--sitemaps must name a dict such as {{"products": ProductSitemap}}, not {sitemaps}')
    return found
