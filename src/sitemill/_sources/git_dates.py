"""When each built page's source last changed, from one pass over git's history."""

import os
import re
import subprocess
from collections import Counter, defaultdict
from collections.abc import Iterable
from pathlib import Path

_SOURCE = re.compile(
    r"(?i)(.*)\.(?:md|markdown|mdx|mdoc|qmd|rmd|rst|adoc|asciidoc|org|textile|ipynb|html?|njk|liquid|hbs|pug|ejs|erb"
    r"|haml|astro|vue|svelte|[jt]sx)"
)
_FOLDER_PAGE = re.compile(r"(?i)(?:^|/)(?:_?index|readme|\+page)$")
_LANGUAGE_SUFFIX = re.compile(r"(.*)\.([a-z]{2}(?:-[a-z]{2,4})?)")
_POST = re.compile(r"(?:.*/)?(\d{4})-(\d\d)-(\d\d)-([^/]+)")


class NoHistoryError(Exception):
    """The message says why git gives no dates."""


class ShallowError(NoHistoryError):
    pass


def page_dates(pages: list[str], folder: Path, built_elsewhere: bool) -> dict[str, str]:
    """Dates by page. `folder` holds the pages' sources, or else the pages themselves are what git tracks."""
    tracked = _git(folder, "ls-files", "-z").split("\0")
    sources = match_sources(pages, tracked) if built_elsewhere else {name: name for name in set(pages) & set(tracked)}
    if not sources:
        return {}
    if _git(folder, "rev-parse", "--is-shallow-repository").strip() == "true":
        raise ShallowError(
            'the clone is shallow, so its dates would be false; run "git fetch --unshallow", '
            'or give actions/checkout "fetch-depth: 0"'
        )
    dates = _last_commits(folder)
    for edited in _git(folder, "diff", "--name-only", "--relative", "--no-renames", "-z", "HEAD", "--", ".").split(
        "\0"
    ):
        dates.pop(edited, None)  # It has changed since its last commit, and nothing says when.
    return {page: dates[source] for page, source in sources.items() if source in dates}


def _git(folder: Path, *arguments: str) -> str:
    command = ["git", "--no-optional-locks", "-c", "log.follow=false", *arguments]
    try:
        done = subprocess.run(command, cwd=folder, capture_output=True, stdin=subprocess.DEVNULL, check=False)
    except FileNotFoundError:
        raise NoHistoryError("git is not installed") from None
    if done.returncode:
        raise NoHistoryError("git says " + done.stderr.decode(errors="replace").partition("\n")[0])
    return os.fsdecode(done.stdout)


def _last_commits(folder: Path) -> dict[str, str]:
    # With -c a merge counts for the files that it changed itself. No path starts with a slash, so that marks a date.
    log = _git(
        folder,
        *("log", "--format=/%cI", "--name-only", "-z", "-c", "--root", "--relative", "--date-order"),
        *("--no-renames", "--no-show-signature", "--no-color", "--", "."),
    )
    prefix = _git(folder, "rev-parse", "--show-prefix").removesuffix("\n")
    dates: dict[str, str] = {}
    date, merge = "", False
    for item in log.split("\0"):
        if item.startswith("/"):
            date, merge = item[1:], False
        elif not item:
            merge = True  # Only a merge has an empty item, and --relative does not shorten its paths.
        else:
            dates.setdefault(item.removeprefix(prefix) if merge else item.removeprefix("\n"), date)
    return dates


def _route(stem: str) -> str:
    return _FOLDER_PAGE.sub("", stem)


def _loosened(route: str) -> str:
    """As generators respell a name: "02-Getting Started" becomes "getting-started"."""
    return re.sub(r"[ _]", "-", re.sub(r"(^|/)(?:\d{1,3}[-_. ]+|_)(?=[^/\d])", r"\1", route.lower()))


def match_sources(pages: list[str], tracked: Iterable[str]) -> dict[str, str]:
    """Each page's source, where exactly one fits. A doubtful match would be an invented date."""
    exact: dict[str, list[str]] = defaultdict(list)
    loose: dict[str, list[str]] = defaultdict(list)
    posts: dict[str, list[str]] = defaultdict(list)
    for name in tracked:
        if source := _SOURCE.fullmatch(name):
            route = _route(source[1])
            exact[route].append(name)
            if translated := _LANGUAGE_SUFFIX.fullmatch(source[1]):
                route = f"{translated[2]}/{_route(translated[1])}".rstrip("/")
            loose[_loosened(route)].append(name)
            if post := _POST.fullmatch(route.lower()):
                posts["/".join(post.groups())].append(name)
                posts[post[4]].append(name)
    routes = {page: _route(page.rpartition(".")[0]) for page in pages}
    slugs = Counter(route.rpartition("/")[2].lower() for route in routes.values())
    matched = {}
    for page, route in routes.items():
        segments = route.lower().split("/")
        found = exact.get(route) or loose.get(_loosened(route)) or posts.get("/".join(segments[-4:]), [])
        if not found and slugs[segments[-1]] == 1:
            found = posts.get(segments[-1], [])
        found = [name for name in found if "readme." not in name.lower()] or found  # An index page wins over it.
        if len(found) == 1:
            matched[page] = found[0]
    return matched
