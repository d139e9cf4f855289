"""From any text to a valid `loc`, or to the reason why there is none."""

import re
from collections.abc import Callable
from functools import cache, lru_cache
from string import hexdigits
from typing import NamedTuple
from urllib.parse import quote

import ada_url
import polars as pl

from .._model.errors import OptionError
from .._model.limits import MAX_LOC_LENGTH, MIN_LOC_LENGTH
from .._model.text import redact
from .._rows.batch import mask_at
from .column import VALUE, Column, each, mapped

LEGAL = r"A-Za-z0-9\-._~!$&'()*+,;=:@/?"  # What RFC 3986 allows after the host, escapes aside.
CONTROL = r"[\x00-\x1f\x7f-\x9f]"
_PADDING = "".join(map(chr, range(0x2000, 0x200C))) + " \t\n\r\x0b\x0c\xa0\u200e\u200f\u202f\u2060\u3000\ufeff"
_ORIGIN = r"(?i)^https?://[^/?#\\]*"
_PLAUSIBLE_HOST = re.compile(r"(?!0\.[0-9.]+$)(?:[a-z0-9_-]{1,63}\.)+[a-z0-9-]{1,63}\.?|\[[0-9a-f:]+\]|localhost")
_PLAIN_ORIGIN = r"^https?://(?:[a-z0-9-]{1,63}\.)+[a-z]{2,63}/"  # Canonical as it stands, punycode aside.
STRAY_PERCENT = r"%[0-9A-Fa-f]?(?:[^0-9A-Fa-f]|$)"
_LEGAL_OR_NOT_ASCII = bytes(byte for byte in range(256) if byte > 127 or re.match(f"[{LEGAL}]", chr(byte)))
_UNRESERVED_OR_LOWER_CASE_ESCAPE = r"%(?:[a-f]|.[a-f]|2[DE]|3[0-9]|[46][1-9A-F]|[57][0-9A]|5F|7E)"


class Base(NamedTuple):
    origin: str
    path: str  # Empty, or with a slash at its start and none at its end.

    @property
    def url(self) -> str:
        return self.origin + self.path


def parse_base(url: str, flag: str = "--base-url") -> Base:
    origin = canonical_origin(url.strip(), any_host=True)
    if "://" not in origin or re.search(r"[?#]", url):
        raise OptionError(f'{flag} must look like https://example.com or https://example.com/docs, not "{redact(url)}"')
    path = re.sub(_ORIGIN, "", url.strip())
    if re.search(f"[^{LEGAL}]|/\\.", path):
        column = Column(pl.Series([path]))
        _clean_rest(column, "strip")
        path = column.values[0]
        if path is None:
            raise OptionError(f"{flag} holds a control character or text that is not UTF-8")
    return Base(origin, path.rstrip("/"))


def origin_of(loc: str) -> str:
    return "/".join(loc.split("/", 3)[:3])


def origins_of(locs: pl.Series) -> pl.Series:
    """Of cleaned addresses. Mostly there is just one, which is quick to confirm."""
    first = origin_of(locs.first(ignore_nulls=True) or "")  # type: ignore[arg-type]
    if locs.str.starts_with(first + "/").all(ignore_nulls=False):
        return pl.repeat(first, len(locs), eager=True)
    parts = VALUE.str.split_exact("/", 2).struct
    return each(locs, parts[0] + "//" + parts[2])


@lru_cache(maxsize=65_536)
def canonical_origin(url: str, any_host: bool = False) -> str:
    """The origin as it should be written, or else the name of a rule."""
    typed = re.match(_ORIGIN, url)
    if typed and "@" in typed[0]:
        return "loc-credentials"
    if typed and re.search(CONTROL, typed[0]):
        return "loc-control-character"
    if typed and typed[0].lower().endswith(("http:", "https:")):  # A base URL was put before a full URL.
        return "loc-host-invalid"
    try:
        parsed = ada_url.URL(typed[0] + "/" if typed else "")
    except ValueError:
        return "loc-host-invalid"
    host = parsed.hostname
    return parsed.origin if _PLAUSIBLE_HOST.fullmatch(host) or (any_host and host.isalnum()) else "loc-host-invalid"


class Addresses(Column):
    before_policy: pl.Series
    suspects: pl.Series  # The few that `note_suspicious` need look at.
    typed_escapes: bool


def clean_urls(
    raw: pl.Series,
    base: Base | None,
    scope: Base | None = None,
    fragments: str = "strip",
    policy: Callable[[Column], None] | None = None,
) -> Addresses:
    """Paths go below `base`, and whatever is not below `scope` is rejected. Nulls stay null, with no reason."""
    column = Addresses(raw)
    unusual = column.has(_UNUSUAL).fill_null(False)
    column.typed_escapes = bool(base and "%" in base.path)
    for part in column.where(unusual):
        part.values = part.values.str.strip_chars(_PADDING)
        column.typed_escapes |= part.has_text("%").any()
    if base:
        for paths in column.where(column.values.str.starts_with("/")):
            start = pl.when(VALUE.str.starts_with("//")).then(pl.lit(base.origin.split("/")[0]))
            paths.values = each(paths.values, start.otherwise(pl.lit(base.url)) + VALUE)

    # Addresses that start with a known good origin need not be taken apart. IPv6 brackets would be encoded.
    home = base.origin if base else canonical_origin(str(column.values.first(ignore_nulls=True)))
    at_home = column.values.str.starts_with(home + "/") & ("://" in home and "[" not in home)
    for elsewhere in column.where(~at_home):
        plain = elsewhere.has(_PLAIN_ORIGIN) & ~elsewhere.has_text("xn--")
        for part in elsewhere.where(plain & unusual.filter(~at_home)):
            _clean_rest(part, fragments)
        for part in elsewhere.where(~plain):
            _clean_whole(part, base, fragments)
    for part in column.where(at_home & unusual):
        _clean_rest(part, fragments)

    hinted = [positions for mark, positions in column.noted if mark == _UNUSUAL]
    column.suspects = mask_at(pl.concat([pl.Series(dtype=pl.UInt32), *hinted]), len(raw))
    column.noted = [(mark, positions) for mark, positions in column.noted if mark != _UNUSUAL]
    column.before_policy = column.values
    if policy:
        policy(column)
    if scope:
        reject_out_of_scope(column, scope)
    length = column.values.str.len_bytes()
    for part in column.where(~length.is_between(MIN_LOC_LENGTH, MAX_LOC_LENGTH)):
        part.reject("loc-too-short", part.values.str.len_bytes() < MIN_LOC_LENGTH)
        part.reject("loc-too-long")
    return column


def reject_out_of_scope(column: Column, base: Base) -> None:
    host = re.escape(re.sub(r"^https?://|:\d+$", "", base.origin))
    for part in column.where(~column.values.str.starts_with(base.url + "/")):
        part.reject("loc-other-host", ~part.has(rf"^https?://{host}[:/]"))
        part.reject("loc-outside-base", ~part.has(rf"^{re.escape(base.url)}(?:[/?]|$)"))


def _clean_whole(column: Column, base: Base | None, fragments: str) -> None:
    for part in column.where(~column.has(r"(?i)^https?://")):
        part.reject("loc-missing", part.values == "")
        part.reject("loc-control-character", part.has(CONTROL))
        part.reject("loc-host-invalid", part.has(r"(?i)^https?:"))
        part.reject("loc-scheme", part.has(r"(?i)^[a-z][a-z0-9+-]*:(?:[^0-9]|\d{6})"))
        part.reject("loc-relative")

    typed = column.values.str.extract_all(_ORIGIN).list.first()
    own = base.origin if base else None  # The base may have a one-word host, as in a container.
    origins = mapped(typed, lambda text: own if canonical_origin(text, True) == own else canonical_origin(text))
    for rule in ("loc-credentials", "loc-control-character", "loc-host-invalid"):
        column.reject(rule, origins == rule)
    column.note("loc-not-normalised", origins != typed)

    column.values = column.values.str.strip_prefix(typed)
    for part in column.where(~column.values.str.starts_with("/")):
        part.values = "/" + part.values.str.strip_prefix("\\")
    for part in column.where(column.has(_UNUSUAL)):
        _clean_rest(part, fragments)
    column.values = origins + column.values


def _clean_rest(column: Column, fragments: str) -> None:
    """Everything after the host. A canonical origin in front comes through unchanged."""
    text: bytes = column.values.str.join("").cast(pl.Binary).item()  # Shows at once which steps are needed.
    if b"%" in text or b"&" in text or b"=" in text:
        column.note(_UNUSUAL)
    may_have_dots = b"%" in text or b"\\" in text or column.has_text("/.").any()
    _encode(column, text, fragments)
    if may_have_dots:
        for dotted in column.where(column.has(r"^[^?]*/(?:\.|%2[eE]){1,2}(?:[/?]|$)")):
            dotted.note("loc-not-normalised")
            dotted.values = mapped(dotted.values, _without_dot_segments)


def _without_dot_segments(address: str) -> str:
    path, mark, query = address.partition("?")
    origin = "" if path.startswith("/") else origin_of(path)
    return origin + ada_url.URL("http://host" + path.removeprefix(origin)).pathname + mark + query


def _encode(column: Column, text: bytes, fragments: str) -> None:
    found = {chr(byte) for byte in set(text.translate(None, _LEGAL_OR_NOT_ASCII))}
    is_ascii = text.isascii()
    if re.search(CONTROL, "".join(found)) or b"\xc2" in text:  # The first byte of U+0080 to U+00BF.
        column.reject("loc-control-character", column.has(CONTROL))
    if not is_ascii:
        column.reject("loc-bad-encoding", column.has_text("\ufffd"))
    if "#" in found:
        for part in column.where(column.has_text("#")):
            part.reject("loc-hash-route", part.has(r"^[^#]*#[/!]"))
            (part.reject if fragments == "skip" else part.note)("loc-has-fragment")
            part.values = part.values.str.split_exact("#", 0).struct[0]
    illegal = [character for character in sorted(found - {"#", "%"}) if character.isprintable()]
    if illegal:
        column.note("loc-illegal-character", column.values.str.contains_any(illegal))
    if "%" in found:
        for part in column.where(column.has(STRAY_PERCENT)):
            part.note("loc-illegal-character", ~part.values.str.contains_any(illegal) if illegal else None)
            part.replace("%", "%25", literal=True)
            part.replace(r"%25([0-9A-Fa-f]{2})", "%${1}")
    if "\\" in found:  # Browsers read it as a slash, in the path only.
        column.values = on_path(column.values, PATH.str.replace_all("\\", "/", literal=True))
    for character in illegal:
        column.replace(character, quote(character), literal=True)
    if not is_ascii:
        for part in column.where(column.values.str.len_chars() != column.values.str.len_bytes()):
            part.note("loc-not-ascii")
            # No value holds a # by now. In a fragment, ada-url encodes what is not ASCII and leaves what is legal.
            encoded = ada_url.URL("x:#" + part.values.str.join("#").item()).hash[1:]
            part.values = pl.Series(part.values.name, [encoded]).str.split("#").explode()


PATH = pl.col("field_0")


def on_path(locs: pl.Series, change: pl.Expr) -> pl.Series:
    """Apply an expression of `PATH`, which is all that comes before the query."""
    parts = locs.str.splitn("?", 2).struct.unnest()
    return (
        parts.select(pl.concat_str(change, "field_1", separator="?", ignore_nulls=True))
        .to_series()
        .zip_with(locs.is_not_null(), locs)
    )


@cache
def _equivalent_escapes() -> tuple[list[str], list[str]]:
    escapes = [f"%{high}{low}" for high in hexdigits for low in hexdigits]
    return escapes, [quote(bytes.fromhex(escape[1:]), safe="") for escape in escapes]


def page_keys(locs: pl.Series, ignore_slash: bool, typed_escapes: bool = True) -> pl.Series:
    """Text that is equal for two cleaned addresses if they are one page. Only escapes that were typed can vary."""
    column = Column(locs)
    for escaped in column.where(column.has_text("%")) if typed_escapes else ():
        for part in escaped.where(escaped.has(_UNRESERVED_OR_LOWER_CASE_ESCAPE)):
            part.values = part.values.str.replace_many(*_equivalent_escapes())
    if ignore_slash:
        for part in column.where(column.values.str.ends_with("/") | column.has_text("/?")):
            queried = part.has_text("?")
            for plain in part.where(~queried):
                plain.values = plain.values.str.strip_chars_end("/")
            for query in part.where(queried):
                query.values = on_path(query.values, PATH.str.strip_chars_end("/"))
    return column.values.alias("key")


TRACKING_NAMES = r"utm_[^=&]*|gclid|fbclid|msclkid|yclid|dclid|mc_cid|mc_eid|srsltid|_ga"
SESSION_NAMES = "phpsessid|jsessionid|aspsessionid[a-z]*|session_?id|sessid|oscsid|zenid|cftoken"
_HINTS = "%25|&amp;|utm_|clid=|clkid=|mc_|srsltid|_ga=|sess|Sess|SESS|sid=|SID=|nid=|CFT|cft"  # Quick to search for.
_UNUSUAL = rf"[^{LEGAL}]|/\.|{_HINTS}"  # One search finds the few addresses that need any other.


def note_suspicious(column: Addresses) -> None:
    """Valid addresses that are unlikely to be canonical."""
    for suspects in column.where(column.suspects):
        for part in suspects.where(suspects.has(_HINTS)):
            part.note("loc-double-encoded", part.has(r"%25[2-9A-Fa-f][0-9A-Fa-f]|&amp;"))
            part.note("loc-tracking-parameter", part.has(f"[?&](?:{TRACKING_NAMES})="))
            part.note("loc-session-parameter", part.has(f"(?i)[?&;](?:{SESSION_NAMES})="))
