"""The HTTP Link header."""

import re
from collections.abc import Iterator

_LINK = re.compile(r'<([^<>]*)>((?:[^<"]|"[^"]*")*)')
_PARAMETER = re.compile(r';\s*(\w+)\s*=\s*(?:"([^"]*)"|([^\s;,]*))')


def header_links(header: str) -> Iterator[dict[str, str]]:
    """Each link as the attributes of a <link>. Of a repeated parameter the first counts, as RFC 8288 says of rel."""
    for href, parameters in _LINK.findall(header):
        found = {name.lower(): quoted or bare for name, quoted, bare in reversed(_PARAMETER.findall(parameters))}
        yield found | {"href": href}
