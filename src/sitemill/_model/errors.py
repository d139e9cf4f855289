"""A failed job is an exception; bad data is a finding."""

from __future__ import annotations

import importlib
from types import ModuleType
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from .report import Report


class SitemillError(Exception):
    """A job could not be done. The message is one line, fit to show a user."""


class OptionError(SitemillError, ValueError):
    """An option or a configuration file is wrong."""


class SourceError(SitemillError):
    """An input could not be read."""


class DamagedError(SourceError):
    """An input broke off. What came before the damage was read."""


class PublishError(SitemillError):
    """The output could not be written."""


class SubmitError(SitemillError):
    """A search engine or hub did not accept a request."""


class RefusedError(SitemillError):
    """The result looked wrong, so nothing was published. `report` holds what was found."""

    def __init__(self, message: str, report: Report | None = None) -> None:
        super().__init__(message)
        self.report = report


class StrictError(RefusedError):
    """`strict` met a bad row."""


def require(module: str, extra: str, purpose: str) -> ModuleType:
    """Import an optional dependency, or say how to install it."""
    try:
        return importlib.import_module(module)
    except ImportError as error:
        raise SitemillError(f'{purpose} needs an extra: pip install "sitemill[{extra}]"') from error


def suggestion(word: str, known: list[str]) -> str:
    import difflib

    close = difflib.get_close_matches(word, known, n=1)
    return f'; did you mean "{close[0]}"?' if close else ""
