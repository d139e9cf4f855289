"""What the page may ask for. Nothing in an order can name a file on the server, or a database."""

import re
from dataclasses import dataclass
from itertools import count
from typing import Any, NamedTuple

import orjson

from .._io.store import HTTP_URL
from .._model.errors import OptionError
from .._model.options import JOB_GROUPS, OPTIONS, Options, flag, names_in

MAX_UPLOAD_BYTES = 2_000_000_000
MAX_INPUTS = 1_000

SIDES = {"split": ("input",), "merge": ("input",), "check": ("input",), "diff": ("old", "new"), "inspect": ("input",)}
_GROUPS = ("Input", "Addresses", "Filters", "Dates", "Files", "Check")
OFFERED = frozenset(names_in((*_GROUPS, "no_index", "index_name", "strict", "allow_partial")))

_UNFIT_IN_NAME = re.compile(r'[\\/:*?"<>|\x00-\x1f\x7f]')
_WINDOWS_DEVICE = re.compile(r"(?i)(?:con|prn|aux|nul|com\d|lpt\d|conin\$|conout\$) *(?:\.|$)")
_LONGEST_NAME_BYTES = 200


class Upload(NamedTuple):
    path: str  # Below the job's own folder of uploads.
    size: int


class Side(NamedTuple):
    addresses: list[str]
    uploads: list[Upload]


@dataclass
class Order:
    mode: str
    options: dict[str, Any]
    sides: list[Side]
    fetch: bool  # Whether the user agreed to fetch what an index lists.

    @classmethod
    def parse(cls, line: bytes) -> "Order":
        try:
            asked = orjson.loads(line)
            mode, names = asked["mode"], SIDES[asked["mode"]]
            sides = [_side(asked[name], f"{name}/" if names[1:] else "") for name in names]
            options = form_options(asked.get("options", {}), "read" if mode == "inspect" else mode)
            return cls(mode, options, sides, asked.get("fetch") is True)
        except (orjson.JSONDecodeError, KeyError, TypeError, AttributeError):
            raise OptionError("the request is not one that the page sends") from None

    @property
    def uploads(self) -> list[Upload]:
        return [upload for side in self.sides for upload in side.uploads]


def form_options(given: dict[str, Any], job: str) -> dict[str, Any]:
    if refused := sorted(given.keys() - OFFERED):
        raise OptionError(f"the page has no option {flag(refused[0])}")
    values = {name: _whole(name, value) if OPTIONS[name].kind == "integer" else value for name, value in given.items()}
    return Options(values, JOB_GROUPS[job]).given


def _whole(name: str, typed: object) -> int:
    if not re.fullmatch(r"-?(?:[0-9]{1,15}|[0-9]{1,3}(?:[,. ][0-9]{3}){1,4})", str(typed)):
        raise OptionError(f"{flag(name)} takes a whole number")
    return int(re.sub(r"[,. ]", "", str(typed)))


def _side(asked: dict[str, Any], folder: str) -> Side:
    addresses, files = list(asked.get("addresses", [])), asked.get("files", [])
    if not 0 < len(addresses) + len(files) <= MAX_INPUTS:
        raise OptionError(f"give between 1 and {MAX_INPUTS:,} files or addresses")
    if not all(map(HTTP_URL.match, addresses)):
        raise OptionError("an address must start with http:// or https://")
    if not all(type(file["size"]) is int and file["size"] >= 0 for file in files):
        raise TypeError
    taken: set[str] = set()
    return Side(addresses, [Upload(folder + _own_name(file["name"], taken), file["size"]) for file in files])


def _own_name(given: str, taken: set[str]) -> str:
    """A plain file name, as near to the given one as is safe: an index finds its children by name."""
    name = _UNFIT_IN_NAME.sub("_", given).encode()[-_LONGEST_NAME_BYTES:].decode(errors="ignore").strip(". ") or "file"
    stem, dot, suffix = (f"_{name}" if _WINDOWS_DEVICE.match(name) else name).partition(".")
    numbered = (f"{stem}{f' ({number})' if number > 1 else ''}{dot}{suffix}" for number in count(1))
    free = next(each for each in numbered if each.casefold() not in taken)
    taken.add(free.casefold())
    return free
