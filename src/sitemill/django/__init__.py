"""A Django app. Add "sitemill.django" to INSTALLED_APPS for the `build_sitemaps` command."""

from .sitemaps import build

__all__ = ["build"]
