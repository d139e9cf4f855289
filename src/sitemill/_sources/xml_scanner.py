"""Cuts a stream of XML into stretches of whole entries, minding only what could hide or change an entry's meaning."""

import re
from collections.abc import Generator, Iterable, Iterator
from dataclasses import dataclass

from .._formats.markup import escape, read_comment
from .._io.streams import HEAD_BYTES, within_limit
from .._model.errors import DamagedError, SourceError
from .._model.extensions import NEWS, SITEMAP_NAMESPACE
from .._rows.batch import Batch, Part, Task, as_text, left_out, ready
from .document import Document, Reading
from .xml_context import Context, attributes_of, meant_namespace
from .xml_plain import END, ParseUrlset

SITEMAP_TAG = re.compile(rb"(?i:<(?:[\w.-]+:)?(?:urlset|sitemapindex|url|sitemap|loc|rss|feed|rdf)[\s>/])")

# Every choice starts with plain text, which makes the search fast. A comment or CDATA section with no "<" in it hides
# nothing, and is left to the threads that parse.
_TOKENS = (
    r"<!--(?:[^<-]|-[^<-]|--+[^<>-])*-*(?:<(?s:.*?)(?:-->|END)|END)"
    r"|<!\[CDATA\[(?:[^<\]]|\][^<\]]|\]\]+[^<>\]])*\]*(?:<(?s:.*?)(?:\]\]>|END)|END)"
    r"|<\?[^<>]*>|<!(?:DOCTYPE|doctype)[^<>]*>?|<!ENTITY"
    r"|<(?:urlset|sitemap|rss|feed|rdf:RDF)[^<>]*>|</(?:urlset|sitemapindex|rss|feed|rdf:RDF)\s*>|:urlset|:sitemapindex"
)
_ANY_TOKEN = r"<[!?]|urlset|sitemap|[</](?:rss|feed|rdf:RDF)"  # Faster still, and most of a large file has none.
_TOKEN = re.compile(_TOKENS.replace("END", r"\Z").encode())
_ROOT = re.compile(rb"<(/?)(urlset|sitemapindex|rss|feed|rdf:RDF|sitemap)[\s/>]")
_PREFIXED = re.compile(rb"<([A-Za-z_][\w.-]*):(?:urlset|sitemapindex|url|sitemap|feed)[\s/>]")
_DECLARATION = re.compile(
    rb"""<\?xml\s+version\s*=\s*(["'])1\.\d+\1(?:\s+encoding\s*=\s*(["'])[\w.-]+\2)?(?:\s+standalone\s*=\s*(["'])(?:yes|no)\3)?\s*\?>"""
)
_WELL_FORMED_TAG = re.compile(rb"""<[\w:]+(?:\s+[\w:.-]+\s*=\s*(?:"[^"]*"|'[^']*'))*\s*/?>""")
_ENTRY_START = re.compile(rb"<(url|sitemap|item|entry)(?:[\s>]|\Z)")
_COMMENT_OR_SPACE = re.compile(rb"(?:\s|\xef\xbb\xbf|<!--[^<]*?-->)*+")
_END = END.encode()
_MOST_PREFIXES = 16
_LONGEST_ROOT = 16 * 1024


@dataclass(frozen=True)
class _ParseFeed:
    reading: Reading
    context: Context

    def __call__(self, parts: list[Part]) -> Batch:
        from .feeds import read_feed  # Plain sitemaps need no lxml.

        return read_feed(parts, self.reading, self.context)


class Scanner:
    def __init__(self, document: Document, reading: Reading, line: int = 1) -> None:
        self._document = document
        self._reading = reading
        self._line = line  # Of the start of what is held.
        self._held: list[bytes] = []
        self._context = Context()
        self._prefixes: list[bytes] = []
        self._has_children = self._started = self._told_loose = False
        self._seen = line > 1
        self._roots = 0

    def tasks(self, chunks: Iterable[bytes], start: bytes = b"") -> Iterator[Task]:
        data, damage = start, None
        try:
            for chunk in chunks:
                # Most likely it will be cut after its last entry, and cutting it now saves a copy.
                cut = at + len(_END) if (at := chunk.rfind(_END, -HEAD_BYTES)) >= 0 else len(chunk)
                data = yield from self._scan(b"".join((within_limit(data), memoryview(chunk)[:cut])), last=False)
                data += chunk[cut:]
        except DamagedError as error:
            damage = error
        yield from self._scan(data, last=True)
        if damage:
            raise damage
        if not self._seen:
            raise SourceError("it is XML, but neither a sitemap nor a feed")

    def _found(self, rule: str, value: bytes | str) -> None:
        line = self._line + sum(piece.count(b"\n") for piece in self._held)
        text = value if isinstance(value, str) else value[:300].decode(errors="replace")
        self._reading.run.findings.add(rule, self._document.source, line, " ".join(text.split()))

    def _unprefixed(self, data: bytes) -> bytes:
        for prefix in self._prefixes:
            data = data.replace(b"<" + prefix + b":", b"<").replace(b"</" + prefix + b":", b"</")
        return data

    def _scan(self, data: bytes, last: bool) -> Generator[Task, None, bytes]:
        """Returns what must wait for more."""
        if not self._seen and (first := SITEMAP_TAG.search(data, 0, HEAD_BYTES)):
            self._seen = True
            self._document.may_be_empty = "retired" in read_comment(data[: first.start()].decode(errors="replace"))
            if prefixed := _PREFIXED.match(data, first.start()):
                self._prefixes.append(prefixed[1])
        data = self._unprefixed(data)
        end = len(data) if last or data.endswith(_END) else max(data.rfind(b"<"), 0)
        if not last and len(data) - end > HEAD_BYTES:  # Lines of text, not a tag.
            end = max(end, data.rfind(b"\n") + 1)
        scanned, at, searched = data[:end], 0, 0
        for token in _tokens(scanned):
            start = data.find(token, searched)
            searched = start + len(token)
            if token.startswith(b":"):
                prefixed = _PREFIXED.match(data, data.rfind(b"<", 0, start))
                if prefixed and prefixed[1] not in self._prefixes and len(self._prefixes) < _MOST_PREFIXES:
                    self._prefixes.append(prefixed[1])
                    return (yield from self._scan(data[at:], last))
                continue
            self._held.append(data[at:start])
            at = searched
            if token.startswith((b"<!--", b"<![")) and not token.endswith(b"-->" if token[2:3] == b"-" else b"]]>"):
                at, end = (end, end) if last else (start, start)
                self._document.truncated = last
                break
            yield from self._take(token)
        self._held.append(scanned[at:end])
        if last:
            yield from self._finish()
            return b""
        held = b"".join(self._held)
        cut = self._safe_cut(held)
        self._held = [held[:cut]]
        yield from self._flush()
        return held[cut:] + data[end:]

    def _safe_cut(self, held: bytes) -> int:
        """The end of the last whole entry; or a later place, if much follows it that no entry is open for."""
        tags = [b"item", b"entry"] if self._context.root == "feed" else [b"sitemap" if self._has_children else b"url"]
        cut = max((at + len(tag) + 3 for tag in tags if (at := held.rfind(b"</" + tag + b">")) >= 0), default=0)
        if len(held) - cut > HEAD_BYTES:
            starts = [found.start() for found in _ENTRY_START.finditer(held, cut)]
            last_tag = held.rfind(b"<", cut)
            near_end = last_tag >= 0 and len(held) - last_tag < HEAD_BYTES
            return starts[-1] if starts else max(cut, held.rfind(b"<loc>", cut)) if near_end else held.rfind(b"\n") + 1
        return cut

    def _take(self, token: bytes) -> Iterator[Task]:
        breaks = b"\n" * token.count(b"\n")
        root = _ROOT.match(token)
        if token.startswith(b"<!["):
            self._held.append(escape(token[9:-3].decode(errors="replace")).encode())
        elif token.startswith(b"<!--"):
            self._held.append(breaks)
        elif token == b"<!ENTITY":
            raise SourceError("it declares XML entities, which no sitemap needs and which are never expanded")
        elif token.startswith(b"<?") and not re.match(rb"<\?xml\s", token):
            self._held.append(breaks)
        elif token.startswith((b"<?", b"<!")):
            self._prolog(token)
            yield from self._flush()
            self._line += len(breaks)
        elif not root or root[2] == b"sitemap":
            self._has_children |= bool(root) and self._context.root != "feed"
            self._held.append(token)
        else:
            yield from self._flush()
            self._root(token, root[2].decode(), closes=bool(root[1]))
            self._line += len(breaks)

    def _prolog(self, token: bytes) -> None:
        before = b"".join(self._held)
        if token.startswith(b"<!"):
            self._found("xml-doctype", token)
        elif not _DECLARATION.fullmatch(token):
            self._found("xml-malformed", token)
        elif not self._started and before and _COMMENT_OR_SPACE.fullmatch(before):
            self._found(
                "xml-stray-content" if b"<" in before else "xml-leading-whitespace", "before the XML declaration"
            )
        elif self._context.root:
            self._found("xml-malformed", token)

    def _root(self, token: bytes, name: str, closes: bool) -> None:
        name = name if name in ("urlset", "sitemapindex") else "feed"
        if closes:
            if self._context.root != name:
                self._found("xml-malformed", token)
            self._context = self._context._replace(root="")
            return
        if len(token) > _LONGEST_ROOT:  # Its declarations are parsed again with each broken entry.
            raise SourceError(f"its root tag is over {_LONGEST_ROOT >> 10} KiB long")
        self._roots, self._seen = self._roots + 1, True
        if self._roots > 1:
            self._found("xml-several-documents", token)
        else:
            self._document.kind = {"urlset": "urlset", "sitemapindex": "index"}.get(name, "feed")  # type: ignore[assignment]
        if not _WELL_FORMED_TAG.fullmatch(token):
            self._found("xml-malformed", token)
        attributes = attributes_of(token.decode(errors="replace"))
        prefixed = {key[6:]: value for key, value in attributes.items() if re.fullmatch(r"xmlns:[A-Za-z_][\w.-]*", key)}
        if name != "feed":
            own = [prefixed[p.decode()] for p in self._prefixes if p.decode() in prefixed] or [
                attributes.get("xmlns", "")
            ]
            wrong = [uri for uri in prefixed.values() if uri != meant_namespace(uri) != SITEMAP_NAMESPACE]
            for uri in wrong + ([] if SITEMAP_NAMESPACE in own else own[:1]):
                self._found("namespace-wrong", uri or f"<{name}> has none")
            for key in attributes:
                if ":" in key and key.partition(":")[0] not in ("xmlns", "xml", *prefixed):
                    self._found("namespace-undeclared", key)
                elif not key.startswith("xmlns") and not key.endswith("chemaLocation"):
                    self._found("element-unknown", f'attribute "{key}"')
            self._document.may_be_empty |= NEWS.namespace in prefixed.values()
        usable = {
            prefix: meant_namespace(uri) for prefix, uri in prefixed.items() if re.fullmatch(r"[\w:/.#-]+", uri.strip())
        }
        self._context = Context("" if token.endswith(b"/>") else name, tuple(usable.items()))

    def _finish(self) -> Iterator[Task]:
        held = b"".join(self._held)
        starts = list(_ENTRY_START.finditer(held, self._safe_cut(held)))
        opened = starts[-1] if starts else None
        if opened and not re.search(b"(?i)</" + opened[1] + rb"\s*>|\A<\w+\s*/>", held[opened.start() :]):
            rest, self._held = held[opened.start() :], [held[: opened.start()]]
            yield from self._flush()
            self._held, self._document.truncated = [], True
            if opened[1] != b"sitemap":
                shown = " ".join(rest[:500].decode(errors="replace").split())
                yield ready(left_out(self._document.source, "file-truncated", {self._line: shown}))
                return
        yield from self._flush()
        if self._context.root or self._document.truncated:
            self._document.truncated = True
            self._found("file-truncated", "the closing tag is missing")

    def _flush(self) -> Iterator[Task]:
        text = b"".join(self._held)
        part = Part(text, self._document.source, self._line)
        self._held, self._started = [], self._started or bool(text) or self._roots > 0
        if not _COMMENT_OR_SPACE.fullmatch(text):
            if not self._context.root and not self._told_loose and (loose := SITEMAP_TAG.search(text)):
                self._told_loose = self._seen = True
                self._held = [text[: loose.start()]]
                self._found("xml-root-missing", loose[0])
                self._held = []
                if not self._roots:
                    self._document.kind = "index" if self._has_children else "urlset"
            yield self._task(part)
        self._line += text.count(b"\n")
        self._has_children = False

    def _task(self, part: Part) -> Task:
        if not self._has_children and self._context.root != "sitemapindex":
            parse = _ParseFeed if self._context.root == "feed" else ParseUrlset
            return Task(parse(self._reading, self._context), [part], len(part.text))
        from .xml_irregular import Collector

        collector = Collector(self._reading)  # At once, since the children decide what is read next.
        collector.read(part.text.decode(errors="replace"), part.source, part.line, self._context)
        self._document.children += collector.children
        batch = collector.batch()
        return ready(Batch(batch.rows.drop("order"), batch.items))


def _tokens(data: bytes) -> list[bytes]:
    if len(data) > 2048:  # Polars searches twenty times as fast, but takes longer to start.
        text = as_text([data])
        if not text.str.contains(_ANY_TOKEN).item():
            return []
        found = text.str.extract_all(_TOKENS.replace("END", r"\z")).item().to_list()
        if not any("\ufffd" in token for token in found):
            return [token.encode() for token in found]
    return _TOKEN.findall(data)
