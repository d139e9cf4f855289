"""What a root tag says about the entries below it."""

import re
from functools import lru_cache
from typing import NamedTuple

from .._model.extensions import EXTENSIONS, SITEMAP_NAMESPACE, Extension

USUAL_PREFIXES = {extension.prefix: extension.namespace for extension in EXTENSIONS}
EXACT = ("code", "yes-no")  # Kinds of value around which the XSD allows no white space.
_ATTRIBUTE = re.compile(r"""([^\s=<>"']{1,200})\s*=\s*(?:"([^"]*)"|'([^']*)')""")


class Context(NamedTuple):
    root: str = ""  # urlset, sitemapindex or feed; empty outside any.
    namespaces: tuple[tuple[str, str], ...] = tuple(USUAL_PREFIXES.items())

    @property
    def usual_extensions(self) -> tuple[Extension, ...]:
        """Those that are declared with their usual prefix."""
        return tuple(e for e in EXTENSIONS if (e.prefix, e.namespace) in self.namespaces)


def attributes_of(tag: str) -> dict[str, str]:
    return {name: double or single for name, double, single in _ATTRIBUTE.findall(tag)}


@lru_cache(maxsize=256)
def meant_namespace(written: str | None) -> str:
    """The official namespace that this one stands for, or else itself."""
    text = (written or "").lower()
    if not text or re.search(r"(?:sitemaps\.org/schemas/sitemap|google\.com/schemas/sitemap)/[\d.]+/?\s*$", text):
        return SITEMAP_NAMESPACE
    for extension in EXTENSIONS:
        if re.search(rf"/sitemaps?-{extension.prefix}/|w3\.org/.*{extension.prefix}", text):
            return extension.namespace
    return written or ""
