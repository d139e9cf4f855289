"""Making other people's text safe to show."""

import re

# Each match keeps its first group, which the text after it follows. The patterns are also run column-wise, so they keep
# to syntax that Polars shares.
SECRETS = {
    r"(?i)\b((?:postgres(?:ql)?|mysql|mariadb)(?:\+\w+)?://).*@": "***@",  # People leave / ? # unescaped here.
    r"(?i)((?:^|\s)(?:password|pwd)\s*=\s*)(?:'[^']*'|\S+)": "***",  # A libpq string.
    r"(//)[^/?#\s]*@": "***@",
    r"(?i)([?&;](?:[\w-]*(?:password|passwd|pwd|token|secret|signature|credential)|sig|api_?key))=[^&;#\s]*": "=***",
}
SIGN_OF_A_SECRET = "[@=]"  # Each of them holds one.


def redact(text: str) -> str:
    """Hide the credentials in any address within `text`."""
    for pattern, mask in SECRETS.items():
        text = re.sub(pattern, r"\1" + mask, text)
    return text


def printable(text: str) -> str:
    """Spell out control characters, which a terminal would obey."""
    return text if text.isprintable() else "".join(c if c.isprintable() else ascii(c)[1:-1] for c in text)


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def byte_size(size: int) -> str:
    return f"{size / 1e6:,.1f} MB" if size >= 1e6 else f"{size / 1e3:.1f} kB" if size >= 1e3 else f"{size} B"
