"""Build, read, split, merge, check, publish, serve and submit sitemaps."""

import importlib
from typing import TYPE_CHECKING, Any

from ._jobs.relay import relayed as _relayed  # With the package, so that it sees every fork.

__version__ = "0.1.0"

if TYPE_CHECKING:
    from ._jobs.build import build as build
    from ._jobs.check import check as check
    from ._jobs.crawl import crawl as crawl
    from ._jobs.diff import Diff as Diff
    from ._jobs.diff import diff as diff
    from ._jobs.google import SearchConsole as SearchConsole
    from ._jobs.index import index as index
    from ._jobs.indexnow import submit_indexnow as submit_indexnow
    from ._jobs.read import Entries as Entries
    from ._jobs.read import read as read
    from ._jobs.repack import merge as merge
    from ._jobs.repack import split as split
    from ._jobs.robots import robots as robots
    from ._jobs.websub import submit_websub as submit_websub
    from ._model.errors import OptionError as OptionError
    from ._model.errors import PublishError as PublishError
    from ._model.errors import RefusedError as RefusedError
    from ._model.errors import SitemillError as SitemillError
    from ._model.errors import SourceError as SourceError
    from ._model.errors import StrictError as StrictError
    from ._model.errors import SubmitError as SubmitError
    from ._model.options import Section as Section
    from ._model.options import Sources as Sources
    from ._model.page import Alternate as Alternate
    from ._model.page import Image as Image
    from ._model.page import News as News
    from ._model.page import Page as Page
    from ._model.page import Video as Video
    from ._model.report import Finding as Finding
    from ._model.report import Report as Report
    from ._web.serving import asgi_app as asgi_app
    from ._web.serving import wsgi_app as wsgi_app

# Imported on first use, so that the help and the serving apps never load Polars.
_HOMES = {
    "_jobs.build": "build",
    "_jobs.check": "check",
    "_jobs.crawl": "crawl",
    "_jobs.diff": "Diff diff",
    "_jobs.google": "SearchConsole",
    "_jobs.index": "index",
    "_jobs.indexnow": "submit_indexnow",
    "_jobs.read": "Entries read",
    "_jobs.repack": "merge split",
    "_jobs.robots": "robots",
    "_jobs.websub": "submit_websub",
    "_model.errors": "OptionError PublishError RefusedError SitemillError SourceError StrictError SubmitError",
    "_model.options": "Section Sources",
    "_model.page": "Alternate Image News Page Video",
    "_model.report": "Finding Report",
    "_web.serving": "asgi_app wsgi_app",
}
_MODULES = {name: module for module, names in _HOMES.items() for name in names.split()}
_USE_POLARS = ("build", "check", "crawl", "diff", "index", "merge", "read", "split")

if not TYPE_CHECKING:
    __all__ = sorted(_MODULES)

    def __getattr__(name: str) -> Any:
        if name not in _MODULES:
            raise AttributeError(f"module 'sitemill' has no attribute '{name}'")
        found = getattr(importlib.import_module(f"{__name__}.{_MODULES[name]}"), name)
        globals()[name] = _relayed(found) if name in _USE_POLARS else found  # A loop may ask a million times.
        return globals()[name]

    def __dir__() -> list[str]:
        return __all__
