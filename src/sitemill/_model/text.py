"""Making other people's text safe to show."""

import re

# Both patterns are also run column-wise, so they keep to syntax that Polars shares.
USERINFO = r"//[^/?#\s]*@"
SECRET_PARAMETER = (
    r"(?i)([?&;](?:[\w-]*(?:password|passwd|pwd|token|secret|signature|credential)|sig|api_?key))=[^&;#\s]*"
)
_DATABASE_USERINFO = r"(?i)\b((?:postgres(?:ql)?|mysql|mariadb)(?:\+\w+)?://).*@"  # People leave / ? # unescaped here.


def redact(text: str) -> str:
    """Hide the credentials in any address within `text`."""
    text = re.sub(_DATABASE_USERINFO, r"\1***@", text)
    text = re.sub(r"(?i)((?:^|\s)(?:password|pwd)\s*=\s*)(?:'[^']*'|\S+)", r"\1***", text)  # A libpq string.
    return re.sub(SECRET_PARAMETER, r"\1=***", re.sub(USERINFO, "//***@", text))


def printable(text: str) -> str:
    """Spell out control characters, which a terminal would obey."""
    return text if text.isprintable() else "".join(c if c.isprintable() else ascii(c)[1:-1] for c in text)


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def byte_size(size: int) -> str:
    return f"{size / 1e6:,.1f} MB" if size >= 1e6 else f"{size / 1e3:.1f} kB" if size >= 1e3 else f"{size} B"
