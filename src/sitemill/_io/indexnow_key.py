"""The IndexNow key file: KEY.txt, holding KEY."""

import re
import secrets
from pathlib import Path

from .folder import replace_file

KEY = re.compile(r"[A-Za-z0-9-]{8,128}")
MAX_KEY_FILE_BYTES = 1024


def holds_key(content: bytes, key: str) -> bool:
    return content.decode("utf-8-sig", "replace").strip() == key


def is_key_file(name: str, content: bytes) -> bool:
    key = name.removesuffix(".txt")
    return key != name and KEY.fullmatch(key) is not None and holds_key(content, key)


def keys_in(folder: Path) -> list[str]:
    small = (path for path in folder.glob("*.txt") if path.is_file() and path.stat().st_size <= MAX_KEY_FILE_BYTES)
    return sorted(path.stem for path in small if is_key_file(path.name, path.read_bytes()))


def write_key(folder: Path, key: str | None) -> str:
    key = key or secrets.token_hex(16)
    with replace_file(folder / f"{key}.txt") as file:
        file.write(key.encode())
    return key
