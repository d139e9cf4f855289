"""Alternates, images, videos and news, cleaned as the table of fields says. A bad value costs as little as it can."""

from collections.abc import Callable
from functools import partial

import polars as pl

from .._model import limits
from .._model.extensions import ALTERNATES, EXTRA, IMAGES, NEWS, SITEMAP_NAMESPACE, VIDEOS, Extension, Field
from .._model.options import Options
from .._rows.batch import LIST_SEPARATOR, optional
from .._rules import RULES
from .column import Column, mapped
from .dates import DateReader
from .languages import clean_hreflang
from .policy import rewrite
from .urls import LEGAL, Base, clean_urls
from .values import clean_code, clean_number, clean_text, clean_yes_no, trimmed

Found = Callable[[str, pl.Series, pl.Series], None]  # A rule, the positions of rows, and the values to show.

_OTHER_SCHEMES = {"href": "android-app|ios-app", "content_loc": "ftp"}
_AT = pl.col("at")


def clean_extra(raw: pl.Series) -> Column:
    column = Column(trimmed(raw))
    markup = mapped(column.values, _foreign_markup)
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
    def __init__(self, options: Options, base: Base | None, dates: DateReader) -> None:
        self._options = options
        self._base = base
        self._dates = dates

    def clean(self, extension: Extension, raw: pl.DataFrame, locs: pl.Series, found: Found) -> pl.DataFrame:
        """`raw` holds items in the order of their rows, whose cleaned addresses are `locs`."""
        invalid, incomplete = f"{extension.rule_prefix}-value-invalid", f"{extension.rule_prefix}-incomplete"
        values, spoiled = {}, {}
        for field in extension.columns:
            if field.name in raw.columns:
                column = self._clean_field(field, raw[field.name], invalid)
                for rule, positions in column.rejected + column.noted:
                    if rule in RULES:
                        found(
                            rule, raw["at"].gather(positions), f"{field.xml_name}: " + raw[field.name].gather(positions)
                        )
                values[field.name] = column.values
                if column.rejected:
                    spoiled[f"spoiled {field.name}"] = column.reasons().is_not_null()
        items = pl.DataFrame({"at": raw["at"], **values, **spoiled})

        def lacks(*names: str) -> pl.Expr:
            return pl.all_horizontal(optional(items, name).is_null() for name in names) & _AT.is_not_null()

        def was_spoiled(*names: str) -> pl.Expr:
            return pl.any_horizontal(False, *(f"spoiled {name}" for name in names if f"spoiled {name}" in spoiled))

        def drop(rule: str, bad: pl.Expr, shown: str, quietly: pl.Expr | None = None) -> pl.DataFrame:
            mask = items.select(bad.fill_null(False)).to_series()
            if not mask.any():
                return items
            told = items.filter(mask if quietly is None else ~quietly & mask)
            found(rule, told["at"], locs.gather(told["at"]).fill_null("") + f" ({shown})")
            return items.filter(~mask)

        needed = [[field.name] for field in (*extension.attributes, *extension.fields) if field.required]
        for names in needed + ([["content_loc", "player_loc"]] if extension is VIDEOS else []):
            items = drop(incomplete, lacks(*names), "no " + " or ".join(names), was_spoiled(*names))
        for field in extension.fields:
            for attribute in field.attributes if field.name in values else ():
                if attribute.required:  # A restriction that neither allows nor denies says nothing.
                    unclear = ~lacks(field.name) & lacks(attribute.name)
                    drop(incomplete, unclear, f"{field.name} has no {attribute.tag}", was_spoiled(attribute.name))
                    items = items.with_columns(pl.when(~unclear).then(field.name))

        if not items.height:
            return items
        if extension is IMAGES and items.height > limits.MAX_IMAGES:
            rank = _AT.eq(_AT.shift(limits.MAX_IMAGES)).fill_null(False)
            items = drop(
                "too-many-images",
                rank,
                "past the limit",
                quietly=_AT.eq(_AT.shift(limits.MAX_IMAGES + 1)).fill_null(False),
            )
        elif extension is NEWS:
            items = drop("element-repeated", _AT.eq(_AT.shift(1)), "news:news")
        elif extension is VIDEOS:
            page = pl.lit(locs).gather(_AT)
            own = (optional(items, "content_loc") == page) | (optional(items, "player_loc") == page)
            items = drop("video-is-page", own & _AT.is_not_null(), "the page itself")
        elif extension is ALTERNATES:
            plain = (optional(items, "rel") == "alternate") & pl.col("href").str.starts_with("http")
            unclear = lacks("rel") | (plain & lacks("hreflang", "media"))
            items = drop(incomplete, unclear, "no rel, hreflang or media", was_spoiled("rel", "hreflang"))
            if "hreflang" in values:
                code = pl.col("hreflang").str.to_lowercase().hash() ^ _AT.hash()
                again = ~code.is_first_distinct() & pl.col("hreflang").is_not_null()
                same = ~(code ^ pl.col("href").hash()).is_first_distinct()
                items = drop("hreflang-conflict", again, "a code stands twice", same)
                _note_missing_self_links(items.filter(pl.col("hreflang").is_not_null()), locs, found)
        return items.drop(list(spoiled))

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
            return clean_code(raw, field.pattern, field.case, rule)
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

    def _clean_address(self, field: Field, raw: pl.Series) -> Column:
        policy = partial(rewrite, options=self._options) if field.name == "href" else None
        column = clean_urls(raw, self._base, policy=policy)
        if column.rejected and field.name in _OTHER_SCHEMES:
            allowed = raw.str.contains(f"^(?:{_OTHER_SCHEMES[field.name]})://(?:[{LEGAL}]|%[0-9A-Fa-f]{{2}})+$")
            column.values = raw.zip_with(allowed.fill_null(False), column.values)
            column.rejected = [
                (why, positions.filter(~allowed.gather(positions))) for why, positions in column.rejected
            ]
        return column


def _note_missing_self_links(links: pl.DataFrame, locs: pl.Series, found: Found) -> None:
    linked = links["at"].filter(links["at"].ne_missing(links["at"].shift(1)))
    selves = links["at"].filter(links["href"] == locs.gather(links["at"]))
    missing = linked.filter(~linked.is_in(selves.implode()) & locs.gather(linked).is_not_null())
    found("hreflang-no-self-link", missing, locs.gather(missing))
