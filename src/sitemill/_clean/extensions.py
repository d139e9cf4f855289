"""Alternates, images, videos and news, cleaned as the table of fields says. A bad value costs as little as it can."""

import re
from collections.abc import Callable
from functools import partial
from urllib.parse import quote

import polars as pl

from .._model import limits
from .._model.extensions import EXTRA, SITEMAP_NAMESPACE, Extension, Field
from .._model.options import Options
from .._rows.batch import LIST_SEPARATOR, optional
from .._rules import RULES
from .column import Column, mapped
from .dates import DateReader
from .forms import CommonForms
from .languages import clean_hreflang
from .policy import rewrite
from .urls import LEGAL, STRAY_PERCENT, Base, clean_urls
from .values import FORBIDDEN_IN_XML, clean_code, clean_number, clean_text, clean_yes_no, trimmed

Found = Callable[[str, pl.Series, pl.Series], None]  # A rule, the positions of rows, and the values to show.

_OTHER_SCHEMES = {"href": "android-app|ios-app", "content_loc": "ftp"}
_FORBIDDEN_REFERENCE = "&#(?:0*(?:[0-8]|1[124-9]|2[0-9]|3[01])|5[5-7][0-9]{3}|6553[45]);"
_PREMIERE = "<video:premier_date>"
_SPOILED = "spoiled "  # Before a field's name: the column that says whether its value was rejected.
_AT = pl.col("at")


def clean_extra(raw: pl.Series) -> Column:
    column = Column(trimmed(raw))
    forms = CommonForms(column.values, _foreign_markup)
    markup = mapped(column.values.set(~forms.rest, None), _foreign_markup)
    for positions, made, fill in forms.found:
        markup.scatter(positions, fill(made))
    column.reject("extra-invalid", markup.is_null())
    column.values = markup
    return column


def _foreign_markup(text: str) -> str | None:
    from lxml import etree

    parser = etree.XMLParser(resolve_entities=False, remove_comments=True, remove_pis=True, remove_blank_text=True)
    try:
        root = etree.fromstring(f"<extra>{text}</extra>".encode(), parser)
    except etree.XMLSyntaxError:
        return None
    foreign = all(etree.QName(element).namespace not in (None, SITEMAP_NAMESPACE) for element in root)
    if not foreign or "".join(filter(None, [root.text, *(element.tail for element in root)])).strip():
        return None
    markup = "".join(etree.tostring(element, encoding="unicode", with_tail=False) for element in root)
    return markup.replace("\n", "&#10;")  # In a published file, only an entry's own end tag comes before a line feed.


class ItemCleaner:
    def __init__(self, options: Options, base: Base | None, dates: DateReader, audit: bool) -> None:
        self._audit = audit
        self._options = options
        self._base = base
        self._dates = dates

    def clean(self, extension: Extension, raw: pl.DataFrame, locs: pl.Series, found: Found) -> pl.DataFrame:
        """`raw` holds items in the order of their rows, whose cleaned addresses are `locs`."""
        invalid = f"{extension.rule_prefix}-value-invalid"
        columns = {"at": raw["at"]}
        for field in extension.columns:
            if field.name in raw.columns:
                given = raw[field.name]
                column = self._clean_field(field, given, invalid)
                if self._audit and field.kind not in ("text", "url", "list") and not field.required:
                    column.reject_blanks(invalid, given)
                for rule, positions in column.rejected + column.noted:
                    if rule in RULES:
                        found(rule, raw["at"].gather(positions), f"{field.xml_name}: " + given.gather(positions))
                columns[field.name] = column.values
                if column.rejected:
                    columns[_SPOILED + field.name] = column.reasons().is_not_null()
        items = _Items(extension, pl.DataFrame(columns), locs, found)
        items.demand_required()
        if items.frame.height:
            _OWN_RULES[extension.name](items)
        return items.frame.select(name for name in columns if not name.startswith(_SPOILED))

    def _clean_field(self, field: Field, raw: pl.Series, rule: str) -> Column:
        if field is EXTRA:
            return clean_extra(raw)
        if field.name == "hreflang":
            return clean_hreflang(raw)
        if field.name == "rel":
            return clean_code(raw, "[A-Za-z-]+(?: [A-Za-z-]+)*", "lower", rule)
        if field.kind in ("url", "date"):
            column = self._clean_address(field, raw) if field.kind == "url" else self._dates.dates(raw)
            column.rejected = [(rule, positions) for why, positions in column.rejected if why != "loc-missing"]
            return column
        if field.kind == "yes-no":
            return clean_yes_no(raw, rule)
        if field.kind in ("integer", "decimal"):
            return clean_number(raw, field.least, field.most, rule, whole=field.kind == "integer")
        if field.pattern:
            return self._clean_patterned(field, raw, rule)
        column = clean_text(raw)
        if field.kind == "list":
            for part in column.where(column.values.str.count_matches(LIST_SEPARATOR) >= field.most):
                part.note("video-too-long")
                part.values = part.values.str.split(LIST_SEPARATOR).list.head(field.most).list.join(LIST_SEPARATOR)
        elif field.most:
            for part in column.where(column.values.str.len_chars() > field.most):
                part.note("video-too-long")
                part.values = part.values.str.head(field.most).str.strip_chars_end()
        return column

    def _clean_patterned(self, field: Field, raw: pl.Series, rule: str) -> Column:
        mended = raw
        if field.name == "language":  # News has no regions, except for Chinese.
            mended = raw.str.replace(r"(?i)^([a-y][a-z]{1,2}|z[^h])[-_][a-z]{2}$", "${1}")
        elif field.name == "tvshow":
            start, rest = raw.str.splitn(_PREMIERE, 2).struct.unnest()
            day, end = rest.str.splitn("<", 2).struct.unnest()
            day = self._dates.dates(day).values.fill_null("invalid")
            mended = (start + _PREMIERE + day + "<" + end).fill_null(raw)
        column = clean_code(mended, field.pattern, field.case, rule)
        column.reject(rule, column.has(f"{FORBIDDEN_IN_XML}|{_FORBIDDEN_REFERENCE}"))
        if field.name == "segments":
            column.reject(rule, column.has(rf"[\[\]]|{STRAY_PERCENT}|#[^<]*#|>[^<h][^<]*</"))
        column.note("value-format", mended != raw)
        return column

    def _clean_address(self, field: Field, raw: pl.Series) -> Column:
        if field.name == "href":
            column = clean_urls(raw, self._base, policy=partial(rewrite, options=self._options))
        elif raw.str.contains("#", literal=True).any():  # To a player or a picture, a fragment has meaning.
            addresses, fragments = raw.str.splitn("#", 2).struct.unnest()
            column = clean_urls(addresses, self._base)
            encoded = mapped(fragments, _fragment)
            column.note("loc-illegal-character", encoded != fragments)
            column.values += ("#" + encoded).fill_null("")
        else:
            column = clean_urls(raw, self._base)
        if column.rejected and field.name in _OTHER_SCHEMES:
            allowed = raw.str.contains(f"^(?:{_OTHER_SCHEMES[field.name]})://(?:[{LEGAL}]|%[0-9A-Fa-f]{{2}})+$")
            column.values = raw.zip_with(allowed.fill_null(False), column.values)
            column.rejected = [
                (why, positions.filter(~allowed.gather(positions))) for why, positions in column.rejected
            ]
        return column


def _fragment(text: str) -> str:
    return re.sub(f"[^{LEGAL}%]|%(?![0-9A-Fa-f]{{2}})", lambda found: quote(found[0]), text.rstrip())


class _Items:
    """Items with clean values, from which those that break a rule are dropped."""

    def __init__(self, extension: Extension, frame: pl.DataFrame, locs: pl.Series, found: Found) -> None:
        self.frame = frame
        self._extension = extension
        self._locs = locs
        self._found = found
        self._incomplete = f"{extension.rule_prefix}-incomplete"

    def _lacks(self, *names: str) -> pl.Expr:
        return pl.all_horizontal(optional(self.frame, name).is_null() for name in names) & _AT.is_not_null()

    def _spoiled(self, *names: str) -> pl.Expr:
        """One of these values was rejected, which has been reported already."""
        return pl.any_horizontal(False, *(_SPOILED + name for name in names if _SPOILED + name in self.frame.columns))

    def _tell(self, rule: str, bad: pl.Expr, shown: str, quietly: pl.Expr | bool) -> pl.Series:
        mask = self.frame.select(bad.fill_null(False)).to_series()
        if mask.any():
            at = self.frame.filter(pl.lit(mask).and_(pl.any_horizontal(quietly).not_()))["at"]
            self._found(rule, at, self._locs.gather(at).fill_null("") + f" ({shown})")
        return mask

    def _drop(self, rule: str, bad: pl.Expr, shown: str, quietly: pl.Expr | bool = False) -> None:
        mask = self._tell(rule, bad, shown, quietly)
        if mask.any():
            self.frame = self.frame.filter(~mask)

    def _demand(self, *names: str) -> None:
        if not any(name in self.frame.columns and not self.frame[name].has_nulls() for name in names):
            self._drop(self._incomplete, self._lacks(*names), "no " + " or ".join(names), self._spoiled(*names))

    def demand_required(self) -> None:
        for field in (*self._extension.attributes, *self._extension.fields):
            if field.required:
                self._demand(field.name)
            for attribute in field.attributes if field.name in self.frame.columns else ():
                if attribute.required:  # A restriction that neither allows nor denies says nothing.
                    unclear = ~self._lacks(field.name) & self._lacks(attribute.name)
                    shown = f"{field.name} has no {attribute.tag}"
                    self._tell(self._incomplete, unclear, shown, self._spoiled(attribute.name))
                    self.frame = self.frame.with_columns(pl.when(~unclear).then(field.name))

    def images(self) -> None:
        past, further = (_AT.eq_missing(_AT.shift(limits.MAX_IMAGES + more)) for more in (0, 1))
        self._drop("too-many-images", past, "past the limit", quietly=further)

    def news(self) -> None:
        self._drop("element-repeated", _AT.eq(_AT.shift(1)), "news:news")

    def videos(self) -> None:
        self._demand("content_loc", "player_loc")
        page = pl.lit(self._locs.gather(self.frame["at"]))
        own = (optional(self.frame, "content_loc") == page) | (optional(self.frame, "player_loc") == page)
        self._drop("video-is-page", own, "the page itself")

    def alternates(self) -> None:
        if "href" not in self.frame.columns:
            return
        plain = (optional(self.frame, "rel") == "alternate") & pl.col("href").str.starts_with("http")
        unclear = self._lacks("rel") | (plain & self._lacks("hreflang", "media"))
        self._drop(self._incomplete, unclear, "no rel, hreflang or media", self._spoiled("rel", "hreflang"))
        if "hreflang" not in self.frame.columns:
            return
        codes = pl.lit(mapped(self.frame["hreflang"], str.lower))
        kind = codes.hash() ^ _AT.hash(1) ^ optional(self.frame, "media").hash(2)
        again = ~kind.is_first_distinct() & pl.col("hreflang").is_not_null()
        same = ~(kind ^ pl.col("href").hash(3)).is_first_distinct()
        self._drop("hreflang-conflict", again, "a code stands twice", quietly=same)

        links = self.frame.drop_nulls("hreflang")
        linked = links["at"].filter(links["at"].ne_missing(links["at"].shift(1)))
        selves = links["at"].filter(links["href"] == self._locs.gather(links["at"]))
        missing = linked.filter(~linked.is_in(selves.implode()) & self._locs.gather(linked).is_not_null())
        self._found("hreflang-no-self-link", missing, self._locs.gather(missing))


_OWN_RULES = {"alternates": _Items.alternates, "images": _Items.images, "videos": _Items.videos, "news": _Items.news}
